package reconstruction

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"rea/internal/evidence"
	"rea/internal/tool"
)

// Plan is what the analyst adds to the Evidence. All of it is optional.
type Plan struct {
	Original       string     `json:"original_sha256,omitzero" doc:"Take obligations only from Evidence about this file. Default: all but what was compared as a reconstruction."`
	Reconstruction string     `json:"reconstruction_sha256,omitzero" doc:"Count only comparisons with this build, and so not those with earlier ones."`
	Reviewed       []Reviewed `json:"reviewed_obligations,omitzero" doc:"Changes to derived obligations, and new ones."`
	Manifest       Manifest   `json:"manifest,omitzero" doc:"Which comparisons check which obligations. Without a binding, every comparison whose left side is the obligation's source counts."`
}

// Reviewed amends an obligation, or with a new id and a statement adds one.
type Reviewed struct {
	ID         string   `json:"obligation_id" min:"1"`
	Statement  string   `json:"statement,omitzero"`
	Boundary   string   `json:"boundary_id,omitzero"`
	Required   *bool    `json:"required,omitzero"`
	Dimensions []string `json:"dimensions,omitzero" doc:"Such as screens in place of output."`
}

// Manifest ties obligations to Evidence.
type Manifest struct {
	Bindings       []Binding       `json:"bindings,omitzero"`
	Contradictions []Contradiction `json:"contradictions,omitzero"`
}

// Binding names a comparison that checks an obligation.
type Binding struct {
	Obligation string `json:"obligation_id" min:"1"`
	Comparison string `json:"comparison_evidence_id" min:"1"`
}

// Contradiction keeps an obligation from passing.
type Contradiction struct {
	Obligation string `json:"obligation_id" min:"1"`
	Reason     string `json:"reason" min:"1"`
}

// Ledger is what a rebuild must do, and how much of that is shown.
type Ledger struct {
	ID          string       `json:"ledger_id"`
	Status      string       `json:"status" enum:"ready,partial,failed,unknown"`
	Summary     Summary      `json:"summary"`
	Obligations []Obligation `json:"obligations"`
}

// Summary counts claims, or required obligations, by verdict.
type Summary struct {
	Total   int `json:"total"`
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Unknown int `json:"unknown"`
}

// Count adds a verdict.
func (s *Summary) Count(status string) {
	switch s.Total++; status {
	case Pass:
		s.Passed++
	case Fail:
		s.Failed++
	default:
		s.Unknown++
	}
}

func (s Summary) readiness() string {
	switch {
	case s.Failed > 0:
		return "failed"
	case s.Passed == 0:
		return "unknown"
	case s.Unknown > 0:
		return "partial"
	}
	return "ready"
}

// BuildLedger derives obligations from the judge's Evidence, and gives each its verdict.
func (j *Judge) BuildLedger(ctx context.Context, plan Plan) (*Ledger, error) {
	obligations, err := j.derive(ctx, plan)
	if err != nil {
		return nil, err
	}
	if obligations, err = plan.amend(obligations); err != nil {
		return nil, err
	}
	ledger := &Ledger{}
	for _, o := range obligations {
		o.Comparisons = j.bound(o, plan)
		o.Verdict = j.judge(o)
		for _, c := range plan.Manifest.Contradictions {
			if c.Obligation == o.ID && o.Status != Fail {
				o.Verdict = undecided("it is contradicted: %s", c.Reason)
			}
		}
		ledger.Obligations = append(ledger.Obligations, o)
	}
	ledger.Obligations = append(ledger.Obligations, j.questions()...)
	for _, o := range ledger.Obligations {
		if o.Required {
			ledger.Summary.Count(o.Status)
		}
	}
	digest, err := evidence.Hash(ledger.Obligations)
	ledger.ID, ledger.Status = "rol_"+digest, ledger.Summary.readiness()
	return ledger, err
}

func subjectOf(subject *evidence.Subject) string {
	return cmp.Or(subject, &evidence.Subject{}).Digest.SHA256
}

