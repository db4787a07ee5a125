package rules

import (
	"math/bits"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// A sum keeps its fixed part (a constant or an address) outermost, on the right.

func fixedPart(v value) (rest, fixed value) {
	if v.Op == ir.Add && v.Args[1].IsFixed() {
		return v.Args[0], v.Args[1]
	}
	return v, nil
}

// moved returns the fixed value v plus delta.
func (m *Maker) moved(v value, delta int64) value {
	imm := v.Imm + uint64(delta)
	if v.Op != ssa.Frame {
		imm &= ir.Mask(v.Size)
	}
	return m.Intern(v.Op, v.Size, imm)
}

func (m *Maker) add(x, y value) value {
	xRest, xFixed := fixedPart(x)
	yRest, yFixed := fixedPart(y)
	switch {
	case y.IsConst(0):
		return x
	case x.IsFixed() && y.Op == ir.Const:
		return m.moved(x, y.Int())
	case y.IsFixed() && xFixed != nil && (y.Op == ir.Const || xFixed.Op == ir.Const):
		return m.Binary(ir.Add, xRest, m.Binary(ir.Add, xFixed, y))
	case y.Op == ir.Const && x.Op == ir.Sub && x.Args[0].IsFixed():
		return m.Binary(ir.Sub, m.moved(x.Args[0], y.Int()), x.Args[1])
	case y.Op == ir.Const && x.Op == ir.Not:
		return m.Binary(ir.Sub, m.moved(y, -1), x.Args[0])
	case x.Op == ir.Neg:
		return m.Binary(ir.Sub, y, x.Args[0])
	case y.Op == ir.Neg:
		return m.Binary(ir.Sub, x, y.Args[0])
	case y.IsFixed():
		return nil
	case xFixed != nil:
		return m.Binary(ir.Add, m.Binary(ir.Add, xRest, y), xFixed)
	case yFixed != nil:
		return m.Binary(ir.Add, m.Binary(ir.Add, x, yRest), yFixed)
	case x.Op == ir.Not && y.Op != ir.Not:
		return m.WithConst(ir.Sub, m.Binary(ir.Sub, y, x.Args[0]), 1)
	case y.Op == ir.Not:
		return m.WithConst(ir.Sub, m.Binary(ir.Sub, x, y.Args[0]), 1)
	case isMask(y):
		return m.Binary(ir.Sub, x, m.Resize(ir.ZeroExt, x.Size, y.Args[0]))
	}
	if v := m.joinChoices(x, y); v != nil {
		return v
	}
	return m.collectTerms(x, y, 1)
}

func (m *Maker) sub(x, y value) value {
	xRest, xFixed := fixedPart(x)
	yRest, yFixed := fixedPart(y)
	switch {
	case x == y:
		return m.Const(x.Size, 0)
	case y.Op == ir.Const:
		return m.WithConst(ir.Add, x, -y.Imm)
	case x.IsConst(0):
		return m.Unary(ir.Neg, y)
	case x.IsFixed() && x.Op == y.Op:
		return m.Const(x.Size, x.Imm-y.Imm)
	case y.Op == ir.Neg:
		return m.Binary(ir.Add, x, y.Args[0])
	case isMask(y):
		return m.Binary(ir.Add, x, m.Resize(ir.ZeroExt, x.Size, y.Args[0]))
	case xFixed != nil && xFixed.Op == y.Op:
		return m.Binary(ir.Add, xRest, m.Binary(ir.Sub, xFixed, y))
	case yFixed != nil && (yFixed.Op == ir.Const || yFixed.Op == x.Op || xFixed != nil && xFixed.Op == yFixed.Op):
		return m.Binary(ir.Sub, m.Binary(ir.Sub, x, yFixed), yRest)
	case xFixed != nil && !y.IsFixed() || xFixed != nil && xFixed.Op == ir.Const:
		return m.Binary(ir.Add, m.Binary(ir.Sub, xRest, y), xFixed)
	}
	return m.collectTerms(x, y, ^uint64(0))
}

func (m *Maker) neg(x value) value {
	switch {
	case x.Op == ir.Neg:
		return x.Args[0]
	case x.Op == ir.Sub:
		return m.Binary(ir.Sub, x.Args[1], x.Args[0])
	case x.Core().IsBool() && ^x.Zero == 1:
		return m.Select(x.Core(), m.Const(x.Size, ^uint64(0)), m.Const(x.Size, 0))
	case x.Op == ir.ShrU && x.Args[1].IsConst(x.Bits()-1):
		return m.Binary(ir.ShrS, x.Args[0], x.Args[1])
	case x.Op == ir.Mul && x.Args[1].Op == ir.Const:
		return m.WithConst(ir.Mul, x.Args[0], -x.Args[1].Imm)
	}
	return nil
}

func (m *Maker) mul(x, y value) value {
	if y.Op != ir.Const {
		return nil
	}
	switch inner, factor := x.Scaled(); {
	case y.Imm == 0:
		return y
	case y.Imm == 1:
		return x
	case y.Int() == -1:
		return m.Unary(ir.Neg, x)
	case inner != x:
		return m.WithConst(ir.Mul, inner, factor*y.Imm)
	case y.Imm&(y.Imm-1) == 0:
		return m.WithConst(ir.Shl, x, uint64(bits.TrailingZeros64(y.Imm)))
	}
	return nil
}

// term is a value times a constant.
type term struct {
	v      value
	factor uint64
}

// sum is a short list of terms, in which those of one value are merged.
type sum struct {
	terms  [8]term
	n      int
	merged bool
	full   bool
}

func (s *sum) add(v value, factor uint64, depth int) {
	inner, scale := v.Scaled()
	switch {
	case depth > 0 && v.Op == ir.Add:
		s.add(v.Args[0], factor, depth-1)
		s.add(v.Args[1], factor, depth-1)
	case depth > 0 && v.Op == ir.Sub:
		s.add(v.Args[0], factor, depth-1)
		s.add(v.Args[1], -factor, depth-1)
	case v.Op == ir.Neg:
		s.add(v.Args[0], -factor, depth)
	case inner != v:
		s.add(inner, factor*scale, 0)
	default:
		s.put(v, factor)
	}
}

func (s *sum) put(v value, factor uint64) {
	for i := range s.terms[:s.n] {
		if s.terms[i].v == v {
			s.terms[i].factor += factor
			s.merged = s.merged || v.Op != ir.Const
			return
		}
	}
	if s.n == len(s.terms) {
		s.full = true
		return
	}
	s.terms[s.n] = term{v, factor}
	s.n++
}

// collectTerms simplifies x + y*sign when a value occurs in it twice, as in
// x*8 - x, or with its own quotient, as in x - x/10*10.
func (m *Maker) collectTerms(x, y value, sign uint64) value {
	for depth := range 3 {
		var s sum
		s.add(x, 1, depth)
		s.add(y, sign, depth)
		if s.full {
			return nil
		}
		if m.findRemainder(&s, x.Size) || s.merged {
			return m.total(&s, x.Size)
		}
	}
	return nil
}

// findRemainder replaces a term -(n/d)*d by n%d - n, when the sum has n to cancel.
func (m *Maker) findRemainder(s *sum, size uint8) bool {
	for i, t := range s.terms[:s.n] {
		n, remainder, times := m.asQuotient(t, size)
		if n == nil {
			continue
		}
		rest, offset := n.Offset()
		for depth := range 3 {
			trial := *s
			trial.merged, trial.terms[i] = false, term{remainder, times}
			trial.add(rest, -times, depth)
			if trial.merged && !trial.full && trial.n == s.n {
				if trial.put(m.Const(size, uint64(offset)), -times); !trial.full {
					*s = trial
					return true
				}
			}
		}
	}
	return false
}

// asQuotient matches t with -times*(n/d)*d, and returns n and n%d at the given size.
func (m *Maker) asQuotient(t term, size uint8) (n, remainder value, times uint64) {
	q := t.v
	if q.Op == ir.Mul {
		for i, div := range q.Args {
			if (div.Op == ir.DivS || div.Op == ir.DivU) && div.Args[1] == q.Args[1-i] {
				return div.Args[0], m.Make(div.Op+ir.RemU-ir.DivU, size, div.Imm, div.Args...), -t.factor
			}
		}
	}
	if isExtension(q) || q.Op == ir.Extract && q.Imm == 0 {
		q = q.Args[0]
	}
	if q.Op != ir.DivS && q.Op != ir.DivU || q.Args[1].Op != ir.Const {
		return nil, nil, 0
	}
	ext, d := ir.ZeroExt, int64(q.Args[1].Imm)
	if q.Op == ir.DivS {
		ext, d = ir.SignExt, q.Args[1].Int()
	}
	factor := ir.Signed(t.factor, size)
	if d == 0 || factor%d != 0 || isExtension(t.v) && t.v.Op != ext {
		return nil, nil, 0
	}
	return m.Resize(ext, size, q.Args[0]), m.Resize(ext, size, m.Binary(q.Op+ir.RemU-ir.DivU, q.Args[0], q.Args[1])), uint64(-factor / d)
}

// total adds the terms up, the positive ones first.
func (m *Maker) total(s *sum, size uint8) value {
	v := m.Const(size, 0)
	for _, t := range s.terms[:s.n] {
		if ir.Signed(t.factor, size) > 0 {
			v = m.Binary(ir.Add, v, m.WithConst(ir.Mul, t.v, t.factor))
		}
	}
	for _, t := range s.terms[:s.n] {
		if ir.Signed(t.factor, size) < 0 {
			v = m.Binary(ir.Sub, v, m.WithConst(ir.Mul, t.v, -t.factor))
		}
	}
	return v
}

func (m *Maker) divide(op ir.Op, imm uint64, x, y value) value {
	if y.Op != ir.Const || y.Imm == 0 {
		return nil
	}
	switch {
	case imm != 0: // it cannot trap, so it may be shared
		return m.Binary(op, x, y)
	case y.Imm == 1 && (op == ir.DivU || op == ir.DivS):
		return x
	case (op == ir.DivS || op == ir.RemS) && x.NonNegative() && y.NonNegative():
		return m.Binary(op-1, x, y)
	}
	if inner, d, ok := byConst(x, ir.DivU); ok && op == ir.DivU && d != 0 && bits.Len64(d)+bits.Len64(y.Imm) < int(x.Bits()) {
		return m.WithConst(ir.DivU, inner, d*y.Imm)
	}
	return nil
}

// divideWide narrows a division whose upper half only extends the lower.
func (m *Maker) divideWide(op ir.Op, imm uint64, hi, lo, d value) value {
	narrow := op - ir.DivWideU + ir.DivU
	signed := op == ir.DivWideS || op == ir.RemWideS
	switch {
	case signed && hi == m.WithConst(ir.ShrS, lo, lo.Bits()-1), !signed && hi.IsConst(0):
		return m.Make(narrow, lo.Size, imm, lo, d)
	case lo.Size == 8:
		return nil
	}
	ext := ir.ZeroExt
	if signed {
		ext = ir.SignExt
	}
	size := 2 * lo.Size
	n := m.Insert(m.Resize(ir.ZeroExt, size, lo), hi, lo.Size)
	return m.Extract(lo.Size, m.Make(narrow, size, imm, n, m.Resize(ext, size, d)), 0)
}
