//go:build linux

package process_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	checks "rea/internal/catalog/reconstruction"
	"rea/internal/evidence"
	"rea/internal/reconstruction"
	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/mcptest"
)

const ledgerTool = "build_reconstruction_obligation_ledger"

func verdict(t *testing.T, c *mcptest.Client, comparison any, status, says string, dimensions ...string) {
	t.Helper()
	got := mcptest.Get[checks.Verification](c, "verify_reconstruction", args{"claims": list{{"comparison": comparison, "dimensions": dimensions}}})
	equal(t, "the verdict ("+got.Claims[0].Reason+")", got.Status, status)
	contains(t, got.Claims[0].Reason, says)
}

func script(t *testing.T, text string, more ...args) args {
	scenario := args{"executable": write(t, t.TempDir(), "program", "#!/bin/sh\n"+text), "settle_ms": 20000}
	for _, m := range more {
		maps.Copy(scenario, m)
	}
	return scenario
}

func TestOnlyWholeEvidencePasses(t *testing.T) {
	c := mcptest.Start(t)
	same := compare(c, script(t, "echo a"), script(t, "printf 'a\\n'"))
	verdict(t, c, same.Ref(), "pass", "no difference")
	verdict(t, c, same.Ref(), "unknown", "no dimension", "filesystem")
	verdict(t, c, nil, "unknown", "no comparison")
	verdict(t, c, evidence.Retained(same.Record.Links[0]), "unknown", "not Evidence from a comparing tool")
	verdict(t, mcptest.Start(t), same.Ref(), "unknown", "missing")
	verdict(t, mcptest.Start(t), same.JSON, "unknown", "missing") // without the captures that it compared

	styled := compare(c, script(t, "echo a"), script(t, `printf '\033[0ma\n'`)).Ref()
	verdict(t, c, styled, "fail", "output differs at line 1")
	verdict(t, c, styled, "pass", "", "screens", "exit")

	small := args{"limits": args{"output_bytes": 100}}
	verdict(t, c, compare(c, script(t, "yes", small), script(t, "yes y", small)).Ref(), "unknown", "partial")
	lingers := func() args { return script(t, daemon(newMark()), args{"settle_ms": 0}) }
	verdict(t, c, compare(c, lingers(), lingers()).Ref(), "unknown", "which is partial", "exit")
	verdict(t, c, compare(c, shell("echo a"), shell("echo  a")).Ref(), "unknown", "different arguments")
	one := evidence.Retained(same.Record.Links[0])
	verdict(t, c, c.Call("compare_process_captures", args{"left": one, "right": one}).Ref(), "unknown", "itself")

	doubt := mcptest.Get[reconstruction.Unknown](c, "record_unknown", args{"question": "Was that the right build?", "contradicting_evidence_ids": same.Record.Links[1:]})
	verdict(t, c, same.Ref(), "unknown", "right build")
	c.Call("update_unknown", args{"unknown_id": doubt.ID, "expected_revision": 1, "resolution": args{"disposition": "withdrawn", "rationale": "It was."}})
	verdict(t, c, same.Ref(), "pass", "")
}

func TestALuckyRunDoesNotPass(t *testing.T) {
	c := mcptest.Start(t)
	original, flaky := script(t, "echo a"), script(t, `[ -e "$0.ran" ] && echo a; touch "$0.ran"`)
	bad := compare(c, original, flaky)
	verdict(t, c, compare(c, original, flaky).Ref(), "unknown", "contradicted by "+bad.Record.ID)
}

