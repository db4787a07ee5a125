package bridge

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"rea/internal/httpguard"
)

// callBuckets are the upper bounds, in seconds, of the histogram of calls.
var callBuckets = [...]float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300}

type metrics struct {
	responses       [600]atomic.Int64 // by status; 0 if the client left first
	sessionsStarted atomic.Int64
	serverFailures  atomic.Int64
	forwarded       atomic.Int64
	inFlight        atomic.Int64
	calls           [len(callBuckets) + 1]atomic.Int64
	callTime        atomic.Int64
}

func (m *metrics) countResponse(status int) { m.responses[min(status, len(m.responses)-1)].Add(1) }

func (m *metrics) beginCall() time.Time {
	m.inFlight.Add(1)
	return time.Now()
}

func (m *metrics) endCall(began time.Time) {
	took := time.Since(began)
	bucket, _ := slices.BinarySearch(callBuckets[:], took.Seconds())
	m.calls[bucket].Add(1)
	m.callTime.Add(int64(took))
	m.inFlight.Add(-1)
}

// exposition is a page in Prometheus's text format.
type exposition struct{ bytes.Buffer }

func (e *exposition) family(name, kind, help string) {
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
}

func (e *exposition) single(name, kind, help string, value int64) {
	e.family(name, kind, help)
	fmt.Fprintln(e, name, value)
}

func (b *bridge) serveMetrics(v *visit) {
	var e exposition
	m := &b.metrics
	e.single("rea_bridge_sessions", "gauge", "Server processes running.", int64(b.sessions.count()))
	e.single("rea_bridge_max_sessions", "gauge", "The cap on server processes.", int64(b.config.maxSessions))
	e.single("rea_bridge_sessions_started_total", "counter", "Server processes started.", m.sessionsStarted.Load())
	e.single("rea_bridge_server_failures_total", "counter", "Sessions ended by their server.", m.serverFailures.Load())
	e.single("rea_bridge_calls_in_flight", "gauge", "POST requests that wait for a reply.", m.inFlight.Load())
	if server := b.server.Load(); server != nil {
		e.single("rea_bridge_connections", "gauge", "Open connections.", server.Connections())
	}
	m.writeResponses(&e)
	m.writeCalls(&e)
	if b.cluster != nil {
		var up int64
		if b.cluster.Up() {
			up = 1
		}
		e.single("rea_bridge_redis_up", "gauge", "Whether Redis answers.", up)
		e.single("rea_bridge_forwarded_total", "counter", "Requests sent on to another replica.", m.forwarded.Load())
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	e.single("go_goroutines", "gauge", "Goroutines that exist.", int64(runtime.NumGoroutine()))
	e.single("go_memstats_heap_inuse_bytes", "gauge", "Heap bytes in use.", int64(memory.HeapInuse))
	if descriptors, err := os.ReadDir("/proc/self/fd"); err == nil {
		e.single("process_open_fds", "gauge", "Open file descriptors.", int64(len(descriptors)))
	}
	v.status = http.StatusOK
	v.w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_ = httpguard.Send(v.w, e.Bytes()) // the client has gone
}

func (m *metrics) writeResponses(e *exposition) {
	const name = "rea_bridge_requests_total"
	e.family(name, "counter", "HTTP requests by status; 0 is a client that left before one.")
	for status := range m.responses {
		if n := m.responses[status].Load(); n > 0 || status == http.StatusOK {
			fmt.Fprintf(e, "%s{code=\"%d\"} %d\n", name, status, n)
		}
	}
}

func (m *metrics) writeCalls(e *exposition) {
	const name = "rea_bridge_call_duration_seconds"
	e.family(name, "histogram", "Time from a call's arrival to its reply.")
	var count int64
	for i, bound := range callBuckets {
		count += m.calls[i].Load()
		fmt.Fprintf(e, "%s_bucket{le=\"%g\"} %d\n", name, bound, count)
	}
	count += m.calls[len(callBuckets)].Load()
	fmt.Fprintf(e, "%s_bucket{le=\"+Inf\"} %d\n%[1]s_sum %[3]g\n%[1]s_count %[2]d\n", name, count, time.Duration(m.callTime.Load()).Seconds())
}
