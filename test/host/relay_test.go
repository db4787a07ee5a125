//go:build linux

//nolint:staticcheck // Logging, sampling and roots are deprecated, but clients still use them.
package host_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// remotePuppet serves a puppet over HTTP, through wrap if that is not nil.
func (u *user) remotePuppet(name, era string, wrap func(http.Handler) http.Handler) *httptest.Server {
	puppet := newPuppet(era, u.path(name+".events"))
	var handler http.Handler = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return puppet },
		&mcp.StreamableHTTPOptions{Stateless: era == statelessEra, PropagateRequestCancellation: era == statelessEra})
	if wrap != nil {
		handler = wrap(handler)
	}
	server := httptest.NewServer(handler)
	u.Cleanup(server.Close)
	return server
}

func obliging(name string) *mcp.ClientOptions {
	return &mcp.ClientOptions{
		ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: object{"name": name + " answers " + r.Params.Message}}, nil
		},
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: "none", Content: &mcp.TextContent{Text: "verse"}}, nil
		},
	}
}

func TestEverythingCrossesEveryPairOfErasAndTransports(t *testing.T) {
	for _, clientEra := range []string{sessionEra, statelessEra} {
		for _, serverEra := range []string{sessionEra, statelessEra} {
			for _, transport := range []string{"stdio", "http"} {
				t.Run("client "+clientEra+" server "+serverEra+" "+transport, func(t *testing.T) {
					u := newUser(t)
					var door mcp.Transport
					if transport == "stdio" {
						u.configure(object{"p": u.puppet("p", serverEra)})
						door = u.overStdio("--allow", "p")
					} else {
						u.configure(object{"p": object{"url": u.remotePuppet("p", serverEra, nil).URL}})
						door = overHTTP(u.listen("--allow", "p") + "?workspace=mine")
					}
					c := u.connect(door, clientEra, obliging("Ada"))
					if got := c.InitializeResult().ProtocolVersion; got != clientEra {
						t.Fatalf("the host speaks %s", got)
					}
					c.await("p__echo", "p__touch")
					checkCalls(c)
					checkMessagesOfACall(c, clientEra)
					checkPromptsAndResources(c)
					c.expect("p__grow", nil, "grew")
					c.hears("tools changed")
					c.await("p__grown")
				})
			}
		}
	}
}

func checkCalls(c *client) {
	const exact = `{"region":"süd","z":[1.50,1E300,18446744073709551615],"n":9007199254740993}`
	c.expect("p__echo", json.RawMessage(exact), exact)
	c.expect("p.echo", object{}, "{}")
	c.u.contains(c.call("p__echo", object{"n": "one"}), "FAILED Invalid arguments for p__echo: at n:", `want "integer"`)
	c.u.contains(c.call("p__echo", json.RawMessage(`{"n":"one","n":1}`)), `"n" occurs twice`)
	c.u.contains(c.call("p__ecco", nil), "ERROR", "Unknown tool")
	c.expect(regexp.MustCompile(`p__a_name[\w-]{55}`).FindString(c.tools()), object{}, "{}")
	c.u.contains(c.call("p__ask", nil), "asked", "Ada answers p: Who?", "verse", "file:///project")
}

func checkMessagesOfACall(c *client, era string) {
	meta := mcp.Meta{"progressToken": "mine", mcp.MetaKeyLogLevel: "warning"}
	if era == sessionEra {
		c.u.must(c.SetLoggingLevel(c.ctx, &mcp.SetLoggingLevelParams{Level: "warning"}))
	}
	c.u.contains(c.callWith(c.ctx, &mcp.CallToolParams{Name: "p__report", Meta: meta}), "reported")
	c.hears("progress mine half")
	c.hears("log p shout")
	c.u.lacks(c.heard.String(), "whisper")

	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	go c.callWith(ctx, &mcp.CallToolParams{Name: "p__hang"})
	c.u.eventually("the call runs", func() bool { return c.u.events("p", "hanging") == 1 })
	cancel()
	c.u.eventually("the server sees it cancelled", func() bool { return strings.Contains(c.u.read("p.events"), "\ncancelled\n") })
}

func checkPromptsAndResources(c *client) {
	u := c.u
	prompt, err := c.GetPrompt(c.ctx, &mcp.GetPromptParams{Name: "p__greet", Arguments: map[string]string{"who": "you"}})
	u.must(err)
	completed, err := c.Complete(c.ctx, &mcp.CompleteParams{Ref: &mcp.CompleteReference{Type: "ref/prompt", Name: "p__greet"}, Argument: mcp.CompleteParamsArgument{Name: "who"}})
	u.must(err)
	u.contains(encode([]any{prompt, completed}), "hello you", `["greet?"]`)
	u.eventually("the resources are listed", func() bool {
		resources, err := c.ListResources(c.ctx, nil)
		u.must(err)
		templates, err := c.ListResourceTemplates(c.ctx, nil)
		u.must(err)
		return len(resources.Resources) == 1 && len(templates.ResourceTemplates) == 1
	})
	u.contains(c.resource("puppet://page/7"), "puppet://page/7 of")
	u.contains(c.resource("other://thing"), "ERROR", "not found")
	u.must(c.Subscribe(c.ctx, &mcp.SubscribeParams{URI: "puppet://note"}))
	u.eventually("an update arrives", func() bool {
		c.expect("p__touch", nil, "touched")
		return strings.Contains(c.heard.String(), "updated puppet://note")
	})
}

