package proc

import "os"

// AdoptsOrphans reports whether a [Kept] program can have no descendant that its keeper does not find.
const AdoptsOrphans = false

// Kept is never made on Windows.
type Kept struct {
	PID, KeeperPID int
	Exited         chan Exit
	Quiet, Gone    chan struct{}
}

// Keep gives [ErrUnsupported].
func Keep(program Program, _, _ *os.File) (*Kept, error) {
	_ = removeScratch(program.Scratch) // it is empty
	return nil, ErrUnsupported
}

// Signal delivers nothing.
func (*Kept) Signal(string) bool { return false }

// Members returns none.
func (*Kept) Members() []Member { return nil }

// Close has nothing to end.
func (*Kept) Close() Cleanup { return Cleanup{} }

// RunKeeper does nothing.
func RunKeeper() {}

// SignalNumber returns 0.
func SignalNumber(string) int { return 0 }

// NewestPID returns 0.
func NewestPID() int { return 0 }

// OpenTerminal gives [ErrUnsupported].
func OpenTerminal(_, _ int) (control, device *os.File, err error) { return nil, nil, ErrUnsupported }

// ResizeTerminal gives [ErrUnsupported].
func ResizeTerminal(*os.File, int, int) error { return ErrUnsupported }
