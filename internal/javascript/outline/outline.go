// Package outline tables the functions of a parsed file: their fingerprints,
// literals and properties, module by module.
package outline

import (
	"sort"

	"rea/internal/javascript/bundle"
	"rea/internal/javascript/graph"
	"rea/internal/javascript/syntax"
)

// File is the outline of one file.
type File struct {
	// Modules holds the file's own code, then that of each module of its layout.
	Modules []graph.Code

	tree    *syntax.Tree
	layout  *bundle.Layout
	lines   *syntax.Lines
	places  []Place // by function of the tree
	strings []map[string]int32
}

// Place is a function of a module of a File.
type Place struct{ Module, Function int32 }

// New outlines a file. A function that a module's top level calls on the spot
// counts as part of that top level.
func New(path string, tree *syntax.Tree, layout *bundle.Layout, lines *syntax.Lines) *File {
	f := &File{tree: tree, layout: layout, lines: lines, places: make([]Place, len(tree.Funcs))}
	f.Modules = make([]graph.Code, len(layout.Modules)+1)
	f.strings = make([]map[string]int32, len(f.Modules))
	for i := range f.Modules {
		top := graph.Function{At: [2]int32{1, 1}}
		if i > 0 {
			top.At = f.position(layout.Modules[i-1].Start)
		}
		f.Modules[i] = graph.Code{Path: path, Functions: []graph.Function{top}}
	}
	for i := int32(1); i < int32(len(tree.Funcs)); i++ {
		f.place(i)
	}
	newScanner(f).scan()
	return f
}

func (f *File) place(i int32) {
	t, fn := f.tree, &f.tree.Funcs[i]
	pos := t.Nodes[fn.Node].Pos
	if m := f.layout.At(pos); m >= 0 && f.layout.Modules[m].Func == i && f.layout.Modules[m].Style != bundle.Region {
		f.places[i] = Place{int32(m + 1), 0}
		return
	}
	parent := f.within(fn.Parent, pos)
	called := t.Kind(fn.Node-1) == syntax.Call || fn.Node > 2 && t.IsMember(fn.Node-1, "call") && t.Kind(fn.Node-2) == syntax.Call
	if parent.Function == 0 && called {
		f.places[i] = parent
		return
	}
	code := &f.Modules[parent.Module]
	f.places[i] = Place{parent.Module, int32(len(code.Functions))}
	code.Functions = append(code.Functions, graph.Function{Name: graph.Shorten(fn.Name, 100), At: f.position(pos), Parent: parent.Function})
}

// within places an offset of a function, which regions may share out.
func (f *File) within(fn, offset int32) Place {
	if m := f.layout.At(offset); m >= 0 && f.layout.Modules[m].Func == fn && f.layout.Modules[m].Style == bundle.Region {
		return Place{int32(m + 1), 0}
	}
	return f.places[fn]
}

func (f *File) position(offset int32) [2]int32 {
	line, column := f.lines.Position(offset)
	return [2]int32{int32(line), int32(column)}
}

// Function places a function of the tree.
func (f *File) Function(fn int32) Place { return f.places[fn] }

// At places a node. A function's own node stands in the function around it.
func (f *File) At(n syntax.ID) Place {
	t := f.tree
	fn := int32(max(0, sort.Search(len(t.Funcs), func(i int) bool { return t.Funcs[i].Node >= n })-1))
	for fn > 0 && t.Next(t.Funcs[fn].Node) <= n {
		fn = t.Funcs[fn].Parent
	}
	return f.within(fn, t.Nodes[n].Pos)
}

// Row returns the function at a place.
func (f *File) Row(p Place) *graph.Function { return &f.Modules[p.Module].Functions[p.Function] }

// ID numbers a place, once the modules have their First.
func (f *File) ID(p Place) graph.FunctionID {
	return f.Modules[p.Module].First + graph.FunctionID(p.Function)
}

// String returns the index of a text in a module's strings, adding it if need be.
func (f *File) String(module int32, text string) int32 {
	text = graph.Shorten(text, graph.MaxLiteral)
	if f.strings[module] == nil {
		f.strings[module] = map[string]int32{}
	}
	i, ok := f.strings[module][text]
	if !ok {
		code := &f.Modules[module]
		i = int32(len(code.Strings))
		code.Strings, f.strings[module][text] = append(code.Strings, text), i
	}
	return i
}

// Literal refers to the literal at a node, if it was tabled.
func (f *File) Literal(n syntax.ID) (graph.LiteralRef, bool) {
	p := f.At(n)
	want, ok := f.strings[p.Module][graph.Shorten(f.tree.Text(n), graph.MaxLiteral)]
	literals := f.Row(p).Literals
	i := sort.Search(len(literals), func(i int) bool { return literals[i][0] >= want })
	return graph.LiteralRef{int32(f.ID(p)), int32(i)}, ok && i < len(literals) && literals[i][0] == want
}
