package arm64

import (
	"math"
	"strings"

	"rea/internal/native/ir"
)

// lanewise lifts the instructions in which each lane of the result comes from the same lane of the sources.
func (l lifter) lanewise() bool {
	if l.name == "fmov" {
		l.result(l.source(1))
		return true
	}
	if l.isFloatOp() && l.size == halfFloat {
		return false
	}
	last := l.operands[len(l.operands)-1]
	dest, first, second := l.vectorOf(l.operands[0]), l.vectorOf(l.operands[1]), l.vectorOf(last)
	var result lanes
	count := l.laneCount()
	for i := range count {
		old, a, b := ir.None, first.lane(i), ir.None
		if l.updates {
			old = dest.lane(i)
		}
		if len(l.operands) == 3 && last.isVector() {
			b = second.lane(i)
		} else if last.name[0] == '\'' {
			b = l.like(a, 0)
		}
		switch {
		case l.isFloatOp():
			result[i] = l.floatLane(l.name, old, a, b)
		case last.name[0] == '%':
			result[i] = l.shiftLane(old, a, l.immediate(last.name))
		case l.changesWidth():
			result[i] = l.resizedLane(old, a, b)
		default:
			result[i] = l.integerLane(l.name, old, a, b)
		}
		if result[i] == ir.None {
			return false
		}
	}
	if l.narrowsUpward() {
		l.Set(High(dest.reg), l.pack(result[:count]))
	} else {
		l.setVector(dest.reg, result[:count])
	}
	return true
}

// signedLanes reports whether the $ of the form's name stands for s.
func (in inst) signedLanes() bool { return !in.is(29) }

// doubled extends v to twice the element size.
func (l lifter) doubled(v ir.Val) ir.Val { return l.extend(v, 2*l.size, l.signedLanes()) }

func (l lifter) narrowed(v ir.Val) ir.Val { return l.Extract(l.size, v, 0) }

func (l lifter) rightShift() ir.Op { return pick(l.signedLanes(), ir.ShrS, ir.ShrU) }

// laneMask returns all ones when a compares to b as op says, and otherwise zero.
func (l lifter) laneMask(op ir.Op, a, b ir.Val) ir.Val {
	return l.Select(l.Compare(op, a, b), l.like(a, math.MaxUint64), l.like(a, 0))
}

// integerLane computes one lane of the operation called name, or returns ir.None.
func (l lifter) integerLane(name string, old, a, b ir.Val) ir.Val {
	switch name {
	case "add":
		return l.Binary(ir.Add, a, b)
	case "sub":
		return l.Binary(ir.Sub, a, b)
	case "mul":
		return l.Binary(ir.Mul, a, b)
	case "mla", "mls":
		return l.Binary(pick(name == "mla", ir.Add, ir.Sub), old, l.Binary(ir.Mul, a, b))
	case "$max", "$min":
		return l.extreme(a, b, name == "$max", l.signedLanes())
	case "$abd":
		return l.distance(a, b)
	case "$aba":
		return l.Binary(ir.Add, old, l.distance(a, b))
	case "$hadd", "$rhadd", "$hsub":
		v := l.Binary(pick(name == "$hsub", ir.Sub, ir.Add), l.doubled(a), l.doubled(b))
		if name == "$rhadd" {
			v = l.with(ir.Add, v, 1)
		}
		return l.narrowed(l.shift(l.rightShift(), v, 1))
	case "$qadd", "$qsub":
		return l.saturatingSum(a, b, name == "$qsub")
	case "sqdmulh", "sqrdmulh":
		product := l.Binary(ir.Mul, l.extend(a, 2*l.size, true), l.extend(b, 2*l.size, true))
		return l.saturate(l.shiftRounding(ir.ShrS, product, l.bitsOf(a)-1, name == "sqrdmulh"), true, true)
	case "sqneg", "sqabs":
		lowest := uint64(1) << (l.bitsOf(a) - 1)
		v := l.Select(l.Compare(ir.Eq, a, l.like(a, lowest)), l.like(a, lowest-1), l.Unary(ir.Neg, a))
		if name == "sqabs" {
			v = l.Select(l.negative(a), v, a)
		}
		return v
	case "$shl":
		return l.shiftEitherWay(a, l.Extract(1, b, 0))
	case "cmeq":
		return l.laneMask(ir.Eq, a, b)
	case "cmtst":
		return l.laneMask(ir.Ne, l.Binary(ir.And, a, b), l.like(a, 0))
	case "cmlt":
		return l.laneMask(ir.LtS, a, b)
	case "cmle":
		return l.laneMask(ir.LeS, a, b)
	case "cmgt":
		return l.laneMask(ir.LtS, b, a)
	case "cmge":
		return l.laneMask(ir.LeS, b, a)
	case "cmhi":
		return l.laneMask(ir.LtU, b, a)
	case "cmhs":
		return l.laneMask(ir.LeU, b, a)
	}
	return l.unary(a)
}

