package host

import (
	"context"
	"strings"
	"time"

	"rea/internal/host/policy"
	"rea/internal/host/rpc"
	"rea/internal/rpccode"
)

// aliasScheme begins the URI of a resource whose own URI an earlier server has.
const aliasScheme = "rea-host://"

// merged is the servers' lists of one kind, as the client gets them.
type merged struct {
	changes uint64
	rules   *policy.Policy
	entries []entry
	owners  map[string]*link // by offered name, or by a resource's own URI
	result  []byte
}

type entry struct {
	link  *link
	item  *item
	entry []byte
}

func (s *Session) list(ctx context.Context, k kind, params []byte) (rpc.Result, error) {
	if rpc.Text(params, "cursor") != "" {
		return rpc.Result{}, rpc.Errorf(rpccode.InvalidParams, "Invalid cursor: the list is one page")
	}
	if k == tools && s.host.options.Compact {
		return rpc.Result{JSON: rpc.Object{}.Add("tools", rpc.Array(compactTools()...))}, nil
	}
	s.await(ctx, k)
	s.listed[k].Store(true) // before the merge, so that no change falls between
	return rpc.Result{JSON: s.merge(k).result}, ctx.Err()
}

func (s *Session) gather(ctx context.Context, k kind) *merged {
	s.await(ctx, k)
	return s.merge(k)
}

// await lets the servers that are being asked answer, for [listWait] at most.
func (s *Session) await(ctx context.Context, k kind) {
	type fetch struct {
		done     <-chan struct{}
		waitEnds time.Time
	}
	links, latest := s.permitted(), time.Now().Add(listWait)
	for range 2 { // a server may announce a change while it is first asked
		var fetches []fetch
		for _, l := range links {
			if done, waitEnds := l.demand(k); done != nil {
				fetches = append(fetches, fetch{done, waitEnds})
			}
		}
		if fetches == nil {
			return
		}
		for _, f := range fetches {
			select {
			case <-f.done:
			case <-ctx.Done():
			case <-time.After(min(time.Until(f.waitEnds), time.Until(latest))):
			}
		}
	}
}

// Settle waits until every server has given its lists or has failed, however long that takes.
func (s *Session) Settle(ctx context.Context) {
	s.Start()
	for _, l := range s.permitted() {
		for k := range kinds {
			if done, _ := l.demand(k); done != nil {
				select {
				case <-done:
				case <-ctx.Done():
				}
			}
		}
	}
}

// changed tells a client that has a list that it is out of date.
func (s *Session) changed(k kind) {
	s.changes.Add(1)
	if s.ctx.Err() == nil && s.listed[k].Load() {
		s.peer.Notify("notifications/"+k.terms().capability+"/list_changed", nil)
	}
}

// merge joins what is known now. It is done again only after a change.
func (s *Session) merge(k kind) *merged {
	changes, rules := s.changes.Load(), s.host.rules.current()
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.merged[k]; m != nil && m.changes == changes && m.rules == rules {
		return m
	}
	m := &merged{changes: changes, rules: rules, owners: map[string]*link{}}
	var texts [][]byte
	for _, l := range s.permitted() {
		for _, it := range l.listing(k).all() {
			e := entry{l, it, it.entry}
			if rule, _ := rules.Judge(l.server.name, it.name); k == tools && rule.Verdict == policy.Deny {
				continue
			}
			if m.owners[it.offered] == nil {
				m.owners[it.offered] = l
			} else if k >= resources {
				e.entry = rpc.With(it.entry, k.terms().key, rpc.Quote(l.alias(it.offered)))
			} else {
				continue
			}
			m.entries, texts = append(m.entries, e), append(texts, e.entry)
		}
	}
	m.result = rpc.Flatten(rpc.Object{}.Add(k.terms().member, rpc.Array(texts...)))
	s.merged[k] = m
	return m
}

func (l *link) alias(uri string) string { return aliasScheme + l.server.name.Offered + "/" + uri }

// route finds the server of a tool or prompt, and the name that is left. The
// longest server name wins, since one may hold a dot.
func (s *Session) route(ctx context.Context, k kind, name string) (found *link, rest string) {
	for _, l := range s.links {
		if l.server.extension != nil {
			continue
		}
		for _, prefix := range [...]string{l.server.name.Offered, l.server.name.Own} {
			after, ok := strings.CutPrefix(name, prefix)
			if !ok {
				continue
			}
			if after, ok = strings.CutPrefix(after, "__"); !ok {
				after, ok = strings.CutPrefix(after, ".")
			}
			if ok && (found == nil || len(after) < len(rest)) {
				found, rest = l, after
			}
		}
	}
	if found != nil {
		return found, rest
	}
	for _, l := range s.links {
		if l.server.extension != nil {
			if list, _ := l.current(ctx, k); list.find(name) != nil { // one that fails has no such name
				return l, name
			}
		}
	}
	return nil, ""
}
