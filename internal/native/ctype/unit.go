package ctype

import (
	"fmt"
	"math"
	"strings"
)

// Unit gathers the definitions that a C file needs, in an order that compiles.
// Types are told apart by name. The first of a name wins, unless its members are
// unknown and a later one's are known. The zero Unit is ready.
type Unit struct {
	assumed  []string
	requests []request
}

type request struct {
	typ      *Type
	complete bool
}

// writer is one attempt to write a Unit.
type writer struct {
	typedefs          map[string]*Type // which one has each name
	stale             bool             // one that is already written has lost its name
	declared, defined map[string]bool
	layouts           map[*Type]layout
	forward, body     strings.Builder
	usesBool          bool
}

// Assume says that these typedef names are defined elsewhere, such as in a header.
func (u *Unit) Assume(names ...string) { u.assumed = append(u.assumed, names...) }

// Need adds what it takes to declare an object of type t and to use it: t and,
// when t is a pointer, what it points to. Structs further away are only named.
func (u *Unit) Need(t *Type) {
	for ; t != nil; t = t.Pointee() {
		u.requests = append(u.requests, request{t, true})
	}
}

// Mention adds only what it takes to spell t, as a prototype does.
func (u *Unit) Mention(t *Type) { u.requests = append(u.requests, request{t, false}) }

// String returns the definitions.
func (u *Unit) String() string {
	typedefs := map[string]*Type{}
	w := u.write(typedefs)
	if w.stale {
		w = u.write(typedefs)
	}
	head := ""
	if w.usesBool {
		head = "#include <stdbool.h>\n"
	}
	return head + w.forward.String() + w.body.String()
}

func (u *Unit) write(typedefs map[string]*Type) *writer {
	w := &writer{typedefs: typedefs}
	for _, name := range u.assumed {
		once(&w.declared, name)
	}
	for _, r := range u.requests {
		w.visit(r.typ, r.complete)
	}
	return w
}

// Definitions returns the definitions that objects of these types need.
func Definitions(types ...*Type) string {
	var u Unit
	for _, t := range types {
		u.Need(t)
	}
	return u.String()
}

func once(set *map[string]bool, key string) bool {
	if (*set)[key] {
		return false
	}
	if *set == nil {
		*set = map[string]bool{}
	}
	(*set)[key] = true
	return true
}

func (w *writer) visit(t *Type, complete bool) {
	switch t.Kind {
	case Bool:
		w.usesBool = true
	case Const:
		w.visit(t.Elem, complete)
	case Pointer:
		w.visit(t.Elem, false)
	case Array:
		w.visit(t.Elem, true)
	case Func:
		w.visit(t.Elem, complete)
		for _, p := range t.Params {
			w.visit(p.Type, complete)
		}
	case Typedef:
		if old := w.typedefs[t.Name]; old == nil || old.Under().Opaque && !t.Under().Opaque {
			w.typedefs[t.Name], w.stale = t, w.stale || old != nil
		}
		if named := w.typedefs[t.Name].Elem; once(&w.declared, t.Name) {
			w.visit(named, false)
			fmt.Fprintf(&w.body, "typedef %s;\n", named.Declare(t.Name))
		}
		if complete {
			w.visit(t.Elem, true)
		}
	case Enum:
		if once(&w.defined, t.baseName()) {
			w.defineEnum(t)
		}
	case Struct, Union:
		name := t.baseName()
		if complete && !t.Opaque && once(&w.defined, name) {
			w.defineRecord(t)
			once(&w.declared, name)
		} else if once(&w.declared, name) {
			w.forward.WriteString(name + ";\n")
		}
	}
}

func (w *writer) defineEnum(t *Type) {
	// An extra value holds the size where the named ones alone would not.
	var least, most int64
	var lines strings.Builder
	for _, e := range t.Values {
		if once(&w.declared, e.Name) {
			least, most = min(least, e.Value), max(most, e.Value)
			fmt.Fprintf(&lines, "    %s = %d,\n", e.Name, e.Value)
		}
	}
	if lines.Len() == 0 {
		fmt.Fprintf(&lines, "    %s_zero_,\n", t.Name)
	}
	if t.Bytes == 2 && most < 1<<8 && least >= math.MinInt8 || t.Bytes == 8 && most < 1<<32 && least >= math.MinInt32 {
		fmt.Fprintf(&lines, "    %s_width_ = %#x,\n", t.Name, uint64(1)<<(t.Bytes*8-2))
	}
	attribute := ""
	if t.Bytes < 4 {
		attribute = " __attribute__((packed))"
	}
	fmt.Fprintf(&w.body, "enum %s {\n%s}%s;\n", t.Name, &lines, attribute)
}

