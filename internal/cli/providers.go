package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"rea/internal/provider"
)

func providersCommand() *cobra.Command {
	return command(&cobra.Command{Use: "providers", Short: "List the engines, and say why one cannot be used", Args: cobra.NoArgs}, func(c *console, _ []string) error {
		candidates := c.session.Providers.Candidates(nil)
		return c.showValue(struct {
			Default   string               `json:"default"`
			Providers []provider.Candidate `json:"providers"`
			Checks    []finding            `json:"checks"`
		}{provider.Default(), candidates, c.checkSelection()}, func() {
			c.listFindings(c.checkProviders())
			for _, candidate := range candidates {
				if candidate.Caveat != "" {
					c.line(dim.of("The %s provider is %s.", candidate.Provider.ID, candidate.Caveat))
				}
			}
		})
	})
}

func (c *console) checkSelection() []finding {
	findings := []finding{judge("selection", provider.Default(), c.session.Providers.CheckDefault())}
	if err := c.session.Providers.CheckSettings(); err != nil {
		findings = append(findings, judge("settings", "", err))
	}
	return findings
}

// checkProviders counts a missing engine as a failure only if the user has pointed to it.
func (c *console) checkProviders() (findings []finding) {
	for _, candidate := range c.session.Providers.Candidates(nil) {
		f := finding{Name: candidate.Provider.ID, Status: "ok", Detail: candidate.Provider.Name}
		switch version := candidate.Provider.Version; {
		case !candidate.Available:
			if f.Status, f.Detail, f.Remedy = "absent", candidate.Reason, candidate.Remediation; candidate.Configured {
				f.Status = "failed"
			}
		case version != nil:
			f.Detail += ", version " + *version
		}
		findings = append(findings, f)
	}
	return slices.Concat(c.checkSelection(), findings)
}
