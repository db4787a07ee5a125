package x86

import "rea/internal/native/ir"

// blockLanes is how many elements lie in each 16 bytes, within which most
// shuffles stay; an MMX register is one block.
func (l *lifter) blockLanes(size uint8) int { return min(l.laneCount(size), 16/int(size)) }

// permute fills the destination with the elements that pick names, by operand
// (1 or 2, or 0 for zero) and index.
func (l *lifter) permute(size uint8, pick func(i int) (operand, index int)) {
	sources := [2]source{l.vectorAt(1), l.vectorAt(min(2, int(l.nargs)-1))}
	l.fill(l.laneCount(size), func(i int) ir.Val {
		from, index := pick(i)
		if from == 0 {
			return l.c.Const(size, 0)
		}
		return sources[from-1].lane(l, size, index)
	})
}

// field returns the i-th two-bit field of the immediate.
func (l *lifter) field(i int) int { return int(l.value>>(2*(i&3))) & 3 }

func (l *lifter) immBit(i int) int { return int(l.value>>(i&7)) & 1 }

func (l *lifter) liftShuffle() bool {
	switch l.stem {
	case "punpcklbw", "punpcklwd", "punpckldq", "punpcklqdq", "punpckhbw", "punpckhwd", "punpckhdq", "punpckhqdq":
		l.unpack(elementSize(l.stem[7]), l.stem[6] == 'h')
	case "unpcklps", "unpcklpd", "unpckhps", "unpckhpd":
		l.unpack(l.floatSize(), l.stem[5] == 'h')
	case "pshufd":
		l.permute(4, func(i int) (int, int) { return 1, i&^3 + l.field(i) })
	case "pshufw", "pshuflw", "pshufhw":
		l.permute(2, func(i int) (int, int) {
			if (i&4 != 0) != (l.stem == "pshufhw") {
				return 1, i
			}
			return 1, i&^3 + l.field(i)
		})
	case "shufps":
		l.permute(4, func(i int) (int, int) { return 1 + i>>1&1, i&^3 + l.field(i) })
	case "shufpd":
		l.permute(8, func(i int) (int, int) { return 1 + i&1, i&^1 + l.immBit(i) })
	case "movddup":
		l.permute(8, func(i int) (int, int) { return 1, i &^ 1 })
	case "movsldup":
		l.permute(4, func(i int) (int, int) { return 1, i &^ 1 })
	case "movshdup":
		l.permute(4, func(i int) (int, int) { return 1, i | 1 })
	case "pslldq", "psrldq", "palignr":
		l.shiftBytes()
	case "insertps":
		l.insertFloat()
	case "pshufb":
		l.lookUp(1, 1, 2, l.blockLanes(1))
	default:
		return l.liftBlend() || l.liftWideShuffle()
	}
	return true
}

func (l *lifter) liftBlend() bool {
	byImmediate := func(i int) (int, int) { return 1 + l.immBit(i), i }
	switch l.stem {
	case "blendps", "blendpd":
		l.permute(l.floatSize(), byImmediate)
	case "pblendw", "pblendd":
		l.permute(l.lastSize(), byImmediate)
	case "blendvps", "blendvpd":
		l.blendBySign(l.floatSize())
	case "pblendvb":
		l.blendBySign(1)
	default:
		return false
	}
	return true
}

// liftWideShuffle lifts the shuffles that came with AVX.
func (l *lifter) liftWideShuffle() bool {
	switch l.stem {
	case "broadcastss", "broadcastsd":
		l.repeat(l.lowest(1, l.floatSize()))
	case "pbroadcastb", "pbroadcastw", "pbroadcastd", "pbroadcastq":
		l.repeat(l.lowest(1, l.lastSize()))
	case "broadcastf128", "broadcasti128":
		l.permute(8, func(i int) (int, int) { return 1, i & 1 })
	case "extractf128", "extracti128":
		l.permute(8, func(i int) (int, int) { return 1, 2*l.immBit(0) + i })
	case "insertf128", "inserti128":
		l.permute(8, func(i int) (int, int) {
			if i>>1 == l.immBit(0) {
				return 2, i & 1
			}
			return 1, i
		})
	case "perm2f128", "perm2i128":
		l.permute(8, func(i int) (int, int) {
			at := i >> 1 * 4
			return (1 + l.immBit(at+1)) * (1 - l.immBit(at+3)), 2*l.immBit(at) + i&1
		})
	case "permq", "permpd", "permilps", "permilpd":
		return l.permuteByImmediate()
	case "permd", "permps":
		l.lookUp(4, 2, 1, l.laneCount(4))
	default:
		return false
	}
	return true
}

