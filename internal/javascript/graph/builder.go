package graph

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// ID derives an identifier from some parts.
func ID(prefix string, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return prefix + hex.EncodeToString(sum[:12])
}

// NodeID is the identifier of the node of that kind and key, in any graph.
func NodeID(kind, key string) string { return ID("jag_node_", kind, key) }

// Builder puts a Graph together. Its zero value is ready.
type Builder struct {
	graph Graph
	nodes map[string]int
	edges map[string]bool
}

// Node adds a node, unless it is there, and returns its identifier.
func (b *Builder) Node(kind, key string, o Observation) string {
	id := NodeID(kind, key)
	b.Add(Node{ID: id, Kind: kind, Identity: Identity{key}, Observations: []Observation{o}})
	return id
}

// Add adds a node of another graph, unless it is there.
func (b *Builder) Add(n Node) {
	if _, ok := b.nodes[n.ID]; ok {
		return
	}
	if b.nodes == nil {
		b.nodes = map[string]int{}
	}
	b.nodes[n.ID] = len(b.graph.Nodes)
	b.graph.Nodes = append(b.graph.Nodes, n)
}

// Set gives a property to a node that was added.
func (b *Builder) Set(id, name string, value any) {
	o := &b.graph.Nodes[b.nodes[id]].Observations[0]
	o.Properties = o.Properties.With(name, value)
}

// Edge adds an edge, unless the same is there, and gives it its identifier.
func (b *Builder) Edge(e Edge) {
	e.ID = ID("jag_edge_", e.Source, e.Relation, e.Target, e.Evidence.Location.String(), strconv.Itoa(int(e.To)), e.Properties.canonical())
	if b.edges[e.ID] {
		return
	}
	if b.edges == nil {
		b.edges = map[string]bool{}
	}
	b.edges[e.ID] = true
	b.graph.Edges = append(b.graph.Edges, e)
}

// Join adds an edge that has no more to say.
func (b *Builder) Join(source, relation, target string) {
	b.Edge(Edge{Source: source, Relation: relation, Target: target})
}

// Root marks a node as a root.
func (b *Builder) Root(id string) { b.graph.Roots = append(b.graph.Roots, id) }

// Finish returns the graph, whose identifier commits to its content.
func (b *Builder) Finish(complete bool, limitations []string) *Graph {
	g := b.graph
	g.Schema, g.Coverage, g.Limitations = Schema, CoverageOf(complete), limitations
	hash := sha256.New()
	for _, n := range g.Nodes {
		hash.Write([]byte(n.ID + n.First().Properties.canonical()))
	}
	for _, e := range g.Edges {
		hash.Write([]byte(e.ID))
	}
	g.ID = "jag_" + hex.EncodeToString(hash.Sum(nil))
	return &g
}

func (p Properties) canonical() string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(p)) {
		b.WriteString(name)
		b.Write(p[name])
	}
	return b.String()
}

// Has reports whether a node was added.
func (b *Builder) Has(id string) bool {
	_, ok := b.nodes[id]
	return ok
}

// Size counts the nodes and edges so far.
func (b *Builder) Size() int { return len(b.graph.Nodes) + len(b.graph.Edges) }
