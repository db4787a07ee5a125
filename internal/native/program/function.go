package program

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"rea/internal/native/image"
)

// Function returns the function that starts at or contains addr. It reads that
// function alone where the file declares its bounds, and otherwise waits for Analyze.
func (p *Program) Function(ctx context.Context, addr uint64) (*Function, error) {
	if p.arch == nil {
		return nil, p.noDecoder()
	}
	w := p.newWalker(ctx)
	if e := p.extentAt(addr); e != nil {
		const usualLength = 4 // of an instruction
		w.steps = make([]step, 0, min((e.End-e.Start)/usualLength+8, 1<<16))
	}
	fn, err := w.find(addr)
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	if fn == nil || !fn.Contains(addr) {
		return nil, fmt.Errorf("%w: %#x", ErrNoFunction, addr)
	}
	return w.describe(*fn), nil
}

// find walks the function around addr, and returns nil if there is none.
func (w *walker) find(addr uint64) (*Summary, error) {
	p := w.p
	if !p.mem.isCode(addr) {
		return nil, nil
	}
	if e := p.extentAt(addr); e != nil {
		if fn := w.walkOwner(e); fn != nil {
			return fn, nil
		}
		if !e.fragment {
			fn := w.walkExtent(e)
			return &fn, nil
		}
	} else if p.inStubs(addr) {
		return nil, nil
	}
	a, err := p.Analyze(w.ctx, nil)
	if err != nil {
		return nil, err
	}
	found := a.Containing(addr)
	if found == nil {
		return nil, nil
	}
	var fn Summary
	if e := p.extentAt(found.Entry); e != nil {
		fn = w.walkExtent(e)
	} else {
		fn = w.walkFound(found.Ranges, found.Provenance)
	}
	return &fn, nil
}

// likelyOwner returns the extent that e is a part of, or would be if that jumps into it.
func (p *Program) likelyOwner(e *extent) *extent {
	at := cmp.Or(e.parent, e.follows)
	owner := p.extentAt(at)
	if at == 0 || owner == nil || owner.Start != at || owner.fragment || owner == e {
		return nil
	}
	// Linkers put cold code first. A part with a symbol has a name that says what it is.
	if !e.fragment && (e.provenance == FromSymbol || e.Start > owner.Start) {
		return nil
	}
	return owner
}

// walkOwner walks the function that e is a part of, where the file shows which that might be.
func (w *walker) walkOwner(e *extent) *Summary {
	if owner := w.p.likelyOwner(e); owner != nil {
		if fn := w.walkExtent(owner); fn.Contains(e.Start) {
			return &fn
		}
	}
	return nil
}

// claim returns the extent around to, if a jump there makes it a part of the function being walked.
func (w *walker) claim(to uint64, by how) *extent {
	e := w.p.extentAt(to)
	switch {
	case e == nil || e.parent != 0 || w.home == nil || w.home.fragment:
		return nil
	case e.fragment:
		if owner := w.p.likelyOwner(e); owner == nil || owner == w.home {
			return e
		}
	case w.p.likelyOwner(e) == w.home:
		if by != byJump || to != e.Start || w.unreached || !w.leavesFrame(w.step()) {
			return e
		}
	}
	return nil
}

// adopt adds the extent around to as a span, if it is a part of the function being walked.
func (w *walker) adopt(to uint64, by how) bool {
	e := w.claim(to, by)
	if e == nil {
		return false
	}
	if len(w.spans) > maxParts || w.p.likelyOwner(e) == nil && !w.affords(e) {
		w.limits.add(limitParts)
		return false
	}
	w.addSpan(e.Range)
	return true
}

// affords reports whether the function is large enough to take a fragment that
// any number of others might take too, each reading it again.
func (w *walker) affords(e *extent) bool {
	const allowance, timesOwnSize = 1024, 32
	size := e.End - e.Start
	for _, s := range w.spans[1:] {
		size += s.End - s.Start
	}
	return size <= allowance+timesOwnSize*(w.home.End-w.home.Start)
}

// walkExtent walks a function whose bounds the file declares.
func (w *walker) walkExtent(e *extent) Summary {
	w.reset()
	w.home = e
	w.addSpan(e.Range)
	for _, part := range w.p.declared().parts[e.Start] {
		w.addSpan(part)
	}
	return w.walkSpans(e.provenance)
}

// walkFound walks a function that discovery put together.
func (w *walker) walkFound(ranges []Range, provenance Provenance) Summary {
	w.reset()
	for _, r := range ranges {
		w.addSpan(r)
	}
	return w.walkSpans(provenance)
}

