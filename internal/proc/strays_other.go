//go:build unix && !linux

package proc

import (
	"os"
	"syscall"
)

// AdoptsOrphans reports whether a [Kept] program can have no descendant that its keeper does not find.
const AdoptsOrphans = false

func adoptOrphans() error { return nil }

func self() (string, error) { return os.Executable() }

func dieWithParent(*syscall.SysProcAttr) {}

func awaitExit(int) bool { return false }

// NewestPID returns the process ID that the system gave out last, or 0.
func NewestPID() int { return 0 }

func startOf(pid int) string {
	for _, s := range processTable() {
		if s.pid == pid {
			return s.started
		}
	}
	return ""
}
