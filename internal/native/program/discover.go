package program

import (
	"cmp"
	"slices"
	"sort"

	"rea/internal/native/isa"
)

// discovery finds the functions in the code that the file does not declare.
type discovery struct {
	p      *Program
	gaps   []Range // the undeclared code
	starts []start // sorted: what is certainly a function
	// pointed holds, sorted, the addresses in gaps that code or data holds.
	pointed   []uint64
	alignment uint64 // that most functions have
	// trustLooks is false for code that keeps to no convention that probes know.
	trustLooks bool
}

// discover finds and walks the undeclared functions.
func (j *job) discover() error {
	if j.p.arch == nil {
		return nil
	}
	d, pieces, err := j.findPieces()
	if err != nil {
		return err
	}
	found := d.assemble(pieces)
	size := func(i int) uint64 { return found[i].Size() }
	return j.walkAll("reading functions", len(found), size, func(w *walker, i int) (Summary, bool) {
		return w.walkFound(found[i].Ranges, found[i].Provenance), true
	})
}

func (j *job) findPieces() (*discovery, []piece, error) {
	d := &discovery{p: j.p, gaps: j.p.undeclared(), starts: slices.Clone(j.p.declared().loose)}
	for _, batch := range append(j.batches, j.pointers) {
		d.learn(batch)
	}
	if err := d.sweepForCalls(j); err != nil {
		return nil, nil, err
	}
	d.calibrate(j.p.newWalker(j.ctx))
	pieces, err := d.carveAll(j)
	return d, pieces, err
}

// undeclared returns the code outside every extent.
func (p *Program) undeclared() (gaps []Range) {
	extents := p.declared().extents
	for i := range p.mem.code {
		r := &p.mem.code[i]
		at := r.Start
		add := func(end uint64) {
			if at < end && !r.stubs {
				gaps = append(gaps, Range{at, end})
			}
		}
		for ; len(extents) > 0 && extents[0].Start < r.End; extents = extents[1:] {
			add(extents[0].Start)
			at = extents[0].End
		}
		add(r.End)
	}
	return gaps
}

func (d *discovery) inGap(addr uint64) bool {
	return d.p.mem.isCode(addr) && addr%d.p.align == 0 && d.p.extentAt(addr) == nil && !d.p.inStubs(addr)
}

func (d *discovery) isStart(addr uint64) bool {
	if e := d.p.extentAt(addr); e != nil {
		return e.Start == addr && !e.fragment
	}
	_, ok := slices.BinarySearchFunc(d.starts, addr, func(s start, addr uint64) int { return cmp.Compare(s.addr, addr) })
	return ok
}

func (d *discovery) isPointedAt(addr uint64) bool {
	_, ok := slices.BinarySearch(d.pointed, addr)
	return ok
}

// dataIn returns the ranges that the file marks as data and that overlap r.
func (d *discovery) dataIn(r Range) (data []Range) {
	all := d.p.img.DataInCode()
	for i := sort.Search(len(all), func(i int) bool { return all[i].End > r.Start }); i < len(all) && all[i].Start < r.End; i++ {
		data = append(data, Range(all[i]))
	}
	return data
}

// learn takes the evidence in references from data and from declared functions.
func (d *discovery) learn(refs []Ref) {
	for _, ref := range refs {
		if ref.Kind == RefRead || ref.Kind == RefWrite || !d.inGap(ref.To) {
			continue
		}
		switch ref.Kind {
		case RefCall:
			d.starts = append(d.starts, start{ref.To, FromCall})
		case RefTailCall:
			d.starts = append(d.starts, start{ref.To, FromTailCall})
		case RefAddress, RefPointer:
			d.pointed = append(d.pointed, ref.To)
		}
	}
}

func (d *discovery) sortEvidence() {
	slices.SortFunc(d.starts, func(a, b start) int {
		return cmp.Or(cmp.Compare(a.addr, b.addr), cmp.Compare(a.provenance, b.provenance))
	})
	d.starts = slices.CompactFunc(d.starts, func(a, b start) bool { return a.addr == b.addr })
	slices.Sort(d.pointed)
	d.pointed = slices.Compact(d.pointed)
}

