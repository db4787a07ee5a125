// Package arena reuses the memory that is needed for one function at a time. Left to the
// collector, it would cost a third of the decompiler's time.
package arena

// Of hands out slices that all end their lives together.
type Of[T any] struct {
	chunks [][]T
	used   int // chunks
	taken  int // elements of the last of those
}

const chunkLength = 256

// Make returns n zero elements. Appending to them moves them to the heap.
func (a *Of[T]) Make(n int) []T {
	if n > chunkLength/2 {
		return make([]T, n)
	}
	if a.used == 0 || a.taken+n > chunkLength {
		if a.used == len(a.chunks) {
			a.chunks = append(a.chunks, make([]T, chunkLength))
		}
		a.used, a.taken = a.used+1, 0
	}
	a.taken += n
	return a.chunks[a.used-1][a.taken-n : a.taken : a.taken]
}

// New returns one zero element.
func (a *Of[T]) New() *T { return &a.Make(1)[0] }

// Append is the built-in append, with a list that is full moved to more of the arena.
func (a *Of[T]) Append(list []T, more ...T) []T {
	if n := len(list) + len(more); n > cap(list) {
		list = append(a.Make(max(n, 2*len(list), 2))[:0], list...)
	}
	return append(list, more...)
}

// Reset takes back all that was handed out.
func (a *Of[T]) Reset() {
	if a.used > 0 {
		for _, chunk := range a.chunks[:a.used-1] {
			clear(chunk)
		}
		clear(a.chunks[a.used-1][:a.taken])
	}
	a.used, a.taken = 0, 0
}

// Zeroed returns n zero elements, in the memory of old if they fit.
func Zeroed[T any](old []T, n int) []T {
	if n > cap(old) {
		return make([]T, n, n+n/4)
	}
	clear(old[:n])
	return old[:n]
}
