// Package devtools starts or reaches a Chromium and speaks the DevTools
// protocol to it, over chromedp's transports and with its protocol types.
//
// It does not use chromedp's allocator and tabs. Those start the browser outside
// package proc, queue events without bound, and write messages to the log.
package devtools

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Why a session ends.
var (
	ErrCrashed = errors.New("the page crashed")
	ErrClosed  = errors.New("the page was closed")
	ErrGone    = errors.New("the browser ended or closed the connection")
)

// Event is a message that the browser sent by itself.
type Event struct {
	Session Session
	Method  string
	Params  jsontext.Value
}

// Conn is a connection to a browser.
type Conn struct {
	transport chromedp.Transport
	ctx       context.Context
	end       context.CancelCauseFunc
	outbox    chan *cdproto.Message

	mu      sync.Mutex
	lastID  int64
	waiting map[int64]waiter
	ended   map[target.SessionID]error
	handler func(Event)
}

type waiter struct {
	session target.SessionID
	reply   chan *cdproto.Message // closed when the session ends
}

func newConn(transport chromedp.Transport) *Conn {
	c := &Conn{transport: transport, outbox: make(chan *cdproto.Message, 1024), waiting: map[int64]waiter{}, ended: map[target.SessionID]error{}}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	go c.pump(func() error {
		message := new(cdproto.Message)
		err := transport.Read(c.ctx, message)
		if err == nil {
			c.receive(message)
		}
		return err
	})
	go c.pump(func() error {
		select {
		case message := <-c.outbox:
			return transport.Write(c.ctx, message)
		case <-c.ctx.Done():
			return ErrGone
		}
	})
	return c
}

func (c *Conn) pump(step func() error) {
	defer func() {
		if recover() != nil { // its value may quote the page
			c.end(fmt.Errorf("%w: it sent a message that breaks the protocol", ErrGone))
		}
		c.end(ErrGone)
	}()
	for step() == nil {
	}
}

// Close disconnects. The browser and its pages stay as they are.
func (c *Conn) Close() {
	c.end(ErrGone)
	c.transport.Close()
}

// Handle sets the function that gets every event, in order. It must not wait for a reply.
func (c *Conn) Handle(handler func(Event)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handler = handler
}

func (c *Conn) receive(message *cdproto.Message) {
	c.mu.Lock()
	if w, ok := c.waiting[message.ID]; ok {
		delete(c.waiting, message.ID)
		w.reply <- message
	}
	switch message.Method {
	case "Inspector.targetCrashed":
		c.endSession(message.SessionID, ErrCrashed)
	case "Target.detachedFromTarget":
		var e target.EventDetachedFromTarget
		if Decode(message.Params, &e) == nil {
			c.endSession(e.SessionID, ErrClosed)
		}
	}
	handler := c.handler
	c.mu.Unlock()
	if handler != nil && message.Method != "" {
		handler(Event{Session{c, message.SessionID}, string(message.Method), message.Params})
	}
}

// endSession fails the calls that a dead page would never answer.
func (c *Conn) endSession(session target.SessionID, why error) {
	if c.ended[session] == nil {
		c.ended[session] = why
	}
	for id, w := range c.waiting {
		if w.session == session {
			delete(c.waiting, id)
			close(w.reply)
		}
	}
}

// Decode reads protocol JSON. A page's strings need not be valid Unicode.
func Decode(data []byte, into any) error {
	return json.Unmarshal(data, into, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// Session addresses one target, or the browser itself.
type Session struct {
	conn *Conn
	ID   target.SessionID
}

// Browser returns the session of the browser itself.
func (c *Conn) Browser() Session { return Session{conn: c} }

// Session returns the session with this id.
func (c *Conn) Session(id target.SessionID) Session { return Session{c, id} }

// Err says why the session has ended, or is nil.
func (s Session) Err() error {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	if err := s.conn.ended[s.ID]; err != nil {
		return err
	}
	return context.Cause(s.conn.ctx)
}

// send queues a command. Its answer goes to reply, unless that is nil.
func (s Session) send(ctx context.Context, method string, params any, reply chan *cdproto.Message) (id int64, err error) {
	data, err := json.Marshal(params, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return 0, err
	}
	c := s.conn
	c.mu.Lock()
	c.lastID++
	id, err = c.lastID, c.ended[s.ID]
	if reply != nil && err == nil {
		c.waiting[id] = waiter{s.ID, reply}
	}
	c.mu.Unlock()
	if err != nil {
		return 0, err
	}
	select {
	case c.outbox <- &cdproto.Message{ID: id, SessionID: s.ID, Method: cdproto.MethodType(method), Params: data}:
	case <-ctx.Done():
	case <-c.ctx.Done():
	}
	return id, nil
}

// Post sends a command whose answer does not matter. An event's handler may call it.
func Post[P, R any](s Session, command cdp.Command[P, R], params P) {
	_, _ = s.send(s.conn.ctx, command.Method, params, nil) // a session that has ended needs no more commands
}

// Call runs a command.
func Call[P, R any](ctx context.Context, s Session, command cdp.Command[P, R], params P) (result R, err error) {
	reply := make(chan *cdproto.Message, 1)
	id, err := s.send(ctx, command.Method, params, reply)
	if err != nil {
		return result, err
	}
	select {
	case message, answered := <-reply:
		switch {
		case !answered:
			return result, s.Err()
		case message.Error != nil:
			return result, fmt.Errorf("%s: %w", command.Method, message.Error)
		case Decode(message.Result, &result) != nil: // the decoder's error may quote the page
			return result, fmt.Errorf("%s: the answer has an unknown form", command.Method)
		}
		return result, nil
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-s.conn.ctx.Done():
		err = context.Cause(s.conn.ctx)
	}
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	delete(s.conn.waiting, id)
	return result, err
}

// Do runs a command for its effect.
func Do[P, R any](ctx context.Context, s Session, command cdp.Command[P, R], params P) error {
	_, err := Call(ctx, s, command, params)
	return err
}

// Refused reports whether err is the browser's refusal of one command, after which the session goes on.
func Refused(err error) bool {
	_, refused := errors.AsType[*cdproto.Error](err)
	return refused
}
