package emit

import (
	"slices"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/infer"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/decompile/syntax"
	"rea/internal/native/image"
	"rea/internal/native/ir"
)

// path is a place that is being spelt: an object, or the elements behind a pointer, and how far in is left to go.
type path struct {
	x        *expr
	isObject bool
	offset   int64
	terms    []infer.Term
}

func (p path) arrived() bool { return p.offset == 0 && len(p.terms) == 0 }

// start returns the path to an address from its base. reads is the size that is read there, or 0.
func (e *emitter) start(a infer.Address, want *ctype.Type, reads int64) path {
	p := path{offset: a.Offset, terms: a.Terms}
	switch base := a.Base; base.Op {
	case ssa.Frame:
		o := e.types.Layout.Owner(int64(base.Imm))
		p.x, p.isObject, p.offset = syntax.Ref(e.object(o)), true, p.offset+int64(base.Imm)-o.Start
	case ir.Addr, ssa.Import:
		if p.x = e.code(base); p.x != nil {
			break
		}
		if p.x = e.text(a, want, reads); p.x != nil {
			break
		}
		start, decl := e.types.Global(base)
		var s *Symbol
		if base.Op == ir.Addr {
			s = e.Memory(start)
		} else {
			s = e.Data(start)
		}
		if s.Type == nil {
			if s.Type = decl; decl == nil {
				s.Type = e.types.GlobalType(start)
			}
		}
		p.offset += int64(base.Imm - start)
		s.Escapes = s.Escapes || reads == 0 || len(p.terms) > 0 || p.offset < 0 || p.offset+reads > s.Type.Size()
		p.x, p.isObject = &expr{Kind: syntax.Global, Text: s.Name, Target: start, Type: s.Type}, true
	default:
		p.x = e.pointerValue(base)
	}
	return p
}

// code returns the name of the function at a fixed address, or nil.
func (e *emitter) code(v *ssa.Value) *expr {
	if v.Op == ssa.Import {
		imp := v.Aux.(*image.Import)
		if t := e.Library(imp.Name); imp.Kind != image.Function && (t == nil || t.Under().Kind != ctype.Func) && e.Known(v.Imm) == nil {
			return nil
		}
	} else if !e.IsFunction(v.Imm) {
		return nil
	}
	s := e.Function(v.Imm)
	if !s.Function {
		return nil
	}
	t := s.Type
	if t == nil {
		t = unprototyped(ctype.VoidType())
	}
	return &expr{Kind: syntax.Function, Text: s.Name, Target: v.Imm, Type: t}
}

func unprototyped(result *ctype.Type) *ctype.Type {
	t := ctype.FuncOf(result)
	t.Variadic = true
	return t
}

// text returns a string literal for an address that is surely within one, or nil.
func (e *emitter) text(a infer.Address, want *ctype.Type, reads int64) *expr {
	if text, ok := e.Counted[a.Base.Imm]; ok && a.Base.Op == ir.Addr && reads == 0 && len(a.Terms) == 0 {
		return &expr{Kind: syntax.String, Text: Quote(text, false), Target: a.Base.Imm, Type: e.Model.PointerTo(ctype.CharType())}
	}
	use := e.types.Text(a.Base)
	if a.Base.Op != ir.Addr || use.Cannot || reads > 1 || len(a.Terms) > 1 {
		return nil
	}
	s, ok := e.Text(a.Base.Imm)
	wantsText := want != nil && isPointer(want) && pointee(want).Size() == 1
	if !ok || s.Doubtful && !use.Sure && !wantsText || s.Wide && wantsText {
		return nil
	}
	for _, t := range a.Terms {
		if reach := ^t.Value.Zero; t.Scale != 1 || a.Offset != 0 || reach > uint64(len(s.Text)) {
			return nil
		}
	}
	elem := ctype.CharType()
	if s.Wide {
		elem = e.types.Int(2, false)
	}
	return &expr{Kind: syntax.String, Text: Quote(s.Text, s.Wide), Target: a.Base.Imm, Type: e.Model.PointerTo(elem)}
}

