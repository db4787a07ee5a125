//go:build unix

package providers

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"rea/internal/catalog/workspace"
	"rea/internal/native/fixture"
	"rea/test/mcptest"
)

type (
	args   = mcptest.Args
	faults = map[string]string
)

const source = `
#include <stdio.h>
int total;
__attribute__((noinline)) int weigh(int n) { for (int i = 0; i < n; i++) total += i * n; return total; }
__attribute__((noinline)) int greet(int n) { if (n > 2) puts("weigh the cargo"); return weigh(n) + 1; }
int main(int argc, char **argv) { return greet(argc) * 3; }
`

func sample(t *testing.T) string { return fixture.Build(t, fixture.ELFx64, source, "-O1") }

// site is a folder with stand-ins for Ghidra, a JDK and Hopper.
type site struct {
	t    *testing.T
	home string
}

func install(t *testing.T, f faults) site {
	s := site{t, t.TempDir()}
	// Like Ghidra's, each launcher waits for the engine as its child.
	run := fmt.Sprintf("#!/bin/sh\nSTANDIN_HOME='%s' '%s' \"$@\"", s.home, must(os.Executable()))
	s.write("ghidra/support/analyzeHeadless", run+"\nexit $?\n")
	s.write("hopper", run+"\nexit $?\n")
	s.write("ghidra/Ghidra/application.properties", "application.version=12.1.4\r\napplication.java.min=21\r\napplication.java.max=\r\n")
	s.write("ghidra/Ghidra/Processors/x86/Module.manifest", "")
	s.write("ghidra/Ghidra/Processors/ARM/Module.manifest", "")
	s.write("jdk/release", `JAVA_VERSION="21.0.4"`)
	s.write("jdk/bin/javac", "")
	s.behave(f)
	return s
}

func (s site) path(name string) string { return filepath.Join(s.home, name) }

func (s site) write(name, text string) {
	must(0, os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	// A child forked while a script is open for writing would keep it from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(0, os.WriteFile(s.path(name), []byte(text), 0o700))
}

func (s site) behave(f faults) { s.write("script", string(must(json.Marshal(script{f})))) }

func (s site) env(more ...string) []string {
	return append([]string{"REA_ANALYSIS_PROVIDER=", "GHIDRA_INSTALL_DIR=" + s.path("ghidra"), "JAVA_HOME=" + s.path("jdk"), "HOPPER_LAUNCHER_PATH=" + s.path("hopper")}, more...)
}

// open starts a server and opens the sample with Ghidra.
func (s site) open(env ...string) *mcptest.Client {
	c := mcptest.Start(s.t, s.env(env...)...)
	c.Call("open_binary", args{"path": sample(s.t), "provider_id": "ghidra"})
	return c
}

// logged returns what follows prefix in the lines of the stand-in's log.
func (s site) logged(prefix string) (found []string) {
	data, _ := os.ReadFile(s.path("log")) // there is none before the first start
	for line := range strings.Lines(string(data)) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			found = append(found, strings.TrimSpace(rest))
		}
	}
	return found
}

func (s site) await(prefix string) []string {
	s.t.Helper()
	eventually(s.t, "the stand-in logs "+prefix, func() bool { return s.logged(prefix) != nil })
	return s.logged(prefix)
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for began := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > 2*time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// checkNothingLeft looks for the processes and the folder of every start.
func (s site) checkNothingLeft() {
	s.t.Helper()
	for _, start := range s.await("start") {
		fields := strings.Fields(start)
		for _, pid := range fields[:2] {
			eventually(s.t, "process "+pid+" has gone", func() bool { return !running(must(strconv.Atoi(pid))) })
		}
		if _, err := os.Stat(fields[2]); err == nil {
			s.t.Errorf("%s is left behind", fields[2])
		}
	}
}

// running is false for a zombie, which in a container may never be reaped.
func running(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}

// status is binary_session with an engine's failure in the form that a client reads.
type status struct {
	workspace.Status
	Health struct {
		Status  string           `json:"status"`
		Failure *mcptest.Failure `json:"failure"`
	} `json:"provider_operation_health"`
}

func statusOf(c *mcptest.Client) status {
	return mcptest.Get[status](c, "binary_session", args{"detail": "summary"})
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%.3000s", want, text)
		}
	}
}
