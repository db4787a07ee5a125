//go:build linux

package http_test

import (
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestEachSessionHasAProcess(t *testing.T) {
	t.Parallel()
	d := bridge(t)
	a, b := d.client().open(), d.client().open()
	if !regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`).MatchString(a.session()) {
		t.Errorf("session ID %q is not a random UUID", a.session())
	}
	child, grandchild := a.call("echo", "").PID, a.call("spawn", "").PID
	if b.call("echo", "").PID == child {
		t.Error("two sessions share a process")
	}
	a.do("DELETE", "").expect(t, 200)
	if alive(child) {
		t.Error("DELETE returned before the process had stopped")
	}
	eventually(t, "the grandchild's end", func() bool { return !alive(grandchild) })
	b.to(d.at("/healthz")).do("GET", "").expect(t, 200, `"sessions":1`)
}

func TestRacingInitializesRespectTheCap(t *testing.T) {
	t.Parallel()
	d := bridgeTo(t, append([]string{"sh", "-c", `sleep 0.3; exec "$@"`, "sh"}, puppet("normal")...), "MAX_SESSIONS=3")
	var racers []<-chan answer
	for range 24 {
		racers = append(racers, d.client().later(initialize))
	}
	statuses := map[int]int{}
	for _, racer := range racers {
		statuses[(<-racer).status]++
	}
	if started := d.client().metric("rea_bridge_sessions_started_total"); statuses[200] != 3 || statuses[503] != 21 || started != 3 {
		t.Errorf("statuses %v and %d processes, want 3 admitted", statuses, started)
	}
}

func TestUnfinishedInitializeStopsItsProcess(t *testing.T) {
	t.Parallel()
	refused := bridgeTo(t, puppet("refusing")).client()
	if a := refused.post(initialize).expect(t, 200, `"error"`); a.header.Get("Mcp-Session-Id") != "" || refused.metric("rea_bridge_sessions") != 0 {
		t.Error("a refused initialize left a session")
	}

	c := bridgeTo(t, puppet("mute")).client()
	leaver, hangUp := c.droppable()
	leaver.later(initialize)
	c.awaitMetric("rea_bridge_sessions", 1)
	hangUp()
	c.awaitMetric("rea_bridge_sessions", 0)
}

func TestIdleTimeout(t *testing.T) {
	t.Parallel()
	c := bridge(t, "IDLE_TIMEOUT_SECONDS=2").client().open()
	events := c.stream("GET", "")
	for range 6 {
		time.Sleep(500 * time.Millisecond)
		c.post(`{"jsonrpc":"2.0","method":"notifications/x"}`).expect(t, 202)
	}
	pid := c.call("echo", `"ms":3000`).PID // a running call is activity
	c.call("echo", "")
	events.expectEnd() // an open stream is not
	c.post(rpc(1, "echo", "")).expect(t, 404)
	eventually(t, "the process's end", func() bool { return !alive(pid) })
}

func TestSignalStopsEveryServer(t *testing.T) {
	t.Parallel()
	for mode, signal := range map[string]syscall.Signal{"normal": syscall.SIGINT, "stubborn": syscall.SIGTERM} {
		d := bridgeTo(t, puppet(mode))
		c := d.client().open()
		child, grandchild := c.call("echo", "").PID, c.call("spawn", "").PID
		waiting := c.later(rpc(1, "hold", ""))
		c.awaitSeen("hold")
		check(syscall.Kill(d.PID(), signal))
		(<-waiting).expect(t, 200, "shutting down")
		if status := d.status(); status != 0 || alive(child) {
			t.Errorf("%s: status %d, server alive: %v", mode, status, alive(child))
		}
		eventually(t, "the grandchild's end", func() bool { return !alive(grandchild) })
	}
}

func TestLog(t *testing.T) {
	t.Parallel()
	d := bridge(t, "LOG_LEVEL=DEBUG")
	c := d.client().open()
	c.call("echo", text("a-private-body"))
	c.call("log", text("from the server: "+token+` password=hunter2 {"api_key":"k-123"} Cookie: a=crumb; b=crumb`))
	c.with("Authorization", "Bearer a-wrong-guess").post(initialize).expect(t, 401)
	if line := d.stdout.await(t, "from the server"); line.Source != "rea" || line.Level != "INFO" || line.SessionID != c.session() || !strings.Contains(line.Msg, "[REDACTED]") {
		t.Errorf("the server's line: %+v", line)
	}
	if line := d.stdout.await(t, "session started"); line.RequestID == "" || line.ConnectionID == "" || line.SessionID != c.session() {
		t.Errorf("the session's line: %+v", line)
	}
	if d.stdout.await(t, "request refused").RequestID == "" || d.stdout.await(t, "request served").RequestID == "" {
		t.Error("a request has no ID")
	}
	d.Stop(patience)
	log := d.stdout.String()
	for _, private := range []string{token, "a-private-body", "hunter2", "k-123", "crumb", "a-wrong-guess"} {
		if strings.Contains(log, private) {
			t.Errorf("the log shows %s", private)
		}
	}
	lines := d.stdout.lines()
	if len(lines) != strings.Count(log, "\n") || d.stderr.String() != "" {
		t.Error("not all output is JSON lines on stdout")
	}
	for _, line := range lines {
		if _, err := time.Parse(time.RFC3339, line.Time); err != nil || line.Service != "rea-bridge" || line.Level != strings.ToUpper(line.Level) {
			t.Errorf("malformed: %+v", line)
		}
	}
}
