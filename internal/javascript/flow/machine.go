// Package flow evaluates a JavaScript application abstractly, to learn which
// platform APIs it calls and with what, and which function calls which. No
// code is run: values are constants, shapes of objects, or unknown.
//
// Evaluation follows the program from the top of each file, through scopes,
// modules and calls, so a wrapper is seen once for each caller. A test that
// cannot be decided takes both ways. Whatever that leaves out (callbacks,
// functions that nothing calls, branches not taken) is evaluated afterwards,
// so that all code is seen at least once. Seeing code again is paid for from
// a budget, which keeps the whole linear in the size of the application.
package flow

import (
	"context"
	"fmt"

	"rea/internal/javascript/bundle"
	"rea/internal/javascript/syntax"
)

// File is a parsed file of the application.
type File struct {
	Path   string
	Tree   *syntax.Tree
	Layout *bundle.Layout
	// Data marks JSON: Tree holds one expression, which the file exports.
	Data bool
	// Classic marks a script whose top-level names are global.
	Classic bool
}

// Root is the folder in which the application is taken to be installed.
const Root = "/$app"

// Module names a file, or with Index >= 0 a module of its Layout.
type Module struct{ File, Index int32 }

// Func names a function of a file.
type Func struct{ File, Index int32 }

// Observer gives meaning to what lies outside the application.
type Observer interface {
	// Import resolves a specifier to a file, or, with file -1, to a value.
	Import(at Site, specifier Value, how string) (file int32, v Value)
	// Link reports that a module of a bundle was asked for.
	Link(at Site, target Module)
	// Call reports a call of an External. It may decide the result.
	Call(at Site, callee *External, args []Value) (result Value, handled bool)
	// Method reports any call of a named method of something else.
	Method(at Site, receiver Value, name string, args []Value)
	// Element reports an object literal that holds a click handler or a path,
	// with the arguments that follow it in a call.
	Element(at Site, o *Object, following []Value)
	// Read and Write report access to a property of an External.
	Read(at Site, from *External, key Value)
	Write(at Site, to *External, name string, v Value)
	// Guess says what a property of an unknown object is, by its name.
	Guess(name string) Value
	// Library returns the module that a function with such a property is, or nil.
	Library(property string) *External
	// Global returns the platform's global of that name, or nil.
	Global(name string) Value
}

// Actor is who does something: the code at a site, or what a Tag stands for.
type Actor struct {
	Site Site
	Tag  any
}

// Edge is a call, or the handing over of a callback.
type Edge struct {
	From     Actor
	To       Func
	Callback bool
}

// Use records that a call was given a string written somewhere else.
type Use struct{ At, Origin Site }

// Fault is a failure of the machine itself, near a site.
type Fault struct {
	At    Site
	Cause string
}

// Machine holds the state of one evaluation. It is not safe for concurrent use.
type Machine struct {
	Edges map[Edge]struct{}
	Uses  map[Use]struct{}
	// Starved counts the calls of wrappers that the budget left unevaluated.
	Starved int
	Faults  []Fault

	ctx         context.Context
	observer    Observer
	units       []*unit
	global      *Object
	builtins    map[string]*External
	weakEntries map[weakEntry]Value
	registry    map[string][]*module // webpack and AMD modules, by id

	unit   *unit
	frame  *frame
	site   Site // of the call or access under way
	signal signal
	// clock orders allocations. What was made before region began may be
	// seen by code that skips the current branch.
	clock, region uint32
	// soft is set by reading state that other code changes, so that a test of
	// it is not taken as decided.
	soft         bool
	nesting      int
	indirections int
	handing      int // callbacks being evaluated inside one another

	budget
	agenda
}

// unit is the state of one file.
type unit struct {
	File
	*syntax.Tree
	index     int32
	visited   []visit // by node
	functions []function
	self      module
	modules   []module
	assigned  map[int32]bool // names of the properties that it assigns
	require   *Object        // webpack's
	runtime   *unit          // the file that holds the runtime of a webpack chunk
	required  Value          // CommonJS's
	// resolved marks the calls whose callee was known.
	resolved []bool
}

type visit uint8

const (
	unseen visit = iota
	queued
	seen
)

