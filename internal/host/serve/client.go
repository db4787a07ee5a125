// Package serve offers a host over MCP, on stdio or HTTP and in both protocol eras.
package serve

import (
	"bytes"
	"context"
	"strconv"
	"sync"
	"sync/atomic"

	"rea/internal/bridge/wire"
	"rea/internal/host"
	"rea/internal/host/rpc"
	"rea/internal/rpccode"
	"rea/internal/version"
)

const capabilities = `{"tools":{"listChanged":true},"prompts":{"listChanged":true},"resources":{"subscribe":true,"listChanged":true},"logging":{},"completions":{}}`

// maxCalls bounds one client's requests in flight.
const maxCalls = 1024

// Consent asks a person, for clients that cannot elicit. It may be nil.
type Consent = func(context.Context, host.Question) (host.Answer, error)

// sink takes over a message, and reports whether it could.
type sink func(message []byte) bool

// client is the protocol's state for one client, whatever carries its messages.
type client struct {
	host    *host.Host
	consent Consent
	// aside takes the messages that belong to no request.
	aside sink
	ctx   context.Context
	stop  context.CancelFunc
	// streams counts the open GET streams.
	streams atomic.Int32

	mu        sync.Mutex
	session   *host.Session // nil until the client has said who it is
	stateless bool
	calls     map[*call]struct{}
	lastAsk   uint64
	asks      map[string]chan<- answer
	parked    map[string]*flow
	listeners map[*listener]struct{}
}

type answer struct {
	result []byte
	err    error
}

func newClient(h *host.Host, consent Consent, aside sink) *client {
	c := &client{
		host: h, consent: consent, aside: aside, calls: map[*call]struct{}{}, asks: map[string]chan<- answer{},
		parked: map[string]*flow{}, listeners: map[*listener]struct{}{},
	}
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c
}

// close returns when the client's servers have stopped.
func (c *client) close() {
	c.stop()
	c.mu.Lock()
	session := c.session
	for call := range c.calls {
		call.cancel()
	}
	c.mu.Unlock()
	if session != nil {
		session.Close()
	}
}

// open returns the session, and begins it if this is the client's first word.
func (c *client) open(info, offers []byte, stateless bool) (_ *host.Session, fresh bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if fresh = c.session == nil; fresh {
		c.stateless = stateless
		c.session = c.host.NewSession(host.Client{Name: rpc.Text(info, "name"), Capabilities: offers, Peer: stream{c, nil}, Consent: c.consent})
		if c.ctx.Err() != nil {
			c.session.Close()
		}
	}
	return c.session, fresh
}

func (c *client) current() *host.Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session
}

// hear takes a notification or a reply. It does not block.
func (c *client) hear(m *wire.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case m.IsReply():
		reply := answer{result: bytes.Clone(m.Result())}
		if m.Failed() {
			reply.err = rpc.ErrorOf(m)
		}
		if to := c.asks[m.Key(m.ID)]; to != nil {
			delete(c.asks, m.Key(m.ID))
			to <- reply
		}
	case m.Is("notifications/cancelled"):
		for call := range c.calls {
			if call.key == m.Key(m.Cancels) {
				call.cancel()
			}
		}
	case c.session == nil:
	case m.Is("notifications/initialized"):
		go c.session.Start()
	case m.Is("notifications/roots/list_changed"):
		go c.session.RootsChanged()
	}
}

// call is a request in flight. Two may have the same ID.
type call struct {
	key    string
	ctx    context.Context
	cancel context.CancelFunc
}

// admit registers a request, so that a cancellation right behind it finds it.
func (c *client) admit(ctx context.Context, m *wire.Message) *call {
	admitted := &call{key: m.Key(m.ID)}
	admitted.ctx, admitted.cancel = context.WithCancel(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls[admitted] = struct{}{}
	return admitted
}

func (c *client) dismiss(call *call) {
	call.cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.calls, call)
}

