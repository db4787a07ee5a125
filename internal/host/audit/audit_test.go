package audit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestReadJoinsOutcomesAcrossFilesAndSurvivesACutLine(t *testing.T) {
	log := &Log{Dir: t.TempDir()}
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	first, err := log.Decide(Record{Name: "first\n", Decision: "allowed"})
	must(err)
	must(log.Close())
	path := filepath.Join(log.Dir, current)
	must(os.Rename(path, filepath.Join(log.Dir, "20260101T000000.jsonl")))
	must(os.WriteFile(path, []byte(`{"id":"cut`), 0o600))
	log.Finish(first, "ok", "", time.Second)
	_, err = log.Decide(Record{Name: "second", Decision: "refused"})
	must(err)
	must(log.Close())

	all := func(*Record) bool { return true }
	records, damaged, err := Read(log.Dir, 0, all)
	if must(err); len(records) != 2 || damaged != 1 || records[0].Name != "first\n" || records[0].Milliseconds != 1000 {
		t.Errorf("%d damaged, records %+v", damaged, records)
	}
	if records, _, err = Read(log.Dir, 1, all); err != nil || len(records) != 1 || records[0].Name != "second" {
		t.Errorf("the latest is %+v, %v", records, err)
	}
}

func TestALineOfANewerVersionIsNotMisread(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, current), []byte(`{"version":2,"id":"a-1","decision":{"new":true}}`+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, _, err := Read(dir, 0, func(*Record) bool { return true }); err == nil || !strings.Contains(err.Error(), "upgrade rea") {
		t.Errorf("got %v", err)
	}
}
