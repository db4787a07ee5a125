package cli

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"rea/internal/catalog/workspace"
	"rea/internal/evidence"
	"rea/internal/tool"
)

func inspectBundleCommand() *cobra.Command {
	var filters workspace.Filters
	cmd := command(&cobra.Command{
		Use: "inspect-evidence-bundle FILE|REQUEST", Short: "Verify an Evidence bundle and list its records",
		Example: "  rea inspect-evidence-bundle evidence.json --operation analyze_function\n" +
			`  rea inspect-evidence-bundle '{"path":"evidence.json","detail":"summary"}' --json`,
		Args: cobra.ExactArgs(1),
	}, func(c *console, args []string) error {
		var request struct {
			workspace.ImportArguments
			workspace.BundleArguments
		}
		request.Path, request.Detail = args[0], c.flag("detail")
		if filters != (workspace.Filters{}) {
			request.Filters, request.Detail = &filters, "summary"
		}
		if strings.HasPrefix(strings.TrimSpace(args[0]), "{") {
			request.Path = ""
			if err := json.Unmarshal([]byte(args[0]), &request, json.RejectUnknownMembers(true)); err != nil {
				return tool.Errorf(tool.InvalidRequest, "Give path, and optionally detail and filters.", "the request cannot be read: %v", err)
			}
		}
		if _, err := c.call("import_evidence_bundle", request.ImportArguments); err != nil {
			return err
		}
		if c.format != "json" {
			request.Detail = "summary"
		}
		if request.Detail == "summary" && request.Limit == nil {
			request.Paging = everything(request.Offset)
		}
		return show(c, "get_evidence_bundle", request.BundleArguments, func(r workspace.BundleResult) { c.listRecords(r.BundleSummary) })
	})
	flags := cmd.Flags()
	flags.String("detail", "", "with --json: complete or summary (default complete)")
	flags.StringVar(&filters.Operation, "operation", "", "list only the records of this `TOOL`")
	flags.StringVar(&filters.EvidenceID, "id", "", "list only the record with this `ID`")
	flags.StringVar(&filters.TargetSHA256, "sha256", "", "list only the records about the file with this `DIGEST`")
	flags.StringVar(&filters.ProcedureAddress, "procedure", "", "list only the analyses of the function at `ADDRESS`")
	return cmd
}

// everything asks for all of a list from offset on.
func everything(offset int) tool.Paging { return tool.Paging{Offset: offset, Limit: new(1<<31 - 1)} }

func (c *console) listRecords(summary *workspace.BundleSummary) {
	c.table("", rowsOf(summary.Records, func(h evidence.Header) []span {
		row := []span{dim.text(h.EvidenceID), cyan.text(h.Operation), {}, {}}
		if h.Subject != nil {
			row[2] = plain.text(*h.Subject.Name)
		}
		if h.Dossier != nil {
			row[3] = plain.text(h.Dossier.ProcedureName)
		}
		return row
	}))
	c.line(green.text("verified: "), plain.of("%d records, %d listed, %d revisions of unknowns", summary.TotalRetainedRecords, len(summary.Records), summary.UnknownRevisions))
}
