package arm64

import (
	"strings"

	"rea/internal/native/ir"
)

// lanes has room for the elements of any vector.
type lanes [16]ir.Val

// vector reads the lanes of a register, fetching each half once, when first needed.
type vector struct {
	code   *ir.Code
	halves [2]ir.Val
	reg    int
	size   uint8
	first  int  // the lane that index 0 means
	fixed  bool // every index means that lane
}

func (l lifter) vector(reg int, size uint8) vector {
	return vector{code: l.Code, halves: [2]ir.Val{ir.None, ir.None}, reg: reg % 32, size: size}
}

func (l lifter) vectorOf(o operand) vector {
	v := l.vector(l.number(o), l.width(o))
	switch {
	case o.isElement():
		v.first, v.fixed = l.elementIndex(o), true
	case o.kind == 'V' && l.usesUpperHalf():
		v.first = 8 / int(l.size)
	}
	return v
}

func (v *vector) half(n int) ir.Val {
	if v.halves[n] == ir.None {
		v.halves[n] = v.code.Get(Low(v.reg)+ir.Reg(n), 8)
	}
	return v.halves[n]
}

func (v *vector) lane(i int) ir.Val {
	at := pick(v.fixed, v.first, v.first+i) * int(v.size)
	return v.code.Extract(v.size, v.half(at/8), uint8(at%8))
}

// changesWidth reports whether the form widens or narrows half a register.
func (in inst) changesWidth() bool { return strings.HasSuffix(in.name, "+") }

func (in inst) usesUpperHalf() bool { return in.changesWidth() && in.is(30) && !in.scalar }

// narrowsUpward reports whether the result goes to the upper half and leaves the lower.
func (in inst) narrowsUpward() bool { return in.usesUpperHalf() && in.operands[0].kind == 'V' }

// laneCount returns how many elements the result has.
func (in inst) laneCount() int {
	switch {
	case in.scalar:
		return 1
	case in.changesWidth():
		return 8 / int(in.size)
	}
	return 8 << in.bit(30) / int(in.size)
}

// setHalves writes a whole vector register; an upper half of ir.None is zero.
func (l lifter) setHalves(n int, low, high ir.Val) {
	l.Set(Low(n), low)
	if high == ir.None {
		high = l.Const(8, 0)
	}
	l.Set(High(n), high)
}

// pack joins the elements that fill at most one half.
func (l lifter) pack(elements []ir.Val) ir.Val {
	half := l.widen(elements[0])
	for i, v := range elements[1:] {
		half = l.Insert(half, v, uint8(i+1)*l.Size(v))
	}
	return half
}

// setVector writes elements to register n and clears the rest of it.
func (l lifter) setVector(n int, elements []ir.Val) {
	perHalf := 8 / int(l.Size(elements[0]))
	if len(elements) <= perHalf {
		l.setHalves(n, l.pack(elements), ir.None)
		return
	}
	l.setHalves(n, l.pack(elements[:perHalf]), l.pack(elements[perHalf:]))
}

// setLane writes one element of register n and keeps the others.
func (l lifter) setLane(n, index int, v ir.Val) {
	at := index * int(l.Size(v))
	half := Low(n) + ir.Reg(at/8)
	if l.Size(v) < 8 {
		v = l.Insert(l.Get(half, 8), v, uint8(at%8))
	}
	l.Set(half, v)
}

// fill writes v to every lane of register n.
func (l lifter) fill(n int, v ir.Val) {
	copies := [8]ir.Val{v, v, v, v, v, v, v, v}
	half := l.pack(copies[:8/l.Size(v)])
	l.setHalves(n, half, pick(l.is(30), half, ir.None))
}
