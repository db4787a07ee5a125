package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/tool"
)

// Detail is how much of a schema a model is shown.
type Detail int

// The degrees of detail, from most to least.
const (
	// Full keeps every description.
	Full Detail = iota
	// Brief keeps the first sentence of each argument's description, and three levels of objects.
	Brief
	// Bare keeps names, types and choices, to two levels.
	Bare
	// Flat keeps the arguments alone: an object among them is just an object.
	Flat
)

// maxNodes bounds a schema whose references multiply.
const maxNodes = 4000

// Schema rewrites a tool's JSON Schema in the forms that every model server takes: an object
// at the root, no references, no boolean schemas, no lists of types, and items for every array.
// Patterns, formats and bounds are left out, since llama-server refuses many and builds huge
// grammars from others. So it may accept more than the original, which is what a call is checked against.
func Schema(original []byte, detail Detail) jsontext.Value {
	p := &projection{root: original, detail: detail, levels: [...]int{Full: 10, Brief: 3, Bare: 2, Flat: 1}[detail]}
	root := p.resolve(original, 0)
	for _, branch := range branches(root) {
		root = merge(root, p.resolve(branch, 0), false)
	}
	out := p.object(tool.Object{{Name: "type", Value: quoted("object")}}, root, 0)
	if out.Get("properties") == nil {
		out = append(out, tool.Member{Name: "properties", Value: jsontext.Value("{}")})
	}
	return out.Value()
}

type projection struct {
	root          jsontext.Value
	detail        Detail
	levels, nodes int
}

func quoted(text string) jsontext.Value {
	value, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is replaced
	return value
}

func branches(schema tool.Object) []jsontext.Value {
	return append(tool.Elements(schema.Get("anyOf")), tool.Elements(schema.Get("oneOf"))...)
}

// resolve folds what a schema refers to, and its allOf, into it.
func (p *projection) resolve(value jsontext.Value, hops int) tool.Object {
	const maxHops = 8
	if p.nodes++; hops > maxHops || p.nodes > maxNodes {
		return nil
	}
	schema := tool.Members(value)
	parts := tool.Elements(schema.Get("allOf"))
	if pointer, local := strings.CutPrefix(schema.Text("$ref"), "#"); local {
		target := p.root
		for _, name := range strings.Split(pointer, "/")[1:] {
			target = tool.Members(target).Get(strings.NewReplacer("~1", "/", "~0", "~").Replace(name))
		}
		parts = append(parts, target)
	}
	for _, part := range parts {
		schema = merge(schema, p.resolve(part, hops+1), true)
	}
	return schema
}

// merge adds another schema's properties and, if it must hold too, the rest of it.
func merge(schema, other tool.Object, holds bool) tool.Object {
	for _, m := range other {
		at := slices.IndexFunc(schema, func(own tool.Member) bool { return own.Name == m.Name })
		switch {
		case m.Name != "properties" && !holds:
		case at < 0:
			schema = append(schema, m)
		case m.Name == "properties":
			schema[at].Value = append(tool.Members(schema[at].Value), tool.Members(m.Value)...).Value()
		case m.Name == "required":
			schema[at].Value = tool.Array(append(tool.Elements(schema[at].Value), tool.Elements(m.Value)...))
		}
	}
	return schema
}

