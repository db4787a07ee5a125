package agent

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/host/rpc"
	"rea/internal/model"
	"rea/internal/tool"
)

const (
	maxCallsInTurn = 16
	// maxSameCall is how often one question may make the same call. A result may have changed, or been compacted away.
	maxSameCall = 3
	// maxStoredResult bounds a result that is not Evidence.
	maxStoredResult = 1 << 20
)

// readCalls makes a reply's calls fit to store and to send back, and gives a fault to each that must not run.
func (a *Agent) readCalls(reply *model.Reply) (calls []Call) {
	used := map[string]bool{"": true}
	for _, step := range a.state.Steps {
		for _, call := range step.Calls {
			used[call.ID] = true
		}
	}
	for i, given := range reply.Calls[:min(len(reply.Calls), maxCallsInTurn+1)] {
		call := readCall(given, reply.Cut)
		if text := string(call.Arguments); a.redact(text) != text { // it was written with escapes
			given.Arguments = a.redact(text)
			call = readCall(given, reply.Cut)
		}
		if known := a.tools.find(given.Name); known != nil {
			call.Tool = known.name
		}
		if used[call.ID] {
			call.ID = NewID()[:9] // the length that Mistral's template demands
		}
		if used[call.ID] = true; i == maxCallsInTurn {
			call.Fault = fmt.Sprintf("Not run, nor the %d calls after it: one reply may make %d calls.", len(reply.Calls)-i-1, maxCallsInTurn)
		}
		calls = append(calls, call)
	}
	return calls
}

// readCall never keeps broken arguments, since llama-server answers 500 to a history that has them.
func readCall(given model.Call, cut string) Call {
	const maxName, maxID, maxEcho = 64, 128, 120
	plain := func(text string, limit int) string {
		return strings.Map(func(r rune) rune {
			if r == '-' || r >= '0' && r <= '9' || r < 0x80 && r|0x20 >= 'a' && r|0x20 <= 'z' {
				return r
			}
			return '_'
		}, text[:min(len(text), limit)])
	}
	call := Call{Tool: cmp.Or(plain(given.Name, maxName), "unnamed"), Arguments: jsontext.Value("{}")}
	if len(given.ID) <= maxID && !strings.ContainsFunc(given.ID, func(r rune) bool { return r <= ' ' || r > '~' }) {
		call.ID = given.ID
	}
	arguments := jsontext.Value(cmp.Or(strings.TrimSpace(given.Arguments), "{}"))
	switch err := arguments.Format(); { // which compacts them, and refuses a repeated name
	case cut != "":
		call.Fault = "Not run: your reply was cut off, because " + cut + ". Make the call again, with less before it."
	case err != nil || arguments.Kind() != '{' && arguments.Kind() != 'n':
		call.Fault = fmt.Sprintf("Not run: the arguments are malformed. They must be one valid JSON object, and were: %s\nMake the call again.", tool.Shorten(strings.ToValidUTF8(given.Arguments, "?"), maxEcho))
	case arguments.Kind() == '{':
		call.Arguments = arguments
	}
	return call
}

// writesCall recognises a call that a server has failed to take out of the text.
func (a *Agent) writesCall(text string) bool {
	if regexp.MustCompile(`(?m)^\s*(<tool_call>|<\|python_tag\|>|\[TOOL_CALLS\]|<function=)`).MatchString(text) {
		return true
	}
	name := regexp.MustCompile("^(?:```\\w*)?[\\s\\[]*" + `\{\s*(?:"type":\s*"function",\s*)?"name":\s*"([^"]+)",\s*"(?:arguments|parameters)"`).FindStringSubmatch(text)
	return name != nil && a.tools.find(name[1]) != nil
}

// forbidden says why a well-formed call is not passed on, or counts it and returns "".
func (a *Agent) forbidden(call Call, made map[string]int) string {
	if a.tools.find(call.Tool) == nil {
		return fmt.Sprintf("Not run: the tool %s is unknown, or is not permitted. %s lists those that you may call.", call.Tool, findTools)
	}
	arguments := call.Arguments.Clone()
	_ = arguments.Format(jsontext.ReorderRawObjects(true)) // they are valid
	key := call.Tool + string(arguments)
	if target := a.options.Analysis.Current(); target != nil && call.Tool != openBinary {
		key += target.SHA256
	}
	if made[key]++; made[key] > maxSameCall {
		return fmt.Sprintf("Not run: you have repeated this same call %d times. Use what it gave, try something else, or answer.", maxSameCall)
	}
	return ""
}

