package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Request is what a client sent.
type Request struct {
	Model    string    `json:"model"`
	Messages []Message `json:"messages"`
	Tools    []struct {
		Function struct {
			Name        string          `json:"name"`
			Description string          `json:"description"`
			Parameters  json.RawMessage `json:"parameters"`
		} `json:"function"`
	} `json:"tools"`

	Header http.Header `json:"-"`
	Body   string      `json:"-"`
}

// Message is one of a request's.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	CallID  string `json:"tool_call_id"`
	Calls   []struct {
		ID       string `json:"id"`
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

// System returns the system prompt.
func (r Request) System() string { return strings.Join(r.Said("system"), "\n") }

// Last returns the text of the last message: a question, or a tool's result.
func (r Request) Last() string { return r.Messages[len(r.Messages)-1].Content }

// Said returns the texts of one role: system, user, assistant or tool.
func (r Request) Said(role string) (texts []string) {
	for _, m := range r.Messages {
		if m.Role == role {
			texts = append(texts, m.Content)
		}
	}
	return texts
}

// ToolNames returns the tools that were offered.
func (r Request) ToolNames() (names []string) {
	for _, t := range r.Tools {
		names = append(names, t.Function.Name)
	}
	return names
}

// LastEvidence returns the first Evidence id of the last message that has one, or "".
func (r Request) LastEvidence() string {
	id := regexp.MustCompile(`ev_[0-9a-f]{64}`)
	for _, m := range slices.Backward(r.Messages) {
		if found := id.FindString(m.Content); found != "" {
			return found
		}
	}
	return ""
}

// Tokens is the server's count: one for four bytes of the body, tools and all.
func (r Request) Tokens() int { return len(r.Body) / 4 }

// check refuses a history that a real server would.
func (r Request) check() error {
	if len(r.Messages) == 0 {
		return errors.New("there are no messages")
	}
	var open []string
	for i, m := range r.Messages {
		switch at := slices.Index(open, m.CallID); {
		case m.Role == "tool" && at < 0:
			return fmt.Errorf("message %d answers no call", i)
		case m.Role == "tool":
			open = slices.Delete(open, at, at+1)
		case len(open) > 0:
			return fmt.Errorf("the calls %q have no result", open)
		case i > 0 && (m.Role == "system" || m.Role == r.Messages[i-1].Role) || i == 1 && m.Role != "user":
			return fmt.Errorf("roles must alternate, and message %d is a %s's", i, m.Role)
		}
		for _, call := range m.Calls {
			var arguments map[string]json.RawMessage
			if err := json.Unmarshal([]byte(call.Function.Arguments), &arguments); err != nil || arguments == nil {
				return fmt.Errorf("failed to parse tool call arguments as JSON: %.100q", call.Function.Arguments)
			} else if call.ID == "" || call.Function.Name == "" || slices.Contains(open, call.ID) {
				return fmt.Errorf("a call of message %d lacks a name, or an id of its own", i)
			}
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the calls %q have no result", open)
	}
	return nil
}
