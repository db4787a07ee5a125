package model_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rea/internal/model"
	"rea/internal/tool"
	"rea/test/modeltest"
)

const key = "sk-test/0123456789abcdef"

func client(t *testing.T, s model.Settings) *model.Client {
	t.Helper()
	c, err := model.New(s)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func hello() model.Request {
	return model.Request{Messages: []model.Message{{Role: model.User, Text: "Hello"}}}
}

func wantReply(t *testing.T, c *model.Client) {
	t.Helper()
	if reply, err := c.Complete(t.Context(), hello()); err != nil || reply.Text != "Hi" {
		t.Errorf("the reply is %+v, %v", reply, err)
	}
}

func wantFailure(t *testing.T, c *model.Client, words ...string) {
	t.Helper()
	_, err := c.Complete(t.Context(), hello())
	failure, ok := errors.AsType[*tool.Error](err)
	if !ok {
		t.Fatalf("the error is %v", err)
	}
	said := failure.Message + "\n" + failure.Remediation.Action
	for _, word := range words {
		if !strings.Contains(said, word) || strings.Contains(said, key) {
			t.Errorf("the error lacks %q, or has the key: %s", word, said)
		}
	}
}

// pages serves fixed bodies by path.
func pages(t *testing.T, bodies map[string]string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("%s was sent the key", r.URL)
		}
		if body, ok := bodies[r.URL.Path]; ok {
			fmt.Fprint(w, body)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// vacant returns the address of a port that the test holds, by a connection, and on which nothing listens.
func vacant(t *testing.T) string {
	conn, err := net.Dial("tcp", strings.TrimPrefix(pages(t, nil), "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return "http://" + conn.LocalAddr().String()
}

func TestTheURLMayBeWrittenInAnyWay(t *testing.T) {
	for _, o := range []modeltest.Options{{}, {NoModels: true}, {NoVersion: true}, {NoVersion: true, NoModels: true}} {
		server := o.Serve(t, modeltest.Say("Hi"))
		urls := []string{server.URL, server.URL + "/", server.URL + "/v1", server.URL + "/v1/?api-version=1", strings.TrimPrefix(server.URL, "http://")}
		if !o.NoVersion {
			urls = append(urls, server.URL+"/v1/chat/completions")
		}
		for _, url := range urls {
			c := client(t, model.Settings{URL: url})
			wantReply(t, c)
			wantReply(t, c)
		}
		if got := server.Requests()[0].Model; !o.NoModels && got != modeltest.Model || got == "" {
			t.Errorf("the model is %q", got)
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, s := range []model.Settings{{URL: "ftp://127.0.0.1"}, {URL: "http://"}, {URL: "http://a b"}, {Key: "two\nlines"}} {
		if _, err := model.New(s); err == nil {
			t.Errorf("%+v was taken", s)
		}
	}
	for _, text := range []string{"8k", "-1", "100"} {
		t.Setenv("REA_MODEL_CONTEXT", text)
		if _, err := model.FromEnvironment(); err == nil {
			t.Errorf("a context of %s was taken", text)
		}
	}
}

func TestALocalModelIsFoundWithItsContext(t *testing.T) {
	const ollamaModels = `{"data":[{"id":"llama-embed","owned_by":"library"},{"id":"qwen3:latest","owned_by":"library"},{"id":"llama3.1:8b","owned_by":"library"}]}`
	ollama := pages(t, map[string]string{"/v1/models": ollamaModels, "/api/ps": `{"models":[{"name":"qwen3:latest","context_length":16384}]}`})
	llama := pages(t, map[string]string{"/v1/models": `{"data":[{"id":"a.gguf","owned_by":"llamacpp"}]}`, "/props": `{"default_generation_settings":{"n_ctx":8192}}`})
	other := pages(t, map[string]string{"/v1/models": "<html>A web application</html>"})
	for _, c := range []struct {
		settings model.Settings
		want     model.Info
	}{
		{model.Settings{Defaults: []string{ollama, llama}}, model.Info{URL: ollama + "/v1", Model: "llama3.1:8b", Context: 4096, Guessed: true}},
		{model.Settings{Defaults: []string{ollama}, Model: "qwen3"}, model.Info{URL: ollama + "/v1", Model: "qwen3", Context: 16384}},
		{model.Settings{Defaults: []string{vacant(t), other, llama}, Key: key}, model.Info{URL: llama + "/v1", Model: "a.gguf", Context: 8192}},
		{model.Settings{Defaults: []string{llama}, Context: 3000}, model.Info{URL: llama + "/v1", Model: "a.gguf", Context: 3000}},
	} {
		if got, err := client(t, c.settings).Connect(t.Context()); err != nil || got != c.want {
			t.Errorf("found %+v, %v, and not %+v", got, err, c.want)
		}
	}
}

func TestWithNoModelItSaysHowToStartOne(t *testing.T) {
	empty, none := pages(t, map[string]string{"/v1/models": `{"object":"list","data":null}`}), vacant(t)
	wantFailure(t, client(t, model.Settings{Defaults: []string{empty, none}}), "it has no model", none, "ollama pull", "llama-server -m", "REA_MODEL_URL")
	wantFailure(t, client(t, model.Settings{URL: none + "?key=" + key}), none, "ollama serve")
	wantFailure(t, client(t, model.Settings{URL: empty}), "404", "REA_MODEL_URL")
}

func TestABusyServerIsTriedAgain(t *testing.T) {
	t.Parallel()
	var refused time.Time
	server := modeltest.Start(t, modeltest.Fail(502, "a"), modeltest.Fail(503, "Loading model"),
		func(modeltest.Request) modeltest.Reply {
			refused = time.Now()
			return modeltest.Reply{Status: 429, Header: http.Header{"Retry-After": {"2"}}}
		},
		func(modeltest.Request) modeltest.Reply {
			if waited := time.Since(refused); waited < 2*time.Second {
				t.Errorf("it waited %v", waited)
			}
			return modeltest.Reply{Text: "Hi"}
		})
	wantReply(t, server.Client(t))
}

func TestRetriesAreBounded(t *testing.T) {
	t.Parallel()
	soon, tomorrow := http.Header{"Retry-After": {"0.01"}}, http.Header{"Retry-After": {time.Now().Add(24 * time.Hour).UTC().Format(http.TimeFormat)}}
	for _, c := range []struct {
		reply modeltest.Reply
		sent  int
		says  string
	}{
		{modeltest.Reply{Status: 429, Header: soon}, 5, "429"},
		{modeltest.Reply{Status: 502, Header: soon}, 5, "502"},
		{modeltest.Reply{Status: 503, Header: soon, Body: `{"error":"busy"}`}, 5, "busy (tried 5 times)"},
		{modeltest.Reply{Status: 500, Header: soon}, 3, "500"},
		{modeltest.Reply{Status: 200, Body: "<html>"}, 3, "no chat completion"},
		{modeltest.Reply{Status: 429, Header: tomorrow}, 1, "Retry-After"},
		{modeltest.Reply{Status: 400, Body: `{"error":{"message":"x does not support tools"}}`}, 1, "can call tools"},
		{modeltest.Reply{Status: 404, Body: `{"error":{"message":"model \"x\" not found"}}`}, 1, "ollama pull scripted"},
	} {
		server := modeltest.Serve(t, modeltest.Send(c.reply))
		if wantFailure(t, server.Client(t), c.says); len(server.Requests()) != c.sent {
			t.Errorf("%+v was tried %d times", c.reply, len(server.Requests()))
		}
	}
}

func TestEachServersWordsForAFullContextAreKnown(t *testing.T) {
	for body, want := range map[string]model.Overflow{
		`{"error":{"type":"exceed_context_size_error","n_ctx":4096,"n_prompt_tokens":5000}}`:                    {Context: 4096, PromptTokens: 5000},
		`{"object":"error","message":"This model's maximum context length is 8192 tokens. However, you asked"}`: {Context: 8192},
		`{"error":{"code":"context_length_exceeded"}}`:                                                          {},
	} {
		_, err := modeltest.Start(t, modeltest.Send(modeltest.Reply{Status: 400, Body: body})).Client(t).Complete(t.Context(), hello())
		if got, ok := errors.AsType[*model.Overflow](err); !ok || *got != want {
			t.Errorf("%s gives %+v", body, err)
		}
	}
}

func TestAServerThatRefusesStreamOptionsGetsNone(t *testing.T) {
	server := modeltest.Start(t, modeltest.Fail(422, "stream_options: extra inputs are not permitted"), modeltest.Say("Hi"))
	if wantReply(t, server.Client(t)); strings.Contains(server.Requests()[1].Body, "stream_options") {
		t.Error("they were sent again")
	}
}

func TestASilentServerIsGivenUp(t *testing.T) {
	server := modeltest.Start(t, modeltest.Send(modeltest.Reply{Text: "H", Hang: true}))
	wantFailure(t, client(t, model.Settings{URL: server.URL, Silence: 200 * time.Millisecond}), "sent nothing")
}

func TestARedirectIsNotFollowed(t *testing.T) {
	var reached atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer elsewhere.Close()
	for _, status := range []int{301, 302, 307, 308} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			http.Redirect(w, r, elsewhere.URL+"/v1?token="+key, status)
		}))
		wantFailure(t, client(t, model.Settings{URL: server.URL, Key: key}), "redirects to "+elsewhere.URL)
		server.Close()
	}
	if reached.Load() {
		t.Error("the redirect was followed")
	}
}

func TestTheKeyDoesNotComeBack(t *testing.T) {
	wantFailure(t, client(t, model.Settings{URL: modeltest.Options{Key: "another"}.Start(t).URL, Key: key}), "401", "[REDACTED]", "REA_MODEL_KEY")

	echo := modeltest.Calling("f", `{"a":"`+strings.ReplaceAll(key, "/", `\/`)+`"}`)
	echo.Text = "It is " + key + ", not sk-test"
	request, heard := hello(), ""
	request.OnText = func(text string) { heard += text }
	reply, err := modeltest.Options{Key: key}.Start(t, modeltest.Send(echo)).Client(t).Complete(t.Context(), request)
	if err != nil || reply.Text != "It is [REDACTED], not sk-test" || heard != reply.Text || reply.Calls[0].Arguments != `{"a":"[REDACTED]"}` {
		t.Errorf("heard %q, and the reply is %+v, %v", heard, reply, err)
	}
}
