package artifact

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"rea/internal/artifact/container"
	"rea/internal/files"
)

// Root is an open artifact: a folder, a file, or a member of a container.
type Root struct {
	// Path is absolute, and ends in the member's path if there is one.
	Path string
	// File is the folder or file on disk.
	File   string
	Member string
	Size   int64
	// Contradictions are those on the way to a member, under RecordAndContinue.
	Contradictions []Contradiction

	identity
	options Options
	folder  *os.Root
	file    *diskFile
	content *io.SectionReader
	sha256  string // if it is already known
	// companion opens an unpacked file of the ASAR that content holds.
	companion func(ctx context.Context, name string) (io.ReadCloser, error)
	scratch   scratch
}

// Split divides a path into the file on disk and the member within it, which
// is "" if there is none. A real file comes first, whatever its name holds.
func Split(name string) (file, member string, err error) {
	if file, err = files.Abs(name); err != nil {
		return "", "", err
	}
	whole := file
	if _, err = os.Stat(whole); err == nil {
		return whole, "", nil
	}
	for end := len(whole) - 1; end > 0; end-- {
		// Electron's own spelling, app.asar/main.js, has no mark.
		marked := whole[end] == '!' && (end+1 == len(whole) || os.IsPathSeparator(whole[end+1]))
		if !marked && (!os.IsPathSeparator(whole[end]) || !strings.HasSuffix(whole[:end], ".asar")) {
			continue
		}
		member = strings.TrimPrefix(filepath.ToSlash(whole[end+1:]), "/")
		if info, err := os.Stat(whole[:end]); err == nil && info.IsDir() && marked {
			return Split(filepath.Join(whole[:end], member))
		} else if err == nil && !info.IsDir() {
			return whole[:end], member, nil
		}
	}
	return "", "", err
}

// Open opens a folder, a file, or a member such as app.zip!/lib/core.so. The caller closes it.
func Open(ctx context.Context, name string, options Options) (_ *Root, err error) {
	r := &Root{options: options}
	if r.File, r.Member, err = Split(name); err != nil {
		return nil, err
	}
	if r.Path = r.File; r.Member != "" {
		r.Path += Separator + r.Member
	}
	if info, err := os.Stat(r.File); err == nil && info.IsDir() {
		if r.folder, err = os.OpenRoot(r.File); err != nil {
			return nil, err
		}
		r.format = Directory
		r.scratch.hold(r.folder)
		return r, nil
	}
	file, info, err := files.Open(r.File)
	if err != nil {
		return nil, err
	}
	r.file = &diskFile{file, info}
	r.scratch.hold(file)
	r.companion = func(_ context.Context, name string) (io.ReadCloser, error) {
		beside, err := os.OpenRoot(r.File + ".unpacked")
		if err != nil {
			return nil, err
		}
		defer beside.Close()
		return openRegular(beside, name)
	}
	if err = r.enter(filepath.Base(r.File), io.NewSectionReader(file, 0, info.Size())); err == nil && r.Member != "" {
		err = r.descend(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// enter makes content the artifact.
func (r *Root) enter(name string, content *io.SectionReader) error {
	r.content, r.Size = content, content.Size()
	edge := min(r.Size, container.EdgeSize)
	head, tail := make([]byte, edge), make([]byte, edge)
	for i, part := range [...][]byte{head, tail} {
		if n, err := content.ReadAt(part, int64(i)*(r.Size-edge)); n < len(part) {
			return fmt.Errorf("reading %s: %w", r.Path, err)
		}
	}
	r.identity = identify(name, head, tail)
	return nil
}

// Name is the last part of the path.
func (r *Root) Name() string { return path.Base(filepath.ToSlash(r.Path)) }

// Format is what the content says it is. Inventory tells more: a jar from a zip, and a tar from other gzip data.
func (r *Root) Format() string { return r.format }

// IsContainer reports whether it has entries that can be listed.
func (r *Root) IsContainer() bool { return r.reader != "" || r.folder != nil }

// Refusal is the error for a container of a format that is not read, and otherwise nil.
func (r *Root) Refusal() error {
	if r.unpacker == "" {
		return nil
	}
	return &FormatError{Path: r.Path, Format: r.format, Unpacker: r.unpacker}
}

// Content returns the bytes of a file or member, and nil for a folder.
func (r *Root) Content() *io.SectionReader { return r.content }

// Changed reports whether the file on disk was written to since it was opened.
func (r *Root) Changed() bool { return r.file != nil && r.file.changed() }

// Digest returns the SHA-256 of a file or member. That of a folder covers its
// paths, contents and links, but not its own name or any time.
func (r *Root) Digest(ctx context.Context) (string, error) {
	if r.folder == nil {
		return r.hash(ctx)
	}
	s := r.newScan(ctx, r.options)
	s.follow = func(*node) bool { return false }
	top, err := s.run()
	if err != nil {
		return "", err
	}
	return top.sha256, nil
}

func (r *Root) hash(ctx context.Context) (string, error) {
	if r.sha256 != "" {
		return r.sha256, nil
	}
	digest := sha256.New()
	err := copyUpTo(ctx, digest, io.NewSectionReader(r.content, 0, r.Size), r.Size)
	return hex.EncodeToString(digest.Sum(nil)), err
}

func folderDigest(top *node) string {
	digest := sha256.New()
	for _, n := range top.children {
		fmt.Fprintf(digest, "%s\x00%s\x00%s\x00%s\x00", n.name, n.entry.Kind, n.sha256, n.entry.Link)
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// Close releases the files and the scratch space.
func (r *Root) Close() error { return r.scratch.Close() }

// MemberError is a member that its container does not have as a file. It matches fs.ErrNotExist.
type MemberError struct {
	Container, Member, Why string
	// Similar are entries with the same base name.
	Similar []string
}

func (e *MemberError) Error() string {
	return fmt.Sprintf("%s%s%s: %s", e.Container, Separator, e.Member, e.Why)
}

func (e *MemberError) Unwrap() error { return fs.ErrNotExist }
