// Package rig runs `rea ui`, and drives its page in real Chromium with the
// mouse and the keyboard, as a person would.
package rig

import (
	"bufio"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/testenv"
	"rea/test/mcptest"
)

// patience bounds every wait. It is long because the machine may be busy.
const patience = 90 * time.Second

// Server is a running `rea ui`.
type Server struct {
	// URL is the first line that it printed.
	URL string
	Cmd *exec.Cmd
	t   testing.TB
}

// Serve runs `rea ui --no-open` with args, and a data folder of its own.
func Serve(t testing.TB, args ...string) *Server { return ServeWith(t, nil, args...) }

// ServeWith is Serve with variables that add to, or override, its environment.
func ServeWith(t testing.TB, env []string, args ...string) *Server {
	t.Helper()
	s := &Server{t: t, Cmd: exec.Command(testenv.Rea(t), append([]string{"ui", "--no-open"}, args...)...)}
	s.Cmd.Env = append(append(os.Environ(), "REA_HOME="+t.TempDir()), env...)
	s.Cmd.Stderr = t.Output()
	stdout, err := s.Cmd.StdoutPipe()
	must(t, err)
	must(t, s.Cmd.Start())
	t.Cleanup(s.Stop)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("rea ui printed no URL: %v", err)
	}
	s.URL = strings.TrimSpace(line)
	return s
}

// Stop interrupts it, and waits for it to end.
func (s *Server) Stop() {
	if s.Cmd.ProcessState != nil {
		return
	}
	if s.Cmd.Process.Signal(os.Interrupt) != nil {
		_ = s.Cmd.Process.Kill()
	}
	late := time.AfterFunc(patience, func() { _ = s.Cmd.Process.Kill() })
	_ = s.Cmd.Wait() // an interrupted program need not succeed
	if !late.Stop() {
		s.t.Error("rea ui did not end when it was interrupted")
	}
}

// Agent connects to /mcp, as an outside agent would.
func (s *Server) Agent() *mcptest.Client {
	s.t.Helper()
	endpoint, err := url.Parse(s.URL)
	must(s.t, err)
	endpoint.Path = "/mcp"
	return mcptest.Connect(s.t, nil, &mcp.StreamableClientTransport{Endpoint: endpoint.String()})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
