//go:build linux

package http_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func TestInvalidSettingExits2(t *testing.T) {
	t.Parallel()
	for _, pair := range []string{
		"TOKEN=", "TOKEN=too-short-a-secret", "TOKEN_FILE=/no/such/file", "HOST=fe80::1%lo", "HOST=a b", "PORT=65536", "PORT=http",
		"PATH=mcp", "PATH=/healthz", "PATH=/a?b", "ALLOWED_HOSTS=,", "ALLOWED_HOSTS=https://a.example", "ALLOWED_HOSTS=*.example",
		"ALLOWED_ORIGINS=a.example", "MAX_SESSIONS=0", "MAX_SESSIONS=1025", "MAX_SESSIONS=1.5", "MAX_CONNECTIONS=0",
		"IDLE_TIMEOUT_SECONDS=0", "IDLE_TIMEOUT_SECONDS=86401", "MAX_BODY_BYTES=1023", "MAX_BODY_BYTES=67108865", "LOG_LEVEL=loud",
		"WORKDIR=/no/such/folder", "REA_ARGS=mcp", "REA_ARGS=[1]", "REA_ARGS=[null]", "REA_ARGS=null", "TLS_CERT_FILE=/dev/null",
		"TLS_KEY_FILE=/dev/null", "REDIS_URL=http://:a-secret@localhost", "ADVERTISE_URL=10.0.0.1", "LEASE_SECONDS=0",
		"REPLICA_SECRET=a-secret", "CA_FILE=/dev/null",
	} {
		d := launch(t, settings(pair), "bridge")
		name, _, _ := strings.Cut(pair, "=")
		if status, said := d.status(), d.stderr.String(); status != 2 || !strings.Contains(said, "REA_BRIDGE_"+name) || strings.Contains(said, "a-secret") {
			t.Errorf("%s: status %d, %q", pair, status, said)
		}
	}
	for _, args := range [][]string{{"--max-sessions", "0"}, {"--token", token}, {"stray"}} {
		if d := launch(t, settings(), append([]string{"bridge"}, args...)...); d.status() != 2 || !strings.Contains(d.stderr.String(), args[0]) {
			t.Errorf("%v: status %d, %q", args, d.status(), d.stderr.String())
		}
	}
}

func TestSettings(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	tokenFile := filepath.Join(folder, "token")
	check(os.WriteFile(tokenFile, []byte("\ufeff"+token+"\r\n"), 0o600))
	command := puppet("normal")
	env := settings("TOKEN=", "TOKEN_FILE="+tokenFile, "PATH=/from-variable", "ALLOWED_HOSTS=Rea.Example, [::1]", "WORKDIR="+folder,
		"REA_COMMAND="+command[0], "REA_ARGS="+string(must(json.Marshal(command[1:]))))
	d := launch(t, append(env, "REA_MCP_TOKEN="+token, "REA_MODEL_KEY="+token, "ITS_OWN_TOKEN=kept"), "bridge", "--path", "/from/flag")
	d.url = d.stdout.await(t, "listening").URL
	c := d.client()
	c.to(d.at("/from-variable")).post(initialize).expect(t, 404)
	c.to(d.at("/from/flag")).post(initialize).expect(t, 403)
	c.with("Host", "[0:0::1]:1").open()
	c = c.with("Host", "REA.example:443")
	c.with("Origin", "http://localhost").post(initialize).expect(t, 403)
	seen := c.with("Origin", "https://rea.example").open().call("env", "").Text
	if strings.Contains(seen, "REA_BRIDGE_") || strings.Contains(seen, token) || !strings.Contains(seen, "ITS_OWN_TOKEN=kept") || !strings.HasSuffix(seen, "cwd="+folder) {
		t.Errorf("the server's environment:\n%s", seen)
	}
}

func TestOpenHostsDoNotOpenOrigins(t *testing.T) {
	t.Parallel()
	c := bridge(t, "ALLOWED_HOSTS=*").client().with("Host", "any.example")
	c.open()
	c.with("Origin", "https://foreign.example").post(initialize).expect(t, 403)

	c = bridge(t, "ALLOWED_ORIGINS=https://App.example:443/").client()
	c.with("Origin", "https://app.example").open()
	for _, origin := range []string{"http://app.example", "https://app.example:8443", "http://localhost"} {
		c.with("Origin", origin).post(initialize).expect(t, 403)
	}
}
