package properties

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rea/internal/artifact"
	"rea/internal/testenv"
)

func pack(t *testing.T, asZip bool, names, contents []string) []byte {
	var data bytes.Buffer
	zipped, tarred := zip.NewWriter(&data), tar.NewWriter(&data)
	for i, name := range names {
		var w io.Writer = tarred
		var err error
		if asZip {
			w, err = zipped.Create(name)
		} else {
			err = tarred.WriteHeader(&tar.Header{Name: name, Size: int64(len(contents[i]))})
		}
		check(t, err)
		_, err = io.WriteString(w, contents[i])
		check(t, err)
	}
	check(t, map[bool]io.Closer{true: zipped, false: tarred}[asZip].Close())
	return data.Bytes()
}

func TestExtractionKeepsEveryFileInsideItsFolder(t *testing.T) {
	r := testenv.Random(t)
	for round := range 60 {
		var names, contents []string
		for i := range 1 + r.IntN(25) {
			name := ""
			for range r.IntN(4) {
				name += pick(r, "a", "A", "..", ".", "", "C:", "a!", text(r)) + pick(r, "/", "/", `\`)
			}
			names = append(names, name+pick(r, "a", "A", "a~2", "a!", text(r)+"x", strings.Repeat("é", 200)))
			contents = append(contents, fmt.Sprint("content ", i))
		}
		input, above := filepath.Join(t.TempDir(), "archive"), t.TempDir()
		check(t, os.WriteFile(input, pack(t, round%2 == 0, names, contents), 0o600))
		root, err := artifact.Open(t.Context(), input, artifact.Options{})
		check(t, err)
		w, err := artifact.NewWriter(filepath.Join(above, "1", "2", "3", "out"))
		check(t, err)
		x, err := root.Extract(t.Context(), w, artifact.Selection{})
		check(t, err)
		check(t, w.Close())
		root.Close()
		var found []string
		check(t, filepath.WalkDir(above, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			if !slices.ContainsFunc(x.Files, func(f artifact.Extracted) bool { return filepath.Join(w.Dir, f.RelativePath) == path }) || !strings.HasPrefix(path, w.Dir) {
				t.Errorf("%q is outside the folder, or was not reported", path)
			}
			data, err := os.ReadFile(path)
			found = append(found, string(data))
			return err
		}))
		if slices.Sort(found); !slices.Equal(found, slices.Sorted(slices.Values(contents))) {
			t.Fatalf("of %q, the contents %q were written; skipped: %v", names, found, x.Skipped)
		}
	}
}
