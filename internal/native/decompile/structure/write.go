package structure

import (
	"cmp"
	"slices"
	"strconv"

	"rea/internal/native/decompile/syntax"
)

// scope says which node is reached by running off the end, by break and by continue.
type scope struct{ next, breaks, continues int }

type stmts = []*syntax.Stmt

// finish writes the layout again, now that the targets of its gotos are known.
func (l *layout) finish() stmts {
	var targets []int
	for _, g := range l.gotos {
		targets = append(targets, g.to)
	}
	l.labels = map[int]*syntax.Label{}
	for _, n := range targets {
		l.labels[n] = &syntax.Label{}
	}
	return l.tree(0, scope{none, none, none})
}

func nameLabels(body stmts) {
	n := 0
	syntax.Walk(body, func(s *syntax.Stmt) bool {
		if s.Kind == syntax.Labelled {
			n++
			s.Label.Name = "label_" + strconv.Itoa(n)
		}
		return true
	})
}

// one returns a list of one statement, or nothing while the layout is only being tried.
func (l *layout) one(s syntax.Stmt) stmts {
	if l.labels == nil {
		return nil
	}
	made := s
	return stmts{&made}
}

func (l *layout) label(n int) stmts {
	if label := l.labels[n]; label != nil {
		return l.one(syntax.Stmt{Kind: syntax.Labelled, Label: label})
	}
	return nil
}

func (l *layout) own(n int) (list stmts) {
	if l.labels != nil {
		for _, s := range l.nodes[n].Stmts {
			c := *s
			list = append(list, &c)
		}
	}
	return list
}

// tree writes n and all that it dominates.
func (l *layout) tree(n int, sc scope) stmts {
	list := l.label(n)
	if l.Loop[n] != n {
		return append(list, l.construct(n, l.info[n].merges, sc)...)
	}
	after := l.info[n].after
	list = append(list, l.loop(n, sc.before(after).next)...)
	return append(list, l.sequence(after, sc)...)
}

func (sc scope) before(nodes []int) scope {
	if len(nodes) > 0 {
		sc.next = nodes[0]
	}
	return sc
}

func (l *layout) sequence(nodes []int, sc scope) (list stmts) {
	for i, n := range nodes {
		list = append(list, l.tree(n, sc.before(nodes[i+1:]))...)
	}
	return list
}

// loop writes a loop. A latch that several ways meet at becomes the step of a for,
// or the test of a do, so that those ways can continue.
func (l *layout) loop(header, follow int) stmts {
	loop := syntax.Stmt{Kind: syntax.Loop}
	latch := l.sharedLatch(header, follow)
	if latch == none {
		loop.Body = l.construct(header, l.info[header].merges, scope{header, follow, header})
		return l.one(loop)
	}
	parent := &l.info[l.Idom[latch]]
	merges := parent.merges
	parent.merges = slices.DeleteFunc(slices.Clone(merges), func(n int) bool { return n == latch })
	jumps := len(l.gotos)
	loop.Body = l.construct(header, l.info[header].merges, scope{latch, follow, latch})
	parent.merges = merges
	node := &l.nodes[latch]
	if slices.ContainsFunc(l.gotos[jumps:], func(g jump) bool { return g.to == latch }) {
		loop.Body = append(loop.Body, l.label(latch)...)
	}
	if node.X != nil {
		if loop.Kind, loop.X, loop.Addr = syntax.DoWhile, latchTest(node), node.Addr; node.Succs[0] != header {
			loop.X = syntax.Not(loop.X)
		}
		return l.one(loop)
	}
	for _, s := range node.Stmts {
		if loop.Post == nil {
			loop.Post = s.X
		} else {
			loop.Post = syntax.New(syntax.Binary, ",", s.X.Type, loop.Post, s.X)
		}
	}
	return l.one(loop)
}

func latchTest(n *Node) *syntax.Expr {
	if len(n.Stmts) == 0 {
		return n.X
	}
	return embed(n.Stmts, n.X)
}

func (l *layout) sharedLatch(header, follow int) int {
	latch := none
	for _, p := range l.Preds[header] {
		if l.Dominates(header, p) {
			if latch != none {
				return none
			}
			latch = p
		}
	}
	node := &l.nodes[latch]
	if latch == header || l.Loop[latch] != header || l.info[latch].inline || l.info[latch].placed || node.Arms != nil {
		return none
	}
	if node.X != nil {
		if slices.Contains(node.Succs, follow) && latchTest(node) != nil {
			return latch
		}
		return none
	}
	isStep := func(s *syntax.Stmt) bool { return s.X.Updates() != nil && s.X.Size() <= 5 }
	if len(node.Stmts) <= 2 && !slices.ContainsFunc(node.Stmts, func(s *syntax.Stmt) bool { return !isStep(s) }) {
		return latch
	}
	return none
}

