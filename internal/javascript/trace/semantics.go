package trace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rea/internal/javascript/graph"
)

// The relations of values.
const (
	AppearsIn = "appears_in"
	FlowsTo   = "flows_to"
	Writes    = "writes"
	ReadBy    = "read_by"
	Emits     = "emits"
	HeardBy   = "heard_by"
)

// defaultNodes makes a short answer.
const defaultNodes = 60

// SemanticSeed names what a query starts from, or expects to reach.
type SemanticSeed struct {
	Kind        string `json:"kind" enum:"literal,endpoint,property,event,function,boundary-field,semantic-node,application-node" doc:"literal and endpoint take value; property and event take name; function takes fingerprint_sha256 or name; boundary-field takes field; the two nodes take node_id."`
	NodeID      string `json:"node_id,omitzero"`
	Value       string `json:"value,omitzero"`
	Name        string `json:"name,omitzero"`
	Fingerprint string `json:"fingerprint_sha256,omitzero"`
	Field       string `json:"field,omitzero"`
}

// Text returns whichever member of the seed was given.
func (s SemanticSeed) Text() string { return cmp.Or(s.NodeID, s.Value, s.Name, s.Fingerprint, s.Field) }

// Query asks how values and calls are related.
type Query struct {
	Seed      SemanticSeed  `json:"seed"`
	Direction string        `json:"direction" enum:"backward-provenance,forward-influence,callers,ownership"`
	Allowed   []string      `json:"allowed_relations,omitzero" enum:"calls,passes_callback,defines,may_call,notifies,appears_in,flows_to,writes,read_by,emits,heard_by,contains,loads,imports,maps_to,exposes,sends,invokes,handled_by,reads,persists_to" doc:"Follow only these."`
	Ambiguous bool          `json:"include_ambiguous_dynamic_edges,omitzero" doc:"Also join functions by the names of methods, properties and events."`
	Expected  *SemanticSeed `json:"expected,omitzero" doc:"Something to look for among all that is reached."`
	MaxNodes  int           `json:"max_nodes,omitzero" min:"1" doc:"Most nodes to return, nearest first. Default 60."`
}

// Semantics is the answer to a Query.
type Semantics struct {
	ID            string          `json:"query_id"`
	SourceGraphID string          `json:"source_graph_id"`
	Seed          SemanticSeed    `json:"seed"`
	Direction     string          `json:"direction"`
	Status        string          `json:"status" enum:"found,no-match,expected-not-reached"`
	SeedNodeIDs   []string        `json:"seed_node_ids"`
	Nodes         []SemanticNode  `json:"nodes"`
	Relations     []Relation      `json:"relations"`
	Unknowns      []Gap           `json:"unknowns"`
	Expected      []string        `json:"expected_match_node_ids"`
	Summary       SemanticSummary `json:"summary"`
	Coverage      graph.Coverage  `json:"coverage"`
	Limitations   []string        `json:"limitations"`
}

// SemanticNode is a function, a literal, a property, an event, or a node of the graph.
type SemanticNode struct {
	NodeID      string          `json:"node_id"`
	Kind        string          `json:"kind"`
	Label       string          `json:"label"`
	Depth       int             `json:"depth"`
	Location    *graph.Location `json:"location,omitempty"`
	Fingerprint string          `json:"fingerprint,omitempty"`
}

// Relation joins two nodes, in the direction that the value or the call goes.
type Relation struct {
	Source    string `json:"source_node_id"`
	Target    string `json:"target_node_id"`
	Relation  string `json:"relation"`
	Ambiguous bool   `json:"ambiguous,omitzero"`
}

// Gap is a function at which a trace may be missing something.
type Gap struct {
	NodeID string `json:"node_id"`
	Reason string `json:"reason"`
}

// SemanticSummary counts all that was reached, shown or not.
type SemanticSummary struct {
	Seeds int `json:"seeds"`
	Nodes int `json:"nodes"`
}

// item is a vertex, a literal, a property or an event.
type item struct {
	kind    string // "" for a vertex
	vertex  vertex
	literal graph.LiteralRef
	name    string
}

type link struct {
	to        item
	relation  string
	ambiguous bool
	backward  bool // it points at the item that it was found from
}

