// Package ssa holds a function in static single assignment form.
//
// Only phis and effects (loads, stores, calls) belong to a block. Every other
// value floats: it is immutable and unique, so equal expressions are the same
// pointer, and where it is computed is decided only when C is written.
package ssa

import (
	"math/bits"

	"rea/internal/native/ir"
)

// The operations that SSA form adds to those of the IR. An ir.Call has its
// target first and then its arguments. The Imm of a division by a variable
// keeps it apart from equal ones, which may stand behind other guards.
const (
	Phi      = ir.NumOps + iota // one argument for each predecessor
	Entry                       // register Imm as the function found it
	Incoming                    // the stack at offset Imm as the function found it
	Param                       // parameter number Imm
	Frame                       // the address at offset Imm from the entry's stack pointer
	Import                      // the address that the loader writes to the slot at Imm
	Result                      // result number Imm of a call or an intrinsic
	Alloca                      // that many bytes of new stack
	Errno                       // the address of errno, which the function at Imm returns
	numOps
)

// Value is one operation and its result.
type Value struct {
	// A value fills two cache lines, and what every walk reads is in the first.
	Op   ir.Op
	Size uint8
	// Simple is set once the rules have found nothing to change in it.
	Simple   bool
	replaced bool
	ID       int32
	stamp    uint32
	Args     []*Value
	fewArgs  [2]*Value // holds Args when they fit
	Block    *Block    // nil when it floats

	replacement *Value
	Home        Home
	Imm         uint64
	// Zero has the bits that are known to be 0, including all above Size.
	Zero      uint64
	Addr      uint64 // of the instruction that it came from
	Aux       any    // describes a call or an intrinsic
	rewritten *Value
}

// Home is where the machine code kept a value. The zero Home is nowhere.
type Home struct {
	Offset     int32 // from the entry's stack pointer
	Reg        ir.Reg
	InRegister bool
	OnStack    bool
}

// KeptIn notes where v is kept. A stack slot says more than a register, and otherwise the first place counts.
func (v *Value) KeptIn(home Home) {
	if v = v.Core(); !v.IsFixed() && !v.Home.OnStack && (home.OnStack || !v.Home.InRegister) {
		v.Home = home
	}
}

// IsConst reports whether v is the plain constant c.
func (v *Value) IsConst(c uint64) bool { return v.Op == ir.Const && v.Imm == c&ir.Mask(v.Size) }

// Int returns Imm as a signed number of v's size.
func (v *Value) Int() int64 { return ir.Signed(v.Imm, v.Size) }

// IsBool reports whether v is a byte that holds 0 or 1.
func (v *Value) IsBool() bool { return v.Size == 1 && ^v.Zero <= 1 }

// Bits returns the width of v.
func (v *Value) Bits() uint64 { return 8 * uint64(v.Size) }

// SignBit returns the highest bit that v can hold.
func (v *Value) SignBit() uint64 { return 1 << (v.Bits() - 1) }

// NonNegative reports whether the sign bit is known to be clear.
func (v *Value) NonNegative() bool { return v.Zero&v.SignBit() != 0 }

// IsFixed reports whether v is a number or an address that never changes.
func (v *Value) IsFixed() bool { return v.Op == ir.Const || v.Op == ir.Addr || v.Op == Frame }

// ReplaceWith makes the next Rewrite put w wherever v, a phi or an effect, is used, and drop v from its block.
func (v *Value) ReplaceWith(w *Value) {
	v.replacement, v.replaced, v.Block.owner.Fresh = w, true, false
}

// Current follows replacements.
func (v *Value) Current() *Value {
	for v.replaced {
		v = v.replacement
	}
	return v
}

// Scaled splits v into x times a constant.
func (v *Value) Scaled() (x *Value, factor uint64) {
	switch {
	case v.Op == ir.Mul && v.Args[1].Op == ir.Const:
		return v.Args[0], v.Args[1].Imm
	case v.Op == ir.Shl && v.Args[1].Op == ir.Const:
		return v.Args[0], 1 << v.Args[1].Imm
	}
	return v, 1
}

// Offset splits v into x plus a constant.
func (v *Value) Offset() (x *Value, offset int64) {
	if v.Op == ir.Add && v.Args[1].Op == ir.Const {
		return v.Args[0], v.Args[1].Int()
	}
	return v, 0
}

// Core returns v without the extensions and truncations around it.
func (v *Value) Core() *Value {
	for v.Op == ir.ZeroExt || v.Op == ir.SignExt || v.Op == ir.Extract && v.Imm == 0 {
		v = v.Args[0]
	}
	return v
}

// IsComparison reports whether op gives a boolean from two numbers.
func IsComparison(op ir.Op) bool {
	return op >= ir.Eq && op <= ir.SubOverflow || op >= ir.FEq && op <= ir.FUnordered
}

// Commutes reports whether the order of op's two arguments is of no account.
func Commutes(op ir.Op) bool {
	switch op {
	case ir.Add, ir.Mul, ir.MulHiU, ir.MulHiS, ir.And, ir.Or, ir.Xor, ir.Eq, ir.Ne, ir.FEq, ir.FUnordered:
		return true
	}
	return false
}

// Fill returns the mask of all bits up to the highest one of x.
func Fill(x uint64) uint64 { return ^uint64(0) >> bits.LeadingZeros64(x) }

// possible returns the bits of a floating value that may be 1.
func (v *Value) possible() uint64 {
	const all = ^uint64(0)
	var a, b uint64
	if len(v.Args) > 0 {
		a = ^v.Args[0].Zero
	}
	byConst := false
	if len(v.Args) > 1 {
		b, byConst = ^v.Args[1].Zero, v.Args[1].Op == ir.Const
	}
	switch v.Op {
	case ir.Const:
		return v.Imm
	case ir.And:
		return a & b
	case ir.Or, ir.Xor:
		return a | b
	case ir.Add:
		low := all << bits.TrailingZeros64(a|b)
		if sum, carry := bits.Add64(a, b, 0); carry == 0 {
			return Fill(sum) & low
		}
		return low
	case ir.Mul:
		low := all << (bits.TrailingZeros64(a) + bits.TrailingZeros64(b))
		if hi, lo := bits.Mul64(a, b); hi == 0 {
			return Fill(lo) & low
		}
		return low
	case ir.Shl:
		if byConst {
			return a << b
		}
	case ir.ShrU:
		if byConst {
			return a >> b
		}
		return Fill(a)
	case ir.DivU:
		if byConst && b != 0 {
			return Fill(a / b)
		}
		return Fill(a)
	case ir.RemU:
		if byConst && b != 0 {
			return Fill(min(a, b-1))
		}
		return Fill(a)
	case ir.ZeroExt:
		return a
	case ir.Extract:
		return a >> (8 * v.Imm)
	case ir.Insert:
		return a&^(ir.Mask(v.Args[1].Size)<<(8*v.Imm)) | b<<(8*v.Imm)
	case ir.Select:
		return b | ^v.Args[2].Zero
	case ir.LeadingZeros, ir.TrailingZeros, ir.PopCount:
		return 2*v.Args[0].Bits() - 1
	case ir.BoolNot:
		return 1
	}
	if IsComparison(v.Op) {
		return 1
	}
	return all
}
