package serve

import (
	"bytes"
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	"rea/internal/bridge/wire"
	"rea/internal/host"
	"rea/internal/host/rpc"
	"rea/internal/rpccode"
)

const (
	// parkLimit is how long a call waits for the retry that brings its input.
	parkLimit = 10 * time.Minute
	maxParked = 256
	// inputKey names the one question in an input_required result.
	inputKey = "input"

	sessionVersions = `"2025-11-25","2025-06-18","2025-03-26","2024-11-05"`
	allVersions     = `["` + rpc.StatelessVersion + `",` + sessionVersions + `]`
)

// writeComplete writes a result with the members that the stateless revision requires.
func writeComplete(reply *bytes.Buffer, method string, result []byte) {
	reply.WriteString(`{"resultType":"complete"`)
	cacheable := strings.HasSuffix(method, "/list") || method == "server/discover" || method == "resources/read" && rpc.Get(result, "ttlMs") == nil
	if cacheable {
		reply.WriteString(`,"ttlMs":0,"cacheScope":"private"`) // the host is the cache
	}
	if rest := bytes.TrimSpace(result[1:]); len(rest) > 1 {
		reply.WriteByte(',')
	}
	reply.Write(result[1:])
}

func (c *client) runStateless(ctx context.Context, m *wire.Message, out sink) (rpc.Result, error) {
	if m.Version() != rpc.StatelessVersion {
		data := rpc.Object{}.Add("supported", []byte(allVersions)).AddText("requested", m.Version())
		return rpc.Result{}, &rpc.Error{Code: rpccode.Version, Message: "Unsupported protocol version", Data: data}
	}
	meta := m.At(m.Meta)
	if m.Is("server/discover") {
		// It begins no session, since initialize may yet follow.
		scratch := c.host.NewSession(host.Client{})
		defer scratch.Close()
		return rpc.Result{JSON: rpc.Object{}.Add("supportedVersions", []byte(allVersions)).Add("capabilities", []byte(capabilities)).
			AddText("instructions", scratch.Instructions()).Add("_meta", rpc.Object{}.Add(rpc.MetaPrefix+"serverInfo", serverInfo()))}, nil
	}
	session := c.current()
	if session == nil {
		session, _ = c.open(rpc.Get(meta, rpc.MetaPrefix+"clientInfo"), rpc.Get(meta, rpc.MetaPrefix+"clientCapabilities"), true)
	}
	level := wire.Text(m.At(m.LogLevel))
	if level != "" {
		if err := session.SetLogLevel(ctx, "debug"); err != nil { // each request then has its own filter
			return rpc.Result{}, err
		}
	}
	switch method := m.Method(); method {
	case "subscriptions/listen":
		return c.listen(ctx, session, m, out)
	case "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe":
		return rpc.Result{}, rpc.Errorf(rpccode.NoMethod, "Method not found: this protocol version has no %s", method)
	case "tools/call", "prompts/get", "resources/read":
		f, err := c.flowOf(session, m)
		if err != nil {
			return rpc.Result{}, err
		}
		return c.attend(ctx, f, attendant{out, level, m.At(m.Token)})
	}
	return session.Handle(ctx, requestOf(m, nil))
}

// flow is a call that may span several requests. When it needs the client's
// input, its request is answered with the question, and the call waits for the
// retry. So a server that asks in mid-call is still called once only.
type flow struct {
	identity  string // what a retry must repeat
	start     func()
	cancel    context.CancelFunc
	questions chan question
	done      chan struct{}
	result    rpc.Result
	err       error

	asked  question    // while it is parked
	expiry *time.Timer // likewise

	mu        sync.Mutex
	attendant attendant
}

// attendant is the request that waits on a flow.
type attendant struct {
	out   sink // nil between requests
	level string
	token []byte
}

type question struct {
	request  []byte
	answered chan<- []byte
}

// flowOf makes a request's flow, or resumes the one that it names.
func (c *client) flowOf(session *host.Session, m *wire.Message) (*flow, error) {
	var state, responses, uri []byte
	for name, value := range wire.Members(m.Params()) {
		switch string(name) {
		case "requestState":
			state = value
		case "inputResponses":
			responses = value
		case "uri":
			uri = value
		}
	}
	identity := m.Method() + " " + m.Name() + wire.Text(uri)
	if wire.Text(state) == "" {
		return c.newFlow(session, m, identity), nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.parked[wire.Text(state)]
	if f == nil || f.identity != identity {
		return nil, rpc.Errorf(rpccode.InvalidParams, "The requestState is used up, has expired, or belongs to another request")
	}
	delete(c.parked, wire.Text(state))
	f.expiry.Stop()
	response := bytes.Clone(rpc.Get(responses, inputKey))
	f.start = func() { f.asked.answered <- response }
	return f, nil
}

func (c *client) newFlow(session *host.Session, m *wire.Message, identity string) *flow {
	own := *m
	own.Raw = bytes.Clone(m.Raw)
	ctx, cancel := context.WithCancel(c.ctx)
	f := &flow{identity: identity, cancel: cancel, questions: make(chan question), done: make(chan struct{})}
	f.start = func() {
		go func() {
			defer cancel()
			defer close(f.done)
			f.result, f.err = session.Handle(ctx, requestOf(&own, f))
		}()
	}
	return f
}

// attend lets a flow go on until it ends or has a question.
func (c *client) attend(ctx context.Context, f *flow, a attendant) (rpc.Result, error) {
	f.attach(a)
	f.start()
	select {
	case <-f.done:
		f.attach(attendant{})
		return f.result, f.err
	case <-ctx.Done():
		f.attach(attendant{})
		f.cancel()
		return rpc.Result{}, ctx.Err()
	case f.asked = <-f.questions:
		f.attach(attendant{})
	}
	state := rand.Text()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.parked) >= maxParked {
		f.cancel()
		return rpc.Result{}, rpc.Errorf(rpccode.Server, "Over %d calls wait for input", maxParked)
	}
	c.parked[state] = f
	f.expiry = time.AfterFunc(parkLimit, func() {
		f.cancel()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.parked, state)
	})
	result := rpc.Object(`{"resultType":"input_required"}`).Add("inputRequests", rpc.Object{}.Add(inputKey, f.asked.request)).AddText("requestState", state)
	return rpc.Result{JSON: result, Type: "input_required"}, nil
}

func (f *flow) attach(a attendant) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.attendant = a
}

// Notify implements [rpc.Peer].
func (f *flow) Notify(method string, params []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch a := f.attendant; {
	case a.out == nil:
	case method == "notifications/progress" && len(a.token) > 0:
		a.out(rpc.Request(nil, method, rpc.With(params, "progressToken", a.token)))
	case method == "notifications/message" && a.level != "" && host.AtLeast(rpc.Text(params, "level"), a.level):
		a.out(rpc.Request(nil, method, params))
	}
}

// Ask implements [rpc.Peer].
func (f *flow) Ask(ctx context.Context, method string, params []byte) ([]byte, error) {
	answered := make(chan []byte, 1)
	questions := f.questions
	for {
		select {
		case questions <- question{rpc.Object{}.AddText("method", method).Add("params", params), answered}:
			questions = nil
		case result := <-answered:
			if !rpc.IsObject(result) {
				return nil, rpc.Errorf(rpccode.InvalidParams, "the client's retry has no answer to %s", method)
			}
			return result, nil
		case <-f.done:
			return nil, context.Canceled
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
