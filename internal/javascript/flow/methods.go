package flow

import (
	"slices"
	"strings"
)

// isLanguageMethod lists the methods that are taken to be the language's own
// even on something external.
func isLanguageMethod(name string) bool {
	switch name {
	case "call", "apply", "bind", "then", "catch", "finally", "toString", "hasOwnProperty":
		return true
	}
	return false
}

func isBuiltinMethod(name string) bool {
	switch name {
	case "forEach", "map", "flatMap", "reduce", "push", "unshift", "concat", "slice", "filter", "sort", "join", "flat",
		"get", "set", "has", "add", "keys", "values", "entries",
		"toLowerCase", "toUpperCase", "trim", "replace", "replaceAll", "split", "pop", "shift", "splice":
		return true
	}
	return isLanguageMethod(name)
}

// builtinMethod evaluates the methods of functions, promises, strings, arrays and maps.
func (m *Machine) builtinMethod(name string, in invocation) (Value, bool) {
	if in.this == nil || !isBuiltinMethod(name) {
		return nil, false
	}
	if isLanguageMethod(name) {
		return m.languageMethod(name, in)
	}
	switch this := in.this.(type) {
	case *String:
		return m.stringMethod(this, name, in.args)
	case *Object:
		switch this.kind {
		case arrayObject:
			return m.arrayMethod(this, name, in.args)
		case mapObject:
			if this.weak {
				return m.weakMapMethod(this, name, in.args)
			}
			return m.mapMethod(this, name, in.args)
		}
	case *Union:
		if isString(this.Values[0]) {
			return each(this, func(v Value) Value {
				if s, ok := v.(*String); ok {
					v, _ = m.stringMethod(s, name, in.args)
					return v
				}
				return nil
			}), true
		}
	}
	return nil, false
}

func (m *Machine) languageMethod(name string, in invocation) (Value, bool) {
	target, first, rest := in.this, Arg(in.args, 0), in.args[min(1, len(in.args)):]
	switch name {
	case "call":
		return m.invoke(target, invocation{this: first, args: rest, topLevel: in.topLevel}), true
	case "apply":
		return m.invoke(target, invocation{this: first, args: m.spread(Arg(in.args, 1)), topLevel: in.topLevel}), true
	case "bind":
		return m.bind(target, first, rest), true
	case "then":
		if m.frame.topLevel && isPending(target) {
			m.Schedule(first, []Value{target}, nil)
			m.handOver(rest, nil)
			return nil, true
		}
		result := m.invokeCallback(first, []Value{target})
		m.handOver(rest, nil)
		return result, true
	case "catch", "finally":
		m.handOver(in.args, nil)
		return target, true
	case "toString":
		if o, ok := target.(*Object); isString(target) || ok && o.text != nil {
			return AsString(target), true
		}
	case "hasOwnProperty":
		return hasOwn(target, first).asValue(), true
	}
	return nil, false
}

func isPending(v Value) bool {
	e, ok := v.(*External)
	return ok && !e.isModule()
}

func (m *Machine) spread(list Value) []Value {
	const maxSpread = 64
	if nullish(list) == yes {
		return nil
	}
	items, open := m.items(list)
	args := slices.Clone(items[:min(len(items), maxSpread)])
	if open || len(items) > maxSpread {
		args = AndUnknown(args...)
	}
	return args
}

func (m *Machine) bind(target, this Value, bound []Value) Value {
	if _, external := target.(*External); external && len(bound) == 0 {
		return target
	}
	if o, ok := target.(*Object); ok && o.code != nil && o.code.bindings > 8 {
		return nil
	}
	f := m.native(func(in invocation) Value {
		in.this, in.args = this, append(slices.Clip(bound), in.args...)
		return m.invoke(target, in)
	})
	if o, ok := target.(*Object); ok && o.code != nil {
		f.code.bindings = o.code.bindings + 1
	}
	return f
}

func hasOwn(v, key Value) truth {
	o, ok := v.(*Object)
	name, known := Known(key)
	switch {
	case !ok || !known || o.kind != plainObject:
		return maybe
	case o.find(name) >= 0:
		return yes
	case o.IsOpen():
		return maybe
	}
	return no
}

func (m *Machine) stringMethod(s *String, name string, args []Value) (Value, bool) {
	switch name {
	case "concat":
		var v Value = s
		for _, arg := range args {
			v = add(v, arg)
		}
		return v, true
	case "toLowerCase":
		return s.derive(strings.ToLower(s.Text)), true
	case "toUpperCase":
		return s.derive(strings.ToUpper(s.Text)), true
	case "trim":
		return s.derive(strings.TrimSpace(s.Text)), true
	case "replace", "replaceAll":
		old, ok := Known(Arg(args, 0))
		if !ok || old == "" || len(s.Text) > maxString {
			return nil, false
		}
		with, count := AsString(Arg(args, 1)), 1
		if name == "replaceAll" {
			count = 16
		}
		if strings.Count(s.Text, old) > count && count > 1 || len(with.Text) > maxString {
			return nil, false
		}
		return &String{Text: strings.Replace(s.Text, old, with.Text, count), Partial: s.Partial || with.Partial, parts: [2]*String{s, with}}, true
	case "split":
		separator, ok := Known(Arg(args, 0))
		if !ok || separator == "" || s.Partial || len(s.Text) > maxString {
			return nil, false
		}
		array := m.newArray(nil, false)
		for part := range strings.SplitSeq(s.Text, separator) {
			array.push(s.derive(part))
		}
		m.steps += len(array.elements)
		return array, true
	}
	return nil, false
}

