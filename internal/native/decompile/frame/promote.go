package frame

import (
	"cmp"
	"slices"

	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/rules"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// Frame is the stack of one function.
type Frame struct {
	abi.Platform
	Declared []Object
	// Bottom is the lowest offset that a variable can have.
	Bottom int64
	// Discover makes a read of the caller's part of the stack an ssa.Incoming, while the parameters are not known.
	Discover bool
	// ReturnsTwice keeps in memory the variables that change, as a longjmp may bring back any of their values.
	ReturnsTwice bool
	// Layout is the result of the last Promote.
	Layout *Layout
}

// Promote turns the slots outside every object into values. It reports whether there were any;
// simplifying then shows more about the pointers that they held, so it is worth calling again.
func (fr *Frame) Promote(m *rules.Maker) bool {
	live := m.Sweep()
	a := analyse(m.Func, fr)
	if fr.Layout != nil {
		a.remember(fr.Layout)
	}
	fr.Layout = a.layout(live, fr.Declared)
	fr.Layout.barriers, fr.Layout.unoptimised = a.barriers(fr.Layout), a.unoptimised
	p := promoter{Maker: m, discover: fr.Discover, cells: a.cells(fr.Layout)}
	if len(p.cells) == 0 {
		return false
	}
	p.run(fr.Layout)
	return true
}

// Settle brings the layout up to date with the pointers that are left. No object shrinks or splits.
func (fr *Frame) Settle(f *ssa.Func) {
	for _, b := range f.Blocks { // a saved register or a canary that was left inside an object
		b.Effects = slices.DeleteFunc(b.Effects, func(v *ssa.Value) bool {
			if v.Op != ir.Store || !isDirect(v) || v.Args[1].Op != ssa.Entry {
				return false
			}
			r := ir.Reg(v.Args[1].Imm)
			return r == ir.NoReg || r == fr.Link || r == fr.FP || !fr.IsGo() && slices.Contains(fr.Convention.Preserved, r)
		})
	}
	live := f.Sweep()
	a := analyse(f, fr)
	old := fr.Layout
	a.remember(old)
	a.kept = old.Objects
	fr.Layout = a.layout(live, fr.Declared)
	for _, v := range live {
		if at := int64(v.Imm); v.Op == ssa.Frame && fr.Layout.Owner(at) == nil {
			i, _ := slices.BinarySearchFunc(fr.Layout.Objects, at, func(o *Object, at int64) int { return cmp.Compare(o.Start, at) })
			fr.Layout.Objects = slices.Insert(fr.Layout.Objects, i, &Object{Start: at, End: at + 1})
		}
	}
}

// barriers returns the slots that are about to vanish, which go on bounding the objects in later rounds.
func (a *analysis) barriers(l *Layout) (list []*slot) {
	for _, s := range a.slots {
		if l.At(s.start) == nil && (s.saved || a.unoptimised) {
			list = append(list, &slot{start: s.start, end: s.end, saved: true})
		}
	}
	return list
}

func (a *analysis) remember(l *Layout) {
	a.unoptimised = l.unoptimised
	a.slots = append(a.slots, l.barriers...)
	slices.SortStableFunc(a.slots, func(x, y *slot) int { return cmp.Compare(x.start, y.start) })
}

// cell is a piece of the stack that is treated like a register.
type cell struct{ start, end int64 }

// cells covers the free slots. Slots that overlap share the largest of them, or else are cut at multiples of 8.
func (a *analysis) cells(l *Layout) (cells []cell) {
	var group, widest cell
	flush := func() {
		if group == widest && group.end > group.start {
			cells = append(cells, group)
			return
		}
		for at := group.start; at < group.end; {
			size := int64(8)
			for at%size != 0 || at+size > group.end {
				size /= 2
			}
			cells = append(cells, cell{at, at + size})
			at += size
		}
	}
	for _, s := range a.slots {
		if !s.loaded && !s.stored || l.holds(s.start, s.end) {
			continue
		}
		if group.end == group.start || s.start >= group.end {
			flush()
			group = cell{s.start, s.end}
			widest = group
		}
		group.end = max(group.end, s.end)
	}
	flush()
	return cells
}

func (l *Layout) holds(start, end int64) bool { return l.At(start) != nil || l.At(end-1) != nil }

type promoter struct {
	*rules.Maker
	discover bool
	cells    []cell
	// held has what each cell holds at the end of what has been seen of each block. Its pages are made when needed.
	held    [][]*ssa.Value
	waiting []waitingPhi
}

type waitingPhi struct {
	phi  *ssa.Value
	cell int
}

func (p *promoter) holder(b *ssa.Block, cell int) **ssa.Value {
	at := cell*len(p.Blocks) + b.ID
	page := &p.held[at/pageLength]
	if *page == nil {
		*page = p.Lists.Make(pageLength)
	}
	return &(*page)[at%pageLength]
}

const pageLength = 64

func (p *promoter) run(l *Layout) {
	pages := len(p.cells)*len(p.Blocks)/pageLength + 1
	p.Spend(pages)
	p.held = make([][]*ssa.Value, pages)
	for _, b := range p.Blocks {
		b.Effects = slices.DeleteFunc(b.Effects, func(v *ssa.Value) bool {
			if !isDirect(v) || l.holds(int64(v.Args[0].Imm), int64(v.Args[0].Imm)+int64(v.Size)) {
				return false
			}
			p.At = v.Addr
			p.access(b, v)
			return true
		})
	}
	for i := 0; i < len(p.waiting); i++ {
		w := p.waiting[i]
		for _, pred := range w.phi.Block.Preds {
			w.phi.Args = append(w.phi.Args, p.current(pred, w.cell))
		}
	}
}

func (p *promoter) access(b *ssa.Block, v *ssa.Value) {
	start := int64(v.Args[0].Imm)
	end := start + int64(v.Size)
	loaded := p.Const(v.Size, 0)
	i, _ := slices.BinarySearchFunc(p.cells, start, func(c cell, at int64) int { return cmp.Compare(c.end-1, at) })
	for at := start; at < end; {
		c := p.cells[i]
		size := uint8(8)
		for at+int64(size) > min(end, c.end) {
			size /= 2
		}
		if v.Op == ir.Load {
			loaded = p.Insert(loaded, p.Extract(size, p.current(b, i), uint8(at-c.start)), uint8(at-start))
		} else {
			part := p.Extract(size, v.Args[1].Current(), uint8(at-start))
			part.KeptIn(ssa.Home{Offset: int32(at), OnStack: true})
			if int64(size) < c.end-c.start {
				part = p.Insert(p.current(b, i), part, uint8(at-c.start))
			}
			*p.holder(b, i) = part
		}
		if at += int64(size); at == c.end {
			i++
		}
	}
	if v.Op == ir.Load {
		v.ReplaceWith(loaded)
	}
}

// current returns what a cell holds at the end of what has been seen of b. Blocks
// are seen in order, so a sole predecessor is complete, and a merge gets a phi.
func (p *promoter) current(b *ssa.Block, i int) *ssa.Value {
	held := p.holder(b, i)
	if *held != nil {
		return *held
	}
	p.Spend(2)
	c := p.cells[i]
	size := uint8(c.end - c.start)
	var v *ssa.Value
	switch {
	case len(b.Preds) == 1:
		v = p.current(b.Preds[0], i)
	case len(b.Preds) > 1:
		v = p.NewPhi(b, size)
		v.Addr, v.Home = b.Start, ssa.Home{Offset: int32(c.start), OnStack: true}
		p.waiting = append(p.waiting, waitingPhi{v, i})
	case p.discover && c.start >= 0:
		v = p.Intern(ssa.Incoming, size, uint64(c.start))
	default:
		v = p.Undef(size)
	}
	*held = v
	return v
}
