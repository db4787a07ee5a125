// Package upstream is the host's connection to one server: on stdio, over
// Streamable HTTP or in process, and in either protocol era.
package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"rea/internal/bridge/wire"
	"rea/internal/host/rpc"
)

const (
	// tellLimit bounds the sending of a message that nothing waits for.
	tellLimit = 10 * time.Second
	// maxQuestions bounds a server's requests that wait for the client.
	maxQuestions = 64
)

// ErrNotSent marks the failure of a request that cannot have reached the server.
var ErrNotSent = errors.New("the request was not sent")

// ErrClosed is the end of a connection that the host closed.
var ErrClosed = errors.New("the host closed the connection")

// Transport carries messages to a server, and hands those from it to the connection.
type Transport interface {
	open(c *Conn) error
	// send takes over message. call is nil unless the message is its request.
	send(ctx context.Context, message *bytes.Buffer, call *Call) error
	// established is called once the era is known.
	established()
	// close returns when nothing is left of the connection.
	close()
}

// Call is one request.
type Call struct {
	Method string
	// Params is an object, without Arguments and Meta.
	Params, Arguments []byte
	// Meta is the client's _meta. What belongs to the client's own hop is dropped.
	Meta []byte
	// Peer gets what the server sends about this call. If nil, the owner does.
	Peer rpc.Peer
	// LogLevel asks a stateless server for log messages.
	LogLevel string
	// Header goes with the request to a stateless server over HTTP.
	Header http.Header

	id      uint64
	token   []byte // the client's progress token
	replied chan outcome
}

type outcome struct {
	result rpc.Result
	err    error
}

// Conn is a connection. Requests are never sent twice.
type Conn struct {
	// What the server said of itself.
	Version, Instructions string
	Info, Capabilities    []byte

	transport Transport
	owner     rpc.Peer
	offers    []byte // the client's capabilities
	log       *slog.Logger
	ctx       context.Context
	end       context.CancelCauseFunc
	gone      chan struct{}
	stateless atomic.Bool

	mu        sync.Mutex
	lastID    uint64
	calls     map[uint64]*Call
	questions map[string]context.CancelFunc

	subscriptions subscriptions
}

// Dial connects and shakes hands. The connection lasts until ctx ends, and Dial
// leaves nothing behind when it fails. offers are the client's capabilities.
func Dial(ctx context.Context, t Transport, owner rpc.Peer, offers []byte, limit time.Duration, log *slog.Logger) (*Conn, error) {
	c := &Conn{
		transport: t, owner: owner, offers: offers, log: log, gone: make(chan struct{}),
		calls: map[uint64]*Call{}, questions: map[string]context.CancelFunc{},
	}
	c.ctx, c.end = context.WithCancelCause(ctx)
	if err := t.open(c); err != nil {
		c.end(err)
		return nil, err
	}
	context.AfterFunc(c.ctx, func() {
		defer close(c.gone)
		t.close()
	})
	starting, cancel := context.WithTimeoutCause(c.ctx, limit, fmt.Errorf("it did not answer within %v", limit))
	defer cancel()
	if err := c.shakeHands(starting); err != nil {
		c.end(err)
		<-c.gone
		return nil, context.Cause(c.ctx)
	}
	return c, nil
}

// Err returns why the connection ended, or nil while it lasts.
func (c *Conn) Err() error { return context.Cause(c.ctx) }

// Done closes when the connection ends.
func (c *Conn) Done() <-chan struct{} { return c.ctx.Done() }

// Gone closes when the server's process is dead, or its session deleted.
func (c *Conn) Gone() <-chan struct{} { return c.gone }

// Stateless reports whether the server speaks the revision without sessions.
func (c *Conn) Stateless() bool { return c.stateless.Load() }

// Offers reports whether the server has the capability at this path.
func (c *Conn) Offers(path ...string) bool {
	value := rpc.Get(c.Capabilities, path...)
	return rpc.IsObject(value) || string(value) == "true"
}

