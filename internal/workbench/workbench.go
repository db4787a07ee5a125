// Package workbench serves the page of `rea ui`, the API that it calls, and
// /mcp, all on one analysis session.
package workbench

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/catalog"
	"rea/internal/catalog/define"
	"rea/internal/commandroom"
	"rea/internal/host"
	"rea/internal/mcpserver"
	"rea/internal/session"
	"rea/streamhttp"
)

// Options configure a workbench.
type Options struct {
	// Port is bound on 127.0.0.1. The default is any free one.
	Port int
	// MCP configures /mcp.
	MCP mcpserver.Config
	// Host runs every tool that is not of the catalog. The caller closes it, after the workbench.
	Host *host.Host
	// OnError is called if the listener fails.
	OnError func(error)
}

// door says through which way a change came.
type door string

const (
	byPage    door = "page"
	byMCP     door = "mcp"
	byAgent   door = "agent"
	byOutside door = "outside" // another process wrote to the database
)

// Workbench is a running server.
type Workbench struct {
	options  Options
	token    string
	listener *streamhttp.Listener
	session  *session.Session
	catalog  *define.Catalog // as the page calls it
	hosted   *host.Session   // the page as a client of the host

	events   events
	consents consents
	mirror   mirror
	chat     chat
	room     room

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start returns once requests are being served. A failure to bind is a [*streamhttp.ListenError].
func Start(ctx context.Context, o Options) (_ *Workbench, err error) {
	b := &Workbench{options: o, token: strings.ToLower(rand.Text() + rand.Text()), session: session.New()}
	b.ctx, b.stop = context.WithCancel(context.Background())
	b.consents.events, b.mirror.origins = &b.events, map[string]origin{}
	b.room.Room = commandroom.New(o.Host.Store())
	b.catalog = b.watched(catalog.All(), byPage)
	b.hosted = o.Host.NewSession(host.Client{Name: "workbench", Consent: b.consents.asker(byPage), BuiltIn: b.mcpServer(o.MCP, byPage)})
	b.listener, err = streamhttp.Serve(ctx, streamhttp.Options{
		Port: o.Port, Token: b.token, Routes: b.routes(), Wrap: front, OnError: o.OnError,
		NewServer: func(context.Context) (*mcp.Server, error) { return b.mcpServer(o.MCP, byMCP)(), nil },
	})
	if err != nil {
		b.stop()
		b.hosted.Close()
		return nil, err
	}
	b.running.Go(b.followOthers)
	b.running.Go(b.receive)
	return b, nil
}

// mcpServer returns a maker of MCP servers on the shared session.
func (b *Workbench) mcpServer(config mcpserver.Config, by door) func() *mcp.Server {
	config.Catalog = b.watched(config.Catalog, by)
	return func() *mcp.Server {
		server := mcpserver.NewFor(config, b.session).MCP()
		server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
				if method == "tools/call" {
					b.awaitOpen(ctx)
				}
				return next(ctx, method, request)
			}
		})
		return server
	}
}

// URL returns the page's address, with the token.
func (b *Workbench) URL() string {
	return strings.TrimSuffix(b.listener.URL(), streamhttp.Path) + "/?token=" + b.token
}

// MCPURL returns the address of /mcp, with the token.
func (b *Workbench) MCPURL() string { return b.listener.URL() + "?token=" + b.token }

// Close cancels what is running, releases the port and closes the target.
func (b *Workbench) Close(ctx context.Context) error {
	b.stop()
	err := b.listener.Close(ctx)
	b.hosted.Close()
	closed := make(chan error, 1)
	go func() {
		b.running.Wait()
		b.chat.disconnect()
		closed <- b.session.Close()
	}()
	select {
	case failure := <-closed:
		return errors.Join(err, failure)
	case <-ctx.Done():
		return errors.Join(err, ctx.Err())
	}
}
