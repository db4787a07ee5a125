package artifact

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// zipOf packs pairs of name and content.
func zipOf(pairs ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for pair := range slices.Chunk(pairs, 2) {
		must(must(w.Create(pair[0])).Write([]byte(pair[1])))
	}
	w.Close()
	return out.Bytes()
}

// asarOf packs a header and the contents that follow it.
func asarOf(header, data string) []byte {
	var out []byte
	for _, v := range []int{4, len(header) + 8, len(header) + 4, len(header)} {
		out = binary.LittleEndian.AppendUint32(out, uint32(v))
	}
	return append(out, header+data...)
}

func saved(t testing.TB, content []byte) string {
	return write(t, filepath.Join(t.TempDir(), "in"), content)
}

func reasons(inventory *Inventory) (list []string) {
	for _, p := range inventory.Problems {
		list = append(list, p.Path+" "+p.Reason)
	}
	return list
}

func TestBentZips(t *testing.T) {
	const manifest = "AndroidManifest.xml"
	central := func(z []byte) []byte { return z[bytes.Index(z, []byte("PK\x01\x02")):] }
	end := func(z []byte) []byte { return z[len(z)-22:] }
	for name, c := range map[string]struct {
		bend     func(z []byte) []byte
		problems []string
	}{
		"wrong count":           {bend: func(z []byte) []byte { end(z)[8], end(z)[10] = 9, 9; return z }},
		"wrong disk":            {bend: func(z []byte) []byte { end(z)[4] = 7; return z }},
		"wrong directory size":  {bend: func(z []byte) []byte { end(z)[12]--; return z }},
		"comment too long":      {bend: func(z []byte) []byte { end(z)[20] = 99; return z }},
		"end record in comment": {bend: func(z []byte) []byte { end(z)[20] = 22; return append(z, zipOf()...) }},
		"false encryption":      {bend: func(z []byte) []byte { central(z)[8] |= 1; return z }},
		"unknown method":        {bend: func(z []byte) []byte { central(z)[10] = 77; return z }},
		"local header differs":  {bend: func(z []byte) []byte { z[8], z[30] = 55, 'Z'; return z }},
		"signing block": {bend: func(z []byte) []byte {
			at := len(z) - len(central(z))
			binary.LittleEndian.PutUint32(end(z)[16:], uint32(at+16))
			return slices.Insert(z, at, []byte("APK Sig Block 42")...)
		}},
		"no directory":    {func(z []byte) []byte { return z[:len(z)-len(central(z))] }, []string{". damaged-container"}},
		"wrong checksum":  {func(z []byte) []byte { central(z)[16]++; return z }, []string{manifest + " checksum"}},
		"bad data":        {func(z []byte) []byte { z[30+len(manifest)] = 7; return z }, []string{manifest + " unreadable"}},
		"offset past end": {func(z []byte) []byte { central(z)[45] = 1; return z }, []string{manifest + " unreadable"}},
	} {
		inventory := inventoryOf(t, saved(t, c.bend(zipOf(manifest, "one", "b", "two"))), Fail)
		want := map[string]string{manifest: sum("one"), "b": sum("two")}
		if len(c.problems) > 0 && strings.HasPrefix(c.problems[0], manifest) {
			delete(want, manifest)
		}
		if got := verified(inventory, ""); !maps.Equal(got, want) || !slices.Equal(reasons(inventory), c.problems) {
			t.Errorf("%s: verified %v, problems %v", name, got, inventory.Problems)
		}
	}
	if got := verified(inventoryOf(t, saved(t, zipOf("caf\x82\\a", "1")), Fail), ""); got["café/a"] == "" {
		t.Errorf("a DOS name became %v", got)
	}
}

func TestBentTars(t *testing.T) {
	dir := pack(t, `cd src; echo one > a; echo two > b; tar cf ../gnu a b; tar cf ../pax --format=pax a b`)
	header := func(data []byte, at, field int, text string) []byte {
		block, checksum := data[at:at+512], 0
		copy(block[field:], text)
		copy(block[148:], "        ")
		for _, b := range block {
			checksum += int(b)
		}
		copy(block[148:], fmt.Sprintf("%06o\x00", checksum))
		return data
	}
	gnu := func() []byte { return must(os.ReadFile(filepath.Join(dir, "gnu"))) }
	pax := must(os.ReadFile(filepath.Join(dir, "pax")))
	pax[512] = 'x'
	for name, c := range map[string]struct {
		content            []byte
		verified, problems int
	}{
		"owner and time": {header(header(gnu(), 0, 108, "NaN"), 1024, 136, "-1.5"), 2, 0},
		"no end marker":  {gnu()[:2048], 2, 0},
		"pax record":     {pax, 2, 1},
		"size":           {header(gnu(), 0, 124, "huge"), 1, 1},
	} {
		inventory := inventoryOf(t, saved(t, c.content), Fail)
		if got := verified(inventory, ""); len(got) != c.verified || got["b"] != sum("two\n") || len(inventory.Problems) != c.problems {
			t.Errorf("%s: verified %v, problems %v", name, got, inventory.Problems)
		}
	}
}

