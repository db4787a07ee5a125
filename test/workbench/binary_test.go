package workbench_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"rea/internal/testenv"
	"rea/test/mcptest"
	"rea/test/workbench/rig"
)

// Parts of the page, by their roles and names.
const (
	pseudocode = `[role=listbox][aria-label=Pseudocode]`
	assembly   = `[role=listbox][aria-label=Assembly]`
	functions  = `[role=listbox][aria-label=Functions]`
	stringList = `[role=listbox][aria-label=Strings]`
	references = `[role=listbox][aria-label=References]`
	flowGraph  = `[aria-label="Control-flow graph"]`
	callGraph  = `[aria-label="Call graph"]`
	option     = ` [role=option]`
	selected   = ` [role=option][aria-selected=true]`
	// heading names the function, or the section, that is on show.
	heading = `main .toolbar > h2.grow:not(.references *)`
)

// compile builds source, whose language its name tells, into a program.
func compile(t *testing.T, name, source string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	program := strings.TrimSuffix(path, filepath.Ext(path))
	testenv.Run(t, "gcc", append([]string{"-O1", "-o", program, path}, flags...)...)
	return program
}

// keycheck returns the stripped program, and the address that a symbol had before it was stripped.
func keycheck(t *testing.T) (path string, addressOf func(symbol string) string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "keycheck")
	testenv.Run(t, "gcc", "-O1", "-o", path, filepath.Join("testdata", "keycheck.c"))
	symbols := strings.Fields(string(testenv.Run(t, "nm", "--defined-only", path)))
	testenv.Run(t, "strip", path)
	return path, func(symbol string) string {
		return "0x" + strings.TrimLeft(symbols[slices.Index(symbols, symbol)-2], "0")
	}
}

func unnamed(address string) string { return "sub_" + strings.TrimPrefix(address, "0x") }

// answer presses a key that opens a dialog, and answers it.
func answer(p *rig.Page, key, text string) {
	p.Press(key)
	p.See("dialog :is(input, textarea):focus", "")
	p.Type(text)
	p.Press(kb.Enter)
	p.Gone("dialog", "")
}

// awaitCursor waits for an agent's current_address to be an address.
func awaitCursor(p *rig.Page, agent *mcptest.Client, address string) {
	p.Until("the cursor at "+address, func() bool { return mcptest.Get[string](agent, "current_address", nil) == address })
}

func TestFromAStringToItsFunctionAndItsCaller(t *testing.T) {
	program, addressOf := keycheck(t)
	server := rig.Serve(t, program)
	p, agent := server.Open(), server.Agent()

	p.See(`[aria-label=Overview]`, "stripped")
	p.See(`[aria-label="Map of the sections"] button`, ".text")
	p.See(pseudocode, "int main(")
	awaitCursor(p, agent, addressOf("main"))
	p.See(`[aria-label="Largest functions"]`, unnamed(addressOf("check_key")))
	p.Shot("binary-overview")

	p.Click("[role=tab]", "Strings")
	p.Fill(`input[type=search]`, "MALFORMED")
	p.Gone(stringList, "usage")
	p.Click(stringList+option, "malformed licence key")
	p.See(".hex .here", "6d")
	p.See(".syntax-string", `malformed licence key: %s\n`)
	p.Shot("binary-hex")
	p.Click(references+option, unnamed(addressOf("check_key")))
	p.See(pseudocode+selected, "malformed licence key")
	p.See(assembly+selected, "malformed licence key")

	answer(p, "n", "check_key")
	p.See(pseudocode, " check_key(")
	p.See(assembly+selected, "malformed licence key")
	p.Press("x")
	p.See("dialog "+references+":focus"+selected, "main")
	p.Shot("binary-references")
	p.Press(kb.Enter)
	p.See(heading, "main")
	p.See(pseudocode+selected, "check_key(")
	p.See(assembly+selected, "check_key")

	// Back returns to the very line, and a name leads to its function.
	p.Back()
	p.See(assembly+selected, "malformed licence key")
	p.Click(pseudocode+" .link", unnamed(addressOf("checksum")))
	p.See(heading, unnamed(addressOf("checksum")))
	awaitCursor(p, agent, addressOf("checksum"))
	p.Back()
	p.See(heading, "check_key")

	p.Click("[role=tab]", "Functions")
	p.See(functions, unnamed(addressOf("checksum")))
	agent.Call("set_address_name", mcptest.Args{"address": addressOf("checksum"), "name": "hash_text"})
	for _, part := range []string{pseudocode, assembly, functions, ".toast"} {
		p.See(part, "hash_text")
	}
	agent.Call("set_comment", mcptest.Args{"address": "check_key", "comment": "Returns the number of seats."})
	p.See(pseudocode, "Returns the number of seats.")
	p.See(assembly, "Returns the number of seats.")
	agent.Call("goto_address", mcptest.Args{"address": "hash_text"})
	p.See(heading, "hash_text")
}

