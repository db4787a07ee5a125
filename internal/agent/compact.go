package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"rea/internal/model"
	"rea/internal/tool"
)

// turn is a step with the results of its calls, which a request holds together or not at all.
type turn struct {
	first    int // the index of its first step
	messages []model.Message
	tokens   int
	dropped  bool
}

// draft is a request's history while it is made to fit. The stored steps never change.
type draft struct {
	turns []*turn
	over  int // tokens beyond the budget
}

func (d *draft) set(t *turn, i int, text string) {
	change := -t.messages[i].Tokens()
	t.messages[i].Text = text
	change += t.messages[i].Tokens()
	t.tokens, d.over = t.tokens+change, d.over+change
}

// request builds the next request within the budget. What gives way, in order: old results,
// the calls of earlier questions, earlier questions, old calls of this one, and the newest results.
func (a *Agent) request(ctx context.Context, last bool) model.Request {
	budget := a.window.budget()
	request := model.Request{Messages: []model.Message{{Role: model.System, Text: a.system()}}}
	var closing []model.Message
	if last {
		closing = append(closing, model.Message{Role: model.User, Text: lastTurn})
	} else {
		request.Tools = a.offer(min(budget*2/5, 12_000))
	}
	room := budget - request.Tokens() - model.Request{Messages: closing}.Tokens()
	d, asked := a.draft(ctx, room), a.state.asked()
	newest := d.turns[len(d.turns)-1]
	for _, t := range d.turns[:len(d.turns)-1] {
		for i := 1; i < len(t.messages) && d.over > 0; i++ {
			d.set(t, i, a.reference(t.first+i, t.messages[i].Text))
		}
	}
	if d.over > 0 {
		a.dropOld(d, asked, room/6)
	}
	for i := 1; i < len(newest.messages) && d.over > 0; i++ {
		share := model.Tokens(newest.messages[i].Text) - d.over/(len(newest.messages)-i) - 1
		d.set(newest, i, a.show(ctx, newest.first+i, share))
	}
	for _, t := range d.turns {
		if !t.dropped {
			request.Messages = join(request.Messages, t.messages)
		}
	}
	request.Messages = join(request.Messages, closing)
	return request
}

// join keeps the roles alternating, as many chat templates demand.
func join(messages, more []model.Message) []model.Message {
	for _, m := range more {
		if last := &messages[len(messages)-1]; m.Role == last.Role && m.Role != model.Result {
			last.Text, last.Calls = strings.TrimSpace(last.Text+"\n\n"+m.Text), m.Calls
		} else if m.Text != "" || len(m.Calls) > 0 {
			messages = append(messages, m)
		}
	}
	return messages
}

func (a *Agent) draft(ctx context.Context, room int) *draft {
	d, asked := &draft{over: -room}, a.state.asked()
	for i, step := range a.state.Steps {
		m := model.Message{Role: model.User}
		switch step.Kind {
		case Question:
			paths := step.Paths
			if i == asked {
				paths = a.state.Paths
			}
			if m.Text = a.show(ctx, i, room*3/5); m.Text != step.Text && i == len(a.state.Steps)-1 {
				a.notice("the question is too long for the model's context; the model has its beginning, and can read on")
			}
			m.Text += a.redact(naming(paths))
		case Result:
			m = model.Message{Role: model.Result, CallID: step.Call.ID, Text: a.show(ctx, i, a.window.resultLimit())}
		case Correction:
			m.Text = step.Text
		default:
			m = said(step, room)
		}
		if step.Kind != Result {
			d.turns = append(d.turns, &turn{first: i})
		}
		t, tokens := d.turns[len(d.turns)-1], m.Tokens()
		t.messages, t.tokens, d.over = append(t.messages, m), t.tokens+tokens, d.over+tokens
	}
	return d
}

// said is a model's own message, of which a long one is sent back in part.
func said(step Step, room int) model.Message {
	share := max(room/5, minResult)
	if step.Kind == Answered {
		share *= 2
	}
	m := model.Message{Role: model.Assistant, Text: step.Text}
	if tokens := model.Tokens(m.Text); tokens > share {
		m.Text = tool.Shorten(m.Text, len(m.Text)*share/tokens)
	}
	for _, call := range step.Calls {
		arguments, _ := within(call.Arguments, max(share/len(step.Calls), minResult), nil)
		m.Calls = append(m.Calls, model.Call{ID: call.ID, Name: call.Tool, Arguments: string(arguments)})
	}
	return m
}

// dropOld takes whole turns out, and lists them before the question in about limit tokens.
func (a *Agent) dropOld(d *draft, asked, limit int) {
	steps, old := a.state.Steps, d.turns[:len(d.turns)-1]
	drop := func(t *turn) {
		if !t.dropped {
			t.dropped, d.over = true, d.over-t.tokens
		}
	}
	d.over += limit
	for _, t := range old {
		if kind := steps[t.first].Kind; d.over > 0 && t.first < asked && kind != Question && kind != Answered {
			drop(t)
		}
	}
	for _, t := range old {
		// An earlier question goes with all that followed it.
		if t.first < asked && d.over <= 0 && steps[t.first].Kind == Question || t.first >= asked && d.over <= 0 {
			break
		} else if t.first != asked {
			drop(t)
		}
	}
	d.over -= limit
	if digest := a.digest(d, limit); digest != "" {
		question := d.turns[slices.IndexFunc(d.turns, func(t *turn) bool { return t.first == asked })]
		d.set(question, 0, digest+question.messages[0].Text)
		if !a.window.compacted {
			a.window.compacted = true
			a.notice(fmt.Sprintf("compacting old turns to fit the model's context of %d tokens", a.window.context))
		}
	}
}

// digest lists the latest of the dropped steps. It quotes no result, since it speaks with the user's voice.
func (a *Agent) digest(d *draft, limit int) string {
	const heading, maxLine = "Earlier steps were dropped to save room. The latest of them:\n", 100
	var lines []string
	limit -= model.Tokens(heading)
	for _, t := range slices.Backward(d.turns) {
		for i := t.first + len(t.messages) - 1; t.dropped && i >= t.first; i-- {
			step, line := a.state.Steps[i], ""
			switch text := tool.Shorten(strings.Join(strings.Fields(step.Text[:min(len(step.Text), 4*maxLine)]), " "), maxLine); {
			case step.Kind == Question:
				line = fmt.Sprintf("- I asked %q (r%d)\n", text, i)
			case step.Kind == Answered:
				line = fmt.Sprintf("- you answered (r%d)\n", i)
			case step.Kind == Result && step.Failed:
				line = fmt.Sprintf("- %s failed\n", step.Call.Tool)
			case step.Kind == Result:
				id := cmp.Or(step.EvidenceID[:min(len(step.EvidenceID), minCited+2)], fmt.Sprint("r", i))
				line = fmt.Sprintf("- %s %s gave %s\n", step.Call.Tool, tool.Shorten(string(step.Call.Arguments), maxLine/2), id)
			}
			if limit -= model.Tokens(line); limit >= 0 || lines == nil {
				lines = append(lines, line)
			}
		}
	}
	if lines == nil {
		return ""
	}
	slices.Reverse(lines)
	return heading + strings.Join(lines, "") + "\n"
}
