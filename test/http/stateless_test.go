//go:build linux

package http_test

import (
	"fmt"
	"syscall"
	"testing"
)

func (c client) workspacePID(name string) int {
	c.t.Helper()
	return c.with("Rea-Workspace", name).postStateless("echo", "").expect(c.t, 200, `"result"`).reply().Result.PID
}

func TestWorkspaces(t *testing.T) {
	t.Parallel()
	c := bridge(t, "MAX_SESSIONS=2").client()
	unnamed, named := c.workspacePID(""), c.workspacePID("a")
	if unnamed == named || c.workspacePID("") != unnamed || c.workspacePID("a") != named {
		t.Error("a workspace is not one process of its own")
	}
	c.with("Rea-Workspace", "b").postStateless("echo", "").expect(t, 503, "Too many active sessions", `"id":1`)
	c.post(initialize).expect(t, 503)
	check(syscall.Kill(named, syscall.SIGKILL))
	c.awaitMetric("rea_bridge_sessions", 1)
	if c.workspacePID("a") == named {
		t.Error("a dead server answered")
	}
}

func TestWorkspaceIdlesOutUnderASubscription(t *testing.T) {
	t.Parallel()
	c, body := bridge(t, "IDLE_TIMEOUT_SECONDS=2").client().stateless(1, "subscriptions/listen", "")
	s := c.stream("POST", body)
	s.expect("acknowledged")
	s.expect(`"id":1,"error"`, "idle")
	c.awaitMetric("rea_bridge_sessions", 0)
}

func TestStatelessCallersStayApart(t *testing.T) {
	t.Parallel()
	c := bridge(t).client()
	var held []stream
	for i := range 2 {
		who := fmt.Sprint("caller-", i)
		from, body := c.stateless(1, "subscriptions/listen", text(who))
		from.stream("POST", body).expect(who, `subscriptionId":1}`)
		from, body = c.stateless(1, "hold", text(who), `"progressToken":1`)
		held = append(held, from.stream("POST", body))
		held[i].expect(who, `"progressToken":1,`)
	}
	// A cancellation by ID could hit either caller. A hang-up hits its own call.
	c.with("Mcp-Protocol-Version", "2026-07-28").post(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`).expect(t, 202)
	held[0].Close()
	c.awaitSeen(`"requestId":"rea-bridge-2"`)
	// Neither a log message nor a request of the server goes to a bystander.
	c.postStateless("flood", `"count":1`).expect(t, 200)
	c.postStateless("ask", "").expect(t, 200, "takes no requests")
	c.postStateless("release", "").expect(t, 200)
	held[1].expect("caller-1", `"id":1}`)
}

func TestStatelessHeadersMustMirrorTheBody(t *testing.T) {
	bothDoors(t, func(t *testing.T, d *daemon) {
		c, body := d.client().stateless(5, "tools/call", `"name":"é"`)
		c = c.with("Mcp-Name", "=?base64?w6k=?=")
		for _, wrong := range [][]string{
			{"Mcp-Name", "other"}, {"Mcp-Name", ""}, {"Mcp-Method", "tools/list"}, {"Mcp-Method", ""},
			{"Mcp-Protocol-Version", "2025-11-25"}, {"Mcp-Protocol-Version", ""},
		} {
			c.with(wrong...).post(body).expect(t, 400, `"id":5`, "-32020")
		}
		if code := c.post(body).reply().Error.Code; code == -32020 {
			t.Error("matching headers were refused")
		}
		c.post(rpc(5, "tools/call", "")).expect(t, 400, "-32602")
		c.do("GET", "").expect(t, 405)
		c.postStateless("no/such", "").expect(t, 404, "-32601")
	})
}

func TestProbeOfAnOlderServerFreesItsSlot(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"legacy", "mute"} {
		c := bridgeTo(t, puppet(mode), "MAX_SESSIONS=1").client()
		c.postStateless("server/discover", "").expect(t, 404, `"id":1`, "-32601")
		if c.metric("rea_bridge_sessions") != 0 {
			t.Errorf("%s: the probed server keeps its slot", mode)
		}
	}
}
