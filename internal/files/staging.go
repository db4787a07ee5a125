package files

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// staging is a file that is being written, and is not yet in its place.
type staging struct {
	*os.File
	// name is "" while it has none, so that a killed process leaves nothing.
	name string
}

func newStaging(dir string) (*staging, error) {
	if file := createUnnamed(dir); file != nil {
		return &staging{File: file}, nil
	}
	name := stagingName(dir)
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return &staging{file, name}, err
}

func stagingName(dir string) string { return filepath.Join(dir, ".rea-"+rand.Text()[:12]+".tmp") }

// place gives the finished file its name.
func (s *staging) place(path string, overwrite bool) error {
	if s.name == "" {
		if err := linkUnnamed(s.File, path); !overwrite || !errors.Is(err, fs.ErrExist) {
			return err
		}
		s.name = stagingName(filepath.Dir(path)) // only a rename can replace a file
		if err := linkUnnamed(s.File, s.name); err != nil {
			return err
		}
	}
	if err := s.Close(); err != nil {
		return err
	}
	if !overwrite {
		// Unlike a rename, a link fails if the name was taken meanwhile.
		if os.Link(s.name, path) == nil {
			return nil
		}
		if _, missing := os.Lstat(path); missing == nil {
			return fs.ErrExist
		}
	}
	return os.Rename(s.name, path)
}

// discard removes whatever place has not moved.
func (s *staging) discard() {
	if s.Close(); s.name != "" {
		os.Remove(s.name)
	}
}
