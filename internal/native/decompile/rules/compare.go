package rules

import "rea/internal/native/ir"

// narrowed returns x and y without an extension that both have, and that extension.
func (m *Maker) narrowed(x, y value) (a, b value, ext ir.Op) {
	wide := x
	if x.Op == ir.Const {
		wide = y
	}
	if !isExtension(wide) {
		return nil, nil, 0
	}
	size := wide.Args[0].Size
	strip := func(v value) value {
		if v.Op == wide.Op && v.Args[0].Size == size {
			return v.Args[0]
		}
		if v.Op == ir.Const {
			if c := m.Const(size, v.Imm); m.Resize(wide.Op, v.Size, c) == v {
				return c
			}
		}
		return nil
	}
	if a, b = strip(x), strip(y); a == nil || b == nil {
		return nil, nil, 0
	}
	return a, b, wide.Op
}

func (m *Maker) equality(op ir.Op, x, y value) value {
	if x == y || x.IsFixed() && x.Op == y.Op {
		return m.boolean((x == y) == (op == ir.Eq))
	}
	if x.IsBool() && y.IsBool() {
		differ := m.Binary(ir.Xor, x, y)
		if op == ir.Eq {
			return m.Unary(ir.BoolNot, differ)
		}
		return differ
	}
	if a, b, _ := m.narrowed(x, y); a != nil {
		return m.Binary(op, a, b)
	}
	if rest, fixed := fixedPart(x); fixed != nil && fixed.Op == y.Op {
		return m.Binary(op, rest, m.Binary(ir.Sub, y, fixed))
	}
	switch {
	case y.Op != ir.Const:
		return nil
	case y.Imm&x.Zero != 0:
		return m.boolean(op == ir.Ne)
	case x.Op == ir.Neg || x.Op == ir.Not:
		return m.Binary(op, x.Args[0], m.Unary(x.Op, y))
	case x.Op == ir.Xor && x.Args[1].Op == ir.Const:
		return m.WithConst(op, x.Args[0], x.Args[1].Imm^y.Imm)
	case y.Imm != 0:
		if y.Imm == ^x.Zero && y.Imm&(y.Imm-1) == 0 {
			return m.WithConst(inverse(op), x, 0)
		}
		return nil
	}
	return m.againstZero(op, x)
}

func (m *Maker) againstZero(op ir.Op, x value) value {
	negative := func(n value) value {
		if op == ir.Ne {
			return m.WithConst(ir.LtS, n, 0)
		}
		return m.Binary(ir.LeS, m.Const(n.Size, 0), n)
	}
	switch x.Op {
	case ir.Sub, ir.Xor:
		return m.Binary(op, x.Args[0], x.Args[1])
	case ir.Or: // a short memcmp
		if x.Size > 1 && isDifference(x, 3) {
			return m.Binary([...]ir.Op{ir.And, ir.Or}[op-ir.Eq], m.WithConst(op, x.Args[0], 0), m.WithConst(op, x.Args[1], 0))
		}
	case ir.ShrU, ir.ShrS:
		if x.Args[1].IsConst(x.Bits() - 1) {
			return negative(x.Args[0])
		}
	case ir.Extract:
		if x.Imm == 0 && ^x.Args[0].Zero <= ir.Mask(x.Size) {
			return m.WithConst(op, x.Args[0], 0)
		}
	case ir.And:
		inner, c, ok := byConst(x, ir.And)
		if !ok {
			break
		}
		if shifted, k, ok := byConst(inner, ir.ShrU); ok {
			return m.WithConst(op, m.WithConst(ir.And, shifted, c<<k), 0)
		}
		switch {
		case c == x.SignBit() && x.Size >= 4:
			return negative(inner)
		case inner.Op == ir.Extract:
			return m.WithConst(op, m.WithConst(ir.And, inner.Args[0], c<<(8*inner.Imm)), 0)
		case inner.Op == ir.ZeroExt:
			return m.WithConst(op, m.WithConst(ir.And, inner.Args[0], c), 0)
		case inner.Op == ir.Not && c&(c-1) == 0:
			return m.WithConst(inverse(op), m.WithConst(ir.And, inner.Args[0], c), 0)
		}
	}
	return nil
}

// isDifference reports whether v gathers the bits in which some pairs of values differ.
func isDifference(v value, depth int) bool {
	return v.Op == ir.Xor || v.Op == ir.Or && depth > 0 && isDifference(v.Args[0], depth-1) && isDifference(v.Args[1], depth-1)
}

func inverse(op ir.Op) ir.Op { return ir.Eq + ir.Ne - op }

