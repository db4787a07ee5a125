package podfile

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"rea/internal/tool"
)

const sample = `name: Café 😀
category: no
maxTurns: 10
inputs:
  - name: file
    type: path
  - name: code
    default: 010
agents:
  - name: a
    instructions: Read {{file}}.
    tools: [xrefs, read_bytes]
  - name: b
    instructions: Use {{code}}.
    tools: [xrefs, read_bytes]
    needs: [a]
`

const sampleJSON = `{
	"name": "Caf\u00e9 \ud83d\ude00", // a comment
	"config": {"category": "no", "maxTurns": 10.0, "inputs": [{"name": "file", "type": "path"}, {"name": "code", "default": "010"}]},
	"agents": [
		{"name": "a", "instructions": "Read {{file}}.", "tools": ["xrefs", "read_bytes"], "needs": null},
		{"name": "b", "instructions": "Use {{code}}.", "tools": ["xrefs", "read_bytes"], "needs": ["a"]},
	]
}`

const sampleByName = `---
version: 1
x-reader: &reader
  tools: xrefs, read_bytes
  instructions: Read {{file}}.
name: 'Café 😀'
category: no
maxTurns: "10"
inputs: {file: path, code: {type: string, default: 010, required: no}}
agents:
  a: *reader
  b: {<<: *reader, instructions: "Use {{code}}.", needs: a}
---
`

func read(text string) (*Pod, error) { return Read("pod.yaml", strings.NewReader(text)) }

func differences(want, got *Pod) string {
	return cmp.Diff(want, got, cmpopts.IgnoreUnexported(Pod{}), cmpopts.IgnoreFields(Pod{}, "Source", "Origin"))
}

func TestEveryWayToWriteAPodReadsTheSame(t *testing.T) {
	tools := []string{"xrefs", "read_bytes"}
	want := &Pod{ID: "café", Name: "Café 😀",
		Config: Config{Category: "no", MaxTurns: 10, Inputs: []Input{{Name: "file", Type: Path, Required: new(true)}, {Name: "code", Type: Text, Required: new(false), Default: "010"}}},
		Agents: []Agent{{Name: "a", Instructions: "Read {{file}}.", Tools: tools}, {Name: "b", Instructions: "Use {{code}}.", Tools: tools, Needs: []string{"a"}}}}
	for _, text := range []string{sample, sampleJSON, sampleByName} {
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text) // it is valid
		for _, saved := range []string{text, wide, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r")} {
			if got, err := read(saved); err != nil || differences(want, got) != "" {
				t.Errorf("%q: %v\n%s", saved, err, differences(want, got))
			}
		}
	}
}

func TestAFaultIsRefusedWithItsLine(t *testing.T) {
	edit := func(old, with string) string { return strings.Replace(sample, old, with, 1) }
	for _, c := range [][2]string{
		{"", "line 1: the file is empty"},
		{"just words", "line 1: expected keys and values"},
		{"name: x", "line 1: the pod needs at least one agent"},
		{"\x7fELF\x02\x01", "line 1: there is a control character"},
		{strings.Repeat("#", MaxBytes+1), "over 1 MiB"},
		{"{" + strings.Repeat("[", MaxBytes-1), "more lists and objects"},
		{sample + "version: 2\nlater: key", "line 17: the format's version is \"2\""},
		{sample + "---\nname: another", "line 18: a second document"},
		{sample + "config: {category: x}", "line 17: category is given twice, first on line 2"},
		{edit("Read", "R\xe9ad"), "line 11: this is not UTF-8"},
		{edit("    needs", "\tneeds"), "line 16: this is not valid YAML"},
		{edit("    needs", "   needs"), "line 16: this is not valid YAML"},
		{edit("[a]", "*nowhere"), "line 16: this is not valid YAML"},
		{edit("Use", "Note: use"), `line 14: this is not valid YAML: mapping values are not allowed in this context; check the indentation, and quote`},
		{edit("Use {{code}}.", "{{code}}"), "line 14: agents[1].instructions must be text; quote it"},
		{edit("Use {{code}}.", "!important use it"), "line 14: agents[1].instructions begins with the YAML tag"},
		{edit("needs:", "depends_on:"), `line 16: unknown key "depends_on" (did you mean needs?)`},
		{edit("10", "2.5"), "line 3: maxTurns must be a whole number"},
		{edit("[a]", "[c]"), `line 16: unknown agent "c"`},
		{edit("[a]", "[b]"), "line 16: a cycle: b needs b"},
		{edit("name: b", "name: a"), `line 13: two agents are called "a"`},
		{edit("Use {{code}}.", "|\n      One \\{{two}},\n      {{cod}}"), "line 16: missing input: {{cod}} is not declared under inputs (did you mean code?)"},
		{edit("{{code}}", "{{a.output}}"), "under needs"},
		{edit("type: path", "type: path\n    default: /"), `line 7: the path input "file" cannot have a default`},
		{edit("needs: [a]", "open: code"), "line 16: the input \"code\" must have the type path"},
		{strings.Replace(sampleJSON, `["a"]`, `["c"]`, 1), `line 6: unknown agent "c"`},
		{strings.Replace(sampleJSON, `null},`, `null}`, 1), "line 6: this is not valid JSON"},
	} {
		if _, err := read(c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.400q gave %v, want %s", c[0], err, c[1])
		}
	}
}

