package dotnet

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	md "rea/internal/dotnet/metadata"
	"rea/internal/textdiff"
)

// Comparison is how the members of two assemblies differ.
type Comparison struct {
	Summary     Summary
	Changes     []Change
	left, right *Stable
}

// Summary counts types and members.
type Summary struct {
	Unchanged int `json:"unchanged"`
	Added     int `json:"added"`
	Removed   int `json:"removed"`
	Changed   int `json:"changed"`
	Unknown   int `json:"unknown" doc:"They look alike, but could not be read in full."`
	// Renumbered are among the unchanged.
	Renumbered int `json:"renumbered" doc:"Unchanged, with another token."`
}

// Change is a type or member that is not the same on both sides.
type Change struct {
	Status  string   `json:"status" enum:"added,removed,changed,unknown"`
	Kind    string   `json:"kind"`
	Name    string   `json:"name"`
	Left    Token    `json:"left_token,omitzero"`
	Right   Token    `json:"right_token,omitzero"`
	Aspects []string `json:"aspects,omitempty" enum:"name,signature,attributes,value,il"`
	Diff    string   `json:"diff,omitzero"`
}

// entry is a member with all that is compared.
type entry struct {
	token, partner Token
	key            string
	Content
}

func (s *Stable) entries(ctx context.Context, tokens []Token) map[Token]*entry {
	all := make(map[Token]*entry, len(tokens))
	for _, t := range tokens {
		if ctx.Err() == nil {
			all[t] = &entry{token: t, key: s.Key(t), Content: s.Content(t)}
		}
	}
	return all
}

// Compare pairs the members of two assemblies by name and signature, never by token.
func Compare(ctx context.Context, left, right *Assembly, leftMembers, rightMembers []Token) (*Comparison, error) {
	c := &Comparison{left: left.Stable(), right: right.Stable()}
	l, r := c.left.entries(ctx, leftMembers), c.right.entries(ctx, rightMembers)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for _, pass := range [...]struct {
		unique bool
		key    func(*Stable, *entry) string
	}{
		{false, func(_ *Stable, e *entry) string { return e.key + e.Signature + e.IL }},
		{false, func(_ *Stable, e *entry) string { return e.key }},
		{true, func(s *Stable, e *entry) string { return kinds[e.token.Table()] + s.view.FullName(e.token) }},
		{true, (*Stable).renameKey},
	} {
		waiting, arriving := c.left.group(leftMembers, l, pass.key), c.right.group(rightMembers, r, pass.key)
		for key, group := range waiting {
			others := arriving[key]
			for i := 0; i < min(len(group), len(others)) && (!pass.unique || len(group)+len(others) == 2); i++ {
				group[i].partner, others[i].partner = others[i].token, group[i].token
			}
		}
	}
	for _, t := range rightMembers {
		c.add(l[r[t].partner], r[t])
	}
	for _, t := range leftMembers {
		if l[t].partner == 0 {
			c.add(l[t], nil)
		}
	}
	// What was edited says more than what came or went.
	slices.SortStableFunc(c.Changes, func(x, y Change) int { return min(len(y.Aspects), 1) - min(len(x.Aspects), 1) })
	return c, nil
}

// group gathers the entries that have no partner yet.
func (s *Stable) group(order []Token, entries map[Token]*entry, key func(*Stable, *entry) string) map[string][]*entry {
	groups := map[string][]*entry{}
	for _, t := range order {
		if e := entries[t]; e.partner == 0 {
			k := key(s, e)
			groups[k] = append(groups[k], e)
		}
	}
	delete(groups, "")
	return groups
}

// renameKey recognises a method under another name, if its body is long enough to be its own.
func (s *Stable) renameKey(e *entry) string {
	const distinctive = 16
	if e.size < distinctive || e.Unreadable {
		return ""
	}
	return e.IL + s.view.parameterTypes(e.token, scope{})
}

func (c *Comparison) add(l, r *entry) {
	var change Change
	switch {
	case l == nil:
		c.Summary.Added++
		change = Change{Status: "added", Right: r.token}
	case r == nil:
		c.Summary.Removed++
		change = Change{Status: "removed", Left: l.token}
	default:
		change = Change{Status: "changed", Left: l.token, Right: r.token, Aspects: c.aspects(l, r)}
		if change.Aspects != nil {
			c.Summary.Changed++
		} else if change.Status = "unknown"; l.Unreadable || r.Unreadable {
			c.Summary.Unknown++
		} else {
			if c.Summary.Unchanged++; l.token != r.token {
				c.Summary.Renumbered++
			}
			return
		}
	}
	if r != nil {
		change.Kind, change.Name = kinds[r.token.Table()], c.right.shown.Label(r.token)
	} else {
		change.Kind, change.Name = kinds[l.token.Table()], c.left.shown.Label(l.token)
	}
	c.Changes = append(c.Changes, change)
}

// aspects leaves out what one side does not let us read.
func (c *Comparison) aspects(l, r *entry) (all []string) {
	for _, aspect := range [...][3]string{
		{"name", c.left.view.FullName(l.token), c.right.view.FullName(r.token)}, {"signature", l.Signature, r.Signature},
		{"attributes", l.Attributes, r.Attributes}, {"value", l.Value, r.Value}, {"il", l.IL, r.IL},
	} {
		if aspect[1] != aspect[2] && !isUnreadable(aspect[1]) && !isUnreadable(aspect[2]) {
			all = append(all, aspect[0])
		}
	}
	return all
}

// Diff shows what changed in a member, or the declaration of one that came or went.
func (c *Comparison) Diff(change Change) string {
	switch {
	case change.Left == 0:
		return "+ " + c.right.shown.declaration(change.Right)
	case change.Right == 0:
		return "- " + c.left.shown.declaration(change.Left)
	}
	// One new instruction moves every later branch, so targets count only when nothing else differs.
	if diff := textdiff.Unified(c.left.lines(change.Left, false), c.right.lines(change.Right, false)); diff != "" {
		return diff
	}
	return textdiff.Unified(c.left.lines(change.Left, true), c.right.lines(change.Right, true))
}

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
		if c.size = len(body.Code); err != nil || a.meta.Number(t, md.MethodImplFlags)&methodCodeType == methodNative {
			c.IL = "<unreadable " + t.String() + ">"
		} else if text := strings.Join(s.bodyKeys(t, true), "\n"); text != "" {
			sum := sha256.Sum256([]byte(text))
			c.IL, c.Unreadable = fmt.Sprintf("%x", sum[:12]), isUnreadable(text)
		}
	}
	c.Unreadable = c.Unreadable || slices.ContainsFunc([]string{c.Signature, c.Attributes, c.Value, c.IL}, isUnreadable)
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
