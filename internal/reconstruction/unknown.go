// Package reconstruction judges a rebuild by Evidence: the open questions, what
// the original obliges it to do, and whether comparisons show that it does.
// Evidence that is missing, partial or contradicted never counts as a pass.
package reconstruction

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"rea/internal/evidence"
	"rea/internal/tool"
)

// Unknown is one revision of an open question.
type Unknown struct {
	ID             string  `json:"unknown_id"`
	Revision       int     `json:"revision"`
	PreviousDigest *string `json:"previous_revision_digest"`
	Digest         string  `json:"revision_digest,omitzero"`
	Question       string  `json:"question"`
	Domain         string  `json:"domain"`
	Status         string  `json:"status"`
	Findings
}

// Findings are the parts of an unknown that a revision may change, besides its status.
type Findings struct {
	Severity      string      `json:"severity,omitzero" enum:"low,medium,high,critical" doc:"Default medium."`
	Supporting    []string    `json:"supporting_evidence_ids,omitzero" doc:"Retained Evidence that raises the question."`
	Contradicting []string    `json:"contradicting_evidence_ids,omitzero" doc:"Retained Evidence that is in doubt. No claim passes on it until this is resolved."`
	Probes        []Probe     `json:"recommended_probes,omitzero" doc:"What would answer it."`
	Resolution    *Resolution `json:"resolution,omitzero" doc:"Needed with the status resolved."`
}

// Probe is a call that would tell more.
type Probe struct {
	Operation string `json:"operation" min:"1"`
	Rationale string `json:"rationale,omitzero"`
}

// Resolution is why a question is closed.
type Resolution struct {
	Disposition string   `json:"disposition" enum:"verified,withdrawn,out-of-scope"`
	Rationale   string   `json:"rationale" min:"1"`
	Evidence    []string `json:"evidence_ids,omitzero" doc:"Needed for verified."`
}

// Resolved is the status of a question that is closed.
const Resolved = "resolved"

// Revisions returns every revision, by id and then in order. One from elsewhere that cannot be read counts as open.
func Revisions(ledger *evidence.Ledger) []Unknown {
	var all []Unknown
	for _, kept := range ledger.Unknowns() {
		var u Unknown
		if json.Unmarshal(kept.JSON, &u) != nil {
			u.Status = "open"
		}
		u.ID, u.Revision, u.Status = kept.ID, kept.Revision, cmp.Or(u.Status, "open")
		all = append(all, u)
	}
	return all
}

// Latest returns the newest revision of each unknown.
func Latest(ledger *evidence.Ledger) []Unknown {
	var latest []Unknown
	for _, u := range Revisions(ledger) {
		if n := len(latest); n > 0 && latest[n-1].ID == u.ID {
			latest = latest[:n-1]
		}
		latest = append(latest, u)
	}
	return latest
}

func find(ledger *evidence.Ledger, id string) (Unknown, bool) {
	latest := Latest(ledger)
	if i := slices.IndexFunc(latest, func(u Unknown) bool { return u.ID == id }); i >= 0 {
		return latest[i], true
	}
	return Unknown{}, false
}

// ConflictDetails are the details of revision_conflict.
type ConflictDetails struct {
	UnknownID string `json:"unknown_id"`
	Current   int    `json:"current_revision"`
}

// Record retains the first revision of a question. Recording the same again changes nothing.
func Record(ledger *evidence.Ledger, question, domain string, findings Findings) (*Unknown, error) {
	if question = strings.TrimSpace(question); question == "" {
		return nil, tool.BadArgument("question", "Say what is not known.", "the question is blank")
	}
	id, err := evidence.Hash([]string{domain, question})
	if err != nil {
		return nil, err
	}
	findings.Severity = cmp.Or(findings.Severity, "medium")
	u := &Unknown{ID: "unk_" + id, Revision: 1, Question: question, Domain: domain, Status: "open", Findings: findings}
	if err := u.seal(ledger); err != nil {
		return nil, err
	}
	if known, ok := find(ledger, u.ID); ok && known.Digest != u.Digest {
		return nil, tool.Errorf(tool.RevisionConflict, "Change it with update_unknown.", "this question is already recorded as %s, at revision %d", u.ID, known.Revision).
			With(ConflictDetails{u.ID, known.Revision})
	}
	return u, u.retain(ledger)
}

// Update retains the next revision. What the change leaves out stays as it was.
func Update(ledger *evidence.Ledger, id string, expected int, status string, change Findings) (*Unknown, error) {
	u, ok := find(ledger, id)
	if !ok {
		return nil, tool.BadArgument("unknown_id", "list_unknowns gives the ids. close_binary clears them; import a bundle to get them back.", "there is no unknown %.80q", id)
	}
	if u.Revision != expected {
		return nil, tool.Errorf(tool.RevisionConflict, "Read it with list_unknowns, and update from its latest revision.", "%s is at revision %d, not %d", id, u.Revision, expected).
			With(ConflictDetails{id, u.Revision})
	}
	if status == "" && change.Resolution != nil {
		status = Resolved
	}
	u.Revision, u.PreviousDigest = u.Revision+1, tool.Optional(u.Digest)
	if u.Status, u.Severity = cmp.Or(status, u.Status), cmp.Or(change.Severity, u.Severity); u.Status != Resolved || change.Resolution != nil {
		u.Resolution = change.Resolution
	}
	replace(&u.Supporting, change.Supporting)
	replace(&u.Contradicting, change.Contradicting)
	replace(&u.Probes, change.Probes)
	if err := u.seal(ledger); err != nil {
		return nil, err
	}
	return &u, u.retain(ledger)
}

func replace[T any](list *[]T, given []T) {
	if given != nil {
		*list = given
	}
}

// seal checks the revision and gives it its digest.
func (u *Unknown) seal(ledger *evidence.Ledger) (err error) {
	resolution := cmp.Or(u.Resolution, &Resolution{})
	switch {
	case (u.Status == Resolved) != (u.Resolution != nil):
		return tool.BadArgument("resolution", "Give a resolution with the status resolved, and only then.", "the status is %s", u.Status)
	case resolution.Disposition == "verified" && len(resolution.Evidence) == 0:
		return tool.BadArgument("resolution", "Add evidence_ids, or withdraw the question.", "a verified answer needs Evidence")
	case u.Status == "contradicted" && len(u.Contradicting) == 0:
		return tool.BadArgument("contradicting_evidence_ids", "Name the Evidence that is in doubt.", "a contradiction needs Evidence")
	}
	for _, id := range slices.Concat(u.Supporting, u.Contradicting, resolution.Evidence) {
		record, err := ledger.Get(id)
		if err != nil {
			return err
		}
		if resolution.Disposition != "verified" || !slices.Contains(resolution.Evidence, id) {
			continue
		}
		if flaw := flawOf(record); flaw != "" {
			return tool.BadArgument("resolution", "Cite complete Evidence, or leave the question open.", "%s cannot verify an answer: it %s", id, flaw)
		}
	}
	u.Digest = ""
	u.Digest, err = evidence.Hash(u)
	return err
}

func (u *Unknown) retain(ledger *evidence.Ledger) error {
	data, err := evidence.Canonical(u)
	if err != nil {
		return err
	}
	return ledger.AddUnknown(evidence.Unknown{ID: u.ID, Revision: u.Revision, JSON: data})
}
