package syntax

import (
	"sort"
	"unicode/utf8"
)

// Lines converts between byte offsets and positions. Lines and columns count
// from 1, and columns are UTF-16 units, as in editors and stack traces.
type Lines struct {
	starts []int32
	wide   []wideRune
	size   int32
}

// wideRune marks the end of a character of several bytes, and by how much
// bytes have outrun UTF-16 units so far.
type wideRune struct{ end, excess int32 }

// NewLines indexes a text, which it does not keep.
func NewLines(text string) *Lines {
	l := &Lines{starts: []int32{0}, size: int32(len(text))}
	excess := int32(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c > '\r' && c < utf8.RuneSelf:
		case c == '\n', c == '\r' && (i+1 == len(text) || text[i+1] != '\n'):
			l.starts = append(l.starts, int32(i+1))
		case c >= utf8.RuneSelf:
			_, size := utf8.DecodeRuneInString(text[i:])
			i += size - 1
			excess += int32(size - 1 - size/4)
			l.wide = append(l.wide, wideRune{int32(i + 1), excess})
		}
	}
	return l
}

func (l *Lines) unitsBefore(offset int32) int32 {
	i := sort.Search(len(l.wide), func(i int) bool { return l.wide[i].end > offset })
	if i == 0 {
		return offset
	}
	return offset - l.wide[i-1].excess
}

// Position returns the line and column of a byte offset.
func (l *Lines) Position(offset int32) (line, column int) {
	line = max(1, sort.Search(len(l.starts), func(i int) bool { return l.starts[i] > offset }))
	return line, int(l.unitsBefore(offset)-l.unitsBefore(l.starts[line-1])) + 1
}

// Offset returns the byte offset of a position, if the text has it.
func (l *Lines) Offset(line, column int) (int32, bool) {
	if line < 1 || line > len(l.starts) || column < 1 {
		return 0, false
	}
	start, end := l.starts[line-1], l.size
	if line < len(l.starts) {
		end = l.starts[line] - 1
	}
	base := l.unitsBefore(start)
	if column-1 > int(l.unitsBefore(end)-base) {
		return 0, false
	}
	if len(l.wide) == 0 {
		return start + int32(column-1), true
	}
	n := sort.Search(int(end-start), func(i int) bool { return int(l.unitsBefore(l.boundary(start+int32(i)))-base) >= column-1 })
	return l.boundary(start + int32(n)), true
}

// boundary moves an offset that may lie inside a character to its end.
func (l *Lines) boundary(offset int32) int32 {
	i := sort.Search(len(l.wide), func(i int) bool { return l.wide[i].end > offset })
	if i < len(l.wide) && l.unitsBefore(offset) >= l.unitsBefore(l.wide[i].end) {
		return l.wide[i].end
	}
	return offset
}

func units(text string) int {
	n := 0
	for _, r := range text {
		n++
		if r > 0xffff {
			n++
		}
	}
	return n
}
