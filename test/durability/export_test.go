//go:build linux

package durability

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/mcptest"
)

// exports are the tools that write the ledger to a file, with the argument that names it.
var exports = map[string]string{"export_evidence_bundle": "path", "close_binary": "snapshot_path"}

// gather makes a ledger of two megabytes.
func gather(t *testing.T, c *mcptest.Client) *mcptest.Client {
	open(t, c)
	for i := range 16 {
		c.Call("read_bytes", args{"address": address(i), "length": 64 << 10})
	}
	return c
}

// eachExport runs a test on a new file and on one that exists, in a folder of its own.
func eachExport(t *testing.T, test func(t *testing.T, name string, arguments args, dir string, before map[string]string)) {
	for name, key := range exports {
		for title, before := range map[string]map[string]string{"new": {}, "replacing": {"out.json": "an earlier export"}} {
			t.Run(name+"/"+title, func(t *testing.T) {
				dir := tempDir(t)
				test(t, name, args{key: filepath.Join(dir, "out.json"), "overwrite": len(before) > 0}, dir, before)
			})
		}
	}
}

func reset(t *testing.T, dir string, files map[string]string) {
	check(t, os.RemoveAll(dir))
	check(t, os.Mkdir(dir, 0o700))
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}

func TestKillDuringExport(t *testing.T) {
	eachExport(t, func(t *testing.T, name string, arguments args, dir string, before map[string]string) {
		untilCaught(t, func() bool {
			reset(t, dir, before)
			cut := killWhileWriting(t, gather(t, mcptest.Start(t)), dir, name, arguments)
			after := contents(t, dir)
			untouched := maps.Equal(before, after)
			if untouched && !cut {
				t.Fatal("an acknowledged export is not there")
			}
			for file, text := range after {
				if text != before[file] && !jsontext.Value(text).IsValid() {
					t.Fatalf("%s was left half-written, with %d bytes", file, len(text))
				}
			}
			return untouched
		})
	})
}

func TestFullDiskDuringExport(t *testing.T) {
	eachExport(t, func(t *testing.T, name string, arguments args, dir string, before map[string]string) {
		reset(t, dir, before)
		c := gather(t, mcptest.StartCapped(t, testenv.Caps{FileSize: 256 << 10}))
		kept := c.Call("read_bytes", args{"address": "0x0"})
		c.Fail(tool.ResourceConstraint, name, arguments)
		if !maps.Equal(before, contents(t, dir)) {
			t.Fatal("the failed export changed its folder")
		}
		// The target is still open, and its Evidence retained.
		c.Call("inspect_analysis_view", args{"source": kept.Ref(), "view": args{"kind": "summary"}})
		c.Call("read_bytes", args{"address": "0x1"})
	})
}
