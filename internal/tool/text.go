package tool

import "unicode/utf8"

// Shorten cuts text to at most limit bytes, between characters, and marks the cut with "…".
func Shorten(text string, limit int) string {
	const mark = "…"
	if len(text) <= limit {
		return text
	}
	end := max(0, limit-len(mark))
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + mark
}

// Optional returns nil for "", which a result shows as null.
func Optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
