package mcpserver

import (
	"bytes"
	"encoding/base64"

	"rea/internal/catalog/define"
	"rea/internal/catalog/view"
	"rea/internal/evidence"
	"rea/internal/tool"
)

// envelopeBytes is kept back for JSON-RPC's own members.
const envelopeBytes = 1024

func (s *Server) budget() int { return s.config.MaxResponseBytes - envelopeBytes }

// wireSize is the most that JSON can take on the wire, where the SDK may write
// <, >, & and the line and paragraph separators as six-character escapes.
func wireSize(data []byte) int {
	count := func(text string) int { return bytes.Count(data, []byte(text)) }
	return len(data) + 5*(count("<")+count(">")+count("&")) + 3*(count("\u2028")+count("\u2029"))
}

// quotedSize is the same for JSON that is sent as text.
func quotedSize(data []byte) int {
	return wireSize(data) + bytes.Count(data, []byte(`"`)) + bytes.Count(data, []byte(`\`))
}

type overBudget struct {
	Operation      string         `json:"operation"`
	Resource       string         `json:"resource"`
	Reason         string         `json:"reason"`
	ReportedLimits reportedLimits `json:"reported_limits"`
}

type reportedLimits struct {
	MaxResponseBytes  int                 `json:"max_response_bytes"`
	ResponseBytes     int                 `json:"response_bytes"`
	EvidenceReference *evidence.Reference `json:"evidence_reference,omitzero"`
	Continuation      *continuation       `json:"continuation,omitzero"`
}

// continuation is a call that is ready to be made.
type continuation struct {
	Name      string               `json:"name"`
	Arguments define.ViewArguments `json:"arguments"`
}

// admit refuses a reply that the client could not receive. Its Evidence stays retained.
func (s *Server) admit(operation string, reply *define.Reply) error {
	size := wireSize(reply.JSON) + quotedSize(reply.JSON)
	for _, picture := range reply.Attachments {
		size += base64.StdEncoding.EncodedLen(len(picture.Data))
	}
	if size <= s.budget() {
		return nil
	}
	limits := reportedLimits{MaxResponseBytes: s.config.MaxResponseBytes, ResponseBytes: size}
	remedy := "Ask for less, with detail summary or a lower limit, or write everything to a file with export_evidence_bundle."
	if record := reply.Record; record != nil {
		first := view.Request{Kind: "summary"}
		if operation == "analyze_function" {
			first = view.Request{Kind: "native", Facet: "pseudocode", Limit: new(view.DefaultLimit)}
		}
		limits.EvidenceReference = new(evidence.Retained(record.ID))
		limits.Continuation = &continuation{view.Operation, define.ViewArguments{Source: evidence.SourceOf(record.ID), View: first}}
		remedy = "The Evidence is retained: read it in parts with inspect_analysis_view, starting with the continuation, or write it to a file with export_evidence_bundle."
	}
	refusal := tool.Errorf(tool.ResourceConstraint, remedy, "the result of %s needs %d bytes, and a response holds %d", operation, size, s.budget())
	return refusal.With(overBudget{operation, "transport", refusal.Message, limits})
}

// retainFailure keeps an error that is too large to send, and returns a short one that refers to it.
func (s *Server) retainFailure(operation string, failure *tool.Error, size int) *tool.Error {
	details := overBudget{operation, "transport", "the whole error is retained as Evidence", reportedLimits{MaxResponseBytes: s.config.MaxResponseBytes, ResponseBytes: size}}
	record := define.NewRecord(operation + ".error")
	err := record.Seal(struct{}{}, failure)
	if err == nil {
		_, err = s.session.Ledger.Add(&record)
	}
	if err != nil {
		details.Reason = "the whole error could not be retained: " + tool.Shorten(err.Error(), 500)
	} else {
		details.ReportedLimits.EvidenceReference = new(evidence.Retained(record.ID))
	}
	return tool.Errorf(failure.Code, tool.Shorten(failure.Remediation.Action, 2000)+" export_evidence_bundle writes the whole error to a file.",
		"%s", tool.Shorten(failure.Message, 2000)).With(details)
}
