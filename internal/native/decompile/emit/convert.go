package emit

import (
	"math"
	"slices"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/decompile/syntax"
	"rea/internal/native/ir"
)

type expr = syntax.Expr

func isFloat(t *ctype.Type) bool { return t.Under().Kind == ctype.Floating }

// isPointer holds for arrays and functions too, which become pointers when they are used.
func isPointer(t *ctype.Type) bool {
	k := t.Under().Kind
	return k == ctype.Pointer || k == ctype.Array || k == ctype.Func
}

func pointee(t *ctype.Type) *ctype.Type {
	if u := t.Under(); u.Kind != ctype.Func {
		return u.Elem
	}
	return t
}

func isSigned(t *ctype.Type) bool {
	u := t.Under()
	if u.Kind == ctype.Enum { // as gcc has it
		return slices.ContainsFunc(u.Values, func(e ctype.Enumerator) bool { return e.Value < 0 })
	}
	return u.Signed
}

func (e *emitter) cast(t *ctype.Type, x *expr) *expr {
	// An integer cast that the new one cuts down again says nothing.
	for x.Kind == syntax.Cast && (t.IsInteger() && x.Type.IsInteger() && !isFloat(x.Args[0].Type) && x.Type.Size() >= t.Size() && (x.Args[0].Type.IsInteger() || x.Type.Size() == t.Size()) ||
		isPointer(t) && isPointer(x.Type) && isPointer(x.Args[0].Type)) {
		x = x.Args[0]
	}
	if x.Kind != syntax.Number && ctype.Same(x.Type, t) && x.Type.Under().Kind != ctype.Pointer {
		return x
	}
	return syntax.New(syntax.Cast, "", t, x)
}

// span is the least and the greatest value that an expression may have.
type span struct {
	least int64
	most  uint64
}

func spanOfSize(size int64, signed bool) span {
	most := ir.Mask(uint8(min(size, 8)))
	if signed {
		return span{-int64(most>>1) - 1, most >> 1}
	}
	return span{0, most}
}

func (s span) within(t span) bool { return s.least >= t.least && s.most <= t.most }

func spanOf(x *expr, depth int) span {
	whole := spanOfSize(x.Type.Size(), isSigned(x.Type))
	switch {
	case x.Kind == syntax.Number && x.Int < 0 && isSigned(x.Type):
		return span{x.Int, 0}
	case x.Kind == syntax.Number:
		return span{max(0, x.Int), uint64(x.Int)}
	case x.IsCondition(), x.Type.Under().Kind == ctype.Bool:
		return span{0, 1}
	case depth == 0 || x.Kind != syntax.Binary && x.Kind != syntax.Choice || !x.Args[len(x.Args)-2].Type.IsInteger() || !x.Args[len(x.Args)-1].Type.IsInteger():
		return whole
	}
	a, b := spanOf(x.Args[len(x.Args)-2], depth-1), spanOf(x.Args[len(x.Args)-1], depth-1)
	s := whole
	small := a.within(spanOfSize(4, true)) && b.within(spanOfSize(4, true))
	switch op := x.Text; {
	case x.Kind == syntax.Choice:
		s = span{min(a.least, b.least), max(a.most, b.most)}
	case op == "&" && a.least >= 0 && (b.least < 0 || a.most < b.most):
		s = span{0, a.most}
	case op == "&" && b.least >= 0:
		s = span{0, b.most}
	case op == "+" && small:
		s = span{a.least + b.least, a.most + b.most}
	case op == "-" && small:
		s = span{a.least - int64(b.most), uint64(max(0, int64(a.most)-b.least))}
	case op == "%" && b.least > 0 && a.least < 0:
		s = span{1 - int64(b.most), b.most - 1}
	case a.least < 0 || b.least < 0:
	case op == "|" || op == "^":
		s = span{0, ssa.Fill(a.most | b.most)}
	case op == ">>":
		s = span{0, a.most >> b.least}
	case op == "<<" && small && b.most < 32:
		s = span{0, a.most << b.most}
	case op == "*" && small:
		s = span{0, a.most * b.most}
	case op == "/":
		s = span{0, a.most / uint64(max(1, b.least))}
	case op == "%" && b.most > 0:
		s = span{0, min(a.most, b.most-1)}
	}
	if s.within(whole) {
		return s
	}
	return whole
}

// integer returns an expression of an integer type that has v in its low bytes.
func (e *emitter) integer(v *ssa.Value) *expr { return e.toInteger(e.value(v, nil), v) }

func (e *emitter) toInteger(x *expr, v *ssa.Value) *expr {
	switch {
	case isFloat(x.Type):
		return e.helper("float_bits", v.Size, e.types.Int(v.Size, false), x)
	case isPointer(x.Type):
		return e.cast(e.types.Int(e.PtrSize, e.types.IsSigned(v)), x)
	}
	return x
}

