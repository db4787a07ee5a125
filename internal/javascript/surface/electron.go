package surface

import (
	"fmt"
	"strings"

	"rea/internal/javascript/flow"
	"rea/internal/javascript/graph"
)

func (w *Watcher) electron(c call) (flow.Value, bool) {
	switch receiver := c.receiver(); {
	case receiver == "ipcRenderer":
		return w.ipc(c, "renderer")
	case receiver == "ipcMain", receiver == "ipc":
		return w.ipc(c, "main")
	case c.Name == "send", c.Name == "reply", c.Name == "postMessage" && receiver == "webContents":
		w.send(c, graph.Sends, c.arg(0))
	case c.Name == "sendToFrame":
		w.send(c, graph.Sends, c.arg(1))
	case c.Name == "exposeInMainWorld":
		w.expose(c, c.arg(0), c.arg(1))
	case c.Name == "exposeInIsolatedWorld":
		w.expose(c, c.arg(1), c.arg(2))
	case c.Name == "BrowserWindow", c.Name == "BrowserView", c.Name == "WebContentsView":
		return w.window(c), true
	case c.Name == "loadFile", c.Name == "loadURL":
		w.loadPage(c)
	case c.Name == "setPreloads":
		if list, ok := c.arg(0).(*flow.Object); ok {
			for _, preload := range list.Elements() {
				w.loadFile(c.at, nil, "preload", preload)
			}
		}
	case c.Name == "registerPreloadScript":
		w.loadFile(c.at, nil, "preload", w.option(c.arg(0), "filePath"))
	case c.Path == "electron.app.getPath":
		return &flow.String{Text: "{" + strings.Trim(flow.AsString(c.arg(0)).Text, "{}") + "}"}, true
	case receiver == "protocol" && flow.Callable(c.arg(1)), c.Name == "setAsDefaultProtocolClient":
		w.route(c.at, "protocol", flow.Concat(flow.AsString(c.arg(0)), flow.Text("://")), c.args[min(1, len(c.args)):], false)
	default:
		return nil, false
	}
	return nil, true
}

func (w *Watcher) ipc(c call, process string) (flow.Value, bool) {
	switch c.Name {
	case "invoke":
		w.send(c, graph.Invokes, c.arg(0))
	case "send", "sendSync", "postMessage", "sendToHost":
		w.send(c, graph.Sends, c.arg(0))
	case "sendTo":
		w.send(c, graph.Sends, c.arg(1))
	case "on", "once", "addListener", "handle", "handleOnce":
		w.handle(c, process)
		return c.Parent, true
	case "removeListener", "off":
	default:
		return nil, false
	}
	return nil, true
}

func (w *Watcher) send(c call, relation string, channel flow.Value) {
	u := c.use(relation, "IPC channel")
	u.sends = w.fieldsOf(c.args[min(1, len(c.args)):]...)
	if u.method = c.receiver() + "." + c.Name; c.receiver() != "ipcRenderer" {
		u.method = "webContents." + c.Name
	}
	w.record(u, channel, named(w, graph.Channel))
}

func (w *Watcher) handle(c call, process string) {
	inferred := c.Mark == guessed{}
	event := w.external("electron.<event>", "electron").Member("event")
	for _, n := range w.names(c.arg(0)) {
		channel, key := w.unknown(n.actor.Site, "IPC channel"), "(unknown)"
		if !n.unknown() {
			channel, key = named(w, graph.Channel)(n), n.Text
		}
		handler := w.thingAt(n.actor.Site, graph.Handler, process+" "+c.Name+" "+key, "process", process, "method", c.Name, "channel", key)
		w.link(Link{From: n.actor, Relation: graph.Contains, To: handler, Through: c.at, Inferred: inferred}, n.Partial)
		w.link(Link{From: flow.Actor{Site: n.actor.Site, Tag: handler}, Relation: graph.Handles, To: channel, Through: c.at, Origins: n.Origins(), Inferred: inferred}, n.Partial)
		w.machine.Schedule(c.arg(1), flow.AndUnknown(event), handler)
	}
}

// expose records an API, and gives pages the same functions through proxies.
func (w *Watcher) expose(c call, key, api flow.Value) {
	for _, n := range w.names(key) {
		if n.unknown() {
			w.link(Link{From: n.actor, Relation: graph.Exposes, To: w.unknown(n.actor.Site, "contextBridge key"), Through: c.at}, true)
			continue
		}
		budget := maxAPIMembers
		w.machine.SetGlobal(n.Text, w.exposeMember(n.actor, n.Text, api, &budget))
	}
}

