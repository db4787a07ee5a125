package javascript_test

import (
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	js "rea/internal/catalog/javascript"
	"rea/internal/catalog/view"
	"rea/internal/javascript"
	"rea/internal/testenv"
	"rea/test/mcptest"
)

func TestRealPackagesAreAnalysedWhole(t *testing.T) {
	for _, p := range []struct{ name, collection, finding, module string }{
		{"prettier", "environment", "PRETTIER_DEBUG", "plugins/flow.js"},
		{"npm", "endpoints", "PUT /-/package/{}/dist-tags/{}", "lib/npm.js"},
		{"monaco-editor", "workers", "esm/vs/languages/features/css/css.worker.js", ""},
	} {
		t.Run(p.name, func(t *testing.T) {
			c, path := mcptest.Start(t), testenv.NPM(t, "javascript", p.name)
			short := func(name string, arguments args) *mcptest.Reply {
				reply := c.Call(name, arguments)
				if len(reply.JSON) >= 40_000 {
					t.Errorf("%s gives %d bytes", name, len(reply.JSON))
				}
				return reply
			}
			reply := short(js.Analyze, args{"input_path": path, "detail": "summary"})
			var result struct {
				Parent  string     `json:"parent_evidence_id"`
				Summary js.Summary `json:"summary"`
			}
			must(t, json.Unmarshal(reply.Value, &result))
			if s := result.Summary; s.Semantic != "complete" || s.Statistics.Functions < 10_000 {
				t.Errorf("%+v %+v", s.Statistics, s.Problems)
			}
			take := func(v args) *mcptest.Reply {
				return short(view.Operation, args{"source": args{"kind": "retained-evidence", "evidence_id": result.Parent}, "view": v})
			}
			var page struct {
				Items []javascript.Row `json:"items"`
			}
			must(t, json.Unmarshal(take(args{"kind": "page", "collection": p.collection}).Value, &page))
			if !slices.ContainsFunc(page.Items, func(r javascript.Row) bool { return r.Label == p.finding }) {
				t.Errorf("no %s in %v", p.finding, page.Items)
			}
			short("trace_application_feature", args{"application": reply.Ref(), "seed": args{"kind": "string", "value": "error"}})
			if p.module == "" {
				return
			}
			take(args{"kind": "page", "collection": "modules"})
			take(args{"kind": "item", "collection": "modules", "selector": args{"path": p.module}})
			short("trace_javascript_semantics", args{"application": reply.Ref(), "query": args{"seed": args{"kind": "property", "name": "type"}, "direction": "forward-influence"}})
			short("read_javascript_source", args{"input_path": path, "module": p.module})
			short("search_javascript_source", args{"input_path": path, "pattern": "function"})
		})
	}
}
