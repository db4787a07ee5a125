package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"rea/internal/pods"
	"rea/internal/pods/podfile"
	"rea/internal/tool"
)

func podsCommand() *cobra.Command {
	cmd := commandGroup("pods", "Run Consulting Pods: teams of agents")
	cmd.Long = "A pod is a team of agents, each with its own instructions and tools, in a YAML or JSON file.\n" +
		"They use the model of `rea ask`. Every step is stored, so a run that was stopped can be resumed."
	add := func(use, short string, args cobra.PositionalArgs, work func(*hostConsole, []string) error) *cobra.Command {
		sub := hostedCommand(&cobra.Command{Use: use, Short: short, Args: args}, work)
		cmd.AddCommand(sub)
		return sub
	}
	one := cobra.ExactArgs(1)
	add("list", "List the pods", cobra.NoArgs, (*hostConsole).listPods).Flags().String("category", "", "only those of this `NAME`")
	add("show POD", "Print a pod's file", one, (*hostConsole).showPod)
	add("check FILE", "Find a pod's faults, without storing or running it", one, (*hostConsole).checkPod)
	add("create FILE", "Check a pod and store it; - reads stdin", one, (*hostConsole).createPod).Flags().Bool("replace", false, "replace a pod of the same name")
	add("delete POD", "Delete a stored pod", one, func(c *hostConsole, args []string) error {
		return c.showDeleted(hostedTool[pods.Deleted](c, pods.DeleteTool, pods.PodArguments{PodID: args[0]}))
	})
	add("builder OBJECTIVE", "Print the prompt that has a model design a pod", cobra.MinimumNArgs(1), func(c *hostConsole, args []string) error {
		return c.showPrompt(pods.BuilderPrompt, map[string]string{"objective": strings.Join(args, " ")})
	})
	run := add("run POD|FILE [NAME=TEXT]...", "Run a pod, and print its report", cobra.MinimumNArgs(1), (*hostConsole).runPod)
	run.Example = "  rea pods run triage-binary binary=/usr/bin/gzip\n  rea pods run explain-feature program=app feature='licence check'"
	run.Flags().String("inputs", "", "a `JSON` object, a file that holds one, or - for stdin")
	resume := add("resume RUN", "Carry on with a run that stopped short", one, func(c *hostConsole, args []string) error {
		return c.showReport(hostedTool[pods.Run](c, pods.ResumeTool, pods.ResumeArguments{RunID: args[0]}))
	})
	for _, sub := range []*cobra.Command{run, resume} {
		sub.Flags().StringSlice("allow", nil, "allow the agents' tools that match a `PATTERN`, such as 'files__read_*'")
		sub.Flags().StringSlice("deny", nil, "deny the tools that match a `PATTERN`; deny wins")
	}
	add("status RUN", "Show a run, with each agent's report", one, (*hostConsole).podStatus).Flags().Duration("wait", 0, "how long to wait for it to end")
	history := add("history [POD]", "List the runs, the latest first", cobra.MaximumNArgs(1), (*hostConsole).podHistory).Flags()
	history.String("status", "", "only those of this `STATUS`: running, completed, failed, cancelled or interrupted")
	history.IntP("limit", "n", 50, "show `N` runs")
	history.Int("offset", 0, "skip the latest `N`")
	add("cancel RUN", "Stop a run, whichever process has it", one, func(c *hostConsole, args []string) error {
		run, err := hostedTool[pods.Run](c, pods.CancelTool, pods.RunIDArguments{RunID: args[0]})
		if err != nil {
			return err
		}
		return c.showValue(run, func() { c.table("", [][]span{runRow(run)}) })
	})
	add("forget RUN", "Delete a run, with its conversations and Evidence", one, func(c *hostConsole, args []string) error {
		return c.showDeleted(hostedTool[pods.Deleted](c, pods.DeleteRunTool, pods.RunIDArguments{RunID: args[0]}))
	})
	return cmd
}

func (c *hostConsole) showDeleted(deleted pods.Deleted, err error) error {
	if err != nil {
		return err
	}
	return c.showValue(deleted, func() { c.line(plain.text("deleted " + deleted.Deleted)) })
}

func (c *hostConsole) listPods([]string) error {
	all, err := hostedTool[pods.Pods](c, pods.ListTool, pods.ListArguments{Category: c.flag("category")})
	if err != nil {
		return err
	}
	return c.showValue(all, func() {
		c.table("", rowsOf(all.Pods, func(p pods.Summary) []span {
			return []span{cyan.text(p.ID), plain.text(inputUsage(p.Inputs)), dim.text(p.Category), plain.text(strings.Join(strings.Fields(p.Description), " "))}
		}))
		if c.notes(all.Limitations...); len(all.Pods) == 0 {
			c.notes("no pod has that category")
		}
	})
}

func inputUsage(inputs []podfile.Input) string {
	words := make([]string, len(inputs))
	for i, in := range inputs {
		if words[i] = in.Name + "=" + strings.ToUpper(in.Type); !*in.Required {
			words[i] = "[" + words[i] + "]"
		}
	}
	return strings.Join(words, " ")
}

func (c *hostConsole) showPod(args []string) error {
	p, err := hostedResource[pods.Pod](c, pods.PodsURI+"/"+escapeID(args[0]))
	if err != nil {
		return err
	}
	return c.showValue(p, func() { c.put(safeLines(p.Source) + "\n") })
}

