//go:build linux

package browser_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"rea/internal/capture/browser"
	"rea/test/browser/rig"
	"rea/test/mcptest"
)

func TestNavigationPointerAndSockets(t *testing.T) {
	site, greeted := newSite(t, 1), args{"action": "wait_for", "selector": "#greeted"}
	reply := mcptest.Start(t, newBench(t).Env()...).Call("capture_browser_scenario", patient(args{
		"start_url": args{"url": site.URL + "/live.html"}, "capture": args{"after_each_step": []string{"dom"}},
		"actions": []args{
			greeted, {"action": "hover", "selector": "#tip"}, {"action": "uncheck", "selector": "#news"}, {"action": "uncheck", "selector": "#news"},
			{"action": "reload"}, greeted, {"action": "goto", "destination": args{"url": site.URL + "/help.html"}, "wait_until": "load"},
		},
	}))
	capture := decode[browser.Capture](reply)
	if capture.Completeness.Status != "complete" {
		t.Fatal(capture.Completeness)
	}
	var checked []bool
	for _, step := range capture.Steps[2:5] {
		checked = append(checked, strings.Contains(string(step.DOM.Outline), ".checked"))
	}
	if !slices.Equal(checked, []bool{true, false, false}) {
		t.Errorf("before uncheck and after each, the box is checked: %v", checked)
	}
	contains(t, string(capture.Steps[2].DOM.Outline), `"Hovered"`, `"Load 1"`)
	contains(t, string(capture.Steps[5].DOM.Outline), `"Tip"`, `"Load 2"`)
	contains(t, string(capture.Steps[7].DOM.Outline), `"Ask"`)
	contains(t, capture.Events, `"type":"opened"`, `{\"sid\":\"[cookie]\"}`, `{\"hello\":\"wörld\"}`, "[3 binary bytes")
	if strings.Contains(string(reply.JSON), rig.SessionCookie) {
		t.Error("the cookie of a WebSocket is recorded")
	}
}

func TestAWebRebuildIsVerifiedAtTheTerminal(t *testing.T) {
	original, bench := newSite(t, 12), newBench(t)
	rea := func(words ...string) string {
		out, _ := bench.Command(t.Context(), words...).CombinedOutput() // a verdict other than pass exits with 1
		return string(out)
	}
	inCase := func(words ...string) string { return rea(append(words, "--bundle", "case.json")...) }
	capture := func(name string, site *rig.Site, customer string) {
		request := patient(args{"start_url": args{"url": site.URL}, "actions": []args{{"action": "fill", "selector": "#name", "value": args{"value": customer}}}})
		if name == "again" {
			request["settle_ms"] = 101 // or a run of the same duration would be the same Evidence
		}
		contains(t, rea("capture-browser-scenario", string(must(json.Marshal(request))), "--save", name+".json", "--bundle", name+"-case.json"), "completed")
	}
	verify := func(tool, right string) string {
		inCase(tool, "original.json", right+".json", "--save", "comparison.json")
		return inCase("verify-reconstruction", "comparison.json")
	}
	capture("original", original, "Ada")
	capture("again", original, "Ada")
	capture("rebuilt", newSite(t, 12), "Ada")
	capture("other", newSite(t, 12), "Bob")

	contains(t, verify("compare-web-captures", "original"), "compared with itself")
	contains(t, verify("compare-web-screenshots", "original"), "compared with itself")
	contains(t, verify("compare-web-captures", "again"), "pass: 1 passed")
	contains(t, verify("compare-web-screenshots", "rebuilt"), "pass: 1 passed")
	// Neither a second run of the original nor equal pictures meet the obligation.
	contains(t, inCase("obligations"), "from "+original.URL, "unknown: 0 passed, 0 failed, 1 unknown")
	contains(t, verify("compare-web-captures", "rebuilt"), "pass: 1 passed")
	contains(t, inCase("evaluate-reconstruction-coverage", "--boundary", "web"), "ready: 1 passed")
	contains(t, verify("compare-web-captures", "other"), "different scenarios")
	contains(t, rea("compare-bundles", "original-case.json", "rebuilt-case.json"), "unchanged: 1 unchanged")

	id := strings.Fields(inCase("record-unknown", "Is the name escaped?"))[0]
	contains(t, inCase("update-unknown", id, "1", "--resolve", "withdrawn", "--why", "It is only text."), "revision 2")
	contains(t, inCase("list-unknowns", "--status", "resolved"), "Is the name escaped?")
}
