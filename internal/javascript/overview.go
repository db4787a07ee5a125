package javascript

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"rea/internal/javascript/graph"
	"rea/internal/javascript/surface"
)

// Counts tally what was found.
type Counts struct {
	Packages             int `json:"packages"`
	BrowserWindows       int `json:"browser_windows"`
	PreloadEntrypoints   int `json:"preload_entrypoints"`
	ContextBridgeAPIs    int `json:"context_bridge_apis"`
	ExposedAPIMembers    int `json:"exposed_api_members"`
	IPCChannels          int `json:"ipc_channels"`
	IPCHandlers          int `json:"ipc_handlers"`
	JoinedIPCChannels    int `json:"joined_ipc_channels" doc:"Channels with both a sender and a handler."`
	Endpoints            int `json:"endpoints"`
	Routes               int `json:"routes"`
	StorageKeys          int `json:"storage_keys"`
	EnvironmentVariables int `json:"environment_variables"`
	Workers              int `json:"workers"`
	NativeAddons         int `json:"native_addons"`
	SourceMaps           int `json:"source_maps"`
	SourceModules        int `json:"source_modules"`
	Unknowns             int `json:"unknowns"`
}

// traffic is what reaches a node.
type traffic struct{ uses, senders, handlers int }

func trafficOf(g *graph.Graph) map[string]traffic {
	all := map[string]traffic{}
	for _, e := range g.Edges {
		t := all[e.Target]
		switch t.uses++; e.Relation {
		case graph.Sends, graph.Invokes:
			t.senders++
		case graph.Handles:
			t.handlers++
		}
		all[e.Target] = t
	}
	return all
}

func count(g *graph.Graph) Counts {
	kinds, reaching := map[string]int{}, trafficOf(g)
	var c Counts
	for _, n := range g.Nodes {
		kinds[n.Kind]++
		if t := reaching[n.ID]; n.Kind == graph.Channel && t.senders > 0 && t.handlers > 0 {
			c.JoinedIPCChannels++
		}
		if n.Kind == graph.API && strings.Contains(n.Identity.Key, ".") {
			c.ExposedAPIMembers++
		}
	}
	c.Packages, c.BrowserWindows, c.PreloadEntrypoints = kinds[graph.Package], kinds[graph.Window], kinds[graph.Preload]
	c.ContextBridgeAPIs, c.IPCChannels, c.IPCHandlers = kinds[graph.API]-c.ExposedAPIMembers, kinds[graph.Channel], kinds[graph.Handler]
	c.Endpoints, c.Routes, c.StorageKeys, c.EnvironmentVariables = kinds[graph.Endpoint], kinds[graph.Route], kinds[graph.Storage], kinds[graph.Environment]
	c.Workers, c.NativeAddons, c.Unknowns = kinds[graph.Worker]+kinds[graph.Utility], kinds[graph.Addon], kinds[graph.Unknown]
	c.SourceMaps, c.SourceModules = kinds[graph.SourceMap], kinds[graph.SourceModule]
	return c
}

// Row is a finding in brief.
type Row struct {
	NodeID string `json:"node_id,omitempty"`
	Label  string `json:"label"`
	At     string `json:"at,omitempty" doc:"path:line:column"`
	Detail string `json:"detail,omitempty"`
}

// Section lists the findings of one sort, the application's own before those of its dependencies.
type Section struct {
	Name  string `json:"collection"`
	Total int    `json:"total"`
	Rows  []Row  `json:"items"`
}

// sectionKinds gives each section's name, then its kinds of node.
func sectionKinds() [][]string {
	return [][]string{
		{"entry_points", graph.Main, graph.Preload, graph.Renderer, graph.Utility},
		{"windows", graph.Window}, {"fuses", graph.Fuses}, {"apis", graph.API}, {"channels", graph.Channel},
		{"endpoints", graph.Endpoint}, {"routes", graph.Route}, {"storage", graph.Storage}, {"environment", graph.Environment},
		{"commands", graph.Command}, {"controls", graph.Control}, {"workers", graph.Worker}, {"native", graph.Addon, graph.NativeExport},
		{"bundles", graph.Asset, graph.Chunk}, {"source_maps", graph.SourceMap}, {"packages", graph.Package},
		{"external_modules", graph.External}, {"unknowns", graph.Unknown},
	}
}