// sevenZipOf wraps a header, with the checksums that it needs to be read at all.
func sevenZipOf(header string) []byte {
	le := binary.LittleEndian
	start := le.AppendUint32(le.AppendUint64(make([]byte, 8), uint64(len(header))), crc32.ChecksumIEEE([]byte(header)))
	return slices.Concat(le.AppendUint32([]byte("7z\xbc\xaf\x27\x1c\x00\x04"), crc32.ChecksumIEEE(start)), start, []byte(header))
}

func TestDamageHidesNoSibling(t *testing.T) {
	dir := pack(t, `mkdir d; cd src; zip -q -P secret ../d/locked.zip main.js; zip -q ../d/locked.zip lib/chunk; 7z a -psecret -mhe ../d/locked.7z main.js
tar cz main.js lib/noise.bin | head -c 200000 > ../d/cut.tgz || true; printf 'PK\3\4' > ../d/stub.zip; mkfifo ../d/pipe
(head -c 999 /dev/zero; printf 'koly\0\0\0\4'; head -c 504 /dev/zero) > ../d/image`, "zip", "7z")
	write(t, filepath.Join(dir, "d", "odd.asar"), asarOf(`{"files":{"a":{"size":[1]},"b":{"size":9,"offset":"99"},"c":{"size":1,"offset":0}}}`, "c"))
	inventory := inventoryOf(t, filepath.Join(dir, "d"), Fail)
	want := []string{
		"cut.tgz damaged-container", "cut.tgz!/lib/noise.bin unreadable", "image unsupported-container", "locked.7z damaged-container",
		"locked.zip!/main.js encrypted", "odd.asar!/a unreadable", "odd.asar!/b unreadable", "stub.zip damaged-container",
	}
	if diff := cmp.Diff(want, reasons(inventory)); diff != "" || inventory.Coverage.Status != "partial" {
		t.Error(inventory.Coverage, diff)
	}
	for _, name := range []string{"cut.tgz!/main.js", "locked.zip!/lib/chunk", "odd.asar!/c"} {
		if verified(inventory, "")[name] == "" {
			t.Errorf("%s is hidden", name)
		}
	}
}

func TestExtractionStaysInsideAndKeepsEverything(t *testing.T) {
	dir := t.TempDir()
	var out bytes.Buffer
	tw := tar.NewWriter(&out)
	names := []string{
		"../escape", filepath.Join(dir, "absolute"), "link/through", "same", "same", "same~2", "./same", "Same", "both", "both/child", "tree/leaf", "tree",
		`..\windows`, "bad\xff\x1b", strings.Repeat("n", 300), strings.Repeat("d/", 300) + "deep", ".",
	}
	must(0, tw.WriteHeader(&tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: dir}))
	must(0, tw.WriteHeader(&tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: "/etc/passwd"}))
	var want, got []string
	for i, name := range names {
		want = append(want, fmt.Sprintf("%02d", i))
		must(0, tw.WriteHeader(&tar.Header{Name: name, Size: 2, Mode: 0o4777, Format: tar.FormatGNU}))
		must(tw.Write([]byte(want[i])))
	}
	tw.Close()
	w := must(NewWriter(filepath.Join(dir, "out")))
	x := must(open(t, saved(t, out.Bytes()), Fail).Extract(t.Context(), w, Selection{}))
	must(0, w.Close())
	must(0, filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			if mode := must(d.Info()).Mode(); !strings.HasPrefix(name, w.Dir+"/") || mode&^0o755 != 0 {
				t.Errorf("wrote %s with mode %v", name, mode)
			}
			got = append(got, string(must(os.ReadFile(name))))
		}
		return err
	}))
	if slices.Sort(got); !slices.Equal(got, want) || len(x.Files) != len(want) || len(x.Skipped) != 2 {
		t.Errorf("wrote %v, reported %d, skipped %v", got, len(x.Files), x.Skipped)
	}
	if _, err := NewWriter(w.Dir); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a folder that exists gave %v", err)
	}
}

func TestLimits(t *testing.T) {
	deep := zipOf("x", "1")
	for range MaxDepth {
		deep = zipOf("z", string(deep))
	}
	var declared bytes.Buffer
	zw := zip.NewWriter(&declared)
	for i := range 10 {
		must(zw.CreateRaw(&zip.FileHeader{Name: fmt.Sprint(i), Method: zip.Deflate, UncompressedSize64: 1 << 30}))
	}
	zw.Close()
	lying := zipOf("x", strings.Repeat("0", 4<<20))
	clear(lying[bytes.Index(lying, []byte("PK\x01\x02"))+24:][:4])
	for _, c := range []struct {
		resource string
		content  []byte
		limit    int64
	}{
		{"nesting_depth", deep, 0}, {"expanded_bytes", declared.Bytes(), 0}, {"expanded_bytes", lying, 1 << 20},
		{"entries", sevenZipOf("\x01\x05\xf0\xff\xff\xff\xff\x00\x00"), 0},
	} {
		root := must(Open(t.Context(), saved(t, c.content), Options{MaxExpandedBytes: c.limit}))
		_, err := root.Inventory(t.Context())
		if limit, ok := errors.AsType[*LimitError](err); !ok || limit.Resource != c.resource {
			t.Errorf("want the limit on %s, got %v", c.resource, err)
		}
		root.Close()
	}
}

