package mcp_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"rea/internal/catalog/native"
	"rea/internal/catalog/view"
	"rea/internal/native/fixture"
	"rea/internal/tool"
	. "rea/test/mcptest"
)

func TestCompactReplies(t *testing.T) {
	var long strings.Builder
	for i := range 900 {
		fmt.Fprintf(&long, `puts("this is message number %d of a function that goes on and on");`, i)
	}
	path := fixture.Build(t, fixture.ELFx64, `int puts(const char *); void brief(void) { puts("a"); } int main(void) {`+long.String()+"return 0; }", "-O0")
	full, compact := opened(t, path), opened(t, path, "REA_MCP_REPLY_PROFILE=compact")
	main := Args{"procedure": "main"}
	for name, in := range map[string]Args{
		"procedure_pseudo_code": main, "procedure_assembly": main, "read_function_instructions": main, "analyze_function": main,
		"batch_decompile": {"addresses": []string{"main", "main"}}, "annotate_native_function": {"procedure": "main", "comment": "long"},
	} {
		equal(t, name+" is whole by default", len(full.Call(name, in).JSON) > tool.ReplyBytes, true)
		equal(t, name+" is compact", len(compact.Call(name, in).JSON) < tool.ReplyBytes, true)
	}

	// What was cut says where it goes on, and nothing is lost between the two.
	start := compact.Call("procedure_pseudo_code", main)
	offset, _ := strconv.Atoi(regexp.MustCompile(`read_function_pseudocode with offset (\d+)`).FindStringSubmatch(fmt.Sprint(start.Record.Limitations))[1])
	text := Get[string](compact, "procedure_pseudo_code", main)
	for _, line := range Get[native.Listing](compact, "read_function_pseudocode", Args{"procedure": "main", "offset": offset, "limit": 9999}).Items {
		text += line.Text + "\n"
	}
	equal(t, "the parts together", text == Get[string](full, "procedure_pseudo_code", main), true)
	parent := Get[view.Result](compact, "analyze_function", main).ParentEvidenceID
	equal(t, "the record behind a summary", parent, full.Call("analyze_function", main).Record.ID)

	equal(t, "the bundle is compact", len(compact.Call("get_evidence_bundle", nil).JSON) < tool.ReplyBytes, true)

	equal(t, "asked for whole", compact.Call("analyze_function", Args{"procedure": "main", "detail": "complete"}).Record.ID, parent)
	for _, name := range []string{"procedure_pseudo_code", "procedure_assembly", "read_function_instructions", "analyze_function"} {
		equal(t, "a small "+name, compact.Call(name, Args{"procedure": "brief"}).Record.ID, full.Call(name, Args{"procedure": "brief"}).Record.ID)
	}
}

func TestAWrongTypeShowsTheRightOne(t *testing.T) {
	failure := Start(t).Fail(tool.InvalidRequest, "trace_application_feature", Args{"application": "ev_1", "seed": "Save", "direction": true})
	holds(t, "the message", failure.Message, `{"kind":"retained-evidence"`, `as in {"kind":"string"`, "one of both, incoming, outgoing")
}
