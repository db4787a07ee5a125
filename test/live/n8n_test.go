//go:build live

package live_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"

	"rea/internal/n8n"
	"rea/test/hosttest"
)

const n8nVersion = "2.41.1"

type object = hosttest.Object

// instance is a real n8n, with its owner signed in.
type instance struct {
	url, key string
	owner    *http.Client
}

func startN8N(t *testing.T) *instance {
	node := conda(t, "nodejs=24")
	path := "PATH=" + filepath.Join(node, "bin") + string(filepath.ListSeparator) + os.Getenv("PATH")
	npm := func(dir string, args ...string) {
		cmd := exec.CommandContext(t.Context(), filepath.Join(node, "bin", "npm"), args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), path, "npm_config_nodedir="+node, "JOBS=2")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out[max(0, len(out)-8000):])
		}
	}
	dir := installed(t, "n8n-"+n8nVersion, func(dir string) {
		must(t, os.Mkdir(dir, 0o755))
		must(t, os.WriteFile(filepath.Join(dir, "package.json"), []byte(`{"private":true,"dependencies":{"n8n":"`+n8nVersion+`"}}`), 0o644))
		npm(dir, "install", "--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--no-fund", "--prefer-offline")
	})
	// The one add-on that comes unbuilt. It is linked to the SQLite that Node brought, and downloads nothing.
	addOn := filepath.Join(dir, "node_modules", "sqlite3")
	if _, err := os.Stat(filepath.Join(addOn, "build", "Release", "node_sqlite3.node")); err != nil {
		npm(addOn, "run", "rebuild", "--", "--sqlite="+node)
	}
	port, home := freePort(t), t.TempDir()
	cmd := exec.Command(filepath.Join(node, "bin", "node"), filepath.Join(dir, "node_modules", "n8n", "bin", "n8n"), "start")
	cmd.Env = []string{
		path, "HOME=" + home, "N8N_USER_FOLDER=" + home, "N8N_LISTEN_ADDRESS=127.0.0.1", "N8N_PORT=" + port, "N8N_RUNNERS_BROKER_PORT=" + freePort(t), "N8N_SECURE_COOKIE=false",
		"N8N_USE_WORKFLOW_PUBLICATION_SERVICE=false", // so that a webhook is there once its workflow is published
		// Nothing leaves the machine.
		"N8N_DIAGNOSTICS_ENABLED=false", "N8N_VERSION_NOTIFICATIONS_ENABLED=false", "N8N_TEMPLATES_ENABLED=false", "N8N_DYNAMIC_BANNERS_ENABLED=false",
		"N8N_COMMUNITY_PACKAGES_ENABLED=false", "N8N_VERIFIED_PACKAGES_ENABLED=false", "N8N_LICENSE_AUTO_RENEW_ENABLED=false", "N8N_DISABLED_MODULES=mcp-registry",
	}
	jar, err := cookiejar.New(nil)
	must(t, err)
	n := &instance{url: "http://127.0.0.1:" + port, owner: &http.Client{Jar: jar}}
	serve(t, cmd, n.url+"/healthz/readiness")
	n.send(t, "POST", "/rest/owner/setup", object{"email": "owner@example.com", "firstName": "Test", "lastName": "Owner", "password": "Only-for-this-test-1"})
	n.key = n.send(t, "POST", "/rest/api-keys", object{"label": "set-up", "expiresAt": nil,
		"scopes": []string{"workflow:create", "workflow:update", "workflow:activate", "credential:create"}}).Data.RawAPIKey
	return n
}

type created struct {
	ID   string
	Data struct{ RawAPIKey string }
}

func (n *instance) send(t *testing.T, method, path string, body object) (reply created) {
	t.Helper()
	data, err := json.Marshal(body)
	must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), method, n.url+path, bytes.NewReader(data))
	must(t, err)
	if request.Header.Set("Content-Type", "application/json"); strings.HasPrefix(path, "/api/") {
		request.Header.Set("X-N8N-API-KEY", n.key)
	}
	response, err := n.owner.Do(request)
	must(t, err)
	defer response.Body.Close()
	if data, err = io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s %s: %s %s %v", method, path, response.Status, data, err)
	}
	_ = json.Unmarshal(data, &reply) // each reply has only some of the fields
	return reply
}

// chain is a workflow of nodes in a row.
func chain(name string, settings object, nodes ...object) object {
	connections := object{}
	for i, node := range nodes {
		if node["position"] = []int{200 * i, 0}; i > 0 {
			connections[nodes[i-1]["name"].(string)] = object{"main": [][]object{{{"node": node["name"], "type": "main", "index": 0}}}}
		}
	}
	return object{"name": name, "nodes": nodes, "connections": connections, "settings": settings}
}

