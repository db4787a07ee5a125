//go:build linux

package limits

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// analysed analyses a script beside one that is sound, which must still be read.
func analysed(t *testing.T, script string) output {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(filepath.Dir(script), "sound.js"), []byte(`fetch("/sound")`), 0o600))
	return rea(t, 0, "analyze-javascript-application", filepath.Dir(script), "--json").says("/sound")
}

func TestScriptSize(t *testing.T) {
	analysed(t, sparse(t, "a.js", "", 256<<20+1)).says("too-large")
	dir := t.TempDir()
	for i := range 5 {
		check(t, os.Rename(sparse(t, "a.js", "", 256<<20), filepath.Join(dir, fmt.Sprint(i, ".js"))))
	}
	rea(t, 1, "analyze-javascript-application", dir, "--json").says("resource_constraint", "1073741824")
}

func TestSyntaxDepth(t *testing.T) {
	analysed(t, file(t, "a.js", "x="+nested("[", "", "]", 4900))).lacks("too-deep")
	analysed(t, file(t, "a.js", "x="+nested("[", "", "]", 5001))).says("too-deep")
	analysed(t, file(t, "a.js", "x="+nested("[", "", "]", 5_000_000))).says("too-deep")
}

func TestTypeScriptTokens(t *testing.T) {
	analysed(t, file(t, "a.ts", strings.Repeat("f();", 60_000))).lacks("too-deep")
	analysed(t, file(t, "a.ts", strings.Repeat("f();", 60_001))).says("120000 tokens")
}

func TestCaseLabels(t *testing.T) {
	labels := func(count int) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, "case %d:", i)
		}
		return "switch(x){" + text.String() + "}"
	}
	analysed(t, file(t, "a.js", strings.Repeat(labels(1000), 100))).lacks("case labels")
	analysed(t, file(t, "a.js", labels(1_000_000))).says("65536 case labels")
	analysed(t, file(t, "a.js", strings.Repeat(labels(30_000), 30))).says("65536 case labels")
	analysed(t, file(t, "a.js", "switch(x){"+strings.Repeat("case 1:\n", 60_000)+"}")).says("duplicate case labels")
}

func TestLiteralsAndHits(t *testing.T) {
	analysed(t, file(t, "a.js", `function f() { alert("some `+strings.Repeat("x", 300)+` ending") }`)).says("some xxx").lacks("x ending")
	rea(t, 0, "call", "search_javascript_source", fmt.Sprintf(`{"input_path":%q,"pattern":"hit"}`, file(t, "a.js", strings.Repeat("hit();\n", 100_001)))).says("stopped at 100000 hits")
}
