package workbench_test

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"rea/internal/testenv"
	"rea/test/workbench/rig"
)

// electronApp packs a small Electron application, whose main process talks to a host.
func electronApp(t *testing.T, host string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"package.json": `{"name": "notes", "version": "1.0.0", "main": "main.js"}`,
		"main.js": `const{app,BrowserWindow,ipcMain}=require("electron"),path=require("path");` +
			`ipcMain.handle("notes:save",(e,n)=>fetch("https://` + host + `/notes",{method:"PUT",body:n}));ipcMain.on("` + markup + `",()=>app.quit());` +
			`app.whenReady().then(()=>{new BrowserWindow({webPreferences:{sandbox:false,preload:path.join(__dirname,"preload.js")}}).loadFile("page/index.html")});` +
			strings.Repeat(`console.log("starting the application");`, 12),
		"preload.js": `const { contextBridge, ipcRenderer } = require("electron");
contextBridge.exposeInMainWorld("notes", {
  save: (note) => ipcRenderer.invoke("notes:save", note),
  list: () => ipcRenderer.invoke("notes:list"),
});
`,
		"page/index.html": `<button id="save">Save note</button><script src="page.js"></script>`,
		"page/page.js":    `document.getElementById("save").addEventListener("click", () => window.notes.save(localStorage.getItem("draft")));`,
	} {
		write(t, filepath.Join(dir, "source", name), text)
	}
	asar := filepath.Join(dir, "app.asar")
	testenv.Run(t, testenv.Program(t, "node"), testenv.NPM(t, "artifact", "@electron/asar/bin/asar.js"), "pack", filepath.Join(dir, "source"), asar)
	return asar
}

func dotnetProgram(t *testing.T, greeting string) string {
	t.Helper()
	source := write(t, filepath.Join(t.TempDir(), "App.cs"), `namespace Notes {
  public class Greeter {
    [System.Runtime.InteropServices.DllImport("libc")] static extern int getpid();
    public const string Name = "greeter";
    public static string Greet(string who) { return "`+greeting+`" + who + getpid(); }
  }
  class Program { static void Main() { System.Console.WriteLine(Greeter.Greet("you")); } }
}`)
	path := filepath.Join(filepath.Dir(source), "App.exe")
	testenv.Run(t, testenv.Program(t, "mcs"), "-out:"+path, source)
	return path
}

// zipOf packs entries, which come as names and the files to read.
func zipOf(t *testing.T, entries ...string) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "release.zip"))
	must(t, err)
	archive := zip.NewWriter(file)
	for i := 0; i < len(entries); i += 2 {
		content, err := os.ReadFile(entries[i+1])
		must(t, err)
		entry, err := archive.Create(entries[i])
		must(t, err)
		_, err = entry.Write(content)
		must(t, err)
	}
	must(t, archive.Close())
	must(t, file.Close())
	return file.Name()
}

func textFile(t *testing.T, text string) string {
	return write(t, filepath.Join(t.TempDir(), "file"), text)
}

func TestAnASAROpensOnItsFindingsAndLeadsFromAChannelToItsHandler(t *testing.T) {
	asar := electronApp(t, "api.notes.example")
	p := rig.Serve(t, asar).Open()
	p.See(".findings td", "PUT https://api.notes.example/notes")
	p.See(".findings td", "sandbox=false")
	p.Shot("application")

	p.Click("nav a", "IPC")
	p.See(".lanes .channel", markup)
	p.See(".lanes tr", "page.js")
	p.See(".lanes .badge", "no handler found")
	p.See(".lanes td:last-child a", "main.js:")
	p.Shot("ipc")
	p.Fill("main input", "notes.save")
	p.Gone(".lanes .channel", "notes:list")
	p.Click(".lanes td:last-child a", "handle")
	p.See(`.text-lines [aria-selected="true"]`, `ipcMain.handle("notes:save"`)
	p.See(".text-lines .row", markup)
	p.Shot("modules")

	p.Click("[role=treeitem]", "preload.js")
	p.See(".text-lines .row", "exposeInMainWorld")
	p.Click("[role=tab]", "Search the text")
	p.Type("localStorage")
	p.Click("[aria-label=Matches] .row", "page/page.js")
	p.See(`.text-lines [aria-selected="true"]`, "draft")
	p.Back()
	p.See(".text-lines .row", "exposeInMainWorld")

	p.Visit(rig.Serve(t, filepath.Join(filepath.Dir(asar), "source", "preload.js")).URL)
	p.See(".findings td", "notes.list")
}

