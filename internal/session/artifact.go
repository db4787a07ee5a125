package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"rea/internal/artifact"
	"rea/internal/files"
	"rea/internal/native/image"
	"rea/internal/tool"
)

// IsNative reports whether an artifact is a binary that an engine can load.
func IsNative(root *artifact.Root) bool { return image.Identity{Format: root.Format()}.Loadable() }

// loadContainer makes a folder or an archive the target. Only its digest is read.
func (t *Target) loadContainer(ctx context.Context, root *artifact.Root) (err error) {
	t.Kind, t.Format = "archive", root.Family(ctx)
	if root.Content() == nil {
		t.Kind = "directory"
		if t.folder, err = watchFolder(ctx, root.Path); err == nil {
			t.SHA256 = t.folder.sha256
		}
		return err
	}
	if err := t.watch(ctx, root); err != nil {
		return err
	}
	if t.SHA256 = t.origin.sha256; root.Member != "" {
		t.SHA256, err = root.Digest(ctx)
	}
	return err
}

// readMember returns the bytes of a binary within a container.
func (t *Target) readMember(ctx context.Context, root *artifact.Root) (data []byte, err error) {
	if err := checkSize(root.Path, root.Size); err != nil {
		return nil, err
	}
	data = make([]byte, root.Size)
	if _, err := io.ReadFull(io.NewSectionReader(root.Content(), 0, root.Size), data); err != nil {
		return nil, err
	}
	if t.SHA256, err = root.Digest(ctx); err != nil {
		return nil, err
	}
	for _, c := range root.Contradictions {
		t.Limitations = append(t.Limitations, fmt.Sprintf("%s contradicts the hash that its container declares, %s, and is not trusted.", c.Path, cmp.Or(c.DeclaredSHA256, c.Declared)))
	}
	return data, t.watch(ctx, root)
}

// watch notes the content of the file on disk that root was read from, and of an ASAR's unpacked files.
func (t *Target) watch(ctx context.Context, root *artifact.Root) error {
	file, info, err := files.Open(root.File)
	if err != nil {
		return err
	}
	defer file.Close()
	digest := sha256.New()
	for err == nil {
		_, err = io.CopyN(digest, file, readChunk)
		err = cmp.Or(ctx.Err(), err)
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if root.Changed() {
		return t.origin.changed("changed while it was being read")
	}
	t.origin.sha256 = hex.EncodeToString(digest.Sum(nil))
	t.origin.seen.Store(&info)
	if beside, err := os.Stat(root.File + ".unpacked"); err == nil && beside.IsDir() {
		t.folder, err = watchFolder(ctx, root.File+".unpacked")
		return err
	}
	return nil
}

// folderOrigin is a folder on disk that a target was read from.
type folderOrigin struct {
	path   string
	sha256 string
	stamp  atomic.Pointer[string]
}

func watchFolder(ctx context.Context, path string) (*folderOrigin, error) {
	stamp, err := artifact.Stamp(path)
	if err != nil {
		return nil, err
	}
	root, err := artifact.Open(ctx, path, artifact.Options{Progress: tool.Counter(ctx)})
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f := &folderOrigin{path: path}
	f.stamp.Store(&stamp)
	f.sha256, err = root.Digest(ctx)
	return f, err
}

// check fails if the folder no longer has the content that was read. It reads it again only if something was touched.
func (f *folderOrigin) check() error {
	if stamp, err := artifact.Stamp(f.path); err == nil && stamp == *f.stamp.Load() {
		return nil
	}
	now, err := watchFolder(context.Background(), f.path)
	if err != nil || now.sha256 != f.sha256 {
		return (&origin{path: f.path, sha256: f.sha256}).changed("changed after it was opened")
	}
	f.stamp.Store(now.stamp.Load())
	return nil
}

// NotNativeRemedy says how to reach the binaries in a folder or archive.
const NotNativeRemedy = "Open a binary inside it, as in app.zip!/lib/core.so; inspect_artifact (rea inspect-artifact) lists them."

// notNative is the error for an artifact that is no binary.
func notNative(root *artifact.Root) error {
	if err := root.Refusal(); err != nil {
		return err
	}
	if root.IsContainer() {
		description := artifact.Describe(root.Format())
		return tool.Errorf(tool.UnsupportedTarget, NotNativeRemedy, "%s is %s, not a native binary", root.Path, description).
			With(FormatDetails{root.Path, root.Format(), description})
	}
	head := make([]byte, image.HeadSize)
	n, _ := root.Content().ReadAt(head, 0) // a short file is identified by what there is
	return loadError(root.Path, &image.FormatError{Identity: image.Identify(head[:n])})
}
