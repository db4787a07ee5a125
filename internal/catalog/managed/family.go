// Package managed holds the tools that read .NET programs.
package managed

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"rea/internal/catalog/define"
	"rea/internal/dotnet"
	"rea/internal/evidence"
	"rea/internal/provider"
	"rea/internal/session"
	"rea/internal/tool"
)

// The names of the tools.
const (
	InspectArtifact   = "inspect_managed_artifact"
	InspectMembers    = "inspect_managed_members"
	InspectBoundaries = "inspect_managed_native_boundaries"
	CompareMembers    = "compare_managed_members"
	ProjectGraph      = "project_managed_application_graph"
)

// Family returns the tools that read .NET programs.
func Family() define.Family {
	return define.Family{Name: "managed", Title: ".NET", Tools: []*define.Tool{
		inspectArtifact(), inspectMembers(), inspectBoundaries(), compareMembers(), projectGraph(),
	}}
}

// FileArguments name an assembly.
type FileArguments struct {
	Path     string `json:"path" min:"1" example:"App.dll" doc:"A .NET file, or one in a package, as in app.zip!/App.dll. It need not be open."`
	Assembly string `json:"assembly,omitzero" doc:"In a single-file bundle, the assembly to read. Default: the program's own."`
}

// file is a .NET file, read whole.
type file struct {
	*dotnet.File
	target *session.Target
}

func read(ctx context.Context, call *define.Call, in FileArguments) (*file, error) {
	target, err := call.Session.Load(ctx, session.Request{Path: in.Path, ProviderID: provider.Builtin})
	if err != nil {
		if failure := tool.AsError(err); failure.Code == tool.UnsupportedTarget {
			failure.Remediation.Action = "Give an undamaged .NET .dll or executable. For one in a package, write package.zip!/path/App.dll; inspect_artifact lists them."
			return nil, failure
		}
		return nil, err
	}
	if err := target.Close(); err != nil { // only its bytes are used, and they stay
		return nil, err
	}
	f, err := dotnet.Open(target.Image, in.Assembly)
	switch {
	case errors.Is(err, dotnet.ErrNoEntry):
		return nil, tool.BadArgument("assembly", "Leave assembly out, or give a path that "+InspectArtifact+" lists under bundle.", "%s: %v", target.Path, err)
	case err != nil:
		return nil, tool.Errorf(tool.UnsupportedTarget, "It is native code: use open_binary and binary_overview, or `rea analyze`.", "%s is not a .NET file: %v", target.Path, err)
	}
	return &file{f, target}, nil
}

// readAssembly is read for a tool that needs metadata.
func readAssembly(ctx context.Context, call *define.Call, in FileArguments) (*file, error) {
	f, err := read(ctx, call, in)
	if err != nil || f.Assembly != nil {
		return f, err
	}
	remedy := "Get an undamaged copy; if it is packed, dump it from memory. " + InspectArtifact + " and inspect_binary_layout give what can be read."
	switch f.Kind {
	case dotnet.NativeAOT:
		remedy = "Read it as native code, with open_binary or `rea analyze`."
	case dotnet.AppHost, dotnet.Composite:
		remedy = "Give the path of the assembly's own .dll."
	}
	return nil, tool.Errorf(tool.UnsupportedTarget, remedy, "%s has no members to read: %v", f.target.Path, f.Missing)
}

// reread returns the file that some Evidence is about, if it is still the same.
func reread(ctx context.Context, call *define.Call, record *evidence.Record) (*file, error) {
	if record.Subject == nil || record.Subject.LocalPath == nil {
		return nil, tool.Errorf(tool.InvalidRequest, "Inspect the file again.", "%s does not say where its file is", record.ID)
	}
	f, err := readAssembly(ctx, call, FileArguments{*record.Subject.LocalPath, tool.Members(record.Parameters).Text("assembly")})
	if err == nil && f.target.SHA256 != record.Subject.Digest.SHA256 {
		return nil, tool.Errorf(tool.ArtifactChanged, "Inspect the file again.", "%s is no longer the file that %s is about", f.target.Path, record.ID)
	}
	return f, err
}

// problems says what could not be read. It is complete only once the work is done.
func (f *file) problems() (all []string) {
	all = append(all, f.target.Limitations...)
	if f.Bundle != nil {
		all = append(all, f.Bundle.Problems...)
	}
	if f.Assembly != nil {
		all = append(all, f.Assembly.Problems()...)
	}
	const most = 24
	if len(all) > most {
		all = append(all[:most], "there are more problems than these")
	}
	return all
}

// Matching says how a pattern is read.
type Matching struct {
	Mode          string `json:"mode,omitzero" enum:"literal,regex" default:"literal" doc:"literal matches any part; regex is RE2."`
	CaseSensitive bool   `json:"case_sensitive,omitzero" doc:"Tell upper case from lower."`
}

func (m Matching) matcher(argument, pattern string) (func(string) bool, error) {
	switch {
	case m.Mode != "regex" && m.CaseSensitive:
		return func(text string) bool { return strings.Contains(text, pattern) }, nil
	case m.Mode != "regex":
		pattern = strings.ToLower(pattern)
		return func(text string) bool { return strings.Contains(strings.ToLower(text), pattern) }, nil
	case !m.CaseSensitive:
		pattern = "(?i)" + pattern
	}
	expression, err := regexp.Compile(pattern)
	if err != nil {
		return nil, tool.BadArgument(argument, "Use RE2 syntax, or set mode to literal.", "%.300v", err)
	}
	return expression.MatchString, nil
}

func (m Matching) members(ctx context.Context, a *dotnet.Assembly, pattern string) ([]dotnet.Token, error) {
	if pattern == "" {
		return a.Members(), nil
	}
	matches, err := m.matcher("pattern", pattern)
	if err != nil {
		return nil, err
	}
	return a.Select(ctx, matches)
}

// within returns a page that, unless it has a limit, fits in some bytes. It is for results with several lists.
func within[T any](bytes int, p tool.Paging, items []T) tool.Page[T] {
	if p.Limit == nil {
		count := 0
		for _, item := range items[min(p.Offset, len(items)):] {
			if bytes -= tool.Size(item) + 1; bytes < 0 && count > 0 {
				break
			}
			count++
		}
		p.Limit = new(max(count, 1))
	}
	return tool.PageOf(p, items)
}

// clipper shortens the texts of a default page, so that no one item overflows it.
type clipper struct {
	call *define.Call
	on   bool
}

const (
	clippedText = 600
	clippedList = 8
)

func (c clipper) cut(text string, limit int) string {
	if !c.on || len(text) <= limit {
		return text
	}
	c.call.Limit("long texts end in …; set a limit to get them whole")
	return tool.Shorten(text, limit)
}

func (c clipper) text(text string) string { return c.cut(text, clippedText) }

func (c clipper) texts(texts []string) []string {
	for i := range texts {
		texts[i] = c.text(texts[i])
	}
	return texts
}

// few is texts for a list within an item.
func (c clipper) few(texts []string) []string {
	if c.on && len(texts) > clippedList {
		c.call.Limit("long lists within an item end in …; set a limit to get them whole")
		texts = append(texts[:clippedList], "…")
	}
	return c.texts(texts)
}

func (c clipper) calls(calls []dotnet.Call) []dotnet.Call {
	for i := range calls {
		call := &calls[i]
		call.Name, call.Through, call.Assembly = c.text(call.Name), c.text(call.Through), c.text(call.Assembly)
	}
	return calls
}
