//go:build linux

// Package durability kills the real process, and fills its disk, while it writes.
// The full disk is a limit on the size of files, which needs no privilege.
package durability

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/testenv"
	"rea/test/mcptest"
)

type args = mcptest.Args

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// acknowledged makes a call that may never be answered, and reports whether it succeeded.
func acknowledged(t *testing.T, c *mcptest.Client, name string, arguments args) bool {
	result, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
	return err == nil && !result.IsError
}

// writing reports whether a process has a file under dir open, with something in it.
func writing(pid int, dir string) bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	return slices.ContainsFunc(descriptors, func(fd string) bool {
		path, _ := os.Readlink(fd)
		info, err := os.Stat(fd)
		return strings.HasPrefix(path, dir+"/") && err == nil && info.Mode().IsRegular() && info.Size() > 0
	})
}

// killWhileWriting makes a call, and kills the server as soon as it is seen to
// write under dir. It reports whether the call was cut short.
func killWhileWriting(t *testing.T, c *mcptest.Client, dir, name string, arguments args) bool {
	done := make(chan bool, 1)
	go func() { done <- acknowledged(t, c, name, arguments) }()
	for !writing(c.Cmd.Process.Pid, dir) {
		if len(done) > 0 {
			if !<-done {
				t.Fatalf("%s failed by itself", name)
			}
			return false
		}
	}
	check(t, c.Cmd.Process.Kill())
	cut := !<-done
	c.Close() // waits for the process
	return cut
}

// untilCaught repeats a trial until its kill lands in the middle of the work.
func untilCaught(t *testing.T, trial func() (caught bool)) {
	t.Helper()
	for range 30 {
		if trial() {
			return
		}
	}
	t.Fatal("the work always ended before the kill")
}

// tempDir has the spelling that /proc gives.
func tempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	return dir
}

// contents gives the files under dir by their relative paths.
func contents(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(filepath.Join(dir, name))
			found[name] = string(data)
		}
		return err
	}))
	return found
}

func wantEntries(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the folder holds %q, want %q", got, want)
	}
}

func command(t *testing.T, caps testenv.Caps, home string, arguments ...string) *exec.Cmd {
	cmd := caps.Command(t.Context(), testenv.Rea(t), arguments...)
	cmd.Env = append(os.Environ(), "REA_HOME="+home, "REA_KEYRING=off")
	return cmd
}

// blankSize is the size of the raw image that open gives a server.
const blankSize = 1 << 20

// open opens an image in which every address can be annotated and read.
func open(t *testing.T, c *mcptest.Client) *mcptest.Client {
	path := filepath.Join(t.TempDir(), "blank")
	check(t, os.WriteFile(path, make([]byte, blankSize), 0o600))
	c.Call("open_binary", args{"path": path, "format": "raw-binary", "entry_point": "0x0", "architecture": "x86_64"})
	return c
}

func address(n int) string { return fmt.Sprintf("%#x", n) }
