package reconstruction

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"rea/internal/capture/browser"
	"rea/internal/capture/browser/compare"
	"rea/internal/capture/process"
	"rea/internal/evidence"
	"rea/internal/tool"
)

// Change is a question that two bundles answer differently, or that only one answers.
type Change struct {
	Status    string `json:"status" enum:"changed,added,removed,unknown"`
	Operation string `json:"operation" doc:"The tool, or unknown for an open question."`
	Left      string `json:"left_id,omitzero"`
	Right     string `json:"right_id,omitzero"`
	Detail    string `json:"detail,omitzero"`
}

// Tally counts the pairs of two bundles.
type Tally struct {
	Unchanged int `json:"unchanged"`
	Changed   int `json:"changed"`
	Added     int `json:"added"`
	Removed   int `json:"removed"`
	Unknown   int `json:"unknown"`
}

// BundleDiff is how two bundles differ.
type BundleDiff struct {
	Tally   Tally
	Changes []Change
}

// Status is unknown for two empty bundles, which show nothing.
func (d *BundleDiff) Status() string {
	switch t := d.Tally; {
	case t.Changed+t.Added+t.Removed > 0:
		return changed
	case t.Unknown > 0 || t.Unchanged == 0:
		return unknown
	}
	return unchanged
}

func (d *BundleDiff) add(c Change) {
	t := &d.Tally
	*map[string]*int{unchanged: &t.Unchanged, changed: &t.Changed, "added": &t.Added, "removed": &t.Removed, unknown: &t.Unknown}[c.Status]++
	if c.Status != unchanged {
		d.Changes = append(d.Changes, c)
	}
}

// CompareBundles pairs records that ask the same question, of whichever file, and compares their answers.
func CompareBundles(ctx context.Context, left, right *evidence.Ledger) (*BundleDiff, error) {
	ledgers, groups := [2]*evidence.Ledger{left, right}, map[string][2][]evidence.Header{}
	for side, ledger := range ledgers {
		for header, err := range ledger.Headers() {
			if err != nil {
				return nil, err
			}
			record, err := ledger.Get(header.EvidenceID)
			if err = cmp.Or(ctx.Err(), err); err != nil {
				return nil, err
			}
			key := questionOf(record)
			group := groups[key]
			group[side] = append(group[side], header)
			groups[key] = group
		}
	}
	diff := &BundleDiff{}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		for _, pair := range pairUp(groups[key][0], groups[key][1]) {
			if err := cmp.Or(ctx.Err(), diff.compare(ctx, ledgers, pair)); err != nil {
				return nil, err
			}
		}
	}
	diff.compareUnknowns(left, right)
	return diff, nil
}

func questionOf(record *evidence.Record) string {
	var capture process.Capture
	if record.Operation == "capture_process_scenario" && record.Decode(&capture) == nil {
		return record.Operation + " " + capture.ScenarioDigest()
	}
	parameters := slices.DeleteFunc(tool.Members(record.Parameters), func(m tool.Member) bool {
		if isWebScenario(record) { // these name the program
			return slices.Contains([]string{"start_url", "browser", "executable_path", "application_path", "application_root"}, m.Name)
		}
		return record.Subject != nil && (m.Name == "path" || m.Name == "input_path") // these name the subject
	})
	return record.Operation + " " + string(parameters.Value())
}

func isWebScenario(record *evidence.Record) bool {
	return record.Operation == "capture_browser_scenario" || record.Operation == "capture_electron_scenario"
}

// pairUp pairs the same records, then those about the same file, then a last one on each side. Others stand alone.
func pairUp(left, right []evidence.Header) (pairs [][2]string) {
	for _, alike := range []func(l, r evidence.Header) bool{
		func(l, r evidence.Header) bool { return l.EvidenceID == r.EvidenceID },
		func(l, r evidence.Header) bool { return subjectOf(l.Subject) == subjectOf(r.Subject) },
		func(_, _ evidence.Header) bool { return len(left) == 1 && len(right) == 1 },
	} {
		left = slices.DeleteFunc(left, func(l evidence.Header) bool {
			i := slices.IndexFunc(right, func(r evidence.Header) bool { return alike(l, r) })
			if i >= 0 {
				pairs, right = append(pairs, [2]string{l.EvidenceID, right[i].EvidenceID}), slices.Concat(right[:i], right[i+1:])
			}
			return i >= 0
		})
	}
	for _, l := range left {
		pairs = append(pairs, [2]string{l.EvidenceID, ""})
	}
	for _, r := range right {
		pairs = append(pairs, [2]string{"", r.EvidenceID})
	}
	return pairs
}

func (d *BundleDiff) compare(ctx context.Context, ledgers [2]*evidence.Ledger, pair [2]string) (err error) {
	var records [2]*evidence.Record
	change := Change{Left: pair[0], Right: pair[1]}
	for side, id := range pair {
		if id == "" {
			change.Status = []string{"added", "removed"}[side]
			continue
		}
		if records[side], err = ledgers[side].Get(id); err != nil {
			return err
		}
		change.Operation = records[side].Operation
	}
	if change.Status == "" {
		change.Status, change.Detail = compareAnswers(ctx, records[0], records[1])
	}
	d.add(change)
	return nil
}

func compareAnswers(ctx context.Context, left, right *evidence.Record) (status, detail string) {
	var before, after browser.Capture
	if isWebScenario(left) && left.Decode(&before) == nil && right.Decode(&after) == nil && cmp.Or(compare.CheckCapture(&before), compare.CheckCapture(&after)) == nil {
		comparison, err := compare.Scenarios(ctx, &before, &after, compare.Normalization{})
		if err != nil {
			return unknown, err.Error()
		}
		return comparison.OverallStatus, comparison.FirstDifference
	}
	var l, r process.Capture
	if left.Operation == "capture_process_scenario" && left.Decode(&l) == nil && right.Decode(&r) == nil {
		comparison, err := process.Compare(&l, &r, process.Options{})
		if err != nil {
			return unknown, err.Error()
		}
		difference, _ := tool.Marshal(comparison.FirstDifference) // without it there is only no detail
		return comparison.Status, describe(difference)
	}
	if !bytes.Equal(left.Result, right.Result) {
		theirs := tool.Members(right.Result)
		for _, m := range tool.Members(left.Result) {
			if !bytes.Equal(m.Value, theirs.Get(m.Name)) {
				return changed, "the results first differ in " + m.Name
			}
		}
		return changed, "the results differ"
	}
	if flaw := cmp.Or(flawOf(left), flawOf(right)); flaw != "" {
		return unknown, "the results are equal, but one " + flaw
	}
	return unchanged, ""
}

func (d *BundleDiff) compareUnknowns(left, right *evidence.Ledger) {
	theirs := Latest(right)
	for _, l := range Latest(left) {
		change := Change{Status: "removed", Operation: "unknown", Left: l.ID, Detail: l.Question}
		if i := slices.IndexFunc(theirs, func(r Unknown) bool { return r.ID == l.ID }); i >= 0 {
			r := theirs[i]
			change.Status, change.Right, theirs = unchanged, r.ID, slices.Delete(theirs, i, i+1)
			if l.Revision != r.Revision || l.Digest != r.Digest || l.Status != r.Status {
				change.Status, change.Detail = changed, l.Status+", then "+r.Status+": "+l.Question
			} else if l.Status != Resolved && len(l.Contradicting) > 0 {
				change.Status, change.Detail = unknown, "both hold an open contradiction: "+l.Question
			}
		}
		d.add(change)
	}
	for _, r := range theirs {
		d.add(Change{Status: "added", Operation: "unknown", Right: r.ID, Detail: r.Question})
	}
}
