// Package wait pauses for a bounded time.
package wait

import (
	"context"
	"time"
)

// For reports whether done was closed within limit.
func For(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

// Sleep reports whether delay passed before ctx ended.
func Sleep(ctx context.Context, delay time.Duration) bool { return !For(ctx.Done(), delay) }
