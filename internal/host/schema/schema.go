// Package schema checks a call's arguments against a server's JSON Schema.
package schema

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"rea/internal/bridge/wire"
)

// maxDepth bounds the nesting of arguments.
const maxDepth = 100

// Schema is a tool's input schema, ready for use.
type Schema struct {
	resolved *jsonschema.Resolved
	// longText is the length from which a string's content cannot matter.
	longText int
}

// Compile prepares a schema. Nothing is fetched. A pattern that Go's engine does
// not have, such as a look-ahead, is left to the server.
func Compile(text []byte) (_ *Schema, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	var tree map[string]any
	if err := stdjson.Unmarshal(text, &tree); err != nil {
		return nil, err
	}
	if dialect, _ := tree["$schema"].(string); strings.Contains(dialect, "draft-0") {
		tree["$schema"] = "http://json-schema.org/draft-07/schema#"
	} else {
		delete(tree, "$schema")
	}
	w := walker{root: tree, state: map[string]bool{}}
	if w.tidy(tree); w.err != nil {
		return nil, w.err
	}
	tidied, _ := stdjson.Marshal(tree) // it came from JSON
	var parsed jsonschema.Schema
	if err := stdjson.Unmarshal(tidied, &parsed); err != nil {
		return nil, err
	}
	s := &Schema{longText: max(6*len(text), 4096)} // longer, however escaped, than any enum or const
	for _, keyword := range [...]string{`"pattern"`, `"minLength"`, `"maxLength"`, `"uniqueItems"`} {
		if bytes.Contains(text, []byte(keyword)) {
			s.longText = math.MaxInt
		}
	}
	s.resolved, err = parsed.Resolve(nil)
	return s, err
}

// walker mends a schema, and finds references that would make validation recurse for ever.
type walker struct {
	root  map[string]any
	state map[string]bool // of a reference: false while it is followed, then true
	err   error
}

func (w *walker) tidy(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			w.tidy(item)
		}
	case map[string]any:
		if pattern, ok := value["pattern"].(string); ok {
			if _, err := regexp.Compile(pattern); err != nil {
				delete(value, "pattern")
			}
		}
		if _, ok := value["$id"].(string); ok {
			delete(value, "$id") // every reference is then read from the root, as follow does
		}
		if _, ok := value["$dynamicRef"].(string); ok {
			w.err = errors.New("it uses $dynamicRef")
		}
		if ref, ok := value["$ref"].(string); ok {
			w.follow(ref)
		}
		for key, member := range value {
			w.tidyMember(key, member)
		}
	}
}

// tidyMember tells keywords from data, and from the names of properties.
func (w *walker) tidyMember(key string, member any) {
	switch key {
	case "const", "enum", "default", "examples":
	case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies":
		named, _ := member.(map[string]any)
		for _, schema := range named {
			w.tidy(schema)
		}
	default:
		w.tidy(member)
	}
}

func (w *walker) follow(ref string) {
	if done, seen := w.state[ref]; seen {
		if !done {
			w.err = errors.New("it refers to itself without end")
		}
		return
	}
	pointer, err := url.PathUnescape(ref)
	if err != nil || pointer != "#" && !strings.HasPrefix(pointer, "#/") {
		w.err = fmt.Errorf("it refers to %.100q, which is not a place in it", ref)
		return
	}
	var target any = w.root
	for _, step := range strings.Split(pointer, "/")[1:] {
		list, _ := target.([]any)
		object, _ := target.(map[string]any)
		target = object[strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			target = list[i]
		}
	}
	w.state[ref] = false
	w.inPlace(target)
	w.state[ref] = true
}

// inPlace visits the schemas that apply to the same value as this one.
func (w *walker) inPlace(value any) {
	list, _ := value.([]any)
	for _, item := range list {
		w.inPlace(item)
	}
	object, _ := value.(map[string]any)
	for key, member := range object {
		switch key {
		case "$ref":
			if ref, ok := member.(string); ok {
				w.follow(ref)
			}
		case "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
			w.inPlace(member)
		case "dependentSchemas", "dependencies":
			dependents, _ := member.(map[string]any)
			for _, dependent := range dependents {
				w.inPlace(dependent)
			}
		}
	}
}

// Check decodes arguments, which must be valid JSON, and validates them. A nil
// Schema only decodes. What it returns is for looking at: numbers are rounded,
// and a long string may be a [Long].
func (s *Schema) Check(arguments []byte) (decoded any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("they cannot be read: %v", cause)
		}
	}()
	longText := 4096
	if s != nil {
		longText = s.longText
	}
	if decoded, err = decode(arguments, longText, 0); err != nil || s == nil {
		return decoded, err
	}
	return decoded, s.Validate(decoded)
}

// Misfit says how arguments differ from their schema.
type Misfit string

func (m Misfit) Error() string { return string(m) }

// Validate checks what [Schema.Check] has decoded.
func (s *Schema) Validate(decoded any) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the schema could not be applied: %v", cause)
		}
	}()
	if err = s.resolved.Validate(decoded); err == nil {
		return nil
	}
	text := strings.NewReplacer("validating root: ", "", "validating /properties/", "at ", "<invalid reflect.Value>", "null").Replace(err.Error())
	text = regexp.MustCompile(`(\d)/1 (is [a-z ]+ -?\d+)\.000000$`).ReplaceAllString(text, "$1 $2")
	if names := slices.Sorted(maps.Keys(s.resolved.Schema().Properties)); strings.HasPrefix(text, "unexpected additional properties") && len(names) > 0 {
		text += "; the arguments are: " + strings.Join(names, ", ")
	}
	return Misfit(text)
}

// DropNulls takes the members that are null out of what [Schema.Check] has decoded, and reports whether there were any.
func DropNulls(decoded any) (dropped bool) {
	list, _ := decoded.([]any)
	for _, item := range list {
		dropped = DropNulls(item) || dropped
	}
	object, _ := decoded.(map[string]any)
	for name, member := range object {
		if member == nil {
			delete(object, name)
		}
		dropped = member == nil || DropNulls(member) || dropped
	}
	return dropped
}

// Long describes a string that was not worth decoding.
func Long(size int) string { return "[" + strconv.Itoa(size) + " bytes of text]" }

func decode(value []byte, longText, depth int) (any, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("they are nested over %d deep", maxDepth)
	}
	switch value[0] {
	case '{':
		object := map[string]any{}
		for name, member := range wire.Members(value) {
			// Servers differ on which of two they read, so the one checked might not be the one used.
			if _, twice := object[string(name)]; twice {
				return nil, fmt.Errorf("%q occurs twice", name)
			}
			var err error
			if object[string(name)], err = decode(member, longText, depth+1); err != nil {
				return nil, err
			}
		}
		return object, nil
	case '[':
		list := []any{}
		for element := range wire.Elements(value) {
			item, err := decode(element, longText, depth+1)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		return list, nil
	case '"':
		if len(value) > longText {
			return Long(len(value) - 2), nil
		}
		return wire.Text(value), nil
	case 't', 'f':
		return value[0] == 't', nil
	case 'n':
		return nil, nil
	}
	number, _ := strconv.ParseFloat(string(value), 64) // out of range gives an infinity
	return max(-math.MaxFloat64, min(number, math.MaxFloat64)), nil
}
