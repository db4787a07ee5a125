package files

import (
	"bufio"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Abs makes a path absolute. A leading ~/ means the home folder, because no
// shell expands the arguments of a tool.
func Abs(path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			path = filepath.Join(home, rest)
		}
	}
	return filepath.Abs(path)
}

// NotRegularError is a path that names a folder, a pipe or a device. It matches fs.ErrInvalid.
type NotRegularError struct{ Path, Kind string }

func (e *NotRegularError) Error() string { return e.Path + " is " + e.Kind + ", not a regular file" }

func (e *NotRegularError) Unwrap() error { return fs.ErrInvalid }

func notRegular(path string, info fs.FileInfo) error {
	kind := "a device"
	switch {
	case info.IsDir():
		kind = "a folder"
	case info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0:
		kind = "a pipe or socket"
	}
	return &NotRegularError{path, kind}
}

// Open opens a regular file. It looks first, because opening a pipe can block for ever.
func Open(path string) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, notRegular(path, info)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	if info, err = file.Stat(); err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// JSONText reads JSON as editors and PowerShell save it: UTF-8 or UTF-16, with
// or without a byte order mark. JSON starts with an ASCII character, so a zero
// in the first two bytes means UTF-16.
func JSONText(r io.Reader) io.Reader {
	buffered := bufio.NewReaderSize(r, 64<<10)
	head, _ := buffered.Peek(3) // a read error comes again on the next read
	switch {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		_, _ = buffered.Discard(3)
	case len(head) < 2:
	case head[0] == 0xff && head[1] == 0xfe, head[0] != 0 && head[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(buffered)
	case head[0] == 0xfe && head[1] == 0xff, head[0] == 0 && head[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Reader(buffered)
	}
	return buffered
}
