package arm64

import (
	"math"
	"strings"

	"rea/internal/native/ir"
)

// The IR has no half-precision arithmetic, so only moves of halves are lifted.
const halfFloat = 2

// convert lifts the moves and conversions between general and floating-point registers.
func (l lifter) convert() bool {
	dest, v := l.operands[0], l.source(1)
	switch {
	case l.name == "fmov":
		v = l.Extract(min(l.size, l.Size(v)), v, 0)
	case l.size == halfFloat:
		return false
	default:
		v = l.numberConversion(v, l.width(dest))
	}
	l.write(dest, v)
	return true
}

// numberConversion lifts scvtf, ucvtf and the fcvt family, to a result of size bytes.
func (l lifter) numberConversion(v ir.Val, size uint8) ir.Val {
	fraction := 0
	if len(l.operands) == 3 {
		fraction = int(l.immediate(l.operands[2].name))
	}
	if strings.HasSuffix(l.name, "cvtf") {
		v = l.Convert(pick(l.name[0] == 's', ir.IntToFloat, ir.UintToFloat), size, v)
		return l.scale(ir.FDiv, v, fraction)
	}
	if mode := l.name[4]; mode != 'z' {
		v = l.round(v, mode)
	}
	return l.Convert(pick(l.name[5] == 's', ir.FloatToInt, ir.FloatToUint), size, l.scale(ir.FMul, v, fraction))
}

// scale multiplies or divides the float v by a power of two.
func (l lifter) scale(op ir.Op, v ir.Val, power int) ir.Val {
	if power == 0 {
		return v
	}
	factor := math.Ldexp(1, power)
	return l.with(op, v, pick(l.Size(v) == 4, uint64(math.Float32bits(float32(factor))), math.Float64bits(factor)))
}

// round rounds v in the mode that a letter of the mnemonic names. Those that
// use the current mode are taken to run in the default one.
func (l lifter) round(v ir.Val, letter byte) ir.Val {
	mode := ir.RoundEven
	switch letter {
	case 'm':
		mode = ir.RoundDown
	case 'p':
		mode = ir.RoundUp
	case 'z':
		mode = ir.RoundToZero
	case 'a':
		mode = ir.RoundAway
	}
	return l.Emit(ir.FRound, l.Size(v), v, ir.None, ir.None, mode)
}

// float lifts the scalar instructions that have no vector counterpart.
func (l lifter) float() bool {
	switch {
	case l.name == "fmov":
		l.result(l.Const(l.size, l.immediate("float")))
	case l.name == "fcsel":
		l.result(l.Select(l.condition(l.bits(15, 12)), l.source(1), l.source(2)))
	case l.size == halfFloat || l.width(l.operands[0]) == halfFloat:
		return false
	case l.name == "fcvt":
		l.result(l.Convert(ir.FConvert, l.width(l.operands[0]), l.source(1)))
	case strings.HasPrefix(l.name, "fcmp") && l.is(3):
		l.setFlags(l.floatFlags(l.source(0), l.Const(l.size, 0)))
	case strings.HasPrefix(l.name, "fcmp"):
		l.setFlags(l.floatFlags(l.source(0), l.source(1)))
	case strings.HasPrefix(l.name, "fccmp"):
		l.setFlagsIf(l.floatFlags(l.source(0), l.source(1)))
	default:
		l.result(l.fused(l.source(1), l.source(2), l.source(3), l.is(21) != l.is(15), l.is(21)))
	}
	return true
}

// fused returns ±a*b ± c.
func (l lifter) fused(a, b, c ir.Val, negateProduct, negateAddend bool) ir.Val {
	if negateProduct {
		a = l.Unary(ir.FNeg, a)
	}
	if negateAddend {
		c = l.Unary(ir.FNeg, c)
	}
	return l.Emit(ir.FMulAdd, l.Size(a), a, b, c, 0)
}

// isFloatOp reports whether the form's elements are floats, or become floats.
func (l lifter) isFloatOp() bool { return l.name[0] == 'f' || strings.HasSuffix(l.name, "cvtf") }

// floatLane computes one lane of the operation called name, or returns ir.None.
func (l lifter) floatLane(name string, old, a, b ir.Val) ir.Val {
	switch name {
	case "fadd":
		return l.Binary(ir.FAdd, a, b)
	case "fsub":
		return l.Binary(ir.FSub, a, b)
	case "fmul":
		return l.Binary(ir.FMul, a, b)
	case "fdiv":
		return l.Binary(ir.FDiv, a, b)
	case "fnmul":
		return l.Unary(ir.FNeg, l.Binary(ir.FMul, a, b))
	case "fabd":
		return l.Unary(ir.FAbs, l.Binary(ir.FSub, a, b))
	case "fmla", "fmls":
		return l.fused(a, b, old, name == "fmls", false)
	case "fmaxnm", "fminnm":
		return l.Binary(pick(name == "fmaxnm", ir.FMax, ir.FMin), a, b)
	case "fmax", "fmin": // here a NaN wins
		return l.Select(l.Compare(ir.FUnordered, a, b), l.Binary(ir.FAdd, a, b), l.Binary(pick(name == "fmax", ir.FMax, ir.FMin), a, b))
	case "fcmeq":
		return l.laneMask(ir.FEq, a, b)
	case "fcmlt":
		return l.laneMask(ir.FLt, a, b)
	case "fcmle":
		return l.laneMask(ir.FLe, a, b)
	case "fcmgt":
		return l.laneMask(ir.FLt, b, a)
	case "fcmge":
		return l.laneMask(ir.FLe, b, a)
	case "facgt", "facge":
		return l.laneMask(pick(name == "facgt", ir.FLt, ir.FLe), l.Unary(ir.FAbs, b), l.Unary(ir.FAbs, a))
	case "fabs":
		return l.Unary(ir.FAbs, a)
	case "fneg":
		return l.Unary(ir.FNeg, a)
	case "fsqrt":
		return l.Unary(ir.FSqrt, a)
	case "frintn", "frintp", "frintm", "frintz", "frinta", "frintx", "frinti":
		return l.round(a, name[5])
	case "fcvtl+", "fcvtn+":
		return l.Convert(ir.FConvert, l.width(l.operands[0]), a)
	case "scvtf", "ucvtf", "fcvtzs", "fcvtzu", "fcvtns", "fcvtnu", "fcvtms", "fcvtmu", "fcvtps", "fcvtpu", "fcvtas", "fcvtau":
		return l.numberConversion(a, l.size)
	}
	return ir.None
}
