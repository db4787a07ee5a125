package model

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"rea/internal/tool"
	"rea/internal/version"
)

const (
	maxAttempts = 5
	firstWait   = 250 * time.Millisecond
	// maxWait is the longest Retry-After that is sat out.
	maxWait        = time.Minute
	defaultSilence = 5 * time.Minute
	dialLimit      = 10 * time.Second
)

// Client talks to one model. It is safe for concurrent use.
type Client struct {
	settings Settings
	http     *http.Client
	found    atomic.Pointer[endpoint]
}

// New checks the settings. It sends nothing.
func New(s Settings) (*Client, error) {
	if s.URL != "" {
		if _, err := roots(s.URL); err != nil {
			return nil, err
		}
	}
	if strings.ContainsFunc(s.Key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, tool.Errorf(tool.ConfigurationInvalid, "Set it to the key alone, on one line.", "REA_MODEL_KEY has a character that a header cannot hold")
	}
	s.Silence = cmp.Or(s.Silence, defaultSilence)
	return &Client{settings: s, http: &http.Client{
		// A redirect would take the key, and the conversation, to a place that the user did not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: dialLimit}).DialContext,
			TLSHandshakeTimeout: dialLimit, ForceAttemptHTTP2: true, IdleConnTimeout: 4 * time.Second, // llama-server hangs up after five
		},
	}}, nil
}

// NewFromEnvironment is [New] with the settings of [FromEnvironment].
func NewFromEnvironment() (*Client, error) {
	s, err := FromEnvironment()
	if err != nil {
		return nil, err
	}
	return New(s)
}

func (c *Client) send(ctx context.Context, method string, address *url.URL, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "rea/"+version.Number)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "text/event-stream, application/json")
	}
	if c.settings.Key != "" && c.settings.URL != "" {
		request.Header.Set("Authorization", "Bearer "+c.settings.Key)
	}
	return c.http.Do(request)
}

// Complete returns the model's next message. A busy server is tried again, a few times.
// An error is an [*Overflow], a [*tool.Error], or the cause of the context's end.
func (c *Client) Complete(ctx context.Context, r Request) (*Reply, error) {
	e, err := c.endpoint(ctx)
	if err != nil {
		return nil, err
	}
	var notFound *statusError
	for attempt := 1; ; {
		reply, err := c.post(ctx, e, r)
		refused, answered := errors.AsType[*statusError](err)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err == nil:
			e.roots, e.URL = e.roots[:1], shown(e.roots[0])
			c.found.Store(&e)
			return reply, nil
		case !answered:
			return nil, err
		case refused.noRoute() && len(e.roots) > 1:
			notFound, e.roots = refused, e.roots[1:]
			continue
		case refused.noRoute() && notFound != nil:
			return nil, c.explain(e, notFound, attempt)
		case !e.noUsage && refused.status/100 == 4 && strings.Contains(refused.body, "stream_options"):
			e.noUsage = true
			continue
		}
		if overflow := refused.overflow(); overflow != nil {
			return nil, overflow
		}
		wait := cmp.Or(refused.retryAfter, firstWait<<(attempt-1))
		if attempt >= refused.attempts() || wait > maxWait {
			return nil, c.explain(e, refused, attempt)
		}
		if attempt++; r.OnRetry != nil {
			r.OnRetry(fmt.Sprintf("the model server %s; trying again in %v", c.describeStatus(refused), wait.Round(time.Millisecond)))
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (c *Client) post(ctx context.Context, e endpoint, r Request) (*Reply, error) {
	body, err := r.encode(e.Model, !e.noUsage)
	if err != nil {
		return nil, tool.AsError(err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watch := time.AfterFunc(c.settings.Silence, func() {
		cancel(tool.Errorf(tool.ProviderTimeout, "Look at the server's log, or try a smaller model.", "the model server at %s sent nothing for %v", e.URL, c.settings.Silence))
	})
	defer watch.Stop()
	response, err := c.send(ctx, http.MethodPost, e.roots[0].JoinPath("chat", "completions"), body)
	if err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op != "dial" || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, &statusError{status: hungUp}
		}
		return nil, c.unreachable(e.roots[0], err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, refusalOf(response)
	}
	text, thought := c.discreet(r.OnText), c.discreet(r.OnThought)
	reply, err := readReply(watched{response.Body, func() { watch.Reset(c.settings.Silence) }}, text.write, thought.write)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, err
	}
	text.flush()
	reply.Text = c.Redact(reply.Text)
	for i, call := range reply.Calls {
		reply.Calls[i] = Call{c.Redact(call.ID), c.Redact(call.Name), c.Redact(call.Arguments)}
	}
	return reply, nil
}

// watched is a reader that tells when it has got something.
type watched struct {
	io.Reader
	alive func()
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.alive()
	return n, err
}
