package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
)

// Reply is what the server answers to one request.
type Reply struct {
	Text  string
	Calls []ToolCall
	// Finish is the finish_reason. The default is stop, or tool_calls.
	Finish string
	// Plain sends one JSON value in place of a stream.
	Plain bool
	// Break hangs up before the finish_reason. Hang sends that much, and then waits until the client has gone.
	Break, Hang bool
	// Status, if set, is sent with Header and Body, and nothing else is.
	Status int
	Header http.Header
	Body   string
}

// ToolCall is a call, in a reply or in a request's history.
type ToolCall struct {
	ID, Name, Arguments string
}

// Step chooses a reply.
type Step func(Request) Reply

// Send is a step that gives this reply.
func Send(reply Reply) Step { return func(Request) Reply { return reply } }

// Say is a step that answers with text.
func Say(text string) Step { return Send(Reply{Text: text}) }

// Cite is a step that answers with text, and the last Evidence id in the request.
func Cite(text string) Step {
	return func(r Request) Reply { return Reply{Text: text + " [" + r.LastEvidence() + "]"} }
}

// Call is a step that calls one tool. The arguments are JSON text, or a value to encode.
func Call(name string, arguments any) Step { return Send(Calling(name, arguments)) }

// Calling is the reply that [Call] gives.
func Calling(name string, arguments any) Reply {
	text, ok := arguments.(string)
	if !ok {
		text = encode(arguments)
	}
	return Reply{Calls: []ToolCall{{Name: name, Arguments: text}}}
}

// Fail is a step that answers with an HTTP error in OpenAI's form.
func Fail(status int, message string) Step { return Send(failure(status, message)) }

func failure(status int, message string) Reply {
	return Reply{Status: status, Body: fmt.Sprintf(`{"error":{"code":%d,"message":%s}}`, status, encode(message))}
}

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// pieces cuts text as a model's tokens would.
func pieces(text string) (all []string) {
	size := 5 + len(text)/200
	for runes := []rune(text); len(runes) > 0; runes = runes[min(size, len(runes)):] {
		all = append(all, string(runes[:min(size, len(runes))]))
	}
	return all
}

func (reply Reply) write(w http.ResponseWriter, r *http.Request, number, promptTokens int) {
	if reply.Status != 0 {
		for name, values := range reply.Header {
			w.Header()[name] = values
		}
		w.WriteHeader(reply.Status)
		fmt.Fprint(w, reply.Body)
		return
	}
	finish, usage := cmp.Or(reply.Finish, "stop"), fmt.Sprintf(`"usage":{"prompt_tokens":%d}`, promptTokens)
	if len(reply.Calls) > 0 {
		finish = cmp.Or(reply.Finish, "tool_calls")
	}
	call := func(i int, arguments string) string {
		id := cmp.Or(reply.Calls[i].ID, fmt.Sprintf("call_%d_%d", number, i))
		return fmt.Sprintf(`{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`, i, encode(id), encode(reply.Calls[i].Name), encode(arguments))
	}
	if reply.Plain {
		calls := []json.RawMessage{}
		for i, c := range reply.Calls {
			calls = append(calls, json.RawMessage(call(i, c.Arguments)))
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"choices":[{"index":0,"message":{"role":"assistant","content":%s,"tool_calls":%s},"finish_reason":%q}],%s}`, encode(reply.Text), encode(calls), finish, usage)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	delta := func(format string, args ...any) {
		fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":{%s},"finish_reason":null}]}`+"\n\n", fmt.Sprintf(format, args...))
		w.(http.Flusher).Flush()
	}
	delta(`"role":"assistant","content":null`)
	for _, piece := range pieces(reply.Text) {
		delta(`"content":%s`, encode(piece))
	}
	// The fragments of several calls are interleaved, so that only their indexes tell them apart.
	var fragments [][]string
	for i, c := range reply.Calls {
		delta(`"tool_calls":[%s]`, call(i, ""))
		fragments = append(fragments, pieces(c.Arguments))
	}
	for at, more := 0, true; more; at++ {
		more = false
		for i, all := range fragments {
			if at < len(all) {
				delta(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, encode(all[at]))
				more = true
			}
		}
	}
	if reply.Hang {
		<-r.Context().Done()
	}
	if reply.Hang || reply.Break {
		panic(http.ErrAbortHandler)
	}
	fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":{},"finish_reason":%q}]}`+"\n\n"+`data: {"choices":[],%s}`+"\n\ndata: [DONE]\n\n", finish, usage)
}
