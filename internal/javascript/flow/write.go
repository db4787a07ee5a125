package flow

import "strconv"

// Set assigns a property. Where the assignment may not happen, the old value stays possible.
func (m *Machine) Set(target Value, name string, v Value) {
	switch o := target.(type) {
	case *Object:
		m.setOwn(o, name, v)
	case *External:
		m.observer.Write(m.site, o, name, v)
	case *Union:
		outer := m.enterUncertain()
		for _, w := range o.Values {
			m.Set(w, name, v)
		}
		m.region = outer
	}
}

func (m *Machine) setOwn(o *Object, name string, v Value) {
	if o.kind == arrayObject {
		if i, err := strconv.Atoi(name); err == nil && i == len(o.elements) {
			o.push(v)
		} else if err == nil && i >= 0 && i < len(o.elements) {
			o.elements[i] = m.update(o.born, o.elements[i], v)
		} else {
			o.open = true
		}
		return
	}
	if o.code != nil && o.code.library == nil {
		o.code.library = m.observer.Library(name)
	}
	if name == "__proto__" {
		m.setPrototype(o, v)
		return
	}
	if p, ok := v.(*Object); ok && name == "prototype" && o.code != nil {
		p.owner = o
	} else if i := o.find(name); i >= 0 {
		switch old := o.props[i].value.(type) {
		case *getter, *variable, *imported:
			return
		case *Object:
			// module.exports = x replaces an empty object even under a test.
			if name != "exports" || len(old.props) > 0 || old.code != nil {
				v = m.update(o.born, old, v)
			}
		default:
			v = m.update(o.born, old, v)
		}
	}
	o.define(name, v)
}

// update returns the new content of a place that was made at the time born.
func (m *Machine) update(born uint32, old, v Value) Value {
	if born >= m.region || old == Undefined && v != nil {
		return v
	}
	return join(old, v)
}

func (m *Machine) setComputed(target, key, v Value) {
	for _, key := range Alternatives(key) {
		if name, ok := Known(key); ok {
			m.Set(target, name, v)
		} else if o, ok := target.(*Object); ok {
			o.setUnknownKey(key)
		}
	}
}

func (o *Object) setUnknownKey(key Value) {
	if all, ok := key.(anyKey); ok {
		o.fallBackTo(all.of)
	} else if key != (symbolKey{}) {
		o.open = true
	}
}

func (m *Machine) setPrototype(o *Object, proto Value) {
	if p, ok := proto.(*Object); ok {
		o.proto = p
	} else if nullish(proto) != yes {
		o.fallBackTo(proto)
	}
}

// copyInto is Object.assign and the spread of an object.
func (m *Machine) copyInto(target *Object, source Value) {
	switch s := source.(type) {
	case *Object:
		if len(s.props) > maxCopied {
			m.override(target, s)
			return
		}
		m.steps += len(s.props) / 4
		for _, p := range s.props {
			m.setOwn(target, p.name, m.resolve(p.value, s))
		}
		for _, fallback := range s.fallbacks {
			target.fallBackTo(fallback)
		}
		target.open = target.open || s.open
	case *Union:
		outer := m.enterUncertain()
		for _, w := range Alternatives(s) {
			m.copyInto(target, w)
		}
		m.region = outer
	case *External:
		target.fallBackTo(s)
	case nil, moreArguments:
		target.open = true
		for i, p := range target.props[:min(len(target.props), maxCopied)] {
			// Options that are not known may override a switch, or a request's default method.
			text, _ := Known(p.value)
			if _, isSwitch := p.value.(Bool); isSwitch && p.name != "__esModule" || text == "GET" {
				target.props[i].value = nil
			}
		}
	}
}

// maxCopied is the size from which an object is referred to, not copied.
const maxCopied = 256

// override has the effect of copying a large source, at the cost of the target's size.
func (m *Machine) override(target, source *Object) {
	m.steps += len(target.props) / 4
	for _, p := range target.props {
		if i := source.find(p.name); i >= 0 {
			m.setOwn(target, p.name, m.resolve(source.props[i].value, source))
		}
	}
	target.fallBackTo(source)
}
