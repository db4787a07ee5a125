package arm64

import (
	"encoding/binary"

	"rea/internal/native/isa"
)

// class says how Decode summarises a form and which part of the lifter handles it.
type class uint8

const (
	classReserved class = iota
	classInteger
	classMove     // copies a register
	classConstant // sets a register to an immediate
	classOffset   // adds or subtracts an immediate
	classAdr
	classPage

	classJump
	classCall
	classBranch
	classJumpVia
	classCallVia
	classReturn
	classTrap

	classLoad
	classStore
	classExclusive
	classSwap // compare and swap
	classAtomic
	classPrefetch
	classTag
	classStructure
	classLane
	classReplicate
	classBulk // copies or fills memory

	classConvert // between general and floating-point registers
	classFloat
	classVector // each lane of the result depends on the same lane of the sources
	classBitwise
	classPairwise
	classReduce
	classDot
	classCopy
	classPermute

	classHint       // has no effect on what a program computes
	classOpaque     // a pure intrinsic
	classFlags      // a pure intrinsic that also reads and writes the flags
	classSystem     // an intrinsic with effects
	classSupervisor // a call to the system
	classSVE
)

var classNames = [...]string{
	"reserved", "integer", "move", "constant", "offset", "adr", "page",
	"jump", "call", "branch", "jumpVia", "callVia", "return", "trap",
	"load", "store", "exclusive", "swap", "atomic", "prefetch", "tag", "structure", "lane", "replicate", "bulk",
	"convert", "float", "vector", "bitwise", "pairwise", "reduce", "dot", "copy", "permute",
	"hint", "opaque", "flags", "system", "supervisor", "sve",
}

// The positions of the register fields.
const (
	fieldD = 0
	fieldN = 5
	fieldA = 10
	fieldM = 16
)

// operand is one operand of a form. A register has a kind, a letter:
//
//	R  general, 64 bits wide if bit 31 is set     P  the same, with 31 meaning sp
//	X  general, 64 bits                           Y  the same, with 31 meaning sp
//	W  general, 32 bits                           T  general, 64 bits if bit 30 is set
//	Z  general, as wide as the element needs
//	F  scalar of the element's size               G  scalar of twice that
//	V  vector of elements                         L  whole vector of doubled elements
//	U  as long as V, of doubled elements          H  as many halved elements as V has
//	B  as long as V, of bytes                     v  vector with the arrangement in its name
//	I, J, E  the element that imm5, imm4 or H:L:M selects     K  the upper half
//	C  like E, of a halved element                Q  like E, read as four bytes
//	h, s, d, q  scalar of a fixed size            z, p  SVE vector and predicate
//
// Any other operand has kind 0 and is known by name: #name and %name are
// immediates printed in hexadecimal and decimal, and 'text is literal.
type operand struct {
	name  string
	kind  byte
	field uint8
}

func (o operand) isGeneral() bool {
	switch o.kind {
	case 'R', 'P', 'X', 'Y', 'W', 'T', 'Z':
		return true
	}
	return false
}

func (o operand) isVector() bool {
	return o.kind != 0 && o.kind != 'p' && o.kind != 'z' && !o.isGeneral()
}

// isElement reports whether o is one lane of a vector.
func (o operand) isElement() bool {
	switch o.kind {
	case 'I', 'J', 'K', 'E', 'C', 'Q':
		return true
	}
	return false
}

// form is a set of encodings with one mnemonic and one shape of operands.
type form struct {
	mask, value uint32
	// name is the mnemonic. In it, $ stands for s or u, + for the 2 that
	// selects upper halves, * for an access size, & for a memory ordering
	// and ^ for a condition.
	name     string
	operands []operand
	outputs  []operand // the part of operands that is written
	rules    [2]rule
	class    class
	element  elementField
	mode     addressMode
	shapes   uint16 // bit 2*log2(element size)+Q is set for each valid arrangement
	regs     uint8  // how many registers go to or from memory
	traits   isa.Traits
	scalar   bool // vector operands have one lane
	signed   bool // a load extends the sign
	tests    bool // an SVE instruction sets the flags
	updates  bool // the destination is an input too
}

// inst is one instruction, matched to its form.
type inst struct {
	*form
	word
	size uint8 // of an element, in bytes
	addr uint64
}

// match finds the form of the instruction at the start of code.
func (t *table) match(code []byte, addr uint64) (inst, bool) {
	if len(code) < 4 {
		return inst{}, false
	}
	w := word(binary.LittleEndian.Uint32(code))
	key := w >> keyShift
	for _, e := range t.entries[t.starts[key]:t.starts[key+1]] {
		if uint32(w)&e.mask != e.value {
			continue
		}
		f := &t.forms[e.form]
		log := f.element.log(w)
		if f.shapes>>(2*log+w.bit(30))&1 != 0 && f.rules[0].holds(w) && f.rules[1].holds(w) {
			return inst{f, w, 1 << log, addr}, f.class != classReserved
		}
	}
	return inst{}, false
}

// number returns the number of register operand o.
func (in inst) number(o operand) int {
	if o.kind == 'E' && in.size == 2 || o.kind == 'C' {
		return int(in.bits(19, 16))
	}
	return in.reg(o.field)
}

// isZero reports whether o is the zero register.
func (in inst) isZero(o operand) bool {
	return in.reg(o.field) == 31 && o.kind != 'P' && o.kind != 'Y'
}

// width returns the size in bytes of a register operand, or of each of its elements.
func (in inst) width(o operand) uint8 {
	switch o.kind {
	case 'R', 'P':
		return 4 << in.bit(31)
	case 'T':
		return 4 << in.bit(30)
	case 'Z':
		return max(4, in.size)
	case 'G', 'L', 'U':
		return 2 * in.size
	case 'H', 'C':
		return in.size / 2
	case 'B':
		return 1
	case 'h':
		return 2
	case 'W', 's':
		return 4
	case 'X', 'Y', 'd':
		return 8
	case 'q':
		return 16
	}
	return in.size
}

// length returns how many bytes of its register a vector operand spans, from the lowest.
func (in inst) length(o operand) uint8 {
	switch o.kind {
	case 'F', 'G', 'h', 's', 'd', 'q':
		return in.width(o)
	case 'V', 'U', 'B', 'L':
		if in.scalar {
			return in.width(o)
		}
		if o.kind != 'L' {
			return 8 << in.bit(30)
		}
	case 'H':
		return 4 << in.bit(30)
	}
	return 16
}

// Form is a set of encodings that share a mnemonic: the words w with
// w&Mask == Value, less those that are invalid or belong to an earlier Form.
type Form struct {
	Mask, Value uint32
}

// Forms lists every form, for checks that want instructions of each kind.
func Forms() []Form {
	var all []Form
	for _, f := range loadTable().forms {
		if f.class != classReserved {
			all = append(all, Form{f.mask, f.value})
		}
	}
	return all
}
