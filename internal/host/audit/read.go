package audit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"rea/internal/bridge/wire"
	"rea/internal/files"
)

// Read returns the latest records that keep accepts, oldest first: limit of
// them, or all if that is 0. It also counts the lines that it could not read.
func Read(dir string, limit int, keep func(*Record) bool) (records []*Record, damaged int, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, 0, err
	}
	r := reader{keep: keep, outcomes: map[string]*Record{}}
	records = []*Record{}
	for _, entry := range slices.Backward(entries) { // names sort by age
		if limit > 0 && len(records) >= limit {
			break
		}
		if !strings.HasSuffix(entry.Name(), ".jsonl") {
			continue
		}
		older, err := r.read(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, 0, err
		}
		records = append(older, records...)
	}
	if limit > 0 {
		records = records[max(0, len(records)-limit):]
	}
	return records, r.damaged, nil
}

type reader struct {
	keep     func(*Record) bool
	outcomes map[string]*Record // those whose decision is in an older file
	damaged  int
}

func (r *reader) read(path string) (records []*Record, _ error) {
	file, _, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	open := map[string]*Record{}
	for lines := (wire.Lines{Source: file}); err == nil; {
		var line []byte
		line, err = lines.Next()
		stored := new(struct {
			Version int `json:"version"`
			Record
		})
		record := &stored.Record
		switch fault := json.Unmarshal(line, stored); {
		case len(line) <= 1:
		case stored.Version > version:
			return nil, fmt.Errorf("%s has a line of version %d, and this rea reads up to %d; upgrade rea", path, stored.Version, version)
		case fault != nil || record.ID == "":
			r.damaged++
		case record.Decision != "":
			if open[record.ID] = record; r.keep(record) {
				record.finish(r.outcomes[record.ID])
				records = append(records, record)
			}
		case open[record.ID] != nil:
			open[record.ID].finish(record)
			delete(open, record.ID)
		default:
			r.outcomes[record.ID] = record
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return records, nil
}

func (r *Record) finish(end *Record) {
	if end != nil {
		r.Outcome, r.Error, r.Milliseconds = end.Outcome, end.Error, end.Milliseconds
	}
}
