// Package modeltest is a scripted model server in OpenAI's wire format. It
// streams in fragments, and fails the test on a history that a real server would refuse.
//
//	server := modeltest.Start(t, modeltest.Call("binary_overview", "{}"), modeltest.Cite("It is an ELF."))
//	cmd.Env = append(cmd.Env, server.Env()...) // or server.Client(t), in the same process
package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"rea/internal/model"
)

// Model is the name of the server's one model.
const Model = "scripted"

// Options make a server differ from the usual.
type Options struct {
	// Context is its limit in tokens, past which it answers as llama-server does. The default is 32,768.
	Context int
	// NoModels leaves out /models, so that a client cannot learn the limit beforehand.
	NoModels bool
	// NoVersion serves its routes at the root, and not below /v1.
	NoVersion bool
	// Key, if set, is the bearer token that it demands.
	Key string
}

// Server listens on a free port of loopback until the test ends.
type Server struct {
	// URL has no path.
	URL string

	t       testing.TB
	options Options
	answer  Step

	mu        sync.Mutex
	requests  []Request
	overflows int
}

// Start serves the steps in order, one to a request. One more request fails the test.
func Start(t testing.TB, steps ...Step) *Server { return Options{}.Start(t, steps...) }

// Serve answers every request with one function, which may be called from several goroutines at once.
func Serve(t testing.TB, answer Step) *Server { return Options{}.Serve(t, answer) }

// Start is [Start] with options.
func (o Options) Start(t testing.TB, steps ...Step) *Server {
	script := make(chan Step, len(steps))
	for _, step := range steps {
		script <- step
	}
	return o.Serve(t, func(r Request) Reply {
		select {
		case step := <-script:
			return step(r)
		default:
			t.Errorf("the model's script of %d steps has ended, and it was sent: %.500s", len(steps), r.Last())
			return failure(http.StatusBadRequest, "the script has ended")
		}
	})
}

// Serve is [Serve] with options.
func (o Options) Serve(t testing.TB, answer Step) *Server {
	o.Context = cmp.Or(o.Context, 32768)
	s := &Server{t: t, options: o, answer: answer}
	routes, root := http.NewServeMux(), "/v1"
	if o.NoVersion {
		root = ""
	}
	routes.HandleFunc("POST "+root+"/chat/completions", s.complete)
	if !o.NoModels {
		routes.HandleFunc("GET "+root+"/models", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"object":"list","data":[{"id":%q,"object":"model","max_model_len":%d}]}`, Model, o.Context)
		})
	}
	listener := httptest.NewServer(routes)
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	s.URL = listener.URL
	return s
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	request := Request{Header: r.Header.Clone(), Body: string(body)}
	if err = json.Unmarshal(body, &request); err == nil {
		err = request.check()
	}
	var reply Reply
	number := 0
	s.mu.Lock()
	switch given := r.Header.Get("Authorization"); {
	case s.options.Key != "" && given != "Bearer "+s.options.Key:
		reply = failure(http.StatusUnauthorized, "Incorrect API key provided: "+given)
	case err != nil:
		s.t.Errorf("a real model server would refuse this request: %v", err)
		reply = failure(http.StatusInternalServerError, err.Error())
	case request.Tokens() > s.options.Context:
		s.overflows++
		reply = Reply{Status: http.StatusBadRequest, Body: fmt.Sprintf(`{"error":{"code":400,"message":"the request exceeds the available context size, try increasing it",`+
			`"type":"exceed_context_size_error","n_prompt_tokens":%d,"n_ctx":%d}}`, request.Tokens(), s.options.Context)}
	default:
		s.requests = append(s.requests, request)
		number = len(s.requests)
	}
	s.mu.Unlock()
	if number > 0 {
		reply = s.answer(request)
	}
	reply.write(w, r, number, request.Tokens())
}

// Requests returns those that reached the script so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Overflows returns how many requests were refused for their size.
func (s *Server) Overflows() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.overflows
}

// Env returns the variables that lead rea to this server, and undo the user's own.
func (s *Server) Env() []string {
	return []string{"REA_MODEL_URL=" + s.URL, "REA_MODEL=" + Model, "REA_MODEL_KEY=" + s.options.Key, "REA_MODEL_CONTEXT="}
}

// Client returns a client of this server.
func (s *Server) Client(t testing.TB) *model.Client {
	t.Helper()
	client, err := model.New(model.Settings{URL: s.URL, Model: Model, Key: s.options.Key})
	if err != nil {
		t.Fatal(err)
	}
	return client
}
