//go:build linux

// Package host_test drives the built `rea host` with real clients. Each test has
// a home of its own, and no keyring unless it starts one.
package host_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/proc"
	"rea/internal/testenv"
)

const (
	sessionEra, statelessEra = "2025-11-25", "2026-07-28"
	token                    = "a-bearer-token-for-these-tests-only"
	// patience is far more than anything takes, even on a loaded machine.
	patience = 90 * time.Second
)

// object is JSON that a test writes or reads.
type object = map[string]any

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "puppet" {
		runPuppet(os.Args[2])
		return
	}
	os.Exit(m.Run())
}

// text is a buffer that a process writes while a test reads.
type text struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *text) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *text) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

// user is someone with a home folder and rea on the PATH.
type user struct {
	*testing.T
	home string
	env  []string
	log  text // of every host that was started
}

func newUser(t *testing.T) *user {
	t.Parallel()
	u := &user{T: t, home: t.TempDir()}
	u.env = []string{
		"HOME=" + u.home, "REA_HOME=" + u.path("data"), "REA_KEYRING=off", "REA_HOST_TOKEN=" + token,
		"PATH=" + filepath.Dir(testenv.Rea(t)) + ":" + os.Getenv("PATH"),
		"GORACE=" + os.Getenv("GORACE"), // says where .ci/race looks for reports
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("log:\n%s", &u.log)
		}
	})
	return u
}

func (u *user) path(name string) string { return filepath.Join(u.home, name) }

func (u *user) must(err error) {
	if u.Helper(); err != nil {
		u.Fatal(err)
	}
}

func (u *user) write(name, content string) string {
	u.must(os.MkdirAll(filepath.Dir(u.path(name)), 0o700))
	u.must(os.WriteFile(u.path(name), []byte(content), 0o600))
	return u.path(name)
}

func (u *user) read(name string) string {
	content, _ := os.ReadFile(u.path(name)) // what is not there is empty
	return string(content)
}

// configure writes the configuration. The built-in server is off unless servers has an entry for it.
func (u *user) configure(servers object, more ...any) {
	if servers["rea"] == nil {
		servers["rea"] = object{"disabled": true}
	}
	whole := object{"mcpServers": servers}
	for i := 0; i < len(more); i += 2 {
		whole[more[i].(string)] = more[i+1]
	}
	u.write("data/host.json", encode(whole))
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// puppet returns the entry of a stand-in server, which notes what it does in the file NAME.events.
func (u *user) puppet(name, mode string, env ...string) object {
	self, err := os.Executable()
	u.must(err)
	variables := object{"EVENTS": u.path(name + ".events")}
	for i := 0; i < len(env); i += 2 {
		variables[env[i]] = env[i+1]
	}
	return object{"command": self, "args": []string{"puppet", mode}, "env": variables}
}

func (u *user) events(name, event string) int {
	return strings.Count(u.read(name+".events"), event+"\n")
}

func (u *user) command(args ...string) *exec.Cmd {
	cmd := exec.Command(testenv.Rea(u), args...)
	cmd.Env, cmd.Dir = u.env, u.home
	return cmd
}

// rea runs a command that must exit with status, and returns all that it printed.
func (u *user) rea(status int, input string, args ...string) string {
	u.Helper()
	cmd := u.command(args...)
	cmd.Stdin = strings.NewReader(input)
	out, _ := cmd.CombinedOutput() // the status is checked
	if cmd.ProcessState.ExitCode() != status {
		u.Fatalf("rea %s: %v, want status %d\n%s", args, cmd.ProcessState, status, out)
	}
	return string(out)
}

func (u *user) contains(got string, want ...string) {
	u.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			u.Errorf("want %q in:\n%.3000s", part, got)
		}
	}
}

func (u *user) lacks(got string, unwanted ...string) {
	u.Helper()
	for _, part := range unwanted {
		if strings.Contains(got, part) {
			u.Errorf("do not want %q in:\n%.3000s", part, got)
		}
	}
}

func (u *user) eventually(what string, happened func() bool) {
	u.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("never happened: %s", what)
		}
	}
}

