package build

import (
	"math"

	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// The intrinsics between a double and the significand and exponent of an x87 long double.
const (
	FromLong = "long_double_to_double"
	toLong   = "double_to_long_double"
)

// IsIntrinsic reports whether v is the intrinsic with that name.
func IsIntrinsic(v *ssa.Value, name string) bool {
	return v.Op == ir.Intrinsic && v.Aux.(ir.IntrinsicInfo).Name == name
}

// storeLong puts a parameter where the caller left its ten bytes.
func (b *builder) storeLong(offset int64, v *ssa.Value) {
	b.noteLongDouble()
	b.pending = append(b.pending, v)
	parts := b.intrinsic(ir.IntrinsicInfo{Name: toLong, Pure: true})
	significand, exponent := b.Append(b.block, ssa.Result, 8, 0, parts), b.Append(b.block, ssa.Result, 2, 1, parts)
	b.Append(b.block, ir.Store, 8, 0, b.frame(offset), significand)
	b.Append(b.block, ir.Store, 8, 0, b.frame(offset+8), b.Resize(ir.ZeroExt, 8, exponent))
}

// loadLong returns the long double that a callee will find at offset.
func (b *builder) loadLong(offset int64, tail bool) *ssa.Value {
	b.noteLongDouble()
	b.pending = append(b.pending, b.argument(abi.Slot{Place: abi.OnStack(offset), Size: 8}, tail), b.argument(abi.Slot{Place: abi.OnStack(offset + 8), Size: 2}, tail))
	return b.Append(b.block, ssa.Result, 8, 0, b.intrinsic(ir.IntrinsicInfo{Name: FromLong, Pure: true}))
}

// FoldLongs takes out the conversions of long doubles that only passed through the stack, or are constants.
func (f *Function) FoldLongs() {
	changed := false
	for _, b := range f.Blocks {
		for _, v := range b.Effects {
			if v.Op != ssa.Result || !IsIntrinsic(v.Args[0], FromLong) {
				continue
			}
			switch significand, exponent := v.Args[0].Args[0], v.Args[0].Args[1]; {
			case significand.Op == ir.Const && exponent.Op == ir.Const:
				v.ReplaceWith(f.Const(8, math.Float64bits(longValue(significand.Imm, exponent.Imm))))
			case significand.Op == ssa.Result && exponent.Op == ssa.Result && significand.Args[0] == exponent.Args[0] && IsIntrinsic(exponent.Args[0], toLong):
				v.ReplaceWith(exponent.Args[0].Args[0])
			default:
				continue
			}
			changed = true
		}
	}
	if changed {
		f.Simplify()
	}
}

func longValue(significand, signAndExponent uint64) float64 {
	const bias, special = 16383 + 63, 0x7fff
	x := math.Ldexp(float64(significand), int(signAndExponent&special)-bias)
	if signAndExponent&special == special && significand<<1 != 0 {
		x = math.NaN()
	}
	if signAndExponent > special {
		return -x
	}
	return x
}
