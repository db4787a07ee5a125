package serve

import (
	"context"
	"net/http"
	"sync"
	"time"

	"rea/internal/bridge/wire"
	"rea/internal/httpguard"
)

// response is the answer to one POST: plain JSON, unless something precedes the reply.
type response struct {
	w      http.ResponseWriter
	accept httpguard.Accept

	mu        sync.Mutex
	streaming bool
	over      bool
	silence   *time.Timer
}

func post(ctx context.Context, w http.ResponseWriter, c *client, q *wire.Request) {
	x := c.accept(ctx, q.Messages, q.Batch)
	if x == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	r, reply := &response{w: w, accept: q.Accept}, wire.NewBuffer()
	defer wire.Recycle(reply)
	r.mu.Lock()
	r.silence = time.AfterFunc(httpguard.KeepAlive, func() { r.send(nil) })
	r.mu.Unlock()
	code, status := x.run(r.send, reply), http.StatusOK
	if q.Stateless() {
		status = wire.StatelessStatus(code)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.streaming || !r.accept.JSON && status == http.StatusOK {
		r.event(reply.Bytes())
	} else {
		httpguard.WriteJSON(w, status, reply.Bytes())
	}
	r.over = true
	r.silence.Stop()
}

// send sends a message before the reply or, if it is nil, a comment that keeps the stream alive.
func (r *response) send(message []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.over || !r.accept.Events {
		return false
	}
	r.silence.Reset(httpguard.KeepAlive)
	return r.event(message)
}

func (r *response) event(message []byte) bool {
	var err error
	if !r.streaming {
		r.streaming, err = true, httpguard.StartEvents(r.w)
	}
	if err == nil && message == nil {
		err = httpguard.SendKeepAlive(r.w)
	} else if err == nil {
		err = httpguard.SendEvent(r.w, message)
	}
	r.over = err != nil
	return err == nil
}

// queue keeps a message for the GET stream. When there is no room, the oldest goes.
func (c *remote) queue(message []byte) bool {
	const maxQueued = 1 << 20
	if len(message) > maxQueued {
		return false
	}
	for {
		select {
		case c.queued <- message:
			return true
		default:
		}
		select {
		case <-c.queued:
		default:
		}
	}
}

// listen serves the GET stream, and ends an older one.
func (h *Handler) listen(w http.ResponseWriter, r *http.Request, c *remote) {
	c.streams.Add(1)
	defer c.streams.Add(-1)
	replaced := make(chan struct{})
	h.mu.Lock()
	if c.replaced != nil {
		close(c.replaced)
	}
	c.replaced = replaced
	h.mu.Unlock()
	silence := time.NewTicker(httpguard.KeepAlive)
	defer silence.Stop()
	for err := httpguard.StartEvents(w); err == nil; {
		select {
		case message := <-c.queued:
			err = httpguard.SendEvent(w, message)
		case <-silence.C:
			err = httpguard.SendKeepAlive(w)
		case <-replaced:
			return
		case <-c.ctx.Done():
			return
		case <-r.Context().Done():
			return
		}
	}
}
