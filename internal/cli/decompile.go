package cli

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"rea/internal/catalog/native"
	"rea/internal/tool"
)

func decompileCommand() *cobra.Command {
	cmd := targetCommand(&cobra.Command{
		Use: "decompile FILE NAME|ADDRESS", Short: "Decompile a function, or all of them, to C",
		Example: "  rea decompile /usr/bin/git main\n  rea decompile libz.so crc32 --format c > crc32.c\n  rea decompile /usr/bin/git --all > git.txt",
		Args: func(cmd *cobra.Command, args []string) error {
			if all, _ := cmd.Flags().GetBool("all"); !all {
				return cobra.ExactArgs(2)(cmd, args)
			}
			if formatOf(cmd) == "c" {
				return usagef("--format c makes a file for one function, so it cannot go with --all")
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
	}, func(c *console, args []string) error {
		if len(args) == 0 {
			return c.decompileAll()
		}
		procedure := native.ProcedureArguments{Procedure: args[0]}
		switch c.format {
		case "text":
			return c.pseudocode(procedure)
		case "c":
			return show(c, "procedure_pseudo_code", native.PseudocodeArguments{ProcedureArguments: procedure, Format: "c"}, c.text)
		}
		return show(c, "procedure_pseudo_code", procedure, c.text)
	}, "c")
	cmd.Flags().Bool("all", false, "decompile every function but the linker's stubs, in parallel")
	cmd.Flags().Bool("addresses", false, "put the address of its first instruction before each line")
	return cmd
}

// text prints lines that are already laid out.
func (c *console) text(text string) {
	for line := range strings.Lines(text) {
		c.line(plain.text(strings.TrimSuffix(line, "\n")))
	}
}

func (c *console) pseudocode(procedure native.ProcedureArguments) error {
	in := native.LinesArguments{ProcedureArguments: procedure, Tokens: c.colour, Paging: everything(0)}
	return show(c, "read_function_pseudocode", in, func(listing *native.Listing) {
		if listing.Structures != "" {
			c.text(strings.TrimSpace(listing.Structures) + "\n\n")
		}
		width := len(listing.Procedure.Address.String()) + 2
		for _, line := range listing.Items {
			if c.flag("addresses") == "true" {
				first, _, _ := strings.Cut(strings.Trim(fmt.Sprint(line.Addresses), "[]"), " ")
				c.write(dim.of("%-*s", width, first))
			}
			c.highlight(line)
		}
	})
}

func (c *console) highlight(line native.Line) {
	at := 0
	for _, token := range line.Tokens {
		colour := plain
		switch token.Kind {
		case "keyword", "label":
			colour = magenta
		case "type":
			colour = blue
		case "function", "global":
			colour = cyan
		case "number":
			colour = yellow
		case "string":
			colour = green
		case "comment":
			colour = dim
		}
		c.write(plain.text(line.Text[at:token.Start]))
		c.write(colour.text(line.Text[token.Start:token.End]))
		at = token.End
	}
	c.line(plain.text(line.Text[at:]))
}

// batchSize is how many functions are decompiled between two writes.
const batchSize = 8192

const smallBinary = 16 << 20

func (c *console) decompileAll() error {
	procedures, err := fetch[tool.Page[native.ListedProcedure]](c, "list_procedures", native.ListArguments{Paging: everything(0)})
	if err != nil {
		return err
	}
	// On a small heap a third of the time goes to the collector; on a large one, memory matters more.
	if len(c.session.Current().Image.Data) < smallBinary && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	var entries []string
	for _, p := range procedures.Items {
		if !p.External && !p.Stub {
			entries = append(entries, p.Address.String())
		}
	}
	if c.format == "json" {
		return show(c, "batch_decompile", native.BatchArguments{Addresses: entries}, func(*native.Batch) {})
	}
	done, failed := 0, 0
	for part := range slices.Chunk(entries, batchSize) {
		batch, err := fetch[*native.Batch](c, "batch_decompile", native.BatchArguments{Addresses: part})
		if err != nil {
			return err
		}
		c.batch(batch)
		if done, failed = done+batch.Total, failed+batch.Failed; done < len(entries) {
			c.notes(fmt.Sprintf("%d of %d functions so far", done, len(entries)))
		}
	}
	c.notes(fmt.Sprintf("%d functions were decompiled, and %d were not", done-failed, failed))
	return nil
}

func (c *console) batch(batch *native.Batch) {
	for _, item := range batch.Items {
		c.line(dim.text("// " + item.Address))
		for _, limitation := range item.Limitations {
			c.line(dim.text("// note: " + limitation))
		}
		if item.Error != nil {
			c.line(red.text("// " + item.Error.Message))
		}
		c.text(item.Pseudocode)
		c.line()
	}
}

func annotateCommand() *cobra.Command {
	var renames, types []string
	cmd := targetCommand(&cobra.Command{
		Use: "annotate FILE NAME|ADDRESS", Short: "Set a function's prototype, and rename and retype its variables", Args: cobra.ExactArgs(2),
		Example: "  rea annotate prog 0x1130 --declare 'struct node { int key; struct node *next; };' \\\n" +
			"    --prototype 'int find(struct node *list, int key)'\n  rea annotate prog find --rename v1=depth --type 'v1=unsigned'",
	}, func(c *console, args []string) error {
		in := native.AnnotateArguments{ProcedureArguments: native.ProcedureArguments{Procedure: args[0]}, Declarations: c.flag("declare")}
		if c.cmd.Flags().Changed("prototype") {
			in.Prototype = new(c.flag("prototype"))
		}
		for i, pair := range slices.Concat(renames, types) {
			name, value, ok := strings.Cut(pair, "=")
			switch {
			case !ok:
				return usagef("%q must be VARIABLE=VALUE", pair)
			case i < len(renames):
				in.Variables = append(in.Variables, native.VariableEdit{Name: name, NewName: &value})
			default:
				in.Variables = append(in.Variables, native.VariableEdit{Name: name, Type: &value})
			}
		}
		return show(c, "annotate_native_function", in, func(out *native.Annotated) { c.text(out.Pseudocode) })
	})
	cmd.Flags().String("declare", "", "structures, unions, enums and typedefs, in `C`")
	cmd.Flags().String("prototype", "", "the prototype, in `C`; an empty one removes it")
	cmd.Flags().StringArrayVar(&renames, "rename", nil, "rename a variable: `OLD=NEW`")
	cmd.Flags().StringArrayVar(&types, "type", nil, "retype a variable: `NAME=TYPE`")
	return cmd
}

func valuesCommand() *cobra.Command {
	var depth int
	cmd := targetCommand(&cobra.Command{
		Use: "values FILE NAME|ADDRESS [ARGUMENT]", Aliases: []string{"trace-native-values"}, Short: "Trace where an argument comes from and where it goes",
		Example: "  rea values /usr/bin/git getenv 0 --depth 1\n  rea values /usr/bin/git main --call setlocale", Args: cobra.RangeArgs(2, 3),
	}, func(c *console, args []string) error {
		in := native.ValuesArguments{Procedure: args[0], Argument: strings.Join(args[1:], ""), Call: c.flag("call"), Direction: c.flag("direction"), Depth: depth, Limit: new(10000)}
		return show(c, "trace_native_values", in, c.valueTrace)
	})
	cmd.Flags().String("call", "", "trace the call at this `ADDRESS`, or the calls to this function")
	cmd.Flags().String("direction", "both", "backward, forward or both")
	cmd.Flags().IntVar(&depth, "depth", 3, "how many functions to follow it through")
	return cmd
}

func (c *console) valueTrace(trace *native.ValueTrace) {
	children := map[int][]int{}
	for i, step := range trace.Steps {
		parent := -1
		if step.Parent != nil {
			parent = *step.Parent
		}
		children[parent] = append(children[parent], i)
	}
	var below func(parent int)
	below = func(parent int) {
		for _, i := range children[parent] {
			step := trace.Steps[i]
			arrow := map[string]string{"backward": "<- ", "forward": "-> "}[step.Direction]
			where := map[string]string{"argument": step.Destination + " argument " + strconv.Itoa(step.Index) + " = ", "store": step.Destination + " = ", "return": "return "}[step.Kind]
			c.line(dim.of("%s%s%s ", strings.Repeat("   ", step.Depth), arrow, step.Address), cyan.text(step.Procedure.Name), plain.text(": "+where), green.text(step.Expression), dim.text(origins(step.Flow)))
			below(i)
		}
	}
	below(-1)
	c.notePage(len(trace.Steps), nil)
}

// origins words what a value is made from, unless its expression already says so.
func origins(flow native.Flow) string {
	var parts []string
	for _, origin := range flow.Origins {
		if origin.Text != flow.Expression {
			parts = append(parts, strings.TrimSpace(origin.Kind+" "+origin.Text))
		}
	}
	if parts == nil {
		return ""
	}
	return "  (from " + strings.Join(parts, ", ") + ")"
}
