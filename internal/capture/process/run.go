package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"rea/internal/proc"
)

const (
	tick = 40 * time.Millisecond
	// drainLimit bounds the wait for the last output, and for an exit after SIGKILL.
	drainLimit = 5 * time.Second
	// maxReplies bounds the emulator's answers that wait for the program to read.
	maxReplies = 256
)

// ErrKeeperLost means that something killed the process through which rea owns the program.
var ErrKeeperLost = errors.New("the program's parent process was killed, so rea can no longer tell what the program started")

// run is one capture in progress. Only its loop touches it.
type run struct {
	*Scenario
	capture  *Capture
	progress func(string)
	phase    string
	started  time.Time
	kept     *proc.Kept
	control  *os.File
	display  *display

	chunks chan []byte // closed at the end of the output
	keys   chan []byte
	over   chan struct{}

	output              []byte
	marks               []mark
	rendered, searched  int // offsets in output
	sinceEvent          int
	activeMS            int // the last output or event
	next, pauses        int
	processes           map[identity]int
	unseen, exited      bool
	overflowed, crowded bool
}

// Run performs a scenario whose defaults have been filled in. Once the program
// has started there is always a capture, beside an error too.
func Run(ctx context.Context, s Scenario, progress func(string)) (*Capture, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	path, dir, err := s.Resolve(s.Executable)
	if err != nil {
		return nil, err
	}
	progress("preparing")
	c := &Capture{Manifest: Manifest{Scenario: s, Executable: path, WorkingDirectory: dir}, Coverage: Coverage{Status: "complete"}, Settlement: "not_reached"}
	if err := c.Manifest.digest(ctx); err != nil {
		return nil, err
	}
	before, err := look(ctx, &c.Manifest)
	if err != nil {
		return nil, err
	}
	r := &run{Scenario: &s, capture: c, progress: progress}
	if err := r.start(); err != nil {
		return nil, err
	}
	err = r.watch(ctx)
	if err == nil {
		r.report("reading files")
		err = c.compareFiles(ctx, before)
	}
	if err != nil && len(s.ObservedPaths) > 0 {
		c.Coverage.Lacks("the observed paths were not read again")
	}
	return c, err
}

func (r *run) start() error {
	m := &r.capture.Manifest
	control, device, err := proc.OpenTerminal(r.Terminal.Columns, r.Terminal.Rows)
	if err != nil {
		return fmt.Errorf("cannot open a pseudo-terminal: %s", err.Error())
	}
	defer device.Close()
	if m.TemporaryDirectory, err = proc.NewScratch(); err != nil {
		return errors.Join(err, control.Close())
	}
	args := append([]string{r.Executable}, r.Arguments...)
	m.StartedAtMS = time.Now().UnixMilli()
	r.kept, err = proc.Keep(proc.Program{
		Path: m.Executable, Args: args, Env: r.Environ(m.TemporaryDirectory), Dir: m.WorkingDirectory, Scratch: m.TemporaryDirectory, Terminal: true,
	}, device, device)
	if err != nil {
		control.Close()
		return Refuse("executable", "Give a program for this system whose interpreter or loader is installed. A script needs a #! line.", "%v", err)
	}
	r.started, r.control, m.PID, m.ParentPID = time.Now(), control, r.kept.PID, r.kept.KeeperPID
	r.capture.Processes = []Process{{PID: m.PID, ParentPID: m.ParentPID, Command: args}}
	r.processes = map[identity]int{{pid: m.PID}: 0}
	for i, e := range r.Events {
		r.capture.Journal = append(r.capture.Journal, Delivery{Event: i, Type: e.Type, Outcome: "not_reached"})
	}
	r.connect()
	return nil
}

// connect starts the goroutines that read and write the terminal, so that neither can block the loop.
func (r *run) connect() {
	chunks, keys, over := make(chan []byte, 4), make(chan []byte, len(r.Events)+maxReplies), make(chan struct{})
	r.chunks, r.keys, r.over = chunks, keys, over
	r.display = newDisplay(r.Terminal, func(answer []byte) {
		if len(keys) < maxReplies {
			keys <- answer
		}
	})
	go func() {
		defer close(chunks)
		for {
			chunk := make([]byte, 1024) // small, so that rendering one does not delay a deadline
			n, err := r.control.Read(chunk)
			if err != nil {
				return
			}
			select {
			case chunks <- chunk[:n]:
			case <-over:
				return
			}
		}
	}()
	go func() {
		for {
			select {
			case data := <-keys:
				_, _ = r.control.Write(data) // it fails once nobody is left to read
			case <-over:
				return
			}
		}
	}()
}

