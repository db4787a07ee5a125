package upstream

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

const maxRedirects = 5

// CheckURL refuses a URL that credentials should not be sent to. The error does
// not repeat the URL, which may hold one.
func CheckURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("its URL is not of the form https://host/path")
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // a name is not loopback, save one
	if u.Scheme == "http" && !ip.Unmap().IsLoopback() && !strings.EqualFold(u.Hostname(), "localhost") {
		return fmt.Errorf("%s is not on loopback, so its URL must begin with https://", u.Hostname())
	}
	return nil
}

// NewClient returns an HTTP client that speaks plain HTTP on loopback only, and
// follows no redirect to another origin.
func NewClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16
	return &http.Client{Transport: secureOnly{transport}, CheckRedirect: checkRedirect}
}

type secureOnly struct{ *http.Transport }

func (s secureOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := CheckURL(r.URL.String()); err != nil {
		return nil, err
	}
	return s.Transport.RoundTrip(r)
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	switch first := via[0]; {
	case next.URL.Scheme != first.URL.Scheme || !strings.EqualFold(next.URL.Host, first.URL.Host):
		return fmt.Errorf("it redirects to %s://%s, where no credential is sent; if you trust that address, configure it as the URL", next.URL.Scheme, next.URL.Host)
	case next.Method != first.Method:
		return fmt.Errorf("it redirects to %.200s in a way that loses the request; configure that as the URL", next.URL.Path)
	case len(via) > maxRedirects:
		return errors.New("it redirects in a circle")
	}
	return nil
}
