package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/bridge/wire"
	"rea/internal/host/rpc"
	"rea/internal/rpccode"
	"rea/internal/tool"
)

// Client says who a session is for.
type Client struct {
	// Name is how the audit log calls it.
	Name string
	// Capabilities is its object of MCP capabilities, or nil.
	Capabilities []byte
	// Peer hears notifications and takes servers' requests. It may be nil.
	Peer rpc.Peer
	// Consent asks a person, if the client cannot elicit. With neither, a call that needs consent is refused.
	Consent func(context.Context, Question) (Answer, error)
	// Scope, if set, makes a call ask first when an argument is a path outside it.
	Scope *Scope
	// BuiltIn, if set, is the built-in server, run in this process and so not confined.
	BuiltIn func() *mcp.Server
	// Uses, if set, picks the only servers that the session has, by the names that they are offered under.
	Uses func(server string, extension bool) bool
}

// Session is one client. It shares no connection with another.
type Session struct {
	host         *Host
	name         string
	capabilities []byte
	peer         rpc.Peer
	consent      func(context.Context, Question) (Answer, error)
	scope        *Scope
	builtIn      func() *mcp.Server
	links        []*link
	waiting      waiting

	ctx     context.Context
	stop    context.CancelFunc
	closing sync.RWMutex
	running sync.WaitGroup

	level   atomic.Pointer[string]
	changes atomic.Uint64      // counts changes to any list
	listed  [kinds]atomic.Bool // the client has a copy that may go stale

	mu     sync.Mutex
	merged [kinds]*merged
	linked map[string]*link // where each resource that a result named came from
}

// Request is a client's request. Its values are JSON, and are not kept.
type Request struct {
	Method string
	// Name is that of the tool or prompt.
	Name                    string
	Params, Arguments, Meta []byte
	// Peer gets what is sent about this request. If nil, the client's own does.
	Peer rpc.Peer
}

// NewSession begins a session, which must be closed.
func (h *Host) NewSession(client Client) *Session {
	const maxClientName = 100
	s := &Session{host: h, name: tool.Shorten(client.Name, maxClientName), consent: client.Consent, scope: client.Scope, builtIn: client.BuiltIn, linked: map[string]*link{}}
	s.waiting.turn = make(chan struct{}, 1)
	s.peer = discreet{cmp.Or[rpc.Peer](client.Peer, nobody{}), &h.vault}
	s.ctx, s.stop = context.WithCancel(h.ctx)
	// Servers are offered only what the host can carry.
	offered := rpc.Object("{}")
	for _, name := range [...]string{"elicitation", "roots", "sampling"} {
		if value := rpc.Get(client.Capabilities, name); rpc.IsObject(value) {
			offered = offered.Add(name, value)
		}
	}
	s.capabilities = offered
	for _, server := range h.servers {
		if !server.entry.Disabled && (client.Uses == nil || client.Uses(server.name.Offered, server.extension != nil)) {
			s.links = append(s.links, &link{session: s, server: server, slot: h.pool.Slot(), log: h.log.With("server", server.name.Own), watching: map[string]bool{}})
		}
	}
	return s
}

// Host returns the host that the session belongs to.
func (s *Session) Host() *Host { return s.host }

// Scope returns the client's scope, or nil if it may name any path.
func (s *Session) Scope() *Scope { return s.scope }

type nobody struct{}

func (nobody) Notify(string, []byte) {}

func (nobody) Ask(_ context.Context, method string, _ []byte) ([]byte, error) {
	return nil, rpc.Errorf(rpccode.NoMethod, "The client does not offer %s", method)
}

// Start begins to fetch the tools, so that the servers start side by side before the client asks.
func (s *Session) Start() {
	for _, l := range s.permitted() {
		l.demand(tools)
	}
}

// permitted returns the links to the servers that policy does not deny whole.
func (s *Session) permitted() []*link {
	rules := s.host.rules.current()
	denied := func(l *link) bool { return rules.DeniesServer(l.server.name) }
	if !slices.ContainsFunc(s.links, denied) {
		return s.links
	}
	return slices.DeleteFunc(slices.Clone(s.links), denied)
}

// spawn runs f in the background, unless the session is closing. Close waits for it.
func (s *Session) spawn(f func()) bool {
	if !s.enter() {
		return false
	}
	started := s.host.spawn(func() {
		defer s.running.Done()
		f()
	})
	if !started {
		s.running.Done()
	}
	return started
}

func (s *Session) enter() bool {
	s.closing.RLock()
	defer s.closing.RUnlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.running.Add(1)
	return true
}

// Close returns when the session's servers have stopped, and its calls are on record.
func (s *Session) Close() {
	s.closing.Lock()
	s.stop()
	s.closing.Unlock()
	drain(&s.running)
}

