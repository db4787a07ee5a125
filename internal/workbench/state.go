package workbench

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rea/internal/catalog/define"
	"rea/internal/catalog/workspace"
	"rea/internal/files"
	"rea/internal/tool"
	"rea/internal/version"
)

// state is all that a page needs in order to start, or to go on after a gap.
type state struct {
	Version string  `json:"version"`
	Cwd     string  `json:"cwd"`
	Target  *target `json:"target"`
	// Script is a lone script that was named in place of a target, which it cannot be.
	Script    string       `json:"script,omitzero"`
	Opening   string       `json:"opening"`
	OpenError *tool.Error  `json:"open_error"`
	Cursor    tool.Address `json:"cursor"`
	Evidence  int          `json:"evidence"`
	Consents  []consent    `json:"consents"`
}

type target struct {
	Name         string `json:"name"`
	Path         string `json:"path"`
	Kind         string `json:"kind"`
	Format       string `json:"format"`
	Architecture string `json:"architecture"`
	SHA256       string `json:"sha256"`
	Native       bool   `json:"native"`
}

func (b *Workbench) state() state {
	b.mirror.mu.Lock()
	defer b.mirror.mu.Unlock()
	return b.stateLocked()
}

func (b *Workbench) stateLocked() state {
	m := &b.mirror
	s := state{Version: version.Number, Script: m.script, Opening: m.opening, OpenError: m.openError, Consents: b.consents.waiting()}
	s.Cwd, _ = os.Getwd() // "" if it is gone
	s.Evidence, _ = b.session.Ledger.Len()
	if t := b.session.Current(); t != nil {
		s.Target = &target{t.Name(), t.Path, t.Kind, t.Format, t.Architecture, t.SHA256, t.Image != nil}
		s.Cursor = tool.Address(t.Cursor.Load())
	}
	return s
}

// Open begins to open a file. Calls wait for it. The channel gets the outcome, which the page is told too.
func (b *Workbench) Open(arguments workspace.OpenArguments) <-chan error {
	m, done, outcome := &b.mirror, make(chan struct{}), make(chan error, 1)
	m.mu.Lock()
	m.opening, m.opened = arguments.Path, done
	m.mu.Unlock()
	b.running.Go(func() {
		defer close(done)
		encoded, err := tool.Marshal(arguments)
		if err == nil {
			_, err = b.invoke(b.ctx, define.Request{Tool: "open_binary", Arguments: encoded})
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		if err != nil {
			if m.opening = ""; tool.AsError(err).Code == tool.UnsupportedTarget && isScript(arguments.Path) {
				m.script, err = files.Abs(arguments.Path)
			} else {
				m.openError = tool.AsError(err)
			}
			b.events.send("target", byPage, b.stateLocked())
		}
		outcome <- err
	})
	return outcome
}

func isScript(path string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".html"}, strings.ToLower(filepath.Ext(path)))
}

// awaitOpen waits for the file that [Workbench.Open] was given.
func (b *Workbench) awaitOpen(ctx context.Context) {
	b.mirror.mu.Lock()
	opened := b.mirror.opened
	b.mirror.mu.Unlock()
	if opened != nil {
		select {
		case <-opened:
		case <-ctx.Done():
		}
	}
}
