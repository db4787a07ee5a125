//go:build linux

package durability

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/mcptest"
)

// application makes an archive of small scripts with a few large ones among them.
func application(t *testing.T) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for i := range 60 {
		w, err := archive.Create(fmt.Sprintf("lib/%d/m%d.js", i%7, i))
		check(t, err)
		fmt.Fprintf(w, "exports.text = %q;\n", strings.Repeat("x", 100+i%20/19<<20))
	}
	check(t, archive.Close())
	path := filepath.Join(t.TempDir(), "app.zip")
	check(t, os.WriteFile(path, data.Bytes(), 0o600))
	return path
}

// eachExtraction runs a test on each tool that writes a folder, which is out in dir.
func eachExtraction(t *testing.T, test func(t *testing.T, name string, arguments args, dir, out string)) {
	input := application(t)
	for name, keys := range map[string][2]string{"extract_artifact": {"path", "output_root"}, "recover_javascript_sources": {"input_path", "output_path"}} {
		t.Run(name, func(t *testing.T) {
			dir := tempDir(t)
			test(t, name, args{keys[0]: input, keys[1]: filepath.Join(dir, "out")}, dir, filepath.Join(dir, "out"))
		})
	}
}

func TestKillDuringExtraction(t *testing.T) {
	eachExtraction(t, func(t *testing.T, name string, arguments args, dir, out string) {
		c := mcptest.Start(t)
		c.Call(name, arguments)
		whole := contents(t, out)
		untilCaught(t, func() bool {
			check(t, os.RemoveAll(out))
			cut := killWhileWriting(t, mcptest.Start(t), dir, name, arguments)
			if _, err := os.Stat(out); cut && err != nil {
				return true
			}
			if !maps.Equal(contents(t, out), whole) {
				t.Fatal("the folder is in place, and is not whole")
			}
			return false
		})
		// The same call now works, and takes away what the killed one left.
		c.Call(name, arguments)
		if wantEntries(t, dir, "out"); len(whole) != 60 || !maps.Equal(contents(t, out), whole) {
			t.Fatal("the second extraction is not whole")
		}
	})
}

func TestFullDiskDuringExtraction(t *testing.T) {
	eachExtraction(t, func(t *testing.T, name string, arguments args, dir, _ string) {
		mcptest.StartCapped(t, testenv.Caps{FileSize: 256 << 10}).Fail(tool.ResourceConstraint, name, arguments)
		wantEntries(t, dir)
	})
}