// values adds to a network the indexes that lead from a value to its users.
type values struct {
	*network
	consumers map[graph.LiteralRef][]vertex
	users     map[[2]string][]vertex // by relation and name
}

func newValues(n *network) *values {
	v := &values{n, n.consumers(), map[[2]string][]vertex{}}
	n.eachFunction(func(c *graph.Code, f *graph.Function, at vertex) {
		for relation, indexes := range [...][]int32{f.Reads, f.Writes, f.Emits, f.Listens} {
			for _, i := range indexes {
				key := [2]string{[...]string{ReadBy, Writes, Emits, HeardBy}[relation], c.Strings[i]}
				v.users[key] = append(v.users[key], at)
			}
		}
	})
	return v
}

// FollowValues answers a query.
func FollowValues(ctx context.Context, app *graph.Application, q Query) (*Semantics, error) {
	v := newValues(newNetwork(app))
	out := &Semantics{ID: graph.ID("jsq_", app.ID, fmt.Sprint(q.Seed, q.Direction, q.Allowed, q.Ambiguous, q.MaxNodes)), SourceGraphID: app.ID, Seed: q.Seed, Direction: q.Direction, Status: "found"}
	order := v.resolve(q.Seed)
	depth := map[item]int{}
	for _, seed := range order {
		depth[seed] = 0
	}
	out.Summary.Seeds = len(order)
	shown := cmp.Or(q.MaxNodes, defaultNodes)
	var links [][2]link // from, to
	for i := 0; i < len(order) && ctx.Err() == nil; i++ {
		from := order[i]
		for _, l := range v.neighbours(from, q.Direction, depth[from] == 0) {
			if l.ambiguous && !q.Ambiguous || q.Allowed != nil && !slices.Contains(q.Allowed, l.relation) {
				continue
			}
			if _, seen := depth[l.to]; !seen {
				depth[l.to], order = depth[from]+1, append(order, l.to)
			}
			if i < shown {
				links = append(links, [2]link{{to: from}, l})
			}
		}
	}
	out.Summary.Nodes = len(order)
	v.present(out, order[:min(len(order), shown)], depth, links)
	if q.Expected != nil {
		for _, want := range v.resolve(*q.Expected) {
			if _, reached := depth[want]; reached && len(out.Expected) < shown {
				out.Expected = append(out.Expected, v.describe(want).NodeID)
			}
		}
		if out.Expected == nil {
			out.Status = "expected-not-reached"
		}
	}
	if len(order) == 0 {
		out.Status = "no-match"
	}
	if len(order) > shown {
		out.Limitations = append(out.Limitations, fmt.Sprintf("The nearest %d of %d nodes are shown; set query.max_nodes for more.", shown, len(order)))
	}
	out.Limitations = append(out.Limitations, "Constant strings are followed exactly. Other values are followed from function to function, not from variable to variable.")
	out.Coverage = graph.CoverageOf(len(order) <= shown && out.Unknowns == nil && app.Coverage.Status == "complete")
	return out, ctx.Err()
}

func (v *values) present(out *Semantics, items []item, depth map[item]int, links [][2]link) {
	const maxUnknowns = 20
	ids := map[item]string{}
	for _, it := range items {
		node := v.describe(it)
		node.Depth, ids[it] = depth[it], node.NodeID
		if out.Nodes = append(out.Nodes, node); node.Depth == 0 {
			out.SeedNodeIDs = append(out.SeedNodeIDs, node.NodeID)
		}
		if id := v.functionOf(it.vertex); it.kind == "" && id != 0 && out.Direction == "forward-influence" && len(out.Unknowns) < maxUnknowns {
			if _, f := v.Function(id); f.Unresolved > 0 {
				out.Unknowns = append(out.Unknowns, Gap{node.NodeID, fmt.Sprintf("calls whose callee is not known: %d", f.Unresolved)})
			}
		} else if node.Kind == graph.Unknown {
			out.Unknowns = append(out.Unknowns, Gap{node.NodeID, node.Label})
		}
	}
	seen := map[Relation]bool{}
	for _, pair := range links {
		r := Relation{ids[pair[0].to], ids[pair[1].to], pair[1].relation, pair[1].ambiguous}
		if pair[1].backward {
			r.Source, r.Target = r.Target, r.Source
		}
		if r.Source != "" && r.Target != "" && !seen[r] && (len(out.Relations) < 2*len(items) || depth[pair[1].to] > depth[pair[0].to]) {
			seen[r], out.Relations = true, append(out.Relations, r)
		}
	}
}

