// Package relay runs one stdio MCP server and carries messages between it and
// any number of concurrent callers, without decoding them.
package relay

import (
	"errors"
	"log/slog"
	"os/exec"
	"sync"
	"time"

	"rea/internal/bridge/quiet"
	"rea/internal/proc"
	"rea/internal/wait"
)

// stopGrace is how long a server has to exit after its input closes, and again
// after SIGTERM.
const stopGrace = 1500 * time.Millisecond

// drainLimit is how long the last words of a dead server may take to deliver.
const drainLimit = time.Second

// ErrEnded means that the session ended before a message reached the server.
var ErrEnded = errors.New("the session has ended")

// Reason says why a session ended.
type Reason string

// The reasons that a session finds by itself.
const (
	Exited    Reason = "the server process exited"
	Idle      Reason = "it was idle"
	Oversized Reason = "the server wrote a message over 128 MiB"
)

// Options configure a session.
type Options struct {
	Command []string
	Dir     string
	Idle    time.Duration
	// Shared marks a server of stateless callers, who know nothing of each
	// other: one gets only what is provably its own, and cancels by leaving.
	Shared bool
	Log    *slog.Logger
}

// Session is a running server.
type Session struct {
	Options
	child *proc.Process
	input *input

	endOnce sync.Once
	reason  Reason        // set before ended closes
	ended   chan struct{} // no more messages pass
	gone    chan struct{} // the process is dead and its pipes are closed

	mu       sync.Mutex
	calls    callTable
	listener *Exchange // the open GET stream
	backlog  backlog
	busy     int // exchanges that count as activity
	active   time.Time
}

// Start starts the server.
func Start(o Options) (*Session, error) {
	ours, theirs, err := proc.NewPipes()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd := exec.Command(o.Command[0], o.Command[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = o.Dir, theirs[0], theirs[1], theirs[2]
	child, err := proc.Start(cmd)
	if err != nil {
		ours.Close()
		return nil, err
	}
	s := &Session{
		Options: o, child: child, input: newInput(ours[0]), calls: newCallTable(),
		ended: make(chan struct{}), gone: make(chan struct{}), active: time.Now(),
	}
	go s.supervise(ours)
	return s, nil
}

// supervise lives as long as the session, and cleans up after it.
func (s *Session) supervise(pipes proc.Pipes) {
	messagesRead := s.background(func() { s.End(s.readMessages(quiet.Reader(pipes[1]))) })
	logRead := s.background(func() { s.readLog(pipes[2]) })
	s.awaitEnd()
	s.child.Hangup(pipes[0], stopGrace)
	wait.For(logRead, drainLimit)
	pipes.Close()
	<-messagesRead
	<-logRead
	close(s.gone)
}

func (s *Session) awaitEnd() {
	idle := time.NewTimer(s.Idle)
	defer idle.Stop()
	for {
		select {
		case <-s.ended:
			return
		case <-s.child.Done():
			wait.For(s.ended, drainLimit)
			s.End(Exited)
		case <-idle.C:
			if left := s.idleLeft(); left > 0 {
				idle.Reset(left)
			} else {
				s.End(Idle)
			}
		}
	}
}

func (s *Session) idleLeft() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.busy > 0 {
		return s.Idle
	}
	return s.Idle - time.Since(s.active)
}

// background runs f, and closes the channel when it returns. A panic costs this
// session only.
func (s *Session) background(f func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if cause := recover(); cause != nil {
				s.Log.Error("session failed", "error", cause)
				s.End("the bridge failed")
			}
		}()
		f()
	}()
	return done
}

// End fails the waiting calls and begins to stop the server. The first reason stands.
func (s *Session) End(reason Reason) {
	s.endOnce.Do(func() {
		s.reason = reason
		close(s.ended)
	})
}

// Ended reports whether the session has ended.
func (s *Session) Ended() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

// Wait waits until nothing is left of the session, and returns why it ended and
// how the process did.
func (s *Session) Wait() (Reason, error) {
	<-s.gone
	return s.reason, s.child.Wait()
}

// PID returns the server's process ID.
func (s *Session) PID() int { return s.child.PID() }

// Alone reports whether no exchange but x has a call in flight.
func (s *Session) Alone(x *Exchange) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, others := s.calls.newest(func(c *call) bool { return c.from != x })
	return others == 0
}
