package compare

import (
	"slices"
	"strings"

	"rea/internal/javascript/graph"
)

// name is what stays of a node's key from build to build.
func name(n *graph.Node) string {
	switch n.Kind {
	case graph.Module:
		return n.Text("source_name")
	case graph.NativeExport:
		return graph.StripHash(n.Text("addon")) + "#" + n.Label()
	}
	return graph.StripHash(n.Identity.Key)
}

// family groups the kinds that may be matched with each other.
func family(n *graph.Node) string {
	if graph.HoldsCode(n.Kind) {
		return "code "
	}
	return n.Kind + " "
}

func codeDigest(app *graph.Application, n *graph.Node) string {
	c := app.CodeOf(n.ID)
	if c == nil {
		return ""
	}
	all := make([]string, len(c.Functions))
	for i, f := range c.Functions {
		all[i] = f.Fingerprint
	}
	slices.Sort(all)
	return graph.ID("", all...)
}

func (c *comparison) pairNodes() {
	digests := map[*graph.Node]string{}
	for _, app := range [...]*graph.Application{c.left, c.right} {
		for i := range app.Nodes {
			digests[&app.Nodes[i]] = codeDigest(app, &app.Nodes[i])
		}
	}
	by := func(method string, unique bool, parts func(n *graph.Node) []string) {
		key := func(n *graph.Node) string {
			if p := parts(n); !slices.Contains(p, "") {
				return family(n) + strings.Join(p, "\x00")
			}
			return ""
		}
		c.nodes.byKey(method, unique, func(i int) string { return key(&c.left.Nodes[i]) }, func(i int) string { return key(&c.right.Nodes[i]) })
	}
	file := func(n *graph.Node) string {
		if at := n.Location(); at != nil {
			return graph.StripHash(at.Path)
		}
		return ""
	}
	isFile := func(n *graph.Node) string { // or any node but a bundled module or a numbered chunk
		if n.Kind == graph.Module || n.Kind != graph.Endpoint && strings.Contains(name(n), "#.") {
			return ""
		}
		return "file"
	}
	by("fingerprint", false, func(n *graph.Node) []string { return []string{digests[n], n.Identity.Key} })
	by("path", false, func(n *graph.Node) []string { return []string{isFile(n), n.Identity.Key} })
	by("fingerprint", false, func(n *graph.Node) []string { return []string{digests[n], file(n)} })
	by("path", true, func(n *graph.Node) []string { return []string{name(n), file(n)} })
	by("path", true, func(n *graph.Node) []string { return []string{name(n)} })
	by("fingerprint", false, func(n *graph.Node) []string { return []string{digests[n]} })
	featuresOf := func(app *graph.Application) func(int) features {
		return func(i int) features {
			if code := app.CodeOf(app.Nodes[i].ID); code != nil {
				return c.hasher.module(code)
			}
			return nil
		}
	}
	c.nodes.bySimilarity(0.35, featuresOf(c.left), featuresOf(c.right))
	by("path", false, func(n *graph.Node) []string { return []string{name(n)} })
	by("place", true, func(n *graph.Node) []string { return []string{n.Text("module_id"), file(n)} })
	by("place", true, func(n *graph.Node) []string { // a window that was given another title
		if n.Kind != graph.Window {
			return []string{""}
		}
		return []string{file(n)}
	})
}

func (c *comparison) pairCode(left, right *graph.Code) {
	if left == nil || right == nil {
		return
	}
	for l, r := range c.pairFunctions(left, right).right {
		if r >= 0 {
			from, to := left.First+graph.FunctionID(l), right.First+graph.FunctionID(r)
			c.functions[from], c.reverse[to] = to, from
		}
	}
	count := map[string]int{}
	for _, f := range right.Functions {
		count[f.Fingerprint]++
	}
	for i, f := range right.Functions {
		if count[f.Fingerprint] > 1 {
			c.twins[right.First+graph.FunctionID(i)] = true
		}
	}
}
