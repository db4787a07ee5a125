package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"rea/internal/host"
	"rea/internal/host/audit"
	"rea/internal/tool"
)

func auditCommand() *cobra.Command {
	cmd := command(&cobra.Command{Use: "audit", Short: "Show the host's calls and decisions", Args: cobra.NoArgs}, (*console).showAudit)
	flags := cmd.Flags()
	flags.UintP("limit", "n", 50, "show the latest `N` calls; 0 shows all")
	flags.String("server", "", "only the calls to the server of this `NAME`")
	flags.String("tool", "", "only the calls whose name contains `TEXT`")
	flags.Duration("since", 0, "only the calls of the last `DURATION`, such as 90m")
	flags.Bool("refused", false, "only the calls that were refused")
	return cmd
}

func (c *console) showAudit([]string) error {
	dir, err := host.AuditDir()
	if err != nil {
		return err
	}
	limit, _ := c.cmd.Flags().GetUint("limit")
	since, _ := c.cmd.Flags().GetDuration("since")
	server, name, refused, now := c.flag("server"), c.flag("tool"), c.flag("refused") == "true", time.Now()
	records, damaged, err := audit.Read(dir, int(min(limit, 1<<30)), func(r *audit.Record) bool {
		return (server == "" || r.Server == server) && strings.Contains(r.Name, name) && (!refused || r.Decision == "refused") && (since == 0 || now.Sub(timeOf(r)) <= since)
	})
	if err != nil {
		return err
	}
	if damaged > 0 {
		defer c.notes(fmt.Sprintf("lines of the log in %s that cannot be read: %d", dir, damaged))
	}
	return c.showValue(records, func() {
		if c.table("", rowsOf(records, auditRow)); len(records) == 0 {
			c.notes("no call is recorded that fits")
		} else if len(records) == int(limit) {
			c.notes("there may be earlier calls; --limit 0 shows all")
		}
	})
}

func timeOf(r *audit.Record) time.Time {
	when, _ := time.Parse(time.RFC3339, r.Time) // a damaged time is long ago
	return when
}

func auditRow(r *audit.Record) []span {
	outcome := yellow.text(cmp.Or(r.Outcome, "no outcome"))
	if r.Decision == "refused" {
		outcome = red.text("refused")
	} else if r.Outcome == "ok" {
		outcome = green.text("ok")
	}
	return []span{
		dim.text(timeOf(r).Local().Format(time.DateTime)), plain.text(r.Client), bold.text(r.Name), outcome,
		plain.text(cmp.Or(r.Error, r.Reason)), dim.text(tool.Shorten(r.Arguments, 120)),
	}
}
