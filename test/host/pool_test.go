//go:build linux

package host_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestDeadAndSilentServersDoNotHoldTheListAndJoinLater(t *testing.T) {
	u := newUser(t)
	u.configure(object{
		"good": u.puppet("good", sessionEra), "late": u.puppet("late", "late"), "silent": u.puppet("silent", "silent"),
		"crash": u.puppet("crash", "crash"), "missing": object{"command": u.path("nothing")}, "bad": object{"args": 1},
	}, "host", object{"startSeconds": 600})
	c := u.host()
	began := time.Now()
	u.lacks(c.tools(), "late__")
	if waited := time.Since(began); waited > 30*time.Second { // the exact bound is tested on a fake clock
		t.Errorf("the first list took %v", waited)
	}
	c.await("good__echo")
	u.write("late.events.go", "")
	c.hears("tools changed")
	c.await("late__echo")
	u.contains(c.call("crash__echo", nil), "the server crash is unavailable", "cannot sign in")
	u.eventually("the back-off doubles", func() bool { return u.events("crash", "start") >= 3 })
	if starts, most := u.events("crash", "start"), 7+int(time.Since(began)/(30*time.Second)); starts > most {
		t.Errorf("started %d times in %v", starts, time.Since(began))
	}
}

func TestACallThatMayHaveRunIsNotReplayed(t *testing.T) {
	u := newUser(t)
	u.configure(object{"p": u.puppet("p", sessionEra)})
	c := u.host("--allow", "p")
	c.expect("p__count", nil, "1")
	u.eventually("a subscription", func() bool { return c.Subscribe(c.ctx, &mcp.SubscribeParams{URI: "puppet://note"}) == nil })
	u.contains(c.call("p__die", nil), "ERROR", "exit status 3", "may have run")
	u.eventually("it is restarted unasked", func() bool { return u.events("p", "start") == 2 })
	c.expect("p__count", nil, "1")
	c.expect("p__touch", nil, "touched")
	c.hears("updated puppet://note")
	if n := u.events("p", "dying"); n != 1 {
		t.Errorf("the call ran %d times", n)
	}
}

func TestALostSessionIsBegunAgainWithoutAReplay(t *testing.T) {
	u := newUser(t)
	var forget atomic.Bool
	server := u.remotePuppet("p", sessionEra, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost && forget.Swap(false) {
				http.NotFound(w, r)
				return
			}
			next.ServeHTTP(w, r)
		})
	})
	u.configure(object{"p": object{"type": "http", "url": server.URL}})
	c := u.host("--allow", "p")
	c.expect("p__count", nil, "1")
	u.eventually("every list is in", func() bool {
		return u.events("p", "prompts/list")+u.events("p", "resources/list")+u.events("p", "resources/templates/list") == 3
	})
	forget.Store(true)
	u.contains(c.call("p__count", nil), "ERROR", "no longer knows the session")
	c.expect("p__count", nil, "2")
}

func TestThePoolKeepsWhatIsBusyOrHoldsState(t *testing.T) {
	u := newUser(t)
	servers := object{}
	for _, name := range []string{"busy", "stateful", "idle", "other"} {
		servers[name] = u.puppet(name, sessionEra)
	}
	u.configure(servers, "host", object{"maxConnections": 2})
	c := u.host("--allow", "*")
	running := func(name string) bool { return u.events(name, "start") > u.events(name, "stop") }
	c.await("busy__echo", "stateful__echo", "idle__echo", "other__echo")
	c.expect("stateful__count", nil, "1")
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	go c.callWith(ctx, &mcp.CallToolParams{Name: "busy__hang"})
	u.eventually("the call runs", func() bool { return u.events("busy", "hanging") == 1 })
	c.expect("idle__echo", nil, "{}")
	c.expect("other__echo", nil, "{}")
	u.eventually("the idle ones are evicted", func() bool { return !running("idle") && !running("other") })
	c.expect("stateful__count", nil, "2")
	if !running("busy") || strings.Contains(u.read("busy.events"), "cancelled") {
		t.Error("the busy server was evicted")
	}
	before := u.read("idle.events") + u.read("stateful.events")
	if u.contains(c.tools(), "idle__echo"); u.read("idle.events")+u.read("stateful.events") != before {
		t.Error("a cached list reached a server")
	}
}

func TestAnOldListIsFetchedAgain(t *testing.T) {
	u := newUser(t)
	u.configure(object{"p": u.puppet("p", sessionEra)}, "host", object{"cacheSeconds": 1})
	c := u.host()
	c.await("p__echo")
	first := u.events("p", "tools/list")
	u.eventually("the server is asked again", func() bool { return c.tools() != "" && u.events("p", "tools/list") > first })
}

func TestAHostOfItsOwnConfigurationIsRefused(t *testing.T) {
	u := newUser(t)
	u.configure(object{"again": object{"command": "rea", "args": []string{"host", "--config", u.path("data/host.json")}}})
	u.contains(u.rea(1, "", "servers", "test"), "again", "failed", "host of that same file")
}
