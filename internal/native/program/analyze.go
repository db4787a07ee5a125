package program

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"
)

// Progress hears how far a phase of Analyze has come. It is called from the
// goroutine that called Analyze.
type Progress func(phase string, done, total int)

// Analysis returns the result of Analyze, or nil if that has not finished.
func (p *Program) Analysis() *Analysis { return p.analysis.Load() }

// Analyze finds every function, reference and string. The result is kept, and
// is the same on any number of cores. A caller that finds another at work
// waits for it, and takes over if that one is cancelled. Progress may be nil.
func (p *Program) Analyze(ctx context.Context, progress func(phase string, done, total int)) (*Analysis, error) {
	if a := p.Analysis(); a != nil {
		return a, nil
	}
	select {
	case p.running <- struct{}{}:
		defer func() { <-p.running }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if a := p.Analysis(); a != nil {
		return a, nil
	}
	job := &job{p: p, ctx: ctx, progress: progress, result: &Analysis{p: p}}
	for _, phase := range []func() error{job.readTables, job.walkDeclared, job.discover, job.indexFunctions, job.findStrings, job.indexRefs} {
		if err := cmp.Or(phase(), ctx.Err()); err != nil {
			return nil, err
		}
	}
	p.analysis.Store(job.result)
	return job.result, nil
}

// job is one run of Analyze.
type job struct {
	p        *Program
	ctx      context.Context
	progress Progress
	result   *Analysis

	pointers []Ref   // in data
	batches  [][]Ref // from code
	limited  []limited
}

// limited is a function that ran into limits.
type limited struct {
	entry  uint64
	limits limitSet
}

// each runs n tasks of a phase on every core.
func (j *job) each(phase string, n int, work func(w *walker, task int)) error {
	if j.progress == nil || n == 0 {
		return j.p.inParallel(j.ctx, n, nil, work)
	}
	j.progress(phase, 0, n)
	err := j.p.inParallel(j.ctx, n, func(done int) { j.progress(phase, done, n) }, work)
	if err == nil {
		j.progress(phase, n, n)
	}
	return err
}

// readTables has the image's tables read side by side.
func (j *job) readTables() error {
	p := j.p
	tasks := []func(){
		func() { p.img.Symbols() },
		func() { p.img.Relocations() },
		func() { p.img.Unwind() },
		func() { j.pointers = p.dataPointers() },
		func() { p.declared() },
	}
	if p.arch == nil {
		j.result.Limitations = append(j.result.Limitations, "functions and references from code are missing: "+p.noDecoder().Error())
	}
	return j.each("reading tables", len(tasks), func(_ *walker, i int) { tasks[i]() })
}

// batchBytes is how much code one task walks.
const batchBytes = 64 << 10

// walkAll walks n functions, and adds to the result those that walk accepts.
// Their references stay in batches, which are nearly in order.
func (j *job) walkAll(phase string, n int, size func(i int) uint64, walk func(w *walker, i int) (Summary, bool)) error {
	type batch struct {
		first, end int
		functions  []Summary
		refs       []Ref
		limited    []limited
	}
	var batches []batch
	for i := 0; i < n; {
		b := batch{first: i}
		for bytes := uint64(0); i < n && bytes < batchBytes; i++ {
			bytes += size(i) + 16
		}
		b.end = i
		batches = append(batches, b)
	}
	err := j.each(phase, len(batches), func(w *walker, task int) {
		b := &batches[task]
		b.functions, w.batch = make([]Summary, 0, b.end-b.first), w.batch[:0]
		for i := b.first; i < b.end && j.ctx.Err() == nil; i++ {
			fn, ok := walk(w, i)
			if !ok {
				continue
			}
			b.functions, w.batch = append(b.functions, fn), append(w.batch, w.refs...)
			if w.limits != 0 {
				b.limited = append(b.limited, limited{fn.Entry, w.limits})
			}
		}
		b.refs = slices.Clone(w.batch)
	})
	j.result.Functions = slices.Grow(j.result.Functions, n)
	for _, b := range batches {
		j.result.Functions = append(j.result.Functions, b.functions...)
		j.batches, j.limited = append(j.batches, b.refs), append(j.limited, b.limited...)
	}
	return err
}

// walkDeclared walks the extents: first all but the fragments, then the
// fragments that no function claimed.
func (j *job) walkDeclared() error {
	l := j.p.declared()
	claimed := make([]bool, len(l.extents))
	for _, fragments := range []bool{false, true} {
		var todo []*extent
		for i := range l.extents {
			if e := &l.extents[i]; e.fragment == fragments && !claimed[i] {
				todo = append(todo, e)
			}
		}
		size := func(i int) uint64 { return todo[i].End - todo[i].Start }
		phase := "reading functions"
		if fragments {
			phase = "reading fragments"
		}
		err := j.walkAll(phase, len(todo), size, func(w *walker, i int) (Summary, bool) {
			if !fragments && w.walkOwner(todo[i]) != nil {
				return Summary{}, false
			}
			return w.walkExtent(todo[i]), true
		})
		if err != nil {
			return err
		}
		for _, fn := range j.result.Functions {
			for _, part := range fn.Ranges[1:] {
				claimed[lastAtOrBefore(l.starts, part.Start)] = true
			}
		}
	}
	return nil
}

// maxLimitations bounds the list for a hostile file.
const maxLimitations = 16

func (j *job) indexFunctions() error {
	a := j.result
	slices.SortFunc(a.Functions, func(x, y Summary) int { return cmp.Compare(x.Entry, y.Entry) })
	a.owners = make([]owner, 0, len(a.Functions))
	for i, fn := range a.Functions {
		for _, r := range fn.Ranges {
			a.owners = append(a.owners, owner{r, int32(i)})
		}
	}
	slices.SortFunc(a.owners, func(x, y owner) int {
		return cmp.Or(cmp.Compare(x.Start, y.Start), cmp.Compare(x.function, y.function))
	})
	a.owners = slices.CompactFunc(a.owners, func(x, y owner) bool { return x.Start == y.Start })
	j.noteLimits()
	return nil
}

func (j *job) noteLimits() {
	a := j.result
	var code, read uint64
	for i := range j.p.mem.code {
		if r := &j.p.mem.code[i]; !r.stubs {
			code += r.End - r.Start
		}
	}
	for _, o := range a.owners {
		read += o.End - o.Start
	}
	// Padding alone never comes to this much.
	if j.p.arch != nil && read+4096 < code*2/3 {
		a.Limitations = append(a.Limitations, fmt.Sprintf(
			"%d of the %d executable bytes are in no function: they are data, or code that is packed or for another machine", code-read, code))
	}
	for i, l := range j.limited {
		if i == maxLimitations {
			a.Limitations = append(a.Limitations, fmt.Sprintf("%d more functions ran into limits", len(j.limited)-i))
			break
		}
		a.Limitations = append(a.Limitations, l.limits.describe(fmt.Sprintf("the function at %#x", l.entry))...)
	}
}

// indexRefs puts the references in order of source, and indexes them by target.
func (j *job) indexRefs() error {
	a := j.result
	j.batches = append(j.batches, j.pointersOutsideStrings())
	total := 0
	for _, b := range j.batches {
		total += len(b)
	}
	all := make([]Ref, 0, total)
	for i, b := range j.batches {
		all, j.batches[i] = append(all, b...), nil
	}
	// Both orders are sorted side by side; the one by target is then renumbered.
	var bySource, byTarget []int32
	sorts := []func(){
		func() { bySource = radixOrder(len(all), func(i int) uint64 { return all[i].From }) },
		func() { byTarget = radixOrder(len(all), func(i int) uint64 { return all[i].To }) },
	}
	if err := j.each("indexing references", len(sorts), func(_ *walker, i int) { sorts[i]() }); err != nil {
		return err
	}
	a.Refs = make([]Ref, 0, len(all))
	place := make([]int32, len(all))
	for _, from := range bySource {
		ref := all[from]
		// A part that two functions share is walked twice.
		if n := len(a.Refs); n > 0 && a.Refs[n-1] == ref {
			place[from] = -1
			continue
		}
		place[from], a.Refs = int32(len(a.Refs)), append(a.Refs, ref)
	}
	a.byTarget = byTarget[:0]
	for _, from := range byTarget {
		if place[from] >= 0 {
			a.byTarget = append(a.byTarget, place[from])
		}
	}
	return nil
}

// radixOrder returns the numbers below n in the order of their keys, keeping ties in order.
func radixOrder(n int, key func(i int) uint64) []int32 {
	order, packed := make([]int32, n), make([]uint64, n)
	lowest, highest := ^uint64(0), uint64(0)
	for i := range packed {
		packed[i] = key(i)
		lowest, highest = min(lowest, packed[i]), max(highest, packed[i])
	}
	width := bits.Len64(highest - lowest)
	if width > 32 {
		for i := range order {
			order[i] = int32(i)
		}
		slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(packed[a], packed[b]) })
		return order
	}
	// Each key carries its number in its low half.
	for i := range packed {
		packed[i] = (packed[i]-lowest)<<32 | uint64(i)
	}
	const digit = 11
	spare := make([]uint64, n)
	for shift := 32; shift < 32+width; shift += digit {
		var next [1<<digit + 1]int32
		for _, k := range packed {
			next[k>>shift%(1<<digit)+1]++
		}
		for i := 1; i < len(next); i++ {
			next[i] += next[i-1]
		}
		for _, k := range packed {
			to := &next[k>>shift%(1<<digit)]
			spare[*to] = k
			*to++
		}
		packed, spare = spare, packed
	}
	for i, k := range packed {
		order[i] = int32(uint32(k))
	}
	return order
}
