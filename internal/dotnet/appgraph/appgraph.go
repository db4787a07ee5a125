// Package appgraph gives an assembly the form of an application graph, so that
// the tools which trace and compare JavaScript applications read it too.
package appgraph

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"rea/internal/dotnet"
	"rea/internal/dotnet/il"
	"rea/internal/dotnet/metadata"
	"rea/internal/javascript/graph"
)

// maxLabel bounds a string literal as a label. Its key covers all of it.
const maxLabel = 1000

// Input is what is known of an assembly.
type Input struct {
	Name       string
	Manifest   *dotnet.Manifest // may be nil
	Members    []dotnet.Member
	Boundaries []dotnet.Boundary
	// Assembly supplies the calls and strings of the members. It is nil when the file is not at hand.
	Assembly *dotnet.Assembly
}

type projection struct {
	graph.Builder
	Input
	stable *dotnet.Stable
	root   string
	nodes  map[dotnet.Token]string
	twins  map[string]int
}

// Project returns a builder that holds the graph, for the caller to finish.
func Project(ctx context.Context, in Input) (*graph.Builder, error) {
	p := &projection{Input: in, nodes: map[dotnet.Token]string{}, twins: map[string]int{}}
	p.addAssembly()
	if p.Assembly != nil {
		p.stable = p.Assembly.Stable()
	}
	types := map[string]string{}
	for _, m := range p.Members {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if m.Kind == "property" || m.Kind == "event" { // their accessors stand for them
			continue
		}
		id := p.member(m)
		if m.Kind == "type" {
			types[m.Name] = id
		}
		p.Join(cmp.Or(types[m.DeclaringType], p.root), graph.Contains, id)
	}
	for _, m := range p.Members {
		if m.Kind == "method" && p.Assembly != nil && ctx.Err() == nil {
			p.addBody(m.Token)
		}
	}
	for _, b := range p.Boundaries {
		if b.Kind == dotnet.PInvoke && b.Library != "" {
			p.addImport(b)
		}
	}
	return &p.Builder, ctx.Err()
}

func seen(label string, properties ...any) graph.Observation {
	return graph.Observation{Label: label, Properties: graph.Props(properties...), Evidence: graph.Support{Confidence: graph.Observed}}
}

func (p *projection) addAssembly() {
	m := cmp.Or(p.Manifest, &dotnet.Manifest{})
	identity := cmp.Or(m.Identity, &dotnet.Identity{Name: p.Name})
	p.root = p.Node(graph.ManagedAssembly, "assembly", seen(identity.Name, "name", identity.Name, "version", identity.Version))
	p.Root(p.root)
	for _, reference := range m.References {
		p.Join(p.root, graph.Imports, p.Node(graph.External, reference.Name, seen(reference.Name, "version", reference.Version)))
	}
	for _, resource := range m.Resources {
		p.Join(p.root, graph.Contains, p.Node(graph.ManagedResource, resource.Name, seen(resource.Name, "sha256", resource.SHA256)))
	}
}

// member adds the node of a type, field or method.
func (p *projection) member(m dotnet.Member) string {
	if id, ok := p.nodes[m.Token]; ok {
		return id
	}
	name := strings.TrimPrefix(m.DeclaringType+"::"+m.Name, "::")
	key, label, content := name+" "+m.Signature, name, dotnet.Content{Signature: m.Signature, Value: m.Value}
	if p.stable != nil {
		key, label, content = p.stable.Key(m.Token), p.Assembly.Label(m.Token), p.stable.Content(m.Token)
	}
	if p.twins[key]++; p.twins[key] > 1 {
		key += " " + strconv.Itoa(p.twins[key])
	}
	o := seen(label, "token", m.Token, "signature", content.Signature, "attributes", content.Attributes, "value", content.Value)
	if content.Unreadable {
		o.Properties = o.Properties.With("unparsed", "its IL or signature cannot be read in full")
	} else {
		o.Properties = o.Properties.With("il_digest", content.IL)
	}
	p.nodes[m.Token] = p.Node("managed-"+m.Kind, key, o)
	return p.nodes[m.Token]
}

// operand returns the node of a method, field or string that IL uses, and adds it if need be.
func (p *projection) operand(t dotnet.Token) string {
	t = p.Assembly.Definition(t)
	id, ok := p.nodes[t]
	switch {
	case ok:
	case t.Table() == metadata.UserString:
		id = p.literal(p.Assembly.Literal(t))
	case t.Table() == metadata.MethodDef, t.Table() == metadata.Field:
		id = p.member(p.Assembly.Member(t))
	default:
		label := p.Assembly.Label(t)
		id = p.Node(graph.ManagedReference, label, seen(label, "assembly", p.Assembly.Origin(t)))
	}
	p.nodes[t] = id
	return id
}

func (p *projection) literal(text string) string {
	label := graph.Shorten(text, maxLabel)
	if scheme, rest, ok := strings.Cut(label, "://"); ok && rest != "" && !strings.ContainsAny(rest, " \n") {
		switch scheme {
		case "http", "https", "ws", "wss":
			return p.Node(graph.Endpoint, label, seen(label, "url", label))
		}
	}
	return p.Node(graph.ManagedString, graph.ID("string_", text), seen(label))
}

func (p *projection) addBody(method dotnet.Token) {
	a, id := p.Assembly, p.nodes[method]
	for in := range a.References(method) {
		switch {
		case in.Operand == il.Method:
			p.Join(id, graph.Calls, p.operand(in.Token()))
		case in.Operand == il.String:
			p.Join(id, graph.Reads, p.operand(in.Token()))
		case in.Operand == il.Field && strings.HasPrefix(in.Name, "st"):
			p.Join(id, graph.PersistsTo, p.operand(in.Token()))
		case in.Operand == il.Field:
			p.Join(id, graph.Reads, p.operand(in.Token()))
		}
	}
	if next := a.StateMachine(method); next != 0 {
		p.Edge(graph.Edge{Source: id, Relation: graph.Calls, Target: p.operand(next), Evidence: graph.Support{Confidence: graph.Derived}})
	}
	for _, base := range a.Overridden(method) {
		// Through those of the framework, such as ToString and Dispose, everything would reach everything.
		if base.Table() == metadata.MethodDef {
			p.Edge(graph.Edge{Source: p.operand(base), Relation: graph.Invokes, Target: id, Evidence: graph.Support{Confidence: graph.Inferred}})
		}
	}
}

func (p *projection) addImport(b dotnet.Boundary) {
	method := func(t dotnet.Token, name, signature string) string {
		if p.Assembly != nil {
			return p.operand(t)
		}
		return p.member(dotnet.Member{Token: t, Kind: "method", Name: name, Signature: signature})
	}
	library := p.Node(graph.Addon, b.Library, seen(b.Library))
	export := p.Node(graph.NativeExport, b.Library+"#"+b.EntryPoint, seen(b.EntryPoint, "addon", b.Library))
	declaration := method(b.Token, b.Name, b.Signature)
	p.Join(library, graph.Exposes, export)
	p.Join(declaration, graph.Calls, export)
	for _, caller := range b.Callers {
		p.Join(method(caller.Token, caller.Name, ""), graph.Calls, declaration)
	}
}
