//go:build linux

package limits

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

const token = "a-token-of-thirty-two-characters"

// listener is a running server, and the headers to send it.
type listener struct {
	t      *testing.T
	url    string
	header http.Header
}

// listen starts a server on a free port of the loopback address, and reads its URL from its log.
func listen(t *testing.T, arguments ...string) *listener {
	cmd := command(t, caps, append(arguments, "--host", "127.0.0.1", "--port", "0")...)
	cmd.Env = append(cmd.Env, "REA_MCP_TOKEN="+token, "REA_BRIDGE_TOKEN="+token, "REA_HOST_TOKEN="+token)
	log, err := cmd.StdoutPipe()
	check(t, err)
	cmd.Stderr = cmd.Stdout
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var line struct {
			URL string `json:"url"`
		}
		if json.Unmarshal(lines.Bytes(), &line) == nil && line.URL != "" {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return &listener{t, line.URL, http.Header{
				"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
			}}
		}
	}
	t.Fatalf("%q did not listen", arguments)
	return nil
}

// post sends a body, with pairs of further headers, and requires a status.
func (l *listener) post(status int, body string, headers ...string) output {
	l.t.Helper()
	request, err := http.NewRequestWithContext(l.t.Context(), http.MethodPost, l.url, strings.NewReader(body))
	check(l.t, err)
	request.Header = l.header.Clone()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	check(l.t, err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	if response.StatusCode != status {
		l.t.Errorf("%.60s: status %d, want %d: %.300s", body, response.StatusCode, status, text)
	}
	if id := response.Header.Get("Mcp-Session-Id"); id != "" {
		l.header.Set("Mcp-Session-Id", id)
	}
	return said(l.t, text)
}

func (l *listener) session() *listener {
	l.post(200, initialize)
	return l
}

func (l *listener) dial() net.Conn {
	u, err := url.Parse(l.url)
	check(l.t, err)
	connection, err := new(net.Dialer).DialContext(l.t.Context(), "tcp", u.Host)
	check(l.t, err)
	l.t.Cleanup(func() { connection.Close() })
	return connection
}

func eachListener(t *testing.T, test func(t *testing.T, l *listener)) {
	for _, arguments := range [][]string{{"mcp", "--http"}, {"bridge"}, {"host", "--http"}} {
		t.Run(arguments[0], func(t *testing.T) { test(t, listen(t, arguments...)) })
	}
}

func TestHTTPRequests(t *testing.T) {
	eachListener(t, func(t *testing.T, l *listener) {
		l.session()
		padded := func(size int) string { return ping("1") + strings.Repeat(" ", size-len(ping("1"))) }
		l.post(200, padded(4<<20))
		l.post(413, padded(4<<20+1), "Expect", "100-continue")
		l.post(200, ping("2"), "Padding", strings.Repeat("x", 60<<10))
		l.post(431, ping("3"), "Padding", strings.Repeat("x", 72<<10))
		l.post(400, nested("[", "", "]", 1_000_000)).says("-32700")
		l.post(400, "["+strings.Repeat(ping("4")+",", 256)+ping("5")+"]").says("256")
		l.post(200, ping("6"))
	})
}

func TestHTTPConnections(t *testing.T) {
	l := listen(t, "mcp", "--http")
	served := func() bool {
		connection := l.dial()
		_, _ = io.WriteString(connection, "GET /none HTTP/1.1\r\nHost: localhost\r\n\r\n")
		_, err := connection.Read(make([]byte, 1))
		return err == nil
	}
	for i := range 129 {
		if got := served(); got != (i < 128) {
			t.Fatalf("connection %d was served: %v", i+1, got)
		}
	}
}

// The server only waits here, so the other tests need not.
func TestHTTPHeaderTime(t *testing.T) {
	connection, started := listen(t, "mcp", "--http").dial(), time.Now()
	_, _ = io.WriteString(connection, "POST /mcp HTTP/1.1\r\n")
	t.Parallel()
	check(t, connection.SetReadDeadline(time.Now().Add(2*time.Minute)))
	if _, err := io.ReadAll(connection); err != nil || time.Since(started) < 29*time.Second {
		t.Errorf("after %v: %v", time.Since(started), err)
	}
}

func TestWorkspaceName(t *testing.T) {
	const discover = `{"jsonrpc":"2.0","id":1,"method":"server/discover","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`
	for _, arguments := range [][]string{{"bridge"}, {"host", "--http"}} {
		t.Run(arguments[0], func(t *testing.T) {
			listen(t, arguments...).post(400, discover, "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "server/discover", "Rea-Workspace", strings.Repeat("w", 257)).says("256")
		})
	}
}

func TestSettingFile(t *testing.T) {
	rea(t, 2, "bridge", "--host", "127.0.0.1", "--port", "0", "--token-file", sparse(t, "token", token, 1<<20+1)).says("1 MiB")
}