func (c *client) resource(uri string) string {
	result, err := c.ReadResource(c.ctx, &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return "ERROR " + err.Error()
	}
	return result.Contents[0].Text
}

func TestTwoServersWithOneURIAreBothReachable(t *testing.T) {
	u := newUser(t)
	u.configure(object{"a": u.puppet("a", sessionEra), "b": u.puppet("b", statelessEra)})
	c := u.host()
	u.eventually("both are listed", func() bool {
		list, err := c.ListResources(c.ctx, nil)
		return err == nil && len(list.Resources) == 2 && list.Resources[1].URI == "rea-host://b/puppet://note"
	})
	u.contains(c.resource("puppet://note"), "a.events")
	u.contains(c.resource("rea-host://b/puppet://note"), "b.events")
}

func TestTwoClientsShareNoServer(t *testing.T) {
	u := newUser(t)
	u.configure(object{"p": u.puppet("p", sessionEra)})
	url := u.listen("--allow", "*")
	// The first two would be stateless if they could, but name no workspace.
	clients := map[string]*client{}
	for name, query := range map[string]string{"Ada": "", "Bo": "", "Cy": "?workspace=cy", "Di": "?workspace=di"} {
		clients[name] = u.connect(overHTTP(url+query), statelessEra, obliging(name))
	}
	for _, want := range []string{"1", "2"} {
		for name, c := range clients {
			c.expect("p__count", nil, want)
			u.contains(c.call("p__ask", nil), name+" answers")
		}
	}
	clients["Ada"].expect("p__grow", nil, "grew")
	clients["Ada"].await("p__grown")
	u.lacks(clients["Bo"].tools()+u.connect(overHTTP(url), sessionEra, &mcp.ClientOptions{}).tools(), "p__grown")

	stopped := u.events("p", "stop")
	u.must(clients["Bo"].Close())
	u.eventually("the end of a session stops its server", func() bool { return u.events("p", "stop") > stopped })
}

func TestHTTPHasTheBridgesProtections(t *testing.T) {
	u := newUser(t)
	u.configure(object{})
	url := u.listen("--max-sessions", "1", "--max-body-bytes", "2048")
	const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`
	for _, c := range []struct {
		header, value, body string
		want                int
	}{
		{"Authorization", "Bearer wrong", initialize, 401}, {"Origin", "https://page.example", initialize, 403}, {"Host", "name.example", initialize, 403},
		{"", "", "{", 400}, {"", "", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, 400}, {"Mcp-Session-Id", "gone", initialize, 404},
		{"", "", initialize + strings.Repeat(" ", 2048), 413}, {"", "", initialize, 200}, {"", "", initialize, 503},
	} {
		r, err := http.NewRequest(http.MethodPost, url, strings.NewReader(c.body))
		u.must(err)
		if r.Header.Set("Authorization", "Bearer "+token); c.header == "Host" {
			r.Host = c.value
		} else if c.header != "" {
			r.Header.Set(c.header, c.value)
		}
		response, err := http.DefaultClient.Do(r)
		u.must(err)
		if response.Body.Close(); response.StatusCode != c.want {
			t.Errorf("%s %s %.40s: status %d, want %d", c.header, c.value, c.body, response.StatusCode, c.want)
		}
	}
	u.env = append(u.env, "REA_HOST_TOKEN=")
	u.contains(u.rea(2, "", "host", "--http"), "REA_HOST_TOKEN")
}

func TestBadLinesOnStdioAreAnsweredAndPassed(t *testing.T) {
	u := newUser(t)
	u.configure(object{})
	u.contains(u.rea(0, strings.Join([]string{
		"not JSON", `{"id":7}`, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, `{"jsonrpc":"2.0","id":2,"method":"initialize"}`,
		`[{"jsonrpc":"2.0","id":18446744073709551615,"method":"ping"},{"jsonrpc":"2.0","id":4,"method":"tools/call","params":[]}]`,
	}, "\r\n"), "host"), `"code":-32700`, `"id":7,"error":{"code":-32600`, `[{"jsonrpc":"2.0","id":18446744073709551615,"result":{}}`, "Unknown tool")
}

func TestCompactLeadsToEveryToolThroughPolicy(t *testing.T) {
	u := newUser(t)
	u.configure(object{"p": u.puppet("p", sessionEra)})
	c := u.host("--compact", "--allow", "p__echo", "--deny", "p__die")
	if got := c.tools(); got != " search_tools describe_tool call_tool " {
		t.Errorf("the tools are%s", got)
	}
	c.expect("call_tool", object{"name": "p__echo", "arguments": object{"n": 1}}, `{"n":1}`)
	u.contains(c.call("search_tools", object{"query": "repeat argument"}), `{"tools":[{"name":"p__echo"`)
	u.contains(c.call("search_tools", object{"limit": 2}), `"total":10,"next_offset":2`)
	u.contains(c.call("describe_tool", object{"name": "p.echo"}), `"n":{"type":"integer"}`)
	u.contains(c.call("describe_tool", object{"name": "p__die"}), "FAILED")
	u.contains(c.call("call_tool", object{"name": "p__die"}), "FAILED", "deny p__die")
	u.contains(c.call("call_tool", object{"name": "p__count"}), "FAILED", "needs consent")
	u.contains(c.call("call_tool", object{"name": 1}), "FAILED Invalid arguments")
}