// resizedLane computes one lane of an instruction that widens or narrows, or returns ir.None.
func (l lifter) resizedLane(old, a, b ir.Val) ir.Val {
	sum := pick(l.is(13), ir.Sub, ir.Add)
	switch l.name {
	case "$addl+", "$addw+", "$subl+", "$subw+":
		return l.Binary(sum, l.doubled(a), l.doubled(b))
	case "$mull+":
		return l.Binary(ir.Mul, l.doubled(a), l.doubled(b))
	case "$mlal+", "$mlsl+":
		return l.Binary(pick(l.name == "$mlal+", ir.Add, ir.Sub), old, l.Binary(ir.Mul, l.doubled(a), l.doubled(b)))
	case "$abdl+", "$abal+":
		return l.accumulate(ir.Add, old, l.extend(l.distance(a, b), 2*l.size, false))
	case "addhn+", "raddhn+", "subhn+", "rsubhn+":
		return l.narrowed(l.shiftRounding(ir.ShrU, l.Binary(sum, a, b), 8*uint64(l.size), l.name[0] == 'r'))
	case "xtn+":
		return l.narrowed(a)
	case "$qxtn+":
		return l.saturate(a, l.signedLanes(), l.signedLanes())
	case "sqxtun+":
		return l.saturate(a, true, false)
	case "$xtl+":
		return l.doubled(a)
	}
	return ir.None
}

// shiftLane computes one lane of a shift by the immediate n, or returns ir.None.
func (l lifter) shiftLane(old, a ir.Val, n uint64) ir.Val {
	all := ir.Mask(l.size)
	switch l.name {
	case "shl":
		return l.shift(ir.Shl, a, n)
	case "$shll+", "shll+":
		return l.shift(ir.Shl, l.doubled(a), n)
	case "$shr", "$sra", "$rshr", "$rsra":
		return l.accumulate(ir.Add, old, l.shiftRounding(l.rightShift(), a, n, l.is(13)))
	case "sli":
		return l.Binary(ir.Or, l.with(ir.And, old, ^(all<<n)), l.shift(ir.Shl, a, n))
	case "sri":
		return l.Binary(ir.Or, l.with(ir.And, old, ^(all>>n)), l.shift(ir.ShrU, a, n))
	case "shrn+", "rshrn+":
		return l.narrowed(l.shiftRounding(ir.ShrU, a, n, l.is(11)))
	case "$qshrn+", "$qrshrn+":
		return l.saturate(l.shiftRounding(l.rightShift(), a, n, l.is(11)), l.signedLanes(), l.signedLanes())
	case "sqshrun+", "sqrshrun+":
		return l.saturate(l.shiftRounding(ir.ShrS, a, n, l.is(11)), true, false)
	}
	return ir.None
}

// shiftRounding shifts right. To round, it adds the last bit shifted out, which cannot overflow.
func (l lifter) shiftRounding(op ir.Op, v ir.Val, n uint64, rounds bool) ir.Val {
	shifted := l.shift(op, v, n)
	if !rounds {
		return shifted
	}
	return l.Binary(ir.Add, shifted, l.with(ir.And, l.shift(ir.ShrU, v, n-1), 1))
}

// shiftEitherWay shifts left by the signed byte n, so right when it is negative.
func (l lifter) shiftEitherWay(v, n ir.Val) ir.Val {
	width := l.bitsOf(v)
	by := func(op ir.Op, n ir.Val) ir.Val {
		return l.Select(l.Compare(ir.LtU, n, l.like(n, width)), l.Binary(op, v, l.with(ir.And, n, width-1)), l.shift(op, v, width))
	}
	return l.Select(l.negative(n), by(l.rightShift(), l.Unary(ir.Neg, n)), by(ir.Shl, n))
}

