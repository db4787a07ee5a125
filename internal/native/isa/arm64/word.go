package arm64

import "math/bits"

// word is an encoded instruction.
type word uint32

func (w word) bit(n uint8) uint32 { return uint32(w) >> n & 1 }

func (w word) is(n uint8) bool { return w.bit(n) != 0 }

func (w word) bits(high, low uint8) uint32 { return uint32(w) >> low & (1<<(high-low+1) - 1) }

func (w word) signedBits(high, low uint8) int64 {
	return int64(int32(w<<(31-high)) >> (31 - high + low))
}

func (w word) reg(field uint8) int { return int(w >> field & 31) }

// dataBits returns the width that an integer instruction works at.
func (w word) dataBits() uint32 { return 32 << w.bit(31) }

// elementField says where a form encodes the size of its elements.
type elementField uint8

const (
	elementB elementField = iota
	elementH
	elementS
	elementD
	elementQ
	elementSize
	elementSz
	elementHalfSz
	elementType
	elementIndexed
	elementImmh
	elementImm5
	elementAccess
	elementPair
	elementList
	elementLane
)

var elementNames = [...]string{
	"b", "h", "s", "d", "q", "size", "sz", "halfSz", "type", "indexed", "immh", "imm5", "access", "pair", "list", "lane",
}

// noElement stands for the logarithm of a reserved element size.
const noElement = 5

// log returns the base-2 logarithm of the element size.
func (e elementField) log(w word) uint32 {
	if e <= elementQ {
		return uint32(e)
	}
	return e.decode(w)
}

func (e elementField) decode(w word) uint32 {
	switch e {
	case elementSize:
		return w.bits(23, 22)
	case elementSz:
		return 2 + w.bit(22)
	case elementHalfSz:
		return 1 + w.bit(22)
	case elementType:
		return [...]uint32{2, 3, noElement, 1}[w.bits(23, 22)]
	case elementIndexed:
		return [...]uint32{1, 1, noElement, noElement, 2, 2, 3, noElement}[w.bits(23, 21)]
	case elementImmh:
		return min(uint32(bits.Len32(w.bits(22, 19))-1), noElement)
	case elementImm5:
		return min(uint32(bits.TrailingZeros32(w.bits(19, 16))), noElement)
	case elementAccess:
		return w.bits(31, 30) + 4*(w.bit(26)&w.bit(23))
	case elementPair:
		return 2 + w.bit(30)
	case elementList:
		return w.bits(11, 10)
	}
	switch scale := w.bits(15, 14); {
	case scale == 0, scale == 1 && !w.is(10), scale == 2 && w.bits(11, 10) == 0:
		return scale
	case scale == 2 && w.bits(12, 10) == 1:
		return 3
	}
	return noElement
}

// rule is a condition on an encoding that a mask cannot express.
type rule uint8

const (
	ruleNone rule = iota
	ruleBitmask
	ruleBeyondWide
	rulePlainWide
	ruleToTop
	ruleInserts
	ruleShiftsLeft
	ruleOneSource
	ruleExtension
	ruleConditional
	ruleSameWidth
	ruleUnshifted
	ruleDistinct
)

var ruleNames = [...]string{
	"", "bitmask", "beyondWide", "plainWide", "toTop", "inserts", "shiftsLeft",
	"oneSource", "extension", "conditional", "sameWidth", "unshifted", "distinct",
}

func (r rule) holds(w word) bool { return r == ruleNone || r.test(w) }

func (r rule) test(w word) bool {
	immr, imms := w.bits(21, 16), w.bits(15, 10)
	switch r {
	case ruleBitmask:
		return w.bitmask() != 0
	case ruleBeyondWide:
		v := w.bitmask()
		return w.reg(fieldD) == 31 || !fitsWide(v) && !fitsWide(^v&ones(w.dataBits()))
	case rulePlainWide:
		imm := w.bits(20, 5)
		return (imm != 0 || w.bits(22, 21) == 0) && (w.bits(31, 29) != 0 || imm != 0xffff)
	case ruleToTop:
		return imms == w.dataBits()-1
	case ruleInserts:
		return imms < immr
	case ruleShiftsLeft:
		return imms+1 == immr
	case ruleOneSource:
		return w.reg(fieldN) == w.reg(fieldM)
	case ruleExtension:
		return w.bits(12, 10) <= 4
	case ruleConditional:
		return w.reg(fieldN) == w.reg(fieldM) && w.bits(15, 13) != 7
	case ruleSameWidth:
		return w.is(23) || w.is(22) == w.is(31)
	case ruleDistinct:
		d, n, m := w.reg(fieldD), w.reg(fieldN), w.reg(fieldM)
		return d != n && d != m && n != m && d != 31 && n != 31 && (m != 31 || w.bits(23, 22) == 3)
	case ruleUnshifted:
		return bits.OnesCount32(w.bits(22, 16)) == 1
	}
	return true
}

// ones returns a mask of the n lowest bits.
func ones(n uint32) uint64 { return 1<<n - 1 }

// fitsWide reports whether one movz can make v.
func fitsWide(v uint64) bool { return v>>(bits.TrailingZeros64(v)&^15) <= 0xffff }

// repeat fills 64 bits with copies of the low n bits of v.
func repeat(v uint64, n uint32) uint64 {
	for ; n < 64; n *= 2 {
		v |= v << n
	}
	return v
}

// bitmask returns the immediate of a logical instruction, or 0 if it is reserved.
func (w word) bitmask() uint64 {
	length := bits.Len32(w.bit(22)<<6 | ^w.bits(15, 10)&63)
	if length < 2 {
		return 0
	}
	period := uint32(1) << (length - 1)
	set := w.bits(15, 10)&(period-1) + 1
	if set == period || period > w.dataBits() {
		return 0
	}
	return bits.RotateLeft64(repeat(ones(set), period), -int(w.bits(21, 16))) & ones(w.dataBits())
}
