package workbench

import (
	"bufio"
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/tool"
)

// maxShownParameters bounds the parameters in a row of the ledger.
const maxShownParameters = 300

// origin is who first asked for a record, and when. A record that was imported has none.
type origin struct {
	By          door      `json:"by,omitzero"`
	At          time.Time `json:"at,omitzero"`
	Parameters  string    `json:"parameters,omitzero"`
	Limitations int       `json:"limitations,omitzero"`
	order       int
}

type ledgerRow struct {
	evidence.Header `json:",embed"`
	Origin          origin `json:",embed"`
}

func (b *Workbench) announceEvidence(by door, reply *define.Reply) {
	m := &b.mirror
	records, _ := b.session.Ledger.Len()
	if records < m.records {
		maps.DeleteFunc(m.origins, func(id string, _ origin) bool { return !b.session.Ledger.Has(id) })
	}
	fresh := reply != nil && reply.Record != nil && m.origins[reply.Record.ID].order == 0
	if fresh {
		if m.origins == nil {
			m.origins = map[string]origin{}
		}
		r := reply.Record
		m.asked++
		m.origins[r.ID] = origin{by, time.Now(), tool.Shorten(string(r.Parameters[:min(len(r.Parameters), maxShownParameters+1)]), maxShownParameters), len(r.Limitations), m.asked}
		for _, parent := range r.Links { // that of a summary
			if m.origins[parent].order == 0 && r.Operation == "inspect_analysis_view" {
				m.origins[parent] = origin{By: by, At: time.Now(), order: m.asked}
			}
		}
	}
	if fresh || records != m.records {
		m.records = records
		b.events.send("evidence", by, struct {
			Count int `json:"count"`
		}{records})
	}
}

// listEvidence describes every record, the newest first.
func (b *Workbench) listEvidence(*http.Request) (any, error) {
	var list struct {
		Records []ledgerRow `json:"records"`
	}
	for header, err := range b.session.Ledger.Headers() {
		if err != nil {
			return nil, err
		}
		list.Records = append(list.Records, ledgerRow{Header: header})
	}
	b.mirror.mu.Lock()
	for i := range list.Records {
		list.Records[i].Origin = b.mirror.origins[list.Records[i].EvidenceID]
	}
	b.mirror.mu.Unlock()
	slices.SortStableFunc(list.Records, func(a, b ledgerRow) int { return cmp.Compare(b.Origin.order, a.Origin.order) })
	return list, nil
}

func (b *Workbench) readEvidence(r *http.Request) (any, error) {
	record, err := b.session.Ledger.Get(r.PathValue("id"))
	if err != nil {
		return nil, statusError{http.StatusNotFound, err}
	}
	return record.JSON()
}

func (b *Workbench) sendBundle(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	// The ledger is locked while it is written, so a client that stops reading must not hold it for long.
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(2 * time.Minute))
	out := bufio.NewWriter(w)
	_, _, err := b.session.Ledger.WriteBundle(out)
	if cmp.Or(err, out.Flush(), control.Flush(), control.SetWriteDeadline(time.Time{})) != nil {
		panic(http.ErrAbortHandler) // a cut download must not look whole
	}
}
