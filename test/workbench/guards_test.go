package workbench_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"rea/internal/testenv"
	"rea/test/workbench/rig"
)

const (
	get, post  = http.MethodGet, http.MethodPost
	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
)

func TestEveryRouteChecksTheTokenTheHostAndTheOrigin(t *testing.T) {
	t.Parallel()
	s := rig.Serve(t)
	if !regexp.MustCompile(`^http://127\.0\.0\.1:\d+/\?token=\w{32,}$`).MatchString(s.URL) {
		t.Fatalf("the first line is %q", s.URL)
	}
	a := apiOf(t, s)
	for _, route := range []string{
		"POST /mcp", "GET /api/events", "GET /api/state", "POST /api/tools/binary_session", "GET /api/tools", "GET /api/resource", "GET /api/servers", "POST /api/consents/x",
		"GET /api/evidence", "GET /api/evidence/x", "GET /api/bundle", "GET /api/file", "POST /api/diff", "GET /api/room", "GET /api/chat", "POST /api/chat", "GET /api/none",
	} {
		method, path, _ := strings.Cut(route, " ")
		a.expect(401, "", method, path, "", "Authorization", "")
		a.expect(401, "", method, path, "", "Authorization", "Bearer "+a.token[1:])
		a.expect(401, "", method, path+"?token=wrong", "", "Authorization", "")
		a.expect(403, "Host", method, path, "", "Host", "rebound.example")
		for _, origin := range []string{"http://other.example", "null", "http://127.0.0.1:1"} {
			a.expect(403, "Origin", method, path, "", "Origin", origin)
		}
	}
	a.expect(403, "Host", get, "/", "", "Host", "rebound.example")
	a.expect(200, `"open":false`, post, "/api/tools/binary_session", "", "Origin", a.base)
	a.expect(401, "", post, "/api/tools/binary_session?token="+a.token, "", "Authorization", "")
	accept := "application/json, text/event-stream"
	a.expect(200, `"serverInfo"`, post, "/mcp", initialize, "Accept", accept)
	a.expect(200, `"serverInfo"`, post, "/mcp?token="+a.token, initialize, "Accept", accept, "Authorization", "")

	page := a.expect(200, "<script", get, "/", "", "Authorization", "")
	policy := page.header.Get("Content-Security-Policy")
	for _, rule := range []string{"default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "require-trusted-types-for 'script'"} {
		if !strings.Contains(policy, rule) || strings.Contains(policy, "unsafe") {
			t.Errorf("the policy %q should have %q, and nothing unsafe", policy, rule)
		}
	}
	if strings.Contains(page.body, a.token) || page.header.Get("Referrer-Policy") != "no-referrer" || page.header.Get("X-Content-Type-Options") != "nosniff" {
		t.Errorf("the page gives its token away, or lacks a header: %v", page.header)
	}
	a.expect(404, "", get, "/../front.go", "")
	a.expect(404, "", get, "/lib/", "")

	if table, err := os.ReadFile("/proc/net/tcp"); err == nil {
		port, _ := strconv.Atoi(a.base[strings.LastIndexByte(a.base, ':')+1:])
		if listening := fmt.Sprintf("0100007F:%04X 00000000:0000 0A", port); !strings.Contains(string(table), listening) {
			t.Error("it is not bound to 127.0.0.1 alone")
		}
	}
}

func TestToolsAnswerAndFailOverTheAPI(t *testing.T) {
	t.Parallel()
	a := apiOf(t, rig.Serve(t, hello(t)))
	a.expect(200, "hello", post, "/api/tools/list_strings?retain=false", "{}")
	a.expect(200, `{"records":[]}`, get, "/api/evidence", "")
	id := decode[struct {
		ID string `json:"evidence_id"`
	}](t, a.expect(200, "puts", post, "/api/tools/procedure_pseudo_code", `{"procedure":"greet"}`).body).ID
	a.expect(200, `"by":"page"`, get, "/api/evidence", "")
	a.expect(200, "puts", get, "/api/evidence/"+id[:15], "")
	bundle := write(t, filepath.Join(t.TempDir(), "bundle.json"), a.expect(200, id, get, "/api/bundle", "").body)
	runRea(t, t.TempDir(), "inspect-evidence-bundle", bundle)

	a.expect(404, "no tool called", post, "/api/tools/decompile_it", "{}")
	a.expect(404, "no tool called", post, "/api/tools/rea_nothing", "{}")
	a.expect(400, "cannot be read", post, "/api/tools/xrefs", `{"address":`)
	a.expect(400, "invalid_request", post, "/api/tools/xrefs", `{"place":"main"}`)
	a.expect(413, "", post, "/api/tools/xrefs", `{"address":"`+strings.Repeat("a", 4<<20)+`"}`, "Expect", "100-continue")
	a.expect(422, "target_unavailable", post, "/api/tools/open_binary", `{"path":"no such file"}`)
	a.expect(404, "not retained", get, "/api/evidence/ev_0000", "")
	a.expect(400, "question is empty", post, "/api/chat", `{"question":" "}`)
	a.expect(404, "", post, "/api/chat", `{"conversation":"none"}`)
	a.expect(200, `"name":"hello"`, get, "/api/state", "")
}

func TestUIRefusesWhatItCannotServe(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	for want, args := range map[string][]string{
		"no such file":   {filepath.Join(t.TempDir(), "missing")},
		"another --port": {"--port", strconv.Itoa(taken.Addr().(*net.TCPAddr).Port)},
		"--port":         {"--port", "70000"},
	} {
		cmd := exec.CommandContext(t.Context(), testenv.Rea(t), append([]string{"ui", "--no-open"}, args...)...)
		cmd.Env = append(os.Environ(), "REA_HOME="+t.TempDir())
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) || strings.Contains(string(out), "token") {
			t.Errorf("%q: %v: %s", args, err, out)
		}
	}
}
