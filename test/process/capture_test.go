//go:build linux

package process_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/capture/process"
	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/mcptest"
)

func TestInteractiveShell(t *testing.T) {
	c := mcptest.Start(t, "SOME_API_TOKEN=private")
	dir := t.TempDir()
	write(t, dir, "old", "old")
	write(t, dir, "edited", "one")
	write(t, dir, "kept", "kept")
	got := capture(c, args{
		"executable": "sh", "working_directory": dir, "environment": args{"PS1": "ready> "}, "filesystem_observation_paths": []string{"."},
		"events": list{
			typed("ready> ", "stty size; echo \"[$SOME_API_TOKEN]\"; rm old; echo two >edited; echo new >made\r"),
			{"type": "resize", "wait_for": "ready> ", "columns": 100, "rows": 30},
			typed("", "stty size; sh -c 'echo as''leep; exec sleep 100'\r"),
			typed("asleep", "\x03"),
			typed("ready> ", "printf 'a\\377\\n'; exit 3\r"),
		},
	})
	contains(t, got.Output(), "24 80\r\n[]\r\n", "30 100", "^C", "a\xff")
	equal(t, "the exit", got.Exit.String(), "exit code 3")
	equal(t, "the coverage", got.Coverage.Status, "complete")
	var effects []string
	for _, e := range got.Effects {
		effects = append(effects, e.Path+" "+e.Status)
	}
	equal(t, "the effects", strings.Join(effects, ", "), "edited modified, made created, old deleted")
	if !slices.ContainsFunc(got.Processes, func(p process.Process) bool { return p.ParentPID == got.Manifest.PID }) {
		t.Errorf("no child is in the tree: %+v", got.Processes)
	}
}

func TestFullScreenProgram(t *testing.T) {
	var text strings.Builder
	for i := range 100 {
		fmt.Fprintf(&text, "line %d 世界\n", i+1)
	}
	dir := t.TempDir()
	write(t, dir, "book", text.String())
	got := capture(mcptest.Start(t), args{
		"executable": testenv.Program(t, "less"), "arguments": []string{"book"}, "working_directory": dir, "terminal": args{"rows": 4},
		"environment": args{"LESSHISTFILE": "-", "LESSCHARSET": "utf-8"}, "limits": args{"screens": 0},
		"events": list{typed("book", "G"), typed("(END)", "q")},
	})
	var screens []string
	for _, s := range got.Screens {
		screens = append(screens, fmt.Sprint(s.Alternate, ":", strings.Join(s.Lines, "|")))
	}
	equal(t, "the screens", strings.Join(screens, "\n"),
		"true:line 1 世界|line 2 世界|line 3 世界|book\ntrue:line 98 世界|line 99 世界|line 100 世界|(END)\nfalse:")
}

func TestTerminalAnswersAndSurvivesAbuse(t *testing.T) {
	c := mcptest.Start(t)
	got := capture(c, shell(`stty raw -echo; printf 'abc\033[6n'; head -c 6 | tr -d '\033'; printf 'x\033[2000000000b\033[2000000000I'`))
	contains(t, got.Output(), "[1;4R")
	equal(t, "the coverage", got.Coverage.Status, "complete")
}

func TestSignalsAndTimedInput(t *testing.T) {
	got := capture(mcptest.Start(t), shell(`trap 'echo caught' USR1; echo armed; while :; do read x; done`, args{"events": list{
		{"type": "signal", "signal": "SIGUSR1", "wait_for": "armed", "at_ms": 150}, typed("", "\r"), {"type": "signal", "signal": "SIGKILL", "wait_for": "caught"},
	}}))
	equal(t, "the exit", got.Exit.String(), "killed by SIGKILL")
	if at := got.Journal[0].AtMS; at == nil || *at < 150 {
		t.Errorf("the signal came early: %+v", got.Journal)
	}
}

func TestMisbehaviourIsBoundedAndPartial(t *testing.T) {
	c := mcptest.Start(t)
	for _, test := range []struct {
		scenario     args
		reason, says string
	}{
		{shell("while :; do echo tick; sleep 0.05; done", args{"timeout_ms": 200}), "timeout", "timeout_ms"},
		{shell("sleep 100", args{"idle_timeout_ms": 100, "events": list{typed("never", "x")}}), "idle_timeout", "waits for never"},
		{shell("stty raw; sleep 100", args{"timeout_ms": 300, "events": list{typed("", strings.Repeat("x", 200000))}, "limits": args{"output_bytes": 1 << 20}}), "timeout", "timeout_ms"},
		{shell("yes", args{"limits": args{"output_bytes": 5000}}), "output_limit", "output_bytes"},
		{shell("kill -STOP $PPID $$", args{"timeout_ms": 200}), "timeout", "timeout_ms"},
		{shell("touch a b c", args{"working_directory": t.TempDir(), "filesystem_observation_paths": []string{"."}, "limits": args{"files": 2}}), "exited", "limits.files"},
	} {
		reply := c.Call(captureTool, test.scenario)
		got := decode[process.Capture](t, reply.Value)
		equal(t, "the result", got.Exit.Reason+" "+got.Coverage.Status+" "+got.Cleanup.Status, test.reason+" partial complete")
		contains(t, strings.Join(reply.Record.Limitations, "\n"), test.says)
		if test.reason == "output_limit" {
			equal(t, "the size", len(got.Output()), 5000)
		}
	}
}

