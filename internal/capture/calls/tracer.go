package calls

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"rea/internal/capture/process"
	"rea/internal/proc"
)

// maxSignals bounds the signals that are listed.
const maxSignals = 100

// tracer follows one run from stop to stop.
type tracer struct {
	*Observation
	d        *debugger
	request  *Request
	abi      abi
	places   Places
	progress func(string)

	entries    map[int]int    // breakpoint to index in Functions
	returns    map[uint64]int // address to breakpoint
	open       map[int][]*frame
	threads    []int
	slide      uint64
	lastSignal string
}

// frame is a call that has not returned.
type frame struct {
	event, function int
	returnTo        uint64
	stackAfter      uint64 // the stack pointer once it has returned
	pointers        []uint64
}

// stop is a thread that has a reason to be stopped.
type stop struct {
	thread       int
	pc, sp, link uint64
	result       uint64
	arguments    []uint64
	reason       string
}

func newTracer(d *debugger, request *Request, places Places, progress func(string)) *tracer {
	t := &tracer{
		Observation: &Observation{Coverage: process.Coverage{Status: "complete"}},
		d:           d, request: request, abi: abiOf(request.Architecture), places: places, progress: progress,
		entries: map[int]int{}, returns: map[uint64]int{}, open: map[int][]*frame{},
	}
	for _, f := range request.Functions {
		watched := Watched{Name: f.Name}
		if f.Address != 0 {
			watched.Address = hex(f.Address)
		}
		if f.Type != nil {
			watched.Prototype = f.Type.Declare(f.Name)
		}
		t.Procedures = append(t.Procedures, watched)
	}
	return t
}

// threadFormat makes "thread list" print all that a stop needs.
func (t *tracer) threadFormat() string {
	format := "@thread ${thread.index} ${frame.pc} ${frame.sp}"
	for _, register := range append([]string{t.abi.link, t.abi.result}, t.abi.integers...) {
		format += " ${frame.reg." + register + "}"
	}
	return `"` + format + `|{${thread.stop-reason}}\n"`
}

func (t *tracer) launch(ctx context.Context, path, stdin, terminal string) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	// What is refused here is a setting that this version lacks, or LLDB's complaint about Python.
	version, err := t.d.ask(ctx, "version", "settings set symbols.enable-external-lookup false", "settings set target.preload-symbols false",
		"settings set target.load-script-from-symbol-file false")
	if err != nil {
		return err
	}
	text, _ := after(version, "lldb")
	t.Debugger = "lldb" + text
	commands := []string{
		"settings set stop-disassembly-display never", "settings set stop-line-count-before 0", "settings set stop-line-count-after 0",
		`settings set thread-stop-format "stopped\n"`, `settings set frame-format "frame\n"`, "settings set thread-format " + t.threadFormat(),
		"settings set target.disable-aslr false", // which containers forbid
		"target create -- " + quote(path),
	}
	launch := "process launch --stop-at-entry -i " + quote(stdin) + " -o " + quote(terminal) + " -e " + quote(terminal)
	for name, value := range t.request.Environment {
		launch += " --environment " + quote(name+"="+value)
	}
	launch += " --"
	for _, argument := range t.request.Arguments {
		launch += " " + quote(argument)
	}
	if _, err := t.d.must(ctx, append(commands, launch, "process handle -p true -s true SIGINT")...); err != nil {
		return err
	}
	for i, f := range t.request.Functions {
		where := "--skip-prologue false --name " + quote(f.Name)
		if f.Address != 0 {
			where = "--shlib " + quote(filepath.Base(t.request.Module)) + " --address " + hex(f.Address)
		}
		id, err := t.d.breakAt(ctx, where)
		if err != nil {
			return err
		}
		t.entries[id] = i
	}
	return t.findSlide(ctx)
}

