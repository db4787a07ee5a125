// Package model is a client of chat completions in OpenAI's wire format, as
// llama-server, Ollama, vLLM and hosted services speak it.
package model

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The roles of a [Message].
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	Result    = "tool"
)

// Message is one turn of a conversation.
type Message struct {
	Role, Text string
	// Calls are an assistant's. Their arguments must be JSON objects, or llama-server answers 500.
	Calls []Call
	// CallID says which call a result answers.
	CallID string
}

// Call is a model's request to run a tool. In a [Reply], nothing about it has been checked.
type Call struct {
	ID, Name, Arguments string
}

// Tool is a tool as a model is shown it. Parameters comes from [Schema].
type Tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Parameters  jsontext.Value `json:"parameters"`
}

// Request asks for the next message.
type Request struct {
	Messages []Message
	Tools    []Tool
	// OnText hears the reply's text as it arrives, OnThought a reasoning model's
	// thoughts, and OnRetry why a request is being sent again. Each may be nil.
	OnText, OnThought, OnRetry func(string)
}

// Reply is the model's next message.
type Reply struct {
	Text  string
	Calls []Call
	// Cut says why the reply ended early, or is "". No call of such a reply may be run.
	Cut string
	// PromptTokens is the server's own count, or 0.
	PromptTokens int
}

type wireRequest struct {
	Model         string         `json:"model"`
	Messages      []wireMessage  `json:"messages"`
	Tools         []wireTool     `json:"tools,omitempty"`
	Stream        bool           `json:"stream"`
	StreamOptions jsontext.Value `json:"stream_options,omitzero"`
}

type wireMessage struct {
	Role    string     `json:"role"`
	Content string     `json:"content"`
	Calls   []wireCall `json:"tool_calls,omitempty"`
	CallID  string     `json:"tool_call_id,omitzero"`
}

type wireCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type wireTool struct {
	Type     string `json:"type"`
	Function Tool   `json:"function"`
}

func (r Request) encode(model string, wantUsage bool) ([]byte, error) {
	out := wireRequest{Model: model, Stream: true}
	if wantUsage {
		out.StreamOptions = jsontext.Value(`{"include_usage":true}`)
	}
	for _, m := range r.Messages {
		message := wireMessage{Role: m.Role, Content: m.Text, CallID: m.CallID}
		for _, c := range m.Calls {
			call := wireCall{ID: c.ID, Type: "function"}
			call.Function.Name, call.Function.Arguments = c.Name, c.Arguments
			message.Calls = append(message.Calls, call)
		}
		out.Messages = append(out.Messages, message)
	}
	for _, t := range r.Tools {
		out.Tools = append(out.Tools, wireTool{"function", t})
	}
	return json.Marshal(out, jsontext.AllowInvalidUTF8(true))
}

// lenient reads what servers send, which is not always strict JSON.
func lenient() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}
