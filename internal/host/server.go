package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/host/config"
	"rea/internal/host/confine"
	"rea/internal/host/oauth"
	"rea/internal/host/policy"
	"rea/internal/host/upstream"
	"rea/internal/proc"
)

// server is one configured server, as all sessions know it.
type server struct {
	entry     config.Server
	name      policy.Name
	ours      bool // its annotations can be believed
	private   bool
	lenient   []string
	extension func(*Session) *mcp.Server
	sensitive []string
	// origin identifies what runs, so that an answer given about one program does not pass to another.
	origin [sha256.Size]byte
	// place is nil until the entry's variables have been filled in.
	place atomic.Pointer[place]

	mu      sync.Mutex
	health  Health
	account *oauth.Account
	// lists are those of connections that no client had used yet, by the client's capabilities.
	lists map[string]*[kinds]*listing
}

func newServer(entry config.Server, ours bool) *server {
	s := &server{entry: entry, ours: ours, name: policy.Name{Own: entry.Name, Offered: config.Prefix(entry.Name)}, lists: map[string]*[kinds]*listing{}}
	if !ours {
		s.origin = sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", entry.Command, entry.Args, entry.Dir, entry.URL))
	}
	s.health = Health{Name: entry.Name, Transport: entry.Transport, State: Idle}
	return s
}

func (s *server) builtIn() bool { return s.ours && s.extension == nil }

// guards reports whether a tool, prompt or URI is one that its extension calls sensitive.
func (s *server) guards(name string) bool {
	return slices.ContainsFunc(s.sensitive, func(lead string) bool { return strings.HasPrefix(strings.ToLower(name), lead) })
}

func (s *server) where() *place {
	if known := s.place.Load(); known != nil {
		return known
	}
	return placeOf(s.entry)
}

// place is where a server reads the paths in its arguments from.
type place struct {
	remote  bool // they are another machine's
	dir     string
	folders []string // those on its command line
}

func placeOf(entry config.Server) *place {
	p := &place{dir: entry.Dir}
	if address := strings.ToLower(entry.URL); entry.Transport == "http" && strings.HasPrefix(address, "https://") {
		p.remote = !strings.Contains(address, "://localhost") && !strings.Contains(address, "://127.") && !strings.Contains(address, "://[::1]")
	}
	for _, arg := range entry.Args {
		if !filepath.IsAbs(arg) {
			arg = filepath.Join(entry.Dir, arg)
		}
		if info, err := os.Stat(arg); err == nil && info.IsDir() {
			p.folders = append(p.folders, arg)
		}
	}
	return p
}

// State is how a server is doing.
type State string

// The states.
const (
	Idle     State = "idle" // not connected, and not known to be at fault
	Starting State = "starting"
	Ready    State = "ready"
	Failed   State = "failed" // it is tried again, with back-off
	Disabled State = "disabled"
	Denied   State = "denied"
)

// Health is the last that any session saw of a server.
type Health struct {
	Name      string `json:"name"`
	Transport string `json:"transport"`
	State     State  `json:"state"`
	Error     string `json:"error,omitzero"`
	Protocol  string `json:"protocol,omitzero"`

	Connections int `json:"connections"`
	Failures    int `json:"failures"`
	Tools       int `json:"tools"`
	Prompts     int `json:"prompts"`
	Resources   int `json:"resources"`
	Templates   int `json:"templates"`
}

func (s *server) note(change func(*Health)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.health)
}

// Health returns every server's, the built-in one first.
func (h *Host) Health() []Health {
	all := make([]Health, len(h.servers))
	for i, s := range h.servers {
		s.note(func(health *Health) { all[i] = *health })
		if s.entry.Disabled {
			all[i].State = Disabled
		} else if h.rules.current().DeniesServer(s.name) {
			all[i].State = Denied
		}
	}
	return all
}

