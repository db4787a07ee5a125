package build

import (
	"bytes"
	"slices"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// Role marks the functions that compilers call behind the programmer's back.
type Role uint8

// The roles.
const (
	Ordinary     Role = iota
	Invisible         // it checks something and returns with nothing changed
	Handler           // it is called when a check of the stack fails
	OwnAddress        // it returns its return address, in Callee.Register
	ChecksTarget      // it checks the pointer that is about to be called, and changes nothing
	Dispatches        // it checks the pointer in rax, and jumps there
	MovesStack        // it pushes or pops the stack cookie of Windows on arm64, and adds Callee.Pops to the stack pointer
)

// Callee is what is known of the target of a call.
type Callee struct {
	Proto  *abi.Proto // nil when it is not known
	Import string
	// Pending says that the prototype will be known later, so every possible argument is kept.
	Pending bool
	// Target is the function that a linker's stub leads to, or else the address that was called.
	Target   uint64
	Writes   abi.RegSet
	Pops     int64
	PopsSure bool
	Role     Role
	Register ir.Reg
}

const (
	maxGuessedStackArgs = 24
	maxFormatLength     = 4096
)

func (b *builder) tailCall(target *ssa.Value) {
	if b.readLater = (abi.RegSet{}); b.call(target, nil, true) {
		b.block.Kind = ssa.Stop
		return
	}
	b.leave()
}

// call adds a call, and reports whether it is known not to return. rest is what follows it in its block.
func (b *builder) call(target *ssa.Value, rest []step, tail bool) (stops bool) {
	target, callee := b.callee(b.throughSelectorStub(b.address(target)))
	b.calling = target
	c := &abi.Call{Tail: tail, Target: callee.Target, Import: callee.Import, Proto: callee.Proto}
	switch {
	case callee.Role == ChecksTarget:
		b.forgetChecked()
		return false
	case callee.Role == MovesStack:
		b.put(b.SP, b.WithConst(ir.Add, b.get(b.SP), uint64(callee.Pops)))
		return false
	case callee.Role == Invisible, b.probesStack(rest):
		return false
	case callee.Role == OwnAddress && len(rest) > 0 && b.dense[callee.Register] >= 0:
		b.put(callee.Register, b.Intern(ir.Addr, b.PtrSize, rest[0].addr))
		return false
	case callee.Role == Handler:
		b.checks = append(b.checks, b.block)
	}
	b.noteCall(c)
	b.called = true
	b.chooseArguments(c, callee.Pending)
	args := append(make([]*ssa.Value, 0, 24), target)
	for _, s := range c.Args {
		args = append(args, b.argument(s, tail))
	}
	v := b.Append(b.block, ir.Call, 0, 0, args...)
	v.Aux = c
	b.afterCall(v, callee)
	b.knownResult(v, c)
	if pops := b.popped(c, callee, rest); pops != 0 {
		b.put(b.SP, b.WithConst(ir.Add, b.get(b.SP), uint64(pops)))
	}
	return c.Proto != nil && c.Proto.NoReturn
}

// probesStack reports whether a call is followed by lowering the stack pointer by a
// large constant in a register, as after the stack probe of Windows.
func (b *builder) probesStack(rest []step) bool {
	if !b.Model.Windows || len(rest) == 0 {
		return false
	}
	sized, lowers := false, false
	for _, in := range b.code.Insts[rest[0].first:rest[0].end] {
		r := ir.Reg(in.Imm)
		sized = sized || in.Op == ir.Get && r != b.SP && r != b.FP && b.set.Has(r) && b.clobbered.Has(r)
		lowers = lowers || in.Op == ir.Set && r == b.SP && b.code.Insts[in.A].Op == ir.Sub && b.code.Insts[b.code.Insts[in.A].B].Op != ir.Const
	}
	return sized && lowers
}

// popped returns the bytes that the callee takes off the stack.
func (b *builder) popped(c *abi.Call, callee Callee, rest []step) int64 {
	if callee.PopsSure || b.PtrSize != 4 || !b.Model.Windows {
		return callee.Pops
	}
	// The caller of a cdecl function soon raises the stack pointer; gcc lowers it again after any other.
	for _, s := range rest[:min(len(rest), 4)] {
		for _, in := range b.code.Insts[s.first:s.end] {
			if in.Op != ir.Set || ir.Reg(in.Imm) != b.SP {
				continue
			}
			switch change := b.code.Insts[in.A]; {
			case change.Op == ir.Add && b.code.Insts[change.B].Imm < 1<<31:
				return 0
			case change.Op == ir.Sub && s == rest[0] && b.code.Insts[change.B].Imm > 4:
				return int64(b.code.Insts[change.B].Imm)
			}
		}
	}
	var pushed int64
	for _, s := range c.Args {
		if s.Reg == ir.NoReg {
			pushed += int64(s.Size)
		}
	}
	return pushed
}

// stackAddress returns where the callee will find the stack argument at offset.
func (b *builder) stackAddress(offset int64, tail bool) *ssa.Value {
	if !tail {
		offset -= b.ReturnAddress()
	}
	return b.WithConst(ir.Add, b.get(b.SP), uint64(offset))
}

func (b *builder) argument(s abi.Slot, tail bool) *ssa.Value {
	if s.Reg != ir.NoReg {
		return b.Extract(s.Size, b.get(s.Reg), 0)
	}
	if s.IsLong() {
		return b.loadLong(s.Offset, tail)
	}
	// Taking the value from its store lets a format string on the stack be read now.
	addr := b.stackAddress(s.Offset, tail)
	for _, e := range slices.Backward(b.block.Effects) {
		if e.Op == ir.Call {
			break
		}
		if e.Op == ir.Store && e.Args[0] == addr {
			if e.Size >= s.Size {
				return b.Extract(s.Size, e.Args[1], 0)
			}
			break
		}
	}
	return b.Append(b.block, ir.Load, s.Size, 0, addr)
}

func (b *builder) chooseArguments(c *abi.Call, pending bool) {
	if c.Proto == nil {
		b.guess(c, &abi.Cursor{Platform: b.Platform, Stack: b.Convention.StackArgs}, pending)
		return
	}
	c.Args = c.Proto.Params
	if !c.Proto.Variadic {
		return
	}
	c.Args = slices.Clone(c.Args)
	cursor := b.After(c.Proto)
	if b.messageArguments(c, cursor) {
		return
	}
	types, ok := b.formatArguments(c)
	if !ok {
		b.guess(c, cursor, false)
		return
	}
	for _, t := range types {
		s := cursor.Next("", t)
		if elem := t.Pointee(); elem != nil && c.Proto.Format.Style == ctype.Scanf && elem.Size() > 1 {
			s.Reach = elem.Size()
		}
		c.Args = append(c.Args, s)
	}
}

// formatArguments returns the types that the call's format string asks for. A variadic function
// with no declaration is taken to be like printf when its last fixed argument looks the part.
func (b *builder) formatArguments(c *abi.Call) ([]*ctype.Type, bool) {
	format := c.Proto.Format
	if format.Style == ctype.NoFormat && !c.Proto.Declared {
		format = ctype.Format{Style: ctype.Printf, Param: len(c.Args) - 1}
	}
	if format.Style == ctype.NoFormat || format.Param < 0 || format.Param >= len(c.Args) {
		return nil, false
	}
	addr := translated(b.argument(c.Args[format.Param], c.Tail))
	if addr.Op != ir.Addr {
		return nil, false
	}
	data := b.Image.Bytes(addr.Imm)
	text, _, ended := bytes.Cut(data[:min(len(data), maxFormatLength)], []byte{0})
	if !ended || c.Proto.Format.Style == ctype.NoFormat && bytes.IndexByte(text, '%') < 0 {
		return nil, false
	}
	types, ok := b.Model.FormatArguments(format.Style, string(text))
	if ok && slices.ContainsFunc(types, func(t *ctype.Type) bool { return !abi.IsScalar(t) && !b.IsLong(t) }) {
		b.noteLongDouble()
		return nil, false
	}
	return types, ok
}

// endsWithText reports whether a call's last fixed argument is a constant string with no conversions.
func (b *builder) endsWithText(c *abi.Call) bool {
	if len(c.Args) == 0 || c.Args[len(c.Args)-1].Reg == ir.NoReg {
		return false
	}
	addr := translated(b.get(c.Args[len(c.Args)-1].Reg))
	data := b.Image.Bytes(addr.Imm)
	text, _, _ := bytes.Cut(data[:min(len(data), maxFormatLength)], []byte{0})
	return addr.Op == ir.Addr && len(text) > 0 && bytes.IndexByte(text, '%') < 0
}

// translated sees through gettext, whose result has the conversions of its argument.
func translated(v *ssa.Value) *ssa.Value {
	if v.Op == ssa.Result && v.Args[0].Op == ir.Call {
		switch call := v.Args[0]; call.Aux.(*abi.Call).Import {
		case "gettext":
			return call.Args[min(1, len(call.Args)-1)]
		case "dgettext", "dcgettext":
			return call.Args[min(2, len(call.Args)-1)]
		}
	}
	return v
}

// afterCall gives the registers what the callee leaves in them.
func (b *builder) afterCall(call *ssa.Value, callee Callee) {
	c := call.Aux.(*abi.Call)
	clobbered := b.clobbered.And(callee.Writes)
	var undefined [9]*ssa.Value // by size
	for i, r := range b.regs {
		if size := b.Registers[r].Size; clobbered.Has(r) {
			if undefined[size] == nil {
				undefined[size] = b.Undef(size)
			}
			b.state.regs[i] = undefined[size]
		}
	}
	b.set, b.fresh, b.outgoing = b.set.And(clobbered.Not()), abi.RegSet{}, nil
	if c.Proto != nil {
		c.Results = c.Proto.Results
	} else {
		for _, r := range b.results {
			// A second result is believed only when an instruction reads it.
			first := r == b.Convention.IntResults[0] || r == b.Convention.FloatResults[0]
			if clobbered.Has(r) && (first || callee.Pending || b.readLater.Has(r)) {
				c.Results = b.Slots.Append(c.Results, b.Whole(r))
			}
		}
	}
	for i, s := range c.Results {
		v := b.Append(b.block, ssa.Result, s.Size, uint64(i), call)
		v.Home = ssa.Home{Reg: s.Reg, InRegister: true}
		if s.Pair {
			b.put(b.Convention.IntResults[1], b.Extract(4, v, 4))
		}
		b.put(s.Reg, b.widen(v, s))
	}
}

// knownResult replaces the results of the library functions that compilers know as well as instructions.
func (b *builder) knownResult(call *ssa.Value, c *abi.Call) {
	if c.Proto == nil || len(c.Results) != 1 {
		return
	}
	if len(c.Args) == 0 {
		if slices.Contains([]string{"__errno_location", "__error", "_errno"}, c.Import) {
			b.block.Effects = b.block.Effects[:len(b.block.Effects)-2]
			b.put(c.Results[0].Reg, b.Intern(ssa.Errno, b.PtrSize, c.Target))
		}
		return
	}
	switch s := c.Results[0]; c.Import {
	case "sqrt", "sqrtf": // called only to set errno, beside the instruction
		b.block.Effects = b.block.Effects[:len(b.block.Effects)-2]
		b.put(s.Reg, b.widen(b.Unary(ir.FSqrt, call.Args[1]), s))
	case "memset", "memcpy", "memmove", "strcpy", "strncpy", "strcat", "__memset_chk", "__memcpy_chk":
		if call.Args[1].Op == ssa.Frame {
			b.put(s.Reg, call.Args[1])
		}
	}
}
