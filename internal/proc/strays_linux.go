package proc

import (
	"bytes"
	"errors"
	"os"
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
	s.dead = fields[0] == "Z"
	return s, true
}

// AdoptsOrphans reports whether a [Kept] program can have no descendant that its keeper does not find.
const AdoptsOrphans = true

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// self names the running image, even after its file was replaced.
func self() (string, error) { return "/proc/self/exe", nil }

func commandLine(pid int) []string {
	file, err := os.Open("/proc/" + strconv.Itoa(pid) + "/cmdline")
	if err != nil {
		return nil
	}
	defer file.Close()
	buf := make([]byte, maxCommandBytes)
	n, _ := file.Read(buf) // a process that has gone has no command
	if n == 0 {
		return nil
	}
	return strings.Split(strings.TrimRight(string(buf[:n]), "\x00"), "\x00")
}

// NewestPID returns the process ID that the system gave out last, or 0.
func NewestPID() int {
	data, _ := os.ReadFile("/proc/loadavg")
	pid, _ := strconv.Atoi(strings.TrimSpace(string(data[bytes.LastIndexByte(data, ' ')+1:])))
	return pid
}

func startOf(pid int) string {
	s, _ := readStatus(pid, make([]byte, 1024))
	return s.started
}
