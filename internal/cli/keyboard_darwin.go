package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

func flushInput(terminal *os.File) {
	_ = unix.IoctlSetPointerInt(int(terminal.Fd()), unix.TIOCFLUSH, unix.TCIFLUSH) // it fails only if the terminal has gone
}
