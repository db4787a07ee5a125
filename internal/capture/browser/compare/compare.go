// Package compare finds the differences between two records of web pages. It
// works on the records alone. What either record lacks is unknown, never unchanged.
package compare

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"rea/internal/capture/browser"
	"rea/internal/capture/browser/devtools"
	"rea/internal/capture/browser/redact"
	"rea/internal/textdiff"
)

// The verdicts.
const (
	Unchanged = "unchanged"
	Changed   = "changed"
	Unknown   = "unknown"
)

const (
	maxDiffBytes   = 4 << 10
	maxDiffsBytes  = 16 << 10 // of all together
	maxDifferences = 40       // listed under all steps together
	maxLineBytes   = 400
)

// Dimension is the verdict on one facet, of one step if there are steps.
type Dimension struct {
	StepID string `json:"step_id,omitzero"`
	Name   string `json:"name"`
	Status string `json:"status" enum:"unchanged,changed,unknown"`
	Reason string `json:"reason,omitzero"`
	// Diff has lines that start with -, + or a space. A long one is cut.
	Diff string `json:"diff,omitzero"`
}

// StepVerdict sums up the dimensions of a step.
type StepVerdict struct {
	StepID string `json:"step_id"`
	Status string `json:"status" enum:"unchanged,changed,unknown"`
	// Differences are its dimensions that are changed or unknown.
	Differences []Dimension `json:"differences,omitempty"`
	// LeftOut counts those that are not listed, since earlier steps had so many.
	LeftOut int `json:"differences_left_out,omitzero"`
}

// Comparison is the verdict on two records.
type Comparison struct {
	OverallStatus   string        `json:"overall_status" enum:"unchanged,changed,unknown"`
	FirstDifference string        `json:"first_difference,omitzero"`
	Steps           []StepVerdict `json:"steps,omitzero"`
	// Dimensions has each name once. With steps it is the worst verdict, from the first step that has it.
	Dimensions []Dimension `json:"dimensions"`
}

// Rule replaces text that differs from run to run, on both sides.
type Rule struct {
	RuleID      string   `json:"rule_id,omitzero"`
	Match       string   `json:"match" min:"1"`
	Mode        string   `json:"mode,omitzero" enum:"literal,regex" doc:"Default literal. A regex is RE2, and is applied to each line."`
	Replacement string   `json:"replacement,omitzero"`
	Artifacts   []string `json:"artifacts,omitzero" enum:"url,dom,accessibility,storage,history,network,websockets,console,page-errors,dialogs,popups,downloads,frames,workers" doc:"Default all."`
}

// Normalization is the caller's rules.
type Normalization struct {
	Rules []Rule `json:"rules,omitzero" max:"100"`
}

type rule struct {
	pattern     *regexp.Regexp
	replacement string
	artifacts   []string
}

// side is one of the two records, as far as every dimension needs it.
type side struct {
	browser.Completeness
	rules []rule
}

// newSide adds to the rules those for what a browser makes up each time, and for the origin's host and port.
func newSide(completeness browser.Completeness, origin browser.Text, normalization Normalization) (side, error) {
	s := side{completeness, []rule{
		{pattern: regexp.MustCompile(`WebKitFormBoundary\w{16}`), replacement: "WebKitFormBoundary"},
		{pattern: regexp.MustCompile(`blob:[^\s"]*/[0-9a-f-]{36}`), replacement: "blob:<id>"},
	}}
	if _, host, _ := strings.Cut(string(origin), "://"); host != "" {
		s.rules = append(s.rules, rule{pattern: regexp.MustCompile(`//` + regexp.QuoteMeta(strings.ToValidUTF8(host, "")) + `\b`), replacement: "//<origin>"})
	}
	for i, r := range normalization.Rules {
		if r.Mode != "regex" {
			r.Match = regexp.QuoteMeta(r.Match)
		}
		pattern, err := regexp.Compile(r.Match)
		if err != nil {
			return s, devtools.Failf(devtools.BadRequest, "Correct the expression; the syntax is RE2.", "normalization.rules[%d]: %.200v", i, err)
		}
		s.rules = append(s.rules, rule{pattern, r.Replacement, r.Artifacts})
	}
	return s, nil
}

func (s side) normalize(facet string, lines []string) []string {
	out := make([]string, len(lines))
	for i, line := range lines {
		for _, r := range s.rules {
			if len(r.artifacts) == 0 || slices.Contains(r.artifacts, facet) {
				line = r.pattern.ReplaceAllLiteralString(line, r.replacement)
			}
		}
		out[i] = line
	}
	return out
}

// comparer gathers the dimensions.
type comparer struct {
	before, after side
	step          string
	dimensions    []Dimension
	shown         int
}

