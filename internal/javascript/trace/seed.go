package trace

import (
	"slices"
	"strings"

	"rea/internal/javascript/graph"
)

// Seed is where the trace of a feature starts.
type Seed struct {
	Kind          string `json:"kind" enum:"string,channel,api,route,module,native-export,node-id" doc:"string: a label, a literal or the name of any finding. route: an endpoint's URL or a route. node-id: a node or a function (fn_…)."`
	Value         string `json:"value" min:"1"`
	Match         string `json:"match,omitzero" enum:"exact,contains" doc:"Default contains for string, exact otherwise."`
	CaseSensitive bool   `json:"case_sensitive,omitzero"`
}

func (s Seed) matcher() func(string) bool {
	fold := strings.ToLower
	if s.CaseSensitive {
		fold = func(text string) string { return text }
	}
	want := fold(s.Value)
	if s.Match == "contains" || s.Match == "" && s.Kind == "string" {
		return func(text string) bool { return len(text) >= len(want) && strings.Contains(fold(text), want) }
	}
	return func(text string) bool { return len(text) > 0 && fold(text) == want }
}

// names lists what a seed of some kind may call a node.
func names(kind string, n *graph.Node) []string {
	label := n.Label()
	switch {
	case kind == "channel" && n.Kind == graph.Channel:
		return []string{label}
	case kind == "api" && n.Kind == graph.API:
		return append(suffixes(label, "."), "window."+label)
	case kind == "api" && (n.Kind == graph.ManagedMethod || n.Kind == graph.ManagedReference):
		name, _, _ := strings.Cut(label, "(")
		return slices.Concat([]string{label}, suffixes(name, "."), suffixes(strings.Replace(name, "::", ".", 1), "."))
	case kind == "module" && (n.Kind == graph.ManagedType || n.Kind == graph.ManagedAssembly):
		return suffixes(label, ".")
	case kind == "route" && (n.Kind == graph.Endpoint || n.Kind == graph.Route):
		url := n.Text("url")
		_, rest, _ := strings.Cut(strings.TrimPrefix(url, "{}"), "://")
		_, resource, _ := strings.Cut(rest, "/")
		return []string{label, url, strings.TrimPrefix(url, "{}"), "/" + resource}
	case kind == "module" && (graph.IsModule(n.Kind) || n.Kind == graph.External || n.Kind == graph.Page):
		return append(suffixes(label, "/"), suffixes(n.Text("source_name"), "/")...)
	case kind == "native-export" && n.Kind == graph.NativeExport:
		return []string{label, n.Identity.Key}
	case kind == "string" && isFinding(n.Kind):
		return []string{label, n.Text("url"), n.Text("name")}
	}
	return nil
}

// suffixes lists a name and each of its tails.
func suffixes(name, separator string) []string {
	all := []string{name}
	for {
		_, rest, ok := strings.Cut(name, separator)
		if !ok {
			return all
		}
		all, name = append(all, rest), rest
	}
}

// isFinding tells what a program does from how it is laid out.
func isFinding(kind string) bool {
	switch kind {
	case graph.Package, graph.Main, graph.Preload, graph.Renderer, graph.Utility, graph.Fuses, graph.Page, graph.SourceMap,
		graph.External, graph.Handler, graph.Unknown, graph.Worker, graph.Addon:
		return false
	}
	return !graph.IsModule(kind)
}

// Match is one thing that a seed matched.
type Match struct {
	NodeID   string          `json:"node_id"`
	Kind     string          `json:"kind"`
	Label    string          `json:"label"`
	Location *graph.Location `json:"location,omitempty"`
	// Literal is the text that matched, when it stands in the node or is used by it.
	Literal string `json:"literal,omitempty"`
}

type start struct {
	vertex
	literal *graph.LiteralRef
}

func (n *network) starts(seed Seed) []start {
	if seed.Kind == "node-id" {
		if v, ok := n.find(seed.Value); ok {
			return []start{{vertex: v}}
		}
		return nil
	}
	var found []start
	matches, seen := seed.matcher(), map[vertex]bool{}
	add := func(v vertex, literal *graph.LiteralRef) {
		if !seen[v] {
			seen[v], found = true, append(found, start{v, literal})
		}
	}
	for i := range n.Nodes {
		if slices.ContainsFunc(names(seed.Kind, &n.Nodes[i]), matches) {
			add(vertex(i), nil)
		}
	}
	if seed.Kind != "string" {
		return found
	}
	consumers, named := n.consumers(), len(found) > 0
	for _, ref := range n.literals(matches) {
		// A module's top level does everything: it is a start only for want of a better.
		own := n.function(graph.FunctionID(ref[0]))
		for _, v := range append(consumers[ref], own) {
			if !n.isTopLevel(v) && (!named || n.functionOf(v) == 0 || !n.namesFinding(v, seen)) || len(consumers[ref]) == 0 && !named {
				add(v, &ref)
			}
		}
		if len(found) == 0 {
			add(own, &ref)
		}
	}
	return found
}

// namesFinding reports whether a function sets up or uses a finding that matched already.
func (n *network) namesFinding(v vertex, matched map[vertex]bool) bool {
	return slices.ContainsFunc(n.out[v], func(a arc) bool { return a.edge != nil && matched[a.other] })
}

func (n *network) match(s start) Match {
	node := n.node(s.vertex)
	m := Match{NodeID: node.ID, Kind: node.Kind, Label: graph.Shorten(node.Label(), 160), Location: node.Location()}
	if s.literal != nil {
		m.Literal, m.Location = n.Literal(*s.literal)
	}
	return m
}

// suggestions lists labels that a seed which matched nothing may have meant.
func (n *network) suggestions(seed Seed) []string {
	const most = 12
	loose := Seed{Value: seed.Value, Match: "contains"}.matcher()
	var near, others []string
	for i := range n.Nodes {
		if known := names(seed.Kind, &n.Nodes[i]); slices.ContainsFunc(known, loose) {
			near = append(near, graph.Shorten(known[0], 160))
		} else if known != nil && len(others) < most {
			others = append(others, graph.Shorten(known[0], 160))
		}
	}
	if near == nil {
		return others
	}
	return near[:min(len(near), most)]
}
