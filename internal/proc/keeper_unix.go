//go:build unix

package proc

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sys/unix"
)

// keeperName is argument 0 of a keeper.
const keeperName = "rea-keeper"

// The descriptors that a keeper is given.
const (
	ordersFD = 3 + iota
	reportsFD
	inputFD
	outputFD
)

// order goes to the keeper. The end of the orders means "end everything", so rea's death says it too.
type order struct {
	Start  *Program
	Signal syscall.Signal
}

type reportKind int

const (
	reportStarted reportKind = iota + 1
	reportExited
	reportQuiet
	reportSignalled
	reportEnded
)

// report comes from the keeper.
type report struct {
	Kind    reportKind
	PID     int
	Started string
	Errno   syscall.Errno
	Exit    Exit
	Cleanup Cleanup
}

// keeper signals and reaps on one goroutine, so the ID of a child that it signals cannot have been reused.
type keeper struct {
	reports *jsontext.Encoder
	program int // 0 once it is reaped
	quiet   bool
	known   []member // where orphans are not adopted, the descendants seen so far
}

// RunKeeper does nothing, unless this process was started by [Keep]. Then it does not return.
func RunKeeper() {
	if len(os.Args) != 1 || os.Args[0] != keeperName {
		return
	}
	for fd := ordersFD; fd <= outputFD; fd++ {
		syscall.CloseOnExec(fd)
	}
	// Caught, not ignored: the program must start with every signal at its default.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGABRT, syscall.SIGPIPE,
		syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	orders := readOrders()
	k := &keeper{reports: jsontext.NewEncoder(os.NewFile(reportsFD, "reports"))}
	if first := <-orders; first.Start != nil {
		if k.start(first.Start) {
			k.serve(orders, children)
		}
		cleanup := k.endAll()
		_ = removeScratch(first.Start.Scratch) // rea, if it lives, looks again
		k.send(report{Kind: reportEnded, Cleanup: cleanup})
	}
	os.Exit(0)
}

func readOrders() <-chan order {
	orders := make(chan order)
	go func() {
		defer close(orders)
		for decoder := jsontext.NewDecoder(os.NewFile(ordersFD, "orders")); ; {
			var o order
			if json.UnmarshalDecode(decoder, &o) != nil {
				return
			}
			orders <- o
		}
	}()
	return orders
}

// send ignores failure: the work is the same when rea has died.
func (k *keeper) send(r report) { _ = json.MarshalEncode(k.reports, r) }

func errnoOf(err error) syscall.Errno {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno
}

func (k *keeper) start(p *Program) bool {
	err := adoptOrphans()
	if err == nil {
		k.program, err = syscall.ForkExec(p.Path, p.Args, &syscall.ProcAttr{
			Dir: p.Dir, Env: p.Env, Files: []uintptr{inputFD, outputFD, outputFD},
			Sys: &syscall.SysProcAttr{Setsid: true, Setctty: p.Terminal},
		})
	}
	syscall.Close(inputFD)
	syscall.Close(outputFD)
	k.send(report{Kind: reportStarted, PID: k.program, Started: startOf(k.program), Errno: errnoOf(err)})
	return err == nil
}

func (k *keeper) serve(orders <-chan order, children <-chan os.Signal) {
	var watch <-chan time.Time
	if !AdoptsOrphans {
		watch = time.Tick(10 * time.Millisecond)
	}
	for {
		select {
		case <-children:
			k.reap()
		case <-watch:
			k.reap()
		case o, open := <-orders:
			if !open {
				return
			}
			var err error = syscall.ESRCH
			if k.reap(); k.program != 0 {
				err = syscall.Kill(k.program, o.Signal)
			}
			k.send(report{Kind: reportSignalled, Errno: errnoOf(err)})
		}
	}
}

// reap collects the children that have ended, and notices when no descendant is left.
func (k *keeper) reap() {
	const most = 1024 // at a time, so that a stream of short-lived orphans does not keep orders waiting
	strays := !AdoptsOrphans && slices.ContainsFunc(k.owned(), func(s status) bool { return !s.dead })
	for range most {
		var wait syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &wait, syscall.WNOHANG, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case pid <= 0:
			if errors.Is(err, syscall.ECHILD) && !strays && !k.quiet {
				k.quiet = true
				k.send(report{Kind: reportQuiet})
			}
			return
		case pid == k.program && !wait.Stopped():
			k.program = 0
			k.send(report{Kind: reportExited, Exit: exitOf(wait)})
		}
	}
	_ = syscall.Kill(os.Getpid(), syscall.SIGCHLD) // come back for the rest
}

func exitOf(wait syscall.WaitStatus) Exit {
	if !wait.Signaled() {
		return Exit{Code: wait.ExitStatus()}
	}
	if name := unix.SignalName(wait.Signal()); name != "" {
		return Exit{Signal: name}
	}
	return Exit{Signal: fmt.Sprint("SIG", int(wait.Signal()))}
}

// owned returns the descendants. Those that have been seen stay known when they are orphaned.
func (k *keeper) owned() []status {
	me := os.Getpid()
	found := kin(func(s status) bool {
		return s.parent == me || !AdoptsOrphans && (k.program != 0 && s.session == k.program || slices.Contains(k.known, s.member))
	})
	k.known = k.known[:0]
	for _, s := range found {
		k.known = append(k.known, s.member)
	}
	return found
}

// endAll kills a generation at a time, until the kernel says that there is no child.
func (k *keeper) endAll() (cleanup Cleanup) {
	me, ended := os.Getpid(), map[member]bool{}
	for deadline := time.Now().Add(killLimit); ; time.Sleep(time.Millisecond) {
		if k.quiet {
			return Cleanup{Ended: len(ended)}
		}
		late := time.Now().After(deadline)
		if k.program != 0 {
			_ = syscall.Kill(-k.program, syscall.SIGKILL) // one that survives is listed
		}
		for _, s := range k.owned() {
			if s.parent == me && s.group > 1 && s.group != me {
				// An unreaped child holds its group's ID. The group lies in a session that a
				// descendant made, and one signal reaches even members that keep forking.
				_ = syscall.Kill(-s.group, syscall.SIGKILL)
			}
			if s.parent == me || !AdoptsOrphans {
				_ = syscall.Kill(s.pid, syscall.SIGKILL)
			}
			if !s.dead && late {
				cleanup.Remaining = append(cleanup.Remaining, s.pid)
			} else if !s.dead {
				ended[s.member] = true
			}
		}
		if k.reap(); late && !k.quiet {
			cleanup.Ended, cleanup.Lost = max(0, len(ended)-len(cleanup.Remaining)), cleanup.Remaining == nil
			return cleanup
		}
	}
}