func TestAPatternWithNoServerMeansReasOwnTools(t *testing.T) {
	offered := []string{"rea__xrefs", "rea__search_bytes", "rea_run_pod", "files__search_files", "rea_x__search"}
	for pattern, want := range map[string]string{
		"xrefs": "[rea__xrefs]", "rea.xrefs": "[rea__xrefs]", "search_*": "[rea__search_bytes]", "*": "[rea__xrefs rea__search_bytes]",
		"rea_*": "[rea_run_pod]", "files__*": "[files__search_files]", "search_files": "[]", "[": "[]",
	} {
		permitted, err := (&Pod{Agents: []Agent{{Name: "a", Tools: []string{pattern}}}}).Tools(offered)
		if got := fmt.Sprint(permitted["a"]); got != want || (err != nil) != (want == "[]") {
			t.Errorf("%s permits %s, %v", pattern, got, err)
		}
	}
}

func TestAPodMadeFromPartsKeepsItsText(t *testing.T) {
	for _, text := range []string{"plain", "\tone\ntwo", "\n one\n\n", "a\r\nb", "a\u2028b\n\u0085c", "null", "\x1b[0m\x7f", "- a: #b"} {
		agents, _ := tool.Marshal([]Agent{{Name: "a", Instructions: text}})
		if p, err := New("p", "", agents, nil); err != nil || p.Agents[0].Instructions != text {
			t.Errorf("%q gave %+v, %v", text, p, err)
		}
	}
}

func TestAnInputIsNotReadAsATemplate(t *testing.T) {
	if got := Fill(`{{a}} \{{a}} {{ b }} {{1,2}}`, map[string]string{"a": "{{b}} $1", "b": "B"}); got != "{{b}} $1 {{a}} B {{1,2}}" {
		t.Error(got)
	}
}

// FuzzRead holds that a file is refused with a line that it has, or else is a pod that can run and be written out again.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{sample, sampleJSON, sampleByName, "&a {<<: *a, agents: [*a]}", `{"name":"x","agents":[{"name":"a","instructions":" \n\tx\n"}]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := read(text)
		if err != nil {
			refusal, ok := errors.AsType[*tool.Error](err)
			if !ok {
				t.Fatal(err)
			}
			for _, fault := range refusal.Details.(Faults).Faults {
				if fault.Line < 1 || fault.Line > len(text)+1 {
					t.Fatal(err)
				}
			}
			return
		}
		done := map[string]bool{}
		for range p.Agents {
			for _, a := range p.Agents {
				ready := true
				for _, need := range a.Needs {
					ready = ready && done[need]
				}
				if ready {
					done[a.Name] = true
				}
			}
		}
		if len(done) != len(p.Agents) {
			t.Fatalf("only %v can run", done)
		}
		agents, _ := tool.Marshal(p.Agents)
		config, _ := tool.Marshal(p.Config)
		if again, err := New(p.Name, p.Description, agents, config); err != nil || differences(p, again) != "" {
			t.Fatalf("written out, it differs: %v\n%s", err, differences(p, again))
		}
	})
}
