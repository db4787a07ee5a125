//go:build linux

// Package http_test drives both HTTP doors of the built binary.
package http_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"rea/internal/proc"
	"rea/internal/testenv"
)

const (
	token = "0123456789abcdef0123456789abcdef"
	// patience is generous, since a passing test never uses it up.
	patience = 40 * time.Second
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "puppet" {
		runPuppet(os.Args[2])
		return
	}
	os.Exit(m.Run())
}

// daemon is a running rea.
type daemon struct {
	*proc.Process
	t              *testing.T
	url            string
	stdout, stderr transcript
}

type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (tr *transcript) Write(p []byte) (int, error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.Write(p)
}

func (tr *transcript) String() string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.String()
}

type logLine struct {
	Time         string `json:"time"`
	Level        string `json:"level"`
	Msg          string `json:"msg"`
	Service      string `json:"service"`
	URL          string `json:"url"`
	Source       string `json:"source"`
	Reason       string `json:"reason"`
	Code         string `json:"code"`
	RequestID    string `json:"request_id"`
	ConnectionID string `json:"connection_id"`
	SessionID    string `json:"session_id"`
	PID          int    `json:"pid"`
}

func (tr *transcript) lines() (lines []logLine) {
	for text := range strings.Lines(tr.String()) {
		var line logLine
		if json.Unmarshal([]byte(text), &line) == nil {
			lines = append(lines, line)
		}
	}
	return lines
}

// await waits for a log line whose message holds text.
func (tr *transcript) await(t *testing.T, text string) (found logLine) {
	t.Helper()
	eventually(t, "a log line with "+text, func() bool {
		lines := tr.lines()
		i := slices.IndexFunc(lines, func(l logLine) bool { return strings.Contains(l.Msg, text) })
		if i >= 0 {
			found = lines[i]
		}
		return i >= 0
	})
	return found
}

// launch starts rea with its input at its end, and a home of its own.
func launch(t *testing.T, env []string, args ...string) *daemon {
	t.Helper()
	d := &daemon{t: t}
	cmd := exec.Command(testenv.Rea(t), args...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, env...)
	cmd.Stdout, cmd.Stderr = &d.stdout, &d.stderr
	d.Process = must(proc.Start(cmd))
	t.Cleanup(func() {
		d.Stop(10 * time.Second)
		if text := d.stdout.String() + d.stderr.String(); t.Failed() || strings.Contains(text, "DATA RACE") {
			t.Errorf("rea wrote:\n%s", text[max(0, len(text)-6000):])
		}
	})
	return d
}

// status waits for the exit.
func (d *daemon) status() int {
	d.t.Helper()
	select {
	case <-d.Done():
	case <-time.After(patience):
		d.t.Fatal("rea did not exit")
	}
	if exit, ok := d.Wait().(*exec.ExitError); ok { //nolint:errorlint // Wait does not wrap it
		return exit.ExitCode()
	}
	return 0
}

// settings turns NAME=value into the bridge's variables, after those that every test needs.
func settings(pairs ...string) (env []string) {
	for _, pair := range append([]string{"TOKEN=" + token, "HOST=127.0.0.1", "PORT=0"}, pairs...) {
		env = append(env, "REA_BRIDGE_"+pair)
	}
	return env
}

func bridgeTo(t *testing.T, command []string, pairs ...string) *daemon {
	t.Helper()
	d := launch(t, settings(pairs...), append([]string{"bridge", "--"}, command...)...)
	d.url = d.stdout.await(t, "listening").URL
	return d
}

func puppet(mode string) []string { return []string{must(os.Executable()), "puppet", mode} }

// bridge starts a bridge to the puppet.
func bridge(t *testing.T, pairs ...string) *daemon {
	t.Helper()
	return bridgeTo(t, puppet("normal"), pairs...)
}

// listener starts `rea mcp --http`.
func listener(t *testing.T, env ...string) *daemon {
	t.Helper()
	d := launch(t, env, "mcp", "--http")
	d.url = d.stderr.await(t, "listening").URL
	return d
}

func (d *daemon) address() string { return strings.Split(d.url, "/")[2] }

func (d *daemon) at(path string) string {
	return strings.Split(d.url, "/")[0] + "//" + d.address() + path
}

// dial opens a connection for requests written by hand.
func (d *daemon) dial() (net.Conn, *bufio.Reader) {
	conn := must(net.Dial("tcp", d.address()))
	d.t.Cleanup(func() { conn.Close() })
	check(conn.SetDeadline(time.Now().Add(patience)))
	return conn, bufio.NewReader(conn)
}

func rawPost(w io.Writer, session, body string) {
	fmt.Fprintf(w, "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nMcp-Session-Id: %s\r\n"+
		"Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\nContent-Length: %d\r\n\r\n%s", token, session, len(body), body)
}

// rawAnswer reads one response, and says whether the connection will close.
func rawAnswer(responses *bufio.Reader) (_ answer, closing bool) {
	response, err := http.ReadResponse(responses, nil)
	if err != nil {
		return answer{err: err}, true
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(body), err}, response.Close
}

func freePort() string {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return fmt.Sprint(l.Addr().(*net.TCPAddr).Port)
}

// alive reports whether a process runs; one that waits to be reaped does not.
func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
