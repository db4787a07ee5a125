package upstream

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"rea/internal/bridge/wire"
	"rea/internal/host/rpc"
)

const (
	maxBody     = 128 << 20
	maxRefusal  = 64 << 10
	deleteLimit = 2 * time.Second
)

var errSessionLost = errors.New("the server no longer knows the session")

// HTTP reaches a server over Streamable HTTP.
type HTTP struct {
	URL    string
	Header http.Header
	// Token returns the OAuth access token, or "" if there is none. rejected
	// is one that the server has just refused.
	Token func(ctx context.Context, rejected string) (string, error)
	// Remedy says what to do when the server wants other credentials.
	Remedy string

	conn             *Conn
	client           *http.Client
	session, version atomic.Pointer[string]
}

// StatusError is an HTTP refusal that is not a JSON-RPC error.
type StatusError struct {
	Status int
	remedy string
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("it answered HTTP %d %s", e.Status, http.StatusText(e.Status))
	if e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden {
		text += "; " + e.remedy
	}
	return text
}

func (e *StatusError) mayBeEra() bool {
	return e.Status == http.StatusBadRequest || e.Status == http.StatusNotFound || e.Status == http.StatusMethodNotAllowed
}

func (h *HTTP) open(c *Conn) error {
	h.conn, h.client = c, NewClient()
	return CheckURL(h.URL)
}

func (h *HTTP) sessionID() string {
	if id := h.session.Load(); id != nil {
		return *id
	}
	return ""
}

func (h *HTTP) established() {
	c := h.conn
	if c.Stateless() {
		return
	}
	h.version.Store(&c.Version)
	c.background(h.listen)
}

// do sends one request. It is repeated only after a 401, which precedes any work.
func (h *HTTP) do(ctx context.Context, method string, body []byte, extra http.Header) (*http.Response, error) {
	for rejected := ""; ; {
		request, err := http.NewRequestWithContext(ctx, method, h.URL, bytes.NewReader(body))
		if err != nil {
			return nil, Explain(err)
		}
		h.setHeaders(request.Header, extra)
		var token string
		if h.Token != nil {
			if token, err = h.Token(ctx, rejected); err != nil {
				return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
			} else if token != "" {
				request.Header.Set("Authorization", "Bearer "+token)
			}
		}
		response, err := h.client.Do(request)
		if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" && ctx.Err() == nil {
			h.conn.end(op)
			return nil, fmt.Errorf("%w: %w", ErrNotSent, op)
		}
		if err != nil || response.StatusCode != http.StatusUnauthorized || token == "" || rejected != "" {
			return response, Explain(err)
		}
		response.Body.Close()
		rejected = token
	}
}

func (h *HTTP) setHeaders(header, extra http.Header) {
	maps.Copy(header, h.Header)
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, text/event-stream")
	if id := h.sessionID(); id != "" {
		header.Set(wire.SessionHeader, id)
	}
	if version := h.version.Load(); version != nil {
		header.Set(wire.VersionHeader, *version)
	}
	maps.Copy(header, extra)
}

// Explain drops the URL from an error of net/http, since a URL may hold a key.
func Explain(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// mirror returns the headers in which a stateless request repeats its body.
func mirror(call *Call) http.Header {
	header := http.Header{wire.VersionHeader: {rpc.StatelessVersion}, "Mcp-Method": {call.Method}}
	maps.Copy(header, call.Header)
	if name := rpc.Text(call.Params, "name") + rpc.Text(call.Params, "uri"); name != "" {
		header.Set("Mcp-Name", HeaderValue(name))
	}
	return header
}

// HeaderValue wraps text in Base64 if a header could not carry it as it is.
func HeaderValue(text string) string {
	if text == strings.TrimSpace(text) && !strings.HasPrefix(text, "=?base64?") && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(text)) + "?="
}

func (h *HTTP) send(ctx context.Context, message *bytes.Buffer, call *Call) error {
	c := h.conn
	var extra http.Header
	switch {
	case call == nil && c.Stateless():
		return nil // hanging up has said it
	case call != nil && (c.Stateless() || call.Method == "server/discover"):
		extra = mirror(call)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	response, err := h.do(ctx, http.MethodPost, message.Bytes(), extra)
	if err != nil {
		return h.cause(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return h.refusal(response, call)
	}
	if call == nil {
		return nil
	}
	if id := response.Header.Get(wire.SessionHeader); id != "" && call.Method == "initialize" {
		h.session.Store(&id)
	}
	return h.cause(h.readReply(ctx, response, call))
}

// cause prefers the end of the connection to the cancellation that it brings about.
func (h *HTTP) cause(err error) error {
	if ended := h.conn.Err(); ended != nil && errors.Is(err, context.Canceled) {
		return ended
	}
	return err
}

func (h *HTTP) refusal(response *http.Response, call *Call) error {
	status := response.StatusCode
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusal)) // the status says enough
	messages, _, err := wire.Parse(nil, body)
	failure := error(&StatusError{status, h.Remedy})
	// The protocol says 404 for an unknown session, but many servers say 400.
	switch lost := status == http.StatusNotFound || status == http.StatusBadRequest && bytes.Contains(bytes.ToLower(body), []byte("session")); {
	case lost && h.sessionID() != "":
		failure = errSessionLost
		h.conn.end(failure)
	case status == http.StatusUnauthorized:
		h.conn.end(failure) // the next connection reads the credentials again
	case err == nil && call != nil && messages[0].Failed():
		failure = rpc.ErrorOf(&messages[0])
	}
	return failure
}

func mediaType(response *http.Response) string {
	media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")) // "" is refused
	return media
}

func (h *HTTP) readReply(ctx context.Context, response *http.Response, call *Call) error {
	switch media := mediaType(response); media {
	case "text/event-stream":
		return h.follow(ctx, response.Body, call)
	case "application/json":
		body := wire.NewBuffer()
		defer wire.Recycle(body)
		if _, err := body.ReadFrom(io.LimitReader(response.Body, maxBody+1)); err != nil {
			return err
		} else if body.Len() > maxBody {
			return wire.ErrOversized
		}
		if h.conn.receive(body.Bytes(), call, nil); len(call.replied) == 0 {
			return errors.New("its response is not the JSON-RPC reply; check the URL")
		}
		return nil
	default:
		return fmt.Errorf("it answered with %.60q, which is not MCP; check the URL", media)
	}
}

func (h *HTTP) close() {
	defer h.client.CloseIdleConnections()
	if h.sessionID() == "" || errors.Is(h.conn.Err(), errSessionLost) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), deleteLimit)
	defer cancel()
	if response, err := h.do(ctx, http.MethodDelete, nil, nil); err == nil {
		response.Body.Close()
	}
}
