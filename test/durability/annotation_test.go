//go:build linux

package durability

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite" // the driver

	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/mcptest"
)

const batchSize = 40

// batch is the nth call that names several addresses at once.
func batch(n int) args {
	names := map[string]string{}
	for i := n * batchSize; i < (n+1)*batchSize; i++ {
		names[address(16+i)] = fmt.Sprintf("named_%d_%s", i, strings.Repeat("x", 100))
	}
	return args{"names": names}
}

// storedBatches counts the batches that a new process finds. Each must be whole, and the database sound.
func storedBatches(t *testing.T, c *mcptest.Client, home string) int {
	t.Helper()
	count := 0
	for _, item := range mcptest.Get[tool.Page[struct {
		Value string `json:"value"`
	}]](c, "list_names", args{"limit": blankSize}).Items {
		if strings.HasPrefix(item.Value, "named_") {
			if !strings.HasPrefix(item.Value, fmt.Sprintf("named_%d_", count)) {
				t.Fatalf("name %d is %.20s", count, item.Value)
			}
			count++
		}
	}
	if count%batchSize != 0 {
		t.Fatalf("%d names are stored, so a call was applied in part", count)
	}
	db, err := sql.Open("sqlite", filepath.Join(home, "rea.db"))
	check(t, err)
	defer db.Close()
	var verdict string
	if check(t, db.QueryRowContext(t.Context(), "PRAGMA integrity_check").Scan(&verdict)); verdict != "ok" {
		t.Fatalf("the database is damaged: %s", verdict)
	}
	return count / batchSize
}

func TestKillDuringAnnotation(t *testing.T) {
	random, home := testenv.Random(t), tempDir(t)
	acked := 0
	for round := range 10 {
		c := open(t, mcptest.Start(t, "REA_HOME="+home))
		if round > 0 {
			stored := storedBatches(t, c, home)
			if stored != acked && stored != acked+1 {
				t.Fatalf("%d calls were acknowledged, and %d are stored", acked, stored)
			}
			acked = stored
		}
		if round%3 == 0 { // in the first round, while the database is being made
			if !killWhileWriting(t, c, home, "set_addresses_names", batch(acked)) {
				acked++
			}
		} else {
			c.Call("set_addresses_names", batch(acked))
			acked++
			time.AfterFunc(time.Duration(random.IntN(20_000))*time.Microsecond, func() { _ = c.Cmd.Process.Kill() })
			for acknowledged(t, c, "set_addresses_names", batch(acked)) {
				acked++
			}
		}
		c.Close()
	}
}

func TestFullDiskDuringAnnotation(t *testing.T) {
	home := tempDir(t)
	tiny := open(t, mcptest.StartCapped(t, testenv.Caps{FileSize: 1024}, "REA_HOME="+home))
	tiny.Fail(tool.ResourceConstraint, "set_addresses_names", batch(0)) // no room even for the tables

	c, acked := open(t, mcptest.StartCapped(t, testenv.Caps{FileSize: 512 << 10}, "REA_HOME="+home)), 0
	for acknowledged(t, c, "set_addresses_names", batch(acked)) {
		acked++
	}
	c.Fail(tool.ResourceConstraint, "set_addresses_names", batch(acked))
	roomy := open(t, mcptest.Start(t, "REA_HOME="+home))
	if here, there := storedBatches(t, c, home), storedBatches(t, roomy, home); acked == 0 || here != acked || there != acked {
		t.Fatalf("%d calls were acknowledged; their server shows %d, and another %d", acked, here, there)
	}
	roomy.Call("set_addresses_names", batch(acked))
	wantEntries(t, home, "rea.db")
}
