//go:build linux

package process_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"rea/internal/capture/calls"
	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/mcptest"
)

const observeTool = "observe_native_calls"

// openStripped builds calls.c, opens it without its symbols, and returns the addresses that they had.
func openStripped(t *testing.T, c *mcptest.Client, flags ...string) (path string, addresses map[string]string) {
	path, addresses = filepath.Join(t.TempDir(), "a program"), map[string]string{}
	testenv.Run(t, testenv.Program(t, "gcc"), append([]string{"-fPIC", "-pthread", "-fno-builtin", "-o", path, "testdata/calls.c"}, flags...)...)
	for line := range strings.Lines(string(testenv.Run(t, "nm", path))) {
		if f := strings.Fields(line); len(f) == 3 {
			addresses[f[2]] = "0x" + strings.TrimLeft(f[0], "0")
		}
	}
	testenv.Run(t, "strip", path)
	c.Call("open_binary", args{"path": path})
	return path, addresses
}

func trace(o calls.Observation) string {
	var lines []string
	for _, call := range o.Events {
		lines = append(lines, strings.Repeat(" ", call.Depth)+call.String())
	}
	return strings.Join(lines, "\n")
}

func TestCallsOfAStrippedProgram(t *testing.T) {
	testenv.Program(t, "lldb")
	scratch := t.TempDir()
	c := mcptest.Start(t, "TMPDIR="+scratch)
	path, at := openStripped(t, c, "-pie")
	for _, name := range []string{"check", "greet", "factorial", "scale", "eight", "twice", "crash"} {
		c.Call("set_address_name", args{"address": at[name], "name": name})
	}
	observe := func(scene string, more args) calls.Observation {
		more["arguments"] = []string{scene}
		return mcptest.Get[calls.Observation](c, observeTool, more)
	}
	const awkward = "a `1+1` \"b\\ $HOME 'c"
	got := mcptest.Get[calls.Observation](c, observeTool, args{
		"procedures": []string{at["check"], "greet", "factorial", "scale", "eight", "printf"},
		"prototypes": args{
			at["check"]: "int f(const char *key, int salt)", "greet": "void f(char *out, const char *name)", "factorial": "int f(int)",
			"scale": "double f(double, int, float)", "eight": "long f(long, long, long, long, long, long, long, long)",
		},
		"arguments": []string{"-plain", "", awkward}, "environment": args{"WHO": "the `world`"}, "stdin": "Z",
	})
	contains(t, trace(got), fmt.Sprintf("check(%q, 100) = %d\n", awkward, len(awkward)-100), "→ \"hello the `world`\", \"the `world`\")\n",
		"factorial(3) = 6\n factorial(2) = 2\n  factorial(1) = 1\nscale(1.5, 3, 0.25) = 4.75\neight(1, 2, 3, 4, 5, 6, 7, 8) = 77\n",
		"printf(\"%s, %c\\n\", \"hello the `world`\", 90) = 21")
	if got.ExitCode == nil || *got.ExitCode != 7 || got.Output != "hello the `world`, Z\n" || got.Events[0].Caller != "main" || got.Coverage.Status != "complete" {
		t.Errorf("%+v", got)
	}

	got = observe("threads", args{"procedures": []string{"twice"}, "prototypes": args{"twice": "int f(int)"}})
	equal(t, "the calls of three threads", len(got.Events), 30)
	for i := range 30 {
		n := i/10*100 + i%10
		contains(t, trace(got)+"\n", fmt.Sprintf("twice(%d) = %d\n", n, 2*n))
	}

	got = observe("crash", args{"procedures": []string{"crash"}})
	if got.ExitSignal == nil || *got.ExitSignal != "SIGSEGV" || got.Signals[0].Within != "crash" || got.Events[0].Returned {
		t.Errorf("%+v", got)
	}

	got = observe("loop", args{"procedures": []string{"twice"}, "max_events": 5, "argument_count": 1})
	equal(t, "the loop", fmt.Sprint(got.Outcome, " ", got.Coverage.Status, " ", len(got.Events), " ", got.Events[4]), "event_limit partial 5 twice(0x4) = 0x8")
	got = observe("hang", args{"procedures": []string{"twice"}, "duration_ms": 300})
	equal(t, "the hang", got.Outcome+" "+got.Coverage.Status, "timeout partial")
	equal(t, "what remains", fmt.Sprint(running(path), isEmpty(scratch)), "[] true")

	contains(t, c.Fail(tool.InvalidRequest, observeTool, args{"procedures": []string{"absent"}}).Message, "absent")
	contains(t, c.Fail(tool.InvalidRequest, observeTool, args{"procedures": []string{"twice"}, "prototypes": args{"twice": "int ("}}).Message, "prototype")
	contains(t, c.Fail(tool.InvalidRequest, observeTool, args{"procedures": []string{"twice"}, "arguments": []string{"a\nquit"}}).Message, "line break")
}

func TestCallsInALibraryAndWithoutStubs(t *testing.T) {
	testenv.Program(t, "lldb")
	c := mcptest.Start(t)
	library, _ := openStripped(t, c, "-shared", "-Dmain=unused", "-fno-plt")
	source := write(t, t.TempDir(), "user.c", `void greet(char *, const char *); int factorial(int);
int main(void) { char text[32]; greet(text, "you"); return factorial(2); }`)
	user := strings.TrimSuffix(source, ".c")
	testenv.Run(t, "gcc", "-o", user, source, library)
	c.Fail(tool.InvalidRequest, observeTool, args{"procedures": []string{"factorial"}})
	got := mcptest.Get[calls.Observation](c, observeTool, args{"procedures": []string{"factorial", "sprintf"}, "executable": user})
	contains(t, trace(got), `→ "hello you", "hello %s", "you") = 9`, "factorial(2) = 2\n factorial(1) = 1")
	equal(t, "the caller", got.Events[0].Caller, "greet")
}

func TestMissingDebugger(t *testing.T) {
	c := mcptest.Start(t, "PATH="+t.TempDir())
	c.Call("open_binary", args{"path": testenv.Program(t, "sh")})
	contains(t, c.Fail(tool.CapabilityUnavailable, observeTool, args{"procedures": []string{"main"}}).Remediation.Action, "apt install lldb")
}
