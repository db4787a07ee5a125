package emit

import (
	"slices"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/infer"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/decompile/syntax"
	"rea/internal/native/ir"
)

// value returns the expression that stands for v. want, which may be nil, is the type that it is wanted as.
func (e *emitter) value(v *ssa.Value, want *ctype.Type) *expr {
	if e.plan.Named(v) {
		return syntax.Ref(e.variable(v))
	}
	return e.compute(v, want)
}

// compute returns the expression that works v out.
func (e *emitter) compute(v *ssa.Value, want *ctype.Type) *expr {
	e.f.Spend(2)
	x := e.operation(v, want)
	if x.Addr == 0 && len(v.Args) > 0 {
		x.Addr = v.Addr
	}
	return x
}

func (e *emitter) operation(v *ssa.Value, want *ctype.Type) *expr {
	switch op := v.Op; {
	case op == ir.Const:
		return e.literal(v, want)
	case op == ir.Undef || op == ssa.Entry || op == ssa.Incoming:
		return e.unknown(v, want)
	case op == ssa.Frame || op == ir.Addr || op == ssa.Import:
		return e.pointer(infer.Address{Base: v}, want)
	case op == ir.Load:
		return e.place(v.Args[0], v, want, false)
	case op == ssa.Result:
		return e.result(v)
	case op == ssa.Errno:
		return e.errno(v)
	case op == ssa.Alloca:
		return callTo("__builtin_alloca", 0, e.Model.PointerTo(ctype.VoidType()), e.exact(v.Args[0], false))
	case op == ir.Select:
		return e.choice(v, want)
	case ssa.IsComparison(op), op == ir.BoolNot, (op == ir.And || op == ir.Or) && v.Args[0].IsBool() && v.Args[1].IsBool():
		return e.truth(v)
	case op >= ir.FAdd && op <= ir.FloatToUint:
		return e.floatOperation(v)
	case op >= ir.ZeroExt && op <= ir.Insert:
		return e.resize(v)
	case op == ir.Add || op == ir.Sub:
		return e.sum(v, want)
	}
	return e.integerOperation(v)
}

func (e *emitter) literal(v *ssa.Value, want *ctype.Type) *expr {
	switch {
	case want == nil:
		return e.bitsOf(v)
	case isFloat(want):
		return e.floatConstant(v)
	case isPointer(want) && v.Imm == 0:
		return e.null()
	case isPointer(want):
		return e.bitsOf(v)
	}
	return e.typedConstant(v, want)
}

func (e *emitter) null() *expr {
	return &expr{Kind: syntax.Word, Text: "NULL", Type: e.Model.PointerTo(ctype.VoidType())}
}

// unknown spells a value that the function was not given in any way that C knows.
func (e *emitter) unknown(v *ssa.Value, want *ctype.Type) *expr {
	if v.Op == ir.Undef || v.Op == ssa.Entry && ir.Reg(v.Imm) != ir.NoReg && e.Arguments().Has(ir.Reg(v.Imm)) {
		return e.literal(e.f.Const(v.Size, 0), want)
	}
	name := "stack_guard"
	if r := ir.Reg(v.Imm); v.Op == ssa.Incoming {
		name = "in_stack"
	} else if slices.Contains(e.ThreadPointers, r) {
		e.limit("it uses thread-local storage, which is shown by its offset from the thread pointer")
		return callTo("__builtin_thread_pointer", 0, e.Model.PointerTo(ctype.VoidType()))
	} else if e.IsGo() && r != e.FP && !e.IsFloat(r) && slices.Contains(e.Convention.Preserved, r) {
		e.define("current_goroutine", "void *current_goroutine(void);")
		return callTo("current_goroutine", 0, e.Model.PointerTo(ctype.VoidType()))
	} else if r != ir.NoReg {
		name = "in_" + e.Registers[r].Name
	}
	if e.unset[v] == nil {
		e.unset[v] = e.newLocal(&Local{Var: &syntax.Var{Type: e.types.Of(v)}, stem: name, Storage: name[3:]})
		e.limit("%s is read before it is set: it does not come by the calling convention", name)
	}
	return syntax.Ref(e.unset[v])
}

func (e *emitter) binary(op string, x, y *expr) *expr {
	return syntax.New(syntax.Binary, op, e.common(x, y), x, y)
}

