package artifact

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"rea/internal/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t testing.TB, name string, content []byte) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return name
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func sum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// sample is what every packer is given. Its sizes lie on both sides of a chunk.
func sample() map[string]string {
	return map[string]string{
		"main.js": "console.log(1)\n", "empty": "", "lib/café 日本.txt": "unicode", "lib/noise.bin": noise(chunkSize + 7),
		"lib/chunk": strings.Repeat("x", chunkSize), "lib/" + strings.Repeat("long", 40): "long name",
	}
}

// pack runs a shell script in a fresh folder that has the sample in src, and returns that folder.
func pack(t testing.TB, script string, programs ...string) string {
	t.Helper()
	for _, program := range programs {
		testenv.Program(t, program)
	}
	dir := t.TempDir()
	for name, content := range sample() {
		write(t, filepath.Join(dir, "src", name), []byte(content))
	}
	if strings.Contains(script, "$ASAR") {
		script = strings.ReplaceAll(script, "$ASAR", `node "`+testenv.NPM(t, "artifact", "@electron/asar/bin/asar.js")+`"`)
	}
	testenv.Run(t, "bash", "-ec", `export LC_ALL=C.UTF-8; cd "$0"; `+script, dir)
	return dir
}

func open(t testing.TB, name string, policy Policy) *Root {
	t.Helper()
	root, err := Open(t.Context(), name, Options{Policy: policy})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { root.Close() })
	return root
}

