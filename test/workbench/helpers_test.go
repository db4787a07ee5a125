package workbench_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/testenv"
	"rea/test/workbench/rig"
)

// markup would raise an alert, and so fail the test, if it were ever parsed.
const markup = `<img src=x onerror=alert(1)>`

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// greeter builds a small program whose function greet prints a text.
func greeter(t testing.TB, path, text string) string {
	t.Helper()
	source := write(t, filepath.Join(t.TempDir(), "greeter.c"), `#include <stdio.h>
int greet(int n) { for (int i = 0; i < n; i++) `+text+`; return n; }
int main(int argc, char **argv) { return greet(argc); }`)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testenv.Run(t, testenv.Program(t, "gcc"), "-o", path, source)
	return path
}

func hello(t testing.TB) string {
	t.Helper()
	return greeter(t, filepath.Join(t.TempDir(), "hello"), `puts("hello")`)
}

// runRea runs a command on a data folder, and returns what it printed.
func runRea(t testing.TB, home string, args ...string) []byte {
	t.Helper()
	cmd := exec.Command(testenv.Rea(t), args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "REA_HOME="+home), t.Output()
	out, err := cmd.Output()
	must(t, err)
	return out
}

// api calls a workbench without a browser.
type api struct {
	t           testing.TB
	base, token string
}

func apiOf(t testing.TB, s *rig.Server) api {
	t.Helper()
	u, err := url.Parse(s.URL)
	must(t, err)
	return api{t, "http://" + u.Host, u.Query().Get("token")}
}

type reply struct {
	status int
	header http.Header
	body   string
}

// request has the token. Headers come as names and values; an empty value takes a header away.
func (a api) request(ctx context.Context, method, path, body string, headers ...string) *http.Request {
	r, err := http.NewRequestWithContext(ctx, method, a.base+path, strings.NewReader(body))
	must(a.t, err)
	r.Header.Set("Authorization", "Bearer "+a.token)
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		if name, value := headers[i], headers[i+1]; name == "Host" {
			r.Host = value
		} else if r.Header.Set(name, value); value == "" {
			r.Header.Del(name)
		}
	}
	return r
}

func roundTrip(r *http.Request) reply {
	response, err := (&http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: time.Minute}).RoundTrip(r)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // a cut body fails the test's own check
	return reply{response.StatusCode, response.Header, string(body)}
}

func (a api) do(method, path, body string, headers ...string) reply {
	return roundTrip(a.request(a.t.Context(), method, path, body, headers...))
}

// expect makes a request, and checks its status and that its body holds a text.
func (a api) expect(status int, text, method, path, body string, headers ...string) reply {
	a.t.Helper()
	r := a.do(method, path, body, headers...)
	if r.status != status || !strings.Contains(r.body, text) {
		a.t.Errorf("%s %s %q: got %d %.400s, want %d with %q", method, path, headers, r.status, r.body, status, text)
	}
	return r
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &value))
	return value
}

type event struct {
	ID   string         `json:"-"`
	Type string         `json:"type"`
	By   string         `json:"by"`
	Data jsontext.Value `json:"data"`
}

type stream struct {
	t     testing.TB
	lines *bufio.Scanner
	close func()
}

func (a api) listen(headers ...string) *stream {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(a.t.Context(), 90*time.Second)
	response, err := new(http.Transport).RoundTrip(a.request(ctx, http.MethodGet, "/api/events", "", headers...)) //nolint:bodyclose // the end of ctx closes it
	a.t.Cleanup(cancel)
	must(a.t, err)
	return &stream{a.t, bufio.NewScanner(response.Body), cancel}
}

// next returns the next event of a type.
func (s *stream) next(kind string) event {
	s.t.Helper()
	for id := ""; s.lines.Scan(); {
		switch name, value, _ := strings.Cut(s.lines.Text(), ": "); name {
		case "id":
			id = value
		case "data":
			if e := decode[event](s.t, value); e.Type == kind {
				e.ID = id
				return e
			}
		}
	}
	s.t.Fatalf("no %s event came: %v", kind, s.lines.Err())
	return event{}
}