// batchRanges groups ranges into tasks, cutting up those over limit bytes.
func batchRanges(ranges []Range, limit uint64) (tasks [][]Range) {
	var task []Range
	var size uint64
	for _, r := range ranges {
		for r.Start < r.End {
			part := Range{r.Start, r.Start + min(r.End-r.Start, limit)}
			task, size, r.Start = append(task, part), size+part.End-part.Start, part.End
			if size >= batchBytes {
				tasks, task, size = append(tasks, task), nil, 0
			}
		}
	}
	return append(tasks, task)
}

// sweepForCalls decodes the gaps from end to end and takes what they call as functions.
func (d *discovery) sweepForCalls(j *job) error {
	tasks := batchRanges(d.gaps, batchBytes)
	found := make([][]uint64, len(tasks))
	err := j.each("looking for calls", len(tasks), func(w *walker, i int) {
		for _, r := range tasks[i] {
			found[i] = d.sweep(w, r, found[i])
		}
		slices.Sort(found[i])
		found[i] = slices.DeleteFunc(slices.Compact(found[i]), func(addr uint64) bool { return !w.decodesWell(addr) })
	})
	for _, targets := range found {
		for _, addr := range targets {
			d.starts = append(d.starts, start{addr, FromCall})
		}
	}
	d.sortEvidence()
	return err
}

// settleLength is how many ordinary instructions must pass after bytes that
// are not code before a sweep believes a call.
const settleLength = 8

func (d *discovery) sweep(w *walker, r Range, targets []uint64) []uint64 {
	var in isa.Inst
	r.Start += -r.Start % d.p.align
	code, doubt := d.p.mem.codeAt(r.Start), 0
	for addr := r.Start; addr < r.End; addr += uint64(in.Len) {
		switch {
		case !d.p.arch.Decode(code[addr-r.Start:], addr, &in):
			in.Len, doubt = uint8(d.p.align), settleLength
		case in.Traits&isa.Unusual != 0:
			doubt = settleLength
		case in.Traits&(isa.Prologue|isa.Padding) != 0 && in.Flow == isa.Next:
			doubt /= 2
		case doubt > 0:
			doubt--
		case in.Flow == isa.Call && in.Target != addr+uint64(in.Len) && d.inGap(in.Target) && !w.callsOwnCode(addr, in.Target):
			targets = append(targets, in.Target)
		}
	}
	return targets
}

// callsOwnCode recognises how 32-bit Windows code runs a finally block: it
// calls a nearby part of itself, which goes on using the frame.
func (w *walker) callsOwnCode(from, to uint64) bool {
	const nearby = 1024
	return w.p.ptrSize == 4 && w.p.img.OS == "windows" && to-from < nearby && w.probe(to) == lookBroken
}

// decodesWell reports whether the first few instructions at addr are ordinary ones.
func (w *walker) decodesWell(addr uint64) bool {
	var in isa.Inst
	for range 4 {
		if !w.p.arch.Decode(w.p.mem.codeAt(addr), addr, &in) || in.Traits&isa.Unusual != 0 && w.p.align > 1 {
			return false
		}
		if addr += uint64(in.Len); in.Flow != isa.Next {
			break
		}
	}
	return true
}

// calibrate learns the habits of the program's compiler from the functions that are certain.
func (d *discovery) calibrate(w *walker) {
	const samples = 256
	var known []uint64
	for i := 0; i < len(d.starts); i += len(d.starts)/samples + 1 {
		known = append(known, d.starts[i].addr)
	}
	extents := d.p.declared().extents
	for i := 0; i < len(extents); i += len(extents)/samples + 1 {
		if e := &extents[i]; !e.fragment && e.provenance != FromImportStub {
			known = append(known, e.Start)
		}
	}
	most := func(test func(addr uint64) bool) bool {
		count := 0
		for _, addr := range known {
			if test(addr) {
				count++
			}
		}
		return count*4 >= len(known)*3
	}
	d.trustLooks = most(func(addr uint64) bool { return w.probe(addr) >= lookNeutral })
	d.alignment = d.p.align
	for a := uint64(32); a > d.p.align && len(known) > 0; a /= 2 {
		if (a <= 16 || len(known) > 32) && most(func(addr uint64) bool { return addr%a == 0 }) {
			d.alignment = a
			break
		}
	}
}

