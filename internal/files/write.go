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
	staging, err := newStaging(filepath.Dir(path))
	if err != nil {
		return 0, fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	defer staging.discard()
	if existing != nil {
		_ = staging.Chmod(existing.Mode().Perm()) // some file systems have no modes
	}

	counted := &counter{ctx: ctx, w: staging}
	buffered := bufio.NewWriterSize(counted, 256<<10)
	for _, step := range []func() error{
		func() error { return write(buffered) },
		buffered.Flush, staging.Sync, ctx.Err,
		func() error { return staging.place(path, overwrite) },
	} {
		if err := step(); err != nil {
			if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == staging.Name() {
				err = failed.Err // that name means nothing to the user
			}
			return 0, fmt.Errorf("writing %s: %w", path, err)
		}
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // not every system can sync a folder
		dir.Close()
	}
	return counted.n, nil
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
