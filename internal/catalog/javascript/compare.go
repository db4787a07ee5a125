package javascript

import (
	"context"
	"slices"
	"strings"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/javascript"
	"rea/internal/javascript/compare"
	"rea/internal/javascript/graph"
	"rea/internal/javascript/source"
	"rea/internal/tool"
)

// Sides are the two applications of a comparison.
type Sides struct {
	Left  evidence.Source `json:"left" doc:"The older version: Evidence from analyze_javascript_application."`
	Right evidence.Source `json:"right" doc:"The newer version."`
}

func (s Sides) use(ctx context.Context, call *define.Call) (left, right *application, err error) {
	if left, err = use(ctx, call, s.Left); err == nil {
		right, err = use(ctx, call, s.Right)
	}
	return left, right, err
}

// Version identifies one side of a comparison.
type Version struct {
	EvidenceID string `json:"evidence_id"`
	GraphID    string `json:"graph_id"`
	RootSHA256 string `json:"root_artifact_sha256,omitempty"`
}

func (a *application) version() Version { return Version{a.record.ID, a.ID, a.RootSHA256} }

// VersionArguments are the arguments of compare_application_versions.
type VersionArguments struct {
	Sides
	LeftNative  []evidence.Source `json:"left_native_observations,omitzero" doc:"Evidence about the older version's add-ons, to be linked to those that changed."`
	RightNative []evidence.Source `json:"right_native_observations,omitzero" doc:"The same for the newer version."`
	define.Detail
}

// VersionComparison is the result of compare_application_versions.
type VersionComparison struct {
	compare.Versions
	Left  Version  `json:"left"`
	Right Version  `json:"right"`
	Links []string `json:"evidence_links"`
}

func compareVersions() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "compare_application_versions",
		Description: "Show what changed between two analysed versions of an application: channels, APIs, endpoints, window settings, packages, and the functions of each module. " +
			"Renamed variables, hashed file names and renumbered modules are no change.",
	}, func(ctx context.Context, call *define.Call, in VersionArguments) (*VersionComparison, error) {
		left, right, err := in.use(ctx, call)
		if err != nil {
			return nil, err
		}
		native, err := nativeObservations(ctx, call, slices.Concat(in.LeftNative, in.RightNative))
		if err != nil {
			return nil, err
		}
		versions, err := compare.Applications(ctx, left.Application, right.Application)
		if err != nil {
			return nil, err
		}
		for i := range versions.Items {
			if item := &versions.Items[i]; item.Kind == graph.Addon {
				item.NativeEvidence = slices.Concat(native[left.digest(item.Left)], native[right.digest(item.Right)])
			}
		}
		call.Limits(versions.Limitations...)
		return &VersionComparison{*versions, left.version(), right.version(), call.Record.Links}, nil
	})
}

func (a *application) digest(side *compare.Side) string {
	if side == nil {
		return ""
	}
	return a.Node(side.NodeID).Text("sha256")
}

// SourceArguments are the arguments of compare_source_to_bundle.
type SourceArguments struct {
	Reference   string          `json:"reference" min:"1" doc:"A folder of source code. Its node_modules is left out."`
	Application evidence.Source `json:"application" doc:"Evidence from analyze_javascript_application."`
	define.Detail
}

// SourceComparison is the result of compare_source_to_bundle.
type SourceComparison struct {
	compare.Origins
	Reference   Origin   `json:"reference"`
	Application Version  `json:"application"`
	Links       []string `json:"evidence_links"`
}

