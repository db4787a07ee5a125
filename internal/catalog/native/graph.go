package native

import (
	"fmt"
	"slices"
	"strconv"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/native/program"
	"rea/internal/tool"
)

// Direction is embedded in the arguments of the tools that follow calls.
type Direction struct {
	Direction string `json:"direction,omitzero" enum:"forward,backward" default:"forward" doc:"forward follows callees, backward callers."`
}

// visit is a function that a walk of the call graph has reached.
type visit struct {
	entry  uint64
	depth  int
	parent int // the index of the visit that led here, or -1
}

// walk goes through the call graph breadth first, for as long as see returns
// true. It returns everything that it reached, seen or not.
func (b *binary) walk(a *program.Analysis, start uint64, backward bool, see func(visit, calls) bool) ([]visit, error) {
	reached, known := []visit{{start, 0, -1}}, map[uint64]bool{start: true}
	for i := 0; i < len(reached); i++ {
		tool.Report(b.ctx, "following calls: %d functions", i)
		found, err := b.edges(a, reached[i].entry, backward)
		if err != nil {
			return nil, err
		}
		for _, n := range found.neighbours {
			if !known[n.entry] {
				known[n.entry], reached = true, append(reached, visit{n.entry, reached[i].depth + 1, i})
			}
		}
		if !see(reached[i], found) {
			break
		}
	}
	return reached, nil
}

// GraphArguments are the arguments of get_call_graph.
type GraphArguments struct {
	Address string `json:"address" min:"1" example:"main" doc:"The function to start from, by name or address."`
	Direction
	Depth int  `json:"depth,omitzero" min:"1" default:"3" doc:"How many calls away to go."`
	Limit *int `json:"limit,omitzero" min:"1" doc:"Most functions to expand. Without it, as many as fit in 40 KB."`
}

// CallGraph is the result of get_call_graph.
type CallGraph struct {
	// Graph holds the functions at each distance from the start, keyed by that distance.
	Graph       map[string][]GraphNode  `json:"graph"`
	Names       map[tool.Address]string `json:"names"`
	Truncated   bool                    `json:"truncated"`
	Limitations []string                `json:"limitations"`
}

// GraphNode is a function with its callees, or with its callers when the graph runs backward.
type GraphNode struct {
	Address     tool.Address       `json:"address"`
	Status      string             `json:"status"`
	Calls       []tool.Address     `json:"calls"`
	Coverage    *evidence.Coverage `json:"relationship_coverage"`
	Limitations []string           `json:"limitations,omitempty"`
}

func getCallGraph() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "get_call_graph", Needs: tool.NeedsCode, Core: true,
		Description: "Give the call graph around a function, level by level, with the name of every address in it.",
	}, onBinary(func(b *binary, in GraphArguments) (*CallGraph, error) {
		a, start, err := b.node("address", in.Address)
		if err != nil {
			return nil, err
		}
		graph := &CallGraph{Graph: map[string][]GraphNode{}, Names: map[tool.Address]string{tool.Address(start): b.procedureName(start)}}
		expanded, room := 0, tool.DefaultPageBytes
		reached, err := b.walk(a, start, in.Direction.Direction == "backward", func(v visit, found calls) bool {
			if v.depth == in.Depth || in.Limit != nil && expanded == *in.Limit || in.Limit == nil && room <= 0 {
				return false
			}
			expanded++
			graph.add(b, v, found, &room, in.Limit == nil)
			return true
		})
		if graph.Truncated = graph.Truncated || expanded < len(reached); graph.Truncated {
			graph.Limitations = []string{fmt.Sprintf("only %d functions were expanded; raise depth or limit, or start from another function", expanded)}
			b.call.Limits(graph.Limitations...)
		}
		b.staticOnly()
		return graph, err
	}))
}

// add puts one function in the graph. If bounded, it stops at the edge that uses up room.
func (g *CallGraph) add(b *binary, v visit, found calls, room *int, bounded bool) {
	node := GraphNode{Address: tool.Address(v.entry), Status: "ok", Limitations: found.limitations}
	for i, n := range found.neighbours {
		if bounded && *room <= 0 {
			node.Limitations, g.Truncated = append(node.Limitations, fmt.Sprintf("%d more are left out; set a limit", len(found.neighbours)-i)), true
			break
		}
		addr := tool.Address(n.entry)
		if _, named := g.Names[addr]; !named {
			g.Names[addr] = b.procedureName(n.entry)
			*room -= tool.Size(g.Names[addr]) + len(addr.String()) + 4
		}
		node.Calls = append(node.Calls, addr)
		*room -= len(addr.String()) + 3
	}
	node.Coverage = evidence.CoverageOf(node.Limitations)
	*room -= tool.Size(node) - tool.Size(node.Calls)
	level := strconv.Itoa(v.depth)
	g.Graph[level] = append(g.Graph[level], node)
}

// PathArguments are the arguments of trace_call_path.
type PathArguments struct {
	Start string `json:"start" min:"1" example:"main" doc:"The function to start from, by name or address."`
	Goal  string `json:"goal,omitzero" doc:"The function or import to reach. Without it, all that is reachable is listed."`
	Direction
	Limit *int `json:"limit,omitzero" min:"1" doc:"Most functions to list when no path is found. Without it, 200, or as many as fit in 40 KB."`
}

