package mcp_test

import (
	"strings"
	"testing"

	"rea/internal/native/fixture"
	"rea/internal/testenv"
)

func TestTypeScriptClientInvestigates(t *testing.T) {
	modules := testenv.NPM(t, "client", "")
	system := func(path string) func(*testing.T) string {
		return func(t *testing.T) string { return testenv.File(t, path) }
	}
	npm := func(path string) func(*testing.T) string {
		return func(t *testing.T) string { return testenv.NPM(t, "native", path) }
	}
	for _, c := range []struct {
		name, era, text string
		binary          func(*testing.T) string
	}{
		{"git", "2025-11-25", "not a git repository (or any of the parent", system("/usr/bin/git")},
		{"git, stateless", "2026-07-28", "not a git repository (or any of the parent", system("/usr/bin/git")},
		{"MSVC PE", "2025-11-25", "Cannot launch conpty", npm("node-pty/prebuilds/win32-x64/conpty.node")},
		{"universal Mach-O", "2025-11-25", "fsevents", npm("fsevents/fsevents.node")},
		{"arm64 ELF", "2025-11-25", "corrupted double-linked list", system("/usr/aarch64-linux-gnu/lib/libc.so.6")},
		{"stripped Go", "2025-11-25", "hello from a Go fixture", func(t *testing.T) string { return fixture.Go(t, "linux", "amd64") }},
	} {
		t.Run(c.name, func(t *testing.T) {
			out := testenv.Run(t, "node", "testdata/investigate.mjs", modules, testenv.Rea(t), c.era, c.binary(t), c.text, t.TempDir())
			if !strings.HasSuffix(string(out), " records\n") {
				t.Errorf("the script did not finish: %s", out)
			}
		})
	}
}
