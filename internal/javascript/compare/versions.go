package compare

import (
	"cmp"
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"rea/internal/javascript/graph"
)

// The statuses of an item.
const (
	Unchanged = "unchanged"
	Added     = "added"
	Removed   = "removed"
	Changed   = "changed"
	Unknown   = "unknown"
	// Contradiction is for a file that is not what its archive declares.
	Contradiction = "contradiction"
)

// Versions is how two versions of an application differ.
type Versions struct {
	ID      string  `json:"comparison_id"`
	Summary Summary `json:"summary"`
	// Matching counts the pairs of modules by what matched them.
	Matching map[string]int `json:"matching"`
	// Items leaves out what is unchanged. Findings come before code.
	Items []Item `json:"items"`
	// Graph holds the changed nodes of both sides, joined by changed_from.
	Graph       *graph.Graph   `json:"graph"`
	Coverage    graph.Coverage `json:"coverage"`
	Limitations []string       `json:"limitations"`
}

// Summary counts nodes by status.
type Summary struct {
	Unchanged     int `json:"unchanged"`
	Added         int `json:"added"`
	Removed       int `json:"removed"`
	Changed       int `json:"changed"`
	Unknown       int `json:"unknown"`
	Contradiction int `json:"contradiction,omitzero"`
}

func (s *Summary) count(status string) {
	switch status {
	case Unchanged:
		s.Unchanged++
	case Added:
		s.Added++
	case Removed:
		s.Removed++
	case Changed:
		s.Changed++
	case Contradiction:
		s.Contradiction++
	default:
		s.Unknown++
	}
}

// Item is one node that differs.
type Item struct {
	Status     string           `json:"status" enum:"added,removed,changed,unknown,contradiction"`
	Kind       string           `json:"kind"`
	Label      string           `json:"label"`
	Left       *Side            `json:"left,omitempty"`
	Right      *Side            `json:"right,omitempty"`
	MatchedBy  string           `json:"matched_by,omitempty"`
	Reason     string           `json:"reason,omitempty"`
	Properties []PropertyChange `json:"properties,omitempty"`
	// Functions lists at most 40 of FunctionsChanged.
	Functions        []FunctionChange `json:"functions,omitempty"`
	FunctionsChanged int              `json:"functions_changed,omitzero"`
	// NativeEvidence is for the caller to fill in, for an add-on.
	NativeEvidence []string `json:"native_evidence_ids,omitempty"`
}

// Side is a node in one version.
type Side struct {
	NodeID   string          `json:"node_id"`
	Location *graph.Location `json:"location,omitempty"`
}

// PropertyChange is a property that differs. A side that lacks it is empty.
type PropertyChange struct {
	Name  string `json:"name"`
	Left  string `json:"left"`
	Right string `json:"right"`
}

type comparison struct {
	left, right *graph.Application
	hasher      hasher
	nodes       *pairing
	// functions maps the left's to the right's, and reverse back.
	functions, reverse map[graph.FunctionID]graph.FunctionID
	twins              map[graph.FunctionID]bool // right functions whose fingerprint is not their own
}

// Applications compares two applications.
func Applications(ctx context.Context, left, right *graph.Application) (*Versions, error) {
	c := &comparison{
		left: left, right: right, hasher: hasher{maphash.MakeSeed()}, nodes: newPairing(len(left.Nodes), len(right.Nodes)),
		functions: map[graph.FunctionID]graph.FunctionID{}, reverse: map[graph.FunctionID]graph.FunctionID{}, twins: map[graph.FunctionID]bool{},
	}
	c.pairNodes()
	for l, r := range c.nodes.right {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if r >= 0 {
			c.pairCode(left.CodeOf(left.Nodes[l].ID), right.CodeOf(right.Nodes[r].ID))
		}
	}
	v := &Versions{ID: graph.ID("jac_", left.ID, right.ID), Matching: map[string]int{}}
	c.list(v)
	if left.Coverage.Status != "complete" || right.Coverage.Status != "complete" {
		v.Limitations = append(v.Limitations, "One of the analyses is partial, so something that seems added or removed may only have been missed. Its own limitations say why.")
	}
	v.Coverage = graph.CoverageOf(v.Limitations == nil && v.Summary.Unknown == 0)
	v.Limitations = append(v.Limitations, "Code, pages, packages and add-ons are compared. For styles, images and other files, use compare_artifacts.")
	return v, ctx.Err()
}

// compared reports whether a node is listed. Source maps follow their scripts,
// and so does what they hold of webpack's runtime.
func compared(n *graph.Node) bool {
	return n.Kind != graph.SourceMap && (n.Kind != graph.SourceModule || !strings.Contains("/"+n.Label(), "/webpack/"))
}

