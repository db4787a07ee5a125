package streamhttp_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/streamhttp"
)

const (
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
	ping       = `{"jsonrpc":"2.0","id":2,"method":"ping"}`
)

// fixture serves two tools that report progress and then wait for release:
// "wait", which also ends when cancelled, and "deaf", which does not.
type fixture struct {
	*streamhttp.Listener
	t             *testing.T
	built, closed atomic.Int64
	release       func()
	cancelled     chan struct{}
}

func serve(t *testing.T, o streamhttp.Options) *fixture {
	released := make(chan struct{})
	f := &fixture{t: t, release: sync.OnceFunc(func() { close(released) }), cancelled: make(chan struct{}, 8)}
	wait := func(ctx context.Context, r *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		_ = r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken()})
		if r.Params.Name == "deaf" {
			ctx = context.WithoutCancel(ctx)
		}
		select {
		case <-released:
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "finished"}}}, nil, nil
		case <-ctx.Done():
			f.cancelled <- struct{}{}
			return nil, nil, ctx.Err()
		}
	}
	o.NewServer = func(context.Context) (*mcp.Server, error) {
		f.built.Add(1)
		server := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, nil)
		mcp.AddTool(server, &mcp.Tool{Name: "wait"}, wait)
		mcp.AddTool(server, &mcp.Tool{Name: "deaf"}, wait)
		return server, nil
	}
	if o.CloseServer == nil {
		o.CloseServer = func() error { f.closed.Add(1); return nil }
	}
	var err error
	if f.Listener, err = streamhttp.Serve(t.Context(), o); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.release(); f.Close(context.Background()) })
	return f
}

type response struct {
	status  int
	session string
	body    *bufio.Reader
	hangUp  func() error
}

func (f *fixture) send(method, path, session, body string, headers ...string) response {
	r, _ := http.NewRequest(method, strings.TrimSuffix(f.URL(), streamhttp.Path)+path, strings.NewReader(body))
	r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Session-Id": {session}}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	got, err := (&http.Client{Timeout: 30 * time.Second}).Do(r)
	if err != nil {
		return response{body: bufio.NewReader(strings.NewReader(err.Error()))}
	}
	f.t.Cleanup(func() { got.Body.Close() })
	return response{got.StatusCode, got.Header.Get("Mcp-Session-Id"), bufio.NewReader(got.Body), got.Body.Close}
}

func (f *fixture) post(session, body string, headers ...string) response {
	return f.send("POST", "/mcp", session, body, headers...)
}

// expect checks the status, and reads until a line holds text.
func (r response) expect(t *testing.T, status int, text string) response {
	t.Helper()
	for {
		line, err := r.body.ReadString('\n')
		if r.status == status && strings.Contains(line, text) {
			return r
		}
		if r.status != status || err != nil {
			t.Fatalf("got %d %s, want %d with %q", r.status, line, status, text)
		}
	}
}

func (f *fixture) open() string { return f.post("", initialize).expect(f.t, 200, "serverInfo").session }

// running returns once the call's progress has arrived, which shows that responses stream.
func (f *fixture) running(session, tool string) response {
	call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `","_meta":{"progressToken":1%s}}}`
	if session != "" {
		return f.post(session, fmt.Sprintf(call, "")).expect(f.t, 200, "progress")
	}
	meta := `,"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}`
	return f.post("", fmt.Sprintf(call, meta), "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", tool).expect(f.t, 200, "progress")
}

func (f *fixture) awaitCancellation() {
	f.t.Helper()
	select {
	case <-f.cancelled:
	case <-time.After(20 * time.Second):
		f.t.Fatal("the call was not cancelled")
	}
}

// replacing starts an initialize, and returns once the old session takes no more calls.
func (f *fixture) replacing(old string) <-chan response {
	done := make(chan response, 1)
	go func() { done <- f.post("", initialize) }()
	for f.post(old, ping).status == http.StatusOK {
		time.Sleep(5 * time.Millisecond)
	}
	return done
}

func TestOneServerOutlivesItsSessions(t *testing.T) {
	f := serve(t, streamhttp.Options{})
	f.send("DELETE", "/mcp", f.open(), "").expect(t, 200, "")
	f.open()
	var racers sync.WaitGroup
	var sessions [2]string
	for i := range sessions {
		racers.Go(func() { sessions[i] = f.post("", initialize).session })
	}
	racers.Wait()
	if a, b := f.post(sessions[0], ping).status, f.post(sessions[1], ping).status; min(a, b) != 200 || max(a, b) != 404 {
		t.Errorf("the racing sessions answer %d and %d", a, b)
	}
	if f.built.Load() != 1 || f.closed.Load() != 0 {
		t.Errorf("built %d times, closed %d times", f.built.Load(), f.closed.Load())
	}
	if err := errors.Join(f.Close(t.Context()), f.Close(t.Context())); err != nil || f.closed.Load() != 1 {
		t.Errorf("closed %d times: %v", f.closed.Load(), err)
	}
}

func TestRunningCallsDrainBeforeAHandover(t *testing.T) {
	f := serve(t, streamhttp.Options{})
	old := f.open()
	call := f.running(old, "wait")
	next := f.replacing(old)
	select {
	case <-next:
		t.Fatal("the new session opened beside a running call")
	case <-time.After(100 * time.Millisecond):
	}
	f.release()
	call.expect(t, 200, "finished")
	f.post((<-next).session, ping).expect(t, 200, "result")
}

func TestEndlessCallCannotBlockAHandover(t *testing.T) {
	f := serve(t, streamhttp.Options{DrainTimeout: 50 * time.Millisecond})
	f.running(f.open(), "wait")
	f.open()
	f.awaitCancellation()
}

