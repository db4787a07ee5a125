package rules

import (
	"math/bits"

	"rea/internal/native/ir"
)

func (m *Maker) bitwise(op ir.Op, x, y value) value {
	switch {
	case x == y && op == ir.Xor:
		return m.Const(x.Size, 0)
	case x == y:
		return x
	case y.Op == ir.Const:
		return m.bitwiseConst(op, x, y)
	case x.IsBool() && y.IsBool():
		return m.logic(op, x, y)
	case x.Size > 1 && x.Op == ir.ZeroExt && y.Op == ir.ZeroExt && x.Args[0].Size == y.Args[0].Size:
		return m.Resize(ir.ZeroExt, x.Size, m.Binary(op, x.Args[0], y.Args[0]))
	}
	if op != ir.And {
		if v := m.joinChoices(x, y); v != nil {
			return v
		}
	}
	if v := m.bitwisePair(op, x, y); v != nil {
		return v
	}
	return m.bitwisePair(op, y, x)
}

// bitwisePair has the rules that are tried with the arguments either way round.
func (m *Maker) bitwisePair(op ir.Op, x, y value) value {
	if isMask(x) || isInverseMask(x) {
		if op == ir.And || op == ir.Or {
			return m.Select(x.Args[0], m.Binary(op, x.Args[1], y), m.Binary(op, x.Args[2], y))
		}
	}
	switch op {
	case ir.And:
		if x.Op == ir.ZeroExt && x.Args[0].IsBool() && ^y.Zero > 1 {
			return m.Resize(ir.ZeroExt, x.Size, m.Binary(ir.And, x.Args[0], m.WithConst(ir.And, m.Extract(1, y, 0), 1)))
		}
	case ir.Xor:
		if x.Op == ir.Xor && (x.Args[0] == y || x.Args[1] == y) {
			return other(x, y)
		}
		// (y + s) ^ s, with s the sign of y spread out, is the magnitude of y.
		if n, k, ok := byConst(y, ir.ShrS); ok && k == y.Bits()-1 && x == m.Binary(ir.Add, n, y) {
			return m.Select(m.WithConst(ir.LtS, n, 0), m.Unary(ir.Neg, n), n)
		}
	}
	if left, k, ok := byConst(x, ir.Shl); ok && op != ir.And {
		if right, j, ok := byConst(y, ir.ShrU); ok && left == right && j+k == x.Bits() {
			return m.WithConst(ir.RotL, left, k)
		}
		if y.Op == ir.ZeroExt && y.Args[0].Bits() == k && 2*k == x.Bits() && x.Size == 8 {
			return m.Insert(y, m.Extract(4, left, 0), 4)
		}
	}
	return nil
}

func other(v, arg value) value {
	if v.Args[0] == arg {
		return v.Args[1]
	}
	return v.Args[0]
}

func (m *Maker) bitwiseConst(op ir.Op, x, y value) value {
	c, possible := y.Imm, ^x.Zero
	if inner, d, ok := byConst(x, op); ok {
		return m.Binary(op, inner, m.WithConst(op, y, d))
	}
	switch {
	case op == ir.And && c&possible == possible, op != ir.And && c == 0:
		return x
	case op == ir.Or && c&possible == possible:
		return y
	case op == ir.Xor && x.IsBool() && c == 1:
		return m.Unary(ir.BoolNot, x)
	case op == ir.Xor && c == ir.Mask(x.Size):
		return m.Unary(ir.Not, x)
	case x.Op == ir.ZeroExt && (op == ir.And || c <= ir.Mask(x.Args[0].Size)) && (x.Args[0].Size == 4 || x.Args[0].IsBool()):
		return m.Resize(ir.ZeroExt, x.Size, m.WithConst(op, x.Args[0], c))
	case op != ir.And:
		return nil
	case c == 1 && x.Op == ir.Not && ^x.Args[0].Zero == 1:
		return m.WithConst(ir.Xor, x.Args[0], 1)
	case c == 0xffffffff && x.Size == 8:
		return m.Resize(ir.ZeroExt, 8, m.Extract(4, x, 0))
	}
	if simpler := m.only(x, c); simpler != x {
		return m.Binary(ir.And, simpler, y)
	}
	// Rounding towards zero before a remainder is taken.
	if k := uint64(bits.TrailingZeros64(c)); k > 0 && (x.Op == ir.Select || x.Op == ir.Add) && c == ir.Mask(x.Size)>>k<<k {
		if q := m.WithConst(ir.ShrS, x, k); q.Op == ir.DivS {
			return m.WithConst(ir.Shl, q, k)
		}
	}
	return nil
}

