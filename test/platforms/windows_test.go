package platforms

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rea/internal/catalog/native"
	"rea/internal/native/fixture"
	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/mcptest"
)

func prebuilt(t testing.TB, name string) string {
	return testenv.NPM(t, "native", "node-pty/prebuilds/"+name)
}

func pdbOf(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) + ".pdb" }

func TestNamesAgreeWithPDBUtil(t *testing.T) {
	procedure := regexp.MustCompile("S_[GL]PROC32 \\[size = \\d+\\] `(.*)`\n.*addr = (\\d+):(\\d+)")
	c := mcptest.Start(t)
	for _, path := range []string{
		prebuilt(t, "win32-x64/pty.node"), prebuilt(t, "win32-x64/winpty-agent.exe"), prebuilt(t, "win32-arm64/conpty.node"),
		testenv.NPM(t, "native", "electron-winstaller/vendor/Setup.exe"),
	} {
		sections, theirs := load(t, path, "").Sections, map[tool.Address][]string{}
		for _, m := range procedure.FindAllStringSubmatch(string(testenv.Run(t, "llvm-pdbutil", "dump", "--symbols", pdbOf(path))), -1) {
			section, _ := strconv.Atoi(m[2])
			if offset, _ := strconv.ParseUint(m[3], 10, 32); section > 0 && section <= len(sections) {
				addr := tool.Address(sections[section-1].Address + offset)
				theirs[addr] = append(theirs[addr], m[1])
			}
		}
		c.Call("open_binary", args{"path": path})
		ours := map[tool.Address]string{}
		for _, fn := range mcptest.Get[tool.Page[native.ListedProcedure]](c, "list_procedures", args{"limit": 100000}).Items {
			ours[fn.Address] = fn.Value
		}
		wrong := 0
		for addr, names := range theirs {
			if !slices.Contains(names, ours[addr]) {
				if wrong++; wrong < 5 {
					t.Errorf("%s: %s is %q, and the PDB says %q", path, addr, ours[addr], names)
				}
			}
		}
		if t.Logf("%s: %d of %d", filepath.Base(path), len(theirs)-wrong, len(theirs)); len(theirs) < 500 {
			t.Errorf("%s has only %d procedures", path, len(theirs))
		}
	}
}

func TestPDBIsUsedOnlyIfItMatches(t *testing.T) {
	c := mcptest.Start(t)
	addon, right := fixture.Read(t, prebuilt(t, "win32-x64/pty.node")), fixture.Read(t, prebuilt(t, "win32-x64/pty.pdb"))
	open := func(path, status string) (profile, limitations string) {
		t.Helper()
		c.Call("open_binary", args{"path": path})
		o, named := mcptest.Get[native.Overview](c, "binary_overview", args{}), c.Call("search_procedures", args{"pattern": "PtyStartProcess"})
		if o.PDB.Status != status || bytes.Contains(named.Value, []byte("PtyStartProcess")) != (status == "loaded") {
			t.Errorf("%s: %+v, want %s; %s", path, o.PDB, status, named.Value)
		}
		return named.Record.Profile.Digest, strings.Join(named.Record.Limitations, "\n")
	}
	dir := t.TempDir()
	path := write(t, dir, "renamed.node", addon)
	without, _ := open(path, "not_found")
	write(t, dir, "pty.pdb", fixture.Read(t, prebuilt(t, "win32-arm64/pty.pdb")))
	refused, limitations := open(path, "refused")
	wantIn(t, limitations, "pty.pdb is refused: it is from another build")
	write(t, dir, "pty.pdb", right[:len(right)/2])
	_, limitations = open(path, "refused")
	wantIn(t, limitations, "pty.pdb is refused: it is truncated")
	write(t, dir, "pty.pdb", right)
	if with, _ := open(path, "loaded"); with == without || refused != without {
		t.Errorf("the profile is %s with the PDB, %s without, and %s with the wrong one", with, without, refused)
	}
	archive := filepath.Join(t.TempDir(), "app.tar")
	testenv.Run(t, "tar", "-cf", archive, "-C", filepath.Dir(dir), filepath.Base(dir))
	open(archive+"!/"+filepath.Base(dir)+"/renamed.node", "loaded")

	// A file that records the way to the right PDB in another folder does not get it.
	inner := filepath.Join(dir, "inner")
	if err := os.Mkdir(inner, 0o700); err != nil {
		t.Fatal(err)
	}
	recorded, _ := load(t, path, "").WantedPDB()
	copy(addon[bytes.Index(addon, []byte(recorded)):], "../pty.pdb\x00")
	open(write(t, inner, "renamed.node", addon), "not_found")
}

const resourceScript = `
1 VERSIONINFO FILEVERSION 1,2,3,4 PRODUCTVERSION 5,6,7,8
BEGIN
  BLOCK "StringFileInfo" BEGIN BLOCK "040904b0" BEGIN
    VALUE "CompanyName", L"Caf\xe9 Example"
    VALUE "ProductName", "Till"
  END END
END
1 24 "app.manifest"
`

const manifest = "\ufeff" + `<?xml version="1.0" encoding="UTF-8"?>
<assembly xmlns="urn:schemas-microsoft-com:asm.v1" manifestVersion="1.0">
<dependency><dependentAssembly><assemblyIdentity name="Example.Controls" version="6.0.0.0"/></dependentAssembly></dependency>
<assemblyIdentity name="Example.Till" version="1.0.0.0"/>
<v3:trustInfo xmlns:v3="urn:schemas-microsoft-com:asm.v3"><v3:requestedExecutionLevel level="requireAdministrator" uiAccess="true"/></v3:trustInfo>
</assembly>`

func withResources(t testing.TB) string {
	dir := t.TempDir()
	write(t, dir, "app.manifest", []byte(manifest))
	object := filepath.Join(dir, "resources.o")
	testenv.Run(t, "x86_64-w64-mingw32-windres", "-I", dir, "-o", object, write(t, dir, "app.rc", []byte(resourceScript)))
	return fixture.Build(t, fixture.PEx64, "int main(void) { return 0; }", "-s", object)
}

func TestVersionAndManifest(t *testing.T) {
	c, path := mcptest.Start(t), withResources(t)
	c.Call("open_binary", args{"path": path})
	wantIn(t, string(c.Call("binary_overview", args{}).Value), `"file_version":"1.2.3.4"`, `"product_version":"5.6.7.8"`, `{"name":"CompanyName","value":"Café Example"}`,
		`"identity":"Example.Till 1.0.0.0"`, `"execution_level":"requireAdministrator"`, `"ui_access":true`, `"dependencies":["Example.Controls 6.0.0.0"]`)
	broken := bytes.Replace(fixture.Read(t, path), []byte("</assembly>"), []byte("</assembl!>"), 1)
	wantIn(t, rea(t, "analyze", write(t, t.TempDir(), "broken.exe", broken)), "Café Example", "requireAdministrator", "note: the manifest resource is damaged")
}
