package serve

import (
	"context"
	"net/netip"

	"rea/internal/bridge/quiet"
	"rea/internal/httpguard"
)

// Listen serves on an address until ctx ends, and then ends every session.
// name is what the address was asked for as.
func (h *Handler) Listen(ctx context.Context, name string, address netip.AddrPort) error {
	listener, err := httpguard.Listen(address)
	if err != nil {
		return err
	}
	log, failed := h.Host.Log(), make(chan error, 1)
	server := httpguard.Serve(quiet.Listener(listener), httpguard.ServerOptions{
		Handler: h, Log: log, MaxConnections: max(httpguard.DefaultMaxConnections, 8*h.MaxSessions), OnError: func(err error) { failed <- err },
	})
	log.Info("listening", "url", httpguard.URL("http", name, httpguard.Bound(listener), Path))
	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	h.Close()
	server.Close(context.Background())
	return err
}
