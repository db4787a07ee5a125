package bridge

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"rea/internal/httpguard"
)

func load(t *testing.T, maxSessions string) *Config {
	t.Helper()
	values := map[string]string{"TOKEN": strings.Repeat("t", minSecret), "MAX_SESSIONS": maxSessions}
	c, err := Load(func(s Setting) string { return values[s.Name] }, nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestDefaults(t *testing.T) {
	c := load(t, "")
	if c.host != "0.0.0.0" || c.port != 8080 || c.path != "/mcp" || c.maxSessions != 4 || c.maxConnections != 128 ||
		c.idle != 30*time.Minute || c.maxBody != 4<<20 || strings.Join(c.args, " ") != "mcp" {
		t.Errorf("defaults: %+v", c)
	}
	if got := load(t, "1024").maxConnections; got < 3*1024 {
		t.Errorf("%d connections are too few for 1024 sessions", got)
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/bridge.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range Settings() {
		row := "| `" + s.Name + "` | "
		if s.Default != "" {
			row += "`" + s.Default + "`"
		}
		if !strings.Contains(string(manual), row) {
			t.Errorf("docs/bridge.md has no row that begins %s", row)
		}
	}
}

type panickingBody struct{}

func (panickingBody) Read([]byte) (int, error) { panic(errors.New("the cause")) }

// No request makes the binary panic, so this row of the status table is tested here.
func TestUnexpectedErrorIsHiddenAndLogged(t *testing.T) {
	var log strings.Builder
	c := load(t, "")
	b := &bridge{config: c, log: httpguard.NewLog(&log, "test", c.logLevel), guard: httpguard.New(httpguard.Policy{Hosts: c.hosts})}
	w := httptest.NewRecorder()
	b.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "http://localhost/mcp", io.NopCloser(panickingBody{})))
	if w.Code != http.StatusInternalServerError || !strings.Contains(w.Body.String(), `{"code":-32000,"message":"Internal error"}`) || !strings.Contains(log.String(), "the cause") {
		t.Errorf("got %d %s, and the log %s", w.Code, w.Body, &log)
	}
}
