package structure

import (
	"slices"

	"rea/internal/native/decompile/flowgraph"
	"rea/internal/native/decompile/syntax"
)

// hoistDefaults moves the assignments that are all of one side of an if to before it, when the other side sets those
// variables anyway: "x = 0; if (c) { ... }" needs no else, and a loop whose way back is empty can be a do-while.
func hoistDefaults(nodes []Node) {
	var g *flowgraph.Graph
	preds := countPreds(nodes)
	for i := range nodes {
		n := &nodes[i]
		if preds[i] == 0 || !n.isIf() {
			continue
		}
		for side, s := range n.Succs {
			short, other := &nodes[s], n.Succs[1-side]
			if preds[s] != 1 || short.X != nil || len(short.Succs) != 1 || short.Succs[0] == other || !onlySets(short) {
				continue
			}
			if g == nil {
				g = graphOf(nodes)
			}
			merge := short.Succs[0]
			closesLoop := g.Dominates(merge, i) && !g.InLoop(other, merge)
			// One of a chain of tests, or of two short sides, reads better where it is.
			opensIf := g.Idom[merge] == i && preds[other] == 1 && (nodes[other].X != nil && len(nodes[other].Stmts) > 0 || len(nodes[other].Stmts) > len(short.Stmts) || g.Loop[other] == other || preds[merge] == 2 && !slices.Contains(nodes[other].Succs, merge))
			if (closesLoop || opensIf) && canPrecede(nodes, short, n.X, other) {
				n.Stmts, n.Succs[side] = slices.Concat(n.Stmts, short.Stmts), merge
				preds[s] = 0
				break
			}
		}
	}
}

func graphOf(nodes []Node) *flowgraph.Graph {
	succs := make([][]int, len(nodes))
	for i := range nodes {
		succs[i] = nodes[i].Succs
	}
	return flowgraph.New(succs)
}

// onlySets reports whether a node does no more than give variables values that cost nothing and cannot fault.
func onlySets(n *Node) bool {
	risky := func(e *syntax.Expr) bool {
		return e.Kind == syntax.Call || e.Assigns() || readsMemory(e) || e.Is(syntax.Binary, "/") || e.Is(syntax.Binary, "%")
	}
	return len(n.Stmts) > 0 && !slices.ContainsFunc(n.Stmts, func(s *syntax.Stmt) bool {
		return s.Kind != syntax.Do || s.X.Updates() == nil || s.X.Updates().InMemory || s.X.Size() > 6 ||
			s.X.Kind == syntax.Assign && (s.X.Text == "/=" || s.X.Text == "%=" || s.X.Args[1].Any(risky))
	})
}

// canPrecede reports whether the assignments of a node make no difference to a condition, or to the way on from other.
func canPrecede(nodes []Node, short *Node, cond *syntax.Expr, other int) bool {
	return !cond.Any((*syntax.Expr).Assigns) && !slices.ContainsFunc(short.Stmts, func(s *syntax.Stmt) bool {
		return cond.Uses(s.X.Updates()) > 0 || mayRead(nodes, other, s.X.Updates())
	})
}

// mayRead reports whether v may be read, from a node on, before it is set.
func mayRead(nodes []Node, from int, v *syntax.Var) bool {
	const most = 48
	seen := append(make([]int, 0, most), from)
	for i := 0; i < len(seen); i++ {
		n := &nodes[seen[i]]
		if at := slices.IndexFunc(n.Stmts, func(s *syntax.Stmt) bool { return s.X != nil && s.X.Uses(v) > 0 }); at >= 0 {
			if initialises(n.Stmts[at], v) {
				continue
			}
			return true
		}
		if n.X != nil && n.X.Uses(v) > 0 || len(seen)+len(n.Succs) > most {
			return true
		}
		for _, s := range n.Succs {
			if !slices.Contains(seen, s) {
				seen = append(seen, s)
			}
		}
	}
	return false
}
