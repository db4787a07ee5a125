package surface

import (
	"slices"
	"strings"

	"rea/internal/javascript/flow"
	"rea/internal/javascript/graph"
)

func httpMethod(name string) (string, bool) {
	switch name {
	case "get", "post", "put", "patch", "delete", "head", "options":
		return strings.ToUpper(name), true
	}
	return "", false
}

func (w *Watcher) network(c call) bool {
	switch c.Path {
	case "fetch", "electron.net.fetch", "node-fetch", "cross-fetch", "cross-fetch.fetch", "undici.fetch", "undici.request", "make-fetch-happen", "minipass-fetch":
		method := w.option(c.arg(1), "method")
		if request, ok := c.arg(0).(*flow.Object); ok && method == flow.Undefined {
			if own := w.option(request, "method"); own != nil {
				method = own
			}
		}
		w.request(c, method, c.arg(0))
	case "XMLHttpRequest().open":
		w.request(c, c.arg(0), c.arg(1))
	case "WebSocket", "ws", "ws.WebSocket", "socket.io-client", "socket.io-client.io", "socket.io-client.connect":
		w.request(c, flow.Text("WS"), c.arg(0))
	case "EventSource":
		w.request(c, flow.Undefined, c.arg(0))
	case "navigator.sendBeacon":
		w.request(c, flow.Text("POST"), c.arg(0))
	case "electron.shell.openExternal":
		w.request(c, flow.Text("OPEN"), c.arg(0))
	case "electron.autoUpdater.setFeedURL", "http.request", "https.request", "http.get", "https.get", "electron.net.request":
		w.nodeRequest(c)
	default:
		return w.clientLibrary(c)
	}
	return true
}

func (w *Watcher) request(c call, method, url flow.Value) {
	if u, ok := method.(*flow.Union); ok && u.Open { // a default says nothing of a method that is not known
		method = nil
	}
	for _, alternative := range flow.Alternatives(method) {
		verb, known := flow.Known(alternative)
		if _, absent := alternative.(flow.Nullish); absent {
			verb = "GET"
		} else if !known {
			verb = "*"
		}
		u := c.use(graph.Calls, "URL")
		u.doubtful, u.sends = verb == "*", w.bodyOf(c)
		w.record(u, url, func(n name) *Thing {
			if !plausibleURL(n.Text, len(flow.Alternatives(url)) > 1) {
				return nil
			}
			return w.endpoint(strings.ToUpper(verb), n)
		})
	}
}

// plausibleURL weeds out the scraps that code which puts URLs together under
// many tests seems able to make.
func plausibleURL(text string, oneOfSeveral bool) bool {
	if !oneOfSeveral {
		return true
	}
	_, rest, absolute := strings.Cut(text, "://")
	if absolute {
		return strings.Trim(rest, "/") != ""
	}
	rest = strings.TrimLeft(text, "{}.")
	return strings.HasPrefix(rest, "/") && strings.Trim(rest, "/{}") != ""
}

func (w *Watcher) endpoint(method string, n name) *Thing {
	url := strings.ReplaceAll(n.Text, flow.Root, "")
	return w.partial(w.thing(graph.Endpoint, method+" "+url, "method", method, "url", graph.Shorten(url, 500)), n)
}

// nodeRequest reads (url, options) or (options), as Node's http takes them.
func (w *Watcher) nodeRequest(c call) {
	url, options := c.arg(0), c.arg(1)
	if o, ok := url.(*flow.Object); ok && flow.AsString(o).Text == flow.Hole {
		if url, options = w.option(o, "url"), o; url == flow.Undefined || url == nil {
			url = w.urlOfOptions(c.Module, o)
		}
	}
	method := w.option(options, "method")
	if c.Name == "get" {
		method = flow.Undefined
	}
	w.request(c, method, url)
}

func (w *Watcher) urlOfOptions(module string, o *flow.Object) flow.Value {
	part := func(fallback string, names ...string) *flow.String {
		for _, name := range names {
			if v := w.option(o, name); v != flow.Undefined {
				return flow.AsString(flow.Alternatives(v)[0])
			}
		}
		return flow.Text(fallback)
	}
	if module == "electron" {
		module = "http"
	}
	host, resource := part("localhost", "hostname", "host"), part("/", "path")
	if host.Text == flow.Hole && resource.Text == flow.Hole {
		return nil
	}
	url := flow.Concat(flow.Text(strings.TrimSuffix(part(module, "protocol").Text, ":")+"://"), host)
	if port := part("", "port"); port.Text != "" && !port.Partial {
		url = flow.Concat(url, flow.Text(":"+port.Text))
	}
	return flow.Concat(url, resource)
}

