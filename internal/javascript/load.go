package javascript

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"rea/internal/javascript/bundle"
	"rea/internal/javascript/flow"
	"rea/internal/javascript/graph"
	"rea/internal/javascript/markup"
	"rea/internal/javascript/outline"
	"rea/internal/javascript/resolve"
	"rea/internal/javascript/source"
	"rea/internal/javascript/sourcemap"
	"rea/internal/javascript/syntax"
)

const (
	// parseWindow bounds the bytes being parsed at once: the parser needs
	// some fifty times a file's size while it works.
	parseWindow = 16 << 20
	// maxDataBytes bounds a JSON file whose values are followed.
	maxDataBytes = 1 << 20
)

// script is a file of code, or the inline scripts of a page.
type script struct {
	flow.File
	number   int32
	size     int
	digest   string
	lines    *syntax.Lines
	outline  *outline.File
	mapName  string
	inline   *sourceMap
	nodes    []string // the id of each module of the outline
	problems []source.Problem
}

type page struct {
	*markup.Page
	path, fingerprint string
	lines             *syntax.Lines
	scripts           []string // the file of each of Page.Scripts, or ""
	code              *script
	problem           *source.Problem
}

// sourceMap is a map without the text of its sources.
type sourceMap struct {
	*sourcemap.Map
	digests  []string // of each source's text; "" if it has none
	sizes    []int
	segments func() sourcemap.Segments
	err      error
}

// inParallel does work for each file, the largest first.
func (a *analysis) inParallel(ctx context.Context, phase string, names []string, work func(i int)) error {
	size := func(i int) int64 { f, _ := a.tree.Find(names[i]); return f.Size }
	order := make([]int, len(names))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(size(j), size(i)) })
	group, ctx := errgroup.WithContext(ctx)
	window := semaphore.NewWeighted(parseWindow)
	var next, done atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() (err error) {
			i := 0
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("reading %s failed unexpectedly: %v", names[i], cause)
				}
			}()
			for n := next.Add(1) - 1; int(n) < len(order); n = next.Add(1) - 1 {
				i = order[n]
				weight := min(size(i), parseWindow)
				if err := window.Acquire(ctx, weight); err != nil {
					return err
				}
				work(i)
				window.Release(weight)
				a.options.Progress(phase, int(done.Add(1)), len(names))
			}
			return nil
		})
	}
	return group.Wait()
}

func (a *analysis) load(ctx context.Context) error {
	a.loadManifests()
	scripts, pages, err := a.classify()
	if err != nil {
		return err
	}
	if err := a.loadScripts(ctx, scripts, a.readScript); err != nil {
		return err
	}
	if err := a.loadScripts(ctx, a.importedData(), a.readData); err != nil {
		return err
	}
	a.pages = make([]*page, len(pages))
	if err := a.inParallel(ctx, "reading pages", pages, func(i int) { a.pages[i] = a.readPage(pages[i]) }); err != nil {
		return err
	}
	a.linkPages()
	return a.loadMaps(ctx)
}

func (a *analysis) loadManifests() {
	for _, f := range a.tree.Files {
		if path.Base(f.Path) != "package.json" {
			continue
		}
		text, _, err := a.tree.Read(f.Path)
		if err != nil {
			a.problems = append(a.problems, source.Unreadable(f.Path, err))
		} else if manifest, err := resolve.ParseManifest([]byte(text)); err != nil {
			a.problems = append(a.problems, source.Problem{Path: f.Path, Reason: "syntax", Detail: graph.Shorten(err.Error(), 240)})
		} else {
			a.index.Manifests[path.Dir(f.Path)] = manifest
		}
	}
}

