package external

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"rea/internal/native/decompile"
	"rea/internal/native/decompile/syntax"
	"rea/internal/native/program"
)

// Decompile implements provider.Engine.
func (e *Engine) Decompile(ctx context.Context, entry uint64, notes *decompile.Annotations) (*decompile.Result, error) {
	a, err := e.Analyze(ctx, nil)
	if err != nil {
		return nil, err
	}
	fn := a.Containing(entry)
	if fn == nil {
		return nil, program.ErrNoFunction
	}
	rows, err := e.ask(ctx, "decompile", fn.Entry, func(r *row) error {
		if !slices.Contains([]string{"signature", "parameter", "local", "line"}, r.Row) {
			return unexpected(r)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if notes == nil {
		notes = new(decompile.Annotations)
	}
	code := &decompile.Result{Entry: fn.Entry, Name: cmp.Or(notes.Names[fn.Entry], e.NameAt(fn.Entry))}
	write(code, rows, e.newMarker(fn, rows, notes.Names))
	if len(code.Lines) == 0 {
		return nil, errors.New(e.launch.Provider.Name + " gave no pseudocode")
	}
	if !slices.ContainsFunc(code.Lines, func(l decompile.Line) bool { return len(l.Addresses) > 0 }) {
		code.Limitations = append(code.Limitations, e.launch.Provider.Name+" does not say which instructions a line of pseudocode comes from")
	}
	if _, typed := notes.Functions[fn.Entry]; typed || len(notes.Declarations) > 0 {
		code.Limitations = append(code.Limitations, "your types, prototypes and variable names are applied only by the built-in engine")
	}
	code.Lines = withComments(code.Lines, fn, notes.Comments)
	var text strings.Builder
	for _, line := range code.Lines {
		text.WriteString(line.Text + "\n")
	}
	code.Text = text.String()
	return code, nil
}

func write(code *decompile.Result, rows []row, m *marker) {
	for _, r := range rows {
		variable := decompile.Variable{Name: r.Text, DefaultName: r.Text, Type: r.Type, Storage: r.Storage}
		switch r.Row {
		case "signature":
			alone := *m
			code.Signature = alone.line(strings.TrimRight(strings.Join(strings.Fields(r.Text), " "), ";")).Text
		case "parameter":
			code.Params = append(code.Params, variable)
		case "local":
			code.Locals = append(code.Locals, variable)
		case "line":
			addresses := slices.Compact(slices.Sorted(slices.Values(r.To)))
			for text := range strings.SplitSeq(r.Text, "\n") {
				line := m.line(strings.TrimRight(text, " \t\r"))
				if line.Addresses, addresses = addresses, nil; line.Text != "" || len(code.Lines) > 0 {
					code.Lines = append(code.Lines, line)
				}
			}
		}
	}
	for len(code.Lines) > 0 && code.Lines[len(code.Lines)-1].Text == "" {
		code.Lines = code.Lines[:len(code.Lines)-1]
	}
	code.Gotos = m.gotos
}

// withComments puts each of the analyst's comments above the first line that
// comes from its instruction, or else above the function.
func withComments(lines []decompile.Line, fn *program.Summary, comments map[uint64]string) (out []decompile.Line) {
	above := map[int][]string{}
	for _, addr := range slices.Sorted(maps.Keys(comments)) {
		if !fn.Contains(addr) {
			continue
		}
		i := slices.IndexFunc(lines, func(l decompile.Line) bool { return addr != fn.Entry && slices.Contains(l.Addresses, addr) })
		above[max(i, 0)] = append(above[max(i, 0)], strings.Split(comments[addr], "\n")...)
	}
	for i, line := range lines {
		for _, text := range above[i] {
			out = append(out, syntax.Comment(text, line.Text))
		}
		out = append(out, line)
	}
	return out
}
