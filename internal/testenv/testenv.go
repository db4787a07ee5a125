// Package testenv finds the real programs and files that tests and benchmarks
// need. When one is missing, a plain "go test" skips and names it; under
// "make test" and in CI, the test fails.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test for want of what, or fails it when every
// prerequisite is meant to be installed.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("REA_TEST_STRICT") != "" {
		t.Fatalf("%s is not installed; run `make deps`", what)
	}
	t.Skipf("skipped: %s is not installed; `make test` installs it", what)
}

// Program returns the path of the first of names that is on PATH.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, names[0])
	return ""
}

// File returns path, which a package installs.
func File(t testing.TB, path string) string {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		Missing(t, path)
	}
	return path
}

// Root returns the folder that holds go.mod.
func Root() string { return root }

// root is found before any test can change the current folder. A source
// file's path would not do: -trimpath takes it away.
var root = func() string {
	start, _ := os.Getwd()
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return start
}()

// NPM returns a path under the node_modules of the set of packages that
// test/npm/<set>/package.json names.
func NPM(t testing.TB, set, path string) string {
	t.Helper()
	return File(t, filepath.Join(Root(), "test", "npm", set, "node_modules", filepath.FromSlash(path)))
}

// Run runs a program that must succeed, and returns its standard output.
func Run(t testing.TB, name string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Program(t, name), args...)
	var stderr tail
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, stderr)
	}
	return out
}

// tail keeps the last few kilobytes written to it.
type tail []byte

func (b *tail) Write(p []byte) (int, error) {
	const keep = 8 << 10
	*b = append(*b, p...)
	*b = (*b)[max(0, len(*b)-keep):]
	return len(p), nil
}
