package rules

import (
	"maps"
	"slices"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// Optimisers turn "while (c) body" into "if (c) do body while (c)", and then
// replace its counter by pointers. UnrotateLoops undoes both.

// UnrotateLoops moves the test of each such loop back to its top.
func (m *Maker) UnrotateLoops() {
	// Bringing the function up to date costs as much as its size, so that waits until a loop leads to one that has changed.
	var stale []*ssa.Block
	changed := false
	update := func() {
		m.Order()
		m.Refresh()
		stale, changed = stale[:0], true
	}
	present := func(b *ssa.Block) bool { return b.ID < len(m.Blocks) && m.Blocks[b.ID] == b }
	for _, header := range slices.Backward(slices.Clone(m.Blocks)) {
		if !present(header) || m.rotatedLoop(header) == nil {
			continue
		}
		if m.Spend(len(stale) / 8); slices.ContainsFunc(stale, func(b *ssa.Block) bool { return m.Dominates(header, b) }) {
			if update(); !present(header) {
				continue
			}
		}
		if l := m.rotatedLoop(header); l != nil && l.unrotate() {
			stale = append(stale, header)
		}
	}
	if len(stale) > 0 {
		update()
	}
	if changed {
		m.Simplify()
	}
}

type loop struct {
	*Maker
	header, before, latch, exit *ssa.Block
	entry, back                 int // the arguments of the header's phis
	// guard is the block that tests whether to enter, or nil; skip is where it goes otherwise.
	guard, skip *ssa.Block
	entered     value
	// rewound maps values as the latch sees them to their spelling in the header's phis, one round later.
	rewound map[value]value
	initial map[value]value
	varying map[value]bool
}

func (m *Maker) rotatedLoop(header *ssa.Block) *loop {
	g := m.Graph
	if g.Loop[header.ID] != header.ID || len(header.Preds) != 2 {
		return nil
	}
	l := &loop{Maker: m, header: header}
	if m.Dominates(header, header.Preds[0]) {
		l.entry = 1
	}
	l.back = 1 - l.entry
	l.before, l.latch = header.Preds[l.entry], header.Preds[l.back]
	if l.latch.Kind != ssa.If {
		return nil
	}
	if l.exit = l.latch.Succs[1-slices.Index(l.latch.Succs, header)]; g.InLoop(l.exit.ID, header.ID) {
		return nil
	}
	guard, first := l.before, header
	if guard.Kind == ssa.Plain && len(guard.Preds) == 1 {
		guard, first = guard.Preds[0], guard
	}
	if guard.Kind == ssa.If {
		side := slices.Index(guard.Succs, first)
		l.guard, l.skip, l.entered = guard, guard.Succs[1-side], m.Taken(guard, side)
	}
	return l
}

// step returns the constant that a phi of the header grows by in each round, or 0.
func (l *loop) step(phi value) int64 {
	if from, step := phi.Args[l.back].Offset(); from == phi {
		return step
	}
	return 0
}

func (l *loop) inside(v value) bool { return v.Block != nil && l.Graph.InLoop(v.Block.ID, l.header.ID) }

// rewind spells v in terms of the next round's phis. It returns nil when v needs more than they hold.
func (l *loop) rewind(v value) value {
	if w, seen := l.rewound[v]; seen {
		return w
	}
	l.Spend(1)
	w := v
	if l.inside(v) {
		w = nil
	} else if v.Block == nil && len(v.Args) > 0 {
		var args [3]value
		for i, a := range v.Args {
			if args[i] = l.rewind(a); args[i] == nil {
				l.rewound[v] = nil
				return nil
			}
		}
		l.At = v.Addr
		w = l.Make(v.Op, v.Size, v.Imm, args[:len(v.Args)]...)
	}
	l.rewound[v] = w
	return w
}

func (l *loop) varies(v value) bool {
	if v.Block != nil || len(v.Args) == 0 {
		return l.inside(v)
	}
	varies, known := l.varying[v]
	if !known {
		l.Spend(1)
		varies = slices.ContainsFunc(v.Args, l.varies)
		l.varying[v] = varies
	}
	return varies
}

func (l *loop) atStart(v value) value { return l.Substitute(v, l.initial) }

func (l *loop) mapPhis() {
	l.rewound, l.initial, l.varying = map[value]value{}, map[value]value{}, map[value]bool{}
	for _, phi := range l.header.Phis {
		l.initial[phi] = phi.Args[l.entry]
		if next := phi.Args[l.back]; next.Op != ir.Const && (next.Block == nil || l.inside(next)) && len(next.Args) > 0 {
			l.rewound[next] = phi
		}
	}
	for _, phi := range l.header.Phis {
		if step := l.step(phi); step != 0 {
			l.rewound[phi] = l.WithConst(ir.Sub, phi, uint64(step))
		}
	}
}

func (l *loop) unrotate() bool {
	l.mapPhis()
	again := l.Taken(l.latch, slices.Index(l.latch.Succs, l.header))
	phis := len(l.header.Phis)
	test := l.rewind(again)
	if test == nil && l.carryLoad(again) {
		l.mapPhis()
		test = l.rewind(again)
	}
	var count *counter
	var uses []*value
	ok := test != nil
	if ok {
		count = l.findCounter(test)
		ok = count != nil || l.atStart(test) == l.entered || l.atStart(test).IsConst(1)
	}
	if ok {
		uses, ok = l.usesAfterExit()
	}
	if !ok {
		l.header.Phis = l.header.Phis[:phis]
		return false
	}
	guarded := count != nil && count.guarded || count == nil && l.atStart(test) == l.entered
	needless := guarded && l.skipsLikeExit()
	for _, use := range uses {
		*use = l.rewind(*use)
	}
	top := l.moveTest(test)
	if count != nil {
		l.count(top, count)
	}
	if needless {
		l.guard.JumpTo(top)
	}
	return true
}

// carryLoad gives a phi to a load that both the latch and the guard test, as in "while (*s)".
func (l *loop) carryLoad(again value) bool {
	last := func(cond value, b *ssa.Block) value {
		if n := len(b.Effects); n > 0 && b.Effects[n-1].Op == ir.Load && mentions(cond, b.Effects[n-1], 4) {
			return b.Effects[n-1]
		}
		return nil
	}
	if l.guard == nil {
		return false
	}
	first, next := last(l.entered, l.guard), last(again, l.latch)
	if first == nil || next == nil || first.Size != next.Size {
		return false
	}
	phi := l.NewPhi(l.header, first.Size)
	phi.Args = []value{first, first}
	phi.Args[l.back] = next
	return true
}

func mentions(v, leaf value, depth int) bool {
	return v == leaf || depth > 0 && v.Block == nil && slices.ContainsFunc(v.Args, func(a value) bool { return mentions(a, leaf, depth-1) })
}

// usesAfterExit returns the uses that see the loop's values as the latch left them.
// It fails when one of them cannot be rewound, or may be reached by another way out too.
func (l *loop) usesAfterExit() (uses []*value, ok bool) {
	ok = true
	sole := len(l.exit.Preds) == 1
	note := func(use *value, at *ssa.Block) {
		switch {
		case !l.varies(*use):
		case at == l.latch || sole && l.Dominates(l.exit, at):
			uses, ok = append(uses, use), ok && l.rewind(*use) != nil
		default:
			ok = false
		}
	}
	for _, phi := range l.exit.Phis {
		note(&phi.Args[l.exit.PredIndex(l.latch)], l.latch)
	}
	seen := map[*ssa.Block]bool{l.exit: true}
	for work := []*ssa.Block{l.exit}; len(work) > 0 && ok; work = work[1:] {
		b := work[0]
		if !l.Dominates(l.header, b) {
			continue
		}
		for _, v := range b.Effects {
			for i := range v.Args {
				note(&v.Args[i], b)
			}
		}
		for i := range b.Controls {
			note(&b.Controls[i], b)
		}
		for _, s := range b.Succs {
			for _, phi := range s.Phis {
				note(&phi.Args[s.PredIndex(b)], b)
			}
			if !seen[s] {
				seen[s], work = true, append(work, s)
			}
		}
	}
	return uses, ok
}

// skipsLikeExit reports whether skipping the loop does the same as leaving it before its first round.
func (l *loop) skipsLikeExit() bool {
	if l.guard != l.before {
		return false
	}
	same := func(skipped, left value) bool {
		if left = l.rewind(left); left == nil {
			return false
		}
		left = l.atStart(left)
		if skipped == left || skipped.Op == ir.Undef {
			return true
		}
		// When the guard is x != c, the compiler may use either for the other.
		if l.entered.Op != ir.Ne {
			return false
		}
		known := map[value]value{l.entered.Args[0]: l.entered.Args[1]}
		return l.Substitute(skipped, maps.Clone(known)) == l.Substitute(left, known)
	}
	if l.skip == l.exit {
		i, j := l.exit.PredIndex(l.guard), l.exit.PredIndex(l.latch)
		return !slices.ContainsFunc(l.exit.Phis, func(phi value) bool { return !same(phi.Args[i], phi.Args[j]) })
	}
	if l.skip.Kind != ssa.Return || l.exit.Kind != ssa.Return || len(l.skip.Effects) > 0 || len(l.exit.Effects) > 0 {
		return false
	}
	along := func(v value, from, to *ssa.Block) value {
		with := map[value]value{}
		for _, phi := range to.Phis {
			with[phi] = phi.Args[to.PredIndex(from)]
		}
		return l.Substitute(v, with)
	}
	for i, v := range l.skip.Controls {
		if !same(along(v, l.guard, l.skip), along(l.exit.Controls[i], l.latch, l.exit)) {
			return false
		}
	}
	return true
}

// moveTest makes a new header that has the phis and the test.
func (l *loop) moveTest(test value) *ssa.Block {
	body, top := l.header, l.NewBlock(l.latch.End)
	top.Kind, top.Controls, top.Succs = ssa.If, []value{test}, []*ssa.Block{body, l.exit}
	top.TestsFirst, top.ID = true, body.ID // until the next Order, the graph answers for it as for the body
	top.Phis, top.Preds, body.Phis, body.Preds = body.Phis, body.Preds, nil, []*ssa.Block{top}
	for _, phi := range top.Phis {
		phi.Block = top
	}
	l.before.Succs[slices.Index(l.before.Succs, body)] = top
	l.exit.Preds[l.exit.PredIndex(l.latch)] = top
	l.latch.Kind, l.latch.Controls, l.latch.Succs = ssa.Plain, nil, []*ssa.Block{top}
	return top
}

// SinkLoads moves loads into the block whose phi is all that uses them, so that "c = *s" is said once.
func (m *Maker) SinkLoads() {
	loaded := func(phi value) bool {
		return !slices.ContainsFunc(phi.Args, func(a value) bool { return a.Op != ir.Load })
	}
	if !slices.ContainsFunc(m.phis(), loaded) {
		return
	}
	uses := m.Uses(m.Sweep())
	for _, b := range m.Blocks {
		if m.Graph.Loop[b.ID] == b.ID && len(b.Preds) != 2 {
			continue
		}
		for _, phi := range b.Phis {
			if addr := m.sharedAddress(phi, uses); addr != nil {
				m.At = phi.Args[1].Addr
				load := m.NewEffect(b, ir.Load, phi.Size, 0, addr)
				load.Home, b.Effects = phi.Home, slices.Insert(b.Effects, 0, load)
				phi.ReplaceWith(load)
			}
		}
	}
	if !m.Fresh {
		m.Refresh()
		m.Sweep()
	}
}

// sharedAddress returns an address, in terms of the block's phis, that each input of phi was just loaded from.
func (m *Maker) sharedAddress(phi value, uses []int32) value {
	b := phi.Block
	for i, a := range phi.Args {
		if a.Op != ir.Load || a.Block != b.Preds[i] || int(a.ID) >= len(uses) || uses[a.ID] != 1 && m.Dominates(b, a.Block) {
			return nil
		}
		after := a.Block.Effects[slices.Index(a.Block.Effects, a):]
		if slices.ContainsFunc(after, func(v value) bool { return v.Op != ir.Load }) {
			return nil
		}
	}
	if m.Graph.Loop[b.ID] != b.ID {
		addr := phi.Args[0].Args[0]
		if slices.ContainsFunc(phi.Args, func(a value) bool { return a.Args[0] != addr || uses[a.ID] != 1 }) {
			return nil
		}
		return addr
	}
	l := &loop{Maker: m, header: b}
	if m.Dominates(b, b.Preds[0]) {
		l.entry = 1
	}
	l.back = 1 - l.entry
	l.mapPhis()
	delete(l.rewound, phi.Args[l.back])
	addr := l.rewind(phi.Args[l.back].Args[0])
	if addr == nil || l.atStart(addr) != phi.Args[l.entry].Args[0] ||
		slices.ContainsFunc(b.Phis, func(p value) bool { return p.Current() != p && mentions(addr, p, 8) }) {
		return nil
	}
	return addr
}
