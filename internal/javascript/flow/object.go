package flow

import (
	"slices"
	"strconv"
)

const (
	maxElements  = 4096
	maxFallbacks = 256
	// maxLookups bounds the objects that one property read may pass through.
	maxLookups = 600
)

// Object is an object, an array, a Map or a function.
type Object struct {
	props []property
	index map[string]int32 // once props is long
	proto *Object
	// fallbacks are searched for what the object lacks: export *, and
	// whatever was copied or inherited from an External.
	fallbacks []Value
	elements  []Value
	code      *code
	text      *String // of a URL
	// owner is the function whose prototype this is.
	owner *Object
	born  uint32
	kind  objectKind
	// open marks an object that may have properties that are not known.
	open bool
	// weak marks a WeakMap, whose keys are objects.
	weak bool
}

type objectKind uint8

const (
	plainObject objectKind = iota
	arrayObject
	mapObject
)

type property struct {
	name  string
	value Value
}

// The values below stand only in properties and variables. Reading one
// yields what it refers to now.
type (
	getter   struct{ fn Value }
	variable struct {
		env  *env
		slot int32
	}
	imported struct {
		from Value
		name string
	}
)

func (*getter) value()   {}
func (*variable) value() {}
func (*imported) value() {}

func (m *Machine) newObject() *Object { return &Object{born: m.clock} }

func (m *Machine) newArray(elements []Value, open bool) *Object {
	return &Object{born: m.clock, kind: arrayObject, elements: elements, open: open}
}

// Elements returns the known items of an array.
func (o *Object) Elements() []Value { return o.elements }

// IsArray reports whether o is an array.
func (o *Object) IsArray() bool { return o.kind == arrayObject }

// IsMap reports whether o is a Map.
func (o *Object) IsMap() bool { return o.kind == mapObject }

// IsOpen reports whether o may have more properties than Keys lists.
func (o *Object) IsOpen() bool { return o.open || len(o.fallbacks) > 0 }

// Keys lists the object's own properties, then those it re-exports.
func (o *Object) Keys() []string {
	keys := make([]string, len(o.props))
	for i, p := range o.props {
		keys[i] = p.name
	}
	if len(o.fallbacks) == 0 {
		return keys
	}
	seen, queued, queue := map[string]bool{"default": true}, map[*Object]bool{o: true}, []*Object{o}
	for i := 0; i < len(queue) && i < maxLookups; i++ {
		for _, p := range queue[i].props {
			if i > 0 && !seen[p.name] {
				keys = append(keys, p.name)
			}
			seen[p.name] = true
		}
		for _, v := range queue[i].fallbacks {
			if next, ok := v.(*Object); ok && !queued[next] {
				queued[next] = true
				queue = append(queue, next)
			}
		}
	}
	return keys
}

func (o *Object) find(name string) int {
	if o.index != nil {
		if i, ok := o.index[name]; ok {
			return int(i)
		}
		return -1
	}
	for i := range o.props {
		if o.props[i].name == name {
			return i
		}
	}
	return -1
}

// define sets a property outright.
func (o *Object) define(name string, v Value) {
	if f, ok := v.(*Object); ok && f.code != nil && f.code.home == nil {
		f.code.home = o
	}
	if i := o.find(name); i >= 0 {
		o.props[i].value = v
		return
	}
	o.props = append(o.props, property{name, v})
	const indexFrom = 16
	if o.index != nil {
		o.index[name] = int32(len(o.props) - 1)
	} else if len(o.props) > indexFrom {
		o.index = make(map[string]int32, 2*indexFrom)
		for i, p := range o.props {
			o.index[p.name] = int32(i)
		}
	}
}

func (o *Object) fallBackTo(v Value) {
	switch {
	case !isReference(v) || len(o.fallbacks) >= maxFallbacks:
		o.open = true
	case v != Value(o) && !slices.Contains(o.fallbacks, v):
		o.fallbacks = append(o.fallbacks, v)
	}
}

func (o *Object) push(values ...Value) {
	if i := slices.Index(values, Value(moreArguments{})); i >= 0 {
		values, o.open = values[:i], true
	}
	room := max(0, maxElements-len(o.elements))
	o.elements = append(o.elements, values[:min(room, len(values))]...)
	o.open = o.open || len(values) > room
}

// Get reads a property. It may run a getter.
func (m *Machine) Get(v Value, name string) Value {
	switch v := v.(type) {
	case *Object:
		return m.getOwnOrInherited(v, name)
	case *External:
		return m.getExternal(v, name)
	case *Union:
		var all results
		for _, w := range v.Values {
			if nullish(w) != yes {
				all.add(m.Get(w, name))
			}
		}
		if v.Open && !isReference(all.value) {
			all.add(nil)
		}
		return all.value
	case Nullish:
		m.tooEarly()
	case *String:
		if name == "href" { // a URL that was made a string
			return v
		}
	}
	return m.observer.Guess(name)
}

