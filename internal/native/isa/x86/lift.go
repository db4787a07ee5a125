package x86

import "rea/internal/native/ir"

// Lift implements isa.Arch.
func (a *arch) Lift(code []byte, addr uint64, out *ir.Code) bool {
	var d inst
	if !a.decode(code, addr, &d) {
		return false
	}
	out.Intrinsic(ir.IntrinsicInfo{Name: d.stem})
	return true
}