func (j *Judge) derive(ctx context.Context, plan Plan) (obligations []Obligation, _ error) {
	original, rebuilt := map[string]bool{}, map[string]bool{}
	for _, c := range j.comparisons {
		left, right := sidesOf(c.Record)
		original[left], rebuilt[right] = true, true
	}
	for header, err := range j.ledger.Headers() {
		if err != nil {
			return nil, err
		}
		id, subject := header.EvidenceID, subjectOf(header.Subject)
		ofRebuild := !original[id] && (rebuilt[id] || plan.Original == "" && plan.Reconstruction != "" && strings.EqualFold(subject, plan.Reconstruction))
		if ofRebuild || plan.Original != "" && !strings.EqualFold(subject, plan.Original) {
			continue
		}
		record, err := j.ledger.Get(id)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		obligations = append(obligations, obligationsOf(record)...)
	}
	return obligations, nil
}

func (p Plan) amend(obligations []Obligation) ([]Obligation, error) {
	index := func(id string) int {
		return slices.IndexFunc(obligations, func(o Obligation) bool { return o.ID == id })
	}
	for _, r := range p.Reviewed {
		i := index(r.ID)
		if i < 0 && r.Statement == "" {
			return nil, tool.BadArgument("reviewed_obligations", "Use an id from the ledger, or give a new obligation its statement.", "there is no obligation %.80q", r.ID)
		} else if i < 0 {
			i, obligations = len(obligations), append(obligations, Obligation{ID: r.ID, Boundary: "reviewed", Required: true, Probe: "compare_process_captures"})
		}
		o := &obligations[i]
		o.Statement, o.Boundary, o.Required = cmp.Or(r.Statement, o.Statement), cmp.Or(r.Boundary, o.Boundary), *cmp.Or(r.Required, &o.Required)
		replace(&o.Dimensions, r.Dimensions)
	}
	var named []string
	for _, b := range p.Manifest.Bindings {
		named = append(named, b.Obligation)
	}
	for _, c := range p.Manifest.Contradictions {
		named = append(named, c.Obligation)
	}
	for _, id := range named {
		if index(id) < 0 {
			return nil, tool.BadArgument("manifest", "Build the ledger without a manifest to see the ids.", "there is no obligation %.80q", id)
		}
	}
	return obligations, nil
}

// bound returns the comparisons that check an obligation.
func (j *Judge) bound(o Obligation, plan Plan) (ids []string) {
	for _, b := range plan.Manifest.Bindings {
		if b.Obligation == o.ID {
			ids = append(ids, b.Comparison)
		}
	}
	if ids != nil || o.Source == "" {
		return ids
	}
	for _, c := range j.comparisons {
		left, right := sidesOf(c.Record)
		if left != o.Source || right == left || c.Operation != o.Probe { // equal screenshots do not show equal requests
			continue
		}
		source, _ := j.ledger.Get(left) // a record that is missing has no subject
		rebuilt, _ := j.ledger.Get(right)
		if plan.Reconstruction != "" && (rebuilt == nil || !isOf(rebuilt, plan.Reconstruction)) || source != nil && rebuilt != nil && sameProgram(source, rebuilt) {
			continue
		}
		ids = append(ids, c.ID)
	}
	return ids
}

// programOf returns the digests of a record's subject and, for a capture, of the files that its arguments name.
func programOf(record *evidence.Record) []string {
	var capture struct {
		Manifest struct {
			Files []string `json:"argument_files_sha256"`
		} `json:"manifest"`
	}
	_ = record.Decode(&capture) // other records have no such files
	return append([]string{subjectOf(record.Subject)}, capture.Manifest.Files...)
}

func isOf(record *evidence.Record, digest string) bool {
	return slices.Contains(programOf(record), strings.ToLower(digest))
}

// sameProgram spots a second run of the original, which shows only that it is repeatable.
func sameProgram(a, b *evidence.Record) bool {
	if a.PredicateType == evidence.ProcessCapture {
		return slices.Equal(programOf(a), programOf(b))
	}
	return pageOf(a) != "" && pageOf(a) == pageOf(b) && launchOf(a) == launchOf(b)
}

// pageOf returns the address that a scenario began at or that was inspected, or "" for other records.
func pageOf(record *evidence.Record) string {
	result := tool.Members(record.Result)
	if steps := tool.Elements(result.Get("steps")); len(steps) > 0 {
		return tool.Members(steps[0]).Text("url")
	}
	return tool.Members(result.Get("target")).Text("url")
}

// launchOf tells apart Electron applications whose windows have the same address.
func launchOf(record *evidence.Record) [3]string {
	p := tool.Members(record.Parameters)
	return [3]string{p.Text("executable_path"), p.Text("application_path"), string(p.Get("args"))}
}

