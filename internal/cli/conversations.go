package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"rea/internal/agent"
	"rea/internal/evidence"
	"rea/internal/files"
	"rea/internal/tool"
)

func conversationsCommand() *cobra.Command {
	cmd := listConversationsCommand("conversations", "List, show, resume, export and delete conversations")
	cmd.Long = "Every `rea ask` and `rea chat` is stored, with its target and its Evidence.\nAn ID may be cut short, and `last` is the latest."
	show := command(&cobra.Command{Use: "show ID", Short: "Print a conversation with its steps", Args: cobra.ExactArgs(1)}, showConversation)
	resume := agentCommand(&cobra.Command{
		Use: "resume ID [QUESTION [FILE...]]", Short: "Go on with a conversation", Args: cobra.MinimumNArgs(1),
		Long:    "Go on with a conversation, which has its target and its Evidence back.\nWith no QUESTION, finish the one that was interrupted, if any, and then chat.",
		Example: "  rea conversations resume last\n  rea conversations resume last \"And who calls it?\"",
	}, func(c *console, args []string) error {
		if args[0] == "" {
			return usagef("the ID is empty")
		} else if len(args) > 1 {
			return c.askOnce(args[0], args[1], args[2:])
		}
		return c.converse(args[0], func(v *conversation) error { return v.chat(nil, true) })
	})
	export := command(&cobra.Command{
		Use: "export ID [FILE]", Short: "Write a conversation as a Markdown report, with its bundle", Args: cobra.RangeArgs(1, 2),
		Long:    "Write the report to FILE, and its Evidence beside it: report.md has report.evidence.json.\nWith no FILE the report goes to standard output, and the Evidence only to --bundle.",
		Example: "  rea conversations export last report.md",
	}, func(c *console, args []string) error {
		id, err := c.archive().Find(c.ctx, args[0])
		if err != nil {
			return err
		}
		return c.exportConversation(c.archive(), id, append(args, "-")[1])
	})
	export.Flags().String("bundle", "", "write the Evidence to this `FILE`")
	export.Flags().Bool("overwrite", false, "replace files that exist")
	remove := command(&cobra.Command{Use: "delete ID...", Aliases: []string{"rm"}, Short: "Delete conversations, with their Evidence", Args: cobra.MinimumNArgs(1)}, deleteConversations)
	cmd.AddCommand(listConversationsCommand("list", "List the conversations, the latest first"), show, resume, export, remove)
	return cmd
}

func (c *console) archive() agent.Archive { return agent.Archive{Store: &c.session.Store} }

func listConversationsCommand(use, short string) *cobra.Command {
	cmd := command(&cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}, func(c *console, _ []string) error {
		limit, _ := c.cmd.Flags().GetInt32("limit")
		if limit < 1 {
			return usagef("--limit must be 1 or more")
		}
		all, err := c.archive().List(c.ctx, int(limit)+1, c.flag("all") == "true")
		if err != nil {
			return err
		} else if len(all) == 0 {
			defer c.notes("there are no conversations; `rea ask` and `rea chat` begin one")
		} else if len(all) > int(limit) {
			all = all[:limit]
			defer c.notes("there are older ones; raise --limit")
		}
		return c.showValue(all, func() { c.table("", rowsOf(all, conversationRow)) })
	})
	cmd.Flags().Int32P("limit", "n", 50, "the most to list")
	cmd.Flags().Bool("all", false, "also list those of pods")
	return cmd
}

func conversationRow(s agent.Summary) []span {
	target, state := "", plain.text("")
	if s.Target != nil {
		target = filepath.Base(s.Target.Path)
	}
	if !s.Answered {
		state = yellow.text("unanswered")
	}
	return []span{cyan.text(s.ID), dim.text(s.Updated.Local().Format("2006-01-02 15:04")), dim.text(s.Origin), plain.text(target), state, plain.text(s.Title)}
}

func showConversation(c *console, args []string) error {
	id, err := c.archive().Find(c.ctx, args[0])
	if err != nil {
		return err
	}
	stored, err := c.archive().Load(c.ctx, id)
	if err != nil {
		return err
	}
	return c.showValue(stored, func() {
		c.line(dim.of("conversation %s, with %s", stored.ID, stored.Model))
		if stored.Target != nil {
			c.line(dim.of("target %s, SHA-256 %s", stored.Target.Path, stored.Target.SHA256))
		}
		c.transcript(stored.Steps, true)
	})
}