// CallPath is the result of trace_call_path. When the goal is reached, its
// nodes and edges are those of the shortest path.
type CallPath struct {
	Start            tool.Address       `json:"start"`
	Goal             *tool.Address      `json:"goal"`
	Direction        string             `json:"direction"`
	GoalStatus       string             `json:"goal_status" enum:"not_requested,reached,not_reached,unknown"`
	Nodes            []PathNode         `json:"nodes"`
	Edges            []PathEdge         `json:"edges"`
	TraversalPath    []tool.Address     `json:"traversal_path"`
	Coverage         *evidence.Coverage `json:"relationship_coverage"`
	Traversal        Traversal          `json:"traversal"`
	Truncated        bool               `json:"truncated"`
	ResidualUnknowns []string           `json:"residual_unknowns"`
	Limitations      []string           `json:"limitations"`
}

// PathNode is a function and its distance from the start.
type PathNode struct {
	Named
	Depth int `json:"depth"`
}

// PathEdge is a call, from caller to callee whichever way the search ran.
type PathEdge struct {
	SourceAddress  tool.Address `json:"source_address"`
	TargetAddress  tool.Address `json:"target_address"`
	DiscoveryDepth int          `json:"discovery_depth"`
}

// Traversal says how much was searched.
type Traversal struct {
	NodesVisited int `json:"nodes_visited"`
}

const listedUnknowns = 12

func traceCallPath() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "trace_call_path", Needs: tool.NeedsCode, Core: true,
		Description: "Find the shortest chain of calls from one function to another, or to an import.",
	}, onBinary(func(b *binary, in PathArguments) (*CallPath, error) {
		a, start, err := b.node("start", in.Start)
		if err != nil {
			return nil, err
		}
		path := &CallPath{Start: tool.Address(start), Direction: in.Direction.Direction, GoalStatus: "not_requested"}
		isGoal := func(uint64) bool { return false }
		if in.Goal != "" {
			_, goal, err := b.node("goal", in.Goal)
			if err != nil {
				return nil, err
			}
			path.Goal, path.GoalStatus = new(tool.Address(goal)), "not_reached"
			isGoal = func(addr uint64) bool { return addr == goal || b.sameImport(a, addr, goal) }
		}
		limited := 0
		reached, err := b.walk(a, start, path.Direction == "backward", func(v visit, found calls) bool {
			path.Traversal.NodesVisited++
			if isGoal(v.entry) {
				return false
			}
			if len(found.limitations) > 0 {
				if limited++; limited <= listedUnknowns {
					path.ResidualUnknowns = append(path.ResidualUnknowns, b.place(v.entry)+": "+found.limitations[0])
				}
			}
			return !slices.ContainsFunc(found.neighbours, func(n neighbour) bool { return isGoal(n.entry) })
		})
		if err != nil {
			return nil, err
		}
		path.list(b, reached, slices.IndexFunc(reached, func(v visit) bool { return isGoal(v.entry) }), in.Limit)
		path.qualify(limited)
		b.call.Limits(path.Limitations...)
		b.call.Record.Coverage = path.Coverage
		return path, nil
	}))
}

// sameImport reports whether two addresses are stubs or slots of one import.
func (b *binary) sameImport(a *program.Analysis, x, y uint64) bool {
	imported := func(addr uint64) string {
		if fn := a.FunctionAt(addr); fn != nil {
			return fn.Import
		}
		if pointer, _ := b.Image.Pointer(addr); pointer.Import != nil {
			return pointer.Import.Name
		}
		return ""
	}
	name := imported(y)
	return name != "" && name == imported(x)
}

// list fills in the path to reached[goal] or, if goal is negative, what was reached.
func (p *CallPath) list(b *binary, reached []visit, goal int, limit *int) {
	var shown []visit
	for i := goal; i >= 0; i = reached[i].parent {
		shown, p.GoalStatus = slices.Insert(shown, 0, reached[i]), "reached"
		p.TraversalPath = slices.Insert(p.TraversalPath, 0, tool.Address(reached[i].entry))
	}
	if goal >= 0 {
		limit = new(len(shown))
	} else {
		shown = reached
	}
	type step struct {
		Node PathNode
		Edge PathEdge
	}
	page := tool.Paginate(tool.Paging{Limit: limit}, len(shown), func(i int) step {
		v := shown[i]
		from, to := tool.Address(reached[max(0, v.parent)].entry), tool.Address(v.entry)
		if p.Direction == "backward" {
			from, to = to, from
		}
		return step{PathNode{b.named(v.entry), v.depth}, PathEdge{from, to, v.depth}}
	})
	p.Nodes = tool.Each(page.Items, func(s step) PathNode { return s.Node })
	p.Edges = tool.Each(page.Items[1:], func(s step) PathEdge { return s.Edge })
	if p.Truncated = page.NextOffset != nil; p.Truncated {
		p.Limitations = append(p.Limitations, fmt.Sprintf("%d of the %d functions reached are listed; raise limit for more", len(p.Nodes), len(shown)))
	}
}

// qualify records that the calls of some functions on the way were not all known.
func (p *CallPath) qualify(limited int) {
	var gaps []string
	if limited > 0 {
		gaps = []string{fmt.Sprintf("the calls of %d functions on the way are not all known; residual_unknowns lists the first", limited)}
		if p.Truncated = true; p.GoalStatus == "not_reached" {
			p.GoalStatus = "unknown"
		}
	}
	p.Limitations, p.Coverage = append(p.Limitations, gaps...), evidence.CoverageOf(gaps)
}
