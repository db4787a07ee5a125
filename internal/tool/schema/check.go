package schema

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/tool"
)

const (
	maxIssues = 20
	// maxInteger is the largest that JSON carries exactly. A larger argument
	// is read as this, so that an enormous limit means "all".
	maxInteger = 1<<53 - 1
)

// Check validates arguments, which must be valid JSON. It returns them with
// defaults filled in and with optional members that are null left out, since
// models often send null for "not given".
func (s *Schema) Check(arguments jsontext.Value) (jsontext.Value, []tool.Issue) {
	c := checker{out: make([]byte, 0, len(arguments))}
	c.value(s, arguments, nil)
	return c.out, c.issues
}

type checker struct {
	out    []byte
	issues []tool.Issue
}

func (c *checker) fault(path []any, reason, expected, format string, args ...any) {
	if len(c.issues) == maxIssues {
		return
	}
	var where strings.Builder
	for _, step := range path {
		if i, ok := step.(int); ok {
			fmt.Fprintf(&where, "[%d]", i)
		} else {
			fmt.Fprintf(&where, ".%.80s", step)
		}
	}
	name := strings.TrimPrefix(where.String(), ".")
	if name == "" {
		name = "the arguments"
	}
	c.issues = append(c.issues, tool.Issue{
		Path: slices.Clone(path), Reason: reason, Expected: expected,
		Message: name + " " + fmt.Sprintf(format, args...),
	})
}

func typeOf(v jsontext.Value) string {
	switch v.Kind() {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case '0':
		return "number"
	case 'n':
		return "null"
	}
	return "boolean"
}

func (c *checker) value(s *Schema, v jsontext.Value, path []any) {
	switch got := typeOf(v); {
	case s.Type == "" || got == "null" && s.Nullable || got == "boolean" && s.Type == got:
		c.out = append(c.out, v...)
	case got == "number" && (s.Type == got || s.Type == "integer"):
		c.number(s, v, path)
	case got != s.Type:
		c.fault(path, "invalid_type", s.Type, "must be of type %s, not %s%s", s.Type, got, s.hint())
	case got == "string":
		c.text(s, v, path)
	case got == "array":
		c.array(s, v, path)
	default:
		c.object(s, v, path)
	}
}

// hint shows a value of the right type.
func (s *Schema) hint() string {
	switch {
	case s.Example != nil:
		return ", as in " + string(s.Example)
	case s.Enum != nil:
		return ": one of " + strings.Join(s.Enum, ", ")
	case s.Type == "object" && s.Description != "":
		return " (" + s.Description + ")"
	}
	return ""
}

func (c *checker) bounded(s *Schema, n float64, unit string, path []any) {
	if s.Min != nil && n < *s.Min {
		expected := fmt.Sprintf("at least %.16g%s", *s.Min, unit)
		c.fault(path, "out_of_range", expected, "needs %s", expected)
	}
	if s.Max != nil && n > *s.Max {
		expected := fmt.Sprintf("at most %.16g%s", *s.Max, unit)
		c.fault(path, "out_of_range", expected, "takes %s", expected)
	}
}

func (c *checker) number(s *Schema, v jsontext.Value, path []any) {
	n, _ := strconv.ParseFloat(string(v), 64) // an overflow gives an infinity
	c.bounded(s, n, "", path)
	switch {
	case s.Type == "number":
		c.out = append(c.out, v...)
	case n != math.Trunc(n):
		c.fault(path, "invalid_type", "integer", "must be a whole number")
	default:
		c.out = strconv.AppendInt(c.out, int64(max(-maxInteger, min(n, maxInteger))), 10)
	}
}

func (c *checker) text(s *Schema, v jsontext.Value, path []any) {
	text, _ := jsontext.AppendUnquote(nil, v) // the caller has checked the syntax
	c.bounded(s, float64(utf8.RuneCount(text)), " character(s)", path)
	if s.Enum != nil && !slices.Contains(s.Enum, string(text)) {
		expected := strings.Join(s.Enum, ", ")
		c.fault(path, "invalid_value", expected, "must be one of %s, not %.80q", expected, text)
	}
	c.out = append(c.out, v...)
}

func (c *checker) array(s *Schema, v jsontext.Value, path []any) {
	items := tool.Elements(v)
	c.bounded(s, float64(len(items)), " item(s)", path)
	c.out = append(c.out, '[')
	for i, item := range items {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		c.value(s.Items, item, append(path, i))
	}
	c.out = append(c.out, ']')
}

func (c *checker) key(name string) {
	if c.out[len(c.out)-1] != '{' {
		c.out = append(c.out, ',')
	}
	c.out = append(quote(c.out, name), ':')
}

func (c *checker) object(s *Schema, v jsontext.Value, path []any) {
	given := make([]bool, len(s.Properties))
	c.out = append(c.out, '{')
	for _, member := range tool.Members(v) {
		schema := s.Values
		if i := slices.IndexFunc(s.Properties, func(p Property) bool { return p.Name == member.Name }); i >= 0 {
			if member.Value.Kind() == 'n' && !s.Properties[i].Required {
				continue
			}
			schema, given[i] = s.Properties[i].Schema, true
		}
		if schema == nil {
			c.fault(append(path, member.Name), "unknown_argument", s.names(), "is not an argument; the arguments are: %s", s.names())
			continue
		}
		c.key(member.Name)
		c.value(schema, member.Value, append(path, member.Name))
	}
	for i, p := range s.Properties {
		switch {
		case given[i]:
		case p.Default != nil:
			c.key(p.Name)
			c.value(p.Schema, p.Default, append(path, p.Name))
		case p.Required:
			c.fault(append(path, p.Name), "missing_argument", p.Type, "is required")
		}
	}
	c.out = append(c.out, '}')
}

func (s *Schema) names() string {
	if len(s.Properties) == 0 {
		return "(none)"
	}
	names := make([]string, len(s.Properties))
	for i, p := range s.Properties {
		names[i] = p.Name
	}
	return strings.Join(names, ", ")
}
