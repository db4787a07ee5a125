package agent

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"rea/internal/evidence"
)

// unkept yields what the ledger holds and the archive does not yet.
func (a *Agent) unkept() iter.Seq2[item, error] {
	ledger := &a.options.Analysis.Ledger
	return func(yield func(item, error) bool) {
		offer := func(key string, data []byte, err error) bool {
			// A record cannot be edited, so one that holds the model's key lasts only as long as the ledger.
			if text := string(data); err == nil && a.options.Model.Redact(text) != text {
				a.kept[key] = false
				return true
			}
			return yield(item{key, data, func() { a.kept[key] = true }}, err)
		}
		for header, err := range ledger.Headers() {
			if _, seen := a.kept[header.EvidenceID]; seen {
				continue
			}
			var record *evidence.Record
			var data []byte
			if err == nil {
				if record, err = ledger.Get(header.EvidenceID); err != nil && !ledger.Has(header.EvidenceID) {
					continue // another door has just closed the target
				}
			}
			if err == nil {
				data, err = record.JSON()
			}
			if !offer(header.EvidenceID, data, err) {
				return
			}
		}
		for _, unknown := range ledger.Unknowns() {
			key := fmt.Sprintf("%s@%d", unknown.ID, unknown.Revision)
			if _, seen := a.kept[key]; !seen && !offer(key, unknown.JSON, nil) {
				return
			}
		}
	}
}

// minCited is the least of an id, "ev_" included, that may stand for it.
const minCited = len("ev_") + 8

// complete returns the one id that begins so. close_binary clears the ledger, but not what was stored.
func (a *Agent) complete(start string) (id string, ok bool) {
	if start = strings.ToLower(start); len(start) < minCited {
		return "", false
	}
	id, _ = a.options.Analysis.Ledger.Complete(start)
	for key, stored := range a.kept {
		if stored && key != id && strings.HasPrefix(key, start) {
			if id != "" {
				return "", false
			}
			id = key
		}
	}
	return id, id != ""
}

func (a *Agent) record(ctx context.Context, id string) (*evidence.Record, error) {
	record, err := a.options.Analysis.Ledger.Get(id)
	if err != nil && a.kept[id] {
		if stored, failure := a.archive.record(ctx, a.state.ID, id); stored != nil || failure != nil {
			return stored, failure
		}
	}
	return record, err
}
