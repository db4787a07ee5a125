package discover

import "sync/atomic"

// memo remembers a pure function of an address. Two goroutines may both work one answer out.
// It is read millions of times, for which a sync.Map is too slow.
type memo[T any] struct {
	buckets [1 << bucketBits]atomic.Pointer[answer[T]]
}

const bucketBits = 13

type answer[T any] struct {
	addr  uint64
	next  *answer[T]
	value T
}

func (m *memo[T]) bucket(addr uint64) *atomic.Pointer[answer[T]] {
	return &m.buckets[addr*0x9e3779b97f4a7c15>>(64-bucketBits)]
}

func (a *answer[T]) find(addr uint64) *answer[T] {
	for a != nil && a.addr != addr {
		a = a.next
	}
	return a
}

// known returns the answer for addr, or the zero value when it has not been worked out.
func (m *memo[T]) known(addr uint64) (value T) {
	if a := m.bucket(addr).Load().find(addr); a != nil {
		return a.value
	}
	return value
}

func (m *memo[T]) get(addr uint64, compute func() T) T {
	bucket := m.bucket(addr)
	if a := bucket.Load().find(addr); a != nil {
		return a.value
	}
	fresh := &answer[T]{addr: addr, value: compute()}
	for {
		fresh.next = bucket.Load()
		if a := fresh.next.find(addr); a != nil {
			return a.value
		}
		if bucket.CompareAndSwap(fresh.next, fresh) {
			return fresh.value
		}
	}
}
