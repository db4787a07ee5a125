package flow

import "rea/internal/javascript/syntax"

// test evaluates n and judges it, unless it rests on state that other code changes.
func (m *Machine) test(n syntax.ID, e *env, judge func(Value) truth) (Value, truth) {
	outer := m.soft
	m.soft = false
	v := m.eval(n, e)
	t := maybe
	if !m.soft || isReference(v) {
		t = judge(v)
	}
	m.soft = m.soft || outer
	return v, t
}

func (m *Machine) evalBinary(n syntax.ID, e *env) Value {
	u := m.unit
	op, end := u.Nodes[n].Op, u.Next(n)
	if op == syntax.And || op == syntax.Or || op == syntax.Coalesce {
		return m.evalLogical(op, n+1, end, e)
	}
	v := m.eval(n+1, e)
	for operand := u.Next(n + 1); operand < end; operand = u.Next(operand) {
		switch w := m.eval(operand, e); op {
		case syntax.Comma:
			v = w
		case syntax.Add, syntax.Template:
			v = add(v, w)
		case syntax.Equal, syntax.LooseEqual:
			v = equal(v, w, op == syntax.LooseEqual).asValue()
		case syntax.NotEqual, syntax.LooseNotEqual:
			v = equal(v, w, op == syntax.LooseNotEqual).not().asValue()
		case syntax.Less:
			v = less(v, w).asValue()
		default:
			v = nil
		}
	}
	return v
}

// evalLogical evaluates the operands from first to end of &&, || or ??.
func (m *Machine) evalLogical(op syntax.Op, first, end syntax.ID, e *env) Value {
	u, outer := m.unit, m.region
	stops := truthy
	switch op {
	case syntax.And:
		stops = func(v Value) truth { return truthy(v).not() }
	case syntax.Coalesce:
		stops = func(v Value) truth { return nullish(v).not() }
	}
	var all results
	for n := first; ; n = u.Next(n) {
		if u.Next(n) == end {
			all.add(m.eval(n, e))
			break
		}
		v, stop := m.test(n, e, stops)
		if stop == yes {
			all.add(v)
			for rest := range u.Siblings(u.Next(n), end) {
				m.skip(rest, u.Next(rest), e)
			}
			break
		}
		if stop == maybe {
			m.enterUncertain()
			all.addWhere(v, op, stops)
		}
	}
	m.region = outer
	return all.value
}

// addWhere adds the alternatives of v at which the operator may stop.
func (r *results) addWhere(v Value, op syntax.Op, stops func(Value) truth) {
	if v == nil {
		r.add(nil)
		return
	}
	for _, w := range Alternatives(v) {
		if _, external := w.(*External); external && op == syntax.And {
			r.add(nil)
		} else if stops(w) != no {
			r.add(w)
		}
	}
}

func add(a, b Value) Value {
	if a == nil && b == nil {
		return nil
	}
	return each(a, func(a Value) Value {
		return each(b, func(b Value) Value {
			if isString(a) || isString(b) {
				return Concat(AsString(a), AsString(b))
			}
			x, ok := a.(Number)
			if y, also := b.(Number); ok && also {
				return x + y
			}
			return nil
		})
	})
}

func equal(a, b Value, loose bool) truth {
	if _, ok := a.(Nullish); ok {
		a, b = b, a
	}
	if y, ok := b.(Nullish); ok {
		if x, both := a.(Nullish); both {
			return truthIf(loose || x == y)
		}
		if nullish(a) == no {
			return no
		}
		return maybe
	}
	switch x := a.(type) {
	case *String:
		if y, ok := b.(*String); ok && !x.Partial && !y.Partial {
			return truthIf(x.Text == y.Text)
		}
	case Number:
		if y, ok := b.(Number); ok {
			return truthIf(x == y)
		}
	case Bool:
		if y, ok := b.(Bool); ok {
			return truthIf(x == y)
		}
	}
	return maybe
}

func less(a, b Value) truth {
	x, ok := a.(Number)
	if y, also := b.(Number); ok && also {
		return truthIf(x < y)
	}
	return maybe
}

func (m *Machine) evalUnary(n syntax.ID, e *env) Value {
	v := m.eval(n+1, e)
	number, isNumber := v.(Number)
	switch node := m.unit.Nodes[n]; node.Op {
	case syntax.Not:
		return truthy(v).not().asValue()
	case syntax.Void:
		return Undefined
	case syntax.Typeof:
		if name := TypeOf(v); name != "" && v != Value(m.global) {
			return Text(name)
		}
	case syntax.Negate:
		if isNumber {
			return -number
		}
	case syntax.Increment, syntax.Decrement:
		if !isNumber || node.Op == syntax.Decrement {
			m.assign(n+1, e, nil)
			return nil
		}
		m.assign(n+1, e, number+1)
		if node.Value == syntax.Postfix {
			return number
		}
		return number + 1
	}
	return nil
}

// TypeOf is the typeof operator. It returns "" when the type is not known.
func TypeOf(v Value) string {
	switch v := v.(type) {
	case *String:
		return "string"
	case Number:
		return "number"
	case Bool:
		return "boolean"
	case Nullish:
		return [...]string{"undefined", "object"}[v]
	case *Object:
		if v.code != nil {
			return "function"
		}
		return "object"
	}
	return ""
}
