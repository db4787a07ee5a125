//go:build linux

package http_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`

// client sends requests as they are given, where an SDK would tidy them.
type client struct {
	t       *testing.T
	ctx     context.Context
	http    *http.Client
	url     string
	headers []string // names and values; an empty value removes the header
}

func (d *daemon) client() client {
	transport := &http.Transport{MaxIdleConnsPerHost: 8}
	d.t.Cleanup(transport.CloseIdleConnections)
	return client{t: d.t, ctx: d.t.Context(), url: d.url, http: &http.Client{Transport: transport, Timeout: patience}, headers: []string{
		"Authorization", "Bearer " + token, "Content-Type", "application/json", "Accept", "application/json, text/event-stream",
	}}
}

func (c client) with(headers ...string) client {
	c.headers = append(c.headers[:len(c.headers):len(c.headers)], headers...)
	return c
}

func (c client) to(url string) client {
	c.url = url
	return c
}

// droppable returns a client that can hang up.
func (c client) droppable() (_ client, hangUp func()) {
	c.ctx, hangUp = context.WithCancel(c.ctx)
	return c, hangUp
}

func (c client) session() string { return c.request("GET", "").Header.Get("Mcp-Session-Id") }

func (c client) request(method, body string) *http.Request {
	r := must(http.NewRequestWithContext(c.ctx, method, c.url, strings.NewReader(body)))
	for i := 0; i < len(c.headers); i += 2 {
		switch name, value := c.headers[i], c.headers[i+1]; {
		case name == "Host":
			r.Host = value
		case value == "":
			r.Header.Del(name)
		default:
			r.Header.Set(name, value)
		}
	}
	return r
}

type answer struct {
	status int
	header http.Header
	body   string
	err    error
}

func (c client) do(method, body string) answer {
	response, err := c.http.Do(c.request(method, body))
	if err != nil {
		return answer{err: err}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(data), err}
}

func (c client) post(body string) answer { return c.do("POST", body) }

func (c client) later(body string) <-chan answer {
	done := make(chan answer, 1)
	go func() { done <- c.post(body) }()
	return done
}

// expect checks the status, and that the body holds each text.
func (a answer) expect(t *testing.T, status int, texts ...string) answer {
	t.Helper()
	if a.err != nil || a.status != status {
		t.Fatalf("got %d %.400s (%v), want status %d", a.status, a.body, a.err, status)
	}
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			t.Fatalf("got %.800s, want it to hold %s", a.body, text)
		}
	}
	return a
}

// reply returns the last message, of a JSON body or a stream.
func (a answer) reply() (m message) {
	body := a.body
	if i := strings.LastIndex(body, "\ndata: "); i >= 0 {
		body = body[i+len("\ndata: "):]
	}
	_ = json.Unmarshal([]byte(body), &m) // a zero message fails the caller's check
	return m
}

type message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Result report         `json:"result"`
	Error  struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

func rpc(id any, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":%q,"params":{%s}}`, id, method, params)
}

// open initializes, and returns the client of the new session.
func (c client) open() client {
	c.t.Helper()
	c = c.with("Mcp-Session-Id", c.post(initialize).expect(c.t, 200).header.Get("Mcp-Session-Id"))
	c.post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`).expect(c.t, 202)
	return c
}

func (c client) call(method, params string) report {
	c.t.Helper()
	return c.post(rpc(`"call"`, method, params)).expect(c.t, 200, `"result"`).reply().Result
}

// stateless returns the client and the body for a call of the 2026 era.
func (c client) stateless(id any, method, params string, meta ...string) (client, string) {
	meta = append(meta, `"io.modelcontextprotocol/protocolVersion":"2026-07-28"`, `"io.modelcontextprotocol/clientCapabilities":{}`)
	params = strings.TrimPrefix(params+`,"_meta":{`+strings.Join(meta, ",")+`}`, ",")
	return c.with("Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", method), rpc(id, method, params)
}

func (c client) postStateless(method, params string) answer {
	c, body := c.stateless(1, method, params)
	return c.post(body)
}

type stream struct {
	t      *testing.T
	header http.Header
	lines  *bufio.Reader
	io.Closer
}

func (c client) stream(method, body string) stream {
	c.t.Helper()
	response, err := c.http.Do(c.request(method, body))
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { response.Body.Close() })
	if kind := response.Header.Get("Content-Type"); response.StatusCode != http.StatusOK || kind != "text/event-stream" {
		c.t.Fatalf("got %d %s, want an event stream", response.StatusCode, kind)
	}
	return stream{c.t, response.Header, bufio.NewReader(response.Body), response.Body}
}

// expect checks that the next message holds each text.
func (s stream) expect(texts ...string) {
	s.t.Helper()
	answer{body: s.line("data: ")}.expect(s.t, 0, texts...)
}

func (s stream) line(prefix string) string {
	s.t.Helper()
	for {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			s.t.Fatalf("the stream ended early: %v", err)
		}
		if strings.HasPrefix(line, prefix) {
			return line
		}
	}
}

func (s stream) expectEnd() {
	s.t.Helper()
	if rest, err := io.ReadAll(s.lines); err != nil || strings.Contains(string(rest), "data:") {
		s.t.Fatalf("want the stream's end, got %q (%v)", rest, err)
	}
}

func (c client) metric(name string) int {
	c.t.Helper()
	page := c.to(strings.TrimSuffix(c.url, "/mcp")+"/metrics").do("GET", "").expect(c.t, 200, "\n"+name+" ").body
	_, rest, _ := strings.Cut(page, "\n"+name+" ")
	return must(strconv.Atoi(strings.Fields(rest)[0]))
}

func (c client) awaitMetric(name string, want int) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint(name, " to be ", want), func() bool { return c.metric(name) == want })
}
