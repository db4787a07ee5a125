package flow

import (
	"slices"

	"rea/internal/javascript/bundle"
	"rea/internal/javascript/syntax"
)

// The runtimes of bundlers are not evaluated. Their few operations are done
// directly, which is exact, and joins the chunks of a bundle across files.

func (m *Machine) link(at Site, target *module) Value {
	m.observer.Link(at, Module{target.unit.index, target.index})
	return m.load(target)
}

func (m *Machine) runFactory(mod *module) {
	object, u := m.moduleObject(mod), mod.unit
	m.site = Site{u.index, u.Funcs[mod.factory.code.function.index].Node}
	in := invocation{this: mod.exports, topLevel: true}
	switch declared := &u.Layout.Modules[mod.index]; declared.Style {
	case bundle.Webpack:
		in.args = []Value{object, mod.exports, m.webpackRuntime(u)}
	case bundle.Browserify:
		in.args = []Value{m.browserifyRequire(u, declared.Requires), object, mod.exports, nil}
	case bundle.CommonJS:
		in.args = []Value{mod.exports, object}
	case bundle.AMD:
		m.runDefinition(mod, mod.factory, mod.dependencies)
		return
	case bundle.Once:
		object.define("exports", nil)
		object.define("exports", m.enter(mod.factory, in))
		return
	}
	m.enter(mod.factory, in)
}

// callModule is a call by the program of a module's function.
func (m *Machine) callModule(o *Object, in invocation) Value {
	mod := o.code.function.module
	// webpack may start an entry by hand, with the exports that it will publish.
	if exports, ok := Arg(in.args, 1).(*Object); ok && mod.object == nil {
		m.moduleObject(mod).define("exports", exports)
		mod.exports = exports
	}
	return m.link(m.site, mod)
}

func (m *Machine) bundlerCall(n syntax.ID, call bundle.Call, e *env) Value {
	u := m.unit
	u.resolved[n] = true
	if call.Wraps != 0 {
		mod := u.functions[call.Wraps].module
		m.closure(u.Funcs[call.Wraps].Node, e)
		return m.native(func(invocation) Value { return m.link(m.site, mod) })
	}
	args := m.arguments(n, e, Null) // makes the closures of the modules
	if u.Layout.Registry != "" {
		if chunk, ok := Arg(args, 0).(*Object); ok && Callable(Arg(chunk.elements, 2)) {
			m.Schedule(chunk.elements[2], []Value{m.webpackRuntime(u)}, nil)
		}
		return nil
	}
	require := m.browserifyRequire(u, nil)
	for _, id := range call.Entries {
		m.site = Site{u.index, n}
		m.invoke(require, invocation{args: []Value{Text(id)}})
	}
	return require
}

func (m *Machine) browserifyRequire(u *unit, ids map[string]string) Value {
	return m.native(func(in invocation) Value {
		if id, ok := Known(Arg(in.args, 0)); ok {
			if ids[id] != "" {
				id = ids[id]
			}
			if target := m.registered(id, u, bundle.Browserify); target != nil {
				return m.link(m.site, target)
			}
		}
		return m.require(m.site, Arg(in.args, 0), "require")
	})
}

// registered finds a module by id: in the file itself, or else in the nearest
// file that shares its runtime.
func (m *Machine) registered(id string, from *unit, style bundle.Style) *module {
	const maxCandidates = 256
	var best *module
	score := -1
	candidates := m.registry[id]
	if i, ok := slices.BinarySearchFunc(candidates, from.index, func(mod *module, file int32) int { return int(mod.unit.index - file) }); ok {
		candidates = candidates[i : i+1]
	}
	for _, mod := range candidates[:min(len(candidates), maxCandidates)] {
		other := mod.unit
		switch {
		case other.Layout.Modules[mod.index].Style != style:
		case other == from:
			return mod
		case style == bundle.Webpack && other.Layout.Require != 0 && from.Layout.Require != 0: // another program
		case closeness(from, other) > score:
			best, score = mod, closeness(from, other)
		}
	}
	return best
}

