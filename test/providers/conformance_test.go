//go:build unix

package providers

import (
	"debug/elf"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"rea/internal/catalog/native"
	"rea/internal/tool"
	"rea/test/mcptest"
)

// TestConformance holds every provider to the same answers. A real engine takes part when its variable is set.
func TestConformance(t *testing.T) {
	t.Parallel()
	t.Run("builtin", func(t *testing.T) { conform(t, "builtin") })
	for id, variable := range map[string]string{"ghidra": "GHIDRA_INSTALL_DIR", "hopper": "HOPPER_LAUNCHER_PATH"} {
		t.Run(id+" stand-in", func(t *testing.T) {
			s := install(t, nil)
			conform(t, id, s.env()...)
			equal(t, "starts", len(s.logged("start")), 1)
			s.checkNothingLeft()
		})
		if os.Getenv(variable) != "" {
			t.Run(id, func(t *testing.T) { conform(t, id) })
		}
	}
}

// subject is the sample, open, with its symbols as the standard library reads them.
type subject struct {
	*testing.T
	c       *mcptest.Client
	symbols map[string]elf.Symbol
}

func (s subject) at(name string) string { return fmt.Sprintf("%#x", s.symbols[name].Value) }

func (s subject) text(name string, arguments args) string {
	return string(s.c.Call(name, arguments).Value)
}

func conform(t *testing.T, id string, env ...string) {
	path := sample(t)
	s := subject{t, mcptest.Start(t, env...), map[string]elf.Symbol{}}
	file := must(elf.Open(path))
	defer file.Close()
	for _, symbol := range must(file.Symbols()) {
		s.symbols[symbol.Name] = symbol
	}
	s.c.Call("open_binary", args{"path": path, "provider_id": id})
	overview := s.c.Call("binary_overview", nil)
	equal(t, "provider", overview.Record.Provider.ID, id)
	equal(t, "profile", overview.Record.Profile.Digest, statusOf(s.c).Binding.Profile.Digest)
	contains(t, string(overview.Value), `"main":{"address":"`+s.at("main"))
	s.functions()
	s.references()
	s.dossier()
	s.annotations()
	s.c.Call("close_binary", nil)
}

func (s subject) functions() {
	for _, name := range []string{"main", "greet", "weigh"} {
		symbol := s.symbols[name]
		equal(s.T, name, mcptest.Get[string](s.c, "procedure_address", args{"procedure": name}), s.at(name))
		contains(s.T, s.text("list_procedures", nil), `"`+name+`"`)
		contains(s.T, s.text("resolve_containing_procedure", args{"address": fmt.Sprintf("%#x", symbol.Value+symbol.Size-1)}), `"name":"`+name+`"`)
	}
	equal(s.T, "length", mcptest.Get[native.ProcedureInfo](s.c, "procedure_info", args{"procedure": "main"}).Length, s.symbols["main"].Size)
	equal(s.T, "data", mcptest.Get[string](s.c, "address_name", args{"address": s.at("total")}), "total")
	s.c.Fail(tool.InvalidRequest, "procedure_assembly", args{"procedure": "total"})
	s.c.Fail(tool.InvalidRequest, "procedure_assembly", args{"procedure": "no_such_name"})
}

func (s subject) references() {
	contains(s.T, s.text("procedure_callees", args{"procedure": "greet"}), `"weigh"`, `puts`)
	contains(s.T, s.text("procedure_callers", args{"procedure": "weigh"}), `"greet"`)
	contains(s.T, s.text("procedure_callers", args{"procedure": "puts"}), `"greet"`)
	contains(s.T, s.text("xrefs", args{"address": "total"}), `"weigh"`)
	contains(s.T, s.text("search_strings", args{"pattern": "cargo"}), "weigh the cargo")
	contains(s.T, s.text("trace_feature", args{"query": "cargo"}), "greet")
}

func (s subject) dossier() {
	d := mcptest.Get[struct {
		Pseudocode string         `json:"pseudocode"`
		Assembly   []string       `json:"assembly"`
		Blocks     []native.Block `json:"basic_blocks"`
		Strings    []native.Use   `json:"referenced_strings"`
	}](s.c, "analyze_function", args{"procedure": "greet"})
	contains(s.T, d.Pseudocode, "greet(", "weigh(", `"weigh the cargo"`)
	contains(s.T, strings.Join(d.Assembly, "\n"), s.at("greet")+": ", "weigh the cargo")
	equal(s.T, "strings", len(d.Strings), 1)
	var size uint64
	exits := map[string]int{}
	for _, b := range d.Blocks {
		size += uint64(b.End - b.Start)
		exits[b.Exit]++
		for _, to := range b.Successors {
			if !slices.ContainsFunc(d.Blocks, func(other native.Block) bool { return other.Start == to }) {
				s.Errorf("the successor %v of %v starts no block", to, b.Start)
			}
		}
		if b.Exit == "branch" && (len(b.Successors) != 2 || b.Successors[0] != b.End) {
			s.Errorf("the branch at %v should list the side that is not taken first: %v", b.Start, b.Successors)
		}
	}
	equal(s.T, "bytes in blocks", size, s.symbols["greet"].Size)
	equal(s.T, "branches", exits["branch"], 1)
	equal(s.T, "returns", exits["return"], 1)
}

func (s subject) annotations() {
	s.c.Call("set_address_name", args{"address": "weigh", "name": "tally"})
	s.c.Call("set_address_name", args{"address": "total", "name": "sum"})
	s.c.Call("set_comment", args{"address": "greet", "comment": "says hello"})
	code := mcptest.Get[string](s.c, "procedure_pseudo_code", args{"procedure": "greet"})
	contains(s.T, code, "tally(", `"weigh the cargo"`, "says hello")
	equal(s.T, "the old name remains", strings.Contains(code, "weigh("), false)
	contains(s.T, s.text("procedure_pseudo_code", args{"procedure": "tally"}), "tally(", "sum")
	contains(s.T, s.text("procedure_assembly", args{"procedure": "greet"}), "tally")
	contains(s.T, s.text("procedure_assembly", args{"procedure": "tally"}), "sum")
	contains(s.T, s.text("procedure_callees", args{"procedure": "greet"}), `"tally"`)
	contains(s.T, s.text("read_function_pseudocode", args{"procedure": "greet", "tokens": true}), `"target":"`+s.at("weigh")+`"`)
	s.c.Call("set_address_name", args{"address": "tally", "name": ""})
	contains(s.T, s.text("procedure_pseudo_code", args{"procedure": "greet"}), "weigh(")
}
