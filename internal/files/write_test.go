package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestPublishIsAllOrNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out")
	text := func(s string, then func() error) func(io.Writer) error {
		return func(w io.Writer) error {
			_, err := io.WriteString(w, s)
			return errors.Join(err, then())
		}
	}
	ok := func() error { return nil }
	expect := func(err, want error, content string) {
		t.Helper()
		got, _ := os.ReadFile(path)
		entries, _ := os.ReadDir(dir)
		if !errors.Is(err, want) || string(got) != content || len(entries) != 1 {
			t.Errorf("got %v, %q and %d files; want %v and %q alone", err, got, len(entries), want, content)
		}
	}
	_, err := Publish(t.Context(), path, false, text("late", func() error { return os.WriteFile(path, []byte("first"), 0o600) }))
	expect(err, fs.ErrExist, "first")
	_, err = Publish(t.Context(), path, true, text("half", func() error { return io.ErrShortWrite }))
	expect(err, io.ErrShortWrite, "first")
	ctx, cancel := context.WithCancel(t.Context())
	_, err = Publish(ctx, path, true, text("cancelled", func() error { cancel(); return nil }))
	expect(err, context.Canceled, "first")
	_, err = Publish(t.Context(), dir, true, text("folder", ok))
	expect(err, fs.ErrInvalid, "first")
	_, err = Publish(t.Context(), path, true, text("second", ok))
	expect(err, nil, "second")
}
