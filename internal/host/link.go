package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"rea/internal/host/pool"
	"rea/internal/host/rpc"
	"rea/internal/host/upstream"
	"rea/internal/rpccode"
)

const (
	firstBackOff = 250 * time.Millisecond
	maxBackOff   = 30 * time.Second
	// steadyAfter is how long a connection must last for its failures to be forgotten.
	steadyAfter = 30 * time.Second
	// maxRestartWait is the longest back-off that a call sits out.
	maxRestartWait = 2 * time.Second
)

// link is one session's tie to one server: the connection, when there is one, and the lists.
type link struct {
	session *Session
	server  *server
	slot    *pool.Slot
	log     *slog.Logger

	mu       sync.Mutex
	conn     *upstream.Conn // it may have ended
	dialing  *attempt
	used     bool  // the client has sent conn a request, so its lists may be this client's own
	failure  error // of the last attempt to connect
	failures int
	retryAt  time.Time
	lists    [kinds]cache
	watching map[string]bool // subscriptions, by URI
}

// attempt is one try at connecting. It also waits out the back-off before it.
type attempt struct {
	done chan struct{}
	conn *upstream.Conn
	err  error
}

// connect returns a live connection. The caller must be using the slot.
func (l *link) connect(ctx context.Context) (*upstream.Conn, error) {
	l.mu.Lock()
	if conn := l.conn; conn != nil && conn.Err() == nil {
		l.mu.Unlock()
		return conn, nil
	}
	l.bury()
	a, wait, failure := l.dial(), time.Until(l.retryAt), l.failure
	l.mu.Unlock()
	if wait > maxRestartWait {
		return nil, fmt.Errorf("%w (next try in %.0f s)", failure, wait.Seconds())
	}
	select {
	case <-a.done:
		return a.conn, a.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// bury clears away a connection that has ended, and restarts one that failed.
func (l *link) bury() {
	conn := l.conn
	if conn == nil || conn.Err() == nil {
		return
	}
	l.conn = nil
	l.slot.Vacate()
	l.server.note(func(h *Health) {
		if h.Connections--; h.Connections == 0 && h.State == Ready {
			h.State = Idle
		}
	})
	if !errors.Is(conn.Err(), upstream.ErrClosed) && l.session.ctx.Err() == nil {
		l.fail(conn.Err())
	}
}

// fail notes a failure, and tries again after a back-off.
func (l *link) fail(err error) {
	delay := min(firstBackOff<<min(l.failures, 10), maxBackOff)
	level := slog.LevelWarn
	if l.failures > 0 && l.failure != nil && l.failure.Error() == err.Error() {
		level = slog.LevelDebug
	}
	l.failure, l.failures, l.retryAt = err, l.failures+1, time.Now().Add(delay)
	l.log.Log(l.session.ctx, level, "the server failed", "error", err, "retry_in", delay.String())
	l.server.note(func(h *Health) {
		h.State, h.Error, h.Failures = Failed, l.session.host.Redact(err.Error()), h.Failures+1
	})
	l.dial()
}

// dial returns the attempt under way, and begins one if there is none.
func (l *link) dial() *attempt {
	if l.dialing != nil {
		return l.dialing
	}
	a, wait := &attempt{done: make(chan struct{}), err: errSessionEnded}, time.Until(l.retryAt)
	l.dialing = a
	if !l.session.spawn(func() { l.run(a, wait) }) {
		close(a.done)
	}
	return a
}

var errSessionEnded = errors.New("the session has ended")

// run makes an attempt, and then lives as long as its connection.
func (l *link) run(a *attempt, wait time.Duration) {
	ctx, end := context.WithCancelCause(l.session.ctx)
	defer end(nil)
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
	l.slot.Use()
	if ctx.Err() == nil {
		l.slot.Fill(ctx, func() { end(upstream.ErrClosed) })
		a.conn, a.err = l.open(ctx)
	}
	l.settle(a)
	l.slot.Release()
	close(a.done)
	if a.err != nil {
		return
	}
	began := time.Now()
	<-a.conn.Done()
	l.mu.Lock()
	if time.Since(began) > steadyAfter {
		l.failures = 0
	}
	l.bury()
	l.mu.Unlock()
	<-a.conn.Gone()
}

// open connects, and tells the server what the client told its predecessor.
func (l *link) open(ctx context.Context) (*upstream.Conn, error) {
	s, h := l.session, l.session.host
	l.server.note(func(h *Health) {
		if h.State == Idle {
			h.State = Starting
		}
	})
	transport, err := h.transport(l.server, s)
	if err != nil {
		return nil, err
	}
	conn, err := upstream.Dial(ctx, transport, relay{l, s.peer}, s.capabilities, h.options.Config.StartLimit, l.log)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	uris := slices.Collect(maps.Keys(l.watching))
	l.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, listWait)
	defer cancel()
	l.setLevel(ctx, conn)
	for _, uri := range uris {
		l.slot.HoldState()
		if err := conn.Subscribe(ctx, uri, true); err != nil {
			l.log.Warn("a subscription could not be renewed", "error", err)
		}
	}
	if stateful := l.server.entry.Stateful; stateful != nil && *stateful {
		l.slot.HoldState()
	}
	return conn, nil
}

// settle records how an attempt ended. A new connection may have new lists; a server that is down has none.
func (l *link) settle(a *attempt) {
	l.mu.Lock()
	l.dialing = nil
	if a.err == nil {
		l.conn, l.failure, l.used = a.conn, nil, len(l.watching) > 0
		l.server.note(func(h *Health) {
			h.State, h.Error, h.Protocol, h.Connections = Ready, "", a.conn.Version, h.Connections+1
		})
		for k := range kinds {
			l.lists[k].stale = true
			l.refresh(k)
		}
	} else if l.slot.Vacate(); l.session.ctx.Err() == nil {
		l.fail(a.err)
	}
	l.mu.Unlock()
	if a.err != nil {
		for k := range kinds {
			l.store(k, nil)
		}
	}
}

// live returns the connection, or nil.
func (l *link) live() *upstream.Conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == nil || l.conn.Err() != nil {
		return nil
	}
	return l.conn
}

