package javascript

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	resyntax "regexp/syntax"

	"rea/internal/artifact"
	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/files"
	"rea/internal/javascript/source"
	"rea/internal/tool"
)

// Input names an application by its path, or by its analysis.
type Input struct {
	InputPath   string           `json:"input_path,omitzero" doc:"The application, as analyze_javascript_application takes it. Give this or application."`
	Application *evidence.Source `json:"application,omitzero" doc:"Its analysis, whose files must still be where they were."`
	Policy
}

// open also returns the analysis, if one was given.
func (in Input) open(ctx context.Context, call *define.Call) (o *opened, app *application, err error) {
	path := in.InputPath
	if in.Application != nil {
		if app, err = use(ctx, call, *in.Application); err != nil {
			return nil, nil, err
		}
		// The digest below tells whether these are the files that were analysed, mismatches and all.
		if in.IntegrityPolicy = string(artifact.RecordAndContinue); path == "" {
			path = app.InputPath
		}
	}
	if path == "" {
		return nil, nil, tool.BadArgument("input_path", "Give input_path, or Evidence from "+Analyze+" as application.", "no application is named")
	}
	if o, err = open(ctx, call, path, in.Policy); err != nil {
		return nil, nil, err
	}
	if app != nil && app.RootSHA256 != o.Inventory.Manifest.RootSHA256 {
		return nil, nil, errors.Join(tool.Errorf(tool.ArtifactChanged, "Analyse it again, or give only input_path.", "%s is not what was analysed", o.Path), o.Close())
	}
	call.Limits(o.gaps()...)
	return o, app, nil
}

// SearchArguments are the arguments of search_javascript_source.
type SearchArguments struct {
	Input
	Pattern       string `json:"pattern" min:"1" doc:"The text or expression to find."`
	Mode          string `json:"mode,omitzero" enum:"literal,regex" default:"literal" doc:"regex is RE2."`
	CaseSensitive bool   `json:"case_sensitive,omitzero" doc:"Tell upper case from lower."`
	PathContains  string `json:"path_contains,omitzero" doc:"Search only the files whose path holds this text."`
	Originals     bool   `json:"original_sources,omitzero" doc:"Search the sources inside source maps, not the shipped files."`
	tool.Paging
}

func searchSource() *define.Tool {
	return define.Evidence(tool.Spec{
		Name:        "search_javascript_source",
		Description: "Search the scripts, pages and JSON of an application for text or a regular expression. Each hit has a line and column, which read_javascript_source takes, and a short excerpt even of minified code.",
	}, func(ctx context.Context, call *define.Call, in SearchArguments) (page tool.Page[source.Hit], err error) {
		o, _, err := in.open(ctx, call)
		if err != nil {
			return page, err
		}
		defer o.Close()
		hits, problems, err := o.tree.Search(ctx, source.Search{Pattern: in.Pattern, Regexp: in.Mode == "regex", CaseSensitive: in.CaseSensitive, Under: in.PathContains, Originals: in.Originals})
		if _, bad := errors.AsType[*resyntax.Error](err); bad {
			return page, tool.BadArgument("pattern", "Use RE2 syntax, or mode=literal.", "%.300v", err)
		}
		if noteProblems(call, problems); len(hits) >= source.MaxHits {
			call.Limit("The search stopped at %d hits.", source.MaxHits)
		}
		return tool.PageOf(in.Paging, hits), err
	})
}

// RecoverArguments are the arguments of recover_javascript_sources.
type RecoverArguments struct {
	Input
	OutputPath string `json:"output_path,omitzero" doc:"A folder to make; it must not exist. Without it, a fresh temporary one."`
	define.Detail
}

// Recovery is the result of recover_javascript_sources.
type Recovery struct {
	OutputRoot     string             `json:"output_root"`
	Counts         map[string]int     `json:"counts" doc:"Files written, by origin."`
	WithoutContent int                `json:"sources_without_content"`
	Files          []source.Recovered `json:"files"`
	Problems       []source.Problem   `json:"problems"`
}

func recoverSources() *define.Tool {
	return define.Evidence(tool.Spec{
		Name:        "recover_javascript_sources",
		Description: "Write an application's source tree into a fresh folder: under sources/ the originals that its source maps hold, and under modules/ every other script, formatted, with a file for each module of a bundle.",
		Effects:     tool.Effects{WritesFilesystem: true, Accumulates: true},
	}, func(ctx context.Context, call *define.Call, in RecoverArguments) (*Recovery, error) {
		o, _, err := in.open(ctx, call)
		if err != nil {
			return nil, err
		}
		defer o.Close()
		w, err := newWriter(in.OutputPath)
		if err != nil {
			return nil, err
		}
		r, err := o.tree.Recover(ctx, func(name, text string) (string, error) {
			tool.Report(ctx, "writing %s", name)
			return w.WriteFile(name, []byte(text))
		})
		if err == nil && len(r.Files) == 0 && len(r.Problems) == 0 && r.WithoutContent == 0 {
			err = notAnApplication(o.Path, "it holds no script or source map")
		}
		if err != nil {
			return nil, errors.Join(explain(call, err), w.Discard())
		}
		out := &Recovery{w.Dir, map[string]int{}, r.WithoutContent, r.Files, r.Problems}
		for _, f := range r.Files {
			out.Counts[f.Origin]++
		}
		if noteProblems(call, r.Problems); r.WithoutContent > 0 {
			call.Limit("Source maps name %d sources without holding their text. Those were not fetched.", r.WithoutContent)
		}
		return out, w.Close()
	})
}

func newWriter(dir string) (w *artifact.Writer, err error) {
	if dir != "" {
		if dir, err = files.Abs(dir); err != nil {
			return nil, err
		}
	}
	if w, err = artifact.NewWriter(dir); errors.Is(err, fs.ErrExist) {
		return nil, tool.BadArgument("output_path", "Name a folder that does not exist yet.", "%s exists already", dir)
	} else if err != nil {
		return nil, fmt.Errorf("making the output folder: %w", err)
	}
	return w, nil
}