// construct writes a node, how it branches, and then the merges that it dominates.
func (l *layout) construct(n int, merges []int, sc scope) stmts {
	node := &l.nodes[n]
	list := l.own(n)
	inner := sc.before(merges)
	switch {
	case node.Arms != nil:
		return append(list, l.cases(n, merges, sc)...)
	case node.X != nil:
		s := syntax.Stmt{Kind: syntax.If, X: node.X, Addr: node.Addr}
		s.Body, s.Else = l.edge(n, node.Succs[0], inner), l.edge(n, node.Succs[1], inner)
		list = append(list, l.one(s)...)
	case len(node.Succs) == 1:
		list = append(list, l.edge(n, node.Succs[0], inner)...)
	}
	return append(list, l.sequence(merges, sc)...)
}

// edge writes what takes control from one node to another.
func (l *layout) edge(from, to int, sc scope) stmts {
	switch {
	case l.info[to].inline && l.Idom[to] == from:
		return l.tree(to, sc)
	case to == sc.next:
		return nil
	case to == sc.breaks:
		return l.one(syntax.Stmt{Kind: syntax.Break})
	case to == sc.continues:
		return l.one(syntax.Stmt{Kind: syntax.Continue})
	case isExit(&l.nodes[to]) && len(l.nodes[to].Stmts) > 0:
		return l.own(to)
	}
	l.gotos = append(l.gotos, jump{from, to, sc.next, sc.breaks, sc.continues})
	return l.one(syntax.Stmt{Kind: syntax.Goto, Label: l.labels[to]})
}

// cases writes a switch. One merge follows it; those before that one go inside, where they can be fallen into.
func (l *layout) cases(n int, merges []int, sc scope) stmts {
	node := &l.nodes[n]
	var inside, after []int
	if follow := l.followOfSwitch(n, merges); follow != none {
		for _, m := range merges {
			if m == follow || l.Rank[m] > l.Rank[follow] && !slices.Contains(node.Succs, m) {
				after = append(after, m)
			} else {
				inside = append(inside, m)
			}
		}
	} else {
		inside = merges
	}
	end := sc.before(after).next
	items := l.caseOrder(n, inside)
	s := syntax.Stmt{Kind: syntax.Switch, X: node.X, Addr: node.Addr}
	for i, item := range items {
		inner := scope{none, end, sc.continues}
		if i+1 < len(items) && slices.Contains(inside, items[i+1]) {
			inner.next = items[i+1]
		}
		var body stmts
		if slices.Contains(inside, item) {
			body = l.tree(item, inner)
		} else {
			body = l.edge(n, item, inner)
		}
		if l.labels == nil {
			continue
		}
		at := slices.Index(node.Succs, item)
		if at < 0 {
			last := s.Body[len(s.Body)-1]
			last.Body = append(last.Body, body...)
			continue
		}
		arm := node.Arms[at]
		if idle := len(body) == 1 && body[0].Kind == syntax.Break; !idle || !arm.IsDefault || i > 0 && !syntax.Jumps(s.Body[len(s.Body)-1].Body) || i+1 < len(items) {
			s.Body = append(s.Body, &syntax.Stmt{Kind: syntax.Case, Values: arm.Values, IsDefault: arm.IsDefault, Body: body})
		}
	}
	return append(l.one(s), l.sequence(after, sc)...)
}

// followOfSwitch returns the merge that most cases end at, unless that is a case that one other falls into.
func (l *layout) followOfSwitch(n int, merges []int) int {
	best, most := none, 0
	for _, m := range merges {
		ways := 2 * l.info[m].ways
		if at := slices.Index(l.nodes[n].Succs, m); at >= 0 && !l.nodes[n].Arms[at].IsDefault && ways <= 4 {
			continue
		}
		if isExit(&l.nodes[m]) {
			ways = 1
		}
		if ways >= most {
			best, most = m, ways
		}
	}
	// Cases may instead break to what follows an outer construct.
	out := 0
	for _, s := range l.nodes[n].Succs {
		if l.Idom[s] != n || l.info[s].reach < l.Rank[n] {
			out += 2
		}
	}
	if best != none && out > most && l.info[best].reach < l.Rank[n] {
		return none
	}
	return best
}

// caseOrder sorts the cases by value, but puts each merge right after a case that runs into it.
func (l *layout) caseOrder(n int, inside []int) []int {
	node := &l.nodes[n]
	items := slices.DeleteFunc(slices.Clone(node.Succs), func(s int) bool { return slices.Contains(inside, s) })
	key := make(map[int]Arm, len(node.Succs))
	for i, s := range node.Succs {
		key[s] = node.Arms[i]
	}
	slices.SortStableFunc(items, func(a, b int) int {
		if key[a].IsDefault != key[b].IsDefault {
			if key[a].IsDefault {
				return 1
			}
			return -1
		}
		return cmp.Compare(key[a].Least, key[b].Least)
	})
	fallsOn := map[int]bool{}
	for _, m := range inside {
		at := len(items)
		for _, p := range l.Preds[m] {
			if i := slices.IndexFunc(items, func(item int) bool { return l.Idom[item] == n && l.Dominates(item, p) }); i >= 0 && !fallsOn[items[i]] {
				at = i + 1
			}
		}
		if at > 0 {
			fallsOn[items[at-1]] = true
		}
		items = slices.Insert(items, at, m)
	}
	return items
}
