// Package files reads and writes the files that users name.
package files

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Publish writes a file that appears whole or not at all, and returns its size.
// Without overwrite, an existing file is left alone and the error is fs.ErrExist.
func Publish(ctx context.Context, path string, overwrite bool, write func(io.Writer) error) (int64, error) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	existing, err := os.Stat(path)
	switch {
	case err == nil && !existing.Mode().IsRegular():
		return 0, notRegular(path, existing)
	case err == nil && !overwrite:
		return 0, fmt.Errorf("%s: %w", path, fs.ErrExist)
	}
	staging, err := os.CreateTemp(filepath.Dir(path), ".rea-*.tmp")
	if err != nil {
		return 0, fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	defer os.Remove(staging.Name())
	defer staging.Close()
	if existing != nil {
		_ = staging.Chmod(existing.Mode().Perm()) // some file systems have no modes
	}

	counted := &counter{ctx: ctx, w: staging}
	buffered := bufio.NewWriterSize(counted, 256<<10)
	for _, step := range []func() error{
		func() error { return write(buffered) },
		buffered.Flush, staging.Sync, staging.Close, ctx.Err,
		func() error { return place(staging.Name(), path, overwrite) },
	} {
		if err := step(); err != nil {
			return 0, fmt.Errorf("writing %s: %w", path, err)
		}
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // not every system can sync a folder
		dir.Close()
	}
	return counted.n, nil
}

func place(staging, path string, overwrite bool) error {
	if !overwrite {
		// Unlike a rename, a link fails if the name was taken meanwhile.
		err := os.Link(staging, path)
		if err == nil {
			return nil
		}
		if _, missing := os.Lstat(path); missing == nil {
			return fs.ErrExist
		}
	}
	return os.Rename(staging, path)
}

type counter struct {
	ctx context.Context
	w   io.Writer
	n   int64
}

func (c *counter) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := c.w.Write(p)
	c.n += int64(n)
	return n, err
}
