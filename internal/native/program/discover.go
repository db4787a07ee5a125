package program

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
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
	found, crowded := d.assemble(pieces)
	for _, entry := range crowded {
		j.limited = append(j.limited, limited{entry, limitParts})
	}
	size := func(i int) uint64 { return found[i].Size() }
	return j.walkAll("reading found functions", len(found), size, func(w *walker, i int) (Summary, bool) {
		return w.walkFound(found[i].Ranges, found[i].Provenance), true
	})
}

func (j *job) findPieces() (*discovery, []piece, error) {
	d := &discovery{p: j.p, gaps: j.p.undeclared(), starts: slices.Clone(j.p.declared().loose)}
	batches := append(slices.Clip(j.batches), j.pointers)
	intoGaps := make([][]Ref, len(batches))
	err := j.each("collecting evidence", len(batches), func(_ *walker, i int) {
		for _, ref := range batches[i] {
			if ref.Kind != RefRead && ref.Kind != RefWrite && d.inGap(ref.To) {
				intoGaps[i] = append(intoGaps[i], ref)
			}
		}
	})
	if err != nil {
		return nil, nil, err
	}
	d.learn(slices.Concat(intoGaps...))
	d.learnLoaders()
	d.sortEvidence()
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

// learnLoaders takes what the slots of delay-loaded imports hold until first use.
func (d *discovery) learnLoaders() {
	for _, imp := range d.p.img.Imports() {
		if b := d.p.img.Bytes(imp.Slot); imp.Delayed && len(b) >= 8 {
			d.pointed = append(d.pointed, binary.LittleEndian.Uint64(b)&d.p.addrMask)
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
			if e.tail && isNew(e.to) && (d.alignment > 4 || pieceAt(pieces, e.to) != i+1) && e.to%d.alignment == 0 && w.probe(e.to) >= lookNeutral && (d.alignment > 4 || pc.certain) {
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