// findSlide asks where the module was loaded. A library has no answer until it is.
func (t *tracer) findSlide(ctx context.Context) error {
	if t.LoadSlide != "" {
		return nil
	}
	answer, err := t.d.ask(ctx, "image list -o -- "+quote(filepath.Base(t.request.Module)))
	line, _ := after(answer, "[")
	_, line, _ = strings.Cut(line, "]")
	if slide, bad := strconv.ParseUint(strings.TrimSpace(line), 0, 64); bad == nil {
		t.slide, t.LoadSlide = slide, hex(slide)
	}
	return err
}

// trace lets the program run until it exits or a bound is reached.
func (t *tracer) trace(outer context.Context) error {
	ctx, cancel := context.WithTimeout(outer, t.request.Duration)
	defer cancel()
	var err error
	for started := time.Now(); err == nil && t.Outcome == ""; err = t.resume(ctx) {
		t.progress(fmt.Sprintf("running: %d ms elapsed, %d calls", time.Since(started).Milliseconds(), len(t.Events)))
	}
	if errors.Is(err, context.DeadlineExceeded) && outer.Err() == nil {
		t.Outcome, err = "timeout", nil
	}
	return err
}

func (t *tracer) resume(ctx context.Context) error {
	answer, err := t.d.ask(ctx, "continue", "thread list")
	if err != nil || t.exited(answer) {
		return err
	}
	stops := t.stops(answer)
	if _, listed := after(answer, "Process "); !listed {
		return fmt.Errorf("LLDB lost the program: %.300s", strings.Join(answer, "; "))
	}
	t.lastSignal = ""
	if err := t.findSlide(ctx); err != nil {
		return err
	}
	for _, s := range stops {
		switch kind, detail, _ := strings.Cut(s.reason, " "); kind {
		case "breakpoint":
			err = errors.Join(t.leave(ctx, s), t.enter(ctx, s, detail))
		case "signal":
			name, more, _ := strings.Cut(detail, ":")
			t.signalled(s, name, strings.TrimSpace(more))
		case "exec":
			t.Coverage.Lacks("the program replaced itself with exec, and calls after that may be missing")
		default:
			if strings.HasPrefix(kind, "EXC_") { // on macOS a fault stays where it is, however often it is resumed
				t.signalled(s, kind, detail)
				t.Outcome, t.ExitSignal = process.Exited, &kind
			}
		}
		if err != nil || t.Outcome != "" {
			break
		}
	}
	return err
}

// exited reads "Process 12 exited with status = 3 (0x00000003)". LLDB words death by a signal alike.
func (t *tracer) exited(answer []string) bool {
	for _, line := range answer {
		var pid, status int
		if n, _ := fmt.Sscanf(line, "Process %d exited with status = %d", &pid, &status); n < 2 {
			continue
		}
		if t.Outcome = process.Exited; t.lastSignal != "" && proc.SignalNumber(t.lastSignal) == status {
			t.ExitSignal = &t.lastSignal
		} else {
			t.ExitCode = &status
		}
		return true
	}
	return false
}

func (t *tracer) stops(answer []string) (stops []stop) {
	for _, line := range answer {
		_, line, _ = strings.Cut(line, "@thread ")
		head, reason, _ := strings.Cut(line, "|")
		var v []uint64
		for word := range strings.FieldsSeq(head) {
			if n, err := strconv.ParseUint(word, 0, 64); err == nil {
				v = append(v, n)
			}
		}
		if reason != "" && len(v) == 5+len(t.abi.integers) {
			stops = append(stops, stop{int(v[0]), v[1], v[2], v[3], v[4], v[5:], reason})
		}
	}
	return stops
}

// place words a run-time address as the static analysis knows it.
func (t *tracer) place(addr uint64) (address, name string) {
	if name, mapped := t.places(addr - t.slide); mapped && t.LoadSlide != "" {
		return hex(addr - t.slide), name
	}
	return hex(addr), ""
}

func (t *tracer) signalled(s stop, name, detail string) {
	if t.lastSignal = name; len(t.Signals) < maxSignals {
		address, within := t.place(s.pc)
		if t.Signals = append(t.Signals, Signal{name, address, within, detail}); len(t.Signals) == maxSignals {
			t.Coverage.Lacks("only the first %d signals are listed", maxSignals)
		}
	}
}

