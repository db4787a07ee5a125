package flow

import "rea/internal/javascript/syntax"

// signal is how control leaves a statement.
type signal uint8

// In order of how far they reach.
const (
	proceed signal = iota
	continued
	broke
	returned
)

// statements evaluates a run of siblings.
func (m *Machine) statements(first, end syntax.ID, e *env) {
	u := m.unit
	for n := first; n < end; n = u.Next(n) {
		m.eval(n, e)
		if m.signal != proceed {
			m.skip(u.Next(n), end, e)
			return
		}
	}
}

func (m *Machine) execute(n syntax.ID, e *env) {
	u := m.unit
	switch node := u.Nodes[n]; node.Kind {
	case syntax.Block:
		m.statements(n+1, u.Next(n), e)
	case syntax.Declare:
		if source := u.Next(n + 1); node.Op != syntax.Method && u.Kind(source) != syntax.None {
			m.assign(n+1, e, m.eval(source, e))
		}
	case syntax.Return:
		v := m.eval(n+1, e)
		m.frame.result.add(v)
		m.signal = returned
	case syntax.Throw:
		m.eval(n+1, e)
		m.signal = returned
	case syntax.Jump:
		if m.signal = broke; node.Op == syntax.Continue {
			m.signal = continued
		}
	case syntax.Loop:
		m.executeLoop(n, e)
	case syntax.Each:
		m.executeEach(n, e)
	case syntax.Switch:
		m.executeSwitch(n, e)
	case syntax.Try:
		m.executeTry(n, e)
	case syntax.Label:
		m.eval(n+1, e)
		m.endBreakable()
	}
}

func (m *Machine) endBreakable() {
	if m.signal != returned {
		m.signal = proceed
	}
}

func (m *Machine) evalIf(n syntax.ID, e *env) Value {
	u := m.unit
	then := u.Next(n + 1)
	otherwise := u.Next(then)
	switch _, t := m.test(n+1, e, truthy); t {
	case yes:
		m.skip(otherwise, u.Next(n), e)
		return m.eval(then, e)
	case no:
		m.skip(then, otherwise, e)
		return m.eval(otherwise, e)
	}
	outer := m.enterUncertain()
	a := m.eval(then, e)
	first := m.signal
	m.signal = proceed
	b := m.eval(otherwise, e)
	m.region, m.signal = outer, min(first, m.signal)
	return join(a, b)
}

// perhaps evaluates a statement that may be passed over, or left early.
func (m *Machine) perhaps(n syntax.ID, e *env) {
	outer := m.enterUncertain()
	m.eval(n, e)
	m.region, m.signal = outer, proceed
}

// certainly moves a loop's variable on. The turn that follows sees only the
// new value, even if the loop itself may not run.
func (m *Machine) certainly(step func()) {
	outer := m.region
	m.region = 0
	step()
	m.region = outer
}

// executeLoop unrolls a loop that counts through a list, and evaluates any other once.
func (m *Machine) executeLoop(n syntax.ID, outer *env) {
	u := m.unit
	e := m.newEnv(outer, u.Nodes[n].Value)
	test := u.Next(n + 1)
	update := u.Next(test)
	body := u.Next(update)
	m.eval(n+1, e)
	if m.executeIteration(test, body, e) {
		return
	}
	counts := u.Kind(test) == syntax.Binary && u.Nodes[test].Op == syntax.Less && u.IsMember(u.Next(test+1), "length")
	t := truthy(m.eval(test, e))
	if !counts || t != yes {
		m.perhaps(update, e)
		m.perhaps(body, e)
		return
	}
	m.repeat(func() bool {
		m.eval(body, e)
		if m.signal >= broke {
			return false
		}
		next := *e // each turn has its own variables
		next.slots = append([]Value(nil), e.slots...)
		e, m.signal = &next, proceed
		m.certainly(func() { m.eval(update, e) })
		return truthy(m.eval(test, e)) == yes
	})
	m.endBreakable()
}

// executeIteration sees through what compilers make of for-of:
// for (it = helper(list); !(step = it.next()).done; ), and its variants.
func (m *Machine) executeIteration(test, body syntax.ID, e *env) bool {
	u := m.unit
	if u.Nodes[test].Op != syntax.Not || !u.IsMember(test+1, "done") {
		return false
	}
	assignment := test + 2
	if u.Kind(assignment) != syntax.Assign {
		assignment = u.Next(test)
	}
	step, call := assignment+1, assignment+2
	if u.Kind(assignment) != syntax.Assign || u.Kind(step) != syntax.Ident || u.Kind(call) != syntax.Call || u.Kind(call+1) != syntax.Member || u.Kind(call+2) != syntax.Ident {
		return false
	}
	made := u.Symbols[u.Symbol(call+2)].Init
	if u.Kind(made) != syntax.Call || u.Count(made) != 2 || made > test {
		return false
	}
	items, open := m.items(m.eval(u.Next(made+1), e))
	m.forEach(items, open, func(_ int, item Value) bool {
		m.assign(step, e, m.NewObject([]string{"done", "value"}, []Value{Bool(false), item}))
		m.eval(body, e)
		m.signal = proceed
		return true
	})
	return true
}

