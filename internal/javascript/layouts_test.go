package javascript_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"rea/internal/javascript"
	"rea/internal/javascript/compare"
	"rea/internal/javascript/graph"
	"rea/internal/javascript/source"
	"rea/internal/javascript/trace"
)

func TestLoweredSpreadAndPrivateFields(t *testing.T) {
	_, app := analyze(t, files{"a.js": electron + `
		var props = (a, b) => Object.defineProperties(a, Object.getOwnPropertyDescriptors(b));
		contextBridge.exposeInMainWorld("api", props({a() {}}, {b() {}}));
		var base = new WeakMap, get = (o, field) => field.get(o);
		class Client { constructor(url) { base.set(this, url) } load() { fetch(get(this, base) + "/x") } }
		const one = new Client("/one"), two = new Client("/two"); one.load()`})
	if diff := cmp.Diff([]string{"GET /one/x", "api", "api.a", "api.b"}, labels(app, graph.API, graph.Endpoint)); diff != "" {
		t.Error(diff)
	}
}

func TestLoopsOfCompilersKeepTheirVariablesApart(t *testing.T) {
	_, app := analyze(t, files{"a.js": electron + `
		var symbols = Object.getOwnPropertySymbols;
		var spread = (to, from) => { for (var k in from) to[k] = from[k]; if (symbols) for (var k of symbols(from)) unknown(k) && (to[k] = from[k]); return to };
		new BrowserWindow(spread({}, {webPreferences: {sandbox: false}}));
		function states() { var i, list; return state => { switch (state) { case 1: for (i = 0, list = ["a", "b"]; i < list.length; i++) ipc.send(list[i]) } } }
		states()(unknown)`})
	if diff := cmp.Diff([]string{"a", "b"}, labels(app, graph.Channel, graph.Unknown)); diff != "" {
		t.Error(diff)
	}
	if w := app.Node(graph.NodeID(graph.Window, "BrowserWindow")); w.Text("sandbox")+" "+w.Text("contextIsolation") != "false default" {
		t.Error(w.First().Properties)
	}
}

func TestAHelperThatBecomesObjectAssign(t *testing.T) {
	_, app := analyze(t, files{"a.js": electron + `
		var merge = this && this.merge || function () { merge = Object.assign || function (to) { return polyfill(to) }; return merge.apply(this, arguments) };
		function extend() { return extend = Object.assign ? Object.assign.bind() : function (to) { return polyfill(to) }, extend.apply(null, arguments) }
		app.on("ready", () => { ipc.send(merge(merge({}, {c: "no"}), {c: "a"}).c); if (x) ipc.send(extend({c: "no"}, {c: "b"}).c) })`})
	if diff := cmp.Diff([]string{"a", "b"}, labels(app, graph.Channel, graph.Unknown)); diff != "" {
		t.Error(diff)
	}
}

func TestWebpackEvalModules(t *testing.T) {
	module := func(code string) string {
		return "(module, exports, __webpack_require__) {\neval(" + strconv.Quote(code+"\n//# sourceURL=webpack://app/x.js?") + ");\n}"
	}
	text := `(self.webpackChunk = []).push([[1], {"./a.js"` + module("const q = /\"/, s = \"/a\\x2fb\";\n\tq.test(\"\"); fetch(s + `/c`)") + `}])`
	_, app := analyze(t, files{"a.js": text})
	if diff := cmp.Diff([]string{"GET /a/b/c"}, labels(app, graph.Endpoint, graph.Unknown)); diff != "" {
		t.Fatal(diff)
	}
	want := fmt.Sprintf("a.js:2:%d", strings.Index(strings.Split(text, "\n")[1], "fetch")+1)
	if at := app.Node(graph.NodeID(graph.Endpoint, "GET /a/b/c")).Location().String(); at != want {
		t.Errorf("found at %s, want %s", at, want)
	}
	if l, err := source.List("a.js", text, true, source.Selection{}); err != nil || !l.Formatted {
		t.Errorf("not formatted: %v", err)
	}
}

func TestDuplicateCasesEndTheParse(t *testing.T) {
	result, _ := analyze(t, files{"many.js": "switch(a){" + strings.Repeat("case 1:\n", 100_000) + "}", "few.js": "switch(a){" + strings.Repeat("case 1:", 500) + "}"})
	if len(result.Problems) != 1 || result.Problems[0].Path != "many.js" {
		t.Error(result.Problems)
	}
}