// Sections lists all the findings of a graph, empty sections included.
func Sections(g *graph.Graph) []Section {
	reaching, byKind := trafficOf(g), map[string][]*graph.Node{}
	for i := range g.Nodes {
		if n := &g.Nodes[i]; !graph.HoldsCode(n.Kind) || n.Text("bundler") != "" {
			byKind[n.Kind] = append(byKind[n.Kind], n)
		}
	}
	var sections []Section
	for _, entry := range sectionKinds() {
		s := Section{Name: entry[0]}
		for _, kind := range entry[1:] {
			for _, n := range byKind[kind] {
				s.Rows = append(s.Rows, Row{n.ID, graph.Shorten(n.Label(), 200), n.Location().String(), detail(n, reaching[n.ID])})
			}
		}
		if s.Name == "entry_points" {
			s.Rows = append(s.Rows, packageEntries(g)...)
		}
		if s.Name == "apis" {
			slices.SortFunc(s.Rows, func(a, b Row) int { return strings.Compare(a.Label, b.Label) })
		}
		slices.SortStableFunc(s.Rows, func(a, b Row) int { return cmp.Compare(rank(a), rank(b)) })
		s.Total = len(s.Rows)
		sections = append(sections, s)
	}
	return sections
}

func rank(r Row) int {
	if graph.IsDependency(r.At) {
		return 1
	}
	return 0
}

func packageEntries(g *graph.Graph) (rows []Row) {
	root := graph.NodeID(graph.Package, ".")
	for _, e := range g.Edges {
		if e.Source != root || e.Relation != graph.Loads {
			continue
		}
		if i := slices.IndexFunc(g.Nodes, func(n graph.Node) bool { return n.ID == e.Target }); i >= 0 && g.Nodes[i].Text("role") == "" {
			rows = append(rows, Row{e.Target, g.Nodes[i].Label(), e.Evidence.Location.String(), e.Properties.Text("method")})
		}
	}
	return rows
}

func detail(n *graph.Node, t traffic) string {
	var parts []string
	o := n.First()
	switch n.Kind {
	case graph.Main, graph.Preload, graph.Renderer, graph.Utility:
		parts = append(parts, strings.TrimPrefix(n.Kind, "electron-"))
	case graph.Window:
		for _, setting := range surface.SecuritySettings() {
			if value := n.Text(setting); value != "" {
				parts = append(parts, setting+"="+value)
			}
		}
	case graph.Fuses:
		for _, name := range slices.Sorted(maps.Keys(o.Properties)) {
			parts = append(parts, name+"="+n.Text(name))
		}
	case graph.Channel:
		parts = append(parts, fmt.Sprintf("senders=%d handlers=%d", t.senders, t.handlers))
	case graph.API:
		parts = append(parts, cmp.Or(n.Text("forwards"), n.Text("type")))
	case graph.Package:
		parts = append(parts, n.Text("version"))
	case graph.Asset, graph.Chunk:
		parts = append(parts, n.Text("bundler"), n.Text("bytes")+" bytes")
	case graph.SourceMap:
		parts = append(parts, "sources="+n.Text("sources"))
	case graph.Control:
		parts = append(parts, n.Text("event"))
	case graph.NativeExport:
		parts = append(parts, "export of "+n.Text("addon"))
	case graph.Addon:
		if n.Text("present") == "false" {
			parts = append(parts, "not in the application")
		}
	case graph.External, graph.Endpoint, graph.Storage, graph.Environment:
		if t.uses > 1 {
			parts = append(parts, "uses="+strconv.Itoa(t.uses))
		}
	}
	if o.Evidence.Confidence == graph.Inferred {
		parts = append(parts, "(inferred)")
	}
	return graph.Shorten(strings.Join(parts, " "), 500)
}

// Brief cuts sections to about budget bytes of JSON. They take turns, so that
// a long one does not crowd out the others.
func Brief(sections []Section, budget int) []Section {
	const overhead = 36
	sections = slices.DeleteFunc(slices.Clone(sections), func(s Section) bool { return s.Total == 0 })
	brief := make([]Section, len(sections))
	for turn, more := 0, true; more; turn++ {
		more = false
		for i, s := range sections {
			brief[i].Name, brief[i].Total = s.Name, s.Total
			if turn >= len(s.Rows) || len(brief[i].Rows) < turn {
				continue
			}
			row := s.Rows[turn]
			row.NodeID = ""
			if size := len(strconv.Quote(row.Label+row.At+row.Detail)) + overhead; size <= budget {
				brief[i].Rows, budget, more = append(brief[i].Rows, row), budget-size, true
			}
		}
	}
	return brief
}
