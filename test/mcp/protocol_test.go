package mcp_test

import (
	"bytes"
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/catalog/workspace"
	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/internal/tool/schema"
	. "rea/test/mcptest"
)

type stdRaw = stdjson.RawMessage

func TestCatalogSuitsEveryClient(t *testing.T) {
	full, compact := Start(t), Start(t, "REA_MCP_INPUT_SCHEMA_PROFILE=compact", "REA_MCP_OUTPUT_SCHEMA_PROFILE=compact")
	equal(t, "at most 128 tools", len(full.Tools) <= 128, true)
	for name, listed := range full.Tools {
		text, _ := stdjson.Marshal(listed.InputSchema)
		root := tool.Members(text)
		if root.Text("type") != "object" || root.Get("anyOf") != nil || listed.OutputSchema == nil || listed.Description == "" {
			t.Errorf("%s is not declared in full", name)
		}
		for _, refused := range []string{`"$ref"`, `"const"`, `"type":[`, `"items":true`} {
			equal(t, name+" uses "+refused, bytes.Contains(text, []byte(refused)), false)
		}
		for _, property := range tool.Members(root.Get("properties")) {
			members := tool.Members(property.Value)
			equal(t, name+" describes "+property.Name, members.Text("description") != "", true)
			for _, example := range tool.Elements(members.Get("examples")) {
				if Validate(stdRaw(property.Value), example) != nil {
					t.Errorf("%s: the example of %s is not valid", name, property.Name)
				}
			}
		}
		small, _ := stdjson.Marshal(compact.Tools[name].InputSchema)
		equal(t, name+" is compact", len(small) <= min(len(text), schema.CompactBytes) && compact.Tools[name].OutputSchema == nil, true)
	}
	equal(t, "recording is not read-only", full.Tools["xrefs"].Annotations.ReadOnlyHint, false)
	equal(t, "recording is not destructive", *full.Tools["xrefs"].Annotations.DestructiveHint, false)
	equal(t, "renaming is destructive", *full.Tools["set_address_name"].Annotations.DestructiveHint, true)
	equal(t, "status is read-only", full.Tools["binary_session"].Annotations.ReadOnlyHint, true)

	core := Start(t, "REA_MCP_TOOL_FAMILIES=core")
	equal(t, "core has at most 40", len(core.Tools) <= 40, true)
	equal(t, "core reads code", core.Tools["procedure_pseudo_code"] != nil, true)
	annotation := Start(t, "REA_MCP_TOOL_FAMILIES=annotation")
	equal(t, "a family alone can open a file", annotation.Tools["open_binary"] != nil && annotation.Tools["xrefs"] == nil, true)
}

func TestPrompts(t *testing.T) {
	c := Start(t)
	prompt, err := c.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "investigate_feature", Arguments: map[string]string{"feature": "log\nin"}})
	if err != nil {
		t.Fatal(err)
	}
	holds(t, "prompt", prompt.Messages[0].Content.(*mcp.TextContent).Text, "trace_feature", `{"feature":"log\nin"}`)
	if _, err := c.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "investigate_feature"}); err == nil {
		t.Error("a prompt was given without its required argument")
	}
}

func TestOversizedReplyHasAContinuation(t *testing.T) {
	path := write(t, "large", bytes.Repeat([]byte{0x90}, 3<<20))
	c := Start(t)
	c.Call("open_binary", raw(path))
	read := Args{"address": "0x1000", "length": 3 << 20}
	details := tool.Members(c.Fail(tool.ResourceConstraint, "read_bytes", read).Details)
	equal(t, "resource", details.Text("resource"), "transport")
	next := tool.Members(tool.Members(details.Get("reported_limits")).Get("continuation"))
	holds(t, "continuation", string(c.Call(next.Text("name"), stdRaw(next.Get("arguments"))).Value), "909090", `"total":6291456`)
	c.Fail(tool.ResourceConstraint, "get_evidence_bundle", nil)

	roomy := Start(t, "REA_MCP_MAX_RESPONSE_BYTES=15000000")
	roomy.Call("open_binary", raw(path))
	roomy.Call("read_bytes", read)
}

