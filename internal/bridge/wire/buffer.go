package wire

import (
	"bytes"
	"sync"
)

// maxPooled keeps one huge message from being held for ever.
const maxPooled = 8 << 20

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// NewBuffer returns an empty buffer, used before if possible.
func NewBuffer() *bytes.Buffer { return buffers.Get().(*bytes.Buffer) }

// Recycle gives up a buffer. Nothing may point into it any more.
func Recycle(buf *bytes.Buffer) {
	if buf != nil && buf.Cap() <= maxPooled {
		buf.Reset()
		buffers.Put(buf)
	}
}
