//go:build unix

package files

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// tryLock locks the folder, because publishing replaces the file.
func tryLock(path string) (io.Closer, error) {
	folder, _, err := lockFolder(filepath.Dir(path))
	return folder, err
}

// lockFolder opens a folder and locks it. On a file system without locks, it only opens it.
func lockFolder(dir string) (_ io.Closer, locked bool, _ error) {
	folder, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, false, err
	}
	if err = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		folder.Close()
		return nil, false, errLocked
	}
	return folder, err == nil, nil
}
