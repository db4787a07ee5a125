package relay

import (
	"bytes"
	"context"
	"io"
	"time"

	"rea/internal/bridge/wire"
	"rea/internal/httpguard"
	"rea/internal/rpccode"
)

// cancelGrace is how long a cancelled call waits for a reply, which the
// server need not send.
const cancelGrace = 2 * time.Second

// Frame is one message for a client. The zero Frame says only that the stream
// has been silent for [httpguard.KeepAlive].
type Frame struct {
	Failed bool // it is an error
	Code   int  // that error's code
	Lost   bool // the error is the bridge's: the session ended under the call

	data      *bytes.Buffer
	replyTo   *call
	requestID string // if it is a request of the server
}

// Data returns the message, on one line. It is valid until the next call of the exchange.
func (f Frame) Data() []byte {
	if f.data == nil {
		return nil
	}
	return f.data.Bytes()
}

// IsReply reports whether the frame answers one of the exchange's calls.
func (f Frame) IsReply() bool { return f.replyTo != nil }

func (c *call) fail(code int, message string) Frame {
	data := httpguard.AppendRPCError(nil, []byte(c.id.client), code, message)
	return Frame{Failed: true, Code: code, data: bytes.NewBuffer(data), replyTo: c}
}

// Exchange is one HTTP request's share of a session. Frames are handed over one
// at a time, so a slow client holds up this server's output and nothing else.
type Exchange struct {
	session *Session
	frames  chan Frame
	closed  chan struct{}
	// replaced, which only a GET stream has, closes when a newer one opens.
	replaced chan struct{}
	streams  bool // it can carry more than replies
	busy     bool

	unsent  *bytes.Buffer
	calls   []*call
	waiting int
	ready   []Frame
	last    Frame
	silence *time.Timer
}

func (s *Session) newExchange(streams bool) *Exchange {
	return &Exchange{
		session: s, streams: streams, frames: make(chan Frame), closed: make(chan struct{}),
		silence: time.NewTimer(httpguard.KeepAlive),
	}
}

// Send prepares to send a client's messages, which [Exchange.Next] then does.
// With streams set, the exchange also takes what the server sends meanwhile.
func (s *Session) Send(q *wire.Request, streams bool) *Exchange {
	x := s.newExchange(streams)
	x.unsent = wire.NewBuffer()
	// A subscription is to the stateless era what the GET stream was.
	x.busy = !q.Calls("subscriptions/listen")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.active = time.Now()
	if x.busy {
		s.busy++
	}
	for i := range q.Messages {
		x.add(&q.Messages[i])
	}
	if x.waiting = len(x.calls); streams && x.waiting > 0 {
		x.ready = s.backlog.takeRequests()
	}
	return x
}

func (x *Exchange) add(m *wire.Message) {
	var id, token wire.Edit
	switch {
	case m.IsRequest():
		c := x.session.calls.add(x, m)
		x.calls = append(x.calls, c)
		id = wire.Edit{At: m.ID, With: c.id.server}
		if c.token.server != "" {
			token = wire.Edit{At: m.Token, With: c.token.server}
		}
	case m.Is("notifications/cancelled"):
		if c := x.session.cancel(string(m.At(m.Cancels))); c != nil {
			id = wire.Edit{At: m.Cancels, With: c.id.server}
		}
	}
	m.WriteLine(x.unsent, id, token)
	x.unsent.WriteByte('\n')
}

// cancel finds the call that a client cancels, and sees that it gets an answer.
func (s *Session) cancel(clientID string) *call {
	c, _ := s.calls.newest(func(c *call) bool { return c.id.client == clientID && !c.cancelled })
	if c == nil {
		return nil
	}
	c.cancelled = true
	time.AfterFunc(cancelGrace, func() { s.giveUp(c, rpccode.Cancelled, "Request cancelled") })
	return c
}

// giveUp answers a call in the server's place, unless it has been answered.
func (s *Session) giveUp(c *call, code int, message string) {
	s.mu.Lock()
	unanswered := s.calls.abandon(c)
	s.mu.Unlock()
	if unanswered {
		s.hand(c.from, c.fail(code, message))
	}
}

// Listen opens the stream of messages that belong to no call. It ends an older
// one, whose client has most likely lost it.
func (s *Session) Listen() *Exchange {
	x := s.newExchange(true)
	x.replaced = make(chan struct{})
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listener != nil {
		close(s.listener.replaced)
	}
	s.listener = x
	x.ready = s.backlog.takeAll()
	return x
}

// Next returns the next frame, or io.EOF when the messages are sent and every
// call has its reply. It returns [ErrEnded] only if nothing was sent.
func (x *Exchange) Next(ctx context.Context) (Frame, error) {
	wire.Recycle(x.last.data)
	frame, err := x.next(ctx)
	if x.last = frame; frame.IsReply() {
		frame.replyTo.answered = true
		x.waiting--
	}
	return frame, err
}

func (x *Exchange) next(ctx context.Context) (Frame, error) {
	s := x.session
	for {
		var turn chan<- struct{}
		switch {
		case x.unsent != nil && s.Ended():
			return Frame{}, ErrEnded
		case len(x.ready) > 0:
			frame := x.ready[0]
			x.ready = x.ready[1:]
			return frame, nil
		case x.unsent != nil:
			turn = s.input.turn
		case x.waiting == 0 && x.replaced == nil:
			return Frame{}, io.EOF
		}
		select {
		case turn <- struct{}{}:
			s.input.write(x.unsent)
			x.unsent = nil
		case frame := <-x.frames:
			if !frame.IsReply() || !frame.replyTo.answered {
				return frame, nil
			}
		case <-x.silence.C:
			x.silence.Reset(httpguard.KeepAlive)
			return Frame{}, nil
		case <-ctx.Done():
			return Frame{}, ctx.Err()
		case <-x.replaced:
			return Frame{}, io.EOF
		case <-s.ended:
			if x.unsent == nil {
				return x.nextLost()
			}
		}
	}
}

// nextLost fails a call that the end of the session left without a reply.
func (x *Exchange) nextLost() (Frame, error) {
	for _, c := range x.calls {
		if !c.answered {
			frame := c.fail(rpccode.Server, "The session ended before the reply: "+string(x.session.reason))
			frame.Lost = true
			return frame, nil
		}
	}
	return Frame{}, io.EOF
}

// Close ends the exchange. In a session, a call that loses its client runs on,
// as the protocol asks; on a shared server it is cancelled.
func (x *Exchange) Close() {
	s := x.session
	s.mu.Lock()
	for _, c := range x.calls {
		if x.unsent != nil {
			s.calls.remove(c)
		} else if s.calls.abandon(c) && s.Shared {
			go s.tell([]byte(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + c.id.server + `}}`))
		}
	}
	if s.listener == x {
		s.listener = nil
	}
	if x.busy {
		s.busy--
		s.active = time.Now()
	}
	s.mu.Unlock()
	close(x.closed)
	x.silence.Stop()
	wire.Recycle(x.unsent)
	wire.Recycle(x.last.data)
	if len(x.ready) > 0 {
		go func() {
			for _, frame := range x.ready {
				s.offer(frame, frame.requestID != "")
			}
		}()
	}
}

// Answered reports whether every call of the exchange has had its reply.
func (x *Exchange) Answered() bool { return x.waiting == 0 }
