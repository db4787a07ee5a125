package javascript

import (
	"context"
	"slices"
	"strings"

	"rea/internal/artifact"
	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/javascript"
	"rea/internal/javascript/graph"
	"rea/internal/javascript/source"
	"rea/internal/javascript/syntax"
	"rea/internal/tool"
)

// Analyze is the name of the tool that makes an application's graph.
const Analyze = "analyze_javascript_application"

// AnalyzeArguments are the arguments of analyze_javascript_application.
type AnalyzeArguments struct {
	InputPath   string   `json:"input_path" min:"1" example:"/opt/Notes/resources/app.asar" doc:"A folder, an ASAR, an installed Electron application, an archive of one, or a single script."`
	Format      string   `json:"format,omitzero" enum:"auto,asar,directory" default:"auto" doc:"What input_path must be."`
	SourcePaths []string `json:"source_paths,omitzero" doc:"Parse only these files and folders of the application."`
	Policy
	define.Detail
}

// Origin says which files were analysed.
type Origin struct {
	InputPath string `json:"input_path"`
	Format    string `json:"format"`
	// ApplicationRoot is the folder within the input that all other paths start from.
	ApplicationRoot string `json:"application_root"`
	RootSHA256      string `json:"root_artifact_sha256"`
}

// Analysis is the result of analyze_javascript_application.
type Analysis struct {
	Origin
	ManifestID     string                   `json:"inventory_manifest_id"`
	GraphSHA256    string                   `json:"inventory_graph_sha256"`
	Contradictions []artifact.Contradiction `json:"integrity_contradictions"`
	javascript.Result
}

func analyzeApplication() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: Analyze, Core: true,
		Description: "Map a JavaScript or Electron application without running it: modules, bundles, windows, contextBridge APIs, IPC channels, endpoints, storage, add-ons and source maps, each with its place. " +
			"The complete result is large: pass detail=summary, then give the returned Evidence to inspect_analysis_view, trace_application_feature or a comparison.",
	}, func(ctx context.Context, call *define.Call, in AnalyzeArguments) (*Analysis, error) {
		o, err := open(ctx, call, in.InputPath, in.Policy)
		if err != nil {
			return nil, err
		}
		defer o.Close()
		if err := in.check(o); err != nil {
			return nil, err
		}
		options := javascript.Options{Only: in.SourcePaths, Limitations: o.gaps(), Progress: tool.Counter(ctx)}
		if options.Fuses, err = o.install.Fuses(ctx, o.FS); err != nil {
			return nil, err
		}
		result, err := javascript.Analyze(ctx, o.tree, options)
		if err != nil {
			return nil, explain(call, err)
		}
		if err := refuseEmpty(o, result); err != nil {
			return nil, err
		}
		if options.Fuses == nil && result.Summary.BrowserWindows > 0 {
			result.Limitations = append(result.Limitations, "Fuses are unknown: no Electron executable lies beside the application's resources folder in what was opened.")
		}
		call.Limits(result.Limitations...)
		manifest := o.Inventory.Manifest
		return &Analysis{Origin{o.Path, manifest.RootFormat, o.install.Root, manifest.RootSHA256}, manifest.ID, manifest.GraphSHA256, o.Inventory.Contradictions, *result}, nil
	}).WithViews(Views)
}

func (in AnalyzeArguments) check(o *opened) error {
	if in.Format != "auto" && in.Format != o.Format() {
		return tool.BadArgument("format", "Leave format out, or correct input_path.", "%s is not of the format %s: it is %s", o.Path, in.Format, o.Format())
	}
	for _, only := range in.SourcePaths {
		if !slices.ContainsFunc(o.tree.Files, func(f source.File) bool { return source.Under(f.Path, only) }) {
			return tool.BadArgument("source_paths", "Give paths from the root of the application, such as dist/main.js.", "the application has no file or folder %.200q", only)
		}
	}
	return nil
}

// refuseEmpty tells what is no application from one that is damaged, which is reported as it is.
func refuseEmpty(o *opened, r *javascript.Result) error {
	switch {
	case r.Statistics.ParsedFiles > 0:
	case o.tree.Script != "" && !syntax.IsScript(o.tree.Script) && len(r.Problems) > 0:
		return notAnApplication(o.Path, "it does not parse ("+r.Problems[0].Detail+")")
	case r.Statistics.Nodes == 0 && len(r.Problems) == 0 && len(o.Inventory.Problems) == 0:
		return notAnApplication(o.Path, "it holds no script, page, source map or package.json")
	}
	return nil
}

// application is Evidence that holds a graph, from any producer.
type application struct {
	*graph.Application
	Origin
	record *evidence.Record
}

// producers lists the operations whose result has a graph, and may have a semantic_graph.
func producers() []string {
	return []string{Analyze, "analyze_web_bundle", "project_managed_application_graph", "reconcile_javascript_runtime"}
}

// use reads the application that an argument supplies.
func use(ctx context.Context, call *define.Call, from evidence.Source) (*application, error) {
	record, err := call.Use(ctx, from, producers()...)
	if err != nil {
		return nil, err
	}
	tool.Report(ctx, "reading the application graph")
	call.Record.Subject, call.Record.Authority = record.Subject, record.Authority
	return decode(record)
}

func decode(record *evidence.Record) (*application, error) {
	var result struct {
		Origin
		Graph          *graph.Graph             `json:"graph"`
		Semantic       *graph.Semantic          `json:"semantic_graph"`
		Contradictions []artifact.Contradiction `json:"integrity_contradictions"`
	}
	if err := record.Decode(&result); err != nil {
		return nil, err
	}
	remedy := "Run " + record.Operation + " again, and pass its Evidence."
	if result.Graph == nil {
		return nil, tool.Errorf(tool.InvalidRequest, remedy, "%s holds no application graph", record.ID)
	}
	app, err := graph.Open(result.Graph, result.Semantic)
	if err != nil {
		return nil, tool.Errorf(tool.InvalidRequest, remedy, "the application graph in %s is broken: %.300v", record.ID, err)
	}
	app.Contradicted = map[string]bool{}
	for _, c := range result.Contradictions {
		app.Contradicted[strings.TrimPrefix(strings.ReplaceAll(c.Path, artifact.Separator, "/"), result.ApplicationRoot+"/")] = true
	}
	return &application{app, result.Origin, record}, nil
}

// module finds the one module that an argument names.
func (a *application) module(argument, name string) (*graph.Node, error) {
	found := a.FindModules(name)
	if len(found) == 1 {
		return found[0], nil
	}
	if len(found) == 0 {
		return nil, tool.BadArgument(argument, "The page view of the collection modules (inspect_analysis_view) lists them.", "the application has no module %.200q", name)
	}
	var choices []string
	for _, n := range found[:min(len(found), 8)] {
		choices = append(choices, tool.Shorten(n.Label(), 200)+" ("+n.ID+")")
	}
	return nil, tool.BadArgument(argument, "Give one of these, by path or node_id: "+strings.Join(choices, ", ")+".", "%d modules match %.200q", len(found), name)
}