func (a *analysis) classify() (scripts, pages []string, err error) {
	entries := map[string]bool{}
	for dir, manifest := range a.index.Manifests {
		for _, entry := range append([]string{manifest.Main}, manifest.Bins...) {
			entries[path.Join(dir, entry)] = path.Ext(entry) == ""
		}
	}
	total := int64(0)
	for _, f := range a.tree.Files {
		switch ext := path.Ext(f.Path); {
		case !a.selected(f.Path):
		case a.tree.IsScript(f.Path), entries[f.Path] && a.runsWithNode(f.Path):
			scripts = append(scripts, f.Path)
			if f.Size <= source.MaxFileBytes {
				total += f.Size
			}
		case source.IsPage(f.Path):
			pages = append(pages, f.Path)
		case ext == ".jsc":
			a.problems = append(a.problems, source.Problem{Path: f.Path, Reason: "opaque", Detail: "V8 bytecode is not analysed"})
		case ext == ".asar":
			a.problems = append(a.problems, source.Problem{Path: f.Path, Reason: "opaque", Detail: "this archive was not opened; analyse it by its own path"})
		}
	}
	if total > MaxCodeBytes {
		return nil, nil, &source.LimitError{What: "bytes of code", Limit: MaxCodeBytes}
	}
	return scripts, pages, nil
}

func (a *analysis) runsWithNode(name string) bool {
	file, err := a.tree.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 64)
	n, _ := file.Read(start)
	line, _, _ := strings.Cut(string(start[:n]), "\n")
	return strings.HasPrefix(line, "#!") && strings.Contains(line, "node")
}

func (a *analysis) loadScripts(ctx context.Context, names []string, read func(string) *script) error {
	loaded := make([]*script, len(names))
	if err := a.inParallel(ctx, "parsing", names, func(i int) { loaded[i] = read(names[i]) }); err != nil {
		return err
	}
	for _, s := range loaded {
		a.keep(s)
	}
	return nil
}

func (a *analysis) keep(s *script) {
	a.problems = append(a.problems, s.problems...)
	if s.Tree == nil {
		a.failed = append(a.failed, s)
		return
	}
	s.number = int32(len(a.scripts))
	a.scripts = append(a.scripts, s)
}

func (a *analysis) read(name string) (*script, string, bool) {
	text, digest, err := a.tree.Read(name)
	s := &script{File: flow.File{Path: name}, size: len(text), digest: digest}
	if err != nil {
		s.problems = append(s.problems, source.Unreadable(name, err))
	}
	return s, text, err == nil
}

func (a *analysis) readScript(name string) *script {
	s, text, ok := a.read(name)
	if !ok {
		return s
	}
	reference := ""
	if s.parse(text, text, 0) {
		reference = s.Tree.SourceMapURL
		s.Tree.SourceMapURL = ""
	} else {
		reference = source.MapComment(text)
	}
	var inline []byte
	var problem *source.Problem
	if s.mapName, inline, problem = a.tree.MapOf(name, reference); problem != nil {
		s.problems = append(s.problems, *problem)
	}
	if strings.HasSuffix(s.mapName, source.InlineSuffix) {
		s.inline = summarizeMap(sourcemap.Parse(inline))
	}
	return s
}

// readData reads JSON as the expression that it is.
func (a *analysis) readData(name string) *script {
	s, text, ok := a.read(name)
	if s.Data = true; ok {
		s.parse("("+text+"\n)", text, 1)
	}
	return s
}

// parse reads code, which is the file's text after shift bytes of its own.
func (s *script) parse(code, text string, shift int32) bool {
	defer func() {
		if cause := recover(); cause != nil {
			s.Tree, s.problems = nil, append(s.problems, source.Problem{Path: s.Path, Reason: "fault", Detail: fmt.Sprint(cause)})
		}
	}()
	tree, err := syntax.Parse(s.Path, code)
	if failure, ok := errors.AsType[*syntax.Error](err); ok {
		problem := source.Problem{Path: s.Path, Reason: "syntax", Detail: failure.Message, Line: failure.Line, Column: failure.Column}
		if failure.TooDeep {
			problem.Reason = "too-deep"
		}
		s.problems = append(s.problems, problem)
		return false
	}
	for i := 0; shift > 0 && i < len(tree.Nodes); i++ {
		tree.Nodes[i].Pos = max(0, tree.Nodes[i].Pos-shift)
	}
	s.Tree, s.Layout, s.lines = tree, bundle.Find(tree, code), syntax.NewLines(text)
	s.outline = outline.New(s.Path, tree, s.Layout, s.lines)
	return true
}

