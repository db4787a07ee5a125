package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"rea/internal/artifact"
	"rea/internal/catalog"
	"rea/internal/catalog/define"
	"rea/internal/catalog/view"
	"rea/internal/catalog/workspace"
	"rea/internal/files"
	"rea/internal/native/image"
	"rea/internal/session"
	"rea/internal/tool"
)

// console is one run of a command: its session, its tools and its output.
type console struct {
	*printer
	ctx     context.Context
	cmd     *cobra.Command
	catalog *define.Catalog
	session *session.Session
	format  string // text, json, or one of the command's own
}

// command completes cmd with its work. formats are those it has besides text and json.
func command(cmd *cobra.Command, work func(c *console, args []string) error, formats ...string) *cobra.Command {
	formats = append([]string{"text", "json"}, formats...)
	cmd.Flags().String("format", "text", "output: "+strings.Join(formats, ", "))
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c := &console{newPrinter(os.Stdout), cmd.Context(), cmd, catalog.All(), session.New(), formatOf(cmd)}
		if !slices.Contains(formats, c.format) {
			return usagef("--format must be one of %s, not %q", strings.Join(formats, ", "), c.format)
		}
		for i := range args {
			args[i] = strings.TrimPrefix(args[i], notAFlag)
		}
		err := work(c, args)
		if err == nil {
			err = c.keep()
		}
		return errors.Join(err, c.Flush(), c.session.Close())
	}
	return cmd
}

func formatOf(cmd *cobra.Command) string {
	format := "text"
	if flag := cmd.Flags().Lookup("format"); flag != nil {
		format = flag.Value.String()
	}
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON || format == "text" && cmd.Annotations["output"] == "json" {
		return "json"
	}
	return format
}

// flag returns the value of a flag, or "" if the command does not have it.
func (c *console) flag(name string) string {
	if flag := c.cmd.Flags().Lookup(name); flag != nil {
		return strings.TrimPrefix(flag.Value.String(), notAFlag)
	}
	return ""
}

// withEvidenceOutput adds the flag that saves what a command recorded.
func withEvidenceOutput(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("evidence-output", "", "also write the Evidence, as a bundle, to a new `FILE`")
	return cmd
}

// withTarget adds the flags that open reads.
func withTarget(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("snapshot", "", "restore Evidence and annotations from `FILE` if it exists, and save them there afterwards")
	return withOpening(withEvidenceOutput(cmd))
}

// withOpening adds the flags that say how a file is loaded.
func withOpening(cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	flags.String("provider", "", "the engine: auto or a provider's `ID` (default $REA_ANALYSIS_PROVIDER, or auto)")
	flags.String("arch", "", "the `ARCH` of a raw image, or the slice of a universal file: x86_64, x86, arm64, ...")
	flags.Bool("raw", false, "the file is machine code with no header; needs --arch")
	flags.String("base", "", "the `ADDRESS` that a raw image is loaded at (default 0x0)")
	flags.String("entry", "", "the `ADDRESS` that a raw image starts at (default its base)")
	return withIntegrityPolicy(cmd)
}

// targetCommand is command for one whose first argument is the file to open. work gets the others.
func targetCommand(cmd *cobra.Command, work func(c *console, args []string) error, formats ...string) *cobra.Command {
	return withTarget(command(cmd, func(c *console, args []string) error {
		if err := c.openBinary(args[0]); err != nil {
			return err
		}
		c.noteManaged(args[0])
		return work(c, args[1:])
	}, formats...))
}

// openBinary is open for a command that needs a native binary. It refuses a folder without reading it.
func (c *console) openBinary(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return tool.Errorf(tool.UnsupportedTarget, "Give a binary in it; `rea analyze` lists them.", "%s is a folder, not a native binary", path)
	}
	if err := c.open(path); err != nil {
		return err
	}
	if target := c.session.Current(); target.Image == nil {
		return tool.Errorf(tool.UnsupportedTarget, session.NotNativeRemedy, "%s is %s, not a native binary", path, artifact.Describe(target.Format))
	}
	return nil
}

func (c *console) open(path string) error {
	_, err := c.call("open_binary", c.opening(path))
	return err
}

