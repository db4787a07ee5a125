package ir

import "fmt"

// maxRepeat bounds the elements of one MemCopy or MemFill.
const maxRepeat = 1 << 20

// Memory is a sparse address space. A byte never written reads as zero.
type Memory map[uint64]byte

// Load reads a little-endian value.
func (m Memory) Load(addr uint64, size uint8) uint64 {
	var v uint64
	for i := range uint64(size) {
		v |= uint64(m[addr+i]) << (8 * i)
	}
	return v
}

// Store writes a little-endian value.
func (m Memory) Store(addr uint64, size uint8, v uint64) {
	for i := range uint64(size) {
		m[addr+i] = byte(v >> (8 * i))
	}
}

// Machine interprets lifted code, so that a lifter can be checked by running it.
type Machine struct {
	Regs [256]uint64
	// Unknown marks registers whose value is undefined or unspecified, or
	// comes from an intrinsic.
	Unknown [256]bool
	Mem     Memory
	// UnknownStore is set once such a value has been written to memory.
	UnknownStore bool
}

// Exit is how control left the code: by a transfer, or, when Op is Invalid,
// by running off its end.
type Exit struct {
	Op     Op
	Target uint64
}

// Run executes code up to its end or the first transfer that is taken.
func (m *Machine) Run(code *Code) (Exit, error) {
	if m.Mem == nil {
		m.Mem = Memory{}
	}
	values := make([]Arg, len(code.Insts))
	unknown := make([]bool, len(code.Insts))
	for i, in := range code.Insts {
		var args [3]Arg
		for n, v := range [...]Val{in.A, in.B, in.C} {
			if v != None {
				args[n] = values[v]
				unknown[i] = unknown[i] || unknown[v]
			}
		}
		a, b, c := args[0], args[1], args[2]
		var result uint64
		switch in.Op {
		case Get:
			result, unknown[i] = m.Regs[in.Imm]&Mask(in.Size), m.Unknown[in.Imm]
		case Set:
			m.Regs[in.Imm], m.Unknown[in.Imm] = a.Bits, unknown[i]
		case Load:
			result = m.Mem.Load(a.Bits, in.Size)
		case Store:
			m.Mem.Store(a.Bits, in.Size, b.Bits)
			m.UnknownStore = m.UnknownStore || unknown[i]
		case MemCopy, MemFill:
			if err := m.repeat(in, a, b, c); err != nil {
				return Exit{}, err
			}
		case Undef, IntrinsicArg, Intrinsic, IntrinsicResult:
			unknown[i] = true
		case Branch:
			if a.Bits != 0 {
				return Exit{Branch, b.Bits}, nil
			}
		case Jump, Call, Return, Trap:
			return Exit{in.Op, a.Bits}, nil
		case Select:
			chosen := in.C
			if a.Bits != 0 {
				chosen = in.B
			}
			result, unknown[i] = values[chosen].Bits, unknown[in.A] || unknown[chosen]
		default:
			var ok bool
			result, ok = Eval(in.Op, in.Size, in.Imm, a, b, c)
			unknown[i] = unknown[i] || !ok
		}
		values[i] = Arg{result, in.Size}
	}
	return Exit{}, nil
}

func (m *Machine) repeat(in Inst, dest, source, count Arg) error {
	if count.Bits > maxRepeat {
		return fmt.Errorf("%s of %d elements is over the limit of %d", in.Op, count.Bits, maxRepeat)
	}
	for n := range count.Bits {
		offset, v := n*uint64(in.Size), source.Bits
		if in.Op == MemCopy {
			v = m.Mem.Load(source.Bits+offset, in.Size)
		}
		m.Mem.Store(dest.Bits+offset, in.Size, v)
	}
	return nil
}
