package javascript

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"rea/internal/javascript/flow"
	"rea/internal/javascript/graph"
	"rea/internal/javascript/markup"
	"rea/internal/javascript/surface"
)

func (a *analysis) location(at flow.Site) *graph.Location {
	s := a.scripts[at.File]
	return locate(s.Path, s.lines, s.Tree.Nodes[at.Node].Pos)
}

func compareSites(x, y flow.Site) int {
	return cmp.Or(cmp.Compare(x.File, y.File), cmp.Compare(x.Node, y.Node))
}

func (a *analysis) support(l *surface.Link) graph.Support {
	s := graph.Support{Confidence: graph.Derived, Location: a.location(l.From.Site)}
	if l.Inferred {
		s.Confidence = graph.Inferred
	}
	if l.Through != l.From.Site {
		s.Through = a.location(l.Through)
	}
	if l.Relation != graph.Imports {
		s.Original = a.original(a.scripts[l.From.Site.File], s.Location)
	}
	return s
}

// addFindings turns what the watcher saw into nodes and edges, in the order of the files.
func (a *analysis) addFindings() {
	links := a.watcher.Links()
	slices.SortStableFunc(links, func(x, y *surface.Link) int { return compareSites(x.From.Site, y.From.Site) })
	a.roles = newRoles()
	controls, numbers := a.pageControls(), map[string]int{}
	// A thing is placed where it is surest, and a channel where it is handled.
	for _, pass := range [...]func(*surface.Link) bool{
		func(l *surface.Link) bool { return l.Relation == graph.Handles },
		func(l *surface.Link) bool { return !l.Inferred },
		func(*surface.Link) bool { return true },
	} {
		for _, l := range links {
			if _, done := a.things[l.To]; l.To != nil && !done && pass(l) {
				a.things[l.To] = a.addThing(l, controls, numbers)
			}
		}
	}
	imported := map[[2]string]bool{}
	for _, l := range links {
		e := a.edgeOf(l)
		if pair := [2]string{e.Source, e.Target}; l.Relation == graph.Imports {
			if imported[pair] || e.Source == e.Target {
				continue
			}
			imported[pair] = true
		}
		if e.Source != "" && e.Target != "" {
			a.builder.Edge(e)
			a.roles.note(l, e, a.scripts[l.From.Site.File])
		}
	}
	a.addInlineHandlers()
}

func (a *analysis) edgeOf(l *surface.Link) graph.Edge {
	e := graph.Edge{Relation: l.Relation, Target: a.things[l.To], Properties: graph.Props("method", l.Method), Evidence: a.support(l)}
	if l.Sends != nil {
		e.Properties = e.Properties.With("sends", strings.Join(l.Sends, ", "))
	}
	if l.To == nil {
		e.Target = a.scripts[l.Module.File].nodes[l.Module.Index+1]
	}
	if thing, ok := l.From.Tag.(*surface.Thing); ok {
		e.Source = a.things[thing]
	} else {
		e.Source, e.From = a.functionAt(l.From.Site)
	}
	for _, origin := range l.Origins {
		if ref, ok := a.scripts[origin.File].outline.Literal(origin.Node); ok && !slices.Contains(e.Literals, ref) {
			e.Literals = append(e.Literals, ref)
		}
	}
	return e
}

func (a *analysis) functionAt(at flow.Site) (module string, id graph.FunctionID) {
	s := a.scripts[at.File]
	place := s.outline.At(at.Node)
	return s.nodes[place.Module], s.outline.ID(place)
}

func (a *analysis) function(f flow.Func) (module string, id graph.FunctionID) {
	s := a.scripts[f.File]
	place := s.outline.Function(f.Index)
	return s.nodes[place.Module], s.outline.ID(place)
}

func (a *analysis) addThing(l *surface.Link, controls map[string][]pageControl, numbers map[string]int) string {
	t := l.To
	if t.Kind == surface.File {
		if a.files[t.Key] == "" { // a file that is loaded, but is not code that was parsed
			a.addFile(graph.Asset, t.Key, graph.Props("unparsed", "not read", "format", strings.TrimPrefix(path.Ext(t.Key), ".")))
		}
		return a.files[t.Key]
	}
	o := graph.Observation{Label: t.Label, Properties: t.Properties, Evidence: a.support(l)}
	if c, ok := nearest(controls[t.Selector], o.Evidence.Location.Path); ok {
		o.Label = cmp.Or(c.Label, o.Label)
		o.Properties = o.Properties.With("element", locate(c.page.path, c.page.lines, c.Offset).String())
	}
	key := t.Key
	if t.Numbered {
		if numbers[t.Kind+key]++; numbers[t.Kind+key] > 1 {
			key += " #" + strconv.Itoa(numbers[t.Kind+key])
		}
	}
	return a.builder.Node(t.Kind, key, o)
}

type pageControl struct {
	markup.Control
	page *page
}

// pageControls indexes the elements of pages by the selectors that find them.
func (a *analysis) pageControls() map[string][]pageControl {
	controls := map[string][]pageControl{}
	for _, p := range a.pages {
		for _, c := range p.Controls {
			if c.ID != "" {
				controls["#"+c.ID] = append(controls["#"+c.ID], pageControl{c, p})
			}
			for _, class := range c.Classes {
				controls["."+class] = append(controls["."+class], pageControl{c, p})
			}
		}
	}
	return controls
}

// nearest prefers the page that loads the script.
func nearest(controls []pageControl, script string) (pageControl, bool) {
	if len(controls) == 0 {
		return pageControl{}, false
	}
	i := slices.IndexFunc(controls, func(c pageControl) bool { return c.page.path == script || slices.Contains(c.page.scripts, script) })
	return controls[max(i, 0)], true
}

// addInlineHandlers joins <button onclick="save()"> to the global function.
func (a *analysis) addInlineHandlers() {
	for _, p := range a.pages {
		for _, c := range p.Controls {
			if c.Handler == "" {
				continue
			}
			names := strings.Split(c.Handler, ".")
			v := a.machine.Global(names[0])
			for _, name := range names[1:] {
				v = a.machine.Get(v, name)
			}
			at := observed(locate(p.path, p.lines, c.Offset))
			key := p.path + " " + c.Handler + " " + c.Event
			id := a.builder.Node(graph.Control, key, graph.Observation{Label: cmp.Or(c.Label, c.Handler), Properties: graph.Props("event", c.Event), Evidence: at})
			a.builder.Join(a.files[p.path], graph.Contains, id)
			if f, ok := funcOf(v); ok {
				module, function := a.function(f)
				a.builder.Edge(graph.Edge{Source: id, Relation: graph.Calls, Target: module, To: function, Evidence: at})
			} else if api := graph.NodeID(graph.API, strings.TrimPrefix(c.Handler, "window.")); a.builder.Has(api) {
				a.builder.Edge(graph.Edge{Source: id, Relation: graph.Calls, Target: api, Evidence: at})
			}
		}
	}
}

func funcOf(v flow.Value) (flow.Func, bool) {
	if o, ok := v.(*flow.Object); ok {
		return o.Func()
	}
	return flow.Func{}, false
}