// pointerValue returns v as an expression of some pointer type.
func (e *emitter) pointerValue(v *ssa.Value) *expr {
	x := e.value(v, nil)
	if isPointer(x.Type) {
		return x
	}
	t := e.types.Of(v)
	if !isPointer(t) {
		t = e.Model.PointerTo(ctype.CharType())
	}
	return e.convert(x, v, t)
}

func (e *emitter) toPointer(x *expr, t *ctype.Type) *expr {
	if x.Is(syntax.Word, "NULL") || ctype.Same(pointee(x.Type), pointee(t)) {
		return x
	}
	return e.cast(t, x)
}

func (e *emitter) plainBytes(x *expr) *expr {
	return e.toPointer(x, e.Model.PointerTo(ctype.CharType()))
}

// step goes one level in, to an element or a member. It reports false when there is none.
func (e *emitter) step(p path) (path, bool) {
	u := p.x.Type.Under()
	if p.isObject && u.IsRecord() {
		f, ok := u.FieldAt(p.offset)
		if !ok || p.offset < 0 || len(p.terms) > 0 && abi.IsScalar(f.Type) {
			return p, false
		}
		member := syntax.New(syntax.Member, f.Name, f.Type, p.x)
		if p.x.Type.IsConst() {
			member.Type = ctype.ConstOf(f.Type)
		}
		if p.x.Is(syntax.Unary, "*") {
			member.Kind, member.Args = syntax.Arrow, p.x.Args
		}
		return path{member, true, p.offset - f.Offset, p.terms}, true
	}
	if p.isObject && u.Kind != ctype.Array || u.Kind == ctype.Func {
		return p, false
	}
	unit := u.Elem.Size()
	if unit == 0 && !u.Elem.IsRecord() || u.Elem.Under().Opaque {
		return p, false
	}
	var outer, inner []infer.Term
	for _, t := range p.terms {
		if unit != 0 && t.Scale%unit == 0 && !endsOpen(u.Elem) {
			outer = append(outer, infer.Term{Value: t.Value, Scale: t.Scale / unit})
		} else {
			inner = append(inner, t)
		}
	}
	var count int64
	if unit != 0 && !endsOpen(u.Elem) {
		count = (p.offset - (p.offset%unit+unit)%unit) / unit
	}
	x := syntax.New(syntax.Unary, "*", u.Elem, p.x)
	if p.x.Is(syntax.Unary, "&") && p.x.Args[0].Is(syntax.Global, "errno") {
		x = p.x.Args[0]
	}
	if len(outer) > 0 || count != 0 || p.isObject {
		x = syntax.New(syntax.Index, "", u.Elem, p.x, e.index(outer, count))
	}
	return path{x, true, p.offset - count*unit, inner}, true
}

// endsOpen reports whether t is a struct that ends in an array of no stated length.
func endsOpen(t *ctype.Type) bool {
	fields := t.Under().Fields
	return len(fields) > 0 && fields[len(fields)-1].Type.Size() == 0
}

// index returns the sum of the terms and a constant.
func (e *emitter) index(terms []infer.Term, count int64) *expr {
	var sum *expr
	add := func(x *expr, negative bool) {
		switch {
		case sum == nil && negative:
			x = e.widen(x, e.PtrSize)
			sum = syntax.New(syntax.Unary, "-", e.promoted(x.Type), x)
		case sum == nil:
			sum = x
		case negative:
			sum = e.indexArithmetic("-", sum, x)
		default:
			sum = e.indexArithmetic("+", sum, x)
		}
	}
	terms = slices.Clone(terms)
	slices.SortStableFunc(terms, func(a, b infer.Term) int { return int(min(1, max(-1, b.Scale-a.Scale))) })
	if count > 0 && (len(terms) == 0 || terms[0].Scale < 0) {
		sum, count = e.number(count), 0
	}
	for _, t := range terms {
		x := e.integer(t.Value)
		if x.Type.Size() > int64(e.PtrSize) {
			x = e.toExact(x, t.Value, true)
		}
		if scale := max(t.Scale, -t.Scale); scale != 1 {
			x = e.indexArithmetic("*", x, e.number(scale))
		}
		add(x, t.Scale < 0)
	}
	switch {
	case sum == nil:
		return e.number(count)
	case count != 0:
		add(e.number(max(count, -count)), count < 0)
	}
	return sum
}

