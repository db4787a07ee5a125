package rules

import (
	"slices"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

func (m *Maker) extend(op ir.Op, size uint8, x value) value {
	switch {
	case size == x.Size:
		return x
	case x.Op == ir.Undef:
		return m.Undef(size)
	case x.Op == ir.Addr && op == ir.ZeroExt:
		return m.Intern(ir.Addr, size, x.Imm)
	case op == ir.SignExt && x.NonNegative():
		return m.Resize(ir.ZeroExt, size, x)
	case x.Op == op:
		return m.Resize(op, size, x.Args[0])
	case op == ir.ZeroExt && x.Op == ir.Extract && x.Imm == 0 && ^x.Args[0].Zero <= ir.Mask(x.Size):
		return m.Resize(op, size, x.Args[0])
	}
	return nil
}

func (m *Maker) extract(size uint8, x value, offset uint8) value {
	if size == x.Size {
		return x
	}
	end := offset + size
	switch x.Op {
	case ir.Undef:
		return m.Undef(size)
	case ir.Extract:
		return m.Extract(size, x.Args[0], offset+uint8(x.Imm))
	case ir.ZeroExt, ir.SignExt:
		switch inner := x.Args[0]; {
		case end <= inner.Size:
			return m.Extract(size, inner, offset)
		case offset == 0:
			return m.Resize(x.Op, size, inner)
		case x.Op == ir.SignExt && offset >= inner.Size:
			return m.Resize(ir.SignExt, size, m.WithConst(ir.ShrS, inner, inner.Bits()-1))
		}
	case ir.Insert:
		part, at := x.Args[1], uint8(x.Imm)
		switch {
		case end <= at || offset >= at+part.Size:
			return m.Extract(size, x.Args[0], offset)
		case offset >= at && end <= at+part.Size:
			return m.Extract(size, part, offset-at)
		case offset <= at && end >= at+part.Size:
			return m.Insert(m.Extract(size, x.Args[0], offset), part, at-offset)
		}
	case ir.ShrU, ir.ShrS:
		if k := x.Args[1]; k.Op == ir.Const && k.Imm%uint64(8*size) == 0 && uint64(end)+k.Imm/8 <= uint64(x.Size) && (offset > 0 || isComposite(x.Args[0], 2)) {
			return m.Extract(size, x.Args[0], offset+uint8(k.Imm/8))
		}
	case ir.Shl:
		if k := x.Args[1]; k.Op == ir.Const && k.Imm%8 == 0 && uint64(offset) >= k.Imm/8 {
			return m.Extract(size, x.Args[0], offset-uint8(k.Imm/8))
		} else if k.Op == ir.Const && offset == 0 && size >= 4 && isExtension(x.Args[0]) {
			return m.Binary(ir.Shl, m.Extract(size, x.Args[0], 0), k)
		}
	case ir.And, ir.Or, ir.Xor, ir.Not:
		if size >= 4 && isComposite(x, 3) || size == 1 && offset == 0 && hasBoolByte(x, 3) {
			return m.extractEach(size, x, offset)
		}
		if simpler := m.only(x, ir.Mask(size)<<(8*offset)); simpler != x {
			return m.Extract(size, simpler, offset)
		}
		if inner, c, ok := byConst(x, ir.And); ok && c>>(8*offset)&ir.Mask(size) == ir.Mask(size) {
			return m.Extract(size, inner, offset)
		}
	case ir.Add, ir.Sub, ir.Mul, ir.Neg:
		if offset == 0 && size >= 4 && isWidened(x, 3) {
			return m.extractEach(size, x, 0)
		}
	case ir.Select:
		if isComposite(x.Args[1], 1) && isComposite(x.Args[2], 1) {
			return m.Select(x.Args[0], m.Extract(size, x.Args[1], offset), m.Extract(size, x.Args[2], offset))
		}
	}
	return nil
}

func (m *Maker) extractEach(size uint8, x value, offset uint8) value {
	if len(x.Args) == 1 {
		return m.Unary(x.Op, m.Extract(size, x.Args[0], offset))
	}
	return m.Binary(x.Op, m.Extract(size, x.Args[0], offset), m.Extract(size, x.Args[1], offset))
}

func isBitwise(v value) bool { return v.Op >= ir.And && v.Op <= ir.Xor || v.Op == ir.Not }

// isComposite reports whether v was put together from smaller parts, so that taking one out again is free.
func isComposite(v value, depth int) bool {
	if depth > 1 && isBitwise(v) {
		for _, a := range v.Args {
			if isComposite(a, depth-1) && (a.Op != ir.Const || a.Imm>>32 == a.Imm&0xffffffff) {
				return true
			}
		}
	}
	return v.Op == ir.Insert || v.Op == ir.Const || isExtension(v)
}

// hasBoolByte reports whether v combines words whose lowest byte was set from a flag.
func hasBoolByte(v value, depth int) bool {
	if depth > 0 && isBitwise(v) {
		return hasBoolByte(v.Args[0], depth-1) || hasBoolByte(v.Args[len(v.Args)-1], depth-1)
	}
	return v.Op == ir.Insert && v.Imm == 0 && v.Args[1].Size == 1 || v.Op == ir.ZeroExt && v.Args[0].IsBool()
}

// isWidened reports whether v is arithmetic on extended values alone.
func isWidened(v value, depth int) bool {
	switch v.Op {
	case ir.Add, ir.Sub, ir.Mul, ir.Neg, ir.Shl:
		return depth > 0 && isWidened(v.Args[0], depth-1) && isWidened(v.Args[len(v.Args)-1], depth-1)
	}
	return v.Op == ir.Const || isExtension(v)
}

func (m *Maker) insert(x, part value, offset uint8) value {
	rest := ir.Mask(x.Size) &^ (ir.Mask(part.Size) << (8 * offset))
	switch {
	case rest == 0:
		return part
	case part.Op == ir.Extract && part.Args[0] == x && part.Imm == uint64(offset), part.Op == ir.Undef:
		return x
	case offset == 0 && (x.Op == ir.Undef || rest&^x.Zero == 0):
		return m.Resize(ir.ZeroExt, x.Size, part)
	case x.Op == ir.Undef:
		return m.Insert(m.Const(x.Size, 0), part, offset)
	case part.IsConst(0) && ^x.Zero&^rest == 0:
		return x
	}
	if 2*part.Size == x.Size && offset == part.Size {
		low := m.Extract(part.Size, x, 0)
		if whole := m.rejoin(low, part); whole != nil {
			return whole
		}
		if base := m.Resize(ir.ZeroExt, x.Size, low); base != x && (x.Op == ir.Insert || x.Op == ir.SignExt) {
			return m.Insert(base, part, offset)
		}
	}
	if base := m.only(x, rest); base != x {
		return m.Insert(base, part, offset)
	}
	return nil
}

// rejoin returns the value that low and high are the halves of, or nil.
func (m *Maker) rejoin(low, high value) value {
	size := 2 * low.Size
	switch {
	case high.IsConst(0):
		return m.Resize(ir.ZeroExt, size, low)
	case high.Op == ir.Extract && high.Imm >= uint64(low.Size) && low == m.Extract(low.Size, high.Args[0], uint8(high.Imm)-low.Size):
		return m.Extract(size, high.Args[0], uint8(high.Imm)-low.Size)
	case high.Op == ir.ShrS && high == m.WithConst(ir.ShrS, low, low.Bits()-1):
		return m.Resize(ir.SignExt, size, low)
	}
	return nil
}

// Demanded returns, by ID, the bits of each live value that the function's behaviour depends on.
// The result is in f.Words.
func Demanded(f *ssa.Func, live []*ssa.Value) []uint64 {
	demand := f.Words()
	for _, b := range f.Blocks {
		for _, v := range b.Controls {
			demand[v.ID] = ir.Mask(v.Size)
		}
	}
	// Only a phi comes before its arguments, so one walk backwards leaves just what those add.
	again := make([]value, 0, 64)
	pass := func(v value, late bool) {
		for j, a := range v.Args {
			all := ir.Mask(a.Size)
			if demand[a.ID] == all {
				continue
			}
			if d := demandOf(v, j, demand[v.ID]) & all; d&^demand[a.ID] != 0 {
				if demand[a.ID] |= d; (late || v.Op == ssa.Phi) && len(a.Args) > 0 {
					again = append(again, a)
				}
			}
		}
	}
	f.Spend(len(live))
	for _, v := range slices.Backward(live) {
		if demand[v.ID] != 0 || v.Block != nil && v.Op != ssa.Phi && v.Op != ir.Load {
			pass(v, false)
		}
	}
	for len(again) > 0 {
		f.Spend(1)
		v := again[len(again)-1]
		again = again[:len(again)-1]
		pass(v, true)
	}
	return demand
}

// demandOf returns the bits of v's argument i that the bits d of v depend on.
func demandOf(v value, i int, d uint64) uint64 {
	const all = ^uint64(0)
	switch v.Op {
	case ssa.Phi, ir.Xor, ir.Not, ir.ZeroExt:
		return d
	case ir.Add, ir.Sub, ir.Mul, ir.Neg:
		return ssa.Fill(d)
	case ir.And:
		if c := v.Args[1-i]; c.Op == ir.Const {
			return d & c.Imm
		}
		return d
	case ir.Or:
		if c := v.Args[1-i]; c.Op == ir.Const {
			return d &^ c.Imm
		}
		return d
	case ir.Shl, ir.ShrU, ir.ShrS:
		k := v.Args[1]
		switch {
		case i == 1:
			return all
		case v.Op == ir.Shl && k.Op == ir.Const:
			return d >> k.Imm
		case v.Op == ir.Shl:
			return ssa.Fill(d)
		case k.Op == ir.Const && v.Op == ir.ShrS && d > ir.Mask(v.Size)>>k.Imm:
			return d<<k.Imm | v.SignBit()
		case k.Op == ir.Const:
			return d << k.Imm
		}
	case ir.SignExt:
		if d > ir.Mask(v.Args[0].Size) {
			return d | v.Args[0].SignBit()
		}
		return d
	case ir.Extract:
		return d << (8 * v.Imm)
	case ir.Insert:
		if i == 1 {
			return d >> (8 * v.Imm)
		}
		return d &^ (ir.Mask(v.Args[1].Size) << (8 * v.Imm))
	case ir.Select:
		if i > 0 {
			return d
		}
	}
	return all
}

// SizeFor returns the fewest bytes, of 1, 2, 4 and 8, that hold the bits.
func SizeFor(bits uint64) uint8 {
	size := uint8(1)
	for bits > ir.Mask(size) {
		size *= 2
	}
	return size
}
