package model

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/tool"
)

func arguments() map[string]string {
	return map[string]string{
		`true`: `{}`,
		`{"type":"string","pattern":"x","format":"uri","maxLength":99999,"examples":["a"]}`: `{"type":"string"}`,
		`{"type":["integer","null"],"default":3,"description":"N."}`:                        `{"type":"integer","description":"N. Default 3."}`,
		`{"type":["string","array"],"description":"D."}`:                                    `{"anyOf":[{"type":"string"},{"type":"array","items":{}}],"description":"D."}`,
		`{"const":"a"}`:                                  `{"type":"string","enum":["a"]}`,
		`{"type":"array","items":true}`:                  `{"type":"array","items":{}}`,
		`{"oneOf":[{"type":"string"},{"type":"null"}]}`:  `{"type":"string"}`,
		`{"$ref":"#/$defs/name","description":"Mine."}`:  `{"type":"string","description":"Mine."}`,
		`{"$ref":"#/$defs/none"}`:                        `{}`,
		`{"$ref":"other.json"}`:                          `{}`,
		`{"$ref":"#/properties/a"}`:                      `{}`,
		`{"properties":{"x":false},"required":["gone"]}`: `{"type":"object"}`,
		`{"allOf":[{"properties":{"x":{}},"required":["x"]},{"properties":{"y":{}}}],"additionalProperties":{}}`: `{"type":"object","properties":{"x":{},"y":{}},"required":["x"],"additionalProperties":true}`,
	}
}

func withArgument(schema string) []byte {
	return []byte(`{"$defs":{"name":{"type":"string","description":"A name."}},"properties":{"a":` + schema + `}}`)
}

func TestSchemasTakeTheFormsThatServersAccept(t *testing.T) {
	for given, want := range arguments() {
		if got := string(Schema(withArgument(given), Full)); got != `{"type":"object","properties":{"a":`+want+`}}` {
			t.Errorf("%s became %s", given, got)
		}
	}
	for given, want := range map[string]string{
		``: `{"type":"object","properties":{}}`,
		`{"anyOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{}}}]}`: `{"type":"object","properties":{"a":{},"b":{}}}`,
	} {
		if got := string(Schema([]byte(given), Full)); got != want {
			t.Errorf("the root %s became %s", given, got)
		}
	}
}

func TestLessDetailIsShorter(t *testing.T) {
	nested := withArgument(`{"description":"The first sentence is kept. The second is not.","properties":{"b":{"description":"Inner.","properties":{"c":{}}}}}`)
	for detail, want := range map[Detail]string{
		Brief: `{"type":"object","description":"The first sentence is kept.","properties":{"b":{"type":"object","properties":{"c":{}}}}}`,
		Bare:  `{"type":"object","properties":{"b":{"type":"object"}}}`,
		Flat:  `{"type":"object"}`,
	} {
		if got := string(Schema(nested, detail)); got != `{"type":"object","properties":{"a":`+want+`}}` {
			t.Errorf("at detail %d it is %s", detail, got)
		}
	}
}

func FuzzSchema(f *testing.F) {
	for given := range arguments() {
		f.Add(withArgument(given))
	}
	f.Add([]byte(`{"properties":{"a":{"$ref":"#"},"b":{"$ref":"#"},"c":{"$ref":"#"},"d":{"items":{"$ref":"#"}}}}`))
	var check func(t *testing.T, schema jsontext.Value)
	check = func(t *testing.T, schema jsontext.Value) {
		members := tool.Members(schema)
		if schema.Kind() != '{' || members.Get("type").Kind() == '[' || members.Text("type") == "array" && members.Get("items") == nil {
			t.Fatalf("a server would refuse %s", schema)
		}
		for _, m := range members {
			switch m.Name {
			case "items":
				check(t, m.Value)
			case "anyOf":
				for _, branch := range tool.Elements(m.Value) {
					check(t, branch)
				}
			case "properties":
				for _, property := range tool.Members(m.Value) {
					check(t, property.Value)
				}
			default:
				if !strings.Contains(" type description enum required additionalProperties ", " "+m.Name+" ") {
					t.Fatalf("%s is left in %s", m.Name, schema)
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, given []byte) {
		if !jsontext.Value(given).IsValid() {
			return
		}
		got := Schema(given, Full)
		if check(t, got); !got.IsValid() || tool.Members(got).Get("anyOf") != nil {
			t.Fatalf("it became %s", got)
		}
	})
}
