package javascript

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"rea/internal/javascript/flow"
	"rea/internal/javascript/graph"
	"rea/internal/javascript/outline"
	"rea/internal/javascript/surface"
	"rea/internal/javascript/syntax"
)

func (a *analysis) rowAt(at flow.Site) (*graph.Function, graph.FunctionID) {
	o := a.scripts[at.File].outline
	place := o.At(at.Node)
	return o.Row(place), o.ID(place)
}

// addCalls records in each function what it calls, uses, emits and listens for.
func (a *analysis) addCalls() {
	var tagged []graph.Edge
	for e := range a.machine.Edges {
		module, callee := a.function(e.To)
		if thing, ok := e.From.Tag.(*surface.Thing); ok {
			if source := a.things[thing]; source != "" {
				at := a.location(flow.Site{File: e.To.File, Node: a.scripts[e.To.File].Tree.Funcs[e.To.Index].Node})
				tagged = append(tagged, graph.Edge{Source: source, Relation: graph.Calls, Target: module, To: callee, Evidence: graph.Support{Confidence: graph.Derived, Location: at}})
			}
		} else if row, caller := a.rowAt(e.From.Site); e.Callback {
			row.Callbacks = append(row.Callbacks, callee)
		} else if caller != callee {
			row.Calls = append(row.Calls, callee)
		}
	}
	slices.SortFunc(tagged, func(x, y graph.Edge) int { return cmp.Or(cmp.Compare(x.To, y.To), strings.Compare(x.Source, y.Source)) })
	for _, e := range tagged {
		a.builder.Edge(e)
	}
	for use := range a.machine.Uses {
		row, user := a.rowAt(use.At)
		if ref, ok := a.scripts[use.Origin.File].outline.Literal(use.Origin.Node); ok && graph.FunctionID(ref[0]) != user {
			row.Uses = append(row.Uses, ref)
		}
	}
	a.addEvents()
	a.addUnresolvedCalls()
	for _, s := range a.scripts {
		for _, code := range s.outline.Modules {
			for i := range code.Functions {
				tidy(&code.Functions[i])
			}
		}
	}
}

func sortedSet[T cmp.Ordered](items []T) []T {
	slices.Sort(items)
	return slices.Compact(items)
}

func tidy(f *graph.Function) {
	f.Calls, f.Callbacks, f.MayCall = sortedSet(f.Calls), sortedSet(f.Callbacks), sortedSet(f.MayCall)
	f.Emits, f.Listens = sortedSet(f.Emits), sortedSet(f.Listens)
	slices.SortFunc(f.Uses, func(x, y graph.LiteralRef) int { return slices.Compare(x[:], y[:]) })
	f.Uses = slices.Compact(f.Uses)
}

func (a *analysis) addEvents() {
	for _, e := range a.watcher.Events {
		if e.Listener == nil {
			o := a.scripts[e.At.File].outline
			place := o.At(e.At.Node)
			o.Row(place).Emits = append(o.Row(place).Emits, o.String(place.Module, e.Name))
		} else {
			o := a.scripts[e.Listener.File].outline
			place := o.Function(e.Listener.Index)
			o.Row(place).Listens = append(o.Row(place).Listens, o.String(place.Module, e.Name))
		}
	}
}

// addUnresolvedCalls counts the calls whose callee is not known. Where it is
// a method whose name few functions have, those are noted as possible.
func (a *analysis) addUnresolvedCalls() {
	const minName, maxNamesakes = 6, 2
	named := map[string][]flow.Func{}
	for _, s := range a.scripts {
		t := s.Tree
		for i, f := range t.Funcs[1:] {
			name := f.Name[strings.LastIndexByte(f.Name, '.')+1:]
			isMethod := t.Kind(f.Node-2) == syntax.Property || t.Kind(f.Node-2) == syntax.Member || f.Node > 2 && t.Kind(f.Node-3) == syntax.Member
			if len(name) >= minName && isMethod && !isLibraryMethod(name) {
				named[name] = append(named[name], flow.Func{File: s.number, Index: int32(i + 1)})
			}
		}
	}
	for _, s := range a.scripts {
		for n := range syntax.ID(len(s.Tree.Nodes)) {
			at := flow.Site{File: s.number, Node: n}
			if s.Tree.Kind(n) != syntax.Call || a.machine.Resolved(at) {
				continue
			}
			row, caller := a.rowAt(at)
			row.Unresolved++
			if s.Tree.Kind(n+1) != syntax.Member {
				continue
			}
			for _, f := range namesakes(named[s.Tree.Text(n+1)], s.number, maxNamesakes) {
				if _, callee := a.function(f); callee != caller {
					row.MayCall = append(row.MayCall, callee)
				}
			}
		}
	}
}