func inventoryOf(t testing.TB, name string, policy Policy) *Inventory {
	t.Helper()
	inventory, err := open(t, name, policy).Inventory(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return inventory
}

// verified maps the paths under prefix to their digests.
func verified(inventory *Inventory, prefix string) map[string]string {
	found := map[string]string{}
	for _, o := range inventory.Occurrences[1:] {
		if name, ok := strings.CutPrefix(o.Path, prefix); ok && o.HashStatus == Verified {
			found[name] = o.SHA256
		}
	}
	return found
}

const (
	debScript = `mkdir -p p/DEBIAN p/opt; chmod 755 p/DEBIAN; cp -r src p/opt/x
printf 'Package: x\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: x\n' > p/DEBIAN/control; dpkg-deb --build -Z`
	rpmScript = `printf 'Name: x\nVersion: 1\nRelease: 1\nSummary: x\nLicense: MIT\nBuildArch: noarch\nAutoReqProv: no\n%%description\nx\n%%install\nmkdir -p %%{buildroot}/opt\ncp -r %s/src %%{buildroot}/opt/x\n%%files\n/opt/x\n' "$PWD" > x.spec
rpm() { rpmbuild --quiet -bb x.spec -D "_topdir $PWD/top" -D "_dbpath $PWD/db" -D "__os_install_post %{nil}" -D "_binary_payload $1"; mv top/RPMS/*/*.rpm out; }; rpm `
)

// The output is always called "out", so only its content can tell its format.
var packers = []struct{ name, format, prefix, program, script string }{
	{"folder", "directory", "", "cp", `cp -r src out`},
	{"zip", "zip", "", "zip", `cd src; zip -qr ../o.zip .; mv ../o.zip ../out`},
	{"zip64", "zip", "", "zip", `cd src; zip -qr -fz ../o.zip .; mv ../o.zip ../out`},
	{"zip with descriptors", "zip", "", "zip", `cd src; zip -qr - . | cat > ../out`},
	{"zip with bzip2", "zip", "", "zip", `cd src; zip -qr -Z bzip2 - . > ../out`},
	{"zip with lzma", "zip", "", "7z", `cd src; 7z a -tzip -mm=lzma ../o.zip .; mv ../o.zip ../out`},
	{"zip after a script", "zip", "", "zip", `cd src; zip -qr ../o.zip .; (echo '#!/bin/sh'; cat ../o.zip) > ../out`},
	{"zip64 after a script", "zip", "", "zip", `cd src; zip -qr -fz ../o.zip .; (echo '#!/bin/sh'; cat ../o.zip) > ../out`},
	{"zip with a trailer", "zip", "", "zip", `cd src; zip -qr ../o.zip .; (cat ../o.zip; head -c 70000 /dev/zero) > ../out`},
	{"self-extracting", "elf", "", "zip", `cd src; zip -qr ../o.zip .; cat /bin/true ../o.zip > ../s.zip; zip -qA ../s.zip; mv ../s.zip ../out`},
	{"crx", "crx", "", "zip", `cd src; zip -qr ../o.zip .; (printf 'Cr24\3\0\0\0\4\0\0\0sign'; cat ../o.zip) > ../out`},
	{"jar", "jar", "x/", "fastjar", `mv src x; fastjar cf out x`},
	{"tar", "tar", "", "tar", `tar cf out -C src .`},
	{"pax and gzip", "tar+gzip", "", "tar", `tar czf out --format=pax -C src .; head -c 999 /dev/zero >> out`},
	{"joined tars", "tar+gzip", "", "tar", `tar cz -C src lib > out; tar cz -C src main.js empty >> out`},
	{"bzip2", "tar+bzip2", "", "bzip2", `tar cjf out -C src .`},
	{"xz with a filter", "tar+xz", "", "xz", `tar c -C src . | xz --x86 --lzma2=preset=0 > out`},
	{"lzma", "tar+lzma", "", "xz", `tar c -C src . | xz -0 -Flzma > out`},
	{"zstd", "tar+zstd", "", "zstd", `tar c -C src . | pzstd -q > out`},
	{"cpio", "cpio", "", "cpio", `cd src; find . | cpio -o -H newc > ../out`},
	{"deb with xz", "deb", "opt/x/", "dpkg-deb", debScript + `xz p out`},
	{"deb with zstd", "deb", "opt/x/", "dpkg-deb", debScript + `zstd p out`},
	{"plain deb", "deb", "opt/x/", "dpkg-deb", debScript + `none p out`},
	{"rpm with gzip", "rpm", "opt/x/", "rpmbuild", rpmScript + `w1.gzdio`},
	{"rpm with zstd", "rpm", "opt/x/", "rpmbuild", rpmScript + `w3.zstdio`},
	{"7z", "7z", "", "7z", `cd src; 7z a ../o.7z .; mv ../o.7z ../out`},
	{"7z, not solid, with BCJ2", "7z", "", "7z", `cd src; 7z a -ms=off -mhc=off -mf=BCJ2 ../o.7z .; mv ../o.7z ../out`},
	{"7z from libarchive", "7z", "", "bsdtar", `cd src; bsdtar cf ../out --format=7zip *`},
	{"xar", "pkg", "", "bsdtar", `cd src; bsdtar cf ../out --format=xar *`},
	{"pkg", "pkg", "x.pkg/Payload!/", "bsdtar", `mkdir x.pkg; bsdtar czf x.pkg/Payload --format=odc -C src .; bsdtar cf out --format=xar --options=compression=none x.pkg`},
	{"pbzx", "cpio+pbzx", "", "xz", `bsdtar cf all --format=odc -C src .; head -c 999 all > raw; tail -c +1000 all > rest; xz -0k rest
size() { printf "$(printf %016x $(stat -c%s $1) | sed 's/../\\x&/g')"; }
(printf pbzx; size all; size raw; size raw; cat raw; size rest; size rest.xz; cat rest.xz) > out`},
	{"asar", "asar", "", "node", `$ASAR pack src out --unpack '*.bin'`},
	{"asar in a tar", "tar+gzip", "a.asar!/", "node", `$ASAR pack src a.asar --unpack '*.bin'; tar czf out a.asar a.asar.unpacked`},
	{"three levels", "zip", "b.7z!/a.tgz!/", "7z", `tar czf a.tgz -C src .; 7z a b.7z a.tgz; zip -q - b.7z > out`},
	{"jar after a script, in a zip", "zip", "run!/", "zip", `(echo '#!/bin/sh'; cd src; zip -qr - . | cat) > run; zip -q - run > out`},
}

func TestRealPackers(t *testing.T) {
	want := map[string]string{}
	for name, content := range sample() {
		want[name] = sum(content)
	}
	for _, p := range packers {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			out := filepath.Join(pack(t, p.script, p.program), "out")
			inventory := inventoryOf(t, out, Fail)
			if inventory.Manifest.RootFormat != p.format || len(inventory.Problems) > 0 {
				t.Errorf("format %s, problems %v", inventory.Manifest.RootFormat, inventory.Problems)
			}
			if diff := cmp.Diff(want, verified(inventory, p.prefix)); diff != "" {
				t.Fatal(diff)
			}
			w := must(NewWriter(out + ".d"))
			must(open(t, out, Fail).Extract(t.Context(), w, Selection{Nested: true}))
			must(0, w.Close())
			for name, digest := range want {
				if got := must(open(t, out+Separator+p.prefix+name, Fail).Digest(t.Context())); got != digest {
					t.Errorf("the member %s has the wrong content", name)
				}
				if got := must(os.ReadFile(filepath.Join(w.Dir, p.prefix, name))); sum(string(got)) != digest {
					t.Errorf("%s was extracted with the wrong content", name)
				}
			}
		})
	}
}