func (m *Maker) order(op ir.Op, x, y value) value {
	strict, signed := op == ir.LtU || op == ir.LtS, op >= ir.LtS
	if x == y {
		return m.boolean(!strict)
	}
	if a, b, ext := m.narrowed(x, y); a != nil {
		if ext == ir.ZeroExt && signed {
			op -= ir.LtS - ir.LtU
		}
		return m.Binary(op, a, b)
	}
	switch {
	case signed && x.NonNegative() && y.Op == ir.Const && y.Int() <= 0:
		if y.Imm == 0 && !strict {
			return m.Binary(ir.Eq, x, y)
		}
		return m.boolean(false)
	case signed && y.NonNegative() && x.Op == ir.Const && x.Int() <= 0:
		if x.Imm == 0 && strict {
			return m.Binary(ir.Ne, y, x)
		}
		return m.boolean(true)
	case op == ir.LeS && y.IsConst(^uint64(0)):
		return m.WithConst(ir.LtS, x, 0)
	case op == ir.LtS && x.IsConst(^uint64(0)):
		return m.Binary(ir.LeS, m.Const(y.Size, 0), y)
	case op == ir.LtS && y.IsConst(1):
		return m.WithConst(ir.LeS, x, 0)
	case op == ir.LeS && x.IsConst(1):
		return m.Binary(ir.LtS, m.Const(y.Size, 0), y)
	case signed:
		return nil
	case strict && y.IsConst(0), !strict && x.IsConst(0):
		return m.boolean(!strict)
	case strict && y.IsConst(1), !strict && y.IsConst(0):
		return m.WithConst(ir.Eq, x, 0)
	case strict && x.IsConst(0), !strict && x.IsConst(1):
		return m.WithConst(ir.Ne, y, 0)
	case y.Op == ir.Const && (^x.Zero < y.Imm || !strict && ^x.Zero == y.Imm):
		return m.boolean(true)
	case x.Op == ir.Const && (^y.Zero < x.Imm || strict && ^y.Zero == x.Imm):
		return m.boolean(false)
	case y.Op == ir.Const:
		return m.divisibility(x, y.Imm-uint64(boolInt(strict)))
	case x.Op == ir.Const:
		if divides := m.divisibility(y, x.Imm-uint64(boolInt(!strict))); divides != nil {
			return m.Unary(ir.BoolNot, divides)
		}
	}
	return nil
}

func (m *Maker) overflow(op ir.Op, x, y value) value {
	switch {
	case y.IsConst(0), op == ir.SubOverflow && x == y:
		return m.boolean(false)
	case op == ir.AddOverflow && y.Op == ir.Const && y.Imm != y.SignBit():
		return m.WithConst(ir.SubOverflow, x, -y.Imm)
	}
	return nil
}

func (m *Maker) boolNot(x value) value {
	switch x.Op {
	case ir.Eq, ir.Ne:
		return m.Binary(inverse(x.Op), x.Args[0], x.Args[1])
	case ir.LtU, ir.LtS:
		return m.Binary(x.Op+1, x.Args[1], x.Args[0])
	case ir.LeU, ir.LeS:
		return m.Binary(x.Op-1, x.Args[1], x.Args[0])
	case ir.BoolNot:
		if x.Args[0].IsBool() {
			return x.Args[0]
		}
	case ir.And, ir.Or:
		if x.Args[0].IsBool() && x.Args[1].IsBool() && shallow(x, 5) {
			return m.Binary(ir.And+ir.Or-x.Op, m.Unary(ir.BoolNot, x.Args[0]), m.Unary(ir.BoolNot, x.Args[1]))
		}
	}
	return nil
}

func shallow(v value, depth int) bool {
	return v.Op != ir.And && v.Op != ir.Or || depth > 0 && shallow(v.Args[0], depth-1) && shallow(v.Args[1], depth-1)
}

// logic simplifies an operation on two booleans. This is where flags become comparisons.
func (m *Maker) logic(op ir.Op, x, y value) value {
	if v := m.floatRelation(op, x, y); v != nil {
		return v
	}
	if v := m.logicPair(op, x, y); v != nil {
		return v
	}
	if v := m.logicPair(op, y, x); v != nil {
		return v
	}
	return m.sharedGuard(op, x, y)
}

