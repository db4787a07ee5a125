package flow

import "slices"

func topFrame() *frame { return &frame{invocation: invocation{topLevel: true}} }

// ActorOf says who is behind the call under way, which uses v. A wrapper that
// was only handed v is not: its caller is, or its caller's caller.
func (m *Machine) ActorOf(v Value) Actor {
	const maxWrappers = 24
	site, f := m.site, m.frame
	for range maxWrappers {
		if f.topLevel || f.forced {
			break
		}
		given := holds(f.args, v, 2)
		if !given && !f.captured(v) {
			break
		}
		if f.tag != nil && (!given || f.callback) {
			return Actor{site, f.tag}
		}
		if maker := f.callee.code.env.frame; !given && f.within(maker) {
			// A closure that its maker passed to a helper acts for the maker.
			u := f.function.unit
			site, f = Site{u.index, u.Funcs[f.function.index].Node}, maker
			continue
		}
		if f.site.Node == 0 {
			break
		}
		site, f = f.site, f.caller
	}
	return Actor{Site: site}
}

// handled returns the tag of the handler that f is, or is the coroutine of.
func (f *frame) handled() any {
	for range 3 {
		if f.tag != nil && f.callback {
			return f.tag
		}
		if f.topLevel || f.caller != f.callee.code.env.frame {
			break
		}
		f = f.caller
	}
	return nil
}

// within reports whether outer is among the callers of f, on behalf of the same tag.
func (f *frame) within(outer *frame) bool {
	for range 12 {
		if f = f.caller; f == outer {
			return true
		}
		if f.topLevel || f.tag != nil {
			break
		}
	}
	return false
}

// captured reports whether v was an argument of a function around f's.
func (f *frame) captured(v Value) bool {
	e := f.callee.code.env
	for range 6 {
		if e == nil || e.frame.topLevel {
			break
		}
		if holds(e.frame.args, v, 2) {
			return true
		}
		e = e.parent
	}
	return false
}

// holds reports whether v is, or was made from, one of values or of their parts.
func holds(values []Value, v Value, depth int) bool {
	const maxParts = 8
	for _, w := range values {
		if w == v {
			return v != nil
		}
		switch w := w.(type) {
		case *String:
			if s, ok := v.(*String); ok && s.parts[0] != nil && w.Text != Hole && s.walk(func(part *String) bool { return part == w }) {
				return true
			}
		case *Union:
			if holds(w.Values, v, depth) {
				return true
			}
		case *Object:
			if depth == 1 || len(w.props) > maxParts || len(w.elements) > maxParts || w.proto != nil {
				continue
			}
			inside := func(p property) bool { return holds([]Value{p.value}, v, 1) }
			if holds(w.elements, v, 1) || slices.ContainsFunc(w.props, inside) {
				return true
			}
		}
	}
	return false
}

// Premise is the assumption under which code was evaluated: that a function
// which nothing had called yet could be called with anything.
type Premise struct{ root *function }

// Premise returns the assumption behind the code under way.
func (m *Machine) Premise() Premise { return Premise{m.frame.root} }

// Withdrawn reports, after Run, that the function's real callers were found.
// What was unknown only under the premise is then no finding.
func (p Premise) Withdrawn() bool { return p.root != nil && p.root.ranForCaller }
