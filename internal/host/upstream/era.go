package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"rea/internal/bridge/wire"
	"rea/internal/host/rpc"
	"rea/internal/version"
	"rea/internal/wait"
)

const (
	// probeAfter is how long a server may leave initialize unanswered before
	// it is also asked in the stateless way.
	probeAfter = 10 * time.Second
	// probeLimit bounds a probe of a server that is known to work without it.
	probeLimit = 2 * time.Second
	// maxRounds bounds a stateless server's questions about one call.
	maxRounds = 32
)

func clientInfo() []byte { return rpc.Object(`{"name":"rea-host"}`).AddText("version", version.Number) }

// shakeHands tries initialize first. A server of both eras then keeps a session,
// and one of the older era never sees a request that might upset it.
func (c *Conn) shakeHands(ctx context.Context) error {
	result, err := c.greet(ctx)
	if err != nil {
		return err
	}
	c.Capabilities, c.Instructions = rpc.Get(result, "capabilities"), rpc.Text(result, "instructions")
	if rpc.Get(result, "supportedVersions") != nil {
		c.Version, c.Info = rpc.StatelessVersion, rpc.Get(result, "_meta", rpc.MetaPrefix+"serverInfo")
		c.stateless.Store(true)
		c.transport.established()
		return c.listen(ctx, nil)
	}
	c.Version, c.Info = rpc.Text(result, "protocolVersion"), rpc.Get(result, "serverInfo")
	if !wire.HasSessions(c.Version) {
		return fmt.Errorf("it speaks protocol version %.40q, which this host does not know", c.Version)
	}
	c.transport.established()
	c.Notify("notifications/initialized", nil)
	return nil
}

// greet returns the result of initialize or of server/discover.
func (c *Conn) greet(ctx context.Context) ([]byte, error) {
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	discovered := make(chan []byte, 1)
	defer time.AfterFunc(probeAfter, func() {
		if result := c.discover(waiting, time.Hour); result != nil {
			discovered <- result
			cancel()
		}
	}).Stop()
	params := rpc.Object{}.AddText("protocolVersion", rpc.SessionVersion).Add("capabilities", c.offers).Add("clientInfo", clientInfo())
	reply, err := c.roundTrip(waiting, Call{Method: "initialize", Params: params}, false)
	remote, overHTTP := c.transport.(*HTTP)
	_, refused := errors.AsType[*rpc.Error](err)
	status, _ := errors.AsType[*StatusError](err)
	var result []byte
	switch {
	case len(discovered) > 0:
		result = <-discovered
	case refused, status != nil && status.mayBeEra():
		result = c.discover(ctx, probeAfter)
	case err == nil && overHTTP && remote.sessionID() == "":
		// Without a session, only the stateless revision lets it ask questions.
		result = c.discover(ctx, probeLimit)
	}
	if result != nil {
		return result, nil
	}
	return reply.JSON, err
}

// discover returns nil unless the server speaks the stateless revision.
func (c *Conn) discover(ctx context.Context, limit time.Duration) []byte {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	reply, _ := c.roundTrip(ctx, Call{Method: "server/discover"}, true) // a failure lists no version
	for offered := range wire.Elements(rpc.Get(reply.JSON, "supportedVersions")) {
		if wire.Text(offered) == rpc.StatelessVersion {
			return reply.JSON
		}
	}
	return nil
}

// Call sends a request and returns its result. When a stateless server answers
// that it needs input, the client is asked, and the request goes on with that.
func (c *Conn) Call(ctx context.Context, call Call) (rpc.Result, error) {
	params := call.Params
	for round := range maxRounds {
		result, err := c.roundTrip(ctx, call, c.Stateless())
		if round > 0 && errors.Is(err, ErrNotSent) {
			return result, errors.New(err.Error()) // an earlier round was sent
		}
		if err != nil || result.Type != "input_required" {
			return result, err
		}
		var answers rpc.Object
		for key, question := range wire.Members(rpc.Get(result.JSON, "inputRequests")) {
			answer, err := c.party(&call).Ask(ctx, rpc.Text(question, "method"), rpc.Get(question, "params"))
			if err != nil {
				return rpc.Result{}, err
			}
			answers = answers.Add(string(key), answer)
		}
		call.Params = rpc.With(params, "inputResponses", answers).Add("requestState", rpc.Get(result.JSON, "requestState"))
	}
	return rpc.Result{}, fmt.Errorf("it asked for input %d times without finishing", maxRounds)
}

// subscriptions are what a stateless server has been asked to announce.
type subscriptions struct {
	mu   sync.Mutex
	uris map[string]bool
	stop context.CancelFunc
}

// Subscribe turns announcements about a resource on or off.
func (c *Conn) Subscribe(ctx context.Context, uri string, on bool) error {
	if c.Stateless() {
		return c.listen(ctx, map[string]bool{uri: on})
	}
	method := "resources/subscribe"
	if !on {
		method = "resources/unsubscribe"
	}
	_, err := c.Call(ctx, Call{Method: method, Params: rpc.Object{}.AddText("uri", uri)})
	return err
}

// listen opens the stream of announcements with these changes, and only then closes the old one.
func (c *Conn) listen(ctx context.Context, changes map[string]bool) error {
	s := &c.subscriptions
	s.mu.Lock()
	defer s.mu.Unlock()
	uris := map[string]bool{}
	maps.Copy(uris, s.uris)
	maps.Copy(uris, changes)
	maps.DeleteFunc(uris, func(_ string, on bool) bool { return !on })
	stream, stop := context.WithCancel(c.ctx)
	if filter := c.filter(uris); filter != nil {
		if err := c.openStream(ctx, stream, filter); err != nil && changes != nil {
			stop()
			return err
		}
	}
	if s.stop != nil {
		s.stop()
	}
	s.uris, s.stop = uris, stop
	return nil
}

func (c *Conn) filter(uris map[string]bool) (filter rpc.Object) {
	for _, list := range [...]string{"tools", "prompts", "resources"} {
		if c.Offers(list, "listChanged") {
			filter = filter.Add(list+"ListChanged", []byte("true"))
		}
	}
	var quoted [][]byte
	for _, uri := range slices.Sorted(maps.Keys(uris)) {
		quoted = append(quoted, rpc.Quote(uri))
	}
	if quoted != nil {
		filter = filter.Add("resourceSubscriptions", rpc.Array(quoted...))
	}
	return filter
}

// openStream returns once the server has acknowledged the stream, which is
// opened again whenever it breaks.
func (c *Conn) openStream(ctx, stream context.Context, filter []byte) error {
	opened := acknowledgement{c.owner, make(chan error, 1)}
	c.background(func() {
		for {
			_, err := c.roundTrip(stream, Call{Method: "subscriptions/listen", Params: rpc.Object{}.Add("notifications", filter), Peer: opened}, true)
			opened.report(err)
			if _, refused := errors.AsType[*rpc.Error](err); refused || !wait.Sleep(stream, time.Second) {
				return
			}
		}
	})
	select {
	case err := <-opened.done:
		return err
	case <-time.After(probeLimit):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// acknowledgement is the peer of a subscriptions/listen request.
type acknowledgement struct {
	rpc.Peer
	done chan error
}

func (a acknowledgement) Notify(method string, params []byte) {
	if method == "notifications/subscriptions/acknowledged" {
		a.report(nil)
	} else {
		a.Peer.Notify(method, params)
	}
}

func (a acknowledgement) report(err error) {
	select {
	case a.done <- err:
	default:
	}
}
