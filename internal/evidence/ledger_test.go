package evidence

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"testing"
)

// nearlyFull returns a ledger with memory for a few more small records.
func nearlyFull(t *testing.T) *Ledger {
	l := &Ledger{inMemory: ledgerMemory - 10*headerMemory}
	t.Cleanup(l.Clear)
	return l
}

func numbered(i int) *Record { return sealed("x", fmt.Sprint("result ", i), nil) }

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestALedgerPastItsMemoryStopsGrowingAndLosesNothing(t *testing.T) {
	const count = 3*unindexedEntries + 100
	l, before := nearlyFull(t), liveHeap()
	for i := range count {
		must(l.Add(numbered(i)))
		if i%100 == 0 {
			must(l.Add(numbered(i / 2))) // kept once, wherever the first is
		}
	}
	if grown := liveHeap() - before; grown > 1<<20 {
		t.Errorf("%d records took %d bytes of memory", count, grown)
	}
	want := map[string]int{}
	for i := range count {
		want[numbered(i).ID] = i
	}
	var listed []string
	for header, err := range l.Headers() {
		id := must(header, err).EvidenceID
		if listed = append(listed, id); len(listed)%20 == 0 && string(must(l.Get(id)).Result) != fmt.Sprintf(`"result %d"`, want[id]) {
			t.Fatalf("record %d changed", want[id])
		}
	}
	if records, _ := l.Len(); records != count || !slices.Equal(listed, slices.Sorted(maps.Keys(want))) {
		t.Errorf("of %d records, %d are counted and %d listed", count, records, len(listed))
	}
	if id, _ := l.Complete(listed[7][:30]); id != listed[7] || l.Has(numbered(count).ID) || l.Has(listed[7][:30]) {
		t.Errorf("the start of %s was completed to %q, or a missing record was found", listed[7], id)
	}
	if id, ok := l.Complete("ev_1"); ok {
		t.Errorf("a start that many share was completed to %s", id)
	}
}

func TestSpilledRecordsMakeTheSameBundleAndHeaders(t *testing.T) {
	held, spilled, merged := new(Ledger), nearlyFull(t), new(Ledger)
	for i := range 600 {
		r := sealed("analyze_function", i, complete)
		must(held.Add(r))
		must(spilled.Add(r))
		if i == 300 {
			spilled.index()
		}
	}
	if _, _, err := merged.Merge(spilled); err != nil || bundleOf(spilled) != bundleOf(held) || bundleOf(merged) != bundleOf(held) {
		t.Errorf("the bundles differ; %v", err)
	}
	if got, want := must(spilled.headersFrom("", 600)), must(held.headersFrom("", 600)); !reflect.DeepEqual(got, want) {
		t.Error("the headers differ")
	}
}

func TestRecordsStayInMemoryWhileTheDiskRefusesThem(t *testing.T) {
	l, folder := nearlyFull(t), t.TempDir()
	useFolder := func(path string) {
		t.Setenv("TMPDIR", path)
		t.Setenv("TMP", path)
	}
	for i := range 60 {
		switch i {
		case 0:
			useFolder(filepath.Join(folder, "missing"))
		case 20:
			useFolder(folder)
		case 40:
			useFolder(filepath.Join(folder, "missing"))
			l.index()
		}
		must(l.Add(numbered(i)))
	}
	again := must(read(t, bundleOf(l)))
	for i := range 60 {
		if !again.Has(numbered(i).ID) {
			t.Errorf("record %d was lost", i)
		}
	}
	if l.unindexed != 40 {
		t.Errorf("%d records were spilled, not the 40 that the disk had room for", l.unindexed)
	}
}