// namesakes returns the functions in the file itself, or else all, unless they are many.
func namesakes(all []flow.Func, file int32, most int) []flow.Func {
	byFile := func(f flow.Func, file int32) int { return cmp.Compare(f.File, file) }
	first, _ := slices.BinarySearchFunc(all, file, byFile)
	if end, _ := slices.BinarySearchFunc(all, file+1, byFile); end > first {
		all = all[first:end]
	}
	if len(all) > most {
		return nil
	}
	return all
}

// isLibraryMethod lists names that are far more often the platform's than a program's.
func isLibraryMethod(name string) bool {
	switch name {
	case "forEach", "filter", "reduce", "concat", "splice", "indexOf", "includes", "replace", "toString", "valueOf", "delete", "values",
		"entries", "resolve", "reject", "finally", "length", "reverse", "unshift", "findIndex", "flatMap", "substring", "startsWith",
		"endsWith", "constructor", "addEventListener", "removeEventListener", "appendChild", "setAttribute", "getAttribute", "remove",
		"preventDefault", "stopPropagation", "hasOwnProperty", "stringify", "search", "repeat", "append", "exports", "default", "return":
		return true
	}
	return false
}

// addExports lists what each module exports, and closes the tables of code.
func (a *analysis) addExports() {
	for _, s := range a.scripts {
		for i := range s.outline.Modules {
			code := &s.outline.Modules[i]
			if !s.Data {
				a.listExports(code, a.machine.Exports(flow.Module{File: s.number, Index: int32(i - 1)}))
			}
			a.code = append(a.code, *code)
		}
	}
}

const maxExports = 2000

func (a *analysis) listExports(code *graph.Code, exports flow.Value) {
	o, ok := exports.(*flow.Object)
	if !ok || flow.Callable(o) || o.IsArray() {
		code.Exports = append(code.Exports, a.describeExport("default", exports))
	}
	if !ok {
		return
	}
	keys := o.Keys()
	code.OpenExports = len(keys) > maxExports || o.HasUnknownKeys()
	for _, name := range keys[:min(len(keys), maxExports)] {
		if name != "__esModule" && name != "prototype" && (name != "default" || !flow.Callable(o)) {
			code.Exports = append(code.Exports, a.describeExport(graph.Shorten(name, graph.MaxLiteral), a.machine.Get(o, name)))
		}
	}
}

func (a *analysis) describeExport(name string, v flow.Value) graph.Export {
	e := graph.Export{Name: name}
	e.Type, e.Value = describe(v)
	o, ok := v.(*flow.Object)
	switch f, isFunction := funcOf(v); {
	case !ok || o.IsArray():
	case isFunction && !o.IsClass():
		_, e.Function = a.function(f)
		e.Shapes, e.Open = a.scripts[f.File].outline.Returns(f.Index)
	case isFunction:
		_, e.Function = a.function(f)
		fallthrough
	case o.IsClass():
		e.Shapes = []graph.Shape{a.shapeOf(a.machine.Get(o, "prototype"), outline.MaxShapeDepth)}
	case !flow.Callable(o):
		e.Shapes = []graph.Shape{a.shapeOf(o, 1)}
	}
	return e
}

func (a *analysis) shapeOf(v flow.Value, depth int) graph.Shape {
	var shape graph.Shape
	var add func(v flow.Value, prefix string, depth int)
	add = func(v flow.Value, prefix string, depth int) {
		o, ok := v.(*flow.Object)
		if !ok {
			return
		}
		shape.Open = shape.Open || o.HasUnknownKeys()
		for _, key := range o.Keys() {
			if len(shape.Fields) >= outline.MaxFields {
				shape.Open = true
				return
			}
			if key == "constructor" || key == "__esModule" || strings.HasPrefix(key, "#") {
				continue
			}
			value := o.Peek(key)
			field := graph.Field{Path: graph.Shorten(prefix+key, graph.MaxLiteral)}
			field.Type, field.Value = describe(value)
			if shape.Fields = append(shape.Fields, field); field.Type == "object" && depth < outline.MaxShapeDepth {
				add(value, field.Path+".", depth+1)
			}
		}
	}
	add(v, "", depth)
	return shape
}

func describe(v flow.Value) (kind, value string) {
	switch v := v.(type) {
	case *flow.String:
		if !v.Partial {
			value = outline.Quote(v.Text)
		}
	case flow.Number:
		value = v.String()
	case flow.Bool:
		value = strconv.FormatBool(bool(v))
	case flow.Nullish:
		if v == flow.Null {
			return "null", ""
		}
	case *flow.Object:
		if v.IsArray() {
			return "array", ""
		} else if v.IsClass() {
			return "class", ""
		}
	}
	return cmp.Or(flow.TypeOf(v), "unknown"), value
}
