package proc

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

// awaitExit waits until pid has ended, and leaves it unreaped.
func awaitExit(pid int) bool {
	for {
		err := unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			return err == nil
		}
	}
}

type status struct {
	member
	parent, group, session int
}

// findStrays returns the living processes outside the leader's group that are in
// its session, are already known, or descend from any of those.
func findStrays(leader int, known []member) []member {
	var owned []status
	children := map[int][]status{}
	for _, s := range processTable() {
		if s.session == leader || slices.Contains(known, s.member) {
			owned = append(owned, s)
		} else {
			children[s.parent] = append(children[s.parent], s)
		}
	}
	var strays []member
	for i := 0; i < len(owned); i++ {
		owned = append(owned, children[owned[i].pid]...)
		if owned[i].group != leader {
			strays = append(strays, owned[i].member)
		}
	}
	return strays
}

func processTable() []status {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0) // a partial list is still of use
	var table []status
	buf := make([]byte, 1024)
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			if s, ok := readStatus(pid, buf); ok {
				table = append(table, s)
			}
		}
	}
	return table
}

func readStatus(pid int, buf []byte) (status, bool) {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/stat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return status{}, false
	}
	defer unix.Close(fd)
	n, err := unix.Read(fd, buf)
	if err != nil {
		return status{}, false
	}
	// The fields follow the command's name, which may hold any character.
	const parent, group, session, started = 1, 2, 3, 19
	fields := strings.Fields(string(buf[bytes.LastIndexByte(buf[:n], ')')+1 : n]))
	if len(fields) <= started {
		return status{}, false
	}
	s := status{member: member{pid, fields[started]}}
	s.parent, _ = strconv.Atoi(fields[parent])
	s.group, _ = strconv.Atoi(fields[group])
	s.session, _ = strconv.Atoi(fields[session])
	return s, true
}