func TestCallsAreCancelled(t *testing.T) {
	f := serve(t, streamhttp.Options{})
	session := f.open()
	for _, era := range []string{session, ""} {
		_ = f.running(era, "wait").hangUp()
		f.awaitCancellation()
	}
	call, stateless := f.running(session, "wait"), f.running("", "wait")
	f.send("DELETE", "/mcp", session, "").expect(t, 200, "")
	f.awaitCancellation()
	call.expect(t, 200, "canceled")
	if len(f.cancelled) > 0 {
		t.Error("DELETE cancelled a stateless call")
	}
	if err := f.Close(t.Context()); err != nil {
		t.Error(err)
	}
	stateless.expect(t, 200, "canceled")
}

func TestCloseJoinsAnArmingSession(t *testing.T) {
	f := serve(t, streamhttp.Options{})
	old := f.open()
	f.running(old, "deaf")
	arming := f.replacing(old)
	closed := make(chan error)
	go func() { closed <- f.Close(t.Context()) }()
	for f.post(old, ping).status != http.StatusServiceUnavailable {
		time.Sleep(5 * time.Millisecond)
	}
	if f.closed.Load() != 0 {
		t.Error("the server was closed under a call")
	}
	f.release()
	(<-arming).expect(t, 503, "shutting down")
	if err := <-closed; err != nil || f.closed.Load() != 1 {
		t.Errorf("closed %d times: %v", f.closed.Load(), err)
	}
}

func TestCloseCanBeRetried(t *testing.T) {
	busy, attempts := errors.New("busy"), 0
	f := serve(t, streamhttp.Options{CloseServer: func() error {
		if attempts++; attempts == 1 {
			return busy
		}
		return nil
	}})
	f.running(f.open(), "deaf")
	hurried, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := f.Close(hurried); !errors.Is(err, context.DeadlineExceeded) || attempts != 0 {
		t.Fatalf("Close = %v after %d attempts", err, attempts)
	}
	f.release()
	for _, want := range []error{busy, nil, nil} {
		if err := f.Close(t.Context()); !errors.Is(err, want) {
			t.Errorf("Close = %v, want %v", err, want)
		}
	}
}

func TestRoutes(t *testing.T) {
	f := serve(t, streamhttp.Options{Token: "t", MaxBodyBytes: 8, Routes: map[string]http.Handler{
		"/echo/{name}": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s %s %s %q", r.Method, r.PathValue("name"), r.URL.RawQuery, r.Header.Get("X-Test"), body)
		}),
	}})
	with := []string{"Authorization", "Bearer t", "X-Test", "h"}
	f.send("PUT", "/echo/a?b=c", "", "body", with...).expect(t, 200, `PUT a b=c h "body"`)
	f.send("GET", "/echo/a", "", "", with...).expect(t, 200, `GET a  h ""`)
	f.send("PUT", "/echo/a", "", "nine long", with...).expect(t, 413, "too large")
	f.send("GET", "/other", "", "", with...).expect(t, 404, "not found")
	f.send("GET", "/echo/a", "", "").expect(t, 401, "unauthorized")
	f.send("GET", "/echo/a", "", "", append(with, "Origin", "http://foreign.example")...).expect(t, 403, "Origin")
}

func TestFailedStarts(t *testing.T) {
	first := serve(t, streamhttp.Options{})
	u, _ := url.Parse(first.URL())
	port, _ := strconv.Atoi(u.Port())
	broken := errors.New("broken")
	start := func(o streamhttp.Options) error {
		o.NewServer = func(context.Context) (*mcp.Server, error) { return nil, broken }
		o.OnError = func(err error) { t.Errorf("OnError(%v) before a start", err) }
		_, err := streamhttp.Serve(t.Context(), o)
		return err
	}
	var failure *streamhttp.ListenError
	var cause *net.OpError
	if err := start(streamhttp.Options{Port: port}); !errors.As(err, &failure) || !errors.As(err, &cause) {
		t.Errorf("a taken port: %v", err)
	}
	if err := start(streamhttp.Options{Host: "::1%lo"}); !errors.As(err, &failure) || !strings.Contains(err.Error(), "scoped") {
		t.Errorf("a scoped address: %v", err)
	}
	if err := start(streamhttp.Options{Host: "0.0.0.0"}); !errors.Is(err, streamhttp.ErrNeedsAuth) {
		t.Errorf("a wide bind: %v", err)
	}
	if err := start(streamhttp.Options{Routes: map[string]http.Handler{"no slash": http.NotFoundHandler()}}); !strings.Contains(err.Error(), "Routes") {
		t.Errorf("a bad route: %v", err)
	}
	first.Close(t.Context())
	for range 2 { // Close has released the port, and so does a failed start
		if err := start(streamhttp.Options{Port: port}); !errors.Is(err, broken) {
			t.Errorf("a broken server: %v", err)
		}
	}
}

func TestUnknownMethodIsAnErrorOfTheCall(t *testing.T) {
	f := serve(t, streamhttp.Options{})
	session := f.post("", initialize).expect(t, http.StatusOK, "serverInfo").session
	for _, accept := range []string{"application/json", "application/json, text/event-stream"} {
		f.post(session, `{"jsonrpc":"2.0","id":"x","method":"vendor/extra"}`, "Accept", accept).expect(t, http.StatusOK, `"id":"x","error":{"code":-32601`)
		f.post(session, `{"jsonrpc":"2.0","id":1,"method":"tools/call"}`, "Accept", accept).expect(t, http.StatusBadRequest, "params")
	}
}
