package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/host"
	"rea/internal/host/config"
	"rea/internal/native/fixture"
	"rea/internal/session"
	"rea/test/modeltest"
)

// rig is a host with a data folder of its own. Each agent that it opens has a new analysis, as a new process would.
type rig struct {
	t       *testing.T
	host    *host.Host
	client  host.Client
	notices []string
	// calls counts those of the tool "count".
	calls atomic.Int32
}

// counting stands for the options of a host that has the tool "count".
func counting() host.Options { return host.Options{Extensions: []host.Extension{{Name: "counter"}}} }

func (r *rig) counter(*host.Session) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "counter"}, nil)
	schema := json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer"}}}`)
	server.AddTool(&mcp.Tool{Name: "count", InputSchema: schema, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			text := fmt.Sprintf("call %d with %s", r.calls.Add(1), request.Params.Arguments)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
		})
	return server
}

func sample(t *testing.T) string { return fixture.Build(t, fixture.ELFx64, fixture.Sample) }

func write(t *testing.T, path string, data []byte) {
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func answering(answer host.Answer, asked *int) func(context.Context, host.Question) (host.Answer, error) {
	return func(context.Context, host.Question) (host.Answer, error) {
		*asked++
		return answer, nil
	}
}

func newRig(t *testing.T, options ...host.Options) *rig {
	t.Setenv("REA_HOME", t.TempDir())
	t.Setenv("REA_KEYRING", "off")
	t.Setenv("REA_HOST_CONFIG", "")
	r, o := &rig{t: t}, append(options, host.Options{})[0]
	for i := range o.Extensions {
		o.Extensions[i].New = r.counter
	}
	var err error
	if o.Config, err = config.Load(""); err != nil {
		t.Fatal(err)
	}
	if r.host, err = host.Open(o); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.host.Close() })
	return r
}

func (r *rig) options(server *modeltest.Server, o Options) Options {
	r.t.Helper()
	o.Model, o.Analysis = cmp.Or(o.Model, server.Client(r.t)), session.New()
	var err error
	if o.Host, err = Connect(r.host, r.client, o.Analysis); err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() {
		o.Host.Close()
		o.Analysis.Close()
	})
	if o.OnEvent == nil {
		o.OnEvent = func(e Event) {
			if e.Kind == Notice {
				r.notices = append(r.notices, e.Text)
			}
		}
	}
	return o
}

func (r *rig) open(server *modeltest.Server, o Options) *Agent {
	r.t.Helper()
	a, err := Open(r.t.Context(), r.options(server, o))
	if err != nil {
		r.t.Fatal(err)
	}
	return a
}

func (r *rig) ask(server *modeltest.Server, o Options, paths ...string) *Answer {
	r.t.Helper()
	answer, err := r.open(server, o).Ask(r.t.Context(), "What does it do?", paths...)
	if err != nil {
		r.t.Fatal(err)
	}
	return answer
}

// after is a step that first checks what the model was last told.
func after(t *testing.T, told string, step modeltest.Step) modeltest.Step {
	return func(r modeltest.Request) modeltest.Reply {
		if !strings.Contains(r.Last(), told) {
			t.Errorf("the model was not told %q, but: %.1500s", told, r.Last())
		}
		return step(r)
	}
}
