package x86

import "rea/internal/native/ir"

// liftPacked lifts integer arithmetic on lanes. Most names end in the letter of their size.
func (l *lifter) liftPacked() bool {
	size := l.lastSize()
	switch name := l.stem[:len(l.stem)-1]; name {
	case "padd":
		l.binary(ir.Add, size)
	case "pmull":
		l.binary(ir.Mul, size)
	case "pmulh":
		l.binary(ir.MulHiS, size)
	case "pmulhu":
		l.binary(ir.MulHiU, size)
	case "psub", "pcmpgt", "pcmpeq":
		l.subtractOrCompare(name, size)
	case "pmins":
		l.extreme(ir.LtS, size, false)
	case "pminu":
		l.extreme(ir.LtU, size, false)
	case "pmaxs":
		l.extreme(ir.LtS, size, true)
	case "pmaxu":
		l.extreme(ir.LtU, size, true)
	case "pabs":
		l.lanewise(size, func(a ir.Val) ir.Val { return l.c.Select(l.negative(a), l.c.Unary(ir.Neg, a), a) })
	case "psign":
		l.pairwise(size, func(a, b ir.Val) ir.Val {
			return l.c.Select(l.negative(b), l.c.Unary(ir.Neg, a), l.c.Select(l.is(ir.Eq, b, 0), b, a))
		})
	case "pavg":
		l.pairwise(size, func(a, b ir.Val) ir.Val {
			sum := l.with(ir.Add, l.widened(ir.Add, ir.ZeroExt, a, b), 1)
			return l.c.Extract(size, l.with(ir.ShrU, sum, 1), 0)
		})
	case "psll", "psllv":
		l.shiftLanes(ir.Shl, size, name == "psllv")
	case "psrl", "psrlv":
		l.shiftLanes(ir.ShrU, size, name == "psrlv")
	case "psra", "psrav":
		l.shiftLanes(ir.ShrS, size, name == "psrav")
	case "pmovsxb", "pmovsxw", "pmovsxd":
		l.convertLanes(ir.SignExt, elementSize(name[6]), size)
	case "pmovzxb", "pmovzxw", "pmovzxd":
		l.convertLanes(ir.ZeroExt, elementSize(name[6]), size)
	case "phadd":
		l.horizontal(size, func(a, b ir.Val) ir.Val { return l.c.Binary(ir.Add, a, b) })
	case "phsub":
		l.horizontal(size, func(a, b ir.Val) ir.Val { return l.c.Binary(ir.Sub, a, b) })
	default:
		return l.liftSaturating(name, size) || l.liftProducts()
	}
	return true
}

func (l *lifter) subtractOrCompare(name string, size uint8) {
	switch {
	case l.same(1, 2) && name == "pcmpeq":
		l.fillWith(^uint64(0))
	case l.same(1, 2):
		l.fillWith(0)
	case name == "psub":
		l.binary(ir.Sub, size)
	case name == "pcmpeq":
		l.pairwise(size, func(a, b ir.Val) ir.Val { return l.maskOf(l.c.Compare(ir.Eq, a, b), size) })
	default:
		l.pairwise(size, func(a, b ir.Val) ir.Val { return l.maskOf(l.c.Compare(ir.LtS, b, a), size) })
	}
}

func (l *lifter) extreme(less ir.Op, size uint8, greatest bool) {
	l.pairwise(size, func(a, b ir.Val) ir.Val {
		if greatest {
			return l.c.Select(l.c.Compare(less, a, b), b, a)
		}
		return l.c.Select(l.c.Compare(less, a, b), a, b)
	})
}

// shiftLanes shifts by an immediate, by one count for all lanes, or by a count for each.
func (l *lifter) shiftLanes(op ir.Op, size uint8, each bool) {
	width := 8 * uint64(size)
	shift := func(a, n ir.Val) ir.Val {
		if op != ir.ShrS {
			return l.shiftOrZero(op, a, n)
		}
		return l.c.Binary(op, a, l.c.Select(l.is(ir.LtU, n, width), n, l.like(n, width-1)))
	}
	switch n := l.value & 0xff; {
	case each:
		l.pairwise(size, shift)
	case l.imm == 0:
		count := l.lowest(2, 8)
		l.lanewise(size, func(a ir.Val) ir.Val { return shift(a, count) })
	case n >= width && op != ir.ShrS:
		l.fillWith(0)
	default:
		l.lanewise(size, func(a ir.Val) ir.Val { return l.with(op, a, min(n, width-1)) })
	}
}

// widened applies op to bytes or words in four bytes, as C does.
func (l *lifter) widened(op, extend ir.Op, a, b ir.Val) ir.Val {
	return l.c.Binary(op, l.resize(extend, 4, a), l.resize(extend, 4, b))
}

