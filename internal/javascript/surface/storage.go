package surface

import (
	"strings"

	"rea/internal/javascript/flow"
	"rea/internal/javascript/graph"
)

func (w *Watcher) store(at flow.Site, store, operation string, key flow.Value) {
	u := use{at: at, relation: graph.PersistsTo, method: operation, what: "storage key"}
	w.record(u, key, func(n name) *Thing {
		return w.partial(w.thing(graph.Storage, store+":"+n.Text, "store", store, "name", graph.Shorten(n.Text, 500)), n)
	})
}

func isWebStorage(e *flow.External) bool {
	return e.Path == "localStorage" || e.Path == "sessionStorage"
}

func (w *Watcher) storage(c call) bool {
	store, key := c.Module, c.arg(0)
	switch {
	case c.Parent != nil && isWebStorage(c.Parent) && strings.HasSuffix(c.Name, "Item"):
		store = c.Parent.Path
	case c.Path == "indexedDB.open", c.Path == "indexedDB.deleteDatabase", c.Path == "caches.open":
		store = c.Parent.Path
	case (store == "electron-store" || store == "conf") && c.Parent != nil && c.Parent.Name == "" && isAccess(c.Name),
		strings.HasPrefix(c.Path, "chrome.storage.") && isAccess(c.Name):
		if store == "" {
			store = c.Parent.Path
		}
		w.storeKeys(c, store)
		return true
	case store == "keytar" && strings.Contains(c.Name, "Password"), c.Path == "better-sqlite3":
	case store == "fs" && (strings.Contains(c.Name, "File") || strings.Contains(c.Name, "Stream") || strings.Contains(c.Name, "Json")):
		// Only a file under one of Electron's folders, as in {userData}/settings.json.
		if s, ok := key.(*flow.String); !ok || !inAppFolder(s.Text) {
			return true
		}
		store = "file"
	default:
		return false
	}
	w.store(c.at, store, c.Name, key)
	return true
}

func inAppFolder(name string) bool {
	return strings.HasPrefix(name, "{") && !strings.HasPrefix(name, flow.Hole)
}

func isAccess(method string) bool {
	return method == "get" || method == "set" || method == "has" || method == "delete" || method == "remove" || method == "onDidChange"
}

// storeKeys takes a key, a list of keys, or an object of them.
func (w *Watcher) storeKeys(c call, store string) {
	o, ok := c.arg(0).(*flow.Object)
	if !ok {
		w.store(c.at, store, c.Name, c.arg(0))
		return
	}
	for _, key := range o.Elements() {
		w.store(c.at, store, c.Name, key)
	}
	for _, key := range o.Keys() {
		w.store(c.at, store, c.Name, flow.Text(key))
	}
}

// Read implements flow.Observer.
func (w *Watcher) Read(at flow.Site, from *flow.External, key flow.Value) {
	w.access(at, from, "read", key)
}

func (w *Watcher) access(at flow.Site, object *flow.External, operation string, key flow.Value) {
	switch name, _ := flow.Known(key); {
	case name == "hasOwnProperty", name == "__esModule":
	case object.Path == "process.env", object.Path == "import.meta.env":
		w.record(use{at: at, relation: graph.Reads, method: operation, what: "environment variable"}, key, named(w, graph.Environment))
	case isWebStorage(object) && !strings.HasSuffix(name, "Item") && name != "clear" && name != "key" && name != "length":
		w.store(at, object.Path, operation, key)
	}
}

// Write implements flow.Observer.
func (w *Watcher) Write(at flow.Site, to *flow.External, property string, v flow.Value) {
	switch {
	case to.Path == "document" && property == "cookie":
		if s := flow.AsString(v); strings.Contains(s.Text, "=") {
			cookie := flow.Concat(s, flow.Text(""))
			cookie.Text, _, _ = strings.Cut(s.Text, "=")
			cookie.Partial = strings.Contains(cookie.Text, flow.Hole)
			w.store(at, "cookie", "write", cookie)
		}
	case !w.writeElement(at, to, property, v):
		w.access(at, to, "write", flow.Text(property))
	}
}
