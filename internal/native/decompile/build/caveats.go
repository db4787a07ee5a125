package build

import (
	"slices"
	"strings"

	"rea/internal/native/decompile/abi"
	"rea/internal/native/ir"
)

// noteInstructions adds a limitation for each kind of instruction that the C only comes close to.
func (b *builder) noteInstructions() {
	for _, info := range b.code.Intrinsics {
		switch info.Name {
		case "atomic":
			b.limit("atomic() marks an operation that the processor does in one step; the C after it is not atomic")
		case FromLong, toLong:
			b.noteLongDouble()
		}
	}
	if b.PtrSize == 4 { // there, the x87 registers also serve for float and double
		return
	}
	// To load zeroes and drop them, as a wipe of the registers does, computes nothing.
	for _, r := range b.regs {
		if b.Registers[r].Name == "st0" && slices.ContainsFunc(b.code.Insts, func(in ir.Inst) bool { return b.code.computes(in, r) }) {
			b.noteLongDouble()
		}
	}
}

// computes reports whether an operation sets r to other than zero or another register.
func (c *Code) computes(in ir.Inst, r ir.Reg) bool {
	return in.Op == ir.Set && ir.Reg(in.Imm) == r && !c.isZero(in.A) && c.Insts[in.A].Op != ir.Get
}

func (b *builder) noteLongDouble() {
	if len(b.Convention.LongResults) > 0 {
		b.limit("long double is computed with no more than the precision of double")
	} else {
		b.limit("long double is computed as double, and may be missing from parameters and results")
	}
}

// noteCall adds a limitation for a call that the C may not make as the machine code does.
func (b *builder) noteCall(c *abi.Call) {
	if b.Own == nil {
		return
	}
	name := c.Import
	if name == "" && c.Target != 0 {
		if s := b.Image.SymbolAt(c.Target); s != nil {
			name = s.Name
		}
	}
	switch {
	case returnsTwice(name):
		b.ReturnsTwice = true
		b.limit("%s returns twice: the variables that change after it must be volatile when this is compiled", name)
	case isQuadHelper(name):
		b.limit("128-bit floating-point values, such as those of %s, may be cut to their low half", name)
	case b.mayForward(c):
		b.limit("the call at %#x may also take arguments that this function was given and never touches; a prototype for this function shows them", b.At)
	}
}

func returnsTwice(name string) bool {
	return slices.Contains([]string{"setjmp", "setjmp3", "setjmpex", "intrinsic_setjmp", "intrinsic_setjmpex", "sigsetjmp"}, strings.TrimLeft(name, "_"))
}

// isQuadHelper reports whether name is one of the compiler's functions for 128-bit floats, such as __addtf3 or __trunctfdf2.
func isQuadHelper(name string) bool {
	return strings.HasPrefix(name, "__") && slices.ContainsFunc([]string{"tf3", "tf2", "tfdf2", "tfsf2", "tfsi", "tfdi", "sitf", "ditf"},
		func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// mayForward reports whether unknown code is called with the argument registers, past the first, as they were on entry.
func (b *builder) mayForward(c *abi.Call) bool {
	args := b.Convention.IntArgs
	if c.Proto != nil || b.Own.Declared || b.called || b.PtrSize != 8 || b.IsGo() || len(args) == 0 {
		return false
	}
	return !slices.ContainsFunc(args[1:], func(r ir.Reg) bool { return b.set.Has(r) })
}
