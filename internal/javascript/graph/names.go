package graph

import (
	"path"
	"strings"
	"unicode/utf8"
)

// StripHash takes out of a file's name what a bundler changes on every build:
// content hashes and chunk numbers. Anything but a file name is left alone.
func StripHash(name string) string {
	if len(name) > 300 || len(name) < 4 {
		return name
	}
	ext := path.Ext(name)
	switch ext {
	case ".map":
		return StripHash(strings.TrimSuffix(name, ext)) + ext
	case ".js", ".mjs", ".cjs", ".css", ".wasm", ".node", ".png", ".svg", ".woff", ".woff2", ".ttf":
	default:
		return name
	}
	dir, base := path.Split(strings.TrimSuffix(name, ext))
	// Rollup and esbuild end a name in a dash and eight characters.
	if n := len(base) - 8; n > 0 && (base[n-1] == '-' || base[n-1] == '.') && looksRandom(base[n:]) {
		base = base[:n] + "#"
	}
	var out strings.Builder
	for first := true; base != ""; first = false {
		end := strings.IndexAny(base, ".-_~")
		if end < 0 {
			end = len(base)
		}
		if word := base[:end]; IsHash(word) || first && word != "" && strings.Trim(word, "0123456789") == "" {
			out.WriteByte('#')
		} else {
			out.WriteString(word)
		}
		out.WriteString(base[end:min(end+1, len(base))])
		base = base[min(end+1, len(base)):]
	}
	return dir + out.String() + ext
}

// IsHash reports whether a word looks like a hexadecimal digest.
func IsHash(word string) bool {
	return len(word) >= 6 && strings.Trim(word, "0123456789abcdef") == "" && (len(word) >= 8 || strings.ContainsAny(word, "0123456789"))
}

func looksRandom(word string) bool {
	return !strings.ContainsAny(word, ". ") && strings.ContainsFunc(word[1:], func(r rune) bool { return r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' })
}

// Shorten cuts a text to about limit bytes, and marks the cut.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// IsDependency reports whether a path lies in a package that was installed.
func IsDependency(name string) bool {
	return strings.Contains(name, "node_modules/") || strings.Contains(name, "node_modules.asar/")
}
