package structure

import (
	"slices"
	"sync"

	"rea/internal/native/decompile/syntax"
)

// The most statements that are copied to be rid of one goto.
const (
	copyLimit     = 4
	exitCopyLimit = 6
)

var layouts = sync.Pool{New: func() any { return new(layout) }}

// change is something to try for the sake of a goto.
type change struct {
	kind       changeKind
	node, from int
}

type changeKind uint8

const (
	copyForOne changeKind = iota // gives from its own copy of node, which undoes tail merging
	copyForAll                   // gives one to each predecessor
	keepInLoop                   // writes node where the loop is left
	followLoop                   // writes node after the loop
	joinTests                    // moves the statements of node into a condition that it shares with from
)

// withFewestGotos makes each small change to the graph that saves a goto, until it has spent effort.
func withFewestGotos(nodes []Node, effort int) []*syntax.Stmt {
	best, trial := layouts.Get().(*layout), layouts.Get().(*layout)
	defer layouts.Put(best)
	defer layouts.Put(trial)
	best.nodes = append(best.nodes[:0], nodes...)
	best.lay()
	// A large graph cannot afford a trial for each goto, so the likeliest copies are tried all at once.
	for round := 0; round < 3 && effort > 0 && len(best.gotos)*len(best.nodes) > effort/2; round++ {
		copies := trial.withEveryCopy(best)
		if trial.lay(); 4*(len(best.gotos)-len(trial.gotos)) <= 3*copies {
			break
		}
		best, trial = trial, best
	}
	tried := map[change]bool{}
	for i := 0; i < len(best.gotos) && effort > 0; i++ {
		for _, c := range best.changesFor(best.gotos[i]) {
			if tried[c] {
				continue
			}
			if tried[c] = true; !trial.change(best, c) {
				continue
			}
			effort -= len(trial.nodes)
			if trial.lay(); len(trial.gotos) < len(best.gotos) {
				best, trial, i = trial, best, -1
				break
			}
		}
	}
	return best.finish()
}

// changesFor lists what may save a goto, starting with what adds no code.
func (l *layout) changesFor(g jump) (list []change) {
	if to := &l.info[g.to]; to.placed && to.ways == 1 {
		list = append(list, change{keepInLoop, g.to, none})
	} else if h := l.Loop[g.from]; h != none && !l.InLoop(g.to, h) && len(l.info[h].after) > 0 {
		if follow := l.info[h].after[0]; follow != g.to && l.info[follow].ways == 1 {
			list = append(list, change{keepInLoop, follow, none})
		}
		if slices.Contains(l.info[h].exits, g.to) {
			list = append(list, change{followLoop, g.to, none})
		}
	}
	list = append(list, change{copyForOne, g.to, g.from})
	if g.over != none {
		list = append(list, change{copyForAll, g.over, none})
	}
	for _, n := range [...]int{g.to, g.over} {
		if n == none || len(l.Preds[n]) > 4 {
			continue
		}
		for _, p := range l.Preds[n] {
			if before := l.Preds[p]; len(before) == 1 && l.nodes[p].isIf() && l.nodes[before[0]].isIf() && slices.Contains(l.Preds[n], before[0]) {
				list = append(list, change{joinTests, p, before[0]})
			}
		}
	}
	return list
}

// change gives l the graph of old with a change. It reports false when that would make the code much worse.
func (l *layout) change(old *layout, c change) bool {
	switch c.kind {
	case copyForOne, copyForAll:
		preds, region := []int{c.from}, old.smallRegion(c.node)
		if c.kind == copyForAll {
			preds = old.Preds[c.node][min(1, len(old.Preds[c.node])):]
		}
		if region == nil || len(preds) > 3 {
			return false
		}
		l.nodes = append(l.nodes[:0], old.nodes...)
		for _, p := range preds {
			l.copyFor(p, old, region)
		}
	case joinTests:
		test := inOneExpression(&old.nodes[c.node])
		if test == nil {
			return false
		}
		l.nodes = append(l.nodes[:0], old.nodes...)
		join(&l.nodes[c.from], c.node, &l.nodes[c.node], test)
	default:
		l.nodes = append(l.nodes[:0], old.nodes...)
		l.nodes[c.node].stays, l.nodes[c.node].follows = c.kind == keepInLoop, c.kind == followLoop
	}
	return true
}

// inOneExpression returns the statements and the test of a short node joined by commas, or nil.
func inOneExpression(n *Node) *syntax.Expr {
	const mostStatements, mostParts = 2, 24
	test, rest := n.X, n.Stmts
	if len(rest) > 0 {
		if inner := embed(rest[len(rest)-1:], test); inner != nil {
			test, rest = inner, rest[:len(rest)-1]
		}
	}
	if len(rest) > mostStatements {
		return nil
	}
	var list *syntax.Expr
	for _, s := range rest {
		if list == nil {
			list = s.X
		} else {
			list = syntax.New(syntax.Binary, ",", s.X.Type, list, s.X)
		}
	}
	if list != nil {
		test = syntax.New(syntax.Binary, ",", test.Type, list, test)
	}
	if test.Size() > mostParts {
		return nil
	}
	return test
}

// withEveryCopy gives l the graph of old with a copy in the place of each goto
// to a small piece of code that ends where the goto stands. It returns how many.
func (l *layout) withEveryCopy(old *layout) (copies int) {
	l.nodes = append(l.nodes[:0], old.nodes...)
	for _, g := range old.gotos {
		region := old.smallRegion(g.to)
		goesOn := func(s int) bool {
			return s != g.over && s != g.breaks && s != g.continues && !isExit(&old.nodes[s]) && !slices.Contains(region[1:], s)
		}
		if region != nil && !slices.ContainsFunc(region, func(n int) bool { return slices.ContainsFunc(old.nodes[n].Succs, goesOn) }) {
			l.copyFor(g.from, old, region)
			copies++
		}
	}
	return copies
}

// copyFor gives a node its own copy of a region of old, which starts with its successor.
func (l *layout) copyFor(from int, old *layout, region []int) {
	base := len(l.nodes)
	redirect := func(succs []int, among []int) []int {
		succs = slices.Clone(succs)
		for i, s := range succs {
			if at := slices.Index(among, s); at >= 0 {
				succs[i] = base + at
			}
		}
		return succs
	}
	for _, n := range region {
		c := old.nodes[n]
		c.Succs = redirect(c.Succs, region)
		l.nodes = append(l.nodes, c)
	}
	l.nodes[from].Succs = redirect(l.nodes[from].Succs, region[:1])
}

// smallRegion returns n with the nodes that must be copied along with it, or nil when they are too many.
func (l *layout) smallRegion(n int) []int {
	region, size, exits := []int{n}, 0, true
	for i := 0; i < len(region); i++ {
		node := &l.nodes[region[i]]
		if size += len(node.Stmts); node.X != nil {
			size++
		}
		if size > exitCopyLimit || node.Arms != nil || l.Loop[region[i]] == region[i] {
			return nil
		}
		for _, s := range node.Succs {
			switch {
			case isExit(&l.nodes[s]):
			case !l.Dominates(n, s) || s == n:
				exits = false
			case !slices.Contains(region, s):
				region = append(region, s)
			}
		}
	}
	if size > copyLimit && !exits {
		return nil
	}
	return region
}
