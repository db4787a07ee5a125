package workbench

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/agent"
	"rea/internal/evidence"
	"rea/internal/host"
	"rea/internal/mcpserver"
	"rea/internal/model"
	"rea/internal/tool"
)

const (
	// chatPace is the least time between two events about the chat.
	chatPace    = 50 * time.Millisecond
	listedChats = 200
)

// chat runs the agent on the shared session, one question at a time.
type chat struct {
	mu       sync.Mutex
	activity activity
	cancel   context.CancelFunc // set while a question runs
	due      bool               // an event is about to be sent

	// These belong to the question that runs.
	model  *model.Client
	hosted *host.Session
	agent  *agent.Agent
}

// activity is what the agent is doing, or how its last question ended. Each event has all of it, so none need be seen.
type activity struct {
	Conversation string `json:"conversation"`
	Running      bool   `json:"running"`
	// Revision rises when the stored conversation may have changed.
	Revision int `json:"revision"`
	// Question is set until it has been stored.
	Question string      `json:"question,omitzero"`
	Draft    string      `json:"draft,omitzero"`
	Doing    string      `json:"doing,omitzero"`
	Error    *tool.Error `json:"error,omitzero"`
}

func (c *chat) now() activity {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.activity
}

func (b *Workbench) changeChat(change func(*activity)) {
	c := &b.chat
	c.mu.Lock()
	defer c.mu.Unlock()
	if change(&c.activity); !c.due {
		c.due = true
		time.AfterFunc(chatPace, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.due = false
			b.events.send("chat", byAgent, c.activity)
		})
	}
}

func (b *Workbench) archive() agent.Archive { return agent.Archive{Store: b.options.Host.Store()} }

// ask begins to answer a question about the open target or, with none, carries on with a conversation's last.
func (b *Workbench) ask(r *http.Request) (any, error) {
	var in struct {
		Conversation string `json:"conversation"`
		Question     string `json:"question"`
	}
	if err := decodeBody(r, &in); err != nil {
		return nil, err
	}
	if in.Question = strings.TrimSpace(in.Question); in.Question == "" && in.Conversation == "" {
		return nil, tool.BadArgument("question", `Ask something, such as "What does this program do?"`, "the question is empty")
	}
	c := &b.chat
	if in.Conversation == "" {
		in.Conversation = agent.NewID()
	} else if _, err := b.loadChat(r.Context(), in.Conversation); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(b.ctx)
	var busy bool
	b.changeChat(func(a *activity) {
		if busy = a.Running; !busy {
			*a, c.cancel = activity{Conversation: in.Conversation, Running: true, Revision: a.Revision, Question: in.Question}, cancel
		}
	})
	if busy {
		cancel()
		return nil, statusError{http.StatusConflict, tool.Errorf(tool.InvalidRequest, "Wait for its answer, or stop it.", "the agent is busy with another question")}
	}
	b.running.Go(func() {
		defer cancel()
		err := b.answer(ctx, in.Conversation, in.Question)
		b.changeChat(func(a *activity) {
			a.Running, a.Draft, a.Doing, a.Revision = false, "", "", a.Revision+1
			if err != nil {
				a.Error = tool.AsError(err)
			}
		})
	})
	return c.now(), nil
}

func (b *Workbench) answer(ctx context.Context, id, question string) (err error) {
	c := &b.chat
	if c.model == nil {
		if c.model, err = model.NewFromEnvironment(); err != nil {
			return err
		}
	}
	if c.agent == nil || c.agent.ID() != id { // a conversation's scope and servers are its own
		c.disconnect()
		c.hosted = agent.ConnectWith(b.options.Host, host.Client{Name: "workbench chat", Consent: b.consents.asker(byAgent)}, b.options.MCP,
			func(config mcpserver.Config) *mcp.Server { return b.mcpServer(config, byAgent)() })
		c.agent, err = agent.Open(ctx, agent.Options{Model: c.model, Host: c.hosted, Analysis: b.session, ID: id, Origin: "workbench", OnEvent: b.followAgent})
		if b.ledgerChanged(); err != nil {
			return err
		}
	}
	b.awaitOpen(ctx)
	if question == "" {
		_, err = c.agent.Continue(ctx)
	} else if open := b.state().Target; open != nil {
		_, err = c.agent.Ask(ctx, question, open.Path)
	} else {
		_, err = c.agent.Ask(ctx, question)
	}
	return err
}

func (c *chat) disconnect() {
	if c.hosted != nil {
		c.hosted.Close()
	}
	c.hosted, c.agent = nil, nil
}

func (b *Workbench) followAgent(e agent.Event) {
	b.changeChat(func(a *activity) {
		switch e.Kind {
		case agent.Writing:
			a.Draft, a.Doing = a.Draft+e.Text, ""
		case agent.Thinking:
			a.Doing = "Thinking"
		case agent.Calling:
			a.Doing = "Calling " + e.Call.Tool
		case agent.Notice:
			a.Draft, a.Doing = "", e.Text
		case agent.Stored:
			a.Question, a.Draft, a.Doing, a.Revision = "", "", "", a.Revision+1
		}
	})
}

func (b *Workbench) stopChat(*http.Request) (any, error) {
	b.chat.mu.Lock()
	defer b.chat.mu.Unlock()
	if b.chat.activity.Running {
		b.chat.cancel()
	}
	return b.chat.activity, nil
}

func (b *Workbench) listChats(r *http.Request) (any, error) {
	all, err := b.archive().List(r.Context(), listedChats, false)
	return struct {
		Conversations []agent.Summary `json:"conversations"`
	}{all}, err
}

func (b *Workbench) loadChat(ctx context.Context, id string) (*agent.Conversation, error) {
	conversation, err := b.archive().Load(ctx, id)
	switch {
	case !errors.Is(err, agent.ErrNotFound):
		return conversation, err
	case id == b.chat.now().Conversation: // its first question is not stored yet
		return &agent.Conversation{Summary: agent.Summary{ID: id, Answered: true}}, nil
	}
	return nil, statusError{http.StatusNotFound, err}
}

// readChat gives a conversation with each result cut to a line: the Evidence has the rest.
func (b *Workbench) readChat(r *http.Request) (any, error) {
	conversation, err := b.loadChat(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	for i := range conversation.Steps {
		if step := &conversation.Steps[i]; step.Kind == agent.Result {
			step.Text = step.Gist()
		}
	}
	return conversation, nil
}

func (b *Workbench) reportChat(r *http.Request) (any, error) {
	conversation, err := b.loadChat(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	var ledger evidence.Ledger
	defer ledger.Clear()
	var report strings.Builder
	if err = b.archive().Ledger(r.Context(), conversation.ID, &ledger); err == nil {
		err = agent.WriteMarkdown(&report, conversation, &ledger, "")
	}
	return struct {
		Markdown string `json:"markdown"`
	}{report.String()}, err
}
