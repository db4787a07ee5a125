//go:build unix

// Package pods_test runs pods through the built rea, on real binaries, with a scripted model.
package pods_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"rea/internal/host/audit"
	"rea/internal/pods"
	"rea/internal/tool"
	"rea/test/hosttest"
	"rea/test/modeltest"
)

type object = hosttest.Object

// scripts has each agent's steps, by its name. An agent's next step follows from the results in its history.
type scripts map[string][]modeltest.Step

type user struct {
	*hosttest.User
	model *modeltest.Server
}

func agentOf(r modeltest.Request) string {
	return regexp.MustCompile(`You are the agent "([^"]+)"`).FindStringSubmatch(r.Said("user")[0])[1]
}

func newUser(t *testing.T, all scripts) *user {
	t.Parallel()
	model := modeltest.Serve(t, func(r modeltest.Request) modeltest.Reply {
		steps, next := all[agentOf(r)], len(r.Said("tool"))
		if next >= len(steps) {
			t.Errorf("%s has no step %d, after: %.500s", agentOf(r), next, r.Last())
			return modeltest.Reply{Status: 400}
		}
		return steps[next](r)
	})
	return &user{hosttest.NewUser(t, model.Env()...), model}
}

// asked returns the requests of one agent.
func (u *user) asked(agent string) []modeltest.Request {
	return slices.DeleteFunc(u.model.Requests(), func(r modeltest.Request) bool { return agentOf(r) != agent })
}

// echo answers with the last result.
func echo(r modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: r.Last()} }

// first gives a reply once, and from then on takes the step.
func first(reply modeltest.Reply, then modeltest.Step) modeltest.Step {
	var once sync.Once
	return func(r modeltest.Request) modeltest.Reply {
		step := then
		once.Do(func() { step = modeltest.Send(reply) })
		return step(r)
	}
}

func hangOnce(then modeltest.Step) modeltest.Step { return first(modeltest.Reply{Hang: true}, then) }

// background starts a command, and returns once an agent has made so many requests.
func (u *user) background(agent string, requests int, args ...string) *exec.Cmd {
	cmd := u.Command(args...)
	u.Must(cmd.Start())
	u.Cleanup(func() { _ = cmd.Wait() }) // the test's context has ended it
	u.Eventually(agent+" asks the model", func() bool { return len(u.asked(agent)) >= requests })
	return cmd
}

func (u *user) history(args ...string) []pods.Run {
	return hosttest.JSON[tool.Page[pods.Run]](u.User, 0, append([]string{"pods", "history"}, args...)...).Items
}

func (u *user) run(status int, args ...string) pods.Run {
	u.Helper()
	return hosttest.JSON[pods.Run](u.User, status, append([]string{"pods"}, args...)...)
}

// expect checks the status of a run and of each agent.
func (u *user) expect(run pods.Run, want string) {
	u.Helper()
	got := string(run.Status) + ":"
	for _, m := range run.Agents {
		got += fmt.Sprintf(" %s=%s", m.Name, m.Status)
	}
	if got != want {
		u.Fatalf("the run is %q, want %q; %s", got, want, run.Error)
	}
}

// calls counts, by the audit log, the calls of a tool that were let through.
func (u *user) calls(name string) (count int) {
	for _, record := range hosttest.JSON[[]audit.Record](u.User, 0, "audit", "--limit", "0") {
		if strings.TrimPrefix(record.Name, "rea__") == name && record.Decision == "allowed" {
			count++
		}
	}
	return count
}
