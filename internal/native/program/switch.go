package program

import (
	"cmp"
	"slices"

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

// checkedJump is a jump whose table was bounded by a branch on one path to it.
type checkedJump struct {
	sw   int // its index in walker.switches
	step int32
	tail []jumptable.Step // from that branch to the jump
	regs registers        // at the jump
}

// arrival is another path into the tail of a checkedJump.
type arrival struct {
	addr uint64
	from int32
}

// followTable resolves the indirect jump that was just stepped on, and queues its cases.
func (w *walker) followTable(jump uint64) {
	if !w.tracePath(w.current, nil) {
		return
	}
	sw, table, ok := w.resolveTable(&w.registers)
	if !ok {
		sw, table, ok = w.guessBase(&w.registers)
	}
	if !ok {
		return
	}
	sw.Jump = jump
	if table.Bounded {
		c := &checkedJump{len(w.switches), w.current, slices.Clone(w.path[table.Check+1:]), w.registers}
		for _, st := range c.tail {
			s := w.spanOf(st.Addr)
			s.marks[st.Addr-s.Start] |= markChecked
			w.checked[st.Addr] = c
		}
	}
	w.switches = append(w.switches, sw)
	for _, c := range slices.Backward(sw.Cases) {
		w.transfer(jump, c.Target, byTable)
	}
}

// widenTable resolves a jump again for a path that bypasses the first one's
// bounds check. Compilers send each path that already knows its index to be in
// range straight to the jump, so the first may have seen only a few rows.
func (w *walker) widenTable(a arrival) {
	c := w.checked[a.addr]
	if c == nil || a.from < 0 {
		return
	}
	tail := c.tail[slices.IndexFunc(c.tail, func(st jumptable.Step) bool { return st.Addr == a.addr }):]
	w.tracePath(a.from, tail)
	wider, table, ok := w.resolveTable(&c.regs)
	sw := &w.switches[c.sw]
	if !ok || !table.Bounded || wider.Selector.Bias != sw.Selector.Bias && len(wider.Cases) <= len(sw.Cases) {
		return
	}
	rows := wider.Cases
	if wider.Selector.Bias == sw.Selector.Bias {
		rows = slices.Concat(sw.Cases, wider.Cases)
		slices.SortStableFunc(rows, func(a, b Case) int { return cmp.Compare(a.Value, b.Value) })
		rows = slices.CompactFunc(rows, func(a, b Case) bool { return a.Value == b.Value })
	}
	if len(rows) == len(sw.Cases) {
		return
	}
	if len(wider.Cases) > len(sw.Cases) {
		sw.Default, sw.Selector = wider.Default, wider.Selector
	}
	sw.Table, sw.Cases = min(wider.Table, sw.Table), rows
	w.registers, w.current = c.regs, c.step
	for _, row := range slices.Backward(sw.Cases) {
		w.transfer(sw.Jump, row.Target, byTable)
	}
}

// resolveTable reads the table of the jump that ends w.path, and marks it as data.
func (w *walker) resolveTable(regs *registers) (Switch, jumptable.Table, bool) {
	sw, table, data, ok := w.readJump(regs)
	if ok {
		w.markData(data[0])
		w.markData(data[1])
	}
	return sw, table, ok
}

func (w *walker) readJump(regs *registers) (sw Switch, table jumptable.Table, data [2]Range, ok bool) {
	if w.fuel -= fuelPerJump; w.fuel < 0 {
		w.limits.add(limitTables)
		return sw, table, data, false
	}
	path := jumptable.Path{Steps: w.path, Known: regs.known, Values: &regs.value}
	// Rows that run past the table show that the branch was about something else.
	for _, path.IgnoreChecks = range []bool{false, true} {
		if table, ok = w.tables.Resolve(path); !ok {
			break
		}
		if sw, data, ok = w.readTable(&table); ok {
			break
		}
	}
	return sw, table, data, ok && w.isSwitch(sw.Cases)
}

// tracePath sets w.path to the path to a step, followed by tail. It reports
// whether that might hold a table lookup.
func (w *walker) tracePath(last int32, tail []jumptable.Step) bool {
	w.path = w.path[:0]
	hinted := len(tail) > 0
	for i := last; i >= 0 && len(w.path)+len(tail) < pathLength; i = w.steps[i].from {
		st := &w.steps[i]
		if hinted = hinted || st.hint; !hinted && len(w.path) == hintReach {
			return false
		}
		s := w.spanOf(st.addr)
		code := s.code[st.addr-s.Start:][:st.size]
		w.path = append(w.path, jumptable.Step{Addr: st.addr, Code: code, Base: st.baseReg, Value: st.base, Harmless: st.readsPC})
	}
	slices.Reverse(w.path)
	w.path = append(w.path, tail...)
	return hinted
}

// referToTables adds each jump's reference to its table, and keeps the table's
// address from passing for that of a string.
func (w *walker) referToTables() {
	if len(w.switches) == 0 {
		return
	}
	tables := make(map[uint64]bool, len(w.switches))
	for _, sw := range w.switches {
		tables[sw.Table] = true
		w.refs = append(w.refs, Ref{From: sw.Jump, To: sw.Table, Kind: RefJumpTable, Indirect: true})
	}
	for i := range w.refs {
		if ref := &w.refs[i]; ref.Kind == RefAddress && tables[ref.To] {
			ref.Kind, ref.Length = RefJumpTable, 0
		}
	}
}
