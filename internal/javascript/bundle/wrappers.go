package bundle

import (
	"path"
	"strconv"
	"strings"

	"rea/internal/javascript/syntax"
)

// browserify recognises prelude({id: [function, {specifier: id}]}, {}, [entries]).
// Parcel packs modules the same way.
func (f *finder) browserify(call syntax.ID) {
	table := f.Child(call, 1)
	if f.Kind(table) != syntax.Object || f.Nodes[table].Size == 1 || len(f.layout.Tables) > 0 {
		return
	}
	for p := range f.Children(table) {
		if f.Kind(p) != syntax.Property {
			return
		}
		if pair := f.Next(p + 1); f.Kind(pair) != syntax.Array || f.Count(pair) < 2 || f.Kind(f.Next(pair+1)) != syntax.Object {
			return
		}
	}
	var marked Call
	found := false
	for arg := range f.Siblings(f.Next(table), f.Next(call)) {
		if f.Kind(arg) == syntax.Array && !found {
			found = true
			for id := range f.Children(arg) {
				marked.Entries = append(marked.Entries, f.key(id))
			}
		}
	}
	if found {
		f.browserifyTable(table)
		f.layout.Calls[call], f.layout.Tables[table] = marked, true
	}
}

func (f *finder) browserifyTable(table syntax.ID) {
	first, names := len(f.layout.Modules), map[string]string{}
	for p := range f.Children(table) {
		function := f.Next(p+1) + 1
		m := Module{ID: f.key(p + 1), Bundler: "browserify", Style: Browserify, Requires: map[string]string{}}
		for dep := range f.Children(f.Next(function)) {
			if f.Kind(dep) == syntax.Property {
				specifier, id := f.key(dep+1), f.key(f.Next(dep+1))
				m.Requires[specifier] = id
				if names[id] == "" {
					names[id] = strings.TrimLeft(specifier, "./")
				}
			}
		}
		if f.Kind(function) == syntax.Function {
			f.add(m, function)
		}
	}
	for i := first; i < len(f.layout.Modules); i++ {
		f.layout.Modules[i].Name = names[f.layout.Modules[i].ID]
	}
}

// esbuildWrapper recognises __commonJS(function) and __esm(function), whose
// argument may also be {"path"() {...}}. Rolldown and Bun write the same.
func (f *finder) esbuildWrapper(call syntax.ID) {
	symbol := f.Symbol(call + 1)
	if symbol < 0 || f.Nodes[call].Size < 4 {
		return
	}
	function, name := call+2, ""
	if f.Kind(function) == syntax.Object && f.Count(function) == 1 && f.Kind(function+1) == syntax.Property && f.Kind(function+2) == syntax.String {
		function, name = function+3, f.Text(function+2)
	}
	if f.Kind(function) != syntax.Function || f.Next(function) != f.Next(call) {
		return
	}
	style, known := f.helpers[symbol]
	if !known {
		style = f.helperStyle(f.Symbols[symbol].Init)
		f.helpers[symbol] = style
	}
	if style == Region && f.Symbols[symbol].Writes == 0 && f.Symbols[symbol].Scope == 0 && f.setsModuleExports(function) {
		style = CommonJS // the helper is imported from a shared chunk
	}
	if style == Region {
		return
	}
	id := name
	if id == "" {
		id = strconv.Itoa(len(f.layout.Modules))
	}
	f.add(Module{ID: id, Name: name, Bundler: "esbuild", Style: style}, function)
	f.layout.Calls[call] = Call{Wraps: f.Nodes[function].Value}
}

// helperStyle tells esbuild's two helpers, (cb, mod) => () => ..., by what the
// inner function does. For anything else it returns Region.
func (f *finder) helperStyle(helper syntax.ID) Style {
	if helper == 0 || f.Kind(helper) != syntax.Function || f.Nodes[helper].Size > maxRuntimeNodes || f.Kind(helper+1) != syntax.Ident {
		return Region
	}
	fn := f.Funcs[f.Nodes[helper].Value]
	if fn.Params < 2 || f.Count(fn.Body) != 1 || f.Kind(fn.Body+1) != syntax.Return || f.Kind(fn.Body+2) != syntax.Function {
		return Region
	}
	for n := fn.Body; n < f.Next(helper); n++ {
		switch {
		case f.Kind(n) == syntax.Property && f.key(n+1) == "exports" && f.Kind(n+2) == syntax.Object:
			return CommonJS
		case f.Kind(n) == syntax.Call && f.Count(n) == 2:
			if arg := f.Next(n + 1); f.Kind(arg) == syntax.Assign && f.Symbol(arg+1) == f.Symbol(helper+1) && f.key(arg+2) == "0" {
				return Lazy
			}
		}
	}
	return Region
}

