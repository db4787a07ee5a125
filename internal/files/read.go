package files

import (
	"bufio"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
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

// Same reports whether two paths lead to one file that exists.
func Same(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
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

// Encoding tells how text was saved from its first three bytes: its byte order
// mark, and its encoding, which is nil for UTF-8. The formats that we read start
// with an ASCII character, so a zero in the first two bytes means UTF-16.
func Encoding(head []byte) (mark []byte, _ encoding.Encoding) {
	little, big := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	switch {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		return head[:3], nil
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return head[:2], little
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return head[:2], big
	case len(head) < 2 || (head[0] == 0) == (head[1] == 0):
		return nil, nil
	case head[1] == 0:
		return nil, little
	}
	return nil, big
}

// JSONText reads JSON as editors and PowerShell save it: UTF-8 or UTF-16, with
// or without a byte order mark.
func JSONText(r io.Reader) io.Reader {
	buffered := bufio.NewReaderSize(r, 64<<10)
	head, _ := buffered.Peek(3) // a read error comes again on the next read
	mark, wide := Encoding(head)
	if _, _ = buffered.Discard(len(mark)); wide != nil {
		return wide.NewDecoder().Reader(buffered)
	}
	return buffered
}
