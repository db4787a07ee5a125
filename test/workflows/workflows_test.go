package workflows_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"rea/internal/n8n"
	"rea/test/hosttest"
)

func (s *standIn) trigger(status int, args ...string) n8n.Status {
	s.Helper()
	return hosttest.JSON[n8n.Status](s.User, status, append([]string{"workflows", "trigger"}, args...)...)
}

func (s *standIn) secret(name, value string) {
	cmd := s.Command("secrets", "set", name)
	cmd.Stdin = strings.NewReader(value)
	s.Finish(0, cmd)
}

func TestOurExecutionIsFoundAmongThoseThatOnlyLookLikeIt(t *testing.T) {
	s := start(t, func(s *standIn) {
		s.onHook = func(_ http.ResponseWriter, request object) {
			stranger := object{"headers": object{}, "body": request["body"]}
			s.execute("success", stranger, "earlier")
			s.execute("success", request, request["body"])
			s.execute("success", stranger, request) // its output quotes our request
			s.execute("success", request, "a retry")["retryOf"] = "2"
			s.execute("success", request, "a run in the editor")["mode"] = "manual"
			s.execute("running", stranger)
		}
	})
	c := s.Host(nil, "--allow", "rea_trigger_workflow")
	got := hosttest.Call[n8n.Status](c, "rea_trigger_workflow", object{"workflowId": "post", "parameters": object{"n": uint64(1<<63 + 1)}})
	later := hosttest.JSON[n8n.Status](s.User, 0, "workflows", "status", got.RequestID)
	for _, e := range []*n8n.Execution{got.Execution, later.Execution} {
		if e == nil || e.ID != "2" || string(e.Output[0]) != `{"n":9223372036854775809}` {
			t.Errorf("%+v", e)
		}
	}
	if all := hosttest.Call[n8n.Status](c, "rea_get_workflow_status", object{"workflowId": "post"}); all.Execution != nil || len(all.Recent) != 6 || all.Recent[0].Status != "running" {
		t.Errorf("%+v", all)
	}
}

func TestAnExecutionThatCannotBeToldIsNotGuessed(t *testing.T) {
	for why, happen := range map[string]func(s *standIn, request object){
		"none carries its id":  func(s *standIn, request object) { s.execute("success", object{"headers": object{}}, request["body"]) },
		"redacted":             func(s *standIn, _ object) { s.execute("success", object{}) },
		"has not yet stored":   func(s *standIn, _ object) { s.execute("running", nil) },
		"[1 2] all carry":      func(s *standIn, request object) { s.execute("success", request); s.execute("success", request) },
		"may not read /execut": func(s *standIn, _ object) { s.onAPI = answer("/api/v1/executions", http.StatusForbidden, "") },
	} {
		t.Run(why, func(t *testing.T) {
			s := start(t, func(s *standIn) { s.onHook = func(_ http.ResponseWriter, request object) { happen(s, request) } })
			got := s.trigger(0, "post", "--wait", "1s")
			if s.Contains(strings.Join(got.Limitations, " "), "cannot be told", why); got.Execution != nil || got.Response.Status != http.StatusOK {
				t.Errorf("%+v", got)
			}
		})
	}
}

func answer(path string, status int, body string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == path {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
		return r.URL.Path == path
	}
}

func TestARunningExecutionIsFollowedAndItsOutputIsPaged(t *testing.T) {
	var request object
	s := start(t, func(s *standIn) {
		s.onHook = func(_ http.ResponseWriter, given object) { request = given; s.execute("running", given) }
	})
	s.Contains(s.Rea(0, "workflows", "trigger", "post", "--wait", "0"), "running", "rea workflows status 1 --wait")
	s.mu.Lock()
	s.executions = nil
	s.execute("success", request, strings.Repeat("a", 30<<10), strings.Repeat("b", 30<<10))
	s.execute("error", request)["data"] = object{"resultData": object{"lastNodeExecuted": "Last", "error": object{"message": "out of\x1b paper"}}}
	s.mu.Unlock()
	s.Contains(s.Rea(0, "workflows", "status", "1"), "aaa", "offset 1")
	s.Contains(s.Rea(0, "workflows", "status", "1", "--offset", "1"), "bbb")
	s.Contains(s.Rea(1, "workflows", "status", "2"), `Last: out of\x1b paper`)
	s.Contains(s.Rea(1, "workflows", "status", "3"), "n8n has no execution 3")
	s.Contains(s.Rea(1, "workflows", "status", "1", "--workflow", "other"), "is of the workflow post")
}

func TestAVersionThatListsNoRunningExecutionIsWaitedFor(t *testing.T) {
	s := start(t, func(s *standIn) {
		var request object
		looks := 0
		s.onHook = func(_ http.ResponseWriter, given object) { request = given }
		s.onAPI = func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Query().Get("status") != "running" {
				return false
			} else if looks++; looks == 9 { // later than a newer version is given
				s.execute("success", request, "at last")
			}
			w.WriteHeader(http.StatusBadRequest)
			return true
		}
	})
	s.Contains(s.Rea(0, "workflows", "trigger", "post", "--wait", "3m"), "at last")
}

func TestAWebhookThatHangsUpIsNotCalledAgain(t *testing.T) {
	s := start(t, func(s *standIn) {
		s.workflows = []object{workflow("post", true, hook("Webhook", object{"path": "get"}))}
		s.onHook = func(_ http.ResponseWriter, request object) {
			s.execute("success", request, "it ran")
			panic(http.ErrAbortHandler)
		}
	})
	if s.Contains(s.Rea(0, "workflows", "trigger", "post"), "it ran", "has not been repeated"); len(s.hooks()) != 1 {
		t.Error(s.hooks())
	}
}

