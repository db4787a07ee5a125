//go:build linux

package host_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"golang.org/x/oauth2"
)

// authority is an OAuth server in front of an MCP server. It holds clients to
// registration, PKCE and the resource, and a refresh token works once.
type authority struct {
	mu                                         sync.Mutex
	redirect, challenge, code, access, refresh string
	issued                                     []string
}

func (a *authority) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !a.serve(w, r, "http://"+r.Host) {
			next.ServeHTTP(w, r)
		}
	})
}

func (a *authority) serve(w http.ResponseWriter, r *http.Request, self string) (handled bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	reply := func(status int, body object) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, encode(body))
	}
	switch r.URL.Path {
	case "/mcp":
		if a.access != "" && r.Header.Get("Authorization") == "Bearer "+a.access {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+self+`/about"`)
		w.WriteHeader(http.StatusUnauthorized)
	case "/about":
		reply(http.StatusOK, object{"resource": self + "/mcp", "authorization_servers": []string{self}})
	case "/.well-known/oauth-authorization-server":
		reply(http.StatusOK, object{
			"issuer": self, "authorization_endpoint": self + "/authorize", "token_endpoint": self + "/token", "registration_endpoint": self + "/register",
			"response_types_supported": []string{"code"}, "code_challenge_methods_supported": []string{"S256"},
		})
	case "/register":
		reply(http.StatusCreated, object{"client_id": "registered", "token_endpoint_auth_method": "none"})
	case "/authorize":
		a.redirect, a.challenge, a.code = r.FormValue("redirect_uri"), r.FormValue("code_challenge"), rand.Text()
		http.Redirect(w, r, a.redirect+"?"+url.Values{"code": {a.code}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
	case "/token":
		byCode := r.FormValue("grant_type") == "authorization_code" && r.FormValue("code") == a.code && oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == a.challenge
		byRefresh := r.FormValue("grant_type") == "refresh_token" && r.FormValue("refresh_token") == a.refresh
		if !byCode && !byRefresh || r.FormValue("resource") != self+"/mcp" || r.FormValue("client_id") != "registered" {
			reply(http.StatusBadRequest, object{"error": "invalid_grant", "error_description": r.Form.Encode()})
			break
		}
		a.code, a.access, a.refresh = rand.Text(), rand.Text(), rand.Text()
		a.issued = append(a.issued, a.access, a.refresh)
		reply(http.StatusOK, object{"access_token": a.access, "refresh_token": a.refresh, "token_type": "Bearer", "expires_in": 3600})
	default:
		http.NotFound(w, r)
	}
	return true
}

func (a *authority) revoke(refreshToo bool) []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.access = ""; refreshToo {
		a.refresh = rand.Text()
	}
	return a.issued
}

func TestOAuthSignInAndRenewal(t *testing.T) {
	u, a := newUser(t), new(authority)
	server := u.remotePuppet("p", sessionEra, a.guard)
	u.configure(object{"p": object{"url": server.URL + "/mcp"}})
	u.contains(u.rea(1, "", "servers", "test"), "401", "rea servers login")

	login, page := u.start(u.command("servers", "login", "p", "--no-browser"), `http://\S+/authorize\S+\n`)
	address, err := url.Parse(strings.TrimSpace(page))
	u.must(err)
	for _, visit := range []string{address.Query().Get("redirect_uri") + "?code=stray&state=wrong", address.String()} {
		response, err := http.Get(visit)
		u.must(err)
		response.Body.Close()
	}
	u.must(login.Wait())

	c := u.host("--allow", "p")
	c.expect("p__count", nil, "1")
	a.revoke(false)
	c.expect("p__count", nil, "2")
	u.must(c.Close())
	a.revoke(false)
	u.contains(u.rea(0, "", "servers", "test"), "ready") // the rotated refresh token was stored

	issued := a.revoke(true)
	failure := u.rea(1, "", "servers", "test")
	u.contains(failure, "invalid_grant", "sign in again")
	u.lacks(failure+u.log.String()+u.read("data/audit/current.jsonl")+u.read("data/host.json"), issued...)

	// A token is for the URL that it was got for.
	var heard text
	moved := u.remotePuppet("q", sessionEra, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(&heard, r.Header.Get("Authorization"))
			next.ServeHTTP(w, r)
		})
	})
	u.configure(object{"p": object{"url": moved.URL + "/mcp"}})
	u.rea(0, "", "servers", "test")
	u.lacks(heard.String(), "Bearer")
}
