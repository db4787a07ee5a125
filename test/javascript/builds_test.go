// Package javascript_test holds the JavaScript tools to real bundlers and real packages.
package javascript_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	js "rea/internal/catalog/javascript"
	"rea/internal/javascript"
	"rea/internal/javascript/graph"
	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/mcptest"
)

type args = mcptest.Args

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, name string, data []byte) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.WriteFile(name, data, 0o644))
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	must(t, err)
	return string(data)
}

// build copies the fixture, applies edits (file, old text, new text), and
// builds it. It returns a folder with source/ and a BUNDLER.asar for each.
func build(t *testing.T, bundlers []string, edits ...[3]string) string {
	t.Helper()
	dir := t.TempDir()
	source := filepath.Join(dir, "source")
	must(t, os.CopyFS(source, os.DirFS("testdata/notes")))
	// Any real add-on will do: only the calls of it are traced.
	write(t, filepath.Join(source, "native/digest.node"), []byte(read(t, testenv.NPM(t, "native", "fsevents/fsevents.node"))))
	for _, edit := range edits {
		name := filepath.Join(source, edit[0])
		if text := read(t, name); strings.Contains(text, edit[1]) {
			write(t, name, []byte(strings.Replace(text, edit[1], edit[2], 1)))
		} else {
			t.Fatalf("%s has no %q", edit[0], edit[1])
		}
	}
	modules := filepath.Dir(testenv.NPM(t, "javascript", "webpack"))
	testenv.Run(t, "node", append([]string{"testdata/build.cjs", modules, source, dir}, bundlers...)...)
	return dir
}

func analyze(c *mcptest.Client, path string) any {
	return c.Call(js.Analyze, args{"input_path": path, "detail": "summary"}).Ref()
}

// surface words all that an application does, without places.
func surface(a js.Analysis) (out []string) {
	for _, s := range javascript.Sections(a.Graph) {
		for _, r := range s.Rows {
			if !slices.Contains([]string{"bundles", "source_maps", "external_modules", "packages"}, s.Name) {
				out = append(out, strings.TrimSpace(s.Name+": "+r.Label+" "+r.Detail))
			}
		}
	}
	slices.Sort(out)
	return out
}

const wantSurface = `apis: notes object
apis: notes.digest function
apis: notes.list function
apis: notes.onChanged function
apis: notes.raw function
apis: notes.save function
apis: notes.window object
apis: notes.window.close function
apis: notes.window.minimize function
channels: notes:changed senders=1 handlers=1
channels: notes:digest senders=1 handlers=1
channels: notes:list senders=1 handlers=1
channels: notes:save senders=1 handlers=1
channels: window:close senders=1 handlers=1
channels: window:minimize senders=1 handlers=1
controls: #text focus
controls: Check integrity click
controls: Refresh click
controls: Save note click
endpoints: GET https://api.notes.example/v1/notes
endpoints: PUT https://api.notes.example/v1/notes/{}
endpoints: WS wss://spelling.notes.example/live
entry_points: src/main/index.js main
entry_points: src/preload/index.js preload
entry_points: src/renderer/index.html renderer
environment: NOTES_TOKEN
native: native/digest.node
native: sha256 export of native/digest.node
storage: localStorage:notes.draft
unknowns: IPC channel computed at run time
windows: Notes contextIsolation=true nodeIntegration=false sandbox=false webSecurity=default`

// paths traces a label, and words each path by its findings.
func paths(c *mcptest.Client, app any, label string) (out []string) {
	trace := mcptest.Get[js.FeatureTrace](c, "trace_application_feature", args{"application": app, "seed": args{"kind": "string", "value": label}, "direction": "outgoing"})
	for _, p := range trace.Paths {
		var steps []string
		for _, s := range p.Steps {
			if s.Kind != graph.FunctionNode {
				steps = append(steps, s.Label)
			}
		}
		out = append(out, strings.Join(steps, " > "))
	}
	return out
}

func TestBuilds(t *testing.T) {
	bundlers := []string{"webpack", "webpack-modules", "esbuild", "webpack4", "rollup", "browserify"}
	dir := build(t, bundlers)
	for _, name := range append([]string{"source"}, bundlers...) {
		t.Run(name+" gives what the source does", func(t *testing.T) {
			c, path := mcptest.Start(t), filepath.Join(dir, name)
			if name != "source" {
				path += ".asar"
			}
			if diff := cmp.Diff(strings.Split(wantSurface, "\n"), surface(mcptest.Get[js.Analysis](c, js.Analyze, args{"input_path": path}))); diff != "" {
				t.Error(diff)
			}
			app := analyze(c, path)
			if diff := cmp.Diff([]string{"Check integrity > notes.digest > notes:digest > main handle notes:digest > sha256"}, paths(c, app, "check integrity")); diff != "" {
				t.Error(diff)
			}
			if got := paths(c, app, "Save note"); !slices.Contains(got, "Save note > notes.save > notes:save > main handle notes:save > PUT https://api.notes.example/v1/notes/{}") {
				t.Error(got)
			}
			origins := mcptest.Get[js.SourceComparison](c, "compare_source_to_bundle", args{"reference": filepath.Join(dir, "source"), "application": app})
			if s := origins.Summary; s.Unchanged+s.Present != 7 {
				t.Errorf("%+v", origins.Items)
			}
		})
	}
	t.Run("versions", func(t *testing.T) { testVersions(t, dir, bundlers[:3]) })
	t.Run("reading", func(t *testing.T) { testReading(t, dir) })
	t.Run("installed", func(t *testing.T) { testInstalled(t, dir) })
	t.Run("evidence alone", func(t *testing.T) { testEvidenceAlone(t, dir) })
}

