// Package javascript analyses a JavaScript or Electron application without
// running it. It parses the files in parallel, evaluates them abstractly
// (package flow), and puts what was found into a graph (package graph).
package javascript

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rea/internal/javascript/flow"
	"rea/internal/javascript/graph"
	"rea/internal/javascript/resolve"
	"rea/internal/javascript/source"
	"rea/internal/javascript/surface"
)

// MaxCodeBytes bounds the scripts of one application together.
const MaxCodeBytes = 1 << 30

// Options adjust an analysis.
type Options struct {
	// Only restricts the code that is parsed to these files and folders.
	Only []string
	// Fuses are those of the Electron executable that the application is installed with.
	Fuses *Fuses
	// Limitations are what the caller knows to be missing. They make the coverage partial.
	Limitations []string
	// Progress may be nil. It is called from several goroutines.
	Progress func(phase string, done, total int)
}

// Result is an analysed application.
type Result struct {
	Graph       *graph.Graph     `json:"graph"`
	Semantic    *graph.Semantic  `json:"semantic_graph"`
	Summary     Counts           `json:"summary"`
	Statistics  Statistics       `json:"statistics"`
	Problems    []source.Problem `json:"problems"`
	Limitations []string         `json:"limitations"`
}

// Statistics measure the application.
type Statistics struct {
	Files          int   `json:"files"`
	ParsedFiles    int   `json:"parsed_files"`
	ParsedBytes    int64 `json:"parsed_bytes"`
	Modules        int   `json:"modules"`
	BundledModules int   `json:"bundled_modules"`
	Functions      int   `json:"functions"`
	Nodes          int   `json:"nodes"`
	Edges          int   `json:"edges"`
}

// analysis is the state of one run.
type analysis struct {
	tree    *source.Tree
	options Options
	index   *resolve.Index

	scripts  []*script // those that parsed, as the machine numbers them
	failed   []*script
	pages    []*page
	maps     map[string]*sourceMap
	problems []source.Problem

	machine *flow.Machine
	watcher *surface.Watcher

	builder graph.Builder
	files   map[string]string // node ids, by path
	things  map[*surface.Thing]string
	code    []graph.Code
	roles   *roles
}

// Analyze analyses the files of a tree.
func Analyze(ctx context.Context, tree *source.Tree, options Options) (*Result, error) {
	if options.Progress == nil {
		options.Progress = func(string, int, int) {}
	}
	a := &analysis{
		tree: tree, options: options, index: resolve.NewIndex(tree.Paths()), problems: slices.Clone(tree.Problems),
		maps: map[string]*sourceMap{}, files: map[string]string{}, things: map[*surface.Thing]string{},
	}
	a.index.Links = tree.Links
	if err := a.load(ctx); err != nil {
		return nil, err
	}
	options.Progress("following the code", 0, 0)
	if err := a.evaluate(ctx); err != nil {
		return nil, err
	}
	options.Progress("building the graph", 0, 0)
	a.addPackages()
	a.addScripts()
	a.addPages()
	a.addAddons()
	a.addSourceMaps()
	a.addFindings()
	a.addRoles()
	a.addCalls()
	a.addExports()
	return a.result(), ctx.Err()
}

func (a *analysis) evaluate(ctx context.Context) error {
	files := make([]flow.File, len(a.scripts))
	for i, s := range a.scripts {
		files[i] = s.File
	}
	a.watcher = surface.New(files, a.index)
	a.machine = flow.New(ctx, files, a.watcher)
	a.watcher.Watch(a.machine)
	err := a.machine.Run(a.order())
	for _, fault := range a.machine.Faults {
		at := a.location(fault.At)
		a.problems = append(a.problems, source.Problem{Path: at.Path, Reason: "fault", Detail: "evaluation failed near here: " + fault.Cause, Line: at.Line, Column: at.Column})
	}
	return err
}

// order puts first the entry point, then the files that expose APIs to pages,
// then the scripts of pages in the order that they run.
func (a *analysis) order() []int32 {
	var order []int32
	add := func(s *script) {
		if s != nil && s.Tree != nil {
			order = append(order, s.number)
		}
	}
	byPath := map[string]*script{}
	for _, s := range a.scripts {
		byPath[s.Path] = s
	}
	if a.index.Manifests["."] != nil {
		add(byPath[a.index.Entry(".")])
	}
	for _, s := range a.scripts {
		if slices.Contains(s.Tree.Strings, "exposeInMainWorld") {
			add(s)
		}
	}
	for _, p := range a.pages {
		for _, loaded := range p.scripts {
			add(byPath[loaded])
		}
	}
	for _, dependencies := range [...]bool{false, true} {
		for _, s := range a.scripts {
			if graph.IsDependency(s.Path) == dependencies {
				add(s)
			}
		}
	}
	return order
}

func (a *analysis) selected(name string) bool {
	return len(a.options.Only) == 0 || slices.ContainsFunc(a.options.Only, func(only string) bool { return source.Under(name, only) })
}

func (a *analysis) result() *Result {
	slices.SortStableFunc(a.problems, func(x, y source.Problem) int { return strings.Compare(x.Path, y.Path) })
	r := &Result{Semantic: &graph.Semantic{Schema: graph.SemanticSchema, Modules: a.code}, Problems: a.problems}
	gaps := a.gaps()
	r.Limitations = append(gaps, "The code was not run. What it computes at run time is recorded as unknown, with {} for an unknown part of a string.")
	r.Graph = a.builder.Finish(len(gaps) == 0, r.Limitations)
	r.Summary = count(r.Graph)
	r.Statistics = Statistics{Files: len(a.tree.Files), ParsedFiles: len(a.scripts), Modules: len(a.code), Nodes: len(r.Graph.Nodes), Edges: len(r.Graph.Edges)}
	for _, s := range a.scripts {
		r.Statistics.ParsedBytes += int64(s.size)
		r.Statistics.BundledModules += len(s.Layout.Modules)
		r.Statistics.Functions += len(s.Tree.Funcs) - 1
	}
	return r
}

// gaps words what the analysis left out.
func (a *analysis) gaps() []string {
	gaps := slices.Clone(a.options.Limitations)
	if len(a.options.Only) > 0 {
		gaps = append(gaps, "Only the code under "+graph.Shorten(strings.Join(a.options.Only, ", "), 200)+" was analysed.")
	}
	for _, kind := range [...][2]string{
		{"syntax", "that could not be parsed"}, {"too-deep", "nested too deeply to be parsed"}, {"too-large", "too large to be read"},
		{"unreadable", "that could not be read"}, {"source-map", "with a source map that was not read"}, {"link", "that are links, which are not followed"},
		{"fault", "that were analysed in part, through a fault in rea"}, {"opaque", "holding code that is not JavaScript text"},
	} {
		var paths []string
		for _, p := range a.problems {
			if p.Reason == kind[0] {
				paths = append(paths, p.Path)
			}
		}
		if len(paths) > 0 {
			gaps = append(gaps, fmt.Sprintf("Files %s: %d, such as %s. The problems list has each.", kind[1], len(paths), graph.Shorten(paths[0], 120)))
		}
	}
	if n := a.machine.Starved; n > 0 {
		gaps = append(gaps, fmt.Sprintf("The budget of evaluation left %d calls of wrappers unfollowed, so names that they pass on may be missing.", n))
	}
	if a.watcher.Overflowed {
		gaps = append(gaps, "The application has more than a million findings; the rest are left out.")
	}
	return gaps
}
