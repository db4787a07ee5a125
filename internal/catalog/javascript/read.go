package javascript

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/javascript/graph"
	"rea/internal/javascript/source"
	"rea/internal/javascript/sourcemap"
	"rea/internal/tool"
)

const (
	defaultLines = 300
	// defaultBytes leaves a page under 40 KB even as MCP sends it: twice.
	defaultBytes = 15 << 10
	// linesBefore are shown above a position that lies beyond the first page.
	linesBefore = 20
)

// ReadArguments are the arguments of read_javascript_source.
type ReadArguments struct {
	Input
	Module   string `json:"module,omitzero" example:"dist/main.js:1:5310" doc:"A file; file:line:column for the function there; file#id for a module of a bundle; an original source in a source map; or, with application, a node_id or a function's fn_ id. One script needs none."`
	Function string `json:"function,omitzero" doc:"The name of a function in the module; or, without module, a fn_ id or a file:line:column."`
	Raw      bool   `json:"raw,omitzero" doc:"The text as it is, with its comments, not formatted."`
	Offset   *int   `json:"offset,omitzero" min:"0" doc:"First line of the listing; pass the last page's next_offset."`
	Limit    *int   `json:"limit,omitzero" min:"1" doc:"Most lines. Without it, 300, or as many as make a short answer."`
}

// SourcePage is a page of a listing.
type SourcePage struct {
	Path      string `json:"path"`
	Title     string `json:"title"`
	Formatted bool   `json:"formatted"`
	Text      string `json:"text"`
	// Positions has the line:column in the file of each line of Text, separated by spaces.
	Positions  string `json:"positions"`
	Offset     int    `json:"offset"`
	Total      int    `json:"total"`
	NextOffset *int   `json:"next_offset"`
}

func readSource() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "read_javascript_source", Core: true,
		Description: "Read a file, a module of a bundle, or one function of an application, formatted and in pages. It takes any place that a finding or a search gives, and the original sources in source maps.",
	}, func(ctx context.Context, call *define.Call, in ReadArguments) (*SourcePage, error) {
		o, app, err := in.open(ctx, call)
		if err != nil {
			return nil, err
		}
		defer o.Close()
		name, selection, err := in.selection(o.tree, app)
		if err != nil {
			return nil, err
		}
		name, text, isScript, err := findText(ctx, o.tree, name)
		if original := app.original(in.Module); original != nil { // several may have one path
			name, isScript = original.Label(), false
			text, err = originalText(o.tree, original)
		}
		if err != nil {
			return nil, explain(call, err)
		}
		listing, err := source.List(name, text, isScript, selection)
		if _, bad := errors.AsType[*source.SelectionError](err); bad {
			return nil, tool.BadArgument("module", "The item view of a module lists its functions, and search_javascript_source finds places.", "%v", err)
		} else if err != nil {
			return nil, err
		}
		call.Limits(listing.Notes...)
		call.Locate(evidence.AtPath(name))
		return in.page(name, listing), nil
	})
}

