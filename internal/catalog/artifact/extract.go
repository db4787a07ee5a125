package artifact

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"rea/internal/artifact"
	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/files"
	"rea/internal/tool"
)

// ExtractArguments are the arguments of extract_artifact.
type ExtractArguments struct {
	Input
	LogicalPaths []string `json:"logical_paths,omitzero" doc:"Only these files, folders or nested containers, as the inventory names them. Default: all."`
	Nested       bool     `json:"nested,omitzero" doc:"Also write the entries of each nested container, in a folder NAME! beside it."`
	OutputRoot   string   `json:"output_root,omitzero" doc:"The folder to make, which must not exist. Default: a fresh temporary one."`
	define.Detail
}

// Extraction is the result of extract_artifact.
type Extraction struct {
	Manifest           artifact.Manifest        `json:"manifest"`
	ExtractionManifest ExtractionManifest       `json:"extraction_manifest"`
	OutputRoot         string                   `json:"output_root"`
	Artifacts          []artifact.Extracted     `json:"artifacts"`
	Skipped            []artifact.Skipped       `json:"skipped"`
	Contained          bool                     `json:"containment_verified"`
	Cleanup            string                   `json:"cleanup"`
	Contradictions     []artifact.Contradiction `json:"integrity_contradictions"`
	Limitations        []string                 `json:"limitations"`
}

// ExtractionManifest identifies what was written, wherever that was.
type ExtractionManifest struct {
	ID      string `json:"extraction_id"`
	Files   int    `json:"files"`
	Bytes   int64  `json:"bytes"`
	Renamed int    `json:"renamed"`
}

func extractArtifact() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "extract_artifact", Core: true, Needs: tool.MayUseTarget, Effects: tool.Effects{WritesFilesystem: true, Accumulates: true},
		Description: "Write the regular files of a folder, archive or package into a fresh folder, and never outside it. Links are reported, not made; entries whose names collide are all kept. " +
			"Not needed to analyse a member: open_binary takes app.zip!/lib/core.so.",
	}, func(ctx context.Context, call *define.Call, in ExtractArguments) (*Extraction, error) {
		var w *artifact.Writer
		var x *artifact.Extraction
		err := in.read(ctx, call, func(root *artifact.Root) (_ artifact.Manifest, err error) {
			if w, err = newWriter(in.OutputRoot); err != nil {
				return artifact.Manifest{}, err
			}
			if x, err = root.Extract(ctx, w, in.selection()); err != nil {
				return artifact.Manifest{}, err
			}
			return x.Manifest, nil
		})
		if err != nil {
			return nil, discard(w, err)
		}
		result, err := describe(call, x, w.Dir)
		return result, errors.Join(err, w.Close())
	})
}

func (in ExtractArguments) selection() artifact.Selection {
	paths := slices.Clone(in.LogicalPaths)
	for i, p := range paths {
		paths[i] = strings.Trim(strings.TrimPrefix(p, "./"), "/")
	}
	return artifact.Selection{Paths: paths, Nested: in.Nested}
}

func newWriter(dir string) (w *artifact.Writer, err error) {
	if dir != "" {
		if dir, err = files.Abs(dir); err != nil {
			return nil, err
		}
	}
	if w, err = artifact.NewWriter(dir); errors.Is(err, fs.ErrExist) {
		err = tool.BadArgument("output_root", "Name a folder that does not exist yet.", "%s exists, and extraction replaces nothing", dir)
	}
	return w, err
}

// discard removes what a failed extraction wrote.
func discard(w *artifact.Writer, cause error) error {
	if w == nil {
		return cause
	}
	if err := w.Discard(); err != nil {
		return tool.Errorf(tool.CleanupIncomplete, "Remove the folder that the message names.", "%v; and its folder could not be removed: %v", cause, err)
	}
	return cause
}

func describe(call *define.Call, x *artifact.Extraction, dir string) (*Extraction, error) {
	digest, err := evidence.Hash(x.Files)
	written := ExtractionManifest{ID: "aex_" + digest, Files: len(x.Files)}
	for _, file := range x.Files {
		if written.Bytes += file.BytesWritten; file.RelativePath != file.LogicalPath {
			written.Renamed++
		}
	}
	call.Limits(x.Limitations...)
	if written.Renamed > 0 {
		call.Limit("Files whose names collide or do not suit this system (%d) were written under others; see relative_path.", written.Renamed)
	}
	if len(x.Skipped) > 0 {
		call.Limit("Links, devices and what could not be read (%d) were not written; see skipped.", len(x.Skipped))
	}
	return &Extraction{
		Manifest: x.Manifest, ExtractionManifest: written, OutputRoot: dir, Artifacts: x.Files, Skipped: x.Skipped,
		Contained: true, Cleanup: "the caller removes output_root", Contradictions: x.Contradictions, Limitations: call.Record.Limitations,
	}, err
}
