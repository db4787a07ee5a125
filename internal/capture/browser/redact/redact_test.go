package redact

import (
	"encoding/base64"
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

func TestSecretIsFoundUnderAnyEscapes(t *testing.T) {
	const secret = `p%41ss "wörd"&<😀>/+\9`
	var r Redactor
	r.Secret("s", secret)
	escapes := []func(string) string{func(s string) string { return s }, url.QueryEscape, url.PathEscape, html.EscapeString, strconv.Quote}
	for _, inner := range append(escapes, func(s string) string { return base64.URLEncoding.EncodeToString([]byte("x" + s)) }) {
		for _, outer := range escapes {
			text := outer(inner(secret))
			if got := r.Clean("a " + text + " z"); !strings.Contains(got, "[secret:s]") || len(strings.ReplaceAll(got, "[secret:s]", "")) > 24 {
				t.Errorf("%s became %s", text, got)
			}
		}
	}
}

func TestHeadersTeachTheirValues(t *testing.T) {
	var r Redactor
	r.Header("Set-Cookie", "theme=dark; Path=/\nsid=a1b2c3d4")
	r.Header("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("ada:opensesame")))
	for text, want := range map[string]string{
		"theme=dark; a dark night": "[cookie]; a dark night", "id a1b2c3d4.": "id [cookie].", "say opensesame": "say [authorization]",
		"http://u:p@host/": "http://[authorization]@host/", "100% plain &c \\": "100% plain &c \\",
	} {
		if got := r.Clean(text); got != want {
			t.Errorf("%q became %q, not %q", text, got, want)
		}
	}
}

func TestACutLeavesNoStartOfASecret(t *testing.T) {
	var r Redactor
	r.Secret("s", "QRSTUVWXYZ0123456789")
	for limit := 200; limit < 220; limit++ {
		texts := []Text{Cut(strings.Repeat(".", 200)+"QRSTUVWXYZ0123456789", limit)}
		if r.All(&texts); strings.Contains(string(texts[0]), "Q") {
			t.Errorf("cut at %d: %s", limit, texts[0])
		}
	}
}
