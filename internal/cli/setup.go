package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rea/internal/clients"
	"rea/internal/store"
	"rea/internal/tool"
)

func (c *console) registrar() (r clients.Registrar, err error) {
	r.Catalog = c.catalog
	if r.Executable, err = clients.Executable(); err == nil {
		r.Home, err = store.Home()
	}
	return r, err
}

func completeClient(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	all, _ := clients.All() // with no home folder there is nothing to offer
	return strings.Split(clients.IDs(all), ", "), cobra.ShellCompDirectiveNoFileComp
}

const clientsHelp = "\nCLIENT is claude-code, claude-desktop, codex, cursor, gemini, opencode, vscode, windsurf or zed.\nThe default is all that are installed."

func setupCommand(use string) *cobra.Command {
	return registrationCommand(use, "Register rea with MCP clients", clients.Registrar.PlanAdd)
}

// registrationCommands are the subcommands of `rea mcp`.
func registrationCommands() []*cobra.Command {
	return []*cobra.Command{
		setupCommand("add"),
		registrationCommand("remove", "Undo `rea mcp add`", clients.Registrar.PlanRemove),
		command(&cobra.Command{Use: "doctor [CLIENT...]", Short: "Check how rea is registered with MCP clients", ValidArgsFunction: completeClient},
			func(c *console, args []string) error { return c.diagnose(c.checkClients(args)) }),
	}
}

// setupReport is what a registration command prints as JSON.
type setupReport struct {
	Changes  []clients.Change `json:"changes"`
	Applied  bool             `json:"applied"`
	Failures []string         `json:"failures"`
}

func registrationCommand(use, short string, plan func(clients.Registrar, clients.Client) ([]clients.Change, error)) *cobra.Command {
	cmd := command(&cobra.Command{Use: use + " [CLIENT...]", Short: short, Long: short + "." + clientsHelp, ValidArgsFunction: completeClient}, func(c *console, args []string) error {
		r, err := c.registrar()
		if err != nil {
			return err
		}
		selected, err := clients.Select(args...)
		if err != nil {
			return err
		}
		if len(selected) == 0 && use != "remove" {
			return tool.Errorf(tool.TargetUnavailable, "Name one, as in `rea mcp add claude-code`; --help lists them.", "no MCP client was found")
		}
		var report setupReport
		var plans [][]clients.Change
		for _, client := range selected {
			changes, err := plan(r, client)
			if err != nil {
				report.Failures = append(report.Failures, fmt.Sprintf("%s was left alone: %v", client.Title, err))
			}
			plans, report.Changes = append(plans, changes), append(report.Changes, changes...)
		}
		if report.Applied, err = c.approve(report.Changes); err != nil {
			return err
		}
		for _, changes := range plans {
			if !report.Applied {
				break
			}
			if err := r.Apply(c.ctx, changes); err != nil {
				report.Failures = append(report.Failures, err.Error())
			}
		}
		return c.concludeSetup(report)
	})
	cmd.Flags().BoolP("yes", "y", false, "do not ask")
	cmd.Flags().Bool("dry-run", false, "show the plan, and change nothing")
	return cmd
}

// approve shows a plan, and reports whether to carry it out.
func (c *console) approve(changes []clients.Change) (bool, error) {
	if c.format == "text" {
		c.table("", rowsOf(changes, func(change clients.Change) []span {
			return []span{bold.text(change.Client), plain.text(change.Action), dim.text(change.Path)}
		}))
	}
	switch {
	case len(changes) == 0 || c.flag("dry-run") == "true":
		return false, nil
	case c.flag("yes") == "true":
		return true, nil
	case !term.IsTerminal(int(os.Stdin.Fd())) || c.format != "text":
		return false, tool.Errorf(tool.InvalidRequest, "Add --yes to go ahead, or --dry-run to see only the plan.", "nothing was changed, because there is no way to ask")
	}
	c.notes()
	fmt.Fprint(os.Stderr, "Go ahead? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes", nil
	case <-c.ctx.Done():
		return false, c.ctx.Err()
	}
}

func (c *console) concludeSetup(report setupReport) error {
	err := c.showValue(report, func() {
		if report.Applied {
			c.line(plain.text("Restart a client for the change to take effect."))
		} else {
			c.line(plain.text("Nothing was changed."))
		}
	})
	if c.notes(report.Failures...); err == nil && len(report.Failures) > 0 {
		return exitError{1}
	}
	return err
}

// checkClients judges the named clients, or those that are installed.
func (c *console) checkClients(names []string) (findings []finding) {
	r, err := c.registrar()
	var selected []clients.Client
	if err == nil {
		selected, err = clients.Select(names...)
	}
	if err != nil {
		return []finding{judge("clients", "", err)}
	}
	if len(selected) == 0 {
		return []finding{{"clients", "absent", "no MCP client was found", "Name one, as in `rea mcp add claude-code`."}}
	}
	for _, client := range selected {
		status := r.Check(client)
		findings = append(findings, finding{status.Client, string(status.State), status.Detail, status.Remediation})
	}
	return findings
}
