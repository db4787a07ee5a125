// Package rpc builds and edits JSON-RPC messages as bytes, so that a value which
// passes through the host is never decoded and encoded again.
package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/bridge/wire"
	"rea/internal/rpccode"
)

// The newest protocol revision with sessions, and the one without.
const (
	SessionVersion   = "2025-11-25"
	StatelessVersion = "2026-07-28"
)

// MetaPrefix begins the _meta keys that belong to one hop of the protocol.
const MetaPrefix = "io.modelcontextprotocol/"

// Peer is the party that a server's notifications and requests go to. The
// parameters are valid only until the method returns.
type Peer interface {
	Notify(method string, params []byte)
	Ask(ctx context.Context, method string, params []byte) (result []byte, err error)
}

// Error is a JSON-RPC error.
type Error struct {
	Code    int
	Message string
	Data    []byte // JSON, or nil
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// AsError gives any error a code.
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return &Error{Code: e.Code, Message: err.Error(), Data: e.Data}
	}
	if errors.Is(err, context.Canceled) {
		return Errorf(rpccode.Cancelled, "Request cancelled")
	}
	return Errorf(rpccode.Server, "%v", err)
}

// ErrorOf copies the error out of a failed reply.
func ErrorOf(m *wire.Message) *Error {
	return &Error{Code: m.Code(), Message: Text(m.Failure(), "message"), Data: bytes.Clone(Get(m.Failure(), "data"))}
}

// Quote returns text as a JSON string.
func Quote(text string) []byte { return AppendQuote(make([]byte, 0, len(text)+2), text) }

// AppendQuote appends text as a JSON string.
func AppendQuote(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // invalid UTF-8 is replaced
	return dst
}

// Get follows a path of member names, and returns nil if it leads nowhere.
func Get(value []byte, path ...string) []byte {
	for _, want := range path {
		var found []byte
		for name, member := range wire.Members(value) {
			if string(name) == want {
				found = member
			}
		}
		value = found
	}
	return value
}

// Text is [Get] for a string.
func Text(value []byte, path ...string) string { return wire.Text(Get(value, path...)) }

// True is [Get] for a boolean.
func True(value []byte, path ...string) bool { return string(Get(value, path...)) == "true" }

// IsObject reports whether a value is an object.
func IsObject(value []byte) bool { return len(value) > 0 && value[0] == '{' }

// Object is a JSON object, complete after every step. The zero Object is built on, not sent.
type Object []byte

// Add appends a member, unless its value is empty.
func (o Object) Add(name string, value []byte) Object {
	if len(value) == 0 {
		return o
	}
	if len(o) <= len("{}") {
		o = append(make(Object, 0, len(name)+len(value)+64), '{')
	} else {
		o[len(o)-1] = ','
	}
	return append(append(append(AppendQuote(o, name), ':'), value...), '}')
}

// AddText appends a string member.
func (o Object) AddText(name, text string) Object { return o.Add(name, Quote(text)) }

// With returns a copy of an object in which a member is replaced, added or, if
// value is nil, removed.
func With(object []byte, name string, value []byte) Object {
	out := Object("{}")
	for key, old := range wire.Members(object) {
		if string(key) == name {
			old, value = value, nil
		}
		out = out.Add(string(key), old)
	}
	return out.Add(name, value)
}

// Array joins values.
func Array(values ...[]byte) []byte {
	return append(append([]byte{'['}, bytes.Join(values, []byte{','})...), ']')
}

func envelope(id []byte) Object { return Object(`{"jsonrpc":"2.0"}`).Add("id", id) }

// Request returns a request, or a notification if id is nil.
func Request(id []byte, method string, params []byte) []byte {
	return Flatten(envelope(id).AddText("method", method).Add("params", params))
}

// Reply returns the reply that carries a result or, if err is not nil, that error.
func Reply(id, result []byte, err error) []byte {
	if len(id) == 0 {
		id = []byte("null")
	}
	if err == nil {
		return Flatten(envelope(id).Add("result", result))
	}
	e := AsError(err)
	return Flatten(envelope(id).Add("error", Object{}.Add("code", []byte(strconv.Itoa(e.Code))).AddText("message", e.Message).Add("data", e.Data)))
}

// Flatten puts JSON on one line, in place: it has line breaks only between tokens.
func Flatten(data []byte) []byte {
	for _, lineBreak := range [...]byte{'\n', '\r'} {
		rest := data
		for i := bytes.IndexByte(rest, lineBreak); i >= 0; i = bytes.IndexByte(rest, lineBreak) {
			rest[i], rest = ' ', rest[i+1:]
		}
	}
	return data
}

// Result is the result of a request.
type Result struct {
	JSON    []byte
	Type    string // its resultType, if it has one
	IsError bool   // a tool says that it failed

	buf *bytes.Buffer
}

// ResultOf copies the result out of a reply.
func ResultOf(m *wire.Message) Result {
	buf := wire.NewBuffer()
	buf.Write(m.Result())
	return Result{JSON: buf.Bytes(), Type: wire.Text(m.At(m.ResultType)), IsError: string(m.At(m.IsError)) == "true", buf: buf}
}

// Release lets the memory be used again. Calling it is optional.
func (r Result) Release() { wire.Recycle(r.buf) }

// TextResult returns a tool's result of one text.
func TextResult(text string, isError bool) Result {
	result := Object{}.Add("content", Array(Object(`{"type":"text"}`).AddText("text", text)))
	if isError {
		result = result.Add("isError", []byte("true"))
	}
	return Result{JSON: result, IsError: isError}
}
