//go:build unix

package proc

import (
	"errors"
	"os"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// OpenTerminal makes a pseudo-terminal. Closing control interrupts its reads and writes; device is for the program.
func OpenTerminal(columns, rows int) (control, device *os.File, err error) {
	blocking, device, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, nil, errors.Join(err, device.Close())
	}
	err = unix.SetNonblock(fd, true)
	control = os.NewFile(uintptr(fd), "terminal")
	if err = errors.Join(err, ResizeTerminal(control, columns, rows)); err != nil {
		return nil, nil, errors.Join(err, control.Close(), device.Close())
	}
	return control, device, nil
}

// ResizeTerminal sets the size, which sends SIGWINCH to the foreground job.
func ResizeTerminal(control *os.File, columns, rows int) error {
	conn, err := control.SyscallConn()
	if err != nil {
		return err
	}
	closed := conn.Control(func(fd uintptr) {
		err = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(columns), Row: uint16(rows)})
	})
	return errors.Join(closed, err)
}
