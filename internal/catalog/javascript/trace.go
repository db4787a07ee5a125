package javascript

import (
	"context"
	"path"
	"strings"

	"rea/internal/artifact"
	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/javascript/trace"
	"rea/internal/tool"
)

// TraceArguments are the arguments of trace_application_feature.
type TraceArguments struct {
	Application evidence.Source   `json:"application" doc:"Evidence from analyze_javascript_application."`
	Seed        trace.Seed        `json:"seed" doc:"Where to start." example:"{\"kind\":\"string\",\"value\":\"Export\"}"`
	Direction   string            `json:"direction,omitzero" enum:"both,incoming,outgoing" default:"both" doc:"incoming: what leads to the seed. outgoing: what it leads to."`
	MaxPaths    int               `json:"max_paths,omitzero" min:"1" doc:"Most paths to return. Without it, as many as make a short answer."`
	Native      []evidence.Source `json:"native_observations,omitzero" doc:"Evidence about native add-ons, to be linked to the handoffs into them."`
}

// FeatureTrace is the result of trace_application_feature.
type FeatureTrace struct {
	trace.Feature
	SourceEvidenceID string   `json:"source_evidence_id"`
	Links            []string `json:"evidence_links"`
}

func traceFeature() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "trace_application_feature", Core: true,
		Description: "Follow a feature of an analysed application from a label, channel, API or URL, through the preload script and the IPC handler, to the requests, storage and native exports that it ends in.",
	}, func(ctx context.Context, call *define.Call, in TraceArguments) (*FeatureTrace, error) {
		app, err := use(ctx, call, in.Application)
		if err != nil {
			return nil, err
		}
		native, err := nativeObservations(ctx, call, in.Native)
		if err != nil {
			return nil, err
		}
		feature, err := trace.FollowFeature(ctx, app.Application, in.Seed, in.Direction, in.MaxPaths)
		if err != nil {
			return nil, err
		}
		for i := range feature.Handoffs {
			if h := &feature.Handoffs[i]; h.SHA256 != "" {
				h.Open, h.EvidenceIDs = app.memberPath(h.Addon), native[h.SHA256]
			}
		}
		call.Limits(feature.Limitations...)
		return &FeatureTrace{*feature, app.record.ID, call.Record.Links}, nil
	})
}

// memberPath spells a file of the application as open_binary takes it.
func (a *application) memberPath(name string) string {
	if a.InputPath == "" {
		return ""
	}
	name = strings.ReplaceAll(path.Join(a.ApplicationRoot, name), ".asar/", ".asar"+artifact.Separator)
	if a.Format == artifact.Directory {
		return a.InputPath + "/" + name
	}
	return a.InputPath + artifact.Separator + name
}

// nativeObservations lists the ids of some Evidence by the digest of its subject.
func nativeObservations(ctx context.Context, call *define.Call, sources []evidence.Source) (map[string][]string, error) {
	bySubject := map[string][]string{}
	for _, from := range sources {
		record, err := call.Use(ctx, from)
		if err != nil {
			return nil, err
		}
		if record.Subject != nil {
			bySubject[record.Subject.Digest.SHA256] = append(bySubject[record.Subject.Digest.SHA256], record.ID)
		}
	}
	return bySubject, nil
}

// SemanticArguments are the arguments of trace_javascript_semantics.
type SemanticArguments struct {
	Application evidence.Source `json:"application" doc:"Evidence from analyze_javascript_application."`
	Query       trace.Query     `json:"query" doc:"Where to start, and which way to go." example:"{\"seed\":{\"kind\":\"endpoint\",\"value\":\"/v1/notes\"},\"direction\":\"backward-provenance\"}"`
}

func traceSemantics() *define.Tool {
	return define.Evidence(tool.Spec{
		Name:        "trace_javascript_semantics",
		Description: "Ask of a literal, endpoint, property, event or function in an analysed application where it comes from, what it influences, who calls it, or which module and package own it.",
	}, func(ctx context.Context, call *define.Call, in SemanticArguments) (*trace.Semantics, error) {
		if in.Query.Seed.Text() == "" {
			return nil, tool.BadArgument("query", "Give the seed its value, name, node_id, field or fingerprint_sha256.", "the seed names nothing")
		}
		app, err := use(ctx, call, in.Application)
		if err != nil {
			return nil, err
		}
		result, err := trace.FollowValues(ctx, app.Application, in.Query)
		if err == nil {
			call.Limits(result.Limitations...)
		}
		return result, err
	})
}
