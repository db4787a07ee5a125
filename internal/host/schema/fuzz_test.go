package schema

import (
	"testing"

	"rea/internal/bridge/wire"
)

// FuzzCheck applies a server's schema to a client's arguments. Endless recursion would end the process.
func FuzzCheck(f *testing.F) {
	f.Add([]byte(`{"type":"object","properties":{"a":{"$ref":"#/$defs/a~1b"},"n":{"$ref":"#"}},"$defs":{"a/b":{"anyOf":[{"pattern":"(?=a)"},{"enum":[1]}]}},"required":["a"]}`), []byte(`{"a":1,"n":{"a":"x"}}`))
	f.Add([]byte(`{"$schema":"draft-07","if":{"$ref":"#/allOf/0"},"allOf":[{"not":{"$ref":"#/const"}}],"const":{"items":{"$ref":"#"}},"dependencies":{"a":["b"]}}`), []byte(`[[1e999,null,true]]`))
	f.Add([]byte(`{"propertyNames":{"$ref":"#"},"unevaluatedProperties":{"$anchor":"x"},"contains":{"multipleOf":0.1},"uniqueItems":true}`), []byte(`{"a":[1,1]}`))
	f.Fuzz(func(t *testing.T, text, arguments []byte) {
		s, err := Compile(text)
		if err != nil {
			return
		}
		for value := range wire.Elements(append(append([]byte{'['}, arguments...), ']')) {
			if _, checked := s.Check(value); checked == nil {
				if _, err := (*Schema)(nil).Check(value); err != nil {
					t.Errorf("the schema passed %q, which cannot be decoded: %v", value, err)
				}
			}
		}
	})
}
