package cli

import (
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"rea/internal/host/rpc"
	"rea/internal/n8n"
)

func workflowsCommand() *cobra.Command {
	trigger := hostedCommand(&cobra.Command{
		Use: "trigger WORKFLOW [NAME=TEXT]...", Short: "Start a workflow through its webhook, and print its result", Args: cobra.MinimumNArgs(1),
		Example: `  rea workflows trigger 8Hq2mXw4 sha256=9f86d081 --parameters '{"priority": 2}'`,
	}, (*hostConsole).triggerWorkflow)
	trigger.Flags().String("parameters", "", "a `JSON` object, a file that holds one, or - for stdin")
	trigger.Flags().String("webhook", "", "the `NAME` of the Webhook node, if there are several")
	trigger.Flags().Duration("wait", 30*time.Second, "how long to wait for the execution to end")
	status := hostedCommand(&cobra.Command{
		Use: "status [EXECUTION|REQUEST]", Short: "Print an execution's status and output", Args: cobra.MaximumNArgs(1),
	}, (*hostConsole).workflowStatus)
	status.Flags().String("workflow", "", "list the latest executions of the workflow of this `ID`")
	status.Flags().Duration("wait", 0, "how long to wait for the execution to end")
	status.Flags().Int("offset", 0, "the first item of the output to print")
	cmd := commandGroup("workflows", "List and trigger n8n workflows")
	cmd.Long = "List and trigger the workflows of the n8n instance at $REA_N8N_URL.\nThe API key is $REA_N8N_KEY, or the secret n8n."
	cmd.AddCommand(
		hostedCommand(&cobra.Command{Use: "list", Short: "List the workflows", Args: cobra.NoArgs}, (*hostConsole).listWorkflows),
		hostedCommand(&cobra.Command{Use: "show WORKFLOW", Short: "Show a workflow's nodes, webhooks and latest executions", Args: cobra.ExactArgs(1)}, (*hostConsole).showWorkflow),
		trigger, status)
	return cmd
}

// assignments reads NAME=TEXT arguments, after the JSON object that a flag may give.
func (c *console) assignments(flag string, args []string) (map[string]jsontext.Value, error) {
	values := map[string]jsontext.Value{}
	if c.flag(flag) != "" {
		data, err := readRequest(c.flag(flag))
		if err != nil {
			return nil, err
		} else if err := json.Unmarshal(data, &values); err != nil || values == nil {
			return nil, usagef("--%s must be one JSON object, with no name repeated", flag)
		}
	}
	for _, arg := range args {
		name, text, ok := strings.Cut(arg, "=")
		if !ok || name == "" {
			return nil, usagef("%q is not NAME=TEXT", arg)
		} else if values[name] != nil {
			return nil, usagef("%s is given twice", name)
		}
		values[name] = rpc.Quote(text)
	}
	return values, nil
}

// waitSeconds reads --wait, rounded up.
func (c *console) waitSeconds() (int, error) {
	wait, _ := c.cmd.Flags().GetDuration("wait")
	if wait < 0 || wait > time.Hour {
		return 0, usagef("--wait must be from 0 to 1h")
	}
	return int((wait + time.Second - 1) / time.Second), nil
}

func (c *hostConsole) listWorkflows([]string) error {
	all, err := hostedResource[n8n.Workflows](c, n8n.WorkflowsURI)
	if err != nil {
		return err
	} else if all.Unavailable != nil {
		return all.Unavailable
	}
	return c.showValue(all, func() {
		if c.table("", rowsOf(all.Workflows, workflowRow)); len(all.Workflows) == 0 {
			c.notes("this key sees no workflow")
		}
	})
}

func workflowRow(w n8n.Workflow) []span {
	if !w.Triggerable {
		return []span{cyan.text(w.ID), bold.text(w.Name), yellow.text(w.Reason)}
	}
	var hooks []string
	for _, hook := range w.Webhooks {
		hooks = append(hooks, hook.Method+" "+hook.Path)
	}
	return []span{cyan.text(w.ID), bold.text(w.Name), green.text(strings.Join(hooks, ", "))}
}

func (c *hostConsole) showWorkflow(args []string) error {
	w, err := hostedResource[n8n.Detail](c, n8n.WorkflowsURI+"/"+escapeID(args[0]))
	if err != nil {
		return err
	}
	return c.showValue(w, func() {
		c.table("", [][]span{workflowRow(w.Workflow)})
		c.heading("Nodes")
		c.table("  ", rowsOf(w.Nodes, func(n n8n.Node) []span { return []span{plain.text(n.Name), dim.text(n.Type)} }))
		if len(w.Executions) > 0 {
			c.heading("Latest executions")
			c.table("  ", rowsOf(w.Executions, executionRow))
		}
		c.notes(w.Limitations...)
	})
}

// escapeID makes any text one part of a resource's URI.
func escapeID(id string) string { return strings.ReplaceAll(url.QueryEscape(id), "+", "%20") }

func executionRow(e n8n.Execution) []span {
	state := yellow
	if e.Status == "success" {
		state = green
	} else if e.Done {
		state = red
	}
	return []span{cyan.text(e.ID), state.text(e.Status), dim.text(e.Mode), dim.text(e.StartedAt)}
}

func (c *hostConsole) triggerWorkflow(args []string) (err error) {
	in := n8n.TriggerArguments{WorkflowID: args[0], Webhook: c.flag("webhook")}
	if in.Parameters, err = c.assignments("parameters", args[1:]); err != nil {
		return err
	} else if in.WaitSeconds, err = c.waitSeconds(); err != nil {
		return err
	}
	return c.showExecution(hostedTool[n8n.Status](c, n8n.TriggerTool, in))
}

func (c *hostConsole) workflowStatus(args []string) (err error) {
	in := n8n.StatusArguments{WorkflowID: c.flag("workflow")}
	in.Offset, _ = c.cmd.Flags().GetInt("offset")
	switch {
	case len(args) == 0 && in.WorkflowID == "":
		return usagef("name an execution or a request, or give --workflow")
	case len(args) == 0:
	case strings.Contains(args[0], "."):
		in.RequestID = args[0]
	default:
		in.ExecutionID = args[0]
	}
	if in.WaitSeconds, err = c.waitSeconds(); err != nil {
		return err
	}
	return c.showExecution(hostedTool[n8n.Status](c, n8n.StatusTool, in))
}

// showExecution prints a status, and fails if its execution did.
func (c *hostConsole) showExecution(s n8n.Status, err error) error {
	if err != nil {
		return err
	}
	e := s.Execution
	err = c.showValue(s, func() {
		c.table("", rowsOf(s.Recent, executionRow))
		if s.RequestID != "" {
			c.line(dim.text("request    "), plain.text(s.RequestID))
		}
		if s.Response != nil {
			c.line(dim.text("response   "), plain.of("%d %s", s.Response.Status, s.Response.Body))
		}
		if e != nil {
			c.write(dim.text("execution  "))
			c.table("", [][]span{executionRow(*e)})
			for _, item := range e.Output {
				c.json(item)
			}
			if e.Error != "" {
				c.line(red.of("%s: %s", e.LastNode, strings.ReplaceAll(e.Error, "\n", "; ")))
			} else if !e.Done {
				c.notes("it has not ended: `rea workflows status " + e.ID + " --wait 5m` waits for it")
			}
		}
		c.notes(s.Limitations...)
	})
	if err == nil && e != nil && e.Done && e.Status != "success" {
		return exitError{1}
	}
	return err
}