func TestCompare(t *testing.T) {
	left := inventoryOf(t, saved(t, zipOf("same", "1", "edit", "2", "old", "3", "gone", "4", "in.zip", string(zipOf("a", "5")))), Fail)
	right := inventoryOf(t, saved(t, zipOf("same", "1", "edit", "9", "dir/", "", "dir/new", "3", "in.zip", "PK\x03\x04")), Fail)
	var got []string
	for _, change := range Compare(left, right).Changes {
		got = append(got, strings.TrimSpace(change.Class+" "+change.Path+" "+change.MovedFrom))
	}
	if diff := cmp.Diff([]string{"added dir/new old", "changed edit", "removed gone", "changed in.zip", "unknown in.zip!/a", "removed old"}, got); diff != "" {
		t.Error(diff)
	}
	if c := Compare(left, left); c.Status != Unchanged || !c.Identical || c.Summary.Unchanged != 6 {
		t.Errorf("against itself: %+v", c)
	}
}

// FuzzSevenZipHeader gets past the checksums, which stop FuzzInventory.
func FuzzSevenZipHeader(f *testing.F) {
	dir := pack(f, `cd src; 7z a -mhc=off -mf=BCJ2 ../a.7z main.js empty lib/chunk`, "7z")
	archive := must(os.ReadFile(filepath.Join(dir, "a.7z")))
	f.Add(string(archive[32+binary.LittleEndian.Uint64(archive[12:]):]))
	f.Fuzz(func(t *testing.T, header string) {
		root := must(Open(t.Context(), write(t, filepath.Join(dir, "input"), sevenZipOf(header)), Options{MaxExpandedBytes: 1 << 20}))
		defer root.Close()
		if inventory, err := root.Inventory(t.Context()); (inventory == nil) == (err == nil) {
			t.Fatal("want an inventory or an error")
		}
	})
}

// FuzzInventory reads every container. A panic that a reader turned into a problem is still a fault.
func FuzzInventory(f *testing.F) {
	dir := pack(f, `cd src; echo hi > a; ln a b; ln -s a c; set -- a b c; tar cf ../1 -b1 "$@"; ls "$@" | cpio -o -H newc > ../2; ls "$@" | cpio -o -H odc > ../3
cp a long-enough-for-a-table; ar rc ../4 a long-*; bsdtar cf ../5 --format=xar "$@"; zip -qy -fz ../6.zip "$@"; mv ../6.zip ../6; cp ../1 data.tar; mv a debian-binary; ar rc ../7 debian-binary data.tar`, "cpio", "ar", "bsdtar", "zip")
	for _, name := range "1234567" {
		f.Add(must(os.ReadFile(filepath.Join(dir, string(name)))))
	}
	f.Add(zipOf("AndroidManifest.xml", "1", "b", string(zipOf("c", "2"))))
	f.Add(zipOf("a", "1")[:70])
	f.Add(asarOf(`{"files":{"d":{"files":{"a":{"size":1,"offset":"0","integrity":{"hash":"00"}}}},"l":{"link":"d"},"u":{"size":1,"unpacked":true}}}`, "a"))
	f.Add([]byte("\xca\xfe\xba\xbe\x00\x00\x00\x01\x01\x00\x00\x07\x00\x00\x00\x03\x00\x00\x00\x1c\x00\x00\x00\x01\x00\x00\x00\x00x"))
	f.Add(slices.Concat([]byte("\xed\xab\xee\xdb"), make([]byte, 92), bytes.Repeat(append([]byte("\x8e\xad\xe8"), make([]byte, 13)...), 2), must(os.ReadFile(filepath.Join(dir, "2")))))
	name := filepath.Join(dir, "input")
	f.Fuzz(func(t *testing.T, data []byte) {
		root := must(Open(t.Context(), write(t, name, data), Options{Policy: RecordAndContinue, MaxExpandedBytes: 1 << 20}))
		defer root.Close()
		inventory, err := root.Inventory(t.Context())
		if err != nil {
			inventory = &Inventory{}
		}
		if text := fmt.Sprint(err, inventory.Problems); strings.Contains(text, "runtime error") {
			t.Fatal(text)
		}
		seen := map[string]bool{}
		for _, o := range inventory.Occurrences {
			if seen[o.Path] || !fs.ValidPath(o.Path) {
				t.Fatalf("the path %q is repeated or unsafe", o.Path)
			}
			seen[o.Path] = true
		}
	})
}