// enter records a call, if one of the breakpoints in a reason such as "1.1 4.1" is at an entry.
func (t *tracer) enter(ctx context.Context, s stop, breakpoints string) error {
	for word := range strings.FieldsSeq(breakpoints) {
		number, _, _ := strings.Cut(word, ".")
		id, _ := strconv.Atoi(number)
		if function, ok := t.entries[id]; ok {
			return t.record(ctx, s, function)
		}
	}
	return nil
}

func (t *tracer) record(ctx context.Context, s stop, function int) (err error) {
	if len(t.Events) == t.request.MaxEvents {
		t.Outcome = "event_limit"
		return nil
	}
	f := &frame{event: len(t.Events), function: function, returnTo: s.link, stackAfter: s.sp + t.abi.pushed}
	if t.abi.pushed != 0 {
		if f.returnTo, err = t.word(ctx, s.sp); err != nil {
			return err
		}
	}
	if !slices.Contains(t.threads, s.thread) {
		t.threads = append(t.threads, s.thread)
	}
	// Frames below this one were left by longjmp or an exception.
	t.open[s.thread] = slices.DeleteFunc(t.open[s.thread], func(old *frame) bool {
		return old.stackAfter < f.stackAfter || t.abi.pushed != 0 && old.stackAfter == f.stackAfter && (old.returnTo != f.returnTo || old.function == function)
	})
	call := Call{Sequence: f.event, Procedure: t.Procedures[function].Name, Thread: slices.Index(t.threads, s.thread) + 1, Depth: len(t.open[s.thread])}
	call.ReturnAddress, _ = t.place(f.returnTo)
	_, call.Caller = t.place(f.returnTo - 1)
	if call.Arguments, f.pointers, err = t.arguments(ctx, s, t.request.Functions[function].Type); err != nil {
		return err
	}
	t.Events, t.open[s.thread] = append(t.Events, call), append(t.open[s.thread], f)
	if t.Procedures[function].Calls++; t.returns[f.returnTo] == 0 {
		t.returns[f.returnTo], err = t.d.breakAt(ctx, "--address "+hex(f.returnTo))
	}
	return err
}

// leave completes the calls that return here. There are several after a tail call.
func (t *tracer) leave(ctx context.Context, s stop) error {
	var rest []*frame
	for _, f := range t.open[s.thread] {
		if f.returnTo != s.pc || f.stackAfter != s.sp {
			rest = append(rest, f)
		} else if err := t.complete(ctx, s, f); err != nil {
			return err
		}
	}
	returned := len(rest) < len(t.open[s.thread])
	t.open[s.thread] = rest
	id := t.returns[s.pc]
	if id == 0 || returned { // a call site is likely to be used again
		return nil
	}
	for _, frames := range t.open {
		if slices.ContainsFunc(frames, func(f *frame) bool { return f.returnTo == s.pc }) {
			return nil
		}
	}
	delete(t.returns, s.pc) // other paths lead here, and need not stop
	_, err := t.d.ask(ctx, fmt.Sprint("breakpoint delete ", id))
	return err
}

func (t *tracer) explain(err error) {
	switch {
	case errors.Is(err, context.Canceled):
		t.Outcome = process.Cancelled
		t.Coverage.Lacks("the observation was cancelled")
	case err != nil:
		t.Outcome = process.Failed
		t.Coverage.Lacks("the observation failed: %v", err)
	case t.Outcome == "timeout":
		t.Coverage.Lacks("the program was still running after duration_ms (%d), and was stopped", t.request.Duration.Milliseconds())
	case t.Outcome == "event_limit":
		t.Coverage.Lacks("there were more than max_events (%d) calls, and the program was stopped", t.request.MaxEvents)
	}
	if err == nil && t.LoadSlide == "" {
		t.Coverage.Lacks("%s was not seen to be loaded", filepath.Base(t.request.Module))
	}
}
