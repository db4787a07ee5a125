// Package httpguard holds what every HTTP listener of rea shares: the Host,
// Origin and token checks, CORS, the bound on request bodies, event streams,
// and a server with limits that shuts down cleanly.
package httpguard

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"rea/internal/rpccode"
)

// Any, as an entry of a [Policy] list, turns that check off.
const Any = "*"

// Policy says who may talk to a listener.
type Policy struct {
	// Hosts are the names allowed in the Host header. Port and case are ignored.
	Hosts []string
	// Origins are allowed exactly: scheme, name and port. When there are none,
	// a page served from any of Hosts is allowed.
	Origins []string
	// Token is the bearer token. When empty, none is asked for.
	Token string
}

// Guard applies a [Policy].
type Guard struct {
	hosts, origins     []string
	anyHost, anyOrigin bool
	token              *[sha256.Size]byte
}

// New returns the guard for a policy.
func New(p Policy) *Guard {
	g := &Guard{anyHost: slices.Contains(p.Hosts, Any), anyOrigin: slices.Contains(p.Origins, Any)}
	for _, host := range p.Hosts {
		g.hosts = append(g.hosts, hostname(host))
	}
	for _, origin := range p.Origins {
		canonical, _ := ParseOrigin(origin)
		g.origins = append(g.origins, canonical)
	}
	if p.Token != "" {
		g.token = new(sha256.Sum256([]byte(p.Token)))
	}
	return g
}

// LoopbackHosts returns the names that always mean this machine.
func LoopbackHosts() []string { return []string{"localhost", "127.0.0.1", "[::1]"} }

// IsLoopback reports whether only this machine can reach an address.
func IsLoopback(ip netip.Addr) bool { return ip.Unmap().IsLoopback() }

// BindPolicy returns the policy for a listener that was asked for the name
// configured and is bound to the address bound. The address alone decides: on
// loopback only this machine's names pass; elsewhere the names that lead to the
// listener are unknown, so the Host and Origin checks are off.
func BindPolicy(configured string, bound netip.Addr) Policy {
	if !IsLoopback(bound) {
		return Policy{Hosts: []string{Any}, Origins: []string{Any}}
	}
	return Policy{Hosts: append(LoopbackHosts(), configured, bound.String())}
}

// Check applies the Host, Origin and token checks, in that order, and sets the
// CORS headers. It returns nil if the request may go on. A CORS preflight, which
// carries no token, gets [Preflight].
func (g *Guard) Check(w http.ResponseWriter, r *http.Request) *Refusal {
	if !g.anyHost && !slices.Contains(g.hosts, hostname(r.Host)) {
		return RPCError(http.StatusForbidden, rpccode.Server, "Forbidden: the Host header is not among the allowed hosts")
	}
	if origins := r.Header["Origin"]; origins != nil {
		if len(origins) != 1 || !g.allowsOrigin(origins[0], r.Host) {
			return RPCError(http.StatusForbidden, rpccode.Server, "Forbidden: the Origin header is not among the allowed origins")
		}
		// With neither check, CORS would hand the listener to every web page.
		if !g.anyOrigin || g.token != nil {
			grantCORS(w.Header(), r)
		}
		if isPreflight(r) {
			return Preflight()
		}
	}
	return g.CheckToken(r)
}

// CheckToken applies the token check alone. Digests are compared, in constant
// time, so that timing tells neither the token's length nor its content.
func (g *Guard) CheckToken(r *http.Request) *Refusal {
	if g.token == nil {
		return nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	digest := sha256.Sum256([]byte(strings.TrimLeft(token, " ")))
	if subtle.ConstantTimeCompare(digest[:], g.token[:]) == 1 && strings.EqualFold(scheme, "Bearer") {
		return nil
	}
	return Unauthorized()
}

func (g *Guard) allowsOrigin(origin, requestHost string) bool {
	if g.anyOrigin {
		return true
	}
	canonical, ok := ParseOrigin(origin)
	if !ok {
		return false
	}
	if len(g.origins) > 0 {
		return slices.Contains(g.origins, canonical)
	}
	_, authority, _ := strings.Cut(canonical, "://")
	name := hostname(authority)
	if g.anyHost {
		return name == hostname(requestHost) || name == "localhost" || name == "127.0.0.1" || name == "::1"
	}
	return slices.Contains(g.hosts, name)
}

// ParseOrigin returns an origin as browsers write it, and whether it is one.
func ParseOrigin(origin string) (string, bool) {
	u, err := url.Parse(strings.ToLower(origin))
	if err != nil || u.Scheme == "" || u.Hostname() == "" || u.User != nil || len(u.Path) > 1 || u.RawQuery != "" || u.Fragment != "" {
		return "", false
	}
	switch u.Scheme {
	case "http":
		u.Host = strings.TrimSuffix(u.Host, ":80")
	case "https":
		u.Host = strings.TrimSuffix(u.Host, ":443")
	}
	return u.Scheme + "://" + u.Host, true
}

// hostname drops the port and brackets, and gives each name one spelling.
func hostname(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	host = strings.ToLower(strings.Trim(host, "[]"))
	if strings.Contains(host, ":") {
		if ip, err := netip.ParseAddr(host); err == nil {
			return ip.Unmap().String()
		}
	}
	return host
}

func isPreflight(r *http.Request) bool {
	return r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""
}

func grantCORS(h http.Header, r *http.Request) {
	h.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	h.Add("Vary", "Origin")
	h.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, Mcp-Protocol-Version, WWW-Authenticate, Retry-After, X-Request-Id")
	if isPreflight(r) {
		h.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
		h.Set("Access-Control-Max-Age", "600")
		// A tool may name headers of its own (Mcp-Param-*), so no list would do.
		h["Access-Control-Allow-Headers"] = r.Header["Access-Control-Request-Headers"]
		h.Add("Vary", "Access-Control-Request-Headers")
	}
}
