package rules

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// The fewest bytes that are worth a call to memset or memcpy, and the fewest letters that make text.
const (
	leastBlock = 32
	leastText  = 5
)

// move is a store at an offset from a base: of a constant, or of what a load just read.
type move struct {
	store  value
	offset int64
}

// split returns what an address is counted from, and its offset. All of the frame is one base, as is all of the image.
func (m *Maker) split(addr value) (base value, offset int64) {
	rest, fixed := fixedPart(addr)
	switch {
	case addr.IsFixed():
		return m.Intern(addr.Op, addr.Size, 0), int64(addr.Imm)
	case fixed == nil:
		return addr, 0
	case fixed.Op == ir.Const:
		return rest, fixed.Int()
	}
	return m.Intern(ir.Add, addr.Size, 0, rest, m.Intern(fixed.Op, addr.Size, 0)), int64(fixed.Imm)
}

// GatherMoves turns the runs of stores that a compiler makes of memset, memcpy and a string's
// initialiser back into one operation. A MemCopy of text has it as its Aux, and no source.
// within reports whether a range of the frame is one object.
func (m *Maker) GatherMoves(within func(start, end int64) bool) {
	g := gatherer{Maker: m, uses: m.Uses(m.Sweep()), within: within}
	for _, b := range m.Blocks {
		for i := 0; i < len(b.Effects); i++ {
			if b.Effects[i].Op == ir.Store {
				g.gather(b, i)
			}
		}
	}
	if m.NumValues() > len(g.uses) {
		m.Sweep()
	}
}

type gatherer struct {
	*Maker
	uses   []int32
	within func(start, end int64) bool
}

// gather looks at the stores from index first on that are like the first, while nothing comes between that could see them.
func (g *gatherer) gather(b *ssa.Block, first int) {
	store := b.Effects[first]
	base, _ := g.split(store.Args[0])
	var run []move
	for _, v := range b.Effects[first:min(len(b.Effects), first+256)] {
		g.Spend(1)
		if v.Op == ir.Load && store.Args[1].Op == ir.Load && g.uses[v.ID] == 1 && g.sameBase(v, store.Args[1]) {
			continue
		}
		if v.Op != ir.Store || !g.sameBase(v, store) || !g.alike(store, v) {
			break
		}
		_, offset := g.split(v.Args[0])
		run = append(run, move{store: v, offset: offset})
	}
	// Dropping stores from the end leaves those that are adjacent in memory too.
	for ; len(run) > 0; run = run[:len(run)-1] {
		g.Spend(len(run))
		sorted := slices.SortedStableFunc(slices.Values(run), func(x, y move) int { return cmp.Compare(x.offset, y.offset) })
		size, ok := extent(sorted)
		if size < leastText {
			return
		}
		if ok && (base.Op != ssa.Frame || g.within(sorted[0].offset, sorted[0].offset+size)) && g.replace(b, run, sorted, size) {
			return
		}
	}
}

func (g *gatherer) sameBase(v, w value) bool {
	x, _ := g.split(v.Args[0])
	y, _ := g.split(w.Args[0])
	return x == y
}

// alike reports whether two stores are both of constants, or both copy across the same distance.
func (g *gatherer) alike(a, b value) bool {
	x, y := a.Args[1], b.Args[1]
	if x.Op != ir.Load || y.Op != ir.Load {
		return x.Op == ir.Const && y.Op == ir.Const
	}
	distance := func(store value) int64 {
		_, to := g.split(store.Args[0])
		_, from := g.split(store.Args[1].Args[0])
		return to - from
	}
	return y.Block == b.Block && g.uses[y.ID] == 1 && g.sameBase(x, y) && distance(a) == distance(b)
}

func extent(sorted []move) (size int64, contiguous bool) {
	contiguous = true
	for _, mv := range sorted {
		at := mv.offset - sorted[0].offset
		contiguous, size = contiguous && at <= size, max(size, at+int64(mv.store.Size))
	}
	return size, contiguous
}

func (g *gatherer) replace(b *ssa.Block, run, sorted []move, size int64) bool {
	low := sorted[0].store
	g.At = run[0].store.Addr
	count := g.Const(low.Args[0].Size, uint64(size))
	// The halves of a vector come from one instruction; words that are set one by one are members.
	wide := len(run) > 1 && slices.ContainsFunc(run[1:], func(mv move) bool { return mv.store.Addr == g.At })
	var block value
	if from := low.Args[1]; from.Op == ir.Load {
		if size < leastBlock || !wide || !g.undisturbed(b, run) {
			return false
		}
		block = g.NewEffect(b, ir.MemCopy, 1, 0, low.Args[0], from.Args[0], count)
	} else {
		data := make([]byte, size+8)
		for _, mv := range run {
			copy(data[mv.offset-sorted[0].offset:], binary.LittleEndian.AppendUint64(nil, mv.store.Args[1].Imm)[:mv.store.Size])
		}
		data = data[:size]
		switch text := bytes.TrimRight(data, "\x00"); {
		case size >= leastBlock && wide && bytes.Count(data, data[:1]) == len(data):
			block = g.NewEffect(b, ir.MemFill, 1, 0, low.Args[0], g.Const(1, uint64(data[0])), count)
		case len(text) >= leastText && len(data)-len(text) < 8 && low.Size >= 4 && bytes.Count(text, text[:1]) < len(text) &&
			!slices.ContainsFunc(text, func(c byte) bool { return c > '~' || c < ' ' && c != '\n' && c != '\t' }):
			block = g.NewEffect(b, ir.MemCopy, 1, 0, low.Args[0], g.Undef(count.Size), count)
			block.Aux = string(data)
		default:
			return false
		}
	}
	b.Effects[slices.Index(b.Effects, run[len(run)-1].store)] = block
	b.Effects = slices.DeleteFunc(b.Effects, func(v value) bool { return slices.ContainsFunc(run, func(mv move) bool { return mv.store == v }) })
	return true
}

// undisturbed reports whether only the copy itself runs from its first load to its last store, between different objects.
func (g *gatherer) undisturbed(b *ssa.Block, run []move) bool {
	first := run[0].store
	if base, _ := g.split(first.Args[0]); g.sameBase(first, first.Args[1]) && !base.IsFixed() {
		return false
	}
	ours := func(v value) bool {
		return slices.ContainsFunc(run, func(mv move) bool { return mv.store == v || mv.store.Args[1] == v })
	}
	start, end := slices.IndexFunc(b.Effects, ours), slices.Index(b.Effects, run[len(run)-1].store)
	if from := first.Args[1].Args[0]; from.Op == ssa.Frame {
		low, high := int64(from.Imm), int64(from.Imm)
		for _, mv := range run {
			at := int64(mv.store.Args[1].Args[0].Imm)
			low, high = min(low, at), max(high, at+int64(mv.store.Size))
		}
		if !g.within(low, high) {
			return false
		}
	}
	return !slices.ContainsFunc(b.Effects[start:end], func(v value) bool { return !ours(v) })
}
