package flow

import (
	"path"

	"rea/internal/javascript/syntax"
)

// eval evaluates an expression or a statement of the current file.
func (m *Machine) eval(n syntax.ID, e *env) Value {
	u := m.unit
	if u.visited[n] != seen {
		u.visited[n] = seen
		m.fresh++
	}
	if m.steps++; m.steps >= m.nextCheck {
		m.checkCancelled()
	}
	node := &u.Nodes[n]
	switch node.Kind {
	case syntax.Ident:
		return m.read(node.Value, e)
	case syntax.String:
		return &String{Text: u.Strings[node.Value], Origin: Site{u.index, n}}
	case syntax.Number:
		return Number(u.Numbers[node.Value])
	case syntax.Bool:
		return Bool(node.Value != 0)
	case syntax.Null:
		return Null
	case syntax.Undefined, syntax.None:
		return Undefined
	case syntax.This:
		return thisFrame(e).this
	case syntax.Function:
		return m.closure(n, e)
	}
	m.nesting++
	v := m.evalCompound(n, e)
	m.nesting--
	return v
}

func (m *Machine) checkCancelled() {
	m.nextCheck = m.steps + 1<<16
	if m.ctx.Err() != nil {
		panic(cancelled{})
	}
}

func (m *Machine) evalCompound(n syntax.ID, e *env) Value {
	u := m.unit
	switch u.Kind(n) {
	case syntax.Member:
		return m.member(n, m.eval(n+1, e))
	case syntax.Call:
		return m.evalCall(n, e)
	case syntax.Binary:
		return m.evalBinary(n, e)
	case syntax.Assign:
		return m.evalAssign(n, e)
	case syntax.Unary:
		return m.evalUnary(n, e)
	case syntax.If:
		return m.evalIf(n, e)
	case syntax.Global:
		return m.evalGlobal(n, e)
	case syntax.Index:
		object, key := m.eval(n+1, e), m.eval(u.Next(n+1), e)
		m.site = Site{u.index, n}
		return m.getComputed(object, key)
	case syntax.Array:
		return m.evalArray(n, e)
	case syntax.Object:
		return m.evalObject(n, e)
	case syntax.New:
		callee := m.eval(n+1, e)
		return m.construct(callee, invocation{args: m.arguments(n, e, callee)})
	case syntax.Class:
		return m.evalClass(n, e)
	case syntax.Await, syntax.Spread: // a promise is taken for its value
		return m.eval(n+1, e)
	case syntax.Import:
		specifier := m.eval(n+1, e)
		return m.namespace(m.require(Site{u.index, n}, specifier, "dynamic-import"))
	case syntax.ImportMeta:
		return m.importMeta()
	case syntax.Super:
		if c := classOf(e); c != nil {
			return m.Get(c.code.class.base, "prototype")
		}
	default:
		m.execute(n, e)
	}
	return nil
}

func (m *Machine) read(symbol int32, e *env) Value {
	s := &m.unit.Symbols[symbol]
	if e = e.find(s.Scope); e == nil {
		return nil
	}
	v := m.resolve(e.slots[s.Slot], nil)
	if s.Shared && !isReference(v) {
		m.soft = true
	}
	return v
}

// member reads the property that the Member node n names.
func (m *Machine) member(n syntax.ID, object Value) Value {
	u := m.unit
	name := u.Text(n)
	m.site = Site{u.index, n}
	v := m.Get(object, name)
	if v != nil && !m.soft && !isReference(v) && (name == "length" || u.assigned[u.Nodes[n].Value] && name != "__esModule") {
		m.soft = true
	}
	return v
}

func (m *Machine) evalGlobal(n syntax.ID, e *env) Value {
	u := m.unit
	switch name := u.Text(n); name {
	case syntax.OwnName:
		return e.frame.callee
	case "arguments":
		return m.argumentList(thisFrame(e).args, 0)
	case "module":
		return m.moduleObject(&u.self)
	case "exports":
		m.moduleObject(&u.self)
		return u.self.exports
	case "__dirname":
		return Text(path.Dir(path.Join(Root, u.Path)))
	case "__filename":
		return Text(path.Join(Root, u.Path))
	default:
		return m.getGlobal(name)
	}
}

func (m *Machine) evalArray(n syntax.ID, e *env) Value {
	u := m.unit
	array := m.newArray(nil, false)
	for item := range u.Children(n) {
		v := m.eval(item, e)
		if u.Kind(item) != syntax.Spread {
			array.push(v)
			continue
		}
		items, open := m.items(v)
		array.push(items...)
		array.open = array.open || open
	}
	return array
}

func (m *Machine) evalObject(n syntax.ID, e *env) Value {
	o := m.objectLiteral(n, e)
	if isElement(o) {
		m.site = Site{m.unit.index, n}
		m.observer.Element(m.site, o, nil)
	}
	return o
}

func (m *Machine) objectLiteral(n syntax.ID, e *env) *Object {
	u := m.unit
	o := &Object{born: m.clock, props: make([]property, 0, min(u.Count(n), 64))}
	for p := range u.Children(n) {
		if u.Kind(p) == syntax.Spread {
			m.copyInto(o, m.eval(p+1, e))
		} else {
			m.defineProperty(o, p, e)
		}
	}
	return o
}

// isElement reports whether o may describe a control or a route.
func isElement(o *Object) bool {
	for _, p := range o.props {
		switch p.name {
		case "click", "onClick", "onclick", "onSubmit", "onChange", "onSelect", "onPress", "action", "handler", "run":
			if Callable(p.value) {
				return true
			}
		case "path":
			if isString(p.value) && len(o.props) > 1 {
				return true
			}
		}
	}
	return false
}

