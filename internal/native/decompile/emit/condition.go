package emit

import (
	"rea/internal/native/ctype"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/decompile/syntax"
	"rea/internal/native/ir"
)

// condition returns an expression that is not zero exactly when the boolean v holds.
func (e *emitter) condition(v *ssa.Value) *expr {
	if e.plan.Named(v) {
		return e.value(v, nil)
	}
	x := e.test(v, true)
	if x.Addr == 0 {
		x.Addr = v.Addr
	}
	return x
}

// truth returns the boolean v as 0 or 1.
func (e *emitter) truth(v *ssa.Value) *expr { return e.test(v, false) }

func (e *emitter) relation(op string, x, y *expr) *expr {
	return syntax.New(syntax.Binary, op, e.types.Int(4, true), x, y)
}

// test spells a boolean. With loose, any value but zero may stand for true.
func (e *emitter) test(v *ssa.Value, loose bool) *expr {
	switch v.Op {
	case ir.BoolNot:
		if x := syntax.Not(e.condition(v.Args[0])); loose || x.IsCondition() {
			return x
		}
		return syntax.New(syntax.Unary, "!", e.types.Int(4, true), e.condition(v.Args[0]))
	case ir.And, ir.Or:
		if v.Args[0].IsBool() && v.Args[1].IsBool() {
			return syntax.Logical([...]string{"&&", "||"}[v.Op-ir.And], e.condition(v.Args[0]), e.condition(v.Args[1]))
		}
	case ir.Eq, ir.Ne:
		return e.equality(v, loose)
	case ir.LtU, ir.LeU, ir.LtS, ir.LeS:
		return e.order(v)
	case ir.FEq, ir.FLt, ir.FLe:
		x, y, op := v.Args[0], v.Args[1], [...]string{"==", "<", "<="}[v.Op-ir.FEq]
		if x.Op == ir.Const {
			x, y, op = y, x, mirrored(op)
		}
		return e.relation(op, e.float(x), e.float(y))
	case ir.FUnordered:
		return e.helper("unordered", v.Args[0].Size, e.types.Int(4, true), e.float(v.Args[0]), e.float(v.Args[1]))
	case ir.AddOverflow, ir.SubOverflow:
		return e.helper([...]string{"add_overflows", "sub_overflows"}[v.Op-ir.AddOverflow], v.Args[0].Size, e.types.Int(4, true), e.integers(v.Args)...)
	}
	return e.exact(v, false)
}

func mirrored(op string) string {
	switch op[0] {
	case '<':
		return ">" + op[1:]
	case '>':
		return "<" + op[1:]
	}
	return op
}

// pointers returns two pointers that C can compare.
func (e *emitter) pointers(x, y *ssa.Value) (a, b *expr) {
	a = e.pointerValue(x)
	t := e.Model.PointerTo(pointee(a.Type))
	if b = e.as(y, t); !ctype.Same(pointee(a.Type), pointee(b.Type)) && pointee(a.Type).Size() != 0 && pointee(b.Type).Size() != 0 {
		b = e.cast(t, b)
	}
	return a, b
}

func (e *emitter) equality(v *ssa.Value, loose bool) *expr {
	x, y, op := v.Args[0], v.Args[1], [...]string{"==", "!="}[v.Op-ir.Eq]
	if prominence(y) > prominence(x) {
		x, y = y, x
	}
	var a, b *expr
	if a = e.bitsOfMember(x); a != nil && y.IsConst(0) {
		b = e.number(0)
	} else if e.types.IsPointer(x) && (e.types.IsPointer(y) || y.Op == ir.Const) {
		a, b = e.pointers(x, y)
	} else {
		a, b = e.equalIntegers(x, y)
		if x.Op == ir.Load {
			b = e.errorCode(x.Args[0], b)
		}
		if y.Op == ir.Const && b.Kind == syntax.Number {
			b = e.withText(b, y)
		}
	}
	isFlag := isPointer(a.Type) || a.Type.Under().Kind == ctype.Bool || a.Is(syntax.Binary, "&")
	switch {
	case !y.IsConst(0) || !isFlag:
		return e.relation(op, a, b)
	case v.Op == ir.Eq:
		return syntax.New(syntax.Unary, "!", e.types.Int(4, true), a)
	case loose:
		return a
	}
	return e.relation(op, a, b)
}

// equalIntegers returns two integers that are equal exactly when x and y are, with as few casts as can be.
func (e *emitter) equalIntegers(x, y *ssa.Value) (a, b *expr) {
	a = e.integer(x)
	if y.Op == ir.Const && y.Int() < 0 && y.Int() >= -16 && x.Size >= 4 && a.Type.Size() == int64(x.Size) && a.Type.Under().Kind != ctype.Enum {
		return a, e.number(y.Int())
	}
	if y.Op == ir.Const {
		signed := fits(a, x, true) && (y.Int() > -1<<16 || !fits(a, x, false)) || !fits(a, x, false) && y.Int() > -1<<16 && x.Size >= 4
		if a, b = e.toExact(a, x, signed), e.constant(y, signed); a.Type.Under().Kind == ctype.Enum {
			return a, e.typedConstant(y, a.Type)
		}
		a, b = e.agree(a, b, x.Size, signed)
		return a, characterBeside(a, b)
	}
	b = e.integer(y)
	if c := e.common(a, b); c.Size() == int64(x.Size) {
		return a, b // both are converted to the very size that counts
	}
	signed := fits(a, x, true) && (fits(b, y, true) || !fits(a, x, false)) || !fits(a, x, false) && fits(b, y, true)
	return e.agree(e.toExact(a, x, signed), e.toExact(b, y, signed), x.Size, signed)
}

