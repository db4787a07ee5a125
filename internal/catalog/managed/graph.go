package managed

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"rea/internal/catalog/define"
	"rea/internal/dotnet"
	"rea/internal/dotnet/appgraph"
	"rea/internal/evidence"
	"rea/internal/javascript/graph"
	"rea/internal/tool"
)

// GraphArguments are the arguments of project_managed_application_graph.
type GraphArguments struct {
	Artifact   *evidence.Source `json:"managed_artifact,omitzero" doc:"Evidence from inspect_managed_artifact. One of the three is enough."`
	Members    *evidence.Source `json:"managed_members,omitzero" doc:"Evidence from inspect_managed_members. Its pattern or method narrows the graph."`
	Boundaries *evidence.Source `json:"managed_native_boundaries,omitzero" doc:"Evidence from inspect_managed_native_boundaries."`
	define.Detail
}

// Projection is an assembly as an application graph.
type Projection struct {
	ID          string         `json:"projection_id"`
	Summary     GraphSummary   `json:"summary"`
	Graph       *graph.Graph   `json:"graph"`
	Coverage    graph.Coverage `json:"coverage"`
	Limitations []string       `json:"limitations"`
}

// GraphSummary counts a graph's parts.
type GraphSummary struct {
	Nodes map[string]int `json:"nodes" doc:"By kind."`
	Edges int            `json:"edges"`
}

func projectGraph() *define.Tool {
	return define.Evidence(tool.Spec{
		Name:        ProjectGraph,
		Description: "Turn a .NET assembly's types, calls, strings and P/Invokes into an application graph for trace_application_feature and compare_application_versions. It is large: pass detail summary, and give them that Evidence.",
	}, func(ctx context.Context, call *define.Call, in GraphArguments) (*Projection, error) {
		records, err := in.records(ctx, call)
		if err != nil {
			return nil, err
		}
		call.Record.Subject, call.Record.Authority = records[0].Subject, records[0].Authority
		var input appgraph.Input
		f, unread := reread(ctx, call, records[0])
		if unread == nil {
			input, err = inputOfFile(ctx, call, f, records)
		} else {
			call.Limit("the graph has only what the Evidence lists, without calls or strings, because the file cannot be read again: %v", unread)
			input, err = inputOfRecords(records)
		}
		if err != nil {
			return nil, err
		}
		builder, err := appgraph.Project(ctx, input)
		if err != nil {
			return nil, err
		}
		if unread == nil {
			call.Limits(f.problems()...)
		}
		complete := len(call.Record.Limitations) == 0
		call.Limit("calls through reflection, and those that other assemblies make, are not in the graph")
		g := builder.Finish(complete, call.Record.Limitations)
		summary := GraphSummary{map[string]int{}, len(g.Edges)}
		for _, n := range g.Nodes {
			summary.Nodes[n.Kind]++
		}
		return &Projection{graph.ID("map_", g.ID), summary, g, g.Coverage, g.Limitations}, nil
	})
}

// records returns the Evidence that was given, which is all about one assembly.
func (in GraphArguments) records(ctx context.Context, call *define.Call) (records []*evidence.Record, err error) {
	about := func(r *evidence.Record) string {
		return r.Subject.Digest.SHA256 + tool.Members(r.Parameters).Text("assembly")
	}
	for _, given := range [...]struct {
		source              *evidence.Source
		argument, operation string
	}{{in.Artifact, "managed_artifact", InspectArtifact}, {in.Members, "managed_members", InspectMembers}, {in.Boundaries, "managed_native_boundaries", InspectBoundaries}} {
		if given.source == nil {
			continue
		}
		record, err := call.Use(ctx, *given.source, given.operation)
		if err != nil {
			return nil, err
		}
		if records = append(records, record); record.Subject == nil || about(record) != about(records[0]) {
			return nil, tool.BadArgument(given.argument, "Give Evidence about one assembly.", "%s is about another assembly, or none", given.argument)
		}
	}
	if records == nil {
		return nil, tool.BadArgument("managed_artifact", "Call "+InspectArtifact+", and pass its Evidence.", "one of managed_artifact, managed_members and managed_native_boundaries is needed")
	}
	return records, nil
}

// inputOfFile reads the assembly again, because Evidence holds only pages of it.
func inputOfFile(ctx context.Context, call *define.Call, f *file, records []*evidence.Record) (in appgraph.Input, err error) {
	var wanted MembersArguments
	if i := slices.IndexFunc(records, func(r *evidence.Record) bool { return r.Operation == InspectMembers }); i >= 0 {
		if err := json.Unmarshal(records[i].Parameters, &wanted); err != nil {
			return in, tool.BadArgument("managed_members", "Call "+InspectMembers+" again.", "its parameters cannot be read: %.300v", err)
		}
	}
	a := f.Assembly
	tokens, _, err := wanted.choose(ctx, a)
	if err != nil {
		return in, err
	}
	if len(tokens) < len(a.Members()) {
		call.Limit("only the members that managed_members selects have their calls in the graph; leave it out for the whole assembly")
	}
	in = appgraph.Input{Name: f.target.Name(), Manifest: a.Manifest(), Assembly: a}
	for _, t := range tokens {
		in.Members = append(in.Members, a.Member(t))
	}
	in.Boundaries, err = a.Boundaries(ctx)
	return in, err
}

func inputOfRecords(records []*evidence.Record) (in appgraph.Input, err error) {
	if name := records[0].Subject.Name; name != nil {
		in.Name = *name
	}
	for _, record := range records {
		switch record.Operation {
		case InspectArtifact:
			in.Manifest = &dotnet.Manifest{}
			err = record.Decode(in.Manifest)
		case InspectMembers:
			var result Members
			err = record.Decode(&result)
			in.Members = result.Items
		case InspectBoundaries:
			var result Boundaries
			err = record.Decode(&result)
			in.Boundaries = result.Items
		}
		if err != nil {
			break
		}
	}
	return in, err
}
