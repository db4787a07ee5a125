package reconstruction

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rea/internal/capture/calls"
	"rea/internal/capture/process"
	"rea/internal/evidence"
	"rea/internal/tool"
)

// Obligation is one thing that a rebuild must do.
type Obligation struct {
	ID          string   `json:"obligation_id"`
	Boundary    string   `json:"boundary_id"`
	Statement   string   `json:"statement"`
	Required    bool     `json:"required"`
	Source      string   `json:"source_evidence_id,omitzero"`
	Dimensions  []string `json:"dimensions,omitzero"`
	Probe       string   `json:"recommended_probe" doc:"The tool that would check it."`
	Comparisons []string `json:"comparison_evidence_ids"`
	Verdict
}

// obligationsOf returns what one record says of the original. Behaviour that a
// user can see is required. How the original works inside is listed, but a
// rebuild is free to differ.
func obligationsOf(record *evidence.Record) []Obligation {
	name := "the original"
	if record.Subject != nil && record.Subject.Name != nil {
		name = *record.Subject.Name
	}
	one := func(boundary, probe string, required bool, format string, args ...any) []Obligation {
		return []Obligation{{Boundary: boundary, Probe: probe, Required: required, Statement: fmt.Sprintf(format, args...)}}
	}
	var found []Obligation
	switch parameters := tool.Members(record.Parameters); record.Operation {
	case "capture_process_scenario":
		found = processObligations(record)
	case "observe_native_calls":
		found = callObligations(record)
	case "capture_browser_scenario", "capture_electron_scenario":
		found = one("web", "compare_web_captures", true, "Gives all that was recorded of the page through %d actions, from %s.",
			len(tool.Elements(parameters.Get("actions"))), tool.Shorten(cmp.Or(pageOf(record), "the first window"), 200))
	case "inspect_web_page":
		found = one("web", "compare_web_captures", true, "Gives the same page as was inspected at %.200s.", pageOf(record))
	case "analyze_function":
		found = one("function", "compare_functions", false, "Has the code of %s in %s.", parameters.Text("procedure"), name)
	case "inspect_artifact":
		found = one("artifact", "compare_artifacts", false, "Ships the same files as %s.", name)
	case "analyze_javascript_application":
		found = one("javascript", "compare_application_versions", false, "Has the modules, channels and endpoints of %s.", name)
	}
	for i := range found {
		found[i].ID, found[i].Source = obligationID(record.ID, i), record.ID
	}
	return found
}

func obligationID(source string, i int) string {
	_, digits, _ := strings.Cut(source, "_")
	return fmt.Sprintf("obl_%.12s_%d", digits, i+1)
}

func processObligations(record *evidence.Record) []Obligation {
	var c process.Capture
	if record.Decode(&c) != nil {
		return []Obligation{{Boundary: "process", Probe: "capture_process_scenario", Required: true, Statement: "Behaves as in a capture that rea cannot read."}}
	}
	s := &c.Manifest.Scenario
	given := fmt.Sprintf("With the arguments %.200s and %d events, ", fmt.Sprintf("%q", s.Arguments), len(s.Events))
	var found []Obligation
	add := func(text string, dimensions ...string) {
		found = append(found, Obligation{Boundary: "process", Probe: "compare_process_captures", Required: true, Statement: given + text + ".", Dimensions: dimensions})
	}
	output := c.Output()
	add(fmt.Sprintf("prints %d bytes: %q", len(output), tool.Shorten(strings.ToValidUTF8(output, "?"), 160)), "output")
	add("ends so: "+c.Exit.String(), "exit", "processes")
	if c.Filesystem != nil {
		var effects []string
		for _, effect := range c.Effects {
			effects = append(effects, c.PathOf(effect)+" "+effect.Status)
		}
		add("leaves "+tool.Shorten(cmp.Or(strings.Join(effects, ", "), "the observed paths as they were"), 300), "filesystem")
	}
	return found
}

func callObligations(record *evidence.Record) (found []Obligation) {
	var o calls.Observation
	if record.Decode(&o) != nil {
		return nil
	}
	for _, watched := range o.Procedures {
		if i := slices.IndexFunc(o.Events, func(c calls.Call) bool { return c.Procedure == watched.Name }); i >= 0 {
			statement := fmt.Sprintf("Computes as %s does in %d calls, such as %s.", watched.Name, watched.Calls, tool.Shorten(o.Events[i].String(), 300))
			found = append(found, Obligation{Boundary: "calls", Probe: "compare_process_captures", Statement: statement})
		}
	}
	return found
}
