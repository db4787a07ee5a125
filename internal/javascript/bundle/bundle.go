// Package bundle finds the modules that a bundler packed into one file. It
// goes by the shape of the bundler's runtime, which survives minification.
package bundle

import (
	"cmp"
	"slices"
	"sort"

	"rea/internal/javascript/syntax"
)

// Style is how a module is called.
type Style uint8

// The styles, with the parameters of a module's function.
const (
	Webpack    Style = iota // (module, exports, require)
	Browserify              // (require, module, exports)
	CommonJS                // esbuild's wrapper: (exports, module)
	Lazy                    // esbuild's wrapper of an ES module: ()
	Once                    // Rollup's requireName(), called as it stands
	AMD                     // define("name", [...], function)
	Region                  // statements under a comment that names their source
)

// Module is one module of a bundle.
type Module struct {
	ID      string // the bundler's number or name
	Name    string // the path of its source, when the bundle tells it
	Bundler string
	Style   Style
	// Func is the module's function, or the function that holds a Region.
	Func       int32
	Start, End int32
	// Requires maps Browserify's specifiers to module ids.
	Requires map[string]string
	parent   int
}

// Layout is what a file holds. It is empty for a file that is not a bundle.
type Layout struct {
	Bundler string
	Modules []Module // in order of Start
	// Require is webpack's require function, or 0.
	Require int32
	// Chunks are the ids of a webpack chunk, and Registry the global it joins.
	Chunks   []string
	Registry string
	// Calls marks the calls of the runtime that stand for something simpler.
	Calls map[syntax.ID]Call
	// Tables are the literals that list modules.
	Tables map[syntax.ID]bool
}

// Call is a call of a bundler's runtime.
type Call struct {
	// Wraps is the function of the module that the call wraps, or 0.
	Wraps int32
	// Entries are the modules that Browserify's prelude starts.
	Entries []string
}

type finder struct {
	*syntax.Tree
	layout  *Layout
	helpers map[int32]Style // by symbol
}

// Find reads the layout of a parsed file.
func Find(tree *syntax.Tree, source string) *Layout {
	f := &finder{Tree: tree, layout: &Layout{Calls: map[syntax.ID]Call{}, Tables: map[syntax.ID]bool{}}, helpers: map[int32]Style{}}
	for i := int32(1); i < int32(len(tree.Funcs)); i++ {
		f.webpackRuntime(i)
		f.rollupWrapper(i)
	}
	for n := range syntax.ID(len(tree.Nodes)) {
		switch tree.Kind(n) {
		case syntax.Call:
			f.webpackChunk(n)
			f.browserify(n)
			f.esbuildWrapper(n)
			f.namedDefine(n)
		case syntax.Assign, syntax.Export:
			f.exportedChunk(n)
		}
	}
	f.layout.sort()
	f.regions(source)
	f.layout.sort()
	if l := f.layout; l.Bundler == "" && len(l.Modules) > 0 {
		l.Bundler = l.Modules[0].Bundler
	}
	return f.layout
}

func (l *Layout) sort() {
	slices.SortStableFunc(l.Modules, func(a, b Module) int { return cmp.Compare(a.Start, b.Start) })
	l.Modules = slices.CompactFunc(l.Modules, func(a, b Module) bool { return a.Start == b.Start })
	for i := range l.Modules {
		l.Modules[i].parent = l.enclosing(i-1, l.Modules[i].Start)
	}
}

func (l *Layout) enclosing(i int, offset int32) int {
	for i >= 0 && l.Modules[i].End < offset {
		i = l.Modules[i].parent
	}
	return i
}

// At returns the innermost module that holds a byte offset, or -1.
func (l *Layout) At(offset int32) int {
	return l.enclosing(sort.Search(len(l.Modules), func(i int) bool { return l.Modules[i].Start > offset })-1, offset)
}

func (f *finder) add(m Module, function syntax.ID) {
	m.Func = f.Nodes[function].Value
	m.Start, m.End = f.Nodes[function].Pos, f.Funcs[m.Func].End
	f.layout.Modules = append(f.layout.Modules, m)
}
