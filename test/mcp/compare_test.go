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
