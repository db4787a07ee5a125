package javascript_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rea/internal/javascript/graph"
)

const (
	electron       = `const {ipcRenderer: ipc, ipcMain, BrowserWindow, app, contextBridge} = require("electron");`
	unknownChannel = "IPC channel computed at run time"
)

func TestIdioms(t *testing.T) {
	for _, c := range []struct{ name, code, want string }{
		{"shadowed name", `function f(ipc) { ipc.send("no") } function g(fetch) { fetch("/no") } ipc.send("yes")`, "yes"},
		{"alias and bind", `const {invoke: i} = ipc, b = ipc.send.bind(ipc, "b"); i("a"); b(); ipc["se" + "nd"].call(ipc, "c"); ipc.send.apply(ipc, ["d"])`, "a b c d"},
		{"either branch", `export function f(x) { ipc.send(x ? "a" : "b"); let c = "c"; if (x) c = "d"; ipc.send(c) }`, "a b c d"},
		{"dynamic", `export function f(x) { ipc.send(x); ipc.send("row:" + x) }`, unknownChannel + " row:{}"},
		{"wrapper with callers", `export function w(c) { ipc.send(c) } export function f() { w("a") } export function g() { w("b") }`, "a b"},
		{"state set later", `let token; export const login = t => { token = t }; function w(c) { if (!token) return; ipc.send(c) } w("a"); w("b")`, "a b"},
		{"loops", `["a", "b"].forEach(c => ipc.on(c, () => {})); const l = ["c", "d"]; for (let i = 0; i < l.length; i++) ipc.send(l[i]); for (const k in {e: 1, f: 2}) ipc.send(k)`, "a b c d e f"},
		{"closures in a loop", `const api = {}; for (const c of ["a", "b"]) api[c] = () => ipc.invoke("x:" + c); module.exports = api`, "x:a x:b"},
		{"map", `const m = new Map([["a", f]]); m.set("b", f); function f() {} for (const [c, h] of m) ipcMain.handle(c, h)`, "a b"},
		{"class fields and super", `class A { static P = "p:"; #i = ipc; call(c) { this.#i.invoke(A.P + c) } } class B extends A { save = () => this.call("save"); load() { super.call("load") } }`, "p:load p:save"},
		{"injected", `class S { constructor(i, n) { this.i = i; this.n = n } get() { this.i.invoke(this.n + ":get") } } new S(ipc, "a").get(); new S(ipc, "b").get()`, "a:get b:get"},
		{"prototype", `function S(n) { this.n = n } S.prototype.go = function () { ipc.send(this.n) }; module.exports = new S("a")`, "a"},
		{"promise", `const w = c => new Promise(ok => { ipc.once(c + ":done", ok); ipc.send(c) }); export async function f() { await w("a"); await w("b") }`, "a a:done b b:done"},
		{"minified enum", `var E = (e => (e.A = "a", e))(E || {}); ipc.send(E.A)`, "a"},
		{"babel interop", `function d(e) { return e && e.__esModule ? e : {default: e} } var e = d(require("electron")); (0, e.default.ipcRenderer.send)("a")`, "a"},
		{"rollup namespace", `function n(e) { var n = Object.create(null); Object.keys(e).forEach(function (k) { var d = Object.getOwnPropertyDescriptor(e, k); Object.defineProperty(n, k, d.get ? d : {get: () => e[k]}) }); return Object.freeze(n) } n(require("electron")).shell.openExternal("https://a.example")`, "OPEN https://a.example"},
		{"babel async", `function s(g, r, j, n, t, k, a) { try { var i = g[k](a), v = i.value } catch (e) { return j(e) } i.done ? r(v) : Promise.resolve(v).then(n, t) }
			function A(f) { return function () { var t = this, a = arguments; return new Promise(function (r, j) { var g = f.apply(t, a); function n(v) { s(g, r, j, n, e, "next", v) } function e(v) { s(g, r, j, n, e, "throw", v) } n(void 0) }) } }
			function w(x) { return _w.apply(this, arguments) } function _w() { return (_w = A(function* (c) { yield ipc.invoke(c) })).apply(this, arguments) } w("a"); w("b"); w("c")`, "a b c"},
		{"babel class", `function P(t, l) { for (var i = 0; i < l.length; i++) Object.defineProperty(t, l[i].key, l[i]) } function C(c, p) { return p && P(c.prototype, p), c }
			var S = C(function () { this.p = "p:" }, [{key: "call", value: function (c) { ipc.send(this.p + c) }}, {key: "go", value: function () { this.call("go") }}]); new S()`, "p:go"},
		{"reply", `ipcMain.on("a", e => { e.reply("b"); e.sender.send("c") }); BrowserWindow.getAllWindows().forEach(w => w.webContents.send("d"))`, "a b c d"},
		{"dead code", `function f() { return; } if (f()) ipc.send("a"); try { f() } catch { ipc.send("b") } switch (1) { case 2: ipc.send("c") }`, "a b c"},
		{"requests", `const x = new XMLHttpRequest; x.open("post", "/a"); fetch(new URL("b", "https://h.example/v/")); require("https").request({hostname: "h.example", path: "/c", method: "PUT"})`, "GET https://h.example/v/b POST /a PUT https://h.example/c"},
		{"unknown method", `export const f = o => fetch("/a", {...{method: "GET"}, ...o}), g = m => fetch("/b", {method: m || "GET"})`, "* /a * /b"},
		{"default argument", `const r = (p, body, method = "POST") => fetch(p, {method, body}); export const f = x => r("/a", x), g = x => r("/b", ...x)`, "* /b POST /a"},
		{"axios", `const c = require("axios").create({baseURL: "https://h.example/"}); export const f = id => c.delete(` + "`/u/${id}`" + `).then(r => r.headers.get("x"))`, "DELETE https://h.example/u/{}"},
		{"bundled axios", `function make() { const f = c => c; f.create = make; return f } const a = make(); a.isAxiosError = e => e; a.default = a; a.create({baseURL: "https://h.example"}).get("/a"); a({url: "/b", method: "put"})`, "GET https://h.example/a PUT /b"},
		{"default base", `const base = process.env.API || "https://h.example"; fetch(base + "/a")`, "API GET https://h.example/a GET {}/a"},
		{"routes", `const s = require("express")(); s.get("/a/:id", (q, r) => r.end()); export const r = [{path: "/home", component: X}]`, "GET /a/:id page /home"},
		{"storage", `const {A, B} = process.env; sessionStorage.k = 1; new (require("electron-store"))().get("s"); require("fs").readFileSync(require("path").join(app.getPath("userData"), "c.json"))`, "A B electron-store:s file:{userData}/c.json sessionStorage:k"},
		{"jsx", `export const B = () => <button onClick={() => ipc.send("a")}>Export</button>`, "Export a"},
	} {
		t.Run(c.name, func(t *testing.T) {
			result, app := analyze(t, files{"a.js": electron + c.code})
			got := strings.Join(labels(app, graph.Channel, graph.Endpoint, graph.Route, graph.Storage, graph.Environment, graph.Control, graph.Unknown), " ")
			if got != c.want || len(result.Problems) > 0 {
				t.Errorf("found %q, want %q; problems: %v", got, c.want, result.Problems)
			}
		})
	}
}

