package x86

import (
	"math/bits"

	"rea/internal/native/ir"
)

func (l *lifter) liftBits() bool {
	switch l.stem {
	case "bswap":
		l.write(0, l.c.Unary(ir.ByteSwap, l.read(0)))
	case "bt", "bts", "btr", "btc":
		l.bitTest()
	case "bsf", "bsr":
		l.bitScan()
	case "tzcnt":
		l.countZeros(ir.TrailingZeros)
	case "lzcnt":
		l.countZeros(ir.LeadingZeros)
	case "popcnt":
		x := l.read(1)
		l.c.Set(ZF, l.is(ir.Eq, x, 0))
		l.clearFlags(CF, PF, SF, OF)
		l.write(0, l.c.Unary(ir.PopCount, x))
	case "andn":
		l.writeBits(l.c.Binary(ir.And, l.c.Unary(ir.Not, l.read(1)), l.read(2)), l.c.Const(1, 0))
	case "blsr":
		x := l.read(1)
		l.writeBits(l.c.Binary(ir.And, x, l.with(ir.Sub, x, 1)), l.is(ir.Eq, x, 0))
	case "blsmsk":
		x := l.read(1)
		l.writeBits(l.c.Binary(ir.Xor, x, l.with(ir.Sub, x, 1)), l.is(ir.Eq, x, 0))
	case "blsi":
		x := l.read(1)
		l.writeBits(l.c.Binary(ir.And, x, l.c.Unary(ir.Neg, x)), l.is(ir.Ne, x, 0))
	case "bzhi":
		x, n := l.read(1), l.c.Extract(1, l.read(2), 0)
		l.writeBits(l.lowBits(x, n), l.not(l.is(ir.LtU, n, l.width(x))))
	case "bextr":
		x, field := l.read(1), l.read(2)
		x = l.shiftOrZero(ir.ShrU, x, l.c.Extract(1, field, 0))
		l.writeBits(l.lowBits(x, l.c.Extract(1, field, 1)), l.c.Const(1, 0))
		l.undefineFlags(SF)
	default:
		return false
	}
	return true
}

// shiftOrZero shifts x by any count; past the width, nothing is left.
func (l *lifter) shiftOrZero(op ir.Op, x, n ir.Val) ir.Val {
	width := l.width(x)
	return l.c.Select(l.is(ir.LtU, n, width), l.c.Binary(op, x, l.with(ir.And, n, width-1)), l.like(x, 0))
}

// lowBits keeps the low n bits of x.
func (l *lifter) lowBits(x, n ir.Val) ir.Val {
	return l.c.Binary(ir.And, x, l.with(ir.Sub, l.shiftOrZero(ir.Shl, l.like(x, 1), n), 1))
}

// writeBits finishes a BMI instruction.
func (l *lifter) writeBits(v, carry ir.Val) {
	l.c.Set(ZF, l.is(ir.Eq, v, 0))
	l.c.Set(SF, l.negative(v))
	l.c.Set(CF, carry)
	l.clearFlags(OF)
	l.undefineFlags(PF)
	l.write(0, v)
}

func (l *lifter) countZeros(op ir.Op) {
	x := l.read(1)
	v := l.c.Unary(op, x)
	l.c.Set(CF, l.is(ir.Eq, x, 0))
	l.c.Set(ZF, l.is(ir.Eq, v, 0))
	l.undefineFlags(PF, SF, OF)
	l.write(0, v)
}

// bitScan does not read its destination, which is undefined when the source is 0.
func (l *lifter) bitScan() {
	x := l.read(1)
	l.c.Set(ZF, l.is(ir.Eq, x, 0))
	l.undefineFlags(CF, PF, SF, OF)
	if l.stem == "bsf" {
		l.write(0, l.c.Unary(ir.TrailingZeros, x))
		return
	}
	l.write(0, l.with(ir.Xor, l.c.Unary(ir.LeadingZeros, x), l.width(x)-1))
}

func (l *lifter) bitTest() {
	width := 8 * uint64(l.opSize)
	var x, mask ir.Val
	if o := l.operand(1); o.class == immediate {
		x, mask = l.read(0), l.c.Const(l.opSize, 1<<(o.value%width))
		l.c.Set(CF, l.bit(x, o.value%width))
	} else {
		n := l.read(1)
		if l.memory { // the bit may lie in any word of an array
			word := l.with(ir.ShrS, l.resize(ir.SignExt, l.ptrSize, n), uint64(bits.TrailingZeros64(width)))
			l.addr = l.c.Binary(ir.Add, l.address(0), l.with(ir.Mul, word, uint64(l.opSize)))
		}
		x, n = l.read(0), l.with(ir.And, n, width-1)
		mask = l.c.Binary(ir.Shl, l.like(x, 1), n)
		l.c.Set(CF, l.bit(l.c.Binary(ir.ShrU, x, n), 0))
	}
	l.undefineFlags(PF, SF, OF)
	switch l.stem {
	case "bts":
		l.write(0, l.c.Binary(ir.Or, x, mask))
	case "btr":
		l.write(0, l.c.Binary(ir.And, x, l.c.Unary(ir.Not, mask)))
	case "btc":
		l.write(0, l.c.Binary(ir.Xor, x, mask))
	}
}
