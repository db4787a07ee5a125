package model

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxStreamBytes bounds a response, and maxReplyBytes the text and the calls within it.
	maxStreamBytes = 256 << 20
	maxReplyBytes  = 4 << 20
	maxCalls       = 256

	cutByLength = "it reached the model's limit on length"
	cutByServer = "the connection broke"
	cutByCalls  = "it had too many calls"
)

// chunk is an event of a stream, or a whole reply.
type chunk struct {
	Error   jsontext.Value `json:"error"`
	Choices []struct {
		Delta   *delta `json:"delta"`
		Message *delta `json:"message"`
		Finish  string `json:"finish_reason"`
	} `json:"choices"`
	Usage struct {
		PromptTokens int `json:"prompt_tokens"`
	} `json:"usage"`
}

type delta struct {
	Content          jsontext.Value `json:"content"`
	Refusal          jsontext.Value `json:"refusal"`
	Reasoning        jsontext.Value `json:"reasoning"`
	ReasoningContent jsontext.Value `json:"reasoning_content"`
	Calls            []fragment     `json:"tool_calls"`
}

// fragment is a part of a call.
type fragment struct {
	Index    *int           `json:"index"`
	ID       jsontext.Value `json:"id"`
	Function struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
	} `json:"function"`
}

type partialCall struct {
	index     int
	id, name  string
	arguments []byte
}

// assembler joins chunks into a reply.
type assembler struct {
	onText, onThought func(string)

	text         strings.Builder
	calls        []*partialCall
	size         int
	promptTokens int
	begun, ended bool
	cut          string
}

// readReply reads server-sent events, or one JSON value, whatever the Content-Type says.
func readReply(body io.Reader, onText, onThought func(string)) (*Reply, error) {
	return readWithin(maxStreamBytes, body, onText, onThought)
}

func readWithin(limit int64, body io.Reader, onText, onThought func(string)) (*Reply, error) {
	a := &assembler{onText: onText, onThought: onThought}
	limited := &io.LimitedReader{R: body, N: limit}
	in := bufio.NewReader(limited)
	first, _, err := in.ReadRune()
	for err == nil && strings.ContainsRune("\ufeff \t\r\n", first) {
		first, _, err = in.ReadRune()
	}
	if err != nil && limited.N == 0 {
		return nil, &statusError{status: tooLong}
	} else if err != nil {
		return nil, &statusError{status: hungUp}
	}
	_ = in.UnreadRune() // one was just read
	if first == '{' {
		err = a.readWhole(in)
	} else {
		err = a.readEvents(in)
	}
	if limited.N == 0 {
		return nil, &statusError{status: tooLong}
	} else if err != nil {
		return nil, err
	}
	return a.reply(), nil
}

func (a *assembler) readWhole(in io.Reader) error {
	data, _ := io.ReadAll(io.LimitReader(in, 2*maxReplyBytes)) // a part is no JSON
	if err := a.take(data); err != nil {
		return err
	} else if !a.begun {
		return &statusError{status: unreadable, body: string(data[:min(len(data), maxErrorBytes)])}
	}
	a.ended = true
	return nil
}

func (a *assembler) readEvents(in io.Reader) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, 2*maxReplyBytes)
	var event, stray []byte
	for a.size <= maxReplyBytes && a.cut != cutByCalls && len(event) <= maxReplyBytes && lines.Scan() {
		line := lines.Bytes()
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch value = bytes.TrimSpace(value); {
		case string(field) == "error":
			return streamError(value)
		case string(field) == "data" && string(value) == "[DONE]":
			if a.ended, a.begun = true, true; len(event) > 0 {
				return a.take(event)
			}
			return nil
		case string(field) == "data":
			// Some servers leave no blank line between events, so a line of whole JSON is one.
			if len(event) > 0 || !jsontext.Value(value).IsValid(lenient()) {
				event = append(event, value...)
			} else if err := a.take(value); err != nil {
				return err
			}
		case len(line) == 0 && len(event) > 0:
			if err := a.take(event); err != nil {
				return err
			}
			event = event[:0]
		case len(field) > 0 && len(stray) < maxErrorBytes:
			stray = append(append(stray, line...), ' ')
		}
	}
	if !a.begun && len(stray) > 0 {
		return &statusError{status: unreadable, body: string(stray)}
	} else if !a.begun {
		return &statusError{status: hungUp}
	}
	return nil
}

