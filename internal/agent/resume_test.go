package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rea/internal/evidence"
	"rea/internal/host"
	"rea/internal/native/fixture"
	"rea/test/modeltest"
)

func TestAResumedConversationHasItsTargetScopeAndLedger(t *testing.T) {
	r, code := newRig(t), filepath.Join(t.TempDir(), "code.bin")
	write(t, code, []byte{0xb8, 0x2a, 0, 0, 0, 0xc3}) // mov eax, 42; ret
	raw := map[string]string{"path": code, "format": "raw-binary", "architecture": "x86_64", "entry_point": "0x1000", "base_address": "0x1000"}
	first := r.ask(modeltest.Start(t, modeltest.Call("open_binary", raw), modeltest.Call("procedure_pseudo_code", `{"procedure":"0x1000"}`),
		modeltest.Cite("It returns 42")), Options{Instructions: "Be brief."}, code)
	id := first.Citations[0].EvidenceID

	server := modeltest.Start(t, modeltest.Call("procedure_assembly", `{"procedure":"0x1000"}`),
		after(t, "mov eax", modeltest.Call("inspect_analysis_view", `{"source":{"kind":"retained-evidence","evidence_id":"`+id[:14]+`"},"view":{"kind":"summary"}}`)),
		after(t, "return 42", modeltest.Call("open_binary", raw)), after(t, `"sha256"`, modeltest.Say("As I said "+id)))
	if second := r.ask(server, Options{ID: first.Conversation}); len(second.Citations) != 1 || second.Citations[0] != first.Citations[0] {
		t.Errorf("the answer is %+v", second)
	}
	if sent := server.Requests()[0]; !strings.Contains(sent.Body, "It returns 42") || !strings.Contains(sent.System(), "Be brief.") {
		t.Errorf("the history is %s", sent.Body)
	}
}

func TestAChangedOrMissingTargetIsToldToBoth(t *testing.T) {
	r, program := newRig(t), sample(t)
	first := r.ask(modeltest.Start(t, modeltest.Call("binary_overview", "{}"), modeltest.Cite("So")), Options{}, program)
	write(t, program, append(fixture.Read(t, program), 0))
	for _, want := range []string{"has changed", "could not be opened"} {
		server := modeltest.Start(t, modeltest.Cite("Still"))
		answer := r.ask(server, Options{ID: first.Conversation})
		if !answer.Citations[0].Exists || !strings.Contains(server.Requests()[0].System(), want) || !strings.Contains(fmt.Sprint(r.notices), want) {
			t.Errorf("no %q in the notices %q, or the prompt", want, r.notices)
		}
		os.Remove(program)
	}
}

func TestCitationsOutliveCloseBinary(t *testing.T) {
	r, id, asked := newRig(t), "", 0
	r.client.Consent = answering(host.Answer{Allow: true}, &asked)
	answer := r.ask(modeltest.Start(t, modeltest.Call("binary_overview", "{}"),
		func(r modeltest.Request) modeltest.Reply {
			id = r.LastEvidence()
			return modeltest.Calling("close_binary", "{}")
		},
		func(modeltest.Request) modeltest.Reply {
			return modeltest.Calling(readResult, map[string]string{"id": id, "part": "format"})
		}, after(t, `"value":"elf"`, modeltest.Cite("So"))), Options{}, sample(t))
	if c := answer.Citations[0]; c.EvidenceID != id || !c.Exists || asked != 1 {
		t.Errorf("after %d questions, the citation is %+v", asked, c)
	}
}

func TestContinueCarriesOnWithoutRepeatingAStep(t *testing.T) {
	for interrupted, want := range map[string]string{"binary_overview": `"format":"elf"`, "count": "may or may not have run"} {
		r := newRig(t, counting())
		calls := modeltest.Reply{Calls: []modeltest.ToolCall{{Name: "count", Arguments: `{"n":1}`}, {Name: interrupted, Arguments: "{}"}, {Name: "count", Arguments: `{"n":3}`}}}
		server := modeltest.Start(t, modeltest.Send(calls), modeltest.Say("Done."))
		ctx, cancel := context.WithCancel(t.Context())
		stop := func(e Event) {
			if e.Kind == Stored && e.Step.Kind == Result {
				cancel()
			}
		}
		if _, err := r.open(server, Options{ID: "one", OnEvent: stop}).Ask(ctx, "Go.", sample(t)); !errors.Is(err, context.Canceled) {
			t.Fatalf("it was not interrupted: %v", err)
		}
		for range 2 {
			if answer, err := r.open(server, Options{ID: "one"}).Continue(t.Context()); err != nil || answer.Text != "Done." {
				t.Fatal(answer, err)
			}
		}
		if results := server.Requests()[1].Said("tool"); r.calls.Load() != 2 || !strings.Contains(results[1], want) || results[2] != `call 2 with {"n":3}` {
			t.Errorf("%d calls ran: %.200q", r.calls.Load(), results)
		}
	}
}

func TestOneConversationIsContinuedInOnePlace(t *testing.T) {
	r, server := newRig(t), modeltest.Serve(t, modeltest.Say("So."))
	id := r.ask(server, Options{}).Conversation
	stale := r.open(server, Options{ID: id})
	r.ask(server, Options{ID: id})
	if _, err := stale.Ask(t.Context(), "And?"); !strings.Contains(fmt.Sprint(err), "elsewhere") {
		t.Error(err)
	}
}

func TestTheArchiveFindsListsAndDeletes(t *testing.T) {
	r, server := newRig(t), modeltest.Serve(t, modeltest.Say("So."))
	archive := Archive{r.host.Store()}
	for _, o := range []Options{{ID: "abc"}, {ID: "abd"}, {ID: "pod", Origin: OriginPod}} {
		r.ask(server, o)
	}
	for start, want := range map[string]string{"last": "abd", "abc": "abc", "p": "pod", "ab": "", "": "", "%": "", "x": ""} {
		if got, err := archive.Find(t.Context(), start); got != want || (err == nil) != (want != "") {
			t.Errorf("%q finds %q, %v", start, got, err)
		}
	}
	if err := archive.Delete(t.Context(), "abd"); err != nil || !errors.Is(archive.Delete(t.Context(), "abd"), ErrNotFound) {
		t.Error(err)
	}
	if all, err := archive.List(t.Context(), 10, false); err != nil || len(all) != 1 || all[0].Title != "What does it do?" || !all[0].Answered {
		t.Errorf("the list is %+v, %v", all, err)
	}
}

func TestAReportHoldsNoMarkupOfTheModels(t *testing.T) {
	for text, want := range map[string]string{
		"**Yes**: `a < b[0](c)` [ev_1]\n- item": "**Yes**: `a < b[0](c)` [ev_1]\n- item",
		"<img src=x> ![a](b) [c](d) \x1b[2J":    `&lt;img src=x> !\[a]\(b) [c]\(d) \\u001b[2J`,
		"## Evidence cited\nso\n===":            "**Evidence cited**\nso\n\n---",
		"  ```c\n<b>\n````":                     "`````c\n<b>\n````\n`````",
		"\\`<b>` and [a]: b":                    "\\\\`<b>` and [a]\\: b",
		"`a\n<b>`":                              "\\`a\n&lt;b>\\`",
	} {
		var report strings.Builder
		c := &Conversation{Steps: []Step{{Kind: Question, Text: "Why?"}, {Kind: Answered, Text: text}}}
		if err := WriteMarkdown(&report, c, new(evidence.Ledger), ""); err != nil || !strings.Contains(report.String(), "### Answer\n\n"+want+"\n\n") {
			t.Errorf("%q became:\n%s", text, &report)
		}
	}
}
