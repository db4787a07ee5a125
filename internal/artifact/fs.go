package artifact

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"rea/internal/artifact/container"
)

// FS is an artifact as a file system that is safe for concurrent use. A nested
// ASAR, and the payload of a package, is a folder (resources/app.asar/main.js)
// unless it is quarantined. A file that is no container is the only entry, under
// its own name. Links are followed only while they stay inside.
type FS struct {
	*Root
	Inventory *Inventory
	top       *item
}

// item is a file, link or folder of an FS.
type item struct {
	name     string
	node     *node            // nil for a folder that is only implied
	children map[string]*item // nil unless it is a folder
}

// OpenFS reads and verifies an artifact, and keeps its content within reach. The caller closes it.
func OpenFS(ctx context.Context, name string, options Options) (*FS, error) {
	r, err := Open(ctx, name, options)
	if err != nil {
		return nil, err
	}
	s := r.newScan(ctx, options)
	s.retain = true
	inventory, nodes, err := r.inventory(s)
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	f := &FS{r, inventory, &item{name: ".", children: map[string]*item{}}}
	if r.IsContainer() {
		f.top.fill(nodes[0].children)
	} else {
		f.top.fill(nodes[:1])
	}
	return f, nil
}

func (dir *item) fill(nodes []*node) {
	for _, n := range nodes {
		mounted := len(n.children) > 0 && (n.reader == container.ASAR || n.entry.Payload)
		at, parts := dir, strings.Split(n.name, "/")
		for i, part := range parts {
			at = at.child(part, i < len(parts)-1 || mounted || n.entry.Kind == container.Directory)
		}
		if at.node = n; mounted {
			at.fill(n.children)
		}
	}
}

// child returns the folder called name, or adds a file. Where a file and a folder share a name, the later is numbered.
func (dir *item) child(name string, folder bool) *item {
	for n := 1; ; n++ {
		name := numbered(name, n)
		it := dir.children[name]
		if it == nil {
			if it = (&item{name: name}); folder {
				it.children = map[string]*item{}
			}
			dir.children[name] = it
			return it
		}
		if folder && it.IsDir() {
			return it
		}
	}
}

func (f *FS) find(op, name string, followLast bool) (*item, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	at, walked, rest := f.top, ".", name
	for hops := 0; rest != "" && rest != "."; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		if at = at.children[part]; at == nil || hops > maxLinkHops {
			return nil, &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
		}
		if walked = path.Join(walked, part); at.Type() == fs.ModeSymlink && (rest != "" || followLast) {
			target := at.node.entry.Link
			if at.node.onDisk && path.IsAbs(target) {
				target = "../" + strings.Repeat("../", strings.Count(walked, "/")) // outside
			}
			at, walked, rest = f.top, ".", path.Join(resolveLink(walked, target), rest)
			hops++
		}
	}
	return at, nil
}

// Open implements fs.FS. An entry that Inventory.Problems calls unreadable gives an *EntryError.
func (f *FS) Open(name string) (fs.File, error) {
	it, err := f.find("open", name, true)
	if err != nil {
		return nil, err
	}
	if it.IsDir() {
		return &openFolder{it, it.entries()}, nil
	}
	n := it.node
	if n.open == nil || n.observed != "" && f.options.Policy != RecordAndContinue {
		problem := Problem{n.path, "unreadable", "it is not a regular file"}
		if len(n.problems) > 0 {
			problem = n.problems[len(n.problems)-1]
		}
		return nil, &EntryError{problem}
	}
	r, err := n.open()
	if err != nil {
		return nil, err
	}
	return &openFile{it, r}, nil
}

// Stat implements fs.StatFS.
func (f *FS) Stat(name string) (fs.FileInfo, error) { return f.stat(name, true) }

// Lstat implements fs.ReadLinkFS.
func (f *FS) Lstat(name string) (fs.FileInfo, error) { return f.stat(name, false) }

func (f *FS) stat(name string, follow bool) (fs.FileInfo, error) {
	it, err := f.find("stat", name, follow)
	if err != nil {
		return nil, err
	}
	return it, nil
}

// ReadLink implements fs.ReadLinkFS.
func (f *FS) ReadLink(name string) (string, error) {
	it, err := f.find("readlink", name, false)
	if err != nil {
		return "", err
	}
	if it.Type() != fs.ModeSymlink {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	return it.node.entry.Link, nil
}

// SHA256 returns the digest of a file or of a mounted ASAR, or "".
func (f *FS) SHA256(name string) string {
	if it, _ := f.find("stat", name, true); it != nil && it.node != nil {
		return it.node.sha256
	}
	return ""
}

func (it *item) Name() string               { return it.name }
func (it *item) IsDir() bool                { return it.children != nil }
func (it *item) Type() fs.FileMode          { return it.Mode().Type() }
func (it *item) Info() (fs.FileInfo, error) { return it, nil }
func (it *item) Stat() (fs.FileInfo, error) { return it, nil }
func (it *item) ModTime() time.Time         { return time.Time{} }
func (it *item) Sys() any                   { return nil }

func (it *item) Size() int64 {
	if it.IsDir() {
		return 0
	}
	return it.node.size
}

func (it *item) Mode() fs.FileMode {
	switch {
	case it.IsDir():
		return fs.ModeDir | 0o555
	case it.node.entry.Kind == container.Symlink:
		return fs.ModeSymlink | 0o444
	case it.node.entry.Kind == container.Special:
		return fs.ModeIrregular
	case it.node.entry.Executable:
		return 0o555
	}
	return 0o444
}

func (it *item) entries() []fs.DirEntry {
	entries := make([]fs.DirEntry, 0, len(it.children))
	for _, child := range it.children {
		entries = append(entries, child)
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries
}

type openFile struct {
	*item
	content io.ReadCloser
}

func (f *openFile) Read(p []byte) (int, error) {
	if f.content == nil {
		return 0, fs.ErrClosed
	}
	return f.content.Read(p)
}

// Close lets go of the reader, which may go back to a pool.
func (f *openFile) Close() error {
	content := f.content
	if f.content = nil; content == nil {
		return fs.ErrClosed
	}
	return content.Close()
}

type openFolder struct {
	*item
	left []fs.DirEntry
}

func (d *openFolder) Close() error { return nil }

func (d *openFolder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.name, Err: errors.New("is a directory")}
}

func (d *openFolder) ReadDir(count int) ([]fs.DirEntry, error) {
	if count > 0 && len(d.left) == 0 {
		return nil, io.EOF
	}
	if count <= 0 || count > len(d.left) {
		count = len(d.left)
	}
	entries := d.left[:count]
	d.left = d.left[count:]
	return entries, nil
}
