package tool

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Marshal encodes a result. Bytes from a target that are not UTF-8 become U+FFFD.
func Marshal(v any) (jsontext.Value, error) {
	return json.Marshal(v, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
}

// Size returns the length of v as JSON.
func Size(v any) int {
	data, _ := Marshal(v) // a value that cannot be encoded fails when its result is sealed
	return len(data)
}

// Member is one name and value of a JSON object.
type Member struct {
	Name  string
	Value jsontext.Value
}

// Object is a JSON object whose values are left encoded, in their order. It
// is for the places that handle results of every shape.
type Object []Member

// Members splits a valid JSON object without copying it. Any other value has no members.
func Members(v jsontext.Value) Object {
	parts := split(v, '{')
	object := make(Object, len(parts)/2)
	for i := range object {
		name, _ := jsontext.AppendUnquote(nil, parts[2*i]) // split has checked the syntax
		object[i] = Member{string(name), parts[2*i+1]}
	}
	return object
}

// Elements splits a valid JSON array without copying it. Any other value has no elements.
func Elements(v jsontext.Value) []jsontext.Value { return split(v, '[') }

func split(v jsontext.Value, kind jsontext.Kind) []jsontext.Value {
	if v.Kind() != kind {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(v), jsontext.AllowDuplicateNames(true))
	if _, err := decoder.ReadToken(); err != nil {
		return nil
	}
	var parts []jsontext.Value
	for next := decoder.PeekKind(); next != '}' && next != ']'; next = decoder.PeekKind() {
		part, err := decoder.ReadValue()
		if err != nil {
			return nil
		}
		end := int(decoder.InputOffset())
		parts = append(parts, v[end-len(part):end:end])
	}
	return parts
}

// Get returns the value called name, or nil.
func (o Object) Get(name string) jsontext.Value {
	for _, member := range o {
		if member.Name == name {
			return member.Value
		}
	}
	return nil
}

// Text returns the string called name, or "".
func (o Object) Text(name string) string {
	text, err := jsontext.AppendUnquote(nil, o.Get(name))
	if err != nil {
		return ""
	}
	return string(text)
}

// Value joins the members again.
func (o Object) Value() jsontext.Value {
	out := []byte{'{'}
	for i, member := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, member.Name) // invalid UTF-8 is replaced
		out = append(append(out, ':'), member.Value...)
	}
	return append(out, '}')
}

// Array joins encoded elements into a JSON array.
func Array(elements []jsontext.Value) jsontext.Value {
	out := []byte{'['}
	for i, element := range elements {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, element...)
	}
	return append(out, ']')
}
