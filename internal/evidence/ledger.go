package evidence

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/tool"
)

const (
	// ledgerMemory is how many bytes of records a ledger keeps in memory.
	// Later ones go to private temporary files.
	ledgerMemory = 64 << 20
	// headerMemory is what a record in memory is charged for its header and its entry.
	headerMemory = 1 << 10
	// unindexedEntries is how many spilled records wait in memory for their rows in the index.
	unindexedEntries = 1 << 14
)

// Ledger retains the records of one session, in memory that does not grow with
// their number. The zero value is empty and ready, and it is safe for concurrent use.
type Ledger struct {
	mu        sync.RWMutex
	entries   []*entry // sorted by id: all that the spill's index lacks
	unindexed int      // how many of those are in the spill
	inMemory  int
	bytes     int64
	spill     spill
	unknowns  []Unknown
}

type entry struct {
	id   string
	held *heldRecord // nil when it is in the spill
	place
}

type heldRecord struct {
	header Header
	data   jsontext.Value
}

// Add retains a sealed record and returns its canonical form. A record that
// is already there is kept once.
func (l *Ledger) Add(r *Record) (jsontext.Value, error) {
	data, err := r.JSON()
	if err != nil {
		return nil, err
	}
	if !IsID(r.ID) {
		return nil, fmt.Errorf("the record of %s is not sealed", r.Operation)
	}
	header := headerOf(r, len(data))
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err = l.put(header, data)
	return data, err
}

func (l *Ledger) put(header Header, data jsontext.Value) (added bool, err error) {
	if _, found, err := l.find(header.EvidenceID); found || err != nil {
		return false, err
	}
	e, spilled := &entry{id: header.EvidenceID}, false
	if l.inMemory+len(data)+headerMemory > ledgerMemory {
		e.place, err = l.spill.write(header, data)
		spilled = err == nil
	}
	if !spilled { // also when the disk is full, so that nothing is lost
		e.held = &heldRecord{header, data}
		l.inMemory += cap(data) + headerMemory
	}
	l.entries = slices.Insert(l.entries, l.position(e.id), e)
	l.bytes += int64(len(data))
	if spilled {
		if l.unindexed++; l.unindexed%unindexedEntries == 0 {
			l.index()
		}
	}
	return true, nil
}

// index moves the entries of spilled records to disk. With no room they stay, until the next try.
func (l *Ledger) index() {
	waiting := make([]entry, 0, l.unindexed)
	for _, e := range l.entries {
		if e.held == nil {
			waiting = append(waiting, *e)
		}
	}
	if l.spill.absorb(waiting) == nil {
		l.entries, l.unindexed = slices.DeleteFunc(l.entries, func(e *entry) bool { return e.held == nil }), 0
	}
}

func (l *Ledger) position(id string) int {
	i, _ := slices.BinarySearchFunc(l.entries, id, func(e *entry, id string) int { return strings.Compare(e.id, id) })
	return i
}

// from returns up to limit entries in order, starting at the first whose id is not below id.
func (l *Ledger) from(id string, limit int) ([]entry, error) {
	entries, err := l.spill.from(id, limit)
	rest := l.entries[l.position(id):]
	for _, e := range rest[:min(limit, len(rest))] {
		entries = append(entries, *e)
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.id, b.id) })
	return entries[:min(limit, len(entries))], err
}

func (l *Ledger) find(id string) (entry, bool, error) {
	entries, err := l.from(id, 1)
	if err != nil || len(entries) == 0 {
		return entry{}, false, err
	}
	return entries[0], entries[0].id == id, nil
}

// inBatches yields all that batch returns, asking it each time for what follows the last.
func inBatches[T any](idOf func(T) string, batch func(from string, limit int) ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for from := ""; ; {
			items, err := batch(from, 256)
			if err != nil {
				yield(*new(T), err)
			}
			if err != nil || len(items) == 0 {
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			from = idOf(items[len(items)-1]) + "\x00"
		}
	}
}

// sorted yields every entry in the order of ids. The caller holds the lock.
func (l *Ledger) sorted() iter.Seq2[entry, error] {
	return inBatches(func(e entry) string { return e.id }, l.from)
}

func (l *Ledger) headersFrom(id string, limit int) ([]Header, error) {
	entries, err := l.from(id, limit)
	headers := make([]Header, len(entries))
	for i := 0; i < len(entries) && err == nil; i++ {
		headers[i], err = l.spill.header(entries[i])
	}
	return headers, err
}

func (h Header) id() string { return h.EvidenceID }

// Headers describes every record, in the order of their ids, and ends at the
// first error. The loop's body may use the ledger.
func (l *Ledger) Headers() iter.Seq2[Header, error] {
	return inBatches(Header.id, func(from string, limit int) ([]Header, error) {
		l.mu.RLock()
		defer l.mu.RUnlock()
		return l.headersFrom(from, limit)
	})
}

// Complete returns the id of the record whose id starts so, if there is exactly one.
func (l *Ledger) Complete(start string) (id string, ok bool) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	entries, err := l.from(start, 2)
	entries = slices.DeleteFunc(entries, func(e entry) bool { return !strings.HasPrefix(e.id, start) })
	if err != nil || len(entries) != 1 {
		return "", false
	}
	return entries[0].id, true
}

// Get returns a retained record.
func (l *Ledger) Get(id string) (*Record, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	e, found, err := l.find(id)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, tool.Errorf(tool.EvidenceIntegrityMismatch,
			"Pass the Evidence inline, run the tool that produced it again, or import a bundle that holds it. close_binary clears retained Evidence.",
			"Evidence %.80s is not retained in this session", id).
			With(ReferenceDetails{EvidenceID: id, Reason: "missing", Expected: "retained Evidence"})
	}
	data, err := l.spill.record(e)
	if err != nil {
		return nil, err
	}
	r := new(Record)
	return r, json.Unmarshal(data, r, trusted())
}

// Has reports whether a record is retained.
func (l *Ledger) Has(id string) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	_, found, _ := l.find(id) // what cannot be read cannot be had
	return found
}

// Len returns the numbers of records and of revisions of unknowns.
func (l *Ledger) Len() (records, unknowns int) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.records(), len(l.unknowns)
}

func (l *Ledger) records() int { return len(l.entries) + l.spill.rows }

// Bytes returns the size of all records together.
func (l *Ledger) Bytes() int64 {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.bytes
}

// Merge adds what other holds and l lacks, and returns how much that was. It
// adds nothing if the two disagree about a revision of an unknown.
func (l *Ledger) Merge(other *Ledger) (records, unknowns int, err error) {
	other.mu.RLock()
	defer other.mu.RUnlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	merged, err := mergeUnknowns(l.unknowns, other.unknowns)
	if err != nil {
		return 0, 0, err
	}
	for e, err := range other.sorted() {
		added := false
		if err == nil {
			added, err = l.copy(&other.spill, e)
		}
		if err != nil {
			return records, 0, err
		}
		if added {
			records++
		}
	}
	unknowns, l.unknowns = len(merged)-len(l.unknowns), merged
	return records, unknowns, nil
}

func (l *Ledger) copy(source *spill, e entry) (added bool, err error) {
	header, err := source.header(e)
	if err != nil {
		return false, err
	}
	data, err := source.record(e)
	if err != nil {
		return false, err
	}
	return l.put(header, data)
}

// Clear forgets everything.
func (l *Ledger) Clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spill.clear()
	l.entries, l.unknowns, l.unindexed, l.inMemory, l.bytes = nil, nil, 0, 0, 0
}
