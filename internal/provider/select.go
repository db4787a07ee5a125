package provider

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"rea/internal/evidence"
	"rea/internal/tool"
)

// The ids that the policy knows.
const (
	Auto    = "auto"
	Builtin = "builtin"
)

// Binding is the provider of an open target. It never changes, even if the engine fails.
type Binding struct {
	Provider        evidence.Provider `json:"provider"`
	SelectionSource string            `json:"selection_source" enum:"request,environment,auto"`
	TargetSupport   Support           `json:"target_support"`
	Limitation      string            `json:"limitation,omitzero"`
	Profile         *evidence.Profile `json:"analysis_profile"`
}

// SelectionDetails are the details of a failure to choose a provider.
type SelectionDetails struct {
	RequestedProviderID string      `json:"requested_provider_id"`
	SelectionReason     string      `json:"selection_reason"`
	Candidates          []Candidate `json:"candidates"`
}

// Registry is the providers of this build, sorted by id.
type Registry []Provider

// Candidates describes each provider, for a target that may be nil.
func (r Registry) Candidates(target *Target) []Candidate {
	candidates := make([]Candidate, len(r))
	for i, p := range r {
		candidates[i] = p.Describe(target)
	}
	return candidates
}

// Default returns the provider to use when a request names none.
func Default() string { return cmp.Or(strings.TrimSpace(os.Getenv("REA_ANALYSIS_PROVIDER")), Auto) }

// CheckDefault reports whether the default provider could be chosen.
func (r Registry) CheckDefault() error {
	_, err := choose(Default(), r.Candidates(nil))
	return err
}

// CheckSettings returns the first fault in any provider's settings.
func (r Registry) CheckSettings() error {
	for _, p := range r {
		if err := p.CheckSettings(); err != nil {
			return err
		}
	}
	return nil
}

// Bind chooses the provider that the request names, else the one that
// REA_ANALYSIS_PROVIDER names, else the best: builtin if it supports the
// target, else the only other that does, else builtin for what it can read.
func (r Registry) Bind(requested string, target *Target) (Engine, *Binding, error) {
	if err := r.CheckSettings(); err != nil {
		return nil, nil, err
	}
	source := "request"
	if requested = strings.TrimSpace(requested); requested == "" {
		requested, source = Default(), "environment"
	}
	if requested == Auto {
		source = Auto
	}
	candidates := r.Candidates(target)
	i, err := choose(requested, candidates)
	if err != nil {
		return nil, nil, err
	}
	engine, profile, err := r[i].Bind(target)
	if err != nil {
		return nil, nil, err
	}
	chosen := candidates[i]
	binding := &Binding{Provider: chosen.Provider, SelectionSource: source, TargetSupport: chosen.TargetSupport, Profile: profile}
	if chosen.TargetSupport == Partial {
		binding.Limitation = chosen.Reason
	}
	return engine, binding, nil
}

func choose(requested string, candidates []Candidate) (int, error) {
	refuse := func(code tool.Code, reason, remedy, format string, args ...any) (int, error) {
		return 0, tool.Errorf(code, remedy, format, args...).With(SelectionDetails{requested, reason, candidates})
	}
	var ids, able []string
	for _, c := range candidates {
		ids = append(ids, c.Provider.ID)
		if c.Available && c.TargetSupport == Supported {
			able = append(able, c.Provider.ID)
		}
	}
	id := requested
	switch {
	case id != Auto:
	case len(able) == 0 || slices.Contains(able, Builtin):
		id = Builtin
	case len(able) == 1:
		id = able[0]
	default:
		return refuse(tool.InvalidRequest, "ambiguous", "Choose one with provider_id, --provider or REA_ANALYSIS_PROVIDER.",
			"more than one provider supports this target: %s", strings.Join(able, ", "))
	}
	i := slices.Index(ids, id)
	if i < 0 {
		return refuse(tool.InvalidRequest, "unknown_provider", "Set provider_id, --provider or REA_ANALYSIS_PROVIDER to auto or to one of: "+strings.Join(ids, ", ")+".",
			"there is no provider called %.80q", id)
	}
	switch c := candidates[i]; {
	case !c.Available:
		return refuse(tool.ProviderUnavailable, "provider_unavailable", c.Remediation, "the provider %s is unavailable: %s", id, c.Reason)
	case c.TargetSupport == Unsupported:
		return refuse(tool.UnsupportedTarget, "target_unsupported", cmp.Or(c.Remediation, "Choose another provider."),
			"the provider %s does not support this target: %s", id, c.Reason)
	}
	return i, nil
}
