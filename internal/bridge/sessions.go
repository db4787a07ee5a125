package bridge

import (
	"errors"
	"net/http"

	"github.com/google/uuid"

	"rea/internal/bridge/cluster"
	"rea/internal/bridge/relay"
	"rea/internal/bridge/wire"
	"rea/internal/httpguard"
	"rea/internal/rpccode"
)

func couldNotStart() *httpguard.Refusal {
	return httpguard.RPCError(http.StatusInternalServerError, rpccode.Server, "Could not start REA")
}

func unavailable(message string) *httpguard.Refusal {
	return httpguard.RPCError(http.StatusServiceUnavailable, rpccode.Server, message)
}

// open returns the slot of that name, and starts its server if it is new.
// The label is what the log calls it.
func (b *bridge) open(v *visit, name, label string, shared bool) (*slot, *httpguard.Refusal) {
	s, fresh, err := b.sessions.take(name)
	switch {
	case errors.Is(err, errFull):
		return nil, unavailable("Too many active sessions; close one or retry later")
	case err != nil:
		return nil, httpguard.ShuttingDown()
	case fresh:
		b.start(v, s, label, shared)
	}
	if <-s.started; s.session == nil {
		return nil, couldNotStart()
	}
	return s, nil
}

func (b *bridge) start(v *visit, s *slot, label string, shared bool) {
	defer close(s.started)
	c := b.config
	log := b.log.With("connection_id", b.newID(), "session_id", label)
	release := func() {
		if b.cluster != nil {
			b.cluster.Release(s.name)
		}
		b.sessions.free(s)
	}
	var err error
	s.session, err = relay.Start(relay.Options{
		Command: append([]string{c.program}, c.args...), Dir: c.workdir, Idle: c.idle, Shared: shared, Log: log,
	})
	if err != nil {
		log.Error("could not start the server", "request_id", v.id, "error", err)
		release()
		return
	}
	log.Info("session started", "request_id", v.id, "pid", s.session.PID())
	b.metrics.sessionsStarted.Add(1)
	if b.cluster != nil {
		b.cluster.Hold(s.name)
	}
	go func() {
		defer release()
		reason, exit := s.session.Wait()
		if reason == relay.Exited || reason == relay.Oversized {
			b.metrics.serverFailures.Add(1)
			status := "exit status 0"
			if exit != nil {
				status = exit.Error()
			}
			log.Error("session ended", "reason", string(reason), "exit", status)
			return
		}
		log.Info("session ended", "reason", string(reason))
	}()
}

// yield ends a workspace that another replica took over while this one was cut off.
func (b *bridge) yield(name string) {
	if session := b.sessions.find(name).running(); session != nil {
		session.End("another replica took it over")
	}
}

func sessionName(id string) string { return "session/" + id }

// initialize opens a session, which lives on only if its server answers with a result.
func (b *bridge) initialize(v *visit) *httpguard.Refusal {
	id := uuid.NewString()
	s, refusal := b.open(v, sessionName(id), id, false)
	if refusal != nil {
		return refusal
	}
	x := s.session.Send(v.Request, false)
	defer x.Close()
	reply, err := awaitReply(v.r.Context(), x)
	if err != nil || reply.Failed {
		s.end("initialize did not complete")
	} else if parsed, _, err := wire.Parse(nil, reply.Data()); err == nil {
		s.version.Store(new(parsed[0].Negotiated()))
		v.w.Header().Set(wire.SessionHeader, id)
	}
	switch {
	case v.r.Context().Err() != nil:
		s.end("initialize did not complete")
	case err != nil || reply.Lost:
		return couldNotStart()
	default:
		_ = v.writeFrame(reply, true, http.StatusOK) // if the client has gone, the session idles out
	}
	return nil
}

// serveSession serves a request that names a session.
func (b *bridge) serveSession(v *visit) *httpguard.Refusal {
	name := sessionName(v.SessionID)
	s := b.sessions.find(name)
	if s == nil && b.cluster != nil && !v.fromPeer && uuid.Validate(v.SessionID) == nil {
		return b.forwardSession(v, name)
	}
	session := s.running()
	if session == nil {
		return httpguard.SessionNotFound()
	}
	if negotiated := s.version.Load(); v.Version != "" && !wire.HasSessions(v.Version) && (negotiated == nil || v.Version != *negotiated) {
		return httpguard.RPCError(http.StatusBadRequest, rpccode.InvalidRequest, "Bad Request: unsupported MCP-Protocol-Version")
	}
	switch v.r.Method {
	case http.MethodPost:
		if errors.Is(b.post(v, s), relay.ErrEnded) {
			return httpguard.SessionNotFound()
		}
	case http.MethodGet:
		if !v.Accept.Events && v.r.Header["Accept"] != nil {
			return httpguard.NotAcceptable("text/event-stream")
		}
		v.listen(session)
	case http.MethodDelete:
		s.end("the client deleted it")
		v.writeStatus(http.StatusOK)
	default:
		return httpguard.MethodNotAllowed("GET, POST, DELETE")
	}
	return nil
}

func (b *bridge) forwardSession(v *visit, name string) *httpguard.Refusal {
	owner, err := b.cluster.Find(name)
	if err != nil {
		return directoryDown()
	}
	if owner == nil {
		return httpguard.SessionNotFound()
	}
	switch err := b.forward(v, owner); {
	case errors.Is(err, cluster.ErrDead), errors.Is(err, cluster.ErrDied):
		return httpguard.SessionNotFound()
	case err != nil:
		return badGateway()
	}
	return nil
}

func (b *bridge) forward(v *visit, owner *cluster.Owner) (err error) {
	b.metrics.forwarded.Add(1)
	if v.status, err = b.cluster.Forward(v.w, v.r, v.Body, owner); err == nil || v.r.Context().Err() != nil {
		return nil
	}
	b.log.Warn("could not forward a request", "request_id", v.id, "error", err)
	return err
}

func directoryDown() *httpguard.Refusal {
	return unavailable("The session directory is unavailable; retry later")
}

func badGateway() *httpguard.Refusal {
	return httpguard.RPCError(http.StatusBadGateway, rpccode.Server, "The replica that owns the session did not answer")
}