func (l *link) setLevel(ctx context.Context, conn *upstream.Conn) {
	if level := l.session.logLevel(); level != "" && !conn.Stateless() && conn.Offers("logging") {
		// If this fails, the host still filters.
		_, _ = conn.Call(ctx, upstream.Call{Method: "logging/setLevel", Params: rpc.Object{}.AddText("level", level)})
	}
}

// call sends one of the client's requests, once. mutates says that it may leave state behind.
func (l *link) call(ctx context.Context, conn *upstream.Conn, r *Request, call upstream.Call, mutates bool) (rpc.Result, error) {
	l.mu.Lock()
	l.used = true
	l.mu.Unlock()
	if mutates && l.server.entry.Stateful == nil {
		l.slot.HoldState()
	}
	call.Method, call.Meta, call.LogLevel, call.Peer = r.Method, r.Meta, l.session.logLevel(), relay{l, r.Peer}
	result, err := conn.Call(ctx, call)
	if _, answered := errors.AsType[*rpc.Error](err); err == nil || answered || ctx.Err() != nil {
		return result, err
	}
	if errors.Is(err, upstream.ErrNotSent) {
		return result, l.unavailable(err)
	}
	return result, fmt.Errorf("the server %s gave no answer: %w. The request may have run, so the host has not repeated it", l.server.name.Own, err)
}

func (l *link) unavailable(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return rpc.Errorf(rpccode.Server, "the server %s is unavailable: %v", l.server.name.Own, err)
}

// relay is the client, as one server sees it.
type relay struct {
	link   *link
	client rpc.Peer
}

// Notify implements [rpc.Peer].
func (r relay) Notify(method string, params []byte) {
	l := r.link
	switch method {
	case "notifications/tools/list_changed":
		l.invalidate(tools)
	case "notifications/prompts/list_changed":
		l.invalidate(prompts)
	case "notifications/resources/list_changed":
		l.invalidate(resources)
		l.invalidate(templates)
	case "notifications/resources/updated":
		r.client.Notify(method, rpc.With(params, "uri", rpc.Quote(l.session.offeredURI(l, rpc.Text(params, "uri")))))
	case "notifications/message":
		if rpc.Get(params, "logger") == nil {
			params = rpc.With(params, "logger", rpc.Quote(l.server.name.Own))
		}
		if AtLeast(rpc.Text(params, "level"), l.session.logLevel()) {
			r.client.Notify(method, params)
		}
	case "notifications/progress", "notifications/elicitation/complete":
		r.client.Notify(method, params)
	}
}

// Ask implements [rpc.Peer]. A question names its server, so that none can pass for the host asking for consent.
func (r relay) Ask(ctx context.Context, method string, params []byte) ([]byte, error) {
	var capability string
	switch method {
	case "roots/list":
		capability = "roots"
	case "sampling/createMessage":
		capability = "sampling"
	case "elicitation/create":
		capability = "elicitation"
		params = rpc.With(params, "message", rpc.Quote(r.link.server.name.Own+": "+rpc.Text(params, "message")))
	}
	if rpc.Get(r.link.session.capabilities, capability) == nil {
		return nil, rpc.Errorf(rpccode.NoMethod, "The client does not offer %.60s", method)
	}
	return r.client.Ask(ctx, method, params)
}

// LogLevels returns MCP's, from the least severe.
func LogLevels() []string {
	return []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}
}

// AtLeast reports whether a log level is as severe as another. An unknown one is the least.
func AtLeast(level, least string) bool {
	return slices.Index(LogLevels(), level) >= slices.Index(LogLevels(), least)
}
