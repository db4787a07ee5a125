package browser

import (
	"context"

	"rea/internal/capture/browser"
	"rea/internal/capture/browser/compare"
	"rea/internal/catalog/define"
	"rea/internal/tool"
)

// Passive is one side of a comparison of inspections.
type Passive struct {
	Inspection *Supplied[browser.Inspection] `json:"inspection" doc:"From inspect_web_page."`
	WebMCP     *Supplied[browser.Tools]      `json:"webmcp,omitzero" doc:"From discover_webmcp_tools."`
}

// CompareArguments are the arguments of compare_web_captures: the first two, or the last three.
type CompareArguments struct {
	Before         *Passive                   `json:"before,omitzero" doc:"With after, and nothing else."`
	After          *Passive                   `json:"after,omitzero" doc:"With before."`
	BeforeScenario *Supplied[browser.Capture] `json:"before_scenario,omitzero" doc:"With after_scenario: from capture_browser_scenario or capture_electron_scenario."`
	AfterScenario  *Supplied[browser.Capture] `json:"after_scenario,omitzero" doc:"With before_scenario."`
	Normalization  *compare.Normalization     `json:"normalization,omitzero" doc:"For scenarios: text to replace on both sides, such as times."`
}

func compareCaptures() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "compare_web_captures",
		Description: "Compare two inspections of a page (before, after), or two scenario captures (before_scenario, after_scenario), and show the first difference. " +
			"Give exactly one of the two pairs. The start origins count as equal. What either side lacks is unknown, never unchanged. No browser is contacted.",
	}, func(ctx context.Context, call *define.Call, in CompareArguments) (result *compare.Comparison, err error) {
		switch {
		case in.Before != nil && in.After != nil && in == CompareArguments{Before: in.Before, After: in.After}:
			result, err = in.inspections(ctx, call)
		case in.BeforeScenario != nil && in.AfterScenario != nil && in.Before == nil && in.After == nil:
			result, err = in.scenarios(ctx, call)
		default:
			return nil, tool.BadArgument("before", "Give before and after; or before_scenario, after_scenario and any normalization.",
				"compare_web_captures takes exactly one whole pair, and nothing of the other")
		}
		call.Parameters = in
		return result, explain(call, err)
	})
}

func (in CompareArguments) scenarios(ctx context.Context, call *define.Call) (*compare.Comparison, error) {
	var captures [2]*browser.Capture
	for i, side := range []*Supplied[browser.Capture]{in.BeforeScenario, in.AfterScenario} {
		argument := [...]string{"before_scenario", "after_scenario"}[i]
		capture, err := side.read(ctx, call, argument, WebScenario, ElectronCapture)
		if err != nil {
			return nil, err
		}
		if err := compare.CheckCapture(capture); err != nil {
			return nil, malformed(argument, WebScenario, err.Error())
		}
		captures[i] = capture
		limitedBy(call, argument, capture.Completeness)
	}
	if captures[0].Browser != captures[1].Browser {
		call.Limit("the captures are from different browsers, which may draw and request differently")
	}
	var normalization compare.Normalization
	if in.Normalization != nil && len(in.Normalization.Rules) > 0 {
		normalization = *in.Normalization
		call.Limit("differences that the %d normalization rule(s) remove are not counted", len(normalization.Rules))
	}
	return compare.Scenarios(ctx, captures[0], captures[1], normalization)
}

func limitedBy(call *define.Call, argument string, completeness browser.Completeness) {
	for _, text := range completeness.Limitations() {
		call.Limit("%s: %s", argument, text)
	}
}

func (in CompareArguments) inspections(ctx context.Context, call *define.Call) (*compare.Comparison, error) {
	before, err := in.Before.read(ctx, call, "before")
	if err != nil {
		return nil, err
	}
	after, err := in.After.read(ctx, call, "after")
	if err != nil {
		return nil, err
	}
	// The tools come last, since the first two links of a comparison are its sides.
	if before.Tools, err = in.Before.tools(ctx, call, "before"); err != nil {
		return nil, err
	}
	if after.Tools, err = in.After.tools(ctx, call, "after"); err != nil {
		return nil, err
	}
	return compare.Inspections(before, after)
}

func (p *Passive) read(ctx context.Context, call *define.Call, argument string) (side compare.Passive, err error) {
	if p.Inspection == nil {
		return side, malformed(argument, Inspect, "inspection is null")
	}
	if side.Inspection, err = p.Inspection.read(ctx, call, argument+".inspection", Inspect); err != nil {
		return side, err
	}
	if err := compare.CheckCompleteness(side.Inspection.Completeness); err != nil {
		return side, malformed(argument+".inspection", Inspect, err.Error())
	}
	limitedBy(call, argument, side.Inspection.Completeness)
	return side, nil
}

func (p *Passive) tools(ctx context.Context, call *define.Call, argument string) (*browser.Tools, error) {
	if p.WebMCP == nil {
		return nil, nil
	}
	return p.WebMCP.read(ctx, call, argument+".webmcp", Discover)
}
