package syntax

import (
	"strconv"
	"strings"
)

// openEvals puts the code of webpack's development bundles, which is quoted in
// one eval per module, in place of each eval. Every token keeps its offset, so
// places are still those of the file. It reports whether there was any.
func openEvals(source string) (string, bool) {
	const mark = "//# sourceURL=webpack"
	if !strings.Contains(source, mark) {
		return source, false
	}
	var out strings.Builder
	out.Grow(len(source))
	opened := false
	for line := range strings.Lines(source) {
		if block, ok := evalAsBlock(line); ok && strings.Contains(line, mark) {
			line, opened = block, true
		}
		out.WriteString(line)
	}
	return out.String(), opened
}

// evalAsBlock rewrites a line that is one eval as a block of the same length.
func evalAsBlock(line string) (string, bool) {
	head, rest, _ := strings.Cut(line, `"`)
	call := strings.TrimSpace(head)
	end := strings.LastIndex(rest, `")`)
	if call != "eval(" && call != "eval(__webpack_require__.ts(" || end < 0 || strings.Trim(rest[end+1:], "); \r\n") != "" {
		return "", false
	}
	code, offsets, ok := unquote(rest[:end])
	if !ok {
		return "", false
	}
	// A module's own map does not describe the file.
	code = strings.ReplaceAll(code, "//# sourceMappingURL", "//  sourceMappingURL")
	block := strings.Repeat(" ", len(head)) + "{" + align(code, offsets)
	return block + strings.Repeat(" ", len(line)-len(block)-2) + "\n}", true
}

// unquote reads the inside of a string, and gives the offset that each byte came from.
func unquote(quoted string) (text string, offsets []int32, ok bool) {
	var b strings.Builder
	for rest := quoted; rest != ""; {
		at := int32(len(quoted) - len(rest))
		switch rest[0] {
		case '"':
			return "", nil, false
		case '\\':
			r, _, tail, err := strconv.UnquoteChar(rest, '"')
			if err != nil {
				return "", nil, false
			}
			b.WriteRune(r)
			rest = tail
		default:
			b.WriteByte(rest[0])
			rest = rest[1:]
		}
		for len(offsets) < b.Len() {
			offsets = append(offsets, at)
		}
	}
	return b.String(), offsets, true
}

// align puts spaces between the tokens of code, until each starts at its offset.
func align(code string, offsets []int32) string {
	var b strings.Builder
	copied := 0
	for r := (&reading{source: code, frames: []frame{{}}}); !r.done && len(r.frames) <= MaxDepth; {
		if r.skipSpace(); r.pos >= len(code) {
			break
		}
		b.WriteString(code[copied:r.pos])
		b.WriteString(strings.Repeat(" ", max(0, int(offsets[r.pos])-b.Len())))
		copied = r.pos
		if divides := r.step(); r.done && divides != nil {
			r = divides
		}
	}
	return b.String() + code[copied:]
}
