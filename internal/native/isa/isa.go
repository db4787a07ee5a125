// Package isa is what the rest of the engine knows of an instruction set. Each
// architecture implements Arch in a package of its own, and nothing above
// asks which one it was given.
package isa

import "rea/internal/native/ir"

// Arch decodes, prints and lifts one instruction set. Every method reads the
// instruction at the start of code, which is loaded at addr, accepts any
// bytes, and is safe for concurrent use.
type Arch interface {
	// Machine describes the registers and calling conventions.
	Machine() *Machine
	// Decode fills in what analysis needs, without allocating. It reports
	// false for an invalid or truncated instruction.
	Decode(code []byte, addr uint64, inst *Inst) bool
	// Format returns the assembly text. Addresses are printed through name,
	// which may be nil, and which returns "" for an address with no name.
	Format(code []byte, addr uint64, name func(addr uint64) string) Text
	// Lift appends the meaning of the instruction to out. It reports false,
	// and appends nothing, exactly when Decode does.
	Lift(code []byte, addr uint64, out *ir.Code) bool
}

// Text is one instruction as a person reads it.
type Text struct {
	Mnemonic string
	Operands string
}

// Flow is where control goes after an instruction.
type Flow uint8

// The kinds of flow. Jump, Branch and Call have a Target.
const (
	Next Flow = iota
	Jump
	Branch
	Call
	JumpIndirect
	CallIndirect
	Return
	Trap
)

// Traits are hints for telling code from data and for finding where functions start.
type Traits uint8

// The traits.
const (
	Padding  Traits = 1 << iota // what linkers put between functions: nop, int3, udf
	Landing                     // marks the target of an indirect transfer: endbr, bti, paciasp
	Prologue                    // typical of a function's first instructions
	Unusual                     // compilers do not emit it in ordinary programs
	HasImm                      // Inst.Imm is set
)

// Use is what an instruction does with the address that it forms.
type Use uint8

// The uses.
const (
	NoUse     Use = iota
	TakeAddr      // Dest = the address: lea, adr, add of an immediate, a register copy
	TakePage      // Dest = a page that a later instruction completes: adrp
	Read          // an indirect jump or call reads its destination too
	Write         // memory is written
	ReadWrite     // memory is read and written
)

// Operand is the address Base+Disp that an instruction forms. With no Base
// it is absolute; addressing relative to the program counter is already resolved.
type Operand struct {
	Disp    int64
	Use     Use
	Base    ir.Reg // or ir.NoReg
	Size    uint8  // bytes accessed, or 0 when unknown
	Indexed bool   // a further register is added, so Base+Disp starts a table
}

// Inst is the summary of an instruction that whole-program analysis works on.
type Inst struct {
	Target  uint64
	Imm     uint64 // an immediate that may be an address or a length
	Operand Operand
	Writes  uint32 // bit r is set for each general register r that may change
	Len     uint8
	Flow    Flow
	Traits  Traits
	// Dest receives the address of TakeAddr and TakePage, the value of a
	// plain load, or the Imm of a plain move. Otherwise it is ir.NoReg.
	Dest ir.Reg
	// Via holds the destination of an indirect jump or call through a
	// register. Otherwise it is ir.NoReg.
	Via ir.Reg
}
