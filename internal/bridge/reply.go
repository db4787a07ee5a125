package bridge

import (
	"context"
	"errors"
	"io"
	"net/http"

	"rea/internal/bridge/relay"
	"rea/internal/bridge/wire"
	"rea/internal/httpguard"
)

// awaitReply returns the reply to an exchange's one call.
func awaitReply(ctx context.Context, x *relay.Exchange) (relay.Frame, error) {
	for {
		if frame, err := x.Next(ctx); err != nil || frame.IsReply() {
			return frame, err
		}
	}
}

// post relays a POST. It returns [relay.ErrEnded] if nothing was sent either way.
func (b *bridge) post(v *visit, s *slot) error {
	x := s.session.Send(v.Request, v.Accept.Events)
	defer x.Close()
	if v.HasCalls() {
		defer b.metrics.endCall(b.metrics.beginCall())
	}
	for {
		frame, err := x.Next(v.r.Context())
		switch {
		case v.status == 0 && errors.Is(err, io.EOF):
			v.writeStatus(http.StatusAccepted)
			return nil
		case v.status == 0 && errors.Is(err, relay.ErrEnded):
			return err
		case err != nil:
			return nil
		case frame.Data() == nil && (!v.Accept.Events || !v.HasCalls()):
			continue
		}
		status := http.StatusOK
		if frame.IsReply() && s.session.Shared {
			if status = wire.StatelessStatus(frame.Code); !frame.Failed {
				s.proven.Store(true)
			}
		}
		if v.writeFrame(frame, x.Answered(), status) != nil {
			return nil
		}
	}
}

// listen serves the GET stream.
func (v *visit) listen(session *relay.Session) {
	x := session.Listen()
	defer x.Close()
	for err := v.startEvents(); err == nil; {
		var frame relay.Frame
		if frame, err = x.Next(v.r.Context()); err == nil {
			err = v.writeEvent(frame)
		}
	}
}

// writeFrame sends a frame in the form that costs least. A reply that nothing
// precedes is plain JSON, with the status given; anything else opens a stream.
func (v *visit) writeFrame(frame relay.Frame, last bool, status int) error {
	switch {
	case v.Batch && !v.Accept.Events:
		return v.writeElement(frame, last)
	case v.status != 0:
	case frame.IsReply() && !v.Batch && (v.Accept.JSON || status != http.StatusOK):
		v.writeJSON(status, frame.Data())
		return nil
	default:
		if err := v.startEvents(); err != nil {
			return err
		}
	}
	return v.writeEvent(frame)
}

// writeElement sends one reply of a batch as part of a JSON array.
func (v *visit) writeElement(frame relay.Frame, last bool) error {
	before, after := ",", ""
	if v.status == 0 {
		v.status, before = http.StatusOK, "["
		v.w.Header().Set("Content-Type", "application/json")
	}
	if last {
		after = "]"
	}
	return httpguard.Send(v.w, []byte(before), frame.Data(), []byte(after))
}

func (v *visit) startEvents() error {
	v.status = http.StatusOK
	return httpguard.StartEvents(v.w)
}

func (v *visit) writeEvent(frame relay.Frame) error {
	if frame.Data() == nil {
		return httpguard.SendKeepAlive(v.w)
	}
	return httpguard.SendEvent(v.w, frame.Data())
}

func (v *visit) writeJSON(status int, body []byte) {
	v.status = status
	httpguard.WriteJSON(v.w, status, body)
}

func (v *visit) writeStatus(status int) {
	v.status = status
	v.w.WriteHeader(status)
}
