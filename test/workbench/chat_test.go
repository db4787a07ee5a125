package workbench_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"rea/test/mcptest"
	"rea/test/modeltest"
	"rea/test/workbench/rig"
)

func TestTheChatStreamsAsksAndCitesEvidenceThatOpens(t *testing.T) {
	elsewhere := hello(t)
	invented := "ev_" + strings.Repeat("0", 64)
	model := modeltest.Start(t,
		modeltest.Call("procedure_pseudo_code", `{"procedure":"greet"}`),
		func(r modeltest.Request) modeltest.Reply {
			return modeltest.Reply{Text: fmt.Sprintf("## What it does\n`greet` prints **%s** once for each argument [%s].\n\n- It opens no socket [%s].\n\n```c\nputs(\"hello\");\n```", markup, r.LastEvidence(), invented)}
		},
		modeltest.Call("open_binary", map[string]string{"path": elsewhere}),
		modeltest.Send(modeltest.Reply{Text: "I may not open that, so", Hang: true}),
		modeltest.Say("I could not look."),
		modeltest.Fail(401, "the key is wrong"),
	)
	s := rig.ServeWith(t, model.Env(), hello(t))
	p := s.Open()
	p.Click("nav a", "Chat")
	p.See("main .state", "Ask the agent")
	p.Shot("chat-empty")
	ask := func(question string) {
		p.See(".composer button", "Ask")
		p.Fill(".composer textarea", question)
		p.Press(kb.Enter)
	}
	ask("What does greet do?")
	p.See(".answer strong", markup)
	p.See(".answer .badge", "not in the ledger")
	p.See(".step", "procedure_pseudo_code")
	p.Shot("chat")

	s.Agent().Call("close_binary", mcptest.Args{}) // the stored conversation still has its Evidence
	p.See(".statusbar", "0 Evidence records")
	p.Click(".answer a.citation", "ev_")
	p.See("main h1", "procedure_pseudo_code")
	p.See(".text-lines .row", "puts(")
	p.Back()

	ask("And the other file?")
	p.See("dialog .notice", "outside the files and folders that the user named")
	p.See("dialog", "The agent in Chat")
	p.Press(kb.Escape)
	p.See(".step", "the user refused")
	p.See(".prose", "I may not open that") // while the reply is still open
	p.Click(".composer button", "Stop")
	p.Click("main button", "Carry on")
	p.See(".answer", "I could not look.")
	ask("Once more?")
	p.See("main [role=alert]", "401")
	p.Shot("chat-failed")

	saved := rig.Downloads(p)
	p.Click("main button", "Export")
	if report := saved("conversation-" + rig.Eval[string](p, `() => location.hash.split("id=")[1]`) + ".md"); !strings.Contains(string(report), "I could not look.") {
		t.Errorf("the report lacks an answer:\n%s", report)
	}

	// A question that never reaches a model is not lost.
	p.Visit(rig.ServeWith(t, append(model.Env(), "REA_MODEL_URL=ftp://")).URL)
	p.Click("nav a", "Chat")
	ask("Is anyone there?")
	p.See("main [role=alert]", "REA_MODEL_URL")
	p.See(".question", "Is anyone there?")
	p.See("main button", "Try again")
}

func TestTheLedgerShowsRecordsLimitationsAndUnknowns(t *testing.T) {
	s := rig.Serve(t)
	p, agent := s.Open(), s.Agent()
	p.Click("nav a", "Evidence")
	p.See("main .state", "No Evidence yet")
	agent.Call("inspect_artifact", mcptest.Args{"path": zipOf(t, markup+".zip", textFile(t, "PK\x03\x04 and no more of a zip"))})
	agent.Call("open_binary", mcptest.Args{"path": hello(t)})
	id := agent.Call("search_strings", mcptest.Args{"pattern": "hello"}).Record.ID
	p.Click("[aria-label=Records] .row", "search_strings")
	p.See("main .facts", id)
	p.See(".text-lines .row", `"hello"`)
	p.See("[aria-label=Records] .badge", "MCP")
	p.Shot("evidence")

	p.Click("main button", "Note an unknown…")
	p.Type("Who reads " + markup + "?")
	p.Press(kb.Enter)
	p.See("[aria-label=Unknowns] td", markup)
	p.See("[aria-label=Unknowns] a", id[:11])
	p.Shot("evidence-unknowns")
	rig.Eval[bool](p, `() => Object.assign(document.querySelector("main select"), {value: "verified"}).dispatchEvent(new Event("change"))`)
	p.Fill("dialog textarea", "Nothing does: "+id)
	p.Press(kb.Enter)
	p.See("[aria-label=Unknowns] .badge", "resolved")
	p.Click("[role=tab]", "Limitations")
	p.See("main .card", markup)
	p.Shot("evidence-limitations")
	p.Click("main .card a", "inspect_artifact")
	p.See("main .caveat", markup)

	saved := rig.Downloads(p)
	p.Click("main button", "Export bundle")
	var bundle struct{ Records, Unknowns []json.RawMessage }
	must(t, json.Unmarshal(saved("evidence.json"), &bundle))
	if len(bundle.Records) < 2 || len(bundle.Unknowns) != 2 {
		t.Errorf("the bundle has %d records and %d revisions of unknowns", len(bundle.Records), len(bundle.Unknowns))
	}
}