// testVersions makes one change in each of three places. The second build also
// has a renamed variable, other hashes, and other numbers for modules and chunks.
func testVersions(t *testing.T, before string, bundlers []string) {
	t.Setenv("RENUMBER", "1")
	after := build(t, bundlers,
		[3]string{"src/renderer/spelling.js", "/live", "/v2"},
		[3]string{"src/main/index.js", "sandbox: false", "sandbox: true"},
		[3]string{"src/main/digest.cjs", `"sha256",`, `"sha256", zigzag: 1,`},
		[3]string{"src/preload/index.js", "(text) => ipc.invoke(Channels.digest, text)", "(body) => ipc.invoke(Channels.digest, body)"},
	)
	want := []string{
		"added WS wss://spelling.notes.example/v2", `changed Notes [{sandbox false true}]`, "function [] [] []", "function [] [] [zigzag]",
		"function [wss://spelling.notes.example/live] [wss://spelling.notes.example/v2] []", "removed WS wss://spelling.notes.example/live",
	}
	c := mcptest.Start(t)
	for _, name := range bundlers {
		sides := args{"left": analyze(c, filepath.Join(before, name+".asar")), "right": analyze(c, filepath.Join(after, name+".asar"))}
		var got []string
		for _, item := range mcptest.Get[js.VersionComparison](c, "compare_application_versions", sides).Items {
			for _, f := range item.Functions {
				got = append(got, fmt.Sprint("function ", f.LiteralsRemoved, f.LiteralsAdded, f.PropertiesAdded))
			}
			if item.Functions == nil && item.Kind != graph.SourceModule {
				got = append(got, strings.TrimSuffix(fmt.Sprint(item.Status, " ", item.Label, " ", item.Properties), " []"))
			}
		}
		if slices.Sort(got); !cmp.Equal(want, got) {
			t.Error(name, cmp.Diff(want, got))
		}
	}
	shapes := mcptest.Get[js.ShapeComparison](c, "compare_javascript_export_shapes", args{
		"left": analyze(c, filepath.Join(before, "source")), "left_module_path": "digest.cjs", "left_export_name": "digest",
		"right": analyze(c, filepath.Join(after, "esbuild.asar")), "right_module_path": "src/main/index.js#0", "right_export_name": "digest",
	})
	if len(shapes.Changes) != 1 || shapes.Changes[0].Path != "zigzag" || shapes.Changes[0].Status != "added" {
		t.Errorf("%+v", shapes.Changes)
	}
	origins := mcptest.Get[js.SourceComparison](c, "compare_source_to_bundle", args{"reference": filepath.Join(before, "source"), "application": analyze(c, filepath.Join(after, "webpack.asar"))})
	if origins.Summary.Modified != 4 || origins.Summary.Unchanged != 3 {
		t.Errorf("%+v", origins.Items)
	}
}

func testReading(t *testing.T, dir string) {
	c, asar := mcptest.Start(t), filepath.Join(dir, "webpack.asar")
	hits := mcptest.Get[tool.Page[graph.Location]](c, "search_javascript_source", args{"input_path": asar, "pattern": `new\s+websocket`, "mode": "regex"})
	if hits.Total != 1 {
		t.Fatal(hits)
	}
	page := mcptest.Get[js.SourcePage](c, "read_javascript_source", args{"application": analyze(c, asar), "module": hits.Items[0].String()})
	if lines := strings.Split(page.Text, "\n"); len(lines) != 3 || lines[1] != `  return new WebSocket("wss://spelling.notes.example/live");` {
		t.Error(page.Text)
	}
	var pages []string
	for offset := new(0); offset != nil; offset = page.NextOffset {
		page = mcptest.Get[js.SourcePage](c, "read_javascript_source", args{"input_path": asar, "module": "client.js", "offset": offset, "limit": 8})
		pages = append(pages, page.Text)
	}
	original := read(t, "testdata/notes/src/main/client.js")
	if got := strings.Join(pages, "\n") + "\n"; got != original || len(pages) != 3 {
		t.Error(pages)
	}
	out := filepath.Join(t.TempDir(), "out")
	c.Call("recover_javascript_sources", args{"input_path": asar, "output_path": out})
	if read(t, filepath.Join(out, "sources/main/client.js")) != original {
		t.Error("the recovered source differs")
	}
	c.Fail(tool.InvalidRequest, "recover_javascript_sources", args{"input_path": asar, "output_path": out})
	c.Fail(tool.InvalidRequest, "read_javascript_source", args{"input_path": asar, "module": "../package.json"})
	c.Fail(tool.InvalidRequest, "read_javascript_source", args{"input_path": asar, "module": "index.js"})
	c.Fail(tool.InvalidRequest, "search_javascript_source", args{"input_path": asar, "pattern": "(", "mode": "regex"})
	c.Fail(tool.UnsupportedTarget, js.Analyze, args{"input_path": filepath.Join(dir, "source/native/digest.node")})
	c.Fail(tool.UnsupportedTarget, js.Analyze, args{"input_path": t.TempDir()})
	if one := mcptest.Get[js.Analysis](c, js.Analyze, args{"input_path": filepath.Join(dir, "webpack/src/main/index.js")}); one.Summary.IPCHandlers != 5 || one.Summary.SourceMaps != 1 {
		t.Errorf("%+v", one.Summary)
	}
}

