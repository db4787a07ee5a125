// Package process runs a program on a pseudo-terminal, records what it does,
// and compares two such captures. It is not a sandbox.
package process

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"rea/internal/files"
	"rea/internal/proc"
)

// Invocation is how a program is started, apart from which one.
type Invocation struct {
	Arguments          []string          `json:"arguments,omitzero" doc:"Passed as they are; no shell reads them."`
	WorkingDirectory   string            `json:"working_directory,omitzero" default:"." doc:"The folder to run in."`
	Environment        map[string]string `json:"environment,omitzero" doc:"Added to PATH, HOME, USER, the locale, TERM and a private TMPDIR. Recorded in the Evidence."`
	InheritEnvironment bool              `json:"inherit_environment,omitzero" doc:"Start from rea's whole environment instead."`
}

// Scenario is a program and what is done to it.
type Scenario struct {
	Executable string `json:"executable" min:"1" example:"./program" doc:"A path, or a name on PATH."`
	Invocation
	ObservedPaths  []string      `json:"filesystem_observation_paths,omitzero" doc:"Files and folders to compare before and after. Relative ones start from working_directory."`
	Terminal       Terminal      `json:"terminal,omitzero" default:"{}" doc:"Its size at the start."`
	Events         []Event       `json:"events,omitzero" doc:"Performed in order."`
	TimeoutMS      int           `json:"timeout_ms,omitzero" min:"1" max:"3600000" default:"30000" doc:"Stop after this long."`
	IdleTimeoutMS  int           `json:"idle_timeout_ms,omitzero" min:"1" max:"3600000" default:"30000" doc:"Stop after this long with no output and no event."`
	SettleMS       *int          `json:"settle_ms,omitzero" min:"0" max:"600000" default:"100" doc:"After the exit, how long descendants may go on."`
	FinalizationMS int           `json:"finalization_ms,omitzero" min:"0" max:"600000" default:"0" doc:"At a timeout, send SIGTERM and keep watching this long before SIGKILL."`
	Limits         Limits        `json:"limits,omitzero" default:"{}" doc:"Bounds on what is recorded."`
	Normalization  Normalization `json:"normalization,omitzero" doc:"The default for later comparisons. The capture itself stays raw."`
}

// Terminal is the size that the program starts with.
type Terminal struct {
	Columns    int  `json:"columns,omitzero" min:"1" max:"500" default:"80"`
	Rows       int  `json:"rows,omitzero" min:"1" max:"200" default:"24"`
	Scrollback *int `json:"scrollback,omitzero" min:"0" max:"10000" default:"1000"`
}

// Event is one thing done to the program.
type Event struct {
	Type    string `json:"type" enum:"input,resize,signal"`
	AtMS    int    `json:"at_ms,omitzero" min:"0" max:"3600000" doc:"Not before this time from the start."`
	WaitFor string `json:"wait_for,omitzero" doc:"Not before this text has been printed since the last event. Steadier than at_ms."`
	Data    string `json:"data,omitzero" doc:"Keys for input: \\r is Enter, \\u0003 Ctrl-C, \\u0004 Ctrl-D."`
	Columns int    `json:"columns,omitzero" min:"1" max:"500"`
	Rows    int    `json:"rows,omitzero" min:"1" max:"200"`
	Signal  string `json:"signal,omitzero" example:"SIGTERM"`
}

// Limits bound a capture.
type Limits struct {
	OutputBytes int   `json:"output_bytes,omitzero" min:"1" max:"16777216" default:"262144" doc:"The program is stopped when it prints more."`
	Screens     int   `json:"screens,omitzero" min:"0" max:"1000" default:"20" doc:"Screens kept at pauses, besides those at events and at the end."`
	Processes   int   `json:"processes,omitzero" min:"1" max:"100000" default:"1000"`
	Files       int   `json:"files,omitzero" min:"1" max:"1000000" default:"10000"`
	FileBytes   int64 `json:"file_bytes,omitzero" min:"1" default:"268435456" doc:"Bytes hashed in each look at the observed paths."`
}

// maxEvents bounds a scenario, since a screen is kept for each.
const maxEvents = 1000

// InputError is a part of a request that cannot be used.
type InputError struct{ Argument, Problem, Remedy string }

func (e *InputError) Error() string { return e.Problem }

