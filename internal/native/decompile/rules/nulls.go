package rules

import (
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// IsNull reports whether v comes from a pointer-sized value that has just tested as zero on the
// way from one block to the next. Compilers use such a null pointer for a zero of any type.
func IsNull(v *ssa.Value, from, to *ssa.Block) bool {
	const reach = 4 // blocks
	if v = v.Core(); v.Size != 8 {
		return false
	}
	for range reach {
		if from.Kind == ssa.If {
			if c := from.Controls[0]; (c.Op == ir.Eq || c.Op == ir.Ne) && c.Args[0] == v && c.Args[1].IsConst(0) {
				return (c.Op == ir.Eq) == (from.Succs[0] == to)
			}
		}
		if len(from.Preds) != 1 {
			break
		}
		from, to = from.Preds[0], from
	}
	return false
}

// IsNullIn is IsNull for the one way into a block.
func IsNullIn(v *ssa.Value, b *ssa.Block) bool { return len(b.Preds) == 1 && IsNull(v, b.Preds[0], b) }

// NullsToZero puts a plain zero in the place of a null pointer that is returned, or that a narrower phi takes.
func (m *Maker) NullsToZero() {
	changed := false
	for _, b := range m.Blocks {
		for _, phi := range b.Phis {
			returned := b.Kind == ssa.Return && len(b.Effects) == 0 && len(b.Controls) == 1 && b.Controls[0] == phi
			for i, a := range phi.Args {
				if (returned || a.Op == ir.Extract) && IsNull(a, b.Preds[i], b) {
					phi.Args[i], changed = m.Const(phi.Size, 0), true
				}
			}
		}
		for i, v := range b.Controls {
			if b.Kind == ssa.Return && IsNullIn(v, b) {
				b.Controls[i], changed = m.Const(v.Size, 0), true
			}
		}
	}
	if changed {
		m.Fresh = false
		m.Simplify()
	}
}
