package program

import (
	"slices"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/native/program/jumptable"
)

// The work spent on jump tables is paid for in fuel, which grows with the
// size of the code, so that no input makes it quadratic. A row costs one unit.
const (
	baseFuel    = 2 * jumptable.MaxEntries
	fuelPerByte = 8
	fuelPerJump = 64
)

const (
	pathLength = 40 // instructions that are lifted before an indirect jump
	hintReach  = 12 // how near to the jump a table lookup must be
)

// followTable resolves the indirect jump that was just stepped on, and queues its cases.
func (w *walker) followTable(jump uint64) {
	if !w.tracePath() {
		return
	}
	if w.fuel -= fuelPerJump; w.fuel < 0 {
		w.limits.add(limitTables)
		return
	}
	table, ok := w.tables.Resolve(jumptable.Path{Steps: w.path, Known: w.known, Values: &w.value})
	if !ok {
		return
	}
	sw, data := w.readTable(&table)
	if !w.isSwitch(sw.Cases) {
		return
	}
	sw.Jump = jump
	for _, r := range data {
		w.markData(r)
	}
	w.switches = append(w.switches, sw)
	w.refs = append(w.refs, Ref{From: jump, To: sw.Table, Kind: RefJumpTable, Indirect: true})
	for _, c := range slices.Backward(sw.Cases) {
		w.transfer(jump, c.Target, byTable)
	}
}

// tracePath collects the path to the last step, and reports whether it might hold a table lookup.
func (w *walker) tracePath() bool {
	w.path = w.path[:0]
	hinted := false
	for i := int32(len(w.steps) - 1); i >= 0 && len(w.path) < pathLength; i = w.steps[i].from {
		st := &w.steps[i]
		if hinted = hinted || st.hint; !hinted && len(w.path) == hintReach {
			return false
		}
		s := w.spanOf(st.addr)
		code := s.code[st.addr-s.Start:][:st.size]
		w.path = append(w.path, jumptable.Step{Addr: st.addr, Code: code, Base: st.baseReg, Value: st.base})
	}
	slices.Reverse(w.path)
	return hinted
}

// readTable returns the rows of a table, and the ranges that its one or two levels occupy.
func (w *walker) readTable(t *jumptable.Table) (sw Switch, data [2]Range) {
	sw = Switch{EntrySize: t.EntrySize, Default: t.Default}
	sw.Selector = Selector{At: t.IndexAt, Bias: t.Bias, Reg: t.IndexReg, Size: t.IndexSize}
	for i := t.First; i <= t.Last; i++ {
		if w.fuel--; w.fuel < 0 {
			w.limits.add(limitTables)
			break
		}
		row, ok := t.Row(i)
		if !ok || !t.Bounded && !w.continuesTable(row, data[0]) {
			break
		}
		data[0] = data[0].grow(row.Entry, uint64(t.EntrySize))
		if row.Inner != 0 {
			data[1] = data[1].grow(row.Inner, 1)
		}
		// Compilers point the rows that cannot happen just past the function.
		if w.p.mem.isCode(row.Target) && row.Target%w.p.align == 0 && !w.endsSpan(row.Target) {
			sw.Cases = append(sw.Cases, Case{int64(i) + t.Bias, row.Target})
		}
	}
	sw.Table = data[0].Start
	return sw, data
}

func (r Range) grow(addr, size uint64) Range {
	if r.End == 0 {
		return Range{addr, addr + size}
	}
	return Range{min(r.Start, addr), max(r.End, addr+size)}
}

func (w *walker) endsSpan(addr uint64) bool {
	return w.spanOf(addr) == nil && w.spanOf(addr-1) != nil && (w.carving == nil || w.p.align > 1)
}

// continuesTable judges a row of a table with no bounds check: it must follow
// the rows so far, not be the start of something else, and lead to an instruction.
func (w *walker) continuesTable(row jumptable.Row, sofar Range) bool {
	w.sweepSpans()
	if sofar.End != 0 {
		if _, other := slices.BinarySearch(w.objects, row.Entry); other || row.Entry != sofar.End {
			return false
		}
	}
	if s := w.spanOf(row.Entry); s != nil && s.marks[row.Entry-s.Start]&(markStart|markLeader) != 0 {
		return false
	}
	if s := w.spanOf(row.Target); s != nil {
		return s.marks[row.Target-s.Start]&(markSwept|markStart) != 0 && !sofar.Contains(row.Target)
	}
	return w.spanOf(row.Target-1) != nil || w.carving == nil && w.claim(row.Target, byTable) != nil
}

// sweepSpans decodes the spans from end to end, to learn where instructions
// start and which data they use.
func (w *walker) sweepSpans() {
	if w.swept {
		return
	}
	w.swept, w.objects = true, w.objects[:0]
	t := tracker{p: w.p, picBase: w.picBase}
	var in isa.Inst
	for _, s := range w.spans {
		for at := uint64(0); at < uint64(len(s.marks)); at += uint64(in.Len) {
			if !w.p.arch.Decode(s.code[at:], s.Start+at, &in) {
				in.Len = uint8(w.p.align)
				continue
			}
			s.marks[at] |= markSwept
			if f := t.apply(&in); f.ok && f.anchored && in.Operand.Use != isa.TakePage {
				w.objects = append(w.objects, f.addr)
			} else if w.picBase != 0 && in.Operand.Indexed {
				w.objects = append(w.objects, (w.picBase+uint64(in.Operand.Disp))&w.p.addrMask)
			}
		}
	}
	slices.Sort(w.objects)
}

// isSwitch tells the cases of a switch from the functions of a dispatch table.
func (w *walker) isSwitch(cases []Case) bool {
	inside, functions := 0, 0
	for _, c := range cases {
		if w.carving != nil && w.carving.isOtherFunction(c.Target) {
			functions++
		} else if w.spanOf(c.Target) != nil {
			inside++
		}
	}
	return len(cases) > 1 && inside > 0 && (functions == 0 || functions*4 < inside)
}

// markData keeps a table that lies among the code from being read as code.
func (w *walker) markData(r Range) {
	s := w.spanOf(r.Start)
	if s == nil || r.End-r.Start > 8*jumptable.MaxEntries {
		return
	}
	for addr := r.Start; addr < min(r.End, s.End); addr++ {
		s.marks[addr-s.Start] |= markCovered
	}
}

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
