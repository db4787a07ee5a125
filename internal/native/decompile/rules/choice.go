package rules

import "rea/internal/native/ir"

// isMask matches cond ? -1 : 0.
func isMask(v value) bool {
	return v.Op == ir.Select && v.Args[1].IsConst(^uint64(0)) && v.Args[2].IsConst(0)
}

func isInverseMask(v value) bool {
	return v.Op == ir.Select && v.Args[2].IsConst(^uint64(0)) && v.Args[1].IsConst(0)
}

// intoChoice moves an operation with constants into a choice between two constants.
func (m *Maker) intoChoice(op ir.Op, size uint8, imm uint64, x, y, z value) value {
	if x == nil || x.Op != ir.Select || z != nil || x.Args[1].Op != ir.Const || x.Args[2].Op != ir.Const {
		return nil
	}
	switch {
	case y == nil:
		return m.Select(x.Args[0], m.Make(op, size, imm, x.Args[1]), m.Make(op, size, imm, x.Args[2]))
	case y.Op == ir.Const:
		return m.Select(x.Args[0], m.Make(op, size, imm, x.Args[1], y), m.Make(op, size, imm, x.Args[2], y))
	}
	return nil
}

// joinChoices merges the two halves of a blend: (c ? x : 0) with (c ? 0 : y).
func (m *Maker) joinChoices(x, y value) value {
	if x.Op != ir.Select || y.Op != ir.Select {
		return nil
	}
	yes, no := y.Args[1], y.Args[2]
	if x.Args[0] != y.Args[0] {
		if x.Args[0] != m.Unary(ir.BoolNot, y.Args[0]) {
			return nil
		}
		yes, no = no, yes
	}
	switch {
	case x.Args[2].IsConst(0) && yes.IsConst(0):
		return m.Select(x.Args[0], x.Args[1], no)
	case x.Args[1].IsConst(0) && no.IsConst(0):
		return m.Select(x.Args[0], yes, x.Args[2])
	}
	return nil
}

func (m *Maker) choose(cond, x, y value) value {
	switch {
	case cond.IsConst(0), x.Op == ir.Undef:
		return y
	case cond.Op == ir.Const, x == y, y.Op == ir.Undef:
		return x
	case cond.Op == ir.BoolNot:
		return m.Select(cond.Args[0], y, x)
	case x.Op == ir.Select && x.Args[0] == cond:
		return m.Select(cond, x.Args[1], y)
	case y.Op == ir.Select && y.Args[0] == cond:
		return m.Select(cond, x, y.Args[2])
	case !cond.IsBool():
		return m.Select(m.WithConst(ir.Ne, cond, 0), x, y)
	case cond.Op == ir.LtS && cond.Args[0] == y && cond.Args[1].IsConst(0) && y.Op == ir.Neg && y.Args[0] == x:
		return m.Select(m.WithConst(ir.LtS, x, 0), y, x) // the magnitude
	case x.IsConst(1) && y.IsConst(0):
		return m.Resize(ir.ZeroExt, x.Size, cond)
	case x.IsConst(0) && y.IsConst(1):
		return m.Resize(ir.ZeroExt, x.Size, m.Unary(ir.BoolNot, cond))
	case x.IsConst(0) && y.IsConst(^uint64(0)):
		if not := m.Unary(ir.BoolNot, cond); not.Op != ir.BoolNot {
			return m.Select(not, y, x)
		}
	}
	if x.IsBool() && y.IsBool() {
		switch {
		case y.IsConst(0):
			return m.Binary(ir.And, cond, x)
		case y.IsConst(1):
			return m.Binary(ir.Or, m.Unary(ir.BoolNot, cond), x)
		case x.IsConst(0):
			return m.Binary(ir.And, m.Unary(ir.BoolNot, cond), y)
		case x.IsConst(1):
			return m.Binary(ir.Or, cond, y)
		}
	}
	if a, b, ext := m.narrowed(x, y); a != nil && (a.Size >= 4 || a.IsBool() && b.IsBool()) {
		return m.Resize(ext, x.Size, m.Select(cond, a, b))
	}
	if x.Op == ir.Insert && y.Op == ir.Insert && x.Imm == y.Imm && x.Args[1].Size == y.Args[1].Size {
		return m.Insert(m.Select(cond, x.Args[0], y.Args[0]), m.Select(cond, x.Args[1], y.Args[1]), uint8(x.Imm))
	}
	return nil
}
