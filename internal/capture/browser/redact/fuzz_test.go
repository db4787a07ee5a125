package redact

import (
	"net/url"
	"strings"
	"testing"
)

// FuzzClean requires that no text around a secret, and no header learnt beside it, hides it.
func FuzzClean(f *testing.F) {
	f.Add(`%25&amp;\u00e9\ud83d\ude00\x41%u0041`, "://u:p@h Bearer 0123456789abcdef0", "a=b1234567; c")
	f.Add(`&#`, `;\`, "Basic dTpwYXNzd29yZDE=")
	const secret = "Zq7 w/Kx9+Vt3&Lm5"
	f.Fuzz(func(t *testing.T, before, after, header string) {
		r := new(Redactor)
		r.Secret("s", secret)
		r.Header("cookie", header)
		r.Header("authorization", header)
		for _, form := range []string{secret, url.QueryEscape(secret)} {
			if text := before + form + after; strings.Contains(r.Clean(text), form) || strings.Contains(r.Code(text), form) {
				t.Errorf("the secret is left in %q", text)
			}
		}
	})
}
