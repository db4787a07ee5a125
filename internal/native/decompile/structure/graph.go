// Package structure turns a graph of C statements into ifs, loops and switches.
//
// Nodes are laid out along the dominator tree. A node with one way in goes
// where that way is, and a merge goes after the construct that dominates it.
// That is right for any graph, since an edge that neither falls through,
// breaks nor continues becomes a goto. The rest is about having few of those.
package structure

import (
	"slices"

	"rea/internal/native/decompile/syntax"
)

// Node is a run of simple statements and where control goes next.
type Node struct {
	Stmts []*syntax.Stmt
	// X is the condition for the first of two successors, or what a switch is on.
	X     *syntax.Expr
	Succs []int
	// Arms has, for a switch, the labels of each successor.
	Arms []Arm
	Addr uint64

	// stays keeps a way out of a loop from being what follows it; follows prefers it.
	stays, follows bool
}

// Arm is the labels of one way out of a switch.
type Arm struct {
	Values    []*syntax.Expr
	Least     int64
	IsDefault bool
}

func (n *Node) isIf() bool { return n.X != nil && n.Arms == nil }

// Structure returns the body of the function whose entry is the first node. It tries out
// copies of small nodes to avoid gotos, until it has spent effort.
func Structure(nodes []Node, effort int) []*syntax.Stmt {
	skipEmpty(nodes)
	joinConditions(nodes)
	hoistDefaults(nodes)
	body := tidy(withFewestGotos(nodes, effort))
	body = flatten(body, plainReturn(body))
	nameLabels(body)
	return body
}

func skipEmpty(nodes []Node) {
	for i := range nodes {
		n := &nodes[i]
		for j := range n.Succs {
			for range 8 {
				s := &nodes[n.Succs[j]]
				if len(s.Stmts) > 0 || len(s.Succs) != 1 || s.X != nil || n.Arms != nil && slices.Contains(n.Succs, s.Succs[0]) {
					break
				}
				n.Succs[j] = s.Succs[0]
			}
		}
		if n.isIf() && n.Succs[0] == n.Succs[1] {
			if n.X.HasEffects() {
				n.Stmts = append(n.Stmts, &syntax.Stmt{Kind: syntax.Do, X: n.X})
			}
			n.X, n.Succs = nil, n.Succs[:1]
		}
	}
}

func countPreds(nodes []Node) []int {
	preds := make([]int, len(nodes))
	preds[0] = 1
	for work := []int{0}; len(work) > 0; work = work[1:] {
		for _, s := range nodes[work[0]].Succs {
			if preds[s]++; preds[s] == 1 {
				work = append(work, s)
			}
		}
	}
	return preds
}

// joinConditions makes && and || of tests that share a successor.
func joinConditions(nodes []Node) {
	preds := countPreds(nodes)
	for again := true; again; {
		again = false
		for i := len(nodes) - 1; i >= 0; i-- {
			for preds[i] > 0 && joinCondition(nodes, i, preds) {
				again = true
			}
		}
	}
}

func joinCondition(nodes []Node, i int, preds []int) bool {
	n := &nodes[i]
	if !n.isIf() {
		return false
	}
	for side, s := range n.Succs {
		next, shared := &nodes[s], n.Succs[1-side]
		at := slices.Index(next.Succs, shared)
		if s == i || preds[s] != 1 || !next.isIf() || at < 0 || next.Succs[0] == next.Succs[1] {
			continue
		}
		second := next.X
		if len(next.Stmts) > 0 {
			// An assignment may go into the condition, unless plain nested ifs would do.
			if second = embed(next.Stmts, next.X); second == nil || leadsTo(nodes, next.Succs[1-at], shared) {
				continue
			}
		}
		join(n, s, next, second)
		preds[s]--
		preds[shared]--
		return true
	}
	return false
}

// join makes one test of n's and that of its successor next, whose number is s, which have the other successor in common.
func join(n *Node, s int, next *Node, second *syntax.Expr) {
	first, shared := n.X, n.Succs[1]
	if shared == s {
		first, shared = syntax.Not(first), n.Succs[0]
	}
	at := slices.Index(next.Succs, shared)
	if at == 0 {
		second = syntax.Not(second)
	}
	n.X, n.Succs = syntax.Logical("&&", first, second), []int{next.Succs[1-at], shared}
}

// leadsTo reports whether every path from a node soon comes to target, or the target is a bare return.
func leadsTo(nodes []Node, from, target int) bool {
	if isExit(&nodes[target]) {
		return true
	}
	seen := []int{from}
	for i := 0; i < len(seen); i++ {
		if seen[i] == target {
			continue
		}
		if len(seen) > 16 || len(nodes[seen[i]].Succs) == 0 && !isExit(&nodes[seen[i]]) {
			return false
		}
		for _, s := range nodes[seen[i]].Succs {
			if !slices.Contains(seen, s) {
				seen = append(seen, s)
			}
		}
	}
	return slices.Contains(seen, target)
}

// isExit reports whether a node does nothing but leave the function, so that a copy is better than a goto.
func isExit(n *Node) bool {
	return len(n.Succs) == 0 && (len(n.Stmts) == 0 || len(n.Stmts) == 1 && (n.Stmts[0].X == nil || n.Stmts[0].X.Size() <= 12))
}

// embed returns the condition with the one assignment before it in place of its variable, or nil.
func embed(stmts []*syntax.Stmt, cond *syntax.Expr) *syntax.Expr {
	if len(stmts) != 1 || stmts[0].Kind != syntax.Do || stmts[0].X.Updates() == nil {
		return nil
	}
	set := stmts[0].X
	v := set.Updates()
	if set.Kind == syntax.Postfix {
		set = &syntax.Expr{Kind: syntax.Unary, Text: set.Text, Type: set.Type, Args: set.Args, Addr: set.Addr}
	}
	var into func(e *syntax.Expr) *syntax.Expr
	into = func(e *syntax.Expr) *syntax.Expr {
		switch {
		case e.Var == v:
			return set
		case e.Is(syntax.Binary, "&&"), e.Is(syntax.Binary, "||"):
		case e.Kind == syntax.Cast, e.Is(syntax.Unary, "!"):
		case e.Kind != syntax.Binary || e.Args[1].Uses(v) > 0 || !isInert(e.Args[1], set.Kind == syntax.Assign && set.Args[1].HasEffects()):
			return nil
		}
		if first := into(e.Args[0]); first != nil {
			return e.With(append([]*syntax.Expr{first}, e.Args[1:]...)...)
		}
		return nil
	}
	return into(cond)
}

// isInert reports whether e has no effects and, when a call runs beside it, reads no memory.
func isInert(e *syntax.Expr, besideCall bool) bool {
	return !e.HasEffects() && (!besideCall || !e.Any(readsMemory))
}

func readsMemory(x *syntax.Expr) bool {
	return x.Kind == syntax.Global || x.Kind == syntax.Index || x.Kind == syntax.Arrow || x.Is(syntax.Unary, "*") || x.Var != nil && x.Var.InMemory
}
