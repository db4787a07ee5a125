package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"rea/internal/bridge/wire"
	"rea/internal/host/rpc"
	"rea/internal/host/upstream"
	"rea/internal/rpccode"
)

const (
	// listWait is how long a list waits for a server. It leaves the host time to answer within 5 seconds.
	listWait = 4500 * time.Millisecond
	// refetchAfter spaces out the fetches of a server that keeps announcing changes.
	refetchAfter = 200 * time.Millisecond
	maxPages     = 1000
	maxListBytes = 64 << 20
	// maxSharedLists bounds the sets of capabilities for which a server's lists are kept.
	maxSharedLists = 16
)

// kind is one of the four lists.
type kind int

const (
	tools kind = iota
	prompts
	resources
	templates
	kinds
)

// terms are the protocol's words for a kind of list.
type terms struct{ method, member, key, capability string }

func (k kind) terms() terms {
	return [kinds]terms{
		{"tools/list", "tools", "name", "tools"},
		{"prompts/list", "prompts", "name", "prompts"},
		{"resources/list", "resources", "uri", "resources"},
		{"resources/templates/list", "resourceTemplates", "uriTemplate", "resources"},
	}[k]
}

// listing is one server's list. It does not change once it is made.
type listing struct {
	items        []*item
	byName       map[string]*item // by own name and by offered name
	instructions string
	fetched      time.Time
}

func (l *listing) all() []*item {
	if l == nil {
		return nil
	}
	return l.items
}

func (l *listing) find(name string) *item {
	if l == nil {
		return nil
	}
	return l.byName[name]
}

// cache is a link's copy of one list.
type cache struct {
	listing  *listing
	stale    bool
	fetching chan struct{} // nil unless a fetch is under way
	waitEnds time.Time     // after which a list no longer waits for that fetch
	err      error         // of the last fetch
}

func (l *link) fresh(k kind) bool {
	c := &l.lists[k]
	return c.listing != nil && !c.stale && time.Since(c.listing.fetched) < l.session.host.options.Config.CacheFor
}

// listing returns what is known, however old.
func (l *link) listing(k kind) *listing {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lists[k].listing
}

// demand sees that a list is fresh or being fetched. It returns what to wait on, or nil, and until when.
func (l *link) demand(k kind) (<-chan struct{}, time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := &l.lists[k]
	if l.fresh(k) || l.conn == nil && l.failure != nil { // a server that is down joins when it is back
		return nil, time.Time{}
	}
	if l.conn == nil && l.dialing == nil && c.listing == nil {
		if c.listing = l.server.sharedList(l.session, k); l.fresh(k) {
			l.session.changes.Add(1)
			return nil, time.Time{}
		}
	}
	l.refresh(k)
	return c.fetching, c.waitEnds
}

