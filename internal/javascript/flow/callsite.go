package flow

import "rea/internal/javascript/syntax"

func (m *Machine) evalCall(n syntax.ID, e *env) Value {
	u := m.unit
	if len(u.Layout.Calls) > 0 {
		if call, ok := u.Layout.Calls[n]; ok {
			return m.bundlerCall(n, call, e)
		}
	}
	if v, ok := m.coroutine(n, e); ok {
		return v
	}
	switch callee := n + 1; u.Kind(callee) {
	case syntax.Member:
		return m.evalMethodCall(n, e)
	case syntax.Index:
		this := m.eval(callee+1, e)
		key := m.eval(u.Next(callee+1), e)
		m.site = Site{u.index, callee}
		fn := m.getComputed(this, key)
		return m.invoke(fn, invocation{this: this, args: m.arguments(n, e, fn), computed: true})
	case syntax.Super:
		c := classOf(e)
		in := invocation{this: thisFrame(e).this, args: m.arguments(n, e, Null)}
		if c != nil {
			m.super(c.code.class, in)
		}
		return in.this
	default:
		fn := m.eval(callee, e)
		args := m.arguments(n, e, fn)
		result := m.invoke(fn, invocation{args: args, topLevel: m.isInline(callee)})
		if isArraySlice(u, n, args) {
			return args[0]
		}
		return result
	}
}

// isArraySlice recognises what compilers make of [a, b] = list:
// pair = helper(list, 2), a = pair[0].
func isArraySlice(u *unit, call syntax.ID, args []Value) bool {
	if len(args) != 2 || u.Kind(call-1) != syntax.Ident || u.Kind(u.Next(call)-1) != syntax.Number {
		return false
	}
	if list, ok := args[0].(*Object); !ok || !list.IsArray() {
		return false
	}
	read := u.Next(call) + 2
	return int(read)+2 < len(u.Nodes) && u.Kind(read) == syntax.Index && u.Symbol(read+1) == u.Symbol(call-1) && u.Kind(read+2) == syntax.Number
}

// isInline reports a function that a module's body calls on the spot.
func (m *Machine) isInline(callee syntax.ID) bool {
	u := m.unit
	return u.Kind(callee) == syntax.Function && m.frame.topLevel && !u.functions[u.Nodes[callee].Value].ran
}

// arguments evaluates the arguments of the call n, and makes it the current site.
func (m *Machine) arguments(n syntax.ID, e *env, callee Value) []Value {
	u := m.unit
	site, element := Site{u.index, n}, -1
	u.resolved[n] = u.resolved[n] || callee != nil && callee != Undefined
	args := make([]Value, 0, u.Count(n)-1)
	for arg := range u.Siblings(u.Next(n+1), u.Next(n)) {
		switch u.Kind(arg) {
		case syntax.Spread:
			items, open := m.items(m.eval(arg, e))
			const maxSpread = 64
			if args = append(args, items[:min(len(items), maxSpread)]...); open || len(items) > maxSpread {
				args = AndUnknown(args...)
			}
		case syntax.Object:
			u.visited[arg] = seen
			o := m.objectLiteral(arg, e)
			if isElement(o) {
				element = len(args)
			}
			args = append(args, o)
		case syntax.Ident, syntax.Member:
			v := m.eval(arg, e)
			m.used(site, v)
			args = append(args, v)
		default:
			args = append(args, m.eval(arg, e))
		}
	}
	m.site = site
	if element >= 0 {
		m.observer.Element(site, args[element].(*Object), args[element+1:])
	}
	return args
}

// used records that a constant from elsewhere is passed in a call.
func (m *Machine) used(at Site, v Value) {
	if s, ok := v.(*String); ok && s.Origin.Node != 0 && s.Text != "" && !holds(m.frame.args, s, 2) {
		m.Uses[Use{at, s.Origin}] = struct{}{}
	}
}

