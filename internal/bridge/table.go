package bridge

import (
	"errors"
	"sync"
	"sync/atomic"

	"rea/internal/bridge/relay"
)

var (
	errFull    = errors.New("too many sessions")
	errClosing = errors.New("shutting down")
)

// slot is the right to run one server process. It is taken before the process
// starts and given back after it is dead, so races cannot pass the cap.
type slot struct {
	name    string
	started chan struct{}  // closes when session is set, or the start has failed
	freed   chan struct{}  // closes when the slot is given back
	session *relay.Session // nil if the start failed

	version atomic.Pointer[string] // as negotiated by initialize
	proven  atomic.Bool            // the server has sent a stateless caller a result
}

// running returns the slot's session, unless it has ended or never began.
func (s *slot) running() *relay.Session {
	if s == nil {
		return nil
	}
	if <-s.started; s.session == nil || s.session.Ended() {
		return nil
	}
	return s.session
}

// end ends the session, and waits until the slot can be taken again.
func (s *slot) end(reason relay.Reason) {
	s.session.End(reason)
	<-s.freed
}

// sessionTable holds this replica's slots by name.
type sessionTable struct {
	limit   int
	mu      sync.Mutex
	slots   map[string]*slot
	closing bool
	taken   sync.WaitGroup
}

func newSessionTable(limit int) *sessionTable {
	return &sessionTable{limit: limit, slots: map[string]*slot{}}
}

func (t *sessionTable) find(name string) *slot {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.slots[name]
}

// take returns the slot of that name. If it is fresh, the caller must start it.
func (t *sessionTable) take(name string) (_ *slot, fresh bool, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.closing:
		return nil, false, errClosing
	case t.slots[name] != nil:
		return t.slots[name], false, nil
	case len(t.slots) >= t.limit:
		return nil, false, errFull
	}
	s := &slot{name: name, started: make(chan struct{}), freed: make(chan struct{})}
	t.slots[name] = s
	t.taken.Add(1)
	return s, true, nil
}

func (t *sessionTable) free(s *slot) {
	t.mu.Lock()
	delete(t.slots, s.name)
	t.mu.Unlock()
	close(s.freed)
	t.taken.Done()
}

func (t *sessionTable) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.slots)
}

// close refuses new sessions and ends the rest.
func (t *sessionTable) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closing = true
	for _, s := range t.slots {
		go func() {
			if session := s.running(); session != nil {
				session.End("the bridge is shutting down")
			}
		}()
	}
}

// wait waits, after close, until every process is dead.
func (t *sessionTable) wait() { t.taken.Wait() }
