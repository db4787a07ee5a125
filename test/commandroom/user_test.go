// Package commandroom_test uses the Command Room as its user does: through the
// built binary, and through its extension in real Chromium.
package commandroom_test

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"rea/internal/commandroom"
	"rea/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// user has a data folder, with the extension unpacked in it.
type user struct {
	t    *testing.T
	home string
	// These are what `install` printed.
	Folder string `json:"folder"`
	Port   int    `json:"port"`
	Code   string `json:"code"`
}

func newUser(t *testing.T) *user {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	defer free.Close()
	u := &user{t: t, home: t.TempDir()}
	u.read(u, "install", "--port", strconv.Itoa(free.Addr().(*net.TCPAddr).Port))
	return u
}

func (u *user) command(caps testenv.Caps, args ...string) *exec.Cmd {
	cmd := caps.Command(u.t.Context(), testenv.Rea(u.t), args...)
	cmd.Env, cmd.Dir = append(os.Environ(), "REA_HOME="+u.home, "REA_KEYRING=off"), u.home
	return cmd
}

// run runs `rea command-room`, which must exit with a status, and returns all that it printed.
func (u *user) run(status int, args ...string) string {
	u.t.Helper()
	cmd := u.command(testenv.Caps{}, append([]string{"command-room"}, args...)...)
	out, _ := cmd.CombinedOutput() // the status tells
	if cmd.ProcessState.ExitCode() != status {
		u.t.Fatalf("%q: %v, want status %d\n%s", args, cmd.ProcessState, status, out)
	}
	return string(out)
}

func (u *user) read(into any, args ...string) {
	u.t.Helper()
	out := u.run(0, append(args, "--json")...)
	if err := json.Unmarshal([]byte(out), into); err != nil {
		u.t.Fatalf("%q: %v\n%s", args, err, out)
	}
}

// records returns all that is stored, oldest first.
func (u *user) records() []commandroom.Activity {
	u.t.Helper()
	var export commandroom.Found
	u.read(&export, "export")
	return export.Activities
}

// serve starts the receiver, and returns a function that kills it.
func (u *user) serve(caps testenv.Caps) (kill func()) {
	u.t.Helper()
	cmd := u.command(caps, "command-room", "serve")
	cmd.Stderr = u.t.Output()
	stdout := must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	kill = func() {
		_ = cmd.Process.Kill() // it may be dead already
		_ = cmd.Wait()
	}
	u.t.Cleanup(kill)
	if line, err := bufio.NewReader(stdout).ReadString('\n'); !strings.Contains(line, strconv.Itoa(u.Port)) {
		u.t.Fatalf("serve printed %q: %v", line, err)
	}
	return kill
}

// post sends to the receiver as the extension does, and returns the status, or 0 if there was no whole answer.
func (u *user) post(path, token string, body, reply any) int {
	request := must(http.NewRequestWithContext(u.t.Context(), http.MethodPost, fmt.Sprintf("http://127.0.0.1:%d%s", u.Port, path), bytes.NewReader(must(json.Marshal(body)))))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	if json.UnmarshalRead(response.Body, reply) != nil {
		return 0
	}
	return response.StatusCode
}

// pair returns a token.
func (u *user) pair() string {
	u.t.Helper()
	var reply map[string]string
	if status := u.post("/pair", "", map[string]string{"code": u.Code, "name": "Test"}, &reply); status != http.StatusOK {
		u.t.Fatal(status, reply)
	}
	return reply["token"]
}

func (u *user) send(token string, activities ...commandroom.Activity) int {
	return u.post("/activities", token, struct {
		Version    int                    `json:"version"`
		Activities []commandroom.Activity `json:"activities"`
	}{1, activities}, new(commandroom.Receipt))
}

// batch returns a visit and a click on the page of the invoice n.
func batch(n int) []commandroom.Activity {
	visit := commandroom.Activity{ID: fmt.Sprint("visit", n), Time: time.Now(), Action: "visit", Title: fmt.Sprint("Invoice ", n), URL: fmt.Sprint("https://billing.example/invoices/", n)}
	click := visit
	click.ID, click.Action, click.Label = fmt.Sprint("click", n), "click", "Approve\x1b[2J"
	return []commandroom.Activity{visit, click}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