func (m *Machine) evalMethodCall(n syntax.ID, e *env) Value {
	u := m.unit
	callee := n + 1
	name := u.Text(callee)
	this := m.eval(callee+1, e)
	var fn Value
	if this != nil && (!isBuiltinMethod(name) || m.defines(this, name)) {
		fn = m.member(callee, this)
	}
	if u.Kind(callee+1) == syntax.Super {
		this = thisFrame(e).this
	}
	in := invocation{this: this, args: m.arguments(n, e, fn)}
	if _, external := fn.(*External); !external && len(in.args) > 0 {
		m.observer.Method(m.site, this, name, in.args)
		m.site = Site{u.index, n}
	}
	if fn == nil || fn == Undefined {
		in.topLevel = m.isInline(callee + 1)
		if v, ok := m.builtinMethod(name, in); ok {
			u.resolved[n] = true
			return v
		}
		in.topLevel = false
	}
	return m.invoke(fn, in)
}

// defines reports whether v has a method of its own where the language has one too.
func (m *Machine) defines(v Value, name string) bool {
	switch v := v.(type) {
	case *Object:
		if v.code != nil && v.code.library != nil {
			return m.defines(v.code.library, name)
		}
		budget := maxLookups
		own, found := m.lookup(v, name, &budget)
		_, external := own.(*External)
		return found == yes && v.kind == plainObject && (!external || !isLanguageMethod(name))
	case *External:
		return !isLanguageMethod(name) || v.isModule() && name != "then" && name != "catch" && v.Mark != nil || v.Path == "Reflect"
	case *Union:
		return m.defines(v.Values[0], name)
	}
	return false
}

// coroutine sees through what compilers make of an async function:
// __awaiter(this, void 0, void 0, function*() {...}), and inside it, for ES5,
// __generator(this, function(state) {...}) or regenerator's wrap.
func (m *Machine) coroutine(n syntax.ID, e *env) (Value, bool) {
	u := m.unit
	first := u.Next(n + 1)
	if first >= u.Next(n) || u.Kind(first) != syntax.This && u.Kind(first) != syntax.Undefined && u.Kind(first) != syntax.Function {
		return nil, false
	}
	count := u.Count(n) - 1
	body := u.Child(n, count)
	if u.IsMember(n+1, "wrap") {
		body = first
	}
	if u.Kind(body) != syntax.Function {
		return nil, false
	}
	fn := &u.Funcs[u.Nodes[body].Value]
	awaiter := first != body && u.Kind(first) != syntax.Function && (count == 3 && fn.Generator || count == 4 && u.Kind(u.Child(n, 3)) == syntax.Undefined)
	if !awaiter && (first == body && !u.IsMember(n+1, "wrap") || !isStateMachine(u.Tree, fn)) {
		return nil, false
	}
	in := invocation{this: thisFrame(e).this, args: AndUnknown()}
	if awaiter && u.Kind(first+1) == syntax.Global {
		in.args = thisFrame(e).args
	}
	closure := m.closure(body, e)
	m.site, u.resolved[n] = Site{u.index, n}, true
	m.Edges[Edge{From: Actor{Site: m.site}, To: Func{u.index, u.Nodes[body].Value}}] = struct{}{}
	m.enter(closure, in)
	if u.Funcs[u.Nodes[body].Value].Generator {
		return closure.code.function.result, true
	}
	return nil, true
}

// isStateMachine recognises the body of a generator that was compiled away.
func isStateMachine(t *syntax.Tree, fn *syntax.Func) bool {
	if fn.Arrow || fn.Params != 1 || t.Count(fn.Body) == 0 {
		return false
	}
	last := t.Child(fn.Body, t.Count(fn.Body)-1)
	if t.Kind(last) == syntax.Return { // return [2, value]
		if last++; t.Kind(last) == syntax.Binary {
			last = t.Child(last, t.Count(last)-1)
		}
		return t.Kind(last) == syntax.Array && t.Nodes[last].Size > 1 && t.Kind(last+1) == syntax.Number
	}
	for n := last; n < min(last+8, t.Next(last)); n++ {
		if t.Kind(n) == syntax.Switch {
			return t.IsMember(n+1, "label") || t.Kind(n+1) == syntax.Assign && t.IsMember(n+2, "prev")
		}
	}
	return false
}
