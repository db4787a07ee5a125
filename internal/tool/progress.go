package tool

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// progressInterval is the least time between two reports.
const progressInterval = 100 * time.Millisecond

type progressKey struct{}

type progress struct {
	mu      sync.Mutex
	last    time.Time
	stopped bool
	send    func(message string)
	final   string
}

// WithProgress passes what the work under ctx reports to send, one message at
// a time and at most one every 100 ms. Nothing is sent after stop returns.
func WithProgress(ctx context.Context, send func(message string)) (_ context.Context, stop func()) {
	p := &progress{send: send}
	return context.WithValue(ctx, progressKey{}, p), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.stopped = true
	}
}

// Report says what the running call is doing. It is cheap, and safe from any goroutine.
func Report(ctx context.Context, format string, args ...any) {
	p, ok := ctx.Value(progressKey{}).(*progress)
	if !ok || !p.mu.TryLock() {
		return
	}
	defer p.mu.Unlock()
	if p.stopped || time.Since(p.last) < progressInterval {
		return
	}
	p.send(fmt.Sprintf(format, args...))
	p.last = time.Now()
}

// Conclude keeps a status for the terminal update, which the rate never holds back.
func Conclude(ctx context.Context, status string) {
	if p, ok := ctx.Value(progressKey{}).(*progress); ok {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.final = status
	}
}

// Conclusion returns what Conclude kept, or "".
func Conclusion(ctx context.Context) string {
	p, ok := ctx.Value(progressKey{}).(*progress)
	if !ok {
		return ""
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.final
}

// Counter adapts Report to the callback that analysers take. A total of 0 is unknown.
func Counter(ctx context.Context) func(phase string, done, total int) {
	return func(phase string, done, total int) {
		switch {
		case total > 0:
			Report(ctx, "%s: %d of %d", phase, done, total)
		case done > 0:
			Report(ctx, "%s: %d", phase, done)
		default:
			Report(ctx, "%s", phase)
		}
	}
}
