package flow

import (
	"path"
	"strings"
)

// builtin marks the Externals that stand for the language's own globals.
type builtin struct{}

// isObjectAssign reports the function that compilers test for, and then put in
// place of their own helper. It is taken to exist, and to replace the helper.
func isObjectAssign(v Value) bool {
	e, ok := v.(*External)
	return ok && e.Mark == (builtin{}) && e.Path == "Object.assign"
}

func (m *Machine) getGlobal(name string) Value {
	switch name {
	case "window", "self", "globalThis", "global":
		return m.global
	case "require", "__non_webpack_require__":
		return m.requireFunction(m.unit)
	case "define":
		return m.defineFunction()
	case "Object", "Reflect", "Promise", "Array", "String", "Map", "WeakMap", "Set", "URL", "Request", "Proxy", "encodeURIComponent", "encodeURI", "Function":
		if m.builtins[name] == nil {
			m.builtins[name] = &External{Path: name, Name: name, Mark: builtin{}}
		}
		return m.builtins[name]
	}
	// A platform's global wins over a polyfill that the program installs.
	if v := m.observer.Global(name); v != nil {
		return v
	}
	if i := m.global.find(name); i >= 0 {
		m.soft = true
		return m.resolve(m.global.props[i].value, m.global)
	}
	return m.observer.Guess(name)
}

func (m *Machine) getExternal(e *External, name string) Value {
	if e.Mark != (builtin{}) {
		m.observer.Read(m.site, e, Text(name))
	}
	if e.Module == "path" && (name == "posix" || name == "win32") {
		return e
	}
	if e.Path == "path" && name == "sep" {
		return Text("/")
	}
	if e.Path == "electron" && name == "remote" {
		return e
	}
	return e.Member(name)
}

func (m *Machine) invokeExternal(e *External, in invocation) Value {
	if e.Mark == (builtin{}) {
		if e.Path == "Function" {
			m.observer.Call(m.site, e, in.args)
		}
		return m.languageFunction(e.Path, in)
	}
	if v, ok := m.nodeFunction(e.Path, in.args); ok {
		return v
	}
	site := m.site
	if v, handled := m.observer.Call(site, e, in.args); handled {
		return v
	}
	m.site = site
	m.handOver(in.args, e)
	if e.depth >= maxExternalDepth {
		return nil
	}
	return e.Result(in.args)
}

// languageFunction evaluates the functions with which programs and their
// compilers build objects.
func (m *Machine) languageFunction(name string, in invocation) Value {
	first, second := Arg(in.args, 0), Arg(in.args, 1)
	switch name {
	case "Object", "Object.freeze", "Object.seal", "Object.preventExtensions", "Promise.resolve", "Promise.all", "Proxy":
		return first
	case "String", "encodeURIComponent", "encodeURI":
		return each(first, func(v Value) Value { return AsString(v) })
	case "Object.keys", "Object.getOwnPropertyNames", "Reflect.ownKeys":
		return m.enumerate(first, "keys")
	case "Object.values", "Object.entries":
		return m.enumerate(first, strings.TrimPrefix(name, "Object."))
	case "Object.prototype.hasOwnProperty":
		return hasOwn(in.this, first).asValue()
	case "Object.hasOwn":
		return hasOwn(first, second).asValue()
	case "Object.getPrototypeOf", "Reflect.getPrototypeOf":
		if o, ok := first.(*Object); ok && o.proto != nil {
			return o.proto
		} else if ok {
			return Null
		}
		return first
	case "Object.create":
		o := m.newObject()
		m.setPrototype(o, first)
		m.defineAll(o, second)
		return o
	case "Object.fromEntries", "Map":
		return m.fromEntries(first, name == "Map")
	case "Object.getOwnPropertySymbols":
		return m.newArray([]Value{symbolKey{}}, false)
	case "WeakMap":
		return &Object{born: m.clock, kind: mapObject, weak: true}
	case "Object.getOwnPropertyDescriptors":
		return m.describeAll(first)
	case "Set", "Array.from":
		items, open := m.items(first)
		m.steps += len(items) / 4
		if len(in.args) > 1 {
			return m.mapItems(m.newArray(items, open), "map", second)
		}
		return m.newArray(append([]Value(nil), items...), open && first != Undefined)
	case "Array.prototype.slice":
		v, _ := m.builtinMethod("slice", in)
		return v
	case "Reflect.apply":
		return m.invoke(first, invocation{this: second, args: m.spread(Arg(in.args, 2))})
	case "Promise":
		return m.newPromise(first)
	case "URL", "Request":
		return m.newURL(name, first, second)
	}
	if o, ok := first.(*Object); ok && m.changeObject(name, o, in.args) {
		return o
	}
	m.handOver(in.args, nil)
	return nil
}

func (m *Machine) changeObject(function string, o *Object, args []Value) bool {
	switch function {
	case "Object.assign":
		for _, source := range args[1:] {
			m.copyInto(o, source)
		}
	case "Object.defineProperty", "Reflect.defineProperty":
		m.defineDescribed(o, Arg(args, 1), Arg(args, 2))
	case "Object.defineProperties":
		m.defineAll(o, Arg(args, 1))
	case "Object.setPrototypeOf", "Reflect.setPrototypeOf":
		m.setPrototype(o, Arg(args, 1))
	default:
		return false
	}
	return true
}

