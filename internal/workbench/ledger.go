package workbench

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/catalog/define"
	"rea/internal/catalog/view"
	"rea/internal/evidence"
	"rea/internal/tool"
)

// The bounds on a row of the ledger. The record has the rest.
const maxShownText, maxShownLimitations = 300, 20

// origin is who first asked for a record, and when. A record that was imported has none.
type origin struct {
	By    door      `json:"by,omitzero"`
	At    time.Time `json:"at,omitzero"`
	order int
	gist  *gist // once it has been listed
}

// gist is what a row shows of a record besides its header.
type gist struct {
	Parameters  string   `json:"parameters"`
	Limitations []string `json:"limitations"`
}

type ledgerRow struct {
	evidence.Header `json:",embed"`
	Origin          origin `json:",embed"`
	Gist            *gist  `json:",embed"`
}

func (b *Workbench) announceEvidence(by door, reply *define.Reply) {
	m := &b.mirror
	records, unknowns := b.session.Ledger.Len()
	if records < m.records {
		maps.DeleteFunc(m.origins, func(id string, _ origin) bool { return !b.session.Ledger.Has(id) })
	}
	fresh := reply != nil && reply.Record != nil && m.origins[reply.Record.ID].By == ""
	if fresh {
		ids := []string{reply.Record.ID}
		if reply.Record.Operation == view.Operation { // a summary is made together with its parent
			ids = append(ids, reply.Record.Links...)
		}
		for _, id := range ids {
			if known := m.origins[id]; known.By == "" {
				m.asked++
				m.origins[id] = origin{by, time.Now(), m.asked, known.gist}
			}
		}
	}
	if fresh || records != m.records || unknowns != m.unknowns {
		m.records, m.unknowns = records, unknowns
		b.events.send("evidence", by, struct {
			Count int `json:"count"`
		}{records})
	}
}

// ledgerChanged announces records that came by no call.
func (b *Workbench) ledgerChanged() {
	b.mirror.mu.Lock()
	defer b.mirror.mu.Unlock()
	b.announceEvidence(byAgent, nil)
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
	for i := range list.Records {
		row := &list.Records[i]
		row.Origin = b.originOf(row.EvidenceID)
		row.Gist = cmp.Or(row.Origin.gist, new(gist))
	}
	slices.SortStableFunc(list.Records, func(a, b ledgerRow) int { return cmp.Compare(b.Origin.order, a.Origin.order) })
	return list, nil
}

// originOf reads a record the first time that it is listed.
func (b *Workbench) originOf(id string) origin {
	m := &b.mirror
	m.mu.Lock()
	known := m.origins[id]
	m.mu.Unlock()
	if known.gist != nil {
		return known
	}
	record, err := b.session.Ledger.Get(id)
	if err != nil { // the ledger has just been cleared
		return known
	}
	g := &gist{Parameters: strings.Clone(tool.Shorten(string(record.Parameters), maxShownText))}
	for _, text := range record.Limitations[:min(len(record.Limitations), maxShownLimitations)] {
		g.Limitations = append(g.Limitations, tool.Shorten(text, maxShownText))
	}
	if more := len(record.Limitations) - maxShownLimitations; more > 0 {
		g.Limitations = append(g.Limitations, fmt.Sprintf("The record lists %d more limitations.", more))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	known = m.origins[id]
	known.gist = g
	m.origins[id] = known
	return known
}

// readEvidence gives a record, by its id or the start of it. With result=false it has null in place of its results.
// If the ledger lacks it, the stored Evidence of the conversation that is named is added first.
func (b *Workbench) readEvidence(r *http.Request) (any, error) {
	id := r.PathValue("id")
	if conversation := r.URL.Query().Get("conversation"); conversation != "" && !b.session.Ledger.Has(id) {
		err := b.archive().Ledger(r.Context(), conversation, &b.session.Ledger)
		if b.ledgerChanged(); err != nil {
			return nil, err
		}
	}
	if whole, ok := b.session.Ledger.Complete(id); ok {
		id = whole
	}
	record, err := b.session.Ledger.Get(id)
	if err != nil {
		return nil, statusError{http.StatusNotFound, err}
	}
	if r.URL.Query().Get("result") == "false" {
		record.Result, record.RawResult = jsontext.Value("null"), jsontext.Value("null")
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
