// Package container lists the entries of archives, packages and universal
// binaries. It reads one level, and trusts no name or size that it reports.
package container

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// Source is the bytes of a container.
type Source struct {
	io.ReaderAt
	Size int64
	// Name is the container's own file name, which names the content of a compressed file.
	Name string
}

// Kind is what an entry is.
type Kind string

// The kinds of entry.
const (
	File      Kind = "file"
	Directory Kind = "directory"
	Symlink   Kind = "symlink"
	Slice     Kind = "slice"
	Special   Kind = "special" // a device, pipe or socket
)

// Digest is a checksum that a container declares for an entry.
type Digest struct {
	Algorithm string // crc32, md5, sha1, sha256 or sha512
	Hex       string
}

// Entry is one member of a container.
type Entry struct {
	Name           string
	Kind           Kind
	Size           int64 // as declared; -1 if it is not
	CompressedSize int64 // 0 unless it is compressed on its own
	Executable     bool
	Encrypted      bool
	Declared       Digest
	// Link is where a symbolic link points.
	Link string
	// SameAs names the entry whose content a hard link shares.
	SameAs string
	// Unpacked means that the content lies beside the ASAR, in its .unpacked folder.
	Unpacked bool
	// Payload marks a nested container that holds what a package installs.
	Payload bool
	// Archive is Tar or CPIO for an entry of one.
	Archive string
	// Err says why the entry cannot be read.
	Err error
	// Open reads the content. It is nil for an entry that has none of its own.
	Open func() (io.ReadCloser, error)
	// Streamed means that Open works once, and only until the visit returns.
	// Otherwise it works from any goroutine for as long as the source does.
	Streamed bool
}

// Visit receives each entry in the container's order. An error ends the walk.
type Visit func(*Entry) error

// Limits on what is read before any entry is.
const (
	MaxEntries     = 1_000_000
	MaxHeaderBytes = 256 << 20
	MaxNameBytes   = 64 << 10
	MaxWindowBytes = 1 << 30 // the history that a decompressor may ask for
	maxLinkBytes   = 4096
)

// LimitError is a stated limit that the input exceeds.
type LimitError struct {
	Resource string // entries, expanded_bytes, nesting_depth or header_bytes
	Limit    int64
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("the limit on %s, %d, is exceeded", e.Resource, e.Limit)
}

// ErrEncrypted is the Err of an entry that needs a password.
var ErrEncrypted = errors.New("it is encrypted")

// Walk visits the entries of a container of a format that Detect gave. After an
// error, the entries that were visited still stand.
func Walk(ctx context.Context, format string, src Source, visit Visit) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // a decoder met input that it does not expect
			err = fmt.Errorf("the %s data cannot be decoded: %v", format, cause)
		}
	}()
	switch format {
	case Zip:
		return walkZip(src, visit)
	case ASAR:
		return walkASAR(src, visit)
	case Ar:
		return walkAr(src, visit)
	case Deb:
		return walkDeb(ctx, src, visit)
	case RPM:
		return walkRPM(ctx, src, visit)
	case SevenZip:
		return walkSevenZip(src, visit)
	case XAR:
		return walkXAR(src, visit)
	case Universal:
		return walkUniversal(src, visit)
	}
	return walkStream(ctx, src.from(0), src.Name, visit)
}

func (s Source) from(offset int64) *io.SectionReader {
	return io.NewSectionReader(s, offset, max(0, s.Size-offset))
}

func (s Source) has(offset, size int64) bool {
	return offset >= 0 && size >= 0 && offset <= s.Size && size <= s.Size-offset
}

var errCutShort = errors.New("its data runs past the end of the file, which may be cut short")

// bytes reads a part of a header.
func (s Source) bytes(offset, size int64) ([]byte, error) {
	if !s.has(offset, size) {
		return nil, errCutShort
	}
	if size > MaxHeaderBytes {
		return nil, &LimitError{"header_bytes", MaxHeaderBytes}
	}
	data := make([]byte, size)
	if n, err := s.ReadAt(data, offset); n < len(data) {
		return nil, err
	}
	return data, nil
}

func (s Source) startsWith(offset int64, magic string) bool {
	data, _ := s.bytes(offset, int64(len(magic))) // what cannot be read does not match
	return string(data) == magic
}

// Stored is content that lies uncompressed in its container, so it needs no copy to be read at random.
type Stored struct{ *io.SectionReader }

// Close does nothing: the container stays open.
func (Stored) Close() error { return nil }

func (e *Entry) store(src Source, offset int64) {
	if !src.has(offset, e.Size) {
		e.Err = errCutShort
		return
	}
	e.Open = func() (io.ReadCloser, error) { return Stored{io.NewSectionReader(src, offset, e.Size)}, nil }
}

func (e *Entry) stream(r io.Reader) {
	e.Streamed, e.Open = true, func() (io.ReadCloser, error) { return io.NopCloser(r), nil }
}

// readLink moves the content of a symbolic link to Link.
func (e *Entry) readLink() {
	open := e.Open
	if e.Open = nil; open == nil {
		return
	}
	r, err := open()
	if err != nil {
		e.Err = err
		return
	}
	defer r.Close()
	target, err := io.ReadAll(io.LimitReader(r, maxLinkBytes))
	e.Link, e.Err = string(target), err
}

// KindOf tells the kind of entry that has a file mode.
func KindOf(mode fs.FileMode) Kind {
	switch {
	case mode.IsDir():
		return Directory
	case mode.IsRegular():
		return File
	case mode&fs.ModeSymlink != 0:
		return Symlink
	}
	return Special
}

func unixKind(mode uint32) Kind {
	switch mode & 0o170000 {
	case 0o040000:
		return Directory
	case 0o120000:
		return Symlink
	case 0o100000, 0:
		return File
	}
	return Special
}

func hasAt(data []byte, offset int, magic string) bool {
	return offset >= 0 && offset <= len(data) && bytes.HasPrefix(data[offset:], []byte(magic))
}
