package config

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"rea/internal/tool"
)

// tomlSyntax edits members that are tables with headers of their own.
type tomlSyntax struct{}

func (tomlSyntax) parse(text []byte) (jsontext.Value, *Error) {
	var content any = map[string]any{}
	err := toml.Unmarshal(text, &content)
	if err != nil {
		fault := &Error{Cause: strings.TrimPrefix(err.Error(), "toml: ")}
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			fault.Line, _ = located.Position()
		}
		return nil, fault
	}
	value, err := json.Marshal(content, json.Deterministic(true))
	if err != nil {
		return nil, &Error{Cause: err.Error()}
	}
	return value, nil
}

// table is the lines from a header to the end of its last key.
type table struct {
	name       []string
	start, end int
}

func tables(text []byte) (found []table) {
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		node := parser.Expression()
		end := int(node.Raw.Offset + node.Raw.Length)
		if node.Kind == unstable.Table || node.Kind == unstable.ArrayTable {
			var t table
			for key := node.Key(); key.Next(); {
				t.name, end = append(t.name, string(key.Node().Data)), int(key.Node().Raw.Offset)
			}
			t.start = bytes.LastIndexByte(text[:end], '\n') + 1
			found = append(found, t)
		}
		if len(found) > 0 {
			line, _, _ := bytes.Cut(text[end:], []byte("\n"))
			found[len(found)-1].end = min(len(text), end+len(line)+1)
		}
	}
	return found
}

func (t table) within(path []string) bool {
	return len(t.name) >= len(path) && slices.Equal(t.name[:len(path)], path)
}

func (tomlSyntax) offset(text []byte, path []string) int {
	for _, t := range tables(text) {
		if t.within(path) {
			return t.start
		}
	}
	return -1
}

func (tomlSyntax) opening(text []byte, path []string) int {
	var parser unstable.Parser
	var header []string
	for parser.Reset(text); parser.NextExpression(); {
		node := parser.Expression()
		var name []string
		end := 0
		for key := node.Key(); key.Next(); {
			name, end = append(name, string(key.Node().Data)), int(key.Node().Raw.Offset+key.Node().Raw.Length)
		}
		if node.Kind != unstable.KeyValue {
			header = name
		} else if slices.Equal(slices.Concat(header, name), path) && node.Value().Kind == unstable.Array {
			return end + bytes.IndexByte(text[end:], '[') + 1
		}
	}
	return -1
}

func (tomlSyntax) remove(text []byte, path []string) []byte {
	newline := lineEnd(text)
	for _, t := range slices.Backward(tables(text)) {
		if !t.within(path) {
			continue
		}
		if bytes.HasSuffix(text[:t.start], []byte(newline+newline)) {
			t.start -= len(newline)
		}
		text = splice(text, t.start, t.end, "")
	}
	return text
}

func (s tomlSyntax) set(text []byte, path []string, value jsontext.Value) ([]byte, error) {
	newline := lineEnd(text)
	if value.Kind() != '{' {
		if len(path) < 2 {
			return nil, errors.New("only a table, or a key of one, can be set")
		}
		parent, key := path[:len(path)-1], path[len(path)-1]
		for _, t := range tables(text) {
			if slices.Equal(t.name, parent) {
				end := len(bytes.TrimRight(text[:t.end], "\r\n"))
				return splice(text, end, end, newline+tomlKey(key)+" = "+tomlValue(value)), nil
			}
		}
		path, value = parent, tool.Object{{Name: key, Value: value}}.Value()
	}
	out := bytes.NewBuffer(bytes.Clone(s.remove(text, path)))
	if out.Len() > 0 {
		if !bytes.HasSuffix(out.Bytes(), []byte("\n")) {
			out.WriteString(newline)
		}
		out.WriteString(newline)
	}
	keys := make([]string, len(path))
	for i, name := range path {
		keys[i] = tomlKey(name)
	}
	fmt.Fprintf(out, "[%s]%s", strings.Join(keys, "."), newline)
	for _, member := range tool.Members(value) {
		fmt.Fprintf(out, "%s = %s%s", tomlKey(member.Name), tomlValue(member.Value), newline)
	}
	return out.Bytes(), nil
}

func tomlKey(name string) string {
	if name != "" && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_-") == "" {
		return name
	}
	quoted, _ := jsontext.AppendQuote(nil, name) // invalid UTF-8 is replaced, and then refused as a different name
	return string(quoted)
}

// tomlValue writes a value on one line. JSON's strings, numbers and booleans are TOML's too.
func tomlValue(value jsontext.Value) string {
	var parts []string
	switch value.Kind() {
	case '{':
		for _, member := range tool.Members(value) {
			parts = append(parts, tomlKey(member.Name)+" = "+tomlValue(member.Value))
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	case '[':
		for _, element := range tool.Elements(value) {
			parts = append(parts, tomlValue(element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return string(value)
}
