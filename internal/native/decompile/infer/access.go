package infer

import (
	"cmp"
	"slices"
	"strings"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// pointee returns the shape that an address is in, and its offset there.
func (t *Types) pointee(a Address) (*shape, int64) {
	if op := a.Base.Op; op == ssa.Frame || op == ir.Addr || op == ssa.Import {
		s, offset := t.container(a.Base)
		return s, offset + a.Offset
	}
	return t.class(a.Base).target(), a.Offset
}

func (t *Types) access(v *ssa.Value) {
	a := t.Address(v.Args[0])
	if a.Base == nil || a.Base.Op == ir.Const {
		return
	}
	s, offset := t.pointee(a)
	f := s.field(offset, v.Size)
	if f.count++; v.Op == ir.Load {
		f.loads++
	}
	for _, term := range a.Terms {
		t.class(term.Value).integer = true
		if size := int64(v.Size); term.Scale == size || term.Scale == -size || term.Scale%size != 0 {
			f.indexed = true
		} else if len(a.Terms) == 1 {
			s.step(term.Scale)
		} else {
			f.indexed = true
		}
	}
	moved := v
	if v.Op == ir.Store {
		moved = v.Args[1]
	}
	if decl := t.declaredAt(a, s, offset, int64(v.Size)); decl != nil {
		if v.Op == ir.Load {
			t.declare(v, decl.Type)
		} else {
			expect(t.class(moved), decl.Type)
		}
		if !strings.HasPrefix(decl.Name, "field_") {
			t.class(moved).hint = cmp.Or(decl.Name, t.class(moved).hint)
		}
	}
	if moved.Op == ir.Const && moved.Imm != 0 {
		f.class.find().computed = true
	}
	if moved.Op == ssa.Frame || moved.Op == ir.Addr {
		f.class.target().text = f.class.target().text || t.class(moved).target().text
	} else {
		unify(f.class, t.class(moved))
	}
}

// declaredAt returns the member or element that a declaration puts at an offset, or nil.
func (t *Types) declaredAt(a Address, s *shape, offset, size int64) *ctype.Field {
	var found ctype.Field
	if s.decl != nil && (s.sure || s.decl.IsRecord() && offset < s.decl.Size()) {
		found.Type = s.decl
	}
	if decl := t.class(a.Base).decl; decl != nil {
		found.Type = decl.Pointee()
	}
	if found.Type == nil || found.Type.Size() == 0 || offset < 0 {
		return nil
	}
	for offset %= found.Type.Size(); ; {
		switch u := found.Type.Under(); {
		case u.Kind == ctype.Array && u.Elem.Size() > 0:
			found, offset = ctype.Field{Type: u.Elem}, offset%u.Elem.Size()
		case u.IsRecord():
			f, ok := u.FieldAt(offset)
			if !ok {
				return nil
			}
			found, offset = f, offset-f.Offset
		case offset == 0 && u.Size() == size:
			return &found
		default:
			return nil
		}
	}
}

// foldElements makes one of the same member of different elements of an array of structs.
func (t *Types) foldElements() {
	for _, v := range t.Live {
		c := t.class(v)
		if c.shape == nil {
			continue
		}
		if s := c.target(); s.stride > 8 && !s.folded {
			s.folded = true
			first := map[[2]int64]*class{}
			for _, f := range slices.Clone(s.fields) {
				key := [2]int64{f.offset % s.stride, int64(f.size)}
				first[key] = cmp.Or(first[key], f.class)
				unify(first[key], f.class)
			}
		}
	}
}

// followSums carries being a pointer between sums and their bases, in both directions.
func (t *Types) followSums() {
	var sums []*ssa.Value
	for _, v := range t.Live {
		if (v.Op == ir.Add || v.Op == ir.Sub) && v.Size == t.PtrSize {
			sums = append(sums, v)
		}
	}
	escapes := t.usedAsValues()
	for range 4 {
		n := len(sums)
		if sums = slices.DeleteFunc(sums, func(v *ssa.Value) bool { return t.followSum(v, escapes[v.ID]) }); len(sums) == n {
			return
		}
	}
}

// usedAsValues marks, by ID, what is used other than on the way to a load or a store.
func (t *Types) usedAsValues() []bool {
	used := make([]bool, len(t.classes))
	for _, v := range t.Live {
		for i, a := range v.Args {
			onTheWay := i == 0 && (v.Op == ir.Load || v.Op == ir.Store) || v.Op == ir.Add || v.Op == ir.Sub
			used[a.ID] = used[a.ID] || !onTheWay || t.Named(a)
		}
	}
	for _, b := range t.Func.Blocks {
		for _, v := range b.Controls {
			used[v.ID] = true
		}
	}
	return used
}

func (t *Types) followSum(v *ssa.Value, isValue bool) (done bool) {
	if x, y := t.class(v.Args[0]), t.class(v.Args[1]); v.Op == ir.Sub && y.pointer {
		if !x.integer {
			unifyShapes(x.target(), y.target())
		}
		t.class(v).integer = true
		t.measure(v.Args[0], v.Args[1])
		return true
	}
	a := t.Sum(v)
	if a.Base == nil || !t.class(v).pointer && !t.class(a.Base).pointer || slices.ContainsFunc(a.Terms, func(term Term) bool { return t.class(term.Value).pointer }) {
		return false
	}
	own := t.class(v).target()
	if !isValue {
		return true
	}
	base, offset := t.pointee(a)
	unit := int64(0)
	if len(own.fields) > 0 {
		unit = int64(own.fields[0].size)
	}
	switch {
	case own == base:
		if len(a.Terms) == 0 {
			base.step(a.Offset)
		}
	case offset == 0, unit != 0 && offset%unit == 0 && own.stride != 0 && !isStruct(base) && !isStruct(own):
		unifyShapes(base, own)
	default:
		base.taken = append(base.taken, member{offset, own})
		base.text = base.text || own.text && len(base.fields) == 0 && len(a.Terms) > 0
		return true
	}
	for _, term := range a.Terms {
		base.find().step(term.Scale)
	}
	return true
}

func isStruct(s *shape) bool {
	return slices.ContainsFunc(s.fields, func(f *field) bool { return f.size != s.fields[0].size })
}
