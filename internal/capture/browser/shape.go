package browser

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxShapeDepth    = 8
	maxShapeVariants = 8
)

// shapeOf describes JSON by its member names and types, with none of its values.
func shapeOf(data []byte) string {
	lenient := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	if !jsontext.Value(data).IsValid(lenient...) {
		return "not JSON"
	}
	return shapeAt(jsontext.NewDecoder(bytes.NewBuffer(data), lenient...), 0)
}

// shapeAt reads one value, which is known to be valid.
func shapeAt(d *jsontext.Decoder, depth int) string {
	kind := d.PeekKind()
	if kind != '{' && kind != '[' || depth == maxShapeDepth {
		_ = d.SkipValue()
		return map[jsontext.Kind]string{'"': "string", '0': "number", 't': "boolean", 'f': "boolean", 'n': "null", '{': "object", '[': "array"}[kind]
	}
	var parts []string
	_, _ = d.ReadToken()
	for next := d.PeekKind(); next != '}' && next != ']'; next = d.PeekKind() {
		if kind == '{' {
			token, _ := d.ReadToken()
			name := token.String()
			parts = append(parts, name+": "+shapeAt(d, depth+1))
		} else if part := shapeAt(d, depth+1); len(parts) < maxShapeVariants && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	_, _ = d.ReadToken()
	if slices.Sort(parts); kind == '{' {
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "[" + strings.Join(parts, " | ") + "]"
}
