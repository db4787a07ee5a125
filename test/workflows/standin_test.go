// Package workflows_test drives the built rea against a stand-in for n8n, which
// is too large for CI and will not misbehave to order. test/live uses the real one.
package workflows_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"rea/test/hosttest"
)

const key = "an-api-key-for-these-tests"

type object = hosttest.Object

// standIn answers as n8n 2 does, two items to a page.
type standIn struct {
	*hosttest.User
	url string

	mu         sync.Mutex
	workflows  []object
	executions []object // the oldest first
	hooked     []string // each webhook request, whole
	// onHook answers a webhook, under mu. request is the Webhook node's output.
	onHook func(w http.ResponseWriter, request object)
	// onAPI may answer in the API's place.
	onAPI func(w http.ResponseWriter, r *http.Request) (answered bool)
}

func hook(name string, parameters object) object {
	return object{"name": name, "type": "n8n-nodes-base.webhook", "webhookId": "uuid", "parameters": parameters}
}

func workflow(id string, active bool, nodes ...object) object {
	return object{"id": id, "name": "The " + id, "active": active, "nodes": nodes}
}

// start has the workflow "post", and whatever prepare adds.
func start(t *testing.T, prepare func(*standIn)) *standIn {
	t.Parallel()
	s := &standIn{workflows: []object{workflow("post", true, hook("Webhook", object{"path": "post", "httpMethod": "POST"}))}}
	s.onHook = func(w http.ResponseWriter, request object) {
		s.execute("success", request, request["body"])
		fmt.Fprint(w, `{"message":"Workflow was started"}`)
	}
	prepare(s)
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url, s.User = server.URL, hosttest.NewUser(t, "REA_N8N_URL="+server.URL+"/", "REA_N8N_KEY="+key)
	return s
}

// execute stores an execution that a request began, and whose last node gave the items.
func (s *standIn) execute(status string, request object, items ...any) object {
	task := func(source []object, items ...any) []object {
		var main []object
		for _, item := range items {
			main = append(main, object{"json": item})
		}
		return []object{{"source": source, "data": object{"main": [][]object{main}}}}
	}
	data := object{"resultData": object{"lastNodeExecuted": "Last", "runData": object{"Webhook": task(nil, request), "Last": task([]object{{"previousNode": "Webhook"}}, items...)}}}
	if status == "running" {
		data = object{"resultData": object{"runData": object{}}, "executionData": object{"nodeExecutionStack": task(nil, request)}}
	}
	e := object{"id": strconv.Itoa(len(s.executions) + 1), "workflowId": "post", "status": status, "mode": "webhook", "data": data}
	s.executions = append(s.executions, e)
	return e
}

func (s *standIn) hooks() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.hooked)
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	path, isAPI := strings.CutPrefix(r.URL.Path, "/api/v1/")
	if !isAPI {
		body, _ := io.ReadAll(r.Body) // what is missing shows in the test
		s.hooked = append(s.hooked, fmt.Sprint(r.Method, " ", r.RequestURI, " ", string(body), " ", r.Header))
		request, headers := object{}, object{}
		for name := range r.Header {
			headers[strings.ToLower(name)] = r.Header.Get(name)
		}
		if request["headers"] = headers; json.Valid(body) {
			request["body"] = json.RawMessage(body)
		}
		s.onHook(w, request)
		return
	} else if s.onAPI != nil && s.onAPI(w, r) {
		return
	}
	kind, id, _ := strings.Cut(path, "/")
	all, query := slices.Clone(s.workflows), r.URL.Query()
	if kind == "executions" {
		all = slices.Clone(s.executions)
		slices.Reverse(all)
	}
	var reply any
	switch found := slices.IndexFunc(all, func(o object) bool { return o["id"] == id }); {
	case r.Header.Get("X-N8N-API-KEY") != key:
		w.WriteHeader(http.StatusUnauthorized)
		reply = object{"message": "unauthorized: " + r.Header.Get("X-N8N-API-KEY")}
	case id != "" && found < 0:
		w.WriteHeader(http.StatusNotFound)
	case id != "":
		reply = all[found]
	default:
		all = slices.DeleteFunc(all, func(o object) bool {
			return query.Has("status") && o["status"] != query.Get("status") || !query.Has("status") && o["status"] == "running"
		})
		from, _ := strconv.Atoi(query.Get("cursor")) // none is the start
		page := object{"data": append([]object{}, all[from:min(from+2, len(all))]...), "nextCursor": nil}
		if reply = page; from+2 < len(all) {
			page["nextCursor"] = strconv.Itoa(from + 2)
		}
	}
	_ = json.NewEncoder(w).Encode(reply) // the client reports a failure
}