func (w *writer) defineRecord(t *Type) {
	for _, f := range t.Fields {
		w.visit(f.Type, f.Type.Under().Kind != Func)
	}
	l := w.layoutOf(t)
	fmt.Fprintf(&w.body, "%s {\n", t.baseName())
	for _, member := range l.members {
		fmt.Fprintf(&w.body, "    %s;\n", member)
	}
	if l.packed {
		w.body.WriteString("} __attribute__((packed));\n")
	} else {
		w.body.WriteString("};\n")
	}
}

// layout is a way to write a record so that a compiler puts every field where it belongs.
type layout struct {
	members []string
	align   int64
	packed  bool
}

func (w *writer) layoutOf(t *Type) layout {
	l, known := w.layouts[t]
	if known {
		return l
	}
	l, fits := w.place(t, false)
	if !fits {
		l, _ = w.place(t, true)
	}
	if w.layouts == nil {
		w.layouts = map[*Type]layout{}
	}
	w.layouts[t] = l
	return l
}

func (w *writer) alignOf(t *Type) int64 {
	switch t = t.Under(); t.Kind {
	case Array:
		return w.alignOf(t.Elem)
	case Struct, Union:
		return w.layoutOf(t).align
	}
	return max(1, t.Bytes&-t.Bytes)
}

// place follows the System V rules, adding padding where they leave a field
// short of its offset. It fails where they would put one beyond it.
func (w *writer) place(t *Type, packed bool) (l layout, fits bool) {
	l = layout{align: 1, packed: packed}
	var at, end int64 // in bits
	for i, f := range t.Fields {
		if t.Kind == Union {
			at = 0
		}
		align := int64(1)
		if !packed {
			align = w.alignOf(f.Type)
		}
		want := f.Offset*8 + int64(f.Shift)
		if want < at {
			continue // overlaps the field before: a struct cannot say that
		}
		if !packed && nextBit(want, f, align) != want {
			return l, false
		}
		if packed && at != want || nextBit(at, f, align) != want {
			l.pad(at, want)
		}
		l.members = append(l.members, member(f, t.Kind == Struct && i > 0 && i == len(t.Fields)-1 && f.Offset == t.Bytes))
		l.align = max(l.align, align)
		at = want + bitsOf(f)
		end = max(end, at)
	}
	if t.Bytes%l.align != 0 {
		return l, false
	}
	if roundUp(end, l.align*8) < t.Bytes*8 {
		if t.Kind == Union {
			end = 0
		}
		l.pad(roundUp(end, 8), t.Bytes*8)
	}
	return l, true
}

func member(f Field, mayBeFlexible bool) string {
	switch under := f.Type.Under(); {
	case f.Bits != 0:
		return fmt.Sprintf("%s : %d", f.Type.Declare(f.Name), f.Bits)
	case under.Kind == Array && under.Len == 0 && !mayBeFlexible:
		return under.Elem.Declare(f.Name + "[0]")
	}
	return f.Type.Declare(f.Name)
}

func (l *layout) pad(from, to int64) {
	if n := min(roundUp(from, 8), to) - from; n > 0 {
		l.members = append(l.members, fmt.Sprintf("unsigned char : %d", n))
		from += n
	}
	if n := (to - from) / 8; n > 0 {
		l.members = append(l.members, fmt.Sprintf("char pad_%x[%d]", from/8, n))
		from += n * 8
	}
	if to > from {
		l.members = append(l.members, fmt.Sprintf("unsigned char : %d", to-from))
	}
}

// nextBit returns where a field goes when the first free bit is at.
func nextBit(at int64, f Field, align int64) int64 {
	if f.Bits != 0 && at%(align*8)+int64(f.Bits) <= f.Type.Size()*8 {
		return at
	}
	return roundUp(at, align*8)
}

func bitsOf(f Field) int64 {
	if f.Bits != 0 {
		return int64(f.Bits)
	}
	return f.Type.Size() * 8
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }
