package mcp_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"rea/internal/catalog/native"
	"rea/internal/catalog/view"
	"rea/internal/native/fixture"
	"rea/internal/testenv"
	"rea/internal/tool"
	. "rea/test/mcptest"
)

const listSource = `
int puts(const char *);
struct node { int key; struct node *next; };
__attribute__((noinline)) int depth_of(struct node *n, int key) {
	for (int depth = 0; n; n = n->next, depth++)
		if (n->key == key) return depth;
	return -1;
}
__attribute__((noinline)) int say(const char *text, int times) { while (times-- > 0) puts(text); return 0; }
__attribute__((noinline)) int report(struct node *list, const char *text) { return say(text, depth_of(list, 42)) + 1; }
struct node *volatile head;
int main(void) { return report(head, "found it") + 1; }
`

func TestDecompiledFileRuns(t *testing.T) {
	for _, target := range []fixture.Target{fixture.ELFx64, fixture.ELFArm64, fixture.PEx64, fixture.MachOArm64} {
		t.Run(string(target), func(t *testing.T) {
			c := opened(t, fixture.Build(t, target, listSource))
			file := Get[string](c, "procedure_pseudo_code", Args{"procedure": "depth_of", "format": "c"})
			holds(t, "the file", file, Get[string](c, "procedure_pseudo_code", Args{"procedure": "depth_of"}))
			driver := `int printf(const char *, ...); struct node { int key; struct node *next; }; int depth_of(struct node *, int);
				int main(void) { struct node c = {7, 0}, b = {6, &c}, a = {5, &b}; printf("%d %d", depth_of(&a, 7), depth_of(&a, 8)); }`
			program := fixture.Build(t, fixture.ELFx64, driver, write(t, "decompiled.c", []byte(file)))
			equal(t, "output", string(testenv.Run(t, program)), "2 -1")
		})
	}
}

func TestTypesAreStoredAndUsed(t *testing.T) {
	home, path := "REA_HOME="+t.TempDir(), fixture.Build(t, fixture.ELFx64, listSource)
	address := Get[tool.Address](opened(t, path), "procedure_address", Args{"procedure": "depth_of"})
	caller := Get[tool.Address](opened(t, path), "procedure_address", Args{"procedure": "report"})
	stripped := fixture.Strip(t, path)
	c := opened(t, stripped, home)
	for _, bad := range []Args{
		{"declarations": "struct broken { int; "},
		{"prototype": "int find(undeclared *list, int key)", "comment": "never stored"},
		{"variables": []Args{{"name": "absent", "new_name": "x"}}},
		{},
	} {
		bad["procedure"] = address
		c.Fail(tool.InvalidRequest, "annotate_native_function", bad)
	}
	typed := Get[native.Annotated](c, "annotate_native_function", Args{
		"procedure": address, "declarations": "struct item { int id; struct item *rest; };", "prototype": "int find(struct item *list, int wanted)",
	})
	c.Fail(tool.InvalidRequest, "annotate_native_function", Args{"procedure": "find", "variables": []Args{{"name": "wanted", "new_name": "a b"}}})
	i := slices.IndexFunc(typed.Locals, func(v native.Variable) bool { return strings.HasSuffix(v.Type, "int") })
	c.Call("annotate_native_function", Args{"procedure": "find", "comment": "walks */ the list", "variables": []Args{{"name": typed.Locals[i].Name, "new_name": "steps", "type": "unsigned int"}}})

	later := opened(t, stripped, home)
	text := Get[string](later, "procedure_pseudo_code", Args{"procedure": "find"})
	holds(t, "pseudocode", text, "int find(struct item *list, int wanted)", "->id", "->rest", "unsigned int steps", "walks")
	equal(t, "a refused edit was stored", strings.Contains(text, "never stored"), false)
	holds(t, "caller", Get[string](later, "procedure_pseudo_code", Args{"procedure": caller}), "struct item *", "find(")
}

func TestPseudocodeInParts(t *testing.T) {
	c := opened(t, fixture.Build(t, fixture.ELFx64, listSource))
	whole := Get[string](c, "procedure_pseudo_code", Args{"procedure": "say"})
	batch := Get[native.Batch](c, "batch_decompile", Args{"addresses": []string{"absent", "say", "head"}})
	equal(t, "counts", fmt.Sprint(batch.Succeeded, batch.Failed), "1 2")
	equal(t, "batch", batch.Items[1].Pseudocode, whole)
	equal(t, "error", batch.Items[0].Error.Code, tool.InvalidRequest)

	listing := Get[native.Listing](c, "read_function_pseudocode", Args{"procedure": "say", "tokens": true})
	call := listing.Items[slices.IndexFunc(listing.Items, func(l native.Line) bool { return strings.Contains(l.Text, "puts(") })]
	site := Get[tool.Page[native.Neighbour]](c, "procedure_callees", Args{"procedure": "say"}).Items[0]
	equal(t, "the line knows its call", slices.Contains(call.Addresses, site.FirstSite), true)
	equal(t, "the token knows its target", call.Tokens[0].Target, site.Address)

	dossier := c.Call("analyze_function", Args{"procedure": "say"})
	holds(t, "dossier", string(dossier.Value), `"signature":"int say(`, `"destination":"puts"`)
	page := Get[view.Result](c, "inspect_analysis_view", Args{"source": dossier.Ref(), "view": Args{"kind": "native", "facet": "pseudocode", "limit": 7}})
	equal(t, "view", string(page.Item), `"`+whole[:7]+`"`)
}

func TestValuesAreTracedAcrossCalls(t *testing.T) {
	for _, target := range []fixture.Target{fixture.ELFx64, fixture.ELFArm64} {
		t.Run(string(target), func(t *testing.T) {
			c := opened(t, fixture.Build(t, target, listSource))
			path := func(arguments Args) (out string) {
				for _, step := range Get[native.ValueTrace](c, "trace_native_values", arguments).Steps {
					out += fmt.Sprintf("%s>%s/%d ", step.Procedure.Name, step.Destination, step.Index)
					if step.Origins[0].Kind == "string" {
						out += step.Expression
					}
				}
				return out
			}
			equal(t, "backward", path(Args{"procedure": "puts", "argument": "0"}), `say>puts/0 report>say/0 main>report/1 "found it"`)
			equal(t, "forward", path(Args{"procedure": "report", "argument": "1", "direction": "forward"}), "report>say/0 say>puts/0 ")
			holds(t, "a result", path(Args{"procedure": "report", "call": "depth_of", "direction": "forward"}), "report>say/1")
			equal(t, "cut", Get[native.ValueTrace](c, "trace_native_values", Args{"procedure": "puts", "depth": 1}).Truncated, true)
			c.Fail(tool.InvalidRequest, "trace_native_values", Args{"procedure": "report", "call": "puts"})
		})
	}
}