// only returns a value, as simple as can be found, that agrees with v in the wanted bits.
func (m *Maker) only(v value, wanted uint64) value {
	switch v.Op {
	case ir.Insert:
		part := ir.Mask(v.Args[1].Size) << (8 * v.Imm)
		if wanted&part == 0 {
			return m.only(v.Args[0], wanted)
		}
		if wanted&^part == 0 {
			return m.Insert(m.Const(v.Size, 0), v.Args[1], uint8(v.Imm))
		}
		if base := m.only(v.Args[0], wanted&^part); base != v.Args[0] {
			return m.Insert(base, v.Args[1], uint8(v.Imm))
		}
	case ir.ZeroExt, ir.SignExt:
		x := v.Args[0]
		if wanted&^ir.Mask(x.Size) != 0 {
			break
		}
		if x.Op == ir.Extract && x.Imm == 0 && x.Args[0].Size >= v.Size && x.Size < 4 {
			return m.Extract(v.Size, x.Args[0], 0)
		}
		return m.Resize(ir.ZeroExt, v.Size, x)
	case ir.Or, ir.Xor:
		for i, a := range v.Args {
			if wanted&^a.Zero == 0 {
				return m.only(v.Args[1-i], wanted)
			}
		}
	}
	if wanted&^v.Zero == 0 {
		return m.Const(v.Size, 0)
	}
	return v
}

func (m *Maker) not(x value) value {
	switch x.Op {
	case ir.Not:
		return x.Args[0]
	case ir.Neg:
		return m.WithConst(ir.Sub, x.Args[0], 1)
	}
	return nil
}

// shift gives a constant amount one byte, and strips the conversions from any other.
func (m *Maker) shift(op ir.Op, x, y value) value {
	switch {
	case x.IsConst(0), y.IsConst(0):
		return x
	case op == ir.ShrS && x.NonNegative():
		return m.Binary(ir.ShrU, x, y)
	case y.Op == ir.ZeroExt:
		return m.Binary(op, x, y.Args[0])
	case y.Op != ir.Const:
		if n, mask, ok := byConst(y, ir.And); ok && op >= ir.RotL && mask&(x.Bits()-1) == x.Bits()-1 {
			return m.Binary(op, x, n)
		}
		return nil
	case op == ir.RotR:
		return m.Binary(ir.RotL, x, m.Const(1, -y.Imm%x.Bits()))
	case op == ir.RotL && y.Imm >= x.Bits():
		return m.Binary(op, x, m.Const(1, y.Imm%x.Bits()))
	case y.Imm >= x.Bits() && op == ir.ShrS:
		return m.Binary(op, x, m.Const(1, x.Bits()-1))
	case y.Imm >= x.Bits():
		return m.Const(x.Size, 0)
	case y.Size != 1:
		return m.Binary(op, x, m.Const(1, y.Imm))
	case op == ir.RotL:
		if x.Size == 2 && y.Imm == 8 {
			return m.Unary(ir.ByteSwap, x)
		}
		return nil
	}
	return m.shiftByConst(op, x, y.Imm)
}

func (m *Maker) shiftByConst(op ir.Op, x value, k uint64) value {
	if inner, j, ok := byConst(x, op); ok {
		return m.WithConst(op, inner, j+k)
	}
	mask := ir.Mask(x.Size)
	if op == ir.Shl {
		if inner, c, ok := byConst(x, ir.Mul); ok {
			return m.WithConst(ir.Mul, inner, c<<k)
		}
		if (x.Op == ir.ShrU || x.Op == ir.ShrS) && x.Args[1].IsConst(k) {
			return m.WithConst(ir.And, x.Args[0], mask<<k)
		}
		return nil
	}
	if inner, j, ok := byConst(x, ir.Shl); ok {
		size := uint8((x.Bits() - j) / 8)
		switch {
		case op == ir.ShrU && j <= k:
			return m.WithConst(ir.And, m.WithConst(ir.ShrU, inner, k-j), mask>>k)
		case op == ir.ShrU:
			return m.WithConst(ir.Shl, m.WithConst(ir.And, inner, mask>>j), j-k)
		case j%8 == 0 && size&(size-1) == 0 && j <= k:
			return m.WithConst(ir.ShrS, m.Resize(ir.SignExt, x.Size, m.Extract(size, inner, 0)), k-j)
		case j%8 == 0 && size&(size-1) == 0:
			return m.WithConst(ir.Shl, m.Resize(ir.SignExt, x.Size, m.Extract(size, inner, 0)), j-k)
		}
	}
	switch {
	case op == ir.ShrU && x.Op == ir.ShrS && k == x.Bits()-1:
		return m.WithConst(ir.ShrU, x.Args[0], k)
	case op == ir.ShrU && x.Op == ir.DivU && x.Args[1].Op == ir.Const && x.Args[1].Imm <= mask>>k && x.Args[1].Imm != 0:
		return m.WithConst(ir.DivU, x.Args[0], x.Args[1].Imm<<k)
	case op == ir.ShrU && x.Op == ir.ZeroExt && x.Args[0].Size == 4 && k < 32:
		return m.Resize(ir.ZeroExt, x.Size, m.WithConst(ir.ShrU, x.Args[0], k))
	case x.Op == ir.Insert && 8*x.Imm == k && k+x.Args[1].Bits() == x.Bits():
		if op == ir.ShrS {
			return m.Resize(ir.SignExt, x.Size, x.Args[1])
		}
		return m.Resize(ir.ZeroExt, x.Size, x.Args[1])
	}
	return nil
}
