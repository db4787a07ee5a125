//go:build linux

package http_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

func rpcError(code int, message string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`, code, message)
}

func TestStatusTable(t *testing.T) {
	t.Parallel()
	d := bridge(t, "MAX_SESSIONS=1", "MAX_BODY_BYTES=1024")
	c := d.client()
	session := c.open()
	var (
		unauthorized = `{"error":"unauthorized"}`
		notFound     = `{"error":"not found"}`
		noSession    = rpcError(-32600, "Bad Request: no session ID; send initialize first")
		unknown      = rpcError(-32001, "Session not found")
		notJSON      = rpcError(-32700, "Parse error: body is not valid JSON")
		tooLarge     = rpcError(-32600, "Request body too large")
		stranger     = c.with("Mcp-Session-Id", "8a1f5c1e-0000-4000-8000-000000000000")
		anonymous    = c.with("Authorization", "")
		ping         = rpc(1, "ping", "")
	)
	for _, row := range []struct {
		name         string
		from         client
		method, body string
		status       int
		want         string
	}{
		{"no token", anonymous, "POST", initialize, 401, unauthorized},
		{"wrong token", c.with("Authorization", "Bearer "+token+"x"), "POST", initialize, 401, unauthorized},
		{"wrong scheme", c.with("Authorization", "Basic "+token), "GET", "", 401, unauthorized},
		{"token before body", anonymous, "POST", "{", 401, unauthorized},
		{"host before token", anonymous.with("Host", "rebound.example"), "POST", initialize, 403, `"error":{"code":-32000`},
		{"foreign origin", c.with("Origin", "https://foreign.example"), "POST", initialize, 403, "Origin"},
		{"opaque origin", c.with("Origin", "null"), "POST", initialize, 403, "Origin"},
		{"not JSON", c, "POST", `{"jsonrpc":`, 400, notJSON},
		{"empty body", session, "POST", "", 400, notJSON},
		{"two values", session, "POST", ping + "\n" + ping, 400, notJSON},
		{"body before session", stranger, "POST", "nonsense", 400, notJSON},
		{"not JSON-RPC", session, "POST", `{"id":1}`, 400, `"code":-32600`},
		{"empty batch", session, "POST", `[]`, 400, `"code":-32600`},
		{"POST without session", c, "POST", ping, 400, noSession},
		{"other JSON without session", c, "POST", `{}`, 400, noSession},
		{"GET without session", c, "GET", "", 400, noSession},
		{"DELETE without session", c, "DELETE", "", 400, noSession},
		{"unknown version", session.with("Mcp-Protocol-Version", "1999-01-01"), "POST", ping, 400, "MCP-Protocol-Version"},
		{"POST to unknown session", stranger, "POST", ping, 404, unknown},
		{"GET of unknown session", stranger, "GET", "", 404, unknown},
		{"DELETE of unknown session", stranger, "DELETE", "", 404, unknown},
		{"other path", anonymous.to(d.at("/mcp/more")), "POST", ping, 404, notFound},
		{"POST to healthz", c.to(d.at("/healthz")), "POST", ping, 404, notFound},
		{"other method", session, "PUT", ping, 405, "Method not allowed"},
		{"unreadable reply", session.with("Accept", "text/html"), "POST", ping, 406, "Accept"},
		{"largest body", session, "POST", ping + strings.Repeat(" ", 1024-len(ping)), 200, `"result"`},
		{"too large", session, "POST", ping + strings.Repeat(" ", 1025-len(ping)), 413, tooLarge},
		{"too many sessions", c, "POST", initialize, 503, rpcError(-32000, "Too many active sessions; close one or retry later")},
		{"health", anonymous.with("Host", "10.0.0.7").to(d.at("/healthz")), "GET", "", 200, `{"status":"ok","sessions":1}`},
		{"metrics without token", anonymous.to(d.at("/metrics")), "GET", "", 401, unauthorized},
		{"metrics", c.to(d.at("/metrics")), "GET", "", 200, "\nrea_bridge_requests_total{code=\"413\"} 1\n"},
	} {
		t.Run(row.name, func(t *testing.T) {
			a := row.from.do(row.method, row.body).expect(t, row.status, row.want)
			if got := a.header.Get("WWW-Authenticate"); (got == `Bearer realm="rea"`) != (row.status == 401) {
				t.Errorf("WWW-Authenticate: %q", got)
			}
		})
	}
	session.do("DELETE", "").expect(t, 200)
	session.post(ping).expect(t, 404, unknown)
	c.open()
}

func TestServerThatCannotStart(t *testing.T) {
	t.Parallel()
	for cause, command := range map[string][]string{"no such file": {"/no/such/server"}, "exit status 1": puppet("dying")} {
		d := bridgeTo(t, command, "MAX_SESSIONS=1")
		for range 2 {
			d.client().post(initialize).expect(t, 500, rpcError(-32000, "Could not start REA"))
			d.client().postStateless("server/discover", "").expect(t, 500, `"id":1`, "Could not start REA")
		}
		eventually(t, "the cause in the log", func() bool { return strings.Contains(d.stdout.String(), cause) })
	}
}

// bothDoors runs a test of the code that the doors share against each.
func bothDoors(t *testing.T, test func(*testing.T, *daemon)) {
	t.Parallel()
	t.Run("bridge", func(t *testing.T) { t.Parallel(); test(t, bridgeTo(t, nil)) })
	t.Run("listener", func(t *testing.T) { t.Parallel(); test(t, listener(t, "REA_MCP_TOKEN="+token)) })
}

func TestPreflightNeedsNoToken(t *testing.T) {
	bothDoors(t, func(t *testing.T, d *daemon) {
		const page = "http://localhost:6274"
		preflight := d.client().with("Authorization", "", "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,mcp-session-id")
		h := preflight.with("Origin", page).do("OPTIONS", "").expect(t, 204).header
		if h.Get("Access-Control-Allow-Origin") != page || !strings.Contains(h.Get("Access-Control-Allow-Headers"), "authorization") {
			t.Errorf("preflight headers: %v", h)
		}
		preflight.with("Origin", "http://foreign.example").do("OPTIONS", "").expect(t, 403)
		d.client().with("Origin", page, "Authorization", "").post(initialize).expect(t, 401)
		h = d.client().with("Origin", page).post(initialize).expect(t, 200).header
		if h.Get("Access-Control-Allow-Origin") != page || !strings.Contains(h.Get("Access-Control-Expose-Headers"), "Mcp-Session-Id") {
			t.Errorf("response headers: %v", h)
		}
	})
}

func TestRefusedBodyIsNotRead(t *testing.T) {
	bothDoors(t, func(t *testing.T, d *daemon) {
		const size = 1 << 30
		for head, status := range map[string]int{
			fmt.Sprintf("Authorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", token, size):               413,
			fmt.Sprintf("Authorization: Bearer %s\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n", token, size): 413,
			fmt.Sprintf("Content-Length: %d\r\n\r\n", size):                                                  401,
		} {
			conn, responses := d.dial()
			fmt.Fprint(conn, "POST /mcp HTTP/1.1\r\nHost: localhost\r\n"+head)
			sent := make(chan int64)
			go func() {
				n, _ := io.Copy(conn, io.LimitReader(zeros{}, size))
				sent <- n
			}()
			a, closing := rawAnswer(responses)
			if n := <-sent; a.status != status || !closing || n > size/16 {
				t.Errorf("got %d after %d bytes (closing: %v), want an early %d", a.status, n, closing, status)
			}
		}
	})
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestClientThatReadsOnlyJSON(t *testing.T) {
	bothDoors(t, func(t *testing.T, d *daemon) {
		c := d.client().with("Accept", "application/json")
		for _, a := range []answer{c.open().post(rpc(1, "ping", "")), c.postStateless("tools/list", "")} {
			if a.expect(t, 200, `"result"`); a.header.Get("Content-Type") != "application/json" || a.body[0] != '{' {
				t.Errorf("got %v %.80s, want JSON", a.header, a.body)
			}
		}
	})
}

func TestSilentStreamsCarryComments(t *testing.T) {
	t.Parallel()
	ofListener := listener(t).client().open().stream("GET", "")
	c := bridge(t).client().open()
	began := time.Now()
	for _, s := range []stream{c.stream("GET", ""), c.stream("POST", rpc(1, "hold", "")), ofListener} {
		if s.line(": keep-alive"); s.header.Get("X-Accel-Buffering") != "no" {
			t.Errorf("headers: %v", s.header)
		}
	}
	if took := time.Since(began); took < 14*time.Second || took > 25*time.Second {
		t.Errorf("the comments came after %v, want 15s", took)
	}
}

func TestConnectionLimit(t *testing.T) {
	t.Parallel()
	d := bridge(t, "MAX_CONNECTIONS=2")
	first, _ := d.dial()
	d.dial()
	_, third := d.dial()
	if _, err := third.ReadByte(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the third connection was kept: %v", err)
	}
	first.Close()
	eventually(t, "room for a connection", func() bool { return d.client().post(initialize).status == 200 })
}
