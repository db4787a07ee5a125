//go:build unix

package workbench_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"rea/internal/testenv"
	"rea/test/workbench/rig"
)

func TestCC1IsUsableWhileItIsAnalysed(t *testing.T) {
	cc1 := testenv.File(t, strings.TrimSpace(string(testenv.Run(t, "gcc", "-print-prog-name=cc1"))))
	p := rig.Browse(t)
	// The page takes each step as soon as it can, and notes whether the analysis was still running.
	p.OnLoad(`(pseudocode, assembly, heading) => {
		const find = (selector, text) => [...document.querySelectorAll(selector)].find((e) => e.textContent.includes(text));
		const steps = [
			() => find("[aria-label=Overview]", "cc1"),
			() => find(pseudocode + " .link", "toplev_main")?.dispatchEvent(new MouseEvent("click", {bubbles: true})),
			() => find(heading, "toplev::main") && find(assembly, "call"),
		];
		const calls = {quick: 0, slow: 0}, send = fetch;
		window.fetch = (url, options) => {
			const kind = /list_procedures|xrefs|binary_overview/.test(url) && !options.body.includes("quick") ? "slow" : "quick";
			calls[kind]++;
			return send(url, options).finally(() => calls[kind]--);
		};
		window.analysing = [];
		window.progress = () => ({done: analysing.length === steps.length, idle: calls.slow > 0 && calls.quick === 0});
		new MutationObserver(() => {
			while (steps[analysing.length]?.()) analysing.push(Boolean(find("aside > div .loading", "Analysing")));
		}).observe(document, {childList: true, subtree: true});
	}`, pseudocode, assembly, heading)
	server := rig.ServeWith(t, []string{"GOMAXPROCS=1"}, cc1)
	signal := func(s syscall.Signal) { must(t, server.Cmd.Process.Signal(s)) }
	defer signal(syscall.SIGCONT)
	p.Visit(server.URL)
	p.Wait(`() => Boolean(window.progress)`)
	// The server runs only while a step waits for it, so that a slow browser does not give the analysis time to end.
	p.Until("the steps", func() bool {
		signal(syscall.SIGSTOP)
		progress := rig.Eval[map[string]bool](p, `() => progress()`)
		if progress["done"] || !progress["idle"] {
			signal(syscall.SIGCONT)
		}
		return progress["done"]
	})
	if analysing := rig.Eval[[]bool](p, `() => analysing`); slices.Contains(analysing, false) {
		t.Errorf("whether the analysis was running at the overview, at main and at its callee: %v", analysing)
	}
	p.Shot("binary-cc1-analysing")
	p.See(functions+selected, "toplev::main")
	p.See(references+option, "main")
}
