package javascript

import (
	"path"
	"slices"
	"strings"

	"rea/internal/javascript/graph"
	"rea/internal/javascript/surface"
)

// roles collects which file starts which of Electron's processes.
type roles struct {
	starts   []start
	electron bool
	imported map[string]bool // files that another file imports
	windows  []start         // files that make windows or handle IPC, should there be no manifest
	exposers []start
}

type start struct {
	kind, path string
	support    graph.Support
}

func newRoles() *roles { return &roles{imported: map[string]bool{}} }

// processOf says what runs a file that is loaded in some way, or returns "".
func processOf(method string) string {
	switch method {
	case "preload":
		return graph.Preload
	case "page":
		return graph.Renderer
	case "utility":
		return graph.Utility
	case "worker":
		return graph.Worker
	}
	return ""
}

func (r *roles) note(l *surface.Link, e graph.Edge, from *script) {
	if l.To == nil {
		return
	}
	guess := graph.Support{Confidence: graph.Inferred, Location: e.Evidence.Location}
	switch {
	case l.To.Kind == graph.External && strings.HasPrefix(l.To.Key+"/", "electron/") && !graph.IsDependency(from.Path):
		r.electron = true
	case l.To.Kind == surface.File && l.Relation == graph.Imports:
		r.imported[l.To.Key] = true
	case l.To.Kind == surface.File && processOf(l.Method) != "":
		r.starts = append(r.starts, start{processOf(l.Method), l.To.Key, e.Evidence})
	case graph.IsDependency(from.Path):
	case l.To.Kind == graph.Window:
		r.windows = append(r.windows, start{graph.Main, from.Path, guess})
	case l.To.Kind == graph.API && l.Relation == graph.Exposes:
		r.exposers = append(r.exposers, start{graph.Preload, from.Path, guess})
	}
}

// addRoles marks the entry points, and adds a node for each process that starts at one.
func (a *analysis) addRoles() {
	r := a.roles
	a.addEntryPoints()
	if main := a.mainEntry(); main != "" && (r.electron || len(r.windows) > 0 || a.options.Fuses != nil) {
		r.starts = slices.Insert(r.starts, 0, start{graph.Main, main, observed(startOf("package.json"))})
	} else {
		r.starts = append(r.starts, r.windows...)
	}
	for _, s := range r.exposers {
		if !r.imported[s.path] && s.path != a.mainEntry() {
			r.starts = append(r.starts, s)
		}
	}
	for _, s := range r.starts {
		if file := a.files[s.path]; file != "" {
			id := a.builder.Node(s.kind, s.path, graph.Observation{Label: s.path, Evidence: s.support})
			a.builder.Join(id, graph.Loads, file)
			a.builder.Set(file, "role", strings.TrimPrefix(s.kind, "electron-"))
		}
	}
	if f := a.options.Fuses; f != nil {
		var properties graph.Properties
		for _, fuse := range f.Fuses {
			properties = properties.With(fuse.Name, fuse.State)
		}
		a.builder.Root(a.builder.Node(graph.Fuses, "fuses", graph.Observation{
			Label: f.Executable, Properties: properties, Evidence: observed(&graph.Location{Path: f.Executable, Line: 1, Column: int(f.Offset) + 1}),
		}))
	}
}

func (a *analysis) mainEntry() string {
	if a.index.Manifests["."] == nil {
		return ""
	}
	return a.index.Entry(".")
}

// addEntryPoints joins each package to the files that it starts at.
func (a *analysis) addEntryPoints() {
	for _, f := range a.tree.Files {
		dir := path.Dir(f.Path)
		manifest, id := a.index.Manifests[dir], graph.NodeID(graph.Package, dir)
		if path.Base(f.Path) != "package.json" || manifest == nil || !a.builder.Has(id) {
			continue
		}
		add := func(file, how string) {
			if target := a.files[file]; target != "" {
				a.builder.Edge(graph.Edge{Source: id, Relation: graph.Loads, Target: target, Properties: graph.Props("method", how), Evidence: observed(startOf(f.Path))})
			}
		}
		add(a.index.Entry(dir), "main")
		for _, bin := range manifest.Bins {
			add(a.index.FileOrFolder(path.Join(dir, bin)), "bin")
		}
	}
}
