package evidence

import (
	"maps"
	"slices"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/tool"
)

// The manifests are sorted by their compact JSON with keys in the order of
// these structures, which is not the order that they are written in.
type (
	artifactEntry struct {
		Digest       Digest  `json:"digest"`
		Format       string  `json:"format"`
		Architecture *string `json:"architecture"`
	}
	environmentEntry struct {
		ID           string `json:"id"`
		Platform     string `json:"platform"`
		Architecture string `json:"architecture"`
		Isolation    string `json:"isolation"`
	}
	scenarioEntry struct {
		EvidenceID string    `json:"evidence_id"`
		Operation  string    `json:"operation"`
		Authority  Authority `json:"authority"`
	}
	captureEntry struct {
		EvidenceID    string `json:"evidence_id"`
		PredicateType string `json:"predicate_type"`
	}
)

func manifestKey(v any) string {
	data, _ := tool.Marshal(v) // structures of strings always encode
	return string(data)
}

// distinct collects manifest entries.
type distinct map[string]bool

func (d distinct) add(v any) { d[manifestKey(v)] = true }

func (d distinct) sorted() []jsontext.Value {
	keys := slices.SortedFunc(maps.Keys(d), func(a, b string) int {
		return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
	})
	values := make([]jsontext.Value, len(keys))
	for i, key := range keys {
		values[i] = jsontext.Value(key)
	}
	return values
}

// manifestNames lists the five arrays of a bundle that follow from its records.
func manifestNames() []string {
	return []string{"artifacts", "captures", "environments", "providers", "scenarios"}
}

// manifests derives those arrays, in canonical form, from the records. The caller holds the lock.
func (l *Ledger) manifests() (tool.Object, error) {
	artifacts, environments, providers := distinct{}, distinct{}, distinct{}
	var scenarios []scenarioEntry
	var captures []captureEntry
	for h, err := range inBatches(Header.id, l.headersFrom) {
		if err != nil {
			return nil, err
		}
		providers.add(h.Provider)
		if s := h.Subject; s != nil {
			artifacts.add(artifactEntry{s.Digest, s.Format, s.Architecture})
		}
		if env := h.Environment; env != nil {
			environments.add(environmentEntry{env.ID, env.Platform, env.Architecture, env.Isolation})
		}
		if h.Authority == ControlledReplay {
			scenarios = append(scenarios, scenarioEntry{h.EvidenceID, h.Operation, h.Authority})
		}
		if h.PredicateType == ProcessCapture {
			captures = append(captures, captureEntry{h.EvidenceID, h.PredicateType})
		}
	}
	var out tool.Object
	for i, list := range []any{artifacts.sorted(), captures, environments.sorted(), providers.sorted(), scenarios} {
		value, err := Canonical(list)
		if err != nil {
			return nil, err
		}
		out = append(out, tool.Member{Name: manifestNames()[i], Value: value})
	}
	return out, nil
}