// respond answers a request into reply, and returns its error's code, or 0.
// out takes what comes before the reply.
func (c *client) respond(ctx context.Context, m *wire.Message, out sink, reply *bytes.Buffer) (code int) {
	stateless := m.Version() != "" && !wire.HasSessions(m.Version())
	result, err := c.run(ctx, m, out, stateless)
	if err != nil {
		failure := rpc.AsError(err)
		if stateless && failure.Code == rpccode.NoResource {
			failure.Code = rpccode.InvalidParams
		}
		reply.Write(rpc.Reply(m.At(m.ID), nil, failure))
		return failure.Code
	}
	defer result.Release()
	start := reply.Len()
	reply.Grow(len(result.JSON) + 256)
	reply.WriteString(`{"jsonrpc":"2.0","id":`)
	reply.Write(m.At(m.ID))
	reply.WriteString(`,"result":`)
	if stateless && result.Type == "" {
		writeComplete(reply, m.Method(), result.JSON)
	} else {
		reply.Write(result.JSON)
	}
	reply.WriteByte('}')
	rpc.Flatten(reply.Bytes()[start:])
	return 0
}

func (c *client) run(ctx context.Context, m *wire.Message, out sink, stateless bool) (rpc.Result, error) {
	c.mu.Lock()
	session, calls := c.session, len(c.calls)
	c.mu.Unlock()
	switch {
	case calls > maxCalls:
		return rpc.Result{}, rpc.Errorf(rpccode.Server, "Over %d requests are in flight", maxCalls)
	case m.Is("initialize"):
		return c.initialize(m.Params())
	case stateless:
		return c.runStateless(ctx, m, out)
	case m.Is("ping"):
		return rpc.Result{JSON: []byte("{}")}, nil
	case session == nil:
		return rpc.Result{}, rpc.Errorf(rpccode.InvalidRequest, "Send initialize first")
	}
	return session.Handle(ctx, requestOf(m, stream{c, out}))
}

func requestOf(m *wire.Message, peer rpc.Peer) host.Request {
	return host.Request{Method: m.Method(), Name: m.Name(), Params: m.Params(), Arguments: m.At(m.Arguments), Meta: m.At(m.Meta), Peer: peer}
}

func serverInfo() []byte { return rpc.Object(`{"name":"rea-host"}`).AddText("version", version.Number) }

func (c *client) initialize(params []byte) (rpc.Result, error) {
	session, fresh := c.open(rpc.Get(params, "clientInfo"), rpc.Get(params, "capabilities"), false)
	if !fresh {
		return rpc.Result{}, rpc.Errorf(rpccode.InvalidRequest, "The session has begun already")
	}
	agreed := rpc.Text(params, "protocolVersion")
	if !wire.HasSessions(agreed) {
		agreed = rpc.SessionVersion
	}
	return rpc.Result{JSON: rpc.Object{}.AddText("protocolVersion", agreed).Add("capabilities", []byte(capabilities)).
		Add("serverInfo", serverInfo()).AddText("instructions", session.Instructions())}, nil
}

// stream is a client that has a session, reached on a request's stream if that is still open.
type stream struct {
	client *client
	out    sink // nil outside a request
}

func (s stream) send(message []byte) bool {
	return s.out != nil && s.out(message) || s.client.aside(message)
}

// Notify implements [rpc.Peer].
func (s stream) Notify(method string, params []byte) {
	if !s.client.announce(method, params) {
		s.send(rpc.Request(nil, method, params))
	}
}

// Ask implements [rpc.Peer].
func (s stream) Ask(ctx context.Context, method string, params []byte) ([]byte, error) {
	c, answered := s.client, make(chan answer, 1)
	c.mu.Lock()
	c.lastAsk++
	id, stateless := strconv.FormatUint(c.lastAsk, 10), c.stateless
	c.asks[id] = answered
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.asks, id)
	}()
	// A question about a call is not left to wait for a stream that may never open.
	request := rpc.Request([]byte(id), method, params)
	mayQueue := s.out == nil || c.streams.Load() > 0
	if sent := !stateless && (s.out != nil && s.out(request) || mayQueue && c.aside(request)); !sent {
		return nil, rpc.Errorf(rpccode.Server, "the client has no stream open to take %s", method)
	}
	select {
	case a := <-answered:
		return a.result, a.err
	case <-ctx.Done():
		s.send(rpc.Request(nil, "notifications/cancelled", rpc.Object{}.Add("requestId", []byte(id))))
		return nil, context.Cause(ctx)
	}
}
