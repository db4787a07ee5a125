package relay

import (
	"bytes"
	"slices"

	"rea/internal/bridge/wire"
)

const (
	maxBacklog      = 256
	maxBacklogBytes = 4 << 20
)

// backlog keeps the latest messages for a client that has no stream open.
type backlog struct {
	frames []Frame
	bytes  int
}

// add returns the IDs of the server's requests that it had to drop.
func (b *backlog) add(frame Frame) (dropped []string) {
	// A recycled buffer may be far larger than the message in it.
	roomy := frame.data
	frame.data = bytes.NewBuffer(bytes.Clone(roomy.Bytes()))
	wire.Recycle(roomy)

	b.frames = append(b.frames, frame)
	b.bytes += frame.data.Len()
	for len(b.frames) > maxBacklog || b.bytes > maxBacklogBytes {
		if id := b.frames[0].requestID; id != "" {
			dropped = append(dropped, id)
		}
		b.bytes -= b.frames[0].data.Len()
		b.frames = slices.Delete(b.frames, 0, 1)
	}
	return dropped
}

func (b *backlog) takeAll() []Frame {
	frames := b.frames
	*b = backlog{}
	return frames
}

// takeRequests takes what the server is waiting on, for clients that never open
// a GET stream.
func (b *backlog) takeRequests() (requests []Frame) {
	b.frames = slices.DeleteFunc(b.frames, func(frame Frame) bool {
		if frame.requestID != "" {
			requests = append(requests, frame)
			b.bytes -= frame.data.Len()
		}
		return frame.requestID != ""
	})
	return requests
}