func TestFileSystem(t *testing.T) {
	dir := pack(t, `ln -s lib/chunk src/link; mkdir -p app/resources; $ASAR pack src app/resources/app.asar --unpack '*.bin'
tar czf app.tgz -C app .; (cd app; zip -qr ../app.zip .); echo secret > secret; ln -s ../secret app/up; ln -s "$PWD/secret" app/absolute`, "node", "zip")
	for _, name := range []string{"app", "app.tgz", "app.zip"} {
		f := must(OpenFS(t.Context(), filepath.Join(dir, name), Options{}))
		defer f.Close()
		want := sample()
		want["link"] = want["lib/chunk"]
		for name, content := range want {
			if got, err := fs.ReadFile(f, "resources/app.asar/"+name); string(got) != content || err != nil {
				t.Errorf("%s: %d bytes, %v", name, len(got), err)
			}
		}
		for _, link := range []string{"up", "absolute"} {
			if _, err := fs.ReadFile(f, link); err == nil {
				t.Errorf("the link %s led outside", link)
			}
		}
	}
	f := must(OpenFS(t.Context(), write(t, filepath.Join(dir, "small.zip"), zipOf("a/b.js", "1", "c", "2")), Options{}))
	defer f.Close()
	if err := fstest.TestFS(f, "a/b.js", "c"); err != nil {
		t.Error(err)
	}
}

func TestLinks(t *testing.T) {
	dir := pack(t, `cd src; ln main.js hard; ln -s lib dir; ln -s dir/chunk soft; ln -s loop loop; ln -s /etc/passwd out
tar cf ../a.tar .; find . | cpio -o -H newc > ../a.cpio; bsdtar cf ../a.xar --format=xar *`, "cpio", "bsdtar")
	for _, name := range []string{"a.tar", "a.cpio", "a.xar"} {
		name = filepath.Join(dir, name)
		for member, same := range map[string]string{"hard": "main.js", "main.js": "main.js", "soft": "lib/chunk"} {
			if must(open(t, name+Separator+member, Fail).Digest(t.Context())) != sum(sample()[same]) {
				t.Errorf("%s: %s is not %s", name, member, same)
			}
		}
		for _, member := range []string{"loop", "out", "lib"} {
			if _, err := Open(t.Context(), name+Separator+member, Options{}); err == nil {
				t.Errorf("%s: %s opened", name, member)
			}
		}
		for _, member := range []string{"hard", "main.js"} { // one of them has its content under the other's name
			w := must(NewWriter(name + "." + member))
			x := must(open(t, name, Fail).Extract(t.Context(), w, Selection{Paths: []string{member}}))
			if w.Close(); len(x.Files) != 1 || string(must(os.ReadFile(filepath.Join(w.Dir, member)))) != sample()["main.js"] {
				t.Errorf("%s: extracted %v", name, x.Files)
			}
		}
	}
}

func TestNamesWithTheSeparator(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "a.zip"), zipOf("x", "member"))
	write(t, filepath.Join(dir, "a.zip!", "x"), []byte("real"))
	write(t, filepath.Join(dir, "hi!", "b!.zip"), zipOf("wow!/y", "inner"))
	for name, want := range map[string]string{"a.zip!/x": "real", "hi!/b!.zip!/wow!/y": "inner"} {
		if must(open(t, filepath.Join(dir, name), Fail).Digest(t.Context())) != sum(want) {
			t.Errorf("%s is not %q", name, want)
		}
	}
}
