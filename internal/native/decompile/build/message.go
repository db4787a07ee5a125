package build

import (
	"bytes"
	"slices"

	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/image"
	"rea/internal/native/ir"
	"rea/internal/native/objc"
)

// throughSelectorStub does what the linker's objc_msgSend$selector does, if
// that is what is called, and returns objc_msgSend in its place.
func (b *builder) throughSelectorStub(target *ssa.Value) *ssa.Value {
	if target.Op != ir.Addr {
		return target
	}
	stub, ok := b.Image.ObjC().StubAt(target.Imm)
	if !ok || len(b.Convention.IntArgs) < 2 {
		return target
	}
	imports := b.Image.Imports()
	i := slices.IndexFunc(imports, func(imp image.Import) bool { return imp.Name == "objc_msgSend" && imp.Slot != 0 })
	if i < 0 {
		return target
	}
	b.put(b.Convention.IntArgs[1], b.Intern(ir.Addr, b.PtrSize, stub.Selector.Target))
	send := b.Intern(ssa.Import, b.PtrSize, imports[i].Slot)
	send.Aux = &imports[i]
	return send
}

// messageArguments adds those of an Objective-C message, and reports whether c sends one.
// They are passed as fixed arguments are, and there is at least one for each colon of the selector.
func (b *builder) messageArguments(c *abi.Call, cursor *abi.Cursor) bool {
	index := objc.SelectorArgument(c.Import)
	if index == 0 || index >= len(c.Args) {
		return false
	}
	cursor.Variadic = false
	selector := b.argument(c.Args[index], c.Tail)
	if selector.Op != ir.Addr {
		b.guess(c, cursor, false)
		return true
	}
	text := b.Image.Bytes(selector.Imm)
	text, _, _ = bytes.Cut(text[:min(len(text), maxFormatLength)], []byte{0})
	colons := min(bytes.Count(text, []byte(":")), maxGuessedStackArgs)
	if colons == 0 {
		return true
	}
	b.guess(c, cursor, false)
	var ints, floats []abi.Slot
	for _, s := range c.Args[index+1:] {
		if slices.Contains(b.Convention.FloatArgs, s.Reg) {
			floats = append(floats, s)
		} else {
			ints = append(ints, s)
		}
	}
	for n := len(ints); n > 0 && n+len(floats) > colons && ints[n-1].Reg != ir.NoReg && !b.fresh.Has(ints[n-1].Reg); n-- {
		ints = ints[:n-1] // it only still holds a parameter of the caller
	}
	for free := b.Convention.IntArgs[cursor.Ints:]; len(ints)+len(floats) < colons && len(ints) < len(free); {
		ints = append(ints, b.Whole(free[len(ints)]))
	}
	if takesList(text) && b.Convention.VariadicOnStack && len(ints) < len(b.Convention.IntArgs[cursor.Ints:]) {
		ints = append(ints, b.stackArguments(cursor.Stack, c.Tail)...)
	}
	c.Args = slices.Concat(c.Args[:index+1], ints, floats)
	return true
}

// takesList recognises the variadic methods of Foundation.
func takesList(selector []byte) bool {
	return bytes.HasSuffix(selector, []byte("ormat:")) || bytes.HasSuffix(selector, []byte("WithObjects:")) || bytes.HasSuffix(selector, []byte("AndKeys:"))
}
