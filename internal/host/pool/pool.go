// Package pool bounds the connections that the host keeps open.
package pool

import (
	"context"
	"sync"
	"time"
)

// patience is how long a new connection waits for room before it goes over the
// limit. Waiting for ever would let a few silent servers lock out the others.
const patience = 500 * time.Millisecond

// Pool closes the least recently used connections that are neither busy nor
// hold state, so as to stay within its limit.
type Pool struct {
	limit int

	mu      sync.Mutex
	open    map[*Slot]func()
	clock   uint64
	changed chan struct{} // nil unless someone waits for room
}

// New returns a pool of limit connections.
func New(limit int) *Pool { return &Pool{limit: limit, open: map[*Slot]func(){}} }

// Slot is one client's place for a connection to one server.
type Slot struct {
	pool     *Pool
	uses     int
	stateful bool
	used     uint64
}

// Slot returns an empty slot.
func (p *Pool) Slot() *Slot { return &Slot{pool: p} }

// Use keeps the slot's connection, present or to come, until Release.
func (s *Slot) Use() {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.uses++
}

// Release ends one Use.
func (s *Slot) Release() {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clock++
	s.uses, s.used = s.uses-1, p.clock
	p.trim(p.limit)
	p.wake()
}

// HoldState keeps the present connection for as long as it lives.
func (s *Slot) HoldState() {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.stateful = true
}

// Fill makes room for a connection that is about to open. The pool ends it by
// calling evict, which must not block.
func (s *Slot) Fill(ctx context.Context, evict func()) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.trim(p.limit-1) && ctx.Err() == nil {
		if p.changed == nil {
			p.changed = make(chan struct{})
		}
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	s.stateful, p.open[s] = false, evict
}

// Vacate says that the slot's connection has ended.
func (s *Slot) Vacate() {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	delete(s.pool.open, s)
	s.pool.wake()
}

// trim reports whether it could bring the pool down to size.
func (p *Pool) trim(size int) bool {
	for len(p.open) > size {
		var oldest *Slot
		for s := range p.open {
			if s.uses == 0 && !s.stateful && (oldest == nil || s.used < oldest.used) {
				oldest = s
			}
		}
		if oldest == nil {
			return false
		}
		p.open[oldest]()
		delete(p.open, oldest)
	}
	return true
}

func (p *Pool) wake() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}