// walkSpans follows the entry, then the landing pads, then whatever code is left.
func (w *walker) walkSpans(provenance Provenance) Summary {
	w.restart(w.spans[0].Start)
	if w.p.usesPLTBase(w.entry) {
		w.holds = holds{}
		w.set(pltBase, w.p.img.GOTBase(), true)
		w.spans[0].marks[0] |= markLeader
		w.run(w.entry, -1, noFrame)
	}
	w.enter(w.entry, noFrame)
	w.drain()
	// The walk takes no path that the solver would not, so it saves asking.
	if w.returned && w.home != nil && w.ctx.Err() == nil && w.p.verdictOf(w.entry) == undecided {
		w.p.setVerdict(w.entry, doesReturn)
	}
	for i := 0; i < len(w.spans); i++ {
		w.enterPads(w.spans[i].Start)
	}
	for i := 0; i < len(w.spans); i++ {
		w.sweepLeftovers(w.spans[i].Range)
	}
	w.referToTables()
	return w.summarize(provenance)
}

// unwindOf returns the unwind entries of the span that starts at addr.
func (p *Program) unwindOf(addr uint64) []image.Unwind {
	if e := p.extentAt(addr); e != nil {
		return p.img.Unwind()[e.firstUnwind:max(e.firstUnwind, e.endUnwind)]
	}
	if u, ok := p.img.UnwindAt(addr); ok && u.Start == addr {
		return []image.Unwind{u}
	}
	return nil
}

func (w *walker) enterPads(addr uint64) {
	for _, u := range w.p.unwindOf(addr) {
		for _, pad := range w.p.img.LandingPads(u) {
			if pad.Funclet || w.spanOf(pad.Pad) == nil && !w.adopt(pad.Pad, byUnwinder) {
				continue
			}
			if s := w.spanOf(pad.Pad); s != nil {
				s.marks[pad.Pad-s.Start] |= markPad
				w.enter(pad.Pad, inFrame)
				w.drain()
			}
		}
	}
}

func (w *walker) summarize(provenance Provenance) Summary {
	fn := Summary{Entry: w.entry, Instructions: len(w.steps), Provenance: provenance, Ranges: make([]Range, 0, len(w.spans))}
	for i := range w.spans {
		s := &w.spans[i]
		used := len(s.marks)
		for used > 0 && s.marks[used-1]&(markCovered|markRead) == 0 {
			used--
		}
		if used > 0 {
			fn.Ranges = append(fn.Ranges, Range{s.Start, s.Start + uint64(used)})
		} else if i == 0 {
			fn.Ranges = append(fn.Ranges, s.Range)
		}
	}
	slices.SortFunc(fn.Ranges[1:], func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	fn.NoReturn = !w.returns.mayReturn(w.entry)
	if len(w.steps) > longestThunk {
		return fn
	}
	if t, ok := w.p.thunkAt(w.entry); ok && w.spanOf(t.target) == nil {
		imp := w.p.importOfSlot(t.target)
		if imp != nil {
			fn.Import = imp.Name
		}
		if imp != nil || !t.slot || provenance == FromImportStub {
			fn.Thunk, fn.ThunkTarget = true, t.target
		}
	}
	return fn
}

func sortRefs(refs []Ref) {
	slices.SortFunc(refs, func(a, b Ref) int {
		if a.From != b.From {
			return cmp.Compare(a.From, b.From)
		}
		return cmp.Or(cmp.Compare(a.To, b.To), cmp.Compare(a.Kind, b.Kind))
	})
}

// describe gives the full account of the function that was just walked.
func (w *walker) describe(summary Summary) *Function {
	fn := &Function{Summary: summary, Switches: w.switches, Refs: slices.Clone(w.refs), Limitations: w.limits.describe("the function")}
	sortRefs(fn.Refs)
	slices.SortFunc(fn.Switches, func(a, b Switch) int { return cmp.Compare(a.Jump, b.Jump) })
	w.doubtRegisterCalls()
	fn.UnresolvedCalls = slices.Sorted(slices.Values(w.unresolved))
	fn.Blocks = w.blocks(fn)
	for _, b := range fn.Blocks {
		if b.Exit == ExitUnresolved {
			fn.Limitations = append(fn.Limitations, fmt.Sprintf("the targets of the indirect jump at %#x are not known", b.Last))
			break
		}
	}
	return fn
}
