package cli

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"rea/internal/catalog/native"
)

func layoutCommand() *cobra.Command {
	cmd := withDetail(withEvidenceOutput(command(&cobra.Command{
		Use: "inspect-binary-layout FILE", Aliases: []string{"layout"}, Short: "List the sections, imports and exports", Args: cobra.ExactArgs(1),
	}, func(c *console, args []string) error {
		return show(c, "inspect_binary_layout", native.LayoutArguments{Path: args[0], Architecture: c.flag("arch"), Detail: c.detail()}, c.layout)
	})))
	cmd.Flags().String("arch", "", "the `ARCH` of the slice of a universal file")
	return cmd
}

func (c *console) layout(l *native.Layout) {
	c.line(plain.of("%s %s %s: %d symbols and %d relocations, which --json lists", l.Format, l.Machine, l.ImageType, len(l.Symbols), len(l.Relocations)))
	header := func(h native.Header) []span {
		return []span{dim.text(h.Address.String()), plain.of("%9d", h.Size), plain.text(h.Permissions), dim.of("offset %#x", h.FileOffset), cyan.text(h.Name)}
	}
	section(c, "Segments", l.Segments, header)
	section(c, "Sections", l.Sections, header)
	section(c, "Mitigations", l.Mitigations.Checks, func(m native.Mitigation) []span {
		return []span{cyan.text(m.Name), plain.text(m.State), dim.text(m.Reason)}
	})
	section(c, "Imports", l.Imports, func(i native.Import) []span {
		return []span{dim.text(i.Slot.String()), cyan.text(i.Name), plain.text(i.Library), dim.text(i.Version)}
	})
	section(c, "Exports", l.Exports, func(e native.Export) []span {
		return []span{dim.text(e.Address.String()), cyan.text(e.Name), dim.text(e.Version), plain.text(e.Forward)}
	})
}

func readBytesCommand() *cobra.Command {
	return targetCommand(&cobra.Command{
		Use: "read-bytes FILE NAME|ADDRESS [LENGTH]", Short: "Dump the bytes at an address", Args: cobra.RangeArgs(2, 3),
	}, func(c *console, args []string) error {
		in := native.ReadArguments{AddressArguments: native.AddressArguments{Address: args[0]}}
		if len(args) > 1 {
			length, err := strconv.ParseInt(args[1], 0, 32)
			if err != nil || length < 1 {
				return usagef("LENGTH must be a positive number, not %q", args[1])
			}
			in.Length = int(length)
		}
		return show(c, "read_bytes", in, func(out *native.Bytes) {
			data, _ := hex.DecodeString(out.BytesHex) // the tool wrote it
			at := uint64(out.Address)
			for row := range slices.Chunk(data, 16) {
				text := slices.Clone(row)
				for i, b := range text {
					if b < ' ' || b > '~' {
						text[i] = '.'
					}
				}
				c.line(dim.of("%#x  ", at), plain.of("%- 47x  ", row), green.text(string(text)))
				at += 16
			}
		})
	})
}

func dataCommand() *cobra.Command {
	return withPaging(targetCommand(&cobra.Command{
		Use: "data FILE NAME|ADDRESS [TYPE]", Aliases: []string{"read-data"}, Short: "Read a variable or a table, as a type in C", Args: cobra.RangeArgs(2, 3),
		Example: "  rea data ./tool g_4010\n  rea data ./tool 0x3c20 'struct option[8]'\n  rea data ./tool commands 'struct { char *name; void *run; }[20]'",
	}, func(c *console, args []string) error {
		in := native.DataArguments{AddressArguments: native.AddressArguments{Address: args[0]}, Type: strings.Join(args[1:], ""), Paging: c.paging()}
		return show(c, "read_data", in, func(d *native.Data) {
			c.line(dim.text(d.Type))
			c.table("", rowsOf(d.Items, func(item native.Datum) []span {
				return []span{dim.text(item.Address.String()), plain.text(item.Value), dim.text(item.Target)}
			}))
			c.notePage(d.Total, d.NextOffset)
		})
	}))
}

func fileOffsetCommand() *cobra.Command {
	return targetCommand(&cobra.Command{
		Use: "address-to-file-offset FILE NAME|ADDRESS", Short: "Give an address's offset in the file", Args: cobra.ExactArgs(2),
	}, func(c *console, args []string) error {
		return show(c, "address_to_file_offset", native.AddressArguments{Address: args[0]}, func(out *native.FileOffset) {
			c.line(plain.of("%#x", out.FileOffset))
		})
	})
}
