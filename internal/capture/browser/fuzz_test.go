package browser

import (
	"net/url"
	"strings"
	"testing"
)

// FuzzPageText reads what a page supplies: an address, held to net/url, and a body.
func FuzzPageText(f *testing.F) {
	f.Add("blob:HTTPS://u:p@Example.test:443/a?b#c", `{"a":[1,"b",{"c":null}],"a":[[[[[[[[[true]]]]]]]]]}`)
	f.Add(`ws://[::1]:80\@example.test`, "\"\xff\"")
	f.Fuzz(func(t *testing.T, address, body string) {
		if shapeOf([]byte(body)) == "" {
			t.Errorf("%q has no shape", body)
		}
		if filter, err := parseOrigins([]string{address}); err == nil && !filter.allows(address) {
			t.Errorf("%q does not allow itself", address)
		}
		u, err := url.Parse(address)
		plain := err == nil && u.Scheme != "" && !strings.ContainsFunc(address, func(r rune) bool { return r == '%' || r == '\\' || r > '~' })
		if host := hostOf(address); plain && u.Host != "" && strings.Count(u.Host, ":") < 2 && host != "" && host != strings.ToLower(u.Hostname()) {
			t.Errorf("the host of %q is %q, not %q", address, u.Hostname(), host)
		}
	})
}
