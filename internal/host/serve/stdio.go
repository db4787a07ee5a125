package serve

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"rea/internal/bridge/wire"
	"rea/internal/host"
	"rea/internal/host/rpc"
	"rea/internal/rpccode"
)

// endOfInputGrace is how long calls may go on after the input ends, so that
// requests piped in from a script get their replies.
const endOfInputGrace = 10 * time.Second

// stdio is one client on a pair of streams.
type stdio struct {
	*client
	writing sync.Mutex
	out     io.Writer
	pending sync.WaitGroup
}

// Stdio serves one client until its input ends or ctx is done.
func Stdio(ctx context.Context, h *host.Host, in io.Reader, out io.Writer, consent Consent) error {
	s := &stdio{out: out}
	s.client = newClient(h, consent, s.send)
	defer s.close()
	ended := make(chan error, 1)
	go func() { ended <- s.read(in) }()
	select {
	case <-ctx.Done():
		return nil
	case <-s.ctx.Done():
		return nil
	case err := <-ended:
		return err
	}
}

func (s *stdio) send(message []byte) bool {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err := s.out.Write(append(message, '\n'))
	if err != nil {
		s.stop()
	}
	return err == nil
}

func (s *stdio) read(in io.Reader) (err error) {
	for lines := (wire.Lines{Source: in}); err == nil; {
		var line []byte
		if line, err = lines.Next(); len(bytes.TrimSpace(line)) > 0 {
			s.take(bytes.Clone(line))
		}
	}
	s.hangUp()
	replied := make(chan struct{})
	go func() {
		s.pending.Wait()
		close(replied)
	}()
	select {
	case <-replied:
	case <-time.After(endOfInputGrace):
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// hangUp fails the questions that the client can no longer answer.
func (s *stdio) hangUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, to := range s.asks {
		delete(s.asks, id)
		to <- answer{err: errors.New("the client has gone")}
	}
}

func (s *stdio) take(line []byte) {
	messages, batch, err := wire.Parse(nil, line)
	if errors.Is(err, wire.ErrSyntax) {
		s.send(rpc.Reply(nil, nil, rpc.Errorf(rpccode.Parse, "Parse error: each line must be one JSON value")))
	} else if err != nil {
		id := rpc.Get(line, "id")
		if len(id) > 0 && bytes.ContainsAny(id[:1], "{[tf") {
			id = nil
		}
		s.send(rpc.Reply(id, nil, rpc.Errorf(rpccode.InvalidRequest, "Invalid Request: it is %v", err)))
	}
	x := s.accept(s.ctx, messages, batch)
	switch {
	case x == nil:
	case messages[0].Is("initialize"): // what follows it in a script depends on it
		s.answer(x)
	case messages[0].Is("subscriptions/listen"):
		go s.answer(x)
	default:
		s.pending.Go(func() { s.answer(x) })
	}
}

func (s *stdio) answer(x *exchange) {
	reply := wire.NewBuffer()
	defer wire.Recycle(reply)
	if x.run(s.send, reply); !x.cancelled {
		s.send(reply.Bytes())
	}
}
