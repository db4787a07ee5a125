package httpguard

import (
	"net/http"
	"strconv"
	"time"

	"rea/internal/rpccode"

	"github.com/go-json-experiment/json/jsontext"
)

// lingerTime is how long a refused request may go on sending. The server takes
// at most 256 KiB in that time, so that closing does not reset the connection
// before the client has read the answer.
const lingerTime = time.Second

// Refusal is an answer that a listener gives in place of the server behind it.
type Refusal struct {
	Status  int
	Code    int // of JSON-RPC; 0 for a plain {"error": Message}
	Message string
	ID      []byte // the request's, as JSON, if it is known
	Allow   string // the methods to name with status 405
}

// RPCError returns a refusal whose body is a JSON-RPC error.
func RPCError(status, code int, message string) *Refusal {
	return &Refusal{Status: status, Code: code, Message: message}
}

// PlainError returns a refusal whose body is {"error": message}.
func PlainError(status int, message string) *Refusal {
	return &Refusal{Status: status, Message: message}
}

// Preflight is the whole answer to a CORS preflight.
func Preflight() *Refusal { return &Refusal{Status: http.StatusNoContent} }

// Unauthorized refuses a missing or wrong token.
func Unauthorized() *Refusal { return PlainError(http.StatusUnauthorized, "unauthorized") }

// NotFound refuses an unknown path.
func NotFound() *Refusal { return PlainError(http.StatusNotFound, "not found") }

// NoSessionID refuses a request that needs a session and names none.
func NoSessionID() *Refusal {
	return RPCError(http.StatusBadRequest, rpccode.InvalidRequest, "Bad Request: no session ID; send initialize first")
}

// SessionNotFound refuses an unknown or ended session.
func SessionNotFound() *Refusal {
	return RPCError(http.StatusNotFound, rpccode.NoSession, "Session not found")
}

// MethodNotAllowed refuses an HTTP method, and names those that would do.
func MethodNotAllowed(allow string) *Refusal {
	return &Refusal{Status: http.StatusMethodNotAllowed, Code: rpccode.Server, Message: "Method not allowed", Allow: allow}
}

// ShuttingDown refuses a request that arrives during shutdown.
func ShuttingDown() *Refusal {
	return RPCError(http.StatusServiceUnavailable, rpccode.Server, "The server is shutting down")
}

// Internal hides an unexpected error, whose cause belongs in the log.
func Internal() *Refusal {
	return RPCError(http.StatusInternalServerError, rpccode.Server, "Internal error")
}

// Write sends the refusal. If the request's body is still unread, it stays so,
// and the connection closes.
func (f *Refusal) Write(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	if r.Body != http.NoBody {
		h.Set("Connection", "close")
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(lingerTime))
	}
	switch f.Status {
	case http.StatusNoContent:
		w.WriteHeader(f.Status)
		return
	case http.StatusUnauthorized:
		h.Set("WWW-Authenticate", `Bearer realm="rea"`)
	case http.StatusMethodNotAllowed:
		h.Set("Allow", f.Allow)
	case http.StatusServiceUnavailable:
		h.Set("Retry-After", "1")
	}
	if f.Code == 0 {
		WriteJSON(w, f.Status, append(appendQuoted([]byte(`{"error":`), f.Message), '}'))
		return
	}
	WriteJSON(w, f.Status, AppendRPCError(nil, f.ID, f.Code, f.Message))
}

// AppendRPCError appends a JSON-RPC error response. An empty id is null.
func AppendRPCError(dst, id []byte, code int, message string) []byte {
	if len(id) == 0 {
		id = []byte("null")
	}
	dst = append(append(dst, `{"jsonrpc":"2.0","id":`...), id...)
	dst = strconv.AppendInt(append(dst, `,"error":{"code":`...), int64(code), 10)
	return append(appendQuoted(append(dst, `,"message":`...), message), "}}"...)
}

func appendQuoted(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // invalid UTF-8 is replaced
	return dst
}
