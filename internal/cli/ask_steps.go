package cli

import (
	"context"
	"os"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"rea/internal/agent"
	"rea/internal/host/rpc"
	"rea/internal/model"
	"rea/internal/tool"
)

// stepView shows an agent's work on stderr. On a terminal, its last line follows the model's writing and the tools' progress.
type stepView struct {
	quiet bool

	mu      sync.Mutex
	out     *printer
	writing string // the end of what the model is writing
	live    bool   // the last line is a status
	paused  bool   // a question for the user is showing
}

func newStepView(quiet bool) *stepView { return &stepView{quiet: quiet, out: newPrinter(os.Stderr)} }

func (s *stepView) erase() {
	if s.live {
		s.out.put("\r\x1b[K")
	}
	s.live = false
}

func (s *stepView) say(spans ...span) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.erase(); !s.quiet {
		s.out.line(spans...)
	}
	_ = s.out.Flush() // the answer does not depend on stderr
}

// status replaces the last line by the end of text.
func (s *stepView) status(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.erase(); text != "" && s.out.terminal && !s.quiet && !s.paused {
		width, _, _ := term.GetSize(int(os.Stderr.Fd()))
		text = safe(strings.Join(strings.Fields(text), " "))
		s.out.write(dim.text(ansi.TruncateLeft(text, ansi.StringWidth(text)-max(width, 20)+2, "")))
		s.live = true
	}
	_ = s.out.Flush() // as above
}

func (s *stepView) pause(paused bool) {
	s.mu.Lock()
	s.paused = paused
	s.mu.Unlock()
	s.status("")
}

func (s *stepView) model(info model.Info) {
	guess := ""
	if info.Guessed {
		guess = " (assumed; --context sets it)"
	}
	s.say(dim.of("%s at %s, with a context of %d tokens%s", info.Model, info.URL, info.Context, guess))
}

func (s *stepView) event(e agent.Event) {
	const tail = 1000
	switch e.Kind {
	case agent.Writing, agent.Thinking:
		s.writing += e.Text
		s.writing = s.writing[max(0, len(s.writing)-tail):]
		s.status(strings.ToValidUTF8(s.writing, ""))
	case agent.Calling:
		s.say(callSpans(e.Call)...)
	case agent.Notice:
		s.say(yellow.text(e.Text))
	case agent.Stored:
		if s.writing = ""; e.Step.Kind == agent.Result && e.Step.Call.Fault != "" {
			s.say(callSpans(e.Step.Call)...)
		}
		if spans := stepSpans(*e.Step); spans != nil {
			s.say(spans...)
		}
		s.status("waiting for the model…")
	}
}

func callSpans(call *agent.Call) []span {
	return []span{cyan.text("→ " + call.Tool + " "), plain.text(tool.Shorten(string(call.Arguments), 300))}
}

// stepSpans words what comes between a question and its answer.
func stepSpans(step agent.Step) []span {
	switch {
	case step.Kind == agent.Reply && step.Text != "":
		return []span{dim.text("· " + tool.Shorten(strings.Join(strings.Fields(step.Text), " "), 400))}
	case step.Kind == agent.Correction:
		return []span{yellow.text("! told the model: " + step.Text)}
	case step.Kind == agent.Result && step.Failed:
		return []span{red.text("  ✗ " + step.Gist())}
	case step.Kind == agent.Result:
		return []span{dim.text("  " + step.Gist())}
	}
	return nil
}

// Notify and Ask make it the peer of the host's servers.
func (s *stepView) Notify(method string, params []byte) {
	if method == "notifications/progress" {
		s.status(rpc.Text(params, "message"))
	}
}

func (*stepView) Ask(ctx context.Context, method string, params []byte) ([]byte, error) {
	return stepPrinter{}.Ask(ctx, method, params)
}
