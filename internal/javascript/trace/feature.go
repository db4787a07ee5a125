package trace

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"rea/internal/javascript/graph"
)

// Limits on the trace of a feature.
const (
	// MaxGuesses is how many steps that rest on a name one path may take.
	MaxGuesses  = 2
	maxMatches  = 20
	maxReached  = 60
	defaultSize = 100 // steps, nodes and edges, unless the caller sets a number of paths
)

// Feature is a traced feature.
type Feature struct {
	ID            string  `json:"trace_id"`
	SourceGraphID string  `json:"source_graph_id"`
	Seed          Seed    `json:"seed"`
	Direction     string  `json:"direction"`
	Matches       []Match `json:"seed_matches"`
	// Suggestions are names of the seed's kind, when it matched nothing.
	Suggestions []string `json:"suggestions,omitempty"`
	// Graph holds the nodes and edges of the paths.
	Graph    *graph.Graph `json:"graph"`
	Paths    []Path       `json:"paths"`
	Handoffs []Handoff    `json:"native_handoffs"`
	// Reached lists the findings that were reached, on the paths shown or not.
	Reached     []Reached      `json:"reached"`
	Summary     FeatureSummary `json:"summary"`
	Coverage    graph.Coverage `json:"coverage"`
	Limitations []string       `json:"limitations"`
}

// FeatureSummary counts all that was found, shown or not.
type FeatureSummary struct {
	MatchedSeeds int            `json:"matched_seeds"`
	Paths        int            `json:"paths"`
	Functions    int            `json:"functions"`
	Reached      map[string]int `json:"reached" doc:"By kind of node."`
}

// Path is in the order that control flows: an incoming one ends at a seed.
type Path struct {
	Direction string `json:"direction" enum:"incoming,outgoing"`
	Inferred  bool   `json:"inferred,omitzero" doc:"A step rests only on a name."`
	Steps     []Step `json:"steps"`
}

// size counts the steps. A long one counts for several, since the graph repeats its text.
func (p Path) size() (size int) {
	const longStep = 100 // bytes
	for _, s := range p.Steps {
		size += 1 + 2*((len(s.Label)+len(s.At))/longStep)
	}
	return size
}

// Step is a node of a path, with the relation that leads to it.
type Step struct {
	Relation string `json:"relation,omitempty"`
	NodeID   string `json:"node_id"`
	Kind     string `json:"kind"`
	Label    string `json:"label"`
	At       string `json:"at,omitempty" doc:"path:line:column"`
	Sends    string `json:"sends,omitempty" doc:"The fields that the request or the message is seen to carry. There may be more."`
}

// Reached is a finding that the trace came to.
type Reached struct {
	Direction string `json:"direction"`
	Kind      string `json:"kind"`
	Label     string `json:"label"`
}

// Handoff is where a feature passes into native code.
type Handoff struct {
	NodeID string `json:"node_id"`
	Addon  string `json:"addon_path"`
	SHA256 string `json:"sha256,omitempty" doc:"Absent when the add-on is not in the application."`
	Export string `json:"export"`
	// Open and EvidenceIDs are for the caller to fill in.
	Open        string   `json:"open_binary_path,omitempty"`
	EvidenceIDs []string `json:"native_evidence_ids,omitempty"`
}

// reach is a search in one direction.
type reach struct {
	direction string
	via       map[vertex]hop
	order     []vertex
}

type hop struct {
	previous vertex
	arc      *arc // nil at a seed
	guesses  int
}

// search goes breadth first along sure arcs, and only then along guesses.
func (n *network) search(ctx context.Context, direction string, seeds []vertex) *reach {
	arcs := n.out
	if direction == "incoming" {
		arcs = n.in
	}
	r := &reach{direction: direction, via: map[vertex]hop{}}
	visit := func(v vertex, h hop) {
		if _, seen := r.via[v]; !seen {
			r.via[v], r.order = h, append(r.order, v)
		}
	}
	for _, v := range seeds {
		visit(v, hop{})
	}
	for guesses, first := 0, 0; guesses <= MaxGuesses && ctx.Err() == nil; guesses++ {
		var later []hop
		for ; first < len(r.order); first++ {
			v := r.order[first]
			came := r.via[v].arc
			if came != nil && (came.local || n.isTopLevel(v)) {
				continue
			}
			for i := range arcs[v] {
				if a := &arcs[v][i]; a.guess {
					later = append(later, hop{v, a, guesses + 1})
				} else if !a.local || came == nil && n.standsForCode(v, a) {
					visit(a.other, hop{v, a, guesses})
				}
			}
		}
		for i := 0; i < len(later) && guesses < MaxGuesses; i++ {
			visit(later[i].arc.other, later[i])
		}
	}
	return r
}