func (l lifter) distance(a, b ir.Val) ir.Val {
	less := l.Compare(pick(l.signedLanes(), ir.LtS, ir.LtU), a, b)
	return l.Select(less, l.Binary(ir.Sub, b, a), l.Binary(ir.Sub, a, b))
}

func (l lifter) saturatingSum(a, b ir.Val, subtracts bool) ir.Val {
	v, all := l.Binary(pick(subtracts, ir.Sub, ir.Add), a, b), ir.Mask(l.size)
	switch {
	case l.signedLanes():
		limit := l.Select(l.negative(a), l.like(a, all>>1+1), l.like(a, all>>1))
		return l.Select(l.Compare(pick(subtracts, ir.SubOverflow, ir.AddOverflow), a, b), limit, v)
	case subtracts:
		return l.Select(l.Compare(ir.LtU, a, b), l.like(a, 0), v)
	}
	return l.Select(l.Compare(ir.LtU, v, a), l.like(a, all), v)
}

// saturate narrows v to the element size, clamping it to what fits.
func (l lifter) saturate(v ir.Val, fromSigned, toSigned bool) ir.Val {
	lowest, highest := uint64(0), ir.Mask(l.size)
	if toSigned {
		lowest, highest = ^(highest >> 1), highest>>1
	}
	v = l.extreme(v, l.like(v, highest), false, fromSigned)
	if fromSigned {
		v = l.extreme(v, l.like(v, lowest), true, true)
	}
	return l.narrowed(v)
}

// combine applies the operation that a pairwise or reducing form is named after.
func (l lifter) combine(a, b ir.Val) ir.Val {
	name := l.name[:len(l.name)-1]
	switch {
	case l.isFloatOp():
		return l.floatLane(name, ir.None, a, b)
	case strings.HasSuffix(name, "l"):
		return l.Binary(ir.Add, l.doubled(a), l.doubled(b))
	}
	return l.integerLane(name, ir.None, a, b)
}

func (l lifter) pairwise() bool {
	if l.isFloatOp() && l.size == halfFloat {
		return false
	}
	dest, half := l.vectorOf(l.operands[0]), l.laneCount()/2
	var result lanes
	for n, o := range l.operands[1:] {
		source := l.vectorOf(o)
		for i := range half {
			result[n*half+i] = l.combine(source.lane(2*i), source.lane(2*i+1))
			if l.name == "$adalp" {
				result[i] = l.Binary(ir.Add, dest.lane(i), result[i])
			}
		}
	}
	l.setVector(dest.reg, result[:half*(len(l.operands)-1)])
	return true
}

// reduce combines all lanes in a tree, the order that the architecture gives for floats.
func (l lifter) reduce() bool {
	if l.isFloatOp() && l.size == halfFloat {
		return false
	}
	source, count := l.vector(l.reg(fieldN), l.size), l.laneCount()
	if l.operands[1].name == "twoN" {
		count = 2
	}
	var v lanes
	for i := range count {
		v[i] = source.lane(i)
	}
	for ; count > 1; count /= 2 {
		for i := range count / 2 {
			v[i] = l.combine(v[2*i], v[2*i+1])
		}
	}
	l.result(v[0])
	return true
}

// dot adds to each word the products of four pairs of bytes.
func (l lifter) dot() {
	dest, a, b := l.vectorOf(l.operands[0]), l.vectorOf(l.operands[1]), l.vectorOf(l.operands[2])
	var result lanes
	for i := range l.laneCount() {
		result[i] = dest.lane(i)
		for j := range 4 {
			var other ir.Val
			if b.fixed {
				other = l.Extract(1, b.lane(0), uint8(j))
			} else {
				other = b.lane(4*i + j)
			}
			product := l.Binary(ir.Mul, l.extend(a.lane(4*i+j), 4, l.signedLanes()), l.extend(other, 4, l.signedLanes()))
			result[i] = l.Binary(ir.Add, result[i], product)
		}
	}
	l.setVector(dest.reg, result[:l.laneCount()])
}
