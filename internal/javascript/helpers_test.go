package javascript_test

import (
	"slices"
	"testing"
	"testing/fstest"

	"rea/internal/javascript"
	"rea/internal/javascript/graph"
	"rea/internal/javascript/source"
)

// files are an application's texts, by path.
type files map[string]string

func (f files) tree(t testing.TB) *source.Tree {
	t.Helper()
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	tree, err := source.Walk(t.Context(), fsys)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func analyze(t testing.TB, f files) (*javascript.Result, *graph.Application) {
	t.Helper()
	result, err := javascript.Analyze(t.Context(), f.tree(t), javascript.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range result.Problems {
		if p.Reason == "fault" {
			t.Fatal(p)
		}
	}
	app, err := graph.Open(result.Graph, result.Semantic)
	if err != nil {
		t.Fatal(err)
	}
	return result, app
}

// labels lists the nodes of some kinds, in order.
func labels(app *graph.Application, kinds ...string) (out []string) {
	for _, n := range app.Nodes {
		if slices.Contains(kinds, n.Kind) {
			out = append(out, n.Label())
		}
	}
	slices.Sort(out)
	return out
}
