package surface

import (
	"path"
	"slices"
	"strings"

	"rea/internal/javascript/flow"
	"rea/internal/javascript/graph"
)

// modelled reports whether a module is known by its API. Its own code is
// analysed too, but its callers are not followed into it.
func modelled(specifier string) bool {
	switch specifier {
	case "electron", "axios", "got", "ky", "node-fetch", "cross-fetch", "undici", "superagent", "request", "ws", "socket.io-client",
		"make-fetch-happen", "minipass-fetch", "express", "electron-store", "conf", "keytar", "better-sqlite3",
		"bindings", "node-gyp-build", "cross-spawn", "execa", "graceful-fs", "fs-extra":
		return true
	}
	return false
}

func isNodeModule(specifier string) bool {
	name, _, _ := strings.Cut(specifier, "/")
	return slices.Contains([]string{
		"assert", "async_hooks", "buffer", "child_process", "cluster", "constants", "crypto", "dgram", "dns", "events", "fs", "http",
		"http2", "https", "module", "net", "os", "path", "perf_hooks", "process", "querystring", "readline", "stream",
		"string_decoder", "timers", "tls", "tty", "url", "util", "v8", "vm", "worker_threads", "zlib",
	}, name) && !strings.HasSuffix(specifier, "/")
}

// canonical gives one name to the modules that have one API.
func canonical(specifier string) string {
	switch specifier {
	case "electron/main", "electron/renderer", "electron/common", "electron/utility", "@electron/remote":
		return "electron"
	case "fs/promises", "original-fs", "graceful-fs", "fs-extra":
		return "fs"
	case "path/posix", "path/win32", "path-browserify":
		return "path"
	}
	return specifier
}

// Import implements flow.Observer.
func (w *Watcher) Import(at flow.Site, specifier flow.Value, how string) (int32, flow.Value) {
	n := w.names(specifier)[0]
	l := Link{From: n.actor, Relation: graph.Imports, Method: how, Through: at}
	if how == "bundled" {
		l.To = w.thing(graph.Unknown, "bundled module "+n.Text+", whose chunk is not in the application", "category", "missing module")
		w.link(l, false)
		return -1, nil
	}
	from, name := w.files[at.File].Path, strings.TrimPrefix(n.Text, "node:")
	file := ""
	switch {
	case n.Partial || strings.HasPrefix(name, flow.Root) || strings.HasPrefix(name, "file:"):
		file = w.locate(from, n.String)
	case name == n.Text && !isNodeModule(name) && canonical(name) != "electron":
		file = w.index.Module(from, name, how != "require")
	}
	var v flow.Value
	switch {
	case strings.HasSuffix(file, ".node"), file == "" && strings.HasSuffix(name, ".node") && strings.Count(name, flow.Hole) <= 1:
		return -1, w.addon(l, file, n)
	case file != "":
		l.To = w.thing(File, file)
	case n.Partial || name == "":
		l.To = w.unknown(n.actor.Site, "module")
	case name[0] == '.' || name[0] == '/':
		missing := strings.TrimPrefix(name, flow.Root+"/")
		if strings.HasPrefix(name, ".") {
			missing = path.Join(path.Dir(from), name)
		}
		l.To = w.thing(graph.Unknown, "module "+missing+", which is not in the application", "category", "missing module")
	default:
		l.To = w.thing(graph.External, name)
		v = w.external(canonical(name), canonical(name))
	}
	w.link(l, n.Partial)
	if modelled(name) {
		return -1, w.external(canonical(name), canonical(name))
	}
	if number, ok := w.numbers[file]; ok {
		return number, nil
	}
	return -1, v
}

// Library implements flow.Observer. Bundled, axios has lost its name, but not this property.
func (w *Watcher) Library(property string) *flow.External {
	if property == "isAxiosError" {
		return w.external("axios", "axios")
	}
	return nil
}

// Link implements flow.Observer.
func (w *Watcher) Link(at flow.Site, target flow.Module) {
	w.link(Link{From: flow.Actor{Site: at}, Relation: graph.Imports, Method: "bundled", Module: target, Through: at}, false)
}

