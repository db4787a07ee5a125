// Package artifact tests the artifact tools through the built binary.
package artifact

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"rea/internal/artifact"
	artifacts "rea/internal/catalog/artifact"
	"rea/internal/catalog/view"
	"rea/internal/catalog/workspace"
	"rea/internal/evidence"
	"rea/internal/native/fixture"
	"rea/internal/session"
	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/mcptest"
)

type args = mcptest.Args

const recordAndContinue = "record-and-continue"

// shell runs a script in dir. $1 and on are the arguments.
func shell(t *testing.T, dir, script string, arguments ...string) {
	t.Helper()
	testenv.Run(t, "bash", append([]string{"-ec", `cd "$0"; ` + script, dir}, arguments...)...)
}

func decode[T any](t *testing.T, data []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(data, &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func digest(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

func rows(t *testing.T, c *mcptest.Client, source any, request args) []artifact.Occurrence {
	t.Helper()
	request["kind"] = "inventory"
	return decode[[]artifact.Occurrence](t, mcptest.Get[view.Result](c, "inspect_analysis_view", args{"source": source, "view": request}).Items)
}

// packedApp makes app.asar, with an unpacked add-on and a nested archive.
func packedApp(t *testing.T) (dir, asar string) {
	t.Helper()
	dir = t.TempDir()
	shell(t, dir, `mkdir src; echo 'let a = "MARK"' > src/main.js; cp /bin/true src/addon.node; tar cf src/inner.tar -C src main.js
node "$1" pack src app.asar --unpack '*.node'`, testenv.NPM(t, "artifact", "@electron/asar/bin/asar.js"))
	return dir, filepath.Join(dir, "app.asar")
}

func TestSignedUnpackedFile(t *testing.T) {
	dir, asar := packedApp(t)
	c := mcptest.Start(t, "TMPDIR="+dir)
	intact := c.Call("inspect_artifact", args{"path": asar})
	shell(t, dir, `echo signature >> app.asar.unpacked/addon.node`)
	for name, path := range map[string]string{"inspect_artifact": asar, "extract_artifact": asar, "open_binary": asar + "!/addon.node"} {
		failure := c.Fail(tool.ArtifactIntegrityMismatch, name, args{"path": path})
		want := session.IntegrityDetails{LogicalPath: "addon.node", CalculatedSHA256: digest(t, asar+".unpacked/addon.node"), Unpacked: true}
		got := decode[session.IntegrityDetails](t, failure.Details)
		if want.DeclaredSHA256 = got.DeclaredSHA256; got != want || *got.DeclaredSHA256 != digest(t, "/bin/true") {
			t.Errorf("%s: details %s", name, failure.Details)
		}
		if remedy := failure.Remediation.Action; !strings.Contains(failure.Message, "sign or strip") || !strings.Contains(remedy, name) || !strings.Contains(remedy, recordAndContinue) {
			t.Errorf("%s does not explain: %+v", name, failure)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "rea-*")); len(left) > 0 {
		t.Errorf("a failed extraction left %v", left)
	}
	signed := c.Call("inspect_artifact", args{"path": asar, "integrity_policy": recordAndContinue})
	for _, left := range []any{intact.JSON, signed.Ref()} {
		if d := mcptest.Get[artifact.Comparison](c, "compare_artifacts", args{"left": left, "right": signed.Ref()}); d.Status != "contradiction" || d.Summary != (artifact.Tally{Unchanged: 3, Contradiction: 1}) {
			t.Errorf("compared as %+v", d)
		}
	}
	x := mcptest.Get[artifacts.Extraction](c, "extract_artifact", args{"path": asar, "integrity_policy": recordAndContinue})
	if len(x.Contradictions) != 1 || digest(t, filepath.Join(x.OutputRoot, "addon.node")) != x.Contradictions[0].ObservedSHA256 {
		t.Errorf("extracted %+v", x)
	}
	shell(t, dir, `rm -r app.asar.unpacked`)
	if failure := c.Fail(tool.ArtifactOperationFailed, "extract_artifact", args{"path": asar}); failure.Category != "unavailable" || !bytes.Contains(failure.Details, []byte(`"addon.node"`)) {
		t.Errorf("an absent companion gave %+v", failure)
	}
}

func TestQuarantine(t *testing.T) {
	dir, asar := packedApp(t)
	shell(t, dir, `LC_ALL=C sed -i '0,/MARK/s//EVIL/' app.asar`) // the first is inside inner.tar
	c := mcptest.Start(t)
	var got []string
	for _, o := range rows(t, c, c.Call("inspect_artifact", args{"path": asar, "integrity_policy": recordAndContinue}).Ref(), args{}) {
		got = append(got, o.Path+" "+o.HashStatus)
	}
	if got := strings.Join(got, ", "); got != ". verified, addon.node verified, inner.tar mismatched, main.js verified" {
		t.Error(got)
	}
	c.Fail(tool.ArtifactOperationFailed, "open_binary", args{"path": asar + "!/inner.tar!/main.js", "integrity_policy": recordAndContinue})
}

func TestMembersAndChanges(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, `mkdir -p app/lib; cp /bin/true app/lib/core.so; cp "$1" app/fat; tar czf inner.tgz -C app .; zip -q app.zip inner.tgz`,
		fixture.Build(t, fixture.MachOUniversal, fixture.Sample))
	c := mcptest.Start(t)
	inner := filepath.Join(dir, "app.zip!/inner.tgz")
	if got := mcptest.Get[workspace.OpenResult](c, "open_binary", args{"path": inner + "!/fat!/arm64"}); got.Format != "mach-o" || *got.Architecture != "arm64" {
		t.Errorf("opened %+v", got)
	}
	c.Fail(tool.TargetUnavailable, "open_binary", args{"path": inner + "!/core.so"})
	if got := mcptest.Get[workspace.OpenResult](c, "open_binary", args{"path": inner + "!/lib/core.so"}); got.SHA256 != digest(t, "/bin/true") {
		t.Errorf("opened %+v", got)
	}
	shell(t, dir, `touch app.zip`)
	c.Call("list_segments", args{})
	shell(t, dir, `zip -q app.zip app/fat`)
	c.Fail(tool.ArtifactChanged, "list_segments", args{})

	c.Call("open_binary", args{"path": filepath.Join(dir, "app")})
	c.Fail(tool.CapabilityUnavailable, "list_segments", args{})
	shell(t, dir, `touch app/fat`)
	reply := c.Call("inspect_artifact", args{})
	found := rows(t, c, reply.Ref(), args{"entry_kinds": []string{"slice"}, "logical_paths": []string{"fat", "fat!/x86_64"}})
	if len(found) != 1 || found[0].Format != "mach-o" {
		t.Fatalf("the view has %+v", found)
	}
	inspection := decode[artifacts.Inspection](t, reply.Value)
	wantID, _ := evidence.Hash(args{"root_artifact_id": inspection.Subject.RootArtifactID, "logical_path": "fat!/x86_64", "entry_kind": "slice"})
	wantContent, _ := evidence.Hash(args{"sha256": found[0].SHA256})
	if found[0].ID != "occ_"+wantID || *found[0].ArtifactID != "art_"+wantContent {
		t.Errorf("the ids of %+v do not follow the rule", found[0])
	}
	if _, err := evidence.Parse(inspection.Substeps[0].Evidence); err != nil {
		t.Error(err)
	}
	shell(t, dir, `echo x > app/new`)
	c.Fail(tool.ArtifactChanged, "inspect_artifact", args{})
}

// The package is made of Debian's own git, as it is installed, and dpkg-deb says what it holds.
func TestDebAgreesWithDpkg(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, `mkdir -p p/DEBIAN; chmod 755 p/DEBIAN; tar c -C / usr/bin/git usr/share/git-core | tar x -C p
dpkg-query -s git | grep -v '^Status\|^Conffiles\|^ /' > p/DEBIAN/control; dpkg-deb --build -z0 -Zxz p git.deb; dpkg-deb -R git.deb raw; echo 2.0 > raw/DEBIAN/debian-binary`)
	c := mcptest.Start(t)
	summary := c.Call("inspect_artifact", args{"path": filepath.Join(dir, "git.deb"), "detail": "summary"})
	if len(summary.JSON) > 40_000 || !bytes.Contains(summary.JSON, []byte("git.deb!/usr/bin/git")) {
		t.Errorf("the summary has %d bytes: %.2000s", len(summary.JSON), summary.JSON)
	}
	raw := c.Call("inspect_artifact", args{"path": filepath.Join(dir, "raw")})
	if d := mcptest.Get[artifact.Comparison](c, "compare_artifacts", args{"left": summary.Ref(), "right": raw.Ref()}); d.Status != "unchanged" || d.Summary.Unchanged < 10 {
		t.Errorf("%+v", d)
	}
}

func TestCommands(t *testing.T) {
	dir, _ := packedApp(t)
	shell(t, dir, `zip -qr a.zip src; echo more >> src/main.js; zip -qr b.zip src; (printf 'koly\0\0\0\4'; head -c 504 /dev/zero) > image`)
	for _, c := range []struct {
		line, want string
		status     int
	}{
		{"analyze a.zip", "rea analyze 'a.zip!/src/addon.node'", 0},
		{"analyze a.zip!/src/addon.node", "addon.node: elf", 0},
		{"analyze app.asar", "JavaScript application", 0},
		{"analyze image", "Apple disk image", 1},
		{"functions a.zip", "not a native binary", 1},
		{"inspect-artifact --list app.asar", "inner.tar!/main.js", 0},
		{"inspect-artifact a.zip --integrity-policy ignore", recordAndContinue, 2},
		{"extract-artifact a.zip src/inner.tar!/main.js -o out", "Wrote 1 file,", 0},
		{"extract-artifact a.zip -o out", "exists", 1},
		{"extract-artifact a.zip absent -o out2", "no such entry", 1},
		{"extract-artifact src -o src/out", "Wrote 3 files,", 0},
		{"compare-artifacts a.zip b.zip", "src/main.js  (content)", 0},
	} {
		cmd := exec.CommandContext(t.Context(), testenv.Rea(t), strings.Fields(c.line)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+t.TempDir(), "XDG_DATA_HOME=")
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != c.status || !strings.Contains(string(out), c.want) {
			t.Errorf("rea %s: status %d\n%s", c.line, cmd.ProcessState.ExitCode(), out)
		}
	}
}