// transport resolves the entry afresh, so that a secret set since the last attempt is found.
func (h *Host) transport(s *server, session *Session) (upstream.Transport, error) {
	inProcess := s.extension
	if s.builtIn() && session.builtIn != nil {
		inProcess = func(*Session) *mcp.Server { return session.builtIn() }
	}
	if inProcess != nil {
		return &upstream.Stdio{Serve: func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
			return inProcess(session).Run(ctx, &mcp.IOTransport{Reader: in, Writer: out, MaxLineLength: -1})
		}}, nil
	}
	entry, err := h.expand(s.entry)
	if err != nil {
		return nil, err
	}
	s.place.Store(placeOf(entry))
	if entry.Transport == "stdio" {
		cmd, err := h.command(entry, s.ours)
		return &upstream.Stdio{Command: cmd}, err
	}
	remote := &upstream.HTTP{URL: entry.URL, Header: http.Header{}, Remedy: "check its Authorization header"}
	for name, value := range entry.Headers {
		remote.Header.Set(name, value)
	}
	if remote.Header.Get("Authorization") == "" {
		account := h.account(s, entry.URL)
		account.Reload()
		remote.Token, remote.Remedy = account.Token, "sign in with `"+h.commandLine("servers login", entry.Name)+"`, or give it a header"
	}
	return remote, nil
}

func (h *Host) expand(entry config.Server) (config.Server, error) {
	return config.Expander{Secret: h.vault.secret, Found: h.vault.found}.Expand(entry)
}

// account is shared by all sessions, which must not each use up a refresh token.
func (h *Host) account(s *server, url string) *oauth.Account {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.account == nil || s.account.URL != url {
		s.account = &oauth.Account{Store: h.vault.store, Secret: oauth.SecretName(s.name.Offered), URL: url, Found: h.vault.found}
	}
	return s.account
}

// SignIn runs OAuth for a remote server.
func (h *Host) SignIn(ctx context.Context, name string, login oauth.Login) error {
	for _, s := range h.servers {
		if s.name.Own != name || s.entry.Transport != "http" {
			continue
		}
		entry, err := h.expand(s.entry)
		if err == nil {
			login.ClientID, login.ClientSecret = entry.ClientID, entry.ClientSecret
			err = h.account(s, entry.URL).SignIn(ctx, login)
		}
		if err != nil {
			return h.vault.cleanError(err)
		}
		return nil
	}
	return fmt.Errorf("no remote server is called %q", name)
}

func (h *Host) command(entry config.Server, ours bool) (*exec.Cmd, error) {
	if info, err := os.Stat(cmp.Or(entry.Dir, ".")); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("its cwd, %s, is not a folder", entry.Dir)
	}
	cmd := exec.Command(findProgram(entry), entry.Args...)
	if cmd.Err != nil {
		return nil, fmt.Errorf("the command %q is not on PATH; install it or give its full path, and put any arguments in args", entry.Command)
	}
	cmd.Dir, cmd.Env = entry.Dir, environment(ours)
	chain := append(filepath.SplitList(os.Getenv(chainVariable)), h.options.Config.Path)
	cmd.Env = append(cmd.Env, chainVariable+"="+strings.Join(chain, string(filepath.ListSeparator)))
	for name, value := range entry.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if entry.Confine {
		if err := h.confinable(); err == nil {
			confine.Wrap(cmd, h.options.Rea, h.covered())
		} else if !ours {
			return nil, fmt.Errorf("it is to be confined, but %w", err)
		}
	}
	return cmd, nil
}

// findProgram looks on the entry's own PATH, if it has one.
func findProgram(entry config.Server) string {
	for _, dir := range filepath.SplitList(entry.Env["PATH"]) {
		if path, err := exec.LookPath(filepath.Join(dir, entry.Command)); err == nil && filepath.IsAbs(path) && filepath.Base(entry.Command) == entry.Command {
			return path
		}
	}
	return entry.Command
}

// environment returns what any program needs to run. The built-in server also
// gets rea's settings, and what leads to the engines and displays that it uses.
func environment(ours bool) []string {
	names := " HOME LANG LC_ALL LC_CTYPE LOGNAME PATH SHELL TERM TMPDIR TZ USER "
	if runtime.GOOS == "windows" {
		names += "APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE WINDIR "
	}
	if ours {
		names += "DISPLAY JAVA_HOME WAYLAND_DISPLAY XAUTHORITY "
	}
	kept := []string{}
	for _, entry := range proc.Environ() {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		family, _, _ := strings.Cut(name, "_")
		if strings.Contains(names, " "+name+" ") || ours && strings.Contains(" REA XDG GHIDRA HOPPER ", " "+family+" ") {
			kept = append(kept, entry)
		}
	}
	return kept
}
