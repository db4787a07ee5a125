package flow

import (
	"path"
	"slices"
	"strings"

	"rea/internal/javascript/bundle"
	"rea/internal/javascript/syntax"
)

// module is the state of a file, or of a module inside one.
type module struct {
	unit    *unit
	index   int32 // in the layout; -1 for the file
	object  *Object
	exports Value // what the name "exports" refers to
	factory *Object
	// dependencies are the names that an AMD module asks for.
	dependencies []Value
	started      bool
}

func (m *Machine) registerModules(u *unit) {
	u.modules = make([]module, len(u.Layout.Modules))
	for i, declared := range u.Layout.Modules {
		mod := &u.modules[i]
		mod.unit, mod.index = u, int32(i)
		if declared.Style == bundle.Region {
			continue
		}
		u.functions[declared.Func].module = mod
		if declared.Style == bundle.Webpack || declared.Style == bundle.Browserify || declared.Style == bundle.AMD {
			m.registry[declared.ID] = append(m.registry[declared.ID], mod)
		}
	}
}

func (m *Machine) moduleObject(mod *module) *Object {
	if mod.object == nil {
		mod.exports = m.newObject()
		mod.object = m.NewObject([]string{"exports"}, []Value{mod.exports})
		mod.object.open = true
	}
	return mod.object
}

// Exports returns what a module exports, after Run.
func (m *Machine) Exports(of Module) Value {
	mod := &m.units[of.File].self
	if of.Index >= 0 {
		mod = &m.units[of.File].modules[of.Index]
	}
	return m.Get(m.moduleObject(mod), "exports")
}

// load evaluates a module the first time, and returns its exports.
func (m *Machine) load(mod *module) Value {
	if mod.index >= 0 && mod.factory == nil {
		m.load(&mod.unit.self)
	}
	if !mod.started && m.nesting < maxModuleNesting && (mod.index < 0 || mod.factory != nil) {
		mod.started = true
		// Whenever a module is loaded, its body runs once and for certain.
		unit, frame, site, region, soft := m.unit, m.frame, m.site, m.region, m.soft
		repeating, left := m.pause()
		m.unit, m.frame, m.region = mod.unit, topFrame(), 0
		if mod.index < 0 {
			m.runFile(mod.unit)
		} else {
			m.runFactory(mod)
		}
		m.resume(repeating, left)
		m.unit, m.frame, m.site, m.region, m.soft, m.signal = unit, frame, site, region, soft, proceed
	}
	if !mod.started {
		return nil
	}
	return m.Get(m.moduleObject(mod), "exports")
}

func (m *Machine) runFile(u *unit) {
	object := m.moduleObject(&u.self)
	if m.frame.this = u.self.exports; u.Classic || u.Layout.Registry != "" {
		m.frame.this = m.global
	}
	e := m.newEnv(nil, 0)
	body := u.Funcs[0].Body
	if u.Data {
		object.define("exports", m.eval(body+1, e))
		return
	}
	if u.Module {
		m.bindExports(u, e)
		m.bindImports(u, e)
	}
	if u.Classic && !u.Module {
		for _, s := range u.Symbols {
			if s.Scope == 0 {
				m.global.define(s.Name, &variable{e, s.Slot})
			}
		}
	}
	m.statements(body+1, u.Next(body), e)
}

func (m *Machine) bindExports(u *unit, e *env) {
	exports := u.self.exports.(*Object)
	exports.define("__esModule", Bool(true))
	for n := range u.Children(u.Funcs[0].Body) {
		if u.Kind(n) == syntax.Export && u.Kind(n+1) == syntax.Ident {
			if s := u.Symbols[u.Symbol(n+1)]; s.Scope == 0 {
				exports.define(u.Text(n), &variable{e, s.Slot})
			}
		}
	}
}

func (m *Machine) bindImports(u *unit, e *env) {
	exports := u.self.exports.(*Object)
	for n := range u.Children(u.Funcs[0].Body) {
		if u.Kind(n) != syntax.ImportFrom && u.Kind(n) != syntax.ExportFrom {
			continue
		}
		m.nesting += 10
		from := m.require(Site{u.index, n}, Text(u.Text(n)), "import")
		m.nesting -= 10
		for alias := range u.Children(n) {
			v := &imported{from, u.Text(alias)}
			switch {
			case u.Kind(alias+1) == syntax.Ident:
				e.slots[u.Symbols[u.Symbol(alias+1)].Slot] = v
			case u.Text(alias+1) == "*":
				exports.fallBackTo(from)
			default:
				exports.define(u.Text(alias+1), v)
			}
		}
	}
}

