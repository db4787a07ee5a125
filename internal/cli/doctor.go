package cli

import (
	"database/sql"
	"fmt"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"rea/internal/mcpserver"
	"rea/internal/tool"
	"rea/internal/version"
)

type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func thisBuild() build {
	return build{version.Number, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
}

func versionCommand() *cobra.Command {
	return command(&cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}, func(c *console, _ []string) error {
		b := thisBuild()
		return c.showValue(b, func() { c.line(plain.of("rea %s (%s, %s)", b.Version, b.Go, b.Platform)) })
	})
}

// finding is the outcome of one check. An optional part that is missing is not a failure.
type finding struct {
	Name   string `json:"name"`
	Status string `json:"status"` // ok, absent or failed; for a client, a clients.State
	Detail string `json:"detail"`
	Remedy string `json:"remediation,omitzero"`
}

func judge(name, detail string, err error) finding {
	if err == nil {
		return finding{Name: name, Status: "ok", Detail: detail}
	}
	failure := tool.AsError(err)
	return finding{name, "failed", failure.Message, failure.Remediation.Action}
}

func doctorCommand() *cobra.Command {
	return command(&cobra.Command{Use: "doctor", Short: "Check the data folder, the settings, the engines and the clients", Args: cobra.NoArgs}, func(c *console, _ []string) error {
		return c.diagnose(slices.Concat([]finding{c.checkDatabase(), checkSettings(), checkBrowser()}, c.checkProviders(), c.checkClients(nil)))
	})
}

func (f finding) failed() bool {
	return slices.Contains([]string{"failed", "stale", "invalid"}, f.Status)
}

// diagnose prints findings, and exits with 1 if any needs mending.
func (c *console) diagnose(findings []finding) error {
	healthy := !slices.ContainsFunc(findings, finding.failed)
	err := c.showValue(struct {
		build
		Healthy bool      `json:"healthy"`
		Checks  []finding `json:"checks"`
	}{thisBuild(), healthy, findings}, func() { c.listFindings(findings) })
	if err == nil && !healthy {
		return exitError{1}
	}
	return err
}

func (c *console) listFindings(findings []finding) {
	var rows [][]span
	for _, f := range findings {
		colour := green
		if f.failed() {
			colour = red
		} else if f.Remedy != "" {
			colour = yellow
		}
		if rows = append(rows, []span{colour.text(f.Status), bold.text(f.Name), plain.text(f.Detail)}); f.Remedy != "" {
			rows = append(rows, []span{{}, {}, dim.text(f.Remedy)})
		}
	}
	c.table("", rows)
}

func (c *console) checkDatabase() finding {
	path, _ := c.session.Store.Path() // Write reports why there is none
	f := judge("database", path, c.session.Store.Write(c.ctx, func(tx *sql.Tx) error {
		var verdict string
		if err := tx.QueryRowContext(c.ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil || verdict == "ok" {
			return err
		}
		return fmt.Errorf("it is damaged: %s", verdict)
	}))
	if f.Remedy != "" {
		f.Remedy = "Make the folder writable, restore the file from a backup, or set REA_HOME to another folder."
	}
	return f
}

func checkSettings() finding {
	config, err := mcpserver.ConfigFromEnvironment()
	if err != nil {
		return judge("mcp", "", err)
	}
	return judge("mcp", fmt.Sprintf("%d tools, responses of up to %d bytes", len(config.Catalog.Tools), config.MaxResponseBytes), nil)
}
