package flow

import (
	"slices"

	"rea/internal/javascript/syntax"
)

// function is what is known of a function's text, whichever closure runs it.
type function struct {
	unit     *unit
	module   *module // if it is the function of a bundled module
	result   Value   // of its last evaluation
	index    int32
	size     int32 // nodes, less those of the functions inside it
	wasted   int32 // steps of repeated evaluations that told nothing
	closures uint16
	active   uint8
	retries  uint8
	ran      bool
	// ranForCaller marks that the program itself called it.
	ranForCaller bool
	// reaches marks that it passes values on to an API of interest, and
	// touches that it calls one itself.
	reaches, touches bool
}

// code is the callable part of an object: a closure, a class or a native.
type code struct {
	function  *function
	env       *env
	native    func(invocation) Value
	class     *class
	home      *Object // the first object that it was stored in
	prototype *Object
	instance  *Object   // the latest
	library   *External // what it is known by, if it is a library that was bundled
	runtime   *unit     // set on webpack's require function
	ran       bool
	bindings  uint8 // how many calls of bind it is the result of
}

type invocation struct {
	this     Value
	args     []Value
	tag      any
	callback bool
	forced   bool // nothing in the program makes this call
	computed bool // the callee was picked from a table by a key
	// topLevel marks code that is part of a module's body.
	topLevel bool
}

// frame is a call under way. Closures and callbacks keep theirs, so that what
// they do later is known in its context.
type frame struct {
	invocation
	caller   *frame
	site     Site // of the call, in the caller
	callee   *Object
	function *function
	result   results
	root     *function // the forced function at the bottom of the stack, if any
	retried  bool
}

// Func returns the function behind a closure.
func (o *Object) Func() (Func, bool) {
	if o.code == nil || o.code.function == nil {
		return Func{}, false
	}
	return Func{o.code.function.unit.index, o.code.function.index}, true
}

// IsClass reports whether o is a class.
func (o *Object) IsClass() bool { return o.code != nil && o.code.class != nil }

// Callable reports whether v may be a function.
func Callable(v Value) bool {
	switch v := v.(type) {
	case *Object:
		return v.code != nil
	case *Union:
		return slices.ContainsFunc(v.Values, Callable)
	}
	return false
}

func (m *Machine) native(f func(invocation) Value) *Object {
	return &Object{born: m.clock, code: &code{native: f}}
}

// Proxy returns a function that reports each call, then makes it on behalf of tag.
func (m *Machine) Proxy(fn Value, tag any, called func(Actor)) Value {
	var proxy *Object
	proxy = m.native(func(in invocation) Value {
		called(m.ActorOf(proxy))
		m.Reached(proxy)
		in.tag = tag
		return m.invoke(fn, in)
	})
	return proxy
}

func (m *Machine) closure(n syntax.ID, e *env) *Object {
	const maxClosures = 1024 // of one function, kept to be forced
	u := m.unit
	f := &u.functions[u.Nodes[n].Value]
	both := &struct {
		Object
		code
	}{Object{born: m.clock}, code{function: f, env: e}}
	o := &both.Object
	o.code = &both.code
	if f.module != nil {
		f.module.factory = o
	}
	if f.index == u.Layout.Require {
		o.code.runtime, u.require = u, o
		return o
	}
	// The closures of a factory or of a loop differ by the strings that they capture.
	if f.closures == 0 || f.closures < maxClosures && (slices.ContainsFunc(m.frame.args, isString) || e.isTurn() && slices.ContainsFunc(e.slots, isString)) {
		f.closures++
		m.closures = append(m.closures, o)
	}
	return o
}

func isString(v Value) bool {
	_, ok := v.(*String)
	return ok
}

// invoke calls any value.
func (m *Machine) invoke(callee Value, in invocation) Value {
	if m.nesting > maxModuleNesting {
		return nil
	}
	m.nesting++
	m.steps++
	var result Value
	switch v := callee.(type) {
	case *Object:
		result = m.invokeObject(v, in)
	case *External:
		result = m.invokeExternal(v, in)
	case *Union:
		outer, site := m.enterUncertain(), m.site
		var all results
		for _, w := range v.Values {
			if isReference(w) {
				m.site = site
				all.add(m.invoke(w, in))
			}
		}
		m.region, result = outer, all.value
	default:
		m.handOver(in.args, nil)
	}
	m.nesting--
	return result
}

func (m *Machine) invokeObject(o *Object, in invocation) Value {
	c := o.code
	switch {
	case c == nil:
		// What interop makes of an external module that is itself a function.
		if len(o.fallbacks) > 0 {
			if e, ok := o.fallbacks[0].(*External); ok {
				return m.invokeExternal(e, in)
			}
		}
		return nil
	case c.library != nil:
		return m.invokeExternal(c.library, in)
	case c.runtime != nil:
		return m.webpackRequire(c.runtime, Arg(in.args, 0))
	case c.native != nil:
		if !m.hasFuel() && m.nesting > maxNesting {
			return nil
		}
		return c.native(in)
	case c.class != nil:
		return m.initialise(o, in)
	case c.function.module != nil:
		return m.callModule(o, in)
	}
	return m.invokeClosure(o, in)
}

