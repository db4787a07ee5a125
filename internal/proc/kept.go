package proc

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// ErrUnsupported is returned where the system has no pseudo-terminals or keepers.
var ErrUnsupported = errors.New("this needs the pseudo-terminals and signals of Linux or macOS")

// Program is what [Keep] runs.
type Program struct {
	Path string
	Args []string // from argument 0
	Env  []string
	Dir  string
	// Scratch is a folder from [NewScratch]. It is removed at the end, even if rea is killed.
	Scratch string
	// Terminal makes the program's input its controlling terminal.
	Terminal bool
}

// Exit is how a program ended: with a code, or by a signal.
type Exit struct {
	Code   int
	Signal string
}

// Member is a living process of a kept program.
type Member struct {
	PID, Parent int
	// Started tells apart two processes that had the same ID.
	Started string
	Command []string
}

// Cleanup is what ending a kept program did, and what it could not do.
type Cleanup struct {
	Ended int // processes that were still running
	// Remaining are processes that could not be ended.
	Remaining []int
	// Lost means that the keeper died, so descendants may have gone unseen.
	Lost bool
	// Scratch is the folder, if it could not be removed.
	Scratch string
}

// Complete reports whether nothing remains.
func (c Cleanup) Complete() bool { return len(c.Remaining) == 0 && !c.Lost && c.Scratch == "" }

// killLimit bounds the wait for processes that were sent SIGKILL.
const killLimit = 10 * time.Second

// NewScratch makes a private temporary folder. Its name always has the same
// length, so that output which mentions it wraps the same way in every run.
func NewScratch() (string, error) {
	path := filepath.Join(os.TempDir(), "rea-run-"+strings.ToLower(rand.Text()[:12]))
	return path, os.Mkdir(path, 0o700)
}

// removeScratch removes a folder, and what was made read-only inside it.
func removeScratch(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what this could not mend
		}
		return nil
	})
	return os.RemoveAll(path)
}
