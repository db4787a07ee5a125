package decompile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/discover"
	"rea/internal/native/decompile/emit"
	"rea/internal/native/decompile/syntax"
)

// The most that one file includes of the functions that have no name to link to.
const (
	maxSourceFunctions    = 64
	maxSourceInstructions = 30_000
)

// preamble makes C behave as the machine does: integers wrap, and memory has no type.
const preamble = `#pragma GCC optimize("no-strict-overflow", "wrapv", "no-strict-aliasing", "fp-contract=off")
#pragma GCC optimize("no-aggressive-loop-optimizations", "no-delete-null-pointer-checks")
#pragma GCC diagnostic ignored "-Wbuiltin-declaration-mismatch"
#pragma GCC diagnostic ignored "-Wincompatible-pointer-types"
#pragma GCC diagnostic ignored "-Wint-conversion"
#pragma GCC diagnostic ignored "-Wdiscarded-qualifiers"
#include <stdarg.h>
#define NULL ((void *)0)
`

// Source returns a C file that stands alone. It has the function as in Text, the declarations, data
// and helpers that it needs, and the functions that it reaches which the program does not export.
func (r *Result) Source() string {
	text, err := r.SourceContext(context.Background())
	if err != nil {
		return "#error " + emit.Quote(err.Error(), false) + "\n"
	}
	return text
}

// SourceContext is Source that can be cancelled.
func (r *Result) SourceContext(ctx context.Context) (text string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, ErrTooComplex)
	defer cancel()
	defer func() {
		if fault := recover(); fault != nil {
			err = cause(ctx, fmt.Errorf("the decompiler failed while it gathered the function's data: %v", fault))
		}
	}()
	j, err := r.decompiler.decompile(ctx, r.Entry, request{})
	if err != nil {
		return "", err
	}
	f := &file{world: world{j.Decompiler, j.query}, unit: j.unit, jobs: []*job{j}, defined: map[*emit.Symbol]*job{j.unit.Function(r.Entry): j}, objects: map[*emit.Symbol]*object{}}
	f.gather(ctx)
	return f.String(), nil
}

// file is a C file that is being put together.
type file struct {
	world
	unit    *emit.Unit
	jobs    []*job
	defined map[*emit.Symbol]*job
	objects map[*emit.Symbol]*object
	before  map[uint64]uint64
	omitted []string
}

// gather follows the references of the functions and the data, which add to the unit's symbols as it goes.
func (f *file) gather(ctx context.Context) {
	instructions := 0
	f.before = map[uint64]uint64{}
	f.lookBack(f.jobs[0])
	for i := 0; i < len(f.unit.Symbols); i++ {
		s := f.unit.Symbols[i]
		if s.Imported || f.defined[s] != nil {
			continue
		}
		if !s.Function {
			f.measure(s)
			continue
		}
		if discover.IsExported(f.program.Image(), s.Addr) {
			continue
		}
		if len(f.jobs) > maxSourceFunctions || instructions > maxSourceInstructions {
			f.omitted = append(f.omitted, s.Name)
			continue
		}
		j, err := f.decompile(ctx, s.Addr, request{unit: f.unit})
		if f.query.Check(); err != nil || j.fn.Entry != s.Addr {
			f.omitted = append(f.omitted, s.Name)
			continue
		}
		f.jobs, f.defined[s], instructions = append(f.jobs, j), j, instructions+j.fn.Instructions
		f.lookBack(j)
	}
	// A later function may have shown that more of a variable is used.
	for n := 0; n < len(f.unit.Symbols); n++ {
		if s := f.unit.Symbols[n]; !s.Function && !s.Imported {
			f.measure(s)
		}
	}
}

func (f *file) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "// %s, decompiled from %s code at %#x.\n", f.jobs[0].out.Name, f.program.Image().Architecture, f.jobs[0].fn.Entry)
	if len(f.omitted) > 0 {
		fmt.Fprintf(&b, "// Declared but not defined, being past the limit of %d functions or %d instructions, or beyond the decompiler: %s.\n",
			maxSourceFunctions, maxSourceInstructions, strings.Join(f.omitted, ", "))
	}
	if f.program.Image().PointerSize == 4 {
		b.WriteString("// Its pointers are 4 bytes: compile it with -m32.\n")
	}
	for _, j := range f.jobs {
		for _, text := range j.allLimitations() {
			b.WriteString(syntax.Comment("In "+j.out.Name+", "+text+".", "").Text + "\n")
		}
	}
	var helpers strings.Builder
	for _, h := range f.unit.Helpers {
		helpers.WriteString(h.Definition + "\n")
	}
	parts := []string{preamble, f.types(), f.declarations(), helpers.String(), f.data()}
	for _, j := range slices.Backward(f.jobs[1:]) {
		parts = append(parts, staticText(j.lines()))
	}
	parts = append(parts, joinLines(f.jobs[0].lines()))
	b.WriteString(strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "\n"))
	return b.String()
}

func staticText(lines []Line) string {
	first := slices.IndexFunc(lines, func(l Line) bool { return !strings.HasPrefix(l.Text, "//") })
	return joinLines(lines[:first]) + "static " + joinLines(lines[first:])
}

// types defines each type that the file spells or looks into.
func (f *file) types() string {
	var u ctype.Unit
	u.Assume("va_list", "__gnuc_va_list", "__builtin_va_list")
	seen := map[*ctype.Type]bool{}
	need := func(t *ctype.Type) {
		if t != nil && !seen[t] {
			seen[t] = true
			u.Need(t)
		}
	}
	for _, j := range f.jobs {
		need(j.out.Result)
		for _, l := range variablesOf(j.out) {
			need(l.Type)
		}
		syntax.WalkExprs(j.out.Body, func(e *syntax.Expr) {
			switch e.Kind {
			case syntax.Cast, syntax.Compound, syntax.Call, syntax.Index, syntax.Arrow, syntax.Member:
				need(e.Type)
			}
		})
	}
	for _, t := range f.unit.Enums {
		need(t)
	}
	for _, s := range f.unit.Symbols {
		if s.Function && s.Type != nil {
			u.Mention(s.Type)
		} else {
			need(s.Type)
		}
	}
	return u.String()
}

func (f *file) declarations() string {
	var b strings.Builder
	for _, s := range f.unit.Symbols {
		switch j := f.defined[s]; {
		case j == f.jobs[0]:
			b.WriteString(j.out.Type().Declare(s.Name) + ";\n")
		case j != nil:
			b.WriteString("static " + j.out.Type().Declare(s.Name) + ";\n")
		case s.Function && s.Type == nil:
			b.WriteString("void " + s.Name + "();\n")
		case s.Function:
			b.WriteString(s.Type.Declare(s.Name) + ";\n")
		case s.Imported && s.Type == nil:
			b.WriteString("extern char " + s.Name + "[];\n")
		case s.Imported:
			b.WriteString("extern " + s.Type.Declare(s.Name) + ";\n")
		}
	}
	return b.String()
}