func TestTheKeyboardAloneReadsAndAnnotates(t *testing.T) {
	program, addressOf := keycheck(t)
	server := rig.Serve(t, program)
	p, agent := server.Open(), server.Agent()
	p.See(pseudocode+":focus", "int main(")

	p.Press("?")
	p.See("dialog", "List references")
	p.Shot("binary-keys")
	p.Press(kb.Escape)
	p.Gone("dialog", "")

	p.Press("g")
	p.Type("no_such_name")
	p.Press(kb.Enter)
	p.See("dialog [role=alert]", "no_such_name")
	p.See("dialog [role=alert]", "Search the functions (f)")
	p.Shot("binary-go")
	p.Press(kb.Escape)
	p.Gone("dialog", "")
	answer(p, "g", strings.TrimPrefix(addressOf("check_key"), "0x"))
	p.See(heading, unnamed(addressOf("check_key")))
	p.See(pseudocode+":focus"+selected, unnamed(addressOf("check_key")))

	// A name that is taken is refused in the dialog, which stays.
	p.Press("n")
	p.See("dialog input:focus", "")
	p.Type("main")
	p.Press(kb.Enter)
	p.See("dialog [role=alert]", "main")
	p.Shot("binary-rename")
	p.Press(kb.Escape)
	p.Gone("dialog", "")
	answer(p, "n", "check_key")
	p.See(pseudocode, " check_key(")

	p.Press(kb.ArrowRight + kb.ArrowRight)
	p.See(".picked.syntax-parameter", "")
	answer(p, "n", "key")
	p.See(pseudocode, "strrchr(key, ")
	p.Press(kb.ArrowRight + kb.ArrowRight)
	answer(p, "y", "const char *")
	p.See(pseudocode, "check_key(const char *key)")

	p.Press("a" + kb.ArrowDown + kb.ArrowDown)
	third := "0x" + rig.Eval[string](p, `(list) => document.querySelectorAll(list + " [data-text]:first-child")[2].dataset.text`, assembly)
	awaitCursor(p, agent, third)
	answer(p, ";", "third instruction")
	p.See(assembly+selected, "third instruction")
	p.See(pseudocode, "third instruction")
	if got := mcptest.Get[string](agent, "comment", nil); got != "third instruction" {
		t.Errorf("the comment at the cursor is %q", got)
	}
	p.Press("m")
	p.Click("[role=tab]", "Marks")
	p.See(`[aria-label=Marks]`+option, "check_key")

	// Either side lights up the other's lines.
	p.Click(pseudocode+" .syntax-number", "16")
	p.See(assembly+selected, "")
	p.See(assembly+" :is(.linked, [aria-selected=true])", "strtoul")
	p.Click(assembly+option, "strncmp")
	p.See(pseudocode+selected, "strncmp(")

	// The menu acts on what is under the pointer, and does not follow it.
	p.RightClick(pseudocode+" .link", unnamed(addressOf("checksum")))
	p.See("[role=menu]", "Rename")
	p.Shot("binary-menu")
	p.Press(kb.ArrowDown)
	answer(p, kb.Enter, "checksum")
	p.See(pseudocode, "checksum(key, ")

	p.Press("i")
	p.Type("strtou")
	p.Gone(`[aria-label=Imports]`, "getenv")
	p.Press(kb.Enter)
	p.See(".references h2", "strtoul")
	p.See(references+option, "check_key")

	p.Press("s")
	p.Click(`[aria-label="Regular expression"]`, "")
	p.Fill(`input[type=search]`, "(")
	p.See("aside [role=alert]", "missing closing )")
	p.Fill(`input[type=search]`, "^(academic|business)$")
	p.Until("two strings", func() bool { return len(p.Texts(stringList+option)) == 2 })

	p.Visit(server.URL + "#/code?at=0xdead0000")
	p.See("main [role=alert]", "outside every segment")
	p.See("main [role=alert]", "The overview gives the ranges")
	p.Shot("binary-error")
	p.Back()
	p.Gone("main .veil [role=alert]", "")
}

