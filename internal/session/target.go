package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"rea/internal/artifact"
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
	// Containers accepts a folder or an archive, which has no Image.
	Containers      bool
	IntegrityPolicy string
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
	// Limitations hold for every answer about it.
	Limitations []string

	// These are set for a native binary.
	Image   *image.Image
	Engine  provider.Engine
	Binding *provider.Binding
	PDB     *PDBStatus // of a PE that names one

	// Cursor is the current address.
	Cursor atomic.Uint64

	origin origin // unused for a folder
	folder *folderOrigin
	store  *store.Store
	notes  atomic.Pointer[Notes]
}

// Load opens a file, or a member of a container, without making it the session's target. The caller closes it.
func (s *Session) Load(ctx context.Context, request Request) (_ *Target, err error) {
	defer func() { err = ArtifactError("open_binary", err) }()
	options, err := ArtifactOptions(request.IntegrityPolicy, tool.Counter(ctx))
	if err != nil {
		return nil, err
	}
	root, err := artifact.Open(ctx, request.Path, options)
	if errors.Is(err, fs.ErrInvalid) {
		return nil, tool.Errorf(tool.UnsupportedTarget, "Give the path of a binary.", "%v", err)
	}
	if err != nil {
		return nil, err
	}
	defer root.Close()
	t := &Target{Path: root.Path, InputPath: request.Path, Kind: "executable", store: &s.Store}
	t.origin.path = root.File
	var data []byte
	switch native := IsNative(root) || request.Image.Format != "" && root.Content() != nil; {
	case !native && request.Containers && root.IsContainer():
		if err := t.loadContainer(ctx, root); err != nil {
			return nil, err
		}
		return t, nil
	case !native:
		err = notNative(root)
	case root.Member != "":
		data, err = t.readMember(ctx, root)
	default:
		data, err = t.readFile(ctx)
	}
	if err == nil {
		err = t.bind(ctx, s.Providers, root, data, request)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Target) readFile(ctx context.Context) ([]byte, error) {
	file, info, err := files.Open(t.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := t.origin.read(ctx, file, info)
	t.SHA256 = t.origin.sha256
	return data, err
}

func (t *Target) bind(ctx context.Context, providers provider.Registry, root *artifact.Root, data []byte, request Request) (err error) {
	if t.Image, err = image.Load(data, request.Image); err != nil {
		return loadError(t.Path, err)
	}
	if err := t.findPDB(ctx, root); err != nil {
		return err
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
func (t *Target) CheckUnchanged() error {
	if t.folder != nil {
		if err := t.folder.check(); err != nil || t.origin.seen.Load() == nil {
			return err
		}
	}
	return t.origin.check()
}

// IsAt reports whether path is the file that the target was read from.
func (t *Target) IsAt(path string) bool {
	info, err := os.Stat(path)
	seen := t.origin.seen.Load()
	return err == nil && seen != nil && os.SameFile(info, *seen)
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
