package host

import (
	"context"
	"slices"
	"sync"

	"rea/internal/host/rpc"
)

// asker returns the way to ask through a peer, or nil.
func (s *Session) asker(peer rpc.Peer) func(context.Context, Question) (Answer, error) {
	elicitation := rpc.Get(s.capabilities, "elicitation")
	if elicitation == nil || rpc.Get(elicitation, "url") != nil && rpc.Get(elicitation, "form") == nil {
		return s.consent
	}
	return func(ctx context.Context, q Question) (Answer, error) {
		meaning := "Allow this tool with any arguments, until its definition changes."
		if q.Reason != "" {
			meaning = "Allow this path for the rest of this run."
		}
		form := `{"requestedSchema":{"type":"object","properties":{"remember":{"type":"boolean","default":false,` +
			`"title":"Do not ask again","description":"` + meaning + `"}}}}`
		result, err := peer.Ask(ctx, "elicitation/create", rpc.Object(form).AddText("message", q.String()))
		allow := rpc.Text(result, "action") == "accept"
		return Answer{Allow: allow, Remember: allow && rpc.True(result, "content", "remember")}, err
	}
}

// Asker returns the way to ask the session's person, or nil. It is for an
// extension that does work in sessions of its own, and puts one question at a time.
func (s *Session) Asker() func(context.Context, Question) (Answer, error) {
	if s.asker(s.peer) == nil {
		return nil
	}
	return func(ctx context.Context, q Question) (Answer, error) {
		select {
		case s.waiting.turn <- struct{}{}:
			defer func() { <-s.waiting.turn }()
			return s.asker(s.waiting.latest(s.peer))(ctx, q)
		case <-ctx.Done():
			return Answer{}, context.Cause(ctx)
		}
	}
}

// waiting has the peers of the running calls to extensions. A stateless client can be asked only through one of those.
type waiting struct {
	turn  chan struct{}
	mu    sync.Mutex
	peers []*rpc.Peer
}

func (w *waiting) add(peer rpc.Peer) (remove func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.peers = append(w.peers, &peer)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.peers = slices.DeleteFunc(w.peers, func(other *rpc.Peer) bool { return other == &peer })
	}
}

func (w *waiting) latest(otherwise rpc.Peer) rpc.Peer {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.peers) == 0 {
		return otherwise
	}
	return *w.peers[len(w.peers)-1]
}
