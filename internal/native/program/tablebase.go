package program

import (
	"slices"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/native/program/jumptable"
)

// place is a register, or a slot at an offset from the stack or frame pointer.
type place struct {
	offset  int64
	reg     ir.Reg
	onStack bool
}

// maxGuesses is how many addresses are remembered for one place.
const maxGuesses = 8

// remember notes, during a sweep, where an instruction puts an address of data.
// The tracker has not yet applied it.
func (w *walker) remember(t *tracker, addr uint64, in *isa.Inst) {
	op := &in.Operand
	at, value := place{reg: in.Dest}, t.form(op)
	switch {
	case op.Use == isa.TakeAddr && value.ok && !op.Indexed:
	case op.Use == isa.Write && w.p.isStackSlot(op) && t.known != 0:
		from := w.storedRegister(addr)
		if !has(t.known, from) {
			return
		}
		at, value.addr = place{op.Disp, op.Base, true}, t.value[from]
	default:
		return
	}
	if held := w.held[at]; len(held) < maxGuesses && !slices.Contains(held, value.addr) {
		w.held[at] = append(held, value.addr)
	}
}

func (p *Program) isStackSlot(op *isa.Operand) bool {
	return (op.Base == p.machine.SP || op.Base == p.machine.FP) && !op.Indexed && op.Size == p.ptrSize
}

// storedRegister returns the register that the instruction at addr stores, or ir.NoReg.
func (w *walker) storedRegister(addr uint64) ir.Reg {
	w.lifted.Reset()
	w.p.arch.Lift(w.p.mem.codeAt(addr), addr, &w.lifted)
	for _, in := range w.lifted.Insts {
		if in.Op == ir.Store && w.lifted.Insts[in.B].Op == ir.Get {
			return ir.Reg(w.lifted.Insts[in.B].Imm)
		}
	}
	return ir.NoReg
}

// guessBase resolves a jump whose table is in a register that the path does
// not explain, as when an interpreter keeps the address on its stack. It tries
// each address that the function puts there, and believes the only one whose
// rows all lead to instructions of the function.
func (w *walker) guessBase(regs *registers) (sw Switch, table jumptable.Table, ok bool) {
	lookup, source := w.findLookup()
	if lookup == nil {
		return sw, table, false
	}
	w.sweepSpans()
	var fits []uint64
	for _, lookup.Value = range w.held[source] {
		rows, _, _, read := w.readJump(regs)
		if read && !slices.ContainsFunc(rows.Cases, w.missesCode) {
			fits = append(fits, lookup.Value)
		}
	}
	if len(fits) != 1 {
		return sw, table, false
	}
	lookup.Value = fits[0]
	return w.resolveTable(regs)
}

func (w *walker) missesCode(c Case) bool {
	if w.spanOf(c.Target) == nil {
		return w.carving != nil || w.claim(c.Target, byTable) == nil
	}
	return w.markAt(c.Target)&(markSwept|markStart) == 0
}

// findLookup returns the last indexed load of w.path if its base is unknown,
// ready to be given a value, and the place that the base comes from.
func (w *walker) findLookup() (lookup *jumptable.Step, source place) {
	var in isa.Inst
	for i := len(w.path) - 1; i >= 0; i-- {
		st := &w.path[i]
		w.p.arch.Decode(st.Code, st.Addr, &in)
		switch op := &in.Operand; {
		case lookup == nil && op.Use == isa.Read && op.Indexed:
			if op.Base == ir.NoReg || op.Base == st.Base {
				return nil, source
			}
			lookup, source = st, place{reg: op.Base}
			st.Base = op.Base
		case lookup == nil || !has(in.Writes, source.reg):
		case in.Dest == source.reg && op.Use == isa.Read && w.p.isStackSlot(op):
			return lookup, place{op.Disp, op.Base, true}
		default:
			return nil, source
		}
	}
	return lookup, source
}
