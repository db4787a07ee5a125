package workbench_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"rea/test/mcptest"
	"rea/test/workbench/rig"
)

func TestLongListsAndLargeGraphs(t *testing.T) {
	const rows, tests = 100_000, 300
	var source strings.Builder
	source.WriteString("#include <stdio.h>\nvolatile int input;\nchar plenty[300 << 20];\nint main(void) {\n")
	for i := range tests {
		fmt.Fprintf(&source, "if (input == %d) printf(\"%%d\", input + %[1]d);\n", i)
	}
	source.WriteString("return 0; }\n__asm__(\".text\\n\"\n")
	for i := range rows {
		fmt.Fprintf(&source, `".type f%06d, %%function; f%06[1]d: ret; .size f%06[1]d, .-f%06[1]d\n"`+"\n", i)
	}
	source.WriteString(");\n")
	server := rig.Serve(t, compile(t, "many.c", source.String()))
	p, agent := server.Open(), server.Agent()

	answer(p, "g", "f000003")
	p.Wheel(p.Find(functions+selected, "f000003"), 22*rows/2)
	p.See(functions+option, "f050003")
	if drawn := len(p.Texts(functions + option)); drawn > 100 {
		t.Errorf("%d rows are elements", drawn)
	}
	p.Press("f")
	p.Type("f0")
	p.See("aside [role=status]", "100,000")
	rig.Eval[any](p, `(list) => document.querySelector(list).focus()`, functions)
	p.Press(kb.End)
	p.See(functions+selected, "f099999")
	p.Press(kb.Enter)
	p.See(heading, "f099999")

	// More rows than a browser can lay out.
	answer(p, "g", "plenty")
	p.See(".hex:focus .here", "00")
	var start uint64
	if _, err := fmt.Sscan(mcptest.Get[string](agent, "goto_address", mcptest.Args{"address": "plenty"}), &start); err != nil {
		t.Fatal(err)
	}
	far := start + 299<<20
	answer(p, "g", fmt.Sprintf("%#x", far))
	p.Click(fmt.Sprintf(`.hex [data-at="%#x"]`, far+17), "")
	p.Press(kb.ArrowDown)
	awaitCursor(p, agent, fmt.Sprintf("%#x", far+33))

	answer(p, "g", "main")
	p.See(pseudocode+":focus", "main(")
	p.Press(" ")
	p.See(flowGraph+selected, "")
	want := len(mcptest.Get[blocks](agent, "analyze_function", mcptest.Args{"procedure": "main"}).Blocks)
	if drawn := rig.Eval[int](p, `(boxes) => document.querySelectorAll(boxes).length`, flowGraph+" .box"); drawn != want || want < 2*tests {
		t.Errorf("%d of %d blocks are drawn", drawn, want)
	}
	p.Shot("binary-large-graph")
}
