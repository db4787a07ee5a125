package ctype

import (
	"fmt"
	"math"
	"slices"
)

// tagged reads a struct, union or enum, with or without its body.
func (p *parser) tagged() (t *Type, unnamed bool) {
	p.enter()
	defer p.leave()
	start := p.start
	t = &Type{Kind: Struct, Opaque: true}
	switch p.next() {
	case "union":
		t.Kind = Union
	case "enum":
		t.Kind = Enum
	}
	var a attributes
	for p.attribute(&a) {
	}
	if p.atName() {
		t.Name = p.next()
	}
	if p.token != "{" && (t.Kind != Enum || p.token != ":") {
		return p.reference(start, t), false
	}
	unnamed = t.Name == ""
	t.Name = orElse(t.Name, "anon", len(p.scope.names))
	if e, ok := p.scope.names[t.baseName()]; ok {
		t = e.typ
		p.scope.remember(t)
		p.redefined = p.redefined || !t.Opaque
		*t = Type{Kind: t.Kind, Name: t.Name, Opaque: true}
	}
	p.scope.names[t.baseName()] = entry{typ: t}
	if t.Kind == Enum {
		p.enumBody(t)
		return t, unnamed
	}
	fields := p.recordBody()
	for p.token == "__attribute__" || p.token == "__packed" {
		p.attribute(&a)
	}
	t.Fields, t.Opaque = fields, false
	p.scope.packed[t] = a.packed
	p.layOut(start, t)
	return t, unnamed
}

func (p *parser) reference(at int, t *Type) *Type {
	if t.Name == "" {
		p.unexpected(fmt.Sprintf(`name the %s, or open its body with "{"`, t.Kind))
	}
	if e, ok := p.scope.lookup(t.baseName()); ok {
		return e.typ
	}
	if t.Kind == Enum {
		p.failAt(at, fmt.Sprintf("unknown enum %.40q", t.Name), "declare it first")
	}
	p.scope.names[t.baseName()] = entry{typ: t}
	return t
}

func (p *parser) enumBody(t *Type) {
	var base *Type
	if p.accept(":") {
		start := p.start
		if base = p.specifiers().typ.Under(); base.Kind != Integer || base.Bytes > 8 {
			p.failAt(start, "an enum is based on an integer type", "use one such as uint8_t")
		}
	}
	p.expect("{")
	var values []Enumerator
	var value, least, most int64
	for more := true; more && p.token != "}"; more = p.accept(",") {
		if !p.atName() {
			p.unexpected("name a value")
		}
		name := p.next()
		if p.accept("=") {
			value = p.constant()
		}
		values = append(values, Enumerator{name, value})
		p.scope.names[name] = entry{kind: constantEntry, value: value}
		least, most = min(least, value), max(most, value)
		value++
	}
	p.expect("}")
	t.Values, t.Opaque, t.Bytes, t.Signed = values, false, 4, least < 0
	if base != nil {
		t.Bytes, t.Signed = base.Bytes, base.Signed
	} else if least < math.MinInt32 || most > math.MaxUint32 || least < 0 && most > math.MaxInt32 {
		t.Bytes = 8
	}
}

// recordBody reads members. An unnamed bit-field is given a name, and one of no
// width is kept as an empty array, which aligns what follows just as it does.
func (p *parser) recordBody() []Field {
	p.expect("{")
	var fields []Field
	seen := map[string]bool{}
	for !p.accept("}") {
		if p.token == "" {
			p.unexpected(`add "}"`)
		}
		spec := p.specifiers()
		for more := true; more; more = p.accept(",") {
			start := p.start
			name, t := p.declarator(spec)
			if name == "" && p.token != ":" && !spec.unnamed {
				p.unexpected("name the member")
			}
			f := Field{Name: orElse(name, "anon", len(fields)), Type: t}
			if !once(&seen, f.Name) {
				p.failAt(start, fmt.Sprintf("two members are named %.40q", name), "rename one")
			}
			if u := t.Under(); u.Opaque || u.Kind == Void || u.Kind == Func {
				p.failAt(start, fmt.Sprintf("the size of %s is unknown", t), "define it first, or make the member a pointer")
			}
			p.nameUnnamed(&spec, f.Name+"_t")
			if p.accept(":") {
				p.bitField(&f)
			}
			fields = append(fields, f)
		}
		if p.token != "}" {
			p.expect(";")
		}
	}
	return fields
}

