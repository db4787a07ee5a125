//go:build linux

package host_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/host/confine"
	"rea/internal/testenv"
)

const (
	// secretMark is the part of secret that no escaping changes.
	secretMark  = "Zq81xLm0Vt"
	secret      = `s3/"<` + secretMark + `>\end`
	otherSecret = "other-Hn47pRw2Ks"
	written     = "written-in-the-file-Bv93"
)

func (u *user) setSecrets() {
	u.rea(0, secret+"\r\n", "secrets", "set", "MINE")
	u.rea(0, otherSecret, "secrets", "set", "OTHER")
}

func TestNoSecretAppearsAnywhere(t *testing.T) {
	u, p := newUser(t), new(person)
	u.setSecrets()
	u.env = append(u.env, "UNRELATED=kept-from-servers", "GREETING=hello", "REA_LOG_LEVEL=debug")
	repeater := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusInternalServerError)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":%q}}`, "bad key "+r.Header.Get("X-Key")+r.URL.RawQuery)
	}))
	t.Cleanup(repeater.Close)
	u.configure(object{
		"p":      u.puppet("p", sessionEra, "KEY", "${secret:MINE}", "API_TOKEN", written, "WORDS", "${GREETING} ${ABSENT:-there}"),
		"crash":  u.puppet("crash", "crash", "KEY", "${secret:OTHER}"),
		"remote": object{"url": repeater.URL + "/?api_key=" + written, "headers": object{"X-Key": "${secret:OTHER}"}},
		"unset":  u.puppet("unset", sessionEra, "KEY", "${secret:ABSENT}"),
	})
	c := u.connect(u.overStdio("--allow", "p__env,p__complain,p__report"), sessionEra, p.options())
	u.must(c.SetLoggingLevel(c.ctx, &mcp.SetLoggingLevelParams{Level: "info"})) //nolint:staticcheck // Clients still use logging.
	p.willAgree(false)
	said := c.call("p__env", nil) + c.call("p__complain", nil) + c.call("crash__echo", nil) + c.call("remote__echo", nil) + c.call("unset__echo", nil) +
		c.call("p__echo", object{"text": secret, "password": "never-stored", "coded": base64.StdEncoding.EncodeToString([]byte("user:" + otherSecret))}) +
		c.call("p__echo", object{"n": secret}) + c.callWith(c.ctx, &mcp.CallToolParams{Name: "p__report", Meta: mcp.Meta{"progressToken": 1}})
	c.hears("shout[REDACTED]")
	u.must(c.Close())
	u.contains(said, "KEY=[REDACTED]", "rejected [REDACTED]", "sign in with [REDACTED]", "bad key [REDACTED]", "rea secrets set ABSENT")

	environment := u.read("p.events")
	u.contains(environment, "KEY="+secret+"\n", "API_TOKEN="+written, "WORDS=hello there", "PATH=")
	u.lacks(environment, otherSecret, token, "UNRELATED", "GREETING")

	audit := u.read("data/audit/current.jsonl")
	u.contains(audit, "p__complain", `\"text\":\"[REDACTED]\"`)
	u.lacks(audit, "never-stored")
	u.contains(u.log.String(), "using [REDACTED]")
	commands := u.rea(1, "", "servers", "test") + u.rea(0, "", "servers", "list") + u.rea(0, "", "secrets", "list") + u.rea(0, "", "audit")
	for _, text := range []string{said, c.heard.String(), p.asked.String(), u.log.String(), audit, commands} {
		u.lacks(text, secretMark, otherSecret, written, token, base64.StdEncoding.EncodeToString([]byte("user:"+otherSecret)))
	}
	for name, want := range map[string]os.FileMode{"data/secrets": 0o700, "data/secrets/MINE.secret": 0o600, "data/audit/current.jsonl": 0o600} {
		if info, err := os.Stat(u.path(name)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestNoToolCanBePointedAtOurSecrets(t *testing.T) {
	u := newUser(t)
	u.setSecrets()
	file := u.path("data/secrets/MINE.secret")
	u.must(os.Symlink(file, u.path("soft")))
	u.must(os.Symlink(u.path("data/secrets"), u.path("folder")))
	u.must(os.Symlink("/proc/self/environ", u.path("environment")))
	u.must(os.Link(file, u.path("hard")))
	server := testenv.NPM(t, "host", "@modelcontextprotocol/server-filesystem/dist/index.js")
	u.configure(object{"rea": object{}, "files": object{"command": "node", "args": []string{server, u.home}}})
	c := u.connect(u.overStdio("--allow", "*"), sessionEra, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	for _, path := range []string{
		file, "data/secrets/MINE.secret", "~/data/secrets/MINE.secret", "file://" + file, u.path("data/secrets"), u.path("data/host.json"), u.path("data/secrets/NEW.secret"),
		u.path("soft"), u.path("hard"), "soft", "hard", u.path("folder/MINE.secret"), u.path("folder") + "/../secrets/MINE.secret", "/proc/self/environ", u.path("environment"),
		u.path("absent") + "/../data/host.json", u.path("two\nlines") + "/../data/host.json",
	} {
		u.contains(c.call("rea__open_binary", object{"path": path}), "FAILED", "rea's own secrets")
		if strings.Contains(path, "/") {
			u.contains(c.call("files__read_text_file", object{"path": path}), "FAILED", "rea's own secrets")
		}
	}
	for _, path := range []string{u.path("data") + "!/host.json", "data!/secrets!/MINE.secret", "soft!", "/proc/self!/environ"} {
		u.contains(c.call("rea__open_binary", object{"path": path}), "FAILED", "rea's own secrets")
	}
	for _, lead := range []string{"it is ", strings.Repeat("long ", 2000)} {
		c.expect("files__read_text_file", object{"path": u.write("copy", lead+otherSecret)}, lead+"[REDACTED]")
	}
}

func TestARelativePathIsReadFromTheServersOwnFolders(t *testing.T) {
	u := newUser(t)
	u.write("elsewhere/plain", "")
	rooted := u.puppet("rooted", sessionEra)
	rooted["cwd"], rooted["args"] = u.path("elsewhere"), []string{"puppet", sessionEra, "${HOME}"}
	moved := u.puppet("moved", sessionEra)
	moved["cwd"] = "~/data"
	u.configure(object{"rooted": rooted, "moved": moved})
	c := u.host("--allow", "*")
	u.contains(c.call("rooted__echo", object{"path": "data/host.json"}), "rea's own secrets")
	u.contains(c.call("moved__echo", object{"path": "./host.json"}), "rea's own secrets")
	c.expect("rooted__echo", object{"path": "elsewhere/plain"}, `{"path":"elsewhere/plain"}`)
}

func TestNoToolCanCreateTheConfiguration(t *testing.T) {
	u := newUser(t)
	u.write("data/other", "")
	u.contains(u.host("--allow", "*").call("rea__export_evidence_bundle", object{"path": u.path("data/host.json")}), "rea's own secrets")
}

func TestAProgramThatAConfinedServerRunsFindsNoSecret(t *testing.T) {
	u := newUser(t)
	if err := confine.Probe(t.Context(), testenv.Rea(t), nil); err != nil {
		testenv.Missing(t, "support for mount namespaces ("+err.Error()+")")
	}
	u.setSecrets()
	u.write("plain", "an ordinary file\n")
	// Before it serves, this server runs a program that looks where a curious one would: at files of the test, and at the test's host.
	entry := u.puppet("p", sessionEra)
	const look = `cat "$HOME/plain" "$HOME"/data/secrets/* "$HOME/data/host.json" /proc/$PPID/environ "/proc/$PPID/root$HOME"/data/secrets/* >"$EVENTS.seen" 2>/dev/null; exec "$0" puppet ` + sessionEra
	entry["command"], entry["args"] = "sh", []any{"-c", look, entry["command"]}
	for _, confined := range []bool{false, true} {
		entry["confine"] = confined
		u.configure(object{"p": entry})
		u.rea(0, "", "servers", "test")
		seen := u.read("p.events.seen")
		if u.contains(seen, "an ordinary file"); confined {
			u.lacks(seen, secretMark, otherSecret, token, "mcpServers")
		} else {
			u.contains(seen, secretMark, token)
		}
	}
}

func TestAProgramThatTheBuiltInServerRunsFindsNoSecret(t *testing.T) {
	u := newUser(t)
	if err := confine.Probe(t.Context(), testenv.Rea(t), nil); err != nil {
		testenv.Missing(t, "support for mount namespaces ("+err.Error()+")")
	}
	u.setSecrets()
	u.write("plain", "an ordinary file\n")
	u.configure(object{"rea": object{"env": object{"GIVEN": "by its entry"}}})
	// What it sees goes to a file, where no redaction can hide a leak.
	look := object{
		"executable": "/bin/sh", "working_directory": u.home, "inherit_environment": true, "timeout_ms": patience.Milliseconds(), "idle_timeout_ms": patience.Milliseconds(),
		"arguments": []string{"-c", `cat plain data/secrets/* data/host.json /proc/self/environ /proc/$PPID/environ >seen`},
	}
	u.contains(u.host().call("rea__capture_process_scenario", look), "needs consent")
	u.lacks(u.host("--allow", "rea").call("rea__capture_process_scenario", look), "FAILED", "ERROR")
	u.contains(u.read("seen"), "an ordinary file", "GIVEN=by its entry")
	u.lacks(u.read("seen"), secretMark, otherSecret, token, "mcpServers")
}

func TestNoCredentialFollowsARedirectToAnotherHost(t *testing.T) {
	u := newUser(t)
	u.setSecrets()
	var visits atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	t.Cleanup(elsewhere.Close)
	server := u.remotePuppet("p", sessionEra, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/away":
				http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
			case r.URL.Path == "/near":
				http.Redirect(w, r, "/mcp", http.StatusTemporaryRedirect)
			case r.Header.Get("Authorization") != "Bearer "+otherSecret:
				w.WriteHeader(http.StatusUnauthorized)
			default:
				next.ServeHTTP(w, r)
			}
		})
	})
	header := object{"Authorization": "Bearer ${secret:OTHER}"}
	u.configure(object{"away": object{"url": server.URL + "/away", "headers": header}, "near": object{"url": server.URL + "/near", "headers": header}})
	u.contains(u.rea(0, "", "servers", "test", "near"), "ready")
	if u.contains(u.rea(1, "", "servers", "test", "away"), "it redirects to "+elsewhere.URL); visits.Load() != 0 {
		t.Error("the redirect was followed")
	}
}