// readPod reads a file, or stdin, and makes every check that needs no inputs.
func (c *hostConsole) readPod(path string) (p *podfile.Pod, err error) {
	if path == "-" {
		p, err = podfile.Read("standard input", os.Stdin)
	} else {
		p, err = podfile.Load(path)
	}
	if err == nil {
		_, err = pods.Check(c.ctx, c.host.Host(), p)
	}
	return p, err
}

func (c *hostConsole) checkPod(args []string) error {
	p, err := c.readPod(args[0])
	if err != nil {
		return err
	}
	return c.showValue(pods.Pod{Pod: *p}, func() {
		c.line(cyan.text(p.ID), plain.text(strings.TrimRight(" "+inputUsage(p.Inputs), " ")))
		c.table("  ", rowsOf(p.Agents, func(a podfile.Agent) []span {
			return []span{bold.text(a.Name), dim.text(needsText(a.Needs)), plain.text(strings.Join(a.Tools, ", "))}
		}))
	})
}

func needsText(needs []string) string {
	if len(needs) == 0 {
		return ""
	}
	return "after " + strings.Join(needs, ", ")
}

func (c *hostConsole) createPod(args []string) error {
	p, err := c.readPod(args[0])
	if err == nil {
		err = pods.Library{Store: c.host.Host().Store()}.Put(c.ctx, p, c.flag("replace") == "true")
	}
	if err != nil {
		return err
	}
	return c.showValue(pods.Pod{Pod: *p}, func() { c.line(plain.text(p.ID)) })
}

func (c *hostConsole) runPod(args []string) (err error) {
	in := pods.RunArguments{PodID: args[0]}
	if in.Inputs, err = c.assignments("inputs", args[1:]); err != nil {
		return err
	}
	return c.showReport(hostedTool[pods.Run](c, pods.RunTool, in))
}

// showReport prints what a run was for, and fails unless it has completed.
func (c *hostConsole) showReport(run pods.Run, err error) error {
	if err != nil {
		if c.ctx.Err() != nil {
			c.notes("`rea pods history` lists the run, and `rea pods resume RUN` carries on with it")
		}
		return err
	}
	err = c.showValue(run, func() {
		if run.Output != "" {
			c.put(safeLines(run.Output) + "\n")
		}
		for _, m := range run.Agents {
			if m.Incomplete != "" {
				c.notes(fmt.Sprintf("the report of %s may be incomplete: %s", m.Name, m.Incomplete))
			}
		}
	})
	if err != nil || run.Status == pods.Completed {
		return err
	}
	fmt.Fprintf(os.Stderr, "rea: %s\n`rea pods resume %s` carries on with it.\n", safe(cmp.Or(run.Error, "the run is "+string(run.Status))), run.ID)
	return exitError{1}
}

func podStatusSpan(status pods.Status) span {
	switch status {
	case pods.Completed:
		return green.text(string(status))
	case pods.Failed:
		return red.text(string(status))
	}
	return yellow.text(string(status))
}

func runRow(run pods.Run) []span {
	var inputs []string
	for _, name := range slices.Sorted(maps.Keys(run.Inputs)) {
		if run.Inputs[name] != "" {
			inputs = append(inputs, name+"="+tool.Shorten(run.Inputs[name], 80))
		}
	}
	return []span{cyan.text(run.ID), dim.text(run.CreatedAt.Local().Format(time.DateTime)), bold.text(run.PodID), podStatusSpan(run.Status), plain.text(strings.Join(inputs, " "))}
}

func (c *hostConsole) podStatus(args []string) error {
	wait, err := c.waitSeconds()
	if err != nil {
		return err
	}
	run, err := hostedTool[pods.Run](c, pods.GetRunTool, pods.GetRunArguments{RunID: args[0], WaitSeconds: wait})
	if err != nil {
		return err
	}
	return c.showValue(run, func() {
		c.table("", [][]span{runRow(run)})
		c.table("  ", rowsOf(run.Agents, func(m pods.Member) []span {
			return []span{bold.text(m.Name), podStatusSpan(m.Status), dim.text(m.ConversationID), plain.text(m.Error + m.Incomplete)}
		}))
		for _, m := range run.Agents {
			if m.Output != "" {
				c.heading(m.Name)
				c.put(safeLines(m.Output) + "\n")
			}
		}
	})
}

func (c *hostConsole) podHistory(args []string) error {
	in := pods.HistoryArguments{PodID: strings.Join(args, ""), Status: pods.Status(c.flag("status"))}
	limit, _ := c.cmd.Flags().GetInt("limit")
	in.Offset, _ = c.cmd.Flags().GetInt("offset")
	in.Limit = &limit
	page, err := hostedTool[tool.Page[pods.Run]](c, pods.HistoryTool, in)
	if err != nil {
		return err
	}
	return c.showValue(page, func() {
		if c.table("", rowsOf(page.Items, runRow)); page.Total == 0 {
			c.notes("no run is stored that fits")
		} else if page.NextOffset != nil {
			c.notes(fmt.Sprintf("there are %d runs; --offset %d shows the next", page.Total, *page.NextOffset))
		}
	})
}
