package rpc

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
	"unicode/utf8"
)

// FuzzWith holds reading and editing raw JSON to what a full decoder makes of it.
func FuzzWith(f *testing.F) {
	f.Add([]byte(` { "a" : [1, {"b":"}"}] ,`+"\r\n"+`"\u0061":null, "_meta":{}}`), "a")
	f.Add([]byte(`{"\"":"\\","":-1e5}`), "new")
	f.Add([]byte(`{"a":`), "")
	f.Fuzz(func(t *testing.T, object []byte, name string) {
		found, edited := Get(object, name), With(object, name, []byte("7"))
		var want, got map[string]json.RawMessage
		if json.Unmarshal(object, &want) != nil || want == nil || !utf8.Valid(object) || !utf8.ValidString(name) || bytes.Count(object, []byte("["))+bytes.Count(object, []byte("{")) > 100 {
			return
		}
		if !bytes.Equal(found, want[name]) {
			t.Errorf("%q in %s is %s, want %s", name, object, found, want[name])
		}
		want[name] = []byte("7")
		if err := json.Unmarshal(edited, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s became %s: %v", object, edited, err)
		}
	})
}