// indexArithmetic works in int where its operands are ints, as the source did: an index that
// overflowed it would be beyond two thousand million elements.
func (e *emitter) indexArithmetic(op string, x, y *expr) *expr {
	if e.common(x, y).Signed {
		return e.binary(op, x, y)
	}
	return e.wrapping(op, x, y, e.PtrSize)
}

// addressOf returns a pointer to where a path stands.
func (e *emitter) addressOf(p path) *expr {
	x := p.x
	switch {
	case !p.isObject:
		return x
	case x.Type.Under().Kind == ctype.Array:
		return x
	case x.Is(syntax.Unary, "*"):
		return x.Args[0]
	case x.Kind != syntax.Index:
		return syntax.New(syntax.Unary, "&", e.Model.PointerTo(x.Type), x)
	}
	base, index := x.Args[0], x.Args[1]
	t := e.Model.PointerTo(x.Type)
	switch {
	case index.Is(syntax.Number, "0"):
		return base
	case index.Kind == syntax.Number && index.Int < 0:
		return syntax.New(syntax.Binary, "-", t, base, e.number(-index.Int))
	case index.Is(syntax.Unary, "-"):
		return syntax.New(syntax.Binary, "-", t, base, index.Args[0])
	case index.Kind == syntax.Binary && base.Kind != syntax.Cast:
		return syntax.New(syntax.Unary, "&", t, x)
	}
	return syntax.New(syntax.Binary, "+", t, base, index)
}

// pointer returns an address as a pointer, to the outermost thing there that suits want.
func (e *emitter) pointer(a infer.Address, want *ctype.Type) *expr {
	from := e.start(a, want, 0)
	var first *expr
	for p, ok := from, true; ok; p, ok = e.step(p) {
		if !p.arrived() {
			continue
		}
		x := e.addressOf(p)
		if want == nil || !isPointer(want) || assignable(x.Type, want) {
			return x
		}
		if first == nil {
			first = x
		}
	}
	if first != nil {
		return first
	}
	return e.addressOf(e.reinterpret(from, ctype.CharType()))
}

// reinterpret finishes a path as an element of an array of t, or else of bytes.
func (e *emitter) reinterpret(p path, t *ctype.Type) path {
	unit := t.Size()
	if p.offset%unit != 0 || slices.ContainsFunc(p.terms, func(term infer.Term) bool { return term.Scale%unit != 0 }) || len(p.terms) == 0 && unit > 1 && p.offset != 0 {
		p = path{x: e.addressOf(e.reinterpret(p, ctype.CharType()))}
	}
	x := e.addressOf(p)
	if elem := pointee(x.Type); !ctype.Same(elem, t) && (unit != 1 || elem.Size() != 1 || !elem.IsInteger()) || elem.IsConst() && !p.arrived() && unit > 1 {
		x = e.cast(e.Model.PointerTo(t), x)
	}
	p, _ = e.step(path{x: x, offset: p.offset, terms: p.terms})
	return p
}