// selection takes apart the module argument.
func (in ReadArguments) selection(tree *source.Tree, app *application) (name string, s source.Selection, err error) {
	if _, isID := graph.ParseFunctionID(in.Function); in.Module == "" && (isID && app != nil || strings.Contains(in.Function, ":")) {
		in.Module, in.Function = in.Function, "" // an id or a place says where it is by itself
	}
	name, s = strings.TrimPrefix(strings.ReplaceAll(in.Module, `\`, "/"), "./"), source.Selection{Function: in.Function, Raw: in.Raw}
	id, isFunction := graph.ParseFunctionID(name)
	switch _, isFile := tree.Find(name); {
	case isFile:
	case name == "" && len(tree.Files) > 0 && (tree.Script != "" || len(tree.Files) == 1):
		if name = tree.Script; name == "" {
			name = tree.Files[0].Path
		}
	case name == "":
		return "", s, tool.BadArgument("module", "Name a file, such as the entry point that the summary gives.", "the application has several files")
	case isFunction || strings.HasPrefix(name, "jag_node_"):
		return selectNode(app, name, id, s)
	default:
		if rest, last, ok := cutNumber(name); ok {
			name, s.Line = rest, last
			if rest, line, ok := cutNumber(name); ok {
				name, s.Line, s.Column = rest, line, last
			}
		} else {
			name, s.Module, _ = strings.Cut(name, "#")
		}
	}
	return name, s, nil
}

func cutNumber(text string) (string, int, bool) {
	i := strings.LastIndexByte(text, ':')
	n, err := strconv.Atoi(text[i+1:])
	return text[:max(i, 0)], n, i > 0 && err == nil && n > 0
}

func selectNode(app *application, name string, id graph.FunctionID, s source.Selection) (string, source.Selection, error) {
	if app == nil {
		return "", s, tool.BadArgument("module", "Give the analysis as application, or name the file.", "%.80s belongs to an analysis", name)
	}
	n := app.Node(name)
	var at *graph.Location
	if app.Has(id) {
		code, _ := app.Function(id)
		if _, at = app.Describe(id); code.First == id {
			n = app.Node(code.NodeID)
		}
	} else if n != nil {
		at = n.Location()
	}
	switch {
	case at == nil:
		return "", s, tool.BadArgument("module", "Take the id from this analysis.", "the application has no %.80s with a place in a file", name)
	case n != nil && n.Kind == graph.SourceModule:
		return n.Label(), s, nil
	case n == nil || n.Kind != graph.Asset && n.Kind != graph.Chunk:
		s.Line, s.Column, s.AtModule = at.Line, at.Column, n != nil && n.Kind == graph.Module
	}
	return at.Path, s, nil
}

// original returns the original source that an id names, or nil.
func (a *application) original(id string) *graph.Node {
	if a == nil || a.Node(id) == nil || a.Node(id).Kind != graph.SourceModule {
		return nil
	}
	return a.Node(id)
}

func originalText(tree *source.Tree, n *graph.Node) (string, error) {
	m, err := tree.ReadMap(n.Text("source_map"))
	if err != nil {
		return "", err
	}
	i, err := strconv.Atoi(n.Text("source_index"))
	if err != nil || i < 0 || i >= len(m.Sources) || !m.Sources[i].HasContent {
		return "", tool.BadArgument("module", "Read the shipped script instead.", "the source map names %.200s without holding its text", n.Label())
	}
	return m.Sources[i].Content, nil
}

// findText reads a file, or else an original source, by its path or the end of it.
func findText(ctx context.Context, tree *source.Tree, name string) (path, text string, isScript bool, err error) {
	if _, ok := tree.Find(name); ok {
		text, _, err = tree.Read(name)
		return name, text, tree.IsScript(name), err
	}
	texts := map[string]string{}
	var candidates []string
	if _, err := tree.EachMap(ctx, func(_ string, m *sourcemap.Map) error {
		for _, s := range m.Sources {
			if _, seen := texts[s.Path()]; !seen && s.HasContent && strings.HasSuffix("/"+s.Path(), "/"+name) {
				texts[s.Path()], candidates = s.Content, append(candidates, s.Path())
			}
		}
		return nil
	}); err != nil {
		return "", "", false, err
	}
	if text, ok := texts[name]; ok {
		return name, text, false, nil
	}
	for _, f := range tree.Files {
		if _, isOriginal := texts[f.Path]; !isOriginal && strings.HasSuffix(f.Path, "/"+name) {
			candidates = append(candidates, f.Path)
		}
	}
	switch {
	case len(candidates) == 1 && len(texts) == 1:
		return candidates[0], texts[candidates[0]], false, nil
	case len(candidates) == 1:
		return findText(ctx, tree, candidates[0])
	case len(candidates) == 0:
		return "", "", false, tool.BadArgument("module", "Paths start from the root of the application; the page view of its modules lists them.", "the application has no file or original source %.200q", name)
	}
	return "", "", false, tool.BadArgument("module", "Give one of: "+tool.Shorten(strings.Join(candidates, ", "), 1500)+".", "%d files match %.200q", len(candidates), name)
}

func (in ReadArguments) page(name string, l *source.Listing) *SourcePage {
	p := &SourcePage{Path: name, Title: l.Title, Formatted: l.Formatted, Total: len(l.Lines)}
	if in.Offset != nil {
		p.Offset = min(*in.Offset, p.Total)
	} else if in.end(l.Lines, 0) <= l.Start {
		for p.Offset = max(0, l.Start-linesBefore); in.end(l.Lines, p.Offset) <= l.Start; {
			p.Offset++
		}
	}
	end := in.end(l.Lines, p.Offset)
	var text, positions []string
	for _, line := range l.Lines[p.Offset:end] {
		text, positions = append(text, line.Text), append(positions, fmt.Sprintf("%d:%d", line.Line, line.Column))
	}
	if p.Text, p.Positions = strings.Join(text, "\n"), strings.Join(positions, " "); end < p.Total {
		p.NextOffset = &end
	}
	return p
}

// end is where the page that starts at a line ends.
func (in ReadArguments) end(lines []source.Line, start int) int {
	if in.Limit != nil {
		return start + min(*in.Limit, len(lines)-start)
	}
	end := start
	for size := 0; end < min(len(lines), start+defaultLines); end++ {
		if size += tool.Size(lines[end].Text) + 10; size > defaultBytes && end > start {
			break
		}
	}
	return end
}
