package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rea/internal/host/rpc"
	"rea/internal/model"
	"rea/internal/tool"
)

const (
	// maxOffered is well below what any API takes. Models choose worse among more.
	maxOffered = 32
	// roomyTools is the allowance, in tokens, from which the core tools are shown in full.
	roomyTools = 4000
)

// form is one way to show a tool. A lean one has only the arguments that most calls need.
type form struct {
	name   string
	detail model.Detail
	lean   bool
}

// core returns the tools to start with, which depend on what the user named.
func (a *Agent) core(roomy bool) (names []string) {
	native := []string{"binary_overview", "search_strings", "search_procedures", "xrefs", "procedure_pseudo_code"}
	if roomy {
		native = append(native, "trace_feature", "procedure_callers", "procedure_callees", "procedure_assembly", "list_procedures", "read_bytes")
	}
	script := []string{"analyze_javascript_application", "search_javascript_source", "read_javascript_source"}
	if target := a.options.Analysis.Current(); target != nil && target.Image != nil {
		names = append(names, native...)
	} else if target != nil {
		names = append(names, "inspect_artifact")
	}
	for _, path := range slices.Backward(a.state.Paths) {
		_, noPackage := os.Stat(filepath.Join(path, "package.json"))
		info, err := os.Stat(path)
		switch kind := strings.ToLower(filepath.Ext(path)); {
		case noPackage == nil || slices.Contains([]string{".js", ".mjs", ".cjs", ".asar"}, kind):
			names = append(names, script...)
		case kind == ".dll" || kind == ".exe":
			names = append(names, "inspect_managed_artifact")
		case err == nil && info.IsDir():
			names = append(names, "inspect_artifact")
		}
	}
	if len(a.state.Paths) == 2 {
		native = append(native, "match_native_functions")
	}
	return append(names, native...)
}

// offer returns the tools to show in about limit tokens. Any permitted tool can be called, shown or not.
func (a *Agent) offer(limit int) []model.Tool {
	var recent []string // the latest first
	for _, step := range slices.Backward(a.state.Steps) {
		if recent = append(recent, step.Found...); step.Kind == Result {
			recent = append(recent, step.Call.Tool)
		}
	}
	var found []string
	for _, step := range a.state.Steps {
		found = append(found, step.Found...)
	}
	roomy := limit >= roomyTools
	core := slices.Concat([]string{findTools, openBinary, readResult}, a.core(roomy))
	recent = slices.DeleteFunc(recent, func(name string) bool { return slices.Contains(core, name) && !slices.Contains(found, name) })
	var named []string
	for _, o := range a.tools.all {
		if len(a.state.Tools) > 0 {
			named = append(named, o.name)
		}
	}
	latest := min(1, len(recent))
	chosen, left := map[string]model.Tool{}, limit
	for i, name := range slices.Concat(core[:3], recent[:latest], core[3:], recent[latest:], named) {
		o := a.tools.find(name)
		if _, done := chosen[name]; done || o == nil || len(chosen) == maxOffered {
			continue
		}
		lean := !roomy && slices.Contains(core, name) && !slices.Contains(found, name)
		room := min(left, limit/5)
		if i < 3+latest { // the model has just asked for this one
			room = min(left, limit/3)
		}
		if shown := a.tools.show(o, lean, room); shown.Tokens() <= left || i < 3+latest {
			chosen[name], left = shown, left-shown.Tokens()
		}
	}
	// A fixed order lets the server keep its cache of the prompt.
	var tools []model.Tool
	for _, o := range a.tools.all {
		if shown, ok := chosen[o.name]; ok {
			tools = append(tools, shown)
		}
	}
	return tools
}

// show returns the fullest form of a tool that fits in room, or else the smallest.
func (b *toolbox) show(o *offered, lean bool, room int) (shown model.Tool) {
	for _, detail := range [...]model.Detail{model.Full, model.Brief, model.Bare, model.Flat} {
		if lean && detail == model.Full {
			continue
		}
		f, known := form{o.name, detail, lean && o.builtIn()}, false
		if shown, known = b.forms[f]; !known {
			shown = o.in(f)
			b.forms[f] = shown
		}
		if shown.Tokens() <= room {
			break
		}
	}
	return shown
}

func (o *offered) in(f form) model.Tool {
	const maxDescription = 1024 // OpenAI's limit
	schema, description := o.InputSchema, tool.Shorten(o.Description, maxDescription)
	if f.detail != model.Full {
		description = model.FirstSentence(description)
	}
	if f.lean {
		required := string(rpc.Get(schema, "required"))
		kept := slices.DeleteFunc(tool.Members(rpc.Get(schema, "properties")), func(m tool.Member) bool {
			return !strings.Contains(required, `"`+m.Name+`"`) && !slices.Contains([]string{"path", "address", "procedure", "offset"}, m.Name)
		})
		schema = rpc.With(schema, "properties", kept.Value())
	}
	return model.Tool{Name: o.name, Description: description, Parameters: model.Schema(schema, f.detail)}
}
