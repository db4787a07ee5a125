package relay

import (
	"bytes"
	"os"
	"time"

	"rea/internal/bridge/quiet"
	"rea/internal/bridge/wire"
)

// input is the server's standard input. A writer first sends on turn, which it
// can do in a select, so a server that stops reading blocks no one for good.
type input struct {
	file *os.File
	now  func([]byte) int // writes what fits without blocking
	turn chan struct{}
}

func newInput(file *os.File) *input {
	return &input{file: file, now: quiet.Eager(file), turn: make(chan struct{}, 1)}
}

// write takes over lines and the turn, and returns at once. The lines go out
// whole even if their caller leaves. A failed write needs no report: the server
// is dead, and its calls are about to be told so.
func (in *input) write(lines *bytes.Buffer) {
	finish := func() {
		wire.Recycle(lines)
		<-in.turn
	}
	rest := lines.Bytes()[in.now(lines.Bytes()):]
	if len(rest) == 0 {
		finish()
		return
	}
	go func() {
		_, _ = in.file.Write(rest)
		finish()
	}()
}

// tellLimit keeps a server that reads nothing until its output is taken from
// locking up with the bridge.
const tellLimit = 5 * time.Second

// tell sends the server a message of the bridge's own.
func (s *Session) tell(message []byte) {
	select {
	case s.input.turn <- struct{}{}:
		s.input.write(bytes.NewBuffer(append(message, '\n')))
	case <-s.ended:
	case <-time.After(tellLimit):
	}
}
