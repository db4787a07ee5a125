//go:build linux

package http_test

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"rea/internal/testenv"
)

func tool(name, arguments string) string {
	return fmt.Sprintf(`"name":%q,"arguments":{%s}`, name, arguments)
}

// target is a real binary to analyse.
func target(t *testing.T) string { return testenv.Program(t, "ls") }

func (c client) openTarget() client {
	c.t.Helper()
	c.post(rpc(1, "tools/call", tool("open_binary", fmt.Sprintf(`"path":%q`, target(c.t))))).expect(c.t, 200, `"sha256"`)
	return c
}

func (c client) expectTarget() client {
	c.t.Helper()
	c.post(rpc(2, "tools/call", tool("binary_session", ""))).expect(c.t, 200, `"open":true`)
	return c
}

func TestListenerAnnouncesItself(t *testing.T) {
	t.Parallel()
	port := freePort()
	for _, c := range []struct {
		env, args []string
		want      string
	}{
		{[]string{"REA_LOG_LEVEL=silent"}, []string{"mcp", "--http"}, "http://127.0.0.1:"},
		{[]string{"MCP_HOST=localhost", "MCP_PORT=" + port}, []string{"--mcp", "--http"}, "http://localhost:" + port + "/mcp"},
		{[]string{"MCP_HOST=localhost", "MCP_PORT=bad"}, []string{"mcp", "--http", "--host", "127.0.0.2", "--port=" + port}, "http://127.0.0.2:" + port + "/mcp"},
	} {
		d := launch(t, c.env, c.args...)
		d.url = d.stderr.await(t, "listening").URL
		d.client().open() // at once, and although its input has ended
		d.Stop(patience)
		if !strings.HasPrefix(d.url, c.want) || strings.Count(d.stderr.String(), "\n") != 1 || d.stdout.String() != "" {
			t.Errorf("%v %v: want one line with %s on stderr alone", c.env, c.args, c.want)
		}
	}
}

func TestListenerIsOptIn(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"mcp"}, {"mcp", "add", "--http"}, {"mcp", "doctor", "--http"}} {
		if d := launch(t, []string{"MCP_PORT=" + freePort()}, args...); d.status() > 2 || strings.Contains(d.stderr.String(), "listening") {
			t.Errorf("%v started the listener", args)
		}
	}
}

func TestListenerStateOutlivesSessions(t *testing.T) {
	t.Parallel()
	c := listener(t).client()
	first := c.open().openTarget()
	first.post(rpc(3, "tools/list", "")).expect(t, 200, `"name":"binary_session"`)
	first.do("DELETE", "").expect(t, 200)
	first.post(rpc(3, "ping", "")).expect(t, 404, "Session not found")

	second := c.open().expectTarget()
	events := second.stream("GET", "")
	third := c.open().expectTarget()
	events.expectEnd()
	for _, method := range []string{"POST", "GET", "DELETE"} {
		second.do(method, rpc(3, "ping", "")).expect(t, 404, "Session not found")
	}

	c.with("Mcp-Name", "binary_session").postStateless("tools/call", tool("binary_session", "")).expect(t, 200, `"open":true`)
	third.expectTarget()
}

func TestListenerInitializesRace(t *testing.T) {
	t.Parallel()
	d := listener(t)
	d.client().open().openTarget()
	var winners []client
	racers := []<-chan answer{d.client().later(initialize), d.client().later(initialize)}
	for _, a := range []answer{<-racers[0], <-racers[1]} {
		c := d.client().with("Mcp-Session-Id", a.expect(t, 200).header.Get("Mcp-Session-Id"))
		if c.post(rpc(1, "ping", "")).status == 200 {
			winners = append(winners, c)
		}
	}
	if len(winners) != 1 {
		t.Fatalf("%d sessions are open", len(winners))
	}
	winners[0].expectTarget()
}

