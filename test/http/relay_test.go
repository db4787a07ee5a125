//go:build linux

package http_test

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestBytesSurvive(t *testing.T) {
	t.Parallel()
	c := bridge(t).client().open()
	sent := `{"z":1.50,"method":"echo","params":{"n":18446744073709551615,"s":"é\u00e9<\/","a":[1e400]},"id":7,"jsonrpc":"2.0"}`
	if got := c.post(sent).reply().Result.Line; got != sent {
		t.Errorf("the server got %s\nwant %s", got, sent)
	}
	pretty := "{\r\n  \"jsonrpc\": \"2.0\",\n\t\"id\": 8,\n  \"method\": \"echo\"\n}\n"
	if got := c.post(pretty).reply().Result.Line; strings.Join(strings.Fields(got), "") != `{"jsonrpc":"2.0","id":8,"method":"echo"}` {
		t.Errorf("the server got %q", got)
	}
	// The server writes this a byte at a time, so characters straddle reads.
	reply := `{"result":{"b":9007199254740993,"a":"日本語🙂"},"extra":null,"id":$,"jsonrpc":"2.0"}`
	for _, id := range []string{"1", "9007199254740993", "-1.0", `"\u0041\"é"`, `"rea-bridge-1"`} {
		if got, want := c.post(rpc(id, "verbatim", text(reply))).body, strings.Replace(reply, "$", id, 1); got != want {
			t.Errorf("the client got %s\nwant %s", got, want)
		}
	}
}

func TestLargeMessages(t *testing.T) {
	t.Parallel()
	const size = 17 << 20 // more than the SDK's transports take
	r := bridge(t).client().open().call("echo", fmt.Sprintf(`"size":%d,`, size)+text(strings.Repeat("y", 3<<20)))
	if len(r.Text) != size || strings.Count(r.Line, "y") != 3<<20 {
		t.Errorf("got %d bytes back, and the server got %d", len(r.Text), len(r.Line))
	}
}

func TestBannersGoToTheLog(t *testing.T) {
	t.Parallel()
	d := bridgeTo(t, append([]string{"sh", "-c", `echo 'Server v1 ready'; echo; echo '{"level":30,"method":"GET"}'; exec "$@"`, "sh"}, puppet("normal")...))
	if a := d.client().open().post(rpc(1, "say", text("[1, 2"))).expect(t, 200, `"result"`); a.body[0] != '{' {
		t.Errorf("noise reached the client: %s", a.body)
	}
	d.stdout.await(t, "Server v1 ready")
}

func TestUnusableReplyFailsItsCall(t *testing.T) {
	t.Parallel()
	c := bridge(t).client().open()
	c.post(rpc(1, "verbatim", text(`{"jsonrpc": "2.0", "id": $, "result": {"ratio": NaN}}`))).expect(t, 200, `"id":1,"error"`, "not valid JSON")
	c.post(rpc(2, "verbatim", text(`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"?"}}`))).expect(t, 200, `"id":2,"error"`, "-32700")
}

func TestEndlessLineEndsTheSession(t *testing.T) {
	t.Parallel()
	d := bridgeTo(t, []string{"cat", "/dev/zero"})
	d.client().post(initialize).expect(t, 500)
	if !strings.Contains(d.stdout.await(t, "session ended").Reason, "128 MiB") {
		t.Error("the log does not name the limit")
	}
}

func TestSameIDAtOnce(t *testing.T) {
	t.Parallel()
	c := bridge(t).client().open()
	var streams []stream
	for i := range 3 {
		streams = append(streams, c.stream("POST", rpc(1, "hold", text(fmt.Sprint("call-", i))+`,"_meta":{"progressToken":"p"}`)))
		streams[i].expect(`"progressToken":"p"`, fmt.Sprint("call-", i))
	}
	c.call("release", "")
	for i, s := range streams {
		s.expect(`"id":1}`, fmt.Sprint("call-", i))
		s.expectEnd()
	}
}

func TestLateReplyIsNotTakenForAnother(t *testing.T) {
	t.Parallel()
	c := bridge(t).client().open()
	leaver, hangUp := c.droppable()
	left := leaver.later(rpc(1, "hold", text("old")))
	c.awaitSeen("old")
	hangUp()
	<-left
	c.awaitMetric("rea_bridge_calls_in_flight", 0)
	second := c.later(rpc(1, "echo", text("new")+`,"ms":500`))
	c.awaitSeen("new")
	c.call("release", "")
	(<-second).expect(t, 200, "new", `"id":1}`)
	if seen := c.call("seen", "").Text; strings.Contains(seen, "cancelled") {
		t.Errorf("a hang-up cancelled a session's call:\n%s", seen)
	}
}

