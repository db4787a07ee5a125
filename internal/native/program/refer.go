package program

import (
	"math/bits"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// operate tracks an instruction and records what it refers to.
func (w *walker) operate(addr uint64, in *isa.Inst) {
	if lost := w.known & in.Writes; lost != 0 {
		// A jump table may still need the value that is overwritten.
		st := w.step()
		st.baseReg = ir.Reg(bits.TrailingZeros32(lost))
		st.base = w.value[st.baseReg]
	}
	f := w.apply(in)
	if addr == w.poppedPC.at && addr != 0 {
		w.learnPC(w.poppedPC.reg, addr)
	}
	if in.Traits&isa.HasImm != 0 && w.p.absolute && w.p.mayBeAddress(in.Imm) && (!f.ok || f.addr != in.Imm) {
		w.refs = append(w.refs, Ref{From: addr, To: in.Imm, Kind: RefAddress, Length: w.lengthNear(in.Imm)})
		w.step().hint = true
	}
	op := &in.Operand
	if !f.ok && !op.Indexed {
		return
	}
	st := w.step()
	st.hint = true
	if f.hasBase {
		st.baseReg, st.base = op.Base, f.base
	}
	if !f.ok || op.Use == isa.TakePage || !w.p.mem.mapped(f.addr) {
		return
	}
	if op.Use == isa.TakeAddr && f.hasBase && (!f.anchored && (op.Disp == 0 || in.Dest == op.Base && w.p.align == 1) || f.addr == w.picBase) {
		return // a copy, a pointer moving along, or the base register being set up
	}
	if op.Base == ir.NoReg && op.Indexed && !w.p.absolute || f.hasBase && op.Disp == 0 && op.Indexed {
		return
	}
	w.refer(addr, f, op)
}

func (w *walker) refer(addr uint64, f formed, op *isa.Operand) {
	ref := Ref{From: addr, To: f.addr, Kind: RefRead, Indirect: !f.anchored}
	switch op.Use {
	case isa.TakeAddr:
		ref.Kind, ref.Length = RefAddress, w.lengthNear(f.addr)
	case isa.Write, isa.ReadWrite:
		ref.Kind = RefWrite
	}
	w.refs = append(w.refs, ref)
	if op.Use == isa.TakeAddr && w.p.objc {
		w.noteLiteral(addr, f.addr)
	}
	if op.Use != isa.Read {
		return
	}
	if s := w.spanOf(f.addr); s != nil {
		s.marks[f.addr-s.Start] |= markRead
	} else if to, ok := w.p.mem.gotPointer(f.addr); ok && w.inst.Flow == isa.Next {
		w.refs = append(w.refs, Ref{From: addr, To: to, Kind: RefAddress, Indirect: true})
	}
}

// transfer follows a jump, within the function or out of it.
func (w *walker) transfer(from, to uint64, by how) {
	if w.carving != nil {
		w.carveTransfer(to, by)
		return
	}
	s := w.spanOf(to)
	if s == nil && w.adopt(to, by) {
		s = w.spanOf(to)
	}
	if s != nil {
		w.fork(s, to)
		return
	}
	if by == byTable {
		return
	}
	kind := RefTailCall
	if e := w.p.extentAt(to); e != nil && e.Start != to {
		kind = RefJump
	}
	w.refs = append(w.refs, Ref{From: from, To: to, Kind: kind})
	w.noteMessage(from, to)
	if w.onCall != nil {
		w.onCall(from, to, &w.registers)
	}
}

// call records a call, and reports whether it returns.
func (w *walker) call(addr uint64, in *isa.Inst) bool {
	next := addr + uint64(in.Len)
	if in.Flow == isa.Call && w.p.ptrSize == 4 && w.readsPC(addr, in.Target, next) {
		w.step().readsPC = true
		return true
	}
	target, ok := in.Target, true
	if in.Flow == isa.CallIndirect {
		target, ok = w.callIndirect(addr, in)
	} else {
		w.refs = append(w.refs, Ref{From: addr, To: target, Kind: RefCall})
	}
	w.noteMessage(addr, target)
	if w.onCall != nil {
		w.onCall(addr, target, &w.registers)
	}
	// Compilers keep values in scratch registers across calls to functions that
	// they have seen, and code reads such a register only if it did survive.
	if in.Flow == isa.Call && w.p.language() != dialectGo {
		w.forget(w.p.results | in.Writes)
	} else {
		w.forget(^w.p.preserved)
	}
	return !ok || w.returns.mayReturn(target)
}

// readsPC handles the two ways in which 32-bit code learns its own address.
func (w *walker) readsPC(addr, target, next uint64) bool {
	if target != next {
		reg, ok := w.p.pcThunk(target)
		if ok {
			w.refs = append(w.refs, Ref{From: addr, To: target, Kind: RefCall})
			w.learnPC(reg, next)
		}
		return ok
	}
	var pop isa.Inst
	s := w.spanOf(next)
	if s == nil || !w.p.arch.Decode(s.code[next-s.Start:], next, &pop) {
		return false
	}
	written := pop.Writes &^ (1 << w.p.machine.SP)
	if bits.OnesCount32(written) == 1 && written != pop.Writes {
		w.poppedPC = poppedPC{next, ir.Reg(bits.TrailingZeros32(written))}
	}
	return true
}

// callIndirect records a call through a register or memory, and returns its target when that is certain.
func (w *walker) callIndirect(addr uint64, in *isa.Inst) (uint64, bool) {
	target, ok := w.resolve(addr, in, RefCall)
	if !ok {
		w.unresolved = append(w.unresolved, addr)
	}
	w.step().guessed = ok && in.Via != ir.NoReg
	return target, ok
}

// resolve records where an indirect transfer goes, if that is code or an import.
func (w *walker) resolve(addr uint64, in *isa.Inst, kind RefKind) (uint64, bool) {
	target, slot, ok := w.destination(in)
	if ok && (slot && w.p.importOfSlot(target) != nil || !slot && w.p.mem.isCode(target)) {
		w.refs = append(w.refs, Ref{From: addr, To: target, Kind: kind, Indirect: !slot || in.Via != ir.NoReg})
		return target, true
	}
	w.operate(addr, in)
	return 0, false
}

func (w *walker) jumpIndirect(addr uint64, in *isa.Inst) {
	target, slot, ok := w.destination(in)
	if ok && !slot && w.carving == nil && target != w.entry && w.spanOf(target) != nil {
		return // one of the labels of a computed goto
	}
	if target, ok = w.resolve(addr, in, RefTailCall); !ok {
		w.followTable(addr)
	}
	w.noteMessage(addr, target)
	if w.onCall != nil {
		w.onCall(addr, target, &w.registers)
	}
}
