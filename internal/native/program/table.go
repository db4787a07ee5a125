package program

import (
	"slices"

	"rea/internal/native/isa"
	"rea/internal/native/program/jumptable"
)

// readTable returns the rows of a table, and the ranges that its one or two levels
// occupy. It is not sound if a row that a check admits leads to no code.
func (w *walker) readTable(t *jumptable.Table) (sw Switch, data [2]Range, sound bool) {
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
		switch {
		case w.endsSpan(row.Target), row.Target == 0: // a row that cannot happen
		case w.p.mem.isCode(row.Target) && row.Target%w.p.align == 0:
			sw.Cases = append(sw.Cases, Case{int64(i) + t.Bias, row.Target})
		case t.Bounded:
			return sw, data, false
		}
		if i == jumptable.MaxEntries-1 {
			if next, ok := t.Row(i + 1); ok && w.continuesTable(next, data[0]) {
				w.limits.add(limitRows)
			}
		}
	}
	sw.Table = data[0].Start
	return sw, data, true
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
	inline := w.spanOf(row.Entry) != nil // then a sweep loses step at the table
	if w.markAt(row.Entry)&(markStart|markLeader) != 0 {
		return false
	}
	if w.spanOf(row.Target) != nil {
		return (inline || w.markAt(row.Target)&(markSwept|markStart) != 0) && !sofar.Contains(row.Target)
	}
	return w.spanOf(row.Target-1) != nil || w.carving == nil && w.claim(row.Target, byTable) != nil
}

// sweepSpans decodes the spans from end to end, to learn where instructions
// start and which data they use.
func (w *walker) sweepSpans() {
	if w.swept {
		return
	}
	w.swept, w.objects, w.held = true, w.objects[:0], map[place][]uint64{}
	t := tracker{p: w.p, picBase: w.picBase}
	var in isa.Inst
	for _, s := range w.spans {
		for at := uint64(0); at < uint64(len(s.marks)); at += uint64(in.Len) {
			if !w.p.arch.Decode(s.code[at:], s.Start+at, &in) {
				in.Len = uint8(w.p.align)
				continue
			}
			s.marks[at] |= markSwept
			w.remember(&t, s.Start+at, &in)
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