func TestFinalization(t *testing.T) {
	c := mcptest.Start(t)
	timing := func(ms int) args { return args{"idle_timeout_ms": 1500, "finalization_ms": ms} }
	polite := capture(c, shell(`trap 'echo saved; exit 5' TERM; echo armed; read x`, timing(20000)))
	contains(t, polite.Output(), "saved")
	if f := polite.Finalization; f == nil || len(f.Signals) != 1 || f.ExitCode == nil || *f.ExitCode != 5 || f.ElapsedMS == nil {
		t.Errorf("finalization is %+v", f)
	}
	deaf := capture(c, shell(`trap '' TERM HUP INT; echo armed; sleep 100`, timing(50), args{"settle_ms": 0}))
	if f := deaf.Finalization; f == nil || len(f.Signals) != 2 || f.Signals[1].Signal != "SIGKILL" || !f.Signals[1].Delivered || f.ExitCode != nil {
		t.Errorf("finalization is %+v", f)
	}
}

func TestSettlingWaitsForDescendants(t *testing.T) {
	dir := t.TempDir()
	got := capture(mcptest.Start(t), shell("trap '' HUP; (sleep 0.2; echo late >file) &", args{"working_directory": dir, "filesystem_observation_paths": []string{"file"}}))
	if got.Settlement != "quiesced" || len(got.Effects) != 1 || *got.Effects[0].After.Text != "late\n" {
		t.Errorf("%s, %+v", got.Settlement, got.Effects)
	}
}

func TestProgress(t *testing.T) {
	var mu sync.Mutex
	var messages string
	c := mcptest.StartWith(t, &mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
		mu.Lock()
		defer mu.Unlock()
		messages += r.Params.Message + "\n"
	}})
	call := &mcp.CallToolParams{Name: captureTool, Arguments: shell("sleep 0.5")}
	call.SetProgressToken("p")
	if _, err := c.CallTool(t.Context(), call); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the phase, the time and the cleanup were reported", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return strings.Contains(messages, "running: ") && strings.Contains(messages, "ms elapsed") && strings.Contains(messages, "cleanup complete")
	})
}

func TestBadScenarios(t *testing.T) {
	scratch, dir := t.TempDir(), t.TempDir()
	c := mcptest.Start(t, "TMPDIR="+scratch)
	for says, scenario := range map[string]args{
		"on PATH":           {"executable": "no-such-program"},
		"no such file":      {"executable": "./missing"},
		"exec format error": {"executable": write(t, dir, "text", "not a program")},
		"not a folder":      shell("", args{"working_directory": dir + "/missing"}),
		"SIGNOPE":           shell("", args{"events": list{{"type": "signal", "signal": "SIGNOPE"}}}),
		"valid resize":      shell("", args{"events": list{{"type": "resize", "rows": 3}}}),
		"after the timeout": shell("", args{"events": list{{"type": "input", "data": "x", "at_ms": 40000}}}),
		"columns":           shell("", args{"terminal": args{"columns": 1000000}}),
		"NUL":               shell("a\x00"),
		"regexp":            shell("", args{"normalization": args{"patterns": list{{"pattern": "("}}}}),
	} {
		contains(t, c.Fail(tool.InvalidRequest, captureTool, scenario).Message, says)
	}
	equal(t, "the temporary folder's emptiness", isEmpty(scratch), true)
}

func TestRepeatedCapturesAreUnchanged(t *testing.T) {
	c := mcptest.Start(t)
	for range 20 {
		scenario := func() args {
			return shell(`printf 'name? '; read name; echo "hi $name from $$ in $PWD"; mktemp; date; date +%s%N; true & echo pid $!; wait; echo "$(date +%FT%T) $$" >log`,
				args{"events": list{typed("name? ", "Ada\r")}, "working_directory": t.TempDir(), "filesystem_observation_paths": []string{"."}})
		}
		reply := compare(c, scenario(), scenario())
		if got := decode[process.Comparison](t, reply.Value); got.Status != "unchanged" || len(got.Normalized) < 4 {
			t.Fatalf("%s", reply.Value)
		}
	}
}

func TestDifferencesAreFound(t *testing.T) {
	c := mcptest.Start(t)
	for _, test := range []struct{ left, right, want string }{
		{"echo a; echo 41", "echo a; echo 42", "changed output line 2"},
		{"echo 1999-01-02 $$", "echo 1999-01-03 $$", "changed output line 1"},
		{"echo retry after 5ms", "echo retry after 6ms", "changed output line 1"},
		{"echo $TMPDIR/left.conf", "echo $TMPDIR/rite.conf", "changed output line 1"},
		{"echo a", "printf a", "changed output line 1"},
		{"echo a", "echo a; echo b", "changed output line 2"},
		{"exit 1", "exit 2", "changed exit the end"},
		{"echo a >f", "echo b >f", "changed filesystem f, line 1"},
		{"echo a >f", "echo a >f; chmod +x f", "changed filesystem f"},
		{"true", "touch f", "changed filesystem f"},
		{"yes", "yes", "unknown"},
		{"yes a", "yes b", "changed output line 1"},
	} {
		scenario := func(script string) args {
			dir := t.TempDir()
			return args{
				"executable": write(t, dir, "program", "#!/bin/sh\n"+script), "working_directory": dir,
				"filesystem_observation_paths": []string{"."}, "limits": args{"output_bytes": 500}, "settle_ms": 20000,
			}
		}
		got := decode[process.Comparison](t, compare(c, scenario(test.left), scenario(test.right)).Value)
		if d := got.FirstDifference; d != nil {
			got.Status += " " + d.Dimension + " " + d.Where
		}
		equal(t, test.left+" against "+test.right, got.Status, test.want)
	}
}
