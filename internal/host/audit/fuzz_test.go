package audit

import (
	"os"
	"path/filepath"
	"testing"
)

// FuzzRead requires that no damage hides the record that follows it.
func FuzzRead(f *testing.F) {
	f.Add(`{"id":"1","decision":"allowed"}` + "\n" + `{"id":"1","outcome":"ok","milliseconds":3}` + "\n" + `{"id":"2","outc`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, damage string) {
		if err := os.WriteFile(filepath.Join(dir, "a.jsonl"), []byte(damage+"\n"+`{"id":"last","decision":"refused"}`+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		records, _, err := Read(dir, 1, func(*Record) bool { return true })
		if err != nil || len(records) != 1 || records[0].ID != "last" {
			t.Errorf("got %v, %v", records, err)
		}
	})
}