func TestEveryComparingToolIsAccepted(t *testing.T) {
	c := mcptest.Start(t)
	folder := func(code string) string {
		dir := t.TempDir()
		write(t, dir, "package.json", `{"name":"app","main":"main.js"}`)
		write(t, dir, "main.js", code)
		return dir
	}
	binary := func(code string) string {
		path := filepath.Join(t.TempDir(), "lib.so")
		testenv.Run(t, testenv.Program(t, "gcc"), "-shared", "-fPIC", "-o", path, write(t, t.TempDir(), "f.c", code))
		return path
	}
	folders := []string{folder(`exports.f = () => fetch("/a")`), folder(`exports.f = () => fetch("/a")`), folder(`exports.f = () => fetch("/b")`)}
	binaries := []string{binary("int f(int x) { return x + 1; }"), binary("int g; int f(int y) { return y + 1; }"), binary("int f(int x) { return x * x; }")}
	for comparer, produce := range map[string]func(i int) *mcptest.Reply{
		"compare_artifacts": func(i int) *mcptest.Reply { return c.Call("inspect_artifact", args{"path": folders[i]}) },
		"compare_application_versions": func(i int) *mcptest.Reply {
			return c.Call("analyze_javascript_application", args{"input_path": folders[i]})
		},
		"compare_functions": func(i int) *mcptest.Reply {
			c.Call("open_binary", args{"path": binaries[i]})
			return c.Call("analyze_function", args{"procedure": "f"})
		},
	} {
		original := produce(0).Ref()
		verdict(t, c, c.Call(comparer, args{"left": original, "right": produce(1).Ref()}).Ref(), "pass", comparer)
		verdict(t, c, c.Call(comparer, args{"left": original, "right": produce(2).Ref()}).Ref(), "fail", "")
	}
	verdict(t, c, c.Call("match_native_functions", args{"left_path": binaries[0], "right_path": binaries[2]}).Ref(), "fail", "1 changed")
	table := func(last string) string {
		return binary("static int t[] = {1, 2, " + last + "}; int f(int i) { return t[i]++; }")
	}
	verdict(t, c, c.Call("match_native_functions", args{"left_path": table("3"), "right_path": table("4")}).Ref(), "unknown", "neither data")
}

// The two builds differ only in code that the decoder does not reach.
func TestAPartlyDecodedFunctionDoesNotPass(t *testing.T) {
	c := mcptest.Start(t)
	for _, barrier := range []string{".byte 0x06", "inc %edi", "lea 1f(%rip), %rax; add %rdi, %rax; jmp *%rax"} {
		side := func(result string) any {
			source := ".text\n.globl f\n.type f, @function\nf: test %edi, %edi; jz 2f; " + barrier + "\n1: .byte 0x06; mov $" + result + ", %eax\n2: ret\n.size f, .-f\n"
			path := filepath.Join(t.TempDir(), "lib.so")
			testenv.Run(t, testenv.Program(t, "x86_64-linux-gnu-gcc"), "-shared", "-nostdlib", "-o", path, write(t, t.TempDir(), "f.s", source))
			c.Call("open_binary", args{"path": path})
			return c.Call("analyze_function", args{"procedure": "f"}).Ref()
		}
		comparison := c.Call("compare_functions", args{"left": side("1"), "right": side("2")}).Ref()
		verdict(t, c, comparison, "unknown", "could not tell")
		verdict(t, c, comparison, "unknown", "could not tell", "assembly")
		verdict(t, c, comparison, "unknown", "which is partial", "identity")
	}
}

