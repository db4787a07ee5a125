//go:build unix

package relay

import (
	"os"
	"syscall"
)

// eagerWriter saves the common small message a trip through another goroutine.
// The bridge's end of a pipe does not block.
func eagerWriter(pipe *os.File) func([]byte) int {
	raw, err := pipe.SyscallConn()
	return func(data []byte) (n int) {
		if err == nil {
			_ = raw.Write(func(fd uintptr) bool {
				n, _ = syscall.Write(int(fd), data)
				return true
			})
		}
		return max(n, 0)
	}
}
