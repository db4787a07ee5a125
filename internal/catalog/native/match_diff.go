package native

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"rea/internal/native/decompile"
	"rea/internal/native/decompile/syntax"
	"rea/internal/native/match"
	"rea/internal/textdiff"
	"rea/internal/tool"
)

// diff shows a pair in the wanted form, or as assembly when its pseudocode shows no difference.
func (m builds) diff(pair match.Pair, wanted string) (form, diff string, err error) {
	if wanted == "pseudocode" {
		if diff, err = m.pseudocodeDiff(pair); diff != "" || err != nil {
			return wanted, diff, err
		}
	}
	lines, err := m.Diff(m.right.ctx, pair)
	hunks := tool.Each(match.Hunks(lines, textdiff.Context), func(hunk []match.Line) string {
		return strings.Join(tool.Each(hunk, func(line match.Line) string {
			return string(line.Op) + tool.Address(cmp.Or(line.New, line.Old)).String() + ": " + oneLine(line.Text) + "\n"
		}), "")
	})
	return "assembly", strings.Join(hunks, textdiff.Gap+"\n"), err
}

func (m builds) pseudocodeDiff(pair match.Pair) (string, error) {
	before, err := m.left.pseudocodeLines(pair.Old.Entry, func(entry uint64) (uint64, bool) {
		p, ok := m.PairOfOld(entry)
		return p.New.Entry, ok
	})
	if before == nil {
		return "", err
	}
	after, err := m.right.pseudocodeLines(pair.New.Entry, func(entry uint64) (uint64, bool) {
		_, ok := m.PairOfNew(entry)
		return entry, ok
	})
	if after == nil {
		return "", err
	}
	whole := textdiff.Unified(before, after)
	if !m.passOverMovedFields(before, after) {
		return whole, nil
	}
	rest := textdiff.Unified(before, after)
	if rest != "" {
		m.right.call.Limit("A line is shown as unchanged if it differs only by fields that moved as they do throughout the program. The diff of assembly has every offset.")
	}
	return cmp.Or(rest, whole), nil
}

var fieldName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bfield_[0-9a-f]+\b`) })

// passOverMovedFields gives one key to two lines that differ only because a
// structure's layout changed, and reports whether there were any.
func (m builds) passOverMovedFields(before, after []textdiff.Line) (found bool) {
	masked := func(lines []textdiff.Line) []textdiff.Line {
		return tool.Each(lines, func(l textdiff.Line) textdiff.Line {
			return textdiff.Line{Key: fieldName().ReplaceAllString(l.Key, "field")}
		})
	}
	offsets := func(l textdiff.Line) []int64 {
		return tool.Each(fieldName().FindAllString(l.Key, -1), func(name string) int64 {
			offset, _ := strconv.ParseInt(strings.TrimPrefix(name, "field_"), 16, 64) // too long a number is the largest
			return offset
		})
	}
	for i, j := range textdiff.Kept(masked(before), masked(after)) {
		if before[i].Key != after[j].Key && slices.EqualFunc(offsets(before[i]), offsets(after[j]), func(from, to int64) bool { return from == to || m.FieldMoved(from, to) }) {
			before[i].Key, found = after[j].Key, true
		}
	}
	return found
}

// pseudocodeLines keys each line so that only real changes show: an unnamed
// function stands for its counterpart, and the decompiler's numbering of
// addresses and variables is dropped, as is indentation. It is nil if there is no pseudocode.
func (b *binary) pseudocodeLines(entry uint64, counterpart func(entry uint64) (uint64, bool)) ([]textdiff.Line, error) {
	code, err := b.translate(entry)
	if err != nil {
		return nil, b.ctx.Err()
	}
	return tool.Each(code.Lines, func(line decompile.Line) textdiff.Line {
		var key strings.Builder
		at := 0
		for _, token := range line.Tokens {
			word := line.Text[token.Start:token.End]
			switch paired, ok := counterpart(token.Target); {
			case token.Kind == syntax.FunctionToken && ok:
				word = tool.Address(paired).String()
			case token.Kind == syntax.VariableToken || token.Kind == syntax.LabelToken || token.Kind == syntax.TypeToken && strings.Contains(word, "_"):
				word = withoutMadeUpNames(strings.TrimRight(word, "0123456789"))
			case token.Kind == syntax.GlobalToken:
				word = withoutMadeUpNames(word)
			}
			key.WriteString(line.Text[at:token.Start] + word)
			at = token.End
		}
		return textdiff.Line{Text: line.Text, Key: strings.TrimSpace(key.String() + line.Text[at:])}
	}), nil
}
