// Package trace follows a feature, or a value, through an application graph.
package trace

import (
	"slices"

	"rea/internal/javascript/graph"
)

// The relations between functions, beside those of package graph.
const (
	Callback  = "passes_callback"
	Defines   = "defines"
	MayCall   = "may_call"
	Notifies  = "notifies"
	HandledBy = "handled_by"
)

// vertex is a node of the graph, or after them a function.
type vertex int32

type arc struct {
	other    vertex
	relation string
	edge     *graph.Edge // nil between functions
	// guess marks an arc that rests on a name; local one that is followed only from a seed.
	guess, local bool
}

// network joins nodes and functions in the direction that control flows.
type network struct {
	*graph.Application
	out, in [][]arc
}

func newNetwork(app *graph.Application) *network {
	size := len(app.Nodes) + app.Functions()
	n := &network{app, make([][]arc, size), make([][]arc, size)}
	for i := range app.Edges {
		n.addEdge(&app.Edges[i])
	}
	listeners := map[string][]vertex{}
	n.eachFunction(func(c *graph.Code, f *graph.Function, v vertex) {
		n.addCalls(v, f.Calls, arc{relation: graph.Calls})
		n.addCalls(v, f.Callbacks, arc{relation: Callback})
		for _, event := range f.Listens {
			listeners[c.Strings[event]] = append(listeners[c.Strings[event]], v)
		}
	})
	n.eachFunction(func(c *graph.Code, f *graph.Function, v vertex) {
		// A closure that nothing is seen to call is taken for part of the function around it.
		if f.Parent != 0 && len(n.in[v]) == 0 {
			n.join(n.function(c.First+graph.FunctionID(f.Parent)), v, arc{relation: Defines})
		}
	})
	n.eachFunction(func(c *graph.Code, f *graph.Function, v vertex) {
		const maxListeners = 4 // more means a name such as "error", which many objects emit
		n.addCalls(v, f.MayCall, arc{relation: MayCall, guess: true})
		for _, event := range f.Emits {
			if all := listeners[c.Strings[event]]; len(all) <= maxListeners {
				for _, listener := range all {
					n.join(v, listener, arc{relation: Notifies, guess: true})
				}
			}
		}
	})
	return n
}

func (n *network) eachFunction(visit func(*graph.Code, *graph.Function, vertex)) {
	for i := range n.Code {
		c := &n.Code[i]
		for j := range c.Functions {
			visit(c, &c.Functions[j], n.function(c.First+graph.FunctionID(j)))
		}
	}
}

func (n *network) addCalls(from vertex, callees []graph.FunctionID, a arc) {
	for _, callee := range callees {
		n.join(from, n.function(callee), a)
	}
}

func (n *network) join(from, to vertex, a arc) {
	a.other = to
	n.out[from] = append(n.out[from], a)
	a.other = from
	n.in[to] = append(n.in[to], a)
}

func (n *network) addEdge(e *graph.Edge) {
	from, to := n.end(e.Source, e.From), n.end(e.Target, e.To)
	a := arc{relation: e.Relation, edge: e}
	switch e.Relation {
	case graph.Handles:
		from, to, a.relation = to, from, HandledBy
	case graph.Imports, graph.MapsTo:
		a.local = true
	case graph.Contains:
		a.local = n.Node(e.Target).Kind != graph.Window && n.Node(e.Source).Kind != graph.API
	case graph.Exposes:
		if a.local = n.Node(e.Source).Kind != graph.API; !a.local { // an API leads to its members, but is not their caller
			a.other = to
			n.out[from] = append(n.out[from], a)
			n.in[to] = append(n.in[to], arc{other: from, relation: e.Relation, edge: e, local: true})
			return
		}
	}
	n.join(from, to, a)
}

func (n *network) end(node string, function graph.FunctionID) vertex {
	if function != 0 {
		return n.function(function)
	}
	return vertex(n.Index(node))
}

func (n *network) function(id graph.FunctionID) vertex { return vertex(len(n.Nodes) + int(id) - 1) }

// functionOf returns the function that v is, or 0 for a node.
func (n *network) functionOf(v vertex) graph.FunctionID {
	return graph.FunctionID(max(0, int(v)-len(n.Nodes)+1))
}

func (n *network) isTopLevel(v vertex) bool {
	id := n.functionOf(v)
	if id == 0 {
		return false
	}
	c, _ := n.Function(id)
	return c.First == id
}

// node returns v as a node of a graph.
func (n *network) node(v vertex) graph.Node {
	id := n.functionOf(v)
	if id == 0 {
		return n.Nodes[v]
	}
	label, at := n.Describe(id)
	_, f := n.Function(id)
	return graph.Node{ID: id.String(), Kind: graph.FunctionNode, Identity: graph.Identity{Key: f.Fingerprint}, Observations: []graph.Observation{
		{Label: label, Evidence: graph.Support{Confidence: graph.Observed, Location: at}},
	}}
}

// find returns the vertex that a node's or a function's identifier names.
func (n *network) find(id string) (vertex, bool) {
	if function, ok := graph.ParseFunctionID(id); ok && n.Has(function) {
		return n.function(function), true
	}
	return vertex(n.Index(id)), n.Node(id) != nil
}

// withFunctions adds to a module its functions, and the modules inside it with theirs.
func (n *network) withFunctions(v vertex) []vertex {
	all := []vertex{v}
	if n.functionOf(v) != 0 || !graph.HoldsCode(n.Nodes[v].Kind) {
		return all
	}
	for _, a := range n.out[v] {
		if a.relation == graph.Contains && n.functionOf(a.other) == 0 && n.Nodes[a.other].Kind == graph.Module {
			all = append(all, a.other)
		}
	}
	for _, module := range slices.Clone(all) {
		if c := n.CodeOf(n.Nodes[module].ID); c != nil {
			for i := range c.Functions {
				all = append(all, n.function(c.First+graph.FunctionID(i)))
			}
		}
	}
	return all
}

// literals finds the literals whose text matches.
func (n *network) literals(matches func(string) bool) (found []graph.LiteralRef) {
	for _, c := range n.Code {
		var hit []bool
		for i, text := range c.Strings {
			if matches(text) {
				if hit == nil {
					hit = make([]bool, len(c.Strings))
				}
				hit[i] = true
			}
		}
		for i := 0; hit != nil && i < len(c.Functions); i++ {
			for j, l := range c.Functions[i].Literals {
				if hit[l[0]] {
					found = append(found, graph.LiteralRef{int32(c.First) + int32(i), int32(j)})
				}
			}
		}
	}
	return found
}

// consumers maps each literal to the functions that pass it on, and the findings that it names.
func (n *network) consumers() map[graph.LiteralRef][]vertex {
	all := map[graph.LiteralRef][]vertex{}
	add := func(refs []graph.LiteralRef, v vertex) {
		for _, ref := range refs {
			if known := all[ref]; len(known) == 0 || known[len(known)-1] != v {
				all[ref] = append(known, v)
			}
		}
	}
	for _, e := range n.Edges {
		add(e.Literals, vertex(n.Index(e.Target)))
	}
	n.eachFunction(func(_ *graph.Code, f *graph.Function, v vertex) { add(f.Uses, v) })
	return all
}
