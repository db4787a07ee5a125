//go:build linux

// Package browser_test drives real Chromium against a local site, through the built binary.
package browser_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"image/color"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/capture/browser"
	"rea/internal/capture/browser/compare"
	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/browser/rig"
	"rea/test/mcptest"
)

type args = mcptest.Args

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// newBench fails the test if it leaves a process or a temporary file.
func newBench(t *testing.T) *rig.Bench {
	bench := must(rig.NewBench(testenv.Rea(t), testenv.Program(t, "chromium")))
	t.Cleanup(func() {
		if left := bench.Leftovers(); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
		bench.Close()
	})
	return bench
}

func newSite(t *testing.T, price int) *rig.Site {
	site := rig.NewSite(price)
	t.Cleanup(site.Close)
	return site
}

// patient gives a scenario limits that a loaded machine does not reach, unless it sets its own.
func patient(scenario args) args {
	all := args{"action_timeout_ms": 120000, "settle_timeout_ms": 120000, "timeout_ms": 600000}
	maps.Copy(all, scenario)
	return all
}

func decode[T any](reply *mcptest.Reply) (value T) {
	must(0, json.Unmarshal(reply.Value, &value))
	return value
}

func contains(t *testing.T, text any, wanted ...string) {
	t.Helper()
	whole, ok := text.(string)
	if !ok {
		whole = string(must(json.Marshal(text)))
	}
	for _, part := range wanted {
		if !strings.Contains(whole, part) {
			t.Errorf("%q is not in %.3000s", part, whole)
		}
	}
}

func statuses(capture browser.Capture) string {
	var all []string
	for _, step := range capture.Steps {
		all = append(all, step.Status)
	}
	return strings.Join(all, " ")
}

func hasImage(reply *mcptest.Reply) bool {
	image, ok := reply.Content[len(reply.Content)-1].(*mcp.ImageContent)
	return ok && image.MIMEType == "image/png" && bytes.HasPrefix(image.Data, []byte("\x89PNG"))
}

func TestScenarioRepeatsAndShowsAFault(t *testing.T) {
	c := mcptest.Start(t, newBench(t).Env()...)
	original := c.Call("capture_browser_scenario", newSite(t, 12).Order())
	capture := decode[browser.Capture](original)
	last := capture.Steps[4]
	contains(t, string(last.DOM.Outline), `"Ada owes 12"`, `.value="Ada"`, `type="checkbox" .value="on" .checked`)
	contains(t, last.Storage, `{"name":"last-total","value":"12"}`)
	contains(t, capture.Events, `"step_id":"order","family":"network","type":"fetch","method":"POST"`, `\"size\":\"l\"`, "ordered {name: Ada, size: l}")
	if capture.Completeness.Status != "complete" || last.Screenshot.Width != 1280 || !hasImage(original) {
		t.Errorf("completeness %v, width %d", capture.Completeness, last.Screenshot.Width)
	}

	again := c.Call("capture_browser_scenario", newSite(t, 12).Order())
	same := c.Call("compare_web_captures", args{"before_scenario": original.Value, "after_scenario": again.Ref()})
	if got := decode[compare.Comparison](same); got.OverallStatus != "unchanged" || len(same.Record.Links) != 2 {
		t.Errorf("the same scenario on another port: %+v, links %v", got, same.Record.Links)
	}

	faulty := c.Call("capture_browser_scenario", newSite(t, 13).Order())
	pair := args{"before_scenario": original.Ref(), "after_scenario": faulty.JSON}
	contains(t, c.Call("compare_web_captures", pair).Value, `"overall_status":"changed"`, `step order, dom: \"Ada owes 12\" became \"Ada owes 13\"`, `{"status":"unchanged","step_id":"gift"}`)
	pair["normalization"] = args{"rules": []args{{"match": `1[23]\b`, "mode": "regex", "artifacts": []string{"dom", "storage"}}}}
	contains(t, c.Call("compare_web_captures", pair).Value, `"first_difference":"step order, screenshot: `)
	pictures := c.Call("compare_web_screenshots", args{"before": original.Ref(), "after": faulty.Ref()})
	if d := decode[compare.Difference](pictures); d.Bounds == nil || d.Bounds.Width > 30 || !hasImage(pictures) {
		t.Errorf("one digit differs: %+v", d)
	}
	contains(t, c.Call("compare_web_screenshots", args{"before": original.Ref(), "after": faulty.Ref(), "step_id": "gift"}).Value, `"changed_pixels":0`)

	capture.Events = capture.Events[1:]
	for _, bad := range []args{
		{}, {"before_scenario": original.Ref()}, {"before_scenario": original.Ref(), "after": args{"inspection": original.Ref()}},
		{"before_scenario": original.Ref(), "after_scenario": args{"steps": []args{}}}, {"before_scenario": original.Ref(), "after_scenario": pictures.Ref()},
		{"before_scenario": original.Ref(), "after_scenario": tool.Members(must(json.Marshal(capture))).Value()},
	} {
		c.Fail(tool.InvalidRequest, "compare_web_captures", bad)
	}
}