func (p *parser) bitField(f *Field) {
	start := p.start
	bits := p.constant()
	if !f.Type.IsInteger() || bits < 0 || bits > f.Type.Size()*8 || bits > 1 && f.Type.Under().Kind == Bool {
		p.failAt(start, fmt.Sprintf("%s has no room for %d bits", f.Type, bits), "use an integer type that is wide enough")
	}
	if f.Bits = uint8(bits); bits == 0 {
		f.Type = ArrayOf(f.Type, 0)
	}
}

// alignOf returns the alignment of t on the platform.
func (p *parser) alignOf(at int, t *Type, depth int, known map[*Type]int64) int64 {
	if depth > maxDepth {
		p.failAt(at, "a struct holds itself, or structs nest too deep", "make a member a pointer")
	}
	switch t = t.Under(); t.Kind {
	case Array:
		if size := t.Elem.Size(); size > 0 && t.Len > maxObject/size {
			p.failAt(at, "an array is too large", "check its length")
		}
		return p.alignOf(at, t.Elem, depth, known)
	case Struct, Union:
		if known[t] == 0 {
			align := int64(1)
			for _, f := range t.Fields {
				align = max(align, p.alignOf(at, f.Type, depth+1, known))
			}
			if known[t] = align; p.scope.packed[t] {
				known[t] = 1
			}
		}
		return known[t]
	}
	return max(1, min(t.Bytes&-t.Bytes, int64(p.model.MaxAlign)))
}

// layOut places the fields of t as the platform's compiler does.
func (p *parser) layOut(where int, t *Type) {
	known := map[*Type]int64{}
	whole := p.alignOf(where, t, 0, known)
	t.Fields = slices.Clone(t.Fields)
	var at, end, unitEnd, unitSize int64 // in bits
	for i := range t.Fields {
		f := &t.Fields[i]
		if t.Kind == Union {
			at, unitEnd = 0, 0
		}
		align, size := p.alignOf(where, f.Type, 0, known), f.Type.Size()*8
		if p.scope.packed[t] {
			align = 1
		}
		switch {
		case p.model.Windows: // a bit-field shares a unit only with others of its size
			if f.Bits == 0 || size != unitSize || at+int64(f.Bits) > unitEnd {
				at = roundUp(max(at, unitEnd), align*8)
				unitEnd, unitSize = at+size, size
			}
		case f.Bits == 0 || !p.scope.packed[t]:
			at = nextBit(at, *f, align)
		}
		f.Offset, f.Shift = at/8, uint8(at%8)
		at += bitsOf(*f)
		if end = max(end, at, unitEnd); end > maxObject*8 {
			p.failAt(where, "the struct is too large", "check the lengths of its arrays")
		}
	}
	t.Bytes = roundUp(end, whole*8) / 8
}

// layOutAgain brings up to date the records that hold one that was declared again.
func (p *parser) layOutAgain() {
	if !p.redefined {
		return
	}
	done := map[*Type]bool{}
	var update func(t *Type)
	update = func(t *Type) {
		for t = t.Under(); t.Kind == Array; {
			t = t.Elem.Under()
		}
		if _, ours := p.scope.packed[t]; !ours || done[t] {
			return
		}
		done[t] = true
		for _, f := range t.Fields {
			update(f.Type)
		}
		p.scope.remember(t)
		p.layOut(0, t)
	}
	for _, t := range p.scope.Types() {
		update(t)
	}
}