// wrapping returns x op y for an operator whose low bytes depend only on the low bytes of its operands.
func (e *emitter) wrapping(op string, x, y *expr, size uint8) *expr {
	if e.common(x, y).Size() < int64(size) && !e.cannotOverflow(op, x, y) {
		if y.Kind == syntax.Number {
			y = e.widen(y, size)
		} else {
			x = e.widen(x, size)
		}
	}
	return e.binary(op, x, y)
}

// cannotOverflow reports whether an operation gives the same in int as in any wider type.
func (e *emitter) cannotOverflow(op string, x, y *expr) bool {
	a, b := spanOf(x, 3), spanOf(y, 3)
	if op == "&" || op == "|" || op == "^" {
		return e.common(x, y).Signed || a.least >= 0 && b.least >= 0
	}
	short := span{-1 << 15, 1 << 15}
	return a.within(short) && b.within(short) && e.common(x, y).Signed
}

func (e *emitter) sum(v *ssa.Value, want *ctype.Type) *expr {
	x, y := v.Args[0], v.Args[1]
	if v.Op == ir.Sub && e.types.IsPointer(x) && e.types.IsPointer(y) {
		return e.difference(x, y, 1)
	}
	if e.types.IsPointer(v) || want != nil && isPointer(want) {
		if a := e.types.Sum(v); a.Base != nil && e.types.IsPointer(a.Base) {
			return e.pointer(a, want)
		}
	}
	op, left := "+", e.integer(x)
	if v.Op == ir.Sub {
		op = "-"
	}
	if y.Op != ir.Const {
		return e.wrapping(op, left, e.integer(y), v.Size)
	}
	right := e.unsigned(y.Imm)
	if n := y.Int(); n < 0 && n > -1<<24 && v.Op == ir.Add && (n > -128 || v.Size > 1) {
		op, right = "-", e.number(-n)
	}
	if x.Core().Size == 1 && (right.Int == '0' || right.Int == 'a' || right.Int == 'A') {
		right = character(right)
	}
	return e.wrapping(op, left, right, v.Size)
}

// difference returns how many units of bytes one pointer is past another.
func (e *emitter) difference(x, y *ssa.Value, unit int64) *expr {
	a, b := e.pointerValue(x), e.pointerValue(y)
	if pointee(a.Type).Size() != unit || !ctype.Same(pointee(a.Type), pointee(b.Type)) {
		if unit != 1 {
			return nil
		}
		a, b = e.plainBytes(a), e.plainBytes(b)
	}
	return syntax.New(syntax.Binary, "-", e.types.Int(e.PtrSize, true), a, b)
}

func (e *emitter) integerOperation(v *ssa.Value) *expr {
	x := v.Args[0]
	unsigned, signed := e.types.Int(v.Size, false), e.types.Int(v.Size, true)
	switch v.Op {
	case ir.Mul:
		return e.wrapping("*", e.integer(x), e.integer(v.Args[1]), v.Size)
	case ir.And, ir.Or, ir.Xor:
		return e.bitwise(v)
	case ir.Neg, ir.Not:
		a := e.widen(e.integer(x), v.Size)
		return syntax.New(syntax.Unary, [...]string{"-", "~"}[v.Op-ir.Neg], e.promoted(a.Type), a)
	case ir.DivU, ir.DivS, ir.RemU, ir.RemS:
		isSigned := v.Op == ir.DivS || v.Op == ir.RemS
		a, b := e.exactPair(x, v.Args[1], isSigned)
		if isSigned && e.common(a, b).Size() < int64(v.Size) && spanOf(b, 2).least < 0 {
			a = e.widen(a, v.Size)
		}
		return e.binary([...]string{"/", "/", "%", "%"}[v.Op-ir.DivU], a, b)
	case ir.Shl, ir.ShrU, ir.ShrS:
		return e.shift(v)
	case ir.RotL, ir.RotR:
		if n := v.Args[1]; n.Op == ir.Const && n.Imm > v.Bits()/2 {
			return e.helper([...]string{"rotr", "rotl"}[v.Op-ir.RotL], v.Size, unsigned, e.integer(x), e.unsigned(v.Bits()-n.Imm))
		}
		return e.helper([...]string{"rotl", "rotr"}[v.Op-ir.RotL], v.Size, unsigned, e.integers(v.Args)...)
	case ir.MulHiU, ir.MulHiS:
		if v.Size < 8 {
			a, b := e.exactPair(x, v.Args[1], v.Op == ir.MulHiS)
			product := e.binary("*", e.cast(e.types.Int(8, v.Op == ir.MulHiS), a), b)
			return syntax.New(syntax.Binary, ">>", product.Type, product, e.unsigned(v.Bits()))
		}
		if v.Op == ir.MulHiS {
			return e.helper("smulh", v.Size, signed, e.integers(v.Args)...)
		}
		return e.helper("umulh", v.Size, unsigned, e.integers(v.Args)...)
	case ir.DivWideU, ir.RemWideU:
		return e.helper([...]string{"udiv_wide", "", "urem_wide"}[v.Op-ir.DivWideU], v.Size, unsigned, e.integers(v.Args)...)
	case ir.DivWideS, ir.RemWideS:
		return e.helper([...]string{"sdiv_wide", "", "srem_wide"}[v.Op-ir.DivWideS], v.Size, signed, e.integers(v.Args)...)
	case ir.LeadingZeros, ir.TrailingZeros, ir.PopCount:
		return e.helper([...]string{"clz", "ctz", "popcount"}[v.Op-ir.LeadingZeros], x.Size, e.types.Int(4, true), e.integer(x))
	case ir.ByteSwap, ir.BitReverse:
		return e.helper([...]string{"bswap", "bitreverse"}[v.Op-ir.ByteSwap], v.Size, unsigned, e.integer(x))
	}
	panic("emit: no spelling for " + v.Op.String())
}