// characterBeside spells a number as a character when it is compared with a byte.
func characterBeside(x, number *expr) *expr {
	if x.Type.Size() == 1 && (x.Kind != syntax.Cast || x.Args[0].Type.Size() == 1) && x.Kind != syntax.Arrow && x.Kind != syntax.Member {
		return character(number)
	}
	return number
}

// prominence is high for what people put on the left of a comparison.
func prominence(v *ssa.Value) int {
	v, _ = v.Core().Offset()
	switch v = v.Core(); {
	case v.Op == ir.Const:
		return 0
	case v.IsFixed():
		return 1
	case v.Op == ssa.Phi:
		for _, a := range v.Args {
			if from, step := a.Offset(); from == v && step != 0 {
				return 5
			}
		}
		return 3
	case v.Op == ssa.Param:
		return 2
	}
	return 3
}

func (e *emitter) order(v *ssa.Value) *expr {
	x, y, op := v.Args[0], v.Args[1], [...]string{"<", "<="}[(v.Op-ir.LtU)%2]
	signed := v.Op >= ir.LtS
	if prominence(y) > prominence(x) {
		x, y, op = y, x, mirrored(op)
	}
	if !signed && e.types.IsPointer(x) && e.types.IsPointer(y) {
		a, b := e.pointers(x, y)
		return e.relation(op, a, b)
	}
	if y.Op == ir.Const {
		if within := e.rangeTest(x, y, op, signed); within != nil {
			return within
		}
		op, y = e.rounder(op, x, y)
	}
	a, b := e.exactPair(x, y, signed)
	return e.relation(op, a, characterBeside(a, b))
}

// rounder turns x <= 9 back into x < 10, and the like.
func (e *emitter) rounder(op string, x, c *ssa.Value) (string, *ssa.Value) {
	roundness := func(n int64) int {
		switch {
		case x.Size == 1 && (n == 'a' || n == 'z' || n == 'A' || n == 'Z' || n == '0' || n == '9'), n == 0:
			return 3
		case n%10 == 0, n > 4 && n&(n-1) == 0:
			return 2
		}
		return 0
	}
	n := c.Int()
	if limit := int64(c.SignBit() - 2); n < 0 || n > limit {
		return op, c
	}
	counts := prominence(x) == 5
	switch {
	case op == ">" && n%10 != 9:
	case (op == "<=" || op == ">") && (roundness(n+1) > roundness(n) || counts && n > 1 && roundness(n) == 0):
		return [...]string{"<", ">="}[len(op)%2], e.f.Const(c.Size, uint64(n+1))
	case (op == "<" || op == ">=") && n > 0 && roundness(n-1) > roundness(n) && !counts:
		return [...]string{">", "<="}[len(op)%2], e.f.Const(c.Size, uint64(n-1))
	}
	return op, c
}

// rangeTest spells (unsigned)(x - lo) <= n as two comparisons of a variable, or returns nil.
func (e *emitter) rangeTest(x, bound *ssa.Value, op string, signed bool) *expr {
	if signed || e.plan.Named(x) {
		return nil
	}
	sum := x
	if x.Op == ir.Extract && x.Imm == 0 && !e.plan.Named(x.Args[0]) {
		sum = x.Args[0]
	}
	v, offset := sum.Offset()
	if (v.Op == ir.ZeroExt || v.Op == ir.SignExt) && v.Args[0].Size == x.Size {
		v = v.Args[0]
	}
	lo := -ir.Signed(uint64(offset), x.Size)
	hi := lo + int64(bound.Imm)
	if op == "<" || op == ">=" {
		hi--
	}
	if offset == 0 || v.Size != x.Size || !e.plan.Named(v.Core()) || lo <= 0 || bound.Imm >= x.SignBit() || hi <= lo || uint64(hi) >= x.SignBit() {
		return nil
	}
	a := e.integer(v)
	a = e.toExact(a, v, fits(a, v, true))
	low, high := e.number(lo), e.number(hi)
	if lo == '0' && hi <= '9' || (lo == 'a' || lo == 'A') && hi <= lo+25 || v.Size == 1 && lo >= ' ' {
		low, high = character(low), character(high)
	}
	within := syntax.Logical("&&", e.relation(">=", a, low), e.relation("<=", a, high))
	if op[0] == '>' {
		return syntax.Not(within)
	}
	return within
}
