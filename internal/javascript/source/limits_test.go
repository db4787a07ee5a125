package source

import (
	"errors"
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"
)

// crowded is a file system whose top folder lists these entries.
type crowded struct {
	fstest.MapFS
	top []fs.DirEntry
}

func (c crowded) ReadDir(name string) ([]fs.DirEntry, error) {
	if name == "." {
		return c.top, nil
	}
	return nil, nil
}

func isPast(err error, limit int64) bool {
	past, ok := errors.AsType[*LimitError](err)
	return ok && past.Limit == limit
}

func TestNumberOfFiles(t *testing.T) {
	files := fstest.MapFS{"a.js": {}, "folder": {Mode: fs.ModeDir}}
	entries, err := files.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	full := append(slices.Repeat(entries[:1], 1_000_000), entries[1])
	if tree, err := Walk(t.Context(), crowded{files, full}); err != nil || len(tree.Files) != 1_000_000 {
		t.Errorf("at the limit: %d files, %v", len(tree.Files), err)
	}
	if _, err := Walk(t.Context(), crowded{files, append(full, entries[0])}); !isPast(err, 1_000_000) {
		t.Errorf("past the limit: %v", err)
	}
}

// Each recovery begins with room for one more source of one byte.
func TestSizeOfARecovery(t *testing.T) {
	for limit, r := range map[int64]*recovery{
		4 << 30:   {bytes: 4<<30 - 1},
		1_000_000: {Recovery: Recovery{Files: make([]Recovered, 999_999, 1_000_000)}},
	} {
		var written []string
		r.written, r.write = map[[2]string]bool{}, func(name, _ string) (string, error) {
			written = append(written, name)
			return name, nil
		}
		last, past := r.addScript("last.js", "a"), r.addScript("past.js", "b")
		if last != nil || !isPast(past, limit) || !slices.Equal(written, []string{"modules/last.js"}) {
			t.Errorf("at %d: %v; past it: %v; written: %q", limit, last, past, written)
		}
	}
}