// locate finds the file that a path or a URL stands for, or returns "".
func (w *Watcher) locate(from string, s *flow.String) string {
	name := strings.ReplaceAll(s.Text, `\`, "/")
	if i := strings.IndexAny(name, "?#"); i >= 0 {
		name = name[:i]
	}
	name = strings.ReplaceAll(name, "app.asar.unpacked/", "app.asar/")
	if _, inside, ok := strings.Cut(name, flow.Root+"/"); ok && !strings.Contains(inside, flow.Hole) {
		if found := w.index.FileOrFolder(path.Clean(inside)); found != "" {
			return found
		}
		name = inside
	} else if i := strings.LastIndex(name, flow.Hole); s.Partial && i >= 0 {
		// A name counts if it is whole: after a slash, or after a public path.
		if name = name[i+len(flow.Hole):]; path.Ext(name) == "" || path.Ext(name) == name {
			return ""
		}
		if base := path.Base(name); path.Dir(path.Clean("/"+name)) == "/" && (base == "index.js" || base == "package.json") {
			return ""
		}
	} else if scheme, rest, ok := strings.Cut(name, "://"); ok {
		if strings.HasPrefix(scheme, "http") {
			return ""
		}
		_, name, _ = strings.Cut(rest, "/")
	} else {
		for _, dir := range [...]string{w.index.Package(from), path.Dir(from)} {
			if found := path.Join(dir, name); w.index.Has(found) {
				return found
			}
		}
	}
	if _, inside, ok := strings.Cut(name, "app.asar/"); ok {
		name = inside
	}
	return w.index.Suffix(from, name)
}

// loadFile records that code, or a thing, loads a file in some role.
func (w *Watcher) loadFile(at flow.Site, by *Thing, role string, file flow.Value) {
	for _, n := range w.names(file) {
		if strings.HasPrefix(n.Text, "about:") || strings.HasPrefix(n.Text, "data:") {
			continue
		}
		l := Link{From: actorOr(by, n.actor), Relation: graph.Loads, Method: role, Through: at, Origins: n.Origins()}
		found := w.locate(w.files[n.actor.Site.File].Path, n.String)
		switch {
		case found != "":
			l.To, l.Inferred = w.thing(File, found), n.Partial
		case n.Partial:
			l.To = w.unknown(n.actor.Site, role)
		default:
			l.To = w.thing(graph.Unknown, role+" "+strings.TrimPrefix(n.Text, flow.Root+"/")+", which is not in the application", "category", "missing file")
		}
		w.link(l, found == "" && n.Partial)
	}
}

// loader knows the calls that start other code.
func (w *Watcher) loader(c call) (flow.Value, bool) {
	switch c.Path {
	case "Worker", "SharedWorker", "navigator.serviceWorker.register", "worker_threads.Worker", "child_process.fork":
		w.loadFile(c.at, nil, "worker", c.arg(0))
	case "electron.utilityProcess.fork":
		w.loadFile(c.at, nil, "utility", c.arg(0))
	case "importScripts":
		for _, script := range c.args {
			w.loadFile(c.at, nil, "script", script)
		}
	case "child_process.spawn", "child_process.spawnSync", "child_process.exec", "child_process.execSync",
		"child_process.execFile", "child_process.execFileSync", "cross-spawn", "cross-spawn.sync", "execa", "execa.execa":
		w.record(c.use(graph.Calls, "command"), c.arg(0), func(n name) *Thing {
			return w.partial(w.thing(graph.Command, strings.ReplaceAll(n.Text, flow.Root+"/", "")), n)
		})
	case "eval", "Function", "vm.runInThisContext", "vm.runInNewContext", "vm.runInContext", "vm.Script":
		if code, _ := flow.Known(c.arg(0)); code == "require" {
			return w.machine.Global("require"), true
		} else if code != "return this" {
			w.link(Link{From: flow.Actor{Site: c.at}, Relation: graph.Calls, Method: c.Name, To: w.unknown(c.at, "code"), Through: c.at}, false)
		}
		return nil, true
	case "bindings", "node-gyp-build", "node-gyp-build.path":
		return w.packagedAddon(c), true
	case "process.dlopen":
		n := w.names(c.arg(1))[0]
		addon := w.addon(Link{From: n.actor, Method: "dlopen", Through: c.at}, w.locate(w.files[c.at.File].Path, n.String), n)
		w.machine.Set(c.arg(0), "exports", addon)
		return nil, true
	}
	return nil, false
}

// addonMark marks what is reached from a native add-on.
type addonMark struct{ addon *Thing }

// addon records the loading of a native add-on, whose file may be missing.
func (w *Watcher) addon(l Link, file string, n name) flow.Value {
	if l.Relation = graph.Loads; file != "" {
		l.To = w.thing(File, file)
	} else {
		l.To = w.thing(graph.Addon, strings.TrimLeft(strings.TrimPrefix(n.Text, flow.Root), "./"), "present", false)
	}
	w.link(l, file == "" && n.Partial)
	root := w.external("addon:"+l.To.Key, "addon")
	root.Mark = addonMark{l.To}
	return root
}

// packagedAddon finds the add-on that a loader would pick from its caller's package.
func (w *Watcher) packagedAddon(c call) flow.Value {
	dir := w.index.Package(w.files[c.at.File].Path)
	if dir == "" {
		dir = "."
	}
	if _, ok := w.addons[dir]; !ok {
		w.addons[dir] = w.index.Under(dir, ".node")
	}
	n := w.names(c.arg(0))[0]
	if c.Module != "bindings" || n.Partial {
		n.String = flow.Text(path.Base(dir))
	}
	n.String = flow.Text(strings.TrimSuffix(n.Text, ".node") + ".node")
	file := ""
	for _, candidate := range w.addons[dir] {
		if path.Base(candidate) == n.Text || file == "" && c.Module != "bindings" {
			file = candidate
		}
	}
	return w.addon(Link{From: n.actor, Method: c.Module, Through: c.at}, file, n)
}

func (w *Watcher) nativeCall(c call, mark addonMark) {
	_, export, ok := strings.Cut(strings.TrimPrefix(c.Path, "addon:"+mark.addon.Key), ".")
	if export = strings.ReplaceAll(export, "()", ""); !ok {
		export = "default"
	}
	if strings.Contains(export, "<") {
		return
	}
	t := w.thing(graph.NativeExport, mark.addon.Key+"#"+export, "addon", mark.addon.Key, "export", export)
	t.Label = export
	w.link(Link{From: w.machine.ActorOf(c.External), Relation: graph.Calls, To: t, Through: c.at}, false)
	w.link(Link{From: flow.Actor{Site: c.at, Tag: mark.addon}, Relation: graph.Exposes, To: t, Through: c.at}, false)
}
