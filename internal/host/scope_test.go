package host

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/host/config"
	"rea/internal/host/policy"
	"rea/internal/host/rpc"
)

// tree makes named/ and app.zip, which a scope holds, among files that it does not.
func tree(t *testing.T) *Scope {
	t.Chdir(t.TempDir())
	for _, name := range []string{"named/file", "named-too/file", "other/deep/file", "app.zip", "secret", "tool", "tool!/file"} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{"named/out": "../other/deep", "named/dangling": "../new", "in": "named/file", "named/out.zip": "../secret", "same.zip": "app.zip"} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	return NewScope("named", "app.zip", "tool")
}

func TestAScopeHoldsWhatWasNamedAndNothingThatOnlyLooksSo(t *testing.T) {
	scope := tree(t)
	here, _ := os.Getwd()
	for path, want := range map[string]bool{
		"named": true, "named/file": true, "named/new/file": true, "in": true, "other/../named/file": true,
		"app.zip!/lib/a.jar!/b": true, "file://" + here + "/app.zip": true,
		".": false, "/": false, "secret": false, "named-too/file": false, "named/../secret": false, "named/out/file": false,
		"named/out/../file": false, "named/none/../out/file": false, "named/dangling": false, "app.zip!/../secret": false,
		"named!/file": true, "same.zip!/a": true, "named!/out/file": false, "named/out!/file": false, "named/out.zip!/a": false, "named!/new": false,
		"tool!/file": false, "~/x": false, "file://" + here + "/secret": false, strings.Repeat("named/../", 2000) + "secret": false,
	} {
		if scope.Holds(path) != want {
			t.Errorf("Holds(%.60q) is not %v", path, want)
		}
	}
}

func echoing(names ...string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	for _, name := range names {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil
			})
	}
	return server
}