func TestCancellationNamesTheCallAsTheServerKnowsIt(t *testing.T) {
	t.Parallel()
	c := bridge(t).client().open()
	waiting := c.later(rpc("9007199254740993", "hold", ""))
	c.awaitSeen(`"id":"rea-bridge-`)
	c.post(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":9007199254740993}}`).expect(t, 202)
	c.awaitSeen(`"requestId":"rea-bridge-`)
	(<-waiting).expect(t, 200, `"id":9007199254740993`, "Request cancelled")
}

func TestServerRequestsReachTheClient(t *testing.T) {
	t.Parallel()
	c := bridge(t).client().open()
	const reply = `{"jsonrpc":"2.0","id":"q","result":{"model":"chosen"}}`
	s := c.stream("POST", rpc(1, "ask", ""))
	s.expect("sampling/createMessage")
	c.post(reply).expect(t, 202)
	s.expect(`"id":1}`, "chosen")

	// A call that cannot stream has them sent on the GET stream, even one opened later.
	waiting := c.with("Accept", "application/json").later(rpc(2, "ask", ""))
	c.stream("GET", "").expect("sampling/createMessage")
	c.post(reply).expect(t, 202)
	(<-waiting).expect(t, 200, "chosen")
}

func TestNotificationsWaitForTheGETStream(t *testing.T) {
	t.Parallel()
	c := bridge(t).client().open()
	changed := text(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
	c.call("say", changed)
	first := c.stream("GET", "")
	first.expect("list_changed")
	second := c.stream("GET", "")
	first.expectEnd()
	c.call("say", changed)
	second.expect("list_changed")
	c.do("DELETE", "").expect(t, 200)
	second.expectEnd()
}

func TestBatch(t *testing.T) {
	t.Parallel()
	c := bridge(t).client().open()
	batch := "[" + rpc(1, "echo", "") + `, {"jsonrpc":"2.0","method":"notifications/x"},` + "\n" + rpc(2, "echo", "") + "]"
	c.post(batch).expect(t, 200, `"id":1}`, `"id":2}`, "event: message")
	if a := c.with("Accept", "application/json").post(batch).expect(t, 200, `"id":1}`, `"id":2}`, "},{"); a.body[0] != '[' || !strings.HasSuffix(a.body, "]") {
		t.Errorf("got %s, want an array", a.body)
	}
	c.awaitSeen("notifications/x")
}

func TestPipelinedRequestsRunInTurn(t *testing.T) {
	t.Parallel()
	d := bridge(t)
	c := d.client().open()
	conn, responses := d.dial()
	rawPost(conn, c.session(), rpc(1, "hold", ""))
	rawPost(conn, c.session(), rpc(2, "second", ""))
	c.awaitSeen("hold")
	time.Sleep(200 * time.Millisecond)
	if strings.Contains(c.call("seen", "").Text, "second") {
		t.Error("the second request ran beside the first")
	}
	c.call("release", "")
	for _, want := range []string{`"id":1}`, `"id":2}`} {
		a, _ := rawAnswer(responses)
		a.expect(t, 200, want)
	}
}

func TestDeadServerFailsItsCalls(t *testing.T) {
	t.Parallel()
	d := bridge(t)
	c, other := d.client().open(), d.client().open()
	grandchild := c.call("spawn", "").PID // it holds the output pipe open
	plain, streamed := c.later(rpc(1, "hold", "")), c.stream("POST", rpc(2, "hold", `"_meta":{"progressToken":1}`))
	streamed.expect("progress")
	c.awaitSeen(`"id":1,"method":"hold"`)
	check(syscall.Kill(c.call("echo", "").PID, syscall.SIGKILL))
	(<-plain).expect(t, 200, `"id":1,"error"`, "exited")
	streamed.expect(`"id":2,"error"`)
	c.post(rpc(3, "echo", "")).expect(t, 404)
	eventually(t, "the grandchild's end", func() bool { return !alive(grandchild) })
	other.call("echo", "")
}

func TestSlowReaderHoldsUpOnlyItself(t *testing.T) {
	t.Parallel()
	d := bridge(t)
	slow, other := d.client().open(), d.client().open()
	const count = 1000
	s := slow.stream("POST", rpc(1, "flood", fmt.Sprintf(`"count":%d,"size":100000`, count)))
	for range 100 {
		other.call("echo", "")
		time.Sleep(10 * time.Millisecond)
	}
	if heap := other.metric("go_memstats_heap_inuse_bytes"); heap > 20<<20 || other.metric("rea_bridge_calls_in_flight") != 1 {
		t.Errorf("the bridge holds %d bytes for a reader that takes none, or has dropped it", heap)
	}
	for range count {
		s.expect("notifications/message")
	}
	s.expect(`"id":1}`)
}

func TestServerThatStopsReadingCanStillBeDeleted(t *testing.T) {
	t.Parallel()
	c := bridge(t).client().open()
	pid := c.call("echo", "").PID
	c.post(`{"jsonrpc":"2.0","method":"stall"}`).expect(t, 202)
	var calls sync.WaitGroup
	for id := range 3 {
		calls.Go(func() {
			if a := c.post(rpc(id, "echo", text(strings.Repeat("x", 2<<20)))); a.reply().Error.Code == 0 {
				t.Errorf("got %d %.200s (%v), want an error", a.status, a.body, a.err)
			}
		})
	}
	c.awaitMetric("rea_bridge_calls_in_flight", 3)
	c.do("DELETE", "").expect(t, 200)
	if calls.Wait(); alive(pid) {
		t.Error("the server lives on")
	}
}
