package serve

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"rea/internal/bridge/wire"
	"rea/internal/host"
	"rea/internal/host/rpc"
	"rea/internal/rpccode"
)

const unsubscribeLimit = 5 * time.Second

// listener is an open subscriptions/listen request.
type listener struct {
	out    sink
	meta   []byte
	filter []byte
	uris   []string
}

// listen serves subscriptions/listen until the client leaves it.
func (c *client) listen(ctx context.Context, session *host.Session, m *wire.Message, out sink) (rpc.Result, error) {
	asked := rpc.Get(m.Params(), "notifications")
	if !rpc.IsObject(asked) {
		return rpc.Result{}, rpc.Errorf(rpccode.InvalidParams, "Invalid params: notifications must be an object")
	}
	l := &listener{out: out, meta: rpc.Object{}.Add(rpc.MetaPrefix+"subscriptionId", m.At(m.ID))}
	agreed := rpc.Object("{}")
	for _, name := range [...]string{"toolsListChanged", "promptsListChanged", "resourcesListChanged"} {
		if rpc.True(asked, name) {
			agreed = agreed.Add(name, []byte("true"))
		}
	}
	var quoted [][]byte
	for uri := range wire.Elements(rpc.Get(asked, "resourceSubscriptions")) {
		// The acknowledgement leaves out what could not be had.
		if _, err := session.Handle(ctx, host.Request{Method: "resources/subscribe", Params: rpc.Object{}.Add("uri", uri)}); err == nil {
			l.uris, quoted = append(l.uris, wire.Text(uri)), append(quoted, uri)
		}
	}
	if l.filter = bytes.Clone(agreed); quoted != nil {
		agreed = agreed.Add("resourceSubscriptions", rpc.Array(quoted...))
	}
	out(rpc.Request(nil, "notifications/subscriptions/acknowledged", rpc.Object{}.Add("notifications", agreed).Add("_meta", l.meta)))
	c.mu.Lock()
	c.listeners[l] = struct{}{}
	c.mu.Unlock()
	<-ctx.Done()
	c.leave(session, l)
	return rpc.Result{JSON: rpc.Object{}.Add("_meta", l.meta)}, nil
}

// leave ends the subscriptions that no other listener has.
func (c *client) leave(session *host.Session, l *listener) {
	unwanted := slices.Clone(l.uris)
	c.mu.Lock()
	delete(c.listeners, l)
	for other := range c.listeners {
		unwanted = slices.DeleteFunc(unwanted, func(uri string) bool { return slices.Contains(other.uris, uri) })
	}
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(c.ctx, unsubscribeLimit)
	defer cancel()
	for _, uri := range unwanted {
		_, _ = session.Handle(ctx, host.Request{Method: "resources/unsubscribe", Params: rpc.Object{}.AddText("uri", uri)}) // no one listens either way
	}
}

// announce gives a notification to the listeners that asked for it, and reports
// whether the client is a stateless one, which has no other way to hear it.
func (c *client) announce(method string, params []byte) (stateless bool) {
	list, changed := strings.CutSuffix(strings.TrimPrefix(method, "notifications/"), "/list_changed")
	var interested []*listener
	c.mu.Lock()
	stateless = c.stateless
	for l := range c.listeners {
		// A server may announce a resource below the one that was subscribed to.
		below := func(uri string) bool { return strings.HasPrefix(rpc.Text(params, "uri"), uri) }
		if changed && rpc.True(l.filter, list+"ListChanged") || method == "notifications/resources/updated" && slices.ContainsFunc(l.uris, below) {
			interested = append(interested, l)
		}
	}
	c.mu.Unlock()
	for _, l := range interested {
		l.out(rpc.Request(nil, method, rpc.With(params, "_meta", l.meta)))
	}
	return stateless
}
