package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"rea/internal/catalog"
	"rea/internal/catalog/define"
	"rea/internal/tool"
)

// printsJSON annotates a command whose result is always JSON.
func printsJSON() map[string]string { return map[string]string{"output": "json"} }

func callCommand() *cobra.Command {
	cmd := withTarget(command(&cobra.Command{
		Use:         "call TOOL [JSON]",
		Short:       "Run any tool and print its result as JSON",
		Long:        "Run any tool and print its structured result as JSON, with no size budget.\nThe arguments are a JSON object, a file that holds one, or - for stdin. `rea tools` lists the tools.",
		Example:     `  rea call search_strings '{"pattern":"usage"}' --target /bin/ls`,
		Args:        cobra.RangeArgs(1, 2),
		Annotations: printsJSON(), ValidArgsFunction: completeTool,
	}, func(c *console, args []string) error { return c.callJSON(args[0], args[1:]) }))
	cmd.Flags().String("target", "", "open `FILE` first")
	return cmd
}

// toolCommand offers a tool under its own name, with hyphens, taking a JSON request.
func toolCommand(name string) *cobra.Command {
	return withEvidenceOutput(command(&cobra.Command{
		Use:         strings.ReplaceAll(name, "_", "-") + " REQUEST",
		Short:       "Run " + name + " on a JSON request",
		Long:        "Run " + name + ". The request is a JSON object, a file that holds one, or - for stdin.\n`rea tools " + name + "` describes it.",
		Args:        cobra.ExactArgs(1),
		Annotations: printsJSON(),
	}, func(c *console, args []string) error { return c.callJSON(name, args) }))
}

func (c *console) callJSON(name string, request []string) (err error) {
	var arguments []byte
	if len(request) > 0 {
		if arguments, err = readRequest(request[0]); err != nil {
			return err
		}
	}
	if target := c.flag("target"); target != "" {
		if err := c.open(target); err != nil {
			return err
		}
	} else if t := c.catalog.Find(name); t != nil && t.Needs >= tool.NeedsTarget {
		return tool.Errorf(tool.TargetUnavailable, "Add --target FILE.", "%s needs a target", name)
	}
	ctx, done := showProgress(c.ctx)
	reply, err := c.catalog.Invoke(ctx, c.session, define.Request{Tool: name, Arguments: arguments})
	if done(); err == nil {
		c.json(reply.JSON)
	}
	return err
}

func completeTool(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	for _, t := range catalog.All().Tools {
		names = append(names, t.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func toolsCommand() *cobra.Command {
	return command(&cobra.Command{
		Use: "tools [TOOL]", Short: "List the tools, or describe one",
		Long: "List the tools, or describe one. With --json this is the machine-readable catalog, with schemas and effects.",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeTool,
	}, func(c *console, args []string) error {
		if len(args) == 0 {
			return c.showValue(c.catalog.Describe(), c.listTools)
		}
		for _, description := range c.catalog.Describe() {
			if description.Name == args[0] {
				return c.showValue(description, func() { c.describeTool(c.catalog.Find(args[0])) })
			}
		}
		return tool.Errorf(tool.InvalidRequest, "`rea tools` lists them.", "there is no tool called %q", args[0])
	})
}

func (c *console) listTools() {
	for _, family := range c.catalog.Families {
		c.heading(family.Title + " (" + family.Name + ")")
		c.table("  ", rowsOf(family.Tools, func(t *define.Tool) []span {
			first, _, _ := strings.Cut(t.Description, ". ")
			return []span{cyan.text(t.Name), plain.text(strings.TrimSuffix(first, "."))}
		}))
	}
}

func (c *console) describeTool(t *define.Tool) {
	c.line(bold.text(t.Name))
	c.line(plain.text(t.Description))
	var rows [][]span
	for _, argument := range t.InputSchema().Properties {
		rows = append(rows, []span{cyan.text(argument.Name), dim.text(argument.Signature()), plain.text(argument.Description)})
	}
	c.table("  ", rows)
}
