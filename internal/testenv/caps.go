package testenv

import (
	"context"
	"fmt"
	"os/exec"
	"time"
)

// Caps are limits that the kernel holds a process to, each unset when zero.
// Setting them needs a POSIX shell, and no privilege.
type Caps struct {
	// Memory bounds the data that it maps. Past it, a Go program dies with "out of memory".
	Memory int64
	// CPU is its time on the cores, which a busy machine does not stretch. Past it, it is killed.
	CPU time.Duration
	// FileSize is the most that any one file may hold. A write past it fails, as on a full disk.
	FileSize int64
}

// Command is exec.CommandContext under the caps. The process is the program's own, not a shell's.
func (c Caps) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	script := "set -e; ulimit -c 0; "
	for flag, value := range map[string]int64{"d": c.Memory >> 10, "t": int64(c.CPU.Seconds()), "f": (c.FileSize + 511) >> 9} {
		if value > 0 {
			script += fmt.Sprintf("ulimit -%s %d; ", flag, value)
		}
	}
	return exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", script + `exec "$@"`, "sh", program}, args...)...)
}