func TestCredentialsAreNeverRecorded(t *testing.T) {
	const secret, seeded = `Zq9/pä ss+"w0rd&<Kx7>?`, "seededC00kie31"
	site, bench := newSite(t, 1), newBench(t)
	c := mcptest.Start(t, append(bench.Env(), "SHOP_KEY="+secret)...)
	reply := c.Call("capture_browser_scenario", patient(args{
		"start_url": args{"url": site.URL + "/leaky.html", "query": []args{{"name": "k", "value": args{"secret_id": "key"}}}},
		"secrets":   []args{{"secret_id": "key", "environment_variable": "SHOP_KEY"}},
		"storage": args{
			"cookies":       []args{{"name": "old", "value": args{"value": seeded}, "destination": args{"url": site.URL}}},
			"local_storage": []args{{"origin": site.URL, "entries": []args{{"name": "saved", "value": args{"secret_id": "key"}}}}},
		},
		"capture": args{"at_end": []string{"accessibility", "history"}, "network": args{"header_values": true, "response_body": true}},
		"actions": []args{{"action": "fill", "selector": "#key", "value": args{"secret_id": "key"}}, {"action": "click", "selector": "button"}},
	}))
	if site.Key.Load() != secret {
		t.Errorf("the site got %q", site.Key.Load())
	}
	c.Call("export_evidence_bundle", args{"path": bench.Path("bundle.json")})
	bundle := string(must(os.ReadFile(bench.Path("bundle.json"))))
	leaks := []string{"Zq9/", "Zq9%", "w0rd", rig.SessionCookie, rig.ScriptCookie, rig.BearerToken, seeded, hex.EncodeToString([]byte(secret))[:12]}
	for _, prefix := range []string{"", "a", "ab"} {
		leaks = append(leaks, base64.StdEncoding.EncodeToString([]byte(prefix + secret))[4:14])
	}
	for _, leak := range leaks {
		if at := strings.Index(bundle, leak); at >= 0 {
			t.Errorf("%q is recorded: %s", leak, bundle[max(0, at-100):at+100])
		}
	}
	contains(t, bundle, "Error: bad key [secret:key]", `{"name":"authorization","value":"[authorization]"}`, `{"name":"saved","value":"[secret:key]"}`, `"name":"old"`, `\"sid\":\"[cookie]\"`)
	steps := decode[browser.Capture](reply).Steps
	black := func(step int) bool {
		return must(steps[step].Screenshot.Pixels()).RGBAAt(101, 201) == color.RGBA{A: 255}
	}
	if black(0) || !black(2) {
		t.Error("the screenshot should be black where the secret is shown, and only then")
	}
}

func TestTroubleGivesAPartialCapture(t *testing.T) {
	site, c := newSite(t, 1), mcptest.Start(t, newBench(t).Env()...)
	click := func(id string) args { return args{"action": "click", "selector": id} }
	for name, test := range map[string]struct {
		scenario       args
		statuses, says string
	}{
		"restless": {args{"actions": []args{click("#restless")}, "settle_timeout_ms": 500}, " unsettled", "did not settle"},
		"hang":     {args{"actions": []args{{"action": "click", "selector": "#hang", "timeout_ms": 1000}, click("#flood")}, "capture": args{"after_each_step": []string{}}}, " failed skipped", "ran out"},
		"crash":    {args{"actions": []args{click("#flood"), click("#crash"), click("#flood")}, "browser": args{"args": []string{"--js-flags=--max-old-space-size=64"}}}, "completed completed crashed skipped", "events after the first 5000"},
	} {
		test.scenario["start_url"] = args{"url": site.URL + "/trouble.html"}
		reply := c.Call("capture_browser_scenario", patient(test.scenario))
		if capture := decode[browser.Capture](reply); !strings.HasSuffix(statuses(capture), test.statuses) || capture.Completeness.Status != "partial" {
			t.Errorf("%s: %s, %v", name, statuses(capture), capture.Completeness)
		}
		contains(t, reply.Record.Limitations, test.says)
		contains(t, c.Call("compare_web_captures", args{"before_scenario": reply.Ref(), "after_scenario": reply.Ref()}).Value, `"overall_status":"unknown"`)
		if name == "restless" {
			contains(t, c.Call("compare_web_screenshots", args{"before": reply.Ref(), "after": reply.Ref()}).Value, `"overall_status":"unknown"`)
		}
	}
}

func TestOriginFilterBlocks(t *testing.T) {
	site, other := newSite(t, 1), newSite(t, 1)
	capture := mcptest.Get[browser.Capture](mcptest.Start(t, newBench(t).Env()...), "capture_browser_scenario", patient(args{
		"start_url": args{"url": site.URL + "/trouble.html?other=" + other.URL}, "allowed_origins": []string{site.URL},
	}))
	if n := other.Requests.Load(); n != 0 || capture.Completeness.ExcludedByOrigin == 0 || len(capture.Events) != 1 || statuses(capture) != "completed" {
		t.Errorf("%d requests reached the other origin; %+v, %+v", n, capture.Completeness, capture.Events)
	}
}