// defineProperty evaluates a Property node of a literal or a class into o.
func (m *Machine) defineProperty(o *Object, p syntax.ID, e *env) {
	u := m.unit
	var key Value
	name, known := "", u.Kind(p+1) == syntax.String
	if known {
		name = u.Text(p + 1)
	} else {
		key = m.eval(p+1, e)
		name, known = Known(key)
	}
	v := m.eval(u.Next(p+1), e)
	if (name == "label" || name == "children") && !isWholeString(v) {
		v = m.translated(u.Next(p+1), v)
	}
	if f, ok := v.(*Object); ok && f.code != nil && f.code.home == nil {
		f.code.home = o
	}
	switch op := u.Nodes[p].Op; {
	case u.Kind(p+1) == syntax.None, op == syntax.Setter:
	case !known:
		o.setUnknownKey(key)
	case op == syntax.Getter:
		o.define(name, &getter{v})
	case name == "__proto__":
		m.setPrototype(o, v)
	default:
		o.define(name, v)
	}
}

// translated takes a label such as t("Save") for the text that it is looked up by.
func (m *Machine) translated(n syntax.ID, v Value) Value {
	u := m.unit
	if _, isObject := v.(*Object); isObject || u.Kind(n) != syntax.Call || u.Count(n) > 3 {
		return v
	}
	if last := u.Child(n, u.Count(n)-1); last > n+1 && u.Kind(last) == syntax.String {
		return &String{Text: u.Text(last), Origin: Site{u.index, last}}
	}
	return v
}

func (m *Machine) evalAssign(n syntax.ID, e *env) Value {
	u := m.unit
	target, source := n+1, u.Next(n+1)
	var v Value
	switch op := u.Nodes[n].Op; op {
	case syntax.Plain:
		if u.Kind(target) == syntax.Member { // the object comes first: (a = {}).b = a
			object := m.eval(target+1, e)
			v = m.eval(source, e)
			m.site = Site{u.index, target}
			m.Set(object, u.Text(target), v)
			return v
		}
		if u.Kind(target) == syntax.Index {
			object, key := m.eval(target+1, e), m.eval(u.Next(target+1), e)
			v = m.eval(source, e)
			m.site = Site{u.index, target}
			m.setComputed(object, key, v)
			return v
		}
		v = m.eval(source, e)
	case syntax.And, syntax.Or, syntax.Coalesce:
		v = m.evalLogical(op, target, u.Next(n), e)
	case syntax.Add:
		v = add(m.eval(target, e), m.eval(source, e))
	default:
		m.eval(source, e)
	}
	m.assign(target, e, v)
	return v
}

// assign gives a value to a variable, a property or a pattern.
func (m *Machine) assign(target syntax.ID, e *env, v Value) {
	u := m.unit
	switch u.Kind(target) {
	case syntax.Ident:
		s := &u.Symbols[u.Nodes[target].Value]
		if e = e.find(s.Scope); e == nil {
			return
		}
		if old := e.slots[s.Slot]; (s.Writes > 1 || s.Param != 0 || s.Shared) && !isObjectAssign(v) {
			v = m.update(e.born, m.resolve(old, nil), v)
		}
		e.slots[s.Slot] = v
	case syntax.Global:
		if name := u.Text(target); name == "exports" {
			u.self.exports = v
		} else {
			m.setOwn(m.global, name, v)
		}
	case syntax.Member:
		object := m.eval(target+1, e)
		m.site = Site{u.index, target}
		m.Set(object, u.Text(target), v)
	case syntax.Index:
		m.setComputed(m.eval(target+1, e), m.eval(u.Next(target+1), e), v)
	case syntax.Assign:
		m.assign(target+1, e, m.withDefault(v, u.Next(target+1), e))
	case syntax.Object:
		m.destructureObject(target, e, v)
	case syntax.Array:
		m.destructureArray(target, e, v)
	}
}

func (m *Machine) withDefault(v Value, fallback syntax.ID, e *env) Value {
	switch {
	case v == Undefined:
		return m.eval(fallback, e)
	case nullish(v) == maybe:
		if d := m.eval(fallback, e); isString(d) || Callable(d) {
			return join(v, d)
		}
	default:
		m.skip(fallback, m.unit.Next(fallback), e)
	}
	return v
}

func (m *Machine) destructureObject(pattern syntax.ID, e *env, v Value) {
	u := m.unit
	for p := range u.Children(pattern) {
		if u.Kind(p) == syntax.Spread {
			m.assign(p+1, e, v)
			continue
		}
		key := m.eval(p+1, e)
		m.site = Site{u.index, p}
		name, known := Known(key)
		if known {
			m.assign(u.Next(p+1), e, m.Get(v, name))
		} else {
			m.assign(u.Next(p+1), e, m.getComputed(v, key))
		}
	}
}

func (m *Machine) destructureArray(pattern syntax.ID, e *env, v Value) {
	u := m.unit
	items, open := m.items(v)
	i := 0
	for p := range u.Children(pattern) {
		switch {
		case u.Kind(p) == syntax.Spread:
			rest := m.argumentList(items, i)
			rest.open = open
			m.assign(p+1, e, rest)
		case i < len(items):
			m.assign(p, e, items[i])
		case open:
			m.assign(p, e, nil)
		default:
			m.assign(p, e, Undefined)
		}
		i++
	}
}
