package proc

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

func processTable() []status {
	const zombie = 5
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // without it, nothing more is owned
	table := make([]status, len(all))
	for i := range all {
		p := &all[i]
		pid, started := int(p.Proc.P_pid), p.Proc.P_starttime
		session, _ := unix.Getsid(pid)
		table[i] = status{member{pid, fmt.Sprint(started.Sec, started.Usec)}, int(p.Eproc.Ppid), int(p.Eproc.Pgid), session, p.Proc.P_stat == zombie}
	}
	return table
}

// commandLine reads a count, the executable's path, padding, and then the arguments.
func commandLine(pid int) []string {
	data, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(data) < 4 {
		return nil
	}
	_, rest, _ := strings.Cut(string(data[4:min(len(data), maxCommandBytes)]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return words[:min(len(words), int(binary.NativeEndian.Uint32(data)))]
}
