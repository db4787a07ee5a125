package arm64

import (
	"math"

	"rea/internal/native/ir"
)

func (l lifter) integer() {
	switch l.name {
	case "add", "adds", "cmn", "sub", "subs", "cmp":
		l.addOrSubtract()
	case "and", "ands", "tst", "bic", "bics", "orr", "orn", "eor", "eon":
		l.logical()
	case "adc", "adcs", "sbc", "sbcs", "ngc", "ngcs":
		l.withCarry()
	case "ccmp":
		a, b := l.source(0), l.source(1)
		l.setFlagsIf(l.subtractionFlags(a, b, l.Binary(ir.Sub, a, b)))
	case "ccmn":
		a, b := l.source(0), l.source(1)
		l.setFlagsIf(l.additionFlags(a, b, l.Binary(ir.Add, a, b)))
	case "negs":
		b := l.source(1)
		v := l.Unary(ir.Neg, b)
		l.setFlags(l.subtractionFlags(l.like(b, 0), b, v))
		l.result(v)
	default:
		l.result(l.integerValue())
	}
}

// lastTwo reads the sources of an instruction that may have no destination.
func (l lifter) lastTwo() (a, b ir.Val) {
	n := len(l.operands)
	return l.source(n - 2), l.source(n - 1)
}

func (l lifter) addOrSubtract() {
	a, b := l.lastTwo()
	v := l.Binary(pick(l.is(30), ir.Sub, ir.Add), a, b)
	switch l.bits(30, 29) {
	case 1:
		l.setFlags(l.additionFlags(a, b, v))
	case 3:
		l.setFlags(l.subtractionFlags(a, b, v))
	}
	l.result(v)
}

func (l lifter) logical() {
	a, b := l.lastTwo()
	if !l.is(28) && l.is(21) {
		b = l.Unary(ir.Not, b)
	}
	v := b
	if op := [...]ir.Op{ir.And, ir.Or, ir.Xor, ir.And}[l.bits(30, 29)]; op != ir.Or || l.reg(fieldN) != 31 {
		v = l.Binary(op, a, b)
	}
	if l.bits(30, 29) == 3 {
		l.setFlags(l.logicalFlags(v))
	}
	l.result(v)
}

// integerValue computes the result of an instruction that sets no flags.
func (l lifter) integerValue() ir.Val {
	switch l.name {
	case "mov", "movz", "movn":
		return l.source(1)
	case "movk":
		return l.Insert(l.source(0), l.Const(2, uint64(l.bits(20, 5))), uint8(2*l.bits(22, 21)))
	case "lsl":
		return l.shiftBy(ir.Shl)
	case "lsr":
		return l.shiftBy(ir.ShrU)
	case "asr":
		return l.shiftBy(ir.ShrS)
	case "ror":
		return l.Binary(ir.RotR, l.source(1), l.source(2))
	case "extr":
		n := l.immediate("%imms")
		return l.Binary(ir.Or, l.shift(ir.Shl, l.source(1), uint64(l.dataBits())-n), l.shift(ir.ShrU, l.source(2), n))
	case "sxtb", "sxth", "sxtw", "uxtb", "uxth", "sbfx", "ubfx", "sbfiz", "ubfiz", "bfi", "bfc", "bfxil":
		return l.bitField()
	case "csel", "csinc", "csinv", "csneg", "cset", "csetm", "cinc", "cinv", "cneg":
		return l.conditional()
	case "mul", "madd", "mneg", "msub", "smull", "smaddl", "smnegl", "smsubl", "umull", "umaddl", "umnegl", "umsubl":
		return l.multiply()
	case "smulh":
		return l.Binary(ir.MulHiS, l.source(1), l.source(2))
	case "umulh":
		return l.Binary(ir.MulHiU, l.source(1), l.source(2))
	case "sdiv":
		return l.Binary(ir.DivS, l.source(1), l.source(2))
	case "udiv":
		return l.Binary(ir.DivU, l.source(1), l.source(2))
	case "smax", "umax", "smin", "umin":
		return l.extreme(l.source(1), l.source(2), l.name[1:] == "max", l.name[0] == 's')
	}
	return l.unary(l.source(1))
}

