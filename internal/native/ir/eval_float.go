package ir

import "math"

func (a Arg) float() float64 {
	if a.Size == 4 {
		return float64(math.Float32frombits(uint32(a.Bits)))
	}
	return math.Float64frombits(a.Bits)
}

func floatBits(v float64, size uint8) uint64 {
	if size == 4 {
		return uint64(math.Float32bits(float32(v)))
	}
	return math.Float64bits(v)
}

// evalFloat computes in float64, which has enough bits that rounding again to
// float32 gives the correct result of each basic operation.
func evalFloat(op Op, size uint8, imm uint64, a, b, c Arg) (uint64, bool) {
	x, y := a.float(), b.float()
	sign := uint64(1) << (8*uint(size) - 1)
	var v float64
	switch op {
	case FAdd:
		v = x + y
	case FSub:
		v = x - y
	case FMul:
		v = x * y
	case FDiv:
		v = x / y
	case FMulAdd:
		v = fusedMulAdd(x, y, c.float(), size)
	case FNeg:
		return a.Bits ^ sign, true
	case FAbs:
		return a.Bits &^ sign, true
	case FSqrt:
		v = math.Sqrt(x)
	case FMin, FMax:
		v = extreme(op, x, y)
	case FRound:
		v = round(x, imm)
	case FEq:
		return boolean(x == y), true
	case FLt:
		return boolean(x < y), true
	case FLe:
		return boolean(x <= y), true
	case FUnordered:
		return boolean(math.IsNaN(x) || math.IsNaN(y)), true
	case FConvert:
		v = x
	case IntToFloat:
		if v = float64(a.signed()); size == 4 {
			v = float64(float32(a.signed()))
		}
	case UintToFloat:
		if v = float64(a.Bits); size == 4 {
			v = float64(float32(a.Bits))
		}
	case FloatToInt:
		x = math.Trunc(x)
		return uint64(int64(x)), x >= -float64(sign) && x < float64(sign)
	case FloatToUint:
		x = math.Trunc(x)
		return uint64(x), x >= 0 && x < 2*float64(sign)
	}
	return floatBits(v, size), true
}

// fusedMulAdd rounds the float32 case to odd, so that the later rounding to
// float32 is the only one that shows.
func fusedMulAdd(x, y, z float64, size uint8) float64 {
	sum := math.FMA(x, y, z)
	if size == 8 || math.IsInf(sum, 0) || math.IsNaN(sum) {
		return sum
	}
	product := float64(x * y) // exact
	part := sum - product
	lost := (product - (sum - part)) + (z - part)
	if lost != 0 && math.Float64bits(sum)&1 == 0 {
		return math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return sum
}

func extreme(op Op, x, y float64) float64 {
	switch {
	case math.IsNaN(x):
		return y
	case math.IsNaN(y):
		return x
	case op == FMin:
		return min(x, y)
	}
	return max(x, y)
}

func round(x float64, mode Rounding) float64 {
	switch mode {
	case RoundDown:
		return math.Floor(x)
	case RoundUp:
		return math.Ceil(x)
	case RoundToZero:
		return math.Trunc(x)
	case RoundAway:
		return math.Round(x)
	}
	return math.RoundToEven(x)
}
