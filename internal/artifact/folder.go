package artifact

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"rea/internal/artifact/container"
)

// diskFile is a regular file that can be read at random.
type diskFile struct {
	*os.File
	info fs.FileInfo
}

func (f diskFile) Size() int64 { return f.info.Size() }

// changed reports whether the file was written to since it was opened.
func (f diskFile) changed() bool {
	now, err := f.Stat()
	return err != nil || now.Size() != f.info.Size() || !now.ModTime().Equal(f.info.ModTime())
}

// openRegular looks first, because opening a pipe can block for ever.
func openRegular(root *os.Root, name string) (io.ReadCloser, error) {
	info, err := root.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	return diskFile{file, info}, nil
}

// walkFolder visits what is under dir in the order of its names, and follows no link.
func walkFolder(root *os.Root, dir string, visit func(*container.Entry, fs.FileInfo) error) error {
	listing, err := list(root, dir)
	if dir != "." {
		err = visit(&container.Entry{Name: dir, Kind: container.Directory, Err: err}, nil)
	}
	for _, info := range listing {
		if err != nil {
			break
		}
		name := path.Join(dir, info.Name())
		e := &container.Entry{Name: name, Kind: container.KindOf(info.Mode()), Executable: info.Mode()&0o111 != 0}
		switch e.Kind {
		case container.Directory:
			err = walkFolder(root, name, visit)
			continue
		case container.Symlink:
			e.Link, e.Err = root.Readlink(name)
		case container.File:
			e.Size, e.Open = info.Size(), func() (io.ReadCloser, error) { return openRegular(root, name) }
		}
		err = visit(e, info)
	}
	return err
}

func list(root *os.Root, dir string) ([]fs.FileInfo, error) {
	file, err := root.Open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	listing, err := file.Readdir(0)
	slices.SortFunc(listing, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	return listing, err
}

// Stamp digests the names, sizes, modes and times in a folder. It is a cheap way to see that nothing was touched.
func Stamp(dir string) (stamp string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	digest, count := sha256.New(), 0
	err = walkFolder(root, ".", func(e *container.Entry, info fs.FileInfo) error {
		row := append([]byte(e.Name), 0)
		if info != nil {
			row = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(row, info.Size()), info.ModTime().UnixNano()), int64(info.Mode()))
		}
		digest.Write(row)
		if count++; count > MaxEntries {
			return &LimitError{Resource: "entries", Limit: MaxEntries}
		}
		return nil
	})
	return string(digest.Sum(nil)), err
}
