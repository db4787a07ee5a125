package ssa

import "rea/internal/native/ir"

// MayWrite reports whether an effect may write any of size bytes at addr.
func (v *Value) MayWrite(addr *Value, size uint8) bool {
	switch v.Op {
	case ir.Load, Result, Alloca:
		return false
	case ir.Store:
	default:
		return true
	}
	x, from := splitAddress(v.Args[0])
	y, to := splitAddress(addr)
	if x == y {
		return from < to+int64(size) && to < from+int64(v.Size)
	}
	return x.op == y.op || x.op == ir.Invalid || y.op == ir.Invalid
}

// region is what an address is counted from: a value, the frame or the image, or a value and one of those.
type region struct {
	v  *Value
	op ir.Op
}

func splitAddress(addr *Value) (region, int64) {
	var r region
	if addr.Op == ir.Add && addr.Args[1].IsFixed() {
		r.v, addr = addr.Args[0], addr.Args[1]
	}
	switch addr.Op {
	case ir.Const:
		return r, addr.Int()
	case Frame, ir.Addr:
		r.op = addr.Op
		return r, int64(addr.Imm)
	}
	return region{v: addr}, 0
}
