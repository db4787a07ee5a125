package rules

import (
	"math/bits"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// Compilers divide by a constant in dozens of ways, all of which multiply,
// shift and add one number. So no pattern is matched: the expression is run.
// Its first step up gives the divisor. A formula of this kind is off by more
// the larger the number, so it is then checked where it would first go wrong:
// on each side of the multiples nearest to the ends of the range.

const (
	formulaDepth = 8
	leastMagic   = 19
)

// recogniseDivision returns v as a quotient or remainder when it is one, and otherwise v.
func (m *Maker) recogniseDivision(v value) value {
	if !mayEndDivision(v) {
		return v
	}
	for x := findDividend(v, formulaDepth); x != nil; x = beneath(x) {
		f := formula{root: v, x: x}
		if _, ok := f.at(0); !ok {
			continue
		}
		m.Spend(50)
		for _, signed := range [...]bool{false, true} {
			if w := m.asDivision(f, signed && !x.NonNegative()); w != nil {
				return w
			}
		}
	}
	return v
}

func isRightShift(v value) bool {
	v = v.Core()
	return (v.Op == ir.ShrU || v.Op == ir.ShrS) && v.Args[1].Op == ir.Const || v.Op == ir.Extract
}

func mayEndDivision(v value) bool {
	switch v.Op {
	case ir.ShrU, ir.ShrS, ir.MulHiU:
		return v.Args[1].Op == ir.Const
	case ir.Extract:
		return v.Imm > 0
	case ir.Add, ir.Sub:
		return !v.Args[1].IsFixed() && (isRightShift(v.Args[0]) || isRightShift(v.Args[1]))
	case ir.Select:
		return v.Args[1].Op == ir.Neg || v.Args[2].Op == ir.Neg
	}
	return false
}

// findDividend returns the number that v multiplies by a large constant, or whose sign it tests.
func findDividend(v value, depth int) value {
	if x := findOperand(v, depth, magicOperand); x != nil {
		return x
	}
	for _, a := range v.Args {
		if x := findOperand(a, 3, signOperand); x != nil {
			return x
		}
	}
	return nil
}

func magicOperand(v value) value {
	// The first step of a formula may itself have been taken for a division.
	if (v.Op >= ir.Mul && v.Op <= ir.MulHiS || v.Op == ir.DivU && v.Size == 8) && v.Args[1].Op == ir.Const && v.Args[1].Imm >= leastMagic {
		return v.Args[0]
	}
	return nil
}

func signOperand(v value) value {
	switch {
	case (v.Op == ir.ShrS || v.Op == ir.ShrU) && v.Args[1].IsConst(v.Bits()-1), v.Op == ir.LtS && v.Args[1].IsConst(0):
		return unnegated(v.Args[0])
	case v.Op == ir.LeS && v.Args[0].IsConst(0):
		return unnegated(v.Args[1])
	}
	return nil
}

func unnegated(v value) value {
	if v.Op == ir.Neg {
		return v.Args[0]
	}
	return v
}

func findOperand(v value, depth int, match func(value) value) value {
	if x := match(v); x != nil || depth == 0 {
		return x
	}
	switch v.Op {
	case ir.Add, ir.Sub:
		if depth < formulaDepth-5 && depth > 2 {
			depth = 2
		}
	case ir.ShrU, ir.ShrS, ir.Extract, ir.ZeroExt, ir.SignExt, ir.Select:
	default:
		return nil
	}
	for _, a := range v.Args {
		if x := findOperand(a, depth-1, match); x != nil {
			return x
		}
	}
	return nil
}

// beneath returns the next candidate for the dividend: x before it was converted or shifted.
func beneath(x value) value {
	if isExtension(x) || x.Op == ir.ShrU && x.Args[1].Op == ir.Const {
		return x.Args[0]
	}
	return nil
}

// formula is an expression in one number.
type formula struct{ root, x value }

func (f formula) at(x uint64) (uint64, bool) {
	steps := 64
	return f.run(f.root, x&ir.Mask(f.x.Size), &steps)
}

func (f formula) run(v value, x uint64, steps *int) (uint64, bool) {
	rest, offset := f.x.Offset()
	switch *steps--; {
	case v == f.x:
		return x, true
	case v == rest:
		return (x - uint64(offset)) & ir.Mask(v.Size), true
	case v.Op == ir.Const:
		return v.Imm, true
	case *steps < 0:
		return 0, false
	}
	switch v.Op {
	case ir.LtS, ir.LeS:
		if signOperand(v) == nil {
			return 0, false
		}
	case ir.DivU:
		if v.Args[1].Op != ir.Const || v.Size != 8 {
			return 0, false
		}
	case ir.And:
		if c := v.Args[1]; c.Op != ir.Const || c.Imm&(c.Imm+1) != 0 {
			return 0, false
		}
	case ir.Add, ir.Sub, ir.Neg, ir.Mul, ir.MulHiU, ir.MulHiS, ir.Shl, ir.ShrU, ir.ShrS, ir.Extract, ir.ZeroExt, ir.SignExt, ir.Select:
	default:
		return 0, false
	}
	var args [3]ir.Arg
	for i, a := range v.Args {
		n, ok := f.run(a, x, steps)
		if !ok {
			return 0, false
		}
		args[i] = ir.Arg{Bits: n, Size: a.Size}
	}
	return ir.Eval(v.Op, v.Size, v.Imm, args[0], args[1], args[2])
}

func (m *Maker) asDivision(f formula, signed bool) value {
	most := ssa.Fill(^f.x.Zero)
	op, ext := ir.DivU, ir.ZeroExt
	if signed {
		most, op, ext = most>>1, ir.DivS, ir.SignExt
	}
	var d uint64
	if one, _ := f.at(1); one == 1 && signed {
		op, d = ir.RemS, f.period(most)
	} else if one == 0 {
		d = f.firstStep(most)
	}
	if d < 2 || !signed && d&(d-1) == 0 {
		return nil
	}
	divisor := d
	if q, _ := f.at(d); op == ir.DivS && q != 1 {
		divisor = -d
	}
	if !f.agrees(op, d, divisor, most) {
		return nil
	}
	x := m.Resize(ext, max(f.x.Size, 4), f.x)
	if x.Size == 8 && x.Op == ext && d < 1<<31 {
		x = m.Resize(ext, 4, x.Args[0])
	}
	return m.Resize(ext, f.root.Size, m.WithConst(op, x, divisor))
}

// firstStep returns the least number for which the formula is not 0, if it rises steadily.
func (f formula) firstStep(most uint64) uint64 {
	if q, _ := f.at(most); q == 0 {
		return 0
	}
	lo, hi := uint64(1), uint64(2)
	for q, _ := f.at(hi); q == 0 && hi < most; q, _ = f.at(hi) {
		lo, hi = hi, min(most, 2*hi-1|hi)
	}
	for hi-lo > 1 {
		if q, _ := f.at(lo + (hi-lo)/2); q == 0 {
			lo += (hi - lo) / 2
		} else {
			hi = lo + (hi-lo)/2
		}
	}
	return hi
}

// period returns the least power of two for which the formula is 0.
func (f formula) period(most uint64) uint64 {
	for k := 1; k < bits.Len64(most); k++ {
		if r, _ := f.at(1 << k); r == 0 {
			return 1 << k
		}
	}
	return 0
}

func (f formula) agrees(op ir.Op, d, divisor, most uint64) bool {
	same := func(x uint64) bool {
		want, _ := ir.Eval(op, 8, 0, ir.Arg{Bits: x, Size: 8}, ir.Arg{Bits: divisor, Size: 8}, ir.Arg{})
		got, ok := f.at(x)
		return ok && got == want&ir.Mask(f.root.Size)
	}
	last := most / d * d
	points := []uint64{most, most - 1, last, last - 1, last - d, last / 2 / d * d, last/2/d*d + d - 1, 0, 1, d - 1, d, d + 1, 2*d - 1, 2 * d}
	for i := uint64(1); i <= 16; i++ {
		points = append(points, i*0x9e3779b97f4a7c15>>(4*i%61)&most)
	}
	for _, x := range points {
		if x <= most && (!same(x) || op != ir.DivU && !same(-x)) {
			return false
		}
	}
	return op == ir.DivU || same(^most)
}

// divisibility returns x % d == 0 for the test v <= limit that compilers make of it, or nil. They multiply
// by the inverse of d's odd part, add a bias if x is signed, and rotate d's factors of two away.
func (m *Maker) divisibility(v value, limit uint64) value {
	var twos, bias uint64
	if inner, k, ok := byConst(v, ir.RotL); ok {
		v, twos = inner, v.Bits()-k
	}
	if inner, c, ok := byConst(v, ir.Add); ok {
		v, bias = inner, c
	}
	x, inverse, ok := byConst(v, ir.Mul)
	if !ok || inverse%2 == 0 {
		return nil
	}
	odd, mask := inverse, ir.Mask(v.Size)
	for range 5 {
		odd *= 2 - inverse*odd
	} // Newton's method doubles the bits that are right
	if odd &= mask; odd == 1 || odd > mask>>1>>twos {
		return nil
	}
	d := odd << twos
	switch {
	case bias == 0 && limit == mask/d:
		return m.WithConst(ir.Eq, m.WithConst(ir.RemU, x, d), 0)
	case bias == mask>>1/odd>>twos<<twos && limit == 2*bias>>twos:
		return m.WithConst(ir.Eq, m.WithConst(ir.RemS, x, d), 0)
	}
	return nil
}