// place returns the lvalue at an address, which holds a value like v.
func (e *emitter) place(addr, v *ssa.Value, want *ctype.Type, write bool) *expr {
	t := e.types.Of(v)
	if want != nil && want.Size() == int64(v.Size) && (isFloat(want) || isPointer(want) && !isPointer(t)) {
		t = want.Unqualified()
	}
	if t.Under().Kind == ctype.Bool {
		t = e.types.Int(1, false)
	}
	a := e.types.Address(addr)
	if a.Base == nil {
		return syntax.New(syntax.Unary, "*", t, e.convert(e.integer(addr), addr, e.Model.PointerTo(t)))
	}
	from := e.start(a, nil, int64(v.Size))
	for p, ok := from, true; ok; p, ok = e.step(p) {
		if !p.isObject || !p.arrived() {
			continue
		}
		if from = p; abi.IsScalar(p.x.Type) && p.x.Type.Size() == int64(v.Size) && (!write || !p.x.Type.IsConst()) {
			return p.x
		}
	}
	x := e.reinterpret(from, t).x
	if write && x.Type.IsConst() {
		return syntax.New(syntax.Unary, "*", t, syntax.New(syntax.Cast, "", e.Model.PointerTo(t), e.addressOf(path{x: x, isObject: true})))
	}
	return x
}

// bitsOfMember spells a test of some bits of one byte of a wider member as a test of the member, or returns nil.
func (e *emitter) bitsOfMember(v *ssa.Value) *expr {
	if v.Op != ir.And || v.Args[1].Op != ir.Const || v.Args[0].Op != ir.Load || e.plan.Named(v) || e.plan.Named(v.Args[0]) {
		return nil
	}
	load := v.Args[0]
	a := e.types.Address(load.Args[0])
	if a.Base == nil || len(a.Terms) > 0 || !e.plan.Named(a.Base) {
		return nil
	}
	for p, ok := e.start(a, nil, int64(load.Size)), true; ok; p, ok = e.step(p) {
		if t := p.x.Type; p.x.Kind == syntax.Arrow && t.IsInteger() && t.Size() > int64(load.Size) && p.offset+int64(load.Size) <= t.Size() {
			x := e.binary("&", p.x, e.hex(v.Args[1].Imm<<(8*p.offset)))
			x.Addr = load.Addr
			return x
		}
	}
	return nil
}

// storeInHalves spells the store of a constant that a compiler merged from two, to two elements or members, or returns nil.
func (e *emitter) storeInHalves(v *ssa.Value) (list []*syntax.Stmt) {
	if v.Op != ir.Store || v.Size != 8 || v.Args[1].Op != ir.Const {
		return nil
	}
	a := e.types.Address(v.Args[0])
	if a.Base == nil || len(a.Terms) > 0 || a.Base.Op != ssa.Frame && !e.plan.Named(a.Base) {
		return nil
	}
	var uses []Use
	for half := range 2 {
		c := e.f.Const(4, v.Args[1].Imm>>(32*half))
		from := e.start(a, nil, 4)
		from.offset += 4 * int64(half)
		for p, ok := from, true; ok && len(uses) == half; p, ok = e.step(p) {
			if t := p.x.Type; p.isObject && p.arrived() && abi.IsScalar(t) && t.Size() == 4 && !t.IsConst() {
				uses = append(uses, Use{Kind: Stored, At: v, Value: c, Expr: e.as(c, t), Target: p.x})
			}
		}
	}
	if len(uses) < 2 {
		return nil
	}
	for _, u := range uses {
		e.observe(u)
		list = append(list, &syntax.Stmt{Kind: syntax.Do, X: assign(u.Target, u.Expr), Addr: v.Addr})
	}
	return list
}

// pointed returns the struct of type t at an address.
func (e *emitter) pointed(addr *ssa.Value, t *ctype.Type) *expr {
	x := e.toPointer(e.as(addr, e.Model.PointerTo(t)), e.Model.PointerTo(t))
	if x.Is(syntax.Unary, "&") {
		return x.Args[0]
	}
	if x.Is(syntax.Word, "NULL") {
		x = e.cast(e.Model.PointerTo(t), x)
	}
	return syntax.New(syntax.Unary, "*", t, x)
}
