package secrets

import (
	"bytes"
	"encoding/base64"
	stdjson "encoding/json"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"rea/internal/host/rpc"
)

// Redacted stands where a secret was.
const Redacted = "[REDACTED]"

// minEncoded is the shortest Base64 that is not likely to occur by chance.
const minEncoded = 10

// Redactor takes known secrets out of text. The zero Redactor knows none.
type Redactor struct {
	mu    sync.Mutex
	forms atomic.Pointer[[][]byte]
}

// Add makes a secret known: as it is, and as JSON, a URL or Base64 would spell it.
func (r *Redactor) Add(secret string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	forms := slices.Clone(r.known())
	for _, form := range spellings(secret) {
		if form != "" && !slices.ContainsFunc(forms, func(known []byte) bool { return string(known) == form }) {
			forms = append(forms, []byte(form))
		}
	}
	slices.SortFunc(forms, func(a, b []byte) int { return len(b) - len(a) }) // one may hold another
	r.forms.Store(&forms)
}

func (r *Redactor) known() [][]byte {
	if forms := r.forms.Load(); forms != nil {
		return *forms
	}
	return nil
}

func spellings(secret string) []string {
	inner := func(quoted []byte) string { return string(quoted[1 : len(quoted)-1]) }
	forms := []string{secret}
	for range 2 { // a tool's text is often JSON itself
		for _, form := range forms {
			escaped := inner(rpc.Quote(form))
			htmlSafe, _ := stdjson.Marshal(form) // a string always encodes
			forms = append(forms, escaped, inner(htmlSafe), strings.ReplaceAll(escaped, "/", `\/`))
		}
	}
	forms = append(forms, url.QueryEscape(secret))
	// In Base64, the whole groups of three bytes read the same whatever is around them.
	for skip := range min(3, len(secret)) {
		part := secret[skip:]
		if form := base64.StdEncoding.EncodeToString([]byte(part[:len(part)/3*3])); len(form) >= minEncoded {
			forms = append(forms, form)
		}
	}
	return forms
}

// Bytes returns data without the secrets, and whether it held any. It does not change data.
func (r *Redactor) Bytes(data []byte) (_ []byte, changed bool) {
	for _, form := range r.known() {
		if contains(data, form) {
			data, changed = bytes.ReplaceAll(data, form, []byte(Redacted)), true
		}
	}
	return data, changed
}

// contains looks first for the part of form that begins with a byte which is
// rare in text, because the search skips to each occurrence of its first byte.
func contains(data, form []byte) bool {
	const long, minPart = 4096, 4
	if len(data) > long && len(form) > minPart {
		for _, rare := range [...]string{"QZXJKVWY", "qzjk789", "BFGHMU3456"} {
			if i := bytes.IndexAny(form[:len(form)-minPart], rare); i >= 0 {
				return bytes.Contains(data, form[i:]) && bytes.Contains(data, form)
			}
		}
	}
	return bytes.Contains(data, form)
}

// Text returns text without the secrets.
func (r *Redactor) Text(text string) string {
	if clean, changed := r.Bytes([]byte(text)); changed {
		return string(clean)
	}
	return text
}

// Credential reports whether the name of a variable, header or argument says that it holds one.
func Credential(name string) bool {
	name = strings.ToLower(name)
	for _, ending := range [...]string{"token", "secret", "password", "passwd", "passphrase", "authorization", "cookie", "credentials", "apikey", "accesskey", "secretkey", "privatekey", "_key", "-key", "_pat", "_pass", "_pwd", "credential"} {
		if strings.HasSuffix(name, ending) {
			return true
		}
	}
	return false
}
