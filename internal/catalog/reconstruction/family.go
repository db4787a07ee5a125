// Package reconstruction holds the tools that check a rebuild against Evidence.
package reconstruction

import (
	"context"
	"slices"

	"rea/internal/catalog/define"
	"rea/internal/reconstruction"
	"rea/internal/tool"
)

// Family returns the tools.
func Family() define.Family {
	return define.Family{Name: "reconstruction", Title: "Checking a reconstruction", Tools: []*define.Tool{
		recordUnknown(), updateUnknown(), listUnknowns(), compareBundles(), buildLedger(), evaluateCoverage(), verify(),
	}}
}

// RecordArguments are the arguments of record_unknown.
type RecordArguments struct {
	Question string `json:"question" min:"1" max:"4000" example:"What does the -x option do?" doc:"What is not known."`
	Domain   string `json:"domain,omitzero" default:"general" doc:"The part of the program. A boundary of the ledger, such as process, limits the question to that boundary."`
	reconstruction.Findings
}

func recordUnknown() *define.Tool {
	return define.Result(tool.Spec{
		Name: "record_unknown", Effects: tool.Effects{MutatesSession: true},
		Description: "Record an open question, so that it is kept in bundles and counts against a reconstruction until it is resolved.",
	}, func(_ context.Context, call *define.Call, in RecordArguments) (*reconstruction.Unknown, error) {
		return reconstruction.Record(&call.Session.Ledger, in.Question, in.Domain, in.Findings)
	})
}

// UpdateArguments are the arguments of update_unknown.
type UpdateArguments struct {
	ID       string `json:"unknown_id" min:"1" doc:"From record_unknown or list_unknowns."`
	Expected int    `json:"expected_revision" min:"1" example:"1" doc:"The revision that you last read."`
	Status   string `json:"status,omitzero" enum:"open,investigating,blocked,contradicted,resolved" doc:"The new status."`
	reconstruction.Findings
}

func updateUnknown() *define.Tool {
	return define.Result(tool.Spec{
		Name: "update_unknown", Effects: tool.Effects{MutatesSession: true},
		Description: "Add a revision to an open question, or resolve it. What is left out stays as it was, and earlier revisions are kept.",
	}, func(_ context.Context, call *define.Call, in UpdateArguments) (*reconstruction.Unknown, error) {
		return reconstruction.Update(&call.Session.Ledger, in.ID, in.Expected, in.Status, in.Findings)
	})
}

// ListArguments are the arguments of list_unknowns.
type ListArguments struct {
	Status   string `json:"status,omitzero" enum:"open,investigating,blocked,contradicted,resolved" doc:"Only those with this status."`
	Severity string `json:"severity,omitzero" enum:"low,medium,high,critical" doc:"Only those with this severity."`
	Domain   string `json:"domain,omitzero" doc:"Only those in this domain."`
	ID       string `json:"unknown_id,omitzero" doc:"List every revision of this one."`
	tool.Paging
}

func listUnknowns() *define.Tool {
	return define.Result(tool.Spec{
		Name: "list_unknowns", Description: "List the latest revision of each recorded question, or the history of one.",
	}, func(_ context.Context, call *define.Call, in ListArguments) (tool.Page[reconstruction.Unknown], error) {
		list := reconstruction.Latest
		if in.ID != "" {
			list = reconstruction.Revisions
		}
		differs := func(wanted, actual string) bool { return wanted != "" && wanted != actual }
		return tool.PageOf(in.Paging, slices.DeleteFunc(list(&call.Session.Ledger), func(u reconstruction.Unknown) bool {
			return differs(in.Status, u.Status) || differs(in.Severity, u.Severity) || differs(in.Domain, u.Domain) || differs(in.ID, u.ID)
		})), nil
	})
}
