//go:build linux

package http_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

const (
	soakSessions = 64
	soakRounds   = 3  // sessions that each place goes through
	soakCallers  = 3  // at once in a session, all with the same IDs and token
	soakCalls    = 12 // by each
)

type soak struct {
	t                       *testing.T
	replies, failed, hangUp atomic.Int64
	pids                    sync.Map
}

func TestSoak(t *testing.T) {
	d := bridge(t, fmt.Sprint("MAX_SESSIONS=", soakSessions), "MAX_CONNECTIONS=2000")
	watcher := d.client()
	watcher.open().do("DELETE", "")
	goroutines, descriptors := watcher.metric("go_goroutines"), watcher.metric("process_open_fds")

	s := &soak{t: t}
	var places, allOpen sync.WaitGroup
	allOpen.Add(soakSessions)
	for place := range soakSessions {
		c := d.client()
		places.Go(func() {
			defer c.http.CloseIdleConnections()
			ready := sync.OnceFunc(func() { allOpen.Done(); allOpen.Wait() })
			defer ready()
			for round := range soakRounds {
				s.session(c, fmt.Sprint(place, "-", round), ready)
			}
		})
	}
	places.Wait()

	t.Logf("%d replies, %d calls failed by a kill, %d hang-ups", s.replies.Load(), s.failed.Load(), s.hangUp.Load())
	if s.replies.Load() == 0 || s.failed.Load() == 0 || s.hangUp.Load() == 0 {
		t.Error("the soak missed one of its cases")
	}
	eventually(t, "goroutines and descriptors to be as before", func() bool {
		return watcher.metric("go_goroutines") <= goroutines && watcher.metric("process_open_fds") <= descriptors
	})
	watcher.awaitMetric("rea_bridge_sessions", 0)
	s.pids.Range(func(pid, _ any) bool {
		if alive(pid.(int)) {
			t.Errorf("process %d lives on", pid)
		}
		return true
	})
}

func (s *soak) session(c client, name string, ready func()) {
	opened := c.post(initialize)
	// The slot of a killed server is free a moment after its session is gone.
	for deadline := time.Now().Add(patience); opened.status == 503 && time.Now().Before(deadline); opened = c.post(initialize) {
		time.Sleep(20 * time.Millisecond)
	}
	pid := opened.reply().Result.PID
	if pid == 0 {
		s.t.Errorf("initialize: %+v", opened)
		return
	}
	c = c.with("Mcp-Session-Id", opened.header.Get("Mcp-Session-Id"))
	s.pids.Store(pid, nil)
	s.pids.Store(c.post(rpc(0, "spawn", "")).reply().Result.PID, nil)
	ready()

	var killed atomic.Bool
	var callers sync.WaitGroup
	for caller := range soakCallers {
		callers.Go(func() {
			for i := range soakCalls {
				if rand.N(100) == 0 && !killed.Swap(true) {
					check(syscall.Kill(pid, syscall.SIGKILL))
				}
				s.call(c, fmt.Sprintf("<%s-%d-%d>", name, caller, i), pid, &killed)
			}
		})
	}
	callers.Wait()
	c.do("DELETE", "")
}

// call accepts its own reply, and an error only if it killed the server or hung up.
func (s *soak) call(c client, mark string, pid int, killed *atomic.Bool) {
	if rand.N(8) == 0 {
		var cancel func()
		c.ctx, cancel = context.WithTimeout(c.ctx, rand.N(60*time.Millisecond))
		defer cancel()
	}
	id := rand.N(2)
	a := c.post(rpc(id, "echo", fmt.Sprintf(`%s,"ms":%d,"size":%d,"_meta":{"progressToken":1}`, text(mark), rand.N(30), 1<<rand.N(18))))
	m := a.reply()
	switch marks := strings.Count(a.body, mark); {
	case a.err != nil && c.ctx.Err() != nil:
		s.hangUp.Add(1)
	case marks != strings.Count(a.body, "<"):
		s.t.Errorf("%s got another's message: %.600s", mark, a.body)
	case marks == 2 && m.Result.PID == pid && string(m.ID) == fmt.Sprint(id):
		s.replies.Add(1)
	case killed.Load() && (m.Error.Code == -32001 || m.Error.Code == -32000 && string(m.ID) == fmt.Sprint(id)):
		s.failed.Add(1)
	default:
		s.t.Errorf("%s was lost: %d %.600s (%v)", mark, a.status, a.body, a.err)
	}
}
