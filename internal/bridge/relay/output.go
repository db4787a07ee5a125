package relay

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"rea/internal/bridge/wire"
	"rea/internal/httpguard"
	"rea/internal/rpccode"
)

const maxLogLine = 8 << 10

// readMessages routes the server's output until it ends.
func (s *Session) readMessages(stdout io.Reader) Reason {
	lines := wire.Lines{Source: stdout}
	scratch := make([]wire.Message, 0, 1)
	for {
		line, err := lines.Next()
		if errors.Is(err, wire.ErrOversized) {
			return Oversized
		}
		s.routeLine(line, scratch)
		clear(scratch[:1])
		if err != nil {
			return Exited
		}
	}
}

func (s *Session) routeLine(line []byte, scratch []wire.Message) {
	messages, _, err := wire.Parse(scratch, line)
	if err != nil {
		// A banner is worth logging. Broken JSON may quote a request, so it is not.
		if line = bytes.TrimSpace(line); bytes.Contains(line, []byte(`"jsonrpc"`)) {
			s.Log.Warn("dropped a malformed message from the server", "bytes", len(line), "error", err)
			if c := s.find(&s.calls.ids, wire.BrokenReplyTo(line)); c != nil {
				s.giveUp(c, rpccode.Server, "The server's reply is "+err.Error())
			}
		} else if len(line) > 0 {
			s.Log.Info(string(line[:min(len(line), maxLogLine)]), "source", "rea", "stream", "stdout")
		}
	}
	for i := range messages {
		s.route(&messages[i])
	}
}

// readLog copies the server's standard error to the log, cutting long lines.
func (s *Session) readLog(stderr io.Reader) {
	lines := bufio.NewReaderSize(stderr, maxLogLine)
	for continued := false; ; {
		line, more, err := lines.ReadLine()
		if err != nil {
			return
		}
		if !continued && len(line) > 0 {
			text := string(line)
			if more {
				text += " [cut]"
			}
			s.Log.Info(text, "source", "rea")
		}
		continued = more
	}
}

func (s *Session) route(m *wire.Message) {
	switch {
	case m.IsReply():
		s.routeReply(m)
	case m.IsRequest() && s.Shared:
		s.decline(string(m.At(m.ID)), "A stateless client takes no requests")
	case m.IsRequest():
		frame := newFrame(m)
		frame.requestID = string(m.At(m.ID))
		s.offer(frame, true)
	case m.Is("notifications/progress"):
		s.routeProgress(m)
	case m.Subscription.Present():
		if c := s.find(&s.calls.ids, m.Key(m.Subscription)); c != nil && c.from.streams {
			s.hand(c.from, newFrame(m, wire.Edit{At: m.Subscription, With: c.id.client}))
		}
	case s.Shared:
		s.routeShared(m)
	default:
		s.offer(newFrame(m), m.Is("notifications/message") || m.Is("notifications/cancelled"))
	}
}

func newFrame(m *wire.Message, edits ...wire.Edit) Frame {
	frame := Frame{Failed: m.Failed(), Code: m.Code(), data: wire.NewBuffer()}
	m.WriteLine(frame.data, edits...)
	return frame
}

func (s *Session) find(names *namespace, key string) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return names.live[key]
}

func (s *Session) routeReply(m *wire.Message) {
	s.mu.Lock()
	c := s.calls.ids.live[m.Key(m.ID)]
	if c != nil {
		s.calls.remove(c)
	}
	s.mu.Unlock()
	if c == nil {
		s.routeOrphan(m)
		return
	}
	var subscription wire.Edit
	if m.Key(m.Subscription) == c.id.server {
		subscription = wire.Edit{At: m.Subscription, With: c.id.client}
	}
	frame := newFrame(m, wire.Edit{At: m.ID, With: c.id.client}, subscription)
	frame.replyTo = c
	s.hand(c.from, frame)
}

// routeOrphan drops a reply that no one waits for. But a server that cannot read
// a request says so without an ID, and a lone call must not wait on for ever.
func (s *Session) routeOrphan(m *wire.Message) {
	id, code := m.Key(m.ID), m.Code()
	if id != "" && id != "null" || code != rpccode.Parse && code != rpccode.InvalidRequest {
		s.Log.Debug("dropped a reply that no one waits for", "code", code)
		return
	}
	s.Log.Warn("the server could not read a message", "code", code)
	s.mu.Lock()
	c, count := s.calls.newest(func(*call) bool { return true })
	s.mu.Unlock()
	if count == 1 {
		s.giveUp(c, code, "The server could not read the request")
	}
}

func (s *Session) routeProgress(m *wire.Message) {
	token := m.Key(m.ProgressOf)
	c := s.find(&s.calls.tokens, token)
	switch {
	case c != nil && c.from.streams:
		s.hand(c.from, newFrame(m, wire.Edit{At: m.ProgressOf, With: c.token.client}))
	case c == nil && !s.Shared && !isAlias(token):
		// A task reports progress after the call that began it has returned.
		s.offer(newFrame(m), false)
	}
}

// routeShared passes on a log message if only one caller can have asked for it.
// Stdio does not say whose it is, and a guess would show it to a stranger.
func (s *Session) routeShared(m *wire.Message) {
	s.mu.Lock()
	c, count := s.calls.newest(func(c *call) bool { return c.wantsLogs })
	s.mu.Unlock()
	if count == 1 && c.from.streams && m.Is("notifications/message") {
		s.hand(c.from, newFrame(m))
	}
}

// offer delivers a message that names no call. One that a call probably caused
// goes on a call's stream, to arrive before the reply. The rest go on the GET
// stream, or wait for one.
func (s *Session) offer(frame Frame, ofCall bool) {
	for !s.Ended() {
		s.mu.Lock()
		to := s.listener
		if ofCall {
			if c, _ := s.calls.newest(func(c *call) bool { return c.from.streams }); c != nil {
				to = c.from
			}
		}
		if to == nil {
			dropped := s.backlog.add(frame)
			s.mu.Unlock()
			for _, id := range dropped {
				s.decline(id, "The client has no stream open to take this request")
			}
			return
		}
		s.mu.Unlock()
		if s.hand(to, frame) {
			return
		}
	}
}

// hand waits until the exchange takes the frame, and reports whether it did.
func (s *Session) hand(to *Exchange, frame Frame) bool {
	select {
	case to.frames <- frame:
		return true
	case <-to.closed:
	case <-s.ended:
	}
	return false
}

// decline answers a request of the server that no client will see.
func (s *Session) decline(id, why string) {
	s.tell(httpguard.AppendRPCError(nil, []byte(id), rpccode.Server, why))
}
