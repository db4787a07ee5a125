package host

import (
	"bytes"
	"context"
	"strings"

	"rea/internal/bridge/wire"
	"rea/internal/host/audit"
	"rea/internal/host/policy"
	"rea/internal/host/rpc"
	"rea/internal/host/upstream"
	"rea/internal/rpccode"
)

// maxLinked bounds the resources that a session remembers from results.
const maxLinked = 10000

// locate finds a resource's server, and the URI by which that server knows it.
func (s *Session) locate(ctx context.Context, uri string) (*link, string, error) {
	if rest, ok := strings.CutPrefix(uri, aliasScheme); ok {
		prefix, own, _ := strings.Cut(rest, "/")
		for _, l := range s.permitted() {
			if l.server.name.Offered == prefix {
				return l, own, nil
			}
		}
	}
	if strings.HasPrefix(uri, "rea://") { // an extension's needs no other server to start
		for _, l := range s.permitted() {
			if l.server.extension != nil {
				_, _ = l.current(ctx, resources) // one that fails has none
				_, _ = l.current(ctx, templates)
			}
		}
	}
	for _, wait := range [...]bool{false, true} {
		if wait {
			s.await(ctx, resources)
			s.await(ctx, templates)
		}
		if l := s.owner(uri, wait); l != nil {
			return l, uri, nil
		}
	}
	return nil, "", &rpc.Error{Code: rpccode.NoResource, Message: "Resource not found: no server lists it, or a template for it", Data: rpc.Object{}.AddText("uri", uri)}
}

// owner looks in what is known. With guess, a template that begins as the URI does is enough.
func (s *Session) owner(uri string, guess bool) *link {
	if l := s.merge(resources).owners[uri]; l != nil {
		return l
	}
	s.mu.Lock()
	found, longest := s.linked[uri], 0
	s.mu.Unlock()
	if found != nil && !s.host.rules.current().DeniesServer(found.server.name) {
		return found
	}
	found = nil
	for _, e := range s.merge(templates).entries {
		lead, _, _ := strings.Cut(e.item.offered, "{")
		if score := len(lead) + 1; strings.HasPrefix(uri, lead) {
			if fitsTemplate(e.item.offered, uri) {
				score += 1 << 20
			} else if !guess {
				continue
			}
			if score > longest {
				found, longest = e.link, score
			}
		}
	}
	return found
}

// fitsTemplate reports whether a URI has a template's literal parts, in order.
func fitsTemplate(template, uri string) bool {
	for template != "" {
		literal, rest, _ := strings.Cut(template, "{")
		_, after, found := strings.Cut(uri, literal)
		if !found {
			return false
		}
		_, template, _ = strings.Cut(rest, "}")
		uri = after
	}
	return true
}

// offeredURI returns the URI by which the client knows a server's resource.
func (s *Session) offeredURI(l *link, uri string) string {
	if owner := s.owner(uri, false); owner != nil && owner != l {
		return l.alias(uri)
	}
	return uri
}

// noteLinks remembers the resources that a result names, which need be in no list.
func (s *Session) noteLinks(l *link, result []byte) {
	if !bytes.Contains(result, []byte(`uri"`)) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for content := range wire.Elements(rpc.Get(result, "content")) {
		if uri := rpc.Text(content, "uri") + rpc.Text(content, "resource", "uri"); uri != "" && s.linked[uri] == nil {
			if len(s.linked) >= maxLinked {
				clear(s.linked)
			}
			s.linked[uri] = l
		}
	}
}

// forward sends a request that policy does not ask about.
func (l *link) forward(ctx context.Context, r *Request, call upstream.Call) (rpc.Result, error) {
	l.slot.Use()
	defer l.slot.Release()
	conn, err := l.connect(ctx)
	if err != nil {
		return rpc.Result{}, l.unavailable(err)
	}
	if r.Method == "completion/complete" && !conn.Offers("completions") {
		return rpc.Result{JSON: []byte(`{"completion":{"values":[]}}`)}, nil
	}
	return l.call(ctx, conn, r, call, false)
}

