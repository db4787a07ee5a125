package x86

import (
	"math"
	"strings"

	"rea/internal/native/ir"
)

// The x87 registers are modelled as doubles, so the last 11 bits of a long
// double are lost. Ten-byte values pass through two pure intrinsics:
//
//	long_double_to_double(significand, sign and exponent)
//	double_to_long_double(x), with those two results
const roundingControlAt = 10 // in the control word

func (l *lifter) st(n uint8) ir.Val { return l.c.Get(ST0+ir.Reg(n), 8) }

func (l *lifter) pushFloat(x ir.Val) {
	for n := uint8(7); n > 0; n-- {
		l.c.Set(ST0+ir.Reg(n), l.st(n-1))
	}
	l.c.Set(ST0, x)
}

func (l *lifter) popFloat() {
	for n := range uint8(7) {
		l.c.Set(ST0+ir.Reg(n), l.st(n+1))
	}
	l.c.Set(ST0+7, l.c.Undef(8))
}

// readFloat returns operand i as a double.
func (l *lifter) readFloat(i int) ir.Val {
	switch o := l.operand(i); {
	case o.class == fpu:
		return l.st(o.n)
	case strings.HasPrefix(l.stem, "fi"):
		return l.c.Convert(ir.IntToFloat, 8, l.read(i))
	case o.size == 4:
		return l.c.Convert(ir.FConvert, 8, l.read(i))
	case o.size == 10:
		info := ir.IntrinsicInfo{Name: "long_double_to_double", Pure: true}
		return l.c.Result(8, l.c.Intrinsic(info, l.c.Load(8, l.address(0)), l.c.Load(2, l.address(8))), 0)
	}
	return l.read(i)
}

func (l *lifter) writeFloat(x ir.Val) {
	switch o := l.operand(0); {
	case o.class == fpu:
		l.c.Set(ST0+ir.Reg(o.n), x)
	case strings.HasPrefix(l.stem, "fi"):
		if l.stem != "fisttp" {
			x = l.roundByControlWord(x, x)
		}
		l.write(0, l.c.Convert(ir.FloatToInt, o.size, x))
	case o.size == 4:
		l.write(0, l.c.Convert(ir.FConvert, 4, x))
	case o.size == 10:
		call := l.c.Intrinsic(ir.IntrinsicInfo{Name: "double_to_long_double", Pure: true}, x)
		significand, exponent := l.c.Result(8, call, 0), l.c.Result(2, call, 1)
		l.c.Store(l.address(0), significand)
		l.c.Store(l.address(8), exponent)
	default:
		l.write(0, x)
	}
}

func (l *lifter) rounded(x ir.Val, mode ir.Rounding) ir.Val {
	return l.c.Emit(ir.FRound, 8, x, ir.None, ir.None, mode)
}

// roundByControlWord rounds x in the current mode; towards zero, it gives truncated.
func (l *lifter) roundByControlWord(x, truncated ir.Val) ir.Val {
	mode := l.with(ir.And, l.c.Get(FPUControl, 2), 3<<roundingControlAt)
	v := l.rounded(x, ir.RoundEven)
	v = l.c.Select(l.is(ir.Eq, mode, 1<<roundingControlAt), l.rounded(x, ir.RoundDown), v)
	v = l.c.Select(l.is(ir.Eq, mode, 2<<roundingControlAt), l.rounded(x, ir.RoundUp), v)
	return l.c.Select(l.is(ir.Eq, mode, 3<<roundingControlAt), truncated, v)
}

func (l *lifter) liftX87() bool {
	switch l.stem {
	case "fld", "fild":
		l.pushFloat(l.readFloat(0))
	case "fst", "fist":
		l.writeFloat(l.st(0))
	case "fstp", "fistp", "fisttp":
		l.writeFloat(l.st(0))
		l.popFloat()
	case "fld1", "fldl2t", "fldl2e", "fldpi", "fldlg2", "fldln2", "fldz":
		constants := [7]float64{1, math.Ln10 / math.Ln2, math.Log2E, math.Pi, math.Ln2 / math.Ln10, math.Ln2, 0}
		l.pushFloat(l.c.Const(8, math.Float64bits(constants[l.rm&7])))
	case "fxch":
		top, other := l.st(0), l.readFloat(0)
		l.writeFloat(top)
		l.c.Set(ST0, other)
	case "fchs":
		l.c.Set(ST0, l.c.Unary(ir.FNeg, l.st(0)))
	case "fabs":
		l.c.Set(ST0, l.c.Unary(ir.FAbs, l.st(0)))
	case "fsqrt":
		l.c.Set(ST0, l.c.Unary(ir.FSqrt, l.st(0)))
	case "frndint":
		x := l.st(0)
		l.c.Set(ST0, l.roundByControlWord(x, l.rounded(x, ir.RoundToZero)))
	case "fcmovb", "fcmove", "fcmovbe", "fcmovu", "fcmovnb", "fcmovne", "fcmovnbe", "fcmovnu":
		cond := l.test([4]uint8{2, 4, 6, 10}[l.reg&3] | l.opcode&1)
		l.c.Set(ST0, l.c.Select(cond, l.readFloat(1), l.st(0)))
	case "fldcw":
		l.c.Set(FPUControl, l.read(0))
	case "fnstcw":
		l.write(0, l.c.Get(FPUControl, 2))
	case "fnstsw":
		l.write(0, l.c.Get(FPUStatus, 2))
	case "fnop", "ffree", "fneni", "fndisi", "fnsetpm":
	case "ffreep", "fincstp":
		l.popFloat()
	case "fdecstp":
		l.pushFloat(l.st(7))
	default:
		return l.x87Arithmetic() || l.x87Compare() || l.x87Intrinsic()
	}
	return true
}

