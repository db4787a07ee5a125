package javascript_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rea/internal/javascript"
	"rea/internal/javascript/graph"
	"rea/internal/javascript/source"
)

func TestDeepFilesAreReportedAndTheRestAnalysed(t *testing.T) {
	const n = 400_000
	all := files{"ok.js": `fetch("/ok")`, "cut.js": `function f() { fetch("/cut`}
	for i, unit := range []string{
		"(", "[", "{", "!", "a=", "a?b:", "a=>", "new ", "if(a)", "if(a)b;else ", "if(a)b,c;else ", "a:", "`${", "a.", "a()", "a**", "a-b+",
		"x={a:", "function f(){", "class A extends ", "do ", "yield\n", `if(a)/"/,(`, `{}/"/,(`, "a:a:a:a:1,function(){", "-\n",
	} {
		all[fmt.Sprintf("deep%d.js", i)] = strings.Repeat(unit, n) + "a"
	}
	all["deep.ts"], all["deep.jsx"] = "let a: "+strings.Repeat("A<B,", n), strings.Repeat("<a>", n)
	all["just-past.js"] = strings.Repeat("[", 6000) + strings.Repeat("]", 6000)
	result, app := analyze(t, all)
	reasons := map[string]string{}
	for _, p := range result.Problems {
		reasons[p.Path] = p.Reason
	}
	for name := range all {
		if reasons[name] == "" != (name == "ok.js") {
			t.Errorf("%s (%.20q): problem %q", name, all[name], reasons[name])
		}
	}
	if got := labels(app, graph.Endpoint); len(got) != 1 || reasons["cut.js"] != "syntax" || reasons["just-past.js"] != "too-deep" || result.Graph.Coverage.Status != "partial" {
		t.Errorf("endpoints %v, problems %v", got, reasons)
	}
}

func TestLongFlatCodeIsNotTooDeep(t *testing.T) {
	const n = 30_000
	var cases strings.Builder
	for i := range n {
		fmt.Fprintf(&cases, "case a%d:", i)
	}
	result, _ := analyze(t, files{
		"sum.js": "x=" + strings.Repeat(`"a"+`, n) + "1", "commas.js": strings.Repeat("f(a.b),", n) + "1", "object.js": "x={" + strings.Repeat("a:[1],", n) + "}",
		"lines.js": strings.Repeat("a.b = c(d)\n", n), "blocks.js": strings.Repeat("if(a){b}", n) + `/['"]/.test(a)`, "cases.js": "switch(a){" + cases.String() + "}",
		"nested.js": strings.Repeat("[", 4000) + strings.Repeat("]", 4000), "else.js": strings.Repeat("if(a==1)b();else ", 3000) + "c()",
	})
	if len(result.Problems) > 0 {
		t.Error(result.Problems)
	}
}

func TestEvaluationEnds(t *testing.T) {
	var calls, chain strings.Builder
	all := files{}
	for i := range 5000 {
		fmt.Fprintf(&calls, "function f%d(a) { return f%d(a + a) + f%[2]d(a + 'x') }\n", i, i+1)
		fmt.Fprintf(&chain, "o = Object.create(o); b = b.bind(o); l = [...l, ...l]; ")
		all[fmt.Sprintf("m%d.js", i)] = fmt.Sprintf(`export * from "./m%d.js"; export {x} from "./m%[1]d.js"`, (i+1)%5000)
	}
	all["calls.js"] = calls.String() + `function f5000(a) { fetch("/end"); return a } f0("a")`
	all["chain.js"] = "let o = {}, b = () => o.x, l = [1];" + chain.String() + "b(); for (x of l) for (y of l) for (z of l) fetch(o[z])"
	all["cycles.js"] = `const o = {get a() { return this.a }}; o.__proto__ = o; o.a; o.z; class A { a = new A } (f => f(f))(f => f(f)); for (;;) {}`
	_, app := analyze(t, all)
	if diff := cmp.Diff([]string{"GET /end"}, labels(app, graph.Endpoint)); diff != "" {
		t.Error(diff)
	}
}

