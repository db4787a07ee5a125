//go:build linux

package browser

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"rea/internal/proc"
	"rea/internal/testenv"
	"rea/test/browser/rig"
)

// openPage serves files, has a new Chromium load the one at /, and waits until its scripts have run.
func openPage(t *testing.T, files map[string]string) Page {
	files["/"] = "<!doctype html><body>" + files["/"] + `<script>document.title = "ready"</script>`
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, files[r.URL.Path]) }))
	t.Cleanup(site.Close)
	bench, err := rig.NewBench("", testenv.Program(t, "chromium"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { bench.Close() })
	profile := bench.Path("profile")
	cmd := exec.Command(bench.Browser, append(ChromiumFlags(), "--headless", "--enable-features=WebMCP", "--remote-debugging-port=0", "--user-data-dir="+profile, site.URL)...)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	cmd.Env = append(os.Environ(), "TMPDIR="+bench.Path(""), "BREAKPAD_DUMP_LOCATION="+profile)
	process, err := proc.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(process.Kill)
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		text, _ := os.ReadFile(profile + "/DevToolsActivePort") // it may not be there yet
		port, _, whole := strings.Cut(string(text), "\n")
		if !whole {
			continue
		}
		at := Endpoint{CDPEndpoint: Text("http://127.0.0.1:" + port)}
		if list, err := ListTargets(t.Context(), at); err == nil && len(list.Targets) > 0 && list.Targets[0].Title == "ready" {
			return Page{Endpoint: at, TargetID: list.Targets[0].TargetID, TimeoutMS: 120_000}
		}
	}
	t.Fatal("the page did not load")
	return Page{}
}

// lacks requires a partial capture with just these gaps, each given by a pattern whose parts are joined by *.
func lacks(t *testing.T, c Completeness, gaps ...string) {
	t.Helper()
	matches := func(gap Gap, pattern string) bool {
		before, after, _ := strings.Cut(pattern, "*")
		return strings.Contains(string(gap.Reason), before) && strings.Contains(string(gap.Reason), after)
	}
	if c.Status != "partial" || !slices.EqualFunc(c.Gaps, gaps, matches) {
		t.Errorf("it is %s, and lacks %q; want %q", c.Status, c.Gaps, gaps)
	}
}

func visit(t *testing.T, page Page, prepare func(*recorder), work func(context.Context, *tab) error) Completeness {
	t.Helper()
	l, err := page.observe(t.Context(), 0, prepare, work)
	if err != nil {
		t.Fatal(err)
	}
	seen, _ := l.observation()
	return seen.Completeness
}

func TestLimitsOfPicturesAndTools(t *testing.T) {
	page := openPage(t, map[string]string{"/": `<div style="height: 9000px">tall</div><script>
		for (let i = 0; i < 501; i++) (document.modelContext ?? navigator.modelContext).registerTool({name: "t" + i, description: "d", execute() {}})
	</script>`})

	shot, err := TakeScreenshot(t.Context(), ScreenshotRequest{Page: page, FullPage: true})
	if err != nil {
		t.Fatal(err)
	}
	if lacks(t, shot.Completeness, "stops at 8192 pixels"); shot.Artifact.Height != 8192 {
		t.Errorf("the picture is %d high", shot.Artifact.Height)
	}

	tools, err := DiscoverTools(t.Context(), ToolsRequest{Page: page})
	if err != nil {
		t.Fatal(err)
	}
	if lacks(t, tools.Completeness, "after the first 500"); len(tools.Tools) != 500 {
		t.Errorf("%d tools", len(tools.Tools))
	}

	// The steps before these two have filled 64 MiB.
	var last, past Step
	plan := &Plan{ActionTimeoutMS: 120_000, Capture: Selection{AfterEachStep: []string{FacetDOM, FacetScreenshot}}}
	lacks(t, visit(t, page, func(*recorder) {}, func(ctx context.Context, tab *tab) error {
		s := &scenario{Plan: plan, recorder: tab.recorder, current: tab, stored: 64 << 20}
		if err := s.record(ctx, &last, false); err != nil {
			return err
		}
		return s.record(ctx, &past, true)
	}), "dom is left out*67108864 bytes", "screenshot is left out*67108864 bytes")
	if last.DOM == nil || last.Screenshot == nil || past.size() > 0 {
		t.Errorf("the last step has %d bytes, and the one past it %d", last.size(), past.size())
	}
}

// The limits are divided by 1,024.
func TestLimitsOfScriptsAndMaps(t *testing.T) {
	files := map[string]string{"/big.map": strings.Repeat("m", 64<<10+1), "/full.map": strings.Repeat("m", 64<<10)}
	for _, s := range []struct {
		name, sourceMap string
		size            int
	}{
		{"a", "", 32<<10 + 1},
		{"b", "big.map", 32 << 10}, {"c", "full.map", 32 << 10}, {"d", "full.map", 32 << 10},
		{"e", "full.map", 1 << 10}, {"f", "data:application/json;base64," + base64.StdEncoding.EncodeToString([]byte("{}")), 1 << 10},
		{"g", "", 31 << 10},
	} {
		// Its function keeps the script in the engine.
		code := fmt.Sprintf("function %s() {}\n//# sourceMappingURL=%s", s.name, s.sourceMap)
		files["/"+s.name+".js"] = strings.Repeat(" ", s.size-len(code)) + code
		files["/"] += fmt.Sprintf(`<script src="%s.js"></script>`, s.name)
	}
	var read, mapped string
	lacks(t, visit(t, openPage(t, files), func(r *recorder) {
		r.families, r.most = []string{FacetScripts}, codeLimits{r.most.script >> 10, r.most.sourceMap >> 10, r.most.all >> 10}
	}, func(ctx context.Context, tab *tab) error {
		watchScripts(tab.Session)
		if _, err := tab.world(ctx); err != nil {
			return err
		}
		// The engine announces the scripts of a loaded page in no set order.
		tab.locked(func() {
			slices.SortFunc(tab.scripts, func(a, b parsedScript) int { return strings.Compare(a.URL, b.URL) })
		})
		scripts, err := tab.readScripts(ctx)
		if err != nil {
			return err
		}
		maps := map[string]string{}
		err = tab.readMaps(ctx, scripts, maps, true)
		for _, s := range scripts {
			name, isFile := strings.CutSuffix(string(s.URL), ".js")
			if isFile && s.read {
				read += name[len(name)-1:]
			}
			if maps[s.mapKey()] != "" {
				mapped += name[len(name)-1:]
			}
		}
		return err
	}), "a.js is left out*32768 bytes", "g.js is left out*together 131072", "b.js is left out*over 65536 bytes", "e.js is left out*over 0 bytes", "f.js is left out*over 0 bytes")
	if read != "bcdef" || mapped != "cd" {
		t.Errorf("the scripts %q were read, and the maps of %q", read, mapped)
	}
}
