package mcp_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"rea/internal/catalog/native"
	"rea/internal/native/fixture"
	"rea/internal/testenv"
	"rea/internal/tool"
	. "rea/test/mcptest"
)

const source = `
int puts(const char *);
int counter;
char zeros[4096];
__attribute__((noinline)) int greet(int n) { puts("open sesame"); return counter += n; }
__attribute__((noinline)) int relay(int n) { return greet(n) * 3; }
__attribute__((noinline)) int lonely(int n) { return n * 7 + zeros[n]; }
int (*volatile hook)(int) = lonely;
int main(int argc, char **argv) { return relay(argc) + hook(argc); }
`

func opened(t *testing.T, path string, env ...string) *Client {
	t.Helper()
	c := Start(t, env...)
	c.Call("open_binary", Args{"path": path})
	return c
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func holds(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%.3000s", what, part, text)
		}
	}
}

func names(page tool.Page[native.Neighbour]) (out []string) {
	for _, n := range page.Items {
		out = append(out, n.Name)
	}
	return out
}

func TestEveryFormatAnswersAlike(t *testing.T) {
	for _, target := range fixture.Targets() {
		t.Run(string(target), func(t *testing.T) {
			c := opened(t, fixture.Build(t, target, source))
			overview := Get[native.Overview](c, "binary_overview", nil)
			equal(t, "main", overview.Main.Address, Get[tool.Address](c, "procedure_address", Args{"procedure": "main"}))

			feature := Get[native.Feature](c, "trace_feature", Args{"query": "SESAME"})
			equal(t, "user of the string", feature.References[0].ContainingProcedure.Name, "greet")
			equal(t, "callers of puts", slices.Contains(names(Get[tool.Page[native.Neighbour]](c, "procedure_callers", Args{"procedure": "puts"})), "greet"), true)
			equal(t, "callees of relay", fmt.Sprint(names(Get[tool.Page[native.Neighbour]](c, "procedure_callees", Args{"procedure": "relay"}))), "[greet]")

			path := Get[native.CallPath](c, "trace_call_path", Args{"start": "main", "goal": "puts"})
			equal(t, "goal", path.GoalStatus, "reached")
			equal(t, "path", len(path.TraversalPath), 4)
			equal(t, "goal behind a pointer", Get[native.CallPath](c, "trace_call_path", Args{"start": "main", "goal": "lonely"}).GoalStatus, "unknown")
			equal(t, "goal out of reach", Get[native.CallPath](c, "trace_call_path", Args{"start": "relay", "goal": "lonely"}).GoalStatus, "not_reached")
		})
	}
}

