// Package view takes a part of a finished result: a summary, one facet, one
// item or a page. It works on the result's JSON, so it serves every tool, and
// records that were imported from elsewhere.
package view

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/evidence"
	"rea/internal/tool"
)

// Operation is the tool that views are recorded under.
const Operation = "inspect_analysis_view"

// Request says which part is wanted.
type Request struct {
	Kind         string    `json:"kind" enum:"summary,facet,item,page,native,native-inventory,inventory" doc:"summary: the result cut short. facet: one member. item: one row of a collection. page: rows of a collection. native: a member of analyze_function, paged. native-inventory: rows of a list or search. inventory: rows of an artifact's inventory."`
	Facet        string    `json:"facet,omitzero" doc:"For facet and native: a member of the result, such as mitigations, linkage, pseudocode or assembly."`
	Collection   string    `json:"collection,omitzero" doc:"For item, page and inventory: a list in the result, such as sections, symbols, modules or occurrences."`
	Selector     *Selector `json:"selector,omitzero" doc:"For item: exactly one of its members."`
	Offset       int       `json:"offset,omitzero" min:"0" doc:"First row, or first UTF-16 unit of text. Default 0."`
	Limit        *int      `json:"limit,omitzero" min:"1" doc:"Most rows, or UTF-16 units of text. Default 64."`
	Fields       []string  `json:"fields,omitzero" doc:"Keep only these members of each row."`
	LogicalPaths []string  `json:"logical_paths,omitzero" doc:"For inventory: keep only these paths."`
	EntryKinds   []string  `json:"entry_kinds,omitzero" doc:"For inventory: keep only these kinds of entry."`
}

// Selector picks one row.
type Selector struct {
	Index  *int    `json:"index,omitzero" min:"0"`
	Name   *string `json:"name,omitzero"`
	Path   *string `json:"path,omitzero"`
	NodeID *string `json:"node_id,omitzero"`
}

// Payload is the part that was taken. Which members are set depends on the kind of view.
type Payload struct {
	Summary          jsontext.Value `json:"summary,omitzero"`
	Omitted          []Omission     `json:"omitted,omitzero"`
	Facet            jsontext.Value `json:"facet,omitzero"`
	Item             jsontext.Value `json:"item,omitzero"`
	Items            jsontext.Value `json:"items,omitzero"`
	Rows             []Row          `json:"rows,omitzero"`
	Manifest         jsontext.Value `json:"manifest,omitzero"`
	ProcedureAddress string         `json:"procedure_address,omitzero"`
	Coverage         Coverage       `json:"coverage"`
	// Unknowns says what was asked for and is not known.
	Unknowns []string `json:"unknowns"`
}

// Row is an item of a list with its place in that list.
type Row struct {
	SourceIndex int            `json:"source_index"`
	Record      jsontext.Value `json:"record"`
}

// Coverage says how much of the selected collection a view holds.
type Coverage struct {
	Status     string `json:"status" enum:"complete,partial,unavailable"`
	Examined   int    `json:"examined"`
	Total      int    `json:"total"`
	NextOffset *int   `json:"next_offset"`
	Exhausted  bool   `json:"exhausted"`
}

// Covering describes the rows from start to end, out of total.
func Covering(start, end, total int) Coverage {
	c := Coverage{Status: "complete", Examined: end - start, Total: total, Exhausted: end == total}
	if c.Examined < total {
		c.Status = "partial"
	}
	if end < total {
		c.NextOffset = &end
	}
	return c
}

// Result is a view with the identity of the record it was taken from.
type Result struct {
	Kind             string            `json:"kind"`
	View             Request           `json:"view"`
	ParentEvidenceID string            `json:"parent_evidence_id"`
	ParentOperation  string            `json:"parent_operation"`
	ParentDigest     string            `json:"parent_digest"`
	ViewDigest       string            `json:"view_digest"`
	Artifact         *evidence.Subject `json:"artifact"`
	Limitations      []string          `json:"limitations"`
	Payload
}

// Func gives a tool views of its own. It returns nil for a request that the
// general views serve.
type Func func(parent *evidence.Record, request Request) (*Payload, error)

// maxLimitations bounds those repeated from the parent, which keeps them all.
const maxLimitations = 12

// Take makes a view of parent. custom may be nil.
func Take(parent *evidence.Record, request Request, custom Func) (result *Result, err error) {
	var payload *Payload
	if custom != nil {
		payload, err = custom(parent, request)
	}
	if payload == nil && err == nil {
		payload, err = general(parent.Result, request)
	}
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(parent.Result)
	result = &Result{
		Kind: request.Kind, View: request, ParentEvidenceID: parent.ID, ParentOperation: parent.Operation,
		ParentDigest: hex.EncodeToString(digest[:]), Limitations: brief(parent.Limitations), Payload: *payload,
	}
	if parent.Subject != nil { // without the name and path, which are not part of any identity
		result.Artifact = &evidence.Subject{Architecture: parent.Subject.Architecture, Digest: parent.Subject.Digest, Format: parent.Subject.Format}
	}
	result.ViewDigest, err = evidence.Hash(payload)
	return result, err
}

func brief(limitations []string) []string {
	var out []string
	for _, text := range limitations[:min(len(limitations), maxLimitations)] {
		out = append(out, tool.Shorten(text, 240))
	}
	if len(limitations) > maxLimitations {
		out = append(out, "the parent record lists more limitations")
	}
	return out
}

func general(result jsontext.Value, request Request) (*Payload, error) {
	if request.Kind == "summary" {
		return Summarize(result), nil
	}
	members := tool.Members(result)
	switch request.Kind {
	case "facet":
		value, err := member(members, "facet", request.Facet, 0)
		return &Payload{Facet: value, Coverage: Covering(0, 1, 1)}, err
	case "native":
		return native(members, request)
	case "inventory":
		return Inventory(result, request)
	case "native-inventory":
		return inventory(result, members, request)
	}
	value, err := member(members, "collection", request.Collection, '[')
	switch {
	case err != nil:
		return nil, err
	case request.Kind == "item":
		return Item(tool.Elements(value), request.Selector)
	}
	return Page(tool.Elements(value), request), nil
}

// member returns the member that an argument names. kind, unless 0, is what it must be.
func member(members tool.Object, argument, name string, kind jsontext.Kind) (jsontext.Value, error) {
	var names []string
	for _, m := range members {
		if kind != 0 && m.Value.Kind() != kind {
			continue
		}
		if m.Name == name {
			return m.Value, nil
		}
		names = append(names, m.Name)
	}
	if len(names) == 0 {
		return nil, tool.BadArgument("view", "Ask for the view of kind summary.", "this result has no %s to choose", argument)
	}
	return nil, tool.BadArgument("view", "Set view."+argument+" to one of: "+tool.Shorten(strings.Join(names, ", "), 2000)+".",
		"this result has no %s called %.80q", argument, name)
}
