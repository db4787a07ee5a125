package serve

import (
	"bytes"
	"context"
	"sync"

	"rea/internal/bridge/wire"
	"rea/internal/host/rpc"
)

// exchange is the requests of one line or one POST.
type exchange struct {
	client   *client
	requests []admitted
	batch    bool
	// cancelled says, after run, that the client gave up its one request.
	cancelled bool
}

type admitted struct {
	*call
	message *wire.Message
}

// accept takes messages in their order. It returns nil if none expects a reply.
func (c *client) accept(ctx context.Context, messages []wire.Message, batch bool) *exchange {
	x := &exchange{client: c, batch: batch}
	for i := range messages {
		if m := &messages[i]; m.IsRequest() {
			x.requests = append(x.requests, admitted{c.admit(ctx, m), m})
		} else {
			c.hear(m)
		}
	}
	if x.requests == nil {
		return nil
	}
	return x
}

// run writes the reply, or the array of them, and returns the code of a single request's error.
func (x *exchange) run(out sink, reply *bytes.Buffer) (code int) {
	if !x.batch {
		r := x.requests[0]
		defer x.client.dismiss(r.call)
		code = x.client.respond(r.ctx, r.message, out, reply)
		x.cancelled = r.ctx.Err() != nil
		return code
	}
	replies := make([][]byte, len(x.requests))
	var answered sync.WaitGroup
	for i, r := range x.requests {
		answered.Go(func() {
			defer x.client.dismiss(r.call)
			var one bytes.Buffer
			x.client.respond(r.ctx, r.message, out, &one)
			replies[i] = one.Bytes()
		})
	}
	answered.Wait()
	reply.Write(rpc.Array(replies...))
	return 0
}