// unary computes the operations on one value that general and vector registers share.
// It returns ir.None for any other.
func (l lifter) unary(v ir.Val) ir.Val {
	switch l.name {
	case "neg":
		return l.Unary(ir.Neg, v)
	case "mvn":
		return l.Unary(ir.Not, v)
	case "abs":
		return l.Select(l.negative(v), l.Unary(ir.Neg, v), v)
	case "rbit":
		return l.Unary(ir.BitReverse, v)
	case "rev":
		return l.Unary(ir.ByteSwap, v)
	case "rev32":
		return l.with(ir.RotR, l.Unary(ir.ByteSwap, v), 32)
	case "rev16":
		swapped := v
		for at := uint8(0); at < l.Size(v); at += 2 {
			swapped = l.Insert(swapped, l.Unary(ir.ByteSwap, l.Extract(2, v, at)), at)
		}
		return swapped
	case "clz":
		return l.Unary(ir.LeadingZeros, v)
	case "ctz":
		return l.Unary(ir.TrailingZeros, v)
	case "cnt":
		return l.Unary(ir.PopCount, v)
	case "cls":
		return l.with(ir.Sub, l.Unary(ir.LeadingZeros, l.Binary(ir.Xor, v, l.shift(ir.ShrS, v, l.bitsOf(v)))), 1)
	}
	return ir.None
}

func (l lifter) extreme(a, b ir.Val, larger, signed bool) ir.Val {
	less := l.Compare(pick(signed, ir.LtS, ir.LtU), a, b)
	return l.Select(less, pick(larger, b, a), pick(larger, a, b))
}

func (l lifter) shiftBy(op ir.Op) ir.Val {
	v, amount := l.source(1), l.operands[2]
	if amount.kind == 0 {
		return l.shift(op, v, l.immediate(amount.name))
	}
	return l.Binary(op, v, l.with(ir.And, l.read(amount), l.bitsOf(v)-1))
}

func (l lifter) bitField() ir.Val {
	size := uint8(4) << l.bit(31)
	from, to, width := l.immediate("%immr"), uint64(0), l.immediate("%width")
	if ruleInserts.holds(l.word) {
		from, to = 0, l.immediate("%lsb")
	}
	v := l.general(l.reg(fieldN), size)
	if !l.is(29) {
		return l.shift(ir.Shl, l.field(v, from, width, !l.is(30)), to)
	}
	old := l.source(0)
	if wholeValue(width) && to%8 == 0 {
		return l.Insert(old, l.Extract(uint8(width/8), l.shift(ir.ShrU, v, from), 0), uint8(to/8))
	}
	kept := l.with(ir.And, old, ^(ones(uint32(width)) << to))
	return l.Binary(ir.Or, kept, l.shift(ir.Shl, l.field(v, from, width, false), to))
}

// wholeValue reports whether the IR has values of that many bits.
func wholeValue(width uint64) bool { return width == 8 || width == 16 || width == 32 || width == 64 }

// field returns width bits of v, starting at bit from.
func (l lifter) field(v ir.Val, from, width uint64, signed bool) ir.Val {
	total := l.bitsOf(v)
	switch {
	case wholeValue(width) && (signed || from == 0):
		return l.extend(l.Extract(uint8(width/8), l.shift(ir.ShrU, v, from), 0), l.Size(v), signed)
	case signed && wholeValue(from+width):
		return l.shift(ir.ShrS, l.field(v, 0, from+width, true), from)
	case signed:
		return l.shift(ir.ShrS, l.shift(ir.Shl, v, total-from-width), total-width)
	}
	return l.with(ir.And, l.shift(ir.ShrU, v, from), ones(uint32(width)))
}

func (l lifter) conditional() ir.Val {
	size, code := uint8(4)<<l.bit(31), l.bits(15, 12)
	switch l.name {
	case "cset":
		return l.extend(l.condition(code^1), size, false)
	case "csetm":
		return l.Select(l.condition(code^1), l.Const(size, math.MaxUint64), l.Const(size, 0))
	case "cinc", "cinv", "cneg":
		v := l.source(1)
		return l.Select(l.condition(code^1), l.altered(v), v)
	}
	return l.Select(l.condition(code), l.source(1), l.altered(l.source(2)))
}

// altered applies what a conditional select does to its second source.
func (l lifter) altered(v ir.Val) ir.Val {
	inverts, increments := l.is(30), l.is(10)
	switch {
	case l.reg(fieldM) == 31 && inverts != increments:
		return l.like(v, pick[uint64](inverts, math.MaxUint64, 1))
	case inverts:
		return l.Unary(pick(increments, ir.Neg, ir.Not), v)
	case increments:
		return l.with(ir.Add, v, 1)
	}
	return v
}

func (l lifter) multiply() ir.Val {
	size, signed := uint8(4)<<l.bit(31), !l.is(23)
	product := l.Binary(ir.Mul, l.extend(l.source(1), size, signed), l.extend(l.source(2), size, signed))
	switch {
	case len(l.operands) == 4:
		return l.Binary(pick(l.is(15), ir.Sub, ir.Add), l.source(3), product)
	case l.is(15):
		return l.Unary(ir.Neg, product)
	}
	return product
}
