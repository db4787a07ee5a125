package model

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

func events(deltas ...string) string {
	var out strings.Builder
	for _, d := range deltas {
		fmt.Fprintf(&out, "data: {\"choices\":[{\"delta\":{%s}}]}\n\n", d)
	}
	return out.String()
}

func finish(reason string) string {
	return `data: {"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}` + "\n\n"
}

const done = "data: [DONE]\n\n"

func streams() map[string]struct {
	body string
	want Reply
} {
	hello, begun := events(`"content":"Hé"`, `"content":"llo"`), events(`"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\":"}}]`)
	two := []Call{{"a", "f", `{"x":1}`}, {"b", "g", `{}`}}
	return map[string]struct {
		body string
		want Reply
	}{
		"text":                     {hello + finish("stop") + `data: {"choices":[],"usage":{"prompt_tokens":7}}` + "\n\n" + done, Reply{Text: "Héllo", PromptTokens: 7}},
		"no finish_reason":         {hello + done, Reply{Text: "Héllo"}},
		"no DONE":                  {hello + finish("stop"), Reply{Text: "Héllo"}},
		"CRLF, a mark, comments":   {"\ufeff: ping\r\n\r\nevent: message\r\n" + strings.ReplaceAll(hello+done, "\n", "\r\n"), Reply{Text: "Héllo"}},
		"no blank lines or spaces": {strings.NewReplacer("\n\n", "\n", "data: ", "data:").Replace(hello + done), Reply{Text: "Héllo"}},
		"an event in two lines":    {"data: {\"choices\":[{\"delta\":{\"content\":\"a\"}\ndata: }]}\n\n" + done, Reply{Text: "a"}},
		"thoughts and nulls":       {events(`"reasoning_content":"hm","content":null,"tool_calls":null`, `"content":[{"type":"text","text":"a"}]`) + done, Reply{Text: "a"}},
		"interleaved fragments": {begun + events(`"tool_calls":[{"index":1,"id":"b","function":{"name":"g","arguments":"{"}}]`,
			`"tool_calls":[{"index":0,"function":{"arguments":"1}"}},{"index":1,"id":null,"function":{"name":null,"arguments":"}"}}]`) + finish("tool_calls"), Reply{Calls: two}},
		"the second begins first": {events(`"tool_calls":[{"index":1,"id":"b","function":{"name":"g","arguments":"{}"}}]`) + begun +
			events(`"tool_calls":[{"index":0,"function":{"arguments":"1}"}}]`) + done, Reply{Calls: two}},
		"every index is 0":       {begun + events(`"tool_calls":[{"index":0,"function":{"arguments":"1}"}}]`, `"tool_calls":[{"index":0,"id":"b","function":{"name":"g","arguments":"{}"}}]`) + done, Reply{Calls: two}},
		"no index, and objects":  {events(`"tool_calls":[{"id":"a","function":{"name":"f","arguments":{"x":1}}},{"id":"b","function":{"name":"g","arguments":{}}}]`) + done, Reply{Calls: two}},
		"a repeated name and id": {begun + events(`"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"1}"}}]`) + done, Reply{Calls: two[:1]}},
		"a name in fragments":    {events(`"tool_calls":[{"index":3,"function":{"name":"op"}}]`, `"tool_calls":[{"index":3,"function":{"name":"en"}}]`) + done, Reply{Calls: []Call{{Name: "open"}}}},
		"length":                 {begun + finish("length") + done, Reply{Calls: []Call{{"a", "f", `{"x":`}}, Cut: cutByLength}},
		"a broken connection":    {hello + `data: {"choi`, Reply{Text: "Héllo", Cut: cutByServer}},
		"a damaged event":        {hello + "data: {oops}\n\n" + finish("stop") + done, Reply{Text: "Héllo", Cut: "a part of it could not be read"}},
		"plain JSON": {` {"choices":[{"message":{"content":"a","tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\":1}"}},` + "\n" +
			`{"index":0,"id":"b","function":{"name":"g","arguments":"{}"}}]}}]}`, Reply{Text: "a", Calls: two}},
		"plain JSON, cut": {`{"choices":[{"message":{"content":"a"},"finish_reason":"length"}]}`, Reply{Text: "a", Cut: cutByLength}},
	}
}

func TestEveryServersStreamIsRead(t *testing.T) {
	for name, c := range streams() {
		var heard string
		got, err := readReply(iotest.OneByteReader(strings.NewReader(c.body)), func(text string) { heard += text }, func(string) {})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(c.want, *got); diff != "" || heard != got.Text {
			t.Errorf("%s: heard %q, and\n%s", name, heard, diff)
		}
	}
}

func TestWhatIsNoReplyIsAnError(t *testing.T) {
	for body, want := range map[string]int{
		"": hungUp, ": ping\n\n": hungUp, "<html>Hello</html>": unreadable, `{"status":"ok"}`: unreadable, `{"choices":[{"mess`: unreadable,
		`{"error":"no"}`: 500, events(`"content":"a"`) + `data: {"error":{"code":503}}` + "\n\n": 503, `error: {"code":400,"message":"no"}`: 400,
	} {
		_, err := readReply(strings.NewReader(body), func(string) {}, func(string) {})
		if refused, ok := errors.AsType[*statusError](err); !ok || refused.status != want {
			t.Errorf("%q gives %v, not %d", body, err, want)
		}
	}
}

type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestAnEndlessReplyIsCut(t *testing.T) {
	for _, delta := range []string{`"content":"` + strings.Repeat("a", 3000) + `"`, `"tool_calls":[{"function":{"name":"f","arguments":"{\"a\":\"` + strings.Repeat("a", 3000) + `\"}"}}]`} {
		got, err := readReply(endless(events(delta)), func(string) {}, func(string) {})
		if err != nil || got.Cut == "" || len(got.Text) > 2*maxReplyBytes || len(got.Calls) > maxCalls {
			t.Errorf("%.40s without end: %v", delta, err)
		}
	}
}

func TestAStreamPastItsLimitIsNoHangUp(t *testing.T) {
	for _, padding := range []string{"\n", " ", ": keep-alive\n", events(`"reasoning":"hm"`)} {
		_, err := readWithin(64<<10, endless(padding), func(string) {}, func(string) {})
		if refused, ok := errors.AsType[*statusError](err); !ok || refused.status != tooLong || refused.attempts() != 1 {
			t.Errorf("%q without end: %#v", padding, err)
		}
	}
}

func FuzzReply(f *testing.F) {
	for _, c := range streams() {
		f.Add(c.body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		var heard strings.Builder
		whole, err := readReply(strings.NewReader(body), func(text string) { heard.WriteString(text) }, func(string) {})
		if refused, ok := errors.AsType[*statusError](err); ok {
			if overflow := refused.overflow(); overflow != nil && (overflow.Context < 0 || overflow.PromptTokens < 0) {
				t.Errorf("the overflow is %+v", overflow)
			}
			return
		} else if err != nil {
			t.Fatal(err)
		}
		split, err := readReply(iotest.OneByteReader(strings.NewReader(body)), func(string) {}, func(string) {})
		if err != nil || !cmp.Equal(whole, split) || heard.String() != whole.Text || len(whole.Calls) > maxCalls {
			t.Errorf("whole it is %+v, and byte by byte %+v, %v", whole, split, err)
		}
	})
}
