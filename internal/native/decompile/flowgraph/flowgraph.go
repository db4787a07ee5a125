// Package flowgraph finds the order, dominators and loops of a directed graph
// whose nodes are numbered from 0 and whose entry is node 0.
package flowgraph

// None stands where there is no node.
const None = -1

// Graph holds what is known of each node, indexed by its number.
type Graph struct {
	Order []int // the reachable nodes in reverse postorder
	Rank  []int // position in Order, or None when unreachable
	Idom  []int // immediate dominator, or None for the entry
	// Loop is the header of the innermost natural loop that holds the node, or None.
	// A header is in its own loop.
	Loop []int
	// Outer is, for a header, the header of the loop around its loop, or None.
	Outer []int
	Preds [][]int // reachable predecessors, once for each edge

	enter, leave []int // of a walk of the dominator tree
}

// New analyses a graph. Of two successors that could come in either order, the first comes first.
func New(succs [][]int) *Graph {
	n := len(succs)
	store := make([]int, 6*n)
	for i := range store {
		store[i] = None
	}
	part := func(i int) []int { return store[i*n : (i+1)*n : (i+1)*n] }
	g := &Graph{Rank: part(0), Idom: part(1), Loop: part(2), Outer: part(3), enter: part(4), leave: part(5)}
	g.order(succs)
	g.predecessors(succs)
	g.dominators()
	g.loops()
	return g
}

func (g *Graph) order(succs [][]int) {
	type frame struct{ node, next int }
	post := make([]int, len(succs))
	at := len(post)
	stack := append(make([]frame, 0, 32), frame{0, len(succs[0])})
	g.Rank[0] = 0
	for len(stack) > 0 {
		top := &stack[len(stack)-1]
		if top.next == 0 {
			at--
			post[at] = top.node
			stack = stack[:len(stack)-1]
			continue
		}
		top.next--
		if s := succs[top.node][top.next]; g.Rank[s] == None {
			g.Rank[s] = 0
			stack = append(stack, frame{s, len(succs[s])})
		}
	}
	g.Order = post[at:]
	for i, n := range g.Order {
		g.Rank[n] = i
	}
}

func (g *Graph) predecessors(succs [][]int) {
	counts, total := make([]int, len(succs)), 0
	for _, n := range g.Order {
		for _, s := range succs[n] {
			counts[s]++
			total++
		}
	}
	store := make([]int, total)
	g.Preds = make([][]int, len(succs))
	for n, count := range counts {
		g.Preds[n], store = store[:0:count], store[count:]
	}
	for _, n := range g.Order {
		for _, s := range succs[n] {
			g.Preds[s] = append(g.Preds[s], n)
		}
	}
}

// dominators is the iteration of Cooper, Harvey and Kennedy.
func (g *Graph) dominators() {
	g.Idom[0] = 0
	for changed := true; changed; {
		changed = false
		for _, n := range g.Order[1:] {
			idom := None
			for _, p := range g.Preds[n] {
				switch {
				case g.Idom[p] == None:
				case idom == None:
					idom = p
				default:
					idom = g.Common(idom, p)
				}
			}
			if g.Idom[n] != idom {
				g.Idom[n], changed = idom, true
			}
		}
	}
	g.Idom[0] = None

	// leave first counts each subtree, and then numbers its children as they come.
	size := g.leave
	for _, n := range g.Order {
		size[n] = 1
	}
	for i := len(g.Order) - 1; i > 0; i-- {
		size[g.Idom[g.Order[i]]] += size[g.Order[i]]
	}
	g.enter[0], g.leave[0] = 0, 1
	for _, n := range g.Order[1:] {
		parent := g.Idom[n]
		g.enter[n] = g.leave[parent]
		g.leave[parent] += size[n]
		g.leave[n] = g.enter[n] + 1
	}
}

// Common returns the nearest node that dominates both a and b.
func (g *Graph) Common(a, b int) int {
	for a != b {
		if g.Rank[a] > g.Rank[b] {
			a = g.Idom[a]
		} else {
			b = g.Idom[b]
		}
	}
	return a
}

// Dominates reports whether every path to b passes through a.
func (g *Graph) Dominates(a, b int) bool {
	return g.enter[a] <= g.enter[b] && g.enter[b] < g.leave[a]
}

// loops goes from inner headers to outer ones, each claiming what reaches its back edges.
func (g *Graph) loops() {
	var work []int
	for i := len(g.Order) - 1; i >= 0; i-- {
		header := g.Order[i]
		for _, p := range g.Preds[header] {
			if g.Dominates(header, p) {
				g.Loop[header] = header
				work = append(work, p)
			}
		}
		for len(work) > 0 {
			n := work[len(work)-1]
			work = work[:len(work)-1]
			if g.Loop[n] == None {
				g.Loop[n] = header
			} else if n = g.outermost(g.Loop[n]); n != header {
				g.Outer[n] = header
			} else {
				continue
			}
			work = append(work, g.Preds[n]...)
		}
	}
}

func (g *Graph) outermost(header int) int {
	for g.Outer[header] != None {
		header = g.Outer[header]
	}
	return header
}

// InLoop reports whether n is in the loop of header, however deep.
func (g *Graph) InLoop(n, header int) bool {
	for h := g.Loop[n]; h != None; h = g.Outer[h] {
		if h == header {
			return true
		}
	}
	return false
}
