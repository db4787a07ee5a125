package decompile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/emit"
	"rea/internal/native/decompile/syntax"
)

// Line is one line of C, with the addresses that it comes from and its tokens.
type Line = syntax.Line

// Token is a stretch of a line that has a kind, and perhaps an address to go to.
type Token = syntax.Token

// Variable is a parameter or a local.
type Variable struct {
	Name string
	// DefaultName is its name without the analyst's notes, which are keyed by it.
	DefaultName string
	Type        string
	// Storage is a register or "stack[-0x18]", counted from the stack pointer at entry; "" when it has no one place.
	Storage string
}

// Result is one function in C.
type Result struct {
	Entry     uint64
	Name      string
	Signature string
	Returns   *ctype.Type
	// Text is the definition of the function; Lines is the same, line by line.
	Text  string
	Lines []Line
	// Structs defines the structs that were recovered from how the function uses its pointers.
	Structs        string
	Params, Locals []Variable
	Gotos          int
	// Limitations says what the C leaves out or may have wrong.
	Limitations []string

	decompiler *Decompiler
}

func (j *job) result() *Result {
	r := &Result{
		Entry: j.fn.Entry, Name: j.out.Name, Signature: j.out.Type().Declare(j.out.Name), Returns: j.out.Result, Lines: j.lines(),
		Params: j.variables(j.out.Params), Locals: j.variables(j.out.Locals), Gotos: syntax.Count(j.out.Body, syntax.Goto),
		Limitations: j.allLimitations(), decompiler: j.Decompiler,
	}
	r.Text = joinLines(r.Lines)
	var structs ctype.Unit
	for _, t := range j.out.Structs {
		structs.Need(t)
	}
	r.Structs = structs.String()
	return r
}

func (j *job) allLimitations() []string {
	return slices.Concat(j.fn.Limitations, j.ssa.Limitations, j.out.Limitations, j.limitations)
}

func joinLines(lines []Line) string {
	var b strings.Builder
	size := 0
	for _, l := range lines {
		size += len(l.Text) + 1
	}
	b.Grow(size)
	for _, l := range lines {
		b.WriteString(l.Text)
		b.WriteByte('\n')
	}
	return b.String()
}

func (j *job) variables(locals []*emit.Local) (list []Variable) {
	for _, l := range locals {
		list = append(list, Variable{l.Name, cmp.Or(j.defaults[l], l.Name), l.Type.String(), l.Storage})
	}
	return list
}

// lines prints the function, with each of the analyst's comments above the line of its address or, failing that, the next.
func (j *job) lines() []Line {
	lines := j.out.Lines()
	above := map[int][]Line{}
	// An identifier leaves out what stands in angle brackets, which may be all that tells the function from others.
	if name := cmp.Or(j.notes.Names[j.fn.Entry], j.program.NameAt(j.fn.Entry)); strings.ContainsAny(name, "<>") {
		above[0] = []Line{syntax.Comment(name, "")}
	}
	for _, addr := range slices.Sorted(maps.Keys(j.notes.Comments)) {
		if !j.fn.Contains(addr) {
			continue
		}
		at, nearest := len(lines)-1, ^uint64(0)
		for i, l := range lines {
			for _, a := range l.Addresses {
				if a >= addr && a < nearest {
					at, nearest = i, a
				}
			}
		}
		for text := range strings.SplitSeq(j.notes.Comments[addr], "\n") {
			comment := syntax.Comment(text, lines[at].Text)
			comment.Addresses = []uint64{addr}
			above[at] = append(above[at], comment)
		}
	}
	if len(above) == 0 {
		return lines
	}
	var all []Line
	for i, l := range lines {
		all = append(append(all, above[i]...), l)
	}
	return all
}
