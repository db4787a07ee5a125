package match

import (
	"context"
	"slices"
)

const (
	// Code shorter than this is too common to identify a function by itself.
	leastInstructions = 6
	maxRoundsAtABar   = 8
)

// bars returns the scores that a pair must reach, in the order in which they are tried.
func bars() []float64 { return []float64{0.8, 0.65, 0.5, 0.4, 0.33} }

type matcher struct {
	old, new *build
	pairs    int
}

func (m *matcher) pair(a, b *function, method Method) {
	m.pairs++
	a.partner, b.partner, a.method = b, a, method
	a.pairID = mix(uint64(m.pairs), 7)
	b.pairID = a.pairID
}

func (b *build) unpaired() []*function {
	return slices.DeleteFunc(slices.Clone(b.functions), func(f *function) bool { return f.partner != nil })
}

func (m *matcher) run(ctx context.Context) error {
	bySymbol := func(f *function) (string, bool) { return f.symbol, f.symbol != "" }
	pairByKey(m, ByName, false, bySymbol)
	pairByKey(m, ByCode, false, codeKey)
	for _, bar := range bars() {
		for range maxRoundsAtABar {
			m.pairCallees()
			m.pairNeighbours()
			before := m.pairs
			if err := m.pairByClues(ctx, bar); err != nil {
				return err
			}
			if m.pairs == before {
				break
			}
		}
	}
	m.pairNeighbours()
	pairByKey(m, ByName, true, bySymbol)
	pairByKey(m, ByCode, true, codeKey)
	return nil
}

func codeKey(f *function) (uint64, bool) { return f.hash, len(f.body) >= leastInstructions }

// pairByKey pairs the functions whose key occurs once in each build or, with
// inOrder, as often in one as in the other.
func pairByKey[K comparable](m *matcher, method Method, inOrder bool, key func(*function) (K, bool)) {
	groups := map[K][2][]*function{}
	for side, b := range [...]*build{m.old, m.new} {
		for _, f := range b.unpaired() {
			if k, ok := key(f); ok {
				group := groups[k]
				group[side] = append(group[side], f)
				groups[k] = group
			}
		}
	}
	for _, f := range m.old.unpaired() {
		k, ok := key(f)
		if group := groups[k]; ok && f.partner == nil && len(group[0]) == len(group[1]) && (inOrder || len(group[0]) == 1) {
			for i, a := range group[0] {
				m.pair(a, group[1][i], method)
			}
		}
	}
}

// pairCallees pairs what two functions with the same code call at the same place, if that is alike too.
func (m *matcher) pairCallees() {
	queue := slices.Clone(m.old.functions)
	for ; len(queue) > 0; queue = queue[1:] {
		f := queue[0]
		if f.partner == nil || f.hash != f.partner.hash || len(f.links) != len(f.partner.links) {
			continue
		}
		for i, l := range f.links {
			if l.kind != toFunction {
				continue
			}
			a, b := m.old.at(l.addr), m.new.at(f.partner.links[i].addr)
			if b != nil && a.partner == nil && b.partner == nil && a.hash == b.hash {
				m.pair(a, b, ByCallGraph)
				queue = append(queue, a)
			}
		}
	}
}

// pairNeighbours walks away from each pair in both directions while the code stays the same.
func (m *matcher) pairNeighbours() {
	for _, f := range m.old.functions {
		for _, step := range [...]int{1, -1} {
			for at := f; at.partner != nil; {
				a, b := m.old.beside(at, step), m.new.beside(at.partner, step)
				if a == nil || b == nil || a.partner != nil || b.partner != nil || a.hash != b.hash || !calleesAgree(a, b) {
					break
				}
				m.pair(a, b, ByAddressOrder)
				at = a
			}
		}
	}
}

func (b *build) beside(f *function, step int) *function {
	if i := f.index + step; i >= 0 && i < len(b.functions) {
		return b.functions[i]
	}
	return nil
}

// calleesAgree tells apart wrappers that differ only in what they call.
func calleesAgree(a, b *function) bool {
	return slices.EqualFunc(a.callees, b.callees, func(x, y *function) bool { return x.pairID == y.pairID })
}