func (l *lifter) x87Arithmetic() bool {
	name, pops := strings.CutSuffix(strings.TrimLeft(l.stem, "fi"), "p")
	name, reversed := strings.CutSuffix(name, "r")
	var op ir.Op
	switch name {
	case "add":
		op = ir.FAdd
	case "sub":
		op = ir.FSub
	case "mul":
		op = ir.FMul
	case "div":
		op = ir.FDiv
	default:
		return false
	}
	dst := uint8(0)
	if !l.memory {
		dst = l.operand(0).n
	}
	a, b := l.st(dst), l.readFloat(int(l.nargs)-1)
	if reversed {
		a, b = b, a
	}
	l.c.Set(ST0+ir.Reg(dst), l.c.Binary(op, a, b))
	if pops {
		l.popFloat()
	}
	return true
}

func (l *lifter) x87Compare() bool {
	name := strings.TrimRight(l.stem, "p")
	switch name {
	case "fcomi", "fucomi":
		l.compareFloats(l.st(0), l.readFloat(1))
	case "ftst":
		l.compareToStatus(l.c.Const(8, 0))
	case "fcom", "fucom", "ficom":
		if l.nargs == 0 {
			l.compareToStatus(l.st(1))
		} else {
			l.compareToStatus(l.readFloat(int(l.nargs) - 1))
		}
	default:
		return false
	}
	for range len(l.stem) - len(name) {
		l.popFloat()
	}
	return true
}

// compareToStatus sets C0, C2 and C3, which lie where sahf finds CF, PF and ZF.
func (l *lifter) compareToStatus(b ir.Val) {
	codes, unordered, equal := l.floatOrder(l.st(0), b)
	codes = l.c.Binary(ir.Or, codes, l.with(ir.Shl, unordered, 2))
	codes = l.c.Binary(ir.Or, codes, l.with(ir.Shl, equal, 6))
	l.c.Set(FPUStatus, l.c.Insert(l.c.Const(2, 0), codes, 1))
}

// x87Intrinsic names an operation on the top of the stack. The results are the
// new top registers, from st0, and then any condition codes.
func (l *lifter) x87Intrinsic() bool {
	var inputs, outputs uint8
	growth, status := 0, false
	switch l.stem {
	case "f2xm1":
		inputs, outputs = 1, 1
	case "fsin", "fcos":
		inputs, outputs, status = 1, 1, true
	case "fptan", "fsincos", "fxtract":
		inputs, outputs, growth, status = 1, 2, 1, l.stem != "fxtract"
	case "fyl2x", "fyl2xp1", "fpatan":
		inputs, outputs, growth = 2, 1, -1
	case "fscale", "fprem", "fprem1":
		inputs, outputs, status = 2, 1, l.stem != "fscale"
	case "fxam":
		inputs, status = 1, true
	case "fbld":
		outputs, growth = 1, 1
	case "fbstp":
		inputs, growth = 1, -1
	default:
		return l.x87Environment()
	}
	var args []ir.Val
	if l.memory {
		args = append(args, l.address(0))
	}
	for n := range inputs {
		args = append(args, l.st(n))
	}
	r := results{call: l.c.Intrinsic(ir.IntrinsicInfo{Name: l.stem, Pure: !l.memory}, args...)}
	var values lanes
	for range outputs {
		values.add(r.next(l.c, 8))
	}
	if status {
		l.c.Set(FPUStatus, r.next(l.c, 2))
	}
	if growth > 0 {
		l.pushFloat(values.vals[0])
	} else if growth < 0 {
		l.popFloat()
	}
	for n, v := range values.vals[:values.n] {
		l.c.Set(ST0+ir.Reg(n), v)
	}
	return true
}

// x87Environment names the instructions that save, restore or reset the control and status words.
func (l *lifter) x87Environment() bool {
	if l.stem == "fnclex" {
		return false
	}
	args := []ir.Val{l.c.Get(FPUControl, 2), l.c.Get(FPUStatus, 2)}
	if l.memory {
		args = append([]ir.Val{l.address(0)}, args...)
	}
	r := results{call: l.c.Intrinsic(ir.IntrinsicInfo{Name: l.stem}, args...)}
	l.c.Set(FPUControl, r.next(l.c, 2))
	l.c.Set(FPUStatus, r.next(l.c, 2))
	for n := ST0; n < MM0 && l.stem == "frstor"; n++ {
		l.c.Set(n, r.next(l.c, 8))
	}
	return true
}
