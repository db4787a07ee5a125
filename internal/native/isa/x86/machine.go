// Package x86 decodes, prints and lifts x86-64 and 32-bit x86. One table of
// instruction forms, in the forms folder, drives all three.
package x86

import (
	"strconv"
	"sync"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// The registers. Both modes use the same numbers: in 32-bit code RAX is eax,
// and R8 to R15 are never used.
const (
	RAX ir.Reg = iota
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
	CF
	PF
	ZF
	SF
	OF
	FSBase
	GSBase
	FPUControl // the x87 control word
	FPUStatus  // the condition codes of the x87 status word
	ST0        // the x87 stack, as doubles; a push or pop moves all eight
	MM0        = ST0 + 8
	K0         = MM0 + 8
	XMM0       = K0 + 8 // see XMM

	numVectors   = 32
	vectorParts  = 4
	numRegisters = int(XMM0) + numVectors*vectorParts
)

// XMM returns 8 bytes of vector register n: parts 0 and 1 are xmm, and 2 and
// 3 the upper half of ymm. The upper half of zmm has no register.
func XMM(n, part int) ir.Reg { return XMM0 + ir.Reg(n*vectorParts+part) }

// arch is one of the two modes.
type arch struct {
	long    bool
	ptrSize uint8
	table   *table
	machine *isa.Machine
}

var (
	amd64 = sync.OnceValue(func() *arch { return &arch{true, 8, buildTable(true), machine64()} })
	i386  = sync.OnceValue(func() *arch { return &arch{false, 4, buildTable(false), machine32()} })
)

// AMD64 returns the x86-64 instruction set.
func AMD64() isa.Arch { return amd64() }

// I386 returns the 32-bit x86 instruction set.
func I386() isa.Arch { return i386() }

func (a *arch) Machine() *isa.Machine { return a.machine }

func machine64() *isa.Machine {
	m := newMachine("x86_64", 8)
	goRegs := []ir.Reg{RAX, RBX, RCX, RDI, RSI, R8, R9, R10, R11}
	winSaved := []ir.Reg{RBX, RBP, RSI, RDI, R12, R13, R14, R15}
	for n := 6; n < 16; n++ {
		winSaved = append(winSaved, XMM(n, 0), XMM(n, 1))
	}
	m.Conventions = []isa.Convention{{
		Name:    "sysv",
		IntArgs: []ir.Reg{RDI, RSI, RDX, RCX, R8, R9}, FloatArgs: firstVectors(8),
		IntResults: []ir.Reg{RAX, RDX}, FloatResults: firstVectors(2), LongResults: []ir.Reg{ST0},
		Preserved:      []ir.Reg{RBX, RBP, R12, R13, R14, R15},
		IndirectResult: ir.NoReg, FloatCount: RAX, StackArgs: 8,
	}, {
		Name:    "win64",
		IntArgs: []ir.Reg{RCX, RDX, R8, R9}, FloatArgs: firstVectors(4),
		IntResults: []ir.Reg{RAX, RDX}, FloatResults: firstVectors(1),
		Preserved:      winSaved,
		IndirectResult: ir.NoReg, FloatCount: ir.NoReg, StackArgs: 40, SharedSlots: true,
	}, {
		Name:    "go",
		IntArgs: goRegs, FloatArgs: firstVectors(15),
		IntResults: goRegs, FloatResults: firstVectors(15),
		Preserved:      []ir.Reg{RBP, R14, XMM(15, 0), XMM(15, 1)},
		IndirectResult: ir.NoReg, FloatCount: ir.NoReg, StackArgs: 8, PackedStack: true,
	}}
	return m
}

func machine32() *isa.Machine {
	m := newMachine("x86", 4)
	c := func(name string, calleePops bool, args ...ir.Reg) isa.Convention {
		return isa.Convention{
			Name: name, IntArgs: args, CalleePops: calleePops,
			IntResults: []ir.Reg{RAX, RDX}, FloatResults: []ir.Reg{ST0},
			Preserved:      []ir.Reg{RBX, RBP, RSI, RDI},
			IndirectResult: ir.NoReg, FloatCount: ir.NoReg, StackArgs: 4, VariadicOnStack: true,
		}
	}
	m.Conventions = []isa.Convention{
		c("cdecl", false), c("stdcall", true), c("fastcall", true, RCX, RDX), c("thiscall", true, RCX),
		{Name: "go", IndirectResult: ir.NoReg, FloatCount: ir.NoReg, StackArgs: 4, PackedStack: true},
	}
	return m
}

func firstVectors(n int) []ir.Reg {
	regs := make([]ir.Reg, n)
	for i := range regs {
		regs[i] = XMM(i, 0)
	}
	return regs
}

func newMachine(name string, ptrSize uint8) *isa.Machine {
	regs := make([]isa.Register, 0, numRegisters)
	add := func(size uint8, class isa.Class, names ...string) {
		for _, name := range names {
			regs = append(regs, isa.Register{Name: name, Size: size, Class: class})
		}
	}
	addEight := func(class isa.Class, stem string) {
		for n := range 8 {
			add(8, class, stem+strconv.Itoa(n))
		}
	}
	for n := range uint8(16) {
		add(ptrSize, isa.General, generalName(n, ptrSize))
	}
	add(1, isa.Flag, "cf", "pf", "zf", "sf", "of")
	add(ptrSize, isa.Special, "fs_base", "gs_base")
	add(2, isa.Special, "fpu_control", "fpu_status")
	addEight(isa.Vector, "st")
	addEight(isa.Vector, "mm")
	addEight(isa.Vector, "k")
	for n := range numVectors {
		s := strconv.Itoa(n)
		add(8, isa.Vector, "xmm"+s, "xmm"+s+"_hi", "ymm"+s+"_2", "ymm"+s+"_3")
	}
	return &isa.Machine{
		Name: name, PtrSize: ptrSize, Align: 1, Registers: regs,
		SP: RSP, FP: RBP, Link: ir.NoReg, ThreadPointers: []ir.Reg{FSBase, GSBase},
	}
}

var generalNames = [9][16]string{
	1: {"al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil", "r8b", "r9b", "r10b", "r11b", "r12b", "r13b", "r14b", "r15b"},
	2: {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "r8w", "r9w", "r10w", "r11w", "r12w", "r13w", "r14w", "r15w"},
	4: {"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "r8d", "r9d", "r10d", "r11d", "r12d", "r13d", "r14d", "r15d"},
	8: {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"},
}

func generalName(n, size uint8) string { return generalNames[size][n] }
