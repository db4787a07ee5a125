//go:build unix && !linux

package proc

import "syscall"

// Without /proc, the process group is all that is owned.

func dieWithParent(*syscall.SysProcAttr) {}

func awaitExit(int) bool { return false }

func findStrays(int, []member) []member { return nil }