func (e *emitter) integers(values []*ssa.Value) (list []*expr) {
	for _, v := range values {
		list = append(list, e.integer(v))
	}
	return list
}

func (e *emitter) bitwise(v *ssa.Value) *expr {
	x, y := v.Args[0], v.Args[1]
	op := [...]string{"&", "|", "^"}[v.Op-ir.And]
	if infer.IsSignMask(y) && e.types.IsFloat(x) {
		switch t := ctype.FloatType(int(v.Size)); {
		case v.Op == ir.Xor && y.Imm == y.SignBit():
			return syntax.New(syntax.Unary, "-", t, e.float(x))
		case v.Op == ir.And && y.Imm != y.SignBit():
			return e.math("fabs", v.Size, x)
		}
	}
	if y.Op == ir.Const {
		return e.wrapping(op, e.bitsOperand(x), e.mask(y, v.Op == ir.And), v.Size)
	}
	return e.wrapping(op, e.bitsOperand(x), e.bitsOperand(y), v.Size)
}

// bitsOperand is integer, but a shift that is being combined with other bits stays a shift.
func (e *emitter) bitsOperand(v *ssa.Value) *expr {
	if v.Op == ir.Shl && !e.plan.Named(v) {
		return e.shiftLeft(v)
	}
	return e.integer(v)
}

func (e *emitter) shiftLeft(v *ssa.Value) *expr {
	x, n := e.integer(v.Args[0]), e.exact(v.Args[1], false)
	if s := spanOf(x, 3); n.Kind != syntax.Number || s.least < 0 || n.Int > 31 || s.most >= 1<<(31-n.Int) {
		x = e.widen(x, v.Size)
	}
	return &expr{Kind: syntax.Binary, Text: "<<", Type: e.promoted(x.Type), Args: []*expr{x, n}, Addr: v.Addr}
}

func (e *emitter) shift(v *ssa.Value) *expr {
	x, n := v.Args[0], v.Args[1]
	if v.Op == ir.Shl {
		if op := x.Core().Op; n.Op == ir.Const && n.Imm <= 3 && (op < ir.And || op > ir.RotR) {
			return e.wrapping("*", e.integer(x), e.number(1<<n.Imm), v.Size)
		}
		return e.shiftLeft(v)
	}
	if v.Op == ir.ShrS && n.Op == ir.Const && x.Op == ir.Sub && !e.plan.Named(x) && e.types.IsPointer(x.Args[0]) && e.types.IsPointer(x.Args[1]) {
		if count := e.difference(x.Args[0], x.Args[1], 1<<n.Imm); count != nil {
			return count
		}
	}
	a, amount := e.exact(x, v.Op == ir.ShrS), e.exact(n, false)
	if spanOf(amount, 2).most >= 32 {
		a = e.widen(a, v.Size)
	}
	return syntax.New(syntax.Binary, ">>", e.promoted(a.Type), a, amount)
}