func (c *comparison) list(v *Versions) {
	var b graph.Builder
	links := [2]map[string][]string{c.linksOf(c.left), c.linksOf(c.right)}
	add := func(l, r *graph.Node, method string) {
		if !compared(cmp.Or(r, l)) {
			return
		}
		item := c.item(l, r, links)
		if v.Summary.count(item.Status); l != nil && r != nil && graph.HoldsCode(l.Kind) {
			item.MatchedBy = method
			v.Matching[method]++
		}
		if item.Status != Unchanged {
			v.Items = append(v.Items, item)
			addChange(&b, item.Status, l, r)
		}
	}
	for l, r := range c.nodes.right {
		if r < 0 {
			add(&c.left.Nodes[l], nil, "")
		} else {
			add(&c.left.Nodes[l], &c.right.Nodes[r], c.nodes.method[l])
		}
	}
	for r, l := range c.nodes.left {
		if l < 0 {
			add(nil, &c.right.Nodes[r], "")
		}
	}
	rank := func(i Item) int {
		if graph.IsModule(i.Kind) {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(v.Items, func(a, b Item) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Label, b.Label))
	})
	v.Graph = b.Finish(true, nil)
}

func addChange(b *graph.Builder, status string, l, r *graph.Node) {
	var ids []string
	for i, n := range [...]*graph.Node{r, l} {
		if n != nil {
			side := [...]string{"right", "left"}[i]
			o := graph.Observation{Label: n.Label(), Properties: graph.Props("side", side, "status", status), Evidence: n.First().Evidence}
			ids = append(ids, b.Node(n.Kind, side+":"+n.Identity.Key, o))
		}
	}
	if len(ids) == 2 {
		b.Join(ids[0], graph.ChangedFrom, ids[1])
	}
}

// linksOf words, for each finding, the edges that tell what it does.
func (c *comparison) linksOf(app *graph.Application) map[string][]string {
	links := map[string][]string{}
	for _, e := range app.Edges {
		source, target := app.Node(e.Source), app.Node(e.Target)
		switch {
		case source.Kind == graph.Window && e.Relation == graph.Loads:
			links[e.Source] = append(links[e.Source], e.Properties.Text("method")+" "+graph.StripHash(target.Label()))
		case source.Kind == graph.API && (e.Relation == graph.Sends || e.Relation == graph.Invokes):
			links[e.Source] = append(links[e.Source], e.Relation+" "+target.Label())
		}
	}
	return links
}

func sideOf(n *graph.Node) *Side {
	if n == nil {
		return nil
	}
	return &Side{n.ID, n.Location()}
}

func (c *comparison) item(l, r *graph.Node, links [2]map[string][]string) Item {
	n := cmp.Or(r, l)
	item := Item{Status: Unchanged, Kind: n.Kind, Label: n.Label(), Left: sideOf(l), Right: sideOf(r)}
	switch {
	case l == nil:
		item.Status = Added
	case r == nil:
		item.Status = Removed
	case l.Text("unparsed") != "" || r.Text("unparsed") != "":
		if l.Text("sha256") == "" || l.Text("sha256") != r.Text("sha256") {
			item.Status, item.Reason = Unknown, "it was not parsed on both sides, and its bytes are not known to be the same"
		}
	default:
		item.Properties = propertyChanges(l, r)
		if removed, added := difference(links[0][l.ID], links[1][r.ID]); removed != nil || added != nil {
			item.Properties = append(item.Properties, PropertyChange{"links", strings.Join(capped(removed), ", "), strings.Join(capped(added), ", ")})
		}
		if lc, rc := c.left.CodeOf(l.ID), c.right.CodeOf(r.ID); lc != nil && rc != nil {
			changes := c.functionChanges(lc, rc)
			item.Functions, item.FunctionsChanged = changes[:min(len(changes), maxListed)], len(changes)
		}
		if item.Properties != nil || item.FunctionsChanged > 0 {
			item.Status = Changed
		}
	}
	if contradicted(c.left, l) || contradicted(c.right, r) {
		item.Status, item.Reason = Contradiction, "its file does not have the hash that its archive declares"
	}
	return item
}

// contradicted reports whether a node stands for a file, or a part of one, that failed its integrity check.
func contradicted(app *graph.Application, n *graph.Node) bool {
	if n == nil || !graph.HoldsCode(n.Kind) && !graph.IsModule(n.Kind) && n.Kind != graph.Addon && n.Kind != graph.Package {
		return false
	}
	at := n.Location()
	return at != nil && app.Contradicted[at.Path]
}

func propertyChanges(l, r *graph.Node) (changes []PropertyChange) {
	if l.Kind == graph.Control || l.Kind == graph.Window {
		if l.Label() != r.Label() {
			changes = append(changes, PropertyChange{"label", l.Label(), r.Label()})
		}
	}
	a, b := l.First().Properties, r.First().Properties
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	for _, property := range slices.Compact(names) {
		if x, y := a.Text(property), b.Text(property); x != y && !volatile(l.Kind, property) && graph.StripHash(x) != graph.StripHash(y) {
			changes = append(changes, PropertyChange{property, graph.Shorten(x, 2000), graph.Shorten(y, 2000)})
		}
	}
	return changes
}

// volatile lists the properties that a rebuild changes.
func volatile(kind, property string) bool {
	switch property {
	case "bytes", "element", "source_map", "source_index", "token":
		return true
	}
	return graph.HoldsCode(kind) && property != "role"
}