// opening reads the flags of withTarget.
func (c *console) opening(path string) workspace.OpenArguments {
	in := workspace.OpenArguments{Path: path, ProviderID: c.flag("provider"), Architecture: c.flag("arch"), BaseAddress: c.flag("base"), EntryPoint: c.flag("entry")}
	in.IntegrityPolicy = c.flag("integrity-policy")
	if c.flag("raw") == "true" {
		in.Format, in.EntryPoint = image.Raw, cmp.Or(in.EntryPoint, in.BaseAddress, "0x0")
	}
	if _, err := os.Stat(c.flag("snapshot")); err == nil {
		in.SnapshotPath = c.flag("snapshot")
	}
	return in
}

// keep writes the files that the flags ask for.
func (c *console) keep() error {
	if path := c.flag("evidence-output"); path != "" {
		if _, err := c.call("export_evidence_bundle", workspace.ExportArguments{Path: path}); err != nil {
			return err
		}
	}
	if path := c.flag("snapshot"); path != "" {
		_, err := c.call("close_binary", workspace.CloseArguments{SnapshotPath: path, Overwrite: true})
		return err
	}
	return nil
}

// call runs a tool, and shows its progress if it takes long.
func (c *console) call(name string, arguments any) (*define.Reply, error) {
	data, err := tool.Marshal(arguments)
	if err != nil {
		return nil, err
	}
	ctx, done := showProgress(c.ctx)
	defer done()
	return c.catalog.Invoke(ctx, c.session, define.Request{Tool: name, Arguments: data})
}

// fetch runs a tool for its value, which is of type Out.
func fetch[Out any](c *console, name string, arguments any) (out Out, err error) {
	reply, err := c.call(name, arguments)
	if err != nil {
		return out, err
	}
	return reply.Value.(Out), nil
}

// show runs a tool and prints its result: as JSON, or through text, with its limitations on stderr.
func show[Out any](c *console, name string, arguments any, text func(Out)) error {
	reply, err := c.call(name, arguments)
	if err != nil {
		return err
	}
	if _, summary := reply.Value.(*view.Result); summary || c.format == "json" {
		c.json(reply.JSON)
		return nil
	}
	text(reply.Value.(Out))
	if reply.Record != nil {
		c.notes(reply.Record.Limitations...)
	}
	return nil
}

// showValue prints something that no one tool gives: as JSON, or through text.
func (c *console) showValue(value any, text func()) error {
	if c.format != "json" {
		text()
		return nil
	}
	data, err := tool.Marshal(value)
	c.json(data)
	return err
}

// notes go to stderr, after what has been printed, so that they do not end up in a pipe.
func (c *console) notes(notes ...string) {
	_ = c.Flush() // the error comes again from the last Flush
	for _, note := range notes {
		fmt.Fprintln(os.Stderr, "note:", safe(note))
	}
}

// showProgress reports on stderr: on one line of a terminal after half a
// second, and elsewhere a line every two seconds.
func showProgress(ctx context.Context) (_ context.Context, done func()) {
	terminal, last, shown := isTerminal(os.Stderr), time.Now(), false
	ctx, stop := tool.WithProgress(ctx, func(message string) {
		switch waited := time.Since(last); {
		case terminal && waited > 500*time.Millisecond:
			fmt.Fprintf(os.Stderr, "\r\x1b[K%s", tool.Shorten(safe(message), 78))
			shown = true
		case waited > 2*time.Second:
			fmt.Fprintln(os.Stderr, safe(message))
			last = time.Now()
		}
	})
	return ctx, func() {
		if stop(); shown {
			fmt.Fprint(os.Stderr, "\r\x1b[K")
		}
	}
}

// maxRequestBytes bounds a JSON request that is read from a file or a pipe.
const maxRequestBytes = 1 << 30

// readRequest returns a JSON request that is given as itself, as a file, or as "-" for stdin.
func readRequest(argument string) ([]byte, error) {
	in := os.Stdin
	tooLarge := tool.Errorf(tool.ResourceConstraint, "Pass large Evidence as an evidence-file.", "the request is over %d bytes", maxRequestBytes)
	if trimmed := strings.TrimSpace(argument); trimmed == "" || strings.ContainsAny(trimmed[:1], `{["`) {
		return []byte(argument), nil
	} else if argument != "-" {
		file, _, err := files.Open(argument)
		if err != nil {
			return nil, tool.Errorf(tool.InvalidRequest, `Give a JSON object such as '{"pattern":"main"}', a file that holds one, or - for stdin.`, "%v", err)
		}
		defer file.Close()
		in = file
	}
	if info, err := in.Stat(); err == nil && info.Size() > maxRequestBytes {
		return nil, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(files.JSONText(in), maxRequestBytes+1))
	if len(data) > maxRequestBytes {
		return nil, tooLarge
	}
	return data, err
}
