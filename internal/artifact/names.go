package artifact

import (
	"fmt"
	"path"
	"strings"
	"unicode/utf8"
)

// Separator joins the path of a container to the path of its member.
const Separator = "!/"

// cleanName makes a stored name a relative path in UTF-8 that cannot climb.
// bent reports whether more was done than dropping "./" and spare slashes.
func cleanName(stored string) (name string, bent bool) {
	if path.Clean(stored) == stored && !strings.HasPrefix(stored, ".") && !strings.HasPrefix(stored, "/") && utf8.ValidString(stored) {
		return stored, false
	}
	var parts []string
	bent = strings.HasPrefix(stored, "/")
	for part := range strings.SplitSeq(stored, "/") {
		switch {
		case part == "" || part == ".":
			continue
		case part == "..":
			part, bent = "%2E%2E", true
		case !utf8.ValidString(part):
			part, bent = escape(part, func(rune) bool { return false }), true
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "/"), bent
}

// escape writes bytes that are not UTF-8, and the ASCII characters that unsafe picks, as %XX.
func escape(text string, unsafe func(rune) bool) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if size == 1 && (r == utf8.RuneError || unsafe(r)) {
			fmt.Fprintf(&b, "%%%02X", text[0])
		} else {
			b.WriteString(text[:size])
		}
		text = text[size:]
	}
	return b.String()
}

// numbered is the name of the nth entry that is called name: a.txt, a~2.txt, a~3.txt.
func numbered(name string, n int) string {
	if n <= 1 {
		return name
	}
	ext := path.Ext(name)
	if ext == path.Base(name) {
		ext = ""
	}
	return fmt.Sprintf("%s~%d%s", strings.TrimSuffix(name, ext), n, ext)
}

// namer gives each entry of one container a path of its own.
type namer map[string]int

// name returns "" for the root folder, and for a folder that is listed again.
func (seen namer) name(stored string, folder bool) (name string, bent bool) {
	name, bent = cleanName(stored)
	if folder {
		if name == "" || seen[name+"/"] > 0 {
			return "", false
		}
		seen[name+"/"] = 1
	}
	if name == "" {
		name, bent = "unnamed", true
	}
	for plain := name; seen[name] > 0; bent = true {
		seen[plain]++
		name = numbered(plain, seen[plain])
	}
	seen[name] = 1
	return name, bent
}
