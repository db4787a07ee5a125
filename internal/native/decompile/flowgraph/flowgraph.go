// Package flowgraph finds the order, dominators and loops of a directed graph
// whose nodes are numbered from 0 and whose entry is node 0.
package flowgraph

import (
	"slices"

	"rea/internal/native/decompile/arena"
)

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

	enter, leave       []int // of a walk of the dominator tree
	store, edges, work []int
}

// New analyses a graph. Of two successors that could come in either order, the first comes first.
func New(succs [][]int) *Graph {
	g := new(Graph)
	g.Sort(succs)
	g.Analyse(succs)
	return g
}

// Sort starts g anew for a graph, in the memory that it has, and finds only Order and Rank.
func (g *Graph) Sort(succs [][]int) {
	n := len(succs)
	g.store = slices.Grow(g.store[:0], 7*n)[:7*n]
	for i := range g.store {
		g.store[i] = None
	}
	part := func(i int) []int { return g.store[i*n : (i+1)*n : (i+1)*n] }
	g.Rank, g.Idom, g.Loop, g.Outer, g.enter, g.leave = part(0), part(1), part(2), part(3), part(4), part(5)
	post, at := part(6), n
	// Until it is in order, a node's rank counts the successors that are left to visit.
	stack := append(g.work[:0], 0)
	g.Rank[0] = len(succs[0])
	for len(stack) > 0 {
		top := stack[len(stack)-1]
		if g.Rank[top] == 0 {
			at--
			post[at], stack = top, stack[:len(stack)-1]
			continue
		}
		g.Rank[top]--
		if s := succs[top][g.Rank[top]]; g.Rank[s] == None {
			g.Rank[s], stack = len(succs[s]), append(stack, s)
		}
	}
	g.Order, g.work = post[at:], stack
	for i, n := range g.Order {
		g.Rank[n] = i
	}
}

// Analyse finds the rest, after Sort.
func (g *Graph) Analyse(succs [][]int) {
	g.predecessors(succs)
	g.dominators()
	g.loops()
}

func (g *Graph) predecessors(succs [][]int) {
	counts, total := arena.Zeroed(g.work, len(succs)), 0
	for _, n := range g.Order {
		for _, s := range succs[n] {
			counts[s]++
			total++
		}
	}
	g.work, g.edges = counts, slices.Grow(g.edges[:0], total)
	g.Preds = slices.Grow(g.Preds[:0], len(succs))[:len(succs)]
	at := 0
	for n, count := range counts {
		g.Preds[n], at = g.edges[at:at:at+count], at+count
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
	for first, changed := true, true; changed; first = false {
		changed = false
		for _, n := range g.Order[1:] {
			idom := None
			// From the last, so that the climbs to a common dominator add up to one.
			for _, p := range slices.Backward(g.Preds[n]) {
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
		if first && g.reducible() {
			break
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
	work := g.work[:0]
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

// reducible reports whether each edge that goes back in the order goes to a dominator, so that it changes none.
func (g *Graph) reducible() bool {
	for _, n := range g.Order {
		for _, p := range g.Preds[n] {
			if g.Rank[p] > g.Rank[n] && g.Common(p, n) != n {
				return false
			}
		}
	}
	return true
}
