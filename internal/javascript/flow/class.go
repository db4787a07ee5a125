package flow

import "rea/internal/javascript/syntax"

type class struct {
	unit        *unit
	env         *env
	base        Value
	constructor *Object
	fields      []syntax.ID
	active      bool
}

func (m *Machine) evalClass(n syntax.ID, e *env) Value {
	u := m.unit
	name, base := n+1, u.Next(n+1)
	c := &class{unit: u, env: e}
	o := &Object{born: m.clock, code: &code{class: c}}
	prototype := m.prototype(o)
	if u.Kind(base) != syntax.None {
		c.base = m.eval(base, e)
		m.setPrototype(o, c.base)
		m.setPrototype(prototype, m.Get(c.base, "prototype"))
		if _, ok := c.base.(*External); ok {
			prototype.fallbacks = nil // instances fall back on what super() returns
		}
	}
	first := u.visited[name] != seen
	u.visited[name] = seen
	m.assign(name, e, o)
	for p := range u.Siblings(u.Next(base), u.Next(n)) {
		switch node := u.Nodes[p]; {
		case node.Static:
			m.withThis(o, o, e, func(e *env) { m.defineProperty(o, p, e) })
		case node.Op == syntax.Field:
			c.fields = append(c.fields, p)
		default:
			m.defineProperty(prototype, p, e)
		}
	}
	if i := prototype.find("constructor"); i >= 0 {
		if f, ok := prototype.props[i].value.(*Object); ok && f.code != nil && f.code.function != nil {
			c.constructor, o.code.function = f, f.code.function
		}
	}
	prototype.define("constructor", o)
	if first {
		m.closures = append(m.closures, o)
	}
	return o
}

// withThis evaluates the initialiser of a field of owner.
func (m *Machine) withThis(this Value, owner *Object, outer *env, f func(*env)) {
	fr := &frame{invocation: invocation{this: this, topLevel: true}, callee: owner}
	f(&env{parent: outer, scope: -1, frame: fr, born: m.clock})
}

func (m *Machine) prototype(fn *Object) *Object {
	if i := fn.find("prototype"); i >= 0 {
		if p, ok := fn.props[i].value.(*Object); ok {
			fn.code.prototype = p
		}
	}
	if fn.code.prototype == nil {
		fn.code.prototype = &Object{born: fn.born, owner: fn}
	}
	return fn.code.prototype
}

func (m *Machine) construct(callee Value, in invocation) Value {
	return each(callee, func(callee Value) Value {
		o, ok := callee.(*Object)
		if !ok || o.code == nil || o.code.native != nil {
			return m.invoke(callee, in)
		}
		this := &Object{born: m.clock, proto: m.prototype(o)}
		previous := o.code.instance
		if previous == nil {
			o.code.instance = this
		}
		in.this = this
		var result Value
		if in.forced && o.code.class == nil {
			result = m.enter(o, in)
		} else {
			result = m.invoke(o, in)
		}
		switch {
		case isReference(result):
			return result
		case result == nil && len(this.props) == 0: // the constructor was passed over
			this.open = true
		case !in.forced:
			o.code.instance = this
		}
		return this
	})
}

// initialise runs a class's fields and constructor on in.this.
func (m *Machine) initialise(o *Object, in invocation) Value {
	c := o.code.class
	this, ok := in.this.(*Object)
	if !ok || c.active || m.nesting > maxNesting {
		return nil
	}
	c.active = true
	defer func() { c.active = false }()
	if c.constructor == nil && c.base != nil {
		m.super(c, in)
	}
	if !o.code.ran {
		o.code.ran = true
		m.initialiseFields(o, this)
	} else if m.hasFuel() && len(c.fields) <= smallFunction {
		m.beginRepeat()
		m.initialiseFields(o, this)
		m.endRepeat()
	} else if len(c.fields) > 0 {
		this.open = true
	}
	switch {
	case c.constructor == nil:
		return Undefined
	case in.forced && !c.constructor.code.function.ran:
		return m.enter(c.constructor, in)
	}
	in.forced = false
	result := m.invokeClosure(c.constructor, in)
	this.open = this.open || result == nil
	return result
}

func (m *Machine) initialiseFields(o, this *Object) {
	c, outer, site := o.code.class, m.unit, m.site
	m.unit = c.unit
	m.withThis(this, o, c.env, func(e *env) {
		for _, p := range c.fields {
			m.defineProperty(this, p, e)
		}
	})
	m.unit, m.site = outer, site
}

func (m *Machine) super(c *class, in invocation) {
	result := m.invoke(c.base, in)
	if this, ok := in.this.(*Object); ok {
		if e, ok := result.(*External); ok {
			this.proto = &Object{proto: this.proto, fallbacks: []Value{e}}
		}
	}
}

// instanceOf returns an instance of a class, making one if the program did not.
func (m *Machine) instanceOf(o *Object) Value {
	if o.code.instance == nil {
		site := m.site
		m.site = Site{}
		m.construct(o, invocation{args: AndUnknown(), forced: true})
		m.site = site
	}
	if o.code.instance == nil {
		return nil
	}
	return o.code.instance
}

// receiverOf guesses "this" for a method that is called from outside.
func (m *Machine) receiverOf(c *code) Value {
	switch {
	case c.home == nil:
		return nil
	case c.home.owner != nil:
		return m.instanceOf(c.home.owner)
	}
	return c.home
}

// thisFrame returns the frame that gives code in e its "this".
func thisFrame(e *env) *frame {
	for e.parent != nil && e.frame.function != nil && e.frame.function.unit.Funcs[e.frame.function.index].Arrow {
		e = e.parent
	}
	return e.frame
}

// classOf returns the class in whose body code in e stands, or nil.
func classOf(e *env) *Object {
	o := thisFrame(e).callee
	if o != nil && o.code.class == nil {
		if o = o.code.home; o != nil && o.owner != nil {
			o = o.owner
		}
	}
	if o == nil || !o.IsClass() {
		return nil
	}
	return o
}
