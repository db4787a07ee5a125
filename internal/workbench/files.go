package workbench

import (
	"context"
	"io"
	"net/http"
	"strings"

	"rea/internal/artifact"
	"rea/internal/dotnet"
	"rea/internal/native/image"
	"rea/internal/provider"
	"rea/internal/session"
	"rea/internal/textdiff"
	"rea/internal/tool"
)

// maxPreview is how much of a file the page is given to show.
const maxPreview = 512 << 10

// sort says which views suit a file.
type sort string

const (
	native     sort = "native"
	managed    sort = "managed"
	javaScript sort = "javascript"
	container  sort = "container"
	other      sort = "other"
)

func sortOfImage(img *image.Image) sort {
	if kind, _ := dotnet.Recognise(img); kind.HasIL() {
		return managed
	}
	return native
}

func sortOfRoot(ctx context.Context, root *artifact.Root) sort {
	switch {
	case session.IsNative(root):
		return native
	case root.IsJavaScript(ctx):
		return javaScript
	case root.IsContainer():
		return container
	}
	return other
}

// openToShow opens a file or a member, whatever its container declares of its hash.
func openToShow(ctx context.Context, path string) (*artifact.Root, error) {
	if path == "" {
		return nil, tool.BadArgument("path", "Name a file, a folder, or a member such as app.zip!/lib/core.so.", "the path is empty")
	}
	options, err := session.ArtifactOptions("record-and-continue", nil)
	if err != nil {
		return nil, err
	}
	root, err := artifact.Open(ctx, path, options)
	return root, session.ArtifactError("open_binary", err)
}

func sortOfPath(ctx context.Context, path string) sort {
	root, err := openToShow(ctx, path)
	if err != nil {
		return other
	}
	defer root.Close()
	return sortOfRoot(ctx, root)
}

type preview struct {
	Path   string `json:"path"`
	Sort   sort   `json:"sort"`
	Format string `json:"format"`
	Size   int64  `json:"size"`
	Head   []byte `json:"head"`
}

// previewFile says what a file or a member is, and gives its first bytes.
func (b *Workbench) previewFile(r *http.Request) (any, error) {
	ctx := r.Context()
	root, err := openToShow(ctx, r.URL.Query().Get("path"))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	p := preview{Path: root.Path, Sort: sortOfRoot(ctx, root), Format: root.Format(), Size: root.Size}
	if p.Sort == native { // a .NET assembly is a PE too
		if t, err := b.session.Load(ctx, session.Request{Path: root.Path, ProviderID: provider.Builtin}); err == nil {
			p.Sort = sortOfImage(t.Image)
			defer t.Close()
		}
	}
	if content := root.Content(); content != nil {
		p.Head, err = io.ReadAll(io.NewSectionReader(content, 0, min(root.Size, maxPreview)))
	}
	return p, err
}

// diffTexts gives two texts' difference in the form that the comparing tools do.
func diffTexts(r *http.Request) (any, error) {
	var in struct {
		Left  string `json:"left"`
		Right string `json:"right"`
	}
	if err := decodeBody(r, &in); err != nil {
		return nil, err
	}
	lines := func(text string) []textdiff.Line {
		if text == "" {
			return nil
		}
		return textdiff.Lines(strings.Split(strings.TrimSuffix(text, "\n"), "\n"), func(line string) string { return line })
	}
	return struct {
		Diff string `json:"diff"`
	}{textdiff.Unified(lines(in.Left), lines(in.Right))}, nil
}
