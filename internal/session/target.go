package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"rea/internal/evidence"
	"rea/internal/files"
	"rea/internal/native/image"
	"rea/internal/provider"
	"rea/internal/store"
	"rea/internal/tool"
)

// Request says what to open, and how.
type Request struct {
	Path       string
	ProviderID string
	Image      image.Options
}

// Target is an open file.
type Target struct {
	Path         string // absolute
	InputPath    string // as the caller gave it
	Kind         string
	SHA256       string
	Format       string
	Architecture string // "" when it has none, or one without a name in Evidence
	RunID        string

	// These are set for a native binary.
	Image   *image.Image
	Engine  provider.Engine
	Binding *provider.Binding

	// Cursor is the current address.
	Cursor atomic.Uint64

	origin origin
	store  *store.Store
	notes  atomic.Pointer[Notes]
}

// Load opens a file without making it the session's target. The caller closes it.
func (s *Session) Load(ctx context.Context, request Request) (*Target, error) {
	path, err := files.Abs(request.Path)
	if err != nil {
		return nil, err
	}
	t := &Target{Path: path, InputPath: request.Path, Kind: "executable", store: &s.Store}
	t.origin.path = path
	file, info, err := files.Open(path)
	if errors.Is(err, fs.ErrInvalid) {
		return nil, tool.Errorf(tool.UnsupportedTarget, "Give the path of a binary.", "%v", err)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if id := identify(file); request.Image.Format == "" && !id.Loadable() {
		return nil, loadError(path, &image.FormatError{Identity: id})
	}
	data, err := t.origin.read(ctx, file, info)
	if err != nil {
		return nil, err
	}
	t.SHA256 = t.origin.sha256
	if err := t.bind(s.Providers, data, request); err != nil {
		return nil, err
	}
	return t, nil
}

// identify names a file from its start, so that a large foreign one is not read.
func identify(file *os.File) image.Identity {
	head := make([]byte, 64<<10)
	n, _ := file.ReadAt(head, 0) // a short file is identified by what there is
	return image.Identify(head[:n])
}

func (t *Target) bind(providers provider.Registry, data []byte, request Request) (err error) {
	if t.Image, err = image.Load(data, request.Image); err != nil {
		return loadError(t.Path, err)
	}
	t.Format, t.Architecture = t.Image.Format, t.Image.Architecture
	if t.Cursor.Store(t.Image.Base); t.Image.HasEntry {
		t.Cursor.Store(t.Image.Entry)
	}
	t.Engine, t.Binding, err = providers.Bind(request.ProviderID, &provider.Target{Path: t.Path, Image: t.Image})
	return err
}

// FormatDetails are the details of a file that cannot be opened.
type FormatDetails struct {
	Path        string `json:"path"`
	Format      string `json:"format"`
	Description string `json:"description"`
}

func loadError(path string, err error) error {
	if option, ok := errors.AsType[*image.OptionError](err); ok {
		name := option.Option
		switch name {
		case "base":
			name = "base_address"
		case "entry":
			name = "entry_point"
		}
		return tool.BadArgument(name, fmt.Sprintf("Correct %s and open the file again.", name), "%s: %v", path, err)
	}
	format, ok := errors.AsType[*image.FormatError](err)
	if !ok {
		return err
	}
	remedy := "Give a native binary. For machine code with no header, set format to raw-binary, with its architecture and entry_point."
	if format.Reason != "" {
		remedy = "Get an undamaged copy, or read this one as raw-binary, with its architecture and entry_point."
	}
	return tool.Errorf(tool.UnsupportedTarget, remedy, "%s: %v", path, err).
		With(FormatDetails{path, format.Identity.Format, format.Identity.Description})
}

// Name is what the target is called as a document.
func (t *Target) Name() string { return filepath.Base(t.Path) }

// Subject describes the target in Evidence.
func (t *Target) Subject() *evidence.Subject {
	subject := &evidence.Subject{Digest: evidence.Digest{SHA256: t.SHA256}, Format: t.Format, LocalPath: &t.Path, Name: new(t.Name())}
	if t.Architecture != "" {
		subject.Architecture = &t.Architecture
	}
	return subject
}

// CheckUnchanged gives artifact_changed if the file is no longer what was opened.
func (t *Target) CheckUnchanged() error { return t.origin.check() }

// IsAt reports whether path is the file that the target was read from.
func (t *Target) IsAt(path string) bool {
	info, err := os.Stat(path)
	return err == nil && os.SameFile(info, *t.origin.seen.Load())
}

func (t *Target) sameAnalysis(other *Target) bool {
	return t.Binding != nil && other.Binding != nil && t.SHA256 == other.SHA256 && t.Path == other.Path &&
		t.Format == other.Format && t.Binding.Profile.Digest == other.Binding.Profile.Digest
}

// Close releases the target's engine.
func (t *Target) Close() error {
	if t.Engine == nil {
		return nil
	}
	return t.Engine.Close()
}
