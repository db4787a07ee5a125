package javascript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/catalog/view"
	"rea/internal/evidence"
	"rea/internal/javascript"
	"rea/internal/javascript/graph"
	"rea/internal/javascript/source"
	"rea/internal/tool"
)

// findingBytes leaves a summary under 40 KB even as MCP sends it: twice.
const findingBytes = 11 << 10

// Summary is the summary view of an application.
type Summary struct {
	Format          string                `json:"format"`
	ApplicationRoot string                `json:"application_root"`
	Counts          javascript.Counts     `json:"counts"`
	Statistics      javascript.Statistics `json:"statistics"`
	Coverage        string                `json:"application_coverage"`
	Semantic        string                `json:"semantic_coverage"`
	Contradictions  int                   `json:"integrity_contradictions"`
	Findings        []javascript.Section  `json:"findings"`
	Problems        []source.Problem      `json:"problems,omitempty"`
	Next            string                `json:"next"`
}

// Views serves the summary, page and item views of Evidence that embeds a javascript.Result.
func Views(parent *evidence.Record, request view.Request) (*view.Payload, error) {
	if request.Kind == "summary" {
		return summarize(parent)
	}
	if request.Kind != "page" && request.Kind != "item" || request.Collection == "problems" || request.Collection == "integrity_contradictions" {
		return nil, nil
	}
	app, err := decode(parent)
	if err != nil {
		return nil, err
	}
	if request.Kind == "page" && request.Collection == "ipc" {
		return page(javascript.Lanes(app.Graph), request)
	}
	sections := javascript.Sections(app.Graph)
	i := slices.IndexFunc(sections, func(s javascript.Section) bool { return s.Name == request.Collection })
	switch {
	case i < 0 && !slices.Contains([]string{"modules", "nodes", "edges"}, request.Collection):
		names := []string{"modules", "ipc", "nodes", "edges", "problems", "integrity_contradictions"}
		for _, s := range sections {
			names = append(names, s.Name)
		}
		return nil, tool.BadArgument("view", "Set view.collection to one of: "+strings.Join(names, ", ")+".", "an application has no collection called %.80q", request.Collection)
	case request.Kind == "item" && i >= 0:
		return app.item(request, sections[i].Rows)
	case request.Kind == "item":
		return app.item(request, app.rows(request.Collection == "modules"))
	case request.Collection == "modules":
		return page(app.modules(), request)
	case request.Collection == "nodes":
		return page(app.Nodes, request)
	case request.Collection == "edges":
		return page(app.Edges, request)
	}
	return page(sections[i].Rows, request)
}

func summarize(parent *evidence.Record) (*view.Payload, error) {
	var a struct {
		Origin
		Contradictions []jsontext.Value      `json:"integrity_contradictions"`
		Graph          graph.Graph           `json:"graph"`
		Counts         javascript.Counts     `json:"summary"`
		Statistics     javascript.Statistics `json:"statistics"`
		Problems       []source.Problem      `json:"problems"`
	}
	if err := parent.Decode(&a); err != nil {
		return nil, err
	}
	const maxProblems = 4
	s := Summary{
		Format: a.Format, ApplicationRoot: tool.Shorten(a.ApplicationRoot, 300), Counts: a.Counts, Statistics: a.Statistics, Coverage: a.Graph.Coverage.Status, Semantic: "complete",
		Contradictions: len(a.Contradictions), Findings: javascript.Brief(javascript.Sections(&a.Graph), findingBytes),
		Next: "inspect_analysis_view pages any collection named here, or modules. trace_application_feature follows a finding; read_javascript_source shows the code at its place.",
	}
	payload := &view.Payload{Coverage: view.Covering(0, 1, 1)}
	omit := func(path string, shown, total int) {
		if shown < total {
			payload.Omitted, payload.Coverage.Status = append(payload.Omitted, view.Omission{Path: path, Shown: shown, Total: total, Unit: "items"}), "partial"
		}
	}
	for i, p := range a.Problems {
		if p.Reason != "source-map" {
			s.Semantic = "partial"
		}
		if p.Path, p.Detail = tool.Shorten(p.Path, 160), tool.Shorten(p.Detail, 160); i < maxProblems {
			s.Problems = append(s.Problems, p)
		}
	}
	omit("problems", len(s.Problems), len(a.Problems))
	for _, section := range s.Findings {
		omit(section.Name, len(section.Rows), section.Total)
	}
	var err error
	payload.Summary, err = tool.Marshal(s)
	return payload, err
}

// page encodes only the rows that may be on the page.
func page[T any](items []T, request view.Request) (*view.Payload, error) {
	limit := view.DefaultLimit
	if request.Limit != nil {
		limit = *request.Limit
	}
	rows := make([]jsontext.Value, len(items))
	for i := request.Offset; i < len(items) && i-request.Offset < limit; i++ {
		var err error
		if rows[i], err = tool.Marshal(items[i]); err != nil {
			return nil, err
		}
	}
	return view.Page(rows, request), nil
}

// ModuleRow is a row of the page of modules.
type ModuleRow struct {
	NodeID    string          `json:"node_id"`
	Kind      string          `json:"kind"`
	Path      string          `json:"path"`
	Name      string          `json:"source_name,omitempty"`
	Bytes     jsontext.Value  `json:"bytes,omitzero"`
	Functions int             `json:"functions,omitzero"`
	Role      string          `json:"role,omitempty"`
	Location  *graph.Location `json:"location,omitempty"`
}