// saturate narrows signed x to the nearest value of size bytes.
func (l *lifter) saturate(x ir.Val, size uint8, signed bool) ir.Val {
	least, greatest := uint64(0), sizeMask(size)
	if signed {
		least, greatest = ^(greatest >> 1), greatest>>1
	}
	v := l.c.Select(l.is(ir.LeS, x, greatest), l.c.Extract(size, x, 0), l.c.Const(size, greatest))
	return l.c.Select(l.is(ir.LtS, x, least), l.c.Const(size, least), v)
}

func (l *lifter) liftSaturating(name string, size uint8) bool {
	saturating := func(op, extend ir.Op, a, b ir.Val) ir.Val {
		return l.saturate(l.widened(op, extend, a, b), size, extend == ir.SignExt)
	}
	switch name {
	case "padds":
		l.pairwise(size, func(a, b ir.Val) ir.Val { return saturating(ir.Add, ir.SignExt, a, b) })
	case "psubs":
		l.pairwise(size, func(a, b ir.Val) ir.Val { return saturating(ir.Sub, ir.SignExt, a, b) })
	case "paddus":
		l.pairwise(size, func(a, b ir.Val) ir.Val { return saturating(ir.Add, ir.ZeroExt, a, b) })
	case "psubus":
		l.pairwise(size, func(a, b ir.Val) ir.Val {
			return l.c.Select(l.c.Compare(ir.LtU, b, a), l.c.Binary(ir.Sub, a, b), l.like(a, 0))
		})
	case "phadds":
		l.horizontal(size, func(a, b ir.Val) ir.Val { return saturating(ir.Add, ir.SignExt, a, b) })
	case "phsubs":
		l.horizontal(size, func(a, b ir.Val) ir.Val { return saturating(ir.Sub, ir.SignExt, a, b) })
	case "packssw", "packssd", "packusw", "packusd":
		sources, block := [2]source{l.vectorAt(1), l.vectorAt(2)}, l.blockLanes(2*size)
		l.fill(l.laneCount(size), func(i int) ir.Val {
			x := sources[i/block&1].lane(l, 2*size, i/(2*block)*block+i%block)
			return l.saturate(x, size, name[4] == 's')
		})
	default:
		return false
	}
	return true
}

// liftProducts lifts the instructions whose results are wider than their elements.
func (l *lifter) liftProducts() bool {
	switch l.stem {
	case "pmuludq":
		l.evenProducts(ir.ZeroExt)
	case "pmuldq":
		l.evenProducts(ir.SignExt)
	case "pmulhrsw":
		l.pairwise(2, func(a, b ir.Val) ir.Val {
			return l.c.Extract(2, l.with(ir.ShrS, l.with(ir.Add, l.widened(ir.Mul, ir.SignExt, a, b), 1<<14), 15), 0)
		})
	case "pmaddwd":
		l.sumGroups(2, 2, func(a, b ir.Val) ir.Val { return l.widened(ir.Mul, ir.SignExt, a, b) })
	case "pmaddubsw":
		l.sumGroups(1, 2, func(a, b ir.Val) ir.Val { return l.widened(ir.Mul, ir.SignExt, l.resize(ir.ZeroExt, 4, a), b) })
	case "psadbw":
		l.sumGroups(1, 8, func(a, b ir.Val) ir.Val {
			difference := l.widened(ir.Sub, ir.ZeroExt, a, b)
			return l.c.Select(l.negative(difference), l.c.Unary(ir.Neg, difference), difference)
		})
	default:
		return false
	}
	return true
}

func (l *lifter) evenProducts(extend ir.Op) {
	a, b := l.vectorAt(1), l.vectorAt(2)
	l.fill(l.laneCount(8), func(i int) ir.Val {
		return l.c.Binary(ir.Mul, l.resize(extend, 8, a.lane(l, 4, 2*i)), l.resize(extend, 8, b.lane(l, 4, 2*i)))
	})
}

// sumGroups adds up a term of each pair of elements, in groups of n.
func (l *lifter) sumGroups(size, n uint8, term func(a, b ir.Val) ir.Val) {
	a, b := l.vectorAt(1), l.vectorAt(2)
	l.fill(l.laneCount(size*n), func(group int) ir.Val {
		first := group * int(n)
		sum := term(a.lane(l, size, first), b.lane(l, size, first))
		for i := first + 1; i < first+int(n); i++ {
			sum = l.c.Binary(ir.Add, sum, term(a.lane(l, size, i), b.lane(l, size, i)))
		}
		if size*n == 2 {
			return l.saturate(sum, 2, true)
		}
		return l.resize(ir.ZeroExt, size*n, sum)
	})
}