// Refuse makes an InputError.
func Refuse(argument, remedy, format string, args ...any) error {
	return &InputError{argument, fmt.Sprintf(format, args...), remedy}
}

func (s *Scenario) check() error {
	if len(s.Events) > maxEvents {
		return Refuse("events", "Join inputs, or split the scenario.", "there are %d events, and the most is %d", len(s.Events), maxEvents)
	}
	last := 0
	for i, e := range s.Events {
		switch {
		case e.Type == "input" && (e.Data == "" || e.Signal != "" || e.Columns+e.Rows != 0):
			return Refuse("events", "Give an input its data, and no signal or size.", "event %d is not a valid input", i)
		case e.Type == "resize" && (e.Columns == 0 || e.Rows == 0 || e.Data+e.Signal != ""):
			return Refuse("events", "Give a resize its columns and rows, and no data or signal.", "event %d is not a valid resize", i)
		case e.Type == "signal" && (proc.SignalNumber(e.Signal) == 0 || e.Data != "" || e.Columns+e.Rows != 0):
			return Refuse("events", "Give a signal a name such as SIGINT or SIGTERM, and no data or size.", "event %d is not a valid signal (%.40q)", i, e.Signal)
		case e.AtMS != 0 && e.AtMS < last:
			return Refuse("events", "List the events in the order of at_ms.", "event %d is at %d ms, before an earlier one at %d ms", i, e.AtMS, last)
		case e.AtMS >= s.TimeoutMS:
			return Refuse("events", "Raise timeout_ms.", "event %d is at %d ms, after the timeout of %d ms", i, e.AtMS, s.TimeoutMS)
		}
		last = max(last, e.AtMS)
	}
	_, err := s.Normalization.compile()
	return err
}

// Resolve checks the invocation, and returns the absolute paths of an executable and of the working directory.
// As in a shell, a relative executable starts from the working directory, and a bare name is sought on PATH.
func (v *Invocation) Resolve(executable string) (path, dir string, err error) {
	if slices.ContainsFunc(v.Arguments, hasNUL) {
		return "", "", Refuse("arguments", "Remove it.", "an argument holds a NUL character")
	}
	for name, value := range v.Environment {
		if name == "" || strings.Contains(name, "=") || hasNUL(name+value) {
			return "", "", Refuse("environment", "Use names without =, and no NUL characters.", "the variable %.80q cannot be set", name)
		}
	}
	if dir, err = files.Abs(v.WorkingDirectory); err != nil {
		return "", "", err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", "", Refuse("working_directory", "Give a folder that exists.", "%s is not a folder", dir)
	}
	if !strings.Contains(executable, "/") {
		path, err = v.search(dir, executable)
		return path, dir, err
	}
	if path, err = within(dir, executable); err != nil {
		return "", "", err
	}
	if _, err := exec.LookPath(path); err != nil {
		return "", "", Refuse("executable", "Give an executable file (chmod +x). A relative path starts from working_directory.", "%v", err)
	}
	return path, dir, nil
}

func (v *Invocation) search(dir, name string) (string, error) {
	list, given := v.Environment["PATH"]
	if !given {
		list = os.Getenv("PATH")
	}
	for _, folder := range filepath.SplitList(list) {
		if path, err := within(dir, filepath.Join(folder, name)); err == nil {
			if _, err := exec.LookPath(path); err == nil {
				return path, nil
			}
		}
	}
	return "", Refuse("executable", "Give its path; for a file in the working directory, start with ./", "there is no program called %.200q on PATH", name)
}

func hasNUL(text string) bool { return strings.Contains(text, "\x00") }

func within(dir, path string) (string, error) {
	if filepath.IsAbs(path) || path == "~" || strings.HasPrefix(path, "~/") {
		return files.Abs(path)
	}
	return filepath.Join(dir, path), nil
}

// Environ returns the program's environment. Unless it is inherited, it holds none of the user's secrets.
func (v *Invocation) Environ(scratch string) []string {
	values := map[string]string{}
	for _, entry := range proc.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if v.InheritEnvironment || strings.HasPrefix(name, "LC_") || slices.Contains([]string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ"}, name) {
			values[name] = strings.ToValidUTF8(value, "?")
		}
	}
	delete(values, "COLUMNS") // these would override the terminal's size
	delete(values, "LINES")
	values["TERM"], values["TMPDIR"] = "xterm-256color", scratch
	maps.Copy(values, v.Environment)
	var env []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env
}
