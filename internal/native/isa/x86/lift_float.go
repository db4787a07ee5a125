package x86

import (
	"strings"

	"rea/internal/native/ir"
)

// liftFloat lifts the instructions whose names end in ss, sd, ps or pd. The
// rounding mode in MXCSR is taken to be the default.
func (l *lifter) liftFloat() bool {
	cut := len(l.stem) - 2
	switch l.stem[cut:] {
	case "ss", "sd", "ps", "pd":
	default:
		return false
	}
	size := l.floatSize()
	switch name := l.stem[:cut]; name {
	case "add":
		l.floatBinary(ir.FAdd)
	case "sub":
		l.floatBinary(ir.FSub)
	case "mul":
		l.floatBinary(ir.FMul)
	case "div":
		l.floatBinary(ir.FDiv)
	case "min":
		l.floatPairs(func(a, b ir.Val) ir.Val { return l.c.Select(l.c.Compare(ir.FLt, a, b), a, b) })
	case "max":
		l.floatPairs(func(a, b ir.Val) ir.Val { return l.c.Select(l.c.Compare(ir.FLt, b, a), a, b) })
	case "cmp":
		l.floatPairs(func(a, b ir.Val) ir.Val { return l.maskOf(l.floatPredicate(a, b), size) })
	case "sqrt":
		l.floatUnary(ir.FSqrt, 0)
	case "round":
		mode := l.value & 3 // as ir numbers them
		if l.value&4 != 0 {
			mode = ir.RoundEven
		}
		l.floatUnary(ir.FRound, mode)
	case "comi", "ucomi":
		l.compareFloats(l.lowest(0, size), l.lowest(1, size))
	case "hadd":
		l.horizontal(size, func(a, b ir.Val) ir.Val { return l.c.Binary(ir.FAdd, a, b) })
	case "hsub":
		l.horizontal(size, func(a, b ir.Val) ir.Val { return l.c.Binary(ir.FSub, a, b) })
	case "addsub":
		a, b := l.vectorAt(1), l.vectorAt(2)
		l.fill(l.laneCount(size), func(i int) ir.Val {
			return l.c.Binary([2]ir.Op{ir.FSub, ir.FAdd}[i&1], a.lane(l, size, i), b.lane(l, size, i))
		})
	default:
		return (strings.HasPrefix(name, "fm") || strings.HasPrefix(name, "fnm")) && l.fused(name)
	}
	return true
}

func (l *lifter) scalar() bool { return l.stem[len(l.stem)-2] == 's' }

func (l *lifter) floatPairs(f func(a, b ir.Val) ir.Val) {
	if size := l.floatSize(); l.scalar() {
		l.replaceLane(1, 0, f(l.lowest(1, size), l.lowest(2, size)))
	} else {
		l.pairwise(size, f)
	}
}

func (l *lifter) floatBinary(op ir.Op) {
	l.floatPairs(func(a, b ir.Val) ir.Val { return l.c.Binary(op, a, b) })
}

func (l *lifter) floatUnary(op ir.Op, imm uint64) {
	size := l.floatSize()
	f := func(a ir.Val) ir.Val { return l.c.Emit(op, size, a, ir.None, ir.None, imm) }
	if l.scalar() {
		l.replaceLane(1, 0, f(l.lowest(2, size)))
	} else {
		l.lanewise(size, f)
	}
}

// floatPredicate evaluates the comparison in the immediate. Its bit 2 negates,
// and its bit 3 flips the answer for NaN.
func (l *lifter) floatPredicate(a, b ir.Val) ir.Val {
	code := l.value & 15
	if l.enc == legacy {
		code &= 7
	}
	var cond ir.Val
	negate := code&4 != 0
	switch code &^ 4 {
	case 8:
		cond = l.c.Binary(ir.Or, l.c.Compare(ir.FEq, a, b), l.c.Compare(ir.FUnordered, a, b))
	case 9:
		cond, negate = l.c.Compare(ir.FLe, b, a), !negate
	case 10:
		cond, negate = l.c.Compare(ir.FLt, b, a), !negate
	case 11:
		cond = l.c.Const(1, 0)
	default:
		cond = l.c.Compare([4]ir.Op{ir.FEq, ir.FLt, ir.FLe, ir.FUnordered}[code&3], a, b)
	}
	if negate {
		return l.not(cond)
	}
	return cond
}

