package devtools

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/chromedp/chromedp/remote"
)

const (
	dialTimeout     = 10 * time.Second
	maxVersionBytes = 64 << 10
	endpointRemedy  = "Start the browser with --remote-debugging-port=9222 and its own --user-data-dir, and give http://127.0.0.1:9222."
)

// parseEndpoint returns the loopback addresses that an endpoint means, and the
// path of its WebSocket if it names one. No name is ever resolved.
func parseEndpoint(endpoint string) (addresses []string, socket string, err error) {
	if !strings.Contains(endpoint, "://") {
		endpoint = "http://" + endpoint
	}
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "ws" || u.User != nil || u.RawQuery != "" {
		return nil, "", Failf(BadRequest, endpointRemedy, "cdp_endpoint must be an http or ws URL with no user, password or query")
	}
	hosts := []string{"127.0.0.1", "::1"}
	if address, err := netip.ParseAddr(u.Hostname()); err == nil && address.IsLoopback() && address.Zone() == "" {
		hosts = []string{address.String()}
	} else if !strings.EqualFold(u.Hostname(), "localhost") {
		return nil, "", Failf(BadRequest, "Use 127.0.0.1, [::1] or localhost. Reach another machine's browser through a forwarded port.",
			"cdp_endpoint must be on loopback, and %.80q is not", u.Hostname())
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); err != nil || port == 0 {
		return nil, "", Failf(BadRequest, endpointRemedy, "cdp_endpoint needs a port from 1 to 65535")
	}
	for _, host := range hosts {
		addresses = append(addresses, net.JoinHostPort(host, u.Port()))
	}
	if strings.HasPrefix(u.Path, "/devtools/browser") {
		socket = u.EscapedPath()
	}
	return addresses, socket, nil
}

// Dial connects to a browser that listens on loopback.
func Dial(ctx context.Context, endpoint string) (*Conn, error) {
	addresses, socket, err := parseEndpoint(endpoint)
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	var first error
	for _, address := range addresses {
		conn, err := dial(limited, address, socket)
		if err == nil {
			return conn, nil
		} else if first == nil {
			first = err
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, Failf(Unreachable, endpointRemedy, "no browser answers at %s: %.200v", addresses[0], first)
}

func dial(ctx context.Context, address, socket string) (_ *Conn, err error) {
	if socket == "" {
		if socket, err = socketPath(ctx, address); err != nil {
			return nil, err
		}
	}
	transport, err := remote.DialContext(ctx, "ws://"+address+socket)
	if err != nil {
		return nil, err
	}
	return newConn(transport), nil
}

// socketPath asks the browser for its WebSocket. Only the path of the answer is
// used, and neither a redirect nor a proxy is followed, so nothing leads off loopback.
func socketPath(ctx context.Context, address string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/json/version", nil)
	if err != nil {
		return "", err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var version struct {
		Socket string `json:"webSocketDebuggerUrl"`
	}
	if body, err := io.ReadAll(io.LimitReader(response.Body, maxVersionBytes)); err == nil && Decode(body, &version) == nil {
		if u, err := url.Parse(version.Socket); err == nil && strings.HasPrefix(u.Path, "/") {
			return u.EscapedPath(), nil
		}
	}
	return "", fmt.Errorf("the server there is not a DevTools endpoint (/json/version gave status %d and no WebSocket)", response.StatusCode)
}
