//go:build linux

package durability

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"rea/internal/testenv"
)

const editors = 12

// together runs commands side by side, each of which must succeed.
func together(t *testing.T, home string, line func(i int) []string) {
	var running sync.WaitGroup
	for i := range editors {
		cmd := command(t, testenv.Caps{}, home, line(i)...)
		running.Go(func() {
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%q: %v\n%s", line(i), err, out)
			}
		})
	}
	running.Wait()
}

func TestConcurrentEditsOfServersAreAllKept(t *testing.T) {
	home := filepath.Join(tempDir(t), "new")
	together(t, home, func(i int) []string { return []string{"servers", "add", fmt.Sprint("old", i), "--", "true"} })
	together(t, home, func(i int) []string {
		return [][]string{{"servers", "remove", fmt.Sprint("old", i)}, {"servers", "allow", fmt.Sprintf("allowed%d/*", i)}, {"servers", "add", fmt.Sprint("new", i), "--", "true"}}[i%3]
	})
	wantEntries(t, home, "host.json")
	text := contents(t, home)["host.json"]
	for i := range editors {
		for form, want := range map[string]bool{`"old%d"`: i%3 != 0, `"allowed%d/*"`: i%3 == 1, `"new%d"`: i%3 == 2} {
			if name := fmt.Sprintf(form, i); strings.Contains(text, name) != want {
				t.Errorf("the edit of %s was lost", name)
			}
		}
	}
}

func TestConcurrentAdditionsToABundleAreAllKept(t *testing.T) {
	dir := tempDir(t)
	together(t, t.TempDir(), func(i int) []string {
		return []string{"record-unknown", fmt.Sprintf("question %d?", i), "--bundle", filepath.Join(dir, "case.json")}
	})
	wantEntries(t, dir, "case.json")
	for i := range editors {
		if !strings.Contains(contents(t, dir)["case.json"], fmt.Sprintf("question %d?", i)) {
			t.Errorf("question %d was lost", i)
		}
	}
}

func TestFullDiskDuringAnEditOfServers(t *testing.T) {
	home := tempDir(t)
	check(t, command(t, testenv.Caps{}, home, "servers", "add", "first", "--", "true").Run())
	before := contents(t, home)
	out, err := command(t, testenv.Caps{FileSize: 1024}, home, "servers", "add", "second", "--", "true", strings.Repeat("x", 4096)).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "disk space") || !maps.Equal(before, contents(t, home)) {
		t.Errorf("%v: %s\nleft %q", err, out, contents(t, home))
	}
}
