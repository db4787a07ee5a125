// Package hosttest uses the built rea as a person and their MCP client do, in a home of their own.
package hosttest

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/testenv"
	"rea/test/mcptest"
)

// Patience is far more than anything takes, even on a loaded machine.
const Patience = 3 * time.Minute

// Object is JSON that a test writes.
type Object = map[string]any

// User has a home folder, in which commands run, and no keyring.
type User struct {
	*testing.T
	Home string
	Env  []string
	// Era is the protocol version that the user's clients speak.
	Era string
}

// NewUser returns one with these further variables.
func NewUser(t *testing.T, env ...string) *User {
	home := t.TempDir()
	return &User{t, home, append([]string{
		"HOME=" + home, "REA_HOME=" + filepath.Join(home, "data"), "REA_KEYRING=off", "PATH=" + os.Getenv("PATH"),
		"GORACE=" + os.Getenv("GORACE"), // says where .ci/race looks for reports
	}, env...), "2025-11-25"}
}

// Must ends the test on an error.
func (u *User) Must(err error) {
	if u.Helper(); err != nil {
		u.Fatal(err)
	}
}

// Write saves a file in the home folder, and returns its path.
func (u *User) Write(name, content string) string {
	path := filepath.Join(u.Home, name)
	u.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	u.Must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Command returns a command of rea that ends with the test.
func (u *User) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.Context(), testenv.Rea(u), args...)
	cmd.Env, cmd.Dir = u.Env, u.Home
	return cmd
}

// Finish runs a command that must exit with status.
func (u *User) Finish(status int, cmd *exec.Cmd) (stdout, stderr string) {
	u.Helper()
	var out, log bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &log
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		u.Fatalf("%s: %v, want status %d\n%s%s", cmd.Args[1:], err, status, &out, &log)
	}
	return out.String(), log.String()
}

// Rea runs a command that must exit with status, and returns all that it printed.
func (u *User) Rea(status int, args ...string) string {
	u.Helper()
	stdout, stderr := u.Finish(status, u.Command(args...))
	return stdout + stderr
}

// JSON runs a command with --json.
func JSON[T any](u *User, status int, args ...string) (value T) {
	u.Helper()
	stdout, _ := u.Finish(status, u.Command(append(args, "--json")...))
	u.Must(json.Unmarshal([]byte(stdout), &value))
	return value
}

// Contains checks that got has each part.
func (u *User) Contains(got string, want ...string) {
	u.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			u.Errorf("want %q in:\n%.3000s", part, got)
		}
	}
}

// Lacks checks that got has none of the parts.
func (u *User) Lacks(got string, unwanted ...string) {
	u.Helper()
	for _, part := range unwanted {
		if strings.Contains(got, part) {
			u.Errorf("do not want %q in:\n%.3000s", part, got)
		}
	}
}

// Eventually waits for something to happen.
func (u *User) Eventually(what string, happened func() bool) {
	u.Helper()
	for deadline := time.Now().Add(Patience); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("never happened: %s", what)
		}
	}
}

// Client is the Go SDK's, connected to `rea host`.
type Client struct {
	*mcp.ClientSession
	Process *os.Process
	u       *User
}

// Host starts `rea host`. agree answers its questions; with nil, the client cannot be asked.
func (u *User) Host(agree func(question string) bool, flags ...string) *Client {
	u.Helper()
	options := new(mcp.ClientOptions)
	if agree != nil {
		options.ElicitationHandler = func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			if agree(r.Params.Message) {
				return &mcp.ElicitResult{Action: "accept", Content: Object{}}, nil
			}
			return &mcp.ElicitResult{Action: "decline"}, nil
		}
	}
	cmd := exec.Command(testenv.Rea(u), append([]string{"host"}, flags...)...)
	cmd.Env, cmd.Dir = u.Env, u.Home
	session, err := mcp.NewClient(&mcp.Implementation{Name: "tester", Version: "1"}, options).
		Connect(u.Context(), &mcp.CommandTransport{Command: cmd, TerminateDuration: Patience}, &mcp.ClientSessionOptions{ProtocolVersion: u.Era})
	u.Must(err)
	u.Cleanup(func() { session.Close() })
	return &Client{session, cmd.Process, u}
}

func (c *Client) call(name string, arguments any, fails bool) string {
	c.u.Helper()
	result, err := c.CallTool(c.u.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
	c.u.Must(err)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != fails {
		c.u.Fatalf("%s gave %s", name, text)
	}
	return text
}

// Fail calls a tool that must fail, and returns what it said.
func (c *Client) Fail(name string, arguments any) string {
	c.u.Helper()
	return c.call(name, arguments, true)
}

// Call calls a tool that must succeed, and checks the result against the tool's schema.
func Call[T any](c *Client, name string, arguments any) (value T) {
	c.u.Helper()
	text := []byte(c.call(name, arguments, false))
	for tool, err := range c.Tools(c.u.Context(), nil) {
		if c.u.Must(err); tool.Name == name && tool.OutputSchema != nil {
			c.u.Must(mcptest.Validate(tool.OutputSchema, text))
		}
	}
	c.u.Must(json.Unmarshal(text, &value))
	return value
}

// Read reads a JSON resource.
func Read[T any](c *Client, uri string) (value T) {
	c.u.Helper()
	result, err := c.ReadResource(c.u.Context(), &mcp.ReadResourceParams{URI: uri})
	c.u.Must(err)
	c.u.Must(json.Unmarshal([]byte(result.Contents[0].Text), &value))
	return value
}
