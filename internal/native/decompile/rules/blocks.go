package rules

import (
	"slices"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// maxRounds bounds the search for a fixed point; stopping early is only less tidy.
const maxRounds = 12

// Simplify applies the rules for values, phis and blocks until none fits.
func (m *Maker) Simplify() {
	for range maxRounds {
		m.Tidy()
		live := m.Sweep()
		changed := m.Narrow(live)
		changed = m.extendedPhis(m.phis()) || changed
		if changed = m.simplifyBlocks() || changed; !changed && !m.localPhis() && !m.phiBits() && !m.SplitLanes(live) {
			return
		}
	}
	m.Tidy()
	m.Sweep()
}

// Tidy is the cheap start of Simplify: it leaves the sizes of values and the blocks as they are.
func (m *Maker) Tidy() {
	m.trivialPhis()
	m.Refresh()
}

// phis lists them all, until the next call.
func (m *Maker) phis() []value {
	m.phiList = m.phiList[:0]
	for _, b := range m.Blocks {
		if len(b.Phis) > 0 {
			m.phiList = append(m.phiList, b.Phis...)
		}
	}
	return m.phiList
}

// trivialPhis replaces the phis that can only ever hold one value.
func (m *Maker) trivialPhis() bool {
	phis := m.phis()
	if len(phis) == 0 {
		return false
	}
	// Each phi starts as unknown, then holds one value, and at last stands for itself.
	holds := m.Marks()
	for _, phi := range phis {
		holds[phi.ID] = nil
	}
	resolve := func(a value) value {
		if a = a.Current(); a.Op == ssa.Phi {
			return holds[a.ID]
		}
		return a
	}
	for again := true; again; {
		again = false
		m.Spend(len(phis))
		for _, phi := range phis {
			if holds[phi.ID] == phi {
				continue
			}
			var only value
			for _, a := range phi.Args {
				if a.Current() == phi {
					continue
				}
				if a = resolve(a); only == nil {
					only = a
				} else if a != nil && a != only {
					only = phi
					break
				}
			}
			if only != holds[phi.ID] {
				holds[phi.ID], again = only, true
			}
		}
	}
	changed := false
	for _, phi := range phis {
		if only := holds[phi.ID]; only != nil && only != phi && phi.Current() == phi {
			phi.ReplaceWith(only)
			changed = true
		}
	}
	return m.localPhis() || changed
}

// localPhis replaces each phi that has one input, or the same inputs as its neighbour.
func (m *Maker) localPhis() bool {
	changed := false
	for _, b := range m.Blocks {
		m.Spend(len(b.Phis) * len(b.Phis) / 8)
		for i, phi := range b.Phis {
			if phi.Current() != phi {
				continue
			}
			same := soleInput(phi)
			for _, earlier := range b.Phis[:i] {
				if same == nil && earlier.Current() == earlier && m.inStep(phi, earlier) {
					same = earlier
				}
			}
			if same != nil {
				phi.ReplaceWith(same)
				changed = true
			}
		}
	}
	return changed
}

func soleInput(phi value) (only value) {
	for _, a := range phi.Args {
		if a = a.Current(); a != phi && a != only {
			if only != nil {
				return nil
			}
			only = a
		}
	}
	return only
}

// inStep reports whether two phis of a block start alike and change alike.
func (m *Maker) inStep(p, q value) bool {
	for i, a := range p.Args {
		a, b := a.Current(), q.Args[i].Current()
		x, dx := a.Offset()
		y, dy := b.Offset()
		if a != b && (x != p || y != q || dx != dy) {
			return false
		}
	}
	return p.Size == q.Size
}

// phiBits finds the phis that only hold booleans, and moves the joining of flags to before the merge.
func (m *Maker) phiBits() bool {
	var flags []value
	was := 0
	for _, phi := range m.phis() {
		if phi.Size == 1 {
			if phi.IsBool() {
				was++
			}
			flags = append(flags, phi)
			phi.Zero = ^uint64(1)
		}
	}
	for again := true; again; {
		n := len(flags)
		flags = slices.DeleteFunc(flags, func(phi value) bool {
			if slices.ContainsFunc(phi.Args, func(a value) bool { return !a.IsBool() && a.Op != ir.Undef }) {
				phi.Zero = ^ir.Mask(1)
			}
			return !phi.IsBool()
		})
		again = len(flags) < n
	}
	if len(flags) <= was {
		return false
	}
	m.Rewrite(func(v value, args []value) value {
		if !isBitwise(v) || len(args) != 2 {
			return m.Make(v.Op, v.Size, v.Imm, args...)
		}
		x, y := args[0], args[1]
		if b := flagBlock(x); b != nil && b == flagBlock(y) {
			phi := m.NewPhi(b, 1)
			phi.Zero = ^uint64(1)
			for i := range b.Preds {
				phi.Args = append(phi.Args, m.Binary(v.Op, m.flagFrom(x, i), m.flagFrom(y, i)))
			}
			return phi
		}
		return m.Binary(v.Op, x, y)
	})
	return true
}

// flagBlock returns the block of a boolean phi, or of its inverse, that is not in a loop's header.
func flagBlock(v value) *ssa.Block {
	if v.Op == ir.BoolNot {
		v = v.Args[0]
	}
	if v.Op != ssa.Phi || !v.IsBool() || !slices.ContainsFunc(v.Args, func(a value) bool { return ssa.IsComparison(a.Op) }) {
		return nil
	}
	return v.Block
}

func (m *Maker) flagFrom(v value, pred int) value {
	if v.Op == ir.BoolNot {
		return m.Unary(ir.BoolNot, v.Args[0].Args[pred])
	}
	return v.Args[pred]
}

// simplifyBlocks folds known branches, skips empty blocks and joins straight runs.
func (m *Maker) simplifyBlocks() bool {
	changed := false
	for _, b := range m.Blocks {
		changed = m.foldBranch(b) || changed
	}
	if changed {
		m.Order()
	}
	joined := false
	for _, b := range m.Blocks {
		joined = skipEmpty(b) || joined
	}
	for _, b := range m.Blocks {
		for absorbSuccessor(b) || m.joinFloatBranches(b) {
			joined = true
		}
	}
	if joined {
		m.Order()
	}
	return changed || joined
}

func (m *Maker) foldBranch(b *ssa.Block) bool {
	if b.Kind != ssa.If {
		return false
	}
	cond := b.Controls[0]
	switch known, isKnown := m.decided(b, cond); {
	case cond.Op == ir.Const && cond.Imm != 0, isKnown && known:
		b.JumpTo(b.Succs[0])
	case cond.Op == ir.Const, isKnown:
		b.JumpTo(b.Succs[1])
	default:
		return false
	}
	return true
}

// decided looks for a test of the same condition on the only way to b.
func (m *Maker) decided(b *ssa.Block, cond value) (holds, known bool) {
	for range 4 {
		if len(b.Preds) != 1 {
			break
		}
		p := b.Preds[0]
		if p.Kind == ssa.If && p.Controls[0] == cond {
			return p.Succs[0] == b, true
		}
		b = p
	}
	return false, false
}

// skipEmpty sends the predecessors of a block that does nothing straight to its successor.
func skipEmpty(b *ssa.Block) bool {
	if b.Kind != ssa.Plain || !b.IsEmpty() || b.Succs[0] == b {
		return false
	}
	s, changed := b.Succs[0], false
	for _, p := range slices.Clone(b.Preds) {
		switch {
		case s.PredIndex(p) < 0:
			s.AddPredLike(p, b)
			p.Redirect(b, s)
		case p.Kind == ssa.If && s.SameInputs(p, b):
			p.JumpTo(s)
		default:
			continue
		}
		changed = true
	}
	if changed && len(b.Preds) == 0 {
		s.RemovePred(b)
		b.Kind, b.Succs = ssa.Stop, nil
	}
	return changed
}

func absorbSuccessor(b *ssa.Block) bool {
	if b.Kind != ssa.Plain {
		return false
	}
	s := b.Succs[0]
	if s == b || len(s.Preds) != 1 {
		return false
	}
	for _, phi := range s.Phis {
		if phi.Current() != phi {
			continue // what stands for it is among the phis too
		}
		phi.ReplaceWith(phi.Args[0])
	}
	for _, v := range s.Effects {
		v.Block = b
	}
	b.Effects = append(b.Effects, s.Effects...)
	b.Kind, b.Controls, b.Cases, b.HasDefault, b.Succs, b.End = s.Kind, s.Controls, s.Cases, s.HasDefault, s.Succs, s.End
	for _, next := range s.Succs {
		next.Preds[next.PredIndex(s)] = b
	}
	s.Empty()
	return true
}

// joinFloatBranches makes one test of the two that x86 needs to allow for NaN.
func (m *Maker) joinFloatBranches(b *ssa.Block) bool {
	if b.Kind != ssa.If {
		return false
	}
	for i, next := range b.Succs {
		shared := b.Succs[1-i]
		j := slices.Index(next.Succs, shared)
		if next.Kind != ssa.If || next == b || !next.IsEmpty() || len(next.Preds) != 1 || j < 0 || !shared.SameInputs(b, next) {
			continue
		}
		var pair [2]value
		if _, ok := jointOutcomes(ir.Or, b.Controls[0], next.Controls[0], &pair, 2); !ok {
			continue
		}
		if toShared := m.floatRelation(ir.Or, m.Taken(b, 1-i), m.Taken(next, j)); toShared != nil {
			next.Controls[0], next.Succs[0], next.Succs[1] = toShared, shared, next.Succs[1-j]
			b.JumpTo(next)
			return true
		}
	}
	return false
}

// Taken returns the condition on which an If block goes to its successor i.
func (m *Maker) Taken(b *ssa.Block, i int) *ssa.Value {
	if i == 0 {
		return b.Controls[0]
	}
	return m.Unary(ir.BoolNot, b.Controls[0])
}
