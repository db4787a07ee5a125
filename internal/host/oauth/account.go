package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"rea/internal/host/secrets"
	"rea/internal/host/upstream"
)

const (
	expiryMargin = 30 * time.Second
	refreshLimit = 30 * time.Second
)

// SecretName returns the name of the secret that holds a server's sign-in.
func SecretName(prefix string) string { return "oauth." + prefix }

// Account is the sign-in to one server.
type Account struct {
	Store  *secrets.Store
	Secret string // its name in Store
	URL    string
	// Found is told each credential that is met.
	Found func(value string)

	mu     sync.Mutex
	loaded bool
	grant  *grant // nil if not signed in
}

// grant is what is stored.
type grant struct {
	URL          string           `json:"url"` // the only server that gets the token
	Resource     string           `json:"resource"`
	TokenURL     string           `json:"token_url"`
	Style        oauth2.AuthStyle `json:"style"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitzero"`
	Access       string           `json:"access_token"`
	Refresh      string           `json:"refresh_token,omitzero"`
	Expiry       time.Time        `json:"expiry,omitzero"`
}

func (g *grant) take(token *oauth2.Token) {
	g.Access, g.Refresh, g.Expiry = token.AccessToken, cmp.Or(token.RefreshToken, g.Refresh), token.Expiry
}

func (g *grant) usable(rejected string) bool {
	return g != nil && g.Access != rejected && (g.Expiry.IsZero() || g.Refresh == "" || time.Until(g.Expiry) > expiryMargin)
}

// Token returns the access token, or "" if there is no sign-in. rejected is a
// token that the server has just refused.
func (a *Account) Token(ctx context.Context, rejected string) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	// Another process may have signed in, or used up the refresh token.
	if !a.loaded || a.grant != nil && !a.grant.usable(rejected) {
		if err := a.load(); err != nil {
			return "", err
		}
	}
	if a.grant == nil {
		return "", nil
	}
	if !a.grant.usable(rejected) && a.grant.Refresh != "" {
		if err := a.refresh(ctx); err != nil {
			return "", fmt.Errorf("the sign-in could not be renewed (%w); sign in again with `rea servers login`", err)
		}
	}
	return a.grant.Access, nil
}

// Reload makes the next Token read the store again.
func (a *Account) Reload() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.loaded = false
}

func (a *Account) load() error {
	text, err := a.Store.Get(a.Secret)
	if err != nil && !errors.Is(err, secrets.ErrNotSet) {
		return err
	}
	a.loaded, a.grant = true, nil
	if g := new(grant); json.Unmarshal([]byte(text), g) == nil && g.URL == a.URL {
		a.keep(g)
	}
	return nil
}

func (a *Account) keep(g *grant) {
	a.grant = g
	for _, value := range [...]string{g.Access, g.Refresh, g.ClientSecret} {
		a.Found(value)
	}
}

func (a *Account) save(ctx context.Context, g *grant) error {
	a.keep(g)
	text, err := json.Marshal(g)
	if err == nil {
		_, err = a.Store.Set(ctx, a.Secret, string(text))
	}
	return err
}

// refresh outlives its caller, because a refresh token may be good for one use only.
func (a *Account) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshLimit)
	defer cancel()
	client, g := upstream.NewClient(), a.grant
	defer client.CloseIdleConnections()
	// Of the library's requests, only this one takes the resource that MCP requires.
	request := clientcredentials.Config{
		ClientID: g.ClientID, ClientSecret: g.ClientSecret, TokenURL: g.TokenURL, AuthStyle: g.Style,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.Refresh}, "resource": {cmp.Or(g.Resource, g.URL)}},
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err != nil {
		return brief(err)
	}
	g.take(token)
	return a.save(ctx, g)
}
