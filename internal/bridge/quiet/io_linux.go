package quiet

import (
	"io"
	"os"
	"syscall"
	"time"
	"unsafe"
)

// loudEvery lets some calls go the ordinary way, so that the runtime's monitor
// wakes to preempt a goroutine whose I/O never has to wait.
const loudEvery = 64

type pollable interface {
	io.ReadWriter
	syscall.Conn
	SetDeadline(time.Time) error
}

// rawOf fails unless the runtime polls f, which is when f does not block.
func rawOf(f pollable) (syscall.RawConn, error) {
	if err := f.SetDeadline(time.Time{}); err != nil {
		return nil, err
	}
	return f.SyscallConn()
}

// descriptor does its I/O with raw system calls, which do not wake the monitor
// thread. That is safe because the descriptor never blocks: the waiting, and so
// deadlines and Close, stay with the runtime's poller. One goroutine may read
// while another writes.
type descriptor struct {
	ordinary      pollable
	raw           syscall.RawConn
	reads, writes direction
}

type direction struct {
	trap    uintptr
	attempt func(fd uintptr) bool // kept, since a closure per call would be allocated
	calls   uint
	data    []byte
	done    int
	errno   syscall.Errno
}

func wrap(f pollable) io.ReadWriter {
	raw, err := rawOf(f)
	if err != nil {
		return f
	}
	d := &descriptor{ordinary: f, raw: raw}
	d.reads.trap, d.reads.attempt = syscall.SYS_READ, d.reads.try
	d.writes.trap, d.writes.attempt = syscall.SYS_WRITE, d.writes.try
	return d
}

// begin reports whether this call should be raw.
func (d *direction) begin(data []byte) bool {
	d.calls++
	d.data, d.done, d.errno = data, 0, 0
	return len(data) > 0 && d.calls%loudEvery != 0
}

func (d *direction) try(fd uintptr) bool {
	n, _, errno := syscall.RawSyscall(d.trap, fd, uintptr(unsafe.Pointer(&d.data[0])), uintptr(len(d.data)))
	if errno == syscall.EAGAIN {
		return false
	}
	if d.errno = errno; errno == 0 {
		d.done = int(n)
	}
	return true
}

func (d *descriptor) Read(p []byte) (int, error) {
	r := &d.reads
	defer func() { r.data = nil }()
	if r.begin(p) {
		if err := d.raw.Read(r.attempt); err != nil || r.done > 0 {
			return r.done, err
		}
	}
	return d.ordinary.Read(p) // it also words the end of the stream and errors
}

func (d *descriptor) Write(p []byte) (int, error) {
	w := &d.writes
	defer func() { w.data = nil }()
	if w.begin(p) {
		if err := d.raw.Write(w.attempt); err != nil || w.done == len(p) {
			return w.done, err
		}
	}
	n, err := d.ordinary.Write(p[w.done:])
	return w.done + n, err
}

// Eager returns a function that writes to our end of an os.Pipe what fits
// without waiting, and says how much that was. Calls must not overlap.
func Eager(pipe *os.File) func([]byte) int {
	raw, err := rawOf(pipe)
	w := &direction{trap: syscall.SYS_WRITE}
	once := func(fd uintptr) bool { w.try(fd); return true }
	return func(data []byte) int {
		if w.begin(data); err == nil && len(data) > 0 {
			_ = raw.Write(once) // the caller's write of the rest meets any error again
		}
		w.data = nil
		return w.done
	}
}
