package x86

import (
	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// encoding is the family of prefix that introduces an instruction.
type encoding uint8

const (
	legacy encoding = iota
	vex             // also XOP, which has maps of its own
	evex
)

// An opcode space is an encoding with one of its opcode maps.
const (
	spaceVEX  = 3  // plus maps 1 to 3
	spaceEVEX = 6  // plus maps 1 to 6
	spaceXOP  = 5  // plus maps 8 to 10
	numSpaces = 16 // the first four are the legacy maps
)

// Beyond its opcode, a form is chosen by a key: the ModRM byte and these bits.
const (
	keyRegField   = 7 << 3
	keyIsReg      = 1 << 8
	keyPrefixAt   = 9 // two bits: none, 66, f3, f2
	keyW          = 1 << 11
	keyLengthAt   = 12 // two bits: 128, 256, 512
	keyOpSize     = 1 << 14
	keyRexB       = 1 << 15
	keyAddrSize   = 1 << 16
	keyImpossible = 1 << 31
)

// spec is one operand of a form, in the notation that parse.go describes.
type spec struct {
	kind, size  byte
	read, write bool
}

// role marks the forms whose summary depends on their operands.
type role uint8

const (
	roleNone role = iota
	roleLea
	roleMov
	roleAdd
	roleSub
	roleCmp
	rolePush
	roleNop
	roleInt
	roleString
	roleIndirect
)

// The fields of an instruction that may name a general register that it writes.
const (
	writesReg = 1 << iota
	writesRM
	writesVVVV
	writesByte // the registers are bytes, so 4 to 7 may be ah to bh
)

// form is one encoding of one instruction.
type form struct {
	mask, match uint32 // it applies when key&mask == match
	writes      uint32 // general registers that it always writes
	next        uint16 // the next form of the same opcode, or 0
	modRM       bool
	imm         byte // size letter of the immediate, or 0
	secondImm   bool
	relative    bool
	moffs       bool
	fields      uint8
	memSize     byte
	memUse      isa.Use
	flow        isa.Flow
	traits      isa.Traits
	role        role
	lockable    bool
	usesVVVV    bool
	vsib        bool
	packs       bool // it compresses or expands, so displacements count elements
	element     byte // size letter of those elements
	forceReg    bool // the mod field is ignored
	enc         encoding
	cond        uint8
	pure        bool
	x87         bool
	vector      bool
	nargs       uint8
	id          uint16
	args        [4]spec
	name        string // as printed
	stem        string // without the v of AVX or a condition: what the lifter knows it by
	implicit    *implicit
}

// implicit lists the registers that an instruction uses without naming them.
type implicit struct {
	reads, writes []ir.Reg
}

// table finds the forms of one mode.
type table struct {
	// first is the first form to try, by opcode space, opcode and ModRM reg
	// field. Form 0 matches nothing.
	first [numSpaces][256][8]uint16
	forms []form
}

// summarise derives from the operands what decoding needs.
func (f *form) summarise() {
	for _, s := range f.args[:f.nargs] {
		f.noteEncoding(s)
		f.noteAccess(s)
	}
	if f.role == roleNone {
		f.role = roleOf(f)
	}
	if f.role == roleNop {
		f.memUse = isa.NoUse
	}
}

func (f *form) noteEncoding(s spec) {
	switch s.kind {
	case 'M', 'X':
		f.modRM = true
		f.vsib = s.kind == 'X'
		f.require(keyIsReg, 0)
	case 'R', 'U', 'N', 'F', 'u', 'y':
		f.modRM = true
		if !f.forceReg {
			f.require(keyIsReg, keyIsReg)
		}
	case 'E', 'G', 'V', 'W', 'P', 'Q', 'S', 'C', 'D', 'K', 'k', 'Y':
		f.modRM = true
	case 'H', 'B', 'h', 't':
		f.usesVVVV = true
	case 'I', 'J':
		f.imm, f.relative = s.size, s.kind == 'J'
	case 'L':
		f.imm = 'b'
	case 'i':
		f.secondImm = true
	case 'O':
		f.moffs = true
	}
}

func (f *form) noteAccess(s spec) {
	switch s.kind {
	case 'E', 'M', 'W', 'Q', 'O', 'k', 'X':
		f.memSize, f.memUse = s.size, isa.Read
		if s.kind == 'X' {
			f.memSize = 'n'
		}
		if s.write && s.read {
			f.memUse = isa.ReadWrite
		} else if s.write {
			f.memUse = isa.Write
		}
	}
	if !s.write {
		return
	}
	switch s.kind {
	case 'G':
		f.fields |= writesReg
	case 'E', 'R', 'Z':
		f.fields |= writesRM
	case 'B':
		f.fields |= writesVVVV
	case 'A':
		f.writes |= 1 << RAX
	}
	if s.size == 'b' {
		f.fields |= writesByte
	}
}

func (f *form) require(mask, match uint32) {
	f.mask |= mask
	f.match |= match
}

func roleOf(f *form) role {
	if f.flow == isa.JumpIndirect || f.flow == isa.CallIndirect {
		return roleIndirect
	}
	if f.traits&isa.Unusual != 0 && f.name != "nop" {
		return roleNone
	}
	switch f.name {
	case "lea":
		return roleLea
	case "mov":
		return roleMov
	case "add":
		return roleAdd
	case "sub":
		return roleSub
	case "cmp":
		return roleCmp
	case "push":
		return rolePush
	case "nop":
		return roleNop
	case "int":
		return roleInt
	}
	return roleNone
}
