//go:build unix

package pods_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/native/fixture"
	"rea/internal/pods"
	"rea/internal/testenv"
	"rea/test/hosttest"
	"rea/test/modeltest"
)

func program(t *testing.T, message string) string {
	return fixture.Build(t, fixture.ELFx64, "int puts(const char *);\nint main(void) { return puts(\""+message+"\"); }\n")
}

// meeting returns a step that waits until n requests have reached it, which only agents that run side by side can do.
func meeting(t *testing.T, n int32, then modeltest.Step) modeltest.Step {
	var arrived atomic.Int32
	all := make(chan struct{})
	return func(r modeltest.Request) modeltest.Reply {
		if arrived.Add(1) == n {
			close(all)
		}
		select {
		case <-all:
		case <-time.After(hosttest.Patience):
			t.Errorf("%s waited alone", agentOf(r))
		}
		return then(r)
	}
}

func TestIndependentAgentsRunSideBySideEachOnItsOwnTarget(t *testing.T) {
	search := meeting(t, 2, modeltest.Call("search_strings", object{"pattern": "greetings"}))
	u := newUser(t, scripts{"left": {search, echo}, "right": {search, echo}, "judge": {modeltest.Cite("They differ.")}})
	u.Write("two.yaml", `
name: Two Builds
inputs: {old: path, new: path, tone: {default: plain}}
agents:
  - {name: judge, needs: [left, right], instructions: "Compare them in {{tone}} words."}
  - {name: left, open: old, tools: [search_strings], instructions: "Search {{old}}."}
  - {name: right, open: new, tools: ["search_*"], instructions: "Search {{ inputs.new }}."}
`)
	u.Contains(u.Rea(0, "pods", "create", "two.yaml"), "two-builds")
	older := program(t, "greetings from the old")
	run := u.run(0, "run", "two-builds", "old="+older, "new="+program(t, "greetings from the new"))
	u.expect(run, "completed: judge=completed left=completed right=completed")
	u.Contains(run.Agents[1].Output, "from the old")
	u.Lacks(run.Agents[1].Output, "from the new")
	u.Contains(run.Agents[2].Output, "from the new")
	u.Contains(u.asked("left")[0].System(), "Search "+older+".")
	judge := u.asked("judge")[0]
	u.Contains(judge.System(), "in plain words")
	u.Contains(judge.Last(), "from the old", "from the new")
	u.Lacks(judge.System()+strings.Join(judge.ToolNames(), " "), "greetings", "search_strings", "open_binary")
	if cited := run.Agents[0].Citations; len(cited) != 1 || !cited[0].Exists || run.Output != run.Agents[0].Output {
		t.Errorf("another agent's Evidence was not found, or the output is not the judge's: %+v", run)
	}
}

func TestMaxParallelHoldsAgentsBack(t *testing.T) {
	u := newUser(t, scripts{"a": {hangOnce(nil)}})
	u.Write("p.yaml", "name: p\nmaxParallel: 1\nagents: [{name: a, instructions: x}, {name: b, instructions: x}]")
	u.background("a", 1, "pods", "run", "p.yaml")
	u.expect(u.history()[0], "running: a=running b=waiting")
}

