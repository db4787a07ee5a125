package program

import (
	"context"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// inParallel calls work for each number below n, on every core. Each worker
// has a walker of its own. A panic in a worker is raised again in the caller,
// where it can be recovered. After each task, done is called from the calling
// goroutine with the number finished.
func (p *Program) inParallel(ctx context.Context, n int, done func(int), work func(w *walker, task int)) error {
	var next, finished atomic.Int64
	var failure atomic.Pointer[any]
	loop := func(report func(int)) {
		defer func() {
			if r := recover(); r != nil {
				failure.CompareAndSwap(nil, &r)
			}
		}()
		// A mapped file that shrinks must not take the process down.
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		var w *walker
		if p.arch != nil {
			w = p.newWalker(ctx)
		}
		for ctx.Err() == nil && failure.Load() == nil {
			task := int(next.Add(1)) - 1
			if task >= n {
				return
			}
			work(w, task)
			if count := finished.Add(1); report != nil {
				report(int(count))
			}
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), n) - 1 {
		workers.Go(func() { loop(nil) })
	}
	loop(done)
	workers.Wait()
	if r := failure.Load(); r != nil {
		panic(*r)
	}
	return ctx.Err()
}
