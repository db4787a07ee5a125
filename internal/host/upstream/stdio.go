package upstream

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"rea/internal/bridge/quiet"
	"rea/internal/bridge/wire"
	"rea/internal/proc"
	"rea/internal/wait"
)

const (
	stopGrace  = 1500 * time.Millisecond
	drainLimit = time.Second
	maxLogLine = 64 << 10
)

// Stdio runs a server that reads and writes a message a line: Command, or else
// Serve, in this process.
type Stdio struct {
	Command *exec.Cmd
	Serve   func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error

	conn      *Conn
	pipes     proc.Pipes
	child     *proc.Process
	turn      chan struct{}    // held while a message is written
	eager     func([]byte) int // writes what fits without blocking
	complaint atomic.Pointer[string]
}

func (s *Stdio) open(c *Conn) (err error) {
	var theirs proc.Pipes
	s.pipes, theirs, err = proc.NewPipes()
	if err == nil && s.Command != nil {
		s.Command.Stdin, s.Command.Stdout, s.Command.Stderr = theirs[0], theirs[1], theirs[2]
		s.child, err = proc.Start(s.Command)
	}
	if err != nil {
		theirs.Close()
		s.pipes.Close()
		return err
	}
	if s.child != nil {
		theirs.Close()
	} else {
		c.background(func() {
			defer theirs.Close()
			c.end(s.Serve(c.ctx, theirs[0], theirs[1]))
		})
	}
	s.conn, s.turn, s.eager = c, make(chan struct{}, 1), quiet.Eager(s.pipes[0])
	s.supervise()
	return nil
}

func (s *Stdio) supervise() {
	c, logRead := s.conn, make(chan struct{})
	c.background(func() {
		defer close(logRead)
		s.readLog()
	})
	c.background(func() {
		if err := s.readMessages(); errors.Is(err, wire.ErrOversized) || s.child == nil {
			c.end(err)
			return
		}
		wait.For(logRead, drainLimit)
		c.end(s.epitaph())
	})
	if s.child != nil {
		c.background(func() { // a descendant that escaped may hold the pipes open
			<-s.child.Done()
			if wait.Sleep(c.ctx, 3*drainLimit) {
				c.end(s.epitaph())
			}
		})
	}
}

// epitaph says how the process ended, with its last complaint.
func (s *Stdio) epitaph() error {
	cause := "it closed its output"
	if wait.For(s.child.Done(), drainLimit) {
		cause = "its process exited"
		if err := s.child.Wait(); err != nil {
			cause += " (" + err.Error() + ")"
		}
	}
	if last := s.complaint.Load(); last != nil {
		cause += "; it last wrote: " + *last
	}
	return errors.New(cause)
}

func (s *Stdio) readMessages() error {
	lines, scratch := wire.Lines{Source: quiet.Reader(s.pipes[1])}, make([]wire.Message, 0, 1)
	for {
		line, err := lines.Next()
		if len(line) > 0 {
			s.conn.receive(line, nil, scratch)
			clear(scratch[:1])
		}
		if err != nil {
			return err
		}
	}
}

// readLog copies standard error to the log. A line too long is dropped whole:
// a cut might halve a secret, which would then not be recognised.
func (s *Stdio) readLog() {
	const maxComplaint = 500
	lines, sawError, previous := bufio.NewReaderSize(s.pipes[2], maxLogLine), false, ""
	for continued := false; ; {
		line, more, err := lines.ReadLine()
		if err != nil {
			return
		}
		if text := strings.TrimSpace(string(line)); !continued && !more && text != "" {
			s.conn.log.Info(text, "stream", "stderr")
			// The complaint is the last line that names an error, or else the last two.
			switch {
			case len(text) > maxComplaint:
			case strings.Contains(text, "Error"):
				s.complaint.Store(&text)
				sawError = true
			case !sawError:
				s.complaint.Store(new(previous + text))
				previous = text + " | "
			}
		}
		continued = more
	}
}

// send does not wait for a server that is slow to read. A message goes out whole even if its caller leaves.
func (s *Stdio) send(ctx context.Context, message *bytes.Buffer, _ *Call) error {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-s.conn.ctx.Done():
		return fmt.Errorf("%w: %w", ErrNotSent, s.conn.Err())
	}
	finish := func() {
		wire.Recycle(message)
		<-s.turn
	}
	message.WriteByte('\n')
	rest := message.Bytes()[s.eager(message.Bytes()):]
	if len(rest) == 0 {
		finish()
		return nil
	}
	go func() {
		_, _ = s.pipes[0].Write(rest) // the server is dead, and its calls are about to be told
		finish()
	}()
	return nil
}

func (*Stdio) established() {}

func (s *Stdio) close() {
	if s.child != nil {
		s.child.Hangup(s.pipes[0], stopGrace)
	}
	s.pipes.Close()
}