func TestTheShippedPodsRunOnRealBinaries(t *testing.T) {
	older, newer := program(t, "licence expired"), program(t, "licence has run out")
	call := func(name string, arguments object) []modeltest.Step {
		return []modeltest.Step{modeltest.Call(name, arguments), modeltest.Cite("Found.")}
	}
	u := newUser(t, scripts{
		"identity": call("binary_overview", object{}), "capabilities": call("xrefs", object{"address": "main"}), "indicators": call("search_strings", object{"pattern": "licence"}),
		"by-text": call("trace_feature", object{"query": "licence"}), "by-api": call("search_procedures", object{"pattern": "main"}), "reader": call("procedure_pseudo_code", object{"procedure": "main"}),
		"surface": call("open_binary", object{"path": older}), "code": call("match_native_functions", object{"left_path": older, "right_path": newer}),
		"report": {modeltest.Cite("The report.")},
	})
	for _, args := range [][]string{{"triage-binary", "binary=" + older}, {"explain-feature", "program=" + older, "feature=the licence check"}, {"review-changes", "old=" + older, "new=" + newer}} {
		run := u.run(0, append([]string{"run"}, args...)...)
		u.Contains(run.Output, "The report. [ev_")
		for _, m := range run.Agents {
			if m.Name != "surface" && (len(m.Citations) != 1 || !m.Citations[0].Exists) {
				t.Errorf("%s of %s has no Evidence: %+v, after %.300s", m.Name, args[0], m, u.asked(m.Name)[1].Last())
			}
		}
	}
	content, err := os.ReadFile(older)
	u.Must(err)
	u.Contains(u.asked("surface")[1].Last(), fmt.Sprintf("%x", sha256.Sum256(content)))
}

func TestAClientCreatesRunsAndReadsAPod(t *testing.T) {
	proceed := make(chan struct{})
	u := newUser(t, scripts{"a": {modeltest.Say("one")}, "b": {func(modeltest.Request) modeltest.Reply {
		select {
		case <-proceed:
		case <-t.Context().Done():
		}
		return modeltest.Reply{Text: "two"}
	}}})
	var asked atomic.Int32
	c := u.Host(func(question string) bool { return asked.Add(1) > 1 && strings.Contains(question, "rea_run_pod") })
	definition := object{"name": "Größe: a/b", "description": "Two: of them", "config": object{"category": "mine", "inputs": []object{{"name": "n"}}},
		"agents": []object{{"name": "a", "instructions": "{{n}} times\n  # no comment"}, {"name": "b", "instructions": "yes"}}}
	id := hosttest.Call[pods.Pod](c, "rea_create_pod", definition).ID
	definition["description"] = "another"
	u.Contains(c.Fail("rea_create_pod", definition), "already a pod größe-a-b")
	if p := hosttest.Read[pods.Pod](c, "rea://pods/gr%C3%B6%C3%9Fe-a-b"); p.ID != id || p.Description != "Two: of them" || p.Agents[0].Instructions != "{{n}} times\n  # no comment" {
		t.Errorf("%+v", p)
	}
	if mine, all := hosttest.Call[pods.Pods](c, "rea_list_pods", object{"category": "Mine"}), hosttest.Read[pods.Pods](c, "rea://pods"); len(mine.Pods) != 1 || len(all.Pods) != 4 {
		t.Errorf("%+v and %+v", mine, all)
	}
	arguments := object{"podId": id, "inputs": object{"n": 3}, "async": true}
	u.Contains(c.Fail("rea_run_pod", arguments), "the user refused")
	run := hosttest.Call[pods.Run](c, "rea_run_pod", arguments)
	if run.Status != pods.Running {
		t.Fatalf("%+v", run)
	}
	close(proceed)
	run = hosttest.Call[pods.Run](c, "rea_get_pod_run", object{"runId": run.ID, "waitSeconds": 180})
	if u.Contains(u.asked("a")[0].System(), "3 times"); run.Output != "## a\n\none\n\n## b\n\ntwo" || asked.Load() != 2 {
		t.Errorf("%+v after %d questions", run, asked.Load())
	}
	prompt, err := c.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "rea_pod_builder", Arguments: map[string]string{"objective": "find 100% of the keys"}})
	u.Must(err)
	text := prompt.Messages[0].Content.(*mcp.TextContent).Text
	u.Contains(text, "find 100% of the keys", "triage-binary", id)
	u.Contains(u.Rea(0, "pods", "check", u.Write("example.json", text[strings.Index(text, `{"name"`):strings.LastIndex(text, "}")+1])), "find-hosts binary=PATH")

	u.Rea(0, "pods", "delete", id)
	u.Contains(u.Rea(1, "pods", "show", id), "there is no pod")
	u.Contains(u.Rea(0, "pods", "status", run.ID), "completed", "two")
	u.Rea(0, "pods", "forget", run.ID)
	u.Contains(c.Fail("rea_get_pod_run", object{"runId": run.ID}), "there is no run")
}