// current returns a list as the live connection has it, for a call to be checked against.
func (l *link) current(ctx context.Context, k kind) (*listing, error) {
	const maxFetches = 3
	for fetches := 0; ; fetches++ {
		l.mu.Lock()
		c := &l.lists[k]
		if c.fetching == nil && l.fresh(k) || fetches == maxFetches {
			defer l.mu.Unlock()
			if len(c.listing.all()) == 0 {
				return nil, c.err
			}
			return c.listing, nil
		}
		l.refresh(k)
		fetching := c.fetching
		l.mu.Unlock()
		select {
		case <-fetching:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// invalidate follows a server's announcement of a change.
func (l *link) invalidate(k kind) {
	l.server.share(l.session, k, nil)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lists[k].stale = true; l.conn != nil {
		l.refresh(k)
	}
}

// refresh begins a fetch, unless one is under way.
func (l *link) refresh(k kind) {
	c := &l.lists[k]
	if c.fetching != nil {
		return
	}
	done := make(chan struct{})
	c.fetching, c.waitEnds = done, time.Now().Add(listWait)
	l.slot.Use()
	if !l.session.spawn(func() { l.fetch(k, done) }) {
		l.slot.Release()
		close(done)
	}
}

func (l *link) fetch(k kind, done chan struct{}) {
	defer l.slot.Release()
	c, s := &l.lists[k], l.session
	conn, err := l.connect(s.ctx)
	if err == nil {
		l.mu.Lock()
		c.stale = false
		l.mu.Unlock()
		var list *listing
		if list, err = l.read(conn, k); conn.Err() == nil {
			l.keep(k, list, err)
		}
	}
	l.mu.Lock()
	c.fetching, c.err = nil, err
	again := c.stale && l.conn != nil
	l.mu.Unlock()
	close(done)
	if !again {
		return
	}
	select {
	case <-s.ctx.Done():
	case <-time.After(refetchAfter):
		l.mu.Lock()
		defer l.mu.Unlock()
		if c.stale && l.conn != nil {
			l.refresh(k)
		}
	}
}

// keep stores a fetched list. After a failure the old one stays, and is soon asked for again.
func (l *link) keep(k kind, list *listing, err error) {
	h := l.session.host
	if err != nil {
		l.log.Warn("a list could not be read", "method", k.terms().method, "error", err)
		l.server.note(func(health *Health) { health.Error = h.Redact(k.terms().method + ": " + err.Error()) })
		list = new(listing)
		if old := l.listing(k); old != nil {
			*list = *old
		}
		list.fetched = time.Now().Add(listWait - h.options.Config.CacheFor)
	}
	l.mu.Lock()
	pristine := !l.used && !l.lists[k].stale && err == nil
	l.mu.Unlock()
	if pristine {
		l.server.share(l.session, k, list)
	}
	l.server.note(func(h *Health) { *[kinds]*int{&h.Tools, &h.Prompts, &h.Resources, &h.Templates}[k] = len(list.items) })
	l.store(k, list)
}

// store replaces a list, and tells the client if it differs.
func (l *link) store(k kind, list *listing) {
	l.mu.Lock()
	old := l.lists[k].listing
	l.lists[k].listing = list
	l.mu.Unlock()
	if !slices.EqualFunc(old.all(), list.all(), func(a, b *item) bool { return bytes.Equal(a.definition, b.definition) }) {
		l.session.changed(k)
	}
}

// read fetches every page of a list.
func (l *link) read(conn *upstream.Conn, k kind) (*listing, error) {
	list, t := &listing{byName: map[string]*item{}, instructions: conn.Instructions, fetched: time.Now()}, k.terms()
	if !conn.Offers(t.capability) {
		return list, nil
	}
	limit := l.session.host.options.Config.StartLimit
	ctx, cancel := context.WithTimeoutCause(l.session.ctx, limit, fmt.Errorf("no answer within %v", limit))
	defer cancel()
	var cursor []byte
	for page, size := 0, 0; page < maxPages && size < maxListBytes; page++ {
		result, err := conn.Call(ctx, upstream.Call{Method: t.method, Params: rpc.Object{}.Add("cursor", cursor)})
		if e, ok := errors.AsType[*rpc.Error](err); ok && e.Code == rpccode.NoMethod {
			return list, nil
		} else if err != nil {
			return nil, err
		}
		size += len(result.JSON)
		for definition := range wire.Elements(rpc.Get(result.JSON, t.member)) {
			l.add(list, k, definition)
		}
		next := rpc.Get(result.JSON, "nextCursor")
		if wire.Text(next) == "" || bytes.Equal(next, cursor) {
			return list, nil
		}
		cursor = next
	}
	return nil, fmt.Errorf("it has over %d pages or %d MiB", maxPages, maxListBytes>>20)
}

// sharedList returns a list that a client with the same capabilities was given, or nil.
func (s *server) sharedList(session *Session, k kind) *listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	if lists := s.lists[string(session.capabilities)]; lists != nil {
		return lists[k]
	}
	return nil
}

// share keeps a list for other sessions, unless it may depend on who this client is.
func (s *server) share(session *Session, k kind, list *listing) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := string(session.capabilities)
	if s.extension != nil || s.builtIn() && session.builtIn != nil || k >= resources && rpc.Get(session.capabilities, "roots") != nil {
		return
	}
	if s.lists[key] == nil {
		if len(s.lists) >= maxSharedLists {
			clear(s.lists)
		}
		s.lists[key] = new([kinds]*listing)
	}
	s.lists[key][k] = list
}