func (r *run) now() int { return int(time.Since(r.started).Milliseconds()) }

func (r *run) report(phase string) {
	r.phase = phase
	r.progress(fmt.Sprintf("%s: %d ms elapsed, %d bytes of output, %d of %d events", phase, r.now(), len(r.output), r.next, len(r.Events)))
}

func millis(n int) time.Duration { return time.Duration(n) * time.Millisecond }

// watch takes the program through its phases, and cleans up whatever happens.
func (r *run) watch(ctx context.Context) (err error) {
	defer func() { r.finish(err) }()
	r.report("running")
	reason, err := r.play(ctx)
	r.capture.Exit.Reason = reason
	if err == nil && !r.exited {
		err = r.stop(ctx, reason)
	}
	if err == nil && (reason == Exited || r.capture.Finalization != nil) {
		err = r.settle(ctx)
	}
	return err
}

// step waits for one thing to happen, at most until deadline. quiet may be nil.
func (r *run) step(ctx context.Context, deadline time.Time, ticks <-chan time.Time, quiet <-chan struct{}) error {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case chunk, open := <-r.chunks:
		if open {
			r.print(chunk)
		} else {
			r.chunks = nil
		}
	case exit := <-r.kept.Exited:
		r.recordExit(exit)
	case <-ticks:
		r.sample(false)
		r.report(r.phase)
		if r.unseen && r.now()-r.activeMS >= pauseMS && r.pauses < r.Limits.Screens {
			r.keepScreen("pause", nil)
		}
	case <-quiet:
		r.capture.Settlement = "quiesced"
	case <-timer.C:
	case <-r.kept.Gone:
		return ErrKeeperLost
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

func (r *run) recordExit(exit proc.Exit) {
	c := r.capture
	if r.exited = true; exit.Signal != "" {
		c.Exit.Signal = &exit.Signal
	} else {
		c.Exit.Code = &exit.Code
	}
	if f := c.Finalization; f != nil {
		f.ElapsedMS, f.ExitCode = new(r.now()-f.Signals[0].AtMS), c.Exit.Code
	}
}

// play performs the events until the program exits or must be stopped.
func (r *run) play(ctx context.Context) (reason string, err error) {
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	for {
		if r.exited {
			return Exited, nil
		}
		for r.next < len(r.Events) && r.now() >= r.Events[r.next].AtMS && r.printed(r.Events[r.next].WaitFor) {
			r.perform()
		}
		now, wake := r.now(), min(r.TimeoutMS, r.activeMS+r.IdleTimeoutMS)
		switch {
		case r.overflowed:
			return OutputLimit, nil
		case now >= r.TimeoutMS:
			return TimedOut, nil
		case now >= wake:
			return Idle, nil
		case r.next < len(r.Events) && r.Events[r.next].AtMS > now:
			wake = min(wake, r.Events[r.next].AtMS)
		}
		if err := r.step(ctx, r.started.Add(millis(wake)), ticks.C, nil); errors.Is(err, ErrKeeperLost) {
			return Failed, err
		} else if err != nil {
			return Cancelled, err
		}
	}
}

func (r *run) perform() {
	event, done := r.Events[r.next], true
	r.keepScreen("event", new(r.next))
	r.sample(false)
	switch event.Type {
	case "input":
		r.keys <- []byte(event.Data)
	case "resize":
		r.display.resize(event.Columns, event.Rows)
		done = proc.ResizeTerminal(r.control, event.Columns, event.Rows) == nil
	case "signal":
		done = r.kept.Signal(event.Signal)
	}
	delivery := &r.capture.Journal[r.next]
	if delivery.AtMS, delivery.Outcome = new(r.now()), "dispatched"; !done {
		delivery.Outcome = "failed"
	}
	r.next, r.activeMS, r.sinceEvent, r.searched = r.next+1, r.now(), len(r.output), 0
}

// until keeps observing for at most limit, while waiting is true.
func (r *run) until(ctx context.Context, limit time.Duration, quiet <-chan struct{}, waiting func() bool) error {
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	for deadline := time.Now().Add(limit); waiting() && time.Now().Before(deadline); {
		if err := r.step(ctx, deadline, ticks.C, quiet); err != nil {
			return err
		}
	}
	return nil
}

// stop gives a program that ran out of time its finalization interval, if it has one.
func (r *run) stop(ctx context.Context, reason string) error {
	if reason == OutputLimit || r.FinalizationMS == 0 {
		return nil
	}
	r.report("finalizing")
	r.capture.Finalization = &Finalization{RequestedMS: r.FinalizationMS}
	running := func() bool { return !r.exited }
	r.attempt("SIGTERM")
	if err := r.until(ctx, millis(r.FinalizationMS), nil, running); err != nil || r.exited {
		return err
	}
	r.attempt("SIGKILL")
	return r.until(ctx, drainLimit, nil, running)
}

func (r *run) attempt(signal string) {
	f := r.capture.Finalization
	f.Signals = append(f.Signals, Attempt{signal, r.now(), r.kept.Signal(signal)})
}

// settle lets descendants finish. With none left nothing can change, so it does not wait.
func (r *run) settle(ctx context.Context) error {
	r.report("settling")
	r.capture.Settlement = "alive_at_deadline"
	return r.until(ctx, millis(*r.SettleMS), r.kept.Quiet, func() bool { return r.capture.Settlement != "quiesced" })
}

// finish ends everything, reads the last output, and says what the capture lacks.
func (r *run) finish(failure error) {
	c := r.capture
	defer r.control.Close()
	defer close(r.over)
	defer r.display.close()
	r.report("cleaning up")
	if c.Settlement != "quiesced" {
		r.sample(true)
	}
	if c.Finalization != nil && !r.exited && len(c.Finalization.Signals) == 1 {
		r.attempt("SIGKILL")
	}
	c.Cleanup = CleanupOf(r.kept.Close())
	if c.Settlement == "alive_at_deadline" && c.Cleanup.ProcessesEnded == 0 && c.Cleanup.Status == "complete" {
		c.Settlement = "quiesced" // only the news was late
	}
	select {
	case exit := <-r.kept.Exited:
		r.recordExit(exit)
	default:
	}
	if failure == nil {
		r.drain()
	}
	r.keepScreen("end", nil)
	m := &c.Manifest
	c.Frames, m.NewestPID, m.DurationMS = r.frames(), proc.NewestPID(), int(time.Now().UnixMilli()-m.StartedAtMS)
	r.explain(failure)
}

func (r *run) drain() {
	limit := time.NewTimer(drainLimit)
	defer limit.Stop()
	for r.chunks != nil && !r.overflowed {
		select {
		case chunk, open := <-r.chunks:
			if !open {
				return
			}
			r.print(chunk)
		case <-limit.C:
			r.capture.Coverage.Lacks("the terminal was still open after cleanup, so output may be missing")
			return
		}
	}
}

func (r *run) explain(failure error) {
	c := r.capture
	switch {
	case failure != nil:
		c.Coverage.Lacks("the capture was cut short: %v", failure)
	case c.Exit.Reason == TimedOut:
		c.Coverage.Lacks("the program was still running after timeout_ms (%d), and was stopped", r.TimeoutMS)
	case c.Exit.Reason == Idle:
		c.Coverage.Lacks("the program was silent for idle_timeout_ms (%d), and was stopped", r.IdleTimeoutMS)
	case c.Settlement == "alive_at_deadline":
		c.Coverage.Lacks("descendants were still running settle_ms (%d) after the exit, so rea killed %d", *r.SettleMS, c.Cleanup.ProcessesEnded)
	}
	if r.next < len(r.Events) && c.Exit.Reason != Exited {
		c.Coverage.Lacks("event %d and those after it were not reached (it waits for %.80s)", r.next,
			cmp.Or(r.Events[r.next].WaitFor, fmt.Sprint(r.Events[r.next].AtMS, " ms")))
	}
	if r.crowded {
		c.Truncated = true
		c.Coverage.Lacks("there were more than limits.processes (%d) processes, and the rest are not listed", r.Limits.Processes)
	}
	if r.display.broken {
		c.Coverage.Lacks("the terminal emulator failed on this output, so later screens are missing")
	}
}
