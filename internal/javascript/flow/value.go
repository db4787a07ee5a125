package flow

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Value is what evaluation knows of a JavaScript value: a *String, Number,
// Bool, Nullish, *Object, *External or *Union. Nil is unknown.
type Value interface{ value() }

// Site is a node of a file.
type Site struct{ File, Node int32 }

// Hole stands in a string for a part that is not known.
const Hole = "{}"

const (
	maxString       = 2048 // bytes of a string that was put together
	maxAlternatives = 12
)

// String is a string, known in whole or in part.
type String struct {
	Text    string
	Partial bool // Text has holes
	Origin  Site // the literal it was written as, if Node is not 0
	parts   [2]*String
}

// Number is a known number.
type Number float64

// Bool is a known boolean.
type Bool bool

// Nullish is undefined or null.
type Nullish uint8

// The two nullish values.
const (
	Undefined Nullish = iota
	Null
)

// Union is one of several values. If Open, it may also be something unknown.
type Union struct {
	Values []Value
	Open   bool
}

// External is something that the application does not define: a platform
// API, a module that is not analysed, or what is reached from one.
type External struct {
	// Path says how it was reached, as in "electron.BrowserWindow().loadFile".
	Path   string
	Name   string // the last property of Path; empty for the result of a call
	Module string // the specifier at its root; empty for a global
	Parent *External
	Args   []Value // of the call that made it
	// Mark is the observer's own. Members and results inherit it.
	Mark any

	depth   uint8
	members map[string]*External
}

// anyKey is the key of a loop over an External: copying by it copies everything.
type anyKey struct{ of *External }

// symbolKey is a key that no string names, so nothing that is followed lies under it.
type symbolKey struct{}

func (symbolKey) value() {}
func (*String) value()   {}
func (Number) value()    {}
func (Bool) value()      {}
func (Nullish) value()   {}
func (*Union) value()    {}
func (*Object) value()   {}
func (*External) value() {}
func (anyKey) value()    {}

// Text returns a known string that no literal holds.
func Text(s string) *String { return &String{Text: s} }

// Alternatives lists what a value may be, with nil for the unknown.
func Alternatives(v Value) []Value {
	u, ok := v.(*Union)
	switch {
	case !ok:
		return []Value{v}
	case u.Open:
		return append(slices.Clip(u.Values), nil)
	}
	return u.Values
}

// Origins lists the literals that a string was made from.
func (s *String) Origins() []Site {
	var sites []Site
	s.walk(func(part *String) bool {
		if part.Origin.Node != 0 && !slices.Contains(sites, part.Origin) {
			sites = append(sites, part.Origin)
		}
		return false
	})
	return sites
}

// walk visits a bounded number of the parts, until found reports true.
func (s *String) walk(found func(*String) bool) bool {
	stack := append(make([]*String, 0, 16), s)
	for budget := 48; len(stack) > 0 && budget > 0; budget-- {
		part := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; part == nil {
			continue
		}
		if found(part) {
			return true
		}
		stack = append(stack, part.parts[1], part.parts[0])
	}
	return false
}

// derive returns a string with a new text and the same history.
func (s *String) derive(text string) *String {
	return &String{Text: text, Partial: s.Partial, parts: [2]*String{s}}
}

// Concat joins two strings.
func Concat(a, b *String) *String {
	s := &String{Text: a.Text, Partial: a.Partial || b.Partial, parts: [2]*String{a, b}}
	tail := b.Text
	if len(a.Text)+len(tail) > maxString {
		s.Text, tail, s.Partial = strings.ToValidUTF8(a.Text[:min(len(a.Text), maxString)], ""), Hole, true
	}
	if a.Partial && s.Partial && strings.HasSuffix(s.Text, Hole) {
		tail = strings.TrimPrefix(tail, Hole)
	}
	s.Text += tail
	return s
}

// AsString converts one alternative as a template would.
func AsString(v Value) *String {
	switch v := v.(type) {
	case *String:
		return v
	case Number:
		return Text(v.String())
	case Bool:
		return Text(strconv.FormatBool(bool(v)))
	case *Object:
		if v.text != nil {
			return v.text
		}
	}
	return &String{Text: Hole, Partial: true}
}

func (n Number) String() string {
	if f := math.Abs(float64(n)); f >= 1e21 || f < 1e-6 && f != 0 {
		return strconv.FormatFloat(float64(n), 'g', -1, 64)
	}
	return strconv.FormatFloat(float64(n), 'f', -1, 64)
}

// Known returns the text of a wholly known string or number.
func Known(v Value) (string, bool) {
	switch v := v.(type) {
	case *String:
		return v.Text, !v.Partial
	case Number:
		return v.String(), true
	}
	return "", false
}

func same(a, b Value) bool {
	if x, ok := a.(*String); ok {
		y, ok := b.(*String)
		return ok && x.Text == y.Text
	}
	return a == b
}

