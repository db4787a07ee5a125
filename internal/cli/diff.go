package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"rea/internal/catalog/native"
	"rea/internal/tool"
)

func diffCommand() *cobra.Command {
	cmd := withPaging(withEvidenceOutput(command(&cobra.Command{
		Use: "diff OLD NEW [NAME|ADDRESS]", Short: "Show what changed between two builds, function by function",
		Example: "  rea diff libfoo-1.0.so libfoo-1.1.so --list\n  rea diff libfoo-1.0.so libfoo-1.1.so parse_header", Args: cobra.RangeArgs(2, 3),
	}, func(c *console, args []string) error {
		if c.holdsOnlyIL(args[0]) && c.holdsOnlyIL(args[1]) {
			return c.compareManaged(args, "")
		}
		in := native.MatchArguments{LeftPath: args[0], RightPath: args[1], Architecture: c.flag("arch"), Diff: "pseudocode", Paging: c.paging()}
		if len(args) == 3 {
			in.Procedure = args[2]
		}
		if c.flag("list") == "true" {
			in.Diff = "none"
		} else if c.flag("assembly") == "true" {
			in.Diff = "assembly"
		}
		return show(c, "match_native_functions", in, c.matching)
	})))
	cmd.Flags().String("arch", "", "the `ARCH` of the slice of universal files")
	cmd.Flags().Bool("list", false, "only list the functions that differ")
	cmd.Flags().Bool("assembly", false, "show changes as assembly, not as C")
	return cmd
}

func pairingRow(p native.Pairing) []span {
	row := []span{map[string]style{"changed": yellow, "added": green, "removed": red}[p.Status].text(p.Status), {}, {}, {}, {}}
	for i, side := range []*native.Sized{p.Left, p.Right} {
		if side != nil {
			row[1+i] = cyan.of("%s (%s)", side.Name, side.Address)
		}
	}
	if p.Status == "changed" {
		row[3] = dim.of("%.1f%% alike, paired by %s", 100*p.Similarity, strings.ReplaceAll(p.Method, "_", " "))
	}
	if p.OffsetsOnly {
		row[4] = dim.text("only the offsets of fields")
	}
	var uses []string
	for _, use := range p.NowUses {
		uses = append(uses, "+"+use)
	}
	for _, use := range p.NoLongerUses {
		uses = append(uses, "-"+use)
	}
	if uses != nil {
		row[4] = plain.text(tool.Shorten(strings.Join(uses, " "), 120))
	}
	return row
}

func (c *console) matching(m *native.Matching) {
	c.line(bold.of("%d changed, %d added, %d removed, %d unchanged", m.Summary.Changed, m.Summary.Added, m.Summary.Removed, m.Summary.Unchanged))
	c.table("", rowsOf(m.Items, pairingRow))
	for _, p := range m.Items {
		if p.Diff != "" {
			c.heading("--- " + p.Left.Name + " +++ " + p.Right.Name)
			c.unified(p.Diff)
		}
	}
	if m.NextOffset != nil {
		c.notePage(m.Total, m.NextOffset)
	}
}

// unified prints a diff whose lines start with a space, -, + or @.
func (c *console) unified(diff string) {
	for line := range strings.Lines(diff) {
		c.line(map[byte]style{'-': red, '+': green, '@': dim}[line[0]].text(strings.TrimSuffix(line, "\n")))
	}
}
