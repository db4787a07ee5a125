package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"rea/internal/host"
	"rea/internal/host/policy"
	"rea/internal/host/rpc"
	"rea/internal/tool"
	"rea/test/modeltest"
)

func TestAQuestionIsAnsweredThroughRealTools(t *testing.T) {
	program := sample(t)
	server := modeltest.Start(t,
		after(t, program, modeltest.Call("open_binary", map[string]string{"path": program})),
		after(t, `"format":"elf"`, modeltest.Call("rea__search_strings", `{"pattern":"unknown operation"}`)),
		func(r modeltest.Request) modeltest.Reply {
			found := tool.Elements(rpc.Get([]byte(r.Last()), "normalized_result", "items"))
			return modeltest.Calling("xrefs", map[string]string{"address": rpc.Text(found[0], "address")})
		},
		after(t, "dispatch", modeltest.Call("rea.procedure_pseudo_code", `{"procedure":"dispatch"}`)),
		after(t, `fail(\"unknown operation\")`, modeltest.Cite("<think>Let me see.</think>\ndispatch refuses it")))
	answer := newRig(t).ask(server, Options{}, program)
	if c := answer.Citations; len(c) != 1 || !c[0].Exists || c[0].Operation != "procedure_pseudo_code" || answer.Text != "dispatch refuses it ["+c[0].EvidenceID+"]" {
		t.Errorf("the answer is %+v", answer)
	}
	first := server.Requests()[0]
	for _, step := range []string{"Understand", "Plan", "Execute", "Verify", "Reflect", "already open"} {
		if !strings.Contains(first.System(), step) {
			t.Errorf("the system prompt lacks %q", step)
		}
	}
	if names := first.ToolNames(); !slices.Contains(names, "open_binary") || !slices.Contains(names, findTools) || len(names) > 16 || strings.Contains(fmt.Sprint(names), "rea__") {
		t.Errorf("the tools are %v", names)
	}
}

func TestCitationsAreCheckedAgainstTheLedger(t *testing.T) {
	var id string
	invented := "ev_" + strings.Repeat("0a", 32)
	server := modeltest.Start(t, modeltest.Call("binary_overview", ""), func(r modeltest.Request) modeltest.Reply {
		id = r.LastEvidence()
		return modeltest.Reply{Text: fmt.Sprintf("a %s… b [%s] c [ev_made] d %sff ev_loop ev_add ev_sha256 dev_0123456789", id[:15], invented, id)}
	})
	answer := newRig(t).ask(server, Options{}, sample(t))
	if want := fmt.Sprintf("a %s b [%s%s] c [ev_made%[3]s] d %[1]sff%[3]s ev_loop ev_add ev_sha256 dev_0123456789", id, invented, Unverified); answer.Text != want {
		t.Errorf("the answer is\n%s, not\n%s", answer.Text, want)
	}
	if c := answer.Citations; len(c) != 4 || !c[0].Exists || c[1].Exists || c[2].Exists || c[3].Exists {
		t.Errorf("the citations are %+v", c)
	}
}

