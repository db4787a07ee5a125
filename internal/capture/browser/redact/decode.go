package redact

import (
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
)

// maxLayers is how many times over a credential may be escaped, as in JSON within a URL within HTML.
const maxLayers = 4

// view is a text with some layers of escapes undone.
type view struct {
	text string
	// from holds, for each byte and for the end, the offset in the original. It is nil for the original.
	from []int32
}

func (v view) origin(i int) int {
	if v.from == nil {
		return i
	}
	return int(v.from[i])
}

// decodings returns text and what it becomes as each layer of escapes is
// undone. Searching these finds a value under any mixture of escapes, which no
// list of its encoded forms could.
func decodings(text string) []view {
	views := []view{{text: text}}
	for range maxLayers {
		last := views[len(views)-1]
		if !strings.ContainsAny(last.text, `%&\`) {
			break
		}
		next := last.decode()
		if next.text == last.text {
			break
		}
		views = append(views, next)
	}
	return views
}

func (v view) decode() view {
	out, from := make([]byte, 0, len(v.text)), make([]int32, 0, len(v.text)+1)
	for i := 0; i < len(v.text); {
		plain, size := unescape(v.text[i:])
		out = append(out, plain...)
		for range len(plain) {
			from = append(from, int32(v.origin(i)))
		}
		i += size
	}
	return view{string(out), append(from, int32(v.origin(len(v.text))))}
}

// unescape reads one escape of a URL, of HTML or of JavaScript, or else one byte.
func unescape(text string) (plain string, size int) {
	switch text[0] {
	case '%':
		if n, ok := hexAt(text, 1, 2); ok {
			return string([]byte{byte(n)}), 3
		}
		if n, ok := hexAt(text, 2, 4); ok && text[1] == 'u' {
			return string(n), 6
		}
	case '&':
		if end := strings.IndexByte(text[:min(len(text), 12)], ';'); end > 0 && !strings.Contains(text[1:end], "&") {
			if plain := html.UnescapeString(text[:end+1]); plain != text[:end+1] {
				return plain, end + 1
			}
		}
	case '\\':
		return unescapeScript(text)
	}
	return text[:1], 1
}

func unescapeScript(text string) (plain string, size int) {
	if len(text) < 2 {
		return text, 1
	}
	if n, ok := hexAt(text, 2, 2); ok && text[1] == 'x' {
		return string(n), 4
	}
	if n, ok := hexAt(text, 2, 4); ok && text[1] == 'u' {
		if low, ok := hexAt(text, 8, 4); ok && utf16.IsSurrogate(n) && text[6:8] == `\u` {
			return string(utf16.DecodeRune(n, low)), 12
		}
		return string(n), 6
	}
	if i := strings.IndexByte(`"'\/nrt`, text[1]); i >= 0 {
		return "\"'\\/\n\r\t"[i : i+1], 2
	}
	return text[:1], 1
}

func hexAt(text string, start, digits int) (rune, bool) {
	if start+digits > len(text) {
		return 0, false
	}
	n, err := strconv.ParseUint(text[start:start+digits], 16, 16)
	return rune(n), err == nil
}

// fold makes alike, byte for byte, what encodings make different: case, the
// two alphabets of base64, and the ways to write a space.
func fold(text string) string {
	out := []byte(text)
	for i, c := range out {
		switch {
		case 'A' <= c && c <= 'Z':
			out[i] = c | 0x20
		case c == '+' || c == '-' || c == '\n' || c == '\t':
			out[i] = ' '
		case c == '_':
			out[i] = '/'
		}
	}
	return string(out)
}