func (f *finder) setsModuleExports(function syntax.ID) bool {
	fn := f.Nodes[function].Value
	if f.Funcs[fn].Params != 2 || f.Kind(function+1) != syntax.Ident || f.Kind(function+2) != syntax.Ident {
		return false
	}
	for n := range f.Own(fn) {
		if f.Kind(n) == syntax.Assign && f.IsMember(n+1, "exports") && f.Symbol(n+2) == f.Symbol(function+2) {
			return true
		}
	}
	return false
}

// rollupWrapper recognises function requireName() { if (done) return x; done = 1; ... }.
func (f *finder) rollupWrapper(index int32) {
	const within = 14 // nodes from the start of the body
	fn := f.Funcs[index]
	if fn.Params != 0 || f.Nodes[fn.Body].Size < within {
		return
	}
	test := fn.Body + 1
	for test < fn.Body+5 && f.Kind(test) != syntax.Ident {
		test++
	}
	if f.Kind(test) != syntax.Ident {
		return
	}
	flag := f.Symbols[f.Symbol(test)]
	if flag.Writes != 1 || !flag.Shared || flag.Init < test || flag.Init > fn.Body+within || f.Kind(flag.Init) != syntax.Number || f.key(flag.Init) != "1" {
		return
	}
	m := Module{ID: strconv.Itoa(len(f.layout.Modules)), Bundler: "rollup", Style: Once}
	if name, ok := strings.CutPrefix(fn.Name, "require"); ok {
		m.Name = name
	}
	f.add(m, fn.Node)
}

func (f *finder) namedDefine(call syntax.ID) {
	if f.Kind(call+1) != syntax.Global || f.Text(call+1) != "define" || f.Count(call) != 4 || f.Kind(call+2) != syntax.String {
		return
	}
	if function := f.Child(call, 3); f.Kind(function) == syntax.Function {
		f.add(Module{ID: f.Text(call + 2), Name: f.Text(call + 2), Bundler: "amd", Style: AMD}, function)
	}
}

// regions finds the comments with which bundlers name the source of the
// statements that follow, when they merge modules into one scope.
func (f *finder) regions(source string) {
	var found []Module
	offset, blank := int32(0), true
	for line := range strings.Lines(source) {
		if m, ok := banner(line, blank); ok {
			m.Style, m.Start, m.ID = Region, offset, m.Name
			found = append(found, m)
		}
		offset, blank = offset+int32(len(line)), len(line) <= 2
	}
	if len(found) < 2 {
		return
	}
	wrapped := map[string]bool{}
	for _, m := range f.layout.Modules {
		wrapped[m.Name] = true
	}
	host := int32(0)
	for i, m := range found {
		// The innermost function at the comment: functions are in order of start.
		for int(host)+1 < len(f.Funcs) && f.Nodes[f.Funcs[host+1].Node].Pos < m.Start {
			host++
		}
		for m.Func = host; f.Funcs[m.Func].End < m.Start; {
			m.Func = f.Funcs[m.Func].Parent
		}
		if m.End = f.Funcs[m.Func].End - 1; i+1 < len(found) {
			m.End = min(m.End, found[i+1].Start-1)
		}
		if !wrapped[m.Name] {
			f.layout.Modules = append(f.layout.Modules, m)
		}
	}
}

// banner reads one such comment.
func banner(line string, afterBlank bool) (Module, bool) {
	if len(line) > 400 {
		return Module{}, false
	}
	line = strings.TrimSpace(line)
	rest, ok := strings.CutPrefix(strings.TrimPrefix(line, ";"), "//")
	if !ok {
		return Module{}, false
	}
	m := Module{Bundler: "esbuild", Name: strings.TrimSpace(rest)}
	if name, ok := strings.CutPrefix(rest, "#region "); ok {
		m = Module{Bundler: "rollup", Name: name}
	} else if name, ok := strings.CutPrefix(rest, " CONCATENATED MODULE: "); ok || line[0] == ';' {
		m = Module{Bundler: "webpack", Name: strings.TrimSpace(name)}
	} else if !afterBlank {
		return Module{}, false
	}
	m.Name = strings.TrimPrefix(m.Name, "./")
	isPath := syntax.IsScript(m.Name) || path.Ext(m.Name) == ".json" || path.Ext(m.Name) == ".vue"
	return m, isPath && !strings.ContainsAny(m.Name, " :=(")
}