// testInstalled uses a stand-in for Electron's executable: only its fuses.
func testInstalled(t *testing.T, dir string) {
	c := mcptest.Start(t)
	for resources, executable := range map[string]string{
		"resources": "notes", "Notes.app/Contents/Resources": "Notes.app/Contents/Frameworks/Electron Framework.framework/Versions/A/Electron Framework",
	} {
		home := t.TempDir()
		asar := filepath.Join(home, resources, "app.asar")
		write(t, asar, []byte(read(t, filepath.Join(dir, "esbuild.asar"))))
		must(t, os.CopyFS(asar+".unpacked", os.DirFS(filepath.Join(dir, "esbuild.asar.unpacked"))))
		write(t, filepath.Join(home, executable), []byte("\x00\x00dL7pKGdnNz796PbbjQWNKmHXBZaB9tsX\x01\x0201"))
		a := mcptest.Get[js.Analysis](c, js.Analyze, args{"input_path": home})
		if got := surface(a); !slices.Contains(got, "fuses: "+executable+" EnableCookieEncryption=enabled RunAsNode=disabled") || a.Summary.JoinedIPCChannels != 6 {
			t.Error(got)
		}
		trace := mcptest.Get[js.FeatureTrace](c, "trace_application_feature", args{"application": analyze(c, home), "seed": args{"kind": "native-export", "value": "sha256"}})
		if len(trace.Handoffs) != 1 {
			t.Fatal(trace.Handoffs)
		}
		c.Call("open_binary", args{"path": trace.Handoffs[0].Open})

		analysed := analyze(c, home)
		layout := c.Call("inspect_binary_layout", args{"path": trace.Handoffs[0].Open})
		trace = mcptest.Get[js.FeatureTrace](c, "trace_application_feature", args{
			"application": analysed, "seed": args{"kind": "native-export", "value": "sha256"}, "native_observations": []any{layout.Ref(), analysed},
		})
		if got := trace.Handoffs[0].EvidenceIDs; len(got) != 1 {
			t.Errorf("the add-on's Evidence alone should be linked: %v", got)
		}
		write(t, asar+".unpacked/native/digest.node", []byte("signed afterwards"))
		c.Fail(tool.ArtifactChanged, "read_javascript_source", args{"application": analysed, "module": "package.json"})
		c.Fail(tool.ArtifactIntegrityMismatch, js.Analyze, args{"input_path": home})
		a = mcptest.Get[js.Analysis](c, js.Analyze, args{"input_path": home, "integrity_policy": "record-and-continue"})
		if len(a.Contradictions) != 1 || a.Graph.Coverage.Status != "partial" || a.Summary.JoinedIPCChannels != 6 {
			t.Error(a.Contradictions, a.Graph.Coverage, a.Summary)
		}
		signed := c.Call(js.Analyze, args{"input_path": home, "integrity_policy": "record-and-continue"}).Ref()
		v := mcptest.Get[js.VersionComparison](c, "compare_application_versions", args{"left": analysed, "right": signed, "left_native_observations": []any{layout.Ref()}})
		if len(v.Items) != 1 || v.Items[0].Status != "contradiction" || len(v.Items[0].NativeEvidence) != 1 {
			t.Errorf("%+v", v.Items)
		}
	}
}

func testEvidenceAlone(t *testing.T, dir string) {
	rea, copied := testenv.Rea(t), filepath.Join(t.TempDir(), "app")
	must(t, os.CopyFS(copied, os.DirFS(filepath.Join(dir, "esbuild"))))
	record := testenv.Run(t, rea, "analyze-javascript-application", copied, "--json")
	if again := testenv.Run(t, rea, "analyze-javascript-application", copied, "--json"); string(again) != string(record) {
		t.Error("two analyses of the same files differ")
	}
	must(t, os.RemoveAll(copied))
	write(t, copied+".json", record)
	if text := testenv.Run(t, rea, "trace-application-feature", copied+".json", "Refresh"); !strings.Contains(string(text), "To GET https://api.notes.example/v1/notes\n") {
		t.Errorf("%s", text)
	}
	write(t, copied+"-request.json", fmt.Appendf(nil, `{"left": %s, "right": %[1]s}`, record))
	if text := testenv.Run(t, rea, "compare-application-versions", copied+"-request.json"); !strings.Contains(string(text), `"items":[]`) {
		t.Errorf("%s", text)
	}
}
