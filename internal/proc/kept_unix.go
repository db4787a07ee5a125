//go:build unix

package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sys/unix"
)

// Kept is a program that is not trusted to stay in its session. Between it and
// rea stands a keeper, a second copy of rea, which on Linux adopts every orphan
// below it. So whatever the program starts is the keeper's descendant, however
// it detaches, and nothing else is. Its methods are for one goroutine.
type Kept struct {
	// PID and KeeperPID identify the program and its parent.
	PID, KeeperPID int
	// Exited gives the program's exit, once.
	Exited chan Exit
	// Quiet is closed when the program and all its descendants have ended.
	Quiet chan struct{}
	// Gone is closed when the keeper has ended. Before Close, that means it was killed.
	Gone chan struct{}

	keeper    *exec.Cmd
	orders    *os.File
	encoder   *jsontext.Encoder
	delivered chan bool
	cleanup   *Cleanup // the keeper's own account; read after Gone
	scratch   string
	seen      []member
}

// answerLimit bounds the wait for the keeper to answer.
const answerLimit = 30 * time.Second

// Keep starts program with these standard streams, which the caller may then
// close. The executable's main function must call [RunKeeper] first. From here
// on the scratch folder is this package's to remove, on failure too.
func Keep(program Program, input, output *os.File) (*Kept, error) {
	k := &Kept{
		Exited: make(chan Exit, 1), Quiet: make(chan struct{}), Gone: make(chan struct{}),
		delivered: make(chan bool, 1), scratch: program.Scratch,
	}
	reports, err := k.startKeeper(input, output)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the keeper: %s", err.Error()), removeScratch(program.Scratch))
	}
	started := make(chan report, 1)
	go k.listen(reports, started)
	if err := json.MarshalEncode(k.encoder, order{Start: &program}); err != nil {
		k.Close()
		return nil, err
	}
	r := k.awaitStart(started)
	if r.Errno != 0 {
		k.Close()
		return nil, &fs.PathError{Op: "run", Path: program.Path, Err: r.Errno}
	}
	k.PID, k.seen = r.PID, []member{{r.PID, r.Started}}
	return k, nil
}

// awaitStart returns an empty report if the keeper died first. The program may have run and killed it, so the caller goes on, and sees Gone.
func (k *Kept) awaitStart(started <-chan report) report {
	ticks := time.NewTicker(100 * time.Millisecond)
	defer ticks.Stop()
	for deadline := time.Now().Add(answerLimit); time.Now().Before(deadline); k.wake() {
		select {
		case r := <-started:
			return r
		case <-k.Gone:
			if len(started) == 0 {
				return report{}
			}
		case <-ticks.C:
		}
	}
	return report{Errno: syscall.ETIMEDOUT}
}

func (k *Kept) startKeeper(input, output *os.File) (reports *os.File, err error) {
	path, err := self()
	if err != nil {
		return nil, err
	}
	theirOrders, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirOrders.Close()
	reports, theirReports, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, orders.Close())
	}
	defer theirReports.Close()
	// It has no parent-death signal: it must outlive rea to clean up.
	k.keeper = &exec.Cmd{
		Path: path, Args: []string{keeperName}, Env: []string{"GOMAXPROCS=1"},
		ExtraFiles:  []*os.File{theirOrders, theirReports, input, output},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := k.keeper.Start(); err != nil {
		return nil, errors.Join(err, orders.Close(), reports.Close())
	}
	k.KeeperPID, k.orders, k.encoder = k.keeper.Process.Pid, orders, jsontext.NewEncoder(orders)
	return reports, nil
}

func (k *Kept) listen(reports *os.File, started chan<- report) {
	defer close(k.Gone)
	defer reports.Close()
	for decoder := jsontext.NewDecoder(reports); ; {
		var r report
		if json.UnmarshalDecode(decoder, &r) != nil {
			return
		}
		switch r.Kind {
		case reportStarted:
			started <- r
		case reportExited:
			k.Exited <- r.Exit
		case reportQuiet:
			close(k.Quiet)
		case reportSignalled:
			select {
			case k.delivered <- r.Errno == 0:
			default: // nobody waits any longer
			}
		case reportEnded:
			k.cleanup = &r.Cleanup
		}
	}
}

// SignalNumber returns the number of a named signal, or 0.
func SignalNumber(name string) int { return int(unix.SignalNum(name)) }

// Signal sends a named signal to the program alone, and reports whether it was delivered.
func (k *Kept) Signal(name string) bool {
	k.wake()
	if json.MarshalEncode(k.encoder, order{Signal: unix.SignalNum(name)}) != nil {
		return false
	}
	select {
	case delivered := <-k.delivered:
		return delivered
	case <-k.Gone:
	case <-time.After(answerLimit):
	}
	return false
}

// wake undoes a SIGSTOP that the program sent to its parent.
func (k *Kept) wake() { _ = k.keeper.Process.Signal(syscall.SIGCONT) }

// Members returns the program and its descendants, as they are now.
func (k *Kept) Members() []Member {
	var members []Member
	for _, s := range k.living() {
		members = append(members, Member{s.pid, s.parent, s.started, commandLine(s.pid)})
	}
	return members
}

// living is sound until Close reaps the keeper, whose ID cannot be reused before.
func (k *Kept) living() []status {
	found := kin(func(s status) bool { return s.parent == k.KeeperPID || slices.Contains(k.seen, s.member) })
	k.seen = k.seen[:0]
	for _, s := range found {
		k.seen = append(k.seen, s.member)
	}
	return slices.DeleteFunc(found, func(s status) bool { return s.dead })
}

// Close ends the program and everything it started, and removes the scratch folder.
func (k *Kept) Close() Cleanup {
	k.orders.Close()
	k.awaitEnd()
	if k.cleanup == nil {
		k.cleanup = k.endSeen()
	}
	_ = k.keeper.Wait() // its account has been given
	if removeScratch(k.scratch) != nil {
		k.cleanup.Scratch = k.scratch
	}
	return *k.cleanup
}

// awaitEnd keeps waking the keeper, since the program can stop it again until it is killed.
func (k *Kept) awaitEnd() {
	ticks := time.NewTicker(100 * time.Millisecond)
	defer ticks.Stop()
	for deadline := time.Now().Add(killLimit + answerLimit); time.Now().Before(deadline); {
		k.wake()
		select {
		case <-k.Gone:
			return
		case <-ticks.C:
		}
	}
	_ = k.keeper.Process.Kill() // Gone follows either way
	<-k.Gone
}

// endSeen does what can be done without the keeper: it ends the processes that were seen, and their descendants.
func (k *Kept) endSeen() *Cleanup {
	left := k.living()
	cleanup := &Cleanup{Lost: true, Ended: len(left)}
	for deadline := time.Now().Add(killLimit); len(left) > 0 && time.Now().Before(deadline); left = k.living() {
		for _, s := range left {
			_ = syscall.Kill(s.pid, syscall.SIGKILL) // one that survives is listed
		}
		time.Sleep(5 * time.Millisecond)
	}
	for _, s := range left {
		cleanup.Remaining = append(cleanup.Remaining, s.pid)
	}
	return cleanup
}