func isReference(v Value) bool {
	switch v.(type) {
	case *Object, *External:
		return true
	}
	return false
}

// join returns what is known of a value that is a or b. Beside a reference,
// null and undefined are dropped: they stand for "not set up yet".
func join(a, b Value) Value {
	if same(a, b) {
		return a
	}
	var buffer [2 * maxAlternatives]Value
	values, open, references := buffer[:0], false, false
	add := func(v Value) {
		if _, number := v.(Number); v == nil || number {
			open = true
		} else if !slices.ContainsFunc(values, func(w Value) bool { return same(v, w) }) {
			values, references = append(values, v), references || isReference(v)
		}
	}
	for _, v := range [2]Value{a, b} {
		if u, ok := v.(*Union); ok {
			open = open || u.Open
			for _, w := range u.Values {
				add(w)
			}
		} else {
			add(v)
		}
	}
	if references || open {
		values = slices.DeleteFunc(values, func(v Value) bool {
			_, nullish := v.(Nullish)
			_, boolean := v.(Bool)
			return nullish || boolean && open
		})
	}
	switch {
	case len(values) == 0:
		return nil
	case len(values) == 1 && !open:
		return values[0]
	}
	return &Union{slices.Clone(values[:min(len(values), maxAlternatives)]), open || len(values) > maxAlternatives}
}

// results gathers the values of several paths.
type results struct {
	value Value
	any   bool
}

func (r *results) add(v Value) {
	if r.any {
		v = join(r.value, v)
	}
	r.value, r.any = v, true
}

// each applies f to every alternative of v, and joins the results.
func each(v Value, f func(Value) Value) Value {
	u, ok := v.(*Union)
	if !ok {
		return f(v)
	}
	var all results
	for _, w := range u.Values {
		all.add(f(w))
	}
	if u.Open {
		all.add(f(nil))
	}
	return all.value
}

// truth is a fact that may be unknown.
type truth uint8

const (
	maybe truth = iota
	yes
	no
)

func truthIf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (t truth) not() truth { return [...]truth{maybe, no, yes}[t] }

func (t truth) asValue() Value {
	if t == maybe {
		return nil
	}
	return Bool(t == yes)
}

func truthy(v Value) truth {
	switch v := v.(type) {
	case Bool:
		return truthIf(bool(v))
	case Number:
		return truthIf(v != 0 && !math.IsNaN(float64(v)))
	case Nullish:
		return no
	case *String:
		if v.Text != Hole || !v.Partial {
			return truthIf(v.Text != "")
		}
	case *Object:
		return yes
	case *External:
		if v.isModule() || isObjectAssign(v) {
			return yes
		}
	case *Union:
		return v.agree(truthy)
	}
	return maybe
}

func nullish(v Value) truth {
	switch v := v.(type) {
	case Nullish:
		return yes
	case *Union:
		return v.agree(nullish)
	case *External:
		if !v.isModule() {
			return maybe
		}
	case nil:
		return maybe
	}
	return no
}

func (u *Union) agree(test func(Value) truth) truth {
	first := test(u.Values[0])
	if u.Open || slices.ContainsFunc(u.Values[1:], func(v Value) bool { return test(v) != first }) {
		return maybe
	}
	return first
}

func (e *External) isModule() bool { return e.Parent == nil && e.Module != "" }

// maxExternalDepth ends paths that are too long to name an API.
const maxExternalDepth = 10

// Member returns a property of e, or nil.
func (e *External) Member(name string) Value {
	switch {
	case e.isModule() && name == "__esModule":
		return Bool(true)
	case e.isModule() && name == "default":
		return e
	case e.depth >= maxExternalDepth:
		return nil
	}
	member := e.members[name]
	if member == nil {
		member = &External{Path: e.Path + "." + name, Name: name, Module: e.Module, Parent: e, Mark: e.Mark, depth: e.depth + 1}
		if e.members == nil {
			e.members = map[string]*External{}
		}
		e.members[name] = member
	}
	return member
}

// Result returns what a call of e yields.
func (e *External) Result(args []Value) *External {
	return &External{Path: e.Path + "()", Module: e.Module, Parent: e, Args: args, Mark: e.Mark, depth: e.depth + 1}
}

// moreArguments ends a list of arguments whose length is not known.
type moreArguments struct{}

func (moreArguments) value() {}

// AndUnknown lists some arguments, followed by any number of unknown ones.
func AndUnknown(args ...Value) []Value { return append(args, moreArguments{}) }

func isOpenEnded(args []Value) bool { return len(args) > 0 && args[len(args)-1] == moreArguments{} }

// Arg returns an argument, or undefined.
func Arg(args []Value, i int) Value {
	if i < len(args) && args[i] != (moreArguments{}) {
		return args[i]
	}
	if i < len(args) || isOpenEnded(args) {
		return nil
	}
	return Undefined
}
