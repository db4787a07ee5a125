package schedule

import (
	"slices"

	"rea/internal/native/decompile/ssa"
)

// liveSet is a set of numbers that takes no longer to list or to empty than it is large.
type liveSet struct {
	members []int32
	place   []int32 // by number, one more than its position in members
}

func (s *liveSet) add(i int32) {
	if s.place[i] == 0 {
		s.members = append(s.members, i)
		s.place[i] = int32(len(s.members))
	}
}

func (s *liveSet) remove(i int32) {
	if at := s.place[i]; at != 0 {
		last := s.members[len(s.members)-1]
		s.members[at-1], s.place[last] = last, at
		s.members, s.place[i] = s.members[:len(s.members)-1], 0
	}
}

func (s *liveSet) reset(members []int32) {
	for _, i := range s.members {
		s.place[i] = 0
	}
	s.members = s.members[:0]
	for _, i := range members {
		s.add(i)
	}
}

// web is the phis and the named values that flow into them, which would like to share variables.
type web struct {
	*Plan
	values []*ssa.Value
	index  []int32 // by ID, one more than the position in values
	// clashes has, for each value, those that are alive where it is set, and those that are set where it is alive.
	clashes [][]int32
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

// merge returns a function that gives one of the values that share a variable with a value.
func (w *web) merge() func(int32) int32 {
	n := len(w.values)
	w.findClashes()
	parent := make([]int32, n)
	for i := range parent {
		parent[i] = int32(i)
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
					if x == y {
						continue
					}
					if len(w.clashes[x]) < len(w.clashes[y]) {
						x, y = y, x
					}
					w.f.Spend(len(w.clashes[y]) / 16)
					if !slices.ContainsFunc(w.clashes[y], func(other int32) bool { return leader(other) == x }) {
						parent[y], w.clashes[x], w.clashes[y] = x, w.numbers.Append(w.clashes[x], w.clashes[y]...), nil
					}
				}
			}
		}
	}
	return leader
}

func (w *web) findClashes() {
	if len(w.values) == 0 {
		return
	}
	w.clashes = make([][]int32, len(w.values))
	live := &liveSet{place: make([]int32, len(w.values))}
	clash := func(i int32) {
		w.f.Spend(2 * len(live.members))
		for _, other := range live.members {
			if other != i {
				w.clashes[i], w.clashes[other] = w.numbers.Append(w.clashes[i], other), w.numbers.Append(w.clashes[other], i)
			}
		}
	}
	out := w.liveOut(live)
	for _, b := range slices.Backward(w.f.Blocks) {
		live.reset(out[b.ID])
		w.walk(b, live, clash)
	}
	// What is left alive at the entry is the parameters.
	for _, i := range live.members {
		clash(i)
	}
}

// liveOut returns the values that are alive at the end of each block, by going back from each use to where the value is set.
func (w *web) liveOut(scratch *liveSet) [][]int32 {
	blocks := w.f.Blocks
	setIn, readIn := make([]*ssa.Block, len(w.values)), make([][]int32, len(w.values))
	for _, b := range blocks {
		scratch.reset(nil)
		w.walk(b, scratch, func(i int32) { setIn[i] = b })
		for _, i := range scratch.members {
			readIn[i] = w.numbers.Append(readIn[i], int32(b.ID))
		}
	}
	out := make([][]int32, len(blocks))
	for i, work := range readIn {
		for len(work) > 0 {
			b := blocks[work[len(work)-1]]
			work = work[:len(work)-1]
			w.f.Spend(1)
			for _, p := range b.Preds {
				if list := out[p.ID]; len(list) > 0 && list[len(list)-1] == int32(i) {
					continue
				}
				if out[p.ID] = w.numbers.Append(out[p.ID], int32(i)); p != setIn[i] {
					work = w.numbers.Append(work, int32(p.ID))
				}
			}
		}
	}
	return out
}

// walk goes backwards through a block, keeping live up to date, and calls set where a value is set.
func (w *web) walk(b *ssa.Block, live *liveSet, set func(i int32)) {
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
			set(i - 1)
		}
		w.Operands(v, read)
	}
	for _, phi := range b.Phis {
		live.add(w.index[phi.ID] - 1)
	}
	for _, phi := range b.Phis {
		set(w.index[phi.ID] - 1)
	}
	for _, phi := range b.Phis {
		live.remove(w.index[phi.ID] - 1)
	}
}
