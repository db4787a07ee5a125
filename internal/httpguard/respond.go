package httpguard

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"rea/internal/rpccode"
)

const (
	// KeepAlive is how often a silent event stream carries a comment, so that
	// proxies do not cut it.
	KeepAlive = 15 * time.Second

	// A client that does not take stallBytes within stallLimit is dropped.
	stallLimit = time.Minute
	stallBytes = 1 << 20
)

// Accept is what a client can read.
type Accept struct{ JSON, Events bool }

// Accepts reads the Accept header. A client that sends none gets JSON.
func Accepts(r *http.Request) Accept {
	values := r.Header["Accept"]
	accept := Accept{JSON: len(values) == 0}
	for _, value := range values {
		for item := range strings.SplitSeq(value, ",") {
			media, _, _ := strings.Cut(item, ";")
			switch strings.ToLower(strings.TrimSpace(media)) {
			case "application/json", "application/*":
				accept.JSON = true
			case "text/event-stream", "text/*":
				accept.Events = true
			case "*/*":
				return Accept{JSON: true, Events: true}
			}
		}
	}
	return accept
}

// NotAcceptable refuses a client that can read none of the types named.
func NotAcceptable(types string) *Refusal {
	return RPCError(http.StatusNotAcceptable, rpccode.Server, "Not Acceptable: the Accept header must allow "+types)
}

// WriteJSON sends a whole response.
func WriteJSON(w http.ResponseWriter, status int, body []byte) {
	h := w.Header()
	h["Content-Type"] = []string{"application/json"}
	h["Content-Length"] = []string{strconv.Itoa(len(body))}
	w.WriteHeader(status)
	_ = Send(w, body) // the client has gone: there is no one to tell
}

// StartEvents makes the response a stream of server-sent events.
func StartEvents(w http.ResponseWriter) error {
	h := w.Header()
	h.Set("Content-Type", "text/event-stream")
	h.Set("Cache-Control", "no-cache, no-transform")
	h.Set("X-Accel-Buffering", "no")
	return Send(w)
}

// SendEvent sends one line of data as a message event.
func SendEvent(w http.ResponseWriter, data []byte) error {
	return Send(w, []byte("event: message\ndata: "), data, []byte("\n\n"))
}

// SendKeepAlive sends a comment, which clients ignore.
func SendKeepAlive(w http.ResponseWriter) error { return Send(w, []byte(": keep-alive\n\n")) }

// Send writes and flushes. It fails if the client has stopped reading, so that
// such a client cannot hold a handler for ever.
func Send(w http.ResponseWriter, parts ...[]byte) error {
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(stallLimit))
	for _, part := range parts {
		for len(part) > stallBytes+stallBytes/2 {
			if _, err := w.Write(part[:stallBytes]); err != nil {
				return err
			}
			part = part[stallBytes:]
			_ = control.SetWriteDeadline(time.Now().Add(stallLimit))
		}
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	if err := control.Flush(); err != nil {
		return err
	}
	_ = control.SetWriteDeadline(time.Time{}) // a stream may now be silent for long
	return nil
}
