package rules

import (
	"slices"
	"sync"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// ThreadBranches lets each predecessor make the test of a block that only tests its phis.
// Unoptimised code computes && and || that way.
func (m *Maker) ThreadBranches() {
	uses := sync.OnceValue(func() []int32 { return m.Uses(m.Live()) })
	changed := false
	for _, b := range m.Blocks {
		if b.Kind != ssa.If || len(b.Effects) > 0 || len(b.Phis) != 1 {
			continue
		}
		phi := b.Phis[0]
		if !slices.ContainsFunc(phi.Args, func(a value) bool { return a.Op == ir.Const }) ||
			slices.ContainsFunc(b.Preds, func(p *ssa.Block) bool { return p.ID >= b.ID && p.ID < len(m.Graph.Rank) }) || !onlyTested(b, uses()) {
			continue
		}
		for len(b.Preds) > 0 {
			test := m.copyFor(b, b.Preds[0])
			for _, s := range b.Succs {
				test.Succs = append(test.Succs, s)
				s.AddPredLike(test, b)
			}
		}
		changed = true
	}
	if changed {
		m.Order()
		m.Simplify()
	}
}

// onlyTested reports whether b's one phi is used for nothing but its condition.
func onlyTested(b *ssa.Block, uses []int32) bool {
	v := b.Controls[0]
	for v != b.Phis[0] {
		if v.Block != nil || len(v.Args) == 0 || int(v.ID) >= len(uses) || uses[v.ID] != 1 {
			return false
		}
		if v.Args[0].Op == ir.Const {
			v = v.Args[len(v.Args)-1]
		} else {
			v = v.Args[0]
		}
	}
	return uses[v.ID] == 1
}

// copyFor moves the edge from p to a copy of b, which has no effects. The copy has no successors yet.
func (m *Maker) copyFor(b, p *ssa.Block) *ssa.Block {
	with := map[value]value{}
	for _, phi := range b.Phis {
		with[phi] = phi.Args[b.PredIndex(p)]
	}
	c := m.NewBlock(b.Start)
	c.Kind, c.End, c.Preds = b.Kind, b.End, []*ssa.Block{p}
	for _, v := range b.Controls {
		c.Controls = append(c.Controls, m.Substitute(v, with))
	}
	p.Redirect(b, c)
	return c
}

// SplitReturns gives each way to a shared "return result" a return of its own value.
func (m *Maker) SplitReturns() {
	for range maxRounds {
		changed := false
		for _, b := range m.Blocks {
			if b.Kind == ssa.Return && len(b.Effects) == 0 && len(b.Phis) > 0 && returnsPhis(b) {
				m.splitReturn(b)
				changed = true
			}
		}
		if !changed {
			return
		}
		m.Order()
		m.simplifyBlocks()
		m.Refresh()
		m.Sweep()
	}
}

func returnsPhis(b *ssa.Block) bool {
	return !slices.ContainsFunc(b.Controls, func(v value) bool { return len(v.Core().Args) > 0 && v.Core().Block == nil })
}

// splitReturn makes one copy for each distinct result.
func (m *Maker) splitReturn(b *ssa.Block) {
	var copies []*ssa.Block
	for len(b.Preds) > 0 {
		p := b.Preds[0]
		c := m.copyFor(b, p)
		i := slices.IndexFunc(copies, func(d *ssa.Block) bool { return slices.Equal(c.Controls, d.Controls) })
		if i < 0 || copies[i].PredIndex(p) >= 0 {
			copies = append(copies, c)
			continue
		}
		p.Redirect(c, copies[i])
		copies[i].Preds = append(copies[i].Preds, p)
	}
}
