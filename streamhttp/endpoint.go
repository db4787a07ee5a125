package streamhttp

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/bridge/wire"
	"rea/internal/httpguard"
)

// cancelLimit is how long a session's end waits for calls that ignore cancellation.
const cancelLimit = 5 * time.Second

// endpoint serves [Path]. One handler of the SDK speaks one protocol era, so it has two.
type endpoint struct {
	server              *mcp.Server
	stateful, stateless http.Handler
	maxBody             int64
	drainTimeout        time.Duration
	log                 *slog.Logger

	calls    tracker
	all      *scope        // the calls of both eras
	handover chan struct{} // held while the session changes
	current  atomic.Pointer[session]
}

type session struct {
	id string
	*scope
}

func newEndpoint(server *mcp.Server, o Options) *endpoint {
	handler := func(stateless bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
			Stateless: stateless, StreamKeepAlive: httpguard.KeepAlive, PropagateRequestCancellation: true,
			// The router has made both checks.
			DisableLocalhostProtection: true, MaxRequestBodyBytes: -1,
		})
	}
	e := &endpoint{
		server: server, stateful: handler(false), stateless: handler(true),
		maxBody: o.MaxBodyBytes, drainTimeout: o.DrainTimeout, log: o.Logger,
		all: newScope(nil), handover: make(chan struct{}, 1),
	}
	server.AddReceivingMiddleware(e.calls.middleware)
	return e
}

func (e *endpoint) serve(w http.ResponseWriter, r *http.Request) *httpguard.Refusal {
	if e.all.refusing() {
		return httpguard.ShuttingDown()
	}
	q, refusal := wire.Read(new(bytes.Buffer), r, e.maxBody)
	switch {
	case refusal != nil:
		return refusal
	case q.Stateless():
		if refusal := q.CheckStateless(r.Header); refusal != nil {
			return q.Address(refusal)
		}
		if !e.exchange(e.stateless, e.all, w, r, q) {
			return httpguard.ShuttingDown()
		}
		return nil
	case q.SessionID != "":
		return e.serveSession(w, r, q)
	case q.Calls("initialize"):
		return e.initialize(w, r, q)
	}
	return httpguard.NoSessionID()
}

func (e *endpoint) serveSession(w http.ResponseWriter, r *http.Request, q *wire.Request) *httpguard.Refusal {
	s := e.current.Load()
	// A draining session takes no new work, but its calls may need replies and cancellations.
	if s == nil || s.id != q.SessionID || s.refusing() && r.Method == http.MethodGet {
		return httpguard.SessionNotFound()
	}
	switch r.Method {
	case http.MethodPost:
		if !e.exchange(e.stateful, s.scope, w, r, q) {
			return httpguard.SessionNotFound()
		}
	case http.MethodGet:
		stream := &eventWriter{w: w}
		defer stream.keepAlive()()
		e.stateful.ServeHTTP(stream, r)
	case http.MethodDelete:
		e.end(s, "deleted")
	default:
		return httpguard.MethodNotAllowed("GET, POST, DELETE")
	}
	return nil
}

// exchange hands a POST to the SDK. It reports false if the scope takes no more calls.
func (e *endpoint) exchange(sdk http.Handler, in *scope, w http.ResponseWriter, r *http.Request, q *wire.Request) bool {
	inner := forSDK(r, q)
	if aliased := wire.Alias(q.Messages, q.Batch); aliased != nil {
		inner.Body, inner.ContentLength = io.NopCloser(bytes.NewReader(aliased)), int64(len(aliased))
		sdk = unaliasing(sdk)
	}
	if q.HasCalls() {
		if !in.admit() {
			return false
		}
		defer in.leave()
		defer e.calls.watch(inner, in)()
	}
	if len(q.Messages) == 1 && !q.Batch && q.HasCalls() && !q.Stateless() {
		w = &methodWriter{ResponseWriter: w, id: q.Messages[0].At(q.Messages[0].ID)}
	}
	if q.Accept.Events {
		sdk.ServeHTTP(&eventWriter{w: w}, inner)
		return true
	}
	replies := newCollector()
	sdk.ServeHTTP(replies, inner)
	replies.send(w, q)
	return true
}

// forSDK returns the request with its body again, and the only Accept header
// that the SDK takes.
func forSDK(r *http.Request, q *wire.Request) *http.Request {
	inner := r.Clone(r.Context())
	inner.Body = io.NopCloser(bytes.NewReader(bytes.TrimPrefix(q.Body, []byte("\ufeff"))))
	inner.Header.Set("Accept", "application/json, text/event-stream")
	inner.Header.Del(exchangeHeader)
	return inner
}

// initialize opens a session. The open one gives way only to an initialize that
// the server has accepted, and the new client hears of it only after that.
func (e *endpoint) initialize(w http.ResponseWriter, r *http.Request, q *wire.Request) *httpguard.Refusal {
	if !e.all.admit() {
		return httpguard.ShuttingDown()
	}
	defer e.all.leave()
	if acquire(r.Context(), e.handover) != nil {
		return nil
	}
	defer func() { <-e.handover }()
	old := e.current.Load()
	if old != nil && r.Header["Accept"] == nil {
		return httpguard.NotAcceptable("application/json or text/event-stream")
	}
	reply := newCollector()
	if !e.exchange(e.stateful, e.all, reply, r, q) {
		return httpguard.ShuttingDown()
	}
	id := reply.Header().Get(wire.SessionHeader)
	if !reply.succeeded() || r.Context().Err() != nil {
		e.disconnect(id)
		reply.Header().Del(wire.SessionHeader)
		reply.send(w, q)
		return nil
	}
	if old != nil {
		old.refuse()
		old.waitFor(e.drainTimeout)
		e.end(old, "replaced")
	}
	if e.all.refusing() {
		e.disconnect(id)
		return httpguard.ShuttingDown()
	}
	e.current.Store(&session{id: id, scope: newScope(e.all)})
	e.log.Debug("session opened", "session_id", id)
	reply.send(w, q)
	return nil
}

// end cancels a session's calls and closes its connection. The server stays as it is.
func (e *endpoint) end(s *session, why string) {
	s.refuse()
	s.cancel()
	s.waitFor(cancelLimit)
	if e.current.CompareAndSwap(s, nil) {
		e.disconnect(s.id)
		e.log.Debug("session "+why, "session_id", s.id)
	}
}

// disconnect does not wait, because the SDK would, for a call that never returns.
func (e *endpoint) disconnect(id string) {
	for connection := range e.server.Sessions() {
		if id != "" && connection.ID() == id {
			go connection.Close()
		}
	}
}

// close returns nil once no call runs and no session is being opened.
func (e *endpoint) close(ctx context.Context) error {
	e.all.refuse()
	e.all.cancel()
	err := e.all.wait(ctx)
	if s := e.current.Swap(nil); s != nil {
		e.disconnect(s.id)
	}
	return err
}
