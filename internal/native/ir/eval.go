package ir

import "math/bits"

// Arg is a known argument of an operation.
type Arg struct {
	Bits uint64
	Size uint8
}

func (a Arg) signed() int64 { return Signed(a.Bits, a.Size) }

// Eval computes an operation that depends on its arguments alone, and so
// defines what each one means. It reports false for any other operation, and
// for a result that is unspecified.
func Eval(op Op, size uint8, imm uint64, a, b, c Arg) (uint64, bool) {
	var v uint64
	var ok bool
	switch {
	case op >= FAdd && op <= FloatToUint:
		v, ok = evalFloat(op, size, imm, a, b, c)
	case op >= DivU && op <= RemWideS:
		v, ok = evalDivision(op, size, a, b, c)
	case op >= Eq && op <= SubOverflow:
		v, ok = boolean(evalComparison(op, a, b)), true
	default:
		v, ok = evalInteger(op, size, imm, a, b, c)
	}
	return v & Mask(size), ok
}

func boolean(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func evalInteger(op Op, size uint8, imm uint64, a, b, c Arg) (uint64, bool) {
	width := 8 * uint64(size)
	x, y := a.Bits, b.Bits
	switch op {
	case Const, Addr:
		return imm, true
	case Add:
		return x + y, true
	case Sub:
		return x - y, true
	case Mul:
		return x * y, true
	case MulHiU:
		if size < 8 {
			return x * y >> width, true
		}
		hi, _ := bits.Mul64(x, y)
		return hi, true
	case MulHiS:
		if size < 8 {
			return uint64(a.signed() * b.signed() >> width), true
		}
		hi, _ := bits.Mul64(x, y)
		return hi - uint64(int64(x)>>63)&y - uint64(int64(y)>>63)&x, true
	case And:
		return x & y, true
	case Or:
		return x | y, true
	case Xor:
		return x ^ y, true
	case Shl:
		return x << y, true
	case ShrU:
		return x >> y, true
	case ShrS:
		return uint64(a.signed() >> y), true
	case RotL:
		return x<<(y%width) | x>>(width-y%width), true
	case RotR:
		return x>>(y%width) | x<<(width-y%width), true
	case Neg:
		return -x, true
	case Not:
		return ^x, true
	case BoolNot:
		return boolean(x == 0), true
	case ZeroExt:
		return x, true
	case SignExt:
		return uint64(a.signed()), true
	case Extract:
		return x >> (8 * imm), true
	case Insert:
		return x&^(Mask(b.Size)<<(8*imm)) | y<<(8*imm), true
	case LeadingZeros:
		return 8*uint64(a.Size) - uint64(bits.Len64(x)), true
	case TrailingZeros:
		return min(8*uint64(a.Size), uint64(bits.TrailingZeros64(x))), true
	case PopCount:
		return uint64(bits.OnesCount64(x)), true
	case ByteSwap:
		return bits.ReverseBytes64(x) >> (64 - width), true
	case BitReverse:
		return bits.Reverse64(x) >> (64 - width), true
	case Select:
		if x != 0 {
			return y, true
		}
		return c.Bits, true
	}
	return 0, false
}

func evalComparison(op Op, a, b Arg) bool {
	x, y := a.Bits, b.Bits
	switch op {
	case Eq:
		return x == y
	case Ne:
		return x != y
	case LtU:
		return x < y
	case LeU:
		return x <= y
	case LtS:
		return a.signed() < b.signed()
	case LeS:
		return a.signed() <= b.signed()
	case AddOverflow:
		return Signed(^(x^y)&(x^(x+y)), a.Size) < 0
	default:
		return Signed((x^y)&(x^(x-y)), a.Size) < 0
	}
}

// evalDivision divides magnitudes in 128 bits, which serves every form.
func evalDivision(op Op, size uint8, a, b, c Arg) (uint64, bool) {
	signed := op == DivS || op == RemS || op == DivWideS || op == RemWideS
	extend := func(v uint64, size uint8) (hi, lo uint64) {
		if signed {
			return uint64(Signed(v, size) >> 63), uint64(Signed(v, size))
		}
		return 0, v
	}
	hi, lo := extend(a.Bits, size)
	divisor := b.Bits
	if op >= DivWideU {
		hi, lo, divisor = a.Bits, b.Bits, c.Bits
		if size < 8 {
			hi, lo = extend(a.Bits<<(8*size)|b.Bits, 2*size)
		}
	}
	wantRemainder := op == RemU || op == RemS || op == RemWideU || op == RemWideS
	if divisor == 0 {
		return lo * boolean(wantRemainder), true
	}
	negative := signed && int64(hi) < 0
	if negative {
		hi, lo = ^hi+boolean(lo == 0), -lo
	}
	divisorSign, divisor := extend(divisor, size)
	if divisorSign != 0 {
		divisor = -divisor
	}
	result, remainder := bits.Div64(hi%divisor, lo, divisor)
	if wantRemainder {
		result = remainder
	} else if divisorSign != 0 {
		negative = !negative
	}
	if negative {
		result = -result
	}
	return result, true
}