// Chromium stands in for Electron, which takes the same flags and speaks the same protocol.
func TestElectronWithTwoWindows(t *testing.T) {
	site, bench := newSite(t, 12), newBench(t)
	daemon := bench.Path("app")
	script := "#!/bin/sh\ncd " + bench.Path("") + "\n(setsid sleep 600 >/dev/null 2>&1 &)\necho started\nexec " + bench.Browser + ` "$@"` + "\n"
	must(0, os.WriteFile(daemon, []byte(script), 0o700))
	c := mcptest.Start(t, bench.Env()...)
	capture := mcptest.Get[browser.Capture](c, "capture_electron_scenario", patient(args{
		"executable_path": daemon, "args": append(browser.ChromiumFlags(), "--headless", site.URL),
		"actions": []args{
			{"action": "press", "selector": "#name", "key": "B"}, {"action": "press", "key": "Enter"}, {"kind": "click", "selector": "a"},
			{"action": "click", "locator": args{"kind": "text", "value": "Ask"}, "window_index": 1},
			{"action": "wait_for", "selector": "#absent", "timeout_ms": 300},
		},
	}))
	if statuses(capture) != "completed completed completed completed completed failed" {
		t.Fatalf("%s: %v", statuses(capture), capture.Completeness)
	}
	contains(t, capture.Steps[2].DOM, "B owes 12")
	contains(t, capture.Steps[4].DOM, `\"Asked\"`)
	contains(t, capture.Events, `"text":"ready"`, `"family":"popups"`, `"family":"dialogs","type":"alert","text":"Thanks"`)
	contains(t, capture.Output, "started")
	contains(t, c.Fail(tool.ProviderUnavailable, "capture_electron_scenario", args{"executable_path": "false"}).Message, "no page to drive")
}

func TestCancellationLeavesNothing(t *testing.T) {
	site, bench := newSite(t, 1), newBench(t)
	random, cancelled := rand.New(rand.NewPCG(1, 0)), 0
	for range 5 {
		if must(bench.Cancel(t.Context(), site, random, time.Second)) {
			cancelled++
		}
		if left := bench.Leftovers(); len(left) > 0 {
			t.Fatalf("left behind: %q", left)
		}
	}
	if cancelled == 0 {
		t.Error("no capture was cancelled")
	}

	c := mcptest.Start(t, bench.Env()...)
	ctx, cancel := context.WithCancel(t.Context())
	site.Requests.Store(0)
	go func() {
		for site.Requests.Load() == 0 && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		if len(bench.Leftovers()) < 2 {
			t.Error("a running browser is not seen, so the check cannot fail")
		}
		cancel()
	}()
	forever := patient(args{"start_url": args{"url": site.URL}, "actions": []args{{"action": "wait_for_timeout", "duration_ms": 500000}}})
	if _, err := c.CallTool(ctx, &mcp.CallToolParams{Name: "capture_browser_scenario", Arguments: forever}); err == nil {
		t.Error("the call was not cancelled")
	}
	for deadline := time.Now().Add(time.Minute); len(bench.Leftovers()) > 0 && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
}

func TestBadRequestsStartNothing(t *testing.T) {
	c := mcptest.Start(t, "PATH="+t.TempDir(), "REA_BROWSER=")
	start := args{"url": newSite(t, 1).URL}
	missing := c.Fail(tool.CapabilityUnavailable, "capture_browser_scenario", args{"start_url": start})
	contains(t, missing.Remediation.Action, "apt install chromium")
	c.Fail(tool.CapabilityUnavailable, "capture_electron_scenario", args{"executable_path": "/absent/electron"})
	for _, bad := range []args{
		{"start_url": nil}, {"start_url": args{"url": "javascript:1"}}, {"start_url": args{"url": "http://u:hunter2@127.0.0.1/"}},
		{"allowed_origins": []string{"example.invalid"}}, {"allowed_origins": []string{"https://example.invalid"}},
		{"actions": []args{{"action": "click"}}}, {"actions": []args{{"action": "press", "key": "Entr"}}},
		{"actions": []args{{"action": "fill", "selector": "a", "value": args{"secret_id": "none"}}}},
		{"actions": slices.Repeat([]args{{"step_id": "a", "action": "reload"}}, 2)},
		{"secrets": []args{{"secret_id": "a", "environment_variable": "NOT_SET_ANYWHERE"}}},
		{"browser": args{"mode": "connect"}}, {"browser": args{"args": []string{"--remote-debugging-port=1"}}},
	} {
		if _, given := bad["start_url"]; !given {
			bad["start_url"] = start
		}
		if failure := c.Fail(tool.InvalidRequest, "capture_browser_scenario", bad); strings.Contains(failure.Message, "hunter2") {
			t.Errorf("the error quotes a password: %s", failure.Message)
		}
	}
}
