package artifact

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"rea/internal/artifact/container"
)

// Selection says which entries to extract.
type Selection struct {
	// Paths are logical paths of files, folders or nested containers. None means all.
	Paths []string
	// Nested also writes the entries of each nested container, in a folder named as it is, with "!" added.
	Nested bool
}

// Extracted is one file that was written.
type Extracted struct {
	ArtifactID   string `json:"artifact_id"`
	BytesWritten int64  `json:"bytes_written"`
	Created      bool   `json:"created"`
	LogicalPath  string `json:"logical_path"`
	RelativePath string `json:"relative_path"`
	SHA256       string `json:"sha256"`
}

// Extraction is what Extract wrote, and what it left out.
type Extraction struct {
	Manifest       Manifest
	Files          []Extracted
	Skipped        []Skipped
	Contradictions []Contradiction
	Limitations    []string
}

// Skipped is a selected entry, or part of a container, that was not written.
type Skipped struct {
	Path    string `json:"logical_path"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func under(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return ok && (rest == "" || rest[0] == '/' || strings.HasPrefix(rest, Separator))
}

func (s Selection) has(n *node) bool {
	return len(s.Paths) == 0 || slices.ContainsFunc(s.Paths, func(p string) bool { return p == RootPath || under(n.path, p) })
}

// opens reports whether a nested container must be read.
func (s Selection) opens(n *node) bool {
	return (s.Nested || n.entry.Payload) && s.has(n) ||
		slices.ContainsFunc(s.Paths, func(p string) bool { return under(p, n.path+"!") })
}

// Extract writes the selected regular files with w. Links and devices are
// only reported. After an error, the caller discards what was written.
func (r *Root) Extract(ctx context.Context, w *Writer, selection Selection) (*Extraction, error) {
	s := r.newScan(ctx, r.options)
	s.follow, s.matters = selection.opens, selection.has
	s.create = func(n *node) (err error) {
		if selection.has(n) {
			n.output, n.written, err = w.Create(n.path, n.entry.Executable)
		}
		return err
	}
	s.skipFolder = w.output.Staging
	inventory, nodes, err := r.inventory(s)
	if err != nil {
		return nil, err
	}
	for _, wanted := range selection.Paths {
		if !slices.ContainsFunc(nodes, func(n *node) bool { return Selection{Paths: []string{wanted}}.has(n) }) {
			return nil, &MemberError{Container: r.Path, Member: wanted, Why: "there is no such entry"}
		}
	}
	if !r.IsContainer() { // one file, or one member
		nodes[0].path, nodes[0].sameAs = r.Name(), nodes[0]
	}
	x := &Extraction{Manifest: inventory.Manifest, Contradictions: inventory.Contradictions}
	for _, n := range nodes {
		if n.parent == nil || selection.has(n) {
			if err := x.add(ctx, r, w, n); err != nil {
				return nil, err
			}
		}
	}
	x.Limitations = inventory.Limitations
	return x, nil
}

func (x *Extraction) add(ctx context.Context, r *Root, w *Writer, n *node) error {
	for _, p := range n.problems {
		if p.Reason == missingCompanion {
			return &EntryError{p}
		}
		x.Skipped = append(x.Skipped, Skipped(p))
	}
	switch sound := n.sha256 != "" && (n.observed == "" || r.options.Policy == RecordAndContinue); {
	case n.entry.Kind == container.Symlink:
		x.Skipped = append(x.Skipped, Skipped{n.path, "symlink", "it is a link to " + n.entry.Link})
	case n.entry.Kind == container.Special:
		x.Skipped = append(x.Skipped, Skipped{n.path, "special", "it is a device, pipe or socket"})
	case !sound && n.written != "":
		return w.root.Remove(n.written)
	case sound && n.sameAs != nil:
		if err := r.copyShared(ctx, w, n); err != nil {
			return err
		}
	}
	if n.written != "" {
		x.Files = append(x.Files, Extracted{artifactID(n.sha256), n.size, true, n.path, n.written, n.sha256})
	}
	return nil
}

// copyShared writes an entry whose content was read under another name.
func (r *Root) copyShared(ctx context.Context, w *Writer, n *node) (err error) {
	var from io.Reader
	switch holder := n.sameAs; {
	case holder.parent == nil:
		from = io.NewSectionReader(r.content, 0, r.Size)
	case holder.written != "" && (holder.observed == "" || r.options.Policy == RecordAndContinue):
		file, err := w.root.Open(holder.written)
		if err != nil {
			return err
		}
		defer file.Close()
		from = file
	default:
		member, err := Open(ctx, r.Path+Separator+holder.path, r.options)
		if err != nil {
			return err
		}
		defer member.Close()
		from = member.content
	}
	file, written, err := w.Create(n.path, n.entry.Executable)
	if err != nil {
		return err
	}
	n.written = written
	return errors.Join(copyUpTo(ctx, file, from, n.size), file.Close())
}
