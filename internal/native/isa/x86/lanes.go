package x86

import "rea/internal/native/ir"

// source is a vector operand that is read a lane at a time, so that memory is
// loaded in the size of its elements.
type source struct {
	operand
	parts [vectorParts]ir.Val // the registers read so far
}

func (l *lifter) vectorOf(o operand) source {
	return source{o, [vectorParts]ir.Val{ir.None, ir.None, ir.None, ir.None}}
}

func (l *lifter) vectorAt(i int) source { return l.vectorOf(l.operand(i)) }

func (o operand) part(n int) ir.Reg {
	switch o.class {
	case mmx:
		return MM0 + ir.Reg(o.n)
	case opmask:
		return K0 + ir.Reg(o.n)
	}
	return XMM(int(o.n), n)
}

// lane returns element i, of size bytes.
func (s *source) lane(l *lifter, size uint8, i int) ir.Val {
	at := i * int(size)
	switch s.class {
	case memory:
		return l.c.Load(size, l.address(at))
	case general:
		return l.get(ir.Reg(s.n), size)
	}
	if s.parts[at/8] == ir.None {
		s.parts[at/8] = l.c.Get(s.part(at/8), 8)
	}
	return l.c.Extract(size, s.parts[at/8], uint8(at%8))
}

// lanes is a result, from its lowest element up. Elements may differ in size.
type lanes struct {
	vals [32]ir.Val
	n    int
}

func (v *lanes) add(x ir.Val) {
	v.vals[v.n] = x
	v.n++
}

// store writes v to an operand. What v does not fill of an xmm register is
// cleared, as is the rest of the ymm register by an AVX instruction.
func (l *lifter) store(o operand, v *lanes) {
	at, part := 0, ir.None
	for i, x := range v.vals[:v.n] {
		switch {
		case o.class == memory:
			l.c.Store(l.address(at), x)
		case at%8 == 0:
			part = l.c.Convert(ir.ZeroExt, 8, x)
		default:
			part = l.c.Insert(part, x, uint8(at%8))
		}
		at += int(l.c.Size(x))
		if o.class != memory && (at%8 == 0 || i == v.n-1) {
			l.c.Set(o.part((at-1)/8), part)
		}
	}
	l.clearFrom(o, (at+7)/8)
}

func (l *lifter) clearFrom(o operand, part int) {
	end := vectorParts
	if l.enc == legacy {
		end = 2
	}
	for ; o.class == vector && part < end; part++ {
		l.c.Set(o.part(part), l.c.Const(8, 0))
	}
}

// laneCount is how many elements of size bytes fill the destination.
func (l *lifter) laneCount(size uint8) int { return int(l.operand(0).size / size) }

// fill writes n elements to the destination.
func (l *lifter) fill(n int, element func(i int) ir.Val) {
	var v lanes
	for i := range n {
		v.add(element(i))
	}
	l.store(l.operand(0), &v)
}

// pairwise fills the destination from the same lanes of operands 1 and 2.
func (l *lifter) pairwise(size uint8, f func(a, b ir.Val) ir.Val) {
	a, b := l.vectorAt(1), l.vectorAt(2)
	l.fill(l.laneCount(size), func(i int) ir.Val { return f(a.lane(l, size, i), b.lane(l, size, i)) })
}

// lanewise fills the destination from the same lanes of operand 1.
func (l *lifter) lanewise(size uint8, f func(a ir.Val) ir.Val) {
	a := l.vectorAt(1)
	l.fill(l.laneCount(size), func(i int) ir.Val { return f(a.lane(l, size, i)) })
}

// replaceLane makes the destination a copy of operand from with one element replaced by x.
func (l *lifter) replaceLane(from, i int, x ir.Val) {
	dst, rest := l.operand(0), l.vectorAt(from)
	at := i * int(l.c.Size(x))
	if l.c.Size(x) < 8 {
		x = l.c.Insert(rest.lane(l, 8, at/8), x, uint8(at%8))
	}
	l.c.Set(dst.part(at/8), x)
	if other := 1 - at/8; !dst.sameRegister(rest.operand) {
		l.c.Set(dst.part(other), rest.lane(l, 8, other))
	}
	l.clearFrom(dst, 2)
}

// lowest returns the first element of operand i.
func (l *lifter) lowest(i int, size uint8) ir.Val {
	s := l.vectorAt(i)
	return s.lane(l, size, 0)
}

// maskOf makes a lane of ones when cond holds.
func (l *lifter) maskOf(cond ir.Val, size uint8) ir.Val {
	return l.c.Select(cond, l.c.Const(size, ^uint64(0)), l.c.Const(size, 0))
}

// elementSize reads the letter by which a name gives the size of integer elements.
func elementSize(letter byte) uint8 { return fixedSizes[letter] }
