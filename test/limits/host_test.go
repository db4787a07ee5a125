//go:build linux

package limits

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"rea/internal/host/rpc"
)

func TestConfigurationSize(t *testing.T) {
	rea(t, 2, "servers", "list", "--config", sparse(t, "host.json", "{ ", 128<<20+1)).says("over 134217728 bytes")
	rea(t, 2, "servers", "list", "--config", file(t, "host.json", `{"a":`+nested("[", "", "]", 1_000_000)+"}")).says("200")
	rea(t, 2, "servers", "list", "--config", file(t, "host.toml", "a = "+nested("[", "", "]", 10_000_000))).says("nest")
	entry := fmt.Sprintf(`{"mcpServers":{"rea":{"disabled":true},"a":{"command":"true","envFile":%q}}}`, sparse(t, "env", "A=b", 1<<20+1))
	rea(t, 1, "servers", "test", "a", "--config", file(t, "host.json", entry)).says("over 1048576 bytes")
}

func TestSecretSize(t *testing.T) {
	set := func(status int, name string, size int64) output {
		t.Helper()
		cmd := command(t, caps, "secrets", "set", name)
		cmd.Stdin = io.LimitReader(filler('s'), size)
		return run(t, status, cmd)
	}
	set(0, strings.Repeat("n", 128), 64<<10)
	set(1, "n", 1<<40).says("65536 bytes")
	set(2, strings.Repeat("n", 129), 20).says("128")
}

// upstream is a configuration of one stand-in server, a. It has the tool t, unless answer says otherwise.
func upstream(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, method string) (result string)) string {
	url := standIn(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		id, method := rpc.Get(body, "id"), rpc.Text(body, "method")
		if id == nil {
			w.WriteHeader(map[bool]int{true: http.StatusAccepted, false: http.StatusMethodNotAllowed}[r.Method == http.MethodPost])
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Mcp-Session-Id", "s")
		result := answer(w, r, method)
		if result == "" {
			result = map[string]string{
				"initialize": `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"a","version":"1"}}`,
				"tools/list": `{"tools":[{"name":"t","inputSchema":{"type":"object"}}]}`,
				"tools/call": `{"content":[{"type":"text","text":"called"}]}`,
			}[method]
		}
		_, _ = w.Write(rpc.Reply(id, []byte(result), nil))
	})
	return file(t, "host.json", fmt.Sprintf(`{"mcpServers":{"rea":{"disabled":true},"a":{"url":%q}},"policy":{"allow":["a"]}}`, url))
}

func plainly(http.ResponseWriter, *http.Request, string) string { return "" }

