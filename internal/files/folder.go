package files

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// unfinished starts the name of a folder that is being filled, or whose process was killed.
const unfinished = ".rea-unfinished-"

// Folder is a new folder that appears whole or not at all. It is filled under a
// hidden name beside its place. One that a killed process left is removed when
// the next is made there.
type Folder struct {
	// Path is where it will be, and Staging where it is until then. Both are absolute.
	Path, Staging string

	lock io.Closer // tells others that its process lives
}

// NewFolder starts the folder path, and makes those above it. If path exists, the error is fs.ErrExist.
func NewFolder(path string, mode fs.FileMode) (*Folder, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Lstat(path); err == nil {
		return nil, &fs.PathError{Op: "mkdir", Path: path, Err: fs.ErrExist}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	parent := filepath.Dir(path)
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return nil, err
	}
	removeAbandoned(parent)
	for {
		f := &Folder{Path: path, Staging: filepath.Join(parent, unfinished+rand.Text()[:12])}
		if err := os.Mkdir(f.Staging, mode); err != nil {
			return nil, &fs.PathError{Op: "mkdir", Path: path, Err: errors.Unwrap(err)}
		}
		if f.lock, _, err = lockFolder(f.Staging); err == nil {
			if _, err = os.Stat(f.Staging); err == nil {
				return f, nil
			}
			f.lock.Close()
		}
		// Until it is locked, another process can take it for abandoned.
		if !errors.Is(err, errLocked) && !errors.Is(err, fs.ErrNotExist) {
			return nil, errors.Join(err, os.Remove(f.Staging))
		}
	}
}

func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent) // tidying is no reason to fail
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), unfinished) {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		if held, locked, err := lockFolder(dir); err == nil {
			if locked {
				os.RemoveAll(dir)
			}
			held.Close()
		}
	}
}

// Publish puts the folder in its place. If it cannot, the folder is discarded.
func (f *Folder) Publish() error {
	if err := os.Rename(f.Staging, f.Path); err != nil {
		return errors.Join(&fs.PathError{Op: "mkdir", Path: f.Path, Err: errors.Unwrap(err)}, f.Discard())
	}
	return f.lock.Close()
}

// Discard removes the folder, with all that was written.
func (f *Folder) Discard() error {
	defer f.lock.Close()
	return os.RemoveAll(f.Staging)
}
