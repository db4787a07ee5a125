package rules

import (
	"slices"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// eachInduction visits the phis that go up or down by one constant on every way round their loop.
func (m *Maker) eachInduction(visit func(phi value, entry int, step int64)) {
	for _, b := range m.Blocks {
		if m.Graph.Loop[b.ID] != b.ID {
			continue
		}
		entry := slices.IndexFunc(b.Preds, func(p *ssa.Block) bool { return !m.Dominates(b, p) })
		for _, phi := range b.Phis {
			back := slices.Delete(slices.Clone(phi.Args), entry, entry+1)
			if from, step := back[0].Offset(); from == phi && step != 0 && allSame(back) {
				visit(phi, entry, step)
			}
		}
	}
}

// staysBelow reports whether b lets its loop go on only while v is less than something, as signed.
func (m *Maker) staysBelow(b, header *ssa.Block, v value) bool {
	if b.Kind != ssa.If {
		return false
	}
	leaves := slices.IndexFunc(b.Succs, func(s *ssa.Block) bool { return !m.Graph.InLoop(s.ID, header.ID) })
	if leaves < 0 {
		return false
	}
	test := m.Taken(b, 1-leaves)
	return test.Op == ir.LtS && test.Args[0] == v
}

// NarrowCounters makes an int again of a counter that was widened for indexing but is still tested as an int.
func (m *Maker) NarrowCounters() {
	changed := false
	m.eachInduction(func(phi value, entry int, step int64) {
		start, header := phi.Args[entry], phi.Block
		if phi.Size != 8 || step != 1 || start.Op != ir.SignExt && (start.Op != ir.Const || start.Imm >= 1<<30) {
			return
		}
		if start.Op == ir.Const && len(phi.Args) == 2 && m.staysBelow(header.Preds[1-entry], header, m.Extract(4, phi.Args[1-entry], 0)) ||
			m.staysBelow(header, header, m.Extract(4, phi, 0)) {
			m.narrowPhi(phi, 4, ir.SignExt)
			changed = true
		}
	})
	if changed {
		m.Simplify()
	}
}

// RebaseCounters removes the head start that a compiler gave a counter or a pointer only
// to subtract it at every use. It also notes the counters that cannot be negative.
func (m *Maker) RebaseCounters() {
	if !slices.ContainsFunc(m.Blocks, m.InLoop) {
		return
	}
	live := m.Sweep()
	uses, offsets := m.Uses(live), map[value][]int64{}
	for _, v := range live {
		if x, offset := v.Offset(); x != v && x.Op == ssa.Phi {
			offsets[x] = append(offsets[x], offset)
		}
	}
	m.eachInduction(func(phi value, entry int, step int64) {
		start := phi.Args[entry]
		if step == 1 && start.Op == ir.Const && start.Int() >= 0 && m.staysBelow(phi.Block, phi.Block, phi) {
			phi.Zero |= phi.SignBit()
		}
		_, lead := start.Offset()
		if start.Op == ir.Const {
			lead = start.Int()
		}
		if lead == 0 || int(phi.ID) >= len(uses) || int(uses[phi.ID]) != len(offsets[phi]) || !slices.Contains(offsets[phi], -lead) {
			return
		}
		m.At = phi.Addr
		base := m.NewPhi(phi.Block, phi.Size)
		base.Home, base.Args = phi.Home, slices.Repeat([]value{m.WithConst(ir.Add, base, uint64(step))}, len(phi.Args))
		base.Args[entry] = m.WithConst(ir.Sub, start, uint64(lead))
		phi.ReplaceWith(m.WithConst(ir.Add, base, uint64(lead)))
	})
	m.Reconsider()
}
