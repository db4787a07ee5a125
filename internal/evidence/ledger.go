package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/tool"
)

// ledgerMemory is how many bytes of records a ledger keeps in memory. Later
// ones go to a private temporary file.
const ledgerMemory = 64 << 20

// Ledger retains the records of one session. The zero value is empty and
// ready, and it is safe for concurrent use.
type Ledger struct {
	mu       sync.RWMutex
	entries  map[string]*entry
	unknowns []Unknown
	inMemory int
	spill    *os.File
	spilled  int64
}

type entry struct {
	header Header
	data   jsontext.Value // nil when it is in the spill file
	offset int64
}

// Add retains a sealed record and returns its canonical form. A record that
// is already there is kept once.
func (l *Ledger) Add(r *Record) (jsontext.Value, error) {
	data, err := r.JSON()
	if err != nil {
		return nil, err
	}
	header := headerOf(r, len(data))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.put(header, data)
	return data, nil
}

func (l *Ledger) put(header Header, data jsontext.Value) bool {
	if l.entries[header.EvidenceID] != nil {
		return false
	}
	if l.entries == nil {
		l.entries = map[string]*entry{}
	}
	e := &entry{header: header, offset: l.spilled}
	// With no room on disk the record stays in memory, so that nothing is lost.
	if l.inMemory+len(data) <= ledgerMemory || l.writeSpill(data) != nil {
		e.data = data
		l.inMemory += cap(data)
	}
	l.entries[header.EvidenceID] = e
	return true
}

func (l *Ledger) writeSpill(data []byte) (err error) {
	if l.spill == nil {
		if l.spill, err = os.CreateTemp("", "rea-ledger-*"); err != nil {
			return err
		}
		_ = os.Remove(l.spill.Name()) // Windows refuses; Clear tries again
	}
	if _, err = l.spill.WriteAt(data, l.spilled); err == nil {
		l.spilled += int64(len(data))
	}
	return err
}

func (l *Ledger) read(e *entry) (jsontext.Value, error) {
	if e.data != nil {
		return e.data, nil
	}
	data := make([]byte, e.header.Bytes)
	if _, err := l.spill.ReadAt(data, e.offset); err != nil {
		return nil, fmt.Errorf("reading %s from the ledger's temporary file: %w", e.header.EvidenceID, err)
	}
	return data, nil
}

// Get returns a retained record.
func (l *Ledger) Get(id string) (*Record, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	e := l.entries[id]
	if e == nil {
		return nil, tool.Errorf(tool.EvidenceIntegrityMismatch,
			"Pass the Evidence inline, run the tool that produced it again, or import a bundle that holds it. close_binary clears retained Evidence.",
			"Evidence %.80s is not retained in this session", id).
			With(ReferenceDetails{EvidenceID: id, Reason: "missing", Expected: "retained Evidence"})
	}
	data, err := l.read(e)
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
	return l.entries[id] != nil
}

// Len returns the numbers of records and of revisions of unknowns.
func (l *Ledger) Len() (records, unknowns int) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return len(l.entries), len(l.unknowns)
}

// Headers describes every record, in the order of their ids.
func (l *Ledger) Headers() []Header {
	l.mu.RLock()
	defer l.mu.RUnlock()
	headers := make([]Header, 0, len(l.entries))
	for _, e := range l.sorted() {
		headers = append(headers, e.header)
	}
	return headers
}

func (l *Ledger) sorted() []*entry {
	return slices.SortedFunc(maps.Values(l.entries), func(a, b *entry) int {
		return cmp.Compare(a.header.EvidenceID, b.header.EvidenceID)
	})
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
	for _, e := range other.entries {
		data, err := other.read(e)
		if err != nil {
			return records, 0, err
		}
		if l.put(e.header, data) {
			records++
		}
	}
	unknowns, l.unknowns = len(merged)-len(l.unknowns), merged
	return records, unknowns, nil
}

// Clear forgets everything.
func (l *Ledger) Clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.spill != nil {
		l.spill.Close()
		_ = os.Remove(l.spill.Name()) // usually gone already
	}
	l.entries, l.unknowns, l.inMemory, l.spill, l.spilled = nil, nil, 0, nil, 0
}
