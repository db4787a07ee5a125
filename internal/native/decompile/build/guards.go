package build

import (
	"strings"

	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/image"
	"rea/internal/native/ir"
)

// GuardRole returns the role of a call through addr, if that is one of the pointers of Windows' Control Flow Guard.
func GuardRole(img *image.Image, addr uint64) Role {
	if img.Format != image.PE {
		return Ordinary
	}
	if s := img.SymbolAt(addr); s != nil && s.Address == addr {
		switch strings.TrimLeft(s.Name, "_") {
		case "guard_check_icall_fptr", "guard_xfg_check_icall_fptr":
			return ChecksTarget
		case "guard_dispatch_icall_fptr", "guard_xfg_dispatch_icall_fptr":
			return Dispatches
		}
	}
	return Ordinary
}

// callee describes the target of a call, and returns that target as it is without a guard.
func (b *builder) callee(target *ssa.Value) (*ssa.Value, Callee) {
	describe := func() Callee {
		switch {
		case target.Op == ir.Addr || target.Op == ssa.Import:
			return b.Callee(target.Imm)
		case target.Op == ir.Load && target.Args[0].Op == ir.Addr:
			return Callee{Writes: abi.All(), Role: GuardRole(b.Image, target.Args[0].Imm)}
		}
		return Callee{Writes: abi.All()}
	}
	c := describe()
	if c.Role == Dispatches && b.Image.Architecture == image.X8664 {
		b.forget(target)
		target = b.address(b.get(b.Convention.IntResults[0]))
		c = describe()
	}
	return target, c
}

// forgetChecked keeps the registers that hold the pointer which a guard checked from looking like arguments of the call that follows.
func (b *builder) forgetChecked() {
	b.fresh = b.fresh.And(b.readLater.Not())
	for _, r := range b.IntArgs() {
		if name := b.Registers[r].Name; name == "ecx" || name == "rcx" {
			b.fresh.Remove(r)
			b.set.Remove(r)
		}
	}
}

// forget does the same for the registers that hold v, which is a guard itself.
func (b *builder) forget(v *ssa.Value) {
	for _, r := range b.IntArgs() {
		if b.get(r) == v {
			b.fresh.Remove(r)
			b.set.Remove(r)
		}
	}
}
