package httpguard

import (
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"
)

func TestBindPolicyGoesByTheAddress(t *testing.T) {
	for _, c := range []struct {
		configured, bound, host, origin string
		allowed                         bool
	}{
		{"localhost", "127.0.0.1", "LOCALHOST:1", "http://[::1]:3000", true},
		{"dev.test", "127.8.9.10", "dev.test:1", "https://dev.test", true},
		{"dev.test", "127.8.9.10", "127.8.9.10:1", "", true},
		{"::1", "::1", "[::1]", "", true},
		{"dev.test", "::ffff:127.0.0.2", "[::ffff:7f00:2]:1", "", true},
		{"dev.test", "::ffff:127.0.0.2", "other.test", "", false},
		{"localhost", "127.0.0.1", "localhost.other.test", "", false},
		{"localhost", "127.0.0.1", "", "", false},
		{"localhost", "127.0.0.1", "localhost", "http://localhost@other.test", false},
		{"localhost", "127.0.0.1", "localhost", "null", false},
		{"localhost", "192.0.2.1", "other.test", "http://other.test", true},
		{"0.0.0.0", "0.0.0.0", "other.test", "http://third.test", true},
		{"::", "::", "other.test", "", true},
	} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		if r.Host = c.host; c.origin != "" {
			r.Header.Set("Origin", c.origin)
		}
		w, bound := httptest.NewRecorder(), netip.MustParseAddr(c.bound)
		if refusal := New(BindPolicy(c.configured, bound)).Check(w, r); (refusal == nil) != c.allowed {
			t.Errorf("%+v: got %+v", c, refusal)
		}
		if !IsLoopback(bound) && w.Header().Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%+v: a listener with no checks is open to web pages", c)
		}
	}
}

func TestURLCanBeDialled(t *testing.T) {
	for host, want := range map[string]string{"0.0.0.0": "127.0.0.1", "::": "[::1]", "[::1]": "[::1]", "::1": "[::1]", "127.0.0.2": "127.0.0.2"} {
		bound, err := Resolve(t.Context(), host, 80)
		if got := URL("http", host, bound, "/mcp"); err != nil || got != "http://"+want+":80/mcp" {
			t.Errorf("%s: got %s (%v)", host, got, err)
		}
	}
}

func TestLogHidesCredentials(t *testing.T) {
	var out strings.Builder
	NewLog(&out, "test", slog.LevelInfo, "private0").Info("kept private0 token: private1, Bearer private2 kept",
		"Authorization", "private3", "apiKey", "private4", "line", `{"secret":"private5 \" private6","authorization":"Basic private7"} kept`)
	if strings.Contains(out.String(), "private") || strings.Count(out.String(), "kept") != 3 {
		t.Error(out.String())
	}
}

func TestListenerFailureIsReported(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	failed := make(chan error)
	s := Serve(l, ServerOptions{Handler: http.NewServeMux(), Log: slog.New(slog.DiscardHandler), OnError: func(err error) { failed <- err }})
	defer s.Close(t.Context())
	if s.http.ReadHeaderTimeout != 30*time.Second || s.http.ReadTimeout != 0 || s.http.WriteTimeout != 0 {
		t.Error("only the headers may have a time limit, of 30 seconds")
	}
	l.Close()
	select {
	case err := <-failed:
		if !errors.Is(err, net.ErrClosed) {
			t.Errorf("OnError(%v)", err)
		}
	case <-time.After(20 * time.Second):
		t.Error("OnError was not called")
	}
}