// background runs f. A panic costs this connection only.
func (c *Conn) background(f func()) {
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				c.end(fmt.Errorf("the host failed: %v", cause))
			}
		}()
		f()
	}()
}

// roundTrip sends one request and waits. If ctx ends first, the server is told.
func (c *Conn) roundTrip(ctx context.Context, call Call, stateless bool) (rpc.Result, error) {
	if err := c.Err(); err != nil {
		return rpc.Result{}, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	call.token, call.replied = bytes.Clone(rpc.Get(call.Meta, "progressToken")), make(chan outcome, 1)
	c.mu.Lock()
	c.lastID++
	call.id = c.lastID
	c.calls[call.id] = &call
	c.mu.Unlock()
	defer c.take(call.id)

	err := c.transport.send(ctx, c.encode(&call, stateless), &call)
	if err == nil {
		select {
		case reply := <-call.replied:
			return reply.result, reply.err
		case <-ctx.Done():
		case <-c.ctx.Done():
		}
	}
	select {
	case reply := <-call.replied:
		return reply.result, reply.err
	default:
	}
	switch {
	case ctx.Err() != nil:
		if call.Method != "initialize" && c.Err() == nil {
			params := fmt.Appendf(nil, `{"requestId":%d}`, call.id)
			c.background(func() { c.Notify("notifications/cancelled", params) })
		}
		err = context.Cause(ctx)
	case err == nil:
		err = c.Err()
	}
	return rpc.Result{}, err
}

func (c *Conn) encode(call *Call, stateless bool) *bytes.Buffer {
	id := strconv.AppendUint(nil, call.id, 10)
	buf := wire.NewBuffer()
	buf.Grow(len(call.Params) + len(call.Arguments) + 512)
	buf.WriteString(`{"jsonrpc":"2.0","id":`)
	buf.Write(id)
	buf.WriteString(`,"method":"` + call.Method + `","params":{`)
	start := buf.Len()
	member := func(name string, value []byte) {
		if len(value) == 0 {
			return
		}
		if buf.Len() > start {
			buf.WriteByte(',')
		}
		buf.WriteString(name)
		buf.Write(value)
	}
	if len(call.Params) > 0 {
		member("", bytes.TrimSpace(call.Params[1:len(call.Params)-1]))
	}
	member(`"arguments":`, call.Arguments)
	member(`"_meta":`, c.meta(call, id, stateless))
	buf.WriteString("}}")
	rpc.Flatten(buf.Bytes())
	return buf
}

// meta swaps the progress token for the request's ID, which is unique here.
func (c *Conn) meta(call *Call, id []byte, stateless bool) (meta rpc.Object) {
	for name, value := range wire.Members(call.Meta) {
		if string(name) == "progressToken" {
			value = id
		}
		if !bytes.HasPrefix(name, []byte(rpc.MetaPrefix)) {
			meta = meta.Add(string(name), value)
		}
	}
	if !stateless {
		return meta
	}
	if call.LogLevel != "" {
		meta = meta.AddText(rpc.MetaPrefix+"logLevel", call.LogLevel)
	}
	return meta.AddText(rpc.MetaPrefix+"protocolVersion", rpc.StatelessVersion).
		Add(rpc.MetaPrefix+"clientInfo", clientInfo()).Add(rpc.MetaPrefix+"clientCapabilities", c.offers)
}

// Notify sends a notification.
func (c *Conn) Notify(method string, params []byte) { c.tell(rpc.Request(nil, method, params)) }

func (c *Conn) tell(message []byte) {
	ctx, cancel := context.WithTimeout(c.ctx, tellLimit)
	defer cancel()
	if err := c.transport.send(ctx, bytes.NewBuffer(message), nil); err != nil {
		c.log.Debug("could not send a message", "error", err)
	}
}

// take removes a call from those in flight, and returns it if it was there.
func (c *Conn) take(id uint64) *Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.calls[id]
	delete(c.calls, id)
	return call
}

func (c *Conn) find(id uint64) *Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls[id]
}