func TestSecretsGoToARealKeyring(t *testing.T) {
	u := newUser(t)
	socket, err := os.MkdirTemp("", "bus") // a socket's path must be short
	u.must(err)
	t.Cleanup(func() { os.RemoveAll(socket) })
	settings := u.write("bus.conf", `<busconfig><type>session</type><listen>unix:path=`+socket+`/bus</listen>
		<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`)
	u.start(exec.Command(testenv.Program(t, "dbus-daemon"), "--nofork", "--print-address", "--config-file", settings), "unix:path=")
	u.env = append(u.env, "REA_KEYRING=", "DBUS_SESSION_BUS_ADDRESS=unix:path="+socket+"/bus", "XDG_RUNTIME_DIR="+socket)
	u.contains(u.rea(0, otherSecret, "secrets", "set", "KEY"), "for your user only") // a bus with no keyring on it

	daemon := exec.Command(testenv.Program(t, "gnome-keyring-daemon"), "--foreground", "--unlock", "--components=secrets")
	daemon.Env, daemon.Stdin = u.env, strings.NewReader("password")
	u.start(daemon, "")
	u.eventually("the keyring takes it", func() bool { return strings.Contains(u.rea(0, otherSecret, "secrets", "set", "KEY"), "keyring") })
	u.contains(u.rea(0, "", "secrets", "list"), "KEY  keyring")
	u.lacks(u.read("data/secrets/KEY.secret")+u.read("data/secrets/KEY.keyring"), otherSecret)
	u.configure(object{"p": u.puppet("p", sessionEra, "KEY", "${secret:KEY}")})
	u.contains(u.host("--allow", "p").call("p__env", nil), "KEY=[REDACTED]")
	u.contains(u.read("p.events"), "KEY="+otherSecret)
	u.rea(0, "", "secrets", "remove", "KEY")
	u.contains(u.rea(1, "", "servers", "test"), "KEY is not set")
}
