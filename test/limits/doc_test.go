//go:build linux

package limits

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"rea/internal/testenv"
)

func declaredTests(t *testing.T, dir string) (names []string) {
	files, err := filepath.Glob(filepath.Join(testenv.Root(), dir, "*_test.go"))
	check(t, err)
	for _, path := range files {
		source, err := os.ReadFile(path)
		check(t, err)
		for _, m := range regexp.MustCompile(`(?m)^func (Test\w+)\(`).FindAllSubmatch(source, -1) {
			names = append(names, string(m[1]))
		}
	}
	return names
}

// The last cell of each row of the page names tests, as `TestHere` or `folder.TestThere`.
func TestEveryRowNamesItsTest(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "limits.md"))
	check(t, err)
	for line := range strings.Lines(string(page)) {
		cells := strings.Split(strings.Trim(line, "| \n"), " | ")
		last := cells[len(cells)-1]
		if !strings.HasPrefix(line, "| ") || last == "Test" {
			continue
		}
		for cited := range strings.SplitSeq(last, ", ") {
			dir, name, elsewhere := strings.Cut(strings.Trim(cited, "`"), ".")
			if !elsewhere {
				dir, name = "test/limits", dir
			}
			if !strings.Contains(strings.Join(declaredTests(t, dir), " ")+" ", name+" ") || !strings.HasPrefix(name, "Test") {
				t.Errorf("%q: there is no test %s in %s", cells[0], name, dir)
			}
		}
	}
	for _, name := range declaredTests(t, "test/limits") {
		if name != t.Name() && !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("no row states what %s tests", name)
		}
	}
}
