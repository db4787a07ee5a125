package build

import (
	"math/bits"
	"slices"

	"rea/internal/native/decompile/rules"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/image"
	"rea/internal/native/ir"
)

func (b *builder) translate(code *block) {
	var transfer *ir.Inst
	for n, s := range code.steps {
		b.At = s.addr
		for i := s.first; i < s.end; i++ {
			in := &b.code.Insts[i]
			switch {
			case in.Op == ir.Jump || in.Op == ir.Branch:
				transfer = in
			case in.Op == ir.Call:
				b.readLater = b.usage.afterCall[i]
				b.call(b.values[in.A], code.steps[n+1:], false)
			case in.Op == ir.Set && !b.usage.needed[i]:
				b.put(ir.Reg(in.Imm), b.Undef(in.Size))
			case b.usage.needed[i]:
				b.values[i] = b.operation(in, i)
			}
		}
	}
	b.block.End = b.At
	b.finish(code, transfer)
}

func (b *builder) operation(in *ir.Inst, i ir.Val) *ssa.Value {
	var store [3]*ssa.Value
	args := store[:0]
	for _, arg := range [...]ir.Val{in.A, in.B, in.C} {
		if arg != ir.None {
			args = append(args, b.values[arg])
		}
	}
	switch in.Op {
	case ir.Invalid, ir.Trap:
		return nil
	case ir.Const, ir.Addr, ir.Undef:
		return b.Intern(in.Op, in.Size, in.Imm)
	case ir.Get:
		return b.get(ir.Reg(in.Imm))
	case ir.Set:
		b.assign(ir.Reg(in.Imm), b.address(args[0]), b.usage.purposeful[i])
		return nil
	case ir.Load:
		return b.load(in.Size, b.address(args[0]))
	case ir.Store:
		b.store(b.address(args[0]), b.address(args[1]))
		return nil
	case ir.MemCopy, ir.MemFill:
		return b.Append(b.block, in.Op, in.Size, 0, args...)
	case ir.IntrinsicArg:
		b.pending = append(b.pending, args[0])
		return nil
	case ir.Intrinsic:
		return b.intrinsic(b.code.Intrinsics[in.Imm])
	case ir.IntrinsicResult:
		if in.Imm > 0 && IsSystemCall(args[0]) {
			return b.Undef(in.Size) // what the instruction leaves in rcx and r11
		}
		return b.Append(b.block, ssa.Result, in.Size, in.Imm, args[0])
	case ir.Add, ir.Eq, ir.Ne:
		args[0], args[1] = b.address(args[0]), b.address(args[1])
	case ir.Xor, ir.Sub:
		if i := slices.IndexFunc(args, isCanary); i >= 0 && args[1-i].Op == ssa.Frame {
			return args[i]
		} else if i >= 0 && in.Op == ir.Sub {
			return b.Undef(in.Size) // the check's flags come from its operands, and the difference is no result
		}
	}
	imm := in.Imm
	if in.Op >= ir.DivU && in.Op <= ir.RemWideS {
		imm = b.At | 1<<63
	}
	return b.Make(in.Op, in.Size, imm, args...)
}

func isCanary(v *ssa.Value) bool { return v.Op == ssa.Entry && ir.Reg(v.Imm) == Canary }

func (b *builder) intrinsic(info ir.IntrinsicInfo) *ssa.Value {
	info, args := b.nameSystemCall(info, b.pending)
	v := b.Append(b.block, ir.Intrinsic, 0, 0, args...)
	v.Aux, b.pending = info, b.pending[:0]
	return v
}

// address marks a constant as an address, in a program whose code holds its addresses as plain numbers.
func (b *builder) address(v *ssa.Value) *ssa.Value {
	img := b.Image
	absolute := !img.PositionIndependent && img.Architecture != image.ARM64 || img.Format == image.PE && b.PtrSize == 4
	if v.Op != ir.Const || v.Size != b.PtrSize || !absolute || v.Imm < max(img.Base+0x100, 0x1000) {
		return v
	}
	round := bits.TrailingZeros64(v.Imm) >= 16 || bits.TrailingZeros64(^v.Imm) >= 16
	if round || !img.Mapped(v.Imm) {
		return v
	}
	return b.Intern(ir.Addr, v.Size, v.Imm)
}

func (b *builder) assign(r ir.Reg, v *ssa.Value, purposeful bool) {
	if r == b.SP {
		v = b.stackPointer(v)
	}
	if v.Op == ssa.Frame && r == b.SP {
		b.Bottom = min(b.Bottom, int64(v.Imm))
	}
	if v.Op == ssa.Frame && r == b.FP && b.FramePointer == 0 {
		b.FramePointer = int64(v.Imm)
	} else if v.Op == ssa.Frame && r == b.SP && b.block == b.entries[0] {
		b.StackPointer = min(b.StackPointer, int64(v.Imm))
	}
	purposeful = purposeful && (!v.IsConst(0) || !b.holdsSecret(r))
	v.KeptIn(ssa.Home{Reg: r, InRegister: true})
	b.put(r, v)
	b.set.Add(r)
	if b.fresh.Remove(r); purposeful {
		b.fresh.Add(r)
	}
}

