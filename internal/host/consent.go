package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/bridge/wire"
	"rea/internal/host/config"
	"rea/internal/host/policy"
	"rea/internal/host/rpc"
	"rea/internal/proc"
	"rea/internal/tool"
)

const (
	// consentLimit is how long a question waits for its answer.
	consentLimit = 10 * time.Minute
	// maxShownValue bounds each argument in a question, so that a long one cannot push another out of sight.
	maxShownValue = 2000
)

// Question asks whether one call may be made.
type Question struct {
	Tool, Server, Description string
	// Arguments are laid out for reading, without secrets or control characters.
	Arguments string
	// Reason is set when the question is about a path outside the [Scope].
	// Remembering then adds the path to the scope, and keeps nothing about the tool.
	Reason string
	// For names who wants the call, if it is not the client that is asked.
	For string
}

// Answer is a person's reply to a [Question].
type Answer struct {
	Allow bool
	// Remember keeps the answer until the tool's definition changes.
	Remember bool
}

// String words the question.
func (q Question) String() string {
	text := fmt.Sprintf("Allow the tool %s of the server %s?\nIts server says: %s\nArguments:\n%s", q.Tool, q.Server, q.Description, q.Arguments)
	if q.For != "" {
		text += "\nThe call is made by " + q.For + "."
	}
	if q.Reason != "" {
		text += "\nThe path " + q.Reason + "."
	}
	return text
}

// decide applies the rules, then the defaults, then what was remembered, and only then asks.
func (s *Session) decide(ctx context.Context, l *link, it *item, r *Request) (allowed bool, reason string) {
	name := l.server.name.Offered + "__" + it.name.Offered
	verdict, reason := s.standing(ctx, l, it, name)
	outside := l.outside(it.name.Own, r.Arguments)
	if verdict == policy.Deny || verdict == policy.Allow && outside == nil {
		return verdict == policy.Allow, reason
	}
	description := tool.Shorten(strings.Join(strings.Fields(rpc.Text(it.entry, "description")), " "), 300)
	question := Question{Tool: it.offered, Server: l.server.name.Own, Description: visible(description), Arguments: s.show(r.Arguments)}
	pattern := name
	if l.server.name.Bare {
		pattern = it.offered
	}
	need := "it needs consent"
	remedy := fmt.Sprintf("\nTo allow it, the user can run: %s\nThat takes effect at once. Or start the host with --allow %s", s.host.commandLine("servers allow", pattern), proc.ShellWord(pattern))
	if outside != nil {
		question.Reason = visible(s.host.Redact(fmt.Sprintf("%.300q is outside the files and folders that the user named", outside[0])))
		if need = "it needs consent, because " + question.Reason; verdict == policy.Allow {
			remedy = ""
		}
		remedy += "\nTo allow the path, the user can name it, or a folder above it, beside the question."
	}
	ask := s.asker(r.Peer)
	if ask == nil {
		return false, need + ", and there is no way to ask." + remedy
	}
	asking, cancel := context.WithTimeout(ctx, s.host.patience)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	answer, err := ask(asking, question)
	if err != nil && ctx.Err() == nil && errors.Is(asking.Err(), context.DeadlineExceeded) {
		return false, fmt.Sprintf("%s, and no answer came within %.0f minutes.%s", need, consentLimit.Minutes(), remedy)
	} else if err != nil {
		return false, fmt.Sprintf("%s, and asking failed: %v.%s", need, err, remedy)
	}
	if outside != nil { // the answer is about these paths, and says nothing of the tool
		if answer.Allow && answer.Remember {
			s.scope.Add(outside...)
		}
		answer.Remember = false
	}
	return answer.Allow, s.settle(ctx, name, it, answer)
}

// standing returns what holds for a tool without a question being put.
func (s *Session) standing(ctx context.Context, l *link, it *item, name string) (_ policy.Verdict, reason string) {
	h := s.host
	rule, found := h.rules.current().Judge(l.server.name, it.name)
	if rule.Verdict != policy.Allow && (found || !it.harmless) {
		rule, found = h.rules.reread().Judge(l.server.name, it.name) // it may have been allowed a moment ago
	}
	switch {
	case rule.Verdict == policy.Deny:
		return policy.Deny, "the rule `" + rule.String() + "` forbids it"
	case rule.Verdict == policy.Allow:
		return policy.Allow, "the rule `" + rule.String() + "`"
	case !found && it.harmless:
		return policy.Allow, "built in, and not destructive"
	}
	switch verdict, err := h.memory.Recall(ctx, name, it.digest()); {
	case err != nil:
		h.log.Warn("remembered answers cannot be read", "error", err)
	case verdict == policy.Allow:
		return verdict, "a remembered answer"
	case verdict == policy.Deny:
		return verdict, "the user refused it for good.\nTo be asked again, the user can run: rea servers forget " + proc.ShellWord(name)
	}
	return policy.Ask, ""
}

// settle remembers an answer if it is to be, and words it.
func (s *Session) settle(ctx context.Context, name string, it *item, answer Answer) string {
	verdict, reason := policy.Deny, "the user refused"
	if answer.Allow {
		verdict, reason = policy.Allow, "the user agreed"
	}
	if !answer.Remember {
		return reason
	}
	if err := s.host.memory.Remember(ctx, name, it.digest(), verdict); err != nil {
		s.host.log.Warn("an answer could not be remembered", "error", err)
		return reason
	}
	return reason + ", and it is remembered"
}

// show lays out every argument, each on its own lines.
func (s *Session) show(arguments []byte) string {
	var lines []string
	for name, value := range wire.Members(arguments) {
		laidOut := jsontext.Value(bytes.Clone(value))
		if err := laidOut.Format(jsontext.AllowInvalidUTF8(true), jsontext.Multiline(len(value) > 80), jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(len(value) <= 80)); err != nil {
			laidOut = value
		}
		text := strings.NewReplacer("\n", "\n  ", "\t", "  ").Replace(s.host.Redact(string(laidOut)))
		if len(text) > maxShownValue {
			text = fmt.Sprintf("%s [%d more bytes are NOT shown]", strings.ToValidUTF8(text[:maxShownValue], ""), len(text)-maxShownValue)
		}
		label := s.host.Redact(string(rpc.Quote(string(name))))
		lines = append(lines, visible("  "+label+": "+text))
	}
	if lines == nil {
		return "  none"
	}
	return strings.Join(lines, "\n")
}

// visible spells out the characters that would move a cursor, reorder text or hide.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r == '\n' || unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// commandLine returns a command of rea that acts on this host's configuration.
func (h *Host) commandLine(command, argument string) string {
	line := "rea " + command
	if _, err := exec.LookPath("rea"); err != nil {
		line = proc.ShellWord(h.options.Rea) + " " + command
	}
	if usual, _ := config.DefaultPath(); usual != h.options.Config.Path || os.Getenv("REA_HOST_CONFIG")+os.Getenv("REA_HOME") != "" {
		line += " --config " + proc.ShellWord(h.options.Config.Path)
	}
	if strings.HasPrefix(argument, "-") {
		line += " --"
	}
	return line + " " + proc.ShellWord(argument)
}
