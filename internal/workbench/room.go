package workbench

import (
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"rea/internal/commandroom"
)

// roomEvery is how often the Command Room's settings are read again, and a port that was taken is tried.
const roomEvery = 3 * time.Second

type room struct {
	*commandroom.Room
	failure atomic.Pointer[string] // why nothing receives
}

// receive takes the browser extension's records for as long as the workbench runs. No port is opened until the extension has been installed.
func (b *Workbench) receive() {
	var receiver *commandroom.Receiver
	stop := func() {
		if receiver != nil {
			receiver.Close()
			receiver = nil
		}
	}
	defer stop()
	ticks := time.NewTicker(roomEvery)
	defer ticks.Stop()
	for {
		port, err := b.room.InstalledPort(b.ctx)
		if port != 0 && (receiver == nil || int(receiver.Port) != port) {
			stop()
			receiver, err = b.room.Listen(b.ctx, port, nil)
		}
		if err == nil || errors.Is(err, commandroom.ErrPortTaken) {
			b.room.failure.Store(nil)
		} else {
			b.room.failure.Store(new(err.Error()))
		}
		select {
		case <-b.ctx.Done():
			return
		case <-ticks.C:
		}
	}
}

// roomStatus says nothing of the activity itself, which is read through the host, with consent.
func (b *Workbench) roomStatus(r *http.Request) (any, error) {
	var out struct {
		Installed bool                `json:"installed"`
		Failure   *string             `json:"failure,omitzero"`
		Status    *commandroom.Status `json:",embed"`
	}
	port, err := b.room.InstalledPort(r.Context())
	if port == 0 {
		return out, err
	}
	status, err := b.room.Status(r.Context())
	status.Apps, status.Oldest, status.Newest = nil, time.Time{}, time.Time{}
	out.Installed, out.Failure, out.Status = true, b.room.failure.Load(), &status
	return out, err
}
