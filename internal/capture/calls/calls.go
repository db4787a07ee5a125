// Package calls runs a program under LLDB and records calls to chosen functions.
package calls

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"rea/internal/capture/process"
	"rea/internal/native/ctype"
	"rea/internal/proc"
)

// Function is one function to watch.
type Function struct {
	Name string
	// Address is where it starts in the file. 0 means that LLDB finds Name in any loaded library.
	Address uint64
	// Type is its prototype, or nil.
	Type *ctype.Type
}

// Request is a run to observe.
type Request struct {
	process.Invocation
	Executable string
	// Module is the file that addresses belong to: the executable, or a library that it loads.
	Module       string
	Architecture string // x86_64 or arm64
	Functions    []Function
	Stdin        string
	MaxEvents    int
	Duration     time.Duration
	// Registers is how many arguments are shown of a function with no prototype.
	Registers   int
	StringBytes int
}

// Observation is what was seen.
type Observation struct {
	Debugger   string           `json:"debugger"`
	Outcome    string           `json:"outcome" enum:"exited,event_limit,timeout,cancelled,failed"`
	ExitCode   *int             `json:"exit_code"`
	ExitSignal *string          `json:"exit_signal"`
	LoadSlide  string           `json:"load_slide,omitzero" doc:"Run-time address minus the address in the file."`
	Procedures []Watched        `json:"procedures"`
	Events     []Call           `json:"events"`
	Signals    []Signal         `json:"signals,omitzero"`
	Output     string           `json:"output"`
	Coverage   process.Coverage `json:"coverage"`
	Cleanup    process.Cleanup  `json:"cleanup"`
}

// Watched is a function and how often it was entered.
type Watched struct {
	Name      string `json:"name"`
	Address   string `json:"address,omitzero"`
	Prototype string `json:"prototype,omitzero"`
	Calls     int    `json:"calls"`
}

// Call is one entry to a function. Addresses are those of the file, where they lie in it.
type Call struct {
	Sequence      int     `json:"sequence"`
	Procedure     string  `json:"procedure"`
	Thread        int     `json:"thread" doc:"Numbered in order of appearance."`
	Depth         int     `json:"depth" doc:"Watched calls in progress on the thread."`
	ReturnAddress string  `json:"return_address"`
	Caller        string  `json:"caller,omitzero"`
	Arguments     []Value `json:"arguments"`
	Returned      bool    `json:"returned"`
	Result        *Value  `json:"result,omitzero"`
}

// Value is an argument or a result.
type Value struct {
	Name   string  `json:"name,omitzero"`
	Type   string  `json:"type,omitzero"`
	Value  string  `json:"value" doc:"Decimal if its type is a number, and otherwise hexadecimal."`
	String *string `json:"string,omitzero" doc:"The text that it points at."`
	After  *string `json:"string_after,omitzero" doc:"The text there on return, if it changed."`
	Cut    bool    `json:"string_truncated,omitzero"`
}

// String writes the call as C would.
func (c Call) String() string {
	arguments := make([]string, len(c.Arguments))
	for i, argument := range c.Arguments {
		arguments[i] = argument.brief()
	}
	text := c.Procedure + "(" + strings.Join(arguments, ", ") + ")"
	if c.Result != nil {
		return text + " = " + c.Result.brief()
	} else if !c.Returned {
		return text + " did not return"
	}
	return text
}

func (v Value) brief() string {
	text := v.Value
	if v.String != nil {
		text = fmt.Sprintf("%q", *v.String)
	}
	if v.After != nil {
		text += fmt.Sprintf(" → %q", *v.After)
	}
	if v.Cut {
		text += "…"
	}
	return text
}

// Signal is one that the program received.
type Signal struct {
	Signal  string `json:"signal"`
	Address string `json:"address"`
	Within  string `json:"procedure,omitzero"`
	Detail  string `json:"detail,omitzero"`
}

// Places names what lies at an address of the file, and reports whether the file maps it.
type Places func(addr uint64) (name string, mapped bool)

const (
	// startLimit bounds the time that LLDB takes to load the program. It does not count towards Duration.
	startLimit = 90 * time.Second
	// maxOutputBytes bounds what is kept of the program's output.
	maxOutputBytes = 16 << 10
)

// Observe runs the request. Once LLDB has started there is always an observation, beside an error too.
func Observe(ctx context.Context, request Request, places Places, progress func(string)) (*Observation, error) {
	lldb, err := FindLLDB()
	if err != nil {
		return nil, err
	}
	path, dir, err := request.Resolve(request.Executable)
	if err != nil {
		return nil, err
	}
	words := append([]string{path, dir, request.Module}, request.Arguments...)
	for name, value := range request.Environment {
		words = append(words, name, value)
	}
	if strings.ContainsAny(strings.Join(words, ""), "\r\n") {
		return nil, process.Refuse("arguments", "Give such text through stdin or a file.", "LLDB cannot be given a line break in a path, argument or variable")
	}
	control, device, err := proc.OpenTerminal(80, 24)
	if err != nil {
		return nil, err
	}
	output := collect(control)
	progress("starting LLDB")
	d, err := startDebugger(lldb, dir, request.InheritEnvironment)
	if err != nil {
		return nil, errors.Join(err, device.Close(), control.Close())
	}
	t := newTracer(d, &request, places, progress)
	stdin := filepath.Join(d.scratch, "stdin")
	if err = os.WriteFile(stdin, []byte(request.Stdin), 0o600); err == nil {
		err = t.launch(ctx, path, stdin, device.Name())
	}
	if err == nil {
		err = t.trace(ctx)
	}
	o := t.Observation
	t.explain(err)
	o.Cleanup = process.CleanupOf(d.close())
	device.Close()
	output(o)
	return o, err
}

// collect keeps reading the terminal, so that the program never waits for it. finish is called once it is closed.
func collect(control *os.File) (finish func(*Observation)) {
	var kept []byte
	total, done := 0, make(chan struct{})
	go func() {
		defer close(done)
		for chunk := make([]byte, 4096); ; {
			n, err := control.Read(chunk)
			if total += n; err != nil {
				return
			}
			kept = append(kept, chunk[:min(n, maxOutputBytes-len(kept))]...)
		}
	}()
	return func(o *Observation) {
		select {
		case <-done:
		case <-time.After(2 * time.Second): // something that could not be ended holds it open
		}
		control.Close()
		<-done
		if o.Output = strings.ReplaceAll(string(kept), "\r\n", "\n"); total > len(kept) {
			o.Coverage.Lacks("only the first %d of %d bytes of output are kept", len(kept), total)
		}
	}
}

func hex(v uint64) string { return fmt.Sprintf("%#x", v) }
