// Package oauth signs in to remote servers, and keeps their tokens fresh.
package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"rea/internal/host/upstream"
	"rea/internal/httpguard"
)

// Login is how to sign in: the authorization code flow with PKCE, through the person's browser.
type Login struct {
	// ClientID and ClientSecret are a registration made by hand. Without one, rea registers itself.
	ClientID, ClientSecret string
	// Port is where the browser comes back to on loopback; 0 picks a free one.
	Port uint16
	// Show sends the person to the authorization page.
	Show func(url string)
}

// SignIn gets a token for the account's server, and stores it.
func (a *Account) SignIn(ctx context.Context, login Login) error {
	client := upstream.NewClient()
	defer client.CloseIdleConnections()
	listener, err := httpguard.Listen(netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), login.Port))
	if err != nil {
		return err
	}
	back := &callback{show: login.Show, queries: make(chan url.Values, 8)}
	server := httpguard.Serve(listener, httpguard.ServerOptions{Handler: back, Log: slog.New(slog.DiscardHandler)})
	defer server.Close(ctx)

	var won *grant
	settings := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: "http://" + listener.Addr().String() + "/callback", AuthorizationCodeFetcher: back.await,
		RequestRefreshToken: true, AcceptUnadvertisedIss: true, Client: client,
		NewTokenSource: func(_ context.Context, c *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			won = &grant{URL: a.URL, Resource: back.resource, TokenURL: c.Endpoint.TokenURL, Style: c.Endpoint.AuthStyle, ClientID: c.ClientID, ClientSecret: c.ClientSecret}
			won.take(token)
			return oauth2.StaticTokenSource(token), nil
		},
	}
	login.register(settings)
	handler, err := auth.NewAuthorizationCodeHandler(settings)
	if err != nil {
		return err
	}
	if err := challenge(ctx, client, a.URL, handler); err != nil {
		return brief(err)
	} else if won == nil {
		return errors.New("the server offers no way to sign in")
	}
	return a.save(ctx, won)
}

func (l Login) register(settings *auth.AuthorizationCodeHandlerConfig) {
	if l.ClientID == "" {
		settings.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "rea", RedirectURIs: []string{settings.RedirectURL}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return
	}
	settings.PreregisteredClient = &oauthex.ClientCredentials{ClientID: l.ClientID}
	if l.ClientSecret != "" {
		settings.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: l.ClientSecret}
	}
}

// challenge draws the 401 that names the server's authorization server, and answers it.
func challenge(ctx context.Context, client *http.Client, address string, handler *auth.AuthorizationCodeHandler) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	if err != nil {
		return upstream.Explain(err)
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := client.Do(request)
	if err != nil {
		return upstream.Explain(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusUnauthorized {
		return fmt.Errorf("the server does not ask for a sign-in: it answered HTTP %d", response.StatusCode)
	}
	return handler.Authorize(ctx, request, response)
}

// brief keeps a token endpoint's body, which may repeat a credential, out of an error.
func brief(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Errorf("the authorization server refused with HTTP %d %.40s", refusal.Response.StatusCode, refusal.ErrorCode)
	}
	return err
}

// callback is the page that the browser comes back to.
type callback struct {
	show     func(url string)
	queries  chan url.Values
	resource string
}

func (c *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/callback" {
		http.NotFound(w, r)
		return
	}
	select {
	case c.queries <- r.URL.Query():
	default:
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprintln(w, "rea has the answer. Close this page, and see the terminal for the outcome.")
}

// await ignores a visit without our state, which any web page could cause.
func (c *callback) await(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
	page, err := url.Parse(args.URL)
	if err := cmp.Or(err, upstream.CheckURL(args.URL)); err != nil {
		return nil, fmt.Errorf("the authorization page: %w", err)
	}
	c.resource = page.Query().Get("resource")
	c.show(args.URL)
	for {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case query := <-c.queries:
			if query.Get("state") != page.Query().Get("state") {
				continue
			} else if refusal := query.Get("error"); refusal != "" {
				return nil, fmt.Errorf("the sign-in was refused: %.60s %.200s", refusal, query.Get("error_description"))
			}
			return &auth.AuthorizationResult{Code: query.Get("code"), State: query.Get("state"), Iss: query.Get("iss")}, nil
		}
	}
}
