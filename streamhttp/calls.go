package streamhttp

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// scope is a set of running calls that can be waited for and cancelled together.
// A call in a scope is also in that scope's parent.
type scope struct {
	parent *scope
	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.Mutex
	running int
	refused bool
	drained chan struct{} // closes when it refuses and nothing runs
}

func newScope(parent *scope) *scope {
	ctx := context.Background()
	if parent != nil {
		ctx = parent.ctx
	}
	s := &scope{parent: parent, drained: make(chan struct{})}
	s.ctx, s.cancel = context.WithCancel(ctx)
	return s
}

// admit counts a new call, unless the scope refuses them.
func (s *scope) admit() bool { return s.enter(false) }

// join counts more work for a call that was admitted, unless all have left.
func (s *scope) join() bool { return s.enter(true) }

func (s *scope) enter(admitted bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refused && (!admitted || s.running == 0) || s.parent != nil && !s.parent.enter(admitted) {
		return false
	}
	s.running++
	return true
}

func (s *scope) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running--; s.running == 0 && s.refused {
		close(s.drained)
	}
	if s.parent != nil {
		s.parent.leave()
	}
}

func (s *scope) refuse() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.refused && s.running == 0 {
		close(s.drained)
	}
	s.refused = true
}

func (s *scope) refusing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refused
}

// wait waits, after refuse, until nothing runs.
func (s *scope) wait(ctx context.Context) error {
	select {
	case <-s.drained:
		return nil
	case <-ctx.Done():
	}
	select {
	case <-s.drained:
		return nil
	default:
		return ctx.Err()
	}
}

func (s *scope) waitFor(limit time.Duration) {
	select {
	case <-s.drained:
	case <-time.After(limit):
	}
}

// exchangeHeader leads from a call back to its HTTP request. The SDK runs calls
// detached from the request's context, and hands them only its headers.
const exchangeHeader = "Rea-Exchange"

// tracker cancels a call when its client hangs up or its scope is cancelled.
type tracker struct {
	count     atomic.Uint64
	exchanges sync.Map // by the value of exchangeHeader
}

type trackedExchange struct {
	request context.Context
	scope   *scope
}

// watch tracks the calls in r until the function returned is called.
func (t *tracker) watch(r *http.Request, in *scope) (stop func()) {
	key := strconv.FormatUint(t.count.Add(1), 10)
	r.Header.Set(exchangeHeader, key)
	t.exchanges.Store(key, trackedExchange{r.Context(), in})
	return func() { t.exchanges.Delete(key) }
}

func (t *tracker) middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		extra := request.GetExtra()
		if extra == nil || extra.Header.Get(exchangeHeader) == "" {
			return next(ctx, method, request)
		}
		found, _ := t.exchanges.Load(extra.Header.Get(exchangeHeader))
		x, waited := found.(trackedExchange)
		if !waited || !x.scope.join() {
			return nil, context.Canceled
		}
		defer x.scope.leave()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(x.request, cancel)()
		defer context.AfterFunc(x.scope.ctx, cancel)()
		return next(ctx, method, request)
	}
}