// standsForCode reports whether a local arc of a seed tells about the seed:
// what a module imports and sets up does, and where a finding was set up does not.
func (n *network) standsForCode(v vertex, a *arc) bool {
	if n.functionOf(v) != 0 {
		return true
	}
	kind := n.Nodes[v].Kind
	return !isFinding(kind) && (a.relation != graph.Contains || n.functionOf(a.other) == 0 && n.Nodes[a.other].Kind != graph.Package)
}

// ends lists where the paths of a search stop, nearest first: the findings
// that no longer path passes, and for an incoming one the code that nothing calls.
func (n *network) ends(r *reach) []vertex {
	passed := map[vertex]bool{}
	var ends []vertex
	for _, v := range slices.Backward(r.order) {
		h := r.via[v]
		isEnd := n.functionOf(v) == 0 || r.direction == "incoming" && (len(n.in[v]) == 0 || n.isTopLevel(v))
		if h.arc == nil || !isEnd && !passed[v] {
			continue
		}
		if passed[h.previous] = true; !passed[v] {
			ends = append(ends, v)
		}
	}
	slices.Reverse(ends)
	if len(ends) == 0 { // nothing but functions: show the nearest
		for _, v := range r.order {
			if h := r.via[v]; h.arc != nil && r.via[h.previous].arc == nil {
				ends = append(ends, v)
			}
		}
	}
	slices.SortStableFunc(ends, func(a, b vertex) int {
		return cmp.Or(cmp.Compare(r.via[a].guesses, r.via[b].guesses), cmp.Compare(n.interest(a), n.interest(b)))
	})
	return ends
}

// interest orders the ends of paths, lowest first.
func (n *network) interest(v vertex) int {
	if n.functionOf(v) != 0 {
		return 1
	}
	switch kind := n.Nodes[v].Kind; {
	case kind == graph.Environment, kind == graph.Unknown:
		return 2
	case isFinding(kind):
		return 0
	}
	return 3
}

// FollowFeature follows a seed. direction is incoming, outgoing or both. With
// maxPaths 0, as many paths are given as make a short answer.
func FollowFeature(ctx context.Context, app *graph.Application, seed Seed, direction string, maxPaths int) (*Feature, error) {
	n := newNetwork(app)
	f := &Feature{
		ID: graph.ID("jat_", app.ID, fmt.Sprint(seed, direction, maxPaths)), SourceGraphID: app.ID, Seed: seed, Direction: direction,
		Summary: FeatureSummary{Reached: map[string]int{}},
	}
	starts := n.starts(seed)
	var seeds []vertex
	for i, s := range starts {
		if seeds = append(seeds, n.withFunctions(s.vertex)...); i < maxMatches {
			f.Matches = append(f.Matches, n.match(s))
		}
	}
	if f.Summary.MatchedSeeds = len(starts); len(starts) == 0 {
		f.Suggestions = n.suggestions(seed)
		f.Limitations = append(f.Limitations, "Nothing matches the seed.")
	} else if len(starts) > maxMatches {
		f.Limitations = append(f.Limitations, fmt.Sprintf("All %d matches of the seed were traced; the first %d are listed.", len(starts), maxMatches))
	}
	var searches []*reach
	for _, d := range [...]string{"incoming", "outgoing"} {
		if direction == d || direction == "both" {
			searches = append(searches, n.search(ctx, d, seeds))
		}
	}
	unresolved := n.tally(f, searches)
	n.addPaths(f, searches, starts, maxPaths)
	if unresolved > 0 {
		f.Limitations = append(f.Limitations, fmt.Sprintf("The functions reached make %d calls whose callee is not known, built-in ones among them; paths through those are missing.", unresolved))
	}
	f.Coverage = graph.CoverageOf(len(f.Paths) == f.Summary.Paths && f.Summary.Reached[graph.Unknown] == 0 && app.Coverage.Status == "complete")
	return f, ctx.Err()
}

