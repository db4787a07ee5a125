package host

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/host/config"
)

func open(t *testing.T, servers string, extensions ...Extension) *Host {
	t.Helper()
	home := t.TempDir()
	t.Setenv("REA_HOME", home)
	t.Setenv("REA_KEYRING", "off")
	path := filepath.Join(home, "host.json")
	if err := os.WriteFile(path, []byte(`{"mcpServers":{"rea":{"disabled":true},`+servers+`}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	h, err := Open(Options{Config: c, Extensions: extensions})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { h.Close() })
	return h
}

func TestSilentServersDelayOnlyTheFirstListAndByUnderFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, `"a":{"command":"a"},"b":{"command":"b"}`).NewSession(Client{})
		defer s.Close()
		for _, l := range s.links {
			l.dialing = &attempt{done: make(chan struct{})} // it never ends
		}
		for _, most := range []time.Duration{5 * time.Second, 0} {
			began := time.Now()
			_, err := s.Handle(t.Context(), Request{Method: "tools/list"})
			if waited := time.Since(began); err != nil || waited > most || waited < most/2 {
				t.Errorf("waited %v, want up to %v; error %v", waited, most, err)
			}
		}
	})
}

func TestAQuestionWithoutAnAnswerRefusesTheCall(t *testing.T) {
	h := open(t, "", Extension{Name: "notes", Sensitive: []string{"burn"}, New: func(*Session) *mcp.Server { return echoing("burn") }})
	h.patience /= 60_000
	s := h.NewSession(Client{Consent: func(ctx context.Context, _ Question) (Answer, error) {
		<-ctx.Done()
		return Answer{}, ctx.Err()
	}})
	defer s.Close()
	if result, err := s.Call(t.Context(), "burn", nil); err != nil || !strings.Contains(string(result.JSON), "no answer came within 10 minutes") {
		t.Errorf("%s, %v", result.JSON, err)
	}
}

func TestAnEmbedderAddsToolsAndAsksInItsOwnWay(t *testing.T) {
	h := open(t, "", Extension{Name: "notes", New: func(*Session) *mcp.Server {
		server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
		run := func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil, nil
		}
		mcp.AddTool(server, &mcp.Tool{Name: "read_note", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, run)
		mcp.AddTool(server, &mcp.Tool{Name: "burn_note"}, run)
		return server
	}})
	var asked []string
	s := h.NewSession(Client{Name: "embedder", Consent: func(_ context.Context, q Question) (Answer, error) {
		asked = append(asked, q.Tool)
		return Answer{}, nil
	}})
	defer s.Close()
	for _, c := range [][3]string{{"read_note", "", "done"}, {"burn_note", "{}", "the user refused"}, {"read_note", "{", "not valid JSON"}, {"read_note", "[]", "must be a JSON object"}} {
		if result, err := s.Call(t.Context(), c[0], []byte(c[1])); err != nil || !strings.Contains(string(result.JSON), c[2]) {
			t.Errorf("%s(%s) gave %s, %v", c[0], c[1], result.JSON, err)
		}
	}
	if tools, health := s.Tools(t.Context()), h.Health(); len(tools) != 2 || tools[0].Name != "burn_note" || health[0].State != Ready || strings.Join(asked, " ") != "burn_note" {
		t.Errorf("tools %s, health %v, asked %v", tools, health, asked)
	}
}

func TestASessionHasOnlyTheServersThatItUsesAndWorkOutlastsIt(t *testing.T) {
	offering := func(name string) Extension {
		return Extension{Name: name, New: func(*Session) *mcp.Server { return echoing(name + "_tool") }}
	}
	h := open(t, "", offering("one"), offering("two"))
	s := h.NewSession(Client{Uses: func(server string, extension bool) bool { return server == "two" && extension }})
	if tools := s.Tools(t.Context()); len(tools) != 1 || tools[0].Name != "two_tool" {
		t.Errorf("tools %s", tools)
	}
	ended := false
	h.Go(t.Context(), func(ctx context.Context) {
		<-ctx.Done()
		ended = true
	})
	s.Close()
	if h.Close(); !ended || h.Go(t.Context(), func(context.Context) {}) {
		t.Errorf("Close did not wait for the work (%v), or took more", ended)
	}
}