// blocks is the part of analyze_function's result that the graph must agree with.
type blocks struct {
	Blocks []struct {
		Successors []string `json:"successors"`
	} `json:"basic_blocks"`
}

func TestGraphs(t *testing.T) {
	program, addressOf := keycheck(t)
	server := rig.Serve(t, program)
	agent := server.Agent()
	for _, name := range []string{"check_key", "checksum", "seats_of", "attempts"} {
		agent.Call("set_address_name", mcptest.Args{"address": addressOf(name), "name": name})
	}
	p := server.Open()
	p.Click(pseudocode+" .link", "check_key")
	p.See(assembly, "strncmp")
	p.Shot("binary-code")

	dossier := mcptest.Get[blocks](agent, "analyze_function", mcptest.Args{"procedure": "check_key"})
	edges := 0
	for _, block := range dossier.Blocks {
		edges += len(block.Successors)
	}
	p.Press(" ")
	p.See(flowGraph+selected, "")
	if boxes, lines := len(p.Texts(flowGraph+" .box")), len(p.Texts(flowGraph+" .edge")); boxes != len(dossier.Blocks) || lines != edges {
		t.Errorf("%d blocks and %d edges are drawn, of %d and %d", boxes, lines, len(dossier.Blocks), edges)
	}
	p.Shot("binary-graph")

	corner := func() rig.Point {
		return rig.Eval[rig.Point](p, `(box) => ({...document.querySelector(box).getBoundingClientRect().toJSON()})`, flowGraph+" .box")
	}
	before, grip := corner(), p.Find(flowGraph+" .link", "strrchr")
	p.Drag(grip, rig.Point{X: grip.X + 60, Y: grip.Y + 40})
	if after := corner(); after.X-before.X != 60 || after.Y-before.Y != 40 {
		t.Errorf("a drag of 60 by 40 moved the graph from %v to %v", before, after)
	}
	p.See(heading, "check_key") // a drag that starts on a name does not follow it
	p.Press("1+")
	p.See(".zoom", "125%")
	p.Press("0")
	p.Click(flowGraph+" .link", "seats_of")
	p.See(flowGraph, "enterprise")
	p.Shot("binary-switch")
	p.Back()
	p.See(flowGraph+selected, "seats_of")
	p.Press(" ")
	p.See(pseudocode+selected, "seats_of(")

	p.Press("c")
	p.See(callGraph+" a.current", "check_key")
	for _, name := range []string{"main", "checksum", "strtoul"} {
		p.See(callGraph+" a", name)
	}
	p.Shot("binary-calls")
	p.Click(callGraph+" a", "seats_of")
	p.See(callGraph+" a", "puts")
	agent.Call("set_address_name", mcptest.Args{"address": "check_key", "name": "verify"})
	p.See(callGraph+" a", "verify")
}

func TestOtherTargetsAndOtherWindows(t *testing.T) {
	program, addressOf := keycheck(t)
	server := rig.Serve(t, program)
	p, agent := server.Open(), server.Agent()
	p.See(pseudocode+":focus", "int main(")

	p.Press("o")
	p.See("dialog input:focus", "")
	p.Type(textFile(t, "no program"))
	p.Press(kb.Enter)
	p.See("dialog [role=alert]", "start rea ui with --raw")
	p.Press(kb.Escape)
	p.Gone("dialog", "")

	answer(p, "o", zipOf(t, "keycheck", program))
	p.See("nav [aria-current]", "Files")
	answer(p, "o", program)
	p.See(pseudocode+":focus", "int main(")

	// The cursor is that of the window which the person comes back to.
	awaitCursor(p, agent, addressOf("main"))
	apiOf(t, server).expect(200, "", post, "/api/tools/goto_address", `{"address":"`+addressOf("checksum")+`"}`)
	p.See(".statusbar", addressOf("checksum"))
	rig.Eval[bool](p, `() => dispatchEvent(new Event("focus"))`)
	awaitCursor(p, agent, addressOf("main"))

	p.Visit(apiOf(t, server).base)
	p.See("main [role=alert]", "Open the whole address that rea ui printed")
}

