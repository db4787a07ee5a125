package files

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/windows"
)

// tryLock opens a file beside path that nobody else may open, and that goes when it is closed.
func tryLock(path string) (io.Closer, error) {
	name, err := windows.UTF16PtrFromString(path + ".lock")
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, 0, nil, windows.OPEN_ALWAYS, windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_DELETE_PENDING) {
		return nil, errLocked
	} else if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), path+".lock"), nil
}

// lockFolder locks nothing: Windows has no locks on folders.
func lockFolder(string) (_ io.Closer, locked bool, _ error) { return io.NopCloser(nil), false, nil }
