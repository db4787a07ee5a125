package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"rea/internal/catalog/define"
	"rea/internal/catalog/native"
	"rea/internal/tool"
)

// withPaging adds the flags that paging reads.
func withPaging(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Int("offset", 0, "skip the first `N` items")
	cmd.Flags().Int("limit", 0, "print at most `N` items (default all)")
	return cmd
}

func (c *console) paging() tool.Paging {
	offset, _ := c.cmd.Flags().GetInt("offset") // 0 if there is no such flag
	paging := everything(offset)
	if limit, _ := c.cmd.Flags().GetInt("limit"); limit != 0 {
		paging.Limit = &limit
	}
	return paging
}

// withDetail adds the flag that detail reads.
func withDetail(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("detail", "", "summary prints a short view of the Evidence, as JSON (default complete)")
	return cmd
}

func (c *console) detail() define.Detail { return define.Detail{Detail: c.flag("detail")} }

func (c *console) listing() native.ListArguments {
	return native.ListArguments{Paging: c.paging(), Detail: c.detail()}
}

// withPattern adds the flags that searching reads.
func withPattern(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolP("regex", "E", false, "the pattern is a regular expression (RE2)")
	cmd.Flags().BoolP("case-sensitive", "s", false, "tell upper case from lower")
	return withDetail(withPaging(cmd))
}

func (c *console) searching(pattern string) native.SearchArguments {
	in := native.SearchArguments{Pattern: pattern, CaseSensitive: c.flag("case-sensitive") == "true", ListArguments: c.listing()}
	if c.flag("regex") == "true" {
		in.Mode = "regex"
	}
	return in
}

// showPage prints a tool's page as a table.
func showPage[T any](c *console, name string, arguments any, row func(T) []span) error {
	return show(c, name, arguments, func(page tool.Page[T]) {
		c.table("", rowsOf(page.Items, row))
		c.notePage(page.Total, page.NextOffset)
	})
}

func (c *console) notePage(total int, next *int) {
	switch {
	case total == 0:
		c.notes("nothing was found")
	case next != nil:
		c.notes(plain.of("there are %d in all; continue with --offset %d", total, *next).text)
	}
}

// listOrSearch makes a command that lists something, or the part of it that matches a pattern.
func listOrSearch[T any](cmd *cobra.Command, what string, row func(T) []span) *cobra.Command {
	cmd.Args = cobra.RangeArgs(1, 2)
	return withPattern(targetCommand(cmd, func(c *console, args []string) error {
		if len(args) == 0 {
			return showPage(c, "list_"+what, c.listing(), row)
		}
		return showPage(c, "search_"+what, c.searching(args[0]), row)
	}))
}

func procedureRow(p native.ListedProcedure) []span {
	row := []span{dim.text(p.Address.String()), plain.of("%6d", p.Size), cyan.text(p.Value), {}}
	if p.External {
		row[3] = dim.text("import")
	}
	return row
}

func stringRow(s native.String) []span {
	row := []span{dim.text(s.Address.String()), {}, green.text(s.Value)}
	if s.String.Encoding != "utf-8" {
		row[1] = dim.text("wide")
	}
	return row
}

func functionsCommand() *cobra.Command {
	return listOrSearch(&cobra.Command{Use: "functions FILE [PATTERN]", Short: "List the functions, with their sizes"}, "procedures", procedureRow)
}

func stringsCommand() *cobra.Command {
	return listOrSearch(&cobra.Command{Use: "strings FILE [PATTERN]", Short: "List the strings, with their addresses"}, "strings", stringRow)
}

func searchCommand() *cobra.Command {
	cmd := withPattern(targetCommand(&cobra.Command{
		Use: "search FILE PATTERN", Short: "Search strings, function names or bytes", Args: cobra.ExactArgs(2),
		Example: "  rea search /usr/bin/git 'not a git repository'\n  rea search /usr/bin/git --kind procedures -E '^mem'\n  rea search /usr/bin/git --kind bytes '0f 05 ?? 3d'",
	}, func(c *console, args []string) error {
		switch kind := c.flag("kind"); kind {
		case "strings":
			return showPage(c, "search_strings", c.searching(args[0]), stringRow)
		case "procedures", "functions":
			return showPage(c, "search_procedures", c.searching(args[0]), procedureRow)
		case "bytes":
			return searchBytes(c, args)
		default:
			return usagef("--kind must be strings, procedures or bytes, not %q", kind)
		}
	}))
	cmd.Flags().String("kind", "strings", "what to search: strings, procedures or bytes")
	return cmd
}

