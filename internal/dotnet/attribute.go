package dotnet

import (
	"fmt"
	"strconv"
	"strings"

	md "rea/internal/dotnet/metadata"
)

// Element types that only attributes have (II.23.3).
const (
	elementType  = 0x50
	elementBoxed = 0x51
	elementEnum  = 0x55
)

func (a *Assembly) attributeRows(t Token) []Token {
	return a.about(t, md.CustomAttribute, md.AttributeParent)
}

func (a *Assembly) attributeType(row Token) string {
	return a.describe(a.parent(a.meta.Ref(row, md.AttributeConstructor)), scope{})
}

// attribute returns the row that applies the named attribute to t, or 0.
func (a *Assembly) attribute(t Token, name string) Token {
	for _, row := range a.attributeRows(t) {
		if a.attributeType(row) == name {
			return row
		}
	}
	return 0
}

// attributeText returns the first argument of an attribute that takes a string or a type.
func (a *Assembly) attributeText(t Token, name string) string {
	r := a.meta.Blob(a.attribute(t, name), md.AttributeValue)
	r.Bytes(2)
	text := r.Counted()
	return string(text[:min(len(text), maxText)])
}

// attributes spells the custom attributes of t, but for the compiler's notes on nullable references.
func (a *Assembly) attributes(t Token) (all []string) {
	for _, row := range a.attributeRows(t) {
		if name := a.attributeType(row); !strings.HasPrefix(name, "System.Runtime.CompilerServices.Nullable") {
			all = append(all, name+a.attributeArguments(row))
		}
	}
	return all
}

// attributeArguments spells the arguments, or else gives their bytes. The size
// of an enum from another assembly is not in the file, so each is tried until
// one reads the bytes exactly.
func (a *Assembly) attributeArguments(row Token) string {
	const int8Element, int16Element, int64Element = 0x04, 0x06, 0x0a
	value := a.meta.Blob(row, md.AttributeValue)
	if value.Failed || !a.spend(4*len(value.Rest)) {
		a.note("attributes that cannot be read", row)
		return "(<unreadable " + row.String() + ">)"
	}
	for _, enum := range [...]byte{elementInt32, int8Element, int64Element, int16Element} {
		d := arguments{Assembly: a, r: value, enum: enum}
		if list := d.all(a.signature(a.meta.Ref(row, md.AttributeConstructor))); !d.r.Failed && len(d.r.Rest) == 0 {
			if list == nil {
				return ""
			}
			return "(" + strings.Join(list, ", ") + ")"
		}
	}
	return fmt.Sprintf("(bytes %x)", value.Rest)
}

type arguments struct {
	*Assembly
	r     md.Reader
	enum  byte // the element type that enums are taken to have
	depth int
}

// argumentType is an element type, with that of its items if it is elementVector.
type argumentType struct{ element, item byte }

func (d *arguments) all(constructor md.Reader) (list []string) {
	if len(d.r.Rest) == 0 {
		return nil
	}
	_, _, count := methodHead(&constructor)
	if constructor.Byte(); d.r.Uint(2) != 1 {
		d.r.Fail()
	}
	for ; count > 0 && !d.r.Failed; count-- {
		t := argumentType{element: d.declared(&constructor)}
		if t.element == elementVector {
			t.item = d.declared(&constructor)
		}
		list = append(list, d.value(t))
	}
	for named := d.r.Uint(2); named > 0 && !d.r.Failed; named-- {
		d.r.Byte() // whether it is a field or a property
		t := d.tagged()
		list = append(list, string(d.r.Counted())+" = "+d.value(t))
	}
	return list
}

// declared takes the type of a parameter of the constructor.
func (d *arguments) declared(constructor *md.Reader) byte {
	switch element := constructor.Byte(); element {
	case elementObject:
		return elementBoxed
	case elementClass:
		constructor.TypeToken()
		return elementType
	case elementValueType:
		// An enum's first field has its underlying type.
		if members := d.children[constructor.TypeToken()]; members != nil {
			if field := d.signature(members[0]); field.Skip(signatureField) && len(field.Rest) == 1 {
				return field.Byte()
			}
		}
		return d.enum
	default:
		return element
	}
}

// tagged takes a type that stands before its value.
func (d *arguments) tagged() (t argumentType) {
	simple := func() byte {
		if d.r.Skip(elementEnum) {
			d.r.Counted()
			return d.enum
		}
		return d.r.Byte()
	}
	if t.element = simple(); t.element == elementVector {
		t.item = simple()
	}
	return t
}

func (d *arguments) value(t argumentType) string {
	defer func() { d.depth-- }()
	if d.depth++; d.depth > maxDepth {
		d.r.Fail()
		return ""
	}
	switch {
	case (t.element == elementString || t.element == elementType) && d.r.Skip(0xff):
		return "null"
	case t.element == elementString:
		return strconv.Quote(string(d.r.Counted()))
	case t.element == elementType:
		return "typeof(" + string(d.r.Counted()) + ")"
	case t.element == elementBoxed:
		return d.value(d.tagged())
	case t.element != elementVector:
		return number(&d.r, t.element)
	}
	count := d.r.U32()
	if count == 1<<32-1 {
		return "null"
	}
	var items []string
	for ; count > 0 && !d.r.Failed; count-- {
		items = append(items, d.value(argumentType{element: t.item}))
	}
	return "[" + strings.Join(items, ", ") + "]"
}
