package rules

import (
	"cmp"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// ConvertUnsigned makes one conversion again of the two that x86 needs to turn an unsigned long into a float.
func (m *Maker) ConvertUnsigned() {
	changed := false
	for _, b := range m.Blocks {
		if b.Kind != ssa.If {
			continue
		}
		for side, large := range b.Succs {
			test := b.Controls[0]
			if test.Op != ir.LtS && test.Op != ir.LeS || len(large.Preds) != 1 {
				continue
			}
			if test = m.Taken(b, side); test.Op == ir.LtS && test.Args[0].Size == 8 && test.Args[1].IsConst(0) {
				changed = m.convertUnsigned(test.Args[0], b, large, b.Succs[1-side]) || changed
			}
		}
	}
	if changed {
		m.Simplify()
	}
}

// convertUnsigned looks at what the two sides of a test of x's sign hand on.
func (m *Maker) convertUnsigned(x value, test, large, small *ssa.Block) (found bool) {
	var halved value
	for _, use := range handedOn(test, large) {
		halved = cmp.Or(halved, findHalved(*use, x, 6))
	}
	if halved == nil {
		return false
	}
	m.At = halved.Addr
	whole := m.Make(ir.UintToFloat, halved.Size, 0, x)
	for _, use := range handedOn(test, large) {
		*use = m.Substitute(*use, map[value]value{halved: whole})
	}
	signed := m.Make(ir.IntToFloat, halved.Size, 0, x)
	for _, use := range handedOn(test, small) {
		*use = m.Substitute(*use, map[value]value{signed: whole})
	}
	return true
}

// handedOn returns the uses that are reached only by the edge from one block to another, up to the next merge.
func handedOn(from, b *ssa.Block) (uses []*value) {
	if len(b.Preds) == 1 {
		for _, v := range b.Effects {
			for i := range v.Args {
				uses = append(uses, &v.Args[i])
			}
		}
		for i := range b.Controls {
			uses = append(uses, &b.Controls[i])
		}
		if b.Kind != ssa.Plain {
			return uses
		}
		from, b = b, b.Succs[0]
	}
	for _, phi := range b.Phis {
		uses = append(uses, &phi.Args[b.PredIndex(from)])
	}
	return uses
}

// findHalved returns the part of v that is h + h, where h is (double)(x >> 1 | x & 1), or nil.
func findHalved(v, x value, depth int) value {
	if v.Op == ir.FAdd && v.Args[0] == v.Args[1] && (v.Args[0].Op == ir.IntToFloat || v.Args[0].Op == ir.UintToFloat) && v.Args[0].Args[0].Op == ir.Or {
		for i, half := range v.Args[0].Args[0].Args {
			low, mask, isMasked := byConst(v.Args[0].Args[0].Args[1-i].Core(), ir.And)
			if from, k, ok := byConst(half, ir.ShrU); ok && from == x && k == 1 && isMasked && mask == 1 && low.Core() == x.Core() {
				return v
			}
		}
	}
	for _, a := range v.Args {
		if v.Block == nil && depth > 0 {
			if found := findHalved(a, x, depth-1); found != nil {
				return found
			}
		}
	}
	return nil
}