func TestEveryTabIsInReachOfTheKeysAndOfANarrowWindow(t *testing.T) {
	p := rig.Serve(t, hello(t)).Open()
	p.Resize(700, 600)
	p.See(pseudocode+":focus", "int main(")
	p.Wait(`() => [...document.querySelectorAll("nav a")].every((tab) => {
		const box = tab.getBoundingClientRect();
		return document.elementFromPoint(box.right - 2, box.top + box.height / 2) === tab;
	})`)
	p.Wait(`(code) => document.querySelector(code).clientWidth > 400`, pseudocode)
	for _, tab := range p.Texts("nav a")[1:] {
		p.Press("]")
		p.See("nav [aria-current]", tab)
		p.Shot("narrow-" + tab)
	}
	p.Click("nav a", "Chat")
	p.See("textarea:focus", "")
	p.Press(kb.Escape + "[")
	p.See("nav [aria-current]", "Evidence")
}

func TestADamagedFileStillHasAnOverview(t *testing.T) {
	program, _ := keycheck(t)
	if err := os.Truncate(program, 2000); err != nil {
		t.Fatal(err)
	}
	server := rig.Serve(t, program)
	p := server.Open()
	p.See("[aria-label=Overview] .limitations", "")
	p.See("main [role=alert]", "outside every segment")
	p.Shot("binary-damaged")
	p.Click("table a", "LOAD")
	p.See(".hex .characters", "ELF")

	server.Stop()
	p.See(".connection", "Disconnected")
	p.Press("x")
	p.See(".toast", "rea does not answer")
}

func TestMarkupInABinaryIsShownAsText(t *testing.T) {
	const (
		symbol  = `<img src=x onerror=alert(1)>`
		text    = `</span><script>alert(2)</script>&amp;`
		section = `<b>data</b>`
		remark  = `<i onmouseover=alert(3)>note</i>`
	)
	program := compile(t, "page.c", `#include <stdio.h>
		__attribute__((noinline)) int marked(void) { return puts("`+text+`"); }
		__attribute__((section("own"))) int counter = 1;
		int main(void) { return marked() + counter; }`)
	renamed := filepath.Join(filepath.Dir(program), "<u>page")
	testenv.Run(t, "objcopy", "--redefine-sym", "marked="+symbol, "--rename-section", "own="+section, program, renamed)
	server := rig.Serve(t, renamed)
	p := server.Open()
	literal := func(selector, want string) {
		t.Helper()
		p.See(selector, want)
		if made := rig.Eval[int](p, `() => document.body.querySelectorAll("img, script, b, i, u").length`); made > 0 {
			t.Fatalf("%q became an element", want)
		}
	}
	literal("h1", "<u>page")
	literal(`table[aria-label=Sections]`, section)
	literal(functions, symbol)
	p.Click(functions+option, symbol)
	literal(heading, symbol)
	literal(pseudocode, "// "+symbol)
	literal(pseudocode, text)
	literal(assembly, text)
	server.Agent().Call("set_comment", mcptest.Args{"address": symbol, "comment": remark})
	literal(".toast", remark)
	literal(assembly, remark)
	p.Shot("binary-markup")
	p.Press("x")
	literal("dialog h2", symbol)
	p.Click("dialog"+option, "main")
	literal(assembly+" .link", symbol)
	p.See(pseudocode+":focus .link", "img_src_x_onerror")
	p.Press(" ")
	literal(flowGraph, symbol)
	p.Press("c")
	literal(callGraph, symbol)
	p.Press("s")
	p.Type("alert(2)")
	p.Until("one string", func() bool { return len(p.Texts(stringList+option)) == 1 })
	p.Click(stringList+option, text)
	literal(".syntax-string", text)
	literal(references, symbol)
}
