package workspace

import (
	"bytes"
	"context"
	"io"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/catalog/define"
	"rea/internal/catalog/view"
	"rea/internal/evidence"
	"rea/internal/files"
	"rea/internal/tool"
	"rea/internal/tool/schema"
)

// hopelessBundleBytes is the size past which a bundle that no response can hold is not built just to be measured.
const hopelessBundleBytes = 32 << 20

// BundleArguments are the arguments of get_evidence_bundle.
type BundleArguments struct {
	Detail  string   `json:"detail,omitzero" enum:"complete,summary" default:"complete" doc:"summary lists the records without their payloads."`
	Filters *Filters `json:"filters,omitzero" doc:"Exact matches, all of which must hold. Needs detail summary."`
	tool.Paging
}

// Filters select records.
type Filters struct {
	EvidenceID            string `json:"evidence_id,omitzero"`
	Operation             string `json:"operation,omitzero"`
	TargetSHA256          string `json:"target_sha256,omitzero"`
	AnalysisProfileDigest string `json:"analysis_profile_digest,omitzero"`
	ProcedureAddress      string `json:"procedure_address,omitzero"`
}

func (f Filters) match(h evidence.Header) bool {
	return (f.EvidenceID == "" || f.EvidenceID == h.EvidenceID) &&
		(f.Operation == "" || f.Operation == h.Operation) &&
		(f.TargetSHA256 == "" || h.Subject != nil && strings.EqualFold(f.TargetSHA256, h.Subject.Digest.SHA256)) &&
		(f.AnalysisProfileDigest == "" || h.ProfileDigest != nil && f.AnalysisProfileDigest == *h.ProfileDigest) &&
		(f.ProcedureAddress == "" || h.Dossier != nil && sameAddress(f.ProcedureAddress, h.Dossier.ProcedureAddress))
}

func sameAddress(a, b string) bool {
	x, okX := tool.ParseAddress(a)
	y, okY := tool.ParseAddress(b)
	return a == b || okX && okY && x == y
}

// BundleResult is a whole bundle, or its summary.
type BundleResult struct {
	Bundle jsontext.Value `json:",embed"`
	*BundleSummary
}

// BundleSummary lists records without their payloads.
type BundleSummary struct {
	Kind                 string            `json:"kind"`
	Filters              Filters           `json:"filters"`
	TotalRetainedRecords int               `json:"total_retained_records"`
	MatchingRecords      int               `json:"matching_records"`
	UnknownRevisions     int               `json:"unknown_revisions"`
	Records              []evidence.Header `json:"records"`
	NextOffset           *int              `json:"next_offset"`
}

// JSONSchema implements schema.Custom: the two forms have different records.
func (BundleResult) JSONSchema() *schema.Schema {
	whole := &schema.Schema{Type: "object"}
	for _, name := range []string{"artifacts", "captures", "environments", "providers", "records", "scenarios", "unknowns"} {
		whole.Properties = append(whole.Properties, schema.Property{Name: name, Required: true, Schema: &schema.Schema{Type: "array", Items: &schema.Schema{Type: "object"}}})
	}
	return &schema.Schema{AnyOf: []*schema.Schema{whole, schema.Of(reflect.TypeFor[BundleSummary]())}}
}

func getEvidenceBundle() *define.Tool {
	return define.Result(tool.Spec{
		Name: "get_evidence_bundle", Core: true,
		Description: "Return all retained Evidence as one bundle, or with detail summary list the records' ids and subjects. To keep a bundle, use export_evidence_bundle.",
	}, func(_ context.Context, call *define.Call, in BundleArguments) (BundleResult, error) {
		ledger := &call.Session.Ledger
		if in.Detail == "summary" || call.Compact && ledger.Bytes() > tool.DefaultPageBytes {
			summary, err := summarize(ledger, in)
			return BundleResult{BundleSummary: summary}, err
		}
		if in.Filters != nil || in.Paging != (tool.Paging{}) {
			return BundleResult{}, tool.BadArgument("detail", "Set detail to summary.", "a complete bundle cannot be filtered or paged")
		}
		if size, budget := ledger.Bytes(), int64(call.Client.ReplyBytes); budget > 0 && size > max(budget, hopelessBundleBytes) {
			return BundleResult{}, tool.Errorf(tool.ResourceConstraint, "Write it to a file with export_evidence_bundle, or set detail to summary.",
				"the retained Evidence has %d bytes, and a response holds %d", size, budget)
		}
		var bundle bytes.Buffer
		_, _, err := ledger.WriteBundle(&bundle)
		return BundleResult{Bundle: bundle.Bytes()}, err
	})
}

