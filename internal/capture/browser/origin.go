package browser

import (
	"net/url"
	"slices"
	"strings"

	"rea/internal/capture/browser/devtools"
)

// origins is a filter. An empty one allows everything.
type origins []string

func parseOrigins(list []string) (origins, error) {
	var filter origins
	for i, text := range list {
		u, err := url.Parse(text)
		if err != nil || originOf(text) == "" || u.User != nil || u.RawQuery != "" || u.Path != "" && u.Path != "/" || strings.ContainsAny(u.Host, "*,") {
			return nil, devtools.Failf(devtools.BadRequest, "Give each as scheme://host[:port], such as https://example.com, or as file://.",
				"allowed_origins[%d] is not an origin: it must have a scheme, and no path, user or wildcard", i)
		}
		filter = append(filter, originOf(text))
	}
	return filter, nil
}

// originOf returns scheme://host[:port], or "" for a URL such as about:blank
// that has no origin of its own. A WebSocket has the origin of its server.
func originOf(address string) string {
	scheme, rest, ok := strings.Cut(strings.TrimPrefix(address, "blob:"), "://")
	if !ok || scheme == "" || strings.ContainsAny(scheme, ":/") {
		return ""
	}
	if end := strings.IndexAny(rest, `/?#\`); end >= 0 {
		rest = rest[:end]
	}
	host := strings.ToLower(rest[strings.LastIndexByte(rest, '@')+1:])
	switch scheme = strings.ToLower(scheme); scheme {
	case "http", "ws":
		return "http://" + strings.TrimSuffix(host, ":80")
	case "https", "wss":
		return "https://" + strings.TrimSuffix(host, ":443")
	}
	return scheme + "://" + host
}

func hostOf(address string) string {
	u, err := url.Parse(originOf(address))
	if err != nil {
		return ""
	}
	return u.Hostname()
}

func (o origins) allows(address string) bool {
	return len(o) == 0 || slices.Contains(o, originOf(address))
}

// allowsWithin is allows for what an allowed page holds, where about: and data: URLs are the page's own.
func (o origins) allowsWithin(address string) bool {
	return originOf(address) == "" || o.allows(address)
}

// resolverRules is a flag that keeps a browser from reaching other hosts, by
// the ways that cannot be intercepted too: WebSockets, prefetching, its own services.
func (o origins) resolverRules() string {
	rules := "--host-resolver-rules=MAP * ~NOTFOUND"
	for _, origin := range o {
		if host := hostOf(origin); host != "" {
			rules += ", EXCLUDE " + host
		}
	}
	return rules
}

// hasHost reports whether a cookie's domain covers an allowed origin.
func (o origins) hasHost(domain string) bool {
	return len(o) == 0 || slices.ContainsFunc(o, func(origin string) bool { return inDomain(hostOf(origin), domain) })
}

func inDomain(host, domain string) bool {
	return strings.HasSuffix("."+host, "."+strings.Trim(domain, ".[]"))
}