func (m *Machine) defineDescribed(o *Object, key, descriptor Value) {
	const progress = 80 // steps: a loop that defines exports is let run to its end
	name, known := Known(key)
	if !known {
		o.setUnknownKey(key)
		return
	}
	var v Value
	for _, alternative := range Alternatives(descriptor) {
		d, ok := alternative.(*Object)
		if !ok {
			continue
		}
		if i := d.find("get"); i >= 0 && Callable(d.props[i].value) {
			v = &getter{d.props[i].value}
		} else if i := d.find("value"); i >= 0 {
			v = m.resolve(d.props[i].value, d)
			if f, ok := v.(*Object); ok && f.code != nil && f.code.home == d {
				f.code.home = o
			}
		} else if o.find(name) >= 0 || name == "prototype" {
			return
		}
	}
	if o.find(name) < 0 {
		m.limit += progress
		m.effects++
	}
	o.define(name, v)
}

func (m *Machine) defineAll(o *Object, descriptors Value) {
	if d, ok := descriptors.(*Object); ok {
		m.steps += len(d.props)
		for _, p := range d.props {
			m.defineDescribed(o, Text(p.name), p.value)
		}
		o.open = o.open || d.IsOpen()
	} else if descriptors != Undefined {
		o.open = true
	}
}

// describeAll is Object.getOwnPropertyDescriptors, with which compilers spell {...a, b}.
func (m *Machine) describeAll(v Value) Value {
	o, ok := v.(*Object)
	if !ok || o.kind != plainObject || len(o.props) > maxCopied {
		return nil
	}
	m.steps += len(o.props)
	all := m.newObject()
	all.open = o.IsOpen()
	for _, p := range o.props {
		descriptor := m.newObject()
		if g, ok := p.value.(*getter); ok {
			descriptor.props = []property{{"get", g.fn}}
		} else {
			descriptor.props = []property{{"value", p.value}}
		}
		all.define(p.name, descriptor)
	}
	return all
}

func (m *Machine) fromEntries(entries Value, isMap bool) Value {
	o := m.newObject()
	if isMap {
		o.kind = mapObject
	}
	items, open := m.items(entries)
	m.steps += len(items)
	o.open = open && entries != Undefined
	for _, entry := range items {
		m.setComputed(o, m.Get(entry, "0"), m.Get(entry, "1"))
	}
	return o
}

func (m *Machine) newPromise(executor Value) Value {
	var settled results
	resolve := m.native(func(in invocation) Value {
		settled.add(Arg(in.args, 0))
		return Undefined
	})
	m.invokeCallback(executor, []Value{resolve, nil})
	if settled.value == Undefined {
		return nil
	}
	return settled.value
}

// newURL evaluates new URL(reference, base) and new Request(url, options).
func (m *Machine) newURL(class string, first, second Value) Value {
	return each(first, func(first Value) Value {
		o := &Object{born: m.clock, open: true, text: AsString(first)}
		if class == "Request" {
			o.define("method", m.Get(second, "method"))
		} else if second != Undefined {
			o.text = resolveURL(AsString(Alternatives(second)[0]), o.text)
		}
		o.define("href", o.text)
		if name, ok := strings.CutPrefix(o.text.Text, "file://"); ok {
			o.define("pathname", o.text.derive(name))
		}
		return o
	})
}

func resolveURL(base, reference *String) *String {
	if strings.Contains(reference.Text, "://") {
		return reference
	}
	out := Concat(base, reference)
	scheme, rest, absolute := strings.Cut(base.Text, "://")
	if !absolute || strings.HasPrefix(reference.Text, Hole) {
		return out
	}
	host, dir, _ := strings.Cut(rest, "/")
	if dir = dir[:strings.LastIndexByte(dir, '/')+1]; strings.HasPrefix(reference.Text, "/") {
		dir = ""
	}
	if out.Text = scheme + "://" + host + path.Join("/", dir, reference.Text); strings.HasSuffix(reference.Text, "/") && !strings.HasSuffix(out.Text, "/") {
		out.Text += "/"
	}
	return out
}

// nodeFunction evaluates the functions of Node that name files and load modules.
func (m *Machine) nodeFunction(name string, args []Value) (Value, bool) {
	first := Arg(args, 0)
	text := func(f func(string) string) Value {
		return each(first, func(v Value) Value { s := AsString(v); return s.derive(f(s.Text)) })
	}
	switch name {
	case "path.join", "path.resolve", "path.normalize":
		return joinPath(args, name == "path.resolve"), true
	case "path.dirname":
		return text(func(s string) string {
			if s == Hole {
				return s
			}
			return path.Dir(s)
		}), true
	case "url.fileURLToPath":
		return text(func(s string) string { return strings.TrimPrefix(s, "file://") }), true
	case "url.pathToFileURL":
		return m.newURL("URL", text(func(s string) string { return "file://" + s }), Undefined), true
	case "url.URL":
		return m.newURL("URL", first, Arg(args, 1)), true
	case "url.format":
		if o, ok := first.(*Object); ok && o.text == nil {
			return m.Get(o, "pathname"), true
		}
		return first, true
	case "module.createRequire":
		return m.requireFunction(m.units[m.site.File]), true
	case "util.promisify":
		return first, true
	case "electron.app.getAppPath":
		return Text(Root), true
	}
	return nil, false
}

func joinPath(args []Value, absoluteWins bool) Value {
	var joined Value
	for i, arg := range args {
		if s, ok := arg.(*String); i == 0 || absoluteWins && ok && strings.HasPrefix(s.Text, "/") {
			joined = add(Text(""), arg)
		} else {
			joined = add(add(joined, Text("/")), arg)
		}
	}
	return each(joined, func(v Value) Value {
		s := AsString(v)
		if rest, ok := strings.CutPrefix(s.Text, Hole+"/"); ok { // ".." must not swallow the hole
			return s.derive(Hole + "/" + path.Clean(rest))
		}
		return s.derive(path.Clean(s.Text))
	})
}
