package x86

import (
	"strings"

	"rea/internal/native/ir"
)

func (l *lifter) liftVector() bool {
	if l.opmask != 0 || l.broadcast || l.vecShift > 1 || l.args[0].kind == 'K' {
		return false
	}
	return l.liftVectorMove() || l.liftBitwise() || l.liftFloat() || l.liftConversion() || l.liftShuffle() || l.liftPacked()
}

func (l *lifter) lastSize() uint8 { return elementSize(l.stem[len(l.stem)-1]) }

// floatSize reads the size of a float from the last letter of the name.
func (l *lifter) floatSize() uint8 {
	if l.stem[len(l.stem)-1] == 's' {
		return 4
	}
	return 8
}

func (l *lifter) liftVectorMove() bool {
	switch l.stem {
	case "movaps", "movapd", "movups", "movupd", "movdqa", "movdqu", "lddqu", "movntps", "movntpd", "movntdq", "movntdqa",
		"movntq", "movdqa32", "movdqa64", "movdqu8", "movdqu16", "movdqu32", "movdqu64":
		l.lanewise(8, func(a ir.Val) ir.Val { return a })
	case "movd", "movq", "movq2dq", "movdq2q":
		l.writeScalar(l.lowest(1, min(l.operand(0).size, l.operand(1).size, 8)))
	case "movss", "movsd", "movntss", "movntsd", "movlps", "movlpd":
		size := l.floatSize()
		if l.stem == "movlps" {
			size = 8
		}
		if l.nargs == 2 {
			l.writeScalar(l.lowest(1, size))
		} else {
			l.replaceLane(1, 0, l.lowest(2, size))
		}
	case "movhps", "movhpd", "movlhps":
		if l.nargs == 2 {
			l.extractLane(8, 1)
		} else {
			l.replaceLane(1, 1, l.lowest(2, 8))
		}
	case "movhlps":
		b := l.vectorAt(2)
		l.replaceLane(1, 0, b.lane(l, 8, 1))
	case "pinsrb", "pinsrw", "pinsrd", "pinsrq":
		size := l.lastSize()
		l.replaceLane(1, int(uint8(l.value))%l.laneCount(size), l.lowest(2, size))
	case "pextrb", "pextrw", "pextrd", "pextrq":
		l.extractLane(l.lastSize(), int(uint8(l.value)))
	case "extractps":
		l.extractLane(4, int(uint8(l.value)))
	case "pmovmskb":
		l.signMask(1)
	case "movmskps", "movmskpd":
		l.signMask(l.floatSize())
	case "zeroupper", "zeroall":
		zero := l.c.Const(8, 0)
		for n := range 2 * int(l.ptrSize) {
			for part := 2 - 2*int(l.vecShift); part < vectorParts; part++ {
				l.c.Set(XMM(n, part), zero)
			}
		}
	default:
		return false
	}
	return true
}

// writeScalar writes x, extended with zeros, to a destination of any class.
func (l *lifter) writeScalar(x ir.Val) {
	if o := l.operand(0); o.class == general {
		l.write(0, l.resize(ir.ZeroExt, o.size, x))
		return
	}
	l.fill(1, func(int) ir.Val { return x })
}

func (l *lifter) extractLane(size uint8, i int) {
	a := l.vectorAt(1)
	l.writeScalar(a.lane(l, size, i%int(a.size/size)))
}

func (l *lifter) signMask(size uint8) {
	a, mask := l.vectorAt(1), ir.None
	for i := range int(a.size / size) {
		bit := l.resize(ir.ZeroExt, 4, l.negative(a.lane(l, size, i)))
		if i > 0 {
			bit = l.c.Binary(ir.Or, mask, l.with(ir.Shl, bit, uint64(i)))
		}
		mask = bit
	}
	l.write(0, mask)
}

func (l *lifter) fillWith(v uint64) {
	x := l.c.Const(8, v)
	l.fill(l.laneCount(8), func(int) ir.Val { return x })
}

func (l *lifter) binary(op ir.Op, size uint8) {
	l.pairwise(size, func(a, b ir.Val) ir.Val { return l.c.Binary(op, a, b) })
}

func (l *lifter) liftBitwise() bool {
	switch l.stem {
	case "pxor", "xorps", "xorpd", "pxord", "pxorq":
		if l.same(1, 2) {
			l.fillWith(0)
		} else {
			l.binary(ir.Xor, 8)
		}
	case "pand", "andps", "andpd", "pandd", "pandq":
		l.binary(ir.And, 8)
	case "por", "orps", "orpd", "pord", "porq":
		l.binary(ir.Or, 8)
	case "pandn", "andnps", "andnpd", "pandnd", "pandnq":
		l.pairwise(8, func(a, b ir.Val) ir.Val { return l.c.Binary(ir.And, l.c.Unary(ir.Not, a), b) })
	case "ptest", "testps", "testpd":
		l.testVectors()
	default:
		return false
	}
	return true
}

func (l *lifter) testVectors() {
	a, b := l.vectorAt(0), l.vectorAt(1)
	both, secondOnly := l.c.Const(8, 0), l.c.Const(8, 0)
	for i := range l.laneCount(8) {
		x, y := a.lane(l, 8, i), b.lane(l, 8, i)
		if strings.HasSuffix(l.stem, "ps") {
			y = l.with(ir.And, y, 1<<63|1<<31)
		} else if strings.HasSuffix(l.stem, "pd") {
			y = l.with(ir.And, y, 1<<63)
		}
		both = l.c.Binary(ir.Or, both, l.c.Binary(ir.And, x, y))
		secondOnly = l.c.Binary(ir.Or, secondOnly, l.c.Binary(ir.And, l.c.Unary(ir.Not, x), y))
	}
	l.c.Set(ZF, l.is(ir.Eq, both, 0))
	l.c.Set(CF, l.is(ir.Eq, secondOnly, 0))
	l.clearFlags(PF, SF, OF)
}
