//go:build linux

package http_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/testenv"
)

// bearer adds the token, for clients that have no option to.
type bearer struct{ http.Transport }

func (b *bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+token)
	return b.Transport.RoundTrip(r)
}

func connect(t *testing.T, d *daemon, version string, options *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	transport := &mcp.StreamableClientTransport{Endpoint: d.url, HTTPClient: &http.Client{Transport: new(bearer)}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options).
		Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return session
}

func callTool(t *testing.T, session *mcp.ClientSession, name string, arguments map[string]any) string {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
	if err != nil || result.IsError {
		t.Fatalf("%s: %s %v", name, must(json.Marshal(result)), err)
	}
	return string(must(json.Marshal(result)))
}

// A string that every build of ls holds, and the pattern that finds it.
const pattern, found = "QUOTING_ST", "QUOTING_STYLE"

func TestGoClientAnalysesABinary(t *testing.T) {
	bothDoors(t, func(t *testing.T, d *daemon) {
		for _, version := range []string{"2025-11-25", "2026-07-28"} {
			session := connect(t, d, version, nil)
			if got := session.InitializeResult().ProtocolVersion; got != version {
				t.Fatalf("negotiated %s, want %s", got, version)
			}
			callTool(t, session, "open_binary", map[string]any{"path": target(t)})
			overview := callTool(t, session, "binary_overview", map[string]any{})
			matches := callTool(t, session, "search_strings", map[string]any{"pattern": pattern})
			if !strings.Contains(overview, "procedure_count") || !strings.Contains(matches, found) {
				t.Errorf("%s: %.500s\n%.500s", version, overview, matches)
			}
			callTool(t, session, "close_binary", map[string]any{})
		}
	})
}

func TestTypeScriptClientAnalysesABinary(t *testing.T) {
	bothDoors(t, func(t *testing.T, d *daemon) {
		sdk := testenv.NPM(t, "client", "@modelcontextprotocol/client/dist/index.mjs")
		out := string(testenv.Run(t, "node", "testdata/analyse.mjs", sdk, d.url, token, target(t), pattern))
		lines := strings.Split(out, "\n")
		for i, version := range []string{"2025-11-25", "2026-07-28"} {
			if !strings.HasPrefix(lines[i], version) || !strings.Contains(lines[i], "procedure_count") || !strings.Contains(lines[i], found) {
				t.Errorf("%s: %.800s", version, lines[i])
			}
		}
	})
}

func TestPublishedNodeServer(t *testing.T) {
	t.Parallel()
	server := testenv.NPM(t, "http", "@modelcontextprotocol/server-everything/dist/index.js")
	d := bridgeTo(t, []string{"sh", "-c", `"$0" "$1" stdio; exit`, testenv.Program(t, "node"), server}, "MAX_SESSIONS=1")
	// The client probes for the newer era, and falls back within the one slot.
	if got := callTool(t, connect(t, d, "", nil), "echo", map[string]any{"message": "日本語"}); !strings.Contains(got, "Echo: 日本語") {
		t.Error(got)
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	suite := testenv.NPM(t, "http", "@modelcontextprotocol/conformance")
	server := filepath.Join(t.TempDir(), "everything-server")
	testenv.Run(t, "go", "build", "-o", server, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
	for revision, want := range map[string]int{"2025-11-25": 30, "2026-07-28": 37} {
		t.Run(revision, func(t *testing.T) {
			d := bridgeTo(t, []string{server}, "MAX_SESSIONS=64")
			// The suite cannot send a token. This proxy adds it and keeps the Host header.
			proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(d.at(""))))
			proxy.Transport = new(bearer)
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				// Else a quick reply closes the body under the proxy's last read of it.
				r.Body = io.NopCloser(bytes.NewReader(must(io.ReadAll(r.Body))))
				proxy.ServeHTTP(w, r)
			}))
			defer front.Close()
			output, err := exec.CommandContext(t.Context(), testenv.Program(t, "node"), "--import", "./testdata/older-node.mjs",
				filepath.Join(suite, "dist", "index.js"), "server", "--url", front.URL+"/mcp", "--requirements", revision).CombinedOutput()
			out := string(output)
			passed := 0
			for _, scenario := range requiredScenarios(suite, revision) {
				if regexp.MustCompile(fmt.Sprintf(`(?m)^✓ %s: [1-9]\d* passed, 0 failed`, scenario)).MatchString(out) {
					passed++
				}
			}
			if t.Logf("%d of %d", passed, want); passed != want || err != nil {
				t.Error(err, out[max(0, len(out)-6000):])
			}
		})
	}
}

func requiredScenarios(suite, revision string) []string {
	list := string(must(os.ReadFile(filepath.Join(suite, "requirements", revision+".yaml"))))
	_, list, _ = strings.Cut(list, "\nserver:")
	list, _, _ = strings.Cut(list, "\nclient:")
	return strings.Fields(strings.ReplaceAll(list, " - ", " "))
}
