//go:build linux

package process_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/capture/process"
	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/mcptest"
)

// daemon detaches in every way: two forks, a new session, no environment, no terminal, and deaf to polite signals.
func daemon(mark string) string {
	return fmt.Sprintf(`(trap '' HUP TERM INT; env -i setsid /bin/sh -c '/bin/sleep %s &' </dev/null >/dev/null 2>&1); `, mark)
}

type failureDetails struct {
	Partial   process.Capture `json:"partial_observation"`
	Resources []string        `json:"resources"`
}

func TestDaemonsAreEndedAndNothingElse(t *testing.T) {
	mark := newMark()
	twin := exec.Command("/bin/sleep", mark) // the same command, but not the capture's
	twin.Env = []string{}
	if err := twin.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = twin.Process.Kill(), twin.Wait() })
	got := capture(mcptest.Start(t), shell(daemon(mark)+daemon(mark), args{"settle_ms": 100}))
	equal(t, "the result", fmt.Sprint(got.Settlement, " ", got.Coverage.Status, " ", got.Cleanup.ProcessesEnded), "alive_at_deadline partial 2")
	equal(t, "what still runs", fmt.Sprint(running(mark)), fmt.Sprint([]int{twin.Process.Pid}))
}

func TestAProgramThatKeepsForkingAwayIsEnded(t *testing.T) {
	hop := write(t, t.TempDir(), "hop", "#!/bin/sh\ntrap '' HUP\n[ $1 -gt 0 ] && \"$0\" $(($1 - 1)) &\n")
	got := capture(mcptest.Start(t), args{"executable": hop, "arguments": []string{"20000"}})
	equal(t, "the cleanup", got.Cleanup.Status, "complete")
	equal(t, "what still runs", len(running(hop)), 0)
}

func TestLosingTheKeeperIsReported(t *testing.T) {
	mark, scratch := newMark(), t.TempDir()
	scenario := shell("echo seen; read x; kill -KILL $PPID; exec sleep "+mark, args{"events": list{typed("seen", "\r")}})
	failure := mcptest.Start(t, "TMPDIR="+scratch).Fail(tool.CleanupIncomplete, captureTool, scenario)
	details := decode[failureDetails](t, failure.Details)
	contains(t, details.Partial.Output(), "seen")
	equal(t, "what may remain", fmt.Sprint(details.Resources), "[process]")
	equal(t, "what does remain", fmt.Sprint(running(mark), isEmpty(scratch)), "[] true")
}

func startCLI(t *testing.T, scratch string, arguments ...string) (*exec.Cmd, *bytes.Buffer) {
	cmd, out := exec.Command(testenv.Rea(t), arguments...), new(bytes.Buffer)
	cmd.Env, cmd.Stdout = append(os.Environ(), "TMPDIR="+scratch), out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return cmd, out
}

func exists(path string) func() bool {
	return func() bool { _, err := os.Stat(path); return err == nil }
}

func TestKillingReaEndsTheProgram(t *testing.T) {
	mark, scratch, flag := newMark(), t.TempDir(), filepath.Join(t.TempDir(), "started")
	cmd, _ := startCLI(t, scratch, "capture-process", "--", "sh", "-c", daemon(mark)+"touch "+flag+"; sleep "+mark)
	eventually(t, "the daemon started", exists(flag))
	_, _ = cmd.Process.Kill(), cmd.Wait()
	eventually(t, "nothing remained", func() bool { return running(mark) == nil && isEmpty(scratch) })
}

func TestCancellingDuringFinalizationKeepsTheObservation(t *testing.T) {
	flag := filepath.Join(t.TempDir(), "asked")
	scenario, _ := json.Marshal(shell("trap 'touch "+flag+"' TERM; echo armed; while :; do read x; done", args{"idle_timeout_ms": 1500, "finalization_ms": 60000}))
	cmd, out := startCLI(t, t.TempDir(), "capture-process", "--json", string(scenario))
	eventually(t, "SIGTERM came", exists(flag))
	_, _ = cmd.Process.Signal(syscall.SIGINT), cmd.Wait()
	equal(t, "the status", cmd.ProcessState.ExitCode(), 130)
	failure := decode[mcptest.Failure](t, out.Bytes())
	got := decode[failureDetails](t, failure.Details).Partial
	contains(t, got.Output(), "armed")
	equal(t, "the failure", string(failure.Code)+" "+got.Coverage.Status+" "+got.Cleanup.Status, "cancelled partial complete")
	if f := got.Finalization; f == nil || len(f.Signals) != 2 || !f.Signals[0].Delivered || f.ExitCode != nil {
		t.Errorf("finalization is %+v", f)
	}
}

func TestNothingRemainsOfCancelledCaptures(t *testing.T) {
	mark, scratch, dir := newMark(), t.TempDir(), t.TempDir()
	c := mcptest.Start(t, "TMPDIR="+scratch)
	setup := daemon(mark) + `mkdir $TMPDIR/d; touch $TMPDIR/d/f; chmod 500 $TMPDIR/d; echo >>started; `
	began := time.Now()
	capture(c, shell(setup, args{"working_directory": t.TempDir(), "settle_ms": 0}))
	span := min(2*time.Since(began), 400*time.Millisecond) // so that the moments fall in every phase
	for i := range 100 {
		ctx, cancel := context.WithTimeout(t.Context(), rand.N(span))
		script := setup + []string{"sleep " + mark, "exit", "yes " + mark}[i%3]
		_, _ = c.CallTool(ctx, &mcp.CallToolParams{Name: captureTool, Arguments: shell(script, args{"working_directory": dir, "limits": args{"output_bytes": 1 << 24}})})
		if ctx.Err() == nil {
			t.Fatal("a capture ended before it was cancelled")
		}
		cancel()
	}
	eventually(t, "nothing remained", func() bool { return running(mark) == nil && isEmpty(scratch) && children(c.Cmd.Process.Pid) == 0 })
	started, _ := os.ReadFile(filepath.Join(dir, "started"))
	t.Logf("%d of 100 had started a daemon, within %v", len(started), span)
}

// children counts a process's children, zombies too.
func children(pid int) (n int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range paths {
		if status, _ := os.ReadFile(path); bytes.Contains(status, fmt.Appendf(nil, "\nPPid:\t%d\n", pid)) {
			n++
		}
	}
	return n
}
