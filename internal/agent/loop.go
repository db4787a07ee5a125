package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rea/internal/model"
	"rea/internal/tool"
)

const (
	// maxWasted is how many replies in a row may achieve nothing before the model is made to answer.
	maxWasted = 4
	// maxOverflows is how often one request is made smaller after the server has refused it.
	maxOverflows = 4
)

// loop lets the model reply and runs its calls, until it answers or a limit is reached.
func (a *Agent) loop(ctx context.Context) (*Answer, error) {
	made := map[string]int{}
	if _, err := a.runPending(ctx, made); err != nil {
		return nil, err
	}
	for turn, wasted, cut := 1, 0, false; ; turn++ {
		limit := ""
		if wasted >= maxWasted {
			limit = fmt.Sprintf("%d replies in a row were malformed, cut off or repeated", wasted)
		} else if turn >= a.options.Limits.Turns {
			limit = fmt.Sprintf("the limit of %d turns was reached", a.options.Limits.Turns)
		}
		reply, err := a.next(ctx, limit != "")
		if err != nil {
			return nil, err
		}
		text, calls := withoutThoughts(reply.Text), a.readCalls(reply)
		fault := a.faultOf(text, reply.Cut)
		switch partial := reply.Cut != "" && text != "" && (cut || limit != "") && !a.writesCall(text); {
		case len(calls) == 0 && partial:
			return a.answer(ctx, text, "the answer was cut off, because "+reply.Cut)
		case len(calls) == 0 && fault == "":
			return a.answer(ctx, text, limit)
		case limit != "":
			return nil, tool.Errorf(tool.ResourceConstraint, "Resume the conversation to carry on, ask something narrower, or use a stronger model.", "the model gave no answer: %s", limit)
		}
		if err := a.add(ctx, Step{Kind: Reply, Text: text, Calls: calls}); err != nil {
			return nil, err
		}
		ran := false
		if cut = len(calls) == 0 && reply.Cut != ""; len(calls) == 0 {
			err = a.add(ctx, Step{Kind: Correction, Text: fault})
		} else {
			ran, err = a.runPending(ctx, made)
		}
		if wasted++; err != nil {
			return nil, err
		} else if ran {
			wasted = 0
		}
	}
}

// next returns the model's reply, and makes the request smaller for as long as the server finds it too large.
func (a *Agent) next(ctx context.Context, last bool) (*model.Reply, error) {
	for overflows := 0; ; overflows++ {
		request := a.request(ctx, last)
		size := request.Tokens()
		tooSmall := tool.Errorf(tool.ResourceConstraint, "Give the model a larger context (llama-server -c 8192, or OLLAMA_CONTEXT_LENGTH=8192), and say so with REA_MODEL_CONTEXT.",
			"even when compacted, the request (about %d tokens) does not fit the model's context of %d", size, a.window.context)
		if size > a.window.context {
			return nil, tooSmall
		}
		request.OnText = func(text string) { a.emit(Event{Kind: Writing, Text: text}) }
		request.OnThought = func(text string) { a.emit(Event{Kind: Thinking, Text: text}) }
		request.OnRetry = a.notice
		reply, err := a.options.Model.Complete(ctx, request)
		overflow, overflowed := errors.AsType[*model.Overflow](err)
		switch {
		case err == nil:
			a.window.calibrate(size, reply.PromptTokens)
			return reply, nil
		case !overflowed:
			return nil, err
		case overflows == maxOverflows:
			return nil, tooSmall
		}
		a.window.shrink(size, overflow)
		a.notice("the request did not fit the model's context; compacting it and trying again")
	}
}

// faultOf tells the model why text with no calls is no answer, or returns "".
func (a *Agent) faultOf(text, cut string) string {
	switch {
	case cut != "":
		return "Your reply was cut off, because " + cut + ". Reply again, more briefly."
	case text == "":
		return "Your reply was empty. Call a tool, or give your answer."
	case a.writesCall(text):
		return "You wrote a tool call as text, so it was not run. Make it as a real tool call with valid JSON arguments, or give your answer."
	}
	return ""
}

func (a *Agent) answer(ctx context.Context, text, incomplete string) (*Answer, error) {
	step := Step{Kind: Answered, Incomplete: incomplete}
	step.Text, step.Citations = a.cite(ctx, text)
	if err := a.add(ctx, step); err != nil {
		return nil, err
	}
	return a.state.Answer(), nil
}

// runPending gives each waiting call its result, and reports whether any reached a tool.
func (a *Agent) runPending(ctx context.Context, made map[string]int) (ran bool, err error) {
	for _, call := range slices.Clone(a.state.pending()) {
		if call.Fault == "" {
			call.Fault = a.forbidden(call, made)
		}
		step := refusal(call, call.Fault)
		if call.Fault == "" {
			a.emit(Event{Kind: Calling, Call: &call})
			if step, ran = a.run(ctx, call), true; step.Failed && ctx.Err() != nil {
				return ran, context.Cause(ctx)
			}
		}
		if err := a.add(ctx, step); err != nil {
			return ran, err
		} else if ctx.Err() != nil {
			return ran, context.Cause(ctx)
		}
	}
	return ran, nil
}

// withoutThoughts drops the reasoning that some servers leave at the start of the text.
func withoutThoughts(text string) string {
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "<think>") {
		_, text, _ = strings.Cut(text, "</think>")
	}
	return strings.TrimSpace(text)
}
