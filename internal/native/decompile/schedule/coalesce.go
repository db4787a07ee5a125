package schedule

import (
	"math/bits"
	"slices"

	"rea/internal/native/decompile/ssa"
)

type bitset []uint64

func (s bitset) add(i int32)    { s[i>>6] |= 1 << (i & 63) }
func (s bitset) remove(i int32) { s[i>>6] &^= 1 << (i & 63) }

// join adds t to s, and reports whether s grew.
func (s bitset) join(t bitset) (grew bool) {
	for i, w := range t {
		grew = grew || w&^s[i] != 0
		s[i] |= w
	}
	return grew
}

func (s bitset) meets(t bitset) bool {
	for i, w := range t {
		if w&s[i] != 0 {
			return true
		}
	}
	return false
}

func (s bitset) each(visit func(int32)) {
	for i, w := range s {
		for ; w != 0; w &= w - 1 {
			visit(int32(i<<6 + bits.TrailingZeros64(w)))
		}
	}
}

func bitsets(count, size int) []bitset {
	words := (size + 63) / 64
	store, sets := make([]uint64, count*words), make([]bitset, count)
	for i := range sets {
		sets[i] = store[i*words : (i+1)*words]
	}
	return sets
}

// web is the phis and the named values that flow into them, which would like to share variables.
type web struct {
	*Plan
	values []*ssa.Value
	index  []int32 // by ID, one more than the position in values
	// clashes has, for each value, those that are alive where it is set.
	clashes []bitset
}

// coalesce gives each named value a variable. A phi shares one with each input whose life does not overlap.
func (p *Plan) coalesce() {
	w := web{Plan: p, index: make([]int32, len(p.info))}
	for _, b := range p.f.Blocks {
		for _, phi := range b.Phis {
			w.include(phi)
			for _, a := range phi.Args {
				w.include(a)
			}
		}
	}
	leader := w.merge()
	p.variable = make([]int32, len(p.info))
	number := map[*ssa.Value]int32{}
	for _, v := range p.Live {
		if !p.info[v.ID].named {
			continue
		}
		first := v
		if i := w.index[v.ID]; i > 0 {
			first = w.values[leader(i-1)]
		}
		n, seen := number[first]
		if !seen {
			n = int32(len(p.Variables))
			number[first], p.Variables = n, append(p.Variables, nil)
		}
		p.variable[v.ID], p.Variables[n] = n, append(p.Variables[n], v)
	}
}

func (w *web) include(v *ssa.Value) {
	if w.info[v.ID].named && w.index[v.ID] == 0 {
		w.values = append(w.values, v)
		w.index[v.ID] = int32(len(w.values))
	}
}

// merge returns a function that gives the first of the values that share a variable with a value.
func (w *web) merge() func(int32) int32 {
	n := len(w.values)
	w.f.Spend(n * (n + len(w.f.Blocks)) / 256)
	w.findClashes()
	parent, members := make([]int32, n), bitsets(n, n)
	for i := range parent {
		parent[i] = int32(i)
		members[i].add(int32(i))
	}
	leader := func(i int32) int32 {
		for parent[i] != i {
			parent[i], i = parent[parent[i]], parent[i]
		}
		return i
	}
	// Copies on the way round a loop are the worst, so those are removed first.
	for _, backEdges := range [...]bool{true, false} {
		for _, b := range slices.Backward(w.f.Blocks) {
			for _, phi := range b.Phis {
				for i, a := range phi.Args {
					if w.index[a.ID] == 0 || backEdges != (b.Preds[i].ID >= b.ID) {
						continue
					}
					x, y := leader(w.index[phi.ID]-1), leader(w.index[a.ID]-1)
					if x != y && !w.clashes[x].meets(members[y]) && !w.clashes[y].meets(members[x]) {
						parent[y] = x
						members[x].join(members[y])
						w.clashes[x].join(w.clashes[y])
					}
				}
			}
		}
	}
	return leader
}

func (w *web) findClashes() {
	n, blocks := len(w.values), w.f.Blocks
	w.clashes = bitsets(n, n)
	if n == 0 {
		return
	}
	in, kills, out := bitsets(len(blocks), n), bitsets(len(blocks), n), bitsets(len(blocks), n)
	for _, b := range blocks {
		w.walk(b, in[b.ID], func(i int32, _ bitset) { kills[b.ID].add(i) })
	}
	for again := true; again; {
		again = false
		w.f.Spend(len(blocks) * (1 + n/256))
		for _, b := range slices.Backward(blocks) {
			for _, s := range b.Succs {
				again = out[b.ID].join(in[s.ID]) || again
			}
			for i, word := range out[b.ID] {
				in[b.ID][i] |= word &^ kills[b.ID][i]
			}
		}
	}
	for _, b := range blocks {
		w.walk(b, out[b.ID], func(i int32, live bitset) { w.clashes[i].join(live) })
	}
	// What is left alive at the entry is the parameters.
	out[0].each(func(i int32) { w.clashes[i].join(out[0]) })
}

// walk goes backwards through a block, keeping live up to date, and calls set where a value is set.
func (w *web) walk(b *ssa.Block, live bitset, set func(i int32, live bitset)) {
	read := func(v *ssa.Value) {
		if i := w.index[v.ID]; i > 0 {
			live.add(i - 1)
		}
	}
	for _, s := range b.Succs {
		if len(s.Phis) > 0 {
			at := s.PredIndex(b)
			for _, phi := range s.Phis {
				w.Reads(phi.Args[at], read)
			}
		}
	}
	for _, v := range b.Controls {
		w.Reads(v, read)
	}
	for _, v := range slices.Backward(w.Steps[b.ID]) {
		if i := w.index[v.ID]; i > 0 {
			live.remove(i - 1)
			set(i-1, live)
		}
		w.Operands(v, read)
	}
	for _, phi := range b.Phis {
		live.add(w.index[phi.ID] - 1)
	}
	for _, phi := range b.Phis {
		set(w.index[phi.ID]-1, live)
	}
	for _, phi := range b.Phis {
		live.remove(w.index[phi.ID] - 1)
	}
}
