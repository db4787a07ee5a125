package session

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"rea/internal/evidence"
)

func FuzzSnapshot(f *testing.F) {
	var empty bytes.Buffer
	if _, _, err := new(evidence.Ledger).WriteBundle(&empty); err != nil {
		f.Fatal(err)
	}
	f.Add([]byte(`{"format":"rea-snapshot","version":1,"target":{"sha256":"00","architecture":"x86_64"},` +
		`"annotations":[{"kind":"name","address":"0x10","key":"k","value":"v"}],"bundle":` + empty.String() + "}"))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	path := filepath.Join(f.TempDir(), "snapshot.json")
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		var bundle evidence.Ledger
		defer bundle.Clear()
		if head, err := readSnapshot(t.Context(), path, &bundle); err == nil && (head.Format != snapshotFormat || head.Version != snapshotVersion) {
			t.Errorf("accepted %+v", head)
		}
	})
}
