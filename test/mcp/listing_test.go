package mcp_test

import (
	"slices"
	"testing"

	"rea/internal/catalog/native"
	"rea/internal/native/fixture"
	"rea/internal/tool"
	. "rea/test/mcptest"
)

func TestInstructionsNameWhatTheyReferTo(t *testing.T) {
	for _, target := range fixture.Targets() {
		t.Run(string(target), func(t *testing.T) {
			c := opened(t, fixture.Build(t, target, source))
			c.Call("set_address_name", Args{"address": "counter", "name": "zähler<int, 2>"})
			c.Call("set_inline_comment", Args{"address": "greet", "comment": "first"})
			listing := Get[native.Instructions](c, "read_function_instructions", Args{"procedure": "greet", "tokens": true})
			equal(t, "lines", len(listing.Lines), listing.Total)
			equal(t, "comment", listing.Lines[0].InlineComment, "first")
			equal(t, "block", listing.Lines[0].Block.Start, listing.Procedure.Address)
			targets := map[string]tool.Address{}
			for _, line := range listing.Lines {
				for _, token := range line.Tokens {
					if token.Target != 0 {
						targets[line.Text[token.Start:token.End]] = token.Target
					}
				}
			}
			equal(t, "string", targets[`"open sesame"`], Get[tool.Page[native.String]](c, "search_strings", Args{"pattern": "sesame"}).Items[0].Address)
			equal(t, "variable", targets["zähler<int, 2>"], Get[tool.Address](c, "goto_address", Args{"address": "zähler<int, 2>"}))
			page := Get[native.Instructions](c, "read_function_instructions", Args{"procedure": "greet", "tokens": true, "offset": 1, "limit": 1})
			equal(t, "page", len(page.Lines) == 1 && page.Lines[0].Address == listing.Lines[1].Address, true)

			imports := Get[tool.Page[native.ListedImport]](c, "list_imports", Args{"pattern": "PUTS"}).Items
			users := Get[tool.Page[native.Xref]](c, "xrefs", Args{"address": imports[0].Address}).Items
			equal(t, "user of the import", slices.ContainsFunc(users, func(x native.Xref) bool { return x.Name != nil && *x.Name == "greet" }), true)
			equal(t, "no such import", Get[tool.Page[native.ListedImport]](c, "list_imports", Args{"pattern": "absent"}).Total, 0)
		})
	}
}

func TestAQuickOverviewLeavesOutTheCounts(t *testing.T) {
	c := opened(t, fixture.Build(t, fixture.ELFx64, source))
	quick, whole := Get[native.Overview](c, "binary_overview", Args{"quick": true}), Get[native.Overview](c, "binary_overview", nil)
	equal(t, "main", *quick.Main, *whole.Main)
	equal(t, "quick counts", quick.Uncounted && quick.ProcedureCount == nil, true)
	equal(t, "whole counts", !whole.Uncounted && whole.StringCount > 0 && *whole.ProcedureCount > 0, true)
}
