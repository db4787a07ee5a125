package agent

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/host/rpc"
	"rea/internal/model"
	"rea/internal/native/fixture"
	"rea/internal/tool"
	"rea/test/modeltest"
)

const messages = 400

// wordy builds a program whose main, and whose list of strings, are each several contexts long.
func wordy(t *testing.T) string {
	source := "int puts(const char *);\nint main(void) {\n"
	for i := range messages {
		source += fmt.Sprintf("puts(\"message %d, which says a little more than it must\");\n", i)
	}
	return fixture.Build(t, fixture.ELFx64, source+"}\n")
}

func TestALongResultIsShortenedAndCanBeReadToItsEnd(t *testing.T) {
	program := wordy(t)
	for name, arguments := range map[string]string{"procedure_pseudo_code": `{"procedure":"main"}`, "search_strings": `{"pattern":"message ","limit":1000}`} {
		var seen strings.Builder
		server := modeltest.Options{Context: 8192}.Serve(t, func(r modeltest.Request) modeltest.Reply {
			if len(r.Said("tool")) == 0 {
				return modeltest.Calling(name, arguments)
			}
			result := []byte(r.Last())
			seen.Write(result)
			for _, gap := range tool.Elements(rpc.Get(result, "left_out")) {
				return modeltest.Calling(readResult, string(rpc.With(gap, "total", nil).AddText("id", rpc.Text(result, "evidence_id"))))
			}
			return modeltest.Cite("Done")(r)
		})
		answer := newRig(t).ask(server, Options{}, program)
		for i := range messages {
			if n := strings.Count(seen.String(), fmt.Sprintf("message %d,", i)); n != 1 {
				t.Fatalf("%s showed message %d %d times", name, i, n)
			}
		}
		if len(server.Requests()) < 4 || server.Overflows() > 0 || answer.Citations[0].Operation != name {
			t.Errorf("%s took %d requests and %d overflows, for %+v", name, len(server.Requests()), server.Overflows(), answer)
		}
	}
}

func TestALongConversationStaysWithinASmallContext(t *testing.T) {
	program := wordy(t)
	for name, c := range map[string]struct {
		server    modeltest.Options
		overflows int
	}{
		"4k":                              {modeltest.Options{Context: 4096}, 0},
		"8k":                              {modeltest.Options{Context: 8192}, 0},
		"4k, kept secret as by Ollama":    {modeltest.Options{Context: 4096, NoModels: true}, 0},
		"2k, learnt from the first error": {modeltest.Options{Context: 2048, NoModels: true}, 1},
	} {
		const questions, turns = 3, 12
		question, turn := "", 0
		server := c.server.Serve(t, func(r modeltest.Request) modeltest.Reply {
			if !strings.HasPrefix(r.System(), systemPrompt) || !strings.Contains(fmt.Sprint(r.Said("user")), question+"\n\nFiles:\n"+program) {
				t.Errorf("%s: the prompt or the question is lost: %s", name, r.Body)
			}
			if turn++; turn%turns == 0 {
				return modeltest.Cite(strings.Repeat("A long answer. ", 100))(r)
			} else if turn%turns > 1 && !strings.Contains(r.Last(), "message ") {
				t.Errorf("%s: the newest result is lost: %s", name, r.Last())
			}
			reply := modeltest.Calling("search_strings", map[string]any{"pattern": "message ", "offset": turn})
			reply.Text = strings.Repeat("I plan to look. ", turn*3)
			return reply
		})
		r := newRig(t)
		a := r.open(server, Options{})
		for i := range questions {
			question = fmt.Sprintf("Question %d?", i)
			if answer, err := a.Ask(t.Context(), question, program); err != nil || len(answer.Citations) != 1 || !answer.Citations[0].Exists {
				t.Fatalf("%s: %+v, %v", name, answer, err)
			}
		}
		requests := server.Requests()
		if last := requests[len(requests)-1]; server.Overflows() != c.overflows || !strings.Contains(last.Body, "Earlier steps were dropped") || !strings.Contains(fmt.Sprint(r.notices), "compacting") {
			t.Errorf("%s: %d overflows, with the notices %q", name, server.Overflows(), r.notices)
		}
	}
}

