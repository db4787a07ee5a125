package workbench

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"rea/internal/httpguard"
	"rea/internal/tool"
)

// keptEvents is how far back a stream can resume. One that was away for longer has only the state to go by.
const keptEvents = 2048

type event struct {
	Type string `json:"type"`
	By   door   `json:"by,omitzero"`
	Data any    `json:"data"`
}

// events numbers what happens, from 1, and keeps the latest. A sender never waits for a reader.
type events struct {
	readers atomic.Int32

	mu   sync.Mutex
	ring [keptEvents][]byte
	last uint64
	more chan struct{} // closed by the next event
}

func frame(id uint64, e event) []byte {
	data, _ := tool.Marshal(e) // the data are our own types
	return fmt.Appendf(nil, "id: %d\ndata: %s\n\n", id, data)
}

func (e *events) send(kind string, by door, data any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.last++
	e.ring[e.last%keptEvents] = frame(e.last, event{kind, by, data})
	if e.more != nil {
		close(e.more)
		e.more = nil
	}
}

// since returns the events after an id, the last id, and whether some are no longer kept.
func (e *events) since(id uint64) (frames [][]byte, last uint64, lost bool, more <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	lost = id > e.last || e.last-id > keptEvents
	for !lost && id < e.last {
		id++
		frames = append(frames, e.ring[id%keptEvents])
	}
	if e.more == nil {
		e.more = make(chan struct{})
	}
	return frames, e.last, lost, e.more
}

// streamEvents sends what the client missed, then the state, and then each event as it comes.
func (b *Workbench) streamEvents(w http.ResponseWriter, r *http.Request) {
	b.events.readers.Add(1)
	defer b.events.readers.Add(-1)
	if httpguard.StartEvents(w) != nil {
		return
	}
	seen, err := strconv.ParseUint(r.Header.Get("Last-Event-ID"), 10, 64)
	if err != nil {
		seen = math.MaxUint64 // a new client needs only the state
	}
	quiet := time.NewTicker(httpguard.KeepAlive)
	defer quiet.Stop()
	for first := true; ; first = false {
		frames, last, lost, more := b.events.since(seen)
		if seen = last; first || lost {
			frames = append(frames, []byte("retry: 500\n"), frame(last, event{Type: "state", Data: b.state()}))
		}
		if httpguard.Send(w, frames...) != nil {
			return
		}
		select {
		case <-more:
		case <-quiet.C:
			_ = httpguard.SendKeepAlive(w) // the next Send fails too
		case <-r.Context().Done():
			return
		case <-b.ctx.Done():
			return
		}
	}
}
