// Package n8n lists and triggers an n8n instance's workflows, through its public API and its webhooks.
package n8n

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"rea/internal/host/rpc"
	"rea/internal/host/secrets"
	"rea/internal/httpguard"
	"rea/internal/tool"
	"rea/internal/version"
	"rea/internal/wait"
)

const (
	keySecret = "n8n"
	apiLimit  = 30 * time.Second
	maxReply  = 64 << 20
	maxPages  = 400
	// minRedacted is the shortest credential that is looked for in replies; a shorter one would mangle honest text.
	minRedacted = 8
)

// client is one call's view of the instance.
type client struct {
	api, webhooks string // base URLs, with no slash at the end
	key           string
	http          *http.Client
	known         secrets.Redactor
	// blind says that this version of n8n does not list an execution until it ends.
	blind bool
}

func noInstance() *tool.Error {
	return tool.Errorf(tool.ConfigurationInvalid, "Set REA_N8N_URL to its address, such as http://localhost:5678, and REA_N8N_KEY to an API key.", "no n8n instance is configured")
}

// connect reads the settings afresh, so that a secret set since the last call is found.
func connect() (*client, error) {
	base, err := baseURL("REA_N8N_URL")
	if err != nil {
		return nil, err
	} else if base == "" {
		return nil, noInstance()
	}
	base = strings.TrimSuffix(base, "/api/v1")
	webhooks, err := baseURL("REA_N8N_WEBHOOK_URL")
	if err != nil {
		return nil, err
	}
	c := &client{api: base + "/api/v1", webhooks: cmp.Or(webhooks, base+"/webhook"), key: strings.TrimSpace(os.Getenv("REA_N8N_KEY"))}
	if c.key == "" {
		if c.key, err = secret(keySecret); err != nil {
			return nil, err
		}
	}
	if c.key == "" || !httpguts.ValidHeaderFieldValue(c.key) {
		return nil, tool.Errorf(tool.ConfigurationInvalid, "Create one in n8n under Settings > n8n API. Put it in REA_N8N_KEY, or run `rea secrets set n8n`.", "there is no n8n API key, or it is not one line of text")
	}
	c.conceal(c.key)
	// Go repeats a GET that fails on a connection it had kept, which would run a workflow twice.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSHandshakeTimeout: apiLimit}
	c.http = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return c, nil
}

