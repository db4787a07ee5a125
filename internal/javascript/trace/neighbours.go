package trace

import "rea/internal/javascript/graph"

// neighbours lists where a query goes from an item.
func (v *values) neighbours(from item, direction string, isSeed bool) []link {
	if from.kind != "" {
		return v.fromValue(from, direction)
	}
	if direction == "ownership" {
		return v.owners(from.vertex)
	}
	forward := direction == "forward-influence"
	arcs := v.in[from.vertex]
	if forward {
		arcs = v.out[from.vertex]
	}
	// All that a top level does is not the influence of one value in it.
	if !isSeed && v.isTopLevel(from.vertex) {
		return nil
	}
	var links []link
	for _, a := range arcs {
		if a.local && !isSeed || a.relation == Notifies && direction != "callers" {
			continue
		}
		links = append(links, link{item{vertex: a.other}, a.relation, a.guess, !forward})
		if a.edge != nil && direction == "backward-provenance" && a.relation != HandledBy {
			links = append(links, literalLinks(a.edge.Literals)...)
		}
	}
	if id := v.functionOf(from.vertex); id != 0 && direction != "callers" {
		links = append(links, v.valuesOf(id, forward)...)
	}
	return links
}

func literalLinks(refs []graph.LiteralRef) (links []link) {
	for _, ref := range refs {
		links = append(links, link{to: item{kind: "literal", literal: ref}, relation: FlowsTo, backward: true})
	}
	return links
}

// valuesOf lists what a function gives to others, or takes from them.
func (v *values) valuesOf(id graph.FunctionID, forward bool) (links []link) {
	c, f := v.Function(id)
	add := func(kind, relation string, names []int32) {
		for _, i := range names {
			links = append(links, link{item{kind: kind, name: c.Strings[i]}, relation, true, !forward})
		}
	}
	if forward {
		add("property", Writes, f.Writes)
		add("event", Emits, f.Emits)
		return links
	}
	add("property", ReadBy, f.Reads)
	add("event", HeardBy, f.Listens)
	return append(links, literalLinks(f.Uses)...)
}

func (v *values) fromValue(from item, direction string) (links []link) {
	forward := direction == "forward-influence"
	if from.kind == "literal" {
		links = []link{{to: item{vertex: v.function(graph.FunctionID(from.literal[0]))}, relation: AppearsIn}}
		for _, consumer := range v.consumers[from.literal] {
			if forward || direction == "callers" {
				links = append(links, link{to: item{vertex: consumer}, relation: FlowsTo})
			}
		}
		return links
	}
	relation := Writes
	switch {
	case from.kind == "event" && forward:
		relation = HeardBy
	case from.kind == "event":
		relation = Emits
	case forward:
		relation = ReadBy
	}
	for _, user := range v.users[[2]string{relation, from.name}] {
		links = append(links, link{to: item{vertex: user}, relation: relation, backward: !forward})
	}
	return links
}

// owners leads from a function to the one around it and on to its module and
// package, and from a finding to the code that makes it.
func (v *values) owners(at vertex) (links []link) {
	if id := v.functionOf(at); id != 0 {
		c, f := v.Function(id)
		if id == c.First {
			return []link{{to: item{vertex: vertex(v.Index(c.NodeID))}, relation: graph.Contains, backward: true}}
		}
		return []link{{to: item{vertex: v.function(c.First + graph.FunctionID(f.Parent))}, relation: Defines, backward: true}}
	}
	finding := !graph.HoldsCode(v.Nodes[at].Kind) && v.Nodes[at].Kind != graph.Package
	for _, a := range v.in[at] {
		if a.relation == graph.Contains || finding && a.relation != HandledBy && (v.Nodes[at].Kind != graph.API || a.relation == graph.Exposes) {
			links = append(links, link{to: item{vertex: a.other}, relation: a.relation, backward: true})
		}
	}
	for _, a := range v.out[at] {
		if a.relation == HandledBy {
			links = append(links, link{to: item{vertex: a.other}, relation: a.relation})
		}
	}
	return links
}
