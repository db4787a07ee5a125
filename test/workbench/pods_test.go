package workbench_test

import (
	"strings"
	"testing"

	"rea/test/modeltest"
	"rea/test/workbench/rig"
)

func TestAPodRunsAfterConsentIsCancelledAndResumes(t *testing.T) {
	hung := make(chan struct{}, 1)
	model := modeltest.Serve(t, func(r modeltest.Request) modeltest.Reply {
		switch {
		case !strings.Contains(r.System(), "Write the triage note") && len(r.Said("tool")) == 0:
			return modeltest.Calling("search_strings", `{"pattern":"hello"}`)
		case !strings.Contains(r.System(), "Write the triage note"):
			return modeltest.Reply{Text: "It holds the string `hello` [" + r.LastEvidence() + "]."}
		}
		select {
		case hung <- struct{}{}: // the first time only
			return modeltest.Reply{Hang: true}
		default:
			return modeltest.Reply{Text: "## Summary\nIt greets " + markup + " [" + r.LastEvidence() + "]."}
		}
	})
	p := rig.ServeWith(t, model.Env(), hello(t)).Open()
	p.Click("nav a", "Pods")
	p.Click("[aria-label=Pods] .row", "triage-binary")
	p.See("main h1", "triage-binary")
	p.Shot("pods")
	p.Click("main button", "Run")
	p.See("dialog pre", "/hello")
	p.Click("dialog button", "Deny")
	p.See("main [role=alert]", "the user refused")
	if n := len(model.Requests()); n > 0 {
		t.Fatalf("a pod that was refused made %d requests", n)
	}

	p.Click("main button", "Run")
	p.Click("dialog button", "Allow")
	p.Until("the last agent's question", func() bool { return len(hung) == 1 })
	p.See(".agent", "reportrunning")
	p.Shot("pods-running")
	p.Click("main button", "Cancel")
	p.Click("main button", "Resume")
	p.Click("dialog button", "Allow")
	p.See(".run .badge", "completed")
	p.See(".agent .prose", "It greets "+markup)
	p.Shot("pods-run")

	p.Click(".agent:first-of-type a.citation", "ev_")
	p.See("main h1", "search_strings")
	p.See(".text-lines .row", `"hello"`)
	p.Back()
	p.Click(".agent:last-child a", "Steps")
	p.See(".step", "search_strings")
	p.Back()
	p.Click("main h1 a", "triage-binary")
	p.See("[aria-label=Runs] .badge", "completed")
}

func TestAQuestionNamesThePodsAgentThatAsks(t *testing.T) {
	elsewhere := hello(t)
	model := modeltest.Serve(t, func(r modeltest.Request) modeltest.Reply {
		if !strings.Contains(r.System(), "Establish what this file is") {
			return modeltest.Reply{Hang: true}
		}
		return modeltest.Calling("inspect_binary_layout", `{"path":"`+elsewhere+`"}`)
	})
	p := rig.ServeWith(t, model.Env(), hello(t)).Open()
	p.Click("nav a", "Pods")
	p.Click("[aria-label=Pods] .row", "triage-binary")
	p.Click("main button", "Run")
	p.See("dialog dd", "The workbench")
	p.Click("dialog button", "Allow")
	p.See("dialog .notice", elsewhere)
	p.See("dialog dd", "of the pod triage-binary")
	p.Shot("consent-pod")
}
