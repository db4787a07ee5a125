package javascript

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"rea/internal/javascript/graph"
	"rea/internal/javascript/source"
	"rea/internal/javascript/syntax"
)

func observed(at *graph.Location) graph.Support {
	return graph.Support{Confidence: graph.Observed, Location: at}
}

func startOf(name string) *graph.Location { return &graph.Location{Path: name, Line: 1, Column: 1} }

func locate(name string, lines *syntax.Lines, offset int32) *graph.Location {
	line, column := lines.Position(offset)
	return &graph.Location{Path: name, Line: line, Column: column}
}

func (a *analysis) addPackages() {
	for _, dir := range slices.Sorted(maps.Keys(a.index.Manifests)) {
		m, manifest := a.index.Manifests[dir], path.Join(dir, "package.json")
		if m.Name == "" && dir != "." {
			continue
		}
		properties := graph.Props("name", m.Name, "version", m.Version, "main", m.Main, "type", m.Type)
		if len(m.Dependencies) > 0 {
			properties = properties.With("dependencies", m.Dependencies)
		}
		id := a.builder.Node(graph.Package, dir, graph.Observation{Label: cmp.Or(m.Name, dir), Properties: properties, Evidence: observed(startOf(manifest))})
		if dir == "." {
			a.builder.Root(id)
		} else if parent := a.index.Package(dir); parent != "" {
			a.builder.Join(graph.NodeID(graph.Package, parent), graph.Contains, id)
		} else {
			a.builder.Root(id)
		}
	}
}

// addFile adds the node of a file, in its package.
func (a *analysis) addFile(kind, name string, properties graph.Properties) string {
	id := a.builder.Node(kind, name, graph.Observation{Label: name, Properties: properties, Evidence: observed(startOf(name))})
	if dir := a.index.Package(name); dir != "" {
		a.builder.Join(graph.NodeID(graph.Package, dir), graph.Contains, id)
	} else {
		a.builder.Root(id)
	}
	a.files[name] = id
	return id
}

func (a *analysis) addScripts() {
	first := graph.FunctionID(1)
	for _, s := range a.scripts {
		kind, layout := graph.Asset, s.Layout
		properties := graph.Props("bytes", s.size, "sha256", s.digest, "format", s.format(), "bundler", layout.Bundler)
		if len(layout.Chunks) > 0 {
			kind, properties = graph.Chunk, properties.With("chunk_ids", layout.Chunks)
		}
		s.nodes = []string{a.addFile(kind, s.Path, properties)}
		a.addBundledModules(s)
		for i := range s.outline.Modules {
			code := &s.outline.Modules[i]
			code.NodeID, code.First = s.nodes[i], first
			first += graph.FunctionID(len(code.Functions))
		}
	}
	for _, s := range a.failed {
		a.addFile(graph.Asset, s.Path, graph.Props("bytes", s.size, "sha256", s.digest, "unparsed", s.problems[0].Reason))
	}
}

func (s *script) format() string {
	switch {
	case s.Data:
		return "json"
	case source.IsPage(s.Path):
		return "inline"
	case s.Tree.Module:
		return "esm"
	case slices.ContainsFunc(s.Tree.Nodes, func(n syntax.Node) bool {
		return n.Kind == syntax.Global && slices.Contains([]string{"require", "module", "exports"}, s.Tree.Strings[n.Value])
	}):
		return "commonjs"
	}
	return "script"
}

func (a *analysis) addBundledModules(s *script) {
	taken := map[string]int{}
	for _, m := range s.Layout.Modules {
		key := s.Path + "#" + m.ID
		if taken[key]++; taken[key] > 1 {
			key += "~" + strconv.Itoa(taken[key])
		}
		id := a.builder.Node(graph.Module, key, graph.Observation{
			Label:      key,
			Properties: graph.Props("bundler", m.Bundler, "module_id", m.ID, "source_name", m.Name, "bytes", m.End-m.Start+1),
			Evidence:   observed(locate(s.Path, s.lines, m.Start)),
		})
		a.builder.Join(s.nodes[0], graph.Contains, id)
		s.nodes = append(s.nodes, id)
	}
}

func (a *analysis) addPages() {
	for _, p := range a.pages {
		inline, hasCode := a.files[p.path]
		id := a.addFile(graph.Page, p.path, graph.Props("fingerprint", p.fingerprint))
		if hasCode {
			a.builder.Join(id, graph.Loads, inline)
		}
		for i, element := range p.Scripts {
			at := locate(p.path, p.lines, element.Offset)
			target := a.files[p.scripts[i]]
			if target == "" {
				target = a.addAbsentScript(element.Source, at)
			}
			a.builder.Edge(graph.Edge{Source: id, Relation: graph.Loads, Target: target, Evidence: observed(at)})
		}
	}
}

func (a *analysis) addAbsentScript(url string, at *graph.Location) string {
	url = graph.Shorten(url, 500)
	if strings.HasPrefix(url, "http") || strings.HasPrefix(url, "//") {
		return a.builder.Node(graph.Endpoint, "GET "+url, graph.Observation{Label: "GET " + url, Properties: graph.Props("method", "GET", "url", url), Evidence: observed(at)})
	}
	label := "script " + url + ", which is not in the application"
	return a.builder.Node(graph.Unknown, label, graph.Observation{Label: label, Properties: graph.Props("category", "missing file"), Evidence: observed(at)})
}

func (a *analysis) addAddons() {
	for _, f := range a.tree.Files {
		if !strings.HasSuffix(f.Path, ".node") {
			continue
		}
		digest, err := a.tree.Digest(f.Path)
		if err != nil {
			a.problems, digest = append(a.problems, source.Unreadable(f.Path, err)), ""
		}
		a.addFile(graph.Addon, f.Path, graph.Props("bytes", f.Size, "sha256", digest))
	}
}

func (a *analysis) addSourceMaps() {
	sources := map[string]string{} // the digest that each path was first seen with
	for _, name := range slices.Sorted(maps.Keys(a.maps)) {
		m := a.maps[name]
		if m.err != nil {
			a.problems = append(a.problems, source.BadMap(name, m.err))
			continue
		}
		id := a.addFile(graph.SourceMap, name, graph.Props("sources", len(m.Sources)))
		for i, s := range m.Sources {
			label, digest := graph.Shorten(s.Path(), 500), m.digests[i]
			key := label
			if first, taken := sources[key]; !taken {
				sources[key] = digest
			} else if first != digest && digest != "" {
				key += "~" + digest[:8]
			}
			properties := graph.Props("source_map", name, "source_index", i, "has_content", digest != "", "text_sha256", digest, "bytes", m.sizes[i])
			a.builder.Join(id, graph.Contains, a.builder.Node(graph.SourceModule, key, graph.Observation{Label: label, Properties: properties, Evidence: observed(startOf(name))}))
		}
	}
	for _, s := range slices.Concat(a.scripts, a.failed) {
		if target := a.files[s.mapName]; target != "" {
			a.builder.Join(a.files[s.Path], graph.MapsTo, target)
		}
	}
}

// original gives a location as its script's source map does, or nil.
func (a *analysis) original(s *script, at *graph.Location) *graph.Location {
	m := a.maps[s.mapName]
	if m == nil || m.err != nil {
		return nil
	}
	segment, ok := m.segments().Find(at.Line-1, at.Column-1)
	if !ok {
		return nil
	}
	return &graph.Location{Path: m.Sources[segment.Source].Path(), Line: int(segment.OriginalLine) + 1, Column: int(segment.OriginalColumn) + 1}
}
