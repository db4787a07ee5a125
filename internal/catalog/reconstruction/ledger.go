package reconstruction

import (
	"bytes"
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/files"
	"rea/internal/reconstruction"
	"rea/internal/tool"
	"rea/internal/tool/schema"
)

// Bundle is an argument that supplies a bundle: {"path":…}, or the bundle itself.
type Bundle struct {
	Members jsontext.Value `json:",embed"`
}

// BundleAt supplies the bundle in a file.
func BundleAt(path string) *Bundle {
	quoted, _ := tool.Marshal(path) // any string can be written
	return &Bundle{tool.Object{{Name: "path", Value: quoted}}.Value()}
}

// JSONSchema implements schema.Custom.
func (Bundle) JSONSchema() *schema.Schema {
	return &schema.Schema{
		Type: "object", Description: `Give {"path":…} for a file from export_evidence_bundle, or a whole bundle.`,
		Properties: []schema.Property{{Name: "path", Schema: &schema.Schema{Type: "string"}}}, Values: &schema.Schema{},
	}
}

// open verifies the bundle. The caller clears it.
func (b *Bundle) open(ctx context.Context, argument string) (*evidence.Ledger, error) {
	if path := tool.Members(b.Members).Text("path"); path != "" {
		path, err := files.Abs(path)
		if err != nil {
			return nil, err
		}
		return evidence.ReadBundleFile(ctx, path)
	}
	ledger := new(evidence.Ledger)
	err := ledger.ReadBundle(ctx, jsontext.NewDecoder(bytes.NewReader(b.Members)))
	if err == nil {
		return ledger, nil
	}
	if ledger.Clear(); tool.AsError(err).Code == tool.ExecutionFailure {
		err = tool.BadArgument(argument, b.JSONSchema().Description, "this is not a bundle: %.300v", err)
	}
	return nil, err
}

// brief is how a bundle is recorded among parameters: a whole one by its digest.
func (b *Bundle) brief() *Bundle {
	if b == nil || tool.Members(b.Members).Get("records") == nil {
		return b
	}
	digest, _ := evidence.Hash(b.Members) // it has been read as valid JSON
	return &Bundle{jsontext.Value(`{"sha256":"` + digest + `"}`)}
}

// CompareArguments are the arguments of compare_bundles.
type CompareArguments struct {
	Left  *Bundle `json:"left" example:"{\"path\":\"before.json\"}" doc:"The earlier bundle."`
	Right *Bundle `json:"right,omitzero" doc:"The later bundle. Default: this session's Evidence."`
	tool.Paging
}

// BundleComparison is the result of compare_bundles.
type BundleComparison struct {
	Status     string                  `json:"status" enum:"unchanged,changed,unknown"`
	Summary    reconstruction.Tally    `json:"summary"`
	Changes    []reconstruction.Change `json:"changes"`
	NextOffset *int                    `json:"next_offset"`
}

func compareBundles() *define.Tool {
	return define.Evidence(tool.Spec{
		Name:        "compare_bundles",
		Description: "Compare two Evidence bundles. Records that ask the same question are paired, whichever file they are about, and so are open questions.",
	}, func(ctx context.Context, call *define.Call, in CompareArguments) (*BundleComparison, error) {
		if in.Left == nil {
			return nil, tool.BadArgument("left", Bundle{}.JSONSchema().Description, "left is null")
		}
		left, err := in.Left.open(ctx, "left")
		if err != nil {
			return nil, err
		}
		defer left.Clear()
		right := &call.Session.Ledger
		if in.Right != nil {
			if right, err = in.Right.open(ctx, "right"); err != nil {
				return nil, err
			}
			defer right.Clear()
		}
		diff, err := reconstruction.CompareBundles(ctx, left, right)
		if err != nil {
			return nil, err
		}
		call.Record.Confidence, call.Parameters = evidence.Derived, CompareArguments{in.Left.brief(), in.Right.brief(), in.Paging}
		page := tool.PageOf(in.Paging, diff.Changes)
		return &BundleComparison{diff.Status(), diff.Tally, page.Items, page.NextOffset}, nil
	})
}

// LedgerArguments are the arguments of build_reconstruction_obligation_ledger.
type LedgerArguments struct {
	Bundle *Bundle `json:"evidence_bundle,omitzero" doc:"A bundle to import first. The ledger is built from all of the session's Evidence."`
	reconstruction.Plan
	define.Detail
}

const ledgerTool = "build_reconstruction_obligation_ledger"

func buildLedger() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: ledgerTool, Effects: tool.Effects{MutatesSession: true},
		Description: "List what the Evidence says a rebuild must do, and for each obligation whether a comparison shows that it does. {} uses the session's Evidence.",
	}, func(ctx context.Context, call *define.Call, in LedgerArguments) (*reconstruction.Ledger, error) {
		retained := &call.Session.Ledger
		if in.Bundle != nil {
			bundle, err := in.Bundle.open(ctx, "evidence_bundle")
			if err != nil {
				return nil, err
			}
			defer bundle.Clear()
			if _, _, err := retained.Merge(bundle); err != nil {
				return nil, err
			}
		}
		judge, err := reconstruction.NewJudge(ctx, retained)
		if err != nil {
			return nil, err
		}
		ledger, err := judge.BuildLedger(ctx, in.Plan)
		if err != nil {
			return nil, err
		}
		var cited []string
		for _, o := range ledger.Obligations {
			cited = append(cited, o.Cited()...)
		}
		slices.Sort(cited)
		call.Record.Links = slices.DeleteFunc(slices.Compact(cited), func(id string) bool { return !retained.Has(id) })
		call.Record.Confidence, call.Parameters = evidence.Derived, LedgerArguments{Bundle: in.Bundle.brief(), Plan: in.Plan}
		call.Limit("behaviour that was never observed makes no obligation")
		return ledger, ctx.Err()
	})
}

// EvaluateArguments are the arguments of evaluate_reconstruction_coverage.
type EvaluateArguments struct {
	Coverage *evidence.Source `json:"coverage,omitzero" doc:"Evidence from build_reconstruction_obligation_ledger. Default: a ledger of the session's Evidence."`
	Boundary string           `json:"boundary_id,omitzero" default:"all" doc:"A boundary_id of the ledger, such as process or web."`
}

func evaluateCoverage() *define.Tool {
	return define.Bare(tool.Spec{
		Name: "evaluate_reconstruction_coverage", Effects: tool.Effects{MutatesSession: true}, // it retains an inline ledger
		Description: "Say whether a reconstruction is ready: every required obligation passes and no question is open. If not, give the reasons and the next probes.",
	}, func(ctx context.Context, call *define.Call, in EvaluateArguments) (*reconstruction.Evaluation, error) {
		judge, err := reconstruction.NewJudge(ctx, &call.Session.Ledger)
		if err != nil {
			return nil, err
		}
		ledger := new(reconstruction.Ledger)
		if in.Coverage == nil {
			ledger, err = judge.BuildLedger(ctx, reconstruction.Plan{})
		} else {
			err = readLedger(ctx, call, *in.Coverage, ledger)
		}
		if err != nil {
			return nil, err
		}
		return judge.Evaluate(ledger, in.Boundary)
	})
}

func readLedger(ctx context.Context, call *define.Call, source evidence.Source, ledger *reconstruction.Ledger) error {
	record, err := call.Use(ctx, source, ledgerTool)
	if err == nil && record.Decode(ledger) != nil {
		return tool.BadArgument("coverage", "Build the ledger again with this rea.", "%s is not a ledger in rea's format", record.ID)
	}
	return err
}
