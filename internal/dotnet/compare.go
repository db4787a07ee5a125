package dotnet

import (
	"context"
	"slices"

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
