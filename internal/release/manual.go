package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"rea/internal/cli"
)

func writeManual(folder string) error {
	if err := emptyFolder(folder); err != nil {
		return err
	}
	return writePages(folder, cli.Root())
}

func writePages(folder string, cmd *cobra.Command) error {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // the level is valid
	_, err := w.Write([]byte(page(cmd)))
	err = errors.Join(err, w.Close(), os.WriteFile(filepath.Join(folder, pageName(cmd)+".1.gz"), packed.Bytes(), 0o644))
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			err = errors.Join(err, writePages(folder, sub))
		}
	}
	return err
}

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

// roff keeps text as it is typed. cobra's own generator reads help as Markdown, and so loses patterns such as 'files__*'.
func roff(text string) string {
	var out strings.Builder
	for _, r := range strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "^", `\(ha`, "~", `\(ti`, "\n.", "\n\\&.").Replace("\n" + text)[1:] {
		if r < 0x80 {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\[u%04X]`, r)
		}
	}
	return out.String()
}

func page(cmd *cobra.Command) string {
	var out strings.Builder
	cmd.InitDefaultHelpFlag()
	fmt.Fprintf(&out, ".TH %s 1 \"\" \"rea %s\" \"rea manual\"\n.nh\n.ad l\n", roff(strings.ToUpper(pageName(cmd))), cmd.Root().Version)
	fmt.Fprintf(&out, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n%s\n", roff(pageName(cmd)), roff(cmd.Short), roff(cmd.UseLine()))
	fmt.Fprintf(&out, ".SH DESCRIPTION\n%s\n.SH OPTIONS\n", roff(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+"."))))
	for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		flags.VisitAll(func(f *pflag.Flag) { out.WriteString(option(f)) })
	}
	if cmd.HasAvailableSubCommands() {
		out.WriteString(".SH COMMANDS\n")
	}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			fmt.Fprintf(&out, ".TP\n.BR %s (1)\n%s\n", roff(pageName(sub)), roff(sub.Short))
		}
	}
	if cmd.Example != "" {
		fmt.Fprintf(&out, ".SH EXAMPLES\n.nf\n%s\n.fi\n", roff(cmd.Example))
	}
	if cmd.HasParent() {
		fmt.Fprintf(&out, ".SH SEE ALSO\n.BR %s (1)\n", roff(pageName(cmd.Parent())))
	} else {
		out.WriteString(".SH EXIT STATUS\n0 when the command is done, even in part; 1 when it failed; 2 for a fault in the command line or the configuration.\n" +
			".SH SEE ALSO\nThe manual, in /usr/share/doc/rea.\n")
	}
	return out.String()
}

func option(f *pflag.Flag) string {
	if f.Hidden {
		return ""
	}
	name := "--" + f.Name
	if f.Shorthand != "" {
		name = "-" + f.Shorthand + ", " + name
	}
	value, usage := pflag.UnquoteUsage(f)
	switch f.DefValue {
	case "", "0", "0s", "false", "[]":
	default:
		usage += " (default " + f.DefValue + ")"
	}
	return fmt.Sprintf(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(name), roff(value), roff(usage))
}
