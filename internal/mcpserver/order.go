package mcpserver

import (
	"context"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"rea/internal/catalog/define"
	"rea/internal/tool"
)

// order lets a call see the changes that were asked for before it on one
// connection. The SDK runs each call in a goroutine of its own, so without it
// a question sent right after open_binary or a rename could overtake that.
// Questions still run side by side.
type order struct {
	catalog *define.Catalog

	mu         sync.Mutex
	pending    map[jsonrpc.ID]*turn
	lastChange chan struct{}
}

// turn is one call's place in the order.
type turn struct {
	// awaited means that a tool that concludes waits for it.
	awaited bool
	after   []chan struct{}
	done    chan struct{} // closes once this call and those in after have ended
}

type orderKey struct{}

// concludes reports whether a tool ends or sums up the work on the target, and so waits for it.
func concludes(name string) bool {
	return slices.Contains([]string{"open_binary", "close_binary", "export_evidence_bundle", "get_evidence_bundle"}, name)
}

// arrive gives a call its turn. Calls must arrive in the order they were sent.
func (o *order) arrive(request *jsonrpc.Request) {
	if request.Method != "tools/call" {
		return
	}
	t := o.catalog.Find(tool.Members(jsontext.Value(request.Params)).Text("name"))
	o.mu.Lock()
	defer o.mu.Unlock()
	if t == nil || o.pending[request.ID] != nil { // the SDK refuses both
		return
	}
	next := &turn{awaited: t.Needs != tool.NeedsNothing || concludes(t.Name), done: make(chan struct{})}
	if o.lastChange != nil {
		next.after = append(next.after, o.lastChange)
	}
	if concludes(t.Name) {
		for _, earlier := range o.pending {
			if earlier.awaited {
				next.after = append(next.after, earlier.done)
			}
		}
	}
	if t.Effects.MutatesSession || t.Effects.MutatesAnnotations {
		o.lastChange = next.done
	}
	o.pending[request.ID] = next
}

// leave ends the turn of a call that has its reply.
func (o *order) leave(id jsonrpc.ID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	ended := o.pending[id]
	if ended == nil {
		return
	}
	delete(o.pending, id)
	go func() { // a cancelled call leaves before its turn has come
		for _, earlier := range ended.after {
			<-earlier
		}
		close(ended.done)
	}()
}

// awaitTurn waits for the calls that this one must follow, if its connection keeps an order.
func awaitTurn(ctx context.Context, id jsonrpc.ID) error {
	o, ok := ctx.Value(orderKey{}).(*order)
	if !ok {
		return nil
	}
	o.mu.Lock()
	own := o.pending[id]
	o.mu.Unlock()
	if own == nil {
		return nil
	}
	for _, earlier := range own.after {
		select {
		case <-earlier:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