func (a *application) modules() (rows []ModuleRow) {
	for _, n := range a.Nodes {
		if !graph.IsModule(n.Kind) {
			continue
		}
		row := ModuleRow{NodeID: n.ID, Kind: n.Kind, Path: n.Label(), Name: n.Text("source_name"), Bytes: n.First().Properties["bytes"], Role: n.Text("role")}
		if code := a.CodeOf(n.ID); code != nil {
			row.Functions = len(code.Functions) - 1
		}
		if n.Kind == graph.Module {
			row.Location = n.Location()
		}
		rows = append(rows, row)
	}
	return rows
}

func (a *application) rows(onlyModules bool) (rows []javascript.Row) {
	for _, n := range a.Nodes {
		if !onlyModules || graph.IsModule(n.Kind) {
			rows = append(rows, javascript.Row{NodeID: n.ID, Label: n.Label()})
		}
	}
	return rows
}

// Item is a node with what it is joined to, and for a module its code in outline.
// Each list starts at the view's offset; Totals has their whole lengths.
type Item struct {
	graph.Node
	Outgoing  []Neighbour    `json:"outgoing"`
	Incoming  []Neighbour    `json:"incoming"`
	Exports   []graph.Export `json:"exports,omitempty"`
	Functions []FunctionRow  `json:"functions,omitempty"`
	Totals    map[string]int `json:"totals"`
}

// Neighbour is the other end of an edge.
type Neighbour struct {
	Relation string `json:"relation"`
	NodeID   string `json:"node_id"`
	Kind     string `json:"kind"`
	Label    string `json:"label"`
	At       string `json:"at,omitempty"`
}

// FunctionRow is a function of a module.
type FunctionRow struct {
	NodeID      string `json:"node_id"`
	Name        string `json:"name,omitempty"`
	Line        int32  `json:"line"`
	Column      int32  `json:"column"`
	Fingerprint string `json:"fingerprint"`
}

func (a *application) selected(request view.Request, rows []javascript.Row) (*graph.Node, error) {
	const remedy = "Give view.selector one of node_id, path, name and index; a page view shows the rows."
	s := cmp.Or(request.Selector, &view.Selector{})
	text := cmp.Or(s.NodeID, s.Path, s.Name)
	switch {
	case text != nil && request.Collection == "modules":
		return a.module("view", *text)
	case text != nil:
		if i := slices.IndexFunc(rows, func(r javascript.Row) bool { return r.NodeID == *text || r.Label == *text }); i >= 0 {
			return a.Node(rows[i].NodeID), nil
		}
		return nil, tool.BadArgument("view", remedy, "%s has no %.200q", request.Collection, *text)
	case s.Index != nil && *s.Index < len(rows):
		return a.Node(rows[*s.Index].NodeID), nil
	}
	return nil, tool.BadArgument("view", remedy, "the selector picks none of the %d rows", len(rows))
}

func (a *application) item(request view.Request, rows []javascript.Row) (*view.Payload, error) {
	n, err := a.selected(request, rows)
	if err != nil {
		return nil, err
	}
	whole := Item{Node: *n}
	for _, e := range a.Edges {
		neighbour := func(other *graph.Node) Neighbour {
			return Neighbour{e.Relation, other.ID, other.Kind, tool.Shorten(other.Label(), 160), e.Evidence.Location.String()}
		}
		if e.Source == n.ID {
			whole.Outgoing = append(whole.Outgoing, neighbour(a.Node(e.Target)))
		} else if e.Target == n.ID {
			whole.Incoming = append(whole.Incoming, neighbour(a.Node(e.Source)))
		}
	}
	if code := a.CodeOf(n.ID); code != nil {
		for _, e := range code.Exports {
			e.Shapes, e.Open = nil, false
			whole.Exports = append(whole.Exports, e)
		}
		for i, f := range code.Functions[1:] {
			whole.Functions = append(whole.Functions, FunctionRow{(code.First + graph.FunctionID(i+1)).String(), f.Name, f.At[0], f.At[1], f.Fingerprint})
		}
	}
	whole.Totals = map[string]int{"outgoing": len(whole.Outgoing), "incoming": len(whole.Incoming), "exports": len(whole.Exports), "functions": len(whole.Functions)}
	longest := max(len(whole.Outgoing), len(whole.Incoming), len(whole.Exports), len(whole.Functions))
	start := min(request.Offset, longest)
	for count := min(*cmp.Or(request.Limit, new(view.DefaultLimit)), longest-start); ; count /= 2 {
		item := whole
		item.Outgoing, item.Incoming = window(item.Outgoing, start, count), window(item.Incoming, start, count)
		item.Exports, item.Functions = window(item.Exports, start, count), window(item.Functions, start, count)
		data, err := tool.Marshal(item)
		if err != nil || request.Limit != nil || len(data) <= 28<<10 || count <= 1 {
			return &view.Payload{Item: data, Coverage: view.Covering(start, start+count, longest)}, err
		}
	}
}

func window[T any](items []T, start, count int) []T {
	return items[min(start, len(items)):min(start+count, len(items))]
}
