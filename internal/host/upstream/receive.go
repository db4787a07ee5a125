package upstream

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"

	"rea/internal/bridge/wire"
	"rea/internal/host/rpc"
	"rea/internal/rpccode"
)

// ownID reads one of our IDs, which a careless server may send back as a string.
func ownID(key string) uint64 {
	id, _ := strconv.ParseUint(strings.Trim(key, `"`), 10, 64) // 0 names no call
	return id
}

// receive routes what a server sent. during is the call on whose HTTP response
// it came, if any.
func (c *Conn) receive(data []byte, during *Call, scratch []wire.Message) {
	messages, _, err := wire.Parse(scratch, data)
	if err != nil {
		if call := c.take(ownID(wire.BrokenReplyTo(data))); call != nil {
			call.replied <- outcome{err: fmt.Errorf("its reply is %w", err)}
		} else if len(bytes.TrimSpace(data)) > 0 {
			c.log.Debug("dropped output that is not JSON-RPC", "bytes", len(data))
		}
	}
	for i := range messages {
		switch m := &messages[i]; {
		case m.IsReply():
			c.receiveReply(m, during)
		case m.IsRequest():
			c.receiveRequest(m, during)
		default:
			c.receiveNotification(m, during)
		}
	}
}

func (c *Conn) receiveReply(m *wire.Message, during *Call) {
	id := ownID(m.Key(m.ID))
	if id == 0 && m.Failed() {
		id = c.blame(m, during)
	}
	switch call := c.take(id); {
	case call == nil:
	case m.Failed():
		call.replied <- outcome{err: rpc.ErrorOf(m)}
	case !rpc.IsObject(m.Result()):
		call.replied <- outcome{err: fmt.Errorf("its result of %s is not an object", call.Method)}
	default:
		call.replied <- outcome{result: rpc.ResultOf(m)}
	}
}

// blame finds the call that an error without an ID must be about.
func (c *Conn) blame(m *wire.Message, during *Call) uint64 {
	if during != nil {
		return during.id
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.calls) == 1 && (m.Code() == rpccode.Parse || m.Code() == rpccode.InvalidRequest) {
		for id := range c.calls {
			return id
		}
	}
	return 0
}

// party returns who should hear a message that names no call. A connection has
// one client, so its newest call is as right as any, and has a stream open.
func (c *Conn) party(during *Call) rpc.Peer {
	if during == nil {
		c.mu.Lock()
		for _, call := range c.calls {
			if call.Peer != nil && (during == nil || call.id > during.id) {
				during = call
			}
		}
		c.mu.Unlock()
	}
	if during == nil || during.Peer == nil {
		return c.owner
	}
	return during.Peer
}

func (c *Conn) receiveRequest(m *wire.Message, during *Call) {
	id, key, method, params := bytes.Clone(m.At(m.ID)), m.Key(m.ID), m.Method(), bytes.Clone(m.Params())
	party := c.party(during)
	ctx, cancel := context.WithCancel(c.ctx)
	c.mu.Lock()
	c.questions[key] = cancel
	if len(c.questions) > maxQuestions {
		c.end(fmt.Errorf("it sent over %d requests without waiting for an answer", maxQuestions))
	}
	c.mu.Unlock()
	c.background(func() {
		defer cancel()
		result, err := []byte("{}"), error(nil)
		if method != "ping" {
			result, err = party.Ask(ctx, method, params)
		}
		c.mu.Lock()
		delete(c.questions, key)
		c.mu.Unlock()
		if ctx.Err() == nil {
			c.tell(rpc.Reply(id, result, err))
		}
	})
}

func (c *Conn) receiveNotification(m *wire.Message, during *Call) {
	switch method := m.Method(); method {
	case "notifications/progress":
		if call := c.find(ownID(m.Key(m.ProgressOf))); call != nil && call.Peer != nil && call.token != nil {
			call.Peer.Notify(method, rpc.With(m.Params(), "progressToken", call.token))
		}
	case "notifications/cancelled":
		c.mu.Lock()
		defer c.mu.Unlock()
		if cancel := c.questions[m.Key(m.Cancels)]; cancel != nil {
			cancel()
		}
	case "notifications/message", "notifications/elicitation/complete":
		c.party(during).Notify(method, m.Params())
	case "notifications/subscriptions/acknowledged":
		if call := c.find(ownID(m.Key(m.Subscription))); call != nil && call.Method == "subscriptions/listen" {
			call.Peer.Notify(method, m.Params())
		}
	default:
		c.owner.Notify(method, rpc.With(m.Params(), "_meta", nil))
	}
}
