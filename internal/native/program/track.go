package program

import (
	"math/bits"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// registers follows addresses through the general registers along one path.
// It is what completes an adrp pair, finds data from the base register of
// 32-bit position-independent code, and names a call through a register.
type registers struct {
	holds
	value [32]uint64
}

// holds says, a bit for each register, what kind of thing its value is.
type holds struct {
	known   uint32 // the register holds the address
	anchors uint32 // and that address is only a page or a base to add to
	slots   uint32 // the register was loaded from the address
	// reloads marks registers loaded from the stack in a function that has a
	// base register, which compilers spill and load back into any register.
	reloads uint32
}

func (r *registers) forget(mask uint32) {
	r.known &^= mask
	r.anchors &^= mask
	r.slots &^= mask
	r.reloads &^= mask
}

func (r *registers) set(reg ir.Reg, addr uint64, anchor bool) {
	r.known |= 1 << reg
	if anchor {
		r.anchors |= 1 << reg
	}
	r.value[reg] = addr
}

func has(mask uint32, reg ir.Reg) bool { return reg < 32 && mask>>reg&1 != 0 }

// push appends the values that matter to a stack.
func (r *registers) push(stack []uint64) []uint64 {
	for m := r.known | r.slots; m != 0; m &= m - 1 {
		stack = append(stack, r.value[bits.TrailingZeros32(m)])
	}
	return stack
}

// pop undoes push.
func (r *registers) pop(h holds, stack []uint64) []uint64 {
	r.holds = h
	for m := h.known | h.slots; m != 0; {
		reg := bits.Len32(m) - 1
		m &^= 1 << reg
		r.value[reg], stack = stack[len(stack)-1], stack[:len(stack)-1]
	}
	return stack
}

// formed is the address that an instruction's operand comes to.
type formed struct {
	addr     uint64
	base     uint64
	ok       bool
	hasBase  bool
	anchored bool // the base is a page or the like, so addr is what the instruction is about
}

// tracker applies instructions to registers.
type tracker struct {
	p *Program
	registers
	// picBase is what the function's base register holds in 32-bit
	// position-independent code, or 0.
	picBase  uint64
	poppedPC poppedPC
}

// poppedPC is the pop that follows a call to the next instruction.
type poppedPC struct {
	at  uint64
	reg ir.Reg
}

// farFromBase is the least displacement at which a register loaded from the
// stack is more likely the spilled base than a pointer to a structure.
const farFromBase = 0x800

func (t *tracker) form(op *isa.Operand) formed {
	disp := uint64(op.Disp)
	switch {
	case op.Base == ir.NoReg:
		addr := disp & t.p.addrMask
		return formed{addr: addr, ok: true, anchored: true}
	case has(t.known, op.Base):
		base := t.value[op.Base]
		return formed{(base + disp) & t.p.addrMask, base, true, true, has(t.anchors, op.Base)}
	case has(t.reloads, op.Base) && t.nearBase(op):
		return formed{(t.picBase + disp) & t.p.addrMask, t.picBase, true, true, true}
	case t.p.absolute && t.p.mayBeAddress(disp&t.p.addrMask):
		return formed{addr: disp & t.p.addrMask, ok: true, anchored: true}
	}
	return formed{}
}

func (t *tracker) nearBase(op *isa.Operand) bool {
	addr := (t.picBase + uint64(op.Disp)) & t.p.addrMask
	return op.Disp <= -farFromBase || op.Disp >= farFromBase && t.p.mem.mapped(addr) ||
		op.Disp < -0x40 && op.Use == isa.Read && t.p.mem.inGOT(addr)
}

// apply runs one instruction, and returns the address that it formed.
func (t *tracker) apply(in *isa.Inst) (f formed) {
	op := &in.Operand
	if op.Use == isa.NoUse {
		t.forget(in.Writes)
		if in.Dest < 32 && in.Traits&isa.HasImm != 0 && t.p.absolute && t.p.mayBeAddress(in.Imm) {
			t.set(in.Dest, in.Imm, false)
		}
		return f
	}
	f = t.form(op)
	before := t.holds
	t.forget(in.Writes)
	if in.Dest >= 32 || op.Indexed {
		return f
	}
	dest := uint32(1) << in.Dest
	switch {
	case op.Use == isa.TakePage && f.ok:
		t.set(in.Dest, f.addr, true)
	case op.Use == isa.TakeAddr && op.Disp == 0 && op.Base < 32:
		t.copy(before, op.Base, in.Dest)
	case op.Use == isa.TakeAddr && f.ok && (f.hasBase || op.Base == ir.NoReg):
		isBase := t.picBase != 0 && f.base == t.picBase && in.Dest == op.Base && t.p.mem.isCode(f.base)
		if isBase {
			t.picBase = f.addr
		}
		t.set(in.Dest, f.addr, isBase || f.addr == t.p.img.Base)
	case op.Use != isa.Read || op.Size != t.p.ptrSize:
	case f.ok && (f.hasBase || op.Base == ir.NoReg):
		if addr, ok := t.p.mem.gotPointer(f.addr); ok {
			t.set(in.Dest, addr, false)
		} else {
			t.slots |= dest
			t.value[in.Dest] = f.addr
		}
	case t.picBase != 0 && (op.Base == t.p.machine.SP || op.Base == t.p.machine.FP):
		t.reloads |= dest
	}
	return f
}

func (t *tracker) copy(before holds, from, to ir.Reg) {
	t.known |= before.known >> from & 1 << to
	t.slots |= before.slots >> from & 1 << to
	t.reloads |= before.reloads >> from & 1 << to
	// On a paged machine, adding 0 completes the address of an object at the start of a page.
	if t.picBase != 0 {
		t.anchors |= before.anchors >> from & 1 << to
	}
	t.value[to] = t.value[from]
}

// learnPC records that a register was given the program counter.
func (t *tracker) learnPC(reg ir.Reg, pc uint64) {
	t.forget(1 << reg)
	t.set(reg, pc, true)
	t.picBase = pc
}

// destination returns where an indirect transfer goes: to code, or through a slot.
// It is asked before the instruction is applied.
func (t *tracker) destination(in *isa.Inst) (addr uint64, slot, ok bool) {
	switch {
	case has(t.known, in.Via):
		return t.value[in.Via], false, true
	case has(t.slots, in.Via):
		return t.value[in.Via], true, true
	case in.Via != ir.NoReg || in.Operand.Use != isa.Read || in.Operand.Indexed:
		return 0, false, false
	}
	f := t.form(&in.Operand)
	if !f.ok || !f.hasBase && in.Operand.Base != ir.NoReg {
		return 0, false, false
	}
	if code, ok := t.p.mem.gotPointer(f.addr); ok {
		return code, false, true
	}
	return f.addr, true, true
}

// pcThunk recognises the routine that 32-bit code calls to learn its own
// address, and returns the register that receives it.
func (p *Program) pcThunk(addr uint64) (ir.Reg, bool) {
	var load, ret isa.Inst
	code := p.mem.codeAt(addr)
	ok := p.arch.Decode(code, addr, &load) && load.Dest < 32 &&
		load.Operand.Use == isa.Read && load.Operand.Base == p.machine.SP && load.Operand.Disp == 0 && !load.Operand.Indexed &&
		p.arch.Decode(code[load.Len:], addr+uint64(load.Len), &ret) && ret.Flow == isa.Return
	return load.Dest, ok
}

// mayBeAddress reports whether a number in code that is loaded at a fixed
// address is more likely an address than a size or a mask.
func (p *Program) mayBeAddress(v uint64) bool {
	if v-p.mem.all.Start >= p.mem.all.End-p.mem.all.Start {
		return false
	}
	return v > 0xffff && v&0xffff != 0 && v&0xfff != 0xfff && p.mem.mapped(v)
}
