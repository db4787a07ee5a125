package proc

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"rea/internal/testenv"
)

// shell starts a script and waits for its first line. Every descendant inherits
// the output pipe, so gone, which reads it to the end, proves them all dead.
func shell(t *testing.T, script string) (p *Process, stdin io.Closer, gone func()) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("bash", "-c", script)
	cmd.Stdout = w
	if stdin, err = cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if p, err = Start(cmd); err != nil {
		t.Fatal(err)
	}
	w.Close()
	t.Cleanup(func() { p.Kill(); r.Close() })
	if err := r.SetReadDeadline(time.Now().Add(20 * time.Second)); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(r).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return p, stdin, func() {
		t.Helper()
		if _, err := io.ReadAll(r); err != nil {
			t.Fatalf("a descendant lives on: %v", err)
		}
	}
}

func TestExitTakesDescendantsAlong(t *testing.T) {
	p, _, gone := shell(t, "sleep 60 & set -m; sleep 60 & echo up; exit 3")
	var exit *exec.ExitError
	if err := p.Wait(); !errors.As(err, &exit) || exit.ExitCode() != 3 {
		t.Errorf("Wait = %v, want status 3", err)
	}
	gone()
}

func TestStopKillsWhatIgnoresTheRequest(t *testing.T) {
	p, _, gone := shell(t, "trap '' TERM; sleep 60 & echo up; wait")
	p.Stop(50 * time.Millisecond)
	gone()
}

func TestStopLetsTheProgramCleanUp(t *testing.T) {
	p, _, _ := shell(t, "trap 'exit 0' TERM; echo up; while :; do read -t 0.05; done")
	p.Stop(20 * time.Second)
	if err := p.Wait(); err != nil {
		t.Errorf("Wait = %v, want a clean exit", err)
	}
}

func TestHangupFindsADescendantInAnotherSession(t *testing.T) {
	testenv.Program(t, "setsid")
	p, stdin, gone := shell(t, "setsid sh -c 'echo up; exec sleep 60' & read; exit 0")
	p.Hangup(stdin, 20*time.Second)
	if err := p.Wait(); err != nil {
		t.Errorf("Wait = %v, want a clean exit", err)
	}
	gone()
}

func TestRunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := Run(ctx, exec.Command("sleep", "60")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Run = %v", err)
	}
	if err := Run(t.Context(), exec.Command("/no/such/program")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("Run = %v", err)
	}
}

func TestCredentialsStayBehind(t *testing.T) {
	for _, name := range []string{"REA_BRIDGE_PORT", "REA_MCP_TOKEN", "REA_MCP_TOKEN_FILE", "rea_n8n_api_key"} {
		t.Setenv(name, "private-value")
	}
	kept := []string{"REA_MAX_TOKENS", "GITHUB_TOKEN"}
	for _, name := range kept {
		t.Setenv(name, "kept")
	}
	var out strings.Builder
	cmd := exec.Command("env")
	cmd.Stdout = &out
	if err := Run(t.Context(), cmd); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(out.String(), "private-value") {
		t.Error("a credential reached the child")
	}
	for _, name := range kept {
		if !strings.Contains(out.String(), name+"=kept") {
			t.Errorf("%s did not reach the child", name)
		}
	}
}
