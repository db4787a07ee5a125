package bridge

import (
	"context"
	"errors"
	"net/http"
	"time"

	"rea/internal/bridge/cluster"
	"rea/internal/bridge/relay"
	"rea/internal/bridge/wire"
	"rea/internal/httpguard"
	"rea/internal/rpccode"
)

const (
	maxWorkspaceName = 256
	// discoverLimit bounds a client's probe of a server that ignores unknown methods.
	discoverLimit = 10 * time.Second
	// maxAttempts bounds the search for a workspace whose server or owner keeps ending.
	maxAttempts = 3
)

// serveStateless serves a request without a session from its workspace's server.
func (b *bridge) serveStateless(v *visit) *httpguard.Refusal {
	if refusal := v.CheckStateless(v.r.Header); refusal != nil {
		return refusal
	}
	workspace := v.r.Header.Get(cluster.WorkspaceHeader)
	if len(workspace) > maxWorkspaceName {
		return httpguard.RPCError(http.StatusBadRequest, rpccode.InvalidRequest, "Bad Request: Rea-Workspace is longer than 256 bytes")
	}
	if v.Messages[0].Is("notifications/cancelled") {
		// Its ID may be anyone's. A stateless caller cancels by hanging up.
		v.writeStatus(http.StatusAccepted)
		return nil
	}
	for range maxAttempts {
		if refusal, again := b.tryWorkspace(v, "workspace/"+workspace); !again {
			return refusal
		}
	}
	return couldNotStart()
}

// tryWorkspace asks to be called again only if the request has reached no server.
func (b *bridge) tryWorkspace(v *visit, name string) (_ *httpguard.Refusal, again bool) {
	claimed := b.cluster != nil && b.sessions.find(name) == nil
	if claimed {
		owner, err := b.cluster.Claim(name)
		if err != nil {
			return directoryDown(), false
		}
		if owner != nil {
			return b.forwardStateless(v, name, owner)
		}
	}
	s, refusal := b.open(v, name, name, true)
	if refusal != nil {
		if claimed && b.sessions.find(name) == nil {
			b.cluster.Release(name)
		}
		return refusal, false
	}
	var err error
	if v.Calls("server/discover") && !s.proven.Load() {
		refusal, err = v.probe(s)
	} else {
		err = b.post(v, s)
	}
	if again = errors.Is(err, relay.ErrEnded); again {
		<-s.freed
	}
	return refusal, again
}

func (b *bridge) forwardStateless(v *visit, name string, owner *cluster.Owner) (_ *httpguard.Refusal, again bool) {
	if v.fromPeer {
		return unavailable("The workspace has just moved; retry"), false
	}
	err := b.forward(v, owner)
	if errors.Is(err, cluster.ErrDead) || errors.Is(err, cluster.ErrDied) {
		b.cluster.Evict(name, owner)
	}
	if err != nil {
		return badGateway(), errors.Is(err, cluster.ErrDead)
	}
	return nil, false
}

// probe relays the server/discover with which a client learns a server's era.
// A server of the older era is stopped before the client hears so, because the
// initialize that follows needs a fresh process, and perhaps this very slot.
func (v *visit) probe(s *slot) (*httpguard.Refusal, error) {
	ctx, cancel := context.WithTimeout(v.r.Context(), discoverLimit)
	defer cancel()
	x := s.session.Send(v.Request, false)
	defer x.Close()
	reply, err := awaitReply(ctx, x)
	if errors.Is(err, relay.ErrEnded) {
		return nil, err
	}
	if err == nil && !reply.Failed {
		s.proven.Store(true)
	} else if s.session.Alone(x) && !s.proven.Load() {
		s.end("it did not answer server/discover with a result")
	}
	switch {
	case v.r.Context().Err() != nil:
	case err != nil:
		return httpguard.RPCError(http.StatusNotFound, rpccode.NoMethod, "Method not found: the server ignores server/discover"), nil
	case reply.Lost:
		return couldNotStart(), nil
	default:
		_ = v.writeFrame(reply, true, wire.StatelessStatus(reply.Code)) // the client has gone
	}
	return nil, nil
}