func (n *network) tally(f *Feature, searches []*reach) (unresolved int) {
	counted := map[vertex]bool{}
	for _, r := range searches {
		for _, v := range r.order {
			if counted[v] {
				continue
			}
			counted[v] = true
			if id := n.functionOf(v); id != 0 {
				_, function := n.Function(id)
				f.Summary.Functions++
				unresolved += int(function.Unresolved)
				continue
			}
			node := &n.Nodes[v]
			if node.Kind == graph.NativeExport {
				f.Handoffs = append(f.Handoffs, n.handoff(node))
			}
			if r.via[v].arc == nil {
				continue
			}
			if f.Summary.Reached[node.Kind]++; len(f.Reached) < maxReached && node.Kind != graph.Handler {
				f.Reached = append(f.Reached, Reached{r.direction, node.Kind, graph.Shorten(node.Label(), 100)})
			}
		}
	}
	return unresolved
}

func (n *network) handoff(export *graph.Node) Handoff {
	h := Handoff{NodeID: export.ID, Addon: export.Text("addon"), Export: export.Label()}
	if addon := n.Node(graph.NodeID(graph.Addon, h.Addon)); addon != nil {
		h.SHA256 = addon.Text("sha256")
	}
	return h
}

// addPaths takes paths from the directions in turn.
func (n *network) addPaths(f *Feature, searches []*reach, starts []start, maxPaths int) {
	var b graph.Builder
	for _, s := range starts[:min(len(starts), 3)] {
		b.Add(n.node(s.vertex))
		b.Root(n.node(s.vertex).ID)
	}
	ends := make([][]vertex, len(searches))
	for i, r := range searches {
		ends[i] = n.ends(r)
		f.Summary.Paths += len(ends[i])
	}
	steps := 0
	room := func() bool { return len(f.Paths) < maxPaths || maxPaths == 0 && steps+b.Size() < defaultSize }
	for turn := 0; len(f.Paths) < f.Summary.Paths && room(); turn++ {
		for i, r := range searches {
			if turn < len(ends[i]) && room() {
				p := n.path(&b, r, ends[i][turn])
				f.Paths, steps = append(f.Paths, p), steps+p.size()
			}
		}
	}
	slices.SortStableFunc(f.Paths, func(a, b Path) int { return cmp.Compare(a.Direction, b.Direction) })
	if len(f.Paths) < f.Summary.Paths {
		f.Limitations = append(f.Limitations, fmt.Sprintf("%d of %d paths are shown; set max_paths for more.", len(f.Paths), f.Summary.Paths))
	}
	if len(starts) > 0 {
		f.Graph = b.Finish(len(f.Paths) == f.Summary.Paths, nil)
	}
}

func (n *network) path(b *graph.Builder, r *reach, end vertex) Path {
	p := Path{Direction: r.direction, Inferred: r.via[end].guesses > 0}
	vertices, arcs := []vertex{end}, []*arc(nil)
	for h := r.via[end]; h.arc != nil; h = r.via[h.previous] {
		vertices, arcs = append(vertices, h.previous), append(arcs, h.arc)
	}
	if r.direction == "outgoing" {
		slices.Reverse(vertices)
		slices.Reverse(arcs)
	}
	for i, v := range vertices {
		node := n.node(v)
		b.Add(node)
		step := Step{NodeID: node.ID, Kind: node.Kind, Label: graph.Shorten(node.Label(), 160), At: node.Location().String()}
		if i > 0 {
			a := arcs[i-1]
			e := graph.Edge{Source: p.Steps[i-1].NodeID, Target: node.ID, Relation: a.relation, Evidence: graph.Support{Confidence: graph.Derived}}
			if a.edge != nil {
				e.Properties, e.Evidence = a.edge.Properties, a.edge.Evidence
				step.Sends = e.Properties.Text("sends")
				if n.functionOf(v) == 0 && e.Evidence.Location != nil { // where this path meets the finding
					step.At = e.Evidence.Location.String()
				}
			} else if a.guess {
				e.Evidence.Confidence = graph.Inferred
			}
			p.Inferred = p.Inferred || e.Evidence.Confidence == graph.Inferred
			step.Relation = a.relation
			b.Edge(e)
		}
		p.Steps = append(p.Steps, step)
	}
	return p
}