// baseURL reads a variable, and never quotes it: it may hold a password.
func baseURL(variable string) (string, error) {
	text := strings.TrimSpace(os.Getenv(variable))
	if text == "" {
		return "", nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		return "", tool.Errorf(tool.ConfigurationInvalid, "Write it as https://n8n.example.com or http://localhost:5678, with no password or query.", "%s is not the address of a server", variable)
	}
	address, _ := netip.ParseAddr(u.Hostname()) // a name is not a loopback address
	if u.Scheme == "http" && !strings.EqualFold(u.Hostname(), "localhost") && !httpguard.IsLoopback(address) && os.Getenv("REA_N8N_ALLOW_HTTP") != "1" {
		return "", tool.Errorf(tool.ConfigurationInvalid, "Use https, or set REA_N8N_ALLOW_HTTP=1 on a network that you trust.", "%s would send credentials to %s unencrypted", variable, u.Host)
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// secret returns "" for one that is not set.
func secret(name string) (value string, err error) {
	store, err := secrets.Open()
	if err == nil {
		value, err = store.Get(name)
	}
	if err != nil && !errors.Is(err, secrets.ErrNotSet) {
		return "", tool.Errorf(tool.ConfigurationInvalid, "Run `rea secrets set "+name+"` again.", "the secret %s cannot be read: %v", name, err)
	}
	return strings.TrimSpace(value), nil
}

func (c *client) conceal(credential string) {
	if len(credential) >= minRedacted {
		c.known.Add(credential)
	}
}

// send makes a request once, and returns the reply with up to limit+1 bytes of its body.
func (c *client) send(request *http.Request, limit int64) (*reply, error) {
	request.Header.Set("User-Agent", "rea/"+version.Number)
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // its URL may hold the parameters
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	r := &reply{status: response.StatusCode, header: response.Header, cut: int64(len(body)) > limit}
	r.body, _ = c.known.Bytes(body)
	return r, err
}

type reply struct {
	status int
	header http.Header
	body   []byte
	cut    bool
}

// complaint is the status, and what n8n said with it.
func (r *reply) complaint() string {
	text := strings.TrimSpace(strconv.Itoa(r.status) + " " + http.StatusText(r.status))
	if jsontext.Value(r.body).IsValid() && rpc.Text(r.body, "message") != "" {
		text += ": " + tool.Shorten(rpc.Text(r.body, "message"), 300)
	}
	return text
}

func (r *reply) redirects() bool { return r.status >= 300 && r.status < 400 }

// destination names where a redirect leads, without its query.
func (c *client) destination(r *reply) string {
	u, err := url.Parse(c.known.Text(r.header.Get("Location")))
	if err != nil || u.Host+u.Path == "" {
		return "another address"
	}
	return tool.Shorten((&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String(), 200)
}

// errNotFound is a 404 from the API, which each caller words.
var errNotFound = errors.New("n8n answered 404 Not Found")

const checkURL = "Check that REA_N8N_URL is n8n's own address, and that its public API is on."

// get reads from the API. It alone sends the key.
func (c *client) get(ctx context.Context, path string, query url.Values, into any) error {
	r, err := c.fetch(ctx, c.api+path+"?"+query.Encode())
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return tool.Errorf(tool.ProviderTimeout, "Try again when it is less busy.", "n8n at %s gave no answer within %v", c.api, apiLimit)
	case err != nil:
		return tool.Errorf(tool.ProviderUnavailable, "Start n8n, or correct REA_N8N_URL.", "n8n at %s cannot be reached: %s", c.api, c.known.Text(err.Error()))
	case r.redirects():
		return tool.Errorf(tool.ConfigurationInvalid, "If that is n8n, set REA_N8N_URL to it.", "%s redirects to %s, and the API key follows no redirect", c.api, c.destination(r))
	case r.status == http.StatusUnauthorized:
		return tool.Errorf(tool.AccessDenied, "Create a new one under Settings > n8n API. Put it in REA_N8N_KEY, or run `rea secrets set n8n`.", "n8n refused the API key (%s)", r.complaint())
	case r.status == http.StatusForbidden:
		return tool.Errorf(tool.AccessDenied, "Give the key the scopes workflow:list, workflow:read, execution:list and execution:read.", "the API key may not read %s (%s)", path, r.complaint())
	case r.status == http.StatusNotFound:
		return errNotFound
	case r.status == http.StatusBadRequest:
		return tool.Errorf(tool.InvalidRequest, "Check the id.", "n8n refused the request for %s (%s)", path, r.complaint())
	case r.status != http.StatusOK:
		return tool.Errorf(tool.ProviderUnavailable, "See n8n's log, and try again.", "n8n could not give %s (%s)", path, r.complaint())
	case r.cut:
		return tool.Errorf(tool.ResourceConstraint, "Open it in n8n's editor.", "n8n's answer for %s is over %d MiB", path, maxReply>>20)
	}
	if err := json.Unmarshal(r.body, into, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)); err != nil {
		return tool.Errorf(tool.UnreadableOutput, checkURL, "%s%s did not answer as n8n's API does: %.200v", c.api, path, err)
	}
	return nil
}

// fetch tries again, twice at most, while n8n or its proxy says that it is busy.
func (c *client) fetch(ctx context.Context, address string) (*reply, error) {
	ctx, cancel := context.WithTimeout(ctx, apiLimit)
	defer cancel()
	for attempt := 1; ; attempt++ {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return nil, err
		}
		request.Header.Set("X-N8N-API-KEY", c.key)
		request.Header.Set("Accept", "application/json")
		r, err := c.send(request, maxReply)
		if err != nil || attempt == 3 || r.status != http.StatusTooManyRequests && r.status != http.StatusBadGateway && r.status != http.StatusServiceUnavailable {
			return r, err
		}
		asked, _ := strconv.ParseUint(r.header.Get("Retry-After"), 10, 16) // without it, our own delay
		if asked > 10 || !wait.Sleep(ctx, max(time.Duration(asked)*time.Second, time.Duration(attempt)*250*time.Millisecond)) {
			return r, nil
		}
	}
}

// each follows a list's pages until visit returns false.
func each[T any](ctx context.Context, c *client, path string, query url.Values, visit func(T) bool) error {
	for seen := map[string]bool{}; len(seen) < maxPages; {
		var page struct {
			Data       *[]T   `json:"data"`
			NextCursor string `json:"nextCursor"`
		}
		if err := c.get(ctx, path, query, &page); errors.Is(err, errNotFound) || err == nil && page.Data == nil {
			return tool.Errorf(tool.ConfigurationInvalid, checkURL, "there is no n8n API at %s", c.api)
		} else if err != nil {
			return err
		}
		for _, item := range *page.Data {
			if !visit(item) {
				return nil
			}
		}
		if page.NextCursor == "" {
			return nil
		} else if seen[page.NextCursor] {
			break
		}
		seen[page.NextCursor] = true
		query.Set("cursor", page.NextCursor)
	}
	return tool.Errorf(tool.UnreadableOutput, "Check any proxy before n8n: it must pass the cursor on.", "the pages of %s repeat, or number over %d", path, maxPages)
}

// id is a workflow's or an execution's. n8n has written them as strings and as numbers.
type id string

func (i *id) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() == '0' {
		*i = id(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(i))
}

// checkID keeps an id from being read as part of a path or a query.
func checkID(argument, value string) error {
	if value == "" || len(value) > 128 || strings.Trim(strings.ToLower(value), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		return tool.BadArgument(argument, "`rea workflows list`, or the resource rea://workflows, gives the ids.", "%s %.80q is not an id, which has only letters, digits, _ and -", argument, value)
	}
	return nil
}
