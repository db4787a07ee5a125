// Package source reads the files of an application: for analysis, for a reader
// who wants them formatted or searched, and to recover their original sources.
package source

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf16"

	"rea/internal/javascript/sourcemap"
)

// The limits on an application.
const (
	MaxFiles     = 1_000_000
	MaxFileBytes = 256 << 20 // of a script, a page or a source map
)

// LimitError reports an application that is past a limit.
type LimitError struct {
	What  string
	Limit int64
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("the application has more than %d %s", e.Limit, e.What)
}

// File is a regular file of an application.
type File struct {
	Path string
	Size int64
}

// Problem is a file that was left out, or read in part.
type Problem struct {
	Path   string `json:"path"`
	Reason string `json:"reason" enum:"unreadable,syntax,too-deep,too-large,source-map,link,opaque,fault"`
	Detail string `json:"detail"`
	Line   int    `json:"line,omitzero"`
	Column int    `json:"column,omitzero"`
}

// Tree is the files of an application. Nothing else is ever opened, so neither
// a link nor a reference leads outside it.
type Tree struct {
	fsys fs.FS
	// Files are in order of path.
	Files    []File
	Problems []Problem
	// Links maps each link that stays inside the application to the path that it names.
	Links map[string]string
	// Script names a file that is code whatever its name.
	Script string
}

// Walk lists the files of fsys.
func Walk(ctx context.Context, fsys fs.FS) (*Tree, error) {
	t := &Tree{fsys: fsys, Links: map[string]string{}}
	err := fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && name == ".":
			return err
		case err != nil:
			t.Problems = append(t.Problems, Problem{Path: name, Reason: "unreadable", Detail: err.Error()})
		case entry.IsDir() && (entry.Name() == ".git" || isCompanion(fsys, name)):
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0 && path.Base(path.Dir(name)) != ".bin":
			t.addLink(name)
		case entry.Type().IsRegular() && len(t.Files) >= MaxFiles:
			return &LimitError{"files", MaxFiles}
		case entry.Type().IsRegular():
			if info, err := entry.Info(); err == nil {
				t.Files = append(t.Files, File{name, info.Size()})
			}
		}
		return ctx.Err()
	})
	t.sort()
	return t, err
}

// addLink records a link. What it names is read under its own path, so a link
// to a file that its name would have read in another way is not followed.
func (t *Tree) addLink(name string) {
	if target, err := fs.ReadLink(t.fsys, name); err == nil && !path.IsAbs(target) {
		target = path.Join(path.Dir(name), target)
		if fs.ValidPath(target) {
			if info, err := fs.Stat(t.fsys, target); err == nil && (info.IsDir() || path.Ext(target) == path.Ext(name)) {
				t.Links[name] = target
				return
			}
		}
	}
	t.Problems = append(t.Problems, Problem{Path: name, Reason: "link", Detail: "a link that is broken, leads outside the application or to another kind of file is not followed"})
}

// isCompanion reports the .unpacked folder of an ASAR that shows those files itself.
func isCompanion(fsys fs.FS, name string) bool {
	if !strings.HasSuffix(name, ".asar.unpacked") {
		return false
	}
	info, err := fs.Stat(fsys, strings.TrimSuffix(name, ".unpacked"))
	return err == nil && info.IsDir()
}

func (t *Tree) sort() {
	slices.SortFunc(t.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
}

// Single is an application of one file in fsys, with its source map.
func Single(fsys fs.FS, name string) (*Tree, error) {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, err
	}
	t := &Tree{fsys: fsys, Files: []File{{name, info.Size()}}}
	if ext := path.Ext(name); ext != ".map" && !IsPage(name) {
		t.Script = name
	}
	candidates := []string{name + ".map"}
	if text, _, err := t.Read(name); err == nil {
		if reference, err := sourcemap.Locate(name, MapComment(text)); err == nil && reference.Path != name {
			candidates = append(candidates, reference.Path)
		}
	}
	for _, candidate := range slices.Compact(candidates) {
		if info, err := fs.Lstat(fsys, candidate); err == nil && info.Mode().IsRegular() {
			t.Files = append(t.Files, File{candidate, info.Size()})
		}
	}
	t.sort()
	return t, nil
}

// Under reports whether a file is, or lies in, a path as a person types it.
func Under(name, typed string) bool {
	typed = path.Clean(strings.ReplaceAll(typed, `\`, "/"))
	return typed == "." || name == typed || strings.HasPrefix(name, typed+"/")
}

// IsPage reports whether a file's name marks it as HTML.
func IsPage(name string) bool {
	ext := strings.ToLower(path.Ext(name))
	return ext == ".html" || ext == ".htm"
}

// Find returns the file with that path.
func (t *Tree) Find(name string) (File, bool) {
	i, ok := slices.BinarySearchFunc(t.Files, name, func(f File, name string) int { return strings.Compare(f.Path, name) })
	if !ok {
		return File{}, false
	}
	return t.Files[i], true
}

// Paths lists the paths of the files.
func (t *Tree) Paths() []string {
	paths := make([]string, len(t.Files))
	for i, f := range t.Files {
		paths[i] = f.Path
	}
	return paths
}

// ErrTooLarge reports a file that is past MaxFileBytes.
var ErrTooLarge = errors.New("the file is larger than 256 MiB")

// Open opens a file.
func (t *Tree) Open(name string) (fs.File, error) {
	if _, ok := t.Find(name); !ok {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return t.fsys.Open(name)
}

// Read returns the text of a file, without a byte order mark, and the SHA-256 of its bytes.
func (t *Tree) Read(name string) (text, digest string, err error) {
	listed, _ := t.Find(name)
	if listed.Size > MaxFileBytes {
		return "", "", ErrTooLarge
	}
	file, err := t.Open(name)
	if err != nil {
		return "", "", err
	}
	defer file.Close()
	var b strings.Builder
	b.Grow(int(min(listed.Size, 32<<20)))
	hash, buffer := sha256.New(), make([]byte, min(max(listed.Size, 512), 64<<10))
	if _, err := io.CopyBuffer(io.MultiWriter(&b, hash), io.LimitReader(file, MaxFileBytes+1), buffer); err != nil {
		return "", "", err
	}
	if b.Len() > MaxFileBytes {
		return "", "", ErrTooLarge
	}
	return decode(b.String()), hex.EncodeToString(hash.Sum(nil)), nil
}

// Digest returns the SHA-256 of a file of any size.
func (t *Tree) Digest(name string) (string, error) {
	file, err := t.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

func decode(data string) string {
	var order binary.ByteOrder
	switch {
	case strings.HasPrefix(data, "\xff\xfe"):
		order = binary.LittleEndian
	case strings.HasPrefix(data, "\xfe\xff"):
		order = binary.BigEndian
	default:
		return strings.TrimPrefix(data, "\ufeff")
	}
	units := make([]uint16, 0, len(data)/2)
	for i := 2; i+1 < len(data); i += 2 {
		units = append(units, order.Uint16([]byte{data[i], data[i+1]}))
	}
	return string(utf16.Decode(units))
}

// Unreadable words the failure to read a file.
func Unreadable(name string, err error) Problem {
	if errors.Is(err, ErrTooLarge) {
		return Problem{Path: name, Reason: "too-large", Detail: err.Error()}
	}
	return Problem{Path: name, Reason: "unreadable", Detail: err.Error()}
}
