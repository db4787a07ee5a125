package ctype

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"slices"
)

// indexType notes the first definition of each name. Every unit repeats the
// types of its headers, and the first stands for all that are like it.
func (d *Debug) indexType(e *dwarf.Entry) {
	name, _ := e.Val(dwarf.AttrName).(string)
	key := debugName{e.Tag, name}
	if _, seen := d.firsts[key]; seen || name == "" || e.Val(dwarf.AttrDeclaration) != nil {
		return
	}
	d.firsts[key] = debugDefinition{e.Offset, number(e, dwarf.AttrByteSize), number(e, dwarf.AttrDeclLine)}
	if target, ok := e.Val(dwarf.AttrType).(dwarf.Offset); ok && e.Tag == dwarf.TagTypedef && d.aliases[target] == "" {
		d.aliases[target] = name
	}
}

// typeOf returns the type that e has, or void.
func (d *Debug) typeOf(e *dwarf.Entry, depth int) *Type {
	if offset, ok := d.inherited(e, dwarf.AttrType).(dwarf.Offset); ok && depth < maxDepth {
		return d.typeAt(offset, depth+1)
	}
	return VoidType()
}

func (d *Debug) typeAt(offset dwarf.Offset, depth int) *Type {
	if t := d.types[offset]; t != nil {
		return t
	}
	e := d.entryAt(offset)
	name, _ := e.Val(dwarf.AttrName).(string)
	first, indexed := d.firsts[debugName{e.Tag, name}]
	alike := first.size == number(e, dwarf.AttrByteSize) && first.line == number(e, dwarf.AttrDeclLine)
	var t *Type
	if indexed && first.entry != offset && (alike || e.Val(dwarf.AttrDeclaration) != nil) {
		t = d.typeAt(first.entry, depth)
	} else {
		t = d.convert(e, name, indexed && first.entry == offset, depth)
	}
	if budget := maxTypeLen; !within(t, maxDepth, &budget) {
		t = VoidType()
	}
	d.types[offset] = t
	return t
}

// convert builds a type. Only the entry that owns a name may use it unchanged.
func (d *Debug) convert(e *dwarf.Entry, name string, owner bool, depth int) *Type {
	size := number(e, dwarf.AttrByteSize)
	if size < 0 || size > maxObject {
		return VoidType()
	}
	switch e.Tag {
	case dwarf.TagBaseType:
		return d.baseType(name, number(e, dwarf.AttrEncoding), size)
	case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		return d.model.PointerTo(d.typeOf(e, depth))
	case dwarf.TagUnspecifiedType: // nullptr_t
		return d.model.PointerTo(VoidType())
	case dwarf.TagConstType:
		return ConstOf(d.typeOf(e, depth))
	case dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType:
		return d.typeOf(e, depth)
	case dwarf.TagTypedef:
		if owner && name == Identifier(name) && name != "__builtin_va_list" {
			return Named(name, d.typeOf(e, depth))
		}
		return d.typeOf(e, depth)
	case dwarf.TagArrayType:
		return d.arrayType(e, depth)
	case dwarf.TagSubroutineType:
		return d.signature(e, depth)
	case dwarf.TagEnumerationType:
		return d.enumType(e, d.tagOf(e, name, owner), size)
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType:
		t := &Type{Kind: Struct, Name: d.tagOf(e, name, owner), Bytes: size, Opaque: e.Val(dwarf.AttrDeclaration) != nil}
		if e.Tag == dwarf.TagUnionType {
			t.Kind = Union
		}
		if !t.Opaque {
			d.unfilled[t], d.queue = e.Offset, append(d.queue, t)
		}
		return t
	}
	return d.bytesType(size)
}

func (d *Debug) tagOf(e *dwarf.Entry, name string, owner bool) string {
	const longestTag = 80
	if alias := d.aliases[e.Offset]; name == "" && alias != "" {
		_, isStruct := d.firsts[debugName{dwarf.TagStructType, alias}]
		name, owner = alias, !isStruct
	}
	tag := Identifier(cmp.Or(name[:min(len(name), longestTag)], "anon"))
	if tag == name && (owner || e.Val(dwarf.AttrDeclaration) != nil) {
		return tag
	}
	return fmt.Sprintf("%s_%x", tag, e.Offset)
}

// bytesType stands for what C has no word for.
func (d *Debug) bytesType(size int64) *Type {
	if size == 0 {
		return VoidType()
	}
	return ArrayOf(d.model.Int(1, false), size)
}

func (d *Debug) baseType(name string, encoding, size int64) *Type {
	const boolean, complexFloat, float, signed, signedChar = 2, 3, 4, 5, 6
	switch {
	case name == "char" && size == 1:
		return CharType()
	case encoding == boolean && size == 1:
		return BoolType()
	case encoding == float && size >= 4 && size <= 16:
		return FloatType(int(size))
	case encoding == complexFloat && size >= 8 && size <= 32:
		return ArrayOf(FloatType(int(size/2)), 2)
	case size == 0 || size > 16 || size&(size-1) != 0:
		return d.bytesType(size)
	}
	return d.model.Int(int(size), encoding == signed || encoding == signedChar)
}

