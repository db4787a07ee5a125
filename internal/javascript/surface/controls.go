package surface

import (
	"slices"
	"strings"

	"rea/internal/javascript/flow"
	"rea/internal/javascript/graph"
)

// element marks a DOM element that code looked up or made.
type element struct {
	selector *flow.String
	label    string
	controls []*Thing
}

// document follows elements from where they are found to their listeners.
func (w *Watcher) document(c call) (flow.Value, bool) {
	if !strings.HasPrefix(c.Path, "document") {
		return nil, false
	}
	switch c.Name {
	case "getElementById", "querySelector", "createElement":
		e := &element{}
		if s := flow.AsString(c.arg(0)); c.Name == "getElementById" {
			e.selector = flow.Concat(flow.Text("#"), s)
		} else if c.Name == "querySelector" {
			e.selector = s
		}
		return &flow.External{Path: "document.<element>", Parent: c.External, Mark: e}, true
	case "addEventListener":
		e, ok := c.Mark.(*element)
		if event, known := flow.Known(c.arg(0)); ok && known && c.Parent.Name == "" && w.attach(c.at, e, event, c.arg(1)) {
			return nil, true
		}
	}
	return nil, false
}

func (w *Watcher) writeElement(at flow.Site, to *flow.External, property string, v flow.Value) bool {
	e, ok := to.Mark.(*element)
	if !ok || to.Name != "" {
		return ok
	}
	switch text, known := flow.Known(v); {
	case strings.HasPrefix(property, "on"):
		w.attach(at, e, property[2:], v)
	case known && e.label == "" && (property == "textContent" || property == "innerText" || property == "title"):
		e.label = graph.Shorten(text, maxLabel)
		for _, control := range e.controls {
			control.Label = e.label
		}
	}
	return true
}

const maxLabel = 120

// attach records a listener of an element that has a name.
func (w *Watcher) attach(at flow.Site, e *element, event string, listener flow.Value) bool {
	key, actor := e.label, w.machine.ActorOf(listener)
	if e.selector != nil {
		key = e.selector.Text
	}
	if e.selector != nil {
		w.machine.Reached(e.selector)
	}
	// A framework listens for every event on the element that it is mounted in.
	if key == "" || key == "#root" || key == "#app" || e.selector != nil && e.selector.Partial || !flow.Callable(listener) {
		return false
	}
	t := w.thing(graph.Control, key+" "+event, "event", event)
	if t.Label = key; e.label != "" {
		t.Label = e.label
	}
	if e.selector != nil {
		t.Selector, t.Properties = key, t.Properties.With("selector", key)
	}
	e.controls = append(e.controls, t)
	w.control(at, actor, t, listener)
	return true
}

func (w *Watcher) control(at flow.Site, actor flow.Actor, t *Thing, listener flow.Value) {
	w.machine.Reached(listener)
	if w.link(Link{From: actor, Relation: graph.Contains, To: t, Through: at}, false) {
		w.machine.Schedule(listener, flow.AndUnknown(), t)
	}
}

// Element implements flow.Observer, for menu items, the elements of React and
// its like, and the routes of a client-side router.
func (w *Watcher) Element(at flow.Site, o *flow.Object, following []flow.Value) {
	if pattern, ok := w.option(o, "path").(*flow.String); ok && strings.HasPrefix(pattern.Text, "/") {
		for _, key := range o.Keys() {
			if key == "component" || key == "Component" || key == "element" || key == "lazy" || key == "loadChildren" || key == "redirect" {
				w.route(at, "page", pattern, []flow.Value{w.option(o, key)}, true)
				return
			}
		}
	}
	label := w.labelOf(o, following)
	if label == nil {
		return
	}
	for _, key := range o.Keys() {
		if key != "click" && key != "action" && key != "handler" && key != "run" && !strings.HasPrefix(key, "on") {
			continue
		}
		if listener := w.option(o, key); flow.Callable(listener) {
			event, actor := strings.ToLower(strings.TrimPrefix(key, "on")), w.machine.ActorOf(label)
			text := graph.Shorten(strings.TrimSpace(label.Text), maxLabel)
			t := w.thingAt(actor.Site, graph.Control, text+" "+event, "event", event)
			t.Label = text
			w.control(at, actor, t, listener)
		}
	}
}

func (w *Watcher) labelOf(o *flow.Object, following []flow.Value) *flow.String {
	var candidates []flow.Value
	for _, key := range [...]string{"label", "children", "title", "text", "aria-label"} {
		candidates = append(candidates, w.option(o, key))
	}
	// Vue's compiler follows the children with a number, and then the names of the properties that change.
	if i := slices.IndexFunc(following, func(v flow.Value) bool { _, ok := v.(flow.Number); return ok }); i > 0 {
		following = following[:i]
	}
	for _, v := range append(candidates, following...) {
		if list, ok := v.(*flow.Object); ok {
			for _, item := range list.Elements() {
				if isString(item) {
					v = item
				}
			}
		}
		if s, ok := flow.Alternatives(v)[0].(*flow.String); ok && strings.TrimSpace(s.Text) != "" && !(name{String: s}).unknown() {
			return s
		}
	}
	return nil
}