func TestReadingTools(t *testing.T) {
	path := fixture.Build(t, fixture.ELFx64, source)
	c := opened(t, path)
	greet := Get[tool.Address](c, "procedure_address", Args{"procedure": "greet"})

	all := Get[tool.Page[native.ListedProcedure]](c, "list_procedures", nil)
	second := Get[tool.Page[native.ListedProcedure]](c, "list_procedures", Args{"offset": 1, "limit": 2})
	equal(t, "page", second.Items[1], all.Items[2])
	equal(t, "next_offset", *second.NextOffset, 3)
	equal(t, "past the end", len(Get[tool.Page[native.ListedProcedure]](c, "list_procedures", Args{"offset": 1e18, "limit": 1e30}).Items), 0)
	equal(t, "regex", Get[tool.Page[native.ListedProcedure]](c, "search_procedures", Args{"pattern": "^(GREET|relay)$", "mode": "regex"}).Total, 2)
	equal(t, "case", Get[tool.Page[native.String]](c, "search_strings", Args{"pattern": "SESAME", "case_sensitive": true}).Total, 0)

	text := Get[tool.Page[native.String]](c, "search_strings", Args{"pattern": "sesame"}).Items[0]
	equal(t, "string by address", Get[tool.Page[native.String]](c, "list_strings", Args{"address": text.Address + 3}).Items[0], text)
	equal(t, "xref", *Get[tool.Page[native.Xref]](c, "xrefs", Args{"address": text.Address}).Items[0].Procedure, greet)
	equal(t, "name", Get[tool.Page[native.ListedName]](c, "list_names", Args{"address": "counter"}).Items[0].Kind, "data")
	pointer := Get[native.NameXrefs](c, "find_xrefs_to_name", Args{"name": "lonely"}).Xrefs[0]
	equal(t, "user of a pointer in data", pointer.Table.UsedBy[0].Name, "main")
	equal(t, "unknown name", Get[native.NameXrefs](c, "find_xrefs_to_name", Args{"name": "absent"}).Status, "unresolved")

	equal(t, "bytes", Get[native.Bytes](c, "read_bytes", Args{"address": text.Address, "length": 4}).BytesHex, hex.EncodeToString([]byte("open")))
	equal(t, "zeroed data", Get[native.Bytes](c, "read_bytes", Args{"address": "zeros", "length": 2}).BytesHex, "0000")
	equal(t, "read past the end", Get[native.Bytes](c, "read_bytes", Args{"address": "zeros", "length": 1 << 20}).Complete, false)
	offset := Get[native.FileOffset](c, "address_to_file_offset", Args{"address": text.Address}).FileOffset
	equal(t, "offset", int(offset), bytes.Index(fixture.Read(t, path), []byte("open sesame")))
	equal(t, "byte search", *Get[tool.Page[native.ByteMatch]](c, "search_bytes", Args{"pattern": "6f 70 ?? 6e 2? 73"}).Items[0].Address, text.Address)

	equal(t, "containing", Get[native.Containing](c, "resolve_containing_procedure", Args{"address": greet + 2}).Procedure.Name, "greet")
	equal(t, "in data", Get[native.Containing](c, "resolve_containing_procedure", Args{"address": text.Address}).Reason, "not_in_procedure")
	equal(t, "nowhere", Get[native.Containing](c, "resolve_containing_procedure", Args{"address": "0xdeadbeef00"}).Reason, "outside_segments")
	listed := Get[native.Instructions](c, "read_function_instructions", Args{"procedure": "greet"})
	equal(t, "instruction count", Get[native.ProcedureInfo](c, "procedure_info", Args{"procedure": "greet"}).InstructionCount, len(listed.Instructions))
	holds(t, "assembly", Get[string](c, "procedure_assembly", Args{"procedure": "greet"}), `"open sesame"`, "call puts", "counter")
	equal(t, "incoming", Get[native.References](c, "procedure_references", Args{"procedure": "greet", "direction": "incoming"}).References[0].SourceProcedure.Name, "relay")
	equal(t, "unresolved calls", len(Get[native.References](c, "procedure_references", Args{"procedure": "main"}).UnresolvedCalls), 1)

	graph := Get[native.CallGraph](c, "get_call_graph", Args{"address": "greet", "direction": "backward"})
	equal(t, "second level", graph.Names[graph.Graph["1"][0].Calls[0]], "main")
	equal(t, "depth cut", Get[native.CallGraph](c, "get_call_graph", Args{"address": "main", "depth": 1}).Truncated, true)
	equal(t, "segments", slices.ContainsFunc(Get[tool.Page[native.Segment]](c, "list_segments", nil).Items, func(s native.Segment) bool {
		return s.Executable && slices.ContainsFunc(s.Sections, func(a native.Area) bool { return a.Name == ".text" })
	}), true)
	layout := Get[native.Layout](c, "inspect_binary_layout", Args{"path": path})
	equal(t, "stub", slices.ContainsFunc(layout.Linkage.PLT, func(n native.Named) bool { return n.Name == "puts" }), true)
	equal(t, "nx", *layout.Mitigations.NX, true)
}

