package wire

import (
	"bytes"
	"errors"
	"io"
)

const (
	maxMessage = 128 << 20
	readSize   = 16 << 10
)

// ErrOversized is a line of over 128 MiB.
var ErrOversized = errors.New("a message is over 128 MiB")

// Lines cuts a stream into lines of bytes, so a character that straddles
// two reads stays whole. Unlike bufio's readers, it reads a long line straight
// into its place, and keeps no large buffer once that line has gone.
type Lines struct {
	Source io.Reader
	own    bytes.Buffer
	loan   *bytes.Buffer // in place of own, while a line is long
	err    error
}

// Next returns a line, valid until the next call. The last comes with an error.
func (r *Lines) Next() ([]byte, error) {
	if r.loan != nil && r.loan.Len() < readSize {
		r.own.Write(r.loan.Bytes())
		Recycle(r.loan)
		r.loan = nil
	}
	for searched := 0; ; {
		buf := r.buffer()
		if i := bytes.IndexByte(buf.Bytes()[searched:], '\n'); i >= 0 {
			return buf.Next(searched + i + 1), nil
		}
		if searched = buf.Len(); searched > maxMessage {
			return nil, ErrOversized
		}
		if r.err != nil {
			return buf.Next(searched), r.err
		}
		buf.Grow(readSize)
		space := buf.AvailableBuffer()
		var n int
		n, r.err = r.Source.Read(space[:cap(space)])
		buf.Write(space[:n]) // it is in place already
	}
}

func (r *Lines) buffer() *bytes.Buffer {
	if r.loan == nil && r.own.Len() >= readSize {
		r.loan = NewBuffer()
		r.loan.Write(r.own.Bytes())
		r.own.Reset()
	}
	if r.loan != nil {
		return r.loan
	}
	return &r.own
}