// read forwards the reading of a resource or a prompt, and records it.
func (s *Session) read(ctx context.Context, l *link, r *Request, name string, own *item, given any, call upstream.Call) (rpc.Result, error) {
	record := audit.Record{Method: r.Method, Server: l.server.name.Own, Name: name, Reason: "reading needs no consent"}
	if r.Method == "prompts/get" {
		record.Arguments = s.summary(given)
	}
	if l.reachesSecrets(given) {
		s.refuse(record, reasonSecrets)
		return rpc.Result{}, rpc.Errorf(rpccode.InvalidParams, "Refused: %s", reasonSecrets)
	}
	if l.server.guards(own.name.Own) {
		allowed, reason := s.decide(ctx, l, own, r)
		if record.Reason = reason; !allowed {
			s.refuse(record, reason)
			return rpc.Result{}, rpc.Errorf(rpccode.InvalidParams, "%s was not read: %s", name, reason)
		}
	}
	return s.audited(ctx, record, func() (rpc.Result, error) { return l.forward(ctx, r, call) })
}

func (s *Session) readResource(ctx context.Context, r *Request) (rpc.Result, error) {
	uri := rpc.Text(r.Params, "uri")
	l, own, err := s.locate(ctx, uri)
	if err != nil {
		s.refuse(audit.Record{Method: r.Method, Name: uri}, "no such resource")
		return rpc.Result{}, err
	}
	it := &item{name: policy.Name{Own: own, Offered: own}, offered: own, entry: rpc.Object{}.AddText("description", "Read this resource.")}
	if listed := l.listing(resources).find(own); listed != nil {
		it.entry = listed.entry
	}
	it.digest = func() string { return "resource" }
	return s.read(ctx, l, r, uri, it, own, upstream.Call{Params: rpc.Object{}.AddText("uri", own)})
}

func (s *Session) findPrompt(ctx context.Context, name string) (*link, *item, error) {
	if l, rest := s.route(ctx, prompts, name); l != nil && !s.host.rules.current().DeniesServer(l.server.name) {
		list, err := l.current(ctx, prompts)
		if err != nil {
			return nil, nil, l.unavailable(err)
		} else if it := list.find(rest); it != nil {
			return l, it, nil
		}
	}
	return nil, nil, rpc.Errorf(rpccode.InvalidParams, "Unknown prompt %.100q; prompts/list has the names", name)
}

func (s *Session) getPrompt(ctx context.Context, r *Request) (rpc.Result, error) {
	l, it, err := s.findPrompt(ctx, r.Name)
	var given any
	if err == nil {
		if given, err = checkArguments(nil, r.Arguments); err != nil {
			err = rpc.Errorf(rpccode.InvalidParams, "Invalid arguments: %v", err)
		}
	}
	if err != nil {
		s.refuse(audit.Record{Method: r.Method, Name: r.Name}, err.Error())
		return rpc.Result{}, err
	}
	return s.read(ctx, l, r, it.offered, it, given, upstream.Call{Params: rpc.Object{}.AddText("name", it.name.Own), Arguments: r.Arguments})
}

func (s *Session) complete(ctx context.Context, r *Request) (rpc.Result, error) {
	ref := rpc.Get(r.Params, "ref")
	var l *link
	if rpc.Text(ref, "type") == "ref/prompt" {
		owner, it, err := s.findPrompt(ctx, rpc.Text(ref, "name"))
		if err != nil {
			return rpc.Result{}, err
		}
		l, ref = owner, rpc.With(ref, "name", rpc.Quote(it.name.Own))
	} else {
		owner, own, err := s.locate(ctx, rpc.Text(ref, "uri"))
		if err != nil {
			return rpc.Result{}, err
		}
		l, ref = owner, rpc.With(ref, "uri", rpc.Quote(own))
	}
	params := rpc.Object{}.Add("ref", ref).Add("argument", rpc.Get(r.Params, "argument")).Add("context", rpc.Get(r.Params, "context"))
	return l.forward(ctx, r, upstream.Call{Params: params})
}

// subscribe turns a subscription on or off. It outlives a restart of the server.
func (s *Session) subscribe(ctx context.Context, uri string, on bool) error {
	l, own, err := s.locate(ctx, uri)
	if err != nil {
		return err
	}
	l.slot.Use()
	defer l.slot.Release()
	if !on {
		l.mu.Lock()
		delete(l.watching, own)
		l.mu.Unlock()
		if conn := l.live(); conn != nil {
			return conn.Subscribe(ctx, own, false)
		}
		return nil
	}
	conn, err := l.connect(ctx)
	if err != nil {
		return l.unavailable(err)
	} else if !conn.Offers("resources", "subscribe") {
		return rpc.Errorf(rpccode.InvalidParams, "The server %s takes no subscriptions", l.server.name.Own)
	} else if err := conn.Subscribe(ctx, own, true); err != nil {
		return err
	}
	l.slot.HoldState()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watching[own], l.used = true, true
	return nil
}
