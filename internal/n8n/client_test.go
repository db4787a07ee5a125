package n8n

import "testing"

func TestPlainHTTPIsForLoopbackUnlessAllowed(t *testing.T) {
	for _, c := range []struct {
		url, allow string
		accepted   bool
	}{
		{"http://localhost:5678", "", true}, {"http://[::1]:5678", "", true}, {"https://n8n.example", "", true}, {"http://n8n.example", "1", true},
		{"http://n8n.example", "", false}, {"http://localhost.example", "", false}, {"localhost:5678", "", false},
	} {
		t.Setenv("REA_N8N_URL", c.url)
		t.Setenv("REA_N8N_ALLOW_HTTP", c.allow)
		if _, err := baseURL("REA_N8N_URL"); (err == nil) != c.accepted {
			t.Errorf("%v: %v", c, err)
		}
	}
}
