//go:build linux

package process_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"rea/internal/testenv"
)

// TestTutorial runs each sh block of the tutorial, and looks for the text block after it in what it prints.
// In that block, … stands for anything.
func TestTutorial(t *testing.T) {
	testenv.Program(t, "lldb")
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "reconstruction.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, tutorial, _ := strings.Cut(string(page), "\n## Tutorial\n")
	tutorial, _, _ = strings.Cut(tutorial, "\n## ")
	steps := regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?").FindAllStringSubmatch(tutorial, -1)
	dir, home, all := t.TempDir(), t.TempDir(), ""
	for _, step := range steps {
		cmd := exec.Command("sh", "-e", "-c", step[1])
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "REA_HOME="+home, "REA_SOURCE="+testenv.Root(), "PATH="+filepath.Dir(testenv.Rea(t))+":"+os.Getenv("PATH"))
		out, err := cmd.Output()
		want := regexp.MustCompile("(?s)" + strings.ReplaceAll(regexp.QuoteMeta(step[2]), "…", ".*"))
		if exit, failed := errors.AsType[*exec.ExitError](err); failed {
			t.Fatalf("%s\nfailed:\n%s%s", step[1], out, exit.Stderr)
		} else if err != nil || !want.Match(out) {
			t.Fatalf("%s\nprinted:\n%s\nand not:\n%s\n%v", step[1], out, step[2], err)
		}
		all += string(out)
	}
	contains(t, all, "fail: 0 passed, 1 failed", "pass: 1 passed, 0 failed")
}