// exact returns an expression whose value is v read as signed or as unsigned.
func (e *emitter) exact(v *ssa.Value, signed bool) *expr {
	if v.Op == ir.Const {
		return e.constant(v, signed)
	}
	return e.toExact(e.integer(v), v, signed)
}

func (e *emitter) toExact(x *expr, v *ssa.Value, signed bool) *expr {
	if fits(x, v, signed) {
		return x
	}
	return e.cast(e.types.Int(v.Size, signed), x)
}

func fits(x *expr, v *ssa.Value, signed bool) bool {
	if x.Type.Size() <= int64(v.Size) && (v.NonNegative() || x.Type.Size() == int64(v.Size) && isSigned(x.Type) == signed) {
		return true
	}
	return spanOf(x, 3).within(spanOfSize(int64(v.Size), signed))
}

// promoted returns the type in which C computes with a value of type t.
func (e *emitter) promoted(t *ctype.Type) *ctype.Type {
	if t.Size() < 4 {
		return e.types.Int(4, true)
	}
	return e.types.Int(uint8(min(8, t.Size())), isSigned(t))
}

// common returns the type of C's usual arithmetic conversions.
func (e *emitter) common(x, y *expr) *ctype.Type {
	a, b := e.promoted(x.Type), e.promoted(y.Type)
	if b.Size() > a.Size() || b.Size() == a.Size() && !b.Signed {
		return b
	}
	return a
}

// widen makes x at least size bytes, keeping its value.
func (e *emitter) widen(x *expr, size uint8) *expr {
	switch {
	case max(x.Type.Size(), 4) >= int64(size):
		return x
	case x.Kind == syntax.Number && x.Text[0] != '\'':
		wide := *x
		wide.Type = e.types.Int(8, true)
		if wide.Text += "L"; e.Model.Long < 8 {
			wide.Text += "L"
		}
		return &wide
	}
	return syntax.New(syntax.Cast, "", e.types.Int(size, isSigned(x.Type) || x.Type.Size() < 4), x)
}

// exactPair returns x and y as signed or unsigned, such that C's conversions change neither.
func (e *emitter) exactPair(x, y *ssa.Value, signed bool) (a, b *expr) {
	return e.agree(e.exact(x, signed), e.exact(y, signed), x.Size, signed)
}

func (e *emitter) agree(a, b *expr, size uint8, signed bool) (*expr, *expr) {
	if !signed || e.common(a, b).Signed || spanOf(a, 3).least >= 0 && spanOf(b, 3).least >= 0 {
		return a, b
	}
	resign := func(x *expr) *expr {
		switch {
		case e.promoted(x.Type).Signed:
			return x
		case x.Kind == syntax.Number && x.Int >= 0 && x.Int <= math.MaxUint32:
			return e.widen(x, 8)
		}
		return e.cast(e.types.Int(max(size, 4), true), x)
	}
	return resign(a), resign(b)
}

// float returns v as a float of its size.
func (e *emitter) float(v *ssa.Value) *expr { return e.as(v, ctype.FloatType(int(v.Size))) }

// as returns an expression that gives v when it is assigned to something of type t, which has v's size.
func (e *emitter) as(v *ssa.Value, t *ctype.Type) *expr { return e.convert(e.value(v, t), v, t) }

func (e *emitter) convert(x *expr, v *ssa.Value, t *ctype.Type) *expr {
	switch {
	case isFloat(t) && isFloat(x.Type):
		return x
	case isFloat(t):
		return e.helper("as_float", v.Size, t, e.toInteger(x, v))
	case isPointer(t) && isPointer(x.Type):
		if x.Kind == syntax.Cast && isPointer(x.Args[0].Type) && assignable(x.Args[0].Type, t) {
			return x.Args[0]
		}
		if assignable(x.Type, t) {
			return x
		}
		return e.cast(t, x)
	case isPointer(t):
		if x = e.toInteger(x, v); x.Type.Size() > int64(e.PtrSize) {
			x = e.toExact(x, v, false)
		} else if x.Kind != syntax.Number {
			x = e.widen(x, e.PtrSize)
		}
		return e.cast(t, x)
	case t.Under().Kind == ctype.Bool:
		return e.toExact(e.toInteger(x, v), v, false)
	}
	x = e.toInteger(x, v)
	// The assignment cuts it down anyway.
	for x.Kind == syntax.Cast && x.Type.Size() >= t.Size() && x.Args[0].Type.IsInteger() {
		x = x.Args[0]
	}
	return x
}

// assignable reports whether a pointer needs no cast to become another.
func assignable(from, to *ctype.Type) bool {
	a, b := pointee(from).Under(), pointee(to).Under()
	return a.Kind == ctype.Void || b.Kind == ctype.Void || ctype.Same(a, b) || a.Kind == ctype.Integer && b.Kind == ctype.Integer && a.Bytes == b.Bytes
}
