// Package abi says where the arguments and results of a function travel.
package abi

import (
	"fmt"
	"slices"
	"sync/atomic"

	"rea/internal/native/ctype"
	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// RegSet is a set of registers.
type RegSet [4]uint64

// SetOf returns the set of the registers in the lists.
func SetOf(lists ...[]ir.Reg) (s RegSet) {
	for _, list := range lists {
		for _, r := range list {
			s.Add(r)
		}
	}
	return s
}

// All returns the set of every register.
func All() RegSet { return RegSet{}.Not() }

// Add puts r in the set.
func (s *RegSet) Add(r ir.Reg) { s[r>>6] |= 1 << (r & 63) }

// Remove takes r out of the set.
func (s *RegSet) Remove(r ir.Reg) { s[r>>6] &^= 1 << (r & 63) }

// Has reports whether r is in the set.
func (s RegSet) Has(r ir.Reg) bool { return s[r>>6]>>(r&63)&1 != 0 }

// Or returns the union.
func (s RegSet) Or(t RegSet) RegSet {
	return RegSet{s[0] | t[0], s[1] | t[1], s[2] | t[2], s[3] | t[3]}
}

// And returns the intersection.
func (s RegSet) And(t RegSet) RegSet {
	return RegSet{s[0] & t[0], s[1] & t[1], s[2] & t[2], s[3] & t[3]}
}

// Not returns the complement.
func (s RegSet) Not() RegSet { return RegSet{^s[0], ^s[1], ^s[2], ^s[3]} }

// Place is a register or, when Reg is ir.NoReg, an offset from the stack pointer at the callee's entry.
type Place struct {
	Offset int64
	Reg    ir.Reg
}

// InRegister returns the place of a register.
func InRegister(r ir.Reg) Place { return Place{Reg: r} }

// OnStack returns the place of a stack argument.
func OnStack(offset int64) Place { return Place{Offset: offset, Reg: ir.NoReg} }

// Slot is one argument or result.
type Slot struct {
	Place
	// Pair says that a result is twice the size of Reg, and goes on in the convention's second result register.
	Pair  bool
	Size  uint8
	Float bool
	Name  string
	Type  *ctype.Type // nil when it is not known
	// Reach is how many bytes the callee touches through a pointer: Unbounded when that is not known.
	Reach int64
	// Least is how many it touches at least.
	Least int64
	// Holds is set for the pointer to a large result: it is the struct that the function returns there.
	Holds *ctype.Type
}

// IsLong reports whether s carries a long double. Its value is the nearest double, so its Size is 8.
func (s Slot) IsLong() bool { return s.Float && s.Type != nil && s.Type.Size() == longBytes }

// Width returns the bytes that s takes on the stack.
func (s Slot) Width() int64 {
	if s.IsLong() {
		return longBytes
	}
	return int64(s.Size)
}

const longBytes = 16

// IsLong reports whether t is a long double that a slot can carry.
func (p Platform) IsLong(t *ctype.Type) bool {
	return len(p.Convention.LongResults) > 0 && t != nil && t.Under().Kind == ctype.Floating && t.Size() == longBytes
}

// Long returns the slot of a long double.
func Long(at Place) Slot {
	return Slot{Place: at, Size: 8, Float: true, Type: ctype.FloatType(longBytes)}
}

// Unbounded is the Reach of a pointer that is indexed, kept, or given to unknown code.
const Unbounded = -1

// Proto is how a function is called.
type Proto struct {
	Params, Results []Slot
	Convention      *isa.Convention
	Format          ctype.Format
	Variadic        bool
	NoReturn        bool
	// Declared means that the types come from a declaration, and were not inferred.
	Declared bool
	Pops     int64 // the bytes of arguments that the callee removes

	t atomic.Pointer[ctype.Type]
}

// Type returns the function's C type. The prototype must not change afterwards.
func (p *Proto) Type() *ctype.Type {
	if p.t.Load() == nil {
		p.t.Store(FuncType(p.Params, p.Results, p.Variadic))
	}
	return p.t.Load()
}

// Call describes one call, and is the Aux of its value.
type Call struct {
	Target uint64 // the address called, or the slot of an import; 0 when it is computed
	Import string
	// Proto is nil when the callee is unknown, and Args are then guessed.
	Proto *Proto
	// Args follow the target among the value's arguments. Results are numbered by the Imm of their values.
	Args, Results []Slot
	// Likely says, when every place that could hold an argument is in Args, which of them seem to.
	Likely []bool
	Tail   bool
}

// Platform is a machine with its calling convention and C types.
type Platform struct {
	*isa.Machine
	Convention *isa.Convention
	Model      ctype.Model
}

// With returns the platform with another convention.
func (p Platform) With(c *isa.Convention) Platform {
	p.Convention = c
	return p
}

// IsGo reports whether the convention is Go's.
func (p Platform) IsGo() bool { return p.Convention.Name == "go" }

// IntArgs returns the registers that may hold integer arguments. On 32-bit x86, where
// compilers give local functions conventions of their own, that is more than the convention has.
func (p Platform) IntArgs() []ir.Reg {
	c := p.Convention
	if p.PtrSize != 4 || p.IsGo() {
		return c.IntArgs
	}
	fast := p.Machine.Convention("fastcall").IntArgs
	if p.Model.Windows {
		return fast
	}
	return []ir.Reg{c.IntResults[0], fast[1], fast[0]}
}

// Arguments returns every register that may carry something into a function.
func (p Platform) Arguments() RegSet {
	s := SetOf(p.IntArgs(), p.Convention.FloatArgs, []ir.Reg{p.Convention.IndirectResult, p.Convention.FloatCount})
	s.Remove(ir.NoReg)
	return s
}

// Results returns every register that may carry something out.
func (p Platform) Results() []ir.Reg {
	return slices.Concat(p.Convention.IntResults, p.Convention.FloatResults, p.Convention.LongResults)
}

// Clobbered returns the registers that a call may change.
func (p Platform) Clobbered() RegSet {
	return SetOf(p.Convention.Preserved, p.ThreadPointers, []ir.Reg{p.SP}).Not()
}

// ReturnAddress returns the bytes that a call pushes.
func (p Platform) ReturnAddress() int64 {
	if p.Link == ir.NoReg {
		return int64(p.PtrSize)
	}
	return 0
}

// IsFloat reports whether r is a floating-point register.
func (p Platform) IsFloat(r ir.Reg) bool { return r != ir.NoReg && p.Registers[r].Class == isa.Vector }

// Whole returns the slot that fills a register.
func (p Platform) Whole(r ir.Reg) Slot {
	return Slot{Place: InRegister(r), Size: p.Registers[r].Size, Float: p.IsFloat(r), Reach: Unbounded}
}

// Describe names a place for a reader.
func (p Platform) Describe(at Place) string {
	if at.Reg == ir.NoReg {
		return fmt.Sprintf("stack[%+#x]", at.Offset)
	}
	return p.Registers[at.Reg].Name
}