func (n *instance) publish(t *testing.T, workflow object) string {
	id := n.send(t, "POST", "/api/v1/workflows", workflow).ID
	n.send(t, "POST", "/api/v1/workflows/"+id+"/activate", object{})
	return id
}

func node(name, kind string, version float64, parameters object) object {
	return object{"name": name, "type": "n8n-nodes-base." + kind, "typeVersion": version, "parameters": parameters}
}

func webhook(parameters object) object {
	hook := node("Webhook", "webhook", 2, parameters)
	hook["webhookId"] = uuid.NewString()
	return hook
}

func set(name, expression string) object {
	return node("Set", "set", 3.4, object{"assignments": object{"assignments": []object{{"id": "1", "name": name, "type": "string", "value": "={{ " + expression + " }}"}}}})
}

func output(t *testing.T, s n8n.Status) string {
	t.Helper()
	if s.Execution == nil || s.Execution.Status != "success" || len(s.Execution.Output) != 1 {
		t.Errorf("no result: %+v, %+v", s, s.Execution)
		return ""
	}
	return string(s.Execution.Output[0])
}

func TestN8N(t *testing.T) {
	n := startN8N(t)
	key := n.send(t, "POST", "/rest/api-keys", object{"label": "rea", "expiresAt": nil,
		"scopes": []string{"workflow:list", "workflow:read", "execution:list", "execution:read"}}).Data.RawAPIKey
	run := func(name string, test func(t *testing.T, u *hosttest.User)) {
		t.Run(name, func(t *testing.T) { test(t, hosttest.NewUser(t, "REA_N8N_URL="+n.url, "REA_N8N_KEY="+key)) })
	}
	trigger := func(u *hosttest.User, status int, args ...string) n8n.Status {
		u.Helper()
		return hosttest.JSON[n8n.Status](u, status, append([]string{"workflows", "trigger", "--wait", "3m"}, args...)...)
	}
	shout := n.publish(t, chain("shout", object{}, webhook(object{"path": "shout", "httpMethod": "POST"}), set("loud", "$json.body.word.toUpperCase()")))

	run("a client triggers a workflow and reads its result", func(t *testing.T, u *hosttest.User) {
		c := u.Host(func(question string) bool { return strings.Contains(question, "rea_trigger_workflow") })
		s := hosttest.Call[n8n.Status](c, "rea_trigger_workflow", object{"workflowId": shout, "parameters": object{"word": "héllo"}, "waitSeconds": 180})
		u.Contains(output(t, s), `{"loud":"HÉLLO"}`)
		for _, by := range []object{{"requestId": s.RequestID}, {"executionId": s.Execution.ID}} {
			u.Contains(output(t, hosttest.Call[n8n.Status](c, "rea_get_workflow_status", by)), `{"loud":"HÉLLO"}`)
		}
		if d := hosttest.Read[n8n.Detail](c, "rea://workflows/"+shout); len(d.Nodes) != 2 || len(d.Executions) != 1 || !d.Triggerable {
			t.Errorf("%+v", d)
		}
	})
	run("triggers at the same moment each get their own execution", func(t *testing.T, u *hosttest.User) {
		var all sync.WaitGroup
		for i := range 6 {
			all.Go(func() { u.Contains(output(t, trigger(u, 0, shout, fmt.Sprint("word=w", i))), fmt.Sprintf(`"W%d"`, i)) })
		}
		all.Wait()
	})
	run("GET is the default, and the path may have variables", func(t *testing.T, u *hosttest.User) {
		id := n.publish(t, chain("get", object{}, webhook(object{"path": "files/:name", "responseMode": "lastNode"}), set("got", "$json.params.name + '|' + $json.query.q")))
		s := trigger(u, 0, id, "name=a-b", "q=x&y=z #")
		u.Contains(output(t, s), `"a-b|x&y=z #"`)
		u.Contains(string(s.Response.Body), `"a-b|x&y=z #"`)
	})
	run("the published version counts, not the draft", func(t *testing.T, u *hosttest.User) {
		id := n.publish(t, chain("edited", object{}, webhook(object{"path": "published"}), set("version", "'first'")))
		n.send(t, "PATCH", "/rest/workflows/"+id, chain("edited", object{}, webhook(object{"path": "draft"}), set("version", "'second'")))
		u.Contains(output(t, trigger(u, 0, id)), "first")
	})
	run("one that is still running is found", func(t *testing.T, u *hosttest.User) {
		id := n.publish(t, chain("slow", object{}, webhook(object{"path": "slow"}), node("Wait", "wait", 1.1, object{"amount": 30}), set("late", "'yes'")))
		s := trigger(u, 0, id, "--wait", "5s")
		if s.Execution == nil || s.Execution.Status != "running" {
			t.Fatalf("%+v, %+v", s, s.Execution)
		}
		u.Contains(output(t, hosttest.JSON[n8n.Status](u, 0, "workflows", "status", s.RequestID, "--wait", "3m")), "yes")
	})
	run("one that waits for an hour is found", func(t *testing.T, u *hosttest.User) {
		id := n.publish(t, chain("later", object{}, webhook(object{"path": "later"}), node("Wait", "wait", 1.1, object{"amount": 1, "unit": "hours"})))
		request := trigger(u, 0, id, "--wait", "0").RequestID
		u.Eventually("it waits", func() bool {
			e := hosttest.JSON[n8n.Status](u, 0, "workflows", "status", request).Execution
			return e != nil && e.Status == "waiting" && !e.Done
		})
	})
	run("a failure names its node", func(t *testing.T, u *hosttest.User) {
		id := n.publish(t, chain("fails", object{}, webhook(object{"path": "fails", "responseMode": "lastNode"}), node("Stop", "stopAndError", 1, object{"errorMessage": "no such sample"})))
		u.Contains(u.Rea(1, "workflows", "trigger", id, "--wait", "3m"), "Stop: no such sample", "500")
	})
	run("an execution that is not saved is not guessed", func(t *testing.T, u *hosttest.User) {
		id := n.publish(t, chain("unsaved", object{"saveDataSuccessExecution": "none"}, webhook(object{"path": "unsaved", "responseMode": "lastNode"}), set("kept", "'no'")))
		s := trigger(u, 0, id)
		if u.Contains(strings.Join(s.Limitations, " "), "cannot be told"); s.Execution != nil || string(s.Response.Body) != `{"kept":"no"}` {
			t.Errorf("%+v, %+v", s, s.Execution)
		}
	})
	run("a webhook gets its own credential and never the API key", func(t *testing.T, u *hosttest.User) {
		const token = "a-token-for-this-webhook"
		hook := webhook(object{"path": "guarded", "authentication": "headerAuth"})
		hook["credentials"] = object{"httpHeaderAuth": object{"name": "token",
			"id": n.send(t, "POST", "/api/v1/credentials", object{"name": "token", "type": "httpHeaderAuth", "data": object{"name": "X-Token", "value": token}}).ID}}
		id := n.publish(t, chain("guarded", object{}, hook))
		u.Contains(u.Rea(2, "workflows", "trigger", id), "rea secrets set n8n."+id)
		store := func(value string) {
			cmd := u.Command("secrets", "set", "n8n."+id)
			cmd.Stdin = strings.NewReader("X-Token: " + value)
			u.Finish(0, cmd)
		}
		store("a-wrong-token")
		u.Contains(u.Rea(1, "workflows", "trigger", id), "403")
		store(token)
		headers := output(t, trigger(u, 0, id))
		u.Contains(headers, `"x-token"`, "x-rea-request-id")
		u.Lacks(headers, "x-n8n-api-key", token)
	})
	run("lists are paged, and what cannot be triggered says why", func(t *testing.T, u *hosttest.User) {
		var inactive string
		before := len(hosttest.JSON[n8n.Workflows](u, 0, "workflows", "list").Workflows)
		for i := range 105 {
			inactive = n.send(t, "POST", "/api/v1/workflows", chain(fmt.Sprint("draft ", i), object{}, webhook(object{"path": fmt.Sprint("draft", i)}))).ID
		}
		if got := len(hosttest.JSON[n8n.Workflows](u, 0, "workflows", "list").Workflows); got != before+105 {
			t.Errorf("%d workflows are listed, not %d", got, before+105)
		}
		yearly := n.publish(t, chain("yearly", object{}, node("Schedule", "scheduleTrigger", 1.2, object{"rule": object{"interval": []object{{"field": "months", "monthsInterval": 12}}}})))
		u.Contains(u.Rea(1, "workflows", "trigger", inactive), "is inactive")
		u.Contains(u.Rea(1, "workflows", "trigger", yearly), "has no webhook")
		u.Contains(u.Rea(1, "workflows", "trigger", "nothing"), "there is no workflow nothing")
		u.Env = append(u.Env, "REA_N8N_KEY=not-the-right-key")
		u.Contains(u.Rea(1, "workflows", "list"), "refused the API key")
	})
}
