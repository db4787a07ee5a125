// Package bridge serves any stdio MCP server over Streamable HTTP, with a
// process for each session.
package bridge

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os/exec"
	"runtime/debug"
	"strconv"
	"strings"
	"sync/atomic"

	"rea/internal/bridge/cluster"
	"rea/internal/bridge/quiet"
	"rea/internal/bridge/wire"
	"rea/internal/httpguard"
)

const (
	healthPath  = "/healthz"
	metricsPath = "/metrics"
)

// bridge is the HTTP handler.
type bridge struct {
	config   *Config
	log      *slog.Logger
	guard    *httpguard.Guard
	sessions *sessionTable
	cluster  *cluster.Cluster // nil on a single machine
	server   atomic.Pointer[httpguard.Server]
	metrics  metrics
	idPrefix string
	ids      atomic.Uint64
}

// Run serves until ctx ends, and then stops every server process. It writes its
// log to logs.
func Run(ctx context.Context, c *Config, logs io.Writer) error {
	b := &bridge{
		config: c, log: httpguard.NewLog(logs, "rea-bridge", c.logLevel, c.secrets()...),
		guard:    httpguard.New(httpguard.Policy{Hosts: c.hosts, Origins: c.origins, Token: c.token}),
		sessions: newSessionTable(c.maxSessions), idPrefix: strings.ToLower(rand.Text()[:10]) + "-",
	}
	err := b.run(ctx)
	if err != nil {
		b.log.Error("the bridge failed", "error", err)
	}
	return err
}

func (b *bridge) run(ctx context.Context) error {
	c := b.config
	address, err := httpguard.Resolve(ctx, c.host, c.port)
	if err != nil {
		return fmt.Errorf("%sHOST: %w", EnvPrefix, err)
	}
	listener, err := httpguard.Listen(address)
	if err != nil {
		return fmt.Errorf("%w; check %sHOST and %[2]sPORT", err, EnvPrefix)
	}
	address = httpguard.Bound(listener)
	if o := c.cluster; o.RedisURL != "" {
		o.Bound, o.TLS, o.Log, o.Lost = address, c.tls != nil, b.log, b.yield
		b.cluster = cluster.Join(o)
		defer b.cluster.Close()
	}
	go quiet.Threads(ctx)
	failed := make(chan error, 1)
	server := httpguard.Serve(quiet.Listener(listener), httpguard.ServerOptions{
		Handler: b, Log: b.log, MaxConnections: c.maxConnections, TLS: c.tls, OnError: func(err error) { failed <- err },
	})
	b.server.Store(server)
	scheme := "http"
	if c.tls != nil {
		scheme = "https"
	}
	b.log.Info("listening", "url", httpguard.URL(scheme, c.host, address, c.path),
		"host", address.Addr().String(), "port", address.Port(), "path", c.path, "max_sessions", c.maxSessions)
	if _, err := exec.LookPath(c.program); err != nil {
		b.log.Warn("the server command cannot be run now, so sessions will fail to start", "error", err)
	}

	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	b.log.Info("shutting down")
	b.sessions.close()
	server.Close(context.Background())
	b.sessions.wait()
	return err
}

func (b *bridge) newID() string { return b.idPrefix + strconv.FormatUint(b.ids.Add(1), 10) }

// visit is one HTTP request on its way through the bridge.
type visit struct {
	*wire.Request // nil until the body is read

	w        http.ResponseWriter
	r        *http.Request
	id       string
	fromPeer bool
	status   int // 0 until a response begins
}

func (b *bridge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v := &visit{w: w, r: r, id: b.newID()}
	w.Header()["X-Request-Id"] = []string{v.id}
	defer b.finish(v)
	var refusal *httpguard.Refusal
	switch get := r.Method == http.MethodGet || r.Method == http.MethodHead; {
	case r.URL.Path == b.config.path:
		refusal = b.serveMCP(v)
	case r.URL.Path == healthPath && get:
		v.writeJSON(http.StatusOK, fmt.Appendf(nil, `{"status":"ok","sessions":%d}`, b.sessions.count()))
	case r.URL.Path == metricsPath && get:
		if refusal = b.guard.CheckToken(r); refusal == nil {
			b.serveMetrics(v)
		}
	default:
		refusal = httpguard.NotFound()
	}
	if refusal != nil {
		v.status = refusal.Status
		refusal.Write(w, r)
		if refusal.Status >= http.StatusBadRequest {
			b.logVisit(v, slog.LevelWarn, "request refused", "reason", refusal.Message)
			return
		}
	}
	if b.log.Enabled(r.Context(), slog.LevelDebug) {
		b.logVisit(v, slog.LevelDebug, "request served")
	}
}

func (b *bridge) logVisit(v *visit, level slog.Level, message string, more ...any) {
	const maxPath = 200
	path := v.r.URL.Path[:min(len(v.r.URL.Path), maxPath)]
	b.log.Log(v.r.Context(), level, message, append([]any{
		"request_id", v.id, "method", v.r.Method, "path", path, "status", v.status, "remote", v.r.RemoteAddr,
	}, more...)...)
}

// finish counts the response, and turns a panic into one.
func (b *bridge) finish(v *visit) {
	defer func() { b.metrics.countResponse(v.status) }()
	cause := recover()
	if cause == nil {
		return
	}
	if cause != any(http.ErrAbortHandler) {
		b.logVisit(v, slog.LevelError, "request failed", "error", cause, "stack", string(debug.Stack()))
		if v.status == 0 {
			v.status = http.StatusInternalServerError
			httpguard.Internal().Write(v.w, v.r)
			return
		}
	}
	panic(http.ErrAbortHandler)
}

// serveMCP makes the checks in their order: Host, Origin, token, body, session.
func (b *bridge) serveMCP(v *visit) (refusal *httpguard.Refusal) {
	var genuine func(body []byte) bool
	if v.fromPeer = b.cluster != nil && cluster.Forwarded(v.r); v.fromPeer {
		genuine, refusal = b.cluster.Admit(v.w, v.r)
	} else {
		refusal = b.guard.Check(v.w, v.r)
	}
	if refusal != nil {
		return refusal
	}
	buf := wire.NewBuffer()
	defer wire.Recycle(buf)
	if v.Request, refusal = wire.Read(buf, v.r, int64(b.config.maxBody)); refusal != nil {
		return refusal
	}
	switch {
	case v.fromPeer && !genuine(v.Body):
		return httpguard.Unauthorized()
	case v.Stateless():
		return v.Address(b.serveStateless(v))
	case v.SessionID != "":
		return b.serveSession(v)
	case v.Calls("initialize"):
		return b.initialize(v)
	}
	return httpguard.NoSessionID()
}