func TestAnArchiveShowsItsTreeAndOpensItsMembers(t *testing.T) {
	release := zipOf(t, "bin/hello", hello(t), "bin/App.exe", dotnetProgram(t, markup), "resources/app.asar", electronApp(t, "api.notes.example"),
		"doc/"+markup+".txt", textFile(t, "read "+markup))
	extracted := t.TempDir()
	p := rig.ServeWith(t, []string{"TMPDIR=" + extracted}, release).Open()
	p.See("main h1", "release.zip")
	p.See("[aria-label=Binaries] a", "bin/hello")
	p.Shot("files")
	p.Click("[role=treeitem]", markup+".txt")
	p.See(".text-lines .row", "read "+markup)
	p.Click("main button", "Extract")
	p.See("main .facts code", extracted)
	if found, _ := filepath.Glob(filepath.Join(extracted, "*", "doc", "*.txt")); len(found) != 1 {
		t.Errorf("extracted %q", found)
	}
	p.Fill("main input", "preload")
	p.Click("[role=treeitem]", "preload.js")
	p.See("main h1", "resources/app.asar!/preload.js")
	p.See(".text-lines .row", "exposeInMainWorld")
	p.Shot("files-member")

	p.Fill("main input", "App.exe")
	p.Click("[role=treeitem]", "App.exe")
	p.See(".text-lines .row", "4d 5a")
	p.Click("main button.primary", "Open")
	p.See("[aria-label='Native boundaries'] td", "libc!getpid")
	p.Shot("managed")
	p.Click("main .facts a", "Main")
	p.Click("main .section a", "Greeter::Greet")
	p.See(".text-lines .row", `ldstr "`+markup+`"`)
	p.See("main .section", "Program::Main")
	p.Shot("managed-method")
	p.Click("main .heading a", "Notes.Greeter")
	p.See("main .section", `"greeter"`)
	p.Shot("managed-type")

	p.Click("nav a", "Files")
	p.See(`[role=treeitem][aria-selected="true"]`, "App.exe")
	p.Click("[role=treeitem]", "hello")
	p.See("main h1", "bin/hello")
	p.Click("main button.primary", "Open")
	p.See(".statusbar", "release.zip!/bin/hello")
}

func TestTwoVersionsStandSideBySide(t *testing.T) {
	p := rig.Serve(t).Open()
	p.Click("nav a", "Compare")
	p.See("main .state", "Compare two versions")
	compare := func(left, right string) {
		p.Fill("main input:first-child", left)
		p.Fill("main input:nth-child(2)", right)
		p.Press(kb.Enter)
	}
	differs := func(name, before, after string) {
		t.Helper()
		p.See(".diff td.left", before)
		p.See(".diff td.right", after)
		p.Shot("compare-" + name)
	}
	dir := t.TempDir()
	older, newer := hello(t), greeter(t, filepath.Join(dir, "hello"), fmt.Sprintf(`printf("%s %%d", i)`, markup))
	compare(older, newer)
	p.Click("[aria-label=Changes] .row", "greet")
	differs("native", `puts("hello")`, markup)

	compare(dotnetProgram(t, "Hello, "), dotnetProgram(t, "Welcome, "))
	differs("managed", "Hello, ", "Welcome, ")

	compare(electronApp(t, "one.example"), electronApp(t, "two.example"))
	p.Click("[aria-label=Changes] .row", "main.js")
	differs("application", "one.example", "two.example")

	compare(zipOf(t, "bin/hello", older, "settings.ini", textFile(t, "[net]\nverify=yes\n")), zipOf(t, "bin/hello", newer, "settings.ini", textFile(t, "[net]\nverify=no\n")))
	p.Click("[aria-label=Changes] .row", "settings.ini")
	differs("files", "verify=yes", "verify=no")
	p.Click("[aria-label=Changes] .row", "bin/hello")
	p.Click("main a", "Compare the two hello")
	p.See("[aria-label=Changes] .row", "greet")

	compare(older, filepath.Join(dir, "missing"))
	p.See("main [role=alert]", "no such file")
}
