package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// BuildRea builds the checkout's rea into its dist folder, once per process,
// and returns the path. The go command links again only when something changed.
var BuildRea = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("REA_TEST_BINARY"); path != "" {
		return path, nil
	}
	path := filepath.Join(Root(), "dist", "rea")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	cmd := exec.CommandContext(context.Background(), "go", "build", "-o", path, "./cmd/rea")
	cmd.Dir = Root()
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building rea: %w\n%s", err, out)
	}
	return path, nil
})

// Rea returns the path of the built binary.
func Rea(t testing.TB) string {
	t.Helper()
	path, err := BuildRea()
	if err != nil {
		t.Fatal(err)
	}
	return path
}
