// Package proc owns child processes. A program started here gets none of rea's
// credentials, and when it ends or is stopped, so does everything it started.
package proc

import (
	"context"
	"io"
	"os/exec"
	"runtime"
	"time"
)

// pipeDelay bounds the wait for output pipes that an escaped descendant holds open.
const pipeDelay = 2 * time.Second

// Process is a running program together with its descendants.
type Process struct {
	pid  int
	tree *tree
	done chan struct{}
	err  error
}

// Start starts cmd in a process group of its own (on Windows, a job). A nil
// cmd.Env means [Environ]; an explicit one is passed as it is, so build it from
// Environ. A command made by exec.CommandContext loses its descendants too when
// the context ends.
//
// The process is waited for here: do not call cmd.Wait, and use os.Pipe instead
// of cmd.StdoutPipe, which that wait would close under the reader.
func Start(cmd *exec.Cmd) (*Process, error) {
	if cmd.Env == nil {
		cmd.Env = Scrub(cmd.Environ())
	}
	if cmd.WaitDelay == 0 {
		cmd.WaitDelay = pipeDelay
	}
	p := &Process{tree: new(tree), done: make(chan struct{})}
	if cmd.Cancel != nil {
		cmd.Cancel = func() error { p.tree.kill(); return nil }
	}
	started := make(chan error)
	go func() {
		// Linux ties the parent-death signal to the thread that forked.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := p.tree.start(cmd); err != nil {
			started <- err
			return
		}
		p.pid = cmd.Process.Pid
		started <- nil
		p.err = p.tree.wait(cmd)
		close(p.done)
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Run starts cmd and waits for it. If ctx ends first, Run kills the program and
// its descendants and returns the context's error.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p, err := Start(cmd)
	if err != nil {
		return err
	}
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		p.Kill()
		return ctx.Err()
	}
}

// PID returns the program's process ID.
func (p *Process) PID() int { return p.pid }

// Done is closed once the program has ended and what it left behind is killed.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the end and returns what exec.Cmd.Wait did. Like every method
// here, it may be called more than once, from any goroutine.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Kill ends the program and its descendants at once, and waits for it.
func (p *Process) Kill() {
	p.tree.kill()
	<-p.done
}

// Stop asks the program to end (SIGTERM), and kills it after grace. Windows has
// no such request, so there Stop is Kill.
func (p *Process) Stop(grace time.Duration) {
	p.tree.terminate()
	if !p.endsWithin(grace) {
		p.Kill()
	}
}

// Hangup ends a stdio server the way MCP prescribes: it closes the server's
// input, and calls Stop if the server is still running after grace.
func (p *Process) Hangup(stdin io.Closer, grace time.Duration) {
	p.tree.remember()
	stdin.Close()
	if !p.endsWithin(grace) {
		p.Stop(grace)
	}
}

func (p *Process) endsWithin(limit time.Duration) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-p.done:
		return true
	case <-timer.C:
		return false
	}
}