func openWith(t *testing.T, rules policy.Policy, extension Extension) *Host {
	t.Setenv("REA_HOME", t.TempDir())
	t.Setenv("REA_KEYRING", "off")
	c, err := config.Load("")
	if err != nil {
		t.Fatal(err)
	}
	h, err := Open(Options{Config: c, Rules: rules, Extensions: []Extension{extension}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { h.Close() })
	return h
}

func TestAPathOutsideTheScopeAsksWhateverTheRules(t *testing.T) {
	h := openWith(t, policy.Policy{{Verdict: policy.Allow, Pattern: "*"}}, Extension{Name: "x", New: func(*Session) *mcp.Server { return echoing("copy") }})
	var answer Answer
	var asked []Question
	client := Client{Scope: tree(t), BuiltIn: func() *mcp.Server { return echoing("open_binary", "inspect_analysis_view") }, Consent: func(_ context.Context, q Question) (Answer, error) {
		asked = append(asked, q)
		return answer, nil
	}}
	s := h.NewSession(client)
	defer s.Close()
	for _, c := range []struct {
		tool, arguments string
		answer          Answer
		asks            bool
	}{
		{"rea__open_binary", `{"path":"named/file","pattern":"/etc/passwd"}`, Answer{}, false},
		{"rea__open_binary", `{"path":"named/file","snapshot_path":"secret"}`, Answer{Remember: true}, true},
		{"rea__open_binary", `{"path":"secret"}`, Answer{Allow: true}, true},
		{"rea__open_binary", `{"path":"secret"}`, Answer{Allow: true, Remember: true}, true},
		{"rea__open_binary", `{"path":"secret"}`, Answer{}, false},
		{"rea__open_binary", `{"path":"other"}`, Answer{}, true},
		{"rea__open_binary", `{"path":"app.zip!/a","output_root":"named/new"}`, Answer{}, false},
		{"rea__open_binary", `{"path":"app.zip!/a","output_root":"app.zip!/new"}`, Answer{}, true},
		{"rea__open_binary", `{"path":"app.zip!/a","snapshot_path":"named!/file"}`, Answer{}, true},
		{"rea__inspect_analysis_view", `{"source":{"kind":"evidence-file","path":"other/a.json"}}`, Answer{}, true},
		{"rea__inspect_analysis_view", `{"view":{"selector":{"path":"/main.js"}}}`, Answer{}, false},
		{"copy", `{"from":"named/file","note":"some words"}`, Answer{}, false},
		{"copy", `{"from":["other/deep/file"]}`, Answer{}, true},
		{"copy", `{"to":{"fileName":"new"}}`, Answer{}, true},
		{"copy", `{"to":"/new"}`, Answer{}, true},
	} {
		answer, asked = c.answer, nil
		result, err := s.Call(t.Context(), c.tool, []byte(c.arguments))
		if err != nil || result.IsError != (c.asks && !c.answer.Allow) || (asked != nil) != c.asks || c.asks && !strings.Contains(asked[0].String(), "is outside") {
			t.Errorf("%s gave %s, %v, and asked %v", c.arguments, result.JSON, err, asked)
		}
	}
	client.Consent = nil
	alone := h.NewSession(client)
	defer alone.Close()
	if result, _ := alone.Call(t.Context(), "rea__open_binary", []byte(`{"path":"other"}`)); !result.IsError || !strings.Contains(string(result.JSON), "the user can name it") {
		t.Errorf("with no one to ask: %s", result.JSON)
	}
}

func TestWhatAnExtensionCallsSensitiveAsksUnlessAllowedByItsBareName(t *testing.T) {
	diary := Extension{Name: "rea-diary", Sensitive: []string{"rea_read", "rea_sum", "rea://diary/"}, New: func(*Session) *mcp.Server {
		server := echoing("rea_read")
		server.AddResource(&mcp.Resource{Name: "today", URI: "rea://diary/today"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "done"}}}, nil
		})
		server.AddPrompt(&mcp.Prompt{Name: "rea_sum"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{Description: "done"}, nil
		})
		return server
	}}
	requests := map[string]Request{
		"rea_read":          {Method: "tools/call", Name: "rea_read"},
		"rea_sum":           {Method: "prompts/get", Name: "rea_sum"},
		"rea://diary/today": {Method: "resources/read", Params: rpc.Object{}.AddText("uri", "rea://diary/today")},
		"an alias":          {Method: "resources/read", Params: rpc.Object{}.AddText("uri", "rea-host://rea-diary/rea://diary/today")},
	}
	for _, allowed := range []string{"rea", "rea_read", "rea_sum", "rea://diary/today", "rea-diary"} {
		h := openWith(t, policy.Policy{{Verdict: policy.Allow, Pattern: allowed}}, diary)
		s := h.NewSession(Client{BuiltIn: func() *mcp.Server { return echoing() }})
		for name, request := range requests {
			result, err := s.Handle(t.Context(), request)
			want := "needs consent"
			if allowed == name || allowed == "rea-diary" || name == "an alias" && allowed == "rea://diary/today" {
				want = "done"
			}
			if !strings.Contains(string(result.JSON), want) && (err == nil || !strings.Contains(err.Error(), want)) {
				t.Errorf("with %s allowed, %s gave %s, %v", allowed, name, result.JSON, err)
			}
		}
		s.Close()
	}
}

func TestAPrivateExtensionsArgumentsAreNeitherPathsNorRecorded(t *testing.T) {
	h := openWith(t, policy.Policy{{Verdict: policy.Deny, Pattern: "denied"}}, Extension{Name: "x", Private: true, New: func(*Session) *mcp.Server { return echoing("search", "denied") }})
	s := h.NewSession(Client{Scope: NewScope(), BuiltIn: func() *mcp.Server { return echoing() }})
	defer s.Close()
	for _, name := range []string{"search", "denied"} {
		if result, err := s.Call(t.Context(), name, []byte(`{"query":"/invoices/17"}`)); err != nil || result.IsError != (name == "denied") {
			t.Errorf("%s gave %s, %v", name, result.JSON, err)
		}
	}
	log, err := os.ReadFile(filepath.Join(h.audit.Dir, "current.jsonl"))
	if err != nil || !strings.Contains(string(log), `"search"`) || strings.Contains(string(log), "invoices") {
		t.Errorf("the audit log is %s, %v", log, err)
	}
}