func (e *emitter) resize(v *ssa.Value) *expr {
	x := v.Args[0]
	switch {
	case v.Op == ir.ZeroExt:
		return e.exact(x, false)
	case v.Op == ir.SignExt:
		return e.exact(x, true)
	case v.Op == ir.Extract && v.Imm == 0:
		return e.integer(x)
	case v.Op == ir.Extract:
		whole := e.integer(x)
		if v.Imm >= 4 {
			whole = e.widen(whole, 8)
		}
		return syntax.New(syntax.Binary, ">>", e.promoted(whole.Type), whole, e.unsigned(8*v.Imm))
	}
	hole := ir.Mask(v.Args[1].Size) << (8 * v.Imm)
	part := e.exact(v.Args[1], false)
	if v.Args[1].Op == ir.Const {
		part = e.hex(v.Args[1].Imm << (8 * v.Imm))
	} else if v.Imm > 0 {
		part = e.widen(part, v.Size)
		part = syntax.New(syntax.Binary, "<<", e.promoted(part.Type), part, e.unsigned(8*v.Imm))
	}
	if x.IsConst(0) {
		return part
	}
	rest := e.integer(x)
	if hole&^x.Zero != 0 {
		rest = e.wrapping("&", rest, e.mask(e.f.Const(v.Size, ^hole), true), v.Size)
	}
	return e.wrapping("|", rest, part, v.Size)
}

func (e *emitter) choice(v *ssa.Value, want *ctype.Type) *expr {
	cond, x, y := e.condition(v.Args[0]), v.Args[1], v.Args[2]
	if cond.Is(syntax.Unary, "!") {
		cond, x, y = cond.Args[0], y, x
	}
	t := e.types.Of(v)
	if want != nil && isFloat(want) {
		t = want
	} else if want != nil && !isFloat(t) && (isPointer(want) || !isPointer(t)) {
		t = want
	}
	a, b := e.as(x, t), e.as(y, t)
	switch {
	case isFloat(t):
	case isPointer(t):
		if !syntax.Compatible(a, b) && (a.Kind != syntax.String || b.Kind != syntax.String) {
			a, b = e.toPointer(a, t), e.toPointer(b, t)
		} else if !a.Is(syntax.Word, "NULL") {
			t = e.Model.PointerTo(pointee(a.Type))
		} else {
			t = e.Model.PointerTo(pointee(b.Type))
		}
	default:
		// A negative int would become a large unsigned one, and be extended with zeros.
		if c := e.common(a, b); c.Size() < int64(v.Size) && !c.Signed && (spanOf(a, 2).least < 0 || spanOf(b, 2).least < 0) {
			a = e.widen(a, v.Size)
		}
		t = e.common(a, b)
	}
	return syntax.New(syntax.Choice, "", t, cond, a, b)
}

func (e *emitter) floatOperation(v *ssa.Value) *expr {
	t, x := ctype.FloatType(int(v.Size)), v.Args[0]
	switch v.Op {
	case ir.FAdd, ir.FSub, ir.FMul, ir.FDiv:
		return syntax.New(syntax.Binary, [...]string{"+", "-", "*", "/"}[v.Op-ir.FAdd], t, e.float(x), e.float(v.Args[1]))
	case ir.FNeg:
		return syntax.New(syntax.Unary, "-", t, e.float(x))
	case ir.FMulAdd:
		return e.helper("fmadd", v.Size, t, e.float(x), e.float(v.Args[1]), e.float(v.Args[2]))
	case ir.FAbs, ir.FSqrt, ir.FMin, ir.FMax:
		return e.math([...]string{"fabs", "sqrt", "fmin", "fmax"}[v.Op-ir.FAbs], v.Size, v.Args...)
	case ir.FRound:
		return e.math([...]string{"nearbyint", "floor", "ceil", "trunc", "round"}[v.Imm], v.Size, x)
	case ir.FConvert:
		return syntax.New(syntax.Cast, "", t, e.float(x))
	case ir.IntToFloat, ir.UintToFloat:
		return syntax.New(syntax.Cast, "", t, e.exact(x, v.Op == ir.IntToFloat))
	}
	return syntax.New(syntax.Cast, "", e.types.Int(v.Size, v.Op == ir.FloatToInt), e.float(x))
}

func (e *emitter) math(name string, size uint8, values ...*ssa.Value) *expr {
	if size == 4 {
		name += "f"
	}
	var args []*expr
	for _, v := range values {
		args = append(args, e.float(v))
	}
	return callTo(e.library(name).Name, 0, ctype.FloatType(int(size)), args...)
}
