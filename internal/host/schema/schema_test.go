package schema

import (
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	long := `{"a":"` + strings.Repeat("x", 10000) + `"}`
	for _, c := range []struct{ schema, arguments, want string }{
		{`{"required":["a"]}`, `{}`, "missing"},
		{`{"properties":{"a":{"type":"integer"}}}`, `{"a":18446744073709551617}`, ""},
		{`{"properties":{"a":{"type":"number"}}}`, `{"a":1e400}`, ""},
		{`{"properties":{"a":{"type":"string"}}}`, long, ""},
		{`{"properties":{"a":{"maxLength":9999}}}`, long, "maxLength"},
		{`{"properties":{"a":{"enum":["x"]}}}`, long, "enum"},
		{`{"properties":{"a":{"type":"string","pattern":"^(?!x)"}}}`, `{"a":1}`, "type"},
		{`{"$schema":"http://json-schema.org/draft-07/schema#","properties":{"a":{"items":[{"type":"string"}]}}}`, `{"a":[1]}`, "type"},
		{`{"properties":{"a":{"$ref":"#"}},"additionalProperties":false}`, `{"a":{"a":{"b":1}}}`, "additional"},
		{`{}`, `{"a":{"b":1,"\u0062":2}}`, "twice"},
		{`{}`, `{"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `}`, "nested"},
	} {
		s, err := Compile([]byte(c.schema))
		if err != nil {
			t.Errorf("%s: %v", c.schema, err)
			continue
		}
		if _, err := s.Check([]byte(c.arguments)); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s on %.40s: %.200v, want %q", c.schema, c.arguments, err, c.want)
		}
	}
}

func TestSchemasThatWouldLoopOrFetchAreRefused(t *testing.T) {
	for _, schema := range []string{
		`{"$ref":"#"}`, `{"$ref":"other.json"}`, `{"$dynamicRef":"#a"}`, `7`,
		`{"$defs":{"a":{"anyOf":[{"$ref":"#/$defs/b"}]},"b":{"not":{"$ref":"#/$defs/a"}}}}`,
		`{"properties":{"const":{"allOf":[{"$ref":"#/properties/const"}]}}}`,
	} {
		if _, err := Compile([]byte(schema)); err == nil {
			t.Errorf("%s was accepted", schema)
		}
	}
}