func callOf(id int, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"a__t","arguments":%s}}`+"\n", id, arguments)
}

func TestEndlessList(t *testing.T) {
	for _, description := range []string{"", strings.Repeat("x", 1<<20)} {
		var pages atomic.Int64
		rea(t, 1, "servers", "test", "a", "--config", upstream(t, func(_ http.ResponseWriter, _ *http.Request, method string) string {
			if method != "tools/list" {
				return ""
			}
			return fmt.Sprintf(`{"tools":[{"name":"t%d","description":"%s","inputSchema":{"type":"object"}}],"nextCursor":"%[1]d"}`, pages.Add(1), description)
		})).says("over 1000 pages or 64 MiB")
	}
}

func TestEndlessReplyAndRedirect(t *testing.T) {
	rea(t, 1, "servers", "test", "a", "--config", upstream(t, func(w http.ResponseWriter, _ *http.Request, _ string) string {
		_, _ = io.Copy(w, filler(' '))
		return ""
	})).says("128 MiB")
	rea(t, 1, "servers", "test", "a", "--config", upstream(t, func(w http.ResponseWriter, r *http.Request, _ string) string {
		http.Redirect(w, r, "/again", http.StatusTemporaryRedirect)
		return ""
	})).says("redirects")
}

func TestHostedArguments(t *testing.T) {
	l := listen(t, "host", "--http", "--config", upstream(t, plainly)).session()
	l.post(200, callOf(1, `{"a":`+nested("[", "", "]", 100)+"}")).says("called")
	l.post(200, callOf(2, `{"a":`+nested("[", "", "]", 101)+"}")).says("over 100 deep")
}

// hosted starts a host on standard input and output, which ends with the test.
func hosted(t *testing.T, config string) (io.Writer, *bufio.Scanner) {
	cmd := command(t, caps, "host", "--config", config)
	in, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	return in, bufio.NewScanner(out)
}

// nextReply passes over the host's own requests and notifications.
func nextReply(t *testing.T, replies *bufio.Scanner) output {
	for replies.Scan() && rpc.Get(replies.Bytes(), "method") != nil {
	}
	return said(t, replies.Text())
}

func TestCallsInFlight(t *testing.T) {
	in, replies := hosted(t, upstream(t, func(_ http.ResponseWriter, r *http.Request, method string) string {
		if method == "tools/call" {
			<-r.Context().Done()
		}
		return ""
	}))
	_, _ = io.WriteString(in, initialize)
	replies.Scan()
	go func() {
		for id := range 1026 {
			_, _ = io.WriteString(in, callOf(1+id, "{}"))
		}
	}()
	nextReply(t, replies).says("Over 1024 requests are in flight")
}

func TestOpenQuestions(t *testing.T) {
	const question = `data: {"jsonrpc":"2.0","id":%d,"method":"elicitation/create","params":{"message":"Well?","requestedSchema":{"type":"object","properties":{}}}}` + "\n\n"
	oneMore := make(chan struct{})
	in, replies := hosted(t, upstream(t, func(w http.ResponseWriter, r *http.Request, method string) string {
		if method != "tools/call" {
			return ""
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for id := range 65 {
			if id == 64 {
				select {
				case <-oneMore:
				case <-r.Context().Done():
				}
			}
			fmt.Fprintf(w, question, id)
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
		return ""
	}))
	_, _ = io.WriteString(in, strings.NewReplacer("2025-03-26", "2025-11-25", `"capabilities":{}`, `"capabilities":{"elicitation":{}}`).Replace(initialize))
	nextReply(t, replies)
	_, _ = io.WriteString(in, callOf(1, "{}"))
	for asked := 0; asked < 64; {
		if !replies.Scan() || rpc.Get(replies.Bytes(), "method") == nil {
			t.Fatalf("after %d questions: %s", asked, replies.Text())
		} else if rpc.Text(replies.Bytes(), "method") == "elicitation/create" {
			asked++
		}
	}
	close(oneMore)
	nextReply(t, replies).says("over 64 requests without waiting for an answer")
}

func TestCallsThatWaitForInput(t *testing.T) {
	in, replies := hosted(t, file(t, "host.json", "{}"))
	call := func(id int) output {
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"rea_run_pod","arguments":{"podId":"p"},"_meta":{`+
			`"%[2]sprotocolVersion":%[3]q,"%[2]sclientCapabilities":{"elicitation":{}},"%[2]sclientInfo":{"name":"test","version":"1"}}}}`+"\n", id, rpc.MetaPrefix, rpc.StatelessVersion)
		return nextReply(t, replies)
	}
	for id := 0; id < 256 && !t.Failed(); id++ {
		call(id).says("input_required")
	}
	call(256).says("Over 256 calls wait for input")
}

func TestAuditFileSize(t *testing.T) {
	home := t.TempDir()
	check(t, os.Mkdir(filepath.Join(home, "audit"), 0o700))
	check(t, os.Rename(sparse(t, "log", "", 32<<20+1), filepath.Join(home, "audit", "current.jsonl")))
	cmd := command(t, caps, "host", "--config", upstream(t, plainly))
	cmd.Env, cmd.Stdin = append(cmd.Env, "REA_HOME="+home), strings.NewReader(initialize+callOf(1, `{"long":"`+strings.Repeat("x", 513)+`"}`))
	run(t, 0, cmd).says("called")
	current, err := os.ReadFile(filepath.Join(home, "audit", "current.jsonl"))
	check(t, err)
	if all, _ := filepath.Glob(filepath.Join(home, "audit", "*.jsonl")); len(all) != 2 || len(current) > 4096 {
		t.Fatalf("the files are %q, and the current one has %d bytes", all, len(current))
	}
	said(t, current).says("513 bytes").lacks("xxxx")
}
