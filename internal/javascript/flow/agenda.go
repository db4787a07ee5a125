package flow

import "rea/internal/javascript/syntax"

// agenda lists the code that is still to be evaluated.
type agenda struct {
	callbacks []callback
	roots     []*module
	closures  []*Object
	branches  []branch
	retries   []*frame
}

type callback struct {
	fn     Value
	args   []Value
	tag    any
	caller *frame
	site   Site
}

// branch is a run of sibling nodes that a decided test left out.
type branch struct {
	unit       *unit
	first, end syntax.ID
	env        *env
	frame      *frame
}

// Schedule has a function evaluated later, on behalf of tag, which must be comparable.
func (m *Machine) Schedule(fn Value, args []Value, tag any) {
	if m.solvent() || m.repeating == 0 {
		m.callbacks = append(m.callbacks, callback{fn, args, tag, m.frame, m.site})
	}
}

func (m *Machine) skip(first, end syntax.ID, e *env) {
	u := m.unit
	if first < end && u.visited[first] == unseen && (end > first+1 || u.Kind(first) != syntax.None) {
		u.visited[first] = queued
		m.branches = append(m.branches, branch{u, first, end, e, m.frame})
	}
}

// later runs f as code that may run at any time after what has run so far.
func (m *Machine) later(caller *frame, f func()) {
	outer, frame := m.enterUncertain(), m.frame
	m.frame = caller
	f()
	m.region, m.frame, m.signal = outer, frame, proceed
}

// next does one task, and reports whether there was one. Closures are taken
// last first: callers tend to follow what they call, and give it real arguments.
func (m *Machine) next() bool {
	switch {
	case len(m.callbacks) > 0:
		c := m.callbacks[0]
		m.callbacks = m.callbacks[1:]
		m.later(c.caller, func() {
			m.site = c.site
			m.invoke(c.fn, invocation{args: c.args, tag: c.tag, callback: true})
		})
	case len(m.roots) > 0:
		root := m.roots[0]
		m.roots = m.roots[1:]
		m.load(root)
	case len(m.closures) > 0:
		m.force(pop(&m.closures))
	case len(m.branches) > 0:
		m.runBranch(pop(&m.branches))
	case len(m.retries) > 0:
		m.retry(pop(&m.retries))
	default:
		return false
	}
	return true
}

func pop[T any](stack *[]T) T {
	var zero T
	s := *stack
	last := s[len(s)-1]
	s[len(s)-1], *stack = zero, s[:len(s)-1]
	return last
}

// force evaluates a function that nothing called, with unknown arguments.
func (m *Machine) force(o *Object) {
	c := o.code
	m.later(topFrame(), func() {
		switch f := c.function; {
		case c.class != nil:
			m.instanceOf(o)
		case f.module != nil:
			m.load(f.module)
		case c.ran || f.ran && (!f.reaches && !f.touches || !m.solvent()):
		case c.prototype != nil && len(c.prototype.props) > 0:
			m.instanceOf(o)
		default:
			this := m.receiverOf(c)
			m.enter(o, invocation{this: this, args: AndUnknown(), forced: true})
		}
	})
}

func (m *Machine) runBranch(b branch) {
	if b.unit.visited[b.first] == seen {
		return
	}
	m.later(b.frame, func() {
		outer, returned := m.unit, b.frame.result
		m.unit = b.unit
		m.statements(b.first, b.end, b.env)
		m.unit, b.frame.result = outer, returned
	})
}

// retry evaluates a call again that used a variable before it was set.
func (m *Machine) retry(f *frame) {
	if m.solvent() {
		m.later(f.caller, func() {
			m.site = f.site
			m.enter(f.callee, f.invocation)
		})
	}
}

func (m *Machine) tooEarly() {
	if f := m.frame; !f.topLevel && f.function.retries < 2 && !f.retried && f.function.size <= maxRepeatSize {
		f.retried = true
		f.function.retries++
		m.retries = append(m.retries, f)
	}
}
