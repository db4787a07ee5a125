package external

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rea/internal/native/image"
	"rea/internal/provider"
	"rea/internal/tool"
)

const (
	noticeInterval = 10 * time.Second
	// maxKeptBytes bounds the answers that are remembered.
	maxKeptBytes = 16 << 20
)

var errClosed = errors.New("the engine has been closed")

// Engine is a provider.Engine in another process. It runs at most once: after
// a failure, every question gets that failure.
type Engine struct {
	launch Launch
	img    *image.Image

	life      context.Context // its cause is why the engine ended
	end       context.CancelCauseFunc
	once      sync.Once
	ready     chan struct{} // closed once tables is set
	ended     chan struct{} // closed once the processes are gone
	questions chan question
	tables    atomic.Pointer[tables]
	folder    Folder // the run's until ended is closed

	mu        sync.Mutex
	operation string
	since     time.Time
	snapshots []provider.Snapshot
	kept      map[string][]row
	keptBytes int
}

type question struct {
	request string
	check   func(*row) error
	answer  chan answer
}

type answer struct {
	rows []row
	size int
	err  error
}

// New returns an engine for img. It starts nothing.
func New(img *image.Image, launch Launch) *Engine {
	e := &Engine{launch: launch, img: img, ready: make(chan struct{}), ended: make(chan struct{}), questions: make(chan question), kept: map[string][]row{}}
	e.life, e.end = context.WithCancelCause(context.Background())
	return e
}

// Start implements provider.Engine. If ctx ends first, the startup goes on, so
// that a client whose own deadline is short can ask again.
func (e *Engine) Start(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	e.once.Do(func() {
		tool.Report(ctx, "starting %s", e.launch.Provider.Name)
		e.doing("startup")
		go e.live()
	})
	notices := time.NewTicker(noticeInterval)
	defer notices.Stop()
	for began := time.Now(); ; {
		select {
		case <-e.ready:
			return context.Cause(e.life)
		case <-e.ended:
			return context.Cause(e.life)
		case <-ctx.Done():
			return ctx.Err()
		case <-notices.C:
			tool.Report(ctx, "waiting for %s: %d s so far; import, analysis and the connection may all be pending", e.launch.Provider.Name, int(time.Since(began).Seconds()))
		}
	}
}

// ask returns the rows that answer a request about the function at entry. Each has passed check.
func (e *Engine) ask(ctx context.Context, verb string, entry uint64, check func(*row) error) ([]row, error) {
	q := question{fmt.Sprintf("%s %x", verb, entry), check, make(chan answer, 1)}
	e.mu.Lock()
	rows, known := e.kept[q.request]
	e.mu.Unlock()
	if known {
		return rows, nil
	}
	for questions := e.questions; ; {
		select {
		case questions <- q:
			questions = nil
		case a := <-q.answer:
			if a.err != nil {
				return nil, fmt.Errorf("%s said: %w", e.launch.Provider.Name, a.err)
			}
			e.keep(q.request, a)
			return a.rows, nil
		case <-e.ended:
			return nil, context.Cause(e.life)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (e *Engine) keep(request string, a answer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.keptBytes += a.size; e.keptBytes > maxKeptBytes {
		clear(e.kept)
		e.keptBytes = a.size
	}
	e.kept[request] = a.rows
}

// doing notes the operation under way, or "" for none.
func (e *Engine) doing(operation string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.operation, e.since = operation, time.Now()
}

// State reports on the engine without starting it or waiting for it.
func (e *Engine) State() (s provider.State) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s.Health.Status, s.Activity.Status, s.Lineage.Status = provider.Starting, "idle", provider.NotObserved
	switch {
	case e.since.IsZero():
		s.Health.Status, s.Activity.Status = provider.NotStarted, provider.NotObserved
	case e.life.Err() != nil:
		s.Health = provider.Health{Status: provider.Failed, Failure: tool.AsError(context.Cause(e.life))}
	case e.tables.Load() != nil:
		s.Health.Status = provider.Ready
	}
	if e.operation != "" {
		s.Activity = provider.Busy(e.operation, e.since)
	}
	if e.snapshots != nil {
		s.Lineage = provider.Lineage{Status: "snapshots", Snapshots: slices.Clone(e.snapshots)}
	}
	return s
}

// CleanupDetails are the details of cleanup_incomplete.
type CleanupDetails struct {
	Resources []string `json:"resources"`
	Path      string   `json:"path"`
}

// Close implements provider.Engine. If it fails, it may be called again.
func (e *Engine) Close() error {
	e.end(errClosed)
	e.once.Do(func() { close(e.ended) })
	<-e.ended
	if err := e.removeFolder(); err != nil {
		return tool.Errorf(tool.CleanupIncomplete, "Remove "+string(e.folder)+", or call close_binary again.",
			"%s has ended, but its folder remains: %v", e.launch.Provider.Name, err).With(CleanupDetails{[]string{"temporary_folder"}, string(e.folder)})
	}
	return nil
}

func (e *Engine) removeFolder() error {
	err := os.RemoveAll(string(e.folder))
	if err == nil {
		e.folder = "" // the name is no longer ours
	}
	return err
}