// importedData lists the JSON files that code imports.
func (a *analysis) importedData() []string {
	var names []string
	for _, s := range a.scripts {
		t := s.Tree
		for n := range syntax.ID(len(t.Nodes) - 2) {
			specifier := ""
			if t.Kind(n) == syntax.ImportFrom {
				specifier = t.Text(n)
			} else if t.Kind(n) == syntax.Call && t.Kind(n+1) == syntax.Global && t.Kind(n+2) == syntax.String && t.Text(n+1) == "require" {
				specifier = t.Text(n + 2)
			} else {
				continue
			}
			name := a.index.Module(s.Path, specifier, t.Kind(n) != syntax.Call)
			if f, _ := a.tree.Find(name); strings.HasSuffix(name, ".json") && f.Size <= maxDataBytes {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (a *analysis) readPage(name string) *page {
	s, text, ok := a.read(name)
	p := &page{Page: markup.Parse(text), path: name, lines: syntax.NewLines(text), fingerprint: pageFingerprint(text)}
	if !ok {
		p.problem = &s.problems[0]
	}
	if p.Code != "" {
		s.Classic, p.code = true, s
		s.parse(p.Code, text, 0)
		p.Code = ""
	}
	return p
}

// pageFingerprint digests a page without the hashes in the names of its files.
func pageFingerprint(text string) string {
	hash := sha256.New()
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"'=<>`, r) }) {
		fmt.Fprintln(hash, graph.StripHash(word))
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

func (a *analysis) linkPages() {
	classic := map[string]bool{}
	for _, p := range a.pages {
		for _, element := range p.Scripts {
			name, _, _ := strings.Cut(element.Source, "?")
			file := path.Join(path.Dir(p.path), name)
			if strings.HasPrefix(name, "http") || strings.HasPrefix(name, "//") {
				file = ""
			} else if !a.index.Has(file) {
				file = a.index.Suffix(p.path, name[strings.LastIndex(name, ":")+1:])
			}
			p.scripts = append(p.scripts, file)
			classic[file] = classic[file] || !element.Module
		}
		if p.problem != nil {
			a.problems = append(a.problems, *p.problem)
		}
		if p.code != nil {
			a.keep(p.code)
		}
	}
	for _, s := range a.scripts {
		s.Classic = s.Classic || classic[s.Path]
	}
}

func (a *analysis) loadMaps(ctx context.Context) error {
	var names []string
	for _, s := range slices.Concat(a.scripts, a.failed) {
		if s.inline != nil {
			a.maps[s.mapName] = s.inline
		} else if s.mapName != "" {
			names = append(names, s.mapName)
		}
	}
	for _, f := range a.tree.Files {
		if source.IsMap(f.Path) && a.selected(f.Path) {
			names = append(names, f.Path)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	loaded := make([]*sourceMap, len(names))
	err := a.inParallel(ctx, "reading source maps", names, func(i int) { loaded[i] = summarizeMap(a.tree.ReadMap(names[i])) })
	for i, name := range names {
		a.maps[name] = loaded[i]
	}
	return err
}

func summarizeMap(m *sourcemap.Map, err error) *sourceMap {
	out := &sourceMap{Map: m, err: err}
	if err != nil {
		return out
	}
	out.segments = sync.OnceValue(m.Segments)
	for i, s := range m.Sources {
		digest := ""
		if s.HasContent {
			digest = source.TextDigest(s.Content)
		}
		out.digests, out.sizes = append(out.digests, digest), append(out.sizes, len(s.Content))
		m.Sources[i].Content = ""
	}
	return out
}
