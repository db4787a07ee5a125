package program

import (
	"slices"

	"rea/internal/native/ir"
)

// leavesFrame reports whether the stack is as a tail call needs it at a step:
// never touched, or just given back.
func (w *walker) leavesFrame(st *step) bool {
	if st.stack < 0 {
		return st.stack == noFrame
	}
	at := w.steps[st.stack].addr
	w.lifted.Reset()
	w.p.arch.Lift(w.p.mem.codeAt(at), at, &w.lifted)
	for _, in := range slices.Backward(w.lifted.Insts) {
		if in.Op == ir.Set && ir.Reg(in.Imm) == w.p.machine.SP {
			return raisesStack(&w.lifted, in.A, w.p.machine.SP)
		}
	}
	return false
}

// raisesStack reports whether v, the new stack pointer, is above the old one or comes from the frame pointer.
func raisesStack(code *ir.Code, v ir.Val, sp ir.Reg) bool {
	var delta int64
	for {
		in := &code.Insts[v]
		switch {
		case in.Op == ir.Get:
			return delta > 0 || ir.Reg(in.Imm) != sp
		case in.Op == ir.Add && code.Insts[in.B].Op == ir.Const:
			delta += ir.Signed(code.Insts[in.B].Imm, in.Size)
		case in.Op == ir.Sub && code.Insts[in.B].Op == ir.Const:
			delta -= ir.Signed(code.Insts[in.B].Imm, in.Size)
		default:
			return in.Op == ir.Add
		}
		v = in.A
	}
}
