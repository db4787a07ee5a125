//go:build linux

package limits

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func zipOf(t *testing.T, entries ...zip.FileHeader) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, entry := range entries {
		_, err := archive.CreateRaw(&entry)
		check(t, err)
	}
	check(t, archive.Close())
	return data.Bytes()
}

func tarOf(t *testing.T, name string, content []byte) []byte {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	check(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
	_, err := archive.Write(content)
	check(t, err)
	check(t, archive.Close())
	return data.Bytes()
}

func refused(t *testing.T, path, resource string) {
	t.Helper()
	rea(t, 1, "inspect-artifact", path, "--json").says("resource_constraint", resource)
}

func TestArchiveNesting(t *testing.T) {
	data := []byte("innermost")
	for range 16 {
		data = tarOf(t, "a.tar", data)
	}
	rea(t, 0, "inspect-artifact", file(t, "a.tar", data))
	refused(t, file(t, "a.tar", tarOf(t, "a.tar", data)), "nesting_depth")
}

func TestArchiveEntries(t *testing.T) {
	entries := make([]zip.FileHeader, 1_000_001)
	for i := range entries {
		entries[i].Name = strconv.Itoa(i)
	}
	refused(t, file(t, "a.zip", zipOf(t, entries...)), "entries")
}

func TestArchiveExpansion(t *testing.T) {
	refused(t, file(t, "a.zip", zipOf(t, zip.FileHeader{Name: "a", Method: zip.Deflate, UncompressedSize64: 6 << 30})), "expanded_bytes")
	// A Zstandard frame that declares no size, of blocks that each repeat a byte 128 KiB times.
	frame := append([]byte("\x28\xb5\x2f\xfd\x00\x50"), bytes.Repeat([]byte("\x02\x00\x10x"), 9000)...)
	refused(t, file(t, "a.zst", append(frame, "\x03\x00\x10x"...)), "expanded_bytes")
}

func TestDecompressorWindow(t *testing.T) {
	rea(t, 0, "inspect-artifact", file(t, "a.zst", "\x28\xb5\x2f\xfd\x00\xa8\x03\x00\x10x")).says("window")
}

func TestArchiveHeaderAndName(t *testing.T) {
	header, err := binary.Append([]byte("xar!\x00\x1c\x00\x01"), binary.BigEndian, [3]uint64{8, 256<<20 + 1})
	check(t, err)
	refused(t, file(t, "a.pkg", append(header, make([]byte, 64)...)), "header_bytes")
	listing := fmt.Sprintf(`{"files":{%q:{"size":0,"offset":"0"}}}`, strings.Repeat("n", 64<<10+4))
	listing += strings.Repeat(" ", -len(listing)&3)
	size := uint32(len(listing))
	header, err = binary.Append(nil, binary.LittleEndian, [4]uint32{4, size + 8, size + 4, size})
	check(t, err)
	refused(t, file(t, "a.asar", append(header, listing...)), "name_bytes")
}

func TestExtractedPath(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	archive := zipOf(t, zip.FileHeader{Name: strings.Repeat("d/", 5000) + "f"}, zip.FileHeader{Name: strings.Repeat("n", 5000)})
	rea(t, 0, "extract-artifact", file(t, "a.zip", archive), "-o", out).says("Wrote 2 files")
	deepest, err := os.ReadDir(filepath.Join(out, strings.Repeat("d/", 127)))
	if err != nil || len(deepest) != 1 || deepest[0].IsDir() || len(deepest[0].Name()) > 240 {
		t.Errorf("under 127 folders: %v, %v", deepest, err)
	}
}