func (l *lifter) permuteByImmediate() bool {
	switch {
	case l.imm == 0 && l.stem == "permilps":
		l.lookUp(4, 1, 2, 4)
	case l.imm == 0:
		return false
	case l.stem == "permilps":
		l.permute(4, func(i int) (int, int) { return 1, i&^3 + l.field(i) })
	case l.stem == "permilpd":
		l.permute(8, func(i int) (int, int) { return 1, i&^1 + l.immBit(i) })
	default:
		l.permute(8, func(i int) (int, int) { return 1, l.field(i) })
	}
	return true
}

func (l *lifter) repeat(x ir.Val) {
	size := l.c.Size(x)
	part := l.resize(ir.ZeroExt, 8, x)
	for at := size; at < 8; at += size {
		part = l.c.Insert(part, x, at)
	}
	l.fill(l.laneCount(8), func(int) ir.Val { return part })
}

func (l *lifter) unpack(size uint8, high bool) {
	block := l.blockLanes(size)
	l.permute(size, func(i int) (int, int) {
		index := i - i%block + i%block/2
		if high {
			index += block / 2
		}
		return 1 + i&1, index
	})
}

// shiftBytes moves elements as large as the count allows.
func (l *lifter) shiftBytes() {
	bytes, size := int(uint8(l.value)), uint8(8)
	for bytes%int(size) != 0 {
		size /= 2
	}
	block, by := l.blockLanes(size), bytes/int(size)
	if l.stem == "pslldq" {
		by = -by
	}
	l.permute(size, func(i int) (int, int) {
		at := i%block + by
		switch {
		case l.stem == "palignr" && at < 2*block:
			return 2 - at/block, i - i%block + at%block
		case at >= 0 && at < block:
			return 1, i + by
		}
		return 0, 0
	})
}

func (l *lifter) insertFloat() {
	l.permute(4, func(i int) (int, int) {
		switch {
		case l.immBit(i) != 0:
			return 0, 0
		case i != l.field(2):
			return 1, i
		case l.memory:
			return 2, 0
		}
		return 2, l.field(3)
	})
}

func (l *lifter) blendBySign(size uint8) {
	a, b, mask := l.vectorAt(1), l.vectorAt(2), l.vectorAt(3)
	l.fill(l.laneCount(size), func(i int) ir.Val {
		return l.c.Select(l.negative(mask.lane(l, size, i)), b.lane(l, size, i), a.lane(l, size, i))
	})
}

// lookUp picks each element of operand data by an element of operand indices,
// within blocks of the given number of lanes. A negative byte picks zero.
func (l *lifter) lookUp(size uint8, data, indices, block int) {
	table, picks := l.vectorAt(data), l.vectorAt(indices)
	perPart := 8 / int(size)
	l.fill(l.laneCount(size), func(i int) ir.Val {
		pick, first := picks.lane(l, size, i), (i-i%block)/perPart
		which := l.with(ir.And, pick, uint64(block-perPart))
		part := table.lane(l, 8, first)
		for n := 1; n < block/perPart; n++ {
			part = l.c.Select(l.is(ir.Eq, which, uint64(n*perPart)), table.lane(l, 8, first+n), part)
		}
		shift := l.with(ir.Mul, l.with(ir.And, pick, uint64(perPart-1)), 8*uint64(size))
		v := l.c.Extract(size, l.c.Binary(ir.ShrU, part, shift), 0)
		if size == 1 {
			v = l.c.Select(l.negative(pick), l.like(v, 0), v)
		}
		return v
	})
}

// horizontal combines neighbours: in each block those of operand 1, then those of operand 2.
func (l *lifter) horizontal(size uint8, f func(a, b ir.Val) ir.Val) {
	sources, block := [2]source{l.vectorAt(1), l.vectorAt(2)}, l.blockLanes(size)
	l.fill(l.laneCount(size), func(i int) ir.Val {
		from, at := &sources[2*(i%block)/block], i-i%block+2*i%block
		return f(from.lane(l, size, at), from.lane(l, size, at+1))
	})
}
