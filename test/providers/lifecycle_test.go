//go:build unix

package providers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/mcptest"
)

// abandon makes a call, and cancels it once the stand-in has logged prefix.
func (s site) abandon(c *mcptest.Client, prefix, name string, arguments args) {
	s.t.Helper()
	ctx, cancel := context.WithCancel(s.t.Context())
	failed := make(chan error)
	go func() {
		_, err := c.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
		failed <- err
	}()
	s.await(prefix)
	if cancel(); <-failed == nil {
		s.t.Fatalf("%s was answered while the engine was held", name)
	}
}

// The deadline serves the second start too, so it must be ample on a busy machine.
func TestTimeoutCloseReopenSucceed(t *testing.T) {
	t.Parallel()
	s := install(t, faults{"start": "hold"})
	notices := make(chan string, 100)
	c := mcptest.StartWith(t, &mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, n *mcp.ProgressNotificationClientRequest) {
		notices <- n.Params.Message
	}}, s.env("REA_GHIDRA_STARTUP_TIMEOUT_MS=15000")...)
	open := args{"path": sample(t), "provider_id": "ghidra"}
	c.Call("open_binary", open)
	first := statusOf(c)
	equal(t, "lineage before a query", first.AnalysisRun.ProcessLineage.Status, "not_observed")

	query := &mcp.CallToolParams{Name: "binary_overview", Arguments: args{}, Meta: mcp.Meta{"progressToken": "p"}}
	contains(t, must(c.CallTool(t.Context(), query)).Content[0].(*mcp.TextContent).Text, "provider_timeout", "15000 ms", "REA_GHIDRA_STARTUP_TIMEOUT_MS", "close_binary")
	eventually(t, "a waiting notice arrives", func() bool { return len(notices) > 0 && strings.HasPrefix(<-notices, "waiting for Ghidra: 1") })
	s.checkNothingLeft()

	s.behave(nil)
	c.Fail(tool.ProviderTimeout, "list_procedures", nil)
	failed := statusOf(c)
	equal(t, "binding", failed.Binding.Provider.ID, "ghidra")
	equal(t, "failure", failed.Health.Failure.Code, tool.ProviderTimeout)
	equal(t, "starts", len(s.logged("start")), 1)

	c.Call("close_binary", nil)
	c.Call("open_binary", open)
	equal(t, "provider", c.Call("binary_overview", nil).Record.Provider.ID, "ghidra")
	c.Call("analyze_function", args{"procedure": "main"})
	second := statusOf(c)
	equal(t, "health", second.Health.Status, "ready")
	equal(t, "the same run", second.AnalysisRun.RunID == first.AnalysisRun.RunID, false)
	if snapshots := second.AnalysisRun.ProcessLineage.Snapshots; runtime.GOOS == "linux" {
		last := snapshots[len(snapshots)-1]
		equal(t, "parent", last.ParentPID, c.Cmd.Process.Pid)
		contains(t, s.logged("start")[1], fmt.Sprint(last.Descendants[0].PID, last.LauncherPID))
	}
	c.Call("close_binary", nil)
	equal(t, "cleanup pending", statusOf(c).CleanupPending, false)
	s.checkNothingLeft()
}

func TestClientGivesUpDuringStartup(t *testing.T) {
	t.Parallel()
	s := install(t, faults{"start": "hold"})
	c := s.open()
	s.abandon(c, "start", "binary_overview", args{})
	now := statusOf(c)
	equal(t, "state", now.Health.Status+" "+now.Activity.Status+" "+now.Activity.Operation, "starting busy startup")
	c.Call("list_segments", nil) // which does not wait
	c.Call("close_binary", nil)
	s.checkNothingLeft()

	// Without a close, asking again joins the startup that is under way.
	must(0, os.Remove(s.path("log")))
	c.Call("open_binary", args{"path": sample(t), "provider_id": "ghidra"})
	s.abandon(c, "start", "binary_overview", args{})
	s.write("go", "")
	c.Call("binary_overview", nil)
	equal(t, "starts", len(s.logged("start")), 1)
	c.Close()
	s.checkNothingLeft()
}

func TestCancelledAnswerIsNotTakenForTheNext(t *testing.T) {
	t.Parallel()
	s := install(t, faults{"decompile": "hold"})
	c := s.open()
	s.abandon(c, "request decompile", "procedure_pseudo_code", args{"procedure": "weigh"})
	contains(t, statusOf(c).Activity.Operation, "decompile")
	s.write("go", "")
	contains(t, mcptest.Get[string](c, "procedure_pseudo_code", args{"procedure": "main"}), "main(", "greet(")
}

