package infer

import (
	"slices"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// Term is an index: a value times a number of bytes.
type Term struct {
	Value *ssa.Value
	Scale int64
}

// Address is Base + Offset + the terms. Base is nil when no part looks like a pointer.
type Address struct {
	Base   *ssa.Value
	Offset int64
	Terms  []Term
}

// Address takes apart an address that is used.
func (t *Types) Address(v *ssa.Value) Address {
	if t.Named(v) {
		return Address{Base: v}
	}
	return t.Sum(v)
}

// Sum takes apart the computation of an address.
func (t *Types) Sum(v *ssa.Value) Address {
	if v.Op != ir.Add && v.Op != ir.Sub {
		return Address{Base: v}
	}
	if x, offset := v.Offset(); offset != 0 && (x.Op != ir.Add && x.Op != ir.Sub || t.Named(x)) && t.likelihood(x, 2) > 0 {
		return Address{Base: x, Offset: offset}
	}
	var a Address
	t.flatten(&a, v, 1, 5)
	best, most := -1, 0
	for i, term := range a.Terms {
		if score := t.likelihood(term.Value, 2); term.Scale == 1 && score > most {
			best, most = i, score
		}
	}
	if best >= 0 {
		a.Base = a.Terms[best].Value
		a.Terms = slices.Delete(a.Terms, best, best+1)
	}
	return a
}

func (t *Types) flatten(a *Address, v *ssa.Value, sign int64, depth int) {
	for i, x := range v.Args {
		if i == 1 && v.Op == ir.Sub {
			sign = -sign
		}
		inner, scale := x.Scaled()
		switch {
		case x.Op == ir.Const:
			a.Offset += sign * x.Int()
		case t.Named(x):
			a.Terms = append(a.Terms, Term{x, sign})
		case (x.Op == ir.Add || x.Op == ir.Sub) && depth > 0:
			t.flatten(a, x, sign, depth-1)
		default:
			bytes := sign * ir.Signed(scale, x.Size)
			if rest, offset := inner.Offset(); !t.Named(inner) && inner != x {
				inner, a.Offset = rest, a.Offset+offset*bytes
			}
			a.Terms = append(a.Terms, Term{inner, bytes})
		}
	}
}

// likelihood scores how much v looks like a pointer; 0 is not at all.
func (t *Types) likelihood(v *ssa.Value, depth int) int {
	c := t.class(v)
	switch {
	case v.Op == ssa.Frame || v.Op == ir.Addr || v.Op == ssa.Import:
		return 100
	case v.Op == ir.ZeroExt || v.Op == ir.SignExt:
		return 0
	case c.pointer:
		return 50
	case v.Op == ir.Const || c.float:
		return 0
	}
	score := 0
	switch v.Op {
	case ssa.Param, ssa.Entry, ssa.Incoming:
		score = 6
	case ir.Load, ssa.Result, ssa.Alloca:
		score = 5
	case ssa.Phi, ir.Select, ir.Add, ir.And:
		if score = 2; depth > 0 {
			for _, a := range v.Args {
				score = max(score, min(t.likelihood(a, depth-1), 40)-1)
			}
		}
	case ir.Sub:
		score = 1
	}
	if c.integer {
		return min(score, 1)
	}
	return score
}