func TestAnnotationsAndCursor(t *testing.T) {
	path := fixture.Build(t, fixture.ELFx64, source)
	c := opened(t, path)
	document := Get[string](c, "current_document", nil)
	equal(t, "documents", Get[tool.Page[string]](c, "list_documents", nil).Items[0], document)
	equal(t, "cursor", Get[tool.Address](c, "current_address", nil), *Get[native.Overview](c, "binary_overview", nil).EntryPoint)
	greet := Get[tool.Address](c, "goto_address", Args{"address": "greet", "document": document})
	next := Get[tool.Address](c, "next_address", nil)
	holds(t, "second instruction", Get[native.Instructions](c, "read_function_instructions", Args{"procedure": "greet"}).Instructions[1], next.String()+":")
	equal(t, "prev", Get[tool.Address](c, "prev_address", Args{"address": next}), greet)

	c.Call("set_addresses_names", Args{"names": Args{"greet": "welcome", "counter": "visits"}})
	c.Call("set_comment", Args{"address": greet, "comment": "says\nhello"})
	c.Call("set_inline_comment", Args{"address": next, "comment": "second"})
	c.Call("set_bookmark", Args{"address": greet})
	equal(t, "procedure", Get[string](c, "current_procedure", nil), "welcome")
	equal(t, "context", *Get[native.Navigation](c, "get_navigation_context", nil).Procedure, "welcome")
	equal(t, "comment", Get[string](c, "comment", nil), "says\nhello")
	equal(t, "inline", Get[string](c, "inline_comment", Args{"address": next}), "second")
	holds(t, "caller", Get[string](c, "procedure_assembly", Args{"procedure": "relay"}), "call welcome")
	holds(t, "assembly", Get[string](c, "procedure_assembly", Args{"procedure": "welcome"}), `says\nhello`, "; second", "visits")
	equal(t, "comments", len(Get[native.Dossier](c, "analyze_function", Args{"procedure": "welcome"}).Comments), 2)
	equal(t, "bookmarked", len(Get[native.AddressContext](c, "inspect_address_context", Args{"address": greet}).Bookmarks.Value), 1)

	for _, name := range []string{"visits", "relay", "puts", "0x10", "a\x1b[2J", strings.Repeat("n", 2000)} {
		c.Fail(tool.InvalidRequest, "set_address_name", Args{"address": greet, "name": name})
	}
	c.Fail(tool.InvalidRequest, "set_addresses_names", Args{"names": Args{"relay": "kept_out", "0xdeadbeef00": "x"}})
	c.Fail(tool.InvalidRequest, "procedure_address", Args{"procedure": "kept_out"})
	c.Fail(tool.InvalidRequest, "set_address_name", Args{"address": " ", "name": "not_the_cursor"})
	c.Call("set_addresses_names", Args{"names": Args{"relay": "lonely", "lonely": "relay"}})

	c.Call("set_address_name", Args{"address": greet, "name": ""})
	equal(t, "restored", Get[string](c, "address_name", nil), "greet")
	equal(t, "unset", Get[bool](c, "unset_bookmark", Args{"address": greet}), true)
	equal(t, "unset again", Get[bool](c, "unset_bookmark", Args{"address": greet}), false)
	equal(t, "bookmarks", Get[tool.Page[native.Bookmark]](c, "list_bookmarks", nil).Total, 0)
}

func TestDefaultRepliesStaySmall(t *testing.T) {
	path := strings.TrimSpace(string(testenv.Run(t, "gcc", "-print-prog-name=cc1")))
	c := opened(t, path)
	overview := Get[native.Overview](c, "binary_overview", nil)
	largest, busiest := overview.Largest[0].Address, overview.MostUsed[0].Address
	for name, arguments := range map[string]Args{
		"binary_overview": nil, "binary_session": nil, "list_procedures": nil, "list_names": nil, "list_strings": nil, "list_segments": nil,
		"search_strings":        {"pattern": "(?s).{300}", "mode": "regex"},
		"search_procedures":     {"pattern": "hash_table", "detail": "summary"},
		"search_bytes":          {"pattern": "00"},
		"xrefs":                 {"address": busiest},
		"procedure_callers":     {"procedure": busiest},
		"procedure_references":  {"procedure": busiest, "direction": "incoming"},
		"get_call_graph":        {"address": busiest, "direction": "backward"},
		"trace_call_path":       {"start": largest},
		"trace_feature":         {"query": "e"},
		"analyze_function":      {"procedure": busiest, "detail": "summary"},
		"inspect_binary_layout": {"path": path, "detail": "summary"},
		"get_evidence_bundle":   {"detail": "summary"},
	} {
		if size := len(c.Call(name, arguments).JSON); size >= 40_000 {
			t.Errorf("%s gave %d bytes", name, size)
		}
	}
}

func TestSummaryStandsForItsRecord(t *testing.T) {
	c := opened(t, fixture.Build(t, fixture.ELFx64, source))
	summary := c.Call("analyze_function", Args{"procedure": "relay", "detail": "summary"})
	part := c.Call("inspect_analysis_view", Args{"source": summary.Ref(), "view": Args{"kind": "native", "facet": "assembly"}})
	holds(t, "view", string(part.Value), `"parent_operation":"analyze_function"`, "call greet")
}

func TestSearchPointsToAnImportWithoutAStub(t *testing.T) {
	c := opened(t, fixture.Build(t, fixture.ELFx64, "extern int opterr; int main(void) { return opterr; }"))
	holds(t, "limitations", fmt.Sprint(c.Call("search_procedures", Args{"pattern": "opterr"}).Record.Limitations), "an import matches")
}