// transcript prints questions and answers and, with whole, what came between.
func (c *console) transcript(steps []agent.Step, whole bool) {
	for _, step := range steps {
		switch {
		case step.Kind == agent.Question:
			c.line()
			for line := range strings.Lines(step.Text) {
				c.line(bold.text("> " + strings.TrimRight(line, "\r\n")))
			}
		case step.Kind == agent.Answered:
			if c.prose(step.Text); step.Incomplete != "" {
				c.line(yellow.text("It may be incomplete: " + step.Incomplete))
			}
		case whole && step.Kind == agent.Result:
			c.line(callSpans(step.Call)...)
		}
		if spans := stepSpans(step); whole && spans != nil {
			c.line(spans...)
		}
	}
	if len(steps) > 0 && steps[len(steps)-1].Kind != agent.Answered {
		c.line(yellow.text("It has no answer yet."))
	}
}

// exportConversation writes the bundle first, so that no report names one that is not there.
func (c *console) exportConversation(archive agent.Archive, id, report string) error {
	stored, err := archive.Load(c.ctx, id)
	if err != nil {
		return err
	}
	var ledger evidence.Ledger
	defer ledger.Clear()
	if err := archive.Ledger(c.ctx, id, &ledger); err != nil {
		return err
	}
	bundle, overwrite := c.flag("bundle"), c.flag("overwrite") == "true"
	if report, bundle, err = exportPaths(report, bundle, overwrite); err != nil {
		return err
	}
	link := bundle
	if relative, err := filepath.Rel(filepath.Dir(report), bundle); err == nil && bundle != "" {
		link = relative
	}
	records := 0
	if bundle == "" {
		defer c.notes("the Evidence was not written; give a FILE, or --bundle")
	} else if _, err := files.Publish(c.ctx, bundle, overwrite, func(w io.Writer) (err error) {
		records, _, err = ledger.WriteBundle(w)
		return err
	}); err != nil {
		return err
	}
	write := func(w io.Writer) error { return agent.WriteMarkdown(w, stored, &ledger, filepath.ToSlash(link)) }
	if report == "-" {
		return write(c.Writer)
	} else if _, err := files.Publish(c.ctx, report, overwrite, write); err != nil {
		return err
	}
	written := struct {
		Report  string `json:"report"`
		Bundle  string `json:"bundle"`
		Records int    `json:"records"`
	}{report, bundle, records}
	return errors.Join(c.showValue(written, func() { c.line(plain.of("Wrote %s, and %d records to %s", report, records, bundle)) }), c.Flush())
}

// exportPaths makes both paths absolute, and refuses them before either is written.
func exportPaths(report, bundle string, overwrite bool) (_, _ string, err error) {
	if report == "" {
		return "", "", usagef("the FILE is empty")
	} else if bundle == "" && report != "-" {
		bundle = strings.TrimSuffix(report, ".md") + ".evidence.json"
	}
	for _, path := range []*string{&report, &bundle} {
		if *path == "" || path == &report && report == "-" {
			continue
		} else if *path, err = files.Abs(*path); err != nil {
			return "", "", err
		}
		if info, err := os.Stat(*path); err == nil && info.IsDir() {
			return "", "", tool.Errorf(tool.InvalidRequest, "Name a file in it, such as report.md.", "%s is a folder", *path)
		} else if err == nil && !overwrite {
			return "", "", tool.Errorf(tool.InvalidRequest, "Choose another name, or use `rea conversations export --overwrite`.", "%s already exists", *path)
		}
	}
	if report == bundle || files.Same(report, bundle) {
		return "", "", usagef("the report and the bundle need two files")
	}
	return report, bundle, nil
}

func deleteConversations(c *console, args []string) error {
	var ids []string
	for _, start := range args { // all are found before any is deleted
		id, err := c.archive().Find(c.ctx, start)
		if err != nil {
			return err
		}
		ids = append(ids, id)
	}
	for _, id := range ids {
		if err := c.archive().Delete(c.ctx, id); err != nil && !errors.Is(err, agent.ErrNotFound) {
			return err
		}
	}
	deleted := struct {
		IDs []string `json:"deleted"`
	}{ids}
	return c.showValue(deleted, func() { c.line(plain.text("Deleted " + strings.Join(ids, ", "))) })
}
