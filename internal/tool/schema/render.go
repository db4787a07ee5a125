package schema

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// CompactBytes is the most that a compact input schema takes; some model APIs refuse more.
const CompactBytes = 13312

// maxRepeats is the length at which llama-server gives up its grammar, in silence and for every tool of the request.
const maxRepeats = 2000

const dialect = "https://json-schema.org/draft/2020-12/schema"

// Input renders the schema of a tool's arguments in the forms that every model
// API accepts: no references, type lists or const. The compact form drops the
// prose, and then the nesting, until it fits in CompactBytes.
func (s *Schema) Input(compact bool) jsontext.Value {
	w := writer{input: true, prose: !compact, depth: -1}
	w.schema(s)
	for depth := 4; compact && len(w.out) > CompactBytes && depth > 0; depth-- {
		w = writer{input: true, depth: depth}
		w.schema(s)
	}
	return w.out
}

// Output renders the schema of a result. Structures that are used twice are
// defined once, and $id is a digest of the content so that validators can
// reuse what they compiled. Objects stay open, since results gain fields.
func (s *Schema) Output() jsontext.Value {
	w := writer{prose: true, depth: -1, uses: map[reflect.Type]int{}}
	w.count(s)
	w.out = append(w.out, '{')
	w.text("$schema", dialect)
	w.members(s)
	if len(w.shared) > 0 {
		w.key("$defs")
		w.out = append(w.out, '{')
		for i := 0; i < len(w.shared); i++ { // a definition may add more
			w.key("d" + strconv.Itoa(i))
			w.out = append(w.out, '{')
			w.members(w.shared[i])
			w.out = append(w.out, '}')
		}
		w.out = append(w.out, '}')
	}
	w.text("$id", fmt.Sprintf("urn:rea:schema:%x", sha256.Sum256(w.out)))
	return append(w.out, '}')
}

type writer struct {
	out          []byte
	input, prose bool
	depth        int // levels of nesting left, or negative for all
	uses         map[reflect.Type]int
	shared       []*Schema
}

func (w *writer) count(s *Schema) {
	if s == nil {
		return
	}
	if s.goType != nil {
		if w.uses[s.goType]++; w.uses[s.goType] > 1 {
			return
		}
	}
	w.count(s.Items)
	w.count(s.Values)
	for _, p := range s.Properties {
		w.count(p.Schema)
	}
	for _, option := range s.AnyOf {
		w.count(option)
	}
}

func (w *writer) comma() {
	if last := w.out[len(w.out)-1]; last != '{' && last != '[' {
		w.out = append(w.out, ',')
	}
}

func (w *writer) key(name string) {
	w.comma()
	w.out = append(quote(w.out, name), ':')
}

func (w *writer) raw(name, value string) {
	w.key(name)
	w.out = append(w.out, value...)
}

func (w *writer) text(name, value string) {
	w.key(name)
	w.out = quote(w.out, value)
}

func (w *writer) list(name string, values []string) {
	if len(values) == 0 {
		return
	}
	w.raw(name, "[")
	for _, v := range values {
		w.comma()
		w.out = quote(w.out, v)
	}
	w.out = append(w.out, ']')
}

func (w *writer) schema(s *Schema) {
	if s.Nullable && !w.input && s.Type != "" {
		w.out = append(w.out, `{"anyOf":[`...)
		defer func() { w.out = append(w.out, `,{"type":"null"}]}`...) }()
	}
	w.out = append(w.out, '{')
	if w.prose {
		w.annotations(s)
	}
	if w.uses[s.goType] > 1 {
		i := slices.IndexFunc(w.shared, func(d *Schema) bool { return d.goType == s.goType })
		if i < 0 {
			i, w.shared = len(w.shared), append(w.shared, s)
		}
		w.text("$ref", "#/$defs/d"+strconv.Itoa(i))
	} else {
		w.members(s)
	}
	w.out = append(w.out, '}')
}

func (w *writer) annotations(s *Schema) {
	if s.Description != "" {
		w.text("description", s.Description)
	}
	if s.Default != nil {
		w.raw("default", string(s.Default))
	}
	if s.Example != nil {
		w.raw("examples", "["+string(s.Example)+"]")
	}
}

func (w *writer) members(s *Schema) {
	switch {
	case s.AnyOf != nil:
		w.raw("anyOf", "[")
		for _, option := range s.AnyOf {
			w.comma()
			w.schema(option)
		}
		w.out = append(w.out, ']')
		return
	case s.Type == "" && w.input: // some clients take an untyped argument for a string
		w.raw("anyOf", `[{"type":"object"},{"type":"array","items":{}},{"type":"string"},{"type":"number"},{"type":"boolean"},{"type":"null"}]`)
		return
	case s.Type == "":
		return
	}
	w.text("type", s.Type)
	w.list("enum", s.Enum)
	w.bounds(s)
	if s.Items != nil {
		w.key("items")
		w.schema(s.Items)
	}
	if s.Type == "object" && w.depth != 0 {
		w.depth--
		w.object(s)
		w.depth++
	}
}

func (w *writer) bounds(s *Schema) {
	names := [2]string{"minimum", "maximum"}
	switch s.Type {
	case "string":
		names = [2]string{"minLength", "maxLength"}
	case "array":
		names = [2]string{"minItems", "maxItems"}
	}
	for i, v := range [2]*float64{s.Min, s.Max} {
		// A longer bound is checked, but not shown.
		if v != nil && (!w.input || s.Type != "string" && s.Type != "array" || *v < maxRepeats) {
			w.raw(names[i], strconv.FormatFloat(*v, 'f', -1, 64))
		}
	}
}

func (w *writer) object(s *Schema) {
	var required []string
	w.raw("properties", "{")
	for _, p := range s.Properties {
		w.key(p.Name)
		if member := p.Schema; member.Nullable && p.omitted {
			present := *member // it is left out rather than null
			present.Nullable = false
			w.schema(&present)
		} else {
			w.schema(member)
		}
		if p.Required {
			required = append(required, p.Name)
		}
	}
	w.out = append(w.out, '}')
	w.list("required", required)
	switch {
	case s.Values != nil && s.Values.Type != "":
		w.key("additionalProperties")
		w.schema(s.Values)
	case s.Values == nil && w.input:
		w.raw("additionalProperties", "false")
	}
}

// Signature words a member's type for people, as in "integer = 0" or "string, required".
func (p Property) Signature() string {
	text := p.words()
	switch {
	case p.Required:
		return text + ", required"
	case p.Default != nil:
		return text + " = " + strings.Trim(string(p.Default), `"`)
	}
	return text
}

func (s *Schema) words() string {
	switch {
	case s.Enum != nil:
		return strings.Join(s.Enum, "/")
	case s.Items != nil:
		return "[" + s.Items.words() + "]"
	}
	return cmp.Or(s.Type, "any")
}
