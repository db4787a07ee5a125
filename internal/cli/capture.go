package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"rea/internal/capture/calls"
	"rea/internal/capture/process"
	runs "rea/internal/catalog/process"
	"rea/internal/tool"
)

func processCommands() []*cobra.Command {
	return []*cobra.Command{captureProcessCommand(), compareCapturesCommand(), observeCallsCommand()}
}

func withInvocation(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("dir", "", "run it in `FOLDER`")
	cmd.Flags().StringArray("env", nil, "set `NAME=VALUE`; may be repeated")
	cmd.Flags().Bool("inherit-env", false, "pass rea's whole environment, not only PATH, HOME and the locale")
	cmd.Flags().Duration("timeout", 0, "stop it after this `TIME` (default 30s)")
	return cmd
}

// invocation lays the flags over v, and returns --timeout in milliseconds.
func (c *console) invocation(v *process.Invocation) (timeoutMS int, err error) {
	v.WorkingDirectory, v.InheritEnvironment = cmp.Or(c.flag("dir"), v.WorkingDirectory), v.InheritEnvironment || c.flag("inherit-env") == "true"
	for _, entry := range c.repeated("env") {
		name, value, ok := strings.Cut(entry, "=")
		if !ok {
			return 0, usagef("--env takes NAME=VALUE, not %q", entry)
		}
		if v.Environment == nil {
			v.Environment = map[string]string{}
		}
		v.Environment[name] = value
	}
	timeout, err := c.cmd.Flags().GetDuration("timeout")
	return int(timeout.Milliseconds()), err
}

func (c *console) repeated(flag string) []string {
	values, _ := c.cmd.Flags().GetStringArray(flag) // a command without the flag has none
	return values
}

func captureProcessCommand() *cobra.Command {
	cmd := withInvocation(caseCommand(&cobra.Command{
		Use: "capture-process [SCENARIO] [-- PROGRAM [ARGUMENT...]]", Aliases: []string{"capture-process-scenario"},
		Short: "Run a program on a terminal and record what it does (not a sandbox)",
		Long: "Run a program on a pseudo-terminal, and record its output, screens, processes, files and exit.\nThis runs foreign code with your rights: it is not a sandbox.\n" +
			"SCENARIO is a JSON object, a file that holds one, or - for stdin; `rea tools capture_process_scenario` describes it.\nPROGRAM replaces its executable, so that one scenario can be run on two programs.",
		Example: "  rea capture-process --watch out -- ./tool --report out\n  rea capture-process scenario.json --save original.json -- ./tool",
	}, func(c *console, args []string) error {
		request, err := c.scenario(args)
		if err != nil {
			return err
		}
		return showSaved(c, "capture_process_scenario", request, c.printCapture)
	}))
	cmd.Flags().StringArray("watch", nil, "record file changes under `PATH`; may be repeated")
	cmd.Flags().StringArray("line", nil, "type `TEXT` and Enter; may be repeated")
	return cmd
}

// scenario joins a request with the flags. It leaves the request's other members for the tool to check.
func (c *console) scenario(args []string) (*request, error) {
	given, program := args, []string(nil)
	if dash := c.cmd.ArgsLenAtDash(); dash >= 0 {
		given, program = args[:dash], args[dash:]
	}
	if len(given) > 1 || len(args) == 0 {
		return nil, usagef("give a scenario, or -- and then the program")
	}
	var s process.Scenario
	r, err := newRequest(given, &s)
	if err != nil {
		return nil, tool.Errorf(tool.InvalidRequest, "Give a JSON scenario. To run a program, put -- before it.", "%s", tool.AsError(err).Message)
	}
	if len(program) > 0 {
		r.set("executable", program[0])
		r.set("arguments", program[1:])
	}
	timeout, err := c.invocation(&s.Invocation)
	if err != nil {
		return nil, err
	}
	r.set("working_directory", s.WorkingDirectory)
	r.set("environment", s.Environment)
	r.set("inherit_environment", s.InheritEnvironment)
	r.set("timeout_ms", timeout)
	r.set("idle_timeout_ms", cmp.Or(s.IdleTimeoutMS, timeout))
	r.set("filesystem_observation_paths", append(s.ObservedPaths, c.repeated("watch")...))
	if lines := c.repeated("line"); len(lines) > 0 {
		r.set("events", append(s.Events, process.Event{Type: "input", Data: strings.Join(lines, "\r") + "\r"}))
	}
	return r, nil
}

func (c *console) printCapture(capture *process.Capture) {
	for _, screen := range capture.Screens {
		if screen.Cause == "event" && screen.Alternate {
			c.line(dim.of("── before event %d, at %d ms", *screen.Event, screen.AtMS))
		} else if screen.Cause != "end" {
			continue
		}
		for _, line := range append(screen.Scrollback, screen.Lines...) {
			c.line(plain.text(line))
		}
	}
	c.line(bold.of("── %s, after %d ms", capture.Exit, capture.Manifest.DurationMS))
	c.table("", rowsOf(capture.Effects, func(e process.FileEffect) []span { return []span{yellow.text(e.Status), plain.text(capture.PathOf(e))} }))
	if len(capture.Processes) > 1 {
		c.table("", rowsOf(capture.Processes, func(p process.Process) []span {
			row := []span{dim.of("process %d of %d", p.PID, p.ParentPID), plain.text(tool.Shorten(strings.Join(p.Command, " "), 100)), {}}
			if p.EndedByRea {
				row[2] = red.text("ended by rea")
			}
			return row
		}))
	}
}

