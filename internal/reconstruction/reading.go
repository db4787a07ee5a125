package reconstruction

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/capture/process"
	"rea/internal/evidence"
	"rea/internal/tool"
)

// The statuses of a comparison.
const (
	unchanged = process.Unchanged
	changed   = process.Changed
	unknown   = process.Unknown
)

// IsComparison reports whether an operation compares two things.
func IsComparison(operation string) bool {
	return strings.HasPrefix(operation, "compare_") || operation == "match_native_functions"
}

// reading is what any comparing tool's result says, in one form.
type reading struct {
	aspect
	dimensions []aspect
	pairing    string
}

type aspect struct{ name, status, detail string }

func plainStatus(status string) string {
	if status == unchanged || status == changed {
		return status
	}
	return unknown
}

func read(record *evidence.Record) reading {
	result := tool.Members(record.Result)
	r := reading{pairing: result.Text("pairing")}
	r.status, r.detail = cmp.Or(result.Text("status"), result.Text("overall_status")), describe(result.Get("first_difference"))
	if counted, detail := tally(tool.Members(result.Get("summary"))); r.status == "" || r.status == unchanged && counted != "" {
		r.status, r.detail = counted, cmp.Or(r.detail, detail)
	} else if r.detail == "" {
		r.detail = detail
	}
	r.status = plainStatus(r.status)
	add := func(name string, d tool.Object) {
		r.dimensions = append(r.dimensions, aspect{name, plainStatus(d.Text("status")), cmp.Or(describe(d.Get("difference")), d.Text("reason"))})
	}
	for _, element := range tool.Elements(result.Get("dimensions")) {
		d := tool.Members(element)
		add(cmp.Or(d.Text("dimension"), d.Text("name")), d)
	}
	for _, member := range tool.Members(result.Get("dimensions")) { // the original's are keyed by name
		add(member.Name, tool.Members(member.Value))
	}
	return r
}

// tally judges by the counts in a summary. It gives no status if there are none.
func tally(summary tool.Object) (status, detail string) {
	sum := func(names ...string) (total int) {
		for _, name := range names {
			if n, _ := strconv.Atoi(string(summary.Get(name))); n > 0 {
				total, detail = total+n, strings.TrimPrefix(fmt.Sprintf("%s, %d %s", detail, n, name), ", ")
			}
		}
		return total
	}
	differing, doubtful := sum("changed", "modified", "added", "removed"), sum("unknown", "contradiction", "ambiguous", "present")
	switch {
	case differing > 0:
		return changed, detail
	case doubtful > 0:
		return unknown, detail
	case sum("unchanged") > 0:
		return unchanged, ""
	}
	return "", ""
}

// describe words a first difference, which is a sentence or a process.Difference.
func describe(value jsontext.Value) string {
	var text string
	var d process.Difference
	if json.Unmarshal(value, &text) == nil || json.Unmarshal(value, &d) != nil || d.Where == "" {
		return text
	}
	side := func(s *string) string {
		if s == nil {
			return "nothing"
		}
		return strconv.Quote(*s)
	}
	return fmt.Sprintf("%s differs at %s: the original has %s, the reconstruction %s", d.Dimension, d.Where, side(d.Left), side(d.Right))
}

// flawOf says why a record cannot support a pass, as the rest of a sentence that starts "it", or is "".
func flawOf(record *evidence.Record) string {
	result := tool.Members(record.Result)
	partial := func(name string) bool {
		status := tool.Members(result.Get(name)).Text("status")
		return status != "" && status != "complete"
	}
	contradictions, _ := strconv.Atoi(string(tool.Members(result.Get("summary")).Get("contradiction")))
	// A function's callers are never all known, and no comparison looks at them. Its own code must be.
	decoded := record.Operation == "analyze_function" && tool.Members(result.Get("completeness")).Text("status") == "complete"
	related := record.Coverage == nil || record.Coverage.Status == "complete" || decoded
	switch {
	case record.Authority == evidence.AnalystInference || record.Confidence == evidence.Inferred && !IsComparison(record.Operation):
		return "is an inference"
	case contradictions > 0 || len(tool.Elements(result.Get("integrity_contradictions")))+len(tool.Elements(result.Get("contradictions"))) > 0:
		return "holds an integrity contradiction"
	case partial("coverage") || partial("completeness") || string(result.Get("truncated")) == "true" || !related:
		return "is partial"
	}
	return ""
}

// sidesOf returns the ids of what a comparison compared, where it links to both.
func sidesOf(comparison *evidence.Record) (left, right string) {
	if len(comparison.Links) == 0 {
		return "", ""
	}
	return comparison.Links[0], comparison.Links[min(1, len(comparison.Links)-1)]
}

func (r reading) dimension(name string) (aspect, bool) {
	i := slices.IndexFunc(r.dimensions, func(a aspect) bool { return a.name == name })
	if i < 0 {
		return aspect{}, false
	}
	return r.dimensions[i], true
}

// about narrows a comparison to some dimensions. A change outweighs a doubt.
func (r reading) about(names []string) aspect {
	if len(names) == 0 {
		if r.status == unchanged && len(r.dimensions) == 0 || r.status != unchanged && r.detail != "" {
			return r.aspect
		}
		for _, d := range r.dimensions {
			names = append(names, d.name)
		}
		if narrowed := r.within(names); r.status == unchanged || narrowed.status == r.status {
			return narrowed
		}
		return r.aspect
	}
	return r.within(names)
}

func (r reading) within(names []string) aspect {
	worst := aspect{status: unchanged}
	for _, name := range names {
		d, ok := r.dimension(name)
		if !ok {
			var known []string
			for _, d := range r.dimensions {
				known = append(known, d.name)
			}
			d = aspect{name, unknown, fmt.Sprintf("the comparison has no dimension %.80q (it has: %s)", name, cmp.Or(strings.Join(known, ", "), "none"))}
		}
		if d.status == changed && worst.status != changed || d.status == unknown && worst.status == unchanged {
			worst = aspect{name, d.status, cmp.Or(d.detail, name+" is "+d.status)}
		}
	}
	return worst
}
