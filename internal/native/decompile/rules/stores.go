package rules

import (
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// DropStores removes each store to the stack that is overwritten before anything could read it,
// as when Go clears a variable and then fills it.
func (m *Maker) DropStores() {
	const farthest = 16
	for _, b := range m.Blocks {
		kept := b.Effects[:0]
		for i, v := range b.Effects {
			if v.Op != ir.Store || v.Args[0].Op != ssa.Frame || !overwritten(v, b.Effects[i+1:min(len(b.Effects), i+farthest)]) {
				kept = append(kept, v)
			}
		}
		b.Effects = kept
	}
}

func overwritten(store value, rest []value) bool {
	for _, e := range rest {
		switch {
		case e.Op == ir.Store && e.Args[0] == store.Args[0] && e.Size >= store.Size:
			return true
		case e.Op != ir.Store && (e.Op != ir.Load || store.MayWrite(e.Args[0], e.Size)):
			return false
		}
	}
	return false
}