// statusSpan colours the status of a comparison or a claim.
func statusSpan(status string) span {
	switch status {
	case "unchanged", "pass", "ready", "resolved":
		return green.text(status)
	case "changed", "fail", "failed":
		return red.text(status)
	}
	return yellow.text(status)
}

func compareCapturesCommand() *cobra.Command {
	cmd := caseCommand(&cobra.Command{
		Use: "compare-process-captures LEFT RIGHT", Short: "Show the first difference between two captures",
		Long: "Compare two captures. Each is a file from `capture-process --save`, or an evidence id in --bundle.\nOne argument is a JSON request for compare_process_captures.",
		Args: cobra.RangeArgs(1, 2),
	}, func(c *console, args []string) error {
		if len(args) == 1 {
			return showRequest(c, "compare_process_captures", args, c.printCaptureComparison)
		}
		in := runs.CompareArguments{Left: c.caseSource(args[0]), Right: c.caseSource(args[1])}
		in.EquivalentArguments = c.flag("equivalent-arguments") == "true"
		for _, pattern := range c.repeated("ignore") {
			in.Normalization = cmp.Or(in.Normalization, &process.Normalization{})
			in.Normalization.Patterns = append(in.Normalization.Patterns, process.Pattern{Pattern: pattern})
		}
		return showSaved(c, "compare_process_captures", in, c.printCaptureComparison)
	})
	cmd.Flags().StringArray("ignore", nil, "text that matches `REGEXP` does not count; may be repeated")
	cmd.Flags().Bool("equivalent-arguments", false, "the arguments differ only in how the program is started")
	return cmd
}

func (c *console) printCaptureComparison(comparison *process.Comparison) {
	c.line(statusSpan(comparison.Status))
	c.table("  ", rowsOf(comparison.Dimensions, func(d process.Dimension) []span {
		return []span{plain.text(d.Name), statusSpan(d.Status), dim.text(d.Reason)}
	}))
	if d := comparison.FirstDifference; d != nil {
		c.heading(fmt.Sprintf("First difference: %s, %s", d.Dimension, d.Where))
		for _, line := range d.Before {
			c.line(plain.text("  " + line))
		}
		c.line(red.text("- " + *cmp.Or(d.Left, new("(nothing)"))))
		c.line(green.text("+ " + *cmp.Or(d.Right, new("(nothing)"))))
	}
	if len(comparison.Normalized) > 0 {
		c.heading("Not counted")
		c.table("  ", rowsOf(comparison.Normalized, func(s process.Substitution) []span {
			return []span{dim.text(s.Kind), plain.text(s.Left), plain.text(s.Right)}
		}))
	}
}

func observeCallsCommand() *cobra.Command {
	cmd := withInvocation(withTarget(caseCommand(&cobra.Command{
		Use: "observe-native-calls FILE FUNCTION... [-- ARGUMENT...]", Short: "Run a program under LLDB and record calls (not a sandbox)",
		Long: "Run FILE under LLDB, and record calls to each FUNCTION: a name, an import or an address from the static analysis.\n" +
			"Write FUNCTION=PROTOTYPE to say how to read its arguments. This runs foreign code with your rights: it is not a sandbox.",
		Example: `  rea observe-native-calls ./tool strcmp '0x1189=int check(const char *key)' -- --key abc`,
		Args:    cobra.MinimumNArgs(2),
	}, (*console).observeCalls)))
	cmd.Flags().String("stdin", "", "the `TEXT` that the program reads")
	cmd.Flags().String("run", "", "run `PROGRAM`, when FILE is a library that it loads")
	cmd.Flags().Int("max-events", 100, "stop after this many calls")
	return cmd
}

func (c *console) observeCalls(args []string) (err error) {
	in := runs.CallsArguments{Stdin: c.flag("stdin"), Executable: c.flag("run"), Prototypes: map[string]string{}}
	if dash := c.cmd.ArgsLenAtDash(); dash >= 0 {
		args, in.Arguments = args[:dash], args[dash:]
	}
	if len(args) < 2 {
		return usagef("name the file and a function before --")
	}
	for _, argument := range args[1:] {
		name, prototype, typed := strings.Cut(argument, "=")
		if typed && strings.Contains(prototype, "(") {
			in.Prototypes[name] = prototype
		} else {
			name = argument // such as operator=
		}
		in.Procedures = append(in.Procedures, name)
	}
	in.MaxEvents, _ = strconv.Atoi(c.flag("max-events")) // the flag is a number
	if in.DurationMS, err = c.invocation(&in.Invocation); err != nil {
		return err
	}
	if err := c.open(args[0]); err != nil {
		return err
	}
	return showSaved(c, "observe_native_calls", in, c.printCalls)
}

func (c *console) printCalls(o *calls.Observation) {
	const deepest = 20
	for _, call := range o.Events {
		c.line(plain.text(strings.Repeat("  ", min(call.Depth, deepest))+call.String()), dim.of("  from %s", cmp.Or(call.Caller, call.ReturnAddress)))
	}
	for _, s := range o.Signals {
		c.line(red.text(s.Signal), plain.of(" at %s %s %s", s.Address, s.Within, s.Detail))
	}
	if o.Output != "" {
		c.line(dim.text("── output"))
		for line := range strings.Lines(o.Output) {
			c.line(plain.text(strings.TrimSuffix(line, "\n")))
		}
	}
	c.line(bold.of("── %s, %d calls", process.Exit{Reason: o.Outcome, Code: o.ExitCode, Signal: o.ExitSignal}, len(o.Events)))
}
