package rules

import (
	"slices"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// MergeTests undoes the copying of a test into the blocks that lead to it: where several
// blocks end by making the same choice between the same two successors, they meet first.
func (m *Maker) MergeTests() {
	changed := false
	for _, b := range slices.Clone(m.Blocks) {
		for i := 0; i < len(b.Preds) && len(b.Preds) < 64; i++ {
			if t := m.commonTest(b, b.Preds[i]); t != nil {
				t.merge()
				m.Order()
				changed, i = true, -1
			}
		}
	}
	if changed {
		m.Simplify()
	}
}

// sharedTest is the blocks that go to yes when a comparison holds, and otherwise to no.
type sharedTest struct {
	*Maker
	yes, no *ssa.Block
	blocks  []*ssa.Block
	conds   []value
}

func (m *Maker) commonTest(yes, first *ssa.Block) *sharedTest {
	if first.Kind != ssa.If {
		return nil
	}
	side := slices.Index(first.Succs, yes)
	t := &sharedTest{Maker: m, yes: yes, no: first.Succs[1-side]}
	if len(t.no.Preds) < 2 {
		return nil
	}
	goesBack := func(p *ssa.Block) [2]bool { return [2]bool{m.Dominates(t.yes, p), m.Dominates(t.no, p)} }
	for _, p := range yes.Preds {
		if p.Kind != ssa.If || t.no.PredIndex(p) < 0 || goesBack(p) != goesBack(first) || m.Graph.Loop[p.ID] != m.Graph.Loop[first.ID] {
			continue
		}
		if t.add(p); len(t.blocks) > 1 && !t.alike() || len(t.blocks) == 1 && p != first {
			t.blocks, t.conds = t.blocks[:len(t.blocks)-1], t.conds[:len(t.conds)-1]
		}
	}
	if len(t.blocks) < 2 {
		return nil
	}
	return t
}

func (t *sharedTest) add(p *ssa.Block) {
	t.blocks, t.conds = append(t.blocks, p), append(t.conds, t.Taken(p, slices.Index(p.Succs, t.yes)))
}

// operands returns argument i of each comparison.
func (t *sharedTest) operands(i int) (list []value) {
	for _, c := range t.conds {
		list = append(list, c.Args[i])
	}
	return list
}

func (t *sharedTest) inputs(phi value) (list []value) {
	for _, p := range t.blocks {
		list = append(list, phi.Args[phi.Block.PredIndex(p)])
	}
	return list
}

func allSame(list []value) bool {
	return !slices.ContainsFunc(list, func(v value) bool { return v != list[0] })
}

// alike reports whether the comparisons differ only in a variable that the successors take over anyway.
func (t *sharedTest) alike() bool {
	first, last := t.conds[0], t.conds[len(t.conds)-1]
	if !ssa.IsComparison(first.Op) || last.Op != first.Op || last.Args[0].Size != first.Args[0].Size {
		return false
	}
	for _, p := range t.blocks {
		if slices.ContainsFunc(t.blocks, func(q *ssa.Block) bool { return q != p && t.Dominates(p, q) }) {
			return false
		}
	}
	for i := range 2 {
		list := t.operands(i)
		carried := func(phi value) bool { return slices.Equal(t.inputs(phi), list) }
		reloaded := !slices.ContainsFunc(list, func(v value) bool { return v.Op != ir.Load || v.Args[0] != list[0].Args[0] })
		if !allSame(list) && !reloaded && !slices.ContainsFunc(t.yes.Phis, carried) && !slices.ContainsFunc(t.no.Phis, carried) {
			return false
		}
	}
	return true
}

func (t *sharedTest) merge() {
	meet := t.NewBlock(t.blocks[0].End)
	meet.Kind, meet.Preds, meet.Succs = ssa.If, slices.Clone(t.blocks), []*ssa.Block{t.yes, t.no}
	t.At = meet.Start
	join := func(list []value) value {
		if allSame(list) {
			return list[0]
		}
		if i := slices.IndexFunc(meet.Phis, func(phi value) bool { return slices.Equal(phi.Args, list) }); i >= 0 {
			return meet.Phis[i]
		}
		phi := t.NewPhi(meet, list[0].Size)
		phi.Args, phi.Home = list, list[0].Home
		return phi
	}
	meet.Controls = []value{t.Binary(t.conds[0].Op, join(t.operands(0)), join(t.operands(1)))}
	for _, s := range meet.Succs {
		for _, phi := range s.Phis {
			phi.Args = append(phi.Args, join(t.inputs(phi)))
		}
		s.Preds = append(s.Preds, meet)
		for _, p := range t.blocks {
			s.RemovePred(p)
		}
	}
	for _, p := range t.blocks {
		p.Kind, p.Controls, p.Succs = ssa.Plain, nil, []*ssa.Block{meet}
	}
}
