package structure

import (
	"cmp"
	"slices"

	"rea/internal/native/decompile/arena"
	"rea/internal/native/decompile/flowgraph"
	"rea/internal/native/decompile/syntax"
)

const none = flowgraph.None

// layout is one way to write a graph.
type layout struct {
	flowgraph.Graph
	nodes []Node
	succs [][]int
	lists arena.Of[int]
	info  []placement
	gotos []jump
	// labels is nil while the layout is only being tried.
	labels map[int]*syntax.Label
}

// jump is a goto. over is what would have come next without it, and the last two are where break and continue would go.
type jump struct{ from, to, over, breaks, continues int }

type placement struct {
	ways int // the edges in, but for those that close a loop
	// reach is the rank of the highest node that an edge out of the node's subtree answers to.
	// The subtree is closed when that is within it.
	reach  int
	weight int // of the subtree
	inline bool
	placed bool
	merges []int // what follows the node's own construct
	after  []int // what follows its loop
	exits  []int // of a loop: the nodes outside it whose dominator is inside
	beyond []int // of a loop: the targets of its edges that its header does not dominate
}

// lay lays out l.nodes, in the memory of whatever l was before.
func (l *layout) lay() {
	l.succs = l.succs[:0]
	for i := range l.nodes {
		l.succs = append(l.succs, l.nodes[i].Succs)
	}
	l.Sort(l.succs)
	l.Analyse(l.succs)
	l.lists.Reset()
	l.info, l.gotos, l.labels = arena.Zeroed(l.info, len(l.nodes)), l.gotos[:0], nil
	l.measure()
	for _, n := range l.Order {
		if l.Loop[n] == n {
			l.placeExits(n)
		}
	}
	for _, n := range l.Order[1:] {
		switch info := &l.info[n]; {
		case info.placed:
		case info.ways == 1:
			info.inline = true
		default:
			parent := &l.info[l.Idom[n]]
			parent.merges = l.lists.Append(parent.merges, n)
		}
	}
	l.tree(0, scope{none, none, none})
}

func (l *layout) measure() {
	for _, n := range l.Order {
		l.info[n].reach = l.Rank[n]
	}
	for _, n := range slices.Backward(l.Order) {
		info := &l.info[n]
		info.weight += 1 + len(l.nodes[n].Stmts)
		for _, s := range l.nodes[n].Succs {
			l.measureEdge(n, s)
		}
		if n == 0 {
			break
		}
		parent := l.Idom[n]
		l.info[parent].weight += info.weight
		l.info[parent].reach = min(l.info[parent].reach, info.reach)
		for h := l.Loop[parent]; h != none && !l.InLoop(n, h); h = l.Outer[h] {
			l.info[h].exits = l.lists.Append(l.info[h].exits, n)
		}
	}
}

func (l *layout) measureEdge(n, s int) {
	info := &l.info[n]
	if l.Dominates(s, n) {
		info.reach = min(info.reach, l.Rank[s])
		return
	}
	l.info[s].ways++
	if isExit(&l.nodes[s]) {
		return
	}
	info.reach = min(info.reach, l.Rank[l.Idom[s]])
	for h := l.Loop[n]; h != none && !l.Dominates(h, s); h = l.Outer[h] {
		l.info[h].beyond = l.lists.Append(l.info[h].beyond, s)
	}
}

// placeExits picks the node that follows a loop. The other ways out stay inside it, and end in a break or a return.
func (l *layout) placeExits(header int) {
	info := &l.info[header]
	outside := len(info.beyond) > 0
	var exits, open, merges []int
	for _, n := range slices.Backward(info.exits) {
		if l.info[n].placed {
			outside = outside || !isExit(&l.nodes[n])
			continue
		}
		if l.nodes[n].stays && l.info[n].ways == 1 {
			continue
		}
		exits = append(exits, n)
		if l.info[n].ways > 1 && !isExit(&l.nodes[n]) {
			merges = append(merges, n)
		} else if l.info[n].reach < l.Rank[n] {
			open = append(open, n)
		}
	}
	if outer := l.Outer[header]; outer != none && slices.ContainsFunc(l.Preds[outer], func(p int) bool { return l.Loop[p] == header }) {
		outside = true
	}
	follow := none
	switch preferred := slices.IndexFunc(exits, func(n int) bool { return l.nodes[n].follows }); {
	case preferred >= 0:
		follow = exits[preferred]
	case len(merges) > 0:
		follow = slices.MaxFunc(merges, func(a, b int) int { return cmp.Compare(l.info[a].ways, l.info[b].ways) })
	case outside || len(open) > 1:
	case len(open) == 1:
		follow = open[0]
	case len(exits) > 0:
		follow = slices.MaxFunc(exits, func(a, b int) int { return cmp.Compare(l.naturalness(header, a), l.naturalness(header, b)) })
	}
	for _, n := range exits {
		if follow != none && (n == follow || l.info[n].ways > 1 && l.Rank[n] > l.Rank[follow]) {
			info.after, l.info[n].placed = append(info.after, n), true
		}
	}
}

// naturalness is high for the exit that the loop's own condition takes, and for one with much code behind it.
func (l *layout) naturalness(header, exit int) int {
	score := min(l.info[exit].weight, 64)
	for _, p := range l.Preds[exit] {
		if p == header && len(l.nodes[p].Stmts) <= 1 {
			return score + 8
		}
		if slices.Contains(l.nodes[p].Succs, header) {
			return score + 6
		}
	}
	return score
}
