package program

import (
	"cmp"
	"slices"

	"rea/internal/native/image"
)

// Tables are what another engine found in an image, in any order.
type Tables struct {
	Functions   []Summary
	Refs        []Ref // jumps within a function too
	Strings     []String
	Names       []Name
	Limitations []string
}

// FromTables indexes another engine's findings, and takes the slices for its
// own. Nothing is decoded or inferred: all that it reads of img is which slots
// the file declares as imports. Of two rows for one address, the first is kept.
func FromTables(img *image.Image, t Tables) *Analysis {
	p := &Program{img: img} // it has no decoder
	p.mem.init(img)
	sortRefs(t.Refs)
	a := &Analysis{
		p: p, Limitations: t.Limitations, Refs: slices.Compact(t.Refs),
		Functions: oneEach(t.Functions, func(s Summary) uint64 { return s.Entry }),
		Strings:   oneEach(t.Strings, func(s String) uint64 { return s.Addr }),
	}
	a.byTarget = radixOrder(len(a.Refs), func(i int) uint64 { return a.Refs[i].To })
	for i, fn := range a.Functions {
		for _, r := range fn.Ranges {
			a.owners = append(a.owners, owner{r, int32(i)})
		}
	}
	// Code that functions share goes to the one that starts there, so each entry finds its own.
	borrowed := func(o owner) uint64 { return o.Start ^ a.Functions[o.function].Entry }
	slices.SortStableFunc(a.owners, func(x, y owner) int { return cmp.Compare(borrowed(x), borrowed(y)) })
	a.owners = oneEach(a.owners, func(o owner) uint64 { return o.Start })
	a.names.Get(func() []Name { return oneEach(t.Names, func(n Name) uint64 { return n.Addr }) })
	return a
}

// oneEach sorts rows by address, and keeps the first at each.
func oneEach[T any](rows []T, address func(T) uint64) []T {
	slices.SortStableFunc(rows, func(x, y T) int { return cmp.Compare(address(x), address(y)) })
	return slices.CompactFunc(rows, func(x, y T) bool { return address(x) == address(y) })
}