func (d *Debug) arrayType(e *dwarf.Entry, depth int) *Type {
	t := d.typeOf(e, depth)
	dimensions := d.children(e)
	for _, dimension := range slices.Backward(dimensions[:min(len(dimensions), maxDepth)]) {
		n := number(dimension, dwarf.AttrCount)
		if last, ok := dimension.Val(dwarf.AttrUpperBound).(int64); ok {
			n = last + 1
		}
		size := t.Size()
		if size == 0 {
			break
		}
		if n < 0 || n > maxObject/size {
			n = 0
		}
		t = ArrayOf(t, n)
	}
	return t
}

func (d *Debug) signature(e *dwarf.Entry, depth int) *Type {
	t := FuncOf(d.typeOf(e, depth))
	for _, child := range d.children(e) {
		switch child.Tag {
		case dwarf.TagFormalParameter:
			t.Params = append(t.Params, Param{d.nameOf(child), d.typeOf(child, depth)})
		case dwarf.TagUnspecifiedParameters:
			t.Variadic = true
		}
	}
	return t
}

func (d *Debug) enumType(e *dwarf.Entry, tag string, size int64) *Type {
	if size != 1 && size != 2 && size != 8 {
		size = 4
	}
	t := &Type{Kind: Enum, Name: tag, Bytes: size}
	for _, child := range d.children(e) {
		if child.Tag == dwarf.TagEnumerator {
			value := number(child, dwarf.AttrConstValue)
			t.Values = append(t.Values, Enumerator{orElse(d.nameOf(child), tag, len(t.Values)), value})
			t.Signed = t.Signed || value < 0
		}
	}
	return t
}

// fillRecords reads members from a queue, so that a long chain of structs that
// point to each other does not become a deep recursion.
func (d *Debug) fillRecords() {
	for len(d.queue) > 0 {
		t := d.queue[0]
		d.queue = d.queue[1:]
		d.fill(t, nil)
	}
}

// fill reads the members of t, which lies by value inside the records of within.
func (d *Debug) fill(t *Type, within []*Type) {
	offset, unfilled := d.unfilled[t]
	if !unfilled {
		return
	}
	delete(d.unfilled, t)
	within = append(within, t)
	seen := map[string]bool{}
	for _, e := range d.children(d.entryAt(offset)) {
		if e.Tag != dwarf.TagMember && e.Tag != dwarf.TagInheritance || e.Val(dwarf.AttrDeclaration) != nil {
			continue
		}
		f, ok := d.field(e, len(t.Fields))
		inner := f.Type.Under()
		for inner.Kind == Array {
			inner = inner.Elem.Under()
		}
		if !ok || f.End() > t.Bytes || inner.Size() == 0 || len(within) > maxDepth || slices.Contains(within, inner) {
			continue
		}
		if d.fill(inner, within); e.Tag == dwarf.TagInheritance && len(inner.Fields) == 0 {
			continue
		}
		if !once(&seen, f.Name) {
			f.Name = fmt.Sprintf("%s_%x", f.Name, e.Offset)
		}
		t.Fields = append(t.Fields, f)
	}
	slices.SortStableFunc(t.Fields, func(a, b Field) int { return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Shift, b.Shift)) })
	if t.Kind == Struct {
		t.Fields = withoutOverlaps(t.Fields)
	}
}

// withoutOverlaps drops a C++ base whose tail padding holds a later member.
func withoutOverlaps(fields []Field) []Field {
	var kept []Field
	for i, f := range fields {
		if i+1 == len(fields) || f.Offset*8+int64(f.Shift)+bitsOf(f) <= fields[i+1].Offset*8+int64(fields[i+1].Shift) {
			kept = append(kept, f)
		}
	}
	return kept
}

func (d *Debug) field(e *dwarf.Entry, index int) (f Field, ok bool) {
	const plusConstant = 0x23
	stem := "anon"
	if e.Tag == dwarf.TagInheritance {
		stem = "base"
	}
	f = Field{Name: orElse(d.nameOf(e), stem, index), Type: d.typeOf(e, 0), Offset: number(e, dwarf.AttrDataMemberLoc)}
	if code, isCode := e.Val(dwarf.AttrDataMemberLoc).([]byte); isCode {
		c := cursor{rest: code}
		op := c.fixed(1)
		if f.Offset = int64(c.unsigned()); op != plusConstant || len(c.rest) > 0 {
			return f, false
		}
	}
	bits := number(e, dwarf.AttrBitSize)
	if f.Offset < 0 || f.Offset > maxObject || bits < 0 || bits > f.Type.Size()*8 || bits > 0 && !f.Type.IsInteger() {
		return f, false
	}
	at := f.Offset*8 + number(e, dwarf.AttrDataBitOffset)
	if fromTop, old := e.Val(dwarf.AttrBitOffset).(int64); old { // before DWARF 4, counted from the highest bit
		at += cmp.Or(number(e, dwarf.AttrByteSize), f.Type.Size())*8 - fromTop - bits
	}
	f.Offset, f.Shift, f.Bits = at/8, uint8(at%8), uint8(bits)
	return f, at >= 0 && (bits > 0 || f.Shift == 0)
}
