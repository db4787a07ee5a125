package agent

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Unverified follows an id that an answer cites and the ledger lacks.
const Unverified = " (unverified: not found in the ledger)"

// Citation is an Evidence id in an answer. That it exists does not prove that it bears the claim out.
type Citation struct {
	EvidenceID string `json:"evidence_id"`
	Exists     bool   `json:"exists"`
	// Operation is the tool that made the record.
	Operation string `json:"operation,omitzero"`
}

// cite checks each id in text. It writes out one that was abbreviated, and marks one that does not exist.
func (a *Agent) cite(ctx context.Context, text string) (marked string, citations []Citation) {
	marked = markCitations(text, func(written string) (string, bool) {
		id, exists := a.complete(written)
		if !exists {
			id = written
		}
		if !slices.ContainsFunc(citations, func(c Citation) bool { return c.EvidenceID == id }) {
			citation := Citation{EvidenceID: id, Exists: exists}
			if record, err := a.record(ctx, id); err == nil {
				citation.Operation = record.Operation
			}
			citations = append(citations, citation)
		}
		return id, exists
	})
	return marked, citations
}

// citationPattern takes in a mark that the model has copied from an earlier answer.
var citationPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\[?)\b([eE][vV]\\?_([0-9a-zA-Z]+))\b(…|\.\.\.)?(` + regexp.QuoteMeta(Unverified) + `)?`)
})

func markCitations(text string, check func(written string) (id string, exists bool)) string {
	candidate := citationPattern()
	return candidate.ReplaceAllStringFunc(text, func(match string) string {
		parts := candidate.FindStringSubmatch(match)
		bracket, written, rest := parts[1], strings.Replace(parts[2], `\`, "", 1), strings.ToLower(parts[3])
		// ev_loop, ev_add and ev_sha256 may be a program's own names.
		hexadecimal := strings.Trim(rest, "0123456789abcdef") == ""
		if bracket == "" && len(rest) < 32 && (!hexadecimal || len(written) < minCited && !strings.ContainsAny(rest, "0123456789")) {
			return match
		}
		id, exists := check(written)
		if !exists {
			return bracket + written + parts[4] + Unverified
		}
		return bracket + id
	})
}
