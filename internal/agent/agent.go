// Package agent lets a model answer questions with the host's tools.
//
// An [Agent] is one conversation. Every step is stored before the next begins,
// with the Evidence that it made, so a conversation can be resumed at any point.
//
//	analysis := session.New()
//	hosted, err := agent.Connect(h, host.Client{Name: "me"}, analysis)
//	a, err := agent.Open(ctx, agent.Options{Model: client, Host: hosted, Analysis: analysis})
//	answer, err := a.Ask(ctx, "What does it do?", "/bin/ls")
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/host"
	"rea/internal/mcpserver"
	"rea/internal/model"
	"rea/internal/session"
	"rea/internal/tool"
)

// The default limits on one question.
const (
	DefaultTurns = 30
	DefaultTime  = 30 * time.Minute
)

// Limits bound the work on one question. A zero is the default.
type Limits struct {
	// Turns counts the model's replies. The last is offered no tools.
	Turns int
	Time  time.Duration
}

// Options configure a conversation.
type Options struct {
	Model *model.Client
	// Host comes from [Connect], and Analysis is what was given to that. The caller closes both.
	Host     *host.Session
	Analysis *session.Session
	// ID names the conversation, which is resumed if it is stored. When empty, a new one is made up.
	ID string
	// Origin says what began it, such as "ask", "chat", "workbench" or [OriginPod].
	Origin string
	// Instructions follow the system prompt. Tools are the names or patterns of the only
	// tools permitted, as in "search_*" or "files__read_file"; none permits all.
	// Both are stored, and a resumed conversation keeps its own unless new ones are given.
	Instructions string
	Tools        []string
	Limits       Limits
	// OnEvent is called on the goroutine that asks. It may be nil.
	OnEvent func(Event)
}

// Event is something to show while a question is answered. All of its text is untrusted.
type Event struct {
	Kind EventKind `json:"kind"`
	Text string    `json:"text,omitzero"`
	Call *Call     `json:"call,omitzero"`
	Step *Step     `json:"step,omitzero"`
}

// EventKind says which fields of an [Event] are set.
type EventKind string

// The kinds of event.
const (
	// Writing has a fragment of the model's text, which a later step holds whole. Thinking has one of its thoughts, which are not kept.
	Writing  EventKind = "writing"
	Thinking EventKind = "thinking"
	// Calling has a call that is about to be made.
	Calling EventKind = "calling"
	// Stored has a step that is now on disk.
	Stored EventKind = "stored"
	// Notice has our own words on a retry, a limit, or the target.
	Notice EventKind = "notice"
)

// Connect opens a session of the host whose built-in tools work on analysis.
// If the client has no scope it gets an empty one, so that every path asks until it is named.
func Connect(h *host.Host, client host.Client, analysis *session.Session) (*host.Session, error) {
	config, err := mcpserver.ConfigFromEnvironment()
	if err != nil {
		return nil, err
	}
	return ConnectWith(h, client, config, func(c mcpserver.Config) *mcp.Server { return mcpserver.NewFor(c, analysis).MCP() }), nil
}

// ConnectWith is [Connect] for a caller that makes the built-in server itself. serve gets config as an agent needs it.
func ConnectWith(h *host.Host, client host.Client, config mcpserver.Config, serve func(mcpserver.Config) *mcp.Server) *host.Session {
	config.CompactInputs, config.OmitOutputSchemas = false, true
	client.BuiltIn = func() *mcp.Server { return serve(config) }
	client.Scope = cmp.Or(client.Scope, host.NewScope())
	return h.NewSession(client)
}

// Agent is one conversation. It answers one question at a time.
type Agent struct {
	options Options
	archive Archive
	state   *Conversation
	// kept has the keys of the Evidence and the unknowns that are stored.
	kept map[string]bool
	// restored says that the stored target has been opened again, or need not be.
	restored bool
	// shown has the shortened forms of steps, by index.
	shown  map[int]string
	tools  toolbox
	window window
}

