//go:build linux

package host_test

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/testenv"
)

// person answers questions as told, and keeps them.
type person struct {
	answers chan *mcp.ElicitResult
	asked   text
}

func (p *person) options() *mcp.ClientOptions {
	p.answers = make(chan *mcp.ElicitResult, 1)
	return &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		fmt.Fprintln(&p.asked, r.Params.Message)
		select {
		case answer := <-p.answers:
			return answer, nil
		default:
			return &mcp.ElicitResult{Action: "decline"}, nil
		}
	}}
}

func (p *person) willAgree(remember bool) {
	p.answers <- &mcp.ElicitResult{Action: "accept", Content: object{"remember": remember}}
}

func TestDeniedAskedAndRememberedCalls(t *testing.T) {
	for _, era := range []string{sessionEra, statelessEra} {
		t.Run(era, func(t *testing.T) {
			u, p := newUser(t), new(person)
			u.configure(object{"p": u.puppet("p", sessionEra)}, "policy", object{"allow": []string{"p.grow", "p__die"}})
			c := u.connect(u.overStdio("--deny", "*__d*"), era, p.options())
			c.await("p__echo")
			u.lacks(c.tools(), "p__die")
			u.contains(c.call("p.die", nil), "FAILED", "deny *__d*")
			u.contains(c.call("p__echo", object{"path": "a\u202e\x1bb"}), "FAILED", "the user refused")
			u.contains(p.asked.String(), "p__echo", "Repeats its arguments.", `"path": "a\u202e\u001bb"`)
			if n := u.events("p", "tools/call"); n != 0 {
				t.Fatalf("%d refused calls reached the server", n)
			}
			p.willAgree(false)
			c.expect("p__echo", nil, "{}")
			u.contains(c.call("p__echo", nil), "the user refused")
			p.willAgree(true)
			c.expect("p__echo", nil, "{}")
			c.expect("p__echo", object{"n": 2}, `{"n":2}`)

			// The answer outlives the host, but not the definition.
			u.host().expect("p__echo", nil, "{}")
			c.expect("p__grow", nil, "grew")
			c.await("p__grown")
			u.eventually("the answer lapses", func() bool { return strings.Contains(c.call("p__echo", nil), "the user refused") })
			u.contains(u.rea(0, "", "servers", "list"), "allow  p__echo")
			u.contains(u.rea(0, "", "servers", "forget", "p"), "forgotten: 1")
			u.contains(u.host().call("p__echo", nil), "needs consent")

			u.must(c.Close())
			u.contains(u.rea(0, "", "audit", "--json", "-n", "0"), `"reason":"the user agreed","arguments":"{}","outcome":"ok"`,
				"the user agreed, and it is remembered", `"reason":"a remembered answer","arguments":"{\"n\":2}"`, `"client":"tester"`)
			refused := u.rea(0, "", "audit", "--refused", "-n", "0")
			u.contains(refused, "deny *__d*", "the user refused", "no way to ask")
			u.lacks(refused, "agreed", "\x1b", "\u202e")
		})
	}
}

func TestARefusalNamesTheCommandThatAllowsTheCall(t *testing.T) {
	u := newUser(t)
	u.configure(object{"my server": u.puppet("p", sessionEra)}, "policy", object{"ask": []string{"*"}})
	c := u.host()
	refusal := c.call("my server.count", nil)
	u.contains(refusal, "FAILED", "no way to ask")
	shell := exec.Command("sh", "-c", regexp.MustCompile(`rea servers allow .*`).FindString(refusal))
	shell.Env = u.env
	u.must(shell.Run())
	c.expect("my server.count", nil, "1")
	u.contains(c.call("my server.echo", nil), "no way to ask")
}

func TestADenialAddedWhileAQuestionWaitsStillWins(t *testing.T) {
	u := newUser(t)
	u.configure(object{"p": u.puppet("p", sessionEra)})
	var c *client
	c = u.connect(u.overStdio(), sessionEra, &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		u.configure(object{"p": u.puppet("p", sessionEra)}, "policy", object{"deny": []string{"p__count"}})
		u.eventually("the host reads the rule", func() bool { return !strings.Contains(c.tools(), "p__count") })
		return &mcp.ElicitResult{Action: "accept", Content: object{}}, nil
	}})
	u.contains(c.call("p__count", nil), "FAILED", "deny p__count")
	u.lacks(u.read("p.events"), "tools/call")
}

func TestADeniedServerIsNeverStarted(t *testing.T) {
	u := newUser(t)
	u.configure(object{"p": u.puppet("p", sessionEra)})
	c := u.host("--deny", "p", "--allow", "*")
	u.contains(c.call("p__echo", nil)+c.resource("puppet://note"), "deny p", "not found")
	if c.tools() != " " || u.read("p.events") != "" {
		t.Errorf("tools%s, events %q", c.tools(), u.read("p.events"))
	}
}

func TestOnlyHarmlessBuiltInToolsAreAllowedByDefault(t *testing.T) {
	u := newUser(t)
	u.configure(object{"rea": object{}})
	c := u.host()
	u.contains(c.call("rea__open_binary", object{"path": testenv.File(t, "/usr/bin/git")}), `"format":"elf"`)
	u.contains(c.call("rea__export_evidence_bundle", object{"path": u.path("out.json")}), "FAILED", "needs consent")
}

func TestTheTerminalIsAskedWhenTheClientCannotBe(t *testing.T) {
	u := newUser(t)
	u.configure(object{"p": u.puppet("p", sessionEra)})
	terminal := exec.Command(testenv.Program(t, "script"), "-qfec", "exec rea host --http", "/dev/null")
	terminal.Env = u.env
	keyboard, err := terminal.StdinPipe()
	u.must(err)
	_, url := u.start(terminal, `http://[\d.:]+/mcp`)
	c := u.connect(overHTTP(url), sessionEra, &mcp.ClientOptions{})
	for i, step := range []struct{ tool, typed, want string }{{"p__count", "no", "the user refused"}, {"p__count", "a", "1"}, {"p__echo", "never", "the user refused"}} {
		said := make(chan string)
		go func() { said <- c.call(step.tool, object{"n": 40 + i}) }()
		u.eventually("the question", func() bool { return strings.Count(u.log.String(), "[y]es") > i })
		fmt.Fprintln(keyboard, step.typed)
		u.contains(<-said, step.want)
	}
	u.contains(u.log.String(), `"n": 41`)
	c.expect("p__count", nil, "2")
	u.contains(c.call("p__echo", nil), "rea servers forget p__echo")
}

func TestACallThatCannotBeRecordedIsNotMade(t *testing.T) {
	u := newUser(t)
	u.configure(object{"p": u.puppet("p", sessionEra)})
	u.write("data/audit", "a file where the folder should be")
	u.contains(u.host("--allow", "p").call("p__count", nil), "ERROR", "audit log cannot be written")
	u.lacks(u.read("p.events"), "tools/call")
}