func TestHundredsOfChannelsThroughWrappers(t *testing.T) {
	var names, table, calls []string
	for i := range 600 {
		names = append(names, fmt.Sprintf("c:%03d", i))
		table = append(table, fmt.Sprintf("C%d: %q", i, names[i]))
		calls = append(calls, fmt.Sprintf("export const f%d = async a => (await service.call(C.C%d, a)).data", i, i))
	}
	_, app := analyze(t, files{
		"channels.ts": "export const C = {" + strings.Join(table, ",") + "} as const",
		"index.js":    `export * from "./channels.js"`,
		"main.js":     `import {ipcMain} from "electron"; import {C} from "./index.js"; Object.values(C).forEach(c => ipcMain.handle(c, () => 1))`,
		"renderer.js": `import {ipcRenderer} from "electron"; import {C} from "./index.js"
			async function send(c, ...a) { try { return await ipcRenderer.invoke(c, ...a) } catch (e) { console.error(c, e); throw e } }
			const service = {call(c, a) { return send(c, {a}) }};` + strings.Join(calls, "\n"),
	})
	if diff := cmp.Diff(names, labels(app, graph.Channel, graph.Unknown)); diff != "" {
		t.Error(diff)
	}
	relations := map[string]int{}
	for _, e := range app.Edges {
		relations[e.Relation]++
	}
	if relations[graph.Invokes] != 600 || relations[graph.Handles] != 600 {
		t.Errorf("relations: %v", relations)
	}
}