// Open begins a conversation, or resumes the one that [Options.ID] names, with its
// scope and its ledger. Nothing is stored, and no model is called, until a question is asked.
func Open(ctx context.Context, o Options) (*Agent, error) {
	if o.Model == nil || o.Host == nil || o.Host.Scope() == nil || o.Analysis == nil {
		return nil, errors.New("an agent needs a model, an analysis, and a session from Connect")
	}
	o.Limits = Limits{cmp.Or(o.Limits.Turns, DefaultTurns), cmp.Or(o.Limits.Time, DefaultTime)}
	a := &Agent{options: o, archive: Archive{o.Host.Host().Store()}, kept: map[string]bool{}, shown: map[int]string{}}
	a.state = &Conversation{Summary: Summary{ID: cmp.Or(o.ID, NewID()), Origin: o.Origin}}
	if stored, err := a.archive.Load(ctx, a.state.ID); err == nil {
		a.state = stored
		o.Host.Scope().Add(stored.Paths...)
		if err := a.archive.fill(ctx, stored.ID, &o.Analysis.Ledger, a.kept); err != nil {
			return nil, err
		}
	} else if !errors.Is(err, ErrNotFound) {
		return nil, err
	}
	a.state.Instructions = cmp.Or(a.redact(o.Instructions), a.state.Instructions)
	if len(o.Tools) > 0 {
		a.state.Tools = o.Tools
	}
	return a, nil
}

// NewID makes up the id of a conversation.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

// ID names the conversation.
func (a *Agent) ID() string { return a.state.ID }

// Steps returns the conversation so far, which must not be changed.
func (a *Agent) Steps() []Step { return a.state.Steps }

// Ask puts a question. The paths are files and folders that the user named with it: they
// join the scope, and one file alone is opened. After an error, [Agent.Continue] carries on.
func (a *Agent) Ask(ctx context.Context, question string, paths ...string) (*Answer, error) {
	if question = strings.TrimSpace(question); question == "" {
		return nil, tool.Errorf(tool.InvalidRequest, `Ask something, such as "What does this program do?"`, "the question is empty")
	}
	paths, err := Named(paths)
	if err != nil {
		return nil, err
	}
	return a.work(ctx, paths, func(ctx context.Context) error {
		for _, call := range a.state.pending() {
			if err := a.add(ctx, refusal(call, "The user interrupted this call. It may or may not have run.")); err != nil {
				return err
			}
		}
		return a.add(ctx, Step{Kind: Question, Text: question, Paths: paths})
	})
}

// Continue carries on with the last question, or returns its answer if it has one.
// No call that has a stored result is made again.
func (a *Agent) Continue(ctx context.Context) (*Answer, error) {
	if len(a.state.Steps) == 0 {
		return nil, tool.Errorf(tool.InvalidRequest, "Ask a question.", "the conversation %s has no question yet", a.state.ID)
	} else if answer := a.state.Answer(); answer != nil {
		return answer, nil
	}
	return a.work(ctx, nil, func(ctx context.Context) error {
		// Calls run in order, so only the first without a result can have begun.
		if pending := a.state.pending(); len(pending) > 0 && pending[0].Fault == "" && !a.tools.repeatable(pending[0].Tool) {
			return a.add(ctx, refusal(pending[0], "rea was stopped during this call, which may or may not have run. Check before you call it again."))
		}
		return nil
	})
}

func (a *Agent) work(ctx context.Context, paths []string, begin func(context.Context) error) (*Answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, a.options.Limits.Time, tool.Errorf(tool.ProviderTimeout,
		"Resume the conversation to carry on, or raise the limit on time.", "the time limit of %v was reached with no answer", a.options.Limits.Time))
	defer cancel()
	a.options.Host.Start()
	info, err := a.options.Model.Connect(ctx)
	if err != nil {
		return nil, err
	}
	a.state.Model = info.Model
	a.window.context = cmp.Or(a.window.context, info.Context)
	a.tools.list(ctx, a.options.Host, a.state)
	a.name(ctx, paths)
	var answer *Answer
	if err = begin(ctx); err == nil {
		answer, err = a.loop(ctx)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return answer, err
}

func (a *Agent) emit(e Event) {
	if a.options.OnEvent != nil {
		a.options.OnEvent(e)
	}
}

func (a *Agent) notice(text string) { a.emit(Event{Kind: Notice, Text: a.redact(text)}) }

func (a *Agent) redact(text string) string {
	return a.options.Model.Redact(strings.ToValidUTF8(text, "\uFFFD"))
}

// add stores a step, with the Evidence that the ledger has gained, and then announces it.
func (a *Agent) add(ctx context.Context, step Step) error {
	step.Text, step.Time = a.redact(step.Text), time.Now().UTC().Truncate(time.Millisecond)
	a.noteTarget(nil)
	// What has happened is stored even if the question was cancelled meanwhile.
	if err := a.archive.append(context.WithoutCancel(ctx), a.state, step, a.unkept()); err != nil {
		return err
	}
	a.emit(Event{Kind: Stored, Step: &step})
	return nil
}
