//go:build live

// Package live_test runs rea against real servers that are too large for CI.
// `make test-live` installs them, once, in $REA_LIVE_DIR or the user's cache.
package live_test

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"rea/internal/proc"
	"rea/internal/testenv"
)

// patience is far more than a server takes to start, even on a loaded machine.
const patience = 10 * time.Minute

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// installed returns the folder of this name, which install fills unless it has done so before.
func installed(t *testing.T, name string, install func(dir string)) string {
	root := os.Getenv("REA_LIVE_DIR")
	if root == "" {
		cache, err := os.UserCacheDir()
		must(t, err)
		root = filepath.Join(cache, "rea-live")
	}
	dir, err := filepath.Abs(filepath.Join(root, name))
	must(t, err)
	if _, err := os.Stat(filepath.Join(dir, ".installed")); err != nil {
		t.Logf("installing %s", dir)
		must(t, os.MkdirAll(root, 0o755))
		must(t, os.RemoveAll(dir))
		install(dir)
		must(t, os.WriteFile(filepath.Join(dir, ".installed"), nil, 0o644))
	}
	return dir
}

// conda installs a package from conda-forge, and returns its prefix.
func conda(t *testing.T, spec string) string {
	return installed(t, strings.ReplaceAll(spec, "=", "-"), func(dir string) {
		if _, err := exec.LookPath("micromamba"); err != nil {
			t.Fatalf("micromamba is needed to install %s from conda-forge; put it on PATH", spec)
		}
		testenv.Run(t, "micromamba", "create", "--yes", "--prefix", dir, "--channel", "conda-forge", spec)
	})
}

func freePort(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer l.Close()
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
}

// serve runs a server until the test ends, and returns once ready answers 200.
func serve(t *testing.T, cmd *exec.Cmd, ready string) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	cmd.Stdout, cmd.Stderr = log, log
	p, err := proc.Start(cmd)
	must(t, err)
	t.Cleanup(func() {
		p.Stop(10 * time.Second)
		if log.Close(); t.Failed() {
			said, _ := os.ReadFile(log.Name()) // it only helps to explain
			t.Logf("%s wrote:\n%s", cmd.Path, said[max(0, len(said)-8000):])
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, ready, nil)
		must(t, err)
		if response, err := http.DefaultClient.Do(request); err == nil {
			if response.Body.Close(); response.StatusCode == http.StatusOK {
				return
			}
		}
		select {
		case <-p.Done():
			t.Fatalf("%s exited: %v", cmd.Path, p.Wait())
		case <-ctx.Done():
			t.Fatalf("%s never answered", ready)
		case <-time.After(250 * time.Millisecond):
		}
	}
}
