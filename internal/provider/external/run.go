package external

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"rea/internal/proc"
	"rea/internal/provider"
	"rea/internal/tool"
)

const (
	// exitGrace is how long an engine whose socket has closed may take to end by itself.
	exitGrace = 2 * time.Second
	// helloWait is how long a connection may stay silent before it has shown the token.
	helloWait = 30 * time.Second
	// maxOutputBytes is how much of the end of an engine's output is kept, to explain a failure.
	maxOutputBytes = 4 << 10
)

// run is one life of an engine's process. Only its own goroutine uses it.
type run struct {
	*Engine
	process *proc.Process
	exited  <-chan struct{} // nil once a launcher has handed over
	channel *channel
	output  tail
}

// live starts the engine, serves it until it fails or is closed, and cleans up.
func (e *Engine) live() {
	r := &run{Engine: e}
	defer close(e.ended)
	defer r.release()
	defer func() {
		if cause := recover(); cause != nil {
			e.end(r.failure(tool.ExecutionFailure, "", "could not be served, by a fault in rea: %v", cause))
		}
	}()
	if err := r.start(); err != nil {
		e.end(err)
		return
	}
	close(e.ready)
	e.end(r.serve())
}

func (r *run) start() error {
	deadline := time.AfterFunc(r.launch.Startup, func() {
		r.end(r.failure(tool.ProviderTimeout, "For a large file, raise "+r.launch.StartupSetting+" and start rea again. ",
			"was not ready within %d ms", r.launch.Startup.Milliseconds()))
	})
	defer deadline.Stop()
	if err := r.connect(); err != nil {
		return err
	}
	r.observe()
	if err := r.checkAddresses(); err != nil {
		return err
	}
	found := newCollector(r.img, r.launch.Limitations)
	if _, err := r.channel.ask("tables", maxTableBytes, found.take); err != nil {
		return r.explain("tables", err)
	}
	r.tables.Store(found.finish())
	return nil
}

// connect starts the launcher, and waits for the script to call with the token.
func (r *run) connect() error {
	listener, token, err := r.prepare()
	if err != nil {
		return r.failure(tool.AsError(err).Code, "Check the temporary folder, and run `rea doctor`. ", "could not be started: %v", err)
	}
	defer listener.Close()
	r.observe()
	waiting, stop := context.WithCancel(r.life)
	defer stop()
	callers := admit(waiting, listener, token)
	for {
		select {
		case conn := <-callers:
			r.channel = newChannel(conn)
			context.AfterFunc(r.life, func() { conn.Close() })
			return nil
		case <-r.exited:
			if !r.handedOver() {
				return r.died("before it was ready")
			}
		case <-r.life.Done():
			return context.Cause(r.life)
		}
	}
}

func (r *run) prepare() (_ net.Listener, token string, _ error) {
	path, err := os.MkdirTemp(temporaryRoot(), "rea-engine-")
	if err != nil {
		return nil, "", err
	}
	r.folder = Folder(path)
	if token, err = r.folder.fill(r.img); err != nil {
		return nil, "", err
	}
	cmd, err := r.launch.Command(r.folder)
	if err != nil {
		return nil, "", err
	}
	listener, err := net.Listen("unix", r.folder.socket())
	if err != nil {
		return nil, "", err
	}
	cmd.Dir, cmd.Stdout, cmd.Stderr = path, &r.output, &r.output
	if r.process, err = proc.Start(cmd); err != nil {
		return nil, "", errors.Join(err, listener.Close())
	}
	r.exited = r.process.Done()
	return listener, token, nil
}

// admit delivers the connections that know the token, and hangs up on the others.
func admit(ctx context.Context, listener net.Listener, token string) <-chan net.Conn {
	callers := make(chan net.Conn)
	greet := func(conn net.Conn) {
		silence := time.AfterFunc(helloWait, func() { conn.Close() })
		if known := knowsToken(conn, token); silence.Stop() && known {
			select {
			case callers <- conn:
				return
			case <-ctx.Done():
			}
		}
		conn.Close()
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go greet(conn)
		}
	}()
	return callers
}

// handedOver reports whether the launcher, which has exited, left the work to an application.
func (r *run) handedOver() bool {
	if !r.launch.HandsOver || r.process.Wait() != nil {
		return false
	}
	r.exited = nil
	return true
}

