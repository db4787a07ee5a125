package serve

import (
	"cmp"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/google/uuid"

	"rea/internal/bridge/wire"
	"rea/internal/host"
	"rea/internal/host/rpc"
	"rea/internal/httpguard"
	"rea/internal/rpccode"
)

const (
	// Path is the MCP endpoint.
	Path = "/mcp"

	workspaceHeader  = "Rea-Workspace"
	maxWorkspaceName = 256
	// maxAside is how many messages wait for a client that has no GET stream.
	maxAside = 256
)

// Handler serves a host over Streamable HTTP, with a session for each client.
type Handler struct {
	Host    *host.Host
	Guard   *httpguard.Guard
	Consent Consent
	// Workspace is that of stateless requests that name none. If it is "", they are refused.
	Workspace   string
	MaxSessions int
	MaxBody     int64
	Idle        time.Duration

	mu      sync.Mutex
	clients map[string]*remote
	closed  bool
}

// remote is a client over HTTP.
type remote struct {
	*client
	name   string
	queued chan []byte
	// Guarded by the handler's lock.
	busy     int
	active   time.Time
	idle     *time.Timer
	replaced chan struct{} // closes when a newer GET stream opens
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	refusal := httpguard.NotFound()
	switch {
	case r.URL.Path == Path:
		refusal = h.serveMCP(w, r)
	case r.URL.Path == "/healthz" && r.Method == http.MethodGet:
		h.mu.Lock()
		sessions := len(h.clients)
		h.mu.Unlock()
		httpguard.WriteJSON(w, http.StatusOK, fmt.Appendf(nil, `{"status":"ok","sessions":%d}`, sessions))
		return
	}
	if refusal == nil {
		return
	}
	if refusal.Write(w, r); refusal.Status >= http.StatusBadRequest {
		h.Host.Log().Warn("request refused", "status", refusal.Status, "reason", refusal.Message, "remote", r.RemoteAddr)
	}
}

// serveMCP makes the bridge's checks, in its order: Host, Origin, token, body, session.
func (h *Handler) serveMCP(w http.ResponseWriter, r *http.Request) *httpguard.Refusal {
	if refusal := h.Guard.Check(w, r); refusal != nil {
		return refusal
	}
	body := wire.NewBuffer()
	defer wire.Recycle(body)
	q, refusal := wire.Read(body, r, h.MaxBody)
	switch {
	case refusal != nil:
		return refusal
	case q.Stateless():
		return q.Address(h.serveStateless(w, r, q))
	case q.SessionID != "":
		return h.serveSession(w, r, q)
	case !q.Calls("initialize"):
		return httpguard.NoSessionID()
	}
	id := uuid.NewString()
	c, refusal := h.enter("session/"+id, true)
	if refusal == nil {
		defer h.leave(c)
		w.Header().Set(wire.SessionHeader, id)
		post(c.ctx, w, c.client, q)
	}
	return refusal
}

func (h *Handler) serveSession(w http.ResponseWriter, r *http.Request, q *wire.Request) *httpguard.Refusal {
	c, refusal := h.enter("session/"+q.SessionID, false)
	if refusal != nil {
		return refusal
	}
	leave := sync.OnceFunc(func() { h.leave(c) })
	defer leave()
	switch {
	case q.Version != "" && !wire.HasSessions(q.Version):
		return httpguard.RPCError(http.StatusBadRequest, rpccode.InvalidRequest, "Bad Request: unsupported MCP-Protocol-Version")
	case r.Method == http.MethodPost:
		post(c.ctx, w, c.client, q) // a dropped connection does not cancel a call
	case r.Method == http.MethodDelete:
		h.end(c)
		w.WriteHeader(http.StatusOK)
	case r.Method != http.MethodGet:
		return httpguard.MethodNotAllowed("GET, POST, DELETE")
	case !q.Accept.Events && r.Header["Accept"] != nil:
		return httpguard.NotAcceptable("text/event-stream")
	default:
		leave() // an open stream is not activity
		h.listen(w, r, c)
	}
	return nil
}

// serveStateless tells clients apart by their workspace. One that names none is
// sent back to initialize, since it could not be told from the next.
func (h *Handler) serveStateless(w http.ResponseWriter, r *http.Request, q *wire.Request) *httpguard.Refusal {
	if refusal := q.CheckStateless(r.Header); refusal != nil {
		return refusal
	}
	m := &q.Messages[0]
	workspace := cmp.Or(r.Header.Get(workspaceHeader), r.URL.Query().Get("workspace"), h.Workspace)
	switch {
	case !m.IsRequest(): // a stateless caller cancels by hanging up
		w.WriteHeader(http.StatusAccepted)
		return nil
	case len(workspace) > maxWorkspaceName:
		return httpguard.RPCError(http.StatusBadRequest, rpccode.InvalidRequest, "Bad Request: the workspace's name is longer than 256 bytes")
	case workspace == "":
		httpguard.WriteJSON(w, http.StatusBadRequest, rpc.Reply(m.At(m.ID), nil, &rpc.Error{
			Code: rpccode.Version, Data: rpc.Object(`{"supported":[`+sessionVersions+`]}`).AddText("requested", m.Version()),
			Message: "Two clients must not share servers, so a stateless one needs a name of its own: send a Rea-Workspace header, add ?workspace=NAME to the URL, or use initialize",
		}))
		return nil
	}
	c, refusal := h.enter("workspace/"+workspace, true)
	if refusal != nil {
		return refusal
	}
	if m.Is("subscriptions/listen") {
		h.leave(c)
	} else {
		defer h.leave(c)
	}
	post(r.Context(), w, c.client, q)
	return nil
}

// enter finds or makes a client, and counts a request as its activity until leave.
func (h *Handler) enter(name string, create bool) (*remote, *httpguard.Refusal) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c := h.clients[name]
	switch {
	case h.closed:
		return nil, httpguard.ShuttingDown()
	case c != nil:
	case !create:
		return nil, httpguard.SessionNotFound()
	case len(h.clients) >= h.MaxSessions:
		return nil, httpguard.RPCError(http.StatusServiceUnavailable, rpccode.Server, "Too many active sessions; close one or retry later")
	default:
		c = &remote{name: name, queued: make(chan []byte, maxAside)}
		c.client = newClient(h.Host, h.Consent, c.queue)
		c.idle = time.AfterFunc(h.Idle, func() { h.expire(c) })
		if h.clients == nil {
			h.clients = map[string]*remote{}
		}
		h.clients[name] = c
	}
	c.busy++
	return c, nil
}

func (h *Handler) leave(c *remote) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c.busy, c.active = c.busy-1, time.Now()
}

func (h *Handler) expire(c *remote) {
	h.mu.Lock()
	left := h.Idle - time.Since(c.active)
	if c.busy > 0 {
		left = h.Idle
	}
	if left > 0 {
		c.idle.Reset(left)
	}
	h.mu.Unlock()
	if left <= 0 {
		h.end(c)
	}
}

// end returns when the client's servers have stopped.
func (h *Handler) end(c *remote) {
	h.mu.Lock()
	if c.idle.Stop(); h.clients[c.name] == c {
		delete(h.clients, c.name)
	}
	h.mu.Unlock()
	c.close()
}

// Close refuses further requests, and ends every session.
func (h *Handler) Close() {
	var ended sync.WaitGroup
	h.mu.Lock()
	h.closed = true
	for _, c := range h.clients {
		ended.Go(func() { h.end(c) })
	}
	h.mu.Unlock()
	ended.Wait()
}