func TestAFaultyCallIsNeverRunAndTheModelIsTold(t *testing.T) {
	r := newRig(t, counting())
	cut, broken := modeltest.Calling("count", `{"n":1}`), modeltest.Calling("count", `{"n":1}`)
	cut.Finish, broken.Break = "length", true
	plain := cut
	plain.Plain = true
	for told, replies := range map[string][]modeltest.Reply{
		"cut off": {cut, broken, plain, {Text: "It do", Finish: "length"}, {Text: "It do", Break: true}},
		"malformed": {modeltest.Calling("count", `{"n":`), modeltest.Calling("count", `[1]`), modeltest.Calling("count", `"{}"`),
			modeltest.Calling("count", `{"n":1}{"n":2}`), modeltest.Calling("count", `{"n":1,"n":2}`), modeltest.Calling("count", `{'n': 1}`)},
		"Invalid arguments": {modeltest.Calling("count", `{"n":"one"}`)},
		"unknown":           {modeltest.Calling("no such tool", `{}`), modeltest.Calling("", `{}`)},
		"as text":           {{Text: `{"name": "count", "parameters": {"n": 1}}`}, {Text: "I will count.\n<tool_call>\n{\"name\": \"count\""}},
		"empty":             {{}, {Text: "<think>Nothing comes of it.</think>"}},
	} {
		for _, reply := range replies {
			r.calls.Store(0)
			// The server also fails the test if broken arguments come back in the history.
			server := modeltest.Start(t, modeltest.Send(reply), after(t, told, modeltest.Call("count", `{"n":1}`)), after(t, "call 1", modeltest.Say("Done.")))
			if answer := r.ask(server, Options{}); answer.Text != "Done." || r.calls.Load() != 1 {
				t.Errorf("after %+v, %d calls ran and the answer is %+v", reply, r.calls.Load(), answer)
			}
		}
	}
}

func TestCallsOfOneReplyRunInOrderWhateverTheirIDs(t *testing.T) {
	r := newRig(t, counting())
	var many modeltest.Reply
	for n := range 40 {
		many.Calls = append(many.Calls, modeltest.ToolCall{ID: "same", Name: "count", Arguments: fmt.Sprintf(`{"n":%d}`, n)})
	}
	server := modeltest.Start(t, modeltest.Send(many), after(t, "nor the 23 calls after it", modeltest.Say("Done.")))
	r.ask(server, Options{})
	if results := server.Requests()[1].Said("tool"); r.calls.Load() != maxCallsInTurn || results[15] != `call 16 with {"n":15}` {
		t.Errorf("%d calls ran: %q", r.calls.Load(), results)
	}
}

func TestTurnsRepeatsAndTimeAreBounded(t *testing.T) {
	r := newRig(t, counting())
	failure := func(server *modeltest.Server, limits Limits) string {
		r.calls.Store(0)
		_, err := r.open(server, Options{Limits: limits}).Ask(t.Context(), "Go.")
		return fmt.Sprint(err)
	}
	// Like Ollama's, this model calls a tool even when it is offered none.
	busy := func(r modeltest.Request) modeltest.Reply {
		return modeltest.Calling("count", map[string]int{"n": len(r.Messages)})
	}
	server := modeltest.Serve(t, busy)
	if got := failure(server, Limits{Turns: 5}); !strings.Contains(got, "5 turns") || len(server.Requests()) != 5 || r.calls.Load() != 4 {
		t.Errorf("after %d calls: %s", r.calls.Load(), got)
	} else if last := server.Requests()[4]; len(last.Tools) > 0 || last.Last() != lastTurn {
		t.Errorf("the last turn has %d tools, and says %q", len(last.Tools), last.Last())
	}
	if answer := r.ask(modeltest.Start(t, busy, modeltest.Say("So far.")), Options{Limits: Limits{Turns: 2}}); !strings.Contains(answer.Incomplete, "2 turns") {
		t.Errorf("an answer on the last turn is %+v", answer)
	}
	if got := failure(modeltest.Serve(t, modeltest.Call("count", `{"n":1}`)), Limits{}); !strings.Contains(got, "repeated") || r.calls.Load() != maxSameCall {
		t.Errorf("after %d calls: %s", r.calls.Load(), got)
	}
	if got := failure(modeltest.Serve(t, modeltest.Call("count", `{`)), Limits{}); !strings.Contains(got, "malformed") || r.calls.Load() != 0 {
		t.Errorf("after %d calls: %s", r.calls.Load(), got)
	}
	if got := failure(modeltest.Serve(t, modeltest.Send(modeltest.Reply{Hang: true})), Limits{Time: 300 * time.Millisecond}); !strings.Contains(got, "time limit of 300ms") {
		t.Error(got)
	}
	answer := r.ask(modeltest.Serve(t, modeltest.Send(modeltest.Reply{Text: "It do", Finish: "length"})), Options{})
	if answer.Text != "It do" || !strings.Contains(answer.Incomplete, "cut off") {
		t.Errorf("an answer that is always cut off is %+v", answer)
	}
}