// serve puts the questions to the script one at a time. It reads an answer to
// its end even if the caller has gone, which keeps the conversation in step.
func (r *run) serve() error {
	for {
		r.doing("")
		select {
		case q := <-r.questions:
			r.doing(q.request)
			a, err := r.put(q)
			if err != nil {
				return err
			}
			r.doing("")
			q.answer <- a
		case <-r.exited:
			if !r.handedOver() {
				return r.died("while it was idle")
			}
		case <-r.life.Done():
			return context.Cause(r.life)
		}
	}
}

func (r *run) put(q question) (a answer, _ error) {
	deadline := time.AfterFunc(r.launch.Query, func() {
		r.end(r.failure(tool.ProviderTimeout, "", "did not answer %q within %v", q.request, r.launch.Query))
	})
	defer deadline.Stop()
	a.size, a.err = r.channel.ask(q.request, maxAnswerBytes, func(next *row) error {
		a.rows = append(a.rows, *next)
		return q.check(next)
	})
	if _, refused := errors.AsType[refusal](a.err); a.err != nil && !refused {
		return a, r.explain(q.request, a.err)
	}
	return a, nil
}

// explain types the error that broke off a request.
func (r *run) explain(request string, err error) error {
	if r.life.Err() != nil {
		return context.Cause(r.life)
	}
	if _, ok := errors.AsType[unreadable](err); ok {
		return r.failure(tool.UnreadableOutput, "", "gave an answer to %q that cannot be read: %v", request, err)
	}
	if _, ok := errors.AsType[refusal](err); ok {
		return r.failure(tool.ExecutionFailure, "", "could not answer %q: %v", request, err)
	}
	return r.died(fmt.Sprintf("during %q", request))
}

func (r *run) died(when string) error {
	how := "closed the connection"
	if r.exited != nil && r.exitsSoon() {
		how = "exited"
		if err := r.process.Wait(); err != nil {
			how = fmt.Sprintf("ended (%v)", err)
		}
	}
	if said := r.output.cause(); said != "" {
		when += fmt.Sprintf("; it said %.300q", said)
	}
	return r.failure(tool.ProviderUnavailable, "`rea doctor` checks the installation. ", "%s %s", how, when)
}

func (r *run) exitsSoon() bool {
	select {
	case <-r.process.Done():
		return true
	case <-time.After(exitGrace):
		return false
	}
}

// FailureDetails are the details of an engine's failure.
type FailureDetails struct {
	ProviderID string `json:"provider_id"`
	Output     string `json:"output,omitzero" doc:"The end of what the engine printed."`
}

func (r *run) failure(code tool.Code, advice, format string, args ...any) error {
	who := r.launch.Provider
	return tool.Errorf(code, advice+"To start afresh, call close_binary and then open_binary; to use another engine, give its provider_id or --provider.",
		"%s %s", who.Name, fmt.Sprintf(format, args...)).With(FailureDetails{who.ID, r.output.String()})
}

// observe records the processes that are ours now.
func (r *run) observe() {
	s := provider.Snapshot{Provider: r.launch.Provider, ObservedAt: time.Now().UTC().Format(time.RFC3339Nano), Status: "verified"}
	if family, err := r.process.Lineage(); err != nil {
		s.Status, s.Reason = "unavailable", err.Error()
	} else {
		s.LauncherPID, s.ParentPID, s.ProcessGroupID, s.Descendants = family[0].PID, family[0].Parent, family[0].Group, []provider.Descendant{}
		for _, p := range family[1:] {
			s.Descendants = append(s.Descendants, provider.Descendant{PID: p.PID, ParentPID: p.Parent, ProcessGroupID: p.Group})
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.snapshots = append(r.snapshots, s)
}

// release ends the processes and removes the folder. A script that was serving
// gets a moment to see its socket close; nothing that it holds is worth saving.
func (r *run) release() {
	if r.process != nil {
		if r.channel != nil {
			r.channel.conn.Close()
			if errors.Is(context.Cause(r.life), errClosed) {
				r.exitsSoon()
			}
		}
		r.process.Kill()
	}
	_ = r.removeFolder() // Close tries again, and reports
	r.doing("")
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-maxOutputBytes):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.text), "?"))
}

// cause returns the first line that speaks of an error, or else the last.
func (t *tail) cause() (line string) {
	for line = range strings.Lines(t.String()) {
		if strings.Contains(strings.ToLower(line), "error") {
			break
		}
	}
	return strings.TrimSpace(line)
}
