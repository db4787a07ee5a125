// Package quiet keeps the Go runtime from waking threads for a relay's small
// messages. A relayed call is a few microseconds of work between two waits, and
// those wake-ups would cost more CPU than the call itself.
package quiet

import (
	"io"
	"net"
	"os"
)

// Reader returns a reader for our end of an os.Pipe.
func Reader(pipe *os.File) io.Reader { return wrap(pipe) }

// Listener returns a listener whose connections read and write quietly.
func Listener(l *net.TCPListener) net.Listener { return listener{l} }

type listener struct{ *net.TCPListener }

func (l listener) Accept() (net.Conn, error) {
	c, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return conn{c, wrap(c)}, nil
}

type conn struct {
	*net.TCPConn
	quiet io.ReadWriter
}

func (c conn) Read(p []byte) (int, error) { return c.quiet.Read(p) }

func (c conn) Write(p []byte) (int, error) { return c.quiet.Write(p) }
