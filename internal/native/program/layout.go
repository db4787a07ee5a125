package program

import (
	"cmp"
	"slices"
	"strings"

	"rea/internal/native/image"
	"rea/internal/native/isa"
)

// extent is code whose bounds the file declares: a function, or a part of one.
type extent struct {
	Range
	parent uint64 // the function that the file says it is a part of, or 0
	// follows is the extent whose unwind entry comes just before this one's.
	// gcc writes the entry of a cold part straight after its function's.
	follows uint64
	// unwind[firstUnwind:endUnwind] of the image describe it.
	firstUnwind, endUnwind int32
	provenance             Provenance
	fragment               bool // it is jumped to, never called
}

// start is an address at which the file says that a function starts.
type start struct {
	addr       uint64
	provenance Provenance
}

// layout is all that the file declares about its code.
type layout struct {
	extents []extent // sorted, without overlaps
	starts  []uint64 // of extents, apart for the sake of searching
	loose   []start  // sorted: starts whose end is not declared
	parts   map[uint64][]Range
}

func (p *Program) declared() *layout { return p.layout.Get(p.buildLayout) }

// extentAt returns the extent that holds addr, or nil.
func (p *Program) extentAt(addr uint64) *extent {
	l := p.declared()
	if i := lastAtOrBefore(l.starts, addr); i >= 0 && addr < l.extents[i].End {
		return &l.extents[i]
	}
	return nil
}

