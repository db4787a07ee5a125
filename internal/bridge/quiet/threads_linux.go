package quiet

import (
	"context"
	"os"
	"runtime"
	"syscall"
	"time"
)

const (
	sampleEvery = 500 * time.Millisecond
	// The shares of one core above which all are used, and below which one is.
	busyShare, calmShare = 0.75, 0.4
)

// Threads runs Go code on one thread while that is enough, and on every core
// while it is not, until ctx ends. With a spare core, the scheduler wakes a
// thread to look for work at each hand-over between goroutines. A GOMAXPROCS in
// the environment is respected.
func Threads(ctx context.Context) { follow(ctx, cpuTime, sampleEvery) }

func follow(ctx context.Context, spent func() time.Duration, period time.Duration) {
	if os.Getenv("GOMAXPROCS") != "" || runtime.GOMAXPROCS(1) == 1 {
		return
	}
	defer runtime.SetDefaultGOMAXPROCS()
	tick := time.NewTicker(period)
	defer tick.Stop()
	for single, before := true, spent(); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		now := spent()
		switch share := float64(now-before) / float64(period); {
		case single && share > busyShare:
			runtime.SetDefaultGOMAXPROCS()
			single = false
		case !single && share < calmShare:
			runtime.GOMAXPROCS(1)
			single = true
		}
		before = now
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