// Handle answers a request of either era, other than those that begin a session
// or a stream. The result must not be changed. An error is an [*rpc.Error].
func (s *Session) Handle(ctx context.Context, r Request) (result rpc.Result, err error) {
	if !s.enter() {
		return result, rpc.AsError(errSessionEnded)
	}
	defer s.running.Done()
	defer func() {
		if cause := recover(); cause != nil {
			s.host.log.Error("a request failed", "method", r.Method, "error", cause)
			err = rpc.Errorf(rpccode.Internal, "Internal error")
		}
		if err != nil {
			result, err = rpc.Result{}, s.host.vault.cleanError(err)
		}
	}()
	if r.Peer == nil {
		r.Peer = s.peer
	} else {
		r.Peer = discreet{r.Peer, &s.host.vault}
	}
	for k := range kinds {
		if r.Method == k.terms().method {
			return s.list(ctx, k, r.Params)
		}
	}
	s.host.vault.learnStored()
	if result, err = s.dispatch(ctx, &r); err == nil {
		result.JSON, err = s.host.vault.clean(result.JSON)
	}
	return result, err
}

func (s *Session) dispatch(ctx context.Context, r *Request) (rpc.Result, error) {
	empty := rpc.Result{JSON: []byte("{}")}
	switch r.Method {
	case "tools/call":
		if s.host.options.Compact {
			return s.callCompact(ctx, r)
		}
		return s.callTool(ctx, r)
	case "prompts/get":
		return s.getPrompt(ctx, r)
	case "resources/read":
		return s.readResource(ctx, r)
	case "completion/complete":
		return s.complete(ctx, r)
	case "resources/subscribe", "resources/unsubscribe":
		return empty, s.subscribe(ctx, rpc.Text(r.Params, "uri"), r.Method == "resources/subscribe")
	case "logging/setLevel":
		return empty, s.SetLogLevel(ctx, rpc.Text(r.Params, "level"))
	case "ping":
		return empty, nil
	}
	return empty, rpc.Errorf(rpccode.NoMethod, "Method not found: %.100s", r.Method)
}

func (s *Session) logLevel() string {
	if level := s.level.Load(); level != nil {
		return *level
	}
	return ""
}

// SetLogLevel sets the least level of the log messages that the client gets.
func (s *Session) SetLogLevel(ctx context.Context, level string) error {
	if !slices.Contains(LogLevels(), level) {
		return rpc.Errorf(rpccode.InvalidParams, "The log level must be one of %s", strings.Join(LogLevels(), ", "))
	}
	if old := s.level.Swap(&level); old != nil && *old == level {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, listWait)
	defer cancel()
	var told sync.WaitGroup
	for _, l := range s.links {
		if conn := l.live(); conn != nil {
			told.Go(func() { l.setLevel(ctx, conn) })
		}
	}
	told.Wait()
	return nil
}

// RootsChanged passes the client's announcement on.
func (s *Session) RootsChanged() {
	for _, l := range s.links {
		if conn := l.live(); conn != nil && !conn.Stateless() {
			s.spawn(func() { conn.Notify("notifications/roots/list_changed", nil) })
		}
	}
}

// Instructions tells a model what the host is.
func (s *Session) Instructions() string {
	var names []string
	for _, l := range s.permitted() {
		if l.server.extension == nil {
			names = append(names, l.server.name.Offered)
		}
	}
	text := fmt.Sprintf("This host offers the servers %s as one. A tool is named server__tool; where a description names another tool, add that prefix. A call may need the user's consent.", strings.Join(names, ", "))
	if len(s.host.options.Extensions) > 0 {
		text += " Names that begin with rea_ have no prefix."
	}
	if s.host.options.Compact {
		text += " Find tools with search_tools, read one's arguments with describe_tool, and run it with call_tool."
	}
	if slices.Contains(names, "rea") {
		text += " To study a program that has no source, begin with rea__open_binary and rea__binary_overview."
	}
	return text
}

// Tool is a tool as the host offers it.
type Tool struct {
	Name, Server, Description string
	InputSchema               []byte
	// Definition is the tool's whole entry in tools/list.
	Definition []byte
}

// Tools returns the tools that policy does not deny or, of a compact host, the three that lead to them.
func (s *Session) Tools(ctx context.Context) []Tool {
	if !s.host.options.Compact {
		return s.Search(ctx, "")
	}
	var all []Tool
	for _, entry := range compactTools() {
		all = append(all, toolOf("", entry))
	}
	return all
}

// Search returns the tools that match a query, best first, also of a compact host. With no words it returns all, in order.
func (s *Session) Search(ctx context.Context, query string) (found []Tool) {
	entries := s.gather(ctx, tools).entries
	if len(words(query)) > 0 {
		entries = search(entries, query)
	}
	for _, e := range entries {
		found = append(found, toolOf(e.link.server.name.Own, e.entry))
	}
	return found
}

func toolOf(server string, entry []byte) Tool {
	return Tool{rpc.Text(entry, "name"), server, rpc.Text(entry, "description"), rpc.Get(entry, "inputSchema"), entry}
}

// Call calls a tool, through policy. A refusal, or arguments that do not fit the
// schema, come back as a result with IsError set, which a model can act on.
func (s *Session) Call(ctx context.Context, name string, arguments []byte) (rpc.Result, error) {
	if arguments = []byte(strings.TrimSpace(string(arguments))); len(arguments) > 0 && !wire.Valid(arguments) {
		return rpc.TextResult("The arguments are not valid JSON.", true), nil
	}
	return s.Handle(ctx, Request{Method: "tools/call", Name: name, Arguments: arguments, Meta: []byte(`{"progressToken":0}`)})
}