func TestUnknownsKeepTheirRevisionsInBundles(t *testing.T) {
	c := mcptest.Start(t)
	whole, partial := c.Call(captureTool, shell("true")).Record.ID, c.Call(captureTool, shell("sleep 100", args{"timeout_ms": 1})).Record.ID
	question := args{"question": "What does -x do?", "severity": "high"}
	u := mcptest.Get[reconstruction.Unknown](c, "record_unknown", question)
	equal(t, "the id of a repeat", mcptest.Get[reconstruction.Unknown](c, "record_unknown", question).ID, u.ID)
	c.Fail(tool.RevisionConflict, "record_unknown", args{"question": "What does -x do?"})
	before := filepath.Join(t.TempDir(), "before.json")
	c.Call("export_evidence_bundle", args{"path": before})

	resolve := func(revision int, ids ...string) args {
		return args{"unknown_id": u.ID, "expected_revision": revision, "resolution": args{"disposition": "verified", "rationale": "Seen.", "evidence_ids": ids}}
	}
	c.Call("update_unknown", args{"unknown_id": u.ID, "expected_revision": 1, "status": "investigating"})
	c.Fail(tool.RevisionConflict, "update_unknown", resolve(1, whole))
	c.Fail(tool.InvalidRequest, "update_unknown", resolve(2))
	c.Fail(tool.InvalidRequest, "update_unknown", resolve(2, partial))
	c.Fail(tool.InvalidRequest, "update_unknown", args{"unknown_id": u.ID, "expected_revision": 2, "status": "resolved"})
	c.Call("update_unknown", resolve(2, whole))
	after := filepath.Join(t.TempDir(), "after.json")
	c.Call("export_evidence_bundle", args{"path": after})

	other := mcptest.Start(t)
	other.Call("import_evidence_bundle", args{"path": after})
	history := mcptest.Get[tool.Page[reconstruction.Unknown]](other, "list_unknowns", args{"unknown_id": u.ID}).Items
	if len(history) != 3 || history[2].Status != "resolved" || history[2].Severity != "high" || *history[2].PreviousDigest != history[1].Digest {
		t.Errorf("%+v", history)
	}
	equal(t, "the open questions", mcptest.Get[tool.Page[reconstruction.Unknown]](other, "list_unknowns", args{"status": "open"}).Total, 0)
	inline, _ := os.ReadFile(after)
	diff := mcptest.Get[checks.BundleComparison](other, "compare_bundles", args{"left": args{"path": before}, "right": jsontext.Value(inline)})
	equal(t, "the bundles", fmt.Sprintf("%s %+v", diff.Status, diff.Summary), "changed {Unchanged:1 Changed:1 Added:0 Removed:0 Unknown:1}")
	other.Fail(tool.InvalidRequest, "compare_bundles", args{"left": args{"file": before}})
}

func TestObligations(t *testing.T) {
	c := mcptest.Start(t)
	coverage := func(arguments args, want string) {
		t.Helper()
		got := mcptest.Get[reconstruction.Evaluation](c, "evaluate_reconstruction_coverage", arguments)
		equal(t, fmt.Sprint("the coverage ", got.Reasons), got.Status, want)
	}
	coverage(args{}, "unknown")
	program := script(t, "echo a; exit 3")
	original := c.Call(captureTool, program)
	check := func(scenario args) (build string) {
		rebuilt := c.Call(captureTool, scenario)
		c.Call("compare_process_captures", args{"left": original.Ref(), "right": rebuilt.Ref()})
		return rebuilt.Record.Subject.Digest.SHA256
	}
	check(program) // the original is no reconstruction of itself
	coverage(args{}, "unknown")
	check(script(t, "echo a"))
	ledger := mcptest.Get[reconstruction.Ledger](c, ledgerTool, args{})
	equal(t, "the ledger", fmt.Sprintf("%s %+v", ledger.Status, ledger.Summary), "failed {Total:2 Passed:1 Failed:1 Unknown:0}")
	contains(t, ledger.Obligations[1].Statement, "exit code 3")

	mended := check(script(t, "printf 'a\\n'; exit 3"))
	coverage(args{}, "failed")
	ready := c.Call(ledgerTool, args{"reconstruction_sha256": mended}).Ref()
	coverage(args{"coverage": ready, "boundary_id": "process"}, "ready")
	coverage(args{"coverage": c.Call(ledgerTool, args{"reconstruction_sha256": mended, "reviewed_obligations": list{{"obligation_id": "help", "statement": "Prints help."}}}).Ref()}, "partial")
	contradicted := args{"contradictions": list{{"obligation_id": ledger.Obligations[0].ID, "reason": "It depends on the locale."}}}
	coverage(args{"coverage": c.Call(ledgerTool, args{"reconstruction_sha256": mended, "manifest": contradicted}).Ref()}, "partial")
	c.Call("record_unknown", args{"question": "And with no terminal?"})
	coverage(args{"coverage": ready, "boundary_id": "process"}, "partial")
	c.Fail(tool.InvalidRequest, "evaluate_reconstruction_coverage", args{"coverage": ready, "boundary_id": "nowhere"})
}