func TestListenerRefusalsReplaceNoSession(t *testing.T) {
	t.Parallel()
	d := listener(t, "REA_MCP_TOKEN="+token)
	c := d.client()
	open := c.open()
	c.with("Host", "rebound.example").post(initialize).expect(t, 403, "Host")
	c.with("Origin", "http://foreign.example").post(initialize).expect(t, 403, "Origin")
	c.with("Authorization", "Bearer wrong").post(initialize).expect(t, 401)
	c.with("Accept", "text/html").post(initialize).expect(t, 406)
	c.with("Accept", "").post(initialize).expect(t, 406)
	c.with("Content-Type", "text/plain").post(initialize).expect(t, 415)
	c.to(d.at("/other")).post(initialize).expect(t, 404)
	c.post(initialize[1:]).expect(t, 400, "-32700")
	c.post(rpc(1, "ping", "")).expect(t, 400, "no session ID")
	if a := c.post(rpc(1, "initialize", `"protocolVersion":7`)).expect(t, 200, `"error"`); a.header.Get("Mcp-Session-Id") != "" {
		t.Error("a failed initialize got a session")
	}
	open.post(rpc(1, "ping", "")).expect(t, 200, `"result"`)
}

func TestListenerKeepsConnectionsAndOrder(t *testing.T) {
	t.Parallel()
	d := listener(t)
	session := d.client().open().session()
	conn, responses := d.dial()
	rawPost(conn, session, rpc(1, "tools/call", tool("open_binary", fmt.Sprintf(`"path":%q`, target(t)))))
	rawPost(conn, session, "refused")
	rawPost(conn, session, rpc(1, "tools/call", tool("binary_session", "")))
	for _, want := range []string{"sha256", "-32700", `"open":true`} {
		if a, closing := rawAnswer(responses); closing || !strings.Contains(a.body, want) {
			t.Fatalf("got %.300s (closing: %v), want %s", a.body, closing, want)
		}
	}
}

func TestListenerExitsWithTheSignal(t *testing.T) {
	t.Parallel()
	for signal, want := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		d := listener(t)
		events := d.client().open().openTarget().stream("GET", "")
		check(syscall.Kill(d.PID(), signal))
		if events.expectEnd(); d.status() != want {
			t.Errorf("%v: status %d, want %d", signal, d.status(), want)
		}
		must(net.Listen("tcp", d.address())).Close()
	}
}

func TestListenerExitsAtOnceOnASecondSignal(t *testing.T) {
	t.Parallel()
	d := listener(t)
	conn, responses := d.dial() // a request that never ends holds up the cleanup
	fmt.Fprint(conn, "POST /mcp HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n")
	must(responses.ReadString('\n'))
	check(syscall.Kill(d.PID(), syscall.SIGTERM))
	for refused := false; !refused; time.Sleep(time.Millisecond) {
		probe, err := net.Dial("tcp", d.address())
		if refused = errors.Is(err, syscall.ECONNREFUSED); err == nil {
			probe.Close()
		}
	}
	check(syscall.Kill(d.PID(), syscall.SIGINT))
	if status := d.status(); status != 130 {
		t.Errorf("status %d, want that of the second signal", status)
	}
}

func TestListenerNamesATakenPortInTheLog(t *testing.T) {
	t.Parallel()
	_, port, _ := net.SplitHostPort(listener(t).address())
	d := launch(t, nil, "mcp", "--http", "--port", port)
	status := d.status()
	_, message, _ := strings.Cut(d.stderr.String(), "\n")
	line := d.stderr.await(t, "failed")
	if status != 1 || line.Level != "ERROR" || line.Code != "EADDRINUSE" || len(d.stderr.lines()) != 1 || message == "" || strings.Contains(message, "in use") {
		t.Errorf("status %d", status)
	}
}

func TestListenerRefusesBeforeBinding(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"--http --host 0.0.0.0": "REA_MCP_TOKEN", "--http --host ::": "--no-auth", "--http --host ::1%lo": "scoped",
		"--http --port 65536": "--port", "--http --port -1": "--port", "--port 1": "--http",
	} {
		d := launch(t, nil, append([]string{"mcp"}, strings.Fields(args)...)...)
		if d.status() != 2 || !strings.Contains(d.stderr.String(), want) {
			t.Errorf("%s: status %d", args, d.status())
		}
	}
}