func TestProgressAndCancellation(t *testing.T) {
	var mu sync.Mutex
	var seen []float64
	working := make(chan struct{})
	c := StartWith(t, &mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, n *mcp.ProgressNotificationClientRequest) {
		mu.Lock()
		defer mu.Unlock()
		if seen = append(seen, n.Params.Progress); len(seen) == 2 {
			close(working)
		}
		equal(t, "total", n.Params.Total, 0)
	}})
	c.Call("open_binary", Args{"path": strings.TrimSpace(string(testenv.Run(t, "gcc", "-print-prog-name=cc1")))})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-working
		cancel()
	}()
	params := &mcp.CallToolParams{Name: "binary_overview"}
	params.SetProgressToken("overview")
	if _, err := c.CallTool(ctx, params); err == nil {
		t.Fatal("the call ended before it could be cancelled")
	}
	start := time.Now()
	c.Call("open_binary", raw(write(t, "code", []byte(code)))) // waits for the cancelled call to stop
	equal(t, "stopped promptly", time.Since(start) < 2*time.Second, true)
	equal(t, "records", Get[workspace.Status](c, "binary_session", nil).RetainedEvidence, 0)
	mu.Lock()
	defer mu.Unlock()
	equal(t, "progress increases", slices.IsSorted(seen) && len(slices.Compact(slices.Clone(seen))) == len(seen), true)
}

func TestPipedRequestsAreAnsweredDespiteJunk(t *testing.T) {
	cmd := exec.Command(testenv.Rea(t), "mcp")
	cmd.Stdin = strings.NewReader("\xef\xbb\xbf" + `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"script","version":"1"}}}` +
		"\r\n\nnot JSON\n{\"id\":7}\n[]\n" + `[{"jsonrpc":"2.0","id":8,"method":"ping"},{"jsonrpc":"2.0","id":8,"method":"ping"}]` + "\n" + `{"jsonrpc":"2.0","id":"last","method":"tools/call","params":{"name":"binary_session"}}`)
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	holds(t, "replies", string(out), `"protocolVersion":"2024-11-05"`, `"id":null,"error":{"code":-32700`, `"id":7,"error":{"code":-32600`, `"id":"last","result"`)
}

func TestCallsSentTogetherSeeEarlierChanges(t *testing.T) {
	const rounds = 10
	script := `{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"script","version":"1"}}}` + "\n"
	id := 0
	send := func(name string, arguments Args) {
		params, err := tool.Marshal(Args{"name": name, "arguments": arguments})
		if err != nil {
			t.Fatal(err)
		}
		id++
		script += fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":%s}`+"\n", id, params)
	}
	target := raw(write(t, "code", []byte(code)))
	for i := range rounds {
		name := fmt.Sprint("round", i)
		send("open_binary", target)
		send("set_address_name", Args{"address": "0x1000", "name": name})
		send("procedure_assembly", Args{"procedure": name})
		send("get_evidence_bundle", Args{"detail": "summary"})
		send("close_binary", nil)
	}
	cmd := exec.Command(testenv.Rea(t), "mcp")
	cmd.Env = append(os.Environ(), "REA_HOME="+t.TempDir())
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = in.Close(), cmd.Wait() })
	go fmt.Fprint(in, script)
	replies, bundles := stdjson.NewDecoder(out), 0
	for range id + 1 {
		var reply stdRaw
		if err := replies.Decode(&reply); err != nil || bytes.Contains(reply, []byte(`"isError":true`)) {
			t.Fatalf("%v: %s", err, reply)
		}
		bundles += bytes.Count(reply, []byte(`"total_retained_records":2,`))
	}
	equal(t, "bundles that hold both records", bundles, rounds)
}
