package agent

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/host/rpc"
	"rea/internal/model"
	"rea/internal/tool"
)

// maxBytesInToken is more than any text has, so that a long one need not be counted.
const maxBytesInToken = 8

// gap is what was left out of a list, an object or a string: all from Offset on.
type gap struct {
	Part   string `json:"part"`
	Offset int    `json:"offset"`
	Total  int    `json:"total"`

	path  []string
	lists []bool // which steps of the path are indexes
	bytes int
}

// within shortens valid JSON until it takes about limit tokens, as render words it. It stays valid JSON of the same shape.
func within(value jsontext.Value, limit int, render func(jsontext.Value, []gap) jsontext.Value) (shown jsontext.Value, gaps []gap) {
	for budget := min(len(value), limit*maxBytesInToken/2); ; {
		var s shortener
		if shown = s.cut(value, budget); render != nil {
			shown = render(shown, s.gaps)
		}
		tokens := model.Tokens(string(shown))
		if tokens <= limit || budget == 0 {
			return shown, s.gaps
		}
		budget = min(budget*limit/tokens, budget*19/20)
	}
}

type shortener struct {
	gaps  []gap
	path  []string
	lists []bool
}

func (s *shortener) leave(offset, total, bytes int) {
	s.gaps = append(s.gaps, gap{Offset: offset, Total: total, path: slices.Clone(s.path), lists: slices.Clone(s.lists), bytes: bytes})
}

// cut returns the beginning of a value, in about budget bytes.
func (s *shortener) cut(value jsontext.Value, budget int) jsontext.Value {
	const maxDepth = 32
	kind := value.Kind()
	if len(value) <= max(budget, 2) || kind != '"' && kind != '[' && kind != '{' {
		return value
	} else if kind == '"' {
		return s.cutText(rpc.Text(value), len(value), budget)
	}
	parts := children(value)
	var shares []int
	switch {
	case len(s.path) > maxDepth:
	case kind == '[':
		shares = inOrder(parts, budget)
	default:
		shares = evenly(parts, budget)
	}
	kept, lost := parts[:len(shares)], len(value)
	for i, part := range kept {
		s.path, s.lists, lost = append(s.path, part.Name), append(s.lists, kind == '['), lost-len(part.Value)
		kept[i].Value = s.cut(part.Value, shares[i])
		s.path, s.lists = s.path[:len(s.path)-1], s.lists[:len(s.lists)-1]
	}
	if len(kept) < len(parts) {
		s.leave(len(kept), len(parts), lost)
	}
	return rejoin(kind, kept)
}

// cutText ends after a line, if one ends near.
func (s *shortener) cutText(text string, encoded, budget int) jsontext.Value {
	end := runeStart(text, len(text)*budget/encoded)
	if line := strings.LastIndexByte(text[:end], '\n') + 1; line > end*3/4 {
		end = line
	}
	s.leave(end, len(text), len(text)-end)
	return rpc.Quote(text[:end] + "…")
}

func runeStart(text string, at int) int {
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// inOrder gives the first items of a list all that they need. If even the first is too long, it gets what there is.
func inOrder(items tool.Object, budget int) (shares []int) {
	const leastItem = 48
	for _, item := range items {
		if len(item.Value) >= budget {
			break
		}
		shares, budget = append(shares, len(item.Value)), budget-len(item.Value)-1
	}
	if shares == nil && len(items) > 0 && budget >= leastItem {
		return []int{budget}
	}
	return shares
}

// evenly keeps an object's short members whole, and shares the rest among the long ones.
// Of one with too many members, it keeps the first.
func evenly(members tool.Object, budget int) (shares []int) {
	const leastValue = 24
	spare := budget
	for _, m := range members {
		name := len(m.Name) + len(`"":,`)
		if spare -= name + min(len(m.Value), leastValue); spare < 0 && shares != nil {
			break
		}
		shares, budget = append(shares, len(m.Value)), budget-name
	}
	level := 0
	for i, size := range slices.Sorted(slices.Values(shares)) {
		if level = max(budget, 0) / (len(shares) - i); size > level {
			break
		}
		budget -= size
	}
	for i := range shares {
		shares[i] = min(shares[i], level)
	}
	return shares
}

// children returns an object's members, or a list's items named by their indexes.
func children(value jsontext.Value) tool.Object {
	parts := tool.Members(value)
	for i, item := range tool.Elements(value) {
		parts = append(parts, tool.Member{Name: strconv.Itoa(i), Value: item})
	}
	return parts
}

func rejoin(kind jsontext.Kind, parts tool.Object) jsontext.Value {
	if kind == '{' {
		return parts.Value()
	}
	items := make([]jsontext.Value, len(parts))
	for i, part := range parts {
		items[i] = part.Value
	}
	return tool.Array(items)
}
