//go:build linux

package docs_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	dotnet "rea/internal/dotnet/fixture"
	native "rea/internal/native/fixture"
	"rea/internal/testenv"
	"rea/test/browser/rig"
)

// fixtures make the files and start the servers that pages speak of.
func fixtures() map[string]func(*desk) {
	return map[string]func(*desk){
		"git":      func(d *desk) { testenv.File(d, "/usr/bin/git") },
		"debugger": func(d *desk) { testenv.Program(d, "lldb") },
		"gzip":     gzip, "packages": packages, "assemblies": assemblies, "notes": notes,
		"objc": objc, "tool": commandLineTool, "shop": shop, "memory-server": memoryServer, "client": client,
	}
}

func (d *desk) write(name string, data []byte) {
	d.Helper()
	path := filepath.Join(d.dir, name)
	must(d, os.MkdirAll(filepath.Dir(path), 0o755))
	must(d, os.WriteFile(path, data, 0o755))
}

func (d *desk) copy(name, from string) { d.write(name, native.Read(d, from)) }

func (d *desk) swap(text, with string) { d.swaps = append(d.swaps, text, with) }

func inCheckout(name string) string { return filepath.Join(testenv.Root(), name) }

// gzip makes sure of the build whose addresses the tutorial has.
func gzip(d *desk) {
	const debian12 = "953d326212574b5ad3cbe5f87034b0c142b6e6d71bb619c51eaa3d2ce47f7e24"
	if fmt.Sprintf("%x", sha256.Sum256(native.Read(d, testenv.File(d, "/usr/bin/gzip")))) != debian12 {
		testenv.Missing(d, "Debian's gzip 1.12-1 for x86-64")
	}
}

func (d *desk) zip(name, member string, data []byte) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	file, err := w.Create(member)
	must(d, err)
	_, err = file.Write(data)
	must(d, err)
	must(d, w.Close())
	d.write(name, archive.Bytes())
}

// asar packs the Notes application, after replacing a text in its channels.
func (d *desk) asar(name string, oldnew ...string) (folder string) {
	folder = d.TempDir()
	must(d, os.CopyFS(folder, os.DirFS(inCheckout("test/javascript/testdata/notes"))))
	channels := filepath.Join(folder, "src/shared/channels.js")
	must(d, os.WriteFile(channels, []byte(strings.NewReplacer(oldnew...).Replace(string(native.Read(d, channels)))), 0o644))
	testenv.Run(d, "node", testenv.NPM(d, "artifact", "@electron/asar/bin/asar.js"), "pack", folder, filepath.Join(d.dir, name))
	return folder
}

func packages(d *desk) {
	library := native.Read(d, native.Build(d, native.ELFArm64, "int core_version(void) { return 3; }", "-shared"))
	d.zip("app.apk", "lib/arm64-v8a/libcore.so", library)
	d.zip("app-1.0.zip", "notes.txt", []byte("one"))
	d.zip("app-1.1.zip", "notes.txt", []byte("two"))
	d.asar("app.asar")
	d.write("deb/usr/lib/libcore.so", library)
	d.write("deb/DEBIAN/control", []byte("Package: app\nVersion: 1.0\nArchitecture: arm64\nMaintainer: none\nDescription: a fixture\n"))
	testenv.Run(d, "dpkg-deb", "--build", filepath.Join(d.dir, "deb"), filepath.Join(d.dir, "app.deb"))
}

func assemblies(d *desk) {
	first := dotnet.Shop(d)
	d.copy("App.dll", first)
	d.copy("old/App.dll", first)
	d.copy("new/App.dll", dotnet.Shop(d, "-d:V2"))
}

func notes(d *desk) {
	d.swap("/opt/Notes", d.asar("app.asar"))
	d.copy("1.0/app.asar", filepath.Join(d.dir, "app.asar"))
	d.asar("1.1/app.asar", "list", "index")
}

func objc(d *desk) {
	object := filepath.Join(d.TempDir(), "greeter.o")
	testenv.Run(d, "clang", "-target", "arm64-apple-macos11", "-O2", "-c", "-o", object, inCheckout("test/platforms/testdata/greeter.m"))
	testenv.Run(d, "ld64.lld-19", "-arch", "arm64", "-platform_version", "macos", "11.0", "11.0", "-undefined", "dynamic_lookup", "-o", filepath.Join(d.dir, "Example"), object)
}

func commandLineTool(d *desk) {
	d.write("tool.c", []byte(`#include <stdio.h>
#include <string.h>
int check(const char *key) { return strcmp(key, "sesame") == 0; }
int main(int argc, char **argv) {
	if (strcmp(argv[1], "--report") == 0) return fputs("all is well\n", fopen(argv[2], "w")) < 0;
	return puts(check(argv[2]) ? "open" : "closed") < 0;
}`))
	tool := filepath.Join(d.dir, "tool")
	testenv.Run(d, "gcc", "-o", tool, tool+".c")
	d.swap("0x1189", "0x"+regexp.MustCompile(`0*(\w+) T check`).FindStringSubmatch(string(testenv.Run(d, "nm", tool)))[1])
	testenv.Run(d, "strip", tool)
	testenv.Program(d, "less")
	d.copy("README.md", inCheckout("README.md"))
}

// shop serves a site and its rebuild, which charges more, to a Chromium that can reach nothing else.
func shop(d *desk) {
	chromium, err := rig.Confine(d.TempDir(), testenv.Program(d, "chromium"))
	must(d, err)
	d.env = append(d.env, "REA_BROWSER="+chromium)
	serve := func(scenario string, price int) *rig.Site {
		site := rig.NewSite(price)
		d.Cleanup(site.Close)
		request, err := json.Marshal(site.Order())
		must(d, err)
		d.write(scenario, request)
		return site
	}
	d.swap("127.0.0.1:8080", serve("order.json", 12).Listener.Addr().String())
	serve("order-rebuilt.json", 13)
}

// client is an installed Cursor, and a user who agrees to the plan.
func client(d *desk) {
	must(d, os.Mkdir(filepath.Join(d.home, ".cursor"), 0o755))
	d.swap("rea mcp add", "rea mcp add --yes")
}

// memoryServer puts the installed package in place of one that npx would fetch.
func memoryServer(d *desk) {
	d.swap("npx -y @modelcontextprotocol/server-memory", testenv.Program(d, "node")+" "+testenv.NPM(d, "host", "@modelcontextprotocol/server-memory/dist/index.js"))
	d.env = append(d.env, "MEMORY_FILE_PATH="+filepath.Join(d.dir, "memory.jsonl"))
}
