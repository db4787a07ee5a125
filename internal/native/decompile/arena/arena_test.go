package arena

import (
	"slices"
	"testing"
)

func TestSlicesAreZeroAndApart(t *testing.T) {
	var a Of[int]
	for range 3 {
		var lists [][]int
		for n := range 2 * chunkLength {
			list := a.Make(n)
			if len(list) != n || slices.ContainsFunc(list, func(x int) bool { return x != 0 }) {
				t.Fatalf("Make(%d) gave %v", n, list)
			}
			for i := range list {
				list[i] = n
			}
			lists = append(lists, list, a.Append(a.Append(list, n), n))
		}
		for i, list := range lists {
			if len(list) != i/2+i%2*2 || slices.ContainsFunc(list, func(x int) bool { return x != i/2 }) {
				t.Fatalf("list %d became %v", i, list)
			}
		}
		a.Reset()
	}
}