const (
	maxAPIMembers = 5000
	maxAPIDepth   = 5
)

func (w *Watcher) exposeMember(from flow.Actor, name string, v flow.Value, budget *int) flow.Value {
	*budget--
	t := w.thing(graph.API, name)
	kind := flow.TypeOf(v)
	if kind == "" {
		kind = "unknown"
	}
	if e, ok := v.(*flow.External); ok {
		t.Properties = t.Properties.With("forwards", e.Path)
	}
	w.link(Link{From: from, Relation: graph.Exposes, To: t, Through: from.Site}, false)
	own := flow.Actor{Site: from.Site, Tag: t}
	if flow.Callable(v) {
		t.Properties = t.Properties.With("type", "function")
		w.machine.Schedule(v, flow.AndUnknown(), t)
		return w.machine.Proxy(v, t, func(caller flow.Actor) {
			w.link(Link{From: caller, Relation: graph.Calls, To: t, Through: caller.Site}, false)
		})
	}
	t.Properties = t.Properties.With("type", kind)
	o, ok := v.(*flow.Object)
	if !ok || o.IsArray() {
		return v
	}
	keys := o.Keys()
	values := make([]flow.Value, len(keys))
	complete := !o.IsOpen()
	for i, key := range keys {
		values[i] = w.machine.Get(o, key)
		if *budget <= 0 || strings.Count(name, ".") >= maxAPIDepth {
			complete = false
		} else if key != "__esModule" {
			values[i] = w.exposeMember(w.placed(own, values[i]), name+"."+key, values[i], budget)
		}
	}
	if !complete {
		t.Properties = t.Properties.With("partly_unknown", true)
	}
	return w.machine.NewObject(keys, values)
}

// placed moves an actor to where a function is written, if it is in the same file.
func (w *Watcher) placed(a flow.Actor, v flow.Value) flow.Actor {
	if o, ok := v.(*flow.Object); ok {
		if f, ok := o.Func(); ok && f.File == a.Site.File {
			a.Site.Node = w.files[f.File].Tree.Funcs[f.Index].Node
		}
	}
	return a
}

// SecuritySettings are the web preferences that decide what a page may do.
func SecuritySettings() []string {
	return []string{
		"contextIsolation", "nodeIntegration", "sandbox", "webSecurity", "allowRunningInsecureContent", "webviewTag",
		"nodeIntegrationInWorker", "nodeIntegrationInSubFrames", "enableRemoteModule", "experimentalFeatures", "devTools",
	}
}

func (w *Watcher) window(c call) flow.Value {
	const alwaysShown = 4 // of SecuritySettings
	preferences := w.option(c.arg(0), "webPreferences")
	actor := w.machine.ActorOf(c.arg(0))
	w.machine.Reached(nil)
	properties, doubtful := []any{"class", c.Name}, false
	for i, setting := range SecuritySettings() {
		var value any = "unknown"
		switch v := w.option(preferences, setting).(type) {
		case flow.Bool:
			value = bool(v)
		case flow.Nullish:
			if value = "default"; i >= alwaysShown {
				continue
			}
		default:
			doubtful = true
		}
		properties = append(properties, setting, value)
	}
	title, known := flow.Known(w.option(c.arg(0), "title"))
	if !known || title == "" {
		title = c.Name
	}
	preload := w.option(preferences, "preload")
	// One site makes several windows when a wrapper passes it different settings.
	t := w.thingAt(actor.Site, graph.Window, title+fmt.Sprint(properties, flow.AsString(preload).Text), properties...)
	t.Key, t.Label = graph.Shorten(title, 200), graph.Shorten(title, 200)
	w.link(Link{From: actor, Relation: graph.Contains, To: t, Through: c.at}, doubtful)
	if preload != flow.Undefined {
		w.loadFile(c.at, t, "preload", preload)
	}
	result := c.Result(c.args)
	result.Mark = t
	return result
}

func (w *Watcher) loadPage(c call) {
	window, _ := c.Mark.(*Thing)
	for _, n := range w.names(c.arg(0)) {
		if !strings.HasPrefix(n.Text, "http") {
			w.loadFile(c.at, window, "page", n.String)
			continue
		}
		w.link(Link{From: actorOr(window, n.actor), Relation: graph.Loads, Method: "page", To: w.endpoint("GET", n), Through: c.at, Origins: n.Origins()}, n.Partial)
	}
}

func actorOr(t *Thing, actor flow.Actor) flow.Actor {
	if t != nil {
		actor.Tag = t
	}
	return actor
}
