package arm64

import "rea/internal/native/ir"

// Lift implements isa.Arch.
func (a arch) Lift(code []byte, addr uint64, out *ir.Code) bool {
	in, ok := a.match(code, addr)
	if ok {
		out.Intrinsic(ir.IntrinsicInfo{Name: in.mnemonic()})
	}
	return ok
}
