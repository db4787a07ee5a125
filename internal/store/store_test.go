package store

import (
	"database/sql"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnnotations(t *testing.T) {
	s := &Store{Dir: filepath.Join(t.TempDir(), "a folder?#%")}
	defer s.Close()
	arm, intel := Binary{"digest", "arm64"}, Binary{"digest", "x86_64"}
	if _, err := s.Annotations(t.Context(), arm, nil); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(s.Dir); err == nil {
		t.Error("reading created the data folder")
	}
	top := Place{Kind: Name, Address: math.MaxUint64}
	if err := s.Annotate(t.Context(), arm, []Edit{{Place: top, Value: "kept\x00é"}, {Place: top, Value: "ignored", KeepExisting: true}}); err != nil {
		t.Fatal(err)
	}
	stored, err := s.Annotations(t.Context(), arm, nil)
	if err != nil || stored.Values[top] != "kept\x00é" {
		t.Fatalf("got %v, %v", stored, err)
	}
	if again, _ := s.Annotations(t.Context(), arm, stored); again != stored {
		t.Error("unchanged annotations were read again")
	}
	if other, _ := s.Annotations(t.Context(), intel, nil); len(other.Values) != 0 {
		t.Error("two slices share annotations")
	}
}

func TestNewerDatabaseIsLeftAlone(t *testing.T) {
	s := &Store{Dir: t.TempDir()}
	defer s.Close()
	if err := s.Write(t.Context(), func(tx *sql.Tx) error {
		_, err := tx.Exec("PRAGMA user_version = 1000")
		return err
	}); err != nil {
		t.Fatal(err)
	}
	if _, err := (&Store{Dir: s.Dir}).Reader(t.Context()); err == nil || !strings.Contains(err.Error(), "upgrade rea") {
		t.Errorf("got %v", err)
	}
}