func TestFindToolsOffersMore(t *testing.T) {
	// A compact host changes what its clients see, and not what an agent does.
	r := newRig(t, host.Options{Compact: true})
	server := modeltest.Options{Context: 4096}.Start(t, modeltest.Call(findTools, `{"query":"who calls a function, callers"}`),
		after(t, "procedure_callers: ", modeltest.Call("procedure_callers", `{"procedure":"dispatch"}`)),
		after(t, "main", modeltest.Call(findTools, `{"query":"compare_web_captures"}`)), modeltest.Say("Done."))
	r.ask(server, Options{}, sample(t))
	for i, want := range map[int]string{1: "procedure_callers", 3: "compare_web_captures"} {
		if before, now := server.Requests()[0].ToolNames(), server.Requests()[i].ToolNames(); slices.Contains(before, want) || !slices.Contains(now, want) || !slices.Contains(now, "xrefs") {
			t.Errorf("to find %s changed %v into %v", want, before, now)
		}
	}
}

func TestOnlyPermittedToolsAreShownFoundOrRun(t *testing.T) {
	r := newRig(t, host.Options{Rules: policy.Policy{{Verdict: policy.Deny, Pattern: "rea__search_bytes"}}})
	server := modeltest.Start(t, modeltest.Call("rea__xrefs", `{"address":"main"}`),
		after(t, "not permitted", modeltest.Call("search_bytes", `{"pattern":"00"}`)),
		after(t, "not permitted", modeltest.Call(findTools, `{"query":"xrefs"}`)), modeltest.Say("Done."))
	r.ask(server, Options{Tools: []string{"rea__open_binary", "search_[bs]*"}, Instructions: "Speak like a pirate."}, sample(t))
	for _, request := range server.Requests() {
		if got := fmt.Sprint(request.ToolNames()); got != "[find_tools read_result open_binary search_strings]" || !strings.Contains(request.System(), "pirate") {
			t.Errorf("the tools are %s", got)
		}
	}
}

func TestAPathThatWasNotNamedAsksFirst(t *testing.T) {
	program, other := sample(t), sample(t)
	bundle := filepath.Join(t.TempDir(), "bundle.json")
	r := newRig(t, host.Options{Rules: policy.Policy{{Verdict: policy.Allow, Pattern: "*"}}})
	open := modeltest.Call("open_binary", map[string]string{"path": other})
	r.ask(modeltest.Start(t, open, after(t, "no way to ask", modeltest.Call("export_evidence_bundle", map[string]string{"path": bundle})),
		after(t, "outside the files", modeltest.Say("Done."))), Options{}, program)
	if _, err := os.Stat(bundle); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the bundle was written: %v", err)
	}
	for told, answer := range map[string]host.Answer{"the user refused": {}, `"sha256"`: {Allow: true}} {
		asked := 0
		r.client.Consent = answering(answer, &asked)
		if r.ask(modeltest.Start(t, open, after(t, told, modeltest.Say("Done."))), Options{}, program); asked != 1 {
			t.Errorf("it asked %d times", asked)
		}
	}
}

func TestANullIsNotGivenAndAWrongArgumentIsAnsweredWithTheRight(t *testing.T) {
	r := newRig(t)
	server := modeltest.Start(t, modeltest.Call("list_strings", `{"limit":null}`),
		after(t, "evidence_id", modeltest.Call("open_binary", `{"path":null}`)),
		after(t, "missing properties", modeltest.Call("list_strings", `{"most":1}`)),
		after(t, "the arguments are: ", modeltest.Call("list_strings", `{"limit":0}`)),
		after(t, "0 is less than 1", modeltest.Say("Done.")))
	r.ask(server, Options{}, sample(t))
}
