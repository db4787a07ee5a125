//go:build unix

package agent_test

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"rea/test/modeltest"
)

// terminal is rea on a pseudo-terminal.
type terminal struct {
	user
	cmd  *exec.Cmd
	file *os.File

	mu    sync.Mutex
	shown string
	read  int
}

func (u user) terminal(args ...string) *terminal {
	term := &terminal{user: u, cmd: u.Command(args...)}
	term.cmd.Env = append(term.cmd.Env, "TERM=xterm")
	var err error
	term.file, err = pty.StartWithSize(term.cmd, &pty.Winsize{Rows: 24, Cols: 100})
	u.Must(err)
	u.Cleanup(func() {
		if term.file.Close(); u.Failed() {
			u.Logf("the terminal showed %q", term.text())
		}
	})
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := term.file.Read(buffer)
			term.mu.Lock()
			term.shown += string(buffer[:n])
			term.mu.Unlock()
			if err != nil {
				return
			}
		}
	}()
	return term
}

func (t *terminal) text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.shown
}

// on waits for text that has not been waited for before, and then types.
func (t *terminal) on(text, keys string) {
	t.Helper()
	t.Eventually(text, func() bool { return strings.Contains(t.text()[t.read:], text) })
	t.read += strings.Index(t.text()[t.read:], text) + len(text)
	if keys != "" {
		_, err := t.file.WriteString(keys)
		t.Must(err)
	}
}

func TestChatOnATerminal(t *testing.T) {
	u := newUser(t)
	u.Write("other", u.read("app"))
	typed, other := make(chan struct{}), modeltest.Call("open_binary", `{"path":"other"}`)
	u.script(
		u.told("First line\nsecond line", func(r modeltest.Request) modeltest.Reply {
			select {
			case <-typed:
			case <-t.Context().Done():
			}
			return other(r)
		}),
		u.told("the user refused", other), u.told(`"sha256"`, decompile()), modeltest.Cite("It is a \x1b[2Jswitch"),
		modeltest.Send(modeltest.Reply{Text: "thinking hard", Hang: true}), u.told("Why?", modeltest.Say("Because.")))
	term := u.terminal("chat", "app")
	term.on("> ", "\x1b[200~First line\rsecond line\x1b[201~\r")
	term.on("opened", "yes\r") // too early to be an answer
	term.on("yes", "")
	close(typed)
	term.on("outside the files", "")
	term.on("ne[v]er: ", "n\r")
	term.on("ne[v]er: ", "y\r")
	term.on(`It is a \x1b[2Jswitch [ev_`, "")
	term.on("> ", "Why?\r")
	term.on("thinking hard", "\x03")
	term.on("/continue carries on", "")
	term.on("> ", "/continue\r")
	term.on("cites no Evidence", "")
	term.on("> ", "/export report.md\r")
	term.on("Wrote", "")
	term.on("> ", "/nonsense\r")
	term.on("no command", "")
	term.on("> ", "\x04")
	term.on("rea conversations resume", "")
	u.Must(term.cmd.Wait())
	u.Lacks(term.text(), "\x1b[2J")
	u.Contains(u.read("report.md"), "Because.")
}

func TestChatTakesALineAtATimeFromAPipe(t *testing.T) {
	u := newUser(t)
	server := u.script(u.told("One?", modeltest.Say("First.")), u.told("/app", decompile()), modeltest.Cite("Second"))
	chat := u.Command("chat")
	chat.Stdin = strings.NewReader("\ufeffOne?\r\n\r\n/open app\r\nTwo?\r\n/exit\r\nThree?")
	if stdout, _ := u.Finish(0, chat); !strings.HasPrefix(stdout, "First.\nSecond [ev_") {
		t.Errorf("stdout is %q", stdout)
	}
	u.Contains(server.Requests()[1].Body, `"One?"`, `"First."`)
}
