package wire

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestRoutingFieldsAreFoundOnlyInTheirPlaces(t *testing.T) {
	const raw = `{"params":{"arguments":{"id":1,"_meta":{"progressToken":2}},"_meta":{"progress\u0054oken":"t"}},` +
		"\r\n" + `"x":[{"id":3}],"\u0069d" : 4 ,"method":"tools\/call","jsonrpc":"2.0"}`
	messages, batch, err := Parse(nil, []byte("\ufeff "+raw+"\n"))
	if err != nil || batch {
		t.Fatal(batch, err)
	}
	m := &messages[0]
	if !m.IsRequest() || !m.Is("tools/call") {
		t.Error("the method was not read")
	}
	var line bytes.Buffer
	m.WriteLine(&line, Edit{m.ID, `"id"`}, Edit{m.Token, "99"}, Edit{m.Cancels, "absent"})
	if want := strings.NewReplacer(": 4", `: "id"`, `:"t"`, ":99", "\r\n", "  ").Replace(raw); line.String() != want {
		t.Errorf("got  %s\nwant %s", &line, want)
	}
}

func TestParseRefuses(t *testing.T) {
	const note = `{"jsonrpc":"2.0","method":"m"}`
	for text, want := range map[string]error{
		``:                                       ErrSyntax,
		note + note:                              ErrSyntax,
		strings.Repeat("[", 1<<20):               ErrSyntax,
		`7`:                                      ErrMessage,
		`[]`:                                     ErrMessage,
		`[` + note + `,1]`:                       ErrMessage,
		`{"jsonrpc":"1.0","method":"m"}`:         ErrMessage,
		`{"jsonrpc":"2.0","method":7}`:           ErrMessage,
		`{"jsonrpc":"2.0","id":1}`:               ErrMessage,
		`{"jsonrpc":"2.0","method":"m","id":{}}`: ErrMessage,
		`{"jsonrpc":"2.0","method":"m","id":1,"id":2}`:        ErrMessage,
		`{"jsonrpc":"2.0","method":"m","params":1}`:           ErrMessage,
		`[` + strings.Repeat(note+",", maxBatch) + note + `]`: ErrMessage,
	} {
		if _, _, err := Parse(nil, []byte(text)); !errors.Is(err, want) {
			t.Errorf("Parse(%.60s) = %v, want %v", text, err, want)
		}
	}
}

// The scanner must accept exactly what a full decoder does.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":-0.5e+3,"method":"m","params":{"_meta":{"progressToken":"\ud83d\"\\"}}}`,
		`[{"jsonrpc":"2.0","id":1,"result":[true,false,null]} , {"jsonrpc":"2.0","error":{"code":1}}]`,
		`"0123456\\01234\n\\\"]\t0123456789"`, `"0123456789é!#\u00eG"`, "\"0123456\x1f89abcdef\"", "\"\xff\xa2\xdc345678\"", `[01]`, `[1,]`, `{"a":1,}`, `1.`, `-`, `"\`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		valid := func(data []byte) bool {
			return jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		}
		if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxDepth || bytes.HasPrefix(data, []byte("\ufeff")) {
			return
		}
		messages, _, err := Parse(nil, data)
		if errors.Is(err, ErrSyntax) == valid(data) {
			t.Fatalf("Parse(%q) = %v", data, err)
		}
		for _, m := range messages {
			var line bytes.Buffer
			if m.WriteLine(&line, Edit{m.ID, "1"}, Edit{m.Token, "2"}); !valid(line.Bytes()) || bytes.ContainsAny(line.Bytes(), "\r\n") {
				t.Fatalf("%q became %q", m.Raw, &line)
			}
		}
	})
}
