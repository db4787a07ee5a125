package native

import (
	"strings"

	"rea/internal/tool"
)

// firstLines cuts a function's text to a default page, for a caller that wants
// compact replies, and says how to go on with the tool that has pages.
// size is what the rest of the reply takes.
func (b *binary) firstLines(text, paged string, size int) string {
	if !b.call.Compact {
		return text
	}
	lines := strings.SplitAfter(strings.TrimSuffix(text, "\n"), "\n")
	for i, line := range lines {
		if size += tool.Size(line); size > tool.DefaultPageBytes {
			b.call.Limit("these are the first %d of %d lines; %s with offset %d has the rest", i, len(lines), paged, i)
			return strings.Join(lines[:i], "")
		}
	}
	return text
}
