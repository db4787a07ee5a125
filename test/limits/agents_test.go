//go:build linux

package limits

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func podOf(agents int) string {
	pod := "name: p\ndescription: d\ninputs: [{name: a}]\nagents:\n"
	for i := range agents {
		pod += fmt.Sprintf("  - {name: a%d, instructions: Say so.}\n", i)
	}
	return pod
}

func TestPodFile(t *testing.T) {
	checked := func(status int, text string) output {
		t.Helper()
		return rea(t, status, "pods", "check", file(t, "pod.yaml", text))
	}
	checked(0, podOf(64))
	checked(1, podOf(65)).says("64")
	checked(1, podOf(1)+strings.Repeat("#", 1<<20)).says("over 1 MiB")
	checked(1, `{"agents":`+nested("[", "", "]", 400_000)+"}").says("more lists")
	checked(1, "agents: "+nested("[", "", "]", 400_000)).says("depth")
	// Written out, the last of these lists would have 9³⁰ items.
	aliases := "x-0: &a0 [x]\n"
	for i := range 30 {
		aliases += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	checked(1, aliases+"name: p\nagents: *a30\n").says("expected keys and values")
	rea(t, 1, "pods", "run", file(t, "pod.yaml", podOf(1)), "a="+strings.Repeat("x", 64<<10+1)).says("over 64 KiB")
}

// standIn serves a handler until the test ends, and returns its URL.
func standIn(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestRunsAtOnce(t *testing.T) {
	t.Setenv("REA_MODEL", "m")
	t.Setenv("REA_MODEL_URL", standIn(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})+"/v1")
	l := listen(t, "host", "--http", "--allow", "rea_run_pod", "--config", file(t, "host.json", "{}")).session()
	start := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"rea_run_pod","arguments":{"podId":%q,"inputs":{"a":"x"},"async":true}}}`, file(t, "pod.yaml", podOf(1)))
	for range 16 {
		l.post(200, start).says("running").lacks("resource_constraint")
	}
	l.post(200, start).says("resource_constraint", "already has 16 runs going")
}

func TestN8NAnswers(t *testing.T) {
	list := func(handler http.HandlerFunc) output {
		t.Helper()
		cmd := command(t, caps, "workflows", "list")
		cmd.Env = append(cmd.Env, "REA_N8N_URL="+standIn(t, handler), "REA_N8N_KEY=a-key-for-tests")
		return run(t, 1, cmd)
	}
	list(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, filler(' ')) }).says("over 64 MiB")
	var pages atomic.Int64
	list(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"data":[],"nextCursor":"%d"}`, pages.Add(1))
	}).says("over 400")
}

func TestEndlessModelStream(t *testing.T) {
	cmd := command(t, caps, "ask", "Why?")
	cmd.Env = append(cmd.Env, "REA_MODEL=m", "REA_MODEL_URL="+standIn(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/chat/completions") {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for comment := []byte(":" + strings.Repeat("x", 64<<10) + "\n"); ; {
			if _, err := w.Write(comment); err != nil {
				return
			}
		}
	})+"/v1")
	run(t, 1, cmd).says("256 MiB, the limit for one reply")
}

func TestActivityQuery(t *testing.T) {
	rea(t, 0, "command-room", "search", strings.Repeat("word ", 64))
	rea(t, 1, "command-room", "search", strings.Repeat("w", 1025)).says("at most 64 words and 1024 bytes")
}