func TestTheToolTakesAPodInAnyFormThatAFileMayHave(t *testing.T) {
	c := newUser(t, nil).Host(nil)
	create := func(agents any) object {
		return object{"name": "p", "description": "", "agents": agents, "config": object{"inputs": object{"n": object{"type": "string", "default": 3}}}}
	}
	p := hosttest.Call[pods.Pod](c, "rea_create_pod", create(object{"a": object{"instructions": "{{n}}", "tools": "xrefs, find_tools", "needs": nil}}))
	if p.Inputs[0].Default != "3" || p.Agents[0].Tools[0] != "xrefs" || !strings.HasPrefix(p.Source, "version: 1\n") {
		t.Errorf("%+v", p)
	}
	if said := c.Fail("rea_create_pod", create([]object{{"name": "a", "instructions": "x", "depends_on": "b"}})); !strings.Contains(said, "did you mean needs?") || !strings.Contains(said, `"line":`) {
		t.Error(said)
	}
}

func TestAPodThatDeclaresNoInputsTakesAny(t *testing.T) {
	given, other := program(t, "given"), program(t, "other")
	u := newUser(t, scripts{"a": {first(modeltest.Reply{Status: 400}, modeltest.Call("binary_overview", "{}")), modeltest.Call("open_binary", object{"path": other}), echo}})
	pod := u.Write("p.yaml", "name: p\nagents: [{name: a, instructions: Go., tools: [binary_overview, open_binary]}]")
	run := u.run(0, "resume", u.run(1, "run", pod, "binary="+given, "topic=keys", "route=/").ID)
	u.Contains(run.Output, "is outside")
	u.Contains(u.asked("a")[2].Last(), "evidence_id")
	u.Contains(u.asked("a")[2].Said("user")[0], "Input topic: keys")
}

func TestWhatIsRefusedNeverReachesTheModel(t *testing.T) {
	u := newUser(t, nil)
	const head = "name: p\ninputs:\n  - {name: file, type: path}\nagents:\n  - name: a\n    instructions: Go.\n"
	for file, want := range map[string]string{
		head + "    needs: [b]\n  - name: b\n    instructions: Go.\n    needs: [a]": "line 10: a cycle: a needs b needs a",
		head + "    tools:\n      - xrefs\n      - search_string":                   `line 9: unknown tool "search_string" (did you mean search_strings?)`,
		head + "    tools: [read_bytes]":                                            `line 7: unknown tool "read_bytes"`,
		head:                                                                        `line 3: missing input "file"`,
	} {
		u.Contains(u.Rea(1, "pods", "run", u.Write("p.yaml", file), "--deny", "rea__read_bytes"), "p.yaml, "+want)
	}
	u.Contains(u.Rea(1, "pods", "run", "triage-binary", "binary=absent"), "no such file")
	u.Contains(u.Rea(1, "pods", "run", "triage-binary", "binray=p.yaml"), "did you mean binary?")
	c := u.Host(nil)
	u.Contains(c.Fail("rea_run_pod", object{"podId": "triage-binary", "inputs": object{"binary": "p.yaml"}}), "needs consent", "servers allow")
	u.Contains(c.Fail("rea_resume_pod_run", object{"runId": "x"}), "needs consent")
	u.Contains(c.Fail("rea_create_pod", object{"name": "p", "description": "", "agents": []object{{"name": "a", "instructions": "x", "tools": []string{"nothing"}}}}), `"path":"agents[0].tools[0]"`)
	if runs := u.history(); len(runs)+len(u.model.Requests()) > 0 {
		t.Errorf("something ran: %+v", runs)
	}
}

