// Package streamhttp serves one MCP server over Streamable HTTP, beside any
// plain routes of the caller's.
//
// It suits a server that keeps state of its own, such as an open file. The
// server is built once and outlives its clients. Clients of the revisions up to
// 2025-11-25 hold one session at a time: the newest initialize replaces an open
// session, so a client that vanishes cannot lock out the next. Stateless clients
// (2026-07-28) need no session and replace none.
//
// The defaults are safe. The listener binds loopback, where it refuses foreign
// Host and Origin headers, and it binds nothing wider without a token or the
// caller's explicit word.
package streamhttp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/httpguard"
)

// Path is the path of the MCP endpoint.
const Path = "/mcp"

// Options configure [Serve]. Only NewServer is required.
type Options struct {
	// Host is the name or address to bind. The default is 127.0.0.1.
	Host string
	// Port is the port to bind. The default, 0, picks a free one.
	Port int

	// NewServer builds the server. It is called once, after the port is bound,
	// with the context given to Serve. The listener adds a receiving middleware
	// to the server, through which it cancels calls.
	NewServer func(context.Context) (*mcp.Server, error)
	// CloseServer releases what NewServer made. [Listener.Close] calls it; the
	// end of a session never does. Leave it nil to do that yourself.
	CloseServer func() error

	// Routes are served beside [Path], behind the same Host, Origin, token and
	// size checks. The keys are [http.ServeMux] patterns, such as "GET /status".
	Routes map[string]http.Handler
	// Wrap, if set, stands in front of every check. It can add headers or checks,
	// and what it serves itself, such as a page that needs no token, gets none of ours.
	Wrap func(checked http.Handler) http.Handler

	// Token, if set, must come with every request as a bearer token.
	Token string
	// NoAuth allows a bind beyond loopback without a Token. Anyone who can reach
	// the port can then call every tool.
	NoAuth bool

	// MaxBodyBytes bounds a request's body. The default is 4 MiB.
	MaxBodyBytes int64
	// DrainTimeout is how long a replaced session's calls may run on before they
	// are cancelled. The default is 30 seconds.
	DrainTimeout time.Duration

	// Logger receives the listener's events. The default discards them. The
	// record "listening", which carries the "url", is handed to its handler
	// whatever the level, since a parent process may be waiting for it.
	Logger *slog.Logger
	// OnError is called if the listener fails after Serve has returned. Close is
	// still needed then.
	OnError func(error)
}

// ErrNeedsAuth refuses a bind beyond loopback that has neither Token nor NoAuth.
var ErrNeedsAuth = errors.New("a bind beyond loopback needs a token")

// ListenError says why an address could not be bound.
type ListenError struct {
	Address string // as it was asked for
	Err     error  // the cause, such as syscall.EADDRINUSE
}

func (e *ListenError) Error() string { return "listening on " + e.Address + ": " + e.Err.Error() }

func (e *ListenError) Unwrap() error { return e.Err }

// Listener is a running listener. Its methods are safe for concurrent use.
type Listener struct {
	url      string
	endpoint *endpoint
	server   *httpguard.Server

	closing     chan struct{} // held by the one Close at work
	closeServer func() error  // nil once it has succeeded
}

// Serve binds the address, builds the server, and returns once requests are
// being served. The context governs only this start: the listener runs until
// [Listener.Close]. A failure to bind is a [*ListenError].
func Serve(ctx context.Context, o Options) (*Listener, error) {
	if err := o.complete(); err != nil {
		return nil, err
	}
	routes, err := newRoutes(o.Routes)
	if err != nil {
		return nil, err
	}
	socket, err := listen(ctx, o)
	if err != nil {
		return nil, err
	}
	server, err := o.NewServer(ctx)
	if err == nil && server == nil {
		err = errors.New("streamhttp: NewServer returned no server")
	}
	if err != nil {
		socket.Close()
		return nil, err
	}

	bound := httpguard.Bound(socket)
	policy := httpguard.BindPolicy(o.Host, bound.Addr())
	policy.Token = o.Token
	l := &Listener{
		url: httpguard.URL("http", o.Host, bound, Path), endpoint: newEndpoint(server, o),
		closing: make(chan struct{}, 1), closeServer: o.CloseServer,
	}
	var handler http.Handler = &router{guard: httpguard.New(policy), endpoint: l.endpoint, routes: routes, maxBody: o.MaxBodyBytes, log: o.Logger}
	if o.Wrap != nil {
		handler = o.Wrap(handler)
	}
	l.server = httpguard.Serve(socket, httpguard.ServerOptions{Handler: handler, Log: o.Logger, OnError: o.OnError})
	announcement := slog.NewRecord(time.Now(), slog.LevelInfo, "listening", 0)
	announcement.Add("url", l.url, "host", bound.Addr().String(), "port", bound.Port())
	_ = o.Logger.Handler().Handle(ctx, announcement) // a broken log is no reason to stop
	if !httpguard.IsLoopback(bound.Addr()) {
		o.Logger.Warn("bound beyond loopback: the Host and Origin checks are relaxed", "authenticated", o.Token != "")
	}
	return l, nil
}

func (o *Options) complete() error {
	if o.NewServer == nil {
		return errors.New("streamhttp: Options.NewServer is required")
	}
	if o.MaxBodyBytes < 0 || o.DrainTimeout < 0 {
		return errors.New("streamhttp: Options.MaxBodyBytes and DrainTimeout must not be negative")
	}
	o.Host = cmp.Or(o.Host, "127.0.0.1")
	o.MaxBodyBytes = cmp.Or(o.MaxBodyBytes, httpguard.DefaultMaxBody)
	o.DrainTimeout = cmp.Or(o.DrainTimeout, 30*time.Second)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return nil
}

// listen judges the address, never the name, and before it is bound.
func listen(ctx context.Context, o Options) (socket *net.TCPListener, err error) {
	address, err := httpguard.Resolve(ctx, o.Host, o.Port)
	if err == nil && !httpguard.IsLoopback(address.Addr()) && o.Token == "" && !o.NoAuth {
		err = ErrNeedsAuth
	}
	if err == nil {
		socket, err = httpguard.Listen(address)
	}
	if err != nil {
		return nil, &ListenError{Address: net.JoinHostPort(o.Host, strconv.Itoa(o.Port)), Err: err}
	}
	return socket, nil
}

// URL returns the URL of the MCP endpoint.
func (l *Listener) URL() string { return l.url }

// Close refuses further requests, cancels running calls and waits for them,
// releases the port, and then calls Options.CloseServer. If ctx ends first, the
// port is released but the server is not closed under its calls. After an error,
// call Close again to finish; after success, it does nothing.
func (l *Listener) Close(ctx context.Context) error {
	if err := acquire(ctx, l.closing); err != nil {
		return err
	}
	defer func() { <-l.closing }()
	err := l.endpoint.close(ctx)
	l.server.Close(ctx)
	if err != nil {
		return fmt.Errorf("streamhttp: waiting for running calls: %w", err)
	}
	if l.closeServer != nil {
		if err := l.closeServer(); err != nil {
			return err
		}
		l.closeServer = nil
	}
	return nil
}

// acquire takes a lock made of a channel. A free one is taken even if ctx has ended.
func acquire(ctx context.Context, lock chan<- struct{}) error {
	select {
	case lock <- struct{}{}:
		return nil
	default:
	}
	select {
	case lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
