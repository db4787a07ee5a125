// Package surface knows the APIs of Electron, Node and the web. It watches an
// evaluation, and records where the application touches the world.
package surface

import (
	"slices"
	"strings"

	"rea/internal/javascript/flow"
	"rea/internal/javascript/graph"
	"rea/internal/javascript/resolve"
)

// maxLinks bounds the findings of one application.
const maxLinks = 1_000_000

// File is the kind of a Thing that is a file of the application; its Key is the path.
const File = "file"

// Thing is something found: a channel, an endpoint, a window.
type Thing struct {
	Kind, Key, Label string
	Properties       graph.Properties
	// Numbered marks a thing that only its place tells from others with its Key.
	Numbered bool
	// Selector is how code finds a control in a page.
	Selector string
}

// Link joins the code at a site, or a Thing, to a Thing or a bundled module.
type Link struct {
	From     flow.Actor // its Tag is nil or a *Thing
	Relation string
	To       *Thing
	Module   flow.Module // if To is nil
	Method   string      // the API's name for what is done
	Through  flow.Site   // the call of the platform
	Origins  []flow.Site
	Inferred bool
	// Sends has the names of the fields that a request or a message is seen to carry.
	Sends []string

	// premises are those under which a link that is partly unknown was seen.
	premises []flow.Premise
}

// Event is a named event that code emits or listens for.
type Event struct {
	Name     string
	At       flow.Site
	Listener *flow.Func // nil where it is emitted
}

// Watcher is the flow.Observer that makes the findings.
type Watcher struct {
	Events []Event
	// Overflowed reports that maxLinks was reached.
	Overflowed bool

	machine   *flow.Machine
	files     []flow.File
	numbers   map[string]int32
	index     *resolve.Index
	things    map[thingKey]*Thing
	links     []*Link
	seen      map[linkKey]*Link
	events    map[eventKey]bool
	externals map[string]*flow.External
	addons    map[string][]string         // by package folder
	encoded   map[*flow.String]flow.Value // what JSON.stringify was given
}

type thingKey struct {
	kind, key string
	site      flow.Site
}

type linkKey struct {
	from             flow.Actor
	relation, method string
	to               *Thing
	module           flow.Module
}

// New returns a watcher for the evaluation of files. Watch gives it the machine.
func New(files []flow.File, index *resolve.Index) *Watcher {
	w := &Watcher{
		files: files, index: index, numbers: map[string]int32{}, things: map[thingKey]*Thing{}, seen: map[linkKey]*Link{},
		events: map[eventKey]bool{}, externals: map[string]*flow.External{}, addons: map[string][]string{},
		encoded: map[*flow.String]flow.Value{},
	}
	for i, f := range files {
		w.numbers[f.Path] = int32(i)
	}
	return w
}

// Watch sets the machine whose observer w is.
func (w *Watcher) Watch(m *flow.Machine) { w.machine = m }

// Links returns the findings that stand once evaluation has ended.
func (w *Watcher) Links() []*Link {
	// A guess by a method's name gives way to the request that its URL led to.
	requested := map[flow.Site]bool{}
	for _, l := range w.links {
		if l.To != nil && l.To.Kind == graph.Endpoint && !l.Inferred {
			for _, origin := range l.Origins {
				requested[origin] = true
			}
		}
	}
	standing := func(p flow.Premise) bool { return !p.Withdrawn() }
	links := slices.DeleteFunc(slices.Clone(w.links), func(l *Link) bool {
		if l.Inferred && l.To.Kind == graph.Endpoint && len(l.Origins) > 0 && requested[l.Origins[len(l.Origins)-1]] {
			return true
		}
		return l.premises != nil && !slices.ContainsFunc(l.premises, standing)
	})
	// What was done on behalf of a thing falls with it.
	found := map[any]bool{nil: true}
	for _, l := range links {
		found[l.To] = true
	}
	return slices.DeleteFunc(links, func(l *Link) bool { return !found[l.From.Tag] })
}

func (w *Watcher) thing(kind, key string, properties ...any) *Thing {
	return w.thingAt(flow.Site{}, kind, key, properties...)
}

// thingAt returns a thing that is distinct for each site.
func (w *Watcher) thingAt(site flow.Site, kind, key string, properties ...any) *Thing {
	key = graph.Shorten(strings.ToValidUTF8(key, "\ufffd"), 500)
	k := thingKey{kind, key, site}
	if w.things[k] == nil {
		w.things[k] = &Thing{Kind: kind, Key: key, Label: key, Properties: graph.Props(properties...), Numbered: site != flow.Site{}}
	}
	return w.things[k]
}

// link records l once. A doubtful link has unknown parts.
func (w *Watcher) link(l Link, doubtful bool) (isNew bool) {
	key := linkKey{l.From, l.Relation, l.Method, l.To, l.Module}
	known, ok := w.seen[key]
	if !ok {
		if len(w.links) >= maxLinks {
			w.Overflowed = true
			return false
		}
		known = &l
		w.seen[key] = known
		w.links = append(w.links, known)
		if l.To != nil && l.To.Kind != graph.Unknown && l.Relation != graph.Imports {
			w.machine.Found()
		}
	}
	known.Inferred = known.Inferred && l.Inferred
	known.Sends = withFields(known.Sends, l.Sends)
	const maxPremises = 16
	switch premise := w.machine.Premise(); {
	case !doubtful, len(known.premises) >= maxPremises:
		known.premises = nil
	case !ok || known.premises != nil && !slices.Contains(known.premises, premise):
		known.premises = append(known.premises, premise)
	}
	return !ok
}