// judge passes an obligation only if every comparison that is bound to it does.
func (j *Judge) judge(o Obligation) Verdict {
	verdict := undecided("nothing has been compared with it")
	if o.Probe == "compare_web_captures" {
		verdict.Reason += " (a web capture names no build, so at the original's address, or with reconstruction_sha256, a comparison counts only in manifest.bindings)"
	}
	passed := false
	for i, id := range o.Comparisons {
		v := j.Verdict(id, o.Dimensions)
		if c, ok := j.comparison(id); ok && o.Boundary != "calls" && o.Source != "" && len(c.Links) > 0 && !slices.Contains(c.Links, o.Source) {
			v = undecided("%s does not compare the Evidence that this obligation comes from", id)
		}
		if passed = passed || v.Status == Pass; i == 0 || Worst(verdict.Status, v.Status) != verdict.Status {
			verdict = v
		}
	}
	if passed && verdict.Status != Pass {
		verdict.Reason += " (another comparison passes; reconstruction_sha256 or a binding says which build counts)"
	}
	return verdict
}

// questions makes each open question an obligation.
func (j *Judge) questions() (obligations []Obligation) {
	for _, u := range j.unknowns {
		if u.Status != Resolved {
			probe := append(u.Probes, Probe{Operation: "update_unknown"})[0].Operation
			obligations = append(obligations, Obligation{ID: u.ID, Boundary: u.Domain, Statement: u.Question, Required: true, Probe: probe, Verdict: undecided("the question is %s", u.Status)})
		}
	}
	return obligations
}

// Evaluation says whether one boundary of a rebuild is shown to match.
type Evaluation struct {
	Boundary string   `json:"boundary_id"`
	Status   string   `json:"status" enum:"ready,partial,failed,unknown"`
	Summary  Summary  `json:"summary"`
	Reasons  []string `json:"reasons"`
	Probes   []Probe  `json:"recommended_probes"`
	Evidence []string `json:"evidence_ids"`
}

// AllBoundaries selects every obligation.
const AllBoundaries = "all"

// Evaluate checks a ledger's passes again, against what is known now. An open
// question counts for its own boundary, or for each if its domain is none of them.
func (j *Judge) Evaluate(ledger *Ledger, boundary string) (*Evaluation, error) {
	obligations := slices.DeleteFunc(slices.Clone(ledger.Obligations), func(o Obligation) bool { return strings.HasPrefix(o.ID, "unk_") })
	boundaries := []string{AllBoundaries}
	for _, o := range obligations {
		if !slices.Contains(boundaries, o.Boundary) {
			boundaries = append(boundaries, o.Boundary)
		}
	}
	if !slices.Contains(boundaries, boundary) {
		return nil, tool.BadArgument("boundary_id", "Use one of: "+strings.Join(boundaries, ", ")+".", "the ledger has no boundary %.80q", boundary)
	}
	for _, o := range ledger.Obligations { // a question that this session has never seen is still open
		if _, known := find(j.ledger, o.ID); strings.HasPrefix(o.ID, "unk_") && !known {
			obligations = append(obligations, o)
		}
	}
	e := &Evaluation{Boundary: boundary}
	for _, o := range append(obligations, j.questions()...) {
		if !o.Required || boundary != AllBoundaries && o.Boundary != boundary && slices.Contains(boundaries[1:], o.Boundary) {
			continue
		}
		if o.Status == Pass {
			o.Verdict = j.judge(o)
		}
		if e.Summary.Count(o.Status); o.Status != Pass {
			e.Reasons = append(e.Reasons, fmt.Sprintf("%s (%s): %s", o.ID, o.Status, o.Reason))
			e.Probes = append(e.Probes, Probe{o.Probe, o.Statement})
		}
		e.Evidence = append(e.Evidence, o.Cited()...)
	}
	if slices.Sort(e.Evidence); e.Summary.Total == 0 {
		e.Reasons, e.Probes = []string{"nothing is required, so nothing is shown"}, []Probe{{"capture_process_scenario", "Record what the original does."}}
	}
	e.Evidence, e.Status = slices.Compact(e.Evidence), e.Summary.readiness()
	return e, nil
}

// Cited returns the ids of the Evidence that an obligation names.
func (o Obligation) Cited() []string {
	if o.Source == "" {
		return o.Comparisons
	}
	return append([]string{o.Source}, o.Comparisons...)
}
