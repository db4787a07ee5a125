package define

import (
	"slices"
	"strings"
	"sync/atomic"

	"rea/internal/provider"
	"rea/internal/session"
	"rea/internal/tool"
)

// Family is a group of tools that can be left out together.
type Family struct {
	Name  string
	Title string
	Tools []*Tool
}

// Catalog is the tools on offer. It is fixed once made.
type Catalog struct {
	Families []Family
	Tools    []*Tool
	whole    *Catalog // before any was left out
	digest   atomic.Pointer[string]
	watcher  Watcher
}

// NewCatalog offers every tool of the families.
func NewCatalog(families ...Family) *Catalog {
	c := &Catalog{Families: families}
	c.whole = c
	for _, family := range families {
		for _, t := range family.Tools {
			t.Family = family.Name
			c.Tools = append(c.Tools, t)
		}
	}
	return c
}

// SessionFamily is kept by every selection, since other tools are useless without it.
const SessionFamily = "session"

// Select keeps the families named in a comma-separated list. "core" names the
// tools marked so, and "all" or an empty list names every family.
func (c *Catalog) Select(list string) (*Catalog, error) {
	wanted := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' })
	known := []string{"all", "core"}
	for _, family := range c.Families {
		known = append(known, family.Name)
	}
	for _, name := range wanted {
		if !slices.Contains(known, name) {
			return nil, tool.Errorf(tool.ConfigurationInvalid, "Use a comma-separated list of: "+strings.Join(known, ", ")+".",
				"REA_MCP_TOOL_FAMILIES names the unknown family %.80q", name)
		}
	}
	if len(wanted) == 0 || slices.Contains(wanted, "all") {
		return c, nil
	}
	selected := &Catalog{Families: c.Families, whole: c.whole}
	for _, t := range c.Tools {
		if slices.Contains(wanted, t.Family) || t.Core && (t.Family == SessionFamily || slices.Contains(wanted, "core")) {
			selected.Tools = append(selected.Tools, t)
		}
	}
	return selected, nil
}

// Watcher is called as a call begins. What it returns is called at the end, with the reply if there is one.
type Watcher func(*Tool) (ended func(*Reply))

// Watched returns the same tools, with a watcher of their calls.
func (c *Catalog) Watched(watcher Watcher) *Catalog {
	return &Catalog{Families: c.Families, Tools: c.Tools, whole: c.whole, watcher: watcher}
}

// Find returns the tool on offer called name, or nil.
func (c *Catalog) Find(name string) *Tool {
	for _, t := range c.Tools {
		if t.Name == name {
			return t
		}
	}
	return nil
}

func (c *Catalog) declared(name string) *Tool { return c.whole.Find(name) }

// The reasons why a tool cannot be called.
const (
	TargetRequired      = "target_required"
	TargetUnsupported   = "target_unsupported"
	ProviderMissing     = "provider_missing"
	ProviderUnavailable = "provider_unavailable"
	UnsupportedHost     = "unsupported_host"
)

// Unavailable says why a tool cannot be called now.
type Unavailable struct {
	Reason      string
	Message     string
	Remediation string
}

// Availability returns nil if the tool can be called with this target, which may be nil.
func (t *Tool) Availability(s *session.Session, target *session.Target) *Unavailable {
	switch {
	case t.Needs >= tool.NeedsTarget && target == nil:
		return &Unavailable{TargetRequired, "no binary is open", "Call open_binary first."}
	case t.Needs >= tool.NeedsImage && target.Image == nil:
		return &Unavailable{TargetUnsupported, "the open target is not a native binary", session.NotNativeRemedy}
	case t.Needs >= tool.NeedsCode && target.Binding.TargetSupport != provider.Supported:
		return &Unavailable{TargetUnsupported, target.Binding.Limitation,
			"Use inspect_binary_layout, list_names, search_strings, search_bytes and read_bytes on this target."}
	case t.available != nil:
		return t.available(s)
	}
	return nil
}

func (u *Unavailable) refuse(t *Tool, target *session.Target) error {
	if u.Reason == TargetRequired {
		return tool.Errorf(tool.TargetUnavailable, u.Remediation, "%s needs a target, and %s", t.Name, u.Message)
	}
	details := tool.NotOfferedDetails{ProviderID: provider.Builtin, Operation: t.Name, Reason: u.Reason}
	if target != nil && target.Binding != nil {
		details.ProviderID = target.Binding.Provider.ID
	}
	return tool.Errorf(tool.CapabilityUnavailable, u.Remediation, "%s is unavailable: %s", t.Name, u.Message).With(details)
}
