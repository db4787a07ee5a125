// Package textdiff shows how two texts differ, line by line.
package textdiff

import (
	"iter"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// Line is a line of text, and the form in which it is compared. Lines with
// the same key count as equal, so a key leaves out what does not matter.
type Line struct{ Text, Key string }

// Lines gives each line the key that normalize makes of it.
func Lines(texts []string, normalize func(string) string) []Line {
	lines := make([]Line, len(texts))
	for i, text := range texts {
		lines[i] = Line{text, normalize(text)}
	}
	return lines
}

// Context is how many equal lines are shown on each side of a change.
const Context = 3

// Gap stands between changes that are far apart.
const Gap = "@@"

// Unified returns the changed lines, marked with - and +, among their equal
// neighbours as after has them. It is empty when nothing differs.
func Unified(before, after []Line) string {
	var out strings.Builder
	write := func(mark string, lines []Line) {
		for _, line := range lines {
			out.WriteString(mark + line.Text + "\n")
		}
	}
	edits := lcs.DiffLines(keys(before), keys(after))
	shown := 0 // lines of after that have been written or passed over
	for i, edit := range edits {
		if edit.ReplStart-Context > shown {
			if shown = edit.ReplStart - Context; i > 0 {
				out.WriteString(Gap + "\n")
			}
		}
		write(" ", after[shown:edit.ReplStart])
		write("-", before[edit.Start:edit.End])
		write("+", after[edit.ReplStart:edit.ReplEnd])
		if shown = min(len(after), edit.ReplEnd+Context); i+1 < len(edits) {
			shown = min(shown, edits[i+1].ReplStart)
		}
		write(" ", after[edit.ReplEnd:shown])
	}
	return out.String()
}

// Kept yields the index in before and in after of each line that both have.
func Kept(before, after []Line) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		i, j := 0, 0
		for _, edit := range append(lcs.DiffLines(keys(before), keys(after)), lcs.Diff{Start: len(before)}) {
			for ; i < edit.Start; i, j = i+1, j+1 {
				if !yield(i, j) {
					return
				}
			}
			i, j = edit.End, edit.ReplEnd
		}
	}
}

func keys(lines []Line) []string {
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = line.Key
	}
	return out
}
