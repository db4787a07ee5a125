package dotnet

import (
	"fmt"
	"slices"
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
// of an enum from another assembly is not in the file, so sizes are tried, for
// one such enum at a time, until the bytes read exactly.
func (a *Assembly) attributeArguments(row Token) string {
	const int8Element, int16Element, int64Element, maxOddEnum = 0x04, 0x06, 0x0a, 6
	value := a.meta.Blob(row, md.AttributeValue)
	if value.Failed || !a.spend(4*len(value.Rest)) {
		a.note("attributes that cannot be read", row)
		return "(<unreadable " + row.String() + ">)"
	}
	for odd := range maxOddEnum {
		for _, element := range [...]byte{elementInt32, int8Element, int64Element, int16Element} {
			d := arguments{Assembly: a, r: value, odd: odd, oddElement: element}
			switch list := d.all(a.signature(a.meta.Ref(row, md.AttributeConstructor))); {
			case d.r.Failed || len(d.r.Rest) > 0:
				if !a.spend(len(value.Rest)) {
					return "(<unreadable " + row.String() + ">)"
				}
			case list == nil:
				return ""
			default:
				return "(" + strings.Join(list, ", ") + ")"
			}
		}
	}
	return fmt.Sprintf("(bytes %x)", value.Rest)
}

type arguments struct {
	*Assembly
	r     md.Reader
	depth int
	// enums are those met so far. They are taken to be int32, but for the one at odd.
	enums      []string
	odd        int
	oddElement byte
}

func (d *arguments) enum(name string) byte {
	if len(d.enums) <= d.odd && !slices.Contains(d.enums, name) {
		d.enums = append(d.enums, name)
	}
	if len(d.enums) > d.odd && d.enums[d.odd] == name {
		return d.oddElement
	}
	return elementInt32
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
		enum := constructor.TypeToken()
		if members := d.children[enum]; members != nil {
			if field := d.signature(members[0]); field.Skip(signatureField) && len(field.Rest) == 1 {
				return field.Byte()
			}
		}
		return d.enum(enum.String())
	default:
		return element
	}
}

// tagged takes a type that stands before its value.
func (d *arguments) tagged() (t argumentType) {
	simple := func() byte {
		if d.r.Skip(elementEnum) {
			return d.enum(string(d.r.Counted()))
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
