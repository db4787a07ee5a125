// Package wire reads just enough of a JSON-RPC message to route it, and leaves
// its bytes as they came.
package wire

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// maxBatch bounds the messages of one JSON array.
const maxBatch = 256

// The ways in which [Parse] fails.
var (
	ErrSyntax  = errors.New("not valid JSON")
	ErrMessage = errors.New("not a JSON-RPC 2.0 message, or a batch of 1 to 256")
)

// Span is where a value lies in a message. The zero Span is an absent value.
type Span struct{ Start, End int }

// Present reports whether the message has the value.
func (s Span) Present() bool { return s.End > 0 }

// Message is one JSON-RPC message and the places of its routing fields.
type Message struct {
	Raw []byte

	ID           Span
	Token        Span // under which a request asks for progress
	ProgressOf   Span // the token in a progress notification
	Cancels      Span // the request that a cancellation names
	Subscription Span // the subscriptions/listen request that this belongs to
	LogLevel     Span // present if a stateless request asks for log messages

	// What the host reads. A relay leaves these alone.
	Meta, Arguments, ResultType, IsError Span

	jsonrpc, method, params, result, failure Span
	name, uri, version, negotiated, code     Span
	ambiguous                                bool // a routing field occurs twice
	multiline                                bool
}

// place names the objects that hold routing fields.
type place uint8

const (
	elsewhere place = iota
	envelope
	inParams
	inMeta
	inResult
	inResultMeta
	inError
)

// field returns where to note the member called key, and the place inside it.
func (m *Message) field(in place, key []byte) (*Span, place) {
	switch in {
	case envelope:
		switch string(key) {
		case "jsonrpc":
			return &m.jsonrpc, elsewhere
		case "id":
			return &m.ID, elsewhere
		case "method":
			return &m.method, elsewhere
		case "params":
			return &m.params, inParams
		case "result":
			return &m.result, inResult
		case "error":
			return &m.failure, inError
		}
	case inParams:
		switch string(key) {
		case "_meta":
			return &m.Meta, inMeta
		case "arguments":
			return &m.Arguments, elsewhere
		case "name":
			return &m.name, elsewhere
		case "uri":
			return &m.uri, elsewhere
		case "progressToken":
			return &m.ProgressOf, elsewhere
		case "requestId":
			return &m.Cancels, elsewhere
		}
	case inMeta, inResultMeta:
		return m.metaField(in, key), elsewhere
	case inResult:
		switch string(key) {
		case "_meta":
			return nil, inResultMeta
		case "resultType":
			return &m.ResultType, elsewhere
		case "isError":
			return &m.IsError, elsewhere
		case "protocolVersion":
			return &m.negotiated, elsewhere
		}
	case inError:
		if string(key) == "code" {
			return &m.code, elsewhere
		}
	}
	return nil, elsewhere
}

func (m *Message) metaField(in place, key []byte) *Span {
	switch {
	case string(key) == "io.modelcontextprotocol/subscriptionId":
		return &m.Subscription
	case in == inResultMeta:
		return nil
	case string(key) == "progressToken":
		return &m.Token
	case string(key) == "io.modelcontextprotocol/protocolVersion":
		return &m.version
	case string(key) == "io.modelcontextprotocol/logLevel":
		return &m.LogLevel
	}
	return nil
}

