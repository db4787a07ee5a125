package bundle

import (
	"strconv"
	"strings"

	"rea/internal/javascript/syntax"
)

// maxRuntimeNodes is more than any function of a bundler's runtime has.
const maxRuntimeNodes = 250

// webpackRuntime recognises the require function by its heart,
// table[id](module, module.exports, ...), with or without .call.
func (f *finder) webpackRuntime(fn int32) {
	root := f.Funcs[fn].Node
	if f.Funcs[fn].Params != 1 || f.Nodes[root].Size > maxRuntimeNodes || f.Kind(root+1) != syntax.Ident {
		return
	}
	for n := range f.Own(fn) {
		if f.Kind(n) != syntax.Call {
			continue
		}
		callee := n + 1
		if f.IsMember(callee, "call") {
			callee++
		}
		if f.Kind(callee) != syntax.Index || f.Kind(callee+1) != syntax.Ident || f.Symbol(callee+2) != f.Symbol(root+1) {
			continue
		}
		for arg := range f.Siblings(f.Next(n+1), f.Next(n)) {
			if f.IsMember(arg, "exports") {
				f.webpackBundle(fn, f.valueOf(f.Symbol(callee+1)))
				return
			}
		}
	}
}

// webpackBundle records a runtime. One inside a module of another is a
// library that was bundled twice: it is left to plain evaluation.
func (f *finder) webpackBundle(require int32, table syntax.ID) {
	at := f.Funcs[require].Node
	if outer := f.layout.Require; outer != 0 {
		if table == 0 || table > f.Funcs[outer].Node || f.Next(table) < f.Funcs[outer].Node {
			return
		}
		f.layout.Modules = nil
		clear(f.layout.Tables)
	}
	if table != 0 && (at < table || at >= f.Next(table)) && f.webpackTable(table, true) {
		f.layout.Require, f.layout.Bundler = require, "webpack"
	}
}

// valueOf finds the expression that a variable is declared with, or that a
// function called on the spot is passed for a parameter.
func (f *finder) valueOf(symbol int32) syntax.ID {
	s := f.Symbols[symbol]
	if s.Param == 0 {
		return s.Init
	}
	function := f.Funcs[f.Scopes[s.Scope].Func].Node
	if function == 0 || f.Kind(function-1) != syntax.Call {
		return 0
	}
	return f.Child(function-1, int(s.Param))
}

// webpackTable adds the modules of an object, an array, or Array(n).concat([...]).
func (f *finder) webpackTable(table syntax.ID, mayBeEmpty bool) bool {
	first, literal := 0, table
	if f.Kind(table) == syntax.Call && f.IsMember(table+1, "concat") && f.Kind(table+2) == syntax.Call {
		count := f.Child(table+2, 1)
		if literal = f.Child(table, 1); f.Kind(count) != syntax.Number {
			return false
		}
		first = int(f.Numbers[f.Nodes[count].Value])
	}
	if kind := f.Kind(literal); kind != syntax.Object && kind != syntax.Array {
		return false
	}
	before := len(f.layout.Modules)
	for item := range f.Children(literal) {
		id := strconv.Itoa(first)
		first++
		if f.Kind(item) == syntax.Property {
			id, item = f.key(item+1), f.Next(item+1)
		}
		if f.Kind(item) == syntax.Function {
			f.add(Module{ID: id, Name: sourceName(id), Bundler: "webpack", Style: Webpack}, item)
		}
	}
	if !mayBeEmpty && len(f.layout.Modules) == before {
		return false
	}
	f.layout.Tables[table] = true
	return true
}

func sourceName(id string) string {
	if i := strings.Index(id, "./"); i == 0 || i == 1 {
		return strings.TrimPrefix(id, "./")
	}
	return ""
}

// key words a literal string or number.
func (f *finder) key(n syntax.ID) string {
	switch f.Kind(n) {
	case syntax.String:
		return f.Text(n)
	case syntax.Number:
		return strconv.FormatFloat(f.Numbers[f.Nodes[n].Value], 'f', -1, 64)
	}
	return ""
}

// webpackChunk recognises registry.push([[ids], table]) and the older
// webpackJsonp([ids], table).
func (f *finder) webpackChunk(call syntax.ID) {
	callee, ids := call+1, f.Child(call, 1)
	switch {
	case f.IsMember(callee, "push") && f.Kind(ids) == syntax.Array && f.Count(ids) >= 2:
		ids++
	case f.Kind(callee) == syntax.Global && strings.HasPrefix(f.Text(callee), "webpackJsonp") && f.Count(call) >= 3:
	default:
		return
	}
	registry := ""
	for n := callee; n < f.Next(callee); n++ {
		// Only a global is a registry: a list of a program's own is not.
		if f.Kind(n) == syntax.Member && n > callee && f.isGlobalObject(n+1) || f.Kind(n) == syntax.Global && n <= callee+1 {
			registry = f.Text(n)
		}
	}
	if registry == "" || f.Kind(ids) != syntax.Array || !f.webpackTable(f.Next(ids), false) {
		return
	}
	f.layout.Bundler, f.layout.Registry = "webpack", registry
	f.layout.Calls[call] = Call{}
	for id := range f.Children(ids) {
		f.layout.Chunks = append(f.layout.Chunks, f.key(id))
	}
}

func (f *finder) isGlobalObject(n syntax.ID) bool {
	kind := f.Kind(n)
	return kind == syntax.Global || kind == syntax.This || kind == syntax.If
}

// exportedChunk recognises the chunks of Node and ES module targets, which
// export their ids and then their modules.
func (f *finder) exportedChunk(n syntax.ID) {
	name, value := "", syntax.ID(0)
	if s := f.Symbol(n + 1); f.Kind(n) == syntax.Export && s >= 0 {
		name, value = f.Text(n), f.Symbols[s].Init
	} else if f.Kind(n+1) == syntax.Member && f.Kind(n+2) == syntax.Global && f.Text(n+2) == "exports" {
		name, value = f.Text(n+1), f.Next(n+1)
	}
	switch name = strings.TrimSuffix(name, "__"); {
	case (name == "ids" || strings.HasSuffix(name, "_ids")) && f.Kind(value) == syntax.Array:
		for id := range f.Children(value) {
			f.layout.Chunks = append(f.layout.Chunks, f.key(id))
		}
	case (name == "modules" || strings.HasSuffix(name, "_modules")) && f.layout.Chunks != nil && f.webpackTable(value, false):
		f.layout.Bundler = "webpack"
	}
}