func (m *Machine) invokeClosure(o *Object, in invocation) Value {
	f := o.code.function
	if !in.topLevel && m.site.Node != 0 {
		from := Actor{Site: m.site, Tag: in.tag}
		if in.tag == nil {
			from = m.ActorOf(o)
		}
		if from.Tag == nil && in.computed {
			from.Tag = m.frame.handled()
		}
		if from.Tag != nil {
			from.Site = Site{}
		}
		m.Edges[Edge{from, Func{f.unit.index, f.index}, in.callback}] = struct{}{}
	}
	switch {
	case m.nesting > maxNesting && !in.topLevel:
	case !f.ran, in.tag != nil && f.active == 0 && f.size <= maxRepeatSize && m.hasFuel(), m.worthRepeating(o.code, in.args):
		if in.callback && in.this == nil {
			in.this = m.receiverOf(o.code)
		}
		return m.enter(o, in)
	case len(in.args) == 0 && f.closures <= 1 && isReference(f.result):
		return f.result // a getter of a singleton
	}
	m.handOver(in.args, nil)
	return nil
}

// enter evaluates the body of a closure.
func (m *Machine) enter(o *Object, in invocation) Value {
	f, first := o.code.function, !o.code.function.ran
	fr := &frame{invocation: in, caller: m.frame, site: m.site, callee: o, function: f, root: m.frame.root}
	if in.forced {
		fr.root = f
	} else if in.topLevel {
		fr.root = nil
	}
	f.ran, o.code.ran = true, true
	f.ranForCaller = f.ranForCaller || !in.forced && fr.root != f
	unit, site, current, steps, effects, region := m.unit, m.site, m.frame, m.steps-m.fresh, m.effects, m.region
	m.unit, m.frame = f.unit, fr
	f.active++
	if first {
		repeating, left := m.pause()
		m.body(f, o.code.env)
		m.resume(repeating, left)
	} else {
		m.beginRepeat()
		m.body(f, o.code.env)
		m.endRepeat()
	}
	f.active--
	m.unit, m.site, m.frame, m.signal, m.region = unit, site, current, proceed, region
	f.result = fr.result.value
	if m.effects != effects {
		f.wasted /= 2
	} else if !first {
		f.wasted += waste(m.steps-m.fresh-steps, f.result)
	}
	if f.unit.Funcs[f.index].Generator {
		return m.finishedIterator(f.result)
	}
	return f.result
}

// waste is what an evaluation counts against evaluating the function again.
func waste(steps int, result Value) int32 {
	steps = min(steps, 1<<20)
	switch v := result.(type) {
	case *String:
		if v.Text != Hole {
			return int32(steps / 64)
		}
	case *External:
		return int32(steps / 64)
	case *Object:
		if v.code != nil {
			return int32(steps / 64)
		}
		return int32(steps / 8)
	}
	return int32(steps)
}

func (m *Machine) body(f *function, outer *env) {
	u, fr := m.unit, m.frame
	decl := &u.Funcs[f.index]
	e := m.newEnv(outer, decl.Scope)
	i := 0
	for p := decl.Node + 1; p < decl.Body; p, i = u.Next(p), i+1 {
		if u.Kind(p) == syntax.Spread {
			m.assign(p+1, e, m.argumentList(fr.args, i))
		} else {
			m.assign(p, e, Arg(fr.args, i))
		}
	}
	m.statements(decl.Body+1, u.Next(decl.Body), e)
	if m.signal == proceed {
		fr.result.add(Undefined)
	}
}

// argumentList makes an array of the arguments from index first on.
func (m *Machine) argumentList(args []Value, first int) *Object {
	array := m.newArray(nil, isOpenEnded(args))
	array.push(args[min(first, len(args)):]...)
	return array
}

func (m *Machine) finishedIterator(result Value) Value {
	step := m.NewObject([]string{"done", "value"}, []Value{Bool(true), result})
	o := m.NewObject([]string{"next"}, []Value{m.native(func(invocation) Value { return step })})
	o.open = true
	return o
}

// handOver treats the functions among args as callbacks of something unknown.
// In a module's body they wait until it has finished setting things up.
func (m *Machine) handOver(args []Value, source *External) {
	for _, arg := range args {
		fn, ok := arg.(*Object)
		if !ok || fn.code == nil || fn.code.class != nil || fn.code.runtime != nil {
			continue
		}
		params := AndUnknown()
		if source != nil && source.depth < maxExternalDepth {
			params = AndUnknown(source.Result(args).Member("<argument>"))
		}
		if m.frame.topLevel {
			m.Schedule(fn, params, nil)
		} else if m.nesting < maxNesting && m.handing < 8 {
			outer, site := m.enterUncertain(), m.site
			m.handing++
			m.invokeCallback(fn, params)
			m.handing--
			m.region, m.site = outer, site
		}
	}
}

func (m *Machine) invokeCallback(fn Value, args []Value) Value {
	site := m.site
	result := m.invoke(fn, invocation{args: args, callback: true})
	m.site = site
	return result
}

// callGetter takes a short cut for () => name, which bundlers make of every export.
func (m *Machine) callGetter(fn, this Value) Value {
	o, ok := fn.(*Object)
	if !ok || o.code == nil || o.code.function == nil {
		return nil
	}
	f := o.code.function
	if body := f.unit.Funcs[f.index].Body; f.size <= 10 && f.size > 3 && f.unit.Kind(body+1) == syntax.Return && isPath(f.unit.Tree, body+2) {
		outer := m.unit
		m.unit = f.unit
		v := m.eval(body+2, o.code.env)
		m.unit, f.ran, o.code.ran = outer, true, true
		return v
	}
	return m.invoke(o, invocation{this: this})
}

// isPath reports whether n only reads variables and their properties.
func isPath(t *syntax.Tree, n syntax.ID) bool {
	return !slices.ContainsFunc(t.Nodes[n:t.Next(n)], func(node syntax.Node) bool {
		return node.Kind != syntax.Ident && node.Kind != syntax.Member && node.Kind != syntax.Index
	})
}
