package javascript_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rea/internal/javascript/compare"
	"rea/internal/javascript/graph"
	"rea/internal/javascript/trace"
)

func TestVersions(t *testing.T) {
	const base = `function one(a, b) { return a.x - b.x } function two() { return "two" } function use(n) { return one(n, 1) }`
	for _, c := range []struct {
		name        string
		left, right files
		want        []string
	}{
		{"renamed and reformatted", files{"app-Bx3kQ9_z.js": base}, files{"app-9hT2mmPa.js": "function q(r,s){return r['x']-s.x}\nfunction t(){return`two`}function u(v){return q(v,1)}"}, nil},
		{"operands swapped", files{"a.js": base}, files{"a.js": `function one(a, b) { return b.x - a.x } function two() { return "two" } function use(n) { return one(n, 1) }`}, []string{"changed a.js: changed one"}},
		{"another callee", files{"a.js": base}, files{"a.js": `function one(a, b) { return a.x - b.x } function two() { return "two" } function use(n) { return two(n, 1) }`}, []string{"changed a.js: changed use"}},
		{"moved file", files{"a.js": base}, files{"lib/b.js": base}, nil},
		{"unparsed", files{"a.js": base}, files{"a.js": "{"}, []string{"unknown a.js:"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, left := analyze(t, c.left)
			_, right := analyze(t, c.right)
			v, err := compare.Applications(t.Context(), left, right)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, item := range v.Items {
				line := item.Status + " " + item.Label + ":"
				for _, f := range item.Functions {
					line += " " + f.Status + " " + f.Name
				}
				got = append(got, line)
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestExportShapes(t *testing.T) {
	_, left := analyze(t, files{"a.js": `export function parse(t) { if (t) return {type: "text", t}; return {type: "heading", level: 1, meta: {id: 0}} }`})
	_, right := analyze(t, files{"a.js": `exports.parse = e => e ? {type: "heading", level: "1", meta: {}, depth: 2} : {...e, type: "text"}`})
	var got []string
	for _, c := range compare.ExportShapes(left.Code[0].Exports[0], right.Code[0].Exports[0]).Changes {
		got = append(got, fmt.Sprint(c.Status, " ", c.Path, " ", c.Variant))
	}
	want := []string{`unknown t type="text"`, `changed level type="heading"`, `removed meta.id type="heading"`, `added depth type="heading"`}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestHandlersOfOneTableStayApart(t *testing.T) {
	_, app := analyze(t, files{"a.js": electron + `const h = {a: () => fetch("/a"), b: () => fetch("/b")}
		Object.keys(h).forEach(k => ipcMain.handle(k, (_, ...args) => h[k](...args)))`})
	f, err := trace.FollowFeature(t.Context(), app, trace.Seed{Kind: "channel", Value: "b"}, "outgoing", 0)
	if err != nil || fmt.Sprint(f.Reached) != "[{outgoing endpoint GET /b}]" {
		t.Error(f.Reached, err)
	}
}

func TestGraphOfAnotherProducer(t *testing.T) {
	var b graph.Builder
	method := b.Node("managed-method", "Sync", graph.Observation{Label: "Sync"})
	b.Join(method, graph.Calls, b.Node(graph.NativeExport, "a.dll#Send", graph.Observation{Label: "Send"}))
	g := b.Finish(true, nil)
	app, err := graph.Open(g, nil)
	if err != nil {
		t.Fatal(err)
	}
	f, err := trace.FollowFeature(t.Context(), app, trace.Seed{Kind: "string", Value: "sync"}, "both", 0)
	if err != nil || len(f.Handoffs) != 1 || len(f.Paths) != 1 {
		t.Error(f, err)
	}
	g.Edges[0].To = 7
	if _, err := graph.Open(g, nil); err == nil {
		t.Error("an edge to a function that is not there was accepted")
	}
}

func TestSemantics(t *testing.T) {
	_, app := analyze(t, files{"package.json": `{"name": "p"}`, "a.js": `const HOST = "https://h.example"
		function get() { return fetch(HOST + "/a") }
		export function load(bus) { get(); bus.emit("loaded"); return {token: 1} }
		export function watch(bus) { bus.on("loaded", function show(s) { s.token }) }`})
	for _, c := range []struct {
		seed      trace.SemanticSeed
		direction string
		want      []string
	}{
		{trace.SemanticSeed{Kind: "endpoint", Value: "/a"}, "backward-provenance", []string{"GET https://h.example/a", "get", "https://h.example", "/a", "load", "(top level of a.js)"}},
		{trace.SemanticSeed{Kind: "literal", Value: "https://h.example"}, "forward-influence", []string{"https://h.example", "(top level of a.js)", "GET https://h.example/a"}},
		{trace.SemanticSeed{Kind: "function", Name: "get"}, "callers", []string{"get", "load"}},
		{trace.SemanticSeed{Kind: "function", Name: "show"}, "ownership", []string{"show", "watch", "(top level of a.js)", "a.js", "p"}},
		{trace.SemanticSeed{Kind: "event", Name: "loaded"}, "forward-influence", []string{"loaded", "show"}},
		{trace.SemanticSeed{Kind: "property", Name: "token"}, "backward-provenance", []string{"token", "load"}},
		{trace.SemanticSeed{Kind: "boundary-field", Field: "token"}, "callers", []string{"load"}},
	} {
		s, err := trace.FollowValues(t.Context(), app, trace.Query{Seed: c.seed, Direction: c.direction})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, n := range s.Nodes {
			got = append(got, n.Label)
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Error(c.seed, diff)
		}
	}
}
