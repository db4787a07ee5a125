package source

import (
	"fmt"
	"strings"

	"rea/internal/javascript/bundle"
	"rea/internal/javascript/markup"
	"rea/internal/javascript/sourcemap"
	"rea/internal/javascript/syntax"
)

// maxLine is where a long line is broken, in bytes.
const maxLine = 2000

// Selection picks a part of a script. The zero value picks all of it.
type Selection struct {
	// Module is the id, or the source's name, of a module inside it.
	Module string
	// Function is the name of a function.
	Function string
	// Line and Column pick the innermost function there, or with AtModule the module.
	Line, Column int
	AtModule     bool
	// Raw leaves the text as it is.
	Raw bool
}

// Line is a line of a listing, with the line and column of the file that it starts at.
type Line struct {
	Text         string
	Line, Column int
}

// Listing is code laid out for reading.
type Listing struct {
	Title     string
	Formatted bool
	Lines     []Line
	// Start is the index of the line that was pointed at.
	Start int
	Notes []string
}

// SelectionError reports a selection that the script does not have.
type SelectionError struct{ Message string }

func (e *SelectionError) Error() string { return e.Message }

// List lays out a part of a file. What is not code, or does not parse, is given as it is.
func List(name, text string, isScript bool, s Selection) (*Listing, error) {
	lines := syntax.NewLines(text)
	offset := int32(-1)
	if s.Line > 0 {
		var ok bool
		if offset, ok = lines.Offset(s.Line, max(s.Column, 1)); !ok {
			return nil, &SelectionError{fmt.Sprintf("%s has no line %d, column %d", name, s.Line, max(s.Column, 1))}
		}
	}
	code, whole := text, s.Module == "" && s.Function == "" && !s.AtModule
	if IsPage(name) && !whole {
		code, isScript = markup.Parse(text).Code, true
	}
	if !isScript || s.Raw && whole {
		return verbatim(name, text, lines, 0, int32(len(text))).startAt(s), nil
	}
	doc, err := syntax.Open(name, code)
	if err != nil && !whole {
		return nil, &SelectionError{fmt.Sprintf("%s cannot be parsed, so only the whole file can be read: %v", name, err)}
	} else if err != nil {
		l := verbatim(name, text, lines, 0, int32(len(text))).startAt(s)
		l.Notes = []string{fmt.Sprintf("The file is not formatted: %v.", err)}
		return l, nil
	}
	p := &picker{name: name, text: text, doc: doc, lines: lines, layout: bundle.Find(doc.Tree, code)}
	l, err := p.pick(s, offset)
	if err != nil {
		return nil, err
	}
	return l.startAt(s), nil
}

type picker struct {
	name, text string
	doc        *syntax.Document
	lines      *syntax.Lines
	layout     *bundle.Layout
}

func (p *picker) pick(s Selection, offset int32) (*Listing, error) {
	fn, module := int32(0), -1
	switch {
	case s.Module != "":
		if module = p.module(s.Module); module < 0 {
			return nil, &SelectionError{fmt.Sprintf("%s has no module %.80q", p.name, s.Module)}
		}
	case s.AtModule:
		module = p.layout.At(offset)
	case offset >= 0:
		fn = p.doc.Tree.FuncAt(offset)
	}
	if s.Function != "" {
		return p.named(s, module)
	}
	if module < 0 {
		return p.function(fn, s.Raw)
	}
	m := p.layout.Modules[module]
	if m.Style == bundle.Region {
		return verbatim(p.name+"#"+m.ID, p.text, p.lines, m.Start, m.End+1), nil
	}
	l, err := p.function(m.Func, s.Raw)
	if err == nil {
		l.Title = p.name + "#" + m.ID
	}
	return l, err
}

func (p *picker) module(id string) int {
	for i, m := range p.layout.Modules {
		if m.ID == id || m.Name == id {
			return i
		}
	}
	return -1
}

func (p *picker) named(s Selection, module int) (*Listing, error) {
	t := p.doc.Tree
	var found []int32
	for i, f := range t.Funcs {
		if (f.Name == s.Function || strings.HasSuffix(f.Name, "."+s.Function)) && (module < 0 || p.layout.At(t.Nodes[f.Node].Pos) == module) {
			found = append(found, int32(i))
		}
	}
	if len(found) == 0 {
		return nil, &SelectionError{fmt.Sprintf("%s has no function called %.80q", p.name, s.Function)}
	}
	l, err := p.function(found[0], s.Raw)
	if err == nil && len(found) > 1 {
		var others []string
		for _, fn := range found[1:min(len(found), 11)] {
			line, column := p.lines.Position(t.Nodes[t.Funcs[fn].Node].Pos)
			others = append(others, fmt.Sprintf("%d:%d", line, column))
		}
		l.Notes = append(l.Notes, fmt.Sprintf("%d functions have that name; this is the first. The next are at %s.", len(found), strings.Join(others, ", ")))
	}
	return l, err
}

func (p *picker) function(fn int32, raw bool) (*Listing, error) {
	t, title := p.doc.Tree, p.name
	start := t.Nodes[t.Funcs[fn].Node].Pos
	if fn > 0 {
		line, column := p.lines.Position(start)
		title = strings.TrimSpace(fmt.Sprintf("%s:%d:%d %s", p.name, line, column, t.Funcs[fn].Name))
	}
	if raw {
		return verbatim(title, p.text, p.lines, start, min(t.Funcs[fn].End+1, int32(len(p.text)))), nil
	}
	text, mappings, err := p.doc.Format(fn)
	if err != nil {
		return nil, err
	}
	l := &Listing{Title: title, Formatted: true}
	segments := sourcemap.Decode(mappings)
	line, column := p.lines.Position(start)
	for i, row := range strings.Split(text, "\n") {
		for len(segments) > 0 && int(segments[0].Line) < i {
			segments = segments[1:]
		}
		if len(segments) > 0 && int(segments[0].Line) == i {
			line, column = int(segments[0].OriginalLine)+1, int(segments[0].OriginalColumn)+1
		}
		for _, part := range breakUp(row) {
			l.Lines = append(l.Lines, Line{part, line, column})
		}
	}
	return l, nil
}

func verbatim(title, text string, lines *syntax.Lines, start, end int32) *Listing {
	l := &Listing{Title: title}
	for row := range strings.Lines(text[start:end]) {
		at := start
		for _, part := range breakUp(strings.TrimRight(row, "\r\n")) {
			line, column := lines.Position(at)
			l.Lines = append(l.Lines, Line{part, line, column})
			at += int32(len(part))
		}
		start += int32(len(row))
	}
	return l
}

// breakUp cuts a long line into parts, between characters.
func breakUp(row string) (parts []string) {
	for len(row) > maxLine {
		end := runeStart(row, maxLine)
		parts, row = append(parts, row[:end]), row[end:]
	}
	return append(parts, row)
}

func runeStart(text string, i int) int {
	for back := 0; back < 3 && i > 0 && i < len(text) && text[i]&0xc0 == 0x80; back++ {
		i--
	}
	return i
}

// startAt finds the line that holds the position that was asked for.
func (l *Listing) startAt(s Selection) *Listing {
	best := Line{}
	for i, row := range l.Lines {
		before := row.Line < s.Line || row.Line == s.Line && row.Column <= max(s.Column, 1)
		if before && (row.Line > best.Line || row.Line == best.Line && row.Column > best.Column) {
			l.Start, best = i, row
		}
	}
	return l
}
