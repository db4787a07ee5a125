package discover

import (
	"slices"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// Both searches here go through phis, which a switch makes hundreds of arguments wide. So each
// notes the depth that it had left at a phi, and enters that phi again only with more.

const (
	// accumulationReach is how far back from a result its loop may be. Arithmetic on floats counts 1, and any other step 2.
	accumulationReach = 6
	// updateReach is how many steps a loop may take from a variable's old value to its new one.
	updateReach = 4
)

// accumulated reports whether v comes from a loop that has no other use for it.
func (r *reader) accumulated(v *ssa.Value, needed []bool) bool {
	searched := map[*ssa.Value]int{}
	var search func(v *ssa.Value, depth int) bool
	search = func(v *ssa.Value, depth int) bool {
		if needed[v.ID] || depth <= searched[v] || v.Block != nil && v.Op != ssa.Phi {
			return false
		}
		if v.Op == ssa.Phi {
			if searched[v] == 0 && r.Graph.Loop[v.Block.ID] == v.Block.ID && isUpdated(v) {
				return true
			}
			searched[v] = depth
		}
		if v.Op < ir.FAdd || v.Op > ir.FDiv {
			depth--
		}
		return slices.ContainsFunc(v.Args, func(a *ssa.Value) bool { return search(a, depth-1) })
	}
	return search(v, accumulationReach)
}

// isUpdated reports whether an argument of phi is worked out from phi, and is not just what is left of it.
func isUpdated(phi *ssa.Value) bool {
	type step struct {
		v       *ssa.Value
		changed bool
	}
	searched := map[step]int{}
	var search func(s step, depth int) bool
	search = func(s step, depth int) bool {
		v := s.v
		if v == phi || depth == 0 || v.Op == ir.Insert || v.Block != nil && v.Op != ssa.Phi {
			return v == phi && s.changed
		}
		if v.Op == ssa.Phi {
			if depth <= searched[s] {
				return false
			}
			searched[s] = depth
		}
		changed := s.changed || v.Op != ssa.Phi && v.Core() == v
		return slices.ContainsFunc(v.Args, func(a *ssa.Value) bool { return search(step{a, changed}, depth-1) })
	}
	return slices.ContainsFunc(phi.Args, func(a *ssa.Value) bool { return search(step{v: a}, updateReach) })
}