// name is one possible value of an argument that names something.
type name struct {
	*flow.String
	actor flow.Actor
}

// unknown reports a name of which nothing but punctuation is known.
func (n name) unknown() bool {
	return (n.Partial || n.Text == "") && !strings.ContainsFunc(n.Text, func(r rune) bool { return r > 0x7f || r|0x20 >= 'a' && r|0x20 <= 'z' })
}

func (w *Watcher) names(v flow.Value) []name {
	var out []name
	for _, alternative := range flow.Alternatives(v) {
		if _, absent := alternative.(flow.Nullish); absent && len(out) > 0 {
			continue
		}
		s := flow.AsString(alternative)
		w.machine.Reached(s)
		out = append(out, name{s, w.machine.ActorOf(s)})
	}
	return out
}

// use is one use of an API whose argument names a thing.
type use struct {
	at       flow.Site
	relation string
	method   string
	what     string // the kind of thing in words, for when it is unknown
	inferred bool
	sends    []string
	doubtful bool // something other than the name is unknown
}

// record links the code to the thing that each possible name stands for.
// thing returns nil for a name that cannot be one.
func (w *Watcher) record(u use, argument flow.Value, thing func(name) *Thing) {
	for _, n := range w.names(argument) {
		l := Link{From: n.actor, Relation: u.relation, Method: u.method, Through: u.at, Origins: n.Origins(), Inferred: u.inferred, Sends: u.sends}
		if !n.unknown() {
			l.To = thing(n)
		}
		if l.To == nil && !u.inferred {
			l.To = w.unknown(n.actor.Site, u.what)
		}
		if l.To != nil {
			w.link(l, u.doubtful || n.Partial || l.To.Kind == graph.Unknown)
		}
	}
}

func (w *Watcher) unknown(at flow.Site, what string) *Thing {
	return w.thingAt(at, graph.Unknown, what+" computed at run time", "category", what)
}

func named(w *Watcher, kind string) func(name) *Thing {
	return func(n name) *Thing { return w.partial(w.thing(kind, n.Text), n) }
}

// partial marks a thing whose name has holes.
func (w *Watcher) partial(t *Thing, n name) *Thing {
	if n.Partial {
		t.Properties = t.Properties.With("partly_unknown", true)
	}
	return t
}

// guessed marks an External that only the name of a property suggests.
type guessed struct{}

func (w *Watcher) external(path, module string) *flow.External {
	if w.externals[path] == nil {
		w.externals[path] = &flow.External{Path: path, Name: path, Module: module}
	}
	return w.externals[path]
}

// Global implements flow.Observer.
func (w *Watcher) Global(name string) flow.Value {
	switch name {
	case "fetch", "XMLHttpRequest", "WebSocket", "EventSource", "Worker", "SharedWorker", "importScripts", "navigator",
		"localStorage", "sessionStorage", "indexedDB", "caches", "document", "process", "eval", "chrome", "JSON", "import.meta.env":
		return w.external(name, "")
	}
	return nil
}

// Guess implements flow.Observer.
func (w *Watcher) Guess(name string) flow.Value {
	switch name {
	case "webContents", "ipcRenderer", "ipcMain", "contextBridge":
		key := "?" + name
		if w.externals[key] == nil {
			electron := w.external("electron", "electron")
			w.externals[key] = &flow.External{Path: "electron." + name, Name: name, Module: "electron", Parent: electron, Mark: guessed{}}
		}
		return w.externals[key]
	case "localStorage", "sessionStorage":
		return w.Global(name)
	}
	return nil
}

// Call implements flow.Observer.
func (w *Watcher) Call(at flow.Site, callee *flow.External, args []flow.Value) (flow.Value, bool) {
	c := call{at, callee, args}
	if addon, ok := callee.Mark.(addonMark); ok {
		w.nativeCall(c, addon)
		return nil, false
	}
	switch callee.Module {
	case "electron":
		if v, handled := w.electron(c); handled {
			return v, true
		}
	case "":
		if strings.HasPrefix(callee.Path, "JSON.") {
			return w.json(c), true
		}
		if v, handled := w.document(c); handled {
			return v, true
		}
	}
	if v, handled := w.loader(c); handled {
		return v, true
	}
	if !w.network(c) && !w.storage(c) && len(args) > 0 {
		w.Method(at, callee.Parent, callee.Name, args)
	}
	return nil, false
}

// call is a call of an External.
type call struct {
	at flow.Site
	*flow.External
	args []flow.Value
}

func (c call) arg(i int) flow.Value { return flow.Arg(c.args, i) }

func (c call) use(relation, what string) use {
	return use{at: c.at, relation: relation, method: c.Name, what: what, inferred: c.Mark == guessed{}}
}

func (c call) receiver() string {
	if c.Parent == nil {
		return ""
	}
	return c.Parent.Name
}

// option reads a property of an options object, or gives undefined.
func (w *Watcher) option(options flow.Value, name string) flow.Value {
	switch options.(type) {
	case flow.Nullish, *flow.String, flow.Number, flow.Bool:
		return flow.Undefined
	}
	return w.machine.Get(options, name)
}
