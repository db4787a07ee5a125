package confine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"rea/internal/proc"
)

// Wrap makes cmd start through `rea host confine`, in a mount namespace in which
// the hidden paths are covered. rea is the path of this program.
func Wrap(cmd *exec.Cmd, rea string, hidden []string) {
	cmd.Args = slices.Concat([]string{rea, "host", "confine"}, hidden, []string{"--", cmd.Path}, cmd.Args[1:])
	cmd.Path = rea
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
			AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SETPCAP},
		}
	}
}

// Probe reports why programs cannot be confined here.
func Probe(ctx context.Context, rea string, hidden []string) error {
	var output strings.Builder
	cmd := exec.Command(rea, "version")
	cmd.Stderr = &output
	Wrap(cmd, rea, hidden)
	if err := proc.Run(ctx, cmd); err != nil {
		line, _, _ := strings.Cut(output.String(), "\n")
		return fmt.Errorf("this system does not grant a mount namespace: %w %s", err, line)
	}
	return nil
}

// Enter covers the hidden paths, gives up the means to uncover them, and becomes
// the program. Being in another user namespace, or having fewer capabilities,
// also keeps the program from the memory, environment and root of every process outside.
func Enter(hidden, argv []string) error {
	runtime.LockOSThread() // capabilities belong to the thread
	// Whoever started this, nothing is mounted where others would see it.
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return err
	}
	for _, path := range hidden {
		if err := cover(path); err != nil {
			return fmt.Errorf("covering %s: %w", path, err)
		}
	}
	for _, capability := range [...]uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_SYS_PTRACE, unix.CAP_DAC_READ_SEARCH, unix.CAP_SYS_RAWIO, unix.CAP_SYS_MODULE,
		unix.CAP_PERFMON, unix.CAP_BPF, unix.CAP_CHECKPOINT_RESTORE,
	} {
		// An older kernel does not know the last three.
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil && !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	err := unix.Capget(&header, &sets[0])
	sets[0].Inheritable, sets[1].Inheritable = 0, 0 // which empties the ambient set too
	// The working folder is entered again in case it is now covered.
	folder, _ := os.Getwd()
	if err := errors.Join(err, unix.Capset(&header, &sets[0]), os.Chdir(folder), unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0)); err != nil {
		return err
	}
	return syscall.Exec(argv[0], argv, os.Environ())
}

func cover(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.IsDir():
		return unix.Mount("tmpfs", path, "tmpfs", unix.MS_RDONLY, "mode=0500")
	}
	return unix.Mount(os.DevNull, path, "", unix.MS_BIND, "")
}
