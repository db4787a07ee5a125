// Package host offers many MCP servers as one, behind a policy.
//
// A [Host] holds what clients share: the configuration, the pool, the policy
// and the audit log. A [Session] is one client, with connections of its own.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/host/audit"
	"rea/internal/host/config"
	"rea/internal/host/confine"
	"rea/internal/host/policy"
	"rea/internal/host/pool"
	"rea/internal/host/secrets"
	"rea/internal/httpguard"
	"rea/internal/store"
)

// chainVariable lists the configurations of the hosts above this process.
const chainVariable = "REA_HOST_CHAIN"

// Options configure a host.
type Options struct {
	Config *config.Config
	// Rules are added to the configuration's policy.
	Rules policy.Policy
	// Compact offers only the tools that search, describe and call the rest.
	Compact    bool
	Extensions []Extension
	// Rea is the program that runs the built-in server. The default is this one.
	Rea string
	// Log takes JSON lines, without secrets. It may be nil.
	Log      io.Writer
	LogLevel slog.Level
}

// Extension is a server in this process, whose tools and prompts keep their
// names. As with the built-in server, a tool is allowed by default if its
// annotations say that it is read-only or not destructive.
type Extension struct {
	// Name is the server's name in policy patterns and in the audit log.
	Name string
	// New is called for each connection of each session.
	New func(*Session) *mcp.Server
	// Sensitive names the tools and prompts, and the beginnings of the URIs,
	// that ask for consent by default although they only read.
	Sensitive []string
	// Private says that its tools' arguments are a person's own words: the
	// audit log does not keep them, and none is taken for a path of the [Scope].
	Private bool
	// Lenient names the tools that take more than their schemas show, and check their arguments themselves.
	Lenient []string
}

// Host is safe for concurrent use.
type Host struct {
	options Options
	log     *slog.Logger
	servers []*server
	pool    *pool.Pool
	rules   rules
	memory  policy.Memory
	audit   audit.Log
	vault   vault
	// patience is how long a question of consent waits.
	patience time.Duration

	// hidden are the paths that hold secrets, and confinable says whether a process can be kept from them.
	hidden     []string
	confinable func() error

	ctx     context.Context
	stop    context.CancelFunc
	closing sync.RWMutex   // held to read ctx before adding to running
	running sync.WaitGroup // connections, and the work on them
}

// AuditDir returns the folder of the user's audit log.
func AuditDir() (string, error) {
	home, err := store.Home()
	return filepath.Join(home, "audit"), err
}

// Open makes a host. It starts no server until a session needs one.
func Open(o Options) (_ *Host, err error) {
	if slices.Contains(filepath.SplitList(os.Getenv(chainVariable)), o.Config.Path) {
		return nil, fmt.Errorf("%s lists a server that is a host of that same file; remove that entry", o.Config.Path)
	}
	h := &Host{options: o, pool: pool.New(o.Config.MaxConnections), memory: policy.Memory{Store: new(store.Store)}, patience: consentLimit}
	if o.Rea == "" {
		if h.options.Rea, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	if h.audit.Dir, err = AuditDir(); err != nil {
		return nil, err
	}
	if err := h.vault.open(o.Config); err != nil {
		return nil, err
	}
	h.ctx, h.stop = context.WithCancel(context.Background())
	h.log = slog.New(redacting{httpguard.NewLog(cmp.Or(o.Log, io.Discard), "rea-host", o.LogLevel).Handler(), &h.vault.strict})
	h.hidden = []string{h.vault.store.Dir, o.Config.Path}
	h.confinable = sync.OnceValue(h.probeConfinement)
	h.rules.start(o.Config, o.Rules, h.log)
	h.addServers()
	h.warn()
	return h, nil
}

func (h *Host) addServers() {
	c := h.options.Config
	if !c.NoBuiltIn {
		s := config.Server{Confine: true}
		s.Name, s.Command, s.Args, s.Transport = config.BuiltIn, h.options.Rea, []string{"mcp"}, "stdio"
		s.Env = c.BuiltInEnv
		h.servers = append(h.servers, newServer(s, true))
	}
	for _, e := range h.options.Extensions {
		s := config.Server{}
		s.Name, s.Transport = e.Name, "in process"
		added := newServer(s, true)
		added.extension, added.sensitive, added.name.Bare = e.New, e.Sensitive, true
		added.private, added.lenient = e.Private, e.Lenient
		h.servers = append(h.servers, added)
	}
	for _, s := range c.Servers {
		if slices.ContainsFunc(h.servers, func(other *server) bool { return other.name.Offered == config.Prefix(s.Name) }) {
			h.log.Warn("a server is left out, because its name is taken", "server", s.Name)
		} else {
			h.servers = append(h.servers, newServer(s, false))
		}
	}
}

func (h *Host) warn() {
	for _, fault := range h.options.Config.Faults {
		h.log.Warn("an entry is left out", "error", fault)
	}
	names := make([]policy.Name, len(h.servers))
	for i, s := range h.servers {
		names[i] = s.name
	}
	for _, rule := range *h.rules.current() {
		if rule.Misses(names) {
			h.log.Warn("a pattern names no server; write it as server__tool", "rule", rule.String())
		}
	}
}

// covered adds the keyring's socket to the hidden paths.
func (h *Host) covered() []string {
	paths := slices.Clone(h.hidden)
	if rest, ok := strings.CutPrefix(secrets.SessionBus(), "unix:path="); ok && h.vault.store.Keyring != nil {
		socket, _, _ := strings.Cut(rest, ",")
		paths = append(paths, socket)
	}
	return paths
}

func (h *Host) probeConfinement() error {
	// The folder must be there to be covered, or a secret set later would show.
	err := cmp.Or(os.MkdirAll(h.vault.store.Dir, 0o700), confine.Probe(h.ctx, h.options.Rea, h.covered()))
	if err != nil && h.ctx.Err() == nil {
		h.log.Warn("a program that the built-in server runs could read the user's files, those of rea included", "cause", err)
	}
	return err
}

// Log returns the host's log, which no secret gets into.
func (h *Host) Log() *slog.Logger { return h.log }

// Store returns the user's database, which the host closes.
func (h *Host) Store() *store.Store { return h.memory.Store }

// Redact takes every credential that the host knows out of text.
func (h *Host) Redact(text string) string { return h.vault.strict.Text(text) }

// RedactResult takes out what is kept from a client's results, for text that reaches one in another way.
func (h *Host) RedactResult(text string) string { return h.vault.results.Text(text) }

// Go runs an extension's work in the background, where it may outlast its session. Its
// context ends with ctx or with the host, and Close waits for it. A closing host reports false.
func (h *Host) Go(ctx context.Context, work func(context.Context)) bool {
	return h.spawn(func() {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(h.ctx, cancel)()
		work(ctx)
	})
}

// spawn runs f in the background, unless the host is closing. Close waits for it.
func (h *Host) spawn(f func()) bool {
	h.closing.RLock()
	defer h.closing.RUnlock()
	if h.ctx.Err() != nil {
		return false
	}
	h.running.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				h.log.Error("the host failed", "error", cause)
			}
		}()
		f()
	})
	return true
}

// drain waits for work to end, but not for ever on a client that has stopped reading.
func drain(running *sync.WaitGroup) {
	const limit = 10 * time.Second
	done := make(chan struct{})
	go func() {
		running.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(limit):
	}
}

// Close ends every session, and returns when every server has stopped.
func (h *Host) Close() error {
	h.closing.Lock()
	h.stop()
	h.closing.Unlock()
	drain(&h.running)
	return errors.Join(h.audit.Close(), h.memory.Store.Close())
}