// clientLibrary knows axios and its like, and instances made with a base URL.
func (w *Watcher) clientLibrary(c call) bool {
	if !slices.Contains([]string{"axios", "got", "ky", "superagent", "request"}, c.Module) {
		return false
	}
	instance, url := c.Parent, c.arg(0)
	var method flow.Value
	if verb, ok := httpMethod(c.Name); ok {
		method = flow.Text(verb)
	} else if c.Name == "request" || c.Name == "" || c.Parent == nil {
		options := c.arg(1)
		if o, ok := url.(*flow.Object); ok && flow.AsString(o).Text == flow.Hole {
			url, options = w.option(o, "url"), o
		}
		if method = w.option(options, "method"); c.Name != "request" {
			instance = c.External
		}
	} else {
		return false
	}
	if instance != nil && instance.Parent != nil && instance.Parent.Name != "create" && instance.Parent.Name != "extend" {
		return false // a method of a response
	}
	for _, n := range w.names(url) {
		w.request(c, method, w.withBase(instance, n.String))
	}
	return true
}

func (w *Watcher) withBase(instance *flow.External, url *flow.String) flow.Value {
	if instance == nil || len(instance.Args) == 0 || strings.Contains(url.Text, "://") {
		return url
	}
	for _, option := range [...]string{"baseURL", "prefixUrl"} {
		if v := w.option(instance.Args[0], option); v != flow.Undefined {
			alternatives := flow.Alternatives(v)
			base := flow.AsString(alternatives[max(0, slices.IndexFunc(alternatives, isString))])
			joined := flow.Concat(base, url)
			joined.Text = strings.TrimSuffix(base.Text, "/") + "/" + strings.TrimPrefix(url.Text, "/")
			return joined
		}
	}
	return url
}

func isString(v flow.Value) bool {
	_, ok := v.(*flow.String)
	return ok
}

// Method implements flow.Observer. Libraries inside a bundle have lost their
// names, so their routes, requests and events are told by the shape of a call.
func (w *Watcher) Method(at flow.Site, receiver flow.Value, method string, args []flow.Value) {
	first, ok := args[0].(*flow.String)
	if !ok {
		if options, ok := args[0].(*flow.Object); ok && method == "create" {
			w.guessRequest(at, "*", w.option(options, "baseURL"))
		}
		return
	}
	switch method {
	case "on", "once", "addListener", "addEventListener", "$on", "subscribe":
		w.listen(at, first, flow.Arg(args, 1))
	case "emit", "$emit", "publish", "trigger":
		if !first.Partial {
			w.event(Event{Name: first.Text, At: w.machine.ActorOf(first).Site})
		}
	case "get", "post", "put", "patch", "delete", "head", "options", "all", "use":
		verb, isVerb := httpMethod(method)
		if o, ok := receiver.(*flow.Object); ok && (o.IsArray() || o.IsMap()) {
			return
		}
		if len(args) > 1 && flow.Callable(args[len(args)-1]) && strings.HasPrefix(first.Text, "/") {
			e, _ := receiver.(*flow.External)
			w.route(at, strings.ToUpper(method), first, args[1:], e == nil || e.Module != "express")
		} else if isVerb {
			w.guessRequest(at, verb, first)
		}
	}
}

func (w *Watcher) guessRequest(at flow.Site, verb string, url flow.Value) {
	s, ok := url.(*flow.String)
	if !ok || strings.ContainsAny(s.Text, " \n") {
		return
	}
	rest := strings.TrimPrefix(s.Text, flow.Hole)
	isPath := len(rest) > 2 && rest[0] == '/' && rest[1]|0x20 >= 'a' && rest[1]|0x20 <= 'z' && (verb == "POST" || verb == "PATCH" || !s.Partial || rest == s.Text || strings.Contains(rest, "api"))
	if isPath || strings.HasPrefix(s.Text, "https://") || strings.HasPrefix(s.Text, "http://") {
		u := use{at: at, relation: graph.Calls, method: strings.ToLower(verb), inferred: true}
		w.record(u, s, func(n name) *Thing { return w.endpoint(verb, n) })
	}
}

func (w *Watcher) route(at flow.Site, method string, pattern *flow.String, handlers []flow.Value, inferred bool) {
	n := w.names(pattern)[0]
	t := w.partial(w.thing(graph.Route, method+" "+n.Text, "method", method, "url", graph.Shorten(n.Text, 500)), n)
	if !w.link(Link{From: n.actor, Relation: graph.Contains, To: t, Through: at, Origins: n.Origins(), Inferred: inferred}, n.Partial) {
		return
	}
	for _, handler := range handlers {
		if flow.Callable(handler) {
			w.machine.Schedule(handler, flow.AndUnknown(), t)
		}
	}
}

type eventKey struct {
	name     string
	at       flow.Site
	listener flow.Func
}

func (w *Watcher) listen(at flow.Site, event *flow.String, listener flow.Value) {
	if o, ok := listener.(*flow.Object); ok && !event.Partial {
		if f, ok := o.Func(); ok {
			w.event(Event{Name: event.Text, At: at, Listener: &f})
		}
	}
}

func (w *Watcher) event(e Event) {
	key := eventKey{name: e.Name, at: e.At}
	if e.Listener != nil {
		key.listener = *e.Listener
	}
	if !w.events[key] && len(w.Events) < maxLinks {
		w.events[key] = true
		w.Events = append(w.Events, e)
	}
}