// view is a facet as lines. It is nil if the facet was not recorded.
type view *[]string

func (c *comparer) add(name, status, reason, diff string) {
	if len(diff) > maxDiffBytes {
		diff = diff[:strings.LastIndexByte(diff[:maxDiffBytes], '\n')+1] + textdiff.Gap + " more lines differ\n"
	}
	if c.shown += len(diff); c.shown > maxDiffsBytes && diff != "" {
		diff = textdiff.Gap + " left out, since there are so many differences\n"
	}
	c.dimensions = append(c.dimensions, Dimension{c.step, name, status, reason, diff})
}

func (c *comparer) lacks(facets ...string) bool {
	return slices.ContainsFunc(facets, func(facet string) bool { return c.before.Lacks(c.step, facet) || c.after.Lacks(c.step, facet) })
}

// inBoth reports whether both sides have a facet. If only one has, that is an unknown.
func (c *comparer) inBoth(name string, before, after bool) bool {
	if before != after {
		c.add(name, Unknown, "it is not in both records", "")
	}
	return before && after
}

func isEvents(name string) bool {
	return slices.Contains([]string{browser.Network, browser.WebSockets, browser.Console, browser.PageErrors, browser.Frames,
		browser.Workers, browser.Popups, browser.Downloads, browser.Dialogs}, name)
}

// lines compares a facet. Requests race each other, so their order does not count.
func (c *comparer) lines(name string, before, after view) {
	if !c.inBoth(name, before != nil, after != nil) {
		return
	}
	a, b := c.before.normalize(name, *before), c.after.normalize(name, *after)
	if name == browser.Network || name == browser.Workers || name == browser.FacetScripts {
		slices.Sort(a)
		slices.Sort(b)
	}
	diff := ""
	if !slices.Equal(a, b) {
		diff = textdiff.Unified(shortened(a, b), shortened(b, a))
	}
	c.judge(name, diff != "", "", diff)
}

func (c *comparer) judge(name string, differs bool, reason, diff string) {
	doubt := c.lacks(name) || isEvents(name) && c.lacks(browser.FacetEvents)
	switch {
	case differs && (!doubt || name == browser.FacetDOM && !c.lacks(browser.FacetAll)): // a DOM that lacks a part is exact in the rest
		c.add(name, Changed, reason, diff)
	case doubt:
		c.add(name, Unknown, "a record is partial here", diff)
	default:
		c.add(name, Unchanged, "", "")
	}
}

// shortened prepares lines for a diff. A long one is shown from near where it
// parts from its counterpart, or its difference could lie beyond the cut.
func shortened(lines, other []string) []textdiff.Line {
	out := make([]textdiff.Line, len(lines))
	for i, line := range lines {
		out[i] = textdiff.Line{Text: line, Key: line}
		if len(line) <= maxLineBytes {
			continue
		}
		same := 0
		for i < len(other) && same < min(len(line), len(other[i])) && line[same] == other[i][same] {
			same++
		}
		if same > maxLineBytes/2 && line != other[i] {
			line = strings.ToValidUTF8(line[:maxLineBytes/4]+"…"+line[same-maxLineBytes/4:], "")
		}
		out[i].Text = string(redact.Cut(line, maxLineBytes))
	}
	return out
}

func worst(dimensions []Dimension) string {
	for _, status := range []string{Changed, Unknown} {
		if slices.ContainsFunc(dimensions, func(d Dimension) bool { return d.Status == status }) {
			return status
		}
	}
	return Unchanged
}

func (c *comparer) result() *Comparison {
	if worst(c.dimensions) == Unchanged && len(c.before.Gaps)+len(c.after.Gaps) > 0 {
		c.step = ""
		c.add("completeness", Unknown, "a record is partial: "+slices.Concat(c.before.Gaps, c.after.Gaps)[0].String(), "")
	}
	result := &Comparison{OverallStatus: worst(c.dimensions), Dimensions: c.dimensions}
	if i := slices.IndexFunc(c.dimensions, func(d Dimension) bool { return d.Status == Changed }); i >= 0 {
		result.FirstDifference = c.dimensions[i].describe()
	}
	return result
}

// describe words a change by its first removed and its first added line.
func (d Dimension) describe() string {
	var removed, added string
	for line := range strings.Lines(d.Diff) {
		if text := strings.TrimSpace(line[1:]); line[0] == '-' {
			removed = cmp.Or(removed, text)
		} else if line[0] == '+' {
			added = cmp.Or(added, text)
		} else if removed+added != "" {
			break
		}
	}
	text := d.Name + ": " + cmp.Or(d.Reason, cmp.Or(removed, "nothing")+" became "+cmp.Or(added, "nothing"))
	if d.StepID != "" {
		return "step " + d.StepID + ", " + text
	}
	return text
}
