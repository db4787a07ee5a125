// Package schema derives JSON Schemas from Go types, and checks arguments
// against them. It exists because general libraries infer forms that model
// APIs refuse, take longer than our whole start-up, and report one fault as
// prose where the error contract wants each with its path.
//
// A field is required unless its json tag has omitzero or omitempty. These
// tags add to it:
//
//	doc:"text"     the description
//	enum:"a,b"     the permitted strings (of each item, for a slice)
//	default:"v"    filled in when the argument is absent
//	example:"v"    a literal example
//	min:"n" max:"n"  bounds of a number; min:"1" on a string or slice refuses an empty one
package schema

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Schema is the part of JSON Schema that Go types need. Once built, it is not changed.
type Schema struct {
	Type        string // "" accepts any value
	Description string
	Nullable    bool
	Enum        []string
	Default     jsontext.Value
	Example     jsontext.Value
	Min, Max    *float64
	Items       *Schema    // of an array
	Properties  []Property // of an object
	Values      *Schema    // of an object's other members; nil means that it has none
	AnyOf       []*Schema  // results only

	goType reflect.Type // of a struct, so that its uses can share one definition
}

// Property is a member of an object.
type Property struct {
	Name     string
	Required bool
	*Schema

	omitted bool // when it is nil
}

// Custom is implemented, on a value receiver, by a type that gives its own schema.
type Custom interface{ JSONSchema() *Schema }

var known sync.Map // reflect.Type to *Schema

// Of returns the schema of t.
func Of(t reflect.Type) *Schema { return build(t, nil) }

func build(t reflect.Type, within []reflect.Type) *Schema {
	if s, ok := known.Load(t); ok {
		return s.(*Schema)
	}
	if slices.Contains(within, t) { // clients refuse recursive schemas
		return &Schema{Type: "object", Values: &Schema{}}
	}
	s := derive(t, within)
	if !s.cutsRecursion(t) {
		known.Store(t, s)
	}
	return s
}

// cutsRecursion reports whether the schema of t depends on where it was reached from.
func (s *Schema) cutsRecursion(t reflect.Type) bool {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	_, done := known.Load(t)
	return t.Kind() == reflect.Struct && s.goType != t && !done
}

func derive(t reflect.Type, within []reflect.Type) *Schema {
	switch {
	case t.Kind() == reflect.Pointer:
		s := *build(t.Elem(), within)
		s.Nullable = true
		return &s
	case t == reflect.TypeFor[jsontext.Value](), t.Kind() == reflect.Interface:
		return &Schema{}
	case t.Implements(reflect.TypeFor[Custom]()):
		return reflect.Zero(t).Interface().(Custom).JSONSchema()
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return &Schema{Type: "string"}
	}
	switch t.Kind() {
	case reflect.String:
		return &Schema{Type: "string"}
	case reflect.Bool:
		return &Schema{Type: "boolean"}
	case reflect.Float32, reflect.Float64:
		return &Schema{Type: "number"}
	case reflect.Slice, reflect.Array:
		if t.Elem() == reflect.TypeFor[byte]() {
			return &Schema{Type: "string"} // base64
		}
		return &Schema{Type: "array", Items: build(t.Elem(), within)}
	case reflect.Map:
		return &Schema{Type: "object", Values: build(t.Elem(), within)}
	case reflect.Struct:
		s := &Schema{Type: "object", goType: t}
		s.addFields(t, append(within, t), true)
		return s
	}
	return &Schema{Type: "integer"}
}

func (s *Schema) addFields(t reflect.Type, within []reflect.Type, present bool) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "-" || !field.IsExported() && !field.Anonymous:
		case name == "" && (field.Anonymous || options == "embed"):
			s.embed(field.Type, within, present)
		default:
			if name == "" {
				name = field.Name
			}
			omitted := strings.Contains(options, "omit")
			s.Properties = append(s.Properties, Property{name, present && !omitted, tagged(build(field.Type, within), field.Tag), omitted})
		}
	}
}

func (s *Schema) embed(t reflect.Type, within []reflect.Type, present bool) {
	switch t.Kind() {
	case reflect.Pointer:
		s.embed(t.Elem(), within, false)
	case reflect.Struct:
		s.addFields(t, within, present)
	default:
		s.Values = &Schema{}
	}
}

// tagged returns a copy of base with what a field's tags add.
func tagged(base *Schema, tag reflect.StructTag) *Schema {
	if !strings.Contains(string(tag), " ") {
		return base
	}
	s := *base
	if doc := tag.Get("doc"); doc != "" {
		s.Description = strings.TrimSpace(doc + " " + base.Description)
	}
	if enum := tag.Get("enum"); enum != "" && s.Items != nil {
		s.Items = &Schema{Type: "string", Enum: strings.Split(enum, ",")}
	} else if enum != "" {
		s.Enum = strings.Split(enum, ",")
	}
	s.Default, s.Example = s.literal(tag, "default"), s.literal(tag, "example")
	s.Min, s.Max = bound(tag, "min"), bound(tag, "max")
	return &s
}

func (s *Schema) literal(tag reflect.StructTag, key string) jsontext.Value {
	text, ok := tag.Lookup(key)
	if !ok {
		return nil
	}
	if s.Type == "string" {
		return quote(nil, text)
	}
	return jsontext.Value(text)
}

func bound(tag reflect.StructTag, key string) *float64 {
	text, ok := tag.Lookup(key)
	if !ok {
		return nil
	}
	v, err := strconv.ParseFloat(text, 64)
	if err != nil {
		panic(fmt.Sprintf("schema: tag %q: %v", tag, err))
	}
	return &v
}

func quote(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // invalid UTF-8 is replaced
	return dst
}

// With returns a copy of an object's schema in which the member name has the schema member.
func (s *Schema) With(name string, member *Schema) *Schema {
	out := *s
	out.goType, out.Properties = nil, slices.Clone(s.Properties)
	for i := range out.Properties {
		if out.Properties[i].Name == name {
			out.Properties[i].Schema = member
		}
	}
	return &out
}