func (m *Machine) arrayMethod(o *Object, name string, args []Value) (Value, bool) {
	switch name {
	case "forEach", "map", "flatMap":
		return m.mapItems(o, name, Arg(args, 0)), true
	case "reduce":
		total := Arg(args, 1)
		m.forEach(o.elements, o.open, func(_ int, item Value) bool {
			total = m.invokeCallback(Arg(args, 0), []Value{total, item, nil})
			return true
		})
		return total, true
	case "push", "add":
		o.push(args...)
		o.open = o.open || o.born < m.region
		return nil, true
	case "unshift", "pop", "shift", "splice":
		o.open = true
		return nil, true
	case "concat", "flat":
		if name == "flat" {
			o, args = &Object{open: o.open}, o.elements
		}
		return m.concatenate(o, args), true
	case "slice":
		from, ok := Arg(args, 0).(Number)
		if len(args) == 0 || len(args) == 1 && ok && from >= 0 && from <= maxElements {
			m.steps += len(o.elements) / 4
			return m.newArray(slices.Clone(o.elements[min(int(from), len(o.elements)):]), o.open), true
		}
	case "filter", "sort", "values":
		m.handOver(args, nil)
		return m.newArray(slices.Clip(o.elements), o.open || name == "filter"), true
	case "join":
		return joinItems(o, Arg(args, 0)), true
	}
	return nil, false
}

func (m *Machine) mapItems(o *Object, name string, fn Value) Value {
	out := m.newArray(nil, false)
	cut := m.forEach(o.elements, o.open, func(i int, item Value) bool {
		if i < 0 {
			m.invokeCallback(fn, AndUnknown())
		} else if v := m.invokeCallback(fn, []Value{item, Number(i), o}); name != "forEach" {
			out.push(v)
		}
		return true
	})
	out.open = out.open || cut
	if name == "flatMap" {
		return m.concatenate(&Object{open: out.open}, out.elements)
	}
	return out
}

func (m *Machine) concatenate(first *Object, others []Value) Value {
	out := m.newArray(slices.Clone(first.elements), first.open)
	for _, v := range others {
		if o, ok := v.(*Object); ok && o.kind == arrayObject {
			out.push(o.elements...)
			out.open = out.open || o.open
		} else if v == nil || v == (moreArguments{}) {
			out.open = true
		} else {
			out.push(v)
		}
	}
	m.steps += len(out.elements) / 4
	return out
}

func joinItems(o *Object, separator Value) Value {
	if separator == Undefined {
		separator = Text(",")
	}
	if o.open || len(o.elements) > 32 {
		return nil
	}
	var v Value = Text("")
	for i, item := range o.elements {
		if i > 0 {
			v = add(v, separator)
		}
		v = add(v, item)
	}
	return v
}

func (m *Machine) mapMethod(o *Object, name string, args []Value) (Value, bool) {
	key, known := Known(Arg(args, 0))
	switch name {
	case "set":
		if known {
			m.setOwn(o, key, Arg(args, 1))
		} else {
			o.open = true
		}
		return o, true
	case "get":
		if i := o.find(key); known && i >= 0 {
			return o.props[i].value, true
		}
		return nil, true
	case "forEach":
		m.forEach(m.entries(o), o.open, func(_ int, entry Value) bool {
			m.invokeCallback(Arg(args, 0), []Value{m.Get(entry, "1"), m.Get(entry, "0")})
			return true
		})
		return Undefined, true
	case "keys", "values", "entries":
		return m.enumerate(o, name), true
	}
	return nil, false
}

// weakMapMethod follows what compilers make of private fields. What is set for
// an object that is not known is lost, and so unknown.
func (m *Machine) weakMapMethod(o *Object, name string, args []Value) (Value, bool) {
	key, known := Arg(args, 0).(*Object)
	entry := weakEntry{o, key}
	switch name {
	case "set":
		if old, ok := m.weakEntries[entry]; ok {
			m.weakEntries[entry] = m.update(key.born, old, Arg(args, 1))
		} else if known {
			m.weakEntries[entry] = Arg(args, 1)
		}
		return o, true
	case "get":
		m.soft = true
		return m.weakEntries[entry], true
	}
	return nil, false
}

type weakEntry struct{ table, key *Object }

// enumerate is Object.keys, Object.values and Object.entries.
func (m *Machine) enumerate(v Value, what string) Value {
	keys, open := m.keys(v)
	o, ok := v.(*Object)
	if what == "keys" {
		return m.newArray(keys, open)
	}
	if !ok {
		return nil
	}
	items := m.entries(o)
	if what == "values" {
		for i, entry := range items {
			items[i] = entry.(*Object).elements[1]
		}
	}
	return m.newArray(items, open)
}