func TestAnAgentHasOnlyItsToolsAndTheRunsPaths(t *testing.T) {
	inside, outside := program(t, "inside"), program(t, "outside")
	u := newUser(t, scripts{"a": {
		modeltest.Call("set_comment", object{"address": "main", "comment": "x"}),
		modeltest.Call("open_binary", object{"path": outside}),
		modeltest.Call("rea_run_pod", object{"podId": "triage-binary", "inputs": object{"binary": outside}}),
		modeltest.Call("rea_run_pod", object{"podId": "triage-binary", "inputs": object{"binary": "private.zip!/member"}}),
		modeltest.Call("open_binary", object{"path": inside}),
		modeltest.Say("Done."),
	}})
	u.Write("private.zip", "")
	file := u.Write("p.yaml", "name: p\ninputs: {file: path, note: text}\nagents: [{name: a, instructions: Go., tools: [open_binary, rea_run_pod]}]")
	u.run(0, "run", file, "file="+inside, "note="+outside, "--allow", "rea_run_pod")
	results := u.asked("a")[5].Said("tool")
	for i, want := range []string{"not permitted", "is outside the files and folders", "is outside the files and folders", "is not among the files and folders", "sha256"} {
		u.Contains(results[i], want)
	}
	var mu sync.Mutex
	var questions []string
	c := u.Host(func(question string) bool {
		mu.Lock()
		defer mu.Unlock()
		questions = append(questions, question)
		return strings.Contains(question, "open_binary")
	}, "--allow", "rea_run_pod")
	hosttest.Call[pods.Run](c, "rea_run_pod", object{"podId": file, "inputs": object{"file": inside, "note": "none"}})
	u.Contains(u.asked("a")[11].Said("tool")[1], "sha256")
	if mu.Lock(); len(questions) != 2 || !strings.Contains(questions[0], `the agent "a" of the pod p`) || len(u.history()) != 2 {
		t.Errorf("asked %q", questions)
	}
}

func TestAnAgentUsesARealServerWithTheConsentOfAStatelessClient(t *testing.T) {
	u := newUser(t, scripts{"a": {modeltest.Call("memory__read_graph", "{}"), echo}})
	u.Rea(0, "servers", "add", "memory", "--env", "MEMORY_FILE_PATH="+u.Write("graph.jsonl", `{"type":"entity","name":"the loader","entityType":"module","observations":[]}`),
		"--", testenv.Program(t, "node"), testenv.NPM(t, "host", "@modelcontextprotocol/server-memory/dist/index.js"))
	file := u.Write("p.yaml", "name: p\nagents: [{name: a, instructions: Go., tools: [memory.read_graph]}]")
	var asked atomic.Int32
	u.Era = "2026-07-28"
	c := u.Host(func(string) bool { return asked.Add(1) > 0 }, "--compact")
	run := hosttest.Call[pods.Run](c, "call_tool", object{"name": "rea_run_pod", "arguments": object{"podId": file}})
	if u.Contains(run.Output, "the loader"); asked.Load() != 2 {
		t.Errorf("%d questions", asked.Load())
	}
}

func TestPodsThatRunPodsAreBounded(t *testing.T) {
	var count atomic.Int32
	again := func(modeltest.Request) modeltest.Reply {
		return modeltest.Calling("rea_run_pod", object{"podId": "loop", "inputs": object{"n": count.Add(1)}, "async": true})
	}
	u := newUser(t, scripts{"a": append(slices.Repeat([]modeltest.Step{again}, 5), modeltest.Say("Done."))})
	u.Rea(0, "pods", "create", u.Write("loop.yaml", "name: loop\ninputs: [n]\nagents: [{name: a, instructions: Go., tools: [rea_run_pod]}]"))
	u.Contains(u.Rea(0, "pods", "run", "loop", "n=0"), "needs consent")
	u.Contains(u.Rea(0, "pods", "run", "loop", "n=0", "--allow", "rea_run_pod"), "only 16 others")
	var said string
	for _, r := range u.model.Requests() {
		said += r.Last()
	}
	if u.Contains(said, "only 3 deep"); len(u.history("--status", "completed")) != 1+1+16 {
		t.Errorf("%d runs", len(u.history()))
	}
}