func TestDeepCodeIsListedAsItIs(t *testing.T) {
	text := strings.Repeat(strings.Repeat("[", 4000)+strings.Repeat("]", 4000)+";", 20)
	l, err := source.List("a.js", text, true, source.Selection{})
	if err != nil || l.Formatted || len(l.Notes) != 1 || len(l.Lines) > 100 {
		t.Errorf("%v: formatted %v in %d lines", err, l.Formatted, len(l.Lines))
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := javascript.Analyze(ctx, files{"a.js": "f()"}.tree(t), javascript.Options{Progress: func(string, int, int) { cancel() }})
	if !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestSourceMapsAreReadLenientlyAndNeverOutside(t *testing.T) {
	inline := base64.StdEncoding.EncodeToString([]byte(`{"sources":["in.ts"],"sourcesContent":["inline"],"mappings":"AAEA"}`))
	all := files{
		"a.js":       "fetch('/a')\n//# sourceMappingURL=data:application/json;charset=utf-8;base64," + inline,
		"b.js":       "1\n//@ sourceMappingURL=b%20c.map?v=1",
		"b c.map":    "\ufeff)]}'\n" + `{"version":"3","sourceRoot":7,"sources":[null,"../../../etc/x","C:\\y.js","in.ts"],"sourcesContent":["n","x",null,"other"],"mappings":"!!,A;;"}`,
		"c.js.map":   `{"sections":[{"offset":{"line":0,"column":0},"map":{"sources":["webpack://app/./s.js"],"sourcesContent":["s"]}},{"url":"http://elsewhere.invalid"}]}`,
		"bad.js.map": `{`, "up.js": "//# sourceMappingURL=../up.map", "net.js": "//# sourceMappingURL=https://maps.invalid/a.map",
	}
	result, app := analyze(t, all)
	if diff := cmp.Diff([]string{"etc/x", "in.ts", "in.ts", "s.js", "unnamed", "y.js"}, labels(app, graph.SourceModule)); diff != "" {
		t.Error(diff)
	}
	if at := app.Node(graph.NodeID(graph.Endpoint, "GET /a")).First().Evidence.Original.String(); at != "in.ts:3:1" || len(result.Problems) != 3 {
		t.Errorf("original %s, problems %v", at, result.Problems)
	}
	var written []string
	r, err := all.tree(t).Recover(t.Context(), func(name, text string) (string, error) {
		if strings.HasPrefix(name, "sources/") {
			written = append(written, name+"="+text)
		}
		return name, nil
	})
	want := []string{"sources/in.ts=inline", "sources/unnamed=n", "sources/etc/x=x", "sources/in.ts=other", "sources/s.js=s"}
	if diff := cmp.Diff(want, written); diff != "" || err != nil || r.WithoutContent != 1 {
		t.Error(diff, err, r)
	}
}

func TestFusesAcrossABufferBoundary(t *testing.T) {
	for _, at := range []int{0, 1<<20 - 300, 1<<20 - 33, 1<<20 - 10, 3 << 20} {
		data := append(make([]byte, at), "dL7pKGdnNz796PbbjQWNKmHXBZaB9tsX\x01\x0301r"...)
		f, err := javascript.ReadFuses(t.Context(), "e", bytes.NewReader(data))
		if err != nil || f == nil || f.Offset != int64(at) || fmt.Sprint(f.Fuses) != "[{RunAsNode disabled} {EnableCookieEncryption enabled} {EnableNodeOptionsEnvironmentVariable removed}]" {
			t.Errorf("at %d: %v, %v", at, f, err)
		}
	}
}

// FuzzAnalyze gives one text to every parser: as a script, a page, a map and a manifest.
func FuzzAnalyze(f *testing.F) {
	for _, seed := range []string{
		electron + `class A extends BrowserWindow { x = 1; f([a, ...b], {c = 2}) { for (const d of [1]) ipc.on(a + d, () => super.f()) } } contextBridge.exposeInMainWorld("a", {b() {}})`,
		`(()=>{var e={1(m,x,r){r.d(x,["a",0,1]);r(2)}},t={};function r(i){var a=t[i]={exports:{}};return e[i](a,a.exports,r),a.exports}r(1)})();(self.w=[]).push([[1],{2(){}}])`,
		`p({1:[function(r){r("a")},{a:1}]},{},[1]);define("a",["b"],function(){return {}});var y=(e,n)=>()=>(n={exports:{}});y(()=>1)`,
		"// a.js\nexport default function(){return a?{b:1}:{...c}}\n\n// b.js\nimport * as a from './a.js';export * from 'b';fetch(`/${a}`,{method:'x'})",
		`<button id=a onclick="b.c()">d</button><script>document.getElementById("a").onclick=()=>require("x.node").y()</script><script src=a.js></script>`,
		`{"name":"a","main":"a","exports":{"./*":["./*.js"]},"sources":["a"],"sourcesContent":["b"],"mappings":"AAAA,gBAAC;A","sections":[{"map":{}}]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		all := files{"a.js": text, "a.html": text, "a.js.map": text, "package.json": text}
		analyze(t, all)
		if _, err := source.List("a.js", text, true, source.Selection{}); err != nil {
			t.Fatal(err)
		}
		if _, err := all.tree(t).Recover(t.Context(), func(name, _ string) (string, error) { return name, nil }); err != nil {
			t.Fatal(err)
		}
	})
}