func TestSignalDuringStartup(t *testing.T) {
	t.Parallel()
	s := install(t, faults{"start": "hold"})
	cmd := exec.Command(testenv.Rea(t), "functions", sample(t), "--provider", "hopper")
	cmd.Env = append(os.Environ(), s.env("REA_HOME="+t.TempDir())...)
	must(0, cmd.Start())
	s.await("start")
	must(0, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait() // the status is checked
	equal(t, "status", cmd.ProcessState.ExitCode(), 130)
	s.checkNothingLeft()
}

func TestEngineThatDiesOrTalksNonsense(t *testing.T) {
	t.Parallel()
	const end = "\n" + `{"row":"end","text":"REQUEST"}`
	s := install(t, nil)
	c := mcptest.Start(t, s.env()...)
	for _, fault := range []struct {
		step, text string
		code       tool.Code
		message    string
	}{
		{"start", "die", tool.ProviderUnavailable, `(exit status 3) before it was ready; it said "ERROR the heap is full"`},
		{"tables", "die", tool.ProviderUnavailable, `during "tables"`},
		{"decompile", "die", tool.ProviderUnavailable, `during "decompile`},
		{"bytes", `{"row":"bytes","text":"00"}` + end, tool.UnreadableOutput, "other addresses"},
		{"tables", "<html>", tool.UnreadableOutput, "is not a row"},
		{"tables", `{"row":"function","at":-1}`, tool.UnreadableOutput, "is not a row"},
		{"tables", `{"row":"weather"}`, tool.UnreadableOutput, "weather"},
		{"tables", `{"row":"function","at":16,"ranges":[16,8]}`, tool.UnreadableOutput, "range"},
		{"tables", `{"row":"function","at":16,"ranges":[32,48]}`, tool.UnreadableOutput, "its entry"},
		{"tables", `{"row":"ref","at":16,"kind":"wish"}`, tool.UnreadableOutput, "wish"},
		{"tables", strings.Repeat("x", 4<<20+1), tool.UnreadableOutput, "limit"},
		{"tables", `{"row":"error","text":"no memory"}`, tool.ExecutionFailure, "no memory"},
		{"function", `{"row":"end","text":"function 0"}`, tool.UnreadableOutput, "it answers"},
		{"function", `{"row":"instruction","at":16,"size":9999}`, tool.UnreadableOutput, "9999 bytes"},
		{"decompile", `{"row":"block"}`, tool.UnreadableOutput, "block"},
	} {
		s.behave(faults{fault.step: fault.text})
		c.Call("open_binary", args{"path": sample(t), "provider_id": "ghidra"})
		contains(t, c.Fail(fault.code, "procedure_pseudo_code", args{"procedure": "main"}).Message, fault.message)
		c.Fail(fault.code, "list_procedures", nil) // no other engine steps in
		s.checkNothingLeft()
		c.Call("close_binary", nil)
	}
}

func TestRefusalLeavesTheEngineUsable(t *testing.T) {
	t.Parallel()
	s := install(t, faults{"decompile": `{"row":"error","text":"too tangled"}`})
	c := s.open()
	contains(t, c.Fail(tool.ExecutionFailure, "procedure_pseudo_code", args{"procedure": "main"}).Message, "too tangled")
	contains(t, strings.Join(c.Call("analyze_function", args{"procedure": "main"}).Record.Limitations, "\n"), "too tangled", "1 functions that the engine found outside")
	contains(t, string(c.Call("search_strings", args{"pattern": "stand-in"}).Value), standInOnly)

	must(0, syscall.Kill(must(strconv.Atoi(strings.Fields(s.logged("start")[0])[0])), syscall.SIGKILL))
	eventually(t, "the death is noticed", func() bool { time.Sleep(100 * time.Millisecond); return statusOf(c).Health.Status == "failed" })
	contains(t, c.Fail(tool.ProviderUnavailable, "list_procedures", nil).Message, "while it was idle")
}

func TestChannelIsPrivate(t *testing.T) {
	t.Parallel()
	s := install(t, faults{"start": "impostor"})
	c := s.open()
	c.Call("list_segments", nil)
	c.Call("read_bytes", args{"address": "0x0", "length": 4})
	c.Call("set_comment", args{"address": "0x0", "comment": "header"})
	equal(t, "health", statusOf(c).Health.Status, "not_started")
	c.Call("read_bytes", args{"address": "main", "length": 4}) // a name is the engine's
	equal(t, "bytes told to a caller with no token", s.logged("impostor heard")[0], "0")
	start := s.logged("start")[0]
	folder := strings.Fields(start)[2]
	equal(t, "mode", must(os.Stat(folder)).Mode().Perm(), 0o700)
	equal(t, "token in the command", strings.Contains(start, string(must(os.ReadFile(folder+"/token")))), false)
	contains(t, start, "-loader-imagebase 0", "-postScript ReaBridge.java")
	_, err := os.Stat(folder + "/socket")
	equal(t, "the socket takes no more callers", os.IsNotExist(err), true)
}