// interval is undeclared code in which no function is known to start, except perhaps at its start.
type interval struct {
	Range
	start *start
}

// maxInterval bounds the marks that one walker holds.
const maxInterval = 16 << 20

func (d *discovery) intervals() (out []interval) {
	starts := d.starts
	for _, gap := range d.gaps {
		for at := gap.Start; at < gap.End; {
			next := interval{Range: Range{at, at + min(gap.End-at, maxInterval)}}
			for len(starts) > 0 && starts[0].addr <= at {
				if starts[0].addr == at {
					next.start = &starts[0]
				}
				starts = starts[1:]
			}
			if len(starts) > 0 {
				next.End = min(next.End, starts[0].addr)
			}
			out, at = append(out, next), next.End
		}
	}
	return out
}

// maxRounds is how often intervals are carved again around newly certain starts.
const maxRounds = 3

// carveAll cuts the gaps into pieces.
func (d *discovery) carveAll(j *job) ([]piece, error) {
	carved := map[Range][]piece{}
	for round := 1; ; round++ {
		intervals := d.intervals()
		results := make([][]piece, len(intervals))
		const perTask = 64
		err := j.each("finding functions", (len(intervals)+perTask-1)/perTask, func(w *walker, task int) {
			for i := task * perTask; i < min(len(intervals), (task+1)*perTask); i++ {
				old, ok := carved[intervals[i].Range]
				if results[i] = old; !ok || intervals[i].start != nil && (len(old) == 0 || !old[0].certain) {
					results[i] = w.carve(d, intervals[i].Range, intervals[i].start)
				}
			}
		})
		pieces := slices.Concat(results...)
		if err != nil || !d.promote(j.p.newWalker(j.ctx), pieces) || round == maxRounds {
			return pieces, err
		}
		for i, in := range intervals {
			carved[in.Range] = results[i]
		}
	}
}

// promote makes certain the starts that pieces swallowed or passed over, and reports whether there were any.
func (d *discovery) promote(w *walker, pieces []piece) bool {
	for i := range pieces {
		d.pointed = append(d.pointed, pieces[i].addresses...)
	}
	var more []start
	isNew := func(addr uint64) bool {
		at := pieceAt(pieces, addr)
		return d.inGap(addr) && (at < 0 || pieces[at].Start != addr)
	}
	for i := range pieces {
		pc := &pieces[i]
		if !pc.certain && pc.look < lookPrologue {
			continue
		}
		for _, addr := range pc.calls {
			if d.inGap(addr) && w.decodesWell(addr) {
				more = append(more, start{addr, FromCall})
			}
		}
		for _, e := range pc.exits {
			if e.tail && isNew(e.to) && e.to%d.alignment == 0 && w.probe(e.to) >= lookNeutral && (d.alignment > 4 || pc.certain) {
				more = append(more, start{e.to, FromTailCall})
			}
		}
		for _, addr := range pc.addresses {
			if !pc.Contains(addr) && isNew(addr) && addr%d.alignment == 0 && w.probe(addr) == lookPrologue && w.startsPrologue(addr) {
				more = append(more, start{addr, FromCodePointer})
			}
		}
	}
	d.starts = append(d.starts, more...)
	d.sortEvidence()
	return len(more) > 0
}

// pieceAt returns the index of the piece that holds addr, or -1.
func pieceAt(pieces []piece, addr uint64) int {
	if i := sort.Search(len(pieces), func(i int) bool { return pieces[i].End > addr }); i < len(pieces) && pieces[i].Start <= addr {
		return i
	}
	return -1
}
