//go:build live

package live_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/model"
	"rea/internal/native/fixture"
	"rea/internal/testenv"
)

const (
	llamaKey     = "live-llama-key-0123456789"
	llamaContext = 49152 // of tokens that are single bytes
)

// startLlama runs the real llama-server on a model that says call, or after a result, answer.
func startLlama(t *testing.T, call, answer string) (url, log string) {
	program, port := filepath.Join(conda(t, "llama.cpp"), "bin", "llama-server"), freePort(t)
	url, log = "http://127.0.0.1:"+port, filepath.Join(t.TempDir(), "llama.log")
	serve(t, exec.Command(program, "--model", writeModel(t, call, answer), "--host", "127.0.0.1", "--port", port, "--api-key", llamaKey,
		"--jinja", "--ctx-size", strconv.Itoa(llamaContext), "--parallel", "1", "--threads", "1", "--n-predict", "8", "--offline", "--cache-ram", "0", "--log-file", log), url+"/health")
	return url, log
}

func reaWith(t *testing.T, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), testenv.Rea(t), args...)
	cmd.Env = slices.Concat(os.Environ(), []string{"REA_HOME=" + t.TempDir(), "REA_KEYRING=off", "REA_HOST_CONFIG=", "REA_MODEL=", "REA_MODEL_CONTEXT="}, env)
	return cmd
}

// hostTools returns what `rea host` offers: the built-in tools, and those of pods, workflows and the Command Room.
func hostTools(t *testing.T) (tools []model.Tool) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "live"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: reaWith(t, nil, "host")}, nil)
	must(t, err)
	defer session.Close()
	for tool, err := range session.Tools(t.Context(), nil) {
		must(t, err)
		schema, err := json.Marshal(tool.InputSchema)
		must(t, err)
		tools = append(tools, model.Tool{Name: strings.TrimPrefix(tool.Name, "rea__"), Description: tool.Description, Parameters: schema})
	}
	for _, name := range []string{"open_binary", "rea_run_pod", "rea_trigger_workflow", "rea_search_command_room"} {
		if !slices.ContainsFunc(tools, func(tool model.Tool) bool { return tool.Name == name }) {
			t.Errorf("the host does not offer %s", name)
		}
	}
	return tools
}

// grammarCheck sends tools to llama-server, and fails unless it has built a grammar from them.
type grammarCheck struct {
	t      *testing.T
	client *model.Client
	log    string
	read   int // how much of the log has been
}

func (g *grammarCheck) complete(text string, tools ...model.Tool) (*model.Reply, error) {
	return g.client.Complete(g.t.Context(), model.Request{Messages: []model.Message{{Role: model.User, Text: text}}, Tools: tools})
}

// send also reads the log, since the server answers as usual when it cannot parse the grammar that it has written.
func (g *grammarCheck) send(tools ...model.Tool) error {
	reply, err := g.complete("Hi.", tools...)
	if err != nil {
		return err
	} else if reply.Text != "Hello." || reply.Cut != "" || reply.PromptTokens == 0 {
		g.t.Errorf("the reply is %+v", reply)
	}
	// The log is written in the background. A request that is too long marks how far it must have got.
	_, err = g.complete(strings.Repeat("x", llamaContext))
	if overflow, ok := errors.AsType[*model.Overflow](err); !ok || overflow.Context != llamaContext || overflow.PromptTokens < llamaContext {
		g.t.Fatalf("past the context, the error is %+v", err)
	}
	const mark = "exceeds the available context"
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		log, err := os.ReadFile(g.log)
		must(g.t, err)
		if news, _, found := strings.Cut(string(log[g.read:]), mark); found {
			if g.read += len(news) + len(mark); strings.Contains(news, "failed to parse grammar") {
				return errors.New("the server could not parse its grammar")
			}
			return nil
		}
	}
	return errors.New("the server's log does not say that it refused a request")
}

func TestLlamaServerBuildsAGrammarFromEveryToolSchema(t *testing.T) {
	url, log := startLlama(t, "Hello.", "Done.")
	client, err := model.New(model.Settings{URL: url, Key: llamaKey})
	must(t, err)
	g := &grammarCheck{t: t, client: client, log: log}
	// Other servers' tools have such schemas. They also show that the check can fail.
	refused := 0
	for _, argument := range []string{
		`{"type":"string","pattern":"unanchored"}`, `{"type":"array","items":true}`, `{"type":"widget"}`, `{"$ref":"#/$defs/missing"}`,
		`{"type":"string","pattern":"^(?=a)\\w+$"}`, `{"type":"string","maxLength":100000}`, `{"type":"array","items":{"type":"string"},"maxItems":100000}`,
	} {
		tool := model.Tool{Name: "odd", Parameters: []byte(`{"type":"object","properties":{"a":` + argument + `},"required":["a"]}`)}
		if err := g.send(tool); err != nil {
			refused++
			t.Logf("as it is, %s: %v", argument, err)
		}
		tool.Parameters = model.Schema(tool.Parameters, model.Full)
		if err := g.send(tool); err != nil {
			t.Errorf("translated, %s: %v", argument, err)
		}
	}
	if refused == 0 {
		t.Fatal("the server took every schema, so it builds no grammar")
	}
	tools := hostTools(t)
	for _, tool := range tools {
		if err := g.send(tool); err != nil {
			t.Errorf("%s, as other MCP clients would send it: %v", tool.Name, err)
		}
	}
	for _, detail := range []model.Detail{model.Full, model.Brief, model.Bare, model.Flat} {
		for group := range slices.Chunk(slices.Clone(tools), 4) {
			for i := range group {
				group[i].Parameters = model.Schema(group[i].Parameters, detail)
			}
			if err := g.send(group...); err != nil {
				t.Errorf("%s and the three after it, at detail %d: %v", group[0].Name, detail, err)
			}
		}
	}
	t.Logf("%d tools were sent", len(tools))
}

func TestAskRunsTheCallThatLlamaServerParses(t *testing.T) {
	const arguments = `{"pattern": "main"}`
	program := fixture.Build(t, fixture.ELFx64, fixture.Sample)
	// An id depends only on what the record says, so the model can be given it beforehand.
	var record struct {
		ID string `json:"evidence_id"`
	}
	out, err := reaWith(t, nil, "call", "search_procedures", arguments, "--target", program).Output()
	must(t, errors.Join(err, json.Unmarshal(out, &record)))
	answer := "It has a main [" + record.ID + "]."
	url, _ := startLlama(t, "<tool_call>\n{\"name\": \"search_procedures\", \"arguments\": "+arguments+"}\n</tool_call>", answer)

	var steps bytes.Buffer
	ask := reaWith(t, []string{"REA_MODEL_URL=" + url, "REA_MODEL_KEY=" + llamaKey}, "ask", "--max-turns", "4", "Does it have a main?", program)
	ask.Stderr = &steps
	out, err = ask.Output()
	if t.Logf("the steps:\n%s", &steps); err != nil || string(out) != answer+"\n" {
		t.Errorf("the answer is %q, with %v", out, err)
	}
	for _, want := range []string{"tiny.gguf", "a context of " + strconv.Itoa(llamaContext) + " tokens\n", `search_procedures {"pattern":"main"}`, record.ID} {
		if !strings.Contains(steps.String(), want) {
			t.Errorf("the steps lack %q", want)
		}
	}
	out, err = reaWith(t, []string{"REA_MODEL_URL=" + url, "REA_MODEL_KEY=wrong-key"}, "ask", "Does it have a main?").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "REA_MODEL_KEY") {
		t.Errorf("with a wrong key: %s", out)
	}
}
