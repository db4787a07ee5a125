package cpucheck

import (
	"rea/internal/native/ir"
	"rea/internal/native/isa/x86"
)

// Where the harness puts things.
const (
	codeAt   = 0x20000000
	dataAt   = 0x30000000
	dataSize = 256
	gsBase   = 0x40
	takenBy  = 5 // a branch that is taken skips this many bytes
)

// state is the record that the harness reads and writes.
type state struct {
	General         [16]uint64
	Vector          [16][4]uint64
	Flags           uint64
	Taken           uint64
	FPU             [8]uint64 // doubles, or MMX registers
	Code            [16]byte
	Data            [dataSize]byte
	Control, Status uint16
	Length          uint8
	MMX             bool
	Signal          uint8
	Live            uint8 // bit n is set when st(n) holds a value
}

func (s *state) instruction() []byte { return s.Code[:s.Length] }

var flagBits = [...]uint{0, 2, 6, 7, 11} // from x86.CF on

// registers lays the state out as the interpreter does.
func (s *state) registers() (regs [256]uint64) {
	copy(regs[:], s.General[:])
	for i, bit := range flagBits {
		regs[x86.CF+ir.Reg(i)] = s.Flags >> bit & 1
	}
	for n, parts := range s.Vector {
		copy(regs[x86.XMM(n, 0):], parts[:])
	}
	if s.MMX {
		copy(regs[x86.MM0:], s.FPU[:])
	} else {
		copy(regs[x86.ST0:], s.FPU[:])
	}
	regs[x86.GSBase], regs[x86.FPUControl], regs[x86.FPUStatus] = gsBase, uint64(s.Control), uint64(s.Status)
	return regs
}

func (s *state) machine() *ir.Machine {
	m := &ir.Machine{Regs: s.registers(), Mem: make(ir.Memory, dataSize)}
	for i, b := range s.Data {
		m.Mem[dataAt+uint64(i)] = b
	}
	return m
}
