package reconstruction

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"rea/internal/evidence"
	"rea/internal/tool"
)

// The verdicts.
const (
	Pass      = "pass"
	Fail      = "fail"
	Undecided = "unknown"
)

// Verdict is what one comparison shows of one claim.
type Verdict struct {
	Status string `json:"status" enum:"pass,fail,unknown"`
	Reason string `json:"reason"`
}

// Worst returns the verdict on two claims together.
func Worst(a, b string) string {
	if a == Fail || b == Pass {
		return a
	}
	return b
}

// Judge gives verdicts in the light of all that a ledger holds.
type Judge struct {
	ledger      *evidence.Ledger
	unknowns    []Unknown
	comparisons []comparison
	flaws       map[string]string
}

type comparison struct {
	*evidence.Record
	reading
}

// NewJudge reads the ledger's comparisons and open questions.
func NewJudge(ctx context.Context, ledger *evidence.Ledger) (*Judge, error) {
	j := &Judge{ledger: ledger, unknowns: Latest(ledger), flaws: map[string]string{}}
	for header, err := range ledger.Headers() {
		if err != nil {
			return nil, err
		}
		if !IsComparison(header.Operation) {
			continue
		}
		record, err := ledger.Get(header.EvidenceID)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		j.comparisons = append(j.comparisons, comparison{record, read(record)})
	}
	return j, nil
}

func undecided(format string, args ...any) Verdict {
	return Verdict{Undecided, fmt.Sprintf(format, args...)}
}

func (j *Judge) comparison(id string) (comparison, bool) {
	i := slices.IndexFunc(j.comparisons, func(c comparison) bool { return c.ID == id })
	if i < 0 {
		return comparison{}, false
	}
	return j.comparisons[i], true
}

// Verdict says whether the comparison with this id shows no difference in these dimensions, or in any if none is given.
func (j *Judge) Verdict(id string, dimensions []string) Verdict {
	c, ok := j.comparison(id)
	switch {
	case id == "":
		return undecided("no comparison was given")
	case !ok && j.ledger.Has(id):
		return undecided("%s is not Evidence from a comparing tool", id)
	case !ok:
		return undecided("the comparison %.80s is missing; repeat it, or import its bundle", id)
	}
	if scenario, has := c.dimension("scenario"); has && scenario.status != unchanged {
		return undecided("the runs cannot be compared: %s", cmp.Or(scenario.detail, "their scenarios differ"))
	}
	switch found := c.about(dimensions); found.status {
	case changed:
		return Verdict{Fail, cmp.Or(found.detail, c.Operation+" found a difference")}
	case unknown:
		return undecided("%s could not tell: %s", c.Operation, cmp.Or(found.detail, "its Evidence is partial or contradicted"))
	}
	if doubt := cmp.Or(j.weakness(c), j.contradiction(c, dimensions)); doubt != "" {
		return undecided("%s", doubt)
	}
	return Verdict{Pass, c.Operation + " found no difference"}
}

// weakness says why a comparison that found no difference does not show that there is none.
func (j *Judge) weakness(c comparison) string {
	if c.Operation == "match_native_functions" {
		return "match_native_functions compares neither data nor code that was not decoded, so it can show a difference but not that there is none"
	}
	if c.Operation == "compare_process_captures" && len(c.Links) < 2 || c.ofOneWebRecord() {
		return "a capture was compared with itself"
	}
	for _, id := range append([]string{c.ID}, c.Links...) {
		flaw, known := j.flaws[id]
		if !known {
			if record, err := j.ledger.Get(id); err != nil {
				flaw = "is missing; import the bundle that holds it"
			} else {
				flaw = flawOf(record)
			}
			j.flaws[id] = flaw
		}
		if flaw != "" {
			return fmt.Sprintf("the claim rests on %s, which %s", id, flaw)
		}
	}
	return ""
}

// ofOneWebRecord reports whether both sides of a comparison of pages or pictures are the same Evidence.
func (c comparison) ofOneWebRecord() bool {
	if c.Operation == "compare_web_screenshots" {
		return len(c.Links) == 1 && c.Authority != evidence.AnalystInference
	}
	parameters := tool.Members(c.Parameters)
	side := func(name string) string {
		return string(parameters.Get(name+"_scenario")) + string(tool.Members(parameters.Get(name)).Get("inspection"))
	}
	return c.Operation == "compare_web_captures" && side("before") != "" && side("before") == side("after")
}

// contradiction finds an open question that doubts the Evidence, or a run of the very same programs that did differ.
func (j *Judge) contradiction(c comparison, dimensions []string) string {
	var explained []string
	for _, u := range j.unknowns {
		if u.Status == Resolved {
			explained = append(explained, u.Contradicting...)
			continue
		}
		doubted := u.Contradicting
		if u.Status == "contradicted" {
			doubted = slices.Concat(doubted, u.Supporting)
		}
		if slices.ContainsFunc(doubted, func(id string) bool { return id == c.ID || slices.Contains(c.Links, id) }) {
			return fmt.Sprintf("its Evidence is contradicted by the open question %s: %.200s", u.ID, u.Question)
		}
	}
	for _, other := range j.comparisons {
		if c.pairing != "" && other.pairing == c.pairing && other.about(dimensions).status == changed && !slices.Contains(explained, other.ID) {
			return fmt.Sprintf("it is contradicted by %s, where the same programs differed in the same scenario; if that is explained, resolve an unknown that lists it in contradicting_evidence_ids", other.ID)
		}
	}
	return ""
}
