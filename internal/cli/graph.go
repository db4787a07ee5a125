package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"rea/internal/catalog/native"
	"rea/internal/tool"
)

// graph is a directed graph whose nodes are addresses with lines of text.
type graph struct {
	nodes []graphNode
	edges []graphEdge
}

type graphNode struct {
	id    tool.Address
	lines []string
}

type graphEdge struct {
	from, to tool.Address
	label    string
}

// graph prints g as DOT or Mermaid.
func (c *console) graph(g graph) {
	if c.format == "mermaid" {
		c.mermaid(g)
		return
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	c.put("digraph {\n  node [shape=box, fontname=monospace];\n")
	for _, node := range g.nodes {
		fmt.Fprintf(c, `  n%s [label="`, node.id)
		for _, line := range node.lines {
			c.put(quote.Replace(safe(line)) + `\l`)
		}
		c.put("\"];\n")
	}
	for _, edge := range g.edges {
		fmt.Fprintf(c, "  n%s -> n%s", edge.from, edge.to)
		if edge.label != "" {
			fmt.Fprintf(c, " [label=%q]", edge.label)
		}
		c.put(";\n")
	}
	c.put("}\n")
}

func (c *console) mermaid(g graph) {
	c.put("flowchart TD\n")
	for _, node := range g.nodes {
		fmt.Fprintf(c, `  n%s["`, node.id)
		for i, line := range node.lines {
			if i > 0 {
				c.put("<br>")
			}
			for _, r := range safe(line) { // Mermaid reads HTML, Markdown, mathematics and its own directives in a label
				if strings.ContainsRune("\"#<>&`*\\%${}", r) {
					fmt.Fprintf(c, "#%d;", r)
				} else {
					c.put(string(r))
				}
			}
		}
		c.put("\"]\n")
	}
	for _, edge := range g.edges {
		if edge.label != "" {
			edge.label = "|" + edge.label + "|"
		}
		fmt.Fprintf(c, "  n%s -->%s n%s\n", edge.from, edge.label, edge.to)
	}
}

func flowGraph(d *native.Dossier) (g graph) {
	byAddress := map[uint64]int{}
	addresses := make([]uint64, len(d.Assembly))
	for i, line := range d.Assembly {
		text, _, _ := strings.Cut(line, ":")
		addresses[i], _ = tool.ParseAddress(text)
		byAddress[addresses[i]] = i
	}
	for _, block := range d.BasicBlocks {
		node := graphNode{id: block.Start, lines: []string{block.Start.String() + ":"}}
		i, listed := byAddress[uint64(block.Start)]
		for ; listed && i < len(addresses) && addresses[i]-uint64(block.Start) < uint64(block.End-block.Start); i++ {
			_, text, _ := strings.Cut(d.Assembly[i], ": ")
			node.lines = append(node.lines, tool.Shorten(text, 100))
		}
		g.nodes = append(g.nodes, node)
		for i, to := range block.Successors {
			edge := graphEdge{from: block.Start, to: to}
			if block.Exit == "branch" && len(block.Successors) == 2 {
				edge.label = [...]string{"no", "yes"}[i]
			}
			g.edges = append(g.edges, edge)
		}
	}
	return g
}

func cfgCommand() *cobra.Command {
	return targetCommand(&cobra.Command{
		Use: "cfg FILE NAME|ADDRESS", Short: "Print a function's control-flow graph, as DOT or Mermaid", Args: cobra.ExactArgs(2),
	}, func(c *console, args []string) error {
		return show(c, "analyze_function", native.DossierArguments{Procedure: args[0]}, func(d *native.Dossier) { c.graph(flowGraph(d)) })
	}, "dot", "mermaid")
}

func callGraphCommand() *cobra.Command {
	var depth int
	cmd := targetCommand(&cobra.Command{
		Use: "callgraph FILE NAME|ADDRESS", Aliases: []string{"call-graph"}, Short: "Print the calls around a function, as a tree, DOT or Mermaid",
		Example: "  rea callgraph /usr/bin/git main --depth 2 --format mermaid\n  rea callgraph /usr/bin/git main --to execve", Args: cobra.ExactArgs(2),
	}, func(c *console, args []string) error {
		direction := native.Direction{Direction: "forward"}
		if c.flag("callers") == "true" {
			direction.Direction = "backward"
		}
		if goal := c.flag("to"); goal != "" {
			return show(c, "trace_call_path", native.PathArguments{Start: args[0], Goal: goal, Direction: direction}, c.callPath)
		}
		if depth < 1 {
			return usagef("--depth must be at least 1")
		}
		in := native.GraphArguments{Address: args[0], Direction: direction, Depth: depth, Limit: everything(0).Limit}
		return show(c, "get_call_graph", in, func(g *native.CallGraph) {
			if c.format == "text" {
				c.callTree(g)
			} else {
				c.graph(callGraph(g, direction.Direction == "backward"))
			}
		})
	}, "dot", "mermaid")
	cmd.Flags().IntVar(&depth, "depth", 2, "how many calls away to go")
	cmd.Flags().Bool("callers", false, "follow callers, not callees")
	cmd.Flags().String("to", "", "print only the shortest path to this `FUNCTION`")
	return cmd
}

func callGraph(calls *native.CallGraph, backward bool) (g graph) {
	for _, addr := range slices.Sorted(maps.Keys(calls.Names)) {
		g.nodes = append(g.nodes, graphNode{addr, []string{calls.Names[addr]}})
	}
	for depth := range len(calls.Graph) {
		for _, node := range calls.Graph[strconv.Itoa(depth)] {
			for _, other := range node.Calls {
				if backward {
					g.edges = append(g.edges, graphEdge{from: other, to: node.Address})
				} else {
					g.edges = append(g.edges, graphEdge{from: node.Address, to: other})
				}
			}
		}
	}
	return g
}

// callTree expands each function once, at its least depth.
func (c *console) callTree(g *native.CallGraph) {
	type key struct {
		addr  tool.Address
		depth string
	}
	pending := map[key][]tool.Address{}
	for depth, nodes := range g.Graph {
		for _, node := range nodes {
			pending[key{node.Address, depth}] = node.Calls
		}
	}
	var expand func(addr tool.Address, depth int)
	expand = func(addr tool.Address, depth int) {
		c.line(plain.text(strings.Repeat("  ", depth)), cyan.text(g.Names[addr]))
		calls := pending[key{addr, strconv.Itoa(depth)}]
		delete(pending, key{addr, strconv.Itoa(depth)})
		for _, next := range calls {
			expand(next, depth+1)
		}
	}
	expand(g.Graph["0"][0].Address, 0)
}

func (c *console) callPath(path *native.CallPath) {
	switch {
	case path.GoalStatus != "reached":
		c.notes(fmt.Sprintf("no path was found among %d functions", path.Traversal.NodesVisited))
	case c.format == "text":
		c.table("", rowsOf(path.Nodes, func(n native.PathNode) []span { return namedRow(n.Named) }))
	default:
		var g graph
		for _, node := range path.Nodes {
			g.nodes = append(g.nodes, graphNode{node.Address, []string{node.Name}})
		}
		for _, edge := range path.Edges {
			g.edges = append(g.edges, graphEdge{from: edge.SourceAddress, to: edge.TargetAddress})
		}
		c.graph(g)
	}
}