// closeness ranks how likely two files are to be parts of one build.
func closeness(a, b *unit) int {
	n := 0
	for n < len(a.Path) && n < len(b.Path) && a.Path[n] == b.Path[n] {
		n++
	}
	if a.Layout.Registry != "" && a.Layout.Registry == b.Layout.Registry || a.runtime == b || b.runtime == a {
		n += 1 << 16
	}
	return n
}

// pairChunks gives each webpack chunk the file whose runtime loads it.
func (m *Machine) pairChunks() {
	runtimes := slices.DeleteFunc(slices.Clone(m.units), func(u *unit) bool { return u.Layout.Require == 0 })
	for _, u := range m.units {
		if u.Layout.Bundler != "webpack" || u.Layout.Require != 0 && u.Layout.Registry == "" {
			continue
		}
		var best *unit
		score := -1
		for _, r := range runtimes {
			s := 2 * closeness(u, r)
			if slices.Contains(r.Strings, "createElement") { // a page's runtime, not a worker's
				s++
			}
			if r != u && s > score && (u.Layout.Registry == "" || slices.Contains(r.Strings, u.Layout.Registry)) {
				best, score = r, s
			}
		}
		u.runtime = best
	}
}

// webpackRuntime returns the require function that the modules of u are given.
func (m *Machine) webpackRuntime(u *unit) Value {
	if u.require == nil && u.runtime != nil {
		m.load(&u.runtime.self)
		u.require = u.runtime.require
	}
	if u.require == nil {
		u.require = &Object{open: true, code: &code{runtime: u}}
	}
	return u.require
}

func (m *Machine) webpackRequire(runtime *unit, id Value) Value {
	at := m.site
	return each(id, func(id Value) Value {
		name, ok := Known(id)
		if !ok {
			if u := m.units[at.File]; u.Layout.At(u.Nodes[at.Node].Pos) >= 0 { // and not in the runtime itself
				m.observer.Import(at, nil, "require")
			}
			return nil
		}
		target := m.registered(name, runtime, bundle.Webpack)
		if local := m.registered(name, m.units[at.File], bundle.Webpack); local != nil && local.unit.index == at.File {
			target = local
		}
		if target == nil {
			m.observer.Import(at, id, "bundled")
			return nil
		}
		return m.link(at, target)
	})
}

// webpackHelper returns the helper of that name on the require function, or nil.
func (m *Machine) webpackHelper(require *Object, name string) Value {
	switch name {
	case "g":
		return m.global
	case "d":
		return m.native(m.webpackDefine)
	case "r":
		return m.native(func(in invocation) Value {
			m.Set(Arg(in.args, 0), "__esModule", Bool(true))
			return Undefined
		})
	case "n": // the default export, as a function and, in webpack 4, as its property a
		return m.native(func(in invocation) Value {
			v := &imported{Arg(in.args, 0), "default"}
			f := m.native(func(invocation) Value { return m.resolve(v, nil) })
			f.define("a", v)
			return f
		})
	case "t":
		return m.native(func(in invocation) Value {
			v := Arg(in.args, 0)
			if _, isID := Known(v); isID {
				v = m.webpackRequire(require.code.runtime, v)
			}
			return m.namespace(v)
		})
	case "e", "f":
		return m.native(func(invocation) Value { return Null })
	}
	return nil
}

// webpackDefine takes getters as (exports, name, getter), (exports, {name:
// getter}, {name: value}) or (exports, [name, getter, name, 0, value]).
func (m *Machine) webpackDefine(in invocation) Value {
	exports, ok := Arg(in.args, 0).(*Object)
	if !ok {
		return Undefined
	}
	if name, ok := Known(Arg(in.args, 1)); ok {
		exports.define(name, &getter{Arg(in.args, 2)})
		return Undefined
	}
	table, ok := Arg(in.args, 1).(*Object)
	if !ok {
		exports.open = true
		return Undefined
	}
	for _, p := range table.props {
		exports.define(p.name, &getter{p.value})
	}
	for list := table.elements; len(list) >= 2; list = list[2:] {
		name, _ := Known(list[0])
		if _, plain := list[1].(Number); plain && len(list) > 2 {
			exports.define(name, list[2])
			list = list[1:]
		} else {
			exports.define(name, &getter{list[1]})
		}
	}
	if values, ok := Arg(in.args, 2).(*Object); ok {
		m.copyInto(exports, values)
	}
	return Undefined
}
