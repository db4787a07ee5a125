// Package lazy builds tables when they are first asked for.
package lazy

import (
	"sync"
	"sync/atomic"
)

// Value is built on first use. Unlike with sync.Once, a build that panics is
// tried again by the next use, which so never sees an empty table.
type Value[T any] struct {
	done  atomic.Bool
	mu    sync.Mutex
	value T
}

// Get returns the value, which build makes if there is none yet.
func (v *Value[T]) Get(build func() T) T {
	if !v.Built() {
		v.fill(build)
	}
	return v.value
}

// Built reports whether there is a value yet.
func (v *Value[T]) Built() bool { return v.done.Load() }

func (v *Value[T]) fill(build func() T) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.Built() {
		v.value = build()
		v.done.Store(true)
	}
}
