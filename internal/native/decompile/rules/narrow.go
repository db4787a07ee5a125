package rules

import (
	"slices"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// Narrow shrinks each operation and phi to the bytes that are used, which is
// how 64-bit registers become ints again. It reports whether anything changed.
func (m *Maker) Narrow(live []*ssa.Value) bool {
	demand := Demanded(m.Func, live)
	changed := false
	for _, v := range live {
		if v.Op == ssa.Phi && v.Size > 1 {
			if size := SizeFor(demand[v.ID]); size < v.Size && (size >= 4 || worthNarrowing(v, size)) {
				m.narrowPhi(v, size, ir.ZeroExt)
				changed = true
			} else if size < 4 && v.Size == 8 {
				m.narrowPhi(v, 4, ir.ZeroExt)
				changed = true
			}
		}
	}
	if !changed && !slices.ContainsFunc(live, func(v value) bool { return mayNarrow(v, demand[v.ID]) }) {
		return false
	}
	m.Rewrite(func(v value, args []value) value {
		var a [3]value
		copy(a[:], args)
		if int(v.ID) < len(demand) && demand[v.ID] != 0 {
			if w := m.narrowValue(v, a, demand[v.ID]); w != nil {
				changed = true
				return w
			}
		}
		return m.remake(v, a[:len(v.Args)])
	})
	return changed
}

// worthNarrowing holds when a phi would be a char or a short in the source, and not an int that is cut later.
func worthNarrowing(phi value, size uint8) bool {
	return slices.ContainsFunc(phi.Args, func(a value) bool {
		return (isExtension(a) || a.Op == ir.Insert) && a.Args[len(a.Args)-1].Size <= size || a.Op == ssa.Phi
	})
}

// narrowPhi replaces phi by the extension of a smaller one.
func (m *Maker) narrowPhi(phi value, size uint8, ext ir.Op) {
	phi.ReplaceWith(m.Resize(ext, phi.Size, m.partOfPhi(phi, size, 0)))
}

func (m *Maker) partOfPhi(phi value, size, offset uint8) value {
	m.At = phi.Addr
	part := m.NewPhi(phi.Block, size)
	part.Home = phi.Home
	for _, a := range phi.Args {
		// No rule is applied yet: the argument's own demand must be seen first.
		part.Args = append(part.Args, m.Intern(ir.Extract, size, uint64(offset), a))
	}
	return part
}

func mayNarrow(v value, demand uint64) bool {
	if v.Op == ir.Insert {
		part := ir.Mask(v.Args[1].Size) << (8 * v.Imm)
		return demand&part == 0 || demand&^part == 0 && !v.Args[0].IsConst(0)
	}
	return v.Size == 8 && demand <= 0xffffffff && (v.Op >= ir.Add && v.Op <= ir.Not || v.Op == ir.Select)
}

func (m *Maker) narrowValue(v value, a [3]value, demand uint64) value {
	if v.Op == ir.Insert {
		switch part := ir.Mask(a[1].Size) << (8 * v.Imm); {
		case demand&part == 0:
			return a[0]
		case demand&^part == 0 && !a[0].IsConst(0):
			return m.Insert(m.Const(v.Size, 0), a[1], uint8(v.Imm))
		}
	}
	if v.Size != 8 || demand > 0xffffffff {
		return nil
	}
	low := func(x value) value { return m.Extract(4, x, 0) }
	var w value
	switch v.Op {
	case ir.Add, ir.Sub, ir.Mul, ir.And, ir.Or, ir.Xor:
		w = m.Binary(v.Op, low(a[0]), low(a[1]))
	case ir.Neg, ir.Not:
		w = m.Unary(v.Op, low(a[0]))
	case ir.Select:
		w = m.Select(a[0], low(a[1]), low(a[2]))
	case ir.Shl:
		if ^a[1].Zero >= 32 {
			return nil
		}
		w = m.Binary(ir.Shl, low(a[0]), a[1])
	default:
		return nil
	}
	return m.Resize(ir.ZeroExt, 8, w)
}

// extendedPhis narrows the phis whose inputs are all extended from a smaller size.
func (m *Maker) extendedPhis(phis []value) bool {
	changed := false
	for _, ext := range [...]ir.Op{ir.ZeroExt, ir.SignExt} {
		// Sizes start at nothing and grow, so that a cycle of phis does not hold itself wide.
		if !slices.ContainsFunc(phis, func(phi value) bool {
			return phi.Size > 1 && slices.ContainsFunc(phi.Args, func(a value) bool { return a.Op == ext || a.Op == ir.Const && ext == ir.ZeroExt })
		}) {
			continue
		}
		size := make([]uint8, m.NumValues())
		for again := true; again; {
			again = false
			m.Spend(len(phis))
			for _, phi := range phis {
				for _, a := range phi.Args {
					if s := unextendedSize(a, ext, size); s > size[phi.ID] {
						size[phi.ID], again = s, true
					}
				}
			}
		}
		for _, phi := range phis {
			s := size[phi.ID]
			if s < 4 && !slices.ContainsFunc(phi.Args, func(a value) bool { return a.Op == ext && !a.Args[0].IsBool() }) {
				s = 4
			}
			if s != 0 && s < phi.Size && phi.Current() == phi {
				m.narrowPhi(phi, s, ext)
				changed = true
			}
		}
	}
	return changed
}

func unextendedSize(v value, ext ir.Op, phis []uint8) uint8 {
	switch {
	case v.Op == ssa.Phi:
		return phis[v.ID]
	case v.Op == ir.Undef:
		return 0
	case v.Op == ext:
		return v.Args[0].Size
	case v.Op == ir.Const && ext == ir.ZeroExt:
		return SizeFor(v.Imm)
	case v.Op == ir.Const && v.Size >= 4 && v.Int() == int64(int32(v.Imm)):
		return SizeFor(uint64(max(v.Int(), ^v.Int())) << 1)
	}
	return v.Size
}

// SplitLanes gives each lane its own phi or load, where a word is only ever taken apart.
// It reports whether anything changed.
func (m *Maker) SplitLanes(live []*ssa.Value) bool {
	lane := m.laneSizes(live)
	changed := false
	for _, b := range m.Blocks {
		for _, phi := range b.Phis {
			if size := lane[phi]; size != 0 && size < phi.Size {
				m.assemble(phi, size, func(offset uint8) value { return m.partOfPhi(phi, size, offset) })
				changed = true
			}
		}
		if !slices.ContainsFunc(b.Effects, func(v value) bool { return lane[v] != 0 && lane[v] < v.Size || storedLane(v) != 0 }) {
			continue
		}
		effects := b.Effects
		b.Effects, changed = nil, true
		for _, v := range effects {
			m.splitEffect(v, lane[v])
		}
	}
	if changed {
		m.Refresh()
	}
	return changed
}

func (m *Maker) splitEffect(v value, size uint8) {
	m.At = v.Addr
	b := v.Block
	if v.Op == ir.Load && size != 0 && size < v.Size {
		m.assemble(v, size, func(offset uint8) value {
			return m.Append(b, ir.Load, size, 0, m.WithConst(ir.Add, v.Args[0], uint64(offset)))
		})
	} else if size = storedLane(v); size != 0 {
		for offset := uint8(0); offset < v.Size; offset += size {
			m.Append(b, ir.Store, size, 0, m.WithConst(ir.Add, v.Args[0], uint64(offset)), m.Extract(size, v.Args[1], offset))
		}
	} else {
		b.Effects = append(b.Effects, v)
	}
}

// storedLane returns the size of the parts that a stored word was put together from, or 0.
func storedLane(v value) uint8 {
	if v.Op != ir.Store || v.Args[1].Op != ir.Insert {
		return 0
	}
	word := v.Args[1]
	size := word.Args[1].Size
	if word.Imm%uint64(size) != 0 || 2*size != word.Size && word.Args[0].Op != ir.Insert {
		return 0
	}
	return size
}

func (m *Maker) assemble(v value, size uint8, part func(offset uint8) value) {
	whole := m.Const(v.Size, 0)
	for offset := uint8(0); offset < v.Size; offset += size {
		whole = m.Insert(whole, part(offset), offset)
	}
	v.ReplaceWith(whole)
}

// laneSizes returns the largest part taken from each phi and load that has a part taken from above its lowest byte.
// A value that is used whole has its own size.
func (m *Maker) laneSizes(live []value) map[value]uint8 {
	lane := map[value]uint8{}
	for _, v := range live {
		if v.Op == ir.Extract && v.Imm > 0 && v.Args[0].Size == 8 && (v.Args[0].Op == ssa.Phi || v.Args[0].Op == ir.Load) {
			lane[v.Args[0]] = v.Size
		}
	}
	if len(lane) == 0 {
		return nil
	}
	for _, v := range live {
		for i, a := range v.Args {
			switch size, isLane := lane[a]; {
			case !isLane:
			case v.Op == ir.Extract && v.Imm%uint64(v.Size) == 0:
				lane[a] = max(size, v.Size)
			case a.Op == ssa.Phi && (v.Op == ssa.Phi || v.Op == ir.Store && i == 1 || isBitwise(v) || v.Op == ir.Insert):
			default:
				lane[a] = a.Size
			}
		}
	}
	return lane
}
