package decompile

import (
	"slices"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// checkUndefined notes a use, as an address or in a test, of a value that nothing set. That mostly means a wrong prototype.
func (j *job) checkUndefined() {
	var undefined func(v *ssa.Value, depth int) bool
	undefined = func(v *ssa.Value, depth int) bool {
		return v.Op == ir.Undef || depth > 0 && v.Block == nil && v.Op != ir.Insert && v.Op != ir.Select &&
			slices.ContainsFunc(v.Args, func(a *ssa.Value) bool { return undefined(a, depth-1) })
	}
	const reach, note = 3, "the code at %#x uses a value that nothing is seen to set, such as a result that a callee is not known to have; it is shown as 0"
	for _, b := range j.ssa.Blocks {
		for _, v := range b.Effects {
			if (v.Op == ir.Load || v.Op == ir.Store || v.Op == ir.Call) && undefined(v.Args[0], reach) {
				j.limit(note, v.Addr)
				return
			}
		}
		if (b.Kind == ssa.If || b.Kind == ssa.Switch) && undefined(b.Controls[0], reach) && !skipsNothing(b) {
			j.limit(note, b.End)
			return
		}
	}
}

// skipsNothing reports whether a branch only goes round an empty block, as a variadic function's test of al comes to do.
func skipsNothing(b *ssa.Block) bool {
	return slices.ContainsFunc(b.Succs, func(s *ssa.Block) bool {
		return len(s.Effects) == 0 && len(s.Succs) == 1 && slices.Contains(b.Succs, s.Succs[0])
	})
}
