package flowgraph

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// reaches reports whether there is a path that avoids one node.
func reaches(succs [][]int, from, to, avoid int) bool {
	seen := []int{from}
	for i := 0; i < len(seen) && from != avoid; i++ {
		if seen[i] == to {
			return true
		}
		for _, s := range succs[seen[i]] {
			if s != avoid && !slices.Contains(seen, s) {
				seen = append(seen, s)
			}
		}
	}
	return false
}

func TestAgainstTheDefinitions(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		succs := make([][]int, 2+r.IntN(10))
		for n := range succs {
			for range r.IntN(3) {
				succs[n] = append(succs[n], 1+r.IntN(len(succs)-1))
			}
		}
		g := New(succs)
		for _, a := range g.Order {
			for _, b := range g.Order {
				if want := !reaches(succs, 0, b, a); g.Dominates(a, b) != want {
					t.Fatalf("in %v, %d dominates %d: %v", succs, a, b, want)
				}
				want := slices.ContainsFunc(g.Preds[a], func(p int) bool { return g.Dominates(a, p) && (a == b || reaches(succs, b, p, a)) })
				if g.InLoop(b, a) != want {
					t.Fatalf("in %v, %d is in the loop of %d: %v", succs, b, a, want)
				}
			}
		}
	}
}
