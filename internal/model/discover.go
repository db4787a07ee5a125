package model

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"rea/internal/tool"
)

const (
	probeLimit   = 5 * time.Second
	maxListBytes = 16 << 20
	// With no word from the server, a context is taken to be Ollama's default, since
	// Ollama drops what does not fit in silence. Hosted services have more, and do complain.
	localContext, hostedContext = 4096, 32768

	howToStart = "Start one: `ollama pull llama3.1` and `ollama serve`, or `llama-server -m MODEL.gguf --jinja -c 8192`. " +
		"For any other OpenAI-compatible server, set REA_MODEL_URL, REA_MODEL and REA_MODEL_KEY."
)

// Info is the model that a client talks to.
type Info struct {
	URL   string `json:"url"`
	Model string `json:"model"`
	// Context is in tokens. Guessed says that neither the user nor the server gave it.
	Context int  `json:"context"`
	Guessed bool `json:"context_guessed,omitzero"`
}

// endpoint is a server that was found.
type endpoint struct {
	Info
	roots   []*url.URL
	noUsage bool // it refuses stream_options
}

// listed is an entry of /models, with the names that servers have for the size of a context.
type listed struct {
	ID            string `json:"id"`
	Owner         string `json:"owned_by"`
	MaxModelLen   int    `json:"max_model_len"`
	ContextLength int    `json:"context_length"`
	ContextWindow int    `json:"context_window"`
}

// Connect finds the server, the model's name and its context, once.
// [Client.Complete] does so too. Its error says how to start a model.
func (c *Client) Connect(ctx context.Context) (Info, error) {
	e, err := c.endpoint(ctx)
	return e.Info, err
}

func (c *Client) endpoint(ctx context.Context) (endpoint, error) {
	if known := c.found.Load(); known != nil {
		return *known, nil
	}
	find := c.findDefault
	if c.settings.URL != "" {
		find = c.findNamed
	}
	e, err := find(ctx)
	if ctx.Err() != nil {
		return e, context.Cause(ctx)
	} else if err == nil {
		c.found.Store(&e)
	}
	return e, err
}

func (c *Client) findNamed(ctx context.Context) (endpoint, error) {
	candidates, err := roots(c.settings.URL)
	if err != nil {
		return endpoint{}, err
	}
	if c.settings.Model != "" && c.settings.Context > 0 {
		return c.describe(ctx, candidates, nil), nil // there is nothing to ask
	}
	for i, root := range candidates {
		models, err := c.list(ctx, root)
		if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
			return endpoint{}, c.unreachable(root, failed)
		} else if err == nil {
			candidates[0], candidates[i] = root, candidates[0]
			return c.describe(ctx, candidates, models), nil
		} else if errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	return c.describe(ctx, candidates, nil), nil // a server need not list its models
}

// findDefault takes only a server that lists a model, since any program may listen on such a port.
func (c *Client) findDefault(ctx context.Context) (endpoint, error) {
	var tried []string
	for _, address := range c.settings.Defaults {
		candidates, err := roots(address)
		if err != nil {
			return endpoint{}, err
		}
		models, err := c.list(ctx, candidates[0])
		switch refused, answered := errors.AsType[*statusError](err); {
		case len(models) > 0:
			return c.describe(ctx, candidates[:1], models), nil
		case err == nil:
			address += " (it has no model)"
		case answered && refused.status == http.StatusServiceUnavailable:
			address += " (it is still loading)"
		case answered && refused.status == http.StatusUnauthorized:
			address += " (it wants a key, which is sent only to REA_MODEL_URL)"
		}
		tried = append(tried, address)
	}
	return endpoint{}, tool.Errorf(tool.ProviderUnavailable, howToStart, "no model is reachable at %s", cmp.Or(strings.Join(tried, " or "), "any address"))
}

func (c *Client) unreachable(root *url.URL, cause error) error {
	if wrapped, ok := errors.AsType[*url.Error](cause); ok {
		cause = wrapped.Err // the rest repeats the URL, with its query
	}
	return tool.Errorf(tool.ProviderUnavailable, howToStart, "no model is reachable at %s: %s", shown(root), c.quote(cause.Error()))
}

func (c *Client) list(ctx context.Context, root *url.URL) ([]listed, error) {
	var list struct {
		Object string   `json:"object"`
		Data   []listed `json:"data"`
	}
	err := c.get(ctx, root.JoinPath("models"), &list)
	if err == nil && list.Data == nil && list.Object != "list" {
		err = errors.New("it is no list of models")
	}
	return list.Data, err
}

func (c *Client) get(ctx context.Context, address *url.URL, into any) error {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	response, err := c.send(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return &statusError{status: response.StatusCode}
	}
	return json.UnmarshalRead(io.LimitReader(response.Body, maxListBytes), into, lenient())
}

func (c *Client) describe(ctx context.Context, roots []*url.URL, models []listed) endpoint {
	chosen := choose(models, c.settings.Model)
	e := endpoint{roots: roots, Info: Info{URL: shown(roots[0]), Model: cmp.Or(c.settings.Model, c.quote(chosen.ID), "llama3.1"), Context: c.settings.Context}}
	if e.Context > 0 {
		return e
	}
	top, guess := *roots[0], localContext
	top.Path = strings.TrimSuffix(top.Path, "/v1")
	switch e.Context = cmp.Or(chosen.MaxModelLen, chosen.ContextLength, chosen.ContextWindow); {
	case chosen.Owner == "llamacpp":
		e.Context = c.llamaContext(ctx, &top)
	case chosen.Owner == "library":
		e.Context = c.ollamaContext(ctx, &top, chosen.ID)
	case top.Scheme == "https":
		guess = hostedContext
	}
	if e.Context <= 0 {
		e.Context, e.Guessed = guess, true
	}
	return e
}

// choose returns the model that was named or else, by preference, a LLaMA that can chat.
func choose(models []listed, name string) listed {
	rank := func(m listed) int {
		switch id := strings.ToLower(m.ID); {
		case name != "" && (m.ID == name || m.ID == name+":latest"):
			return 0
		case strings.Contains(id, "embed"):
			return 3
		case strings.Contains(id, "llama"):
			return 1
		}
		return 2
	}
	if len(models) == 0 {
		return listed{}
	}
	best := slices.MinFunc(models, func(a, b listed) int { return rank(a) - rank(b) })
	if name != "" && rank(best) != 0 && len(models) > 1 {
		return listed{Owner: best.Owner}
	}
	return best
}

// llamaContext returns the context of one of llama-server's slots, or 0.
func (c *Client) llamaContext(ctx context.Context, top *url.URL) int {
	var props struct {
		Slot struct {
			Context int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	_ = c.get(ctx, top.JoinPath("props"), &props) // then it is not known
	return props.Slot.Context
}

// ollamaContext returns the context that Ollama has loaded a model with, or 0.
func (c *Client) ollamaContext(ctx context.Context, top *url.URL, model string) int {
	var loaded struct {
		Models []struct {
			Name    string `json:"name"`
			Context int    `json:"context_length"`
		} `json:"models"`
	}
	_ = c.get(ctx, top.JoinPath("api", "ps"), &loaded) // then it is not known
	for _, m := range loaded.Models {
		if m.Name == model {
			return m.Context
		}
	}
	return 0
}