// New prepares the evaluation of files.
func New(ctx context.Context, files []File, observer Observer) *Machine {
	m := &Machine{
		Edges: map[Edge]struct{}{}, Uses: map[Use]struct{}{},
		ctx: ctx, observer: observer, global: &Object{open: true},
		builtins: map[string]*External{}, weakEntries: map[weakEntry]Value{}, registry: map[string][]*module{},
		frame: topFrame(),
	}
	for i, file := range files {
		m.units = append(m.units, m.newUnit(int32(i), file))
	}
	m.pairChunks()
	return m
}

func (m *Machine) newUnit(index int32, file File) *unit {
	t := file.Tree
	u := &unit{File: file, Tree: t, index: index, visited: make([]visit, len(t.Nodes)), resolved: make([]bool, len(t.Nodes)), assigned: map[int32]bool{}}
	u.self = module{unit: u, index: -1}
	u.functions = make([]function, len(t.Funcs))
	for i, f := range t.Funcs {
		size := t.Nodes[f.Node].Size
		u.functions[i].unit, u.functions[i].index = u, int32(i)
		u.functions[i].size += size
		if i > 0 {
			u.functions[f.Parent].size -= size
		}
	}
	for n, node := range t.Nodes {
		if (node.Kind == syntax.Assign || node.Op == syntax.Increment) && t.Nodes[n+1].Kind == syntax.Member {
			u.assigned[t.Nodes[n+1].Value] = true
		}
	}
	m.registerModules(u)
	return u
}

type cancelled struct{}

// Run evaluates the files in the given order, then all that they left out.
func (m *Machine) Run(order []int32) error {
	for _, file := range order {
		m.roots = append(m.roots, &m.units[file].self)
	}
	for _, u := range m.units {
		for i := range u.modules {
			m.roots = append(m.roots, &u.modules[i])
		}
	}
	for !m.work() {
		if err := m.ctx.Err(); err != nil {
			return err
		}
	}
	m.ctx = context.WithoutCancel(m.ctx) // for the reads that follow
	return nil
}

// work empties the agenda. It reports false if a task was cut short, by
// cancellation or by a fault, which must not cost the rest of the application.
func (m *Machine) work() (done bool) {
	defer func() {
		if cause := recover(); cause != nil && cause != (cancelled{}) {
			m.Faults = append(m.Faults, Fault{m.site, fmt.Sprint(cause)})
			m.frame, m.signal, m.region = topFrame(), proceed, 0
			m.nesting, m.indirections, m.handing, m.repeating = 0, 0, 0, 0
		}
	}()
	for m.next() {
	}
	return true
}

// Resolved reports whether the callee of the call at a site was ever known.
func (m *Machine) Resolved(at Site) bool { return m.units[at.File].resolved[at.Node] }

// Global reads a property of the global object.
func (m *Machine) Global(name string) Value { return m.getGlobal(name) }

// SetGlobal gives the global object a property.
func (m *Machine) SetGlobal(name string, v Value) {
	if i := m.global.find(name); i >= 0 {
		v = join(m.global.props[i].value, v)
	}
	m.global.define(name, v)
}

// NewObject returns an object with the given properties.
func (m *Machine) NewObject(names []string, values []Value) *Object {
	o := m.newObject()
	for i, name := range names {
		o.define(name, values[i])
	}
	return o
}

// enterUncertain starts code that may or may not run. The caller restores
// m.region to the result.
func (m *Machine) enterUncertain() uint32 {
	outer := m.region
	m.clock++
	m.region = m.clock
	return outer
}

// env holds the variables of one scope.
type env struct {
	parent *env
	slots  []Value
	frame  *frame // of the call that made it
	scope  int32
	born   uint32
}

func (m *Machine) newEnv(parent *env, scope int32) *env {
	s := &m.unit.Scopes[scope]
	e := &env{parent: parent, slots: make([]Value, s.Slots), frame: m.frame, scope: scope, born: m.clock}
	for i := range e.slots {
		e.slots[i] = Undefined
	}
	for _, n := range s.Hoisted {
		m.assign(n+1, e, m.closure(n+2, e))
	}
	return e
}

// isTurn reports whether e holds the variables of a loop.
func (e *env) isTurn() bool { return e.parent != nil && e.parent.frame == e.frame }

func (e *env) find(scope int32) *env {
	for e != nil && e.scope != scope {
		e = e.parent
	}
	return e
}
