package dotnet

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	md "rea/internal/dotnet/metadata"
	"rea/internal/textdiff"
)

// Stable views an assembly without what a rebuild changes: tokens, offsets, and
// the numbers in the names that a compiler makes up for lambdas and state machines.
type Stable struct{ shown, view *Assembly }

// Stable returns the view that versions are compared in.
func (a *Assembly) Stable() *Stable {
	view := *a
	view.names, view.renamed = map[Token]string{}, map[Token]string{}
	type sibling struct {
		owner Token
		name  string
	}
	ranks := map[sibling]int{}
	for _, t := range a.Members() {
		name, ok := withoutOrdinal(a.name(t))
		if !ok {
			continue
		}
		if key := (sibling{a.owner(t), name}); !strings.HasPrefix(name, "<>") || t.Table() == md.MethodDef { // those of one method keep their order
			name += "#" + strconv.Itoa(ranks[key])
			ranks[key]++
		}
		view.renamed[t] = name
	}
	return &Stable{a, &view}
}

// withoutOrdinal drops the first number from a name such as <Run>b__3_0 or
// <>c__DisplayClass3_0. It counts the members before Run, so any new one shifts it.
func withoutOrdinal(name string) (string, bool) {
	end := strings.LastIndexByte(name, '>')
	if !strings.HasPrefix(name, "<") || end < 0 || len(name) < end+5 || name[end+2:end+4] != "__" || !strings.Contains("bcdfgmop9", name[end+1:end+2]) {
		return "", false
	}
	start := max(end+4, strings.LastIndexByte(name, '|')) // a local function's own name comes first
	skipped := strings.IndexAny(name[start:], "0123456789")
	if start += skipped; skipped < 0 {
		return "", false
	}
	digits := "0123456789"
	if !strings.Contains(name[start:], "_") {
		digits += "ABCDEF" // Mono's compiler counts in hexadecimal
	}
	return name[:start] + strings.TrimLeft(name[start:], digits), true
}

// Key names a member in every version. Only made-up names can share one.
func (s *Stable) Key(t Token) string {
	switch t = s.view.Definition(t); t.Table() {
	case md.Property:
		return "property " + s.view.FullName(t) + s.view.parameterTypes(t, scope{})
	case md.Event:
		return "event " + s.view.FullName(t)
	}
	return s.view.describe(t, scope{})
}

// Content is what is compared of a member.
type Content struct {
	Signature, Attributes string
	// Value is a constant, a digest of mapped data, or where a P/Invoke leads.
	Value string
	// IL is a digest of the body.
	IL         string
	Unreadable bool
	size       int
}

func isUnreadable(text string) bool { return strings.Contains(text, "<unreadable 0x") }

// Content returns a member's content.
func (s *Stable) Content(t Token) Content {
	a := s.view
	c := Content{Signature: a.declaration(t)}
	// The attribute that names a state machine holds its ordinal, and says nothing that the IL does not.
	c.Attributes = strings.Join(slices.DeleteFunc(a.attributes(t), func(text string) bool { return strings.Contains(text, "StateMachineAttribute(") }), "; ")
	switch t.Table() {
	case md.Field:
		if c.Value = a.constant(t); c.Value == "" {
			if data := a.fieldData(t); data != nil {
				c.Value = fmt.Sprintf("%d bytes, sha256 %x", len(data), sha256.Sum256(data))
			}
		}
	case md.MethodDef:
		if row := a.firstAbout(t, md.ImplMap, md.ImportMember); row != 0 {
			c.Value = fmt.Sprintf("%s!%s (flags %#x)", a.library(row), a.text(row, md.ImportName), a.meta.Number(row, md.ImportFlags))
		}
		body, err := a.body(t)
		text := strings.Join(s.bodyKeys(t, true), "\n")
		if c.size = len(body.Code); err != nil || isUnreadable(text) || a.meta.Number(t, md.MethodImplFlags)&methodCodeType == methodNative {
			c.IL = "<unreadable " + t.String() + ">"
		} else if text != "" {
			sum := sha256.Sum256([]byte(text))
			c.IL = fmt.Sprintf("%x", sum[:12])
		}
	}
	c.Unreadable = slices.ContainsFunc([]string{c.Signature, c.Attributes, c.Value, c.IL}, isUnreadable)
	return c
}

// bodyKeys has one line for each of Disassemble's. Branches lose their size, and name instructions by position.
func (s *Stable) bodyKeys(t Token, targets bool) []string {
	body, _ := s.view.body(t) // Content reports the error
	var offsets []int64
	for in := range body.Instructions() {
		offsets = append(offsets, int64(in.Offset))
	}
	l := lister{s.view, t, scope{}, func(offset int64) string {
		if !targets {
			return ""
		}
		position, _ := slices.BinarySearch(offsets, offset)
		return strconv.Itoa(position)
	}}
	keys := append(l.locals(body), l.handlers(body)...)
	for in := range body.Instructions() {
		in.Name = strings.TrimSuffix(in.Name, ".s")
		keys = append(keys, l.instruction(in))
	}
	return keys
}

// lines is a member as text, with the keys that it is compared by.
func (s *Stable) lines(t Token, targets bool) []textdiff.Line {
	c := s.Content(t)
	lines := []textdiff.Line{{Text: "// " + s.shown.FullName(t), Key: s.view.FullName(t)}}
	if c.Attributes != "" {
		lines = append(lines, textdiff.Line{Text: "[" + c.Attributes + "]", Key: c.Attributes})
	}
	lines = append(lines, textdiff.Line{Text: s.shown.declaration(t), Key: c.Signature})
	if c.Value != "" {
		lines = append(lines, textdiff.Line{Text: "= " + c.Value, Key: c.Value})
	}
	if t.Table() == md.MethodDef {
		listing, keys := s.shown.Disassemble(t), s.bodyKeys(t, targets)
		texts := slices.Concat(listing.Locals, listing.Handlers, listing.Instructions)
		for i := range min(len(texts), len(keys)) {
			lines = append(lines, textdiff.Line{Text: texts[i], Key: keys[i]})
		}
	}
	return lines
}
