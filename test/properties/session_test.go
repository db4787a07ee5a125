package properties

import (
	"slices"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/native/fixture"
	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/mcptest"
)

type args = mcptest.Args

func opened(t *testing.T, path string, env ...string) *mcptest.Client {
	c := mcptest.Start(t, env...)
	c.Call("open_binary", args{"path": path})
	return c
}

func TestPagesOfAnySizeMakeTheWholeList(t *testing.T) {
	r := testenv.Random(t)
	c := opened(t, fixture.Build(t, pick(r, fixture.Targets()...), fixture.Sample))
	for name, arguments := range map[string]args{
		"list_procedures": {}, "list_strings": {}, "list_names": {}, "search_bytes": {"pattern": "?f ?f"}, "read_function_pseudocode": {"procedure": "main"},
	} {
		arguments["limit"] = 1 << 20
		whole := mcptest.Get[tool.Page[jsontext.Value]](c, name, arguments)
		var joined []jsontext.Value
		for next := new(0); next != nil; {
			arguments["offset"], arguments["limit"] = *next, 1+r.IntN(1+whole.Total/3)
			page := mcptest.Get[tool.Page[jsontext.Value]](c, name, arguments)
			joined, next = append(joined, page.Items...), page.NextOffset
		}
		if len(joined) != whole.Total || !slices.EqualFunc(joined, whole.Items, slices.Equal) {
			t.Errorf("%s: its pages have %d items, and the whole list %d of %d", name, len(joined), len(whole.Items), whole.Total)
		}
	}
}

// One server is asked in turn on one core. Another is asked all at once, in another order.
func TestAnswersDependOnNeitherOrderNorCores(t *testing.T) {
	r := testenv.Random(t)
	for _, target := range shuffled(r, fixture.Targets())[:3] {
		path := fixture.Build(t, target, fixture.Sample, pick(r, "-O0", "-O2", "-Os"))
		calm := opened(t, path, "GOMAXPROCS=1")
		questions := []mcp.CallToolParams{{Name: "binary_overview"}, {Name: "list_strings"}, {Name: "list_names"}}
		procedures := mcptest.Get[tool.Page[struct {
			Address string `json:"address"`
		}]](calm, "list_procedures", args{}).Items
		for range 40 {
			at := pick(r, procedures...).Address
			questions = append(questions, pick(r,
				mcp.CallToolParams{Name: "xrefs", Arguments: args{"address": at}},
				mcp.CallToolParams{Name: pick(r, "procedure_pseudo_code", "analyze_function"), Arguments: args{"procedure": at}},
				mcp.CallToolParams{Name: pick(r, "procedure_callers", "procedure_callees", "procedure_assembly"), Arguments: args{"procedure": at}}))
		}
		ask := func(c *mcptest.Client, q mcp.CallToolParams) string {
			result, err := c.CallTool(t.Context(), &q)
			if err != nil || result.IsError {
				t.Errorf("%s %v: %v, %+v", q.Name, q.Arguments, err, result)
				return ""
			}
			return string(tool.Members([]byte(result.Content[0].(*mcp.TextContent).Text)).Get("normalized_result"))
		}
		busy, answers := opened(t, path, "GOMAXPROCS=4"), make([]string, len(questions))
		var asking sync.WaitGroup
		for _, i := range r.Perm(len(questions)) {
			asking.Go(func() { answers[i] = ask(busy, questions[i]) })
		}
		asking.Wait()
		for i, q := range questions {
			if want := ask(calm, q); answers[i] != want {
				t.Errorf("%s, %s %v:\nin turn: %.1500s\nat once: %.1500s", target, q.Name, q.Arguments, want, answers[i])
			}
		}
	}
}
