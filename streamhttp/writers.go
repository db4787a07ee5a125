package streamhttp

import (
	"bytes"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"rea/internal/bridge/wire"
	"rea/internal/httpguard"
	"rea/internal/rpccode"
)

// eventWriter passes on what the SDK writes as it comes, gives up on a client
// that stops reading, and can keep a silent stream alive.
type eventWriter struct {
	w         http.ResponseWriter
	mu        sync.Mutex
	streaming bool
}

func (e *eventWriter) Header() http.Header { return e.w.Header() }

func (e *eventWriter) WriteHeader(status int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.noteStream()
	e.w.WriteHeader(status)
}

func (e *eventWriter) noteStream() {
	if !e.streaming && isEventStream(e.w.Header()) {
		e.streaming = true
		e.w.Header().Set("X-Accel-Buffering", "no")
	}
}

func (e *eventWriter) Flush() { _, _ = e.Write(nil) }

func (e *eventWriter) Write(data []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.noteStream()
	if err := httpguard.Send(e.w, data); err != nil {
		return 0, err
	}
	return len(data), nil
}

// keepAlive sends comments until the function returned is called. The SDK does
// so for the streams of POST requests only.
func (e *eventWriter) keepAlive() (stop func()) {
	done := make(chan struct{})
	var sender sync.WaitGroup
	sender.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(httpguard.KeepAlive):
			}
			e.mu.Lock()
			if e.streaming {
				_ = httpguard.SendKeepAlive(e.w) // the SDK sees a hang-up for itself
			}
			e.mu.Unlock()
		}
	})
	return func() {
		close(done)
		sender.Wait()
	}
}

func isEventStream(h http.Header) bool {
	return strings.HasPrefix(h.Get("Content-Type"), "text/event-stream")
}

// methodWriter answers a call of an unknown method as JSON-RPC requires. In a
// session the SDK sends status 400 and plain text, which clients take for a
// failure of the transport.
type methodWriter struct {
	http.ResponseWriter
	id   []byte
	held bool // status 400 waits for its body
}

func (m *methodWriter) Unwrap() http.ResponseWriter { return m.ResponseWriter }

func (m *methodWriter) WriteHeader(status int) {
	if m.held = status == http.StatusBadRequest; !m.held {
		m.ResponseWriter.WriteHeader(status)
	}
}

func (m *methodWriter) Write(data []byte) (int, error) {
	if m.held {
		m.held = false
		if bytes.HasPrefix(data, []byte("JSON RPC not handled")) {
			httpguard.WriteJSON(m.ResponseWriter, http.StatusOK, httpguard.AppendRPCError(nil, m.id, rpccode.NoMethod, "Method not found"))
			return len(data), nil
		}
		m.ResponseWriter.WriteHeader(http.StatusBadRequest)
	}
	return m.ResponseWriter.Write(data)
}

// unaliasing gives back, in a handler's replies, the IDs that [wire.Alias] hid.
func unaliasing(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(aliasWriter{w}, r) })
}

type aliasWriter struct{ http.ResponseWriter }

func (a aliasWriter) Unwrap() http.ResponseWriter { return a.ResponseWriter }

func (a aliasWriter) Flush() { _ = http.NewResponseController(a.ResponseWriter).Flush() }

func (a aliasWriter) Write(data []byte) (int, error) {
	if _, err := a.ResponseWriter.Write(wire.Unalias(data)); err != nil {
		return 0, err
	}
	return len(data), nil
}

// collector holds back a response of the SDK. Of a stream it keeps the replies alone.
type collector struct {
	header  http.Header
	status  int
	body    []byte // of a stream, the line not yet complete
	replies [][]byte
}

func newCollector() *collector { return &collector{header: http.Header{}, status: http.StatusOK} }

func (c *collector) Header() http.Header { return c.header }

func (c *collector) WriteHeader(status int) { c.status = status }

func (c *collector) Flush() {}

func (c *collector) Write(data []byte) (int, error) {
	c.body = append(c.body, data...)
	for isEventStream(c.header) {
		line, rest, complete := bytes.Cut(c.body, []byte("\n"))
		if !complete {
			break
		}
		c.body = rest
		if message, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			if m, _, err := wire.Parse(nil, message); err == nil && m[0].IsReply() {
				c.replies = append(c.replies, m[0].Raw)
			}
		}
	}
	return len(data), nil
}

// succeeded reports whether the response is one result.
func (c *collector) succeeded() bool {
	reply := c.body
	if len(c.replies) == 1 {
		reply = c.replies[0]
	}
	m, _, err := wire.Parse(nil, reply)
	return c.status == http.StatusOK && err == nil && !m[0].Failed()
}

// send writes the response, as JSON unless the client reads only streams.
func (c *collector) send(w http.ResponseWriter, q *wire.Request) {
	maps.Copy(w.Header(), c.header)
	body := bytes.Join(c.replies, []byte(","))
	switch {
	case !isEventStream(c.header):
		w.WriteHeader(c.status)
		_ = httpguard.Send(w, c.body) // here and below, a failure means that the client has gone
	case len(c.replies) == 0:
		refusal := httpguard.SessionNotFound()
		httpguard.WriteJSON(w, refusal.Status, httpguard.AppendRPCError(nil, nil, refusal.Code, refusal.Message))
	case !q.Accept.JSON:
		_ = httpguard.SendEvent(w, body)
	case q.Batch:
		httpguard.WriteJSON(w, c.status, append(append([]byte("["), body...), ']'))
	default:
		httpguard.WriteJSON(w, c.status, body)
	}
}
