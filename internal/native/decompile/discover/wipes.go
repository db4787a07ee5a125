package discover

import (
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/build"
)

// wiped returns the registers that a function zeroes on return for safety's sake, and not as results.
func (q Query) wiped(code *build.Code, p abi.Platform) abi.RegSet {
	w := code.Wipe(p)
	// Zeroes in result registers alone may be a struct's members. The rest of the program tells.
	if second := p.Convention.IntResults[1:]; w.Sure || len(second) > 0 && w.Has(second[0]) && q.isHardened() {
		return w.RegSet
	}
	return abi.RegSet{}
}

// isHardened reports whether many of a sample of the program's small functions wipe registers.
func (q Query) isHardened() bool {
	const samples, small = 48, 200
	return q.hardened.get(0, func() bool {
		a := q.Analysis()
		if a == nil {
			return false
		}
		read, wiping, n := 0, 0, min(samples, len(a.Functions))
		for i := range n {
			s := &a.Functions[i*len(a.Functions)/n]
			if s.Thunk || s.Instructions > small || q.Function(s.Entry) == nil {
				continue
			}
			code := build.Lift(q.Program.Image(), q.Program.Arch(), q.Function(s.Entry))
			if read++; code.Wipe(q.PlatformOf(s.Entry)).Sure {
				wiping++
			}
			code.Release()
		}
		return wiping > 0 && 8*wiping >= read
	})
}
