package isa

import "rea/internal/native/ir"

// Class is what a register is for.
type Class uint8

// The classes of register.
const (
	General Class = iota
	Vector        // 8 bytes of a floating-point or vector register
	Flag          // a boolean
	Special       // thread pointers and control registers
)

// Register describes one ir.Reg.
type Register struct {
	Name  string
	Size  uint8
	Class Class
}

// Machine is the data that describes an architecture.
type Machine struct {
	Name      string // x86_64, x86 or arm64
	PtrSize   uint8
	Align     uint8      // of instructions
	Registers []Register // indexed by ir.Reg; the general ones come first, and are at most 32
	SP        ir.Reg
	FP        ir.Reg
	Link      ir.Reg // holds the return address, or ir.NoReg when it is on the stack
	// ThreadPointers hold the bases of thread-local storage.
	ThreadPointers []ir.Reg
	// Conventions lists the calling conventions in use.
	Conventions []Convention
}

// Convention is a calling convention. A floating-point register is named by
// the ir.Reg of its low 8 bytes.
type Convention struct {
	Name         string // sysv, win64, aapcs64, apple, cdecl, stdcall, fastcall, thiscall or go
	IntArgs      []ir.Reg
	FloatArgs    []ir.Reg
	IntResults   []ir.Reg
	FloatResults []ir.Reg
	Preserved    []ir.Reg // what a callee must not change, apart from the stack pointer
	// LongResults has the register that returns a long double, where that type is passed on the stack in 16 bytes.
	LongResults []ir.Reg
	// IndirectResult carries the address for a large result when it is not
	// the first argument. Otherwise it is ir.NoReg.
	IndirectResult ir.Reg
	// FloatCount tells a variadic callee how many FloatArgs are used, or is ir.NoReg.
	FloatCount ir.Reg
	// StackArgs is the offset of the first stack argument from the stack
	// pointer at the callee's entry: past the return address and any home area.
	StackArgs int64
	// SharedSlots means that argument n takes IntArgs[n] or FloatArgs[n], never both.
	SharedSlots bool
	// VariadicOnStack means that variable arguments never travel in registers.
	VariadicOnStack bool
	// PackedStack means that stack arguments take their own size, not a whole slot.
	PackedStack bool
	// CalleePops means that the callee removes its stack arguments.
	CalleePops bool
}

// Convention returns the convention called name, or nil.
func (m *Machine) Convention(name string) *Convention {
	for i := range m.Conventions {
		if m.Conventions[i].Name == name {
			return &m.Conventions[i]
		}
	}
	return nil
}
