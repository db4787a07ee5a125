package build

import (
	"math/bits"
	"slices"

	"rea/internal/native/decompile/rules"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/image"
	"rea/internal/native/ir"
	"rea/internal/native/program"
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
		return b.Append(b.block, ssa.Result, in.Size, in.Imm, args[0])
	case ir.Add, ir.Eq, ir.Ne:
		args[0], args[1] = b.address(args[0]), b.address(args[1])
	case ir.Xor:
		if i := slices.IndexFunc(args, isCanary); i >= 0 && args[1-i].Op == ssa.Frame {
			return args[i]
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
	v := b.Append(b.block, ir.Intrinsic, 0, 0, b.pending...)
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
	v.KeptIn(ssa.Home{Reg: r, InRegister: true})
	b.put(r, v)
	b.set.Add(r)
	if b.fresh.Remove(r); purposeful {
		b.fresh.Add(r)
	}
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
		case p.Import != nil, p.Resolver:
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
	if addr.Op == ssa.Frame && (v.Op != ssa.Entry || b.PtrSize == 8 && b.Arguments().Has(ir.Reg(v.Imm))) && v.Op != ir.Undef {
		b.outgoing = append(b.outgoing, stored{int64(addr.Imm), v.Size})
	}
}

// finish ends the block, whose last instruction may have had a transfer of control.
func (b *builder) finish(code *block, transfer *ir.Inst) {
	succs := make([]*ssa.Block, len(code.succs))
	for i, s := range code.succs {
		succs[i] = b.entries[s]
	}
	switch exit := code.Exit; {
	case exit == program.ExitBranch && transfer != nil && transfer.Op == ir.Branch:
		b.branch(code, transfer, succs)
	case exit == program.ExitSwitch && transfer != nil && code.table != nil && len(succs) > 0:
		b.dispatch(code, b.values[transfer.A])
	case exit == program.ExitReturn:
		b.leave()
	case exit == program.ExitTailCall || exit == program.ExitUnresolved:
		if exit == program.ExitUnresolved {
			b.limit("the jump at %#x goes to places that could not be found, and is shown as a call", b.At)
		}
		if transfer != nil && transfer.Op == ir.Jump {
			b.tailCall(b.values[transfer.A])
		} else {
			b.tailCall(b.Intern(ir.Addr, b.PtrSize, code.TailCall))
		}
	case exit == program.ExitNoReturnCall:
		b.block.Kind = ssa.Stop
	case len(succs) > 0:
		b.link(succs[0])
	default:
		if exit != program.ExitTrap {
			b.limit("the bytes at %#x are not an instruction; a trap stands for them", code.End)
		}
		b.intrinsic(ir.IntrinsicInfo{Name: "__builtin_trap"})
		b.block.Kind = ssa.Stop
	}
}

func (b *builder) branch(code *block, transfer *ir.Inst, succs []*ssa.Block) {
	cond, target := b.values[transfer.A], b.values[transfer.B]
	// A side that leaves the function gets a block of its own.
	sides := [2]*ssa.Block{}
	for _, s := range succs {
		if s.Start == target.Imm {
			sides[0] = s
		}
		if s.Start == code.End {
			sides[1] = s
		}
	}
	if sides[0] != nil && sides[0] == sides[1] {
		b.link(sides[0])
		return
	}
	if sides[0] == b.block && sides[1] != nil && b.skipProbe(code) {
		b.link(sides[1])
		return
	}
	from := b.block
	from.Kind, from.Controls = ssa.If, []*ssa.Value{cond}
	leaves := sides
	for i, s := range sides {
		if s == nil {
			sides[i] = b.NewBlock(b.At)
		}
	}
	b.link(sides[:]...)
	for i, to := range [...]uint64{target.Imm, code.End} {
		if leaves[i] == nil {
			b.block, b.state = sides[i], *b.exits[from]
			b.state.regs = slices.Clone(b.state.regs)
			b.tailCall(b.Intern(ir.Addr, b.PtrSize, to))
		}
	}
}

// skipProbe passes over a loop that touches each page of a large frame, moving the stack pointer to where it ends.
func (b *builder) skipProbe(code *block) bool {
	if !code.writes.Has(b.SP) || code.calls || b.get(b.SP).Op != ssa.Frame {
		return false
	}
	for _, in := range b.code.of(code) {
		if r := ir.Reg(in.Imm); in.Op == ir.Get && r != b.SP && b.get(r).Op == ssa.Frame && int64(b.get(r).Imm) < int64(b.get(b.SP).Imm) {
			b.put(b.SP, b.get(r))
			b.block.Effects = nil
			return true
		}
	}
	return false
}

// dispatch ends the block with a switch on the table's index or, when no register held that, on the address.
func (b *builder) dispatch(code *block, target *ssa.Value) {
	table, block := code.table, b.block
	index := b.indexInAddress(target, table)
	if code.selector != ir.None && b.values[code.selector] != nil {
		index = b.WithConst(ir.Add, b.Extract(table.Selector.Size, b.values[code.selector], 0), uint64(table.Selector.Bias))
	}
	var succs []*ssa.Block
	for _, c := range table.Cases {
		at := slices.IndexFunc(code.succs, func(s int) bool { return b.entries[s].Start == c.Target })
		if at < 0 {
			continue
		}
		to := b.entries[code.succs[at]]
		if !slices.Contains(succs, to) {
			succs = append(succs, to)
		}
		row := ssa.Case{Value: c.Value, Succ: slices.Index(succs, to)}
		if index == nil {
			row.Value = int64(c.Target)
		}
		if index != nil || !slices.Contains(block.Cases, row) {
			block.Cases = append(block.Cases, row)
		}
	}
	if index == nil {
		b.limit("the index of the switch at %#x was not found, so its cases are addresses", b.At)
		index = target
	}
	block.Kind, block.Controls = ssa.Switch, []*ssa.Value{index}
	b.link(succs...)
}

// indexInAddress finds the index of a table in the address of the load that reads it.
func (b *builder) indexInAddress(v *ssa.Value, table *program.Switch) *ssa.Value {
	for range 6 {
		if len(v.Args) == 0 || v.Op == ssa.Phi {
			break
		}
		if a := v.Args[0]; v.Op == ir.Load && a.Op == ir.Add && a.Args[1].Imm == table.Table && len(table.Cases) > 0 {
			if index, scale := a.Args[0].Scaled(); scale == uint64(table.EntrySize) {
				if index.Op == ir.ZeroExt {
					index = index.Args[0]
				}
				return b.WithConst(ir.Add, index, uint64(table.Cases[0].Value))
			}
		}
		v = v.Args[0]
	}
	return nil
}

// leave ends the block with a return.
func (b *builder) leave() {
	block := b.block
	block.Kind = ssa.Return
	if b.Own == nil {
		for _, r := range b.Results() {
			block.Controls = append(block.Controls, b.get(r))
		}
		b.Purposeful = b.Purposeful.Or(b.fresh)
		return
	}
	for _, s := range b.Own.Results {
		v := b.get(s.Reg)
		switch {
		case s.Pair:
			v = b.Insert(b.Resize(ir.ZeroExt, 8, v), b.get(b.Convention.IntResults[1]), 4)
		case s.Float && b.PtrSize == 4 && s.Size == 4:
			v = b.Make(ir.FConvert, 4, 0, v)
		}
		block.Controls = append(block.Controls, b.Extract(s.Size, v, 0))
	}
}