func TestGenericBridgeIsFollowedFromThePage(t *testing.T) {
	_, app := analyze(t, files{
		"preload.js": electron + `contextBridge.exposeInMainWorld("host", {call: (c, ...a) => ipc.invoke(c, ...a)})`,
		"page.js":    "export function save() {\n  /*é😀*/ window.host.call('save') }",
	})
	i := slices.IndexFunc(app.Edges, func(e graph.Edge) bool { return e.Target == graph.NodeID(graph.Channel, "save") })
	if i < 0 {
		t.Fatal(labels(app, graph.Channel))
	}
	if e := app.Edges[i].Evidence; e.Location.String() != "page.js:2:11" || e.Through.Path != "preload.js" {
		t.Errorf("at %v through %v", e.Location, e.Through)
	}
}

func TestWorkersAddonsAndWindows(t *testing.T) {
	_, app := analyze(t, files{
		"package.json": `{"name": "a", "main": "m"}`,
		"m.js": electron + `require("db").open(); new Worker(new URL("./w.js", import.meta.url))
			class W extends BrowserWindow { constructor(n) { super({webPreferences: {nodeIntegration: n, sandbox: process.argv[2]}}); this.loadFile("p.html") } } new W(true)`,
		"w.js": "", "p.html": `<script>function go() { fetch("/go") }</script><button onclick="go()">Go</button>`,
		"node_modules/db/package.json":          `{"name": "db", "exports": {".": {"require": "./i.js"}}}`,
		"node_modules/db/i.js":                  `module.exports = require("bindings")("db")`,
		"node_modules/db/build/Release/db.node": "x",
	})
	want := []string{"GET /go", "Go", "m.js", "open", "p.html", "w.js"}
	if diff := cmp.Diff(want, labels(app, graph.Worker, graph.NativeExport, graph.Main, graph.Renderer, graph.Endpoint, graph.Control, graph.Unknown)); diff != "" {
		t.Error(diff)
	}
	w := app.Node(graph.NodeID(graph.Window, "BrowserWindow"))
	if got := w.Text("nodeIntegration") + " " + w.Text("sandbox") + " " + w.Text("contextIsolation"); got != "true unknown default" {
		t.Error(got)
	}
}

func TestModulesOfRollupAndCommentedBundles(t *testing.T) {
	_, app := analyze(t, files{
		"r.js": `var h, x = {}; function requireLib() { if (h) return x; h = 1; x.url = "/lib"; x.other = 2; return x } fetch(requireLib().url)`,
		"e.js": "// src/a.ts\nvar a = '/a';\n\n// src/b.ts\nfetch(a);\n",
	})
	if diff := cmp.Diff([]string{"GET /a", "GET /lib", "e.js#src/a.ts", "e.js#src/b.ts", "r.js#0"}, labels(app, graph.Module, graph.Endpoint)); diff != "" {
		t.Error(diff)
	}
}
