// Package redact takes credentials out of what a page said. It learns their
// values while a page is watched, and is applied once at the end, so that a
// cookie that is set late is also removed from what was recorded early.
package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// The labels that stand for what was removed.
const (
	CookieLabel        = "[cookie]"
	AuthorizationLabel = "[authorization]"
)

const (
	// fragment is the shortest part of a secret that is recognised by itself.
	// Browsers and pages abbreviate long values.
	fragment = 12
	// maxNeedles bounds what a page can make the Redactor remember.
	maxNeedles = 1 << 20
	prefixSize = 4
)

// needle is a folded form of a credential.
type needle struct {
	text, label string
	// word is set for a short value that also occurs by chance: it only counts as a whole word.
	word bool
}

// Redactor knows credentials. The zero value is ready, and it is safe for concurrent use.
type Redactor struct {
	mu       sync.Mutex
	known    map[string]bool
	byPrefix map[uint32][]needle
	prefixes [1 << 16]bool // a filter in front of byPrefix
	tiny     []needle      // shorter than a prefix
	full     bool
}

// Secret declares a value that is removed wherever it occurs, however short.
func (r *Redactor) Secret(id, value string) { r.learn(value, "[secret:"+id+"]", true) }

// Cookie learns a cookie. A value such as "1" or "dark" is removed only after its name.
func (r *Redactor) Cookie(name, value string) {
	if value == "" {
		return
	}
	r.credential(strings.Trim(value, `"`), CookieLabel)
	if name != "" {
		r.learn(name+"="+value, CookieLabel, false)
	}
}

// Header learns the credentials in an HTTP header. For a header that carries
// them it returns the label to record in place of the value, and otherwise "".
func (r *Redactor) Header(name, value string) (label string) {
	switch name = strings.ToLower(name); {
	case name == "cookie":
		for pair := range strings.SplitSeq(value, ";") {
			r.cookiePair(pair)
		}
		return CookieLabel
	case name == "set-cookie":
		for line := range strings.Lines(value) {
			pair, _, _ := strings.Cut(line, ";")
			r.cookiePair(pair)
		}
		return CookieLabel
	case slices.ContainsFunc([]string{"authorization", "api-key", "apikey", "-token", "-secret"}, func(s string) bool { return strings.HasSuffix(name, s) }):
		r.authorization(value)
		return AuthorizationLabel
	}
	return ""
}

func (r *Redactor) cookiePair(pair string) {
	if name, value, named := strings.Cut(strings.TrimSpace(pair), "="); named {
		r.Cookie(name, value)
	} else {
		r.Cookie("", name)
	}
}

func (r *Redactor) authorization(value string) {
	scheme, token, hasScheme := strings.Cut(strings.TrimSpace(value), " ")
	if !hasScheme {
		r.credential(scheme, AuthorizationLabel)
		return
	}
	r.learn(value, AuthorizationLabel, false)
	r.credential(token, AuthorizationLabel)
	if plain, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "basic") {
		_, password, _ := strings.Cut(string(plain), ":")
		r.learn(string(plain), AuthorizationLabel, false)
		r.credential(password, AuthorizationLabel)
	}
}

// credential learns a value if it is distinctive, and each part of it that looks random.
func (r *Redactor) credential(value, label string) {
	if len(value) >= 8 || len(value) >= 6 && strings.ContainsFunc(value, unicode.IsDigit) {
		r.learn(value, label, false)
	}
	for _, form := range decodings(value) {
		for run := range strings.FieldsFuncSeq(form.text, func(c rune) bool { return c > unicode.MaxASCII || !alphanumeric(byte(c)) && c != '-' && c != '_' }) {
			if len(run) >= 16 && strings.ContainsFunc(run, unicode.IsDigit) {
				r.learn(run, label, true)
			}
		}
	}
}

// learn adds every form of value. With parts, its fragments count too.
func (r *Redactor) learn(value, label string, parts bool) {
	if value == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, form := range append(decodings(value), decodings(strings.TrimSpace(value))[0]) {
		for _, text := range encodings(form.text) {
			text = fold(text)
			if !parts || len(text) <= fragment {
				r.add(needle{text, label, !parts && len(text) < fragment})
				continue
			}
			for i := range len(text) - fragment + 1 {
				r.add(needle{text: text[i : i+fragment], label: label})
			}
		}
	}
}

