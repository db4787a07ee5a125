//go:build unix

package proc

import (
	"os/exec"
	"sync"
	"syscall"
)

// tree is a session leader and what it started.
type tree struct {
	mu     sync.Mutex
	leader int      // 0 before the start and after the end, when the ID may be another's
	strays []member // descendants seen outside the leader's process group
}

func (t *tree) start(cmd *exec.Cmd) error {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	// A session is also a process group, and it keeps the jobs of a shell.
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setpgid = true, false
	dieWithParent(cmd.SysProcAttr)
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := cmd.Start(); err != nil {
		return err
	}
	t.leader = cmd.Process.Pid
	return nil
}

func (t *tree) wait(cmd *exec.Cmd) error {
	// Where the exit can be seen before it is reaped, the rest die first: the ID
	// cannot have been reused, and nothing holds the output pipes open.
	if awaitExit(cmd.Process.Pid) {
		t.release()
	}
	defer t.release()
	return cmd.Wait()
}

func (t *tree) release() {
	t.kill()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.leader, t.strays = 0, nil
}

// remember notes the descendants that left the group, while their parents still
// lead to them.
func (t *tree) remember() { t.signal(0) }

func (t *tree) terminate() { t.signal(syscall.SIGTERM) }

func (t *tree) kill() { t.signal(syscall.SIGKILL) }

func (t *tree) signal(sig syscall.Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.leader == 0 {
		return
	}
	t.strays = findStrays(t.leader, t.strays)
	// A failure means that the process has gone already.
	_ = syscall.Kill(-t.leader, sig)
	for _, m := range t.strays {
		_ = syscall.Kill(m.pid, sig)
	}
}

// member names one process for good: an ID alone can be reused.
type member struct {
	pid     int
	started string
}
