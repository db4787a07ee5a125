package wire

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"rea/internal/httpguard"
)

// FuzzRequest takes a request, in memory, through what every listener checks.
func FuzzRequest(f *testing.F) {
	const stateless = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"é","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`
	f.Add("localhost:80", "http://[::1]:3000", "bearer  token", "application/json, text/*;q=0.5", "=?base64?w6k=?=", stateless)
	f.Add("[::ffff:127.0.0.1]", "https://LOCALHOST:443/", "Bearer token", "*/*", "é", "["+stateless+"]")
	f.Add("localhost.example.test", "http://localhost@example.test", "Basic token", "", "", "{")
	guard := httpguard.New(httpguard.Policy{Hosts: httpguard.LoopbackHosts(), Token: "token"})
	f.Fuzz(func(t *testing.T, host, origin, authorization, accept, name, body string) {
		r := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(body))
		r.Host, r.Header = host, http.Header{
			"Origin": {origin}, "Authorization": {authorization}, "Accept": {accept}, "Content-Type": {"application/json"},
			VersionHeader: {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {name},
		}
		if guard.Check(httptest.NewRecorder(), r) == nil {
			u, err := url.Parse(strings.ToLower(origin))
			if err != nil || !strings.HasSuffix(authorization, " token") || u.Hostname() != "localhost" && u.Hostname() != "127.0.0.1" && !strings.Contains(u.Hostname(), ":") {
				t.Errorf("the guard let in %q with %q", origin, authorization)
			}
		}
		q, refusal := Read(new(bytes.Buffer), r, 1<<16)
		if refusal != nil || !q.Stateless() {
			return
		}
		if q.Address(q.CheckStateless(r.Header)) == nil && q.HasCalls() && !q.Calls("tools/call") {
			t.Errorf("%q passed for a tools/call", body)
		}
	})
}
