package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
)

// Bench runs rea in a folder of its own, with a temporary folder of its own, so that what it leaves can be told from everything else.
type Bench struct {
	Rea, Browser string
	dir          string
}

// NewBench prepares the folders.
func NewBench(rea, chromium string) (*Bench, error) {
	dir, err := os.MkdirTemp("/tmp", "rig") // short, as the path of Chromium's socket must be
	if err != nil {
		return nil, err
	}
	b := &Bench{Rea: rea, dir: dir}
	b.Browser, err = Confine(dir, chromium)
	return b, errors.Join(err, os.Mkdir(b.temp(), 0o700))
}

// Close removes the folders.
func (b *Bench) Close() error { return os.RemoveAll(b.dir) }

func (b *Bench) temp() string { return filepath.Join(b.dir, "t") }

// Env is what to add to the environment of rea.
func (b *Bench) Env() []string {
	return []string{"TMPDIR=" + b.temp(), "REA_BROWSER=" + b.Browser, "REA_HOME=" + filepath.Join(b.dir, "home")}
}

// Path names a file in the folder that rea runs in.
func (b *Bench) Path(name string) string { return filepath.Join(b.dir, name) }

// Command is rea with args.
func (b *Bench) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.Rea, args...)
	cmd.Dir, cmd.Env = b.dir, append(os.Environ(), b.Env()...)
	return cmd
}

func (b *Bench) capture(ctx context.Context, site *Site) *exec.Cmd {
	request, _ := json.Marshal(site.Order()) // it is plain data
	return b.Command(ctx, "capture-browser-scenario", string(request), "--json")
}

// Capture saves a capture of the site's order as name.
func (b *Bench) Capture(ctx context.Context, site *Site, name string) error {
	out, err := b.capture(ctx, site).Output()
	if err != nil {
		return fmt.Errorf("%w: %.500s", err, out)
	}
	return os.WriteFile(b.Path(name), out, 0o600)
}

// Compare returns what rea prints for two saved captures.
func (b *Bench) Compare(ctx context.Context, before, after string) (string, error) {
	out, err := b.Command(ctx, "compare-web-captures", before, after).CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// Cancel starts a capture and signals it at a random moment within span. It reports whether that ended it.
func (b *Bench) Cancel(ctx context.Context, site *Site, random *rand.Rand, span time.Duration) (cancelled bool, err error) {
	cmd := b.capture(ctx, site)
	if err := cmd.Start(); err != nil {
		return false, err
	}
	signal := []os.Signal{os.Interrupt, syscall.SIGTERM}[random.IntN(2)]
	timer := time.AfterFunc(time.Duration(random.Float64()*float64(span)), func() { _ = cmd.Process.Signal(signal) }) // it may have ended
	defer timer.Stop()
	if err := cmd.Wait(); err != nil && cmd.ProcessState.ExitCode() == 1 {
		return false, fmt.Errorf("the capture failed: %w", err)
	}
	return !cmd.ProcessState.Success(), nil
}

// Leftovers lists the temporary files that remain, and the living processes
// that run in the bench's folder or name its temporary folder.
func (b *Bench) Leftovers() (left []string) {
	left, _ = filepath.Glob(filepath.Join(b.temp(), "*")) // the pattern is valid
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		cwd, _ := os.Readlink(process + "/cwd") // a process that has ended has neither
		command, _ := os.ReadFile(process + "/cmdline")
		if cwd == b.dir || bytes.Contains(command, []byte(b.temp())) {
			left = append(left, fmt.Sprintf("%s %.100q", process, command))
		}
	}
	return left
}
