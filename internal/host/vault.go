package host

import (
	"context"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"rea/internal/bridge/wire"
	"rea/internal/host/config"
	"rea/internal/host/rpc"
	"rea/internal/host/secrets"
	"rea/internal/proc"
	"rea/internal/rpccode"
)

// A credential shorter than these is not looked for, since it would mangle honest text.
const (
	minInLogs           = 4
	MinStoredInResults  = 6
	minWrittenInResults = config.MinCredential
)

// vault gives servers their secrets, and knows every credential that must not come back out.
type vault struct {
	store *secrets.Store
	// strict is for logs, errors and the audit log; results is for what a client gets.
	strict, results secrets.Redactor

	mu       sync.Mutex
	checked  time.Time
	modified time.Time
}

func (v *vault) open(c *config.Config) (err error) {
	for _, s := range c.Servers {
		for _, value := range config.Credentials(s.Server) {
			v.found(value)
		}
	}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); proc.Private(name) && secrets.Credential(name) {
			v.found(value)
		}
	}
	if v.store, err = secrets.Open(); err == nil {
		v.learnStored()
	}
	return err
}

func (v *vault) learn(value string, minInResults int) {
	if len(value) >= minInLogs {
		v.strict.Add(value)
	}
	if len(value) >= minInResults {
		v.results.Add(value)
	}
	// A log takes a line at a time.
	if strings.Contains(value, "\n") {
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= 2*minWrittenInResults && !strings.HasPrefix(line, "-----") {
				v.learn(line, 0)
			}
		}
	}
}

func (v *vault) found(value string) { v.learn(value, minWrittenInResults) }

func (v *vault) secret(name string) (string, error) {
	value, err := v.store.Get(name)
	v.learn(value, MinStoredInResults)
	return value, err
}

// learnStored learns every secret that is in a file, used or not, since a tool
// might read it there. It looks for new ones once a second at most.
func (v *vault) learnStored() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if time.Since(v.checked) < time.Second {
		return
	}
	v.checked = time.Now()
	info, err := os.Stat(v.store.Dir)
	if err != nil || info.ModTime().Equal(v.modified) {
		return
	}
	v.modified = info.ModTime()
	entries, _ := v.store.List() // what cannot be read here, a server cannot read either
	for _, entry := range entries {
		if entry.Place == "file" {
			value, _ := v.secret(entry.Name)
			for _, member := range [...]string{"access_token", "refresh_token", "client_secret"} {
				v.found(rpc.Text([]byte(value), member))
			}
		}
	}
}

// clean takes secrets out of JSON that is bound for a client.
func (v *vault) clean(value []byte) ([]byte, error) {
	cleaned, changed := v.results.Bytes(value)
	if changed && !wire.Valid(cleaned) {
		return nil, rpc.Errorf(rpccode.Server, "The server's message is withheld, because it holds a secret")
	}
	return cleaned, nil
}

func (v *vault) cleanError(err error) *rpc.Error {
	e := rpc.AsError(err)
	e.Message = v.strict.Text(e.Message)
	e.Data, _ = v.clean(e.Data) // it is nil if withheld
	return e
}

// redacting is a log handler that takes secrets out, those learnt after it was made included.
type redacting struct {
	slog.Handler
	secrets *secrets.Redactor
}

func (r redacting) Handle(ctx context.Context, record slog.Record) error {
	clean := slog.NewRecord(record.Time, record.Level, r.secrets.Text(record.Message), record.PC)
	record.Attrs(func(a slog.Attr) bool {
		if kind := a.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
			a = slog.String(a.Key, r.secrets.Text(a.Value.String()))
		}
		clean.AddAttrs(a)
		return true
	})
	return r.Handler.Handle(ctx, clean)
}

func (r redacting) WithAttrs(attrs []slog.Attr) slog.Handler {
	return redacting{r.Handler.WithAttrs(attrs), r.secrets}
}

// discreet is a peer that hears no secret.
type discreet struct {
	rpc.Peer
	vault *vault
}

func (d discreet) Notify(method string, params []byte) {
	if params, err := d.vault.clean(params); err == nil {
		d.Peer.Notify(method, params)
	}
}

func (d discreet) Ask(ctx context.Context, method string, params []byte) ([]byte, error) {
	params, err := d.vault.clean(params)
	if err != nil {
		return nil, err
	}
	return d.Peer.Ask(ctx, method, params)
}
