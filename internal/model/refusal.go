package model

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/tool"
)

const maxErrorBytes = 64 << 10

// The failures that have no HTTP status of their own.
const (
	hungUp     = -1
	unreadable = -2
	tooLong    = -3
)

// Overflow says that a request did not fit the model's context. A count that the server did not give is 0.
type Overflow struct {
	Context, PromptTokens int
}

func (*Overflow) Error() string { return "the request does not fit the model's context" }

// statusError is a server's refusal, as it came.
type statusError struct {
	status     int
	body       string
	location   string
	retryAfter time.Duration
}

func (e *statusError) Error() string { return fmt.Sprintf("HTTP %d", e.status) }

func refusalOf(response *http.Response) *statusError {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the status says enough
	e := &statusError{status: response.StatusCode, body: string(body)}
	if to, err := response.Location(); err == nil {
		e.location = shown(to)
	}
	after := strings.TrimSpace(response.Header.Get("Retry-After"))
	if seconds, err := strconv.ParseFloat(after, 64); err == nil && seconds > 0 {
		e.retryAfter = time.Duration(min(seconds, 1e6) * float64(time.Second))
	} else if when, err := http.ParseTime(after); err == nil {
		e.retryAfter = max(0, time.Until(when))
	}
	return e
}

// complaint is the error object of a body, in which servers agree on little.
type complaint struct {
	Error        jsontext.Value `json:"error"`
	Message      string         `json:"message"`
	Code         jsontext.Value `json:"code"`
	Context      int            `json:"n_ctx"`
	PromptTokens int            `json:"n_prompt_tokens"`
}

func complaintOf(body string) (c complaint) {
	// What cannot be read as an object is shown as text.
	_ = json.Unmarshal([]byte(body), &c, lenient())
	if inner := c.Error.Clone(); inner.Kind() == '"' {
		_ = json.Unmarshal(inner, &c.Message, lenient())
	} else if inner.Kind() == '{' {
		_ = json.Unmarshal(inner, &c, lenient())
	}
	c.Message = cmp.Or(c.Message, body)
	return c
}

// streamError is a complaint that came after a status of 200.
func streamError(body []byte) *statusError {
	status, _ := strconv.Atoi(string(complaintOf(string(body)).Code))
	if status < http.StatusBadRequest {
		status = http.StatusInternalServerError
	}
	return &statusError{status: status, body: string(body)}
}

// noRoute tells a wrong path from Ollama's 404 for a model that it lacks.
func (e *statusError) noRoute() bool {
	return e.status == http.StatusNotFound && !e.aboutModel() || e.status == http.StatusMethodNotAllowed
}

func (e *statusError) aboutModel() bool {
	return strings.HasPrefix(e.body, "{") && strings.Contains(strings.ToLower(complaintOf(e.body).Message), "model")
}

// attempts is how often a request that fails in this way is sent.
func (e *statusError) attempts() int {
	switch e.status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return maxAttempts
	case hungUp, unreadable, http.StatusInternalServerError: // which is how llama-server reports a call that it cannot parse
		return 3
	}
	return 1
}

func (e *statusError) overflow() *Overflow {
	said := regexp.MustCompile(`(?i)exceed_context_size|context_length_exceeded|maximum context length|exceeds? the (available |model's )?context|context (size|length|window) (has been |was )?exceeded|prompt is too long`)
	if e.status != http.StatusRequestEntityTooLarge && !said.MatchString(e.body) {
		return nil
	}
	c := complaintOf(e.body)
	if limit := regexp.MustCompile(`context (?:length is|size \() ?(\d{1,9})`).FindStringSubmatch(c.Message); c.Context == 0 && limit != nil {
		c.Context, _ = strconv.Atoi(limit[1]) // it is nine digits at most
	}
	return &Overflow{max(c.Context, 0), max(c.PromptTokens, 0)}
}

func (c *Client) describeStatus(e *statusError) string {
	text := strings.TrimSpace(fmt.Sprintf("answered %d %s", e.status, http.StatusText(e.status)))
	switch e.status {
	case hungUp:
		text = "hung up without a reply"
	case tooLong:
		text = fmt.Sprintf("sent %d MiB, the limit for one reply, without ending it", maxStreamBytes>>20)
	case unreadable:
		text = "sent something that is no chat completion"
	}
	if said := c.quote(complaintOf(e.body).Message); said != "" {
		text += ": " + said
	}
	return text
}

func (c *Client) explain(at endpoint, e *statusError, attempts int) error {
	code, remedy, text := tool.ProviderUnavailable, "Look at the server's log, and ask again.", c.describeStatus(e)
	switch {
	case e.status == http.StatusUnauthorized || e.status == http.StatusForbidden:
		code, remedy = tool.AccessDenied, "Set REA_MODEL_KEY to a key that the server accepts."
	case e.status/100 == 3:
		text = "redirects to " + cmp.Or(c.quote(e.location), "no address")
		remedy = "No redirect is followed, so that the key stays where you sent it. If you trust that address, set REA_MODEL_URL to it."
	case e.noRoute() || e.status == unreadable:
		remedy = "Set REA_MODEL_URL to the base of an OpenAI-compatible API, such as http://127.0.0.1:11434/v1."
	case e.status == http.StatusNotFound:
		remedy = fmt.Sprintf("Set REA_MODEL to a model that the server has. With Ollama, `ollama pull %s` fetches this one.", at.Model)
	case e.retryAfter > maxWait:
		remedy = fmt.Sprintf("It asks for a wait of %v (Retry-After). Ask again then.", e.retryAfter.Round(time.Second))
	case strings.Contains(e.body, "support tools") || strings.Contains(e.body, "--jinja") || strings.Contains(e.body, "tool-call-parser"):
		remedy = "Use a model that can call tools, such as llama3.1, and start llama-server with --jinja."
	}
	if attempts > 1 {
		text += fmt.Sprintf(" (tried %d times)", attempts)
	}
	return tool.Errorf(code, remedy, "the model server at %s %s", at.URL, text)
}