func (v *values) describe(it item) SemanticNode {
	switch it.kind {
	case "":
		node := v.node(it.vertex)
		out := SemanticNode{NodeID: node.ID, Kind: node.Kind, Label: graph.Shorten(node.Label(), 160), Location: node.Location()}
		if node.Kind == graph.FunctionNode {
			out.Fingerprint = node.Identity.Key
		}
		return out
	case "literal":
		text, at := v.Literal(it.literal)
		return SemanticNode{NodeID: fmt.Sprintf("lit_%d_%d", it.literal[0], it.literal[1]), Kind: it.kind, Label: text, Location: at}
	}
	return SemanticNode{NodeID: it.kind + ":" + it.name, Kind: it.kind, Label: it.name}
}

func (v *values) resolve(seed SemanticSeed) (found []item) {
	text := seed.Text()
	switch seed.Kind {
	case "literal":
		text = graph.Shorten(text, graph.MaxLiteral)
		for _, ref := range v.literals(func(s string) bool { return s == text }) {
			found = append(found, item{kind: "literal", literal: ref})
		}
	case "endpoint":
		starts := v.starts(Seed{Kind: "route", Value: text})
		if starts == nil {
			starts = v.starts(Seed{Kind: "route", Value: text, Match: "contains"})
		}
		for _, s := range starts {
			found = append(found, item{vertex: s.vertex})
		}
	case "property":
		return v.named("property", text, ReadBy, Writes)
	case "event":
		if channel := graph.NodeID(graph.Channel, text); v.Node(channel) != nil {
			found = []item{{vertex: vertex(v.Index(channel))}}
		}
		return append(found, v.named("event", text, Emits, HeardBy)...)
	case "function":
		v.eachFunction(func(_ *graph.Code, f *graph.Function, at vertex) {
			if f.Fingerprint != "" && strings.HasPrefix(text, f.Fingerprint) || f.Name == text || strings.HasSuffix(f.Name, "."+text) {
				found = append(found, item{vertex: at})
			}
		})
	case "boundary-field":
		return v.boundary(text)
	default:
		return v.byID(text)
	}
	return found
}

func (v *values) named(kind, name string, relations ...string) []item {
	if slices.ContainsFunc(relations, func(r string) bool { return v.users[[2]string{r, name}] != nil }) {
		return []item{{kind: kind, name: name}}
	}
	return nil
}

// boundary finds the exported functions that return a field, and the members of APIs with that name.
func (v *values) boundary(field string) (found []item) {
	has := func(f graph.Field) bool { return f.Path == field || strings.HasSuffix(f.Path, "."+field) }
	for _, c := range v.Code {
		for _, e := range c.Exports {
			it := item{vertex: v.function(cmp.Or(e.Function, c.First))}
			if slices.ContainsFunc(e.Shapes, func(s graph.Shape) bool { return slices.ContainsFunc(s.Fields, has) }) && !slices.Contains(found, it) {
				found = append(found, it)
			}
		}
	}
	for _, s := range v.starts(Seed{Kind: "api", Value: field, CaseSensitive: true}) {
		found = append(found, item{vertex: s.vertex})
	}
	return found
}

func (v *values) byID(id string) []item {
	if at, ok := v.find(id); ok {
		if c := v.CodeOf(id); c != nil {
			return []item{{vertex: at}, {vertex: v.function(c.First)}}
		}
		return []item{{vertex: at}}
	}
	if name, ok := strings.CutPrefix(id, "property:"); ok {
		return v.named("property", name, ReadBy, Writes)
	}
	if name, ok := strings.CutPrefix(id, "event:"); ok {
		return v.named("event", name, Emits, HeardBy)
	}
	first, second, _ := strings.Cut(strings.TrimPrefix(id, "lit_"), "_")
	function, err1 := strconv.ParseInt(first, 10, 32)
	index, err2 := strconv.ParseInt(second, 10, 32)
	if ref := (graph.LiteralRef{int32(function), int32(index)}); err1 == nil && err2 == nil && v.HasLiteral(ref) {
		return []item{{kind: "literal", literal: ref}}
	}
	return nil
}