func TestAnOverflowWithNoNumbersMakesTheRequestSmaller(t *testing.T) {
	full := modeltest.Send(modeltest.Reply{Status: 400, Body: `{"error":{"type":"exceed_context_size_error"}}`})
	server := modeltest.Start(t, modeltest.Call("list_strings", "{}"), full, full, modeltest.Cite("Done"))
	r := newRig(t)
	r.ask(server, Options{}, wordy(t))
	if sent := server.Requests(); sent[2].Tokens() >= sent[1].Tokens() || sent[3].Tokens() >= sent[2].Tokens() {
		t.Errorf("the sizes were %d, %d and %d", sent[1].Tokens(), sent[2].Tokens(), sent[3].Tokens())
	}
	if _, err := r.open(modeltest.Serve(t, full), Options{}).Ask(t.Context(), "Go."); !strings.Contains(fmt.Sprint(err), "does not fit") {
		t.Errorf("with no room at all: %v", err)
	}
}

func TestALongQuestionCanBeReadOn(t *testing.T) {
	r := newRig(t)
	server := modeltest.Options{Context: 4096}.Start(t, after(t, `"id":"r0"`, modeltest.Call(readResult, `{"id":"r0","part":"text","offset":"49990"}`)), after(t, "Why?", modeltest.Say("So.")))
	if _, err := r.open(server, Options{}).Ask(t.Context(), strings.Repeat("word ", 10000)+"Why?"); err != nil || !strings.Contains(fmt.Sprint(r.notices), "too long") {
		t.Errorf("%v, with the notices %q", err, r.notices)
	}
}

func FuzzShorten(f *testing.F) {
	f.Add([]byte(`{"a":[{"b":"one\ntwo é"},2,[3,4]],"c.d":"`+strings.Repeat("text ", 50)+`","e":{"f":null}}`), uint8(30), "a.0.b", 1)
	f.Fuzz(func(t *testing.T, data []byte, limit uint8, part string, offset int) {
		whole := tool.Object{{Name: resultKey, Value: data}}.Value()
		if whole.Format() != nil {
			return
		}
		shown, gaps := within(whole, int(limit), nil)
		if !shown.IsValid() || shown.Kind() != '{' || len(gaps) == 0 && string(shown) != string(whole) || model.Tokens(string(whole)) > 2*len(whole) {
			t.Fatalf("%s became %s, with the gaps %v", whole, shown, gaps)
		}
		if value, _, err := partOf(whole, part); err == nil && offset >= 0 {
			if rest, _, err := from(value, offset); err == nil && !rest.IsValid() {
				t.Fatalf("from %d, %s is %s", offset, value, rest)
			}
		}
	})
}

func FuzzCall(f *testing.F) {
	for _, arguments := range []string{`{"a": [1, "é"]}`, `{"a":`, `null`, ``, `"{}"`, `{"a":1,"a":2}`, "{\"a\":\"\xff\"}"} {
		f.Add("call_1", "xrefs", arguments, "")
	}
	f.Fuzz(func(t *testing.T, id, name, arguments, cut string) {
		call := readCall(model.Call{ID: id, Name: name, Arguments: arguments}, cut)
		if _, err := tool.Marshal(call); err != nil || call.Arguments.Kind() != '{' || !call.Arguments.IsValid() || call.Tool == "" || len(call.Tool) > 64 {
			t.Fatalf("%+v cannot be sent back: %v", call, err)
		}
		if given := strings.TrimSpace(arguments); call.Fault == "" && (cut != "" || given != "" && !jsontext.Value(given).IsValid()) {
			t.Fatalf("%q would be run", arguments)
		}
		none := func(string) (string, bool) { return "", false }
		if marked := markCitations(arguments, none); len(marked) < len(strings.ReplaceAll(arguments, `\`, "")) {
			t.Fatalf("%q lost text as %q", arguments, marked)
		}
	})
}
