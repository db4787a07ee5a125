//go:build linux

package browser_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"rea/internal/capture/browser"
	"rea/internal/proc"
	"rea/internal/tool"
	"rea/test/browser/rig"
	"rea/test/mcptest"
)

// running starts a browser as a user would, and returns its endpoint.
func running(t *testing.T, bench *rig.Bench) string {
	profile := bench.Path("profile")
	cmd := exec.Command(bench.Browser, append(browser.ChromiumFlags(),
		"--headless", "--enable-features=WebMCP", "--remote-debugging-port=0", "--user-data-dir="+profile, "about:blank")...)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	cmd.Env = append(os.Environ(), "TMPDIR="+bench.Path(""), "BREAKPAD_DUMP_LOCATION="+profile)
	process := must(proc.Start(cmd))
	t.Cleanup(process.Kill)
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		text, _ := os.ReadFile(profile + "/DevToolsActivePort") // it is not there yet
		if port, _, whole := strings.Cut(string(text), "\n"); whole {
			return "http://127.0.0.1:" + port
		}
	}
	t.Fatal("the browser did not start")
	return ""
}

func TestAnOpenPage(t *testing.T) {
	site, other, bench := newSite(t, 12), newSite(t, 1), newBench(t)
	endpoint, c := running(t, bench), mcptest.Start(t, bench.Env()...)
	var targets []browser.Target
	for len(targets) == 0 {
		targets = mcptest.Get[browser.Targets](c, "list_browser_targets", args{"cdp_endpoint": endpoint}).Targets
	}
	page := func(more ...any) args {
		all := args{"cdp_endpoint": endpoint, "target_id": targets[0].TargetID, "timeout_ms": 120000}
		for i := 0; i < len(more); i += 2 {
			all[more[i].(string)] = more[i+1]
		}
		return all
	}
	drive := func(start any, actions ...args) {
		capture := mcptest.Get[browser.Capture](c, "capture_browser_scenario", patient(args{
			"browser": args{"cdp_endpoint": endpoint, "target_id": targets[0].TargetID}, "start_url": start, "actions": actions, "capture": args{"after_each_step": []string{}},
		}))
		if capture.Completeness.Status != "complete" {
			t.Fatal(capture.Completeness)
		}
	}
	rea := func(words ...string) string {
		out, err := bench.Command(t.Context(), words...).CombinedOutput()
		if err != nil {
			t.Errorf("rea %v: %v: %s", words, err, out)
		}
		return string(out)
	}
	drive(args{"url": site.URL})

	inspect := page("include_console_text", true, "include_storage_fingerprints", true, "include_accessibility_text", true, "observation_ms", 0)
	before, tools := c.Call("inspect_web_page", inspect), c.Call("discover_webmcp_tools", page())
	contains(t, before.Value, "Nothing ordered", `button \"Order\"`, `"text":"ready"`, `"source_map_url":"maps/app.json"`, `"status":"complete"`)
	contains(t, tools.Value, `"status":"available"`, `"description":"Order a shirt"`, `"size":{"type":"string"}`)
	shot := c.Call("capture_web_screenshot", page("detail", "summary"))
	if !hasImage(shot) || strings.Contains(string(shot.Value), "data_base64") {
		t.Errorf("a summary has the image, and no base64: %.500s", shot.Value)
	}
	pair := args{"before": args{"inspection": before.Value, "webmcp": tools.Value}, "after": args{"inspection": c.Call("inspect_web_page", inspect).Ref(), "webmcp": tools.Ref()}}
	contains(t, c.Call("compare_web_captures", pair).Value, `"overall_status":"unchanged"`)

	bundle := c.Call("analyze_web_bundle", page("observation_ms", 0))
	contains(t, bundle.Value, `"path":"app.js.map"`, "src/order.ts")
	contains(t, c.Call("trace_application_feature", args{"application": bundle.Ref(), "seed": args{"kind": "route", "value": "/api/order"}}).Value, "placeOrder")
	contains(t, c.Call("analyze_web_bundle", page("observation_ms", 0, "detail", "summary")).Value, "/api/order")

	contains(t, rea("list-browser-targets", endpoint), site.URL)
	contains(t, rea("discover-webmcp-tools", endpoint, "Shop"), "Order a shirt")
	contains(t, rea("analyze-web-bundle", endpoint), "/api/order")
	rea("capture-web-screenshot", endpoint, "-o", "before.png", "--full-page")

	drive(nil, args{"action": "click", "selector": "button"})
	after := c.Call("inspect_web_page", inspect)
	pair["after"] = args{"inspection": after.Ref(), "webmcp": nil}
	if links := c.Call("compare_web_captures", pair).Record.Links; links[1] != after.Record.ID {
		t.Errorf("the second link is not the right side: %v", links)
	}
	contains(t, c.Call("compare_web_captures", pair).Value, `dom: \"Nothing ordered\" became \"owes 12\"`, `"name":"webmcp","reason":"it is not in both records","status":"unknown"`)
	contains(t, after.Value, `{"name":"last-total","sha256":"`)
	contains(t, rea("inspect-web-page", endpoint, "--include", "storage-keys,console-text"), "local last-total", "log ordered")
	rea("capture-web-screenshot", endpoint, "-o", "after.png", "--full-page")
	contains(t, rea("compare-web-screenshots", "before.png", "after.png", "-o", "difference.png"), "changed  ")
	must(browser.NewPicture(must(os.ReadFile(bench.Path("difference.png")))))

	drive(args{"url": site.URL + "/live.html?poll"}, args{"action": "wait_for", "selector": "#greeted"})
	shapes := []string{`"request_body":"{sizes: [string]}"`, `"response_body":"{total: number}"`, `"text":"{tick: number}"`}
	var live string
	for ms := 2000; ms <= 32000 && slices.ContainsFunc(shapes, func(s string) bool { return !strings.Contains(live, s) }); ms *= 2 {
		live = string(c.Call("inspect_web_page", page("include_json_body_shapes", true, "include_websocket_shapes", true, "observation_ms", ms)).Value)
	}
	contains(t, live, shapes...)

	drive(args{"url": site.URL + "/leaky.html"}, args{"action": "fill", "selector": "#key", "value": args{"value": "plain"}}, args{"action": "click", "selector": "button"})
	leaky := string(c.Call("inspect_web_page", inspect).JSON)
	if contains(t, leaky, "[cookie]"); strings.Contains(leaky, "c00kie") {
		t.Errorf("a cookie that was set before the look is recorded: %s", leaky)
	}

	drive(args{"url": site.URL + "/trouble.html?other=" + other.URL})
	filtered := c.Call("inspect_web_page", page("allowed_origins", []string{site.URL}, "include_console_text", true, "include_script_sources", true))
	if contains(t, filtered.Value, "[outside allowed_origins]"); strings.Contains(string(filtered.Value), "help is open") || strings.Contains(string(filtered.Value), "placeOrder(") {
		t.Errorf("the other origin is reported: %s", filtered.Value)
	}
	contains(t, c.Call("capture_web_screenshot", page("allowed_origins", []string{site.URL})).Value, `"masked_regions":1`)
	c.Fail(tool.AccessDenied, "inspect_web_page", page("allowed_origins", []string{other.URL}))
	contains(t, c.Call("list_browser_targets", args{"cdp_endpoint": endpoint, "allowed_origins": []string{other.URL}}).Value, `"targets":[]`)
	c.Fail(tool.TargetUnavailable, "inspect_web_page", page("target_id", "absent"))

	c.Call("capture_browser_scenario", patient(args{
		"browser": args{"cdp_endpoint": endpoint, "target_id": targets[0].TargetID}, "start_url": args{"url": site.URL + "/trouble.html"},
		"actions": []args{{"action": "click", "selector": "#hang", "timeout_ms": 1500}}, "capture": args{"after_each_step": []string{}},
	}))
	contains(t, c.Call("inspect_web_page", page("timeout_ms", 1, "observation_ms", 0)).Value, `"status":"partial"`, "the page does not answer")
}

// Each of these is refused from its text alone: no name is resolved, and no connection is made.
func TestEndpointsMustBeLoopback(t *testing.T) {
	c := mcptest.Start(t)
	for _, endpoint := range []string{
		"http://browser.invalid:9222", "http://localhost.invalid:9222", "http://127.0.0.1.invalid:9222", "http://192.0.2.1:9222", "ws://[2001:db8::1]:9222",
		"http://127.0.0.1:9222@browser.invalid:9222", "http://127.0.0.1", "ftp://browser.invalid:9222", "",
	} {
		c.Fail(tool.InvalidRequest, "list_browser_targets", args{"cdp_endpoint": endpoint})
	}
	contains(t, c.Fail(tool.ProviderUnavailable, "list_browser_targets", args{"cdp_endpoint": newSite(t, 1).URL}).Message, "not a DevTools endpoint")
}