// importName reads an imported name. The default of CommonJS is the whole.
func (m *Machine) importName(from Value, name string) Value {
	o, ok := from.(*Object)
	switch {
	case name == "*":
		return m.namespace(from)
	case name == "default" && (!ok || o.find("__esModule") < 0):
		return from
	}
	return m.Get(from, name)
}

func (m *Machine) namespace(exports Value) Value {
	o, ok := exports.(*Object)
	if !ok || o.find("__esModule") >= 0 {
		return exports
	}
	namespace := m.NewObject([]string{"default"}, []Value{o})
	namespace.fallBackTo(o)
	return namespace
}

func (m *Machine) require(at Site, specifier Value, how string) Value {
	return each(specifier, func(specifier Value) Value {
		m.site = at
		file, v := m.observer.Import(at, specifier, how)
		if file >= 0 {
			return m.load(&m.units[file].self)
		}
		return v
	})
}

func (m *Machine) requireFunction(u *unit) Value {
	if u == nil {
		return nil
	}
	if u.required == nil {
		f := m.native(func(in invocation) Value {
			if names, ok := Arg(in.args, 0).(*Object); ok && names.IsArray() { // AMD
				return m.invokeCallback(Arg(in.args, 1), m.dependencies(&u.self, names.elements))
			}
			return m.require(m.site, Arg(in.args, 0), "require")
		})
		f.open = true
		f.define("resolve", m.native(func(in invocation) Value {
			if s, ok := Arg(in.args, 0).(*String); ok && strings.HasPrefix(s.Text, ".") {
				return s.derive(path.Join(Root, path.Dir(u.Path), s.Text))
			}
			return nil
		}))
		u.required = f
	}
	return u.required
}

func (m *Machine) importMeta() Value {
	name := path.Join(Root, m.unit.Path)
	meta := m.NewObject([]string{"url", "filename", "dirname", "env"},
		[]Value{Text("file://" + name), Text(name), Text(path.Dir(name)), m.observer.Global("import.meta.env")})
	meta.open = true
	return meta
}

// defineFunction is AMD's define([name], [dependencies], factory).
func (m *Machine) defineFunction() Value {
	f := m.native(func(in invocation) Value {
		u := m.units[m.site.File]
		var names []Value
		for _, arg := range in.args {
			o, ok := arg.(*Object)
			switch {
			case !ok:
			case o.IsArray():
				names = slices.Clone(o.elements)
			case o.code == nil || o.code.function == nil:
			case o.code.function.module != nil:
				o.code.function.module.dependencies = names
			case !o.code.function.ran:
				m.runDefinition(&u.self, o, names)
			}
		}
		return Undefined
	})
	f.open = true
	return f
}

func (m *Machine) runDefinition(mod *module, factory *Object, names []Value) {
	if names == nil {
		names = []Value{Text("require"), Text("exports"), Text("module")}
	}
	if v := m.enter(factory, invocation{args: m.dependencies(mod, names), topLevel: true}); isReference(v) {
		m.moduleObject(mod).define("exports", v)
	}
}

func (m *Machine) dependencies(mod *module, names []Value) []Value {
	object, at := m.moduleObject(mod), m.site
	values := make([]Value, len(names))
	for i, v := range names {
		name, _ := Known(v)
		if strings.HasPrefix(name, ".") && mod.index >= 0 {
			name = path.Join(path.Dir(mod.unit.Layout.Modules[mod.index].ID), name)
		}
		switch target := m.registered(name, mod.unit, bundle.AMD); {
		case name == "require":
			values[i] = m.requireFunction(mod.unit)
		case name == "exports":
			values[i] = mod.exports
		case name == "module":
			values[i] = object
		case target != nil:
			values[i] = m.link(at, target)
		default:
			values[i] = m.require(at, v, "require")
		}
	}
	m.site = at
	return values
}
