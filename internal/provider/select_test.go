package provider

import (
	"testing"

	"rea/internal/evidence"
	"rea/internal/tool"
)

func TestPolicy(t *testing.T) {
	offer := func(id string, available bool, support Support) Candidate {
		return Candidate{Provider: evidence.Provider{ID: id}, Available: available, TargetSupport: support}
	}
	full, partial := offer(Builtin, true, Supported), offer(Builtin, true, Partial)
	one, two := offer("one", true, Supported), offer("two", true, Supported)
	for _, c := range []struct {
		requested, want string
		candidates      []Candidate
	}{
		{Auto, Builtin, []Candidate{full, one}},
		{Auto, "one", []Candidate{partial, one}},
		{Auto, Builtin, []Candidate{partial, offer("one", false, Supported)}},
		{Auto, "ambiguous", []Candidate{partial, one, two}},
		{"two", "two", []Candidate{full, one, two}},
		{"one", "provider_unavailable", []Candidate{full, offer("one", false, Supported)}},
		{"one", "target_unsupported", []Candidate{full, offer("one", true, Unsupported)}},
		{"three", "unknown_provider", []Candidate{full}},
	} {
		i, err := choose(c.requested, c.candidates)
		got := c.candidates[i].Provider.ID
		if err != nil {
			got = tool.AsError(err).Details.(SelectionDetails).SelectionReason
		}
		if got != c.want {
			t.Errorf("%s among %v: got %s, want %s", c.requested, c.candidates, got, c.want)
		}
	}
}
