package promises_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"rea/internal/store"
	"rea/internal/testenv"
)

const stored = "testdata/stored"

// TestWhatEachReleaseStoredOpensWhole runs open.txtar on a copy of each release's
// files. The condition [since:N] holds for those whose database had version N or later.
func TestWhatEachReleaseStoredOpensWhole(t *testing.T) {
	rea := testenv.Rea(t)
	releases := must(filepath.Glob(stored + "/database-*"))
	if len(releases) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, folder := range releases {
		version := must(strconv.Atoi(strings.TrimPrefix(filepath.Base(folder), "database-")))
		t.Run(filepath.Base(folder), func(t *testing.T) {
			testscript.Run(t, testscript.Params{
				Files: []string{stored + "/open.txtar"},
				Setup: func(env *testscript.Env) error {
					env.Setenv("PATH", filepath.Dir(rea)+string(os.PathListSeparator)+env.Getenv("PATH"))
					env.Setenv("REA_HOME", filepath.Join(env.WorkDir, "home"))
					env.Setenv("REA_KEYRING", "off")
					return os.CopyFS(env.WorkDir, os.DirFS(folder))
				},
				Condition: func(condition string) (bool, error) {
					least, err := strconv.Atoi(strings.TrimPrefix(condition, "since:"))
					return version >= least, err
				},
			})
		})
	}
}

func TestTheCurrentDatabaseHasAFixture(t *testing.T) {
	fresh, version := store.Store{Dir: t.TempDir()}, 0
	defer fresh.Close()
	if err := fresh.Write(t.Context(), func(tx *sql.Tx) error { return tx.QueryRow("PRAGMA user_version").Scan(&version) }); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(fmt.Sprintf("%s/database-%d", stored, version)); err != nil {
		t.Errorf("%v; add what is new to write.sh and open.txtar, and run write.sh with that folder", err)
	}
}