// lastAtOrBefore returns the index of the last of sorted that is at most addr, or -1.
func lastAtOrBefore(sorted []uint64, addr uint64) int {
	lo, hi := 0, len(sorted)
	for lo < hi {
		if mid := int(uint(lo+hi) >> 1); sorted[mid] <= addr {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo - 1
}

func (p *Program) buildLayout() *layout {
	l := &layout{parts: map[uint64][]Range{}}
	if p.arch == nil {
		return l
	}
	claims := mergeByStart(p.symbolExtents(), p.unwindExtents())
	claims = mergeByStart(claims, p.hintExtents())
	claims = mergeByStart(claims, p.stubExtents())
	l.extents = claims[:0]
	for len(claims) > 0 {
		e, n := claims[0], 1
		for ; n < len(claims) && claims[n].Start == e.Start; n++ {
			e.combine(&claims[n])
		}
		claims = claims[n:]
		if r := p.mem.codeRegion(e.Start); r != nil && e.Start%p.align == 0 {
			e.End = min(e.End, r.End)
			l.add(e)
		}
	}
	l.index()
	return l
}

// combine merges what another table says of the same start. Unwind entries
// know best where code ends, and the other tables what is a function.
func (e *extent) combine(other *extent) {
	switch {
	case other.provenance == FromUnwind:
		e.parent, e.follows, e.firstUnwind, e.endUnwind = other.parent, other.follows, other.firstUnwind, other.endUnwind
		e.fragment = e.fragment || e.parent != 0
		if other.End != other.Start {
			e.End = other.End
		}
	case e.End == e.Start:
		e.End = other.End
	case other.provenance == FromEntryPoint:
		e.fragment, e.parent = false, 0
	}
	e.provenance = min(e.provenance, other.provenance)
}

// add appends e, which starts after every extent so far. An empty e is a start alone.
func (l *layout) add(e extent) {
	if n := len(l.extents); n > 0 {
		last := &l.extents[n-1]
		if e.parent != 0 && e.Start == last.End && (e.parent == last.Start || e.parent == last.parent) {
			last.End, last.endUnwind = e.End, e.endUnwind
			return
		}
		if e.Start < last.End {
			e.End, last.End = max(e.End, last.End), e.Start
		}
	}
	if e.End == e.Start {
		l.loose = append(l.loose, start{e.Start, e.provenance})
		return
	}
	l.extents = append(l.extents, e)
}

func (l *layout) index() {
	l.starts = make([]uint64, len(l.extents))
	for i := range l.extents {
		l.starts[i] = l.extents[i].Start
	}
	followed := make([]bool, len(l.extents))
	for i := range l.extents {
		e := &l.extents[i]
		if at := lastAtOrBefore(l.starts, e.follows); at >= 0 && !followed[at] && l.starts[at] == e.follows {
			followed[at] = true
		} else {
			e.follows = 0
		}
		if e.parent == 0 {
			continue
		}
		at, found := slices.BinarySearch(l.starts, e.parent)
		if found && !l.extents[at].fragment && len(l.parts[e.parent]) < maxParts {
			l.parts[e.parent] = append(l.parts[e.parent], e.Range)
		} else {
			e.parent = 0
		}
	}
}

// mergeByStart merges two sorted lists; of equal starts, a's come first.
func mergeByStart(a, b []extent) []extent {
	if len(b) == 0 {
		return a
	}
	i, j := len(a)-1, len(b)-1
	a = append(a, b...)
	for to := len(a) - 1; j >= 0; to-- {
		if i >= 0 && a[i].Start > b[j].Start {
			a[to], i = a[i], i-1
		} else {
			a[to], j = b[j], j-1
		}
	}
	return a
}

func (p *Program) inStubs(addr uint64) bool {
	r := p.mem.codeRegion(addr)
	return r != nil && r.stubs
}

func (p *Program) symbolExtents() []extent {
	symbols := p.img.Symbols()
	out := make([]extent, 0, len(symbols)+len(p.img.Unwind()))
	for i := range symbols {
		s := &symbols[i]
		if s.Kind > image.Resolver || i > 0 && symbols[i-1].Address == s.Address || p.inStubs(s.Address) {
			continue
		}
		e := extent{Range: Range{s.Address, max(s.Address, s.Address+s.Size)}, provenance: FromSymbol, fragment: isColdName(s.Name)}
		if s.Source == image.FromGo {
			e.provenance = FromGoTable
		}
		if !e.fragment || s.Size > 0 || p.hasUnwindAt(s.Address) {
			out = append(out, e)
		}
	}
	return out
}

func (p *Program) hasUnwindAt(addr uint64) bool {
	u, ok := p.img.UnwindAt(addr)
	return ok && u.Start == addr
}

// isColdName matches gcc's name for the cold part of a function. A number
// after it marks clang's, which is a function that is called.
func isColdName(name string) bool { return strings.HasSuffix(name, ".cold") }

func (p *Program) unwindExtents() []extent {
	all := p.img.Unwind()
	out := make([]extent, 0, len(all))
	// A table of every start outranks unwind entries, which some linkers leave stale beside it.
	listed := slices.DeleteFunc(slices.Clone(p.img.Hints()), func(h image.Hint) bool { return h.Source != image.HintFunctionStarts })
	isListed := func(addr uint64) bool {
		_, ok := slices.BinarySearchFunc(listed, addr, func(h image.Hint, addr uint64) int { return cmp.Compare(h.Address, addr) })
		return ok
	}
	for i := range all {
		u := &all[i]
		if p.inStubs(u.Start) || p.coversStubs(u.Range) || len(listed) > 0 && !isListed(u.Start) {
			continue
		}
		if len(listed) == 0 && p.continuesFunction(u) {
			// Only discovery can put such a function together.
			if n := len(out); n > 0 && out[n-1].End == u.Start {
				out[n-1].End = out[n-1].Start
			}
			continue
		}
		e := extent{
			Range: Range(u.Range), parent: u.Parent, follows: u.Follows, fragment: u.Fragment,
			firstUnwind: int32(i), endUnwind: int32(i + 1), provenance: FromUnwind,
		}
		if u.Coarse || len(listed) > 0 {
			e.End, e.fragment, e.follows = e.Start, false, 0
		}
		if u.Signal {
			e.Start, e.fragment = p.skipPadding(e.Start, e.End), false
		}
		out = append(out, e)
	}
	slices.SortStableFunc(out, func(a, b extent) int { return cmp.Compare(a.Start, b.Start) })
	return out
}

// continuesFunction reports whether an entry describes the middle of a
// function without saying whose. Windows on arm64 has one for each stretch
// that saves more registers, and none for the stretches that save nothing.
func (p *Program) continuesFunction(u *image.Unwind) bool {
	if p.align == 1 || u.Follows != 0 || u.Parent != 0 || u.Coarse {
		return false
	}
	var in isa.Inst
	before := u.Start - p.align
	return u.Fragment || p.arch.Decode(p.mem.codeAt(before), before, &in) &&
		(in.Flow == isa.Next || in.Flow == isa.Branch) && in.Traits&(isa.Padding|isa.Unusual) == 0 && !p.isSeparator(before)
}

// skipPadding returns the start of a signal trampoline, whose unwind entry begins an instruction early.
func (p *Program) skipPadding(addr, end uint64) uint64 {
	if next := addr + p.align; next < end && next%8 == 0 {
		return next
	}
	return addr
}

// hintExtents returns the starts from other tables. Those of a table that
// lists every function end where the next one starts.
func (p *Program) hintExtents() []extent {
	var out []extent
	open := -1
	for _, h := range p.img.Hints() {
		if p.inStubs(h.Address) {
			continue
		}
		e := extent{Range: Range{h.Address, h.Address}, provenance: FromStartTable}
		switch h.Source {
		case image.HintEntry, image.HintMain:
			e.provenance = FromEntryPoint
		case image.HintFunctionStarts:
			if open >= 0 {
				out[open].End = min(out[open].End, h.Address)
			}
			open, e.End = len(out), p.mem.codeRegion(h.Address).End
		}
		out = append(out, e)
	}
	return out
}