func summarize(ledger *evidence.Ledger, in BundleArguments) (*BundleSummary, error) {
	summary := &BundleSummary{Kind: "evidence-bundle-summary"}
	if in.Filters != nil {
		summary.Filters = *in.Filters
	}
	summary.TotalRetainedRecords, summary.UnknownRevisions = ledger.Len()
	var wanted []evidence.Header
	for header, err := range ledger.Headers() {
		if err != nil {
			return nil, err
		}
		if summary.Filters.match(header) {
			if in.Covers(summary.MatchingRecords) {
				wanted = append(wanted, header)
			}
			summary.MatchingRecords++
		}
	}
	page := tool.Paginate(in.Paging, summary.MatchingRecords, func(i int) evidence.Header { return wanted[i-in.Offset] })
	summary.Records, summary.NextOffset = page.Items, page.NextOffset
	return summary, nil
}

// ExportArguments are the arguments of export_evidence_bundle.
type ExportArguments struct {
	Path      string `json:"path" min:"1" example:"evidence.json" doc:"The file to write."`
	Overwrite bool   `json:"overwrite,omitzero" default:"false" doc:"Replace the file if it exists."`
}

// Exported is the result of export_evidence_bundle.
type Exported struct {
	Path     string `json:"path"`
	Bytes    int64  `json:"bytes"`
	Records  int    `json:"records"`
	Unknowns int    `json:"unknowns"`
}

func exportEvidenceBundle() *define.Tool {
	return define.Result(tool.Spec{
		Name: "export_evidence_bundle", Core: true,
		Description: "Write all retained Evidence to a file that anyone can verify and import. The file appears whole or not at all.",
		Effects:     tool.Effects{WritesFilesystem: true, MayDiscardData: true},
	}, func(ctx context.Context, call *define.Call, in ExportArguments) (out Exported, err error) {
		out.Path, out.Bytes, err = call.Session.Publish(ctx, in.Path, in.Overwrite, func(w io.Writer) (err error) {
			out.Records, out.Unknowns, err = call.Session.Ledger.WriteBundle(w)
			return err
		})
		return out, err
	})
}

// ImportArguments are the arguments of import_evidence_bundle.
type ImportArguments struct {
	Path string `json:"path" min:"1" example:"evidence.json" doc:"A file from export_evidence_bundle."`
}

// Imported is the result of import_evidence_bundle.
type Imported struct {
	Imported      int `json:"imported"`
	UnknownsAdded int `json:"unknowns_added"`
	Total         int `json:"total"`
}

func importEvidenceBundle() *define.Tool {
	return define.Result(tool.Spec{
		Name: "import_evidence_bundle", Core: true,
		Description: "Verify a bundle file and retain its Evidence. If any record or manifest was altered, nothing is imported.",
		Effects:     tool.Effects{MutatesSession: true},
	}, func(ctx context.Context, call *define.Call, in ImportArguments) (out Imported, err error) {
		path, err := files.Abs(in.Path)
		if err != nil {
			return out, err
		}
		bundle, err := evidence.ReadBundleFile(ctx, path)
		if err != nil {
			return out, err
		}
		defer bundle.Clear()
		out.Imported, out.UnknownsAdded, err = call.Session.Ledger.Merge(bundle)
		out.Total, _ = call.Session.Ledger.Len()
		return out, err
	})
}

func inspectAnalysisView() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: view.Operation, Core: true,
		Description: "Read a summary, one member, one row or a page of Evidence that already exists, without analysing again. Follow coverage.next_offset for more.",
	}, func(ctx context.Context, call *define.Call, in define.ViewArguments) (*view.Result, error) {
		parent, err := call.Use(ctx, in.Source)
		if err != nil {
			return nil, err
		}
		if whole := summarized(parent); call.Session.Ledger.Has(whole) {
			if parent, err = call.Use(ctx, evidence.SourceOf(whole)); err != nil {
				return nil, err
			}
		}
		return call.View(parent, in.View)
	})
}

// summarized returns the id of the record that a summary stands for, or "" for any other record.
func summarized(record *evidence.Record) string {
	if record.Operation != view.Operation {
		return ""
	}
	members := tool.Members(record.Result)
	if members.Text("kind") != "summary" {
		return ""
	}
	return members.Text("parent_evidence_id")
}