func searchBytes(c *console, args []string) error {
	return showPage(c, "search_bytes", native.SearchBytesArguments{Pattern: strings.Join(args, " "), ListArguments: c.listing()}, func(m native.ByteMatch) []span {
		row := []span{dim.text("not loaded"), plain.of("offset %#x", m.FileOffset), cyan.text(m.Section), plain.text(m.BytesHex)}
		if m.Address != nil {
			row[0] = dim.text(m.Address.String())
		}
		return row
	})
}

func searchBytesCommand() *cobra.Command {
	return withPaging(targetCommand(&cobra.Command{Use: "search-bytes FILE PATTERN", Short: "Search for bytes; ?? is any byte", Args: cobra.MinimumNArgs(2)}, searchBytes))
}

func xrefsCommand() *cobra.Command {
	return withPaging(targetCommand(&cobra.Command{
		Use: "xrefs FILE NAME|ADDRESS", Short: "List what refers to a function, import, string or address", Args: cobra.ExactArgs(2),
	}, func(c *console, args []string) error {
		if args[0] == "" { // the tool would take that for its cursor
			return usagef("the name or address is empty")
		}
		in := native.XrefsArguments{CursorArguments: native.CursorArguments{Address: args[0]}, Paging: c.paging()}
		return showPage(c, "xrefs", in, func(x native.Xref) []span {
			row := []span{dim.text(x.Address.String()), plain.text(x.Kind), {}, tableLead(x.Table)}
			if x.Name != nil {
				row[2] = cyan.text(*x.Name)
			}
			return row
		})
	}))
}

func tableLead(table *native.Table) span {
	if table == nil {
		return span{}
	}
	if table.Through != 0 {
		return dim.of("after %s, which is used through %s by %s", table.Address, table.Through, joinNames(table.UsedBy, ", "))
	}
	return dim.of("after %s, which is used by %s", table.Address, joinNames(table.UsedBy, ", "))
}

func joinNames(functions []native.Named, separator string) string {
	names := make([]string, len(functions))
	for i, fn := range functions {
		names[i] = fn.Name
	}
	return strings.Join(names, separator)
}

func traceCommand() *cobra.Command {
	cmd := withPaging(targetCommand(&cobra.Command{
		Use: "trace FILE TEXT", Short: "Find strings and names that hold some text, and the code that uses them", Args: cobra.ExactArgs(2),
	}, func(c *console, args []string) error {
		in := native.FeatureArguments{Query: args[0], CaseSensitive: c.flag("case-sensitive") == "true", Paging: c.paging()}
		return show(c, "trace_feature", in, c.feature)
	}))
	cmd.Flags().BoolP("case-sensitive", "s", false, "tell upper case from lower")
	return cmd
}

func (c *console) feature(f *native.Feature) {
	uses := f.References // in the order of the matches, and all there, because a limit is set
	for _, match := range f.Matches {
		value := cyan.text(match.Value)
		if match.Type == "string" {
			value = green.of("%q", match.Value)
		}
		c.line(dim.of("%s  ", match.Address), value)
		c.table("    ", rowsOf(uses[:match.ReferenceCount], func(use native.FeatureReference) []span {
			row := []span{dim.text(use.SourceAddress.String()), plain.text(use.Kind), tableLead(use.Table)}
			if use.ContainingProcedure != nil {
				row[2] = cyan.text(use.ContainingProcedure.Name)
			}
			return row
		}))
		uses = uses[match.ReferenceCount:]
	}
	c.notePage(f.Total, f.NextOffset)
	c.notes(f.ResidualUnknowns...)
}
