package upstream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"rea/internal/bridge/wire"
	"rea/internal/wait"
)

const (
	reopenDelay    = 250 * time.Millisecond
	maxReopenDelay = 30 * time.Second
	// tailLimit is how long a server has to end a stream after the reply, which
	// lets the TCP connection be used again.
	tailLimit = 20 * time.Millisecond
)

// events reads server-sent events, and knows how to pick up where they stopped.
type events struct {
	lastID string
	retry  time.Duration
}

// read hands over each event's data, until handle returns false or the stream ends.
func (e *events) read(body io.Reader, handle func(data []byte) bool) error {
	lines, data := wire.Lines{Source: body}, wire.NewBuffer()
	defer wire.Recycle(data)
	for {
		line, err := lines.Next()
		line = bytes.TrimRight(line, "\r\n")
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch value = bytes.TrimPrefix(value, []byte(" ")); string(field) {
		case "data":
			if data.Len()+len(value) > maxBody {
				return wire.ErrOversized
			}
			data.Write(value)
			data.WriteByte('\n')
		case "id":
			e.lastID = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				e.retry = min(time.Duration(ms)*time.Millisecond, maxReopenDelay)
			}
		}
		if (len(line) == 0 || err != nil) && data.Len() > 0 {
			if !handle(data.Bytes()) {
				return nil
			}
			data.Reset()
		}
		if err != nil {
			return err
		}
	}
}

// reopen asks for the stream again, from after its last event.
func (h *HTTP) reopen(ctx context.Context, e *events) (io.ReadCloser, error) {
	header := http.Header{"Accept": {"text/event-stream"}}
	if e.lastID != "" {
		header.Set("Last-Event-ID", e.lastID)
	}
	response, err := h.do(ctx, http.MethodGet, nil, header)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK || mediaType(response) != "text/event-stream" {
		response.Body.Close()
		return nil, &StatusError{response.StatusCode, h.Remedy}
	}
	return response.Body, nil
}

// follow reads a call's stream up to the reply. A stream with event IDs is
// resumed for as long as it moves on, which does not send the request again.
func (h *HTTP) follow(ctx context.Context, body io.ReadCloser, call *Call) error {
	e := events{retry: reopenDelay}
	for stalls := 0; ; {
		before := e.lastID
		err := e.read(body, func(data []byte) bool {
			h.conn.receive(data, call, nil)
			return len(call.replied) == 0
		})
		if err == nil {
			cut := time.AfterFunc(tailLimit, func() { body.Close() })
			_, _ = io.CopyN(io.Discard, body, maxRefusal) // the reply is in hand
			cut.Stop()
		}
		if body.Close(); err == nil || errors.Is(err, wire.ErrOversized) {
			return err
		}
		if stalls++; e.lastID != before {
			stalls = 0
		}
		if e.lastID == "" || stalls > 3 || h.conn.Stateless() || !wait.Sleep(ctx, e.retry) {
			return errors.Join(ctx.Err(), errors.New("its stream ended before the reply"))
		}
		if body, err = h.reopen(ctx, &e); err != nil {
			return err
		}
	}
}

// listen keeps the stream of messages that belong to no call. It is also how
// the end of a session is noticed before a call fails on it.
func (h *HTTP) listen() {
	c, e := h.conn, events{retry: reopenDelay}
	for worked, delay := false, time.Duration(0); wait.Sleep(c.ctx, delay); {
		opened := time.Now()
		body, err := h.reopen(c.ctx, &e)
		if status, ok := errors.AsType[*StatusError](err); ok && status.Status < http.StatusInternalServerError {
			if worked && (status.Status == http.StatusNotFound || status.Status == http.StatusBadRequest) {
				c.end(errSessionLost)
			}
			if status.Status != http.StatusConflict && status.Status != http.StatusTooManyRequests {
				return // it has no such stream
			}
		}
		if err == nil {
			_ = e.read(body, func(data []byte) bool { // however it ends, it is opened again
				c.receive(data, nil, nil)
				return true
			})
			body.Close()
		}
		if delay = min(max(2*delay, e.retry, reopenDelay), maxReopenDelay); err == nil && (!worked || time.Since(opened) > maxReopenDelay) {
			worked, delay = true, e.retry
		}
	}
}