func TestLinksInsideTheApplicationAreResolved(t *testing.T) {
	link := func(target string) *fstest.MapFile {
		return &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
	}
	tree, err := source.Walk(t.Context(), fstest.MapFS{
		"m.js":           {Data: []byte(`fetch(require("a").url); require("out"); require("self/self/none")`)},
		"node_modules/a": link(".pnpm/a@1/node_modules/a"),
		"node_modules/.pnpm/a@1/node_modules/a/package.json": {Data: []byte(`{"name": "a", "main": "i.js"}`)},
		"node_modules/.pnpm/a@1/node_modules/a/i.js":         {Data: []byte(`exports.url = require("b") + "/a"`)},
		"node_modules/.pnpm/a@1/node_modules/b":              link("../../b@1/node_modules/b"),
		"node_modules/.pnpm/b@1/node_modules/b/index.js":     {Data: []byte(`module.exports = "/b"`)},
		"node_modules/self":                                  link("."),
		"node_modules/out":                                   link("../../out"),
	})
	if err != nil {
		t.Fatal(err)
	}
	result, err := javascript.Analyze(t.Context(), tree, javascript.Options{})
	if err != nil {
		t.Fatal(err)
	}
	app, err := graph.Open(result.Graph, result.Semantic)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"GET /b/a"}, labels(app, graph.Endpoint)); diff != "" || len(result.Problems) != 1 || result.Problems[0].Path != "node_modules/out" {
		t.Error(diff, result.Problems)
	}
}

func TestAnEditorExtensionIsLocated(t *testing.T) {
	if got := javascript.Locate(fstest.MapFS{"extension.vsixmanifest": {}, "extension/package.json": {}}); got.Root != "extension" {
		t.Error(got)
	}
}

func TestAContradictedFileIsNeverUnchanged(t *testing.T) {
	both := files{"a.js": "f()", "b.js": "g()"}
	_, left := analyze(t, both)
	_, right := analyze(t, both)
	right.Contradicted = map[string]bool{"b.js": true}
	v, err := compare.Applications(t.Context(), left, right)
	if err != nil || len(v.Items) != 1 || v.Items[0].Label != "b.js" || v.Items[0].Status != compare.Contradiction || v.Summary.Contradiction != 1 {
		t.Errorf("%+v, %v", v, err)
	}
}

func TestATraceOfLongNamesIsShort(t *testing.T) {
	var code strings.Builder
	for i := range 100 {
		fmt.Fprintf(&code, `ipcMain.on("%d%s", () => fetch("/%[1]d%[2]s"));`, i, strings.Repeat("x", 150))
	}
	_, app := analyze(t, files{"a.js": electron + code.String()})
	feature, err := trace.FollowFeature(t.Context(), app, trace.Seed{Kind: "string", Value: "1"}, "both", 0)
	if err != nil {
		t.Fatal(err)
	}
	if text, err := json.Marshal(feature); err != nil || len(feature.Paths) == 0 || len(text) > 36_000 {
		t.Errorf("%d paths in %d bytes: %v", len(feature.Paths), len(text), err)
	}
}

func TestSizeLimits(t *testing.T) {
	tree := files{"big.js": "", "ok.js": "f()"}.tree(t)
	tree.Files[0].Size = source.MaxFileBytes + 1
	result, err := javascript.Analyze(t.Context(), tree, javascript.Options{})
	if err != nil || len(result.Problems) != 1 || result.Problems[0].Reason != "too-large" || result.Statistics.ParsedFiles != 1 {
		t.Fatalf("%+v, %v", result, err)
	}
	tree = files{"a.js": "", "b.js": "", "c.js": "", "d.js": "", "e.js": ""}.tree(t)
	for i := range tree.Files {
		tree.Files[i].Size = source.MaxFileBytes
	}
	_, err = javascript.Analyze(t.Context(), tree, javascript.Options{})
	if limit, ok := errors.AsType[*source.LimitError](err); !ok || limit.Limit != javascript.MaxCodeBytes {
		t.Error(err)
	}
}
