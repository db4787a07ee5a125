package match

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
)

// These keep a round linear in the number of functions.
const (
	commonClue    = 24 // a clue that more functions share finds no candidates
	maxCandidates = 8
)

const (
	// lead is by how much a pair must beat the next best choice of either function.
	lead = 0.04
	// leastAlike keeps a function from pairing with one that merely took its place.
	leastAlike = 0.5
	// doubt is the weight of clues that every pair is assumed not to share.
	doubt = 0.5
)

// choice is the best of several items, and the score of the next best.
type choice[T any] struct {
	item          T
	score, second float64
}

func (c choice[T]) with(item T, score float64) choice[T] {
	if score > c.score {
		return choice[T]{item, score, c.score}
	}
	c.second = max(c.second, score)
	return c
}

// suspect is an unpaired function with all that is known of it in this round.
type suspect struct {
	*function
	clues  []clue // sorted
	weight float64
}

type holders struct {
	old int
	new []int32 // indexes of suspects
}

// weight makes a rare clue count for more than a common one.
func (h holders) weight(c clue) float64 {
	switch c.kind() {
	case shapeClue:
		return 0
	case orderClue:
		return 0.5
	}
	if h.old == 0 || h.new == nil {
		return 0.25 // no candidate could share it
	}
	return 1 / math.Sqrt(float64(max(h.old, len(h.new))))
}

func (b *build) suspects() (list []suspect) {
	for _, f := range b.unpaired() {
		clues := slices.Clone(f.clues)
		add := func(kind clueKind, role uint64, others ...*function) {
			for _, other := range others {
				if other != nil && other.partner != nil {
					clues = append(clues, clueOf(kind, mix(other.pairID, role)))
				}
			}
		}
		add(callClue, 1, f.callees...)
		add(callClue, 2, f.callers...)
		add(orderClue, 3, b.beside(f, -1))
		add(orderClue, 4, b.beside(f, 1))
		slices.Sort(clues)
		list = append(list, suspect{function: f, clues: slices.Compact(clues)})
	}
	return list
}

// round weighs the unpaired functions of one build against those of the other.
type round struct {
	old, new []suspect
	index    map[clue]holders
}

type candidate struct {
	index  int32
	score  float64
	method Method
}

func newRound(m *matcher) *round {
	r := &round{m.old.suspects(), m.new.suspects(), map[clue]holders{}}
	for _, s := range r.old {
		for _, c := range s.clues {
			r.index[c] = holders{old: r.index[c].old + 1}
		}
	}
	for i, s := range r.new {
		for _, c := range s.clues {
			h := r.index[c]
			r.index[c] = holders{h.old, append(h.new, int32(i))}
		}
	}
	for _, side := range [...][]suspect{r.old, r.new} {
		for i, s := range side {
			for _, c := range s.clues {
				side[i].weight += r.index[c].weight(c)
			}
		}
	}
	return r
}

// pairByClues pairs the functions that are clearly each other's best choice, and score at least bar.
func (m *matcher) pairByClues(ctx context.Context, bar float64) error {
	r := newRound(m)
	candidates := make([][]candidate, len(r.old))
	err := parallel(ctx, len(r.old), func(i int) error {
		candidates[i] = r.candidates(r.old[i])
		return nil
	})
	if err != nil {
		return err
	}
	forOld, forNew := make([]choice[candidate], len(r.old)), make([]choice[int], len(r.new))
	for i, list := range candidates {
		for _, c := range list {
			forOld[i], forNew[c.index] = forOld[i].with(c, c.score), forNew[c.index].with(i, c.score)
		}
	}
	for i, best := range forOld {
		if best.score < bar {
			continue
		}
		if back := forNew[best.item.index]; back.item == i && best.score-max(best.second, back.second) >= lead {
			m.pair(r.old[i].function, r.new[best.item.index].function, best.item.method)
		}
	}
	return nil
}

func (r *round) candidates(s suspect) (list []candidate) {
	shared := map[int32]float64{}
	for _, c := range s.clues {
		if h := r.index[c]; len(h.new) <= commonClue {
			for _, i := range h.new {
				shared[i] += 1 / float64(len(h.new))
			}
		}
	}
	order := slices.SortedFunc(maps.Keys(shared), func(a, b int32) int { return cmp.Or(cmp.Compare(shared[b], shared[a]), cmp.Compare(a, b)) })
	for _, i := range order[:min(len(order), maxCandidates)] {
		score, method := r.score(s, r.new[i])
		list = append(list, candidate{i, score, method})
	}
	return list
}

// score runs from 0 to 1. Half is for shared clues and half for like bodies,
// and each half is doubted when there is little of it.
func (r *round) score(a, b suspect) (float64, Method) {
	var shared [shapeClue + 1]float64
	few, many := a.clues, b.clues
	if len(few) > len(many) {
		few, many = many, few
	}
	for _, c := range few {
		if _, ok := slices.BinarySearch(many, c); ok {
			shared[c.kind()] += r.index[c].weight(c)
		}
	}
	clues := 2 * (shared[referenceClue] + shared[callClue] + shared[orderClue]) / (a.weight + b.weight + doubt)
	size := float64(min(len(a.body), len(b.body)))
	body := size / (size + 2)
	if a.hash != b.hash {
		alike := likeness(a.body, b.body)
		if alike < leastAlike && shared[referenceClue] < 1 && shared[referenceClue]+shared[callClue] <= 1 {
			return 0, ""
		}
		body *= 0.9 * alike * alike
	}
	method := ByStructure
	if most := slices.Max(shared[:]); most > 0 {
		method = [...]Method{ByReferences, ByCallGraph, ByAddressOrder}[slices.Index(shared[:], most)]
	}
	return (clues + body) / 2, method
}
