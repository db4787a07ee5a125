package javascript_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	js "rea/internal/catalog/javascript"
	"rea/test/mcptest"
)

func TestRecoveryStaysInItsFolder(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "secret.map"), []byte(`{"sources":["secret.js"],"sourcesContent":["secret"]}`))
	write(t, filepath.Join(dir, "app/up.js"), []byte("//# sourceMappingURL=../secret.map"))
	write(t, filepath.Join(dir, "app/linked.js"), []byte("//# sourceMappingURL=linked.js.map"))
	must(t, os.Symlink("../secret.map", filepath.Join(dir, "app/linked.js.map")))
	write(t, filepath.Join(dir, "app/a.js.map"), []byte(`{
		"sources": ["../../../a.js", "/a.js", "a.js/b.js", "..\\..\\c.js", "d\u0000.js", "..", "file:///C:/e.js"],
		"sourcesContent": ["1", "2", "3", "4", "5", "6", "7"]}`))
	c := mcptest.Start(t)
	out := filepath.Join(dir, "deep/er/out")
	c.Call("recover_javascript_sources", args{"input_path": filepath.Join(dir, "app"), "output_path": out})
	var texts []string
	must(t, filepath.WalkDir(filepath.Join(out, "sources"), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			texts = append(texts, read(t, name))
		}
		return err
	}))
	if slices.Sort(texts); !cmp.Equal([]string{"1", "2", "3", "4", "5", "6", "7"}, texts) {
		t.Error(texts)
	}
	for _, single := range []string{"app/up.js", "app/linked.js"} {
		if a := mcptest.Get[js.Analysis](c, js.Analyze, args{"input_path": filepath.Join(dir, single)}); a.Summary.SourceModules != 0 {
			t.Errorf("the map of %s was followed outside", single)
		}
	}
}
