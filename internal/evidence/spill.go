package evidence

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sort"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/files"
)

// spill holds the records that a ledger has no memory for. Neither of its
// files is changed in place, so a write that fails harms nothing.
type spill struct {
	records *files.Scratch // each header, followed by its record
	end     int64
	index   *files.Scratch // a row for each record, in the order of ids
	rows    int
	fences  []string // the id of every stride-th row, which spare a search most of its reads
}

// place is where a record is in the spill.
type place struct{ offset, headerBytes, recordBytes int64 }

const (
	idBytes   = len("ev_") + 64
	rowBytes  = idBytes + 3*8
	maxFences = 4096
)

func stride(rows int) int { return rows/maxFences + 1 }

// spilledHeader is a Header with the member that replies leave out.
type spilledHeader struct {
	Header      Header
	Environment *Environment
}

func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("reading the ledger's temporary file: %w", err)
}

func (s *spill) write(header Header, data jsontext.Value) (at place, err error) {
	head, err := json.Marshal(spilledHeader{header, header.Environment}, trusted())
	if err == nil && s.records == nil {
		s.records, err = files.NewScratch("rea-ledger-*")
	}
	if err != nil {
		return at, err
	}
	at = place{s.end, int64(len(head)), int64(len(data))}
	if _, err = s.records.WriteAt(head, at.offset); err == nil {
		_, err = s.records.WriteAt(data, at.offset+at.headerBytes)
	}
	if err == nil {
		s.end += at.headerBytes + at.recordBytes
	}
	return at, err
}

func (s *spill) read(offset, size int64) (jsontext.Value, error) {
	data := make([]byte, size)
	_, err := s.records.ReadAt(data, offset)
	return data, unreadable(err)
}

func (s *spill) header(e entry) (Header, error) {
	if e.held != nil {
		return e.held.header, nil
	}
	var stored spilledHeader
	data, err := s.read(e.offset, e.headerBytes)
	if err == nil {
		err = unreadable(json.Unmarshal(data, &stored, trusted()))
	}
	stored.Header.Environment = stored.Environment
	return stored.Header, err
}

func (s *spill) record(e entry) (jsontext.Value, error) {
	if e.held != nil {
		return e.held.data, nil
	}
	return s.read(e.offset+e.headerBytes, e.recordBytes)
}

func appendRow(row []byte, e entry) []byte {
	row = append(row, e.id...)
	for _, n := range [...]int64{e.offset, e.headerBytes, e.recordBytes} {
		row = binary.LittleEndian.AppendUint64(row, uint64(n))
	}
	return row
}

func entryOf(row []byte) entry {
	number := func(i int) int64 { return int64(binary.LittleEndian.Uint64(row[idBytes+8*i:])) }
	return entry{id: string(row[:idBytes]), place: place{number(0), number(1), number(2)}}
}

// from returns up to limit indexed entries, starting at the first whose id is not below id.
func (s *spill) from(id string, limit int) (entries []entry, err error) {
	if s.rows == 0 {
		return nil, nil
	}
	rows := make([]byte, limit*rowBytes)
	low := max(0, sort.SearchStrings(s.fences, id)-1) * stride(s.rows)
	first := low + sort.Search(min(stride(s.rows), s.rows-low), func(i int) bool {
		if err == nil {
			_, err = s.index.ReadAt(rows[:idBytes], int64(low+i)*int64(rowBytes))
		}
		return string(rows[:idBytes]) >= id
	})
	if rows = rows[:min(limit, s.rows-first)*rowBytes]; err == nil {
		_, err = s.index.ReadAt(rows, int64(first)*int64(rowBytes))
	}
	for ; err == nil && len(rows) > 0; rows = rows[rowBytes:] {
		entries = append(entries, entryOf(rows))
	}
	return entries, unreadable(err)
}

// absorb replaces the index with one that also has these entries, which are sorted.
func (s *spill) absorb(entries []entry) error {
	merged, err := files.NewScratch("rea-ledger-*")
	if err != nil {
		return err
	}
	rows, written := s.rows+len(entries), 0
	var fences []string
	out := bufio.NewWriterSize(merged, 1<<16) // keeps its first error for Flush
	err = s.merge(entries, func(row []byte) {
		if written%stride(rows) == 0 {
			fences = append(fences, string(row[:idBytes]))
		}
		written++
		_, _ = out.Write(row)
	})
	if err = errors.Join(err, out.Flush()); err != nil {
		return errors.Join(err, merged.Close())
	}
	_ = s.index.Close() // it was only read
	s.index, s.rows, s.fences = merged, rows, fences
	return nil
}

// merge gives emit the rows of the index and of entries, in order.
func (s *spill) merge(entries []entry, emit func(row []byte)) error {
	in := bufio.NewReaderSize(io.NewSectionReader(s.index, 0, int64(s.rows)*int64(rowBytes)), 1<<16)
	row, added := make([]byte, rowBytes), make([]byte, 0, rowBytes)
	for range s.rows {
		if _, err := io.ReadFull(in, row); err != nil {
			return err
		}
		for ; len(entries) > 0 && entries[0].id < string(row[:idBytes]); entries = entries[1:] {
			emit(appendRow(added, entries[0]))
		}
		emit(row)
	}
	for _, e := range entries {
		emit(appendRow(added, e))
	}
	return nil
}

func (s *spill) clear() {
	_, _ = s.records.Close(), s.index.Close() // their contents are being discarded
	*s = spill{}
}