func (a *assembler) take(data []byte) error {
	var c chunk
	if err := json.Unmarshal(data, &c, lenient()); err != nil {
		a.cut = "a part of it could not be read"
		return nil
	}
	if kind := c.Error.Kind(); kind == '{' || kind == '"' {
		return streamError(data)
	}
	a.promptTokens = max(a.promptTokens, c.Usage.PromptTokens)
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	a.begun, a.ended = true, a.ended || choice.Finish != ""
	switch choice.Finish {
	case "length", "max_tokens", "model_length":
		a.cut = cutByLength
	case "content_filter", "error", "abort":
		a.cut = "the server stopped it (" + choice.Finish + ")"
	}
	if d := cmp.Or(choice.Delta, choice.Message); d != nil {
		a.add(d, choice.Delta == nil)
	}
	return nil
}

func (a *assembler) add(d *delta, whole bool) {
	if thought := cmp.Or(textOf(d.ReasoningContent), textOf(d.Reasoning)); thought != "" {
		a.onThought(thought)
	}
	if text := textOf(d.Content) + textOf(d.Refusal); text != "" {
		a.size += len(text)
		a.text.WriteString(text)
		a.onText(text)
	}
	for _, f := range d.Calls {
		call := a.callFor(f, whole)
		if call == nil {
			a.cut = cutByCalls
			return
		}
		arguments := textOf(f.Function.Arguments)
		if kind := f.Function.Arguments.Kind(); kind != '"' && kind != 'n' {
			arguments = string(f.Function.Arguments) // some servers do not quote them
		}
		if f.Function.Name != call.name { // some repeat it
			call.name += f.Function.Name
		}
		call.id, call.arguments = cmp.Or(call.id, textOf(f.ID)), append(call.arguments, arguments...)
		a.size += len(f.Function.Name) + len(arguments)
	}
}

// callFor returns the call that a fragment belongs to. Fragments are keyed by index, but some
// servers give none, or 0 to every call. Then a name begins a new one, if it has a new id or the last is complete.
func (a *assembler) callFor(f fragment, whole bool) *partialCall {
	id := textOf(f.ID)
	for i := len(a.calls) - 1; i >= 0 && !whole; i-- {
		call := a.calls[i]
		if f.Index != nil && *f.Index != call.index || f.Index == nil && id != "" && id != call.id {
			continue
		}
		another := f.Function.Name != "" && call.name != "" && (id != "" && call.id != "" && id != call.id || id == "" && jsontext.Value(call.arguments).IsValid())
		if !another {
			return call
		}
		break
	}
	if len(a.calls) == maxCalls {
		return nil
	}
	call := &partialCall{index: len(a.calls)}
	if f.Index != nil {
		call.index = *f.Index
	}
	a.calls = append(a.calls, call)
	return call
}

// textOf reads a string, or a list of parts that have text.
func textOf(value jsontext.Value) (text string) {
	var parts []struct {
		Text string `json:"text"`
	}
	// Any other value holds no text.
	if value.Kind() == '"' {
		_ = json.Unmarshal(value, &text, lenient())
	} else if value.Kind() == '[' {
		_ = json.Unmarshal(value, &parts, lenient())
	}
	var joined strings.Builder
	for _, part := range parts {
		joined.WriteString(part.Text)
	}
	return text + joined.String()
}

func (a *assembler) reply() *Reply {
	r := &Reply{Text: a.text.String(), Cut: a.cut, PromptTokens: a.promptTokens}
	if a.size > maxReplyBytes {
		r.Cut = "it was far too long"
	} else if !a.ended {
		r.Cut = cmp.Or(a.cut, cutByServer)
	}
	slices.SortStableFunc(a.calls, func(x, y *partialCall) int { return cmp.Compare(x.index, y.index) })
	for _, call := range a.calls {
		r.Calls = append(r.Calls, Call{call.id, call.name, string(call.arguments)})
	}
	return r
}
