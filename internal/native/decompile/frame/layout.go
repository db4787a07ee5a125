package frame

import (
	"cmp"
	"slices"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// maxObject bounds the size of one stack object.
const maxObject = 1 << 26

// Object is a variable that stays in memory. Offsets are from the entry's stack pointer.
type Object struct {
	Start, End int64
	// Name and Type are set when it is declared.
	Name string
	Type *ctype.Type
	// Open means that it may be touched anywhere, and not only where this function shows.
	Open bool

	indexed  int64 // the highest offset that an index is counted from
	stride   int64
	backward bool
}

// Layout is the objects of a frame, in order.
type Layout struct {
	Objects []*Object
	// ends has the offsets that serve only as the limit of a walk, and the start of that walk.
	ends map[int64]int64
	// What one round of promotion hands to the next.
	barriers    []*slot
	unoptimised bool
}

// Unoptimised reports whether the code keeps every variable on the stack.
func (l *Layout) Unoptimised() bool { return l.unoptimised }

// At returns the object that holds the byte at offset, or nil.
func (l *Layout) At(offset int64) *Object {
	i, _ := slices.BinarySearchFunc(l.Objects, offset, func(o *Object, at int64) int { return cmp.Compare(o.End-1, at) })
	if i < len(l.Objects) && l.Objects[i].Start <= offset {
		return l.Objects[i]
	}
	return nil
}

// Within reports whether the bytes from start up to end are all in one object.
func (l *Layout) Within(start, end int64) bool {
	return l.At(start) != nil && l.At(start) == l.At(end-1)
}

// Owner returns the object that a pointer with that offset belongs to, though it may point past its end.
func (l *Layout) Owner(offset int64) *Object {
	if start, ok := l.ends[offset]; ok && l.At(start) != nil {
		return l.At(start)
	}
	return l.At(offset)
}

// slot sums up the loads and stores of one size at one constant offset.
type slot struct {
	start, end     int64
	loaded, stored bool
	loadedFirst    bool
	storedInLoop   bool
	storedAgain    bool
	// saved marks a saved register or a canary, which is in no object. spilled marks a parameter's home.
	saved, spilled bool
}

type analysis struct {
	abi.Platform
	f      *ssa.Func
	bottom int64
	slots  []*slot   // in order of offset
	kept   []*Object // objects that must stay whole
	// unoptimised is set when the code reloads what it has just stored, so that every variable is on the stack.
	unoptimised  bool
	returnsTwice bool
}

func analyse(f *ssa.Func, fr *Frame) *analysis {
	a := &analysis{Platform: fr.Platform, f: f, bottom: fr.Bottom, returnsTwice: fr.ReturnsTwice}
	index := map[[2]int64]*slot{}
	arguments := a.Arguments()
	reloads, loads := 0, 0
	for _, b := range f.Blocks {
		var recent []*slot
		for _, v := range b.Effects {
			if !isDirect(v) {
				if v.Op != ir.Load {
					recent = recent[:0]
				}
				continue
			}
			key := [2]int64{int64(v.Args[0].Imm), int64(v.Args[0].Imm) + int64(v.Size)}
			s := index[key]
			if s == nil {
				s = &slot{start: key[0], end: key[1], loadedFirst: v.Op == ir.Load}
				index[key], a.slots = s, append(a.slots, s)
			}
			if v.Op == ir.Load {
				if s.loaded, loads = true, loads+1; slices.Contains(recent, s) && key[0] < 0 {
					reloads++
				}
			} else {
				s.storedAgain = s.stored
				s.stored, s.storedInLoop = true, s.storedInLoop || f.InLoop(b)
				x := v.Args[1].Core()
				s.saved = s.saved || x.Op == ssa.Entry && !arguments.Has(ir.Reg(x.Imm)) && x.Size == v.Size
				s.spilled = s.spilled || b.ID == 0 && (x.Op == ssa.Param || x.Op == ssa.Entry)
			}
			recent = append(recent[max(0, len(recent)-8):], s)
		}
	}
	homes := slices.ContainsFunc(a.slots, func(s *slot) bool { return s.spilled })
	a.unoptimised = (reloads > 0 && homes || reloads > 3) && reloads*12 >= loads && !a.keepsValuesInRegisters()
	slices.SortFunc(a.slots, func(x, y *slot) int { return cmp.Or(cmp.Compare(x.start, y.start), cmp.Compare(y.end, x.end)) })
	return a
}

// keepsValuesInRegisters reports whether a loop carries a value in a register, which only an optimiser arranges.
func (a *analysis) keepsValuesInRegisters() bool {
	return slices.ContainsFunc(a.f.Blocks, func(b *ssa.Block) bool { return a.f.Graph.Loop[b.ID] == b.ID && len(b.Phis) > 0 })
}

func isDirect(v *ssa.Value) bool {
	return (v.Op == ir.Load || v.Op == ir.Store) && v.Args[0].Op == ssa.Frame
}

// layout finds the objects. Declared ones are kept whole.
func (a *analysis) layout(live []*ssa.Value, declared []Object) *Layout {
	l := &Layout{ends: map[int64]int64{}}
	extents := Extents(a.f, live, func(v *ssa.Value) bool { return v.Op == ssa.Frame })
	for _, root := range live {
		if e := extents[root]; e != nil {
			l.add(int64(root.Imm), e, extents, a.unoptimised && a.PtrSize == 8)
		}
	}
	for _, o := range a.kept {
		l.Objects = append(l.Objects, &Object{Start: o.Start, End: o.End, Open: o.Open && o.Type == nil})
	}
	for _, s := range a.slots {
		if a.returnsTwice && s.loaded && (s.storedAgain || s.storedInLoop) && !s.saved && s.start < 0 {
			l.Objects = append(l.Objects, &Object{Start: s.start, End: s.end})
		}
	}
	escaping := len(l.Objects)
	for _, d := range declared {
		taken := slices.ContainsFunc(l.Objects[:escaping], func(o *Object) bool { return o.Start < d.End && d.Start < o.End })
		if taken || d.Type == nil || !abi.IsScalar(d.Type) {
			l.Objects = append(l.Objects, &d)
		}
	}
	a.reachUp(l)
	a.join(l)
	for i, o := range l.Objects {
		if !o.Open || o.Type != nil {
			continue
		}
		limit := a.ceiling(o.End)
		if i+1 < len(l.Objects) {
			limit = min(limit, l.Objects[i+1].Start)
		}
		for _, d := range declared {
			if d.Start >= o.End {
				limit = min(limit, d.Start)
			}
		}
		o.End = max(o.End, a.trim(o, limit))
	}
	return l
}

func (l *Layout) add(at int64, e *Extent, extents map[*ssa.Value]*Extent, unoptimised bool) {
	o := &Object{Start: at + max(e.Low, -maxObject), End: at + min(max(e.High, 1), maxObject), Open: e.Open, indexed: at, stride: e.Stride, backward: e.Backward}
	if !e.Used && len(e.Meets) == 0 {
		l.ends[at] = at - 1
		return
	}
	// A pointer that is kept, and points to an odd place, may be to the last byte of a buffer.
	o.backward = o.backward || e.Kept && at%4 != 0 && unoptimised
	for _, other := range e.Meets {
		there := int64(other.Imm)
		if !e.Used && extents[other].Used {
			l.ends[at] = there
			return
		}
		o.Start, o.End, o.Open = min(o.Start, there), max(o.End, there), true
	}
	// A walk down from the end of an array never touches the byte that it starts at.
	if e.Backward && e.High <= 0 && e.Low < 0 && o.End == at+1 {
		o.End, l.ends[at] = at, at-1
	}
	l.Objects = append(l.Objects, o)
}

// reachUp extends an object that starts below the frame into it, so that it holds the array that it indexes.
func (a *analysis) reachUp(l *Layout) {
	for _, o := range l.Objects {
		if o.Start < a.bottom && o.stride > 0 {
			o.End = max(o.End, a.bottom+1)
		}
	}
}

// join merges the objects that overlap, or that may well be parts of one.
func (a *analysis) join(l *Layout) {
	for _, o := range l.Objects {
		if o.backward && o.Type == nil {
			o.Start = a.floor(l, o)
		}
		for _, s := range a.slots {
			if s.start < o.End && o.Start < s.end && !s.saved {
				o.Start, o.End = min(o.Start, s.start), max(o.End, s.end)
			}
		}
	}
	slices.SortStableFunc(l.Objects, func(x, y *Object) int { return cmp.Compare(x.Start, y.Start) })
	var joined []*Object
	for _, o := range l.Objects {
		if len(joined) == 0 || !a.together(joined[len(joined)-1], o) {
			joined = append(joined, o)
			continue
		}
		last := joined[len(joined)-1]
		if o.Name != "" && o.Start == last.Start {
			last.Name, last.Type = o.Name, o.Type
		}
		if o.stride > 0 {
			last.indexed = o.indexed
		}
		last.End, last.Open, last.stride = max(last.End, o.End), last.Open || o.Open, max(last.stride, o.stride)
	}
	for _, o := range joined {
		if o.Type != nil && o.Type.Size() < o.End-o.Start {
			o.Type = nil
		}
	}
	l.Objects = joined
}

func (a *analysis) together(low, high *Object) bool {
	distance := high.Start - low.Start
	switch {
	case high.Start < low.End:
		return true
	case low.Start < a.bottom && low.stride > 0 && distance < 128*low.stride && high.Type == nil:
		return true // an index that is counted from outside the frame, as in counts[c - 'a']
	case low.Type != nil || high.Type != nil || !low.Open || a.ceiling(low.Start+1) <= high.Start:
		return false
	case low.stride > 0 && high.Start-max(low.Start, low.indexed) < max(2*low.stride+1, 8):
		return true // too short to be an array: a[i-1], or another member of the same element
	case low.stride > 0 && high.stride > 0 && distance <= 32 && !a.unoptimised:
		return true // the lanes of a vectorised loop
	case low.stride > 0 && high.stride > 0 && !a.unoptimised && a.startsEarly(high):
		return true
	case high.stride > 0 && distance <= max(high.stride, 4):
		return true // a walk that starts at the second element
	}
	// Compilers align an array of some size to at least 8 bytes, so a pointer that is not is into its middle.
	return (high.Start-a.ReturnAddress())%4 != 0 && high.Open && a.ceiling(high.End)-high.Start > 4 && distance > 1
}

// startsEarly reports whether an indexed object seems to be counted from before its first
// element, where the last element of the array below it may be.
func (a *analysis) startsEarly(o *Object) bool {
	return o.Start%8 != 0 && a.PtrSize == 8 || slices.ContainsFunc(a.slots, func(s *slot) bool {
		return s.start == o.Start && s.end-s.start < o.stride && o.stride <= 8
	})
}

// floor returns how far down an object may reach that is walked backwards.
func (a *analysis) floor(l *Layout, o *Object) int64 {
	floor, found := int64(0), false
	for _, other := range l.Objects {
		if other.Start < o.Start && (!found || other.Start > floor) {
			floor, found = other.Start, true
		}
	}
	if !found {
		floor = min(o.Start, a.bottom)
	}
	for _, s := range a.slots {
		if s.end <= o.Start && (s.saved || a.unoptimised && s.spilled) {
			floor = max(floor, s.end)
		}
	}
	return floor
}

// ceiling returns the first offset, from offset on, that no object can hold.
func (a *analysis) ceiling(offset int64) int64 {
	limit := int64(0)
	if offset > 0 {
		// Among the arguments, an object ends with the last that is known.
		limit = offset
		for _, s := range a.slots {
			limit = max(limit, s.end)
		}
	}
	for _, s := range a.slots {
		if s.saved && s.start >= offset {
			return min(limit, s.start)
		}
	}
	return limit
}

// trim returns where an open object ends. In optimised code that is as late as can be. In
// unoptimised code, plain variables follow it, and are told by being both written and read.
func (a *analysis) trim(o *Object, limit int64) int64 {
	if !a.unoptimised {
		return limit
	}
	var inside []*slot
	for _, s := range a.slots {
		if s.start >= o.End && s.start < limit {
			inside = append(inside, s)
		}
	}
	// A slot is part of the object when it makes no sense alone, or when much unnamed space follows it.
	const padding = 16
	first := 0
	for i, s := range inside {
		next := limit
		if i+1 < len(inside) {
			next = inside[i+1].start
		}
		if s.spilled {
			break
		}
		if s.loadedFirst || !s.loaded || next-s.end >= padding {
			first = i + 1
		}
	}
	end := o.End
	for i, s := range inside {
		sameKind := i == 0 || s.end-s.start == inside[i-1].end-inside[i-1].start
		if i >= first && s.start >= end && (s.spilled || s.storedInLoop || s.start > end || !sameKind) {
			return s.start
		}
		end = max(end, s.end)
	}
	return max(end, limit)
}

// Absorb makes an object as large as its newly given type, in place of those that it then covers.
func (l *Layout) Absorb(o *Object) {
	end := o.Start + o.Type.Size()
	l.Objects = slices.DeleteFunc(l.Objects, func(other *Object) bool {
		covered := other.Start > o.Start && other.Start < end
		if covered {
			o.End = max(o.End, other.End)
		}
		return covered
	})
	o.End = max(o.End, end)
}
