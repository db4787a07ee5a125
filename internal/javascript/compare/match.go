// Package compare says how two application graphs differ. It goes by
// fingerprints and content, so that renamed variables, hashed file names and
// renumbered modules are no change.
package compare

import (
	"cmp"
	"hash/maphash"
	"slices"

	"rea/internal/javascript/graph"
)

// pairing matches the things on two sides, which are numbered from 0.
type pairing struct {
	right, left []int    // the partner of each, or -1
	method      []string // by left
}

func newPairing(lefts, rights int) *pairing {
	return &pairing{slices.Repeat([]int{-1}, lefts), slices.Repeat([]int{-1}, rights), make([]string, lefts)}
}

func (p *pairing) pair(l, r int, method string) { p.right[l], p.left[r], p.method[l] = r, l, method }

// byKey pairs the unmatched things that have one key, in order. An empty key
// matches nothing. With unique, a key must be the only one on both sides.
func (p *pairing) byKey(method string, unique bool, leftKey, rightKey func(int) string) {
	group := func(partners []int, key func(int) string) map[string][]int {
		groups := map[string][]int{}
		for i, partner := range partners {
			if partner < 0 {
				if k := key(i); k != "" {
					groups[k] = append(groups[k], i)
				}
			}
		}
		return groups
	}
	rights := group(p.left, rightKey)
	for key, lefts := range group(p.right, leftKey) {
		if unique && (len(lefts) != 1 || len(rights[key]) != 1) {
			continue
		}
		for i := range min(len(lefts), len(rights[key])) {
			p.pair(lefts[i], rights[key][i], method)
		}
	}
}

// features is a sorted set of digests.
type features []uint64

// hasher digests features. Only equality matters, so its seed may be random.
type hasher struct{ seed maphash.Seed }

func (h hasher) function(set features, c *graph.Code, f *graph.Function) features {
	for _, l := range f.Literals {
		set = append(set, maphash.String(h.seed, graph.StripHash(c.Strings[l[0]]))+1)
	}
	for _, names := range [...][]int32{f.Reads, f.Writes} {
		for _, i := range names {
			set = append(set, maphash.String(h.seed, c.Strings[i]))
		}
	}
	return set
}

func (h hasher) module(c *graph.Code) (set features) {
	for i := range c.Functions {
		set = append(h.function(set, c, &c.Functions[i]), maphash.String(h.seed, c.Functions[i].Fingerprint))
	}
	return set
}

func sorted(set features) features {
	slices.Sort(set)
	return slices.Compact(set)
}

// bySimilarity pairs what is left by shared features, the most alike first.
func (p *pairing) bySimilarity(threshold float64, leftFeatures, rightFeatures func(int) features) {
	const maxSharers = 64 // a feature that more have tells nothing, and would cost their square
	holders, sizes := map[uint64][]int{}, map[int]int{}
	for r, partner := range p.left {
		if partner < 0 {
			set := sorted(rightFeatures(r))
			sizes[r] = len(set)
			for _, feature := range set {
				holders[feature] = append(holders[feature], r)
			}
		}
	}
	type candidate struct {
		l, r  int
		score float64
	}
	var candidates []candidate
	for l, partner := range p.right {
		if partner >= 0 || len(sizes) == 0 {
			continue
		}
		set, shared, common := sorted(leftFeatures(l)), map[int]int{}, 0
		for _, feature := range set {
			if len(holders[feature]) > maxSharers {
				common++
				continue
			}
			for _, r := range holders[feature] {
				shared[r]++
			}
		}
		for r, n := range shared {
			if score := float64(n) / float64(max(len(set)+sizes[r]-n-2*common, n)); score >= threshold {
				candidates = append(candidates, candidate{l, r, score})
			}
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.l, b.l), cmp.Compare(a.r, b.r))
	})
	for _, c := range candidates {
		if p.right[c.l] < 0 && p.left[c.r] < 0 {
			p.pair(c.l, c.r, "similarity")
		}
	}
}

// difference lists what only a has, and what only b has, each in order.
func difference(a, b []string) (onlyA, onlyB []string) {
	only := func(these, those []string) (out []string) {
		seen := make(map[string]bool, len(those))
		for _, s := range those {
			seen[s] = true
		}
		for _, s := range these {
			if !seen[s] {
				seen[s], out = true, append(out, s)
			}
		}
		return out
	}
	return only(a, b), only(b, a)
}