// holdsSecret reports whether r holds the stack canary on arm64, where gcc clears it after each use.
// In a program with no names, that is a variable that was just compared with the stack.
func (b *builder) holdsSecret(r ir.Reg) bool {
	if b.Link == ir.NoReg || b.IsGo() {
		return false
	}
	old := b.get(r)
	last := b.block.Effects[max(0, len(b.block.Effects)-2):]
	return isCanary(old) || len(last) == 2 && last[1] == old && old.Op == ir.Load && old.Args[0].Op == ir.Addr && last[0].Op == ir.Load && last[0].Args[0].Op == ssa.Frame
}

// stackPointer returns the value that stands for the stack pointer once it is set to v.
func (b *builder) stackPointer(v *ssa.Value) *ssa.Value {
	if v.Op == ssa.Frame {
		return v
	}
	if v.Op == ir.And && v.Args[0].Op == ssa.Frame && v.Args[1].Op == ir.Const {
		mask := v.Args[1].Int()
		return b.frame(int64(v.Args[0].Imm)&mask + mask)
	}
	b.dynamic = true
	lowered := v
	for (lowered.Op == ir.And || lowered.Op == ir.Add) && lowered.Args[1].Op == ir.Const {
		lowered = lowered.Args[0]
	}
	if lowered.Op != ir.Sub {
		return v
	}
	// The code may put its outgoing arguments below the block, and align the block.
	const slack = 128
	size := b.WithConst(ir.Add, lowered.Args[1], slack)
	block := b.Append(b.block, ssa.Alloca, b.PtrSize, 0, size)
	block.Zero |= 15
	for i, held := range b.state.regs {
		if held == v {
			b.state.regs[i] = block
		}
	}
	return block
}

func (b *builder) load(size uint8, addr *ssa.Value) *ssa.Value {
	if v := b.Known(b.Maker, size, addr); v != nil {
		return v
	}
	return b.Append(b.block, ir.Load, size, 0, addr)
}

// Known returns what is at addr when that is settled before the program runs, and otherwise nil.
func (in *Input) Known(m *rules.Maker, size uint8, addr *ssa.Value) *ssa.Value {
	img := in.Image
	if size == in.PtrSize && in.holdsCanary(addr) {
		return m.Intern(ssa.Entry, size, uint64(Canary))
	}
	if addr.Op == ssa.Entry && img.Format == image.ELF && img.Architecture != image.ARM64 && size == in.PtrSize && slices.Contains(in.ThreadPointers, ir.Reg(addr.Imm)) {
		return addr // the thread's block starts with its own address
	}
	if addr.Op != ir.Addr {
		return nil
	}
	if p, ok := img.Pointer(addr.Imm); ok && size == in.PtrSize {
		switch fixed := img.ReadOnly(addr.Imm) || isLinkageTable(img.SectionAt(addr.Imm)); {
		case p.Import != nil && (fixed || img.Format == image.PE):
			slot := p.Import.Slot
			if slot == 0 {
				slot = addr.Imm
			}
			v := m.Intern(ssa.Import, size, slot)
			v.Aux = p.Import
			return m.WithConst(ir.Add, v, uint64(p.Addend))
		case p.Import != nil, p.Resolver, GuardRole(img, addr.Imm) != Ordinary:
			return nil
		case p.Relocated && fixed:
			return m.Intern(ir.Addr, size, p.Target)
		}
	}
	bytes := img.Bytes(addr.Imm)
	if !img.ReadOnly(addr.Imm) || len(bytes) < int(size) || img.RelocationAt(addr.Imm) != nil {
		return nil
	}
	var c uint64
	for i, x := range bytes[:size] {
		c |= uint64(x) << (8 * i)
	}
	return m.Const(size, c)
}

func isLinkageTable(s *image.Section) bool {
	return s != nil && slices.Contains([]string{".got", ".got.plt", "__got", "__la_symbol_ptr", "__auth_got"}, s.Name)
}

func (in *Input) holdsCanary(addr *ssa.Value) bool {
	switch base, offset := addr.Offset(); base.Op {
	case ssa.Entry:
		return in.Image.Format == image.ELF && offset == 5*int64(in.PtrSize) && slices.Contains(in.ThreadPointers, ir.Reg(base.Imm))
	case ssa.Import:
		return base.Aux.(*image.Import).Name == "__stack_chk_guard"
	case ir.Addr:
		s := in.Image.SymbolAt(base.Imm)
		return s != nil && (s.Name == "__stack_chk_guard" || s.Name == "__security_cookie" || s.Name == "_security_cookie")
	}
	return false
}

// FoldLoads replaces the loads whose values have become known. It reports whether there were any.
func (in *Input) FoldLoads(m *rules.Maker) bool {
	changed := false
	for _, b := range m.Blocks {
		for _, v := range b.Effects {
			if v.Op == ir.Load {
				if known := in.Known(m, v.Size, v.Args[0]); known != nil {
					v.ReplaceWith(known)
					changed = true
				}
			}
		}
	}
	return changed
}

func (b *builder) store(addr, v *ssa.Value) {
	b.Append(b.block, ir.Store, v.Size, 0, addr, v)
	if addr.Op == ssa.Frame && (v.Op != ssa.Entry || b.PtrSize == 8 && b.arguments.Has(ir.Reg(v.Imm))) && v.Op != ir.Undef {
		b.outgoing = b.code.stores.Append(b.outgoing, stored{int64(addr.Imm), v.Size})
	}
}
