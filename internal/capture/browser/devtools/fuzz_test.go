package devtools

import (
	"net/netip"
	"testing"
)

// FuzzEndpoint only parses: whatever is accepted must name this machine.
func FuzzEndpoint(f *testing.F) {
	for _, seed := range []string{"localhost:9222", "ws://[::1]:1/devtools/browser/a%20b", "http://127.0.0.1:80@example.test:1", "[::1%25z]:2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, endpoint string) {
		addresses, _, _ := parseEndpoint(endpoint)
		for _, text := range addresses {
			if address, err := netip.ParseAddrPort(text); err != nil || !address.Addr().IsLoopback() {
				t.Errorf("%q leads to %q", endpoint, text)
			}
		}
	})
}
