//go:build linux

// Package process_test drives real programs and a real LLDB through the built binary.
package process_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"rea/internal/capture/process"
	"rea/test/mcptest"
)

type (
	args = mcptest.Args
	list = []mcptest.Args
)

const captureTool = "capture_process_scenario"

// shell is a scenario that runs a script, with more arguments laid over it.
func shell(script string, more ...args) args {
	scenario := args{"executable": "sh", "arguments": []string{"-c", script}, "settle_ms": 20000}
	for _, m := range more {
		maps.Copy(scenario, m)
	}
	return scenario
}

func typed(waitFor, data string) args {
	return args{"type": "input", "wait_for": waitFor, "data": data}
}

func decode[T any](t *testing.T, data []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(data, &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func capture(c *mcptest.Client, scenario args) process.Capture {
	return mcptest.Get[process.Capture](c, captureTool, scenario)
}

func compare(c *mcptest.Client, left, right args) *mcptest.Reply {
	return c.Call("compare_process_captures", args{"left": c.Call(captureTool, left).Ref(), "right": c.Call(captureTool, right).Ref()})
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.3000s", part, text)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// running returns the ids of the living processes whose command line holds mark.
func running(mark string) (pids []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if command, _ := os.ReadFile(path); bytes.Contains(command, []byte(mark)) {
			pids = append(pids, filepath.Base(filepath.Dir(path)))
		}
	}
	return pids
}

// newMark returns a number of seconds to sleep, by which one test knows its processes.
func newMark() string { return fmt.Sprintf("300.%d", rand.Int64()) }

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func isEmpty(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}