func (m *Machine) getOwnOrInherited(o *Object, name string) Value {
	switch {
	case o == m.global:
		return m.getGlobal(name)
	case o.kind == arrayObject:
		if v, ok := o.element(name); ok {
			return v
		}
	case o.kind == mapObject:
		return nil
	case o.code != nil && o.code.library != nil:
		return m.getExternal(o.code.library, name)
	case o.code != nil && o.code.runtime != nil && len(name) == 1:
		if helper := m.webpackHelper(o, name); helper != nil {
			return helper
		}
	case o.code != nil && name == "prototype":
		return m.prototype(o)
	}
	budget := maxLookups
	v, found := m.lookup(o, name, &budget)
	switch {
	case found == yes:
		return m.resolve(v, o)
	case found == maybe, o.kind == arrayObject, isInherited(name):
		return m.observer.Guess(name)
	}
	return Undefined
}

// isInherited lists what objects have from prototypes that are not modelled.
func isInherited(name string) bool {
	switch name {
	case "constructor", "toString", "valueOf", "hasOwnProperty", "name", "length", "call", "apply", "bind", "__proto__":
		return true
	}
	return false
}

func (m *Machine) lookup(o *Object, name string, budget *int) (Value, truth) {
	found := no
	var external *External
	for ; o != nil; o = o.proto {
		if *budget--; *budget < 0 {
			return nil, maybe
		}
		if i := o.find(name); i >= 0 {
			return o.props[i].value, yes
		}
		if o.open {
			found = maybe
		}
		for _, fallback := range o.fallbacks {
			next, ok := fallback.(*Object)
			if !ok {
				if external == nil {
					external = fallback.(*External)
				}
			} else if v, there := m.lookup(next, name, budget); there == yes {
				return v, yes
			} else if there == maybe {
				found = maybe
			}
		}
	}
	if external != nil {
		return m.getExternal(external, name), yes
	}
	return nil, found
}

func (o *Object) element(name string) (Value, bool) {
	if name == "length" {
		if o.open {
			return nil, true
		}
		return Number(len(o.elements)), true
	}
	if name == "" || name[0] > '9' {
		return nil, false
	}
	i, err := strconv.Atoi(name)
	switch {
	case err != nil || i < 0:
		return nil, false
	case i < len(o.elements):
		return o.elements[i], true
	case o.open:
		return nil, true
	}
	return Undefined, true
}

// resolve reads through a getter or a live binding.
func (m *Machine) resolve(v Value, this Value) Value {
	const maxIndirections = 64
	switch v.(type) {
	case *getter, *variable, *imported:
	default:
		return v
	}
	if m.indirections >= maxIndirections {
		return nil
	}
	m.indirections++
	switch ref := v.(type) {
	case *getter:
		v = m.callGetter(ref.fn, this)
	case *variable:
		v = m.resolve(ref.env.slots[ref.slot], nil)
	case *imported:
		v = m.importName(ref.from, ref.name)
	}
	m.indirections--
	return v
}

// getComputed reads object[key].
func (m *Machine) getComputed(object, key Value) Value {
	if object == nil {
		return nil
	}
	return each(key, func(key Value) Value {
		if name, ok := Known(key); ok {
			if e, ok := object.(*External); ok && e.Mark != (builtin{}) {
				m.observer.Read(m.site, e, key) // the key itself tells whose it is
				return e.Member(name)
			}
			return m.Get(object, name)
		}
		switch o := object.(type) {
		case *Object:
			return o.anyValue()
		case *External:
			if _, copying := key.(anyKey); !copying {
				m.observer.Read(m.site, o, key)
			}
		}
		return nil
	})
}

// anyValue is what an unknown key may pick from a small table.
func (o *Object) anyValue() Value {
	if len(o.props)+len(o.elements) > maxAlternatives {
		return nil
	}
	var all Value
	for _, v := range o.elements {
		all = join(all, v)
	}
	for _, p := range o.props {
		switch p.value.(type) {
		case *String, *Object:
			all = join(all, p.value)
		}
	}
	return all
}

// HasUnknownKeys reports whether o may have properties that Keys cannot list.
func (o *Object) HasUnknownKeys() bool {
	return o.open || slices.ContainsFunc(o.fallbacks, func(v Value) bool { _, external := v.(*External); return external })
}

// Peek returns an own property without running a getter, whose value is unknown.
func (o *Object) Peek(name string) Value {
	if i := o.find(name); i >= 0 {
		switch v := o.props[i].value.(type) {
		case *getter, *variable, *imported:
		default:
			return v
		}
	}
	return nil
}