func compareSourceToBundle() *define.Tool {
	return define.Evidence(tool.Spec{
		Name:        "compare_source_to_bundle",
		Description: "Say of each file in a source folder whether an analysed application holds it unchanged, compiled, modified or not at all, and in which module.",
	}, func(ctx context.Context, call *define.Call, in SourceArguments) (*SourceComparison, error) {
		o, err := open(ctx, call, in.Reference, Policy{})
		if err != nil {
			return nil, err
		}
		defer o.Close()
		app, err := use(ctx, call, in.Application)
		if err != nil {
			return nil, err
		}
		o.tree.Files = slices.DeleteFunc(o.tree.Files, func(f source.File) bool { return graph.IsDependency(f.Path) })
		result, err := javascript.Analyze(ctx, o.tree, javascript.Options{Progress: tool.Counter(ctx)})
		if err != nil {
			return nil, explain(call, err)
		}
		reference, err := graph.Open(result.Graph, result.Semantic)
		if err != nil {
			return nil, err
		}
		origins, err := compare.SourceToBundle(ctx, reference, app.Application, func(name string) string {
			text, _, _ := o.tree.Read(name) // the analysis has reported a failure
			return source.TextDigest(text)
		})
		if err != nil {
			return nil, err
		}
		if len(origins.Items) == 0 {
			return nil, tool.BadArgument("reference", "Give the folder that holds the JavaScript or TypeScript sources.", "%s holds no script outside node_modules", o.Path)
		}
		call.Record.Confidence, call.Record.CallerInputPath = evidence.Inferred, nil
		call.Limits(origins.Limitations...)
		return &SourceComparison{*origins, Origin{o.Path, o.Format(), o.install.Root, o.Inventory.Manifest.RootSHA256}, app.version(), call.Record.Links}, nil
	})
}

// ShapeArguments are the arguments of compare_javascript_export_shapes.
type ShapeArguments struct {
	Sides
	LeftModule  string `json:"left_module_path" min:"1" doc:"A module's path, or its node_id."`
	LeftExport  string `json:"left_export_name" min:"1" doc:"An export's name; default for module.exports itself."`
	RightModule string `json:"right_module_path" min:"1" doc:"The module in the newer version."`
	RightExport string `json:"right_export_name" min:"1" doc:"The export in the newer version."`
}

// ExportSide is the export on one side.
type ExportSide struct {
	Version
	Module   string          `json:"module_path"`
	Export   string          `json:"export_name"`
	Type     string          `json:"type"`
	Location *graph.Location `json:"location"`
}

// ShapeComparison is the result of compare_javascript_export_shapes.
type ShapeComparison struct {
	compare.Shapes
	ID    string     `json:"comparison_id"`
	Left  ExportSide `json:"left"`
	Right ExportSide `json:"right"`
	Links []string   `json:"evidence_links"`
}

func compareExportShapes() *define.Tool {
	return define.Evidence(tool.Spec{
		Name:        "compare_javascript_export_shapes",
		Description: "Compare one export in two analysed applications, field by field: the objects that a function returns, the methods of a class, or the properties of an object.",
	}, func(ctx context.Context, call *define.Call, in ShapeArguments) (*ShapeComparison, error) {
		left, right, err := in.use(ctx, call)
		if err != nil {
			return nil, err
		}
		out := &ShapeComparison{ID: graph.ID("jse_", left.ID, right.ID, in.LeftModule, in.LeftExport, in.RightModule, in.RightExport), Links: call.Record.Links}
		before, err := left.export(&out.Left, "left", in.LeftModule, in.LeftExport)
		if err != nil {
			return nil, err
		}
		after, err := right.export(&out.Right, "right", in.RightModule, in.RightExport)
		if err != nil {
			return nil, err
		}
		out.Shapes = *compare.ExportShapes(before, after)
		call.Limits(out.Limitations...)
		return out, nil
	})
}

func (a *application) export(describe *ExportSide, side, module, name string) (graph.Export, error) {
	n, err := a.module(side+"_module_path", module)
	if err != nil {
		return graph.Export{}, err
	}
	code := a.CodeOf(n.ID)
	if code == nil {
		return graph.Export{}, tool.BadArgument(side+"_module_path", "Name a shipped module, or analyse the folder that recover_javascript_sources writes.", "the code of %s was not parsed", n.Label())
	}
	var names []string
	for _, e := range code.Exports {
		if names = append(names, e.Name); e.Name != name {
			continue
		}
		*describe = ExportSide{a.version(), n.Label(), name, e.Type, n.Location()}
		if e.Function != 0 {
			_, describe.Location = a.Describe(e.Function)
		}
		return e, nil
	}
	remedy := "It exports nothing. In a bundle, name one of the modules inside it."
	if names != nil {
		remedy = "Its exports are: " + tool.Shorten(strings.Join(names, ", "), 2000) + "."
	}
	return graph.Export{}, tool.BadArgument(side+"_export_name", remedy, "%s has no export %.200q", n.Label(), name)
}
