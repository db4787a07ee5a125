package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"rea/internal/catalog/native"
	"rea/internal/native/fixture"
	"rea/internal/tool"
	. "rea/test/mcptest"
)

// newer has a new function and string in front, so that everything moves, and one changed constant.
var newer = strings.NewReplacer("greet(n) * 3", "greet(n) * 77", "int counter;",
	`int counter; __attribute__((noinline, used)) int extra(int n) { while (n--) puts("an added message"); return puts("and one more"); }`).Replace(source)

func TestTwoBuilds(t *testing.T) {
	for _, target := range []fixture.Target{fixture.ELFx64, fixture.ELFArm64} {
		t.Run(string(target), func(t *testing.T) {
			left, right := fixture.Build(t, target, source), fixture.Build(t, target, newer)
			c := Start(t)
			analyze := func(path, procedure string) *Reply {
				c.Call("open_binary", Args{"path": path})
				return c.Call("analyze_function", Args{"procedure": procedure})
			}
			compare := func(procedure string) native.Comparison {
				return Get[native.Comparison](c, "compare_functions", Args{"left": analyze(left, procedure).Ref(), "right": stdRaw(analyze(right, procedure).JSON)})
			}
			equal(t, "a function that only moved", fmt.Sprint(compare("greet").Changes), "[]")
			changed := compare("relay")
			equal(t, "status", changed.Status, "changed")
			holds(t, "changes", fmt.Sprint(changed.Changes), "assembly", "0x4d")
			c.Fail(tool.InvalidRequest, "compare_functions", Args{"left": c.Call("list_procedures", nil).Ref(), "right": analyze(left, "main").Ref()})

			relay := Get[tool.Address](c, "procedure_address", Args{"procedure": "relay"})
			matching := Get[native.Matching](c, "match_native_functions", Args{"left_path": fixture.Strip(t, left), "right_path": fixture.Strip(t, right), "diff": "assembly"})
			equal(t, "tally", fmt.Sprint(matching.Summary.Changed, matching.Summary.Added, matching.Summary.Removed), "1 1 0")
			equal(t, "changed function", matching.Items[0].Left.Address, relay)
			holds(t, "diff", matching.Items[0].Diff, "\n+", "\n-", "0x4d")
		})
	}
}

// TestAGrownStructure has a new member move every field, which must not bury the one real change.
func TestAGrownStructure(t *testing.T) {
	const library = `
int puts(const char *);
struct parser { long id; GROWN long depth, line, column, limit; };
long depth(struct parser *p) { return p->depth; }
long line(struct parser *p) { return p->line; }
long column(struct parser *p) { return p->column; }
long limit(struct parser *p) { return p->limit; }
long room(struct parser *p) { return p->limit - p->depth; }
long enter(struct parser *p) { CHECK p->line = puts("entering"); p->column = puts("entered"); return p->FIELD; }
`
	left := fixture.Build(t, fixture.ELFx64, library, "-shared", "-DGROWN=", "-DCHECK=", "-DFIELD=limit")
	right := fixture.Build(t, fixture.ELFx64, library, "-shared", "-DGROWN=long busy;", `-DCHECK=if (p->busy) puts("reentered");`, "-DFIELD=id")
	c := Start(t)
	matching := Get[native.Matching](c, "match_native_functions", Args{"left_path": left, "right_path": right, "diff": "pseudocode"})
	equal(t, "changed, and those only in offsets", fmt.Sprint(matching.Summary.Changed, matching.Summary.OffsetsOnly), "6 5")
	enter := matching.Items[0]
	equal(t, "the first", fmt.Sprint(enter.Right.Name, enter.OffsetsOnly, enter.NowUses, enter.NoLongerUses), `enterfalse ["reentered"] []`)
	var removed []string
	for line := range strings.Lines(enter.Diff) {
		if strings.HasPrefix(line, "-") && strings.Contains(line, "field_") {
			removed = append(removed, strings.Join(strings.Fields(line), " "))
		}
	}
	equal(t, "only the field that is another one", fmt.Sprint(removed), "[- return a1->field_20;]")
	holds(t, "a diff of nothing but offsets", matching.Items[1].Diff, "\n-", "\n+")
}
