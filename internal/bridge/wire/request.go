package wire

import (
	"bytes"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"

	"rea/internal/httpguard"
	"rea/internal/rpccode"
)

// The headers of MCP's HTTP transport.
const (
	SessionHeader = "Mcp-Session-Id"
	VersionHeader = "Mcp-Protocol-Version"
)

// firstStateless is the first revision without sessions.
const firstStateless = "2026-07-28"

// HasSessions reports whether version is a known revision that has sessions.
func HasSessions(version string) bool {
	switch version {
	case "2024-10-07", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25":
		return true
	}
	return false
}

// Request is an HTTP request to an MCP endpoint. Only a POST has messages.
type Request struct {
	Body      []byte
	Messages  []Message
	Batch     bool
	SessionID string
	Version   string // from the header
	Accept    httpguard.Accept
}

// Read reads and checks a request. The body goes into buf.
func Read(buf *bytes.Buffer, r *http.Request, maxBody int64) (*Request, *httpguard.Refusal) {
	q := &Request{SessionID: r.Header.Get(SessionHeader), Version: r.Header.Get(VersionHeader), Accept: httpguard.Accepts(r)}
	if r.Method != http.MethodPost {
		return q, nil
	}
	if refusal := httpguard.ReadBody(buf, r, maxBody); refusal != nil {
		return nil, refusal
	}
	var err error
	q.Body = buf.Bytes()
	switch q.Messages, q.Batch, err = Parse(nil, q.Body); {
	case errors.Is(err, ErrSyntax):
		return nil, httpguard.RPCError(http.StatusBadRequest, rpccode.Parse, "Parse error: body is not valid JSON")
	case err != nil && q.SessionID == "" && q.Version < firstStateless:
		return nil, httpguard.NoSessionID()
	case err != nil:
		return nil, httpguard.RPCError(http.StatusBadRequest, rpccode.InvalidRequest, "Invalid Request: body is "+err.Error())
	case !q.Accept.JSON && !q.Accept.Events:
		return nil, httpguard.NotAcceptable("application/json or text/event-stream")
	}
	return q, nil
}

// Calls reports whether the request is a single call of this method.
func (q *Request) Calls(method string) bool {
	return len(q.Messages) == 1 && q.Messages[0].IsRequest() && q.Messages[0].Is(method)
}

// HasCalls reports whether any message expects a reply.
func (q *Request) HasCalls() bool {
	for i := range q.Messages {
		if q.Messages[i].IsRequest() {
			return true
		}
	}
	return false
}

// Stateless reports whether the request belongs to the era without sessions.
func (q *Request) Stateless() bool {
	if len(q.Messages) > 0 {
		if m := &q.Messages[0]; m.IsRequest() && m.version.Present() && !HasSessions(string(m.text(m.version))) {
			return true
		}
	}
	return q.SessionID == "" && q.Version >= firstStateless && !q.Calls("initialize")
}

// CheckStateless makes the checks that the stateless revision leaves to the HTTP
// layer: the headers that mirror the body must agree with it.
func (q *Request) CheckStateless(h http.Header) *httpguard.Refusal {
	if len(q.Messages) == 0 {
		return httpguard.MethodNotAllowed("POST")
	}
	m := &q.Messages[0]
	refuse := func(code int, message string) *httpguard.Refusal {
		return httpguard.RPCError(http.StatusBadRequest, code, message)
	}
	version := m.text(m.version)
	switch {
	case q.Batch || m.IsReply():
		return refuse(rpccode.InvalidRequest, "Invalid Request: a stateless body is one request or notification")
	case !m.IsRequest():
		return nil
	case len(version) == 0:
		return refuse(rpccode.InvalidParams, "Invalid params: _meta lacks io.modelcontextprotocol/protocolVersion")
	case !mirrors(h[VersionHeader], version):
		return refuse(rpccode.HeaderMismatch, "Header mismatch: MCP-Protocol-Version must equal the version in _meta")
	case !mirrors(h["Mcp-Method"], m.text(m.method)):
		return refuse(rpccode.HeaderMismatch, "Header mismatch: Mcp-Method must equal the method in the body")
	case (m.Is("tools/call") || m.Is("prompts/get")) && !mirrors(h["Mcp-Name"], m.text(m.name)),
		m.Is("resources/read") && !mirrors(h["Mcp-Name"], m.text(m.uri)):
		return refuse(rpccode.HeaderMismatch, "Header mismatch: Mcp-Name must equal the name or URI in the body")
	}
	return nil
}

// Address puts the request's ID in a refusal, as the stateless revision asks.
func (q *Request) Address(refusal *httpguard.Refusal) *httpguard.Refusal {
	if refusal != nil && len(q.Messages) == 1 {
		refusal.ID = bytes.Clone(q.Messages[0].At(q.Messages[0].ID))
	}
	return refusal
}

// mirrors reports whether a header occurs once and holds want, plainly or in
// the protocol's Base64 wrapping.
func mirrors(values []string, want []byte) bool {
	if len(values) != 1 {
		return false
	}
	if rest, ok := strings.CutPrefix(values[0], "=?base64?"); ok {
		if encoded, ok := strings.CutSuffix(rest, "?="); ok {
			decoded, err := base64.StdEncoding.DecodeString(encoded)
			return err == nil && bytes.Equal(decoded, want)
		}
	}
	return values[0] == string(want)
}

// StatelessStatus returns the HTTP status that goes with a reply's error code.
func StatelessStatus(code int) int {
	switch code {
	case rpccode.NoMethod:
		return http.StatusNotFound
	case rpccode.InvalidParams, rpccode.HeaderMismatch, rpccode.MissingCapability, rpccode.Version:
		return http.StatusBadRequest
	}
	return http.StatusOK
}
