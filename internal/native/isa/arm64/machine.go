// Package arm64 decodes, prints and lifts the A64 instruction set.
//
// One table of instruction forms (the forms folder) drives all three, so they
// cannot disagree about what a word is.
package arm64

import (
	"strconv"
	"sync"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// The general registers have the numbers that instructions give them.
const (
	X0 ir.Reg = iota
	X1
	X2
	X3
	X4
	X5
	X6
	X7
	X8
	X9
	X10
	X11
	X12
	X13
	X14
	X15
	X16
	X17
	X18
	X19
	X20
	X21
	X22
	X23
	X24
	X25
	X26
	X27
	X28
	X29
	X30
	SP
	// V0 is the first of 64 vector halves: see Low and High.
	V0
)

// The flags and the thread pointers.
const (
	FlagN ir.Reg = V0 + 64 + iota
	FlagZ
	FlagC
	FlagV
	TPIDR   // the thread pointer of ELF systems
	TPIDRRO // the thread pointer of Apple's systems
	numRegisters
)

// Low returns the lower 8 bytes of vector register n.
func Low(n int) ir.Reg { return V0 + ir.Reg(2*n) }

// High returns the upper 8 bytes of vector register n.
func High(n int) ir.Reg { return Low(n) + 1 }

type arch struct{ *table }

// New returns the arm64 architecture.
func New() isa.Arch { return arch{loadTable()} }

// Machine implements isa.Arch.
func (arch) Machine() *isa.Machine { return machine() }

var machine = sync.OnceValue(func() *isa.Machine {
	standard := isa.Convention{
		Name:           "aapcs64",
		IntArgs:        generals(X0, X7),
		FloatArgs:      floats(0, 7),
		IntResults:     generals(X0, X1),
		FloatResults:   floats(0, 3),
		Preserved:      append(generals(X19, X29), floats(8, 15)...),
		IndirectResult: X8,
		FloatCount:     ir.NoReg,
	}
	apple := standard
	apple.Name, apple.VariadicOnStack, apple.PackedStack = "apple", true, true
	golang := isa.Convention{
		Name:           "go",
		IntArgs:        generals(X0, X15),
		FloatArgs:      floats(0, 15),
		IntResults:     generals(X0, X15),
		FloatResults:   floats(0, 15),
		Preserved:      generals(X28, X29),
		IndirectResult: ir.NoReg,
		FloatCount:     ir.NoReg,
		StackArgs:      8, // the caller keeps its own return address at the stack pointer
		PackedStack:    true,
	}
	return &isa.Machine{
		Name: "arm64", PtrSize: 8, Align: 4,
		Registers: registers(),
		SP:        SP, FP: X29, Link: X30,
		ThreadPointers: []ir.Reg{TPIDR, TPIDRRO},
		Conventions:    []isa.Convention{standard, apple, golang},
	}
})

func registers() []isa.Register {
	all := make([]isa.Register, numRegisters)
	for n := range 32 {
		number := strconv.Itoa(n)
		all[n] = isa.Register{Name: "x" + number, Size: 8, Class: isa.General}
		all[Low(n)] = isa.Register{Name: "v" + number, Size: 8, Class: isa.Vector}
		all[High(n)] = isa.Register{Name: "v" + number + "_hi", Size: 8, Class: isa.Vector}
	}
	all[SP].Name = "sp"
	for i, name := range [...]string{"nf", "zf", "cf", "vf"} {
		all[int(FlagN)+i] = isa.Register{Name: name, Size: 1, Class: isa.Flag}
	}
	all[TPIDR] = isa.Register{Name: "tpidr_el0", Size: 8, Class: isa.Special}
	all[TPIDRRO] = isa.Register{Name: "tpidrro_el0", Size: 8, Class: isa.Special}
	return all
}

func generals(first, last ir.Reg) (regs []ir.Reg) {
	for r := first; r <= last; r++ {
		regs = append(regs, r)
	}
	return regs
}

func floats(first, last int) (regs []ir.Reg) {
	for n := first; n <= last; n++ {
		regs = append(regs, Low(n))
	}
	return regs
}