// Parse appends to messages the one message in data, or each of a batch. They
// point into data.
func Parse(messages []Message, data []byte) (_ []Message, batch bool, err error) {
	data = bytes.Trim(bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")), " \t\r\n")
	first := len(messages)
	messages = append(messages, Message{Raw: data})
	s := scanner{data: data, msg: &messages[first]}
	if s.value(0, envelope) != len(data) {
		return nil, false, ErrSyntax
	}
	if batch = data[0] == '['; batch {
		messages = split(messages[:first], data)
	}
	if n := len(messages) - first; n == 0 || n > maxBatch {
		return nil, false, ErrMessage
	}
	for i := first; i < len(messages); i++ {
		if !messages[i].valid() {
			return nil, false, ErrMessage
		}
	}
	return messages, batch, nil
}

// BrokenReplyTo returns the [Message.Key] of the ID in a reply that [Parse]
// refuses, or "" if the ID does not come before the fault.
func BrokenReplyTo(data []byte) string {
	m := Message{Raw: data}
	s := scanner{data: data, msg: &m}
	s.value(s.space(0), envelope)
	if !m.jsonrpc.Present() || !m.ID.Present() || m.method.Present() {
		return ""
	}
	return m.Key(m.ID)
}

// split appends the elements of a valid array, and stops once there are too many.
func split(messages []Message, array []byte) []Message {
	rest := array[1 : len(array)-1]
	for range maxBatch + 1 {
		if rest = bytes.TrimLeft(rest, " \t\r\n,"); len(rest) == 0 {
			break
		}
		var m Message
		s := scanner{data: rest, msg: &m}
		end := s.value(0, envelope)
		m.Raw, rest = rest[:end], rest[end:]
		messages = append(messages, m)
	}
	return messages
}

func (m *Message) valid() bool {
	if m.ambiguous || string(m.text(m.jsonrpc)) != "2.0" {
		return false
	}
	id := m.kind(m.ID)
	usableID := id == '"' || id == '-' || id-'0' <= 9
	if !m.method.Present() {
		return usableID && m.result.Present() || m.Failed() && (usableID || id == 'n' || id == 0)
	}
	params := m.kind(m.params)
	return len(m.text(m.method)) > 0 && (usableID || id == 0) && (params == 0 || params == '{' || params == '[' || params == 'n')
}

// kind returns a value's first byte, or 0 if it is absent.
func (m *Message) kind(s Span) byte {
	if !s.Present() {
		return 0
	}
	return m.Raw[s.Start]
}

// text returns the content of a string, and nil for any other value.
func (m *Message) text(s Span) []byte {
	if m.kind(s) != '"' {
		return nil
	}
	return unquote(m.At(s))
}

func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // invalid UTF-8 is replaced
	return text
}

// At returns a value as it was written.
func (m *Message) At(s Span) []byte { return m.Raw[s.Start:s.End] }

// Key returns a value that names a request, in the spelling that peers agree on.
func (m *Message) Key(s Span) string {
	if value := m.At(s); bytes.IndexByte(value, '\\') < 0 {
		return string(value)
	}
	return `"` + string(m.text(s)) + `"`
}

// Is reports whether the message is a request or notification of this method.
func (m *Message) Is(method string) bool { return string(m.text(m.method)) == method }

// IsRequest reports whether the message expects a reply.
func (m *Message) IsRequest() bool { return m.method.Present() && m.ID.Present() }

// IsReply reports whether the message is a result or an error.
func (m *Message) IsReply() bool { return !m.method.Present() }

// Failed reports whether the message is an error.
func (m *Message) Failed() bool { return m.kind(m.failure) == '{' }

// Code returns an error's code, or 0.
func (m *Message) Code() int {
	if !m.code.Present() {
		return 0
	}
	code, _ := strconv.Atoi(string(m.At(m.code)))
	return code
}

// Negotiated returns the protocol version in a result of initialize.
func (m *Message) Negotiated() string { return string(m.text(m.negotiated)) }

// Edit replaces one value of a message. It is ignored if the value is absent.
type Edit struct {
	At   Span
	With string
}

// WriteLine writes the message with the edits made, and with a space for each
// line break, which valid JSON has only between tokens.
func (m *Message) WriteLine(buf *bytes.Buffer, edits ...Edit) {
	slices.SortFunc(edits, func(a, b Edit) int { return a.At.Start - b.At.Start })
	buf.Grow(len(m.Raw) + 64)
	start, from := buf.Len(), 0
	for _, e := range edits {
		if e.At.Present() {
			buf.Write(m.Raw[from:e.At.Start])
			buf.WriteString(e.With)
			from = e.At.End
		}
	}
	buf.Write(m.Raw[from:])
	if !m.multiline {
		return
	}
	for _, lineBreak := range [...]byte{'\n', '\r'} {
		rest := buf.Bytes()[start:]
		for i := bytes.IndexByte(rest, lineBreak); i >= 0; i = bytes.IndexByte(rest, lineBreak) {
			rest[i], rest = ' ', rest[i+1:]
		}
	}
}
