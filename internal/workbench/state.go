package workbench

import (
	"context"
	"os"
	"path/filepath"

	"rea/internal/catalog/define"
	"rea/internal/catalog/workspace"
	"rea/internal/files"
	"rea/internal/session"
	"rea/internal/tool"
	"rea/internal/version"
)

// state is all that a page needs in order to start, or to go on after a gap.
type state struct {
	Version   string       `json:"version"`
	Cwd       string       `json:"cwd"`
	Target    *target      `json:"target"`
	Opening   string       `json:"opening"`
	OpenError *tool.Error  `json:"open_error"`
	Cursor    tool.Address `json:"cursor"`
	Evidence  int          `json:"evidence"`
	Consents  []consent    `json:"consents"`
	Chat      activity     `json:"chat"`
}

type target struct {
	Name         string `json:"name"`
	Path         string `json:"path"`
	Kind         string `json:"kind"`
	Format       string `json:"format"`
	Architecture string `json:"architecture"`
	SHA256       string `json:"sha256"`
	Native       bool   `json:"native"`
	Sort         sort   `json:"sort"`
}

func (b *Workbench) describe(t *session.Target) *target {
	if t == nil {
		return nil
	}
	described := &target{t.Name(), t.Path, t.Kind, t.Format, t.Architecture, t.SHA256, t.Image != nil, container}
	if t.Image != nil {
		described.Sort = sortOfImage(t.Image)
	} else if sortOfPath(b.ctx, t.Path) == javaScript {
		described.Sort = javaScript
	}
	return described
}

func (b *Workbench) state() state {
	b.mirror.mu.Lock()
	defer b.mirror.mu.Unlock()
	return b.stateLocked()
}

func (b *Workbench) stateLocked() state {
	m := &b.mirror
	s := state{Version: version.Number, Target: m.described, Opening: m.opening, OpenError: m.openError, Consents: b.consents.waiting(), Chat: b.chat.now()}
	s.Cwd, _ = os.Getwd() // "" if it is gone
	s.Evidence, _ = b.session.Ledger.Len()
	s.Cursor = tool.Address(m.cursor)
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
		if err != nil {
			err = b.openFailed(arguments.Path, tool.AsError(err))
		}
		outcome <- err
	})
	return outcome
}

// openFailed tells the page. A lone script is no failure: it cannot be a session's target, but it can be the page's.
func (b *Workbench) openFailed(path string, failure *tool.Error) (err error) {
	isScript := failure.Code == tool.UnsupportedTarget && sortOfPath(b.ctx, path) == javaScript
	m := &b.mirror
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.opening = ""; isScript {
		path, err = files.Abs(path)
		m.described = &target{Name: filepath.Base(path), Path: path, Kind: "script", Format: "javascript", Sort: javaScript}
	} else {
		m.openError, err = failure, failure
	}
	b.events.send("target", byPage, b.stateLocked())
	return err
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