func (m *Maker) logicPair(op ir.Op, x, y value) value {
	switch x.Op {
	case ir.SubOverflow:
		a, b := x.Args[0], x.Args[1]
		if op == ir.Xor && y == m.WithConst(ir.LtS, m.Binary(ir.Sub, a, b), 0) {
			return m.Binary(ir.LtS, a, b)
		}
	case ir.LtU, ir.LtS, ir.LeU, ir.LeS:
		a, b := x.Args[0], x.Args[1]
		strict := x.Op == ir.LtU || x.Op == ir.LtS
		switch {
		case op == ir.Or && strict && y == m.Binary(ir.Eq, a, b):
			return m.Binary(x.Op+1, a, b)
		case op == ir.And && !strict && y == m.Binary(ir.Ne, a, b):
			return m.Binary(x.Op-1, a, b)
		}
		// x < 1 has become x <= 0.
		if x.Op == ir.LeS && op == ir.Or && b.IsConst(0) && y == m.WithConst(ir.Eq, a, 1) {
			return m.WithConst(ir.LeS, a, 1)
		}
		if x.Op == ir.LtS && op == ir.And && a.IsConst(0) && y == m.WithConst(ir.Ne, b, 1) {
			return m.Binary(ir.LtS, m.Const(b.Size, 1), b)
		}
	case ir.BoolNot:
		if x.Args[0] == y {
			return m.boolean(op != ir.And)
		}
		if op == ir.Xor && x.Args[0].IsBool() {
			return m.Unary(ir.BoolNot, m.Binary(ir.Xor, x.Args[0], y))
		}
	case ir.Eq, ir.Ne:
		// Both halves of "below or equal" may have become tests for equality.
		if a, c, ok := byConst(x, x.Op); ok && x.Args[1].Int() <= 0 && (op == ir.Or) == (x.Op == ir.Eq) && op != ir.Xor && y == m.WithConst(x.Op, a, c+1) {
			if within := m.WithConst(ir.LeU, m.WithConst(ir.Sub, a, c), 1); op == ir.Or {
				return within
			}
			return m.Binary(ir.LtU, m.Const(a.Size, 1), m.WithConst(ir.Sub, a, c))
		}
		if y.Op == inverse(x.Op) && y == m.Unary(ir.BoolNot, x) {
			return m.boolean(op != ir.And)
		}
	}
	return nil
}

// guarded reads a boolean as guard ? rest : otherwise, taking argument i as the guard.
func (m *Maker) guarded(v value, i int) (guard, rest, otherwise value) {
	switch {
	case v.Op != ir.And && v.Op != ir.Or, !v.Args[0].IsBool(), !v.Args[1].IsBool():
		return nil, nil, nil
	case v.Op == ir.And:
		return v.Args[i], v.Args[1-i], m.boolean(false)
	}
	return m.Unary(ir.BoolNot, v.Args[i]), v.Args[1-i], m.boolean(true)
}

// sharedGuard joins the flags of a conditional compare, which all depend on one condition.
func (m *Maker) sharedGuard(op ir.Op, x, y value) value {
	if !isBitwise(x) || !isBitwise(y) {
		return nil
	}
	for i := range 4 {
		g, p, pElse := m.guarded(x, i&1)
		h, q, qElse := m.guarded(y, i>>1)
		if g != nil && g == h {
			return m.Select(g, m.Binary(op, p, q), m.Binary(op, pElse, qElse))
		}
	}
	return nil
}

// The outcomes of comparing two floats.
const (
	less = 1 << iota
	equal
	greater
	unordered
	anyOutcome = less | equal | greater | unordered
)

// outcomes returns those for which v holds, when v only compares the pair, which it sets if nil.
func outcomes(v value, pair *[2]value, depth int) (set int, ok bool) {
	switch v.Op {
	case ir.FEq, ir.FLt, ir.FLe, ir.FUnordered:
		set = [...]int{equal, less, less | equal, unordered}[v.Op-ir.FEq]
		if pair[0] == nil {
			*pair = [2]value(v.Args)
		}
		if *pair == [2]value(v.Args) {
			return set, true
		}
		return set&^less | set&less<<2, *pair == [2]value{v.Args[1], v.Args[0]}
	case ir.BoolNot:
		set, ok = outcomes(v.Args[0], pair, depth)
		return anyOutcome &^ set, ok
	case ir.And, ir.Or, ir.Xor:
		if depth > 0 {
			return jointOutcomes(v.Op, v.Args[0], v.Args[1], pair, depth-1)
		}
	}
	return 0, false
}

func jointOutcomes(op ir.Op, x, y value, pair *[2]value, depth int) (set int, ok bool) {
	a, ok := outcomes(x, pair, depth)
	if !ok {
		return 0, false
	}
	b, ok := outcomes(y, pair, depth)
	return [...]int{a & b, a | b, a ^ b}[op-ir.And], ok
}

func (m *Maker) floatRelation(op ir.Op, x, y value) value {
	var pair [2]value
	set, ok := jointOutcomes(op, x, y, &pair, 2)
	if !ok {
		return nil
	}
	a, b := pair[0], pair[1]
	holds := func(set int) value {
		switch set {
		case 0:
			return m.boolean(false)
		case less:
			return m.Binary(ir.FLt, a, b)
		case less | equal:
			return m.Binary(ir.FLe, a, b)
		case greater:
			return m.Binary(ir.FLt, b, a)
		case greater | equal:
			return m.Binary(ir.FLe, b, a)
		case equal:
			return m.Binary(ir.FEq, a, b)
		case unordered:
			return m.Binary(ir.FUnordered, a, b)
		}
		return nil
	}
	if v := holds(set); v != nil {
		return v
	}
	if v := holds(anyOutcome &^ set); v != nil {
		return m.Unary(ir.BoolNot, v)
	}
	return nil
}
