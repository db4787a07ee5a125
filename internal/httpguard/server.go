package httpguard

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// DefaultMaxConnections is the bound on open connections unless a setting moves it.
	DefaultMaxConnections = 128

	headerTimeout  = 30 * time.Second
	maxHeaderBytes = 64 << 10
	idleConnection = 2 * time.Minute // longer than load balancers keep theirs
	shutdownGrace  = 2 * time.Second
)

// CheckHost reports why a name or address could not stand in a URL.
func CheckHost(host string) error {
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		if ip.Zone() != "" {
			return fmt.Errorf("%q is a scoped IPv6 address, which a URL cannot name", host)
		}
		return nil
	}
	if host == "" || strings.Trim(strings.ToLower(host), "abcdefghijklmnopqrstuvwxyz0123456789.-_") != "" {
		return fmt.Errorf("%q is not a host name or an IP address", host)
	}
	return nil
}

// URL returns the address to announce: the name that was asked for, unless it is
// a wildcard, which no client can dial.
func URL(scheme, host string, bound netip.AddrPort, path string) string {
	switch ip := bound.Addr(); {
	case ip.IsUnspecified() && ip.Is4():
		host = "127.0.0.1"
	case ip.IsUnspecified():
		host = "::1"
	}
	return scheme + "://" + net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(int(bound.Port()))) + path
}

// Resolve returns the address that [Listen] should bind for a host and port, so
// that a caller can judge it first. IPv4 is preferred.
func Resolve(ctx context.Context, host string, port int) (netip.AddrPort, error) {
	if port < 0 || port > 65535 {
		return netip.AddrPort{}, fmt.Errorf("port %d is not between 0 and 65535", port)
	}
	if err := CheckHost(host); err != nil {
		return netip.AddrPort{}, err
	}
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return netip.AddrPortFrom(ip.Unmap(), uint16(port)), nil
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return netip.AddrPort{}, err
	}
	chosen := ips[0]
	for _, ip := range ips {
		if ip.Unmap().Is4() {
			chosen = ip.Unmap()
			break
		}
	}
	return netip.AddrPortFrom(chosen, uint16(port)), nil
}

// Listen binds exactly the address given: 0.0.0.0 does not bring IPv6 with it.
func Listen(address netip.AddrPort) (*net.TCPListener, error) {
	network := "tcp"
	if address.Addr().Is4() {
		network = "tcp4"
	}
	return net.ListenTCP(network, net.TCPAddrFromAddrPort(address))
}

// Bound returns the address that a listener got.
func Bound(l *net.TCPListener) netip.AddrPort {
	address := l.Addr().(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}

// ServerOptions configure [Serve].
type ServerOptions struct {
	Handler        http.Handler
	Log            *slog.Logger
	MaxConnections int         // further connections are closed at once; 0 means the default
	TLS            *tls.Config // nil for plain HTTP
	OnError        func(error) // called if the listener fails; may be nil
}

// Server is a running HTTP/1.1 server. It keeps connections alive, and serves
// each one's requests strictly in turn, pipelined or not. Only the headers of a
// request have a time limit: an analysis may take minutes.
type Server struct {
	http        http.Server
	connections atomic.Int64
	stopped     chan struct{}
}

// Serve starts serving on l, which it then owns.
func Serve(l net.Listener, o ServerOptions) *Server {
	if o.MaxConnections == 0 {
		o.MaxConnections = DefaultMaxConnections
	}
	s := &Server{stopped: make(chan struct{})}
	s.http = http.Server{
		Handler:           o.Handler,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleConnection,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(o.Log.Handler(), slog.LevelWarn),
		ConnState: func(conn net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				if s.connections.Add(1) > int64(o.MaxConnections) {
					conn.Close()
					o.Log.Warn("connection refused: too many are open", "limit", o.MaxConnections)
				}
			case http.StateClosed, http.StateHijacked:
				s.connections.Add(-1)
			}
		},
	}
	if o.TLS != nil {
		l = tls.NewListener(l, o.TLS)
	}
	go func() {
		err := s.http.Serve(l)
		close(s.stopped)
		if !errors.Is(err, http.ErrServerClosed) && o.OnError != nil {
			o.OnError(err)
		}
	}()
	return s
}

// Connections returns how many connections are open.
func (s *Server) Connections() int64 { return s.connections.Load() }

// Close releases the port, gives responses under way a moment to finish, and
// then cuts their connections. It may be called again.
func (s *Server) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, shutdownGrace)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		s.http.Close()
	}
	<-s.stopped
}