// run makes a call. Whatever goes wrong is a result that the model can act on.
func (a *Agent) run(ctx context.Context, call Call) Step {
	switch call.Tool {
	case findTools:
		return a.findTools(ctx, call)
	case readResult:
		return a.readResult(ctx, call)
	}
	known := a.tools.find(call.Tool)
	result, err := a.options.Host.Call(ctx, known.Name, a.withWholeIDs(known, call.Arguments))
	if err != nil {
		return refusal(call, "The call failed: "+err.Error())
	}
	step := Step{Kind: Result, Call: &call, Failed: result.IsError, Text: resultText(result.JSON)}
	if known.builtIn() {
		a.noteEffects(ctx, &step)
	}
	if over := len(step.Text) - maxStoredResult; over > 0 {
		step.Text = fmt.Sprintf("%s\n[%d more bytes were not kept; ask for less]", tool.Shorten(step.Text, maxStoredResult), over)
	}
	return step
}

// withWholeIDs writes out the abbreviated Evidence ids that a model may have been shown.
func (a *Agent) withWholeIDs(known *offered, arguments jsontext.Value) []byte {
	if !known.builtIn() {
		return arguments
	}
	return regexp.MustCompile(`"evidence_id":"ev_[0-9a-f]{8,63}"`).ReplaceAllFunc(arguments, func(member []byte) []byte {
		if id, ok := a.complete(string(member[len(`"evidence_id":"`) : len(member)-1])); ok {
			return []byte(`"evidence_id":"` + id + `"`)
		}
		return member
	})
}

// noteEffects follows what a built-in tool has done to the target, and shows its Evidence without the envelope.
func (a *Agent) noteEffects(ctx context.Context, step *Step) {
	text := []byte(step.Text)
	switch {
	case step.Failed:
	case step.Call.Tool == openBinary:
		a.noteTarget(step.Call.Arguments)
	case step.Call.Tool == "close_binary":
		a.state.Target = nil
	}
	if text, _, _ = bytes.Cut(text, []byte("\n")); !jsontext.Value(text).IsValid() {
		return
	}
	// A result that is too large to send is retained all the same.
	id := cmp.Or(rpc.Text(text, "evidence_id"), rpc.Text(text, "error", "details", "reported_limits", "continuation", "arguments", "source", "evidence_id"))
	if !a.options.Analysis.Ledger.Has(id) {
		return
	}
	if shown, err := a.read(ctx, Reading{ID: id}, a.window.resultLimit()); err == nil {
		step.Text, step.EvidenceID, step.Failed = shown+step.Text[len(text):], id, false
	}
}

// resultText joins a result's content. A model is sent text only, and is told what else there was.
func resultText(result []byte) string {
	var parts []string
	for _, part := range tool.Elements(rpc.Get(result, "content")) {
		switch kind := rpc.Text(part, "type"); {
		case kind == "text":
			parts = append(parts, rpc.Text(part, "text"))
		case rpc.Get(part, "resource", "text") != nil:
			parts = append(parts, rpc.Text(part, "resource", "text"))
		case kind == "resource_link":
			parts = append(parts, "[a link to "+rpc.Text(part, "uri")+"]")
		default:
			parts = append(parts, fmt.Sprintf("[content of the type %.20q is not shown]", kind))
		}
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return cmp.Or(strings.Join(parts, "\n"), string(rpc.Get(result, "structuredContent")), "[the tool returned nothing]")
}

// Gist is one short line about a result, for people.
func (s Step) Gist() string {
	const most = 240
	text := s.Text
	if data := []byte(text); s.Failed && jsontext.Value(data).IsValid() {
		text = cmp.Or(rpc.Text(data, "error", "message"), text)
	}
	switch {
	case s.EvidenceID != "":
		return s.EvidenceID
	case len(s.Found) > 0:
		return strings.Join(s.Found, ", ")
	case !s.Failed:
		return tool.Shorten(strings.Join(strings.Fields(tool.Shorten(text, most)), " "), most/2)
	}
	return tool.Shorten(strings.Join(strings.Fields(tool.Shorten(text, 4*most)), " "), 2*most)
}