// start runs a command until the test ends, and returns the first match of a pattern in its output.
func (u *user) start(cmd *exec.Cmd, pattern string) (*proc.Process, string) {
	u.Helper()
	var own text
	cmd.Stdout = io.MultiWriter(&own, &u.log)
	cmd.Stderr = cmd.Stdout
	p, err := proc.Start(cmd)
	u.must(err)
	u.Cleanup(func() { p.Stop(patience) })
	wanted := regexp.MustCompile(pattern)
	u.eventually(pattern, func() bool { return wanted.MatchString(own.String()) })
	return p, wanted.FindString(own.String())
}

// listen starts a host over HTTP, and returns its URL.
func (u *user) listen(flags ...string) string {
	_, url := u.start(u.command(append([]string{"host", "--http"}, flags...)...), `http://[\d.:]+/mcp`)
	return url
}

// client is the Go SDK's, with a record of the notifications that it got.
type client struct {
	*mcp.ClientSession
	u     *user
	ctx   context.Context
	heard text
}

// bearer is an HTTP transport that adds the token.
type bearer struct{}

func (bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+token)
	return http.DefaultTransport.RoundTrip(r)
}

func overHTTP(url string) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: bearer{}}}
}

func (u *user) overStdio(flags ...string) mcp.Transport {
	cmd := u.command(append([]string{"host"}, flags...)...)
	cmd.Stderr = &u.log
	return &mcp.CommandTransport{Command: cmd, TerminateDuration: patience}
}

// host starts a host on stdio for a client that cannot be asked anything.
func (u *user) host(flags ...string) *client {
	return u.connect(u.overStdio(flags...), sessionEra, &mcp.ClientOptions{})
}

//nolint:staticcheck // Logging and roots are deprecated, but clients still use them.
func (u *user) connect(transport mcp.Transport, era string, o *mcp.ClientOptions) *client {
	u.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	c := &client{u: u, ctx: ctx}
	note := func(format string, args ...any) { fmt.Fprintf(&c.heard, format+"\n", args...) }
	o.ToolListChangedHandler = func(context.Context, *mcp.ToolListChangedRequest) { note("tools changed") }
	o.ResourceUpdatedHandler = func(_ context.Context, r *mcp.ResourceUpdatedNotificationRequest) { note("updated %s", r.Params.URI) }
	o.LoggingMessageHandler = func(_ context.Context, r *mcp.LoggingMessageRequest) {
		note("log %s %v", r.Params.Logger, r.Params.Data)
	}
	o.ProgressNotificationHandler = func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
		note("progress %v %s", r.Params.ProgressToken, r.Params.Message)
	}
	sdk := mcp.NewClient(&mcp.Implementation{Name: "tester", Version: "1"}, o)
	sdk.AddRoots(&mcp.Root{URI: "file:///project"})
	var err error
	c.ClientSession, err = sdk.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: era})
	u.Cleanup(cancel)
	u.must(err)
	u.Cleanup(func() { c.Close() })
	return c
}

// call returns a tool's text, marked if it is a refusal or an error.
func (c *client) call(name string, arguments any) string {
	return c.callWith(c.ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
}

func (c *client) callWith(ctx context.Context, params *mcp.CallToolParams) string {
	result, err := c.CallTool(ctx, params)
	if err != nil {
		return "ERROR " + err.Error()
	}
	said := encode(result.Content)
	if first, ok := result.Content[0].(*mcp.TextContent); ok {
		said = first.Text
	}
	if result.IsError {
		return "FAILED " + said
	}
	return said
}

func (c *client) expect(name string, arguments any, want string) {
	c.u.Helper()
	if got := c.call(name, arguments); got != want {
		c.u.Errorf("%s gave %q, want %q", name, got, want)
	}
}

func (c *client) tools() string {
	c.u.Helper()
	list, err := c.ListTools(c.ctx, nil)
	c.u.must(err)
	names := " "
	for _, tool := range list.Tools {
		names += tool.Name + " "
	}
	return names
}

// await waits for a tool, since on a loaded machine its server may miss the first list.
func (c *client) await(names ...string) {
	c.u.Helper()
	for _, name := range names {
		c.u.eventually(name+" is listed", func() bool { return strings.Contains(c.tools(), " "+name+" ") })
	}
}

func (c *client) hears(line string) {
	c.u.Helper()
	c.u.eventually("the client hears "+line, func() bool { return strings.Contains(c.heard.String(), line) })
}