// project rewrites the schema of a value that is inside level objects and depth schemas.
func (p *projection) project(value jsontext.Value, level, depth int) jsontext.Value {
	const maxDepth = 24
	var schema, out tool.Object
	if depth < maxDepth {
		schema = p.resolve(value, 0)
	}
	add := func(name string, value jsontext.Value) { out = append(out, tool.Member{Name: name, Value: value}) }
	choices := tool.Elements(schema.Get("enum"))
	if only := schema.Get("const"); only != nil {
		choices = []jsontext.Value{only}
	}
	kinds, alternatives := typesOf(schema, choices), branches(schema)
	switch {
	case len(kinds) == 1:
		if add("type", quoted(kinds[0])); len(choices) > 0 {
			add("enum", tool.Array(choices))
		}
	case len(kinds) == 0 && len(alternatives) > 0:
		alternatives = slices.DeleteFunc(alternatives, func(b jsontext.Value) bool { return tool.Members(b).Text("type") == "null" })
		for i, b := range alternatives {
			alternatives[i] = p.project(b, level, depth+1)
		}
		if alternatives = slices.CompactFunc(alternatives, slices.Equal); len(alternatives) == 1 {
			out = tool.Members(alternatives[0])
		} else if len(alternatives) > 1 {
			add("anyOf", tool.Array(alternatives))
		}
	case len(kinds) > 1:
		alternatives = nil
		for _, kind := range kinds {
			one := merge(tool.Object{{Name: "type", Value: quoted(kind)}, {Name: "description", Value: quoted("")}, {Name: "$ref", Value: quoted("")}}, schema, true)
			alternatives = append(alternatives, p.project(one.Value(), level, depth+1))
		}
		add("anyOf", tool.Array(alternatives))
	}
	if text := p.describe(schema, level); text != "" && out.Get("description") == nil {
		add("description", quoted(text))
	}
	switch {
	case slices.Equal(kinds, []string{"array"}):
		add("items", p.project(schema.Get("items"), level, depth+1))
	case slices.Equal(kinds, []string{"object"}):
		for _, branch := range branches(schema) {
			schema = merge(schema, p.resolve(branch, 0), false)
		}
		out = p.object(out, schema, level)
	}
	return out.Value()
}

func (p *projection) describe(schema tool.Object, level int) string {
	text := schema.Text("description")
	switch fallback := schema.Get("default"); {
	case p.detail == Brief && level == 1:
		return FirstSentence(text)
	case p.detail != Full:
		return ""
	case fallback != nil && len(fallback) < 40:
		return strings.TrimSpace(text + " Default " + string(fallback) + ".")
	}
	return text
}

// typesOf returns the types that a schema names or implies, other than null.
func typesOf(schema tool.Object, choices []jsontext.Value) (kinds []string) {
	for _, named := range append(tool.Elements(schema.Get("type")), schema.Get("type")) {
		if kind := textOf(named); named.Kind() == '"' && !slices.Contains(kinds, kind) && slices.Contains([]string{"string", "integer", "number", "boolean", "array", "object"}, kind) {
			kinds = append(kinds, kind)
		}
	}
	switch {
	case kinds != nil:
	case schema.Get("properties") != nil:
		return []string{"object"}
	case schema.Get("items") != nil:
		return []string{"array"}
	case len(choices) > 0 && !slices.ContainsFunc(choices, func(c jsontext.Value) bool { return c.Kind() != '"' }):
		return []string{"string"}
	}
	return kinds
}

func (p *projection) object(out, schema tool.Object, level int) tool.Object {
	var properties tool.Object
	var required []jsontext.Value
	needed := tool.Elements(schema.Get("required"))
	for _, m := range tool.Members(schema.Get("properties")) {
		if level >= p.levels || p.nodes > maxNodes || string(m.Value) == "false" || properties.Get(m.Name) != nil {
			continue
		}
		properties = append(properties, tool.Member{Name: m.Name, Value: p.project(m.Value, level+1, 2*level)})
		if slices.ContainsFunc(needed, func(name jsontext.Value) bool { return textOf(name) == m.Name }) {
			required = append(required, quoted(m.Name))
		}
	}
	if properties != nil {
		out = append(out, tool.Member{Name: "properties", Value: properties.Value()})
	}
	if required != nil {
		out = append(out, tool.Member{Name: "required", Value: tool.Array(required)})
	}
	// llama-server's grammar allows no other member beside listed ones, unless it is told to.
	if others := schema.Get("additionalProperties").Kind(); properties != nil && (others == 't' || others == '{') {
		out = append(out, tool.Member{Name: "additionalProperties", Value: jsontext.Value("true")})
	}
	return out
}

// FirstSentence shortens a description.
func FirstSentence(text string) string {
	const enough, most = 16, 160 // "Start here." says too little
	text = strings.Join(strings.Fields(text), " ")
	from := min(enough, len(text))
	return tool.Shorten(text[:cmp.Or(strings.Index(text[from:], ". ")+1, len(text)-from)+from], most)
}
