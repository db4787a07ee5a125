package match

import (
	"context"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// Op says which builds have a line.
type Op byte

// The ops, as a unified diff writes them.
const (
	Kept    Op = ' '
	Removed Op = '-'
	Added   Op = '+'
)

// Line is one instruction of a diff. Old and New are its addresses, 0 in a build that lacks it.
// The text of a kept line is the new build's.
type Line struct {
	Op       Op
	Old, New uint64
	Text     string
}

// listing is one side of a diff.
type listing struct {
	positions
	keys, texts []string
}

// Diff lines up the instructions of a pair. Lines that differ only in where things lie are kept.
func (r *Result) Diff(ctx context.Context, pair Pair) ([]Line, error) {
	a, err := r.old.listing(ctx, pair.Old.Entry)
	if err != nil {
		return nil, err
	}
	b, err := r.new.listing(ctx, pair.New.Entry)
	if err != nil {
		return nil, err
	}
	toNew := align(a.keys, b.keys)
	keptInNew := make([]bool, len(b.list))
	for _, j := range toNew {
		if j >= 0 {
			keptInNew[j] = true
		}
	}
	var lines []Line
	next := 0
	addUpTo := func(end int) {
		for ; next < end; next++ {
			lines = append(lines, Line{Added, 0, b.list[next].addr, b.texts[next]})
		}
	}
	for i, j := range toNew {
		if j < 0 || jumpsElsewhere(a, b, i, toNew, keptInNew) {
			lines = append(lines, Line{Removed, a.list[i].addr, 0, a.texts[i]})
			continue
		}
		addUpTo(j)
		lines = append(lines, Line{Kept, a.list[i].addr, b.list[j].addr, b.texts[j]})
		next++
	}
	addUpTo(len(b.list))
	return lines, nil
}

// align returns, for each line of a, its index in b or -1.
func align(a, b []string) []int {
	toNew := make([]int, len(a))
	i, j := 0, 0
	for _, d := range append(lcs.DiffLines(a, b), lcs.Diff{Start: len(a), End: len(a)}) {
		for ; i < d.Start; i, j = i+1, j+1 {
			toNew[i] = j
		}
		for j = d.ReplEnd; i < d.End; i++ {
			toNew[i] = -1
		}
	}
	return toNew
}

// jumpsElsewhere reports whether a jump that looks the same leads to another of the kept instructions.
func jumpsElsewhere(a, b listing, i int, toNew []int, keptInNew []bool) bool {
	for k, l := range a.list[i].links {
		if l.kind != toLabel {
			continue
		}
		from, to := a.of(l.addr), b.of(b.list[toNew[i]].links[k].addr)
		if from >= 0 && to >= 0 && toNew[from] >= 0 && keptInNew[to] && toNew[from] != to {
			return true
		}
	}
	return false
}

func (b *build) listing(ctx context.Context, entry uint64) (listing, error) {
	const mostNotes = 16
	fn, err := b.program.Function(ctx, entry)
	if err != nil {
		return listing{}, err
	}
	l := listing{positions: positionsOf(b.instructions(fn))}
	for i := range l.list {
		in := &l.list[i]
		text := b.text(in)
		key := []byte(text)
		var notes []string
		for _, to := range in.links {
			key = fmt.Appendf(key, "|%d %q %x", to.kind, to.text, b.identity(to))
			if strings.Contains(text, hole) && to.kind != toString && to.kind != toConstant && len(in.links) == 1 {
				text = strings.Replace(text, hole, b.describe(to), 1)
			} else if len(notes) < mostNotes {
				notes = append(notes, b.describe(to))
			} else if len(notes) == mostNotes {
				notes = append(notes, "...")
			}
		}
		if notes != nil {
			text += "  ; " + strings.Join(notes, ", ")
		}
		l.keys, l.texts = append(l.keys, string(key)), append(l.texts, text)
	}
	return l, nil
}

// Hunks keeps the changed lines, and up to around kept lines on each side of them.
func Hunks(lines []Line, around int) (hunks [][]Line) {
	start, end := 0, 0
	for i, l := range lines {
		if l.Op == Kept {
			continue
		}
		if end > 0 && i-around <= end {
			hunks = hunks[:len(hunks)-1]
		} else {
			start = max(0, i-around)
		}
		end = min(len(lines), i+around+1)
		hunks = append(hunks, lines[start:end])
	}
	return hunks
}
