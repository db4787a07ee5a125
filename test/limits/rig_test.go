//go:build linux

// Package limits passes each limit of docs/limits.md with the real binary, one
// process at a time, while the kernel caps its memory and its CPU time.
package limits

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rea/internal/testenv"
	"rea/test/mcptest"
)

type args = mcptest.Args

// caps hold every process, but for the few tests that name more memory.
var caps = testenv.Caps{Memory: 1 << 30, CPU: 30 * time.Second}

func withMemory(bytes int64) testenv.Caps { return testenv.Caps{Memory: bytes, CPU: caps.CPU} }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func command(t *testing.T, under testenv.Caps, arguments ...string) *exec.Cmd {
	cmd := under.Command(t.Context(), testenv.Rea(t), arguments...)
	cmd.Env = append(os.Environ(), "REA_HOME="+t.TempDir(), "REA_KEYRING=off")
	return cmd
}

// output is what a command printed, on both streams.
type output struct {
	t    *testing.T
	text string
}

// run runs a command, which must end with this status, and not by a crash or a cap.
func run(t *testing.T, status int, cmd *exec.Cmd) output {
	t.Helper()
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || bytes.Contains(out, []byte("\ngoroutine ")) {
		t.Fatalf("%.200q: %v, want status %d\n%.600s", cmd.Args[4:], cmd.ProcessState, status, out)
	}
	return output{t, string(out)}
}

func rea(t *testing.T, status int, arguments ...string) output {
	t.Helper()
	return run(t, status, command(t, caps, arguments...))
}

func (o output) says(parts ...string) output {
	o.t.Helper()
	for _, part := range parts {
		if !strings.Contains(o.text, part) {
			o.t.Errorf("%.100q is not in:\n%.400s\n…\n%s", part, o.text, o.text[max(0, len(o.text)-500):])
		}
	}
	return o
}

func (o output) lacks(part string) {
	o.t.Helper()
	if at := strings.Index(o.text, part); at >= 0 {
		o.t.Errorf("it says %.300s", o.text[at:])
	}
}

func said[Text ~string | ~[]byte](t *testing.T, text Text) output { return output{t, string(text)} }

// file writes a file in a folder of its own.
func file[Text ~string | ~[]byte](t *testing.T, name string, content Text) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// sparse makes a large file that takes no room: head, and then zeros.
func sparse(t *testing.T, name, head string, size int64) string {
	path := file(t, name, head)
	check(t, os.Truncate(path, size))
	return path
}

func nested(open, inner, shut string, depth int) string {
	return strings.Repeat(open, depth) + inner + strings.Repeat(shut, depth)
}