// repeat calls turn until it reports false, or the budget ends. It reports
// whether the budget did.
func (m *Machine) repeat(turn func() bool) (cut bool) {
	if !turn() {
		return false
	}
	m.beginRepeat()
	defer m.endRepeat()
	for m.hasFuel() {
		if m.steps++; !turn() {
			return false
		}
	}
	return true
}

// forEach calls f for each item, and once for the unknown if there may be others.
func (m *Machine) forEach(items []Value, open bool, f func(i int, item Value) bool) (cut bool) {
	if len(items) == 0 {
		outer := m.enterUncertain()
		f(-1, nil)
		m.region = outer
		return open
	}
	i := 0
	return m.repeat(func() bool {
		i++
		return f(i-1, items[i-1]) && i < len(items)
	}) || open
}

func (m *Machine) executeEach(n syntax.ID, outer *env) {
	u := m.unit
	subject := u.Next(n + 1)
	body := u.Next(subject)
	v := m.eval(subject, outer)
	var items []Value
	var open bool
	if u.Nodes[n].Op == syntax.In {
		items, open = m.keys(v)
	} else {
		items, open = m.items(v)
	}
	if len(items) == 0 && !open && u.visited[body] == seen {
		return
	}
	m.forEach(items, open, func(i int, item Value) bool {
		e := m.newEnv(outer, u.Nodes[n].Value)
		m.certainly(func() { m.assign(n+1, e, item) })
		m.eval(body, e)
		if i < 0 || m.signal == continued {
			m.signal = proceed
		}
		return m.signal == proceed
	})
	m.endBreakable()
}

// items lists what iterating over v yields, and whether there may be more.
func (m *Machine) items(v Value) ([]Value, bool) {
	o, ok := v.(*Object)
	switch {
	case ok && o.kind == arrayObject:
		return o.elements, o.open
	case ok && o.kind == mapObject:
		return m.entries(o), o.open
	}
	return nil, true
}

func (m *Machine) keys(v Value) ([]Value, bool) {
	switch v := v.(type) {
	case *External:
		return []Value{anyKey{v}}, false
	case *Object:
		if len(v.props) > maxElements {
			return nil, true
		}
		var keys []Value
		for _, name := range v.Keys() {
			if name != "__esModule" {
				keys = append(keys, Text(name))
			}
		}
		for _, fallback := range v.fallbacks {
			if e, ok := fallback.(*External); ok {
				keys = append(keys, anyKey{e})
			}
		}
		m.steps += len(keys) / 4
		return keys, v.open || v.kind == arrayObject
	}
	return nil, nullish(v) != yes
}

func (m *Machine) entries(o *Object) []Value {
	keys, _ := m.keys(o)
	for i, key := range keys {
		var v Value
		if name, ok := Known(key); ok {
			budget := maxLookups
			v, _ = m.lookup(o, name, &budget)
		}
		keys[i] = m.newArray([]Value{key, m.resolve(v, o)}, false)
	}
	return keys
}

func (m *Machine) executeSwitch(n syntax.ID, e *env) {
	u := m.unit
	subject, decided := m.test(n+1, e, func(v Value) truth { return equal(v, v, false) })
	match, fallback := syntax.ID(0), syntax.ID(0)
	for clause := range u.Siblings(u.Next(n+1), u.Next(n)) {
		if u.Kind(clause+1) == syntax.None {
			fallback = clause
		} else if t := equal(subject, m.eval(clause+1, e), false); t == yes && match == 0 {
			match = clause
		} else if t == maybe && match == 0 {
			decided = maybe
		}
	}
	if match == 0 {
		match = fallback
	}
	running := false
	for clause := range u.Siblings(u.Next(n+1), u.Next(n)) {
		body := u.Next(clause + 1)
		running = running || clause == match
		switch {
		case decided != yes:
			m.perhaps(body, e)
		case running && m.signal == proceed:
			m.eval(body, e)
		default:
			m.skip(body, u.Next(body), e)
		}
	}
	if m.signal == broke {
		m.signal = proceed
	}
}

// executeTry takes the block to succeed. The handler is
// evaluated later, so that its fallbacks do not blur the block's results.
func (m *Machine) executeTry(n syntax.ID, e *env) {
	u := m.unit
	parameter := u.Next(n + 1)
	handler := u.Next(parameter)
	m.eval(n+1, e)
	m.assign(parameter, e, nil)
	m.skip(handler, u.Next(handler), e)
	left := m.signal
	m.signal = proceed
	m.eval(u.Next(handler), e)
	m.signal = max(m.signal, left)
}