func TestWorkflowsArePagedAndSayWhyTheyCannotBeTriggered(t *testing.T) {
	s := start(t, func(s *standIn) {
		off, edited := hook("Webhook", object{"path": "x"}), workflow("edited", true, hook("Webhook", object{"path": "draft"}))
		off["disabled"], edited["activeVersion"] = true, object{"nodes": []object{hook("Webhook", object{"path": "/files/:name"})}}
		s.workflows = append(s.workflows, edited, workflow("idle", false, hook("Webhook", object{"path": "x"})), workflow("timed", true, off),
			workflow("two", true, hook("A", object{"path": "={{ $env.X }}"}), hook("B", object{"multipleMethods": true})))
	})
	c := s.Host(nil)
	if all := hosttest.Read[n8n.Workflows](c, "rea://workflows").Workflows; len(all) != 5 || all[2].Triggerable || !all[4].Triggerable {
		t.Errorf("%+v", all)
	}
	s.Contains(hosttest.Read[n8n.Detail](c, "rea://workflows/timed").Reason, "has no webhook")
	s.Contains(c.Fail("rea_trigger_workflow", object{"workflowId": "post"}), "needs consent")
	for args, want := range map[string]string{
		"idle": "is inactive", "timed": "has no webhook", "none": "there is no workflow none", "../users": "is not an id",
		"two": `"A", "B"`, "two --webhook A": "is an expression", "edited": "needs a value for name", "edited name=..": "needs a value for name",
	} {
		s.Contains(s.Rea(1, strings.Fields("workflows trigger "+args)...), want)
	}
	s.trigger(0, "two", "--webhook", "B")
	s.trigger(0, "edited", "name=a/b?", "q=x&y", "--parameters", `{"list":[1]}`)
	if hooks := s.hooks(); len(hooks) != 2 || !strings.HasPrefix(hooks[0], "POST /webhook/uuid {} ") || !strings.HasPrefix(hooks[1], "GET /webhook/uuid/files/a%2Fb%3F?list=%5B1%5D&q=x%26y ") {
		t.Error(hooks)
	}
}

func TestCredentialsGoOnlyWhereTheyBelong(t *testing.T) {
	const token = "the-webhooks-own-token"
	s := start(t, func(s *standIn) {
		s.workflows = []object{workflow("post", true, hook("Webhook", object{"path": "x", "authentication": "headerAuth"})), workflow("open", true, hook("Webhook", object{"path": "y"}))}
		s.onAPI = answer("/api/v1/workflows", http.StatusFound, "")
		s.onHook = func(w http.ResponseWriter, request object) {
			if len(s.hooked) > 1 {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(http.StatusTemporaryRedirect)
				return
			}
			s.execute("success", request, request, key)
			fmt.Fprint(w, request, key)
		}
	})
	s.Env = append(s.Env, "REA_N8N_KEY=")
	s.Contains(s.Rea(2, "workflows", "list"), "rea secrets set n8n")
	s.secret("n8n", key)
	s.Contains(s.Rea(2, "workflows", "trigger", "post"), "rea secrets set n8n.post", "NAME: VALUE")
	s.secret("n8n.post", "X-Token: "+token)
	said := s.Rea(0, "workflows", "trigger", "post") + s.Rea(0, "workflows", "status", "1") + s.Rea(2, "workflows", "list") + s.Rea(1, "workflows", "trigger", "open", "--wait", "0")
	s.Contains(said, `"x-token":"[REDACTED]"`, "the API key follows no redirect", "a redirect to /elsewhere, which is not followed")
	s.Lacks(said+s.Rea(0, "audit", "--json"), key, token)
	hooks := s.hooks()
	if len(hooks) != 2 {
		t.Fatalf("a redirect was followed: %s", hooks)
	}
	s.Contains(hooks[0], token)
	s.Lacks(hooks[0], key)
	s.Lacks(hooks[1], key, token)
}

func TestAWrongSettingOrServerIsNamed(t *testing.T) {
	s := start(t, func(*standIn) {})
	for _, c := range []struct {
		setting string
		api     func(http.ResponseWriter, *http.Request) bool
		status  int
		want    string
	}{
		{"REA_N8N_URL=", nil, 2, "no n8n instance is configured"},
		{"REA_N8N_URL=" + strings.Replace(s.url, "//", "//user:"+key+"@", 1), nil, 2, "is not the address of a server"},
		{"REA_N8N_URL=" + s.url + "/api/v1", nil, 0, "POST post"},
		{"REA_N8N_KEY=wrong-" + key, nil, 1, "refused the API key"},
		{"", answer("/api/v1/workflows", 200, "<html>"), 1, "did not answer as n8n's API does"},
		{"", answer("/api/v1/workflows", 200, "{}"), 2, "there is no n8n API"},
		{"", answer("/api/v1/workflows", 200, `{"data":[],"nextCursor":"same"}`), 1, "repeat"},
		{"", answer("/api/v1/workflows", 503, ""), 1, "503"},
	} {
		s.mu.Lock()
		s.onAPI = c.api
		s.mu.Unlock()
		cmd := s.Command("workflows", "list")
		cmd.Env = append(cmd.Env, strings.Fields(c.setting)...)
		stdout, stderr := s.Finish(c.status, cmd)
		s.Contains(stdout+stderr, c.want)
		s.Lacks(stderr, key)
	}
}
