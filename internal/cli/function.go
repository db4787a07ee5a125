package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rea/internal/catalog/native"
)

func functionCommand() *cobra.Command {
	return withDetail(targetCommand(&cobra.Command{
		Use: "function FILE NAME|ADDRESS", Short: "Show everything about one function",
		Long:    "Show one function: its code, callers, callees and strings. As dot or mermaid, its control-flow graph.",
		Example: "  rea function /usr/bin/git main\n  rea function /usr/bin/git main --format dot | dot -Tsvg > main.svg", Args: cobra.ExactArgs(2),
	}, func(c *console, args []string) error {
		return show(c, "analyze_function", native.DossierArguments{Procedure: args[0], Detail: c.detail()}, func(d *native.Dossier) {
			if c.format == "text" {
				c.dossier(d)
			} else {
				c.graph(flowGraph(d))
			}
		})
	}, "dot", "mermaid"))
}

func (c *console) dossier(d *native.Dossier) {
	p := d.Procedure
	c.line(bold.text(p.Name), plain.of(" at %s: %d bytes, %d blocks", p.Address, p.Body.TotalBytes, len(d.BasicBlocks)))
	names := func(procedures []native.Procedure) (out []string) {
		const shown = 24
		for _, p := range procedures[:min(len(procedures), shown)] {
			out = append(out, p.Name)
		}
		if len(procedures) > shown {
			out = append(out, plain.of("and %d more", len(procedures)-shown).text)
		}
		return out
	}
	var f facts
	f.add("called by", names(d.Callers)...)
	f.add("calls", names(d.Callees)...)
	c.table("  ", f)
	section(c, "Strings", slices.CompactFunc(slices.Clone(d.ReferencedStrings), func(a, b native.Use) bool { return a.Address == b.Address }), func(u native.Use) []span {
		return []span{dim.text(u.Address.String()), green.of("%q", u.Value)}
	})
	c.heading("Assembly")
	c.assembly(d.Assembly)
	if d.Pseudocode != nil {
		c.heading("Pseudocode")
		c.text(*d.Pseudocode)
	}
}

func (c *console) assembly(lines []string) {
	c.table("  ", rowsOf(lines, func(line string) []span {
		address, rest, _ := strings.Cut(line, ": ")
		code, note, noted := strings.Cut(rest, " ; ")
		mnemonic, operands, _ := strings.Cut(code, " ")
		row := []span{dim.text(address), blue.text(mnemonic), plain.text(operands), {}}
		if noted {
			row[3] = green.text("; " + note)
		}
		return row
	}))
}

func instructionsCommand() *cobra.Command {
	return withPaging(targetCommand(&cobra.Command{
		Use: "instructions FILE NAME|ADDRESS", Short: "List one function's instructions", Args: cobra.ExactArgs(2),
	}, func(c *console, args []string) error {
		paging := c.paging()
		in := native.InstructionsArguments{ProcedureArguments: native.ProcedureArguments{Procedure: args[0]}, Offset: paging.Offset, Limit: paging.Limit}
		return show(c, "read_function_instructions", in, func(out *native.Instructions) {
			c.line(bold.text(out.Procedure.Name + ":"))
			c.assembly(out.Instructions)
			c.notePage(out.Total, out.NextOffset)
		})
	}))
}

func renameCommand() *cobra.Command {
	return targetCommand(&cobra.Command{
		Use: "rename FILE NAME|ADDRESS NEW", Short: "Name a function or an address, for good", Args: cobra.ExactArgs(3),
	}, func(c *console, args []string) error {
		return show(c, "set_address_name", native.RenameArguments{AddressArguments: native.AddressArguments{Address: args[0]}, Name: args[1]}, func(bool) {})
	})
}

func commentCommand() *cobra.Command {
	return targetCommand(&cobra.Command{
		Use: "comment FILE NAME|ADDRESS TEXT", Short: "Store a comment; an empty one removes it", Args: cobra.ExactArgs(3),
	}, func(c *console, args []string) error {
		return show(c, "set_comment", native.CommentArguments{AddressArguments: native.AddressArguments{Address: args[0]}, Comment: args[1]}, func(bool) {})
	})
}
