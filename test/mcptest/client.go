// Package mcptest drives the built binary through the official Go client. It
// holds every reply to the contract: the same JSON as text and as structure,
// valid under the advertised schema, and Evidence whose id verifies.
package mcptest

import (
	"bytes"
	"context"
	stdjson "encoding/json"
	"os"
	"os/exec"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/evidence"
	"rea/internal/testenv"
	"rea/internal/tool"
)

// Args are a call's arguments, written as a client would send them.
type Args map[string]any

// Client is a connection to `rea mcp`.
type Client struct {
	*mcp.ClientSession
	Cmd   *exec.Cmd
	Tools map[string]*mcp.Tool
	t     testing.TB
}

// Start runs `rea mcp` with a data folder of its own. env adds to, or overrides, its environment.
func Start(t testing.TB, env ...string) *Client { return StartWith(t, nil, env...) }

// StartWith is Start with options for the client.
func StartWith(t testing.TB, options *mcp.ClientOptions, env ...string) *Client {
	t.Helper()
	return start(t, exec.Command(testenv.Rea(t), "mcp"), options, env)
}

// StartCapped is Start under caps on memory, time or the size of files.
func StartCapped(t testing.TB, caps testenv.Caps, env ...string) *Client {
	t.Helper()
	return start(t, caps.Command(context.Background(), testenv.Rea(t), "mcp"), nil, env)
}

func start(t testing.TB, cmd *exec.Cmd, options *mcp.ClientOptions, env []string) *Client {
	t.Helper()
	cmd.Env = append(append(os.Environ(), "REA_HOME="+t.TempDir()), env...)
	cmd.Stderr = os.Stderr
	c := Connect(t, options, &mcp.CommandTransport{Command: cmd})
	c.Cmd = cmd
	return c
}

// Connect joins a server by any transport.
func Connect(t testing.TB, options *mcp.ClientOptions, transport mcp.Transport) *Client {
	t.Helper()
	c := &Client{t: t, Tools: map[string]*mcp.Tool{}}
	var err error
	c.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options).Connect(t.Context(), transport, nil)
	c.must(err)
	t.Cleanup(func() { c.Close() })
	for listed, err := range c.ClientSession.Tools(t.Context(), nil) {
		c.must(err)
		c.Tools[listed.Name] = listed
	}
	return c
}

func (c *Client) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// Reply is a successful answer.
type Reply struct {
	JSON jsontext.Value
	// Value is what is inside the envelope.
	Value jsontext.Value
	// Record is nil for a tool that makes no Evidence.
	Record  *evidence.Record
	Content []mcp.Content
}

// Ref refers to the reply's Evidence.
func (r *Reply) Ref() evidence.Reference { return evidence.Retained(r.Record.ID) }

func (c *Client) send(name string, arguments any) (*mcp.CallToolResult, jsontext.Value) {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
	c.must(err)
	return result, jsontext.Value(result.Content[0].(*mcp.TextContent).Text)
}

// Call runs a tool that must succeed.
func (c *Client) Call(name string, arguments any) *Reply {
	c.t.Helper()
	result, text := c.send(name, arguments)
	if result.IsError {
		c.t.Fatalf("%s failed: %.2000s", name, text)
	}
	structured, err := stdjson.Marshal(result.StructuredContent)
	c.must(err)
	c.must((*jsontext.Value)(&structured).Canonicalize())
	if canonical, err := evidence.Canonical(text); err != nil || !bytes.Equal(canonical, structured) {
		c.t.Fatalf("%s: the text and the structured content differ", name)
	}
	if advertised := c.Tools[name].OutputSchema; advertised != nil {
		if err := Validate(advertised, structured); err != nil {
			c.t.Fatalf("%s does not match its output schema: %.2000v", name, err)
		}
	}
	reply, members := &Reply{JSON: text, Value: text, Content: result.Content}, tool.Members(text)
	if members.Get("normalized_result") != nil {
		reply.Record, err = evidence.Parse(text)
		c.must(err)
		reply.Value = reply.Record.Result
	} else if len(members) == 1 && members[0].Name == "result" {
		reply.Value = members[0].Value
	}
	return reply
}

// Get runs a tool that must succeed, and decodes its value.
func Get[T any](c *Client, name string, arguments any) (value T) {
	c.t.Helper()
	c.must(json.Unmarshal(c.Call(name, arguments).Value, &value))
	return value
}

// Failure is a tool's error.
type Failure struct {
	Code        tool.Code        `json:"code"`
	Category    string           `json:"category"`
	Message     string           `json:"message"`
	Retryable   bool             `json:"retryable"`
	Remediation tool.Remediation `json:"remediation"`
	Details     jsontext.Value   `json:"details"`
}

// Fail runs a tool that must fail with code, a message and a remedy.
func (c *Client) Fail(code tool.Code, name string, arguments any) *Failure {
	c.t.Helper()
	result, text := c.send(name, arguments)
	if !result.IsError || result.StructuredContent != nil {
		c.t.Fatalf("%s %v should fail with %s, and gave %.500s", name, arguments, code, text)
	}
	failure := new(Failure)
	c.must(json.Unmarshal(tool.Members(text).Get("error"), failure))
	if failure.Code != code || failure.Message == "" || failure.Remediation.Action == "" {
		c.t.Fatalf("%s %v should fail with %s and a remedy, and gave %.2000s", name, arguments, code, text)
	}
	return failure
}

// Validate checks JSON against a schema, with a validator that is not ours.
func Validate(schema any, text []byte) error {
	var value any
	if err := stdjson.Unmarshal(text, &value); err != nil {
		return err
	}
	data, err := stdjson.Marshal(schema)
	if err != nil {
		return err
	}
	var parsed jsonschema.Schema
	if err := stdjson.Unmarshal(data, &parsed); err != nil {
		return err
	}
	resolved, err := parsed.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		return err
	}
	return resolved.Validate(value)
}
