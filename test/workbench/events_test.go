package workbench_test

import (
	"context"
	"strings"
	"testing"

	"rea/test/mcptest"
	"rea/test/workbench/rig"
)

func TestEventsTellWhoChangedWhatAndSurviveAReconnect(t *testing.T) {
	t.Parallel()
	home, binary := t.TempDir(), hello(t)
	s := rig.ServeWith(t, []string{"REA_HOME=" + home})
	a, agent := apiOf(t, s), s.Agent()
	events := a.listen()
	expect := func(kind, by, text string) event {
		t.Helper()
		e := events.next(kind)
		if e.By != by || !strings.Contains(string(e.Data), text) {
			t.Errorf("%s by %q: %s; want it by %q, with %s", kind, e.By, e.Data, by, text)
		}
		return e
	}
	expect("state", "", `"target":null`)
	agent.Call("open_binary", mcptest.Args{"path": binary})
	last := expect("target", "mcp", `"sort":"native"`)
	events.close()

	agent.Call("set_address_name", mcptest.Args{"address": "greet", "name": "welcome"})
	a.expect(200, "", post, "/api/tools/goto_address", `{"address":"welcome"}`)
	cursor := mcptest.Get[string](agent, "current_address", mcptest.Args{})
	events = a.listen("Last-Event-ID", last.ID)
	expect("annotation", "mcp", `"address":"`+cursor+`","key":"","value":"welcome"`)
	expect("cursor", "page", cursor)
	expect("state", "", `"evidence":3`)

	runRea(t, home, "comment", binary, "main", "from a terminal")
	expect("annotation", "outside", "from a terminal")
	agent.Call("close_binary", mcptest.Args{})
	expect("target", "mcp", `"target":null`)
	expect("evidence", "mcp", `"count":0`)

	events = a.listen("Last-Event-ID", "99999") // from an earlier process
	expect("state", "", `"evidence":0`)
}

func TestAQuestionEndsInARefusalUnlessItIsAllowed(t *testing.T) {
	t.Parallel()
	s := rig.Serve(t)
	a := apiOf(t, s)
	events := a.listen()
	const search = "/api/tools/rea_search_command_room"
	type waiting struct {
		Consents []struct {
			ID string `json:"id"`
		} `json:"consents"`
	}
	ask := func(ctx context.Context) (id string, outcome chan reply) {
		outcome = make(chan reply, 1)
		request := a.request(ctx, post, search, `{"query":"x"}`)
		go func() { outcome <- roundTrip(request) }()
		for {
			if now := decode[waiting](t, string(events.next("consent").Data)); len(now.Consents) > 0 {
				return now.Consents[0].ID, outcome
			}
		}
	}
	id, outcome := ask(t.Context())
	a.expect(400, "", post, "/api/consents/"+id, `{"allow":"yes"}`)
	a.expect(200, "", post, "/api/consents/"+id, `{}`)
	if r := <-outcome; r.status != 403 || !strings.Contains(r.body, "the user refused") {
		t.Errorf("an answer that does not allow: %+v", r)
	}
	a.expect(404, "answered or withdrawn", post, "/api/consents/"+id, `{"allow":true}`)

	ctx, hangUp := context.WithCancel(t.Context())
	ask(ctx)
	hangUp()
	if e := events.next("consent"); string(e.Data) != `{"consents":[]}` {
		t.Errorf("a cancelled call's question stays: %s", e.Data)
	}

	_, outcome = ask(t.Context())
	s.Stop()
	if r := <-outcome; r.status == 200 {
		t.Errorf("a question that the server's end cut short: %+v", r)
	}
}
