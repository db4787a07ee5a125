package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"
)

// lockLimit is longer than an edit that waits for a person to unlock the keyring.
const lockLimit = 90 * time.Second

var errLocked = errors.New("another process is changing it")

// Lock keeps other callers of Lock, in any process, from the file at path, so
// that it can be read, edited and published without losing another's edit. The
// file need not exist, but its folder must. The lock leaves nothing behind, and
// ends with the process. Files of one folder may share a lock, so hold only one.
func Lock(ctx context.Context, path string) (io.Closer, error) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lockLimit, errLocked)
	defer cancel()
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		held, err := tryLock(path)
		if err == nil {
			return held, nil
		} else if !errors.Is(err, errLocked) {
			return nil, fmt.Errorf("locking %s: %w", path, err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, fmt.Errorf("locking %s: %w", path, context.Cause(ctx))
		}
	}
}