func (r *Redactor) add(n needle) {
	if n.text == "" || r.known[n.text] {
		return
	}
	if len(r.known) >= maxNeedles {
		r.full = true
		return
	}
	if r.known == nil {
		r.known, r.byPrefix = map[string]bool{}, map[uint32][]needle{}
	}
	r.known[n.text] = true
	if len(n.text) < prefixSize {
		r.tiny = append(r.tiny, n)
		return
	}
	key := prefixOf(n.text)
	r.byPrefix[key], r.prefixes[slot(key)] = append(r.byPrefix[key], n), true
}

func prefixOf(text string) uint32 { return binary.LittleEndian.Uint32([]byte(text[:prefixSize])) }

func slot(prefix uint32) uint16 { return uint16(prefix * 0x9e3779b1 >> 16) }

// encodings returns value, its hexadecimal form, and the base64 that it gives
// at each of the three places where it can start within longer data.
func encodings(value string) []string {
	forms := []string{value, base64.StdEncoding.EncodeToString([]byte(value))}
	if len(value) >= 4 {
		forms = append(forms, hex.EncodeToString([]byte(value)))
	}
	for shift := range 3 {
		text := base64.RawStdEncoding.EncodeToString(append(make([]byte, shift), value...))
		if from, to := (shift*8+5)/6, (shift+len(value))*8/6; to-from >= 6 {
			forms = append(forms, text[from:to])
		}
	}
	return forms
}

// Overwhelmed reports that there were more credentials than can be remembered,
// so that no text of the page is safe to keep.
func (r *Redactor) Overwhelmed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.full
}

// span is a part of the original text that must go.
type span struct {
	start, end int
	label      string
}

func (r *Redactor) find(text string, words bool) (spans []span) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.known) == 0 {
		return nil
	}
	for _, view := range decodings(text) {
		folded := fold(view.text)
		try := func(at int, needles []needle) {
			for _, n := range needles {
				end := at + len(n.text)
				if strings.HasPrefix(folded[at:], n.text) && (!n.word || words && isWord(folded, at, end)) {
					spans = append(spans, span{view.origin(at), view.origin(end), n.label})
				}
			}
		}
		for at := range len(folded) {
			try(at, r.tiny)
			if at+prefixSize > len(folded) {
				continue
			}
			if key := prefixOf(folded[at:]); r.prefixes[slot(key)] {
				try(at, r.byPrefix[key])
			}
		}
	}
	return spans
}

func isWord(text string, start, end int) bool {
	return (start == 0 || !alphanumeric(text[start-1])) && (end == len(text) || !alphanumeric(text[end]))
}

func alphanumeric(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }

// evident matches credentials that need not be learnt: a URL's user and password, and a bearer token.
var evident = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`://([^/\s:@"'<>?#]*:[^/\s@"'<>?#]+)@|[Bb]earer ([\w.~+/=-]{16,})`)
})

// Clean returns text with a label in place of each credential.
func (r *Redactor) Clean(text string) string {
	spans := r.find(text, true)
	if strings.Contains(text, "@") || strings.Contains(text, "earer ") {
		for _, m := range evident().FindAllStringSubmatchIndex(text, -1) {
			spans = append(spans, span{max(m[2], m[4]), max(m[3], m[5]), AuthorizationLabel})
		}
	}
	return replace(text, spans)
}

// Code is Clean for a program. It leaves short values, which are more likely to be its keywords.
func (r *Redactor) Code(text string) string { return replace(text, r.find(text, false)) }

func replace(text string, spans []span) string {
	if spans == nil {
		return text
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var out strings.Builder
	done := 0
	for _, s := range spans {
		if s.start >= done {
			out.WriteString(text[done:s.start])
			out.WriteString(s.label)
		}
		done = max(done, s.end)
	}
	return out.String() + text[done:]
}