// fused lifts FMA3, whose names give the order of their operands, and FMA4.
func (l *lifter) fused(name string) bool {
	order := [3]int{1, 2, 3}
	if l.nargs == 3 {
		digits := name[len(name)-3:]
		order, name = [3]int{int(digits[0] - '1'), int(digits[1] - '1'), int(digits[2] - '1')}, name[:len(name)-3]
	}
	size := l.floatSize()
	a, b, c := l.vectorAt(order[0]), l.vectorAt(order[1]), l.vectorAt(order[2])
	element := func(i int) ir.Val {
		x, y, z := a.lane(l, size, i), b.lane(l, size, i), c.lane(l, size, i)
		if name[1] == 'n' {
			x = l.c.Unary(ir.FNeg, x)
		}
		subtracts := strings.HasSuffix(name, "sub")
		if alternates := name == "fmaddsub" || name == "fmsubadd"; subtracts != (alternates && i&1 == 1) {
			z = l.c.Unary(ir.FNeg, z)
		}
		return l.c.Emit(ir.FMulAdd, size, x, y, z, 0)
	}
	switch {
	case !l.scalar():
		l.fill(l.laneCount(size), element)
	case l.nargs == 3:
		l.replaceLane(0, 0, element(0))
	default:
		l.fill(1, element)
	}
	return true
}

// toInteger converts as the name says: a second t truncates.
func (l *lifter) toInteger(op ir.Op, size uint8, x ir.Val) ir.Val {
	if l.stem[3] != 't' {
		x = l.c.Emit(ir.FRound, l.c.Size(x), x, ir.None, ir.None, ir.RoundEven)
	}
	return l.c.Convert(op, size, x)
}

func (l *lifter) liftConversion() bool {
	switch l.stem {
	case "cvtsi2ss", "cvtsi2sd":
		l.replaceLane(1, 0, l.c.Convert(ir.IntToFloat, l.floatSize(), l.read(2)))
	case "cvtusi2ss", "cvtusi2sd":
		l.replaceLane(1, 0, l.c.Convert(ir.UintToFloat, l.floatSize(), l.read(2)))
	case "cvtss2sd", "cvtsd2ss":
		l.replaceLane(1, 0, l.c.Convert(ir.FConvert, l.floatSize(), l.lowest(2, l.operand(2).size)))
	case "cvttss2si", "cvtss2si", "cvttsd2si", "cvtsd2si":
		l.write(0, l.toInteger(ir.FloatToInt, l.size('y'), l.lowest(1, l.operand(1).size)))
	case "cvttss2usi", "cvtss2usi", "cvttsd2usi", "cvtsd2usi":
		l.write(0, l.toInteger(ir.FloatToUint, l.size('y'), l.lowest(1, l.operand(1).size)))
	case "cvtpi2ps":
		a := l.vectorAt(1)
		low, high := l.c.Convert(ir.IntToFloat, 4, a.lane(l, 4, 0)), l.c.Convert(ir.IntToFloat, 4, a.lane(l, 4, 1))
		l.replaceLane(0, 0, l.c.Insert(l.c.Convert(ir.ZeroExt, 8, low), high, 4))
	case "cvtps2pd":
		l.convertLanes(ir.FConvert, 4, 8)
	case "cvtpd2ps":
		l.convertLanes(ir.FConvert, 8, 4)
	case "cvtdq2ps":
		l.convertLanes(ir.IntToFloat, 4, 4)
	case "cvtdq2pd", "cvtpi2pd":
		l.convertLanes(ir.IntToFloat, 4, 8)
	case "cvtps2dq", "cvttps2dq", "cvtps2pi", "cvttps2pi":
		l.convertLanes(ir.FloatToInt, 4, 4)
	case "cvtpd2dq", "cvttpd2dq", "cvtpd2pi", "cvttpd2pi":
		l.convertLanes(ir.FloatToInt, 8, 4)
	default:
		return false
	}
	return true
}

func (l *lifter) convertLanes(op ir.Op, from, to uint8) {
	a := l.vectorAt(1)
	l.fill(l.laneCount(to), func(i int) ir.Val {
		if op == ir.FloatToInt {
			return l.toInteger(op, to, a.lane(l, from, i))
		}
		return l.c.Convert(op, to, a.lane(l, from, i))
	})
}
