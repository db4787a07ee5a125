// Package cli is the command line. Each command calls the same tools as every
// other door, and words their results for people.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"rea/internal/catalog/define"
	"rea/internal/tool"
	"rea/internal/version"
)

// commands is the one list of commands.
func commands() []*cobra.Command {
	return slices.Concat(
		group("explore", analyzeCommand(), uiCommand(), functionsCommand(), functionCommand(), decompileCommand(), instructionsCommand(), stringsCommand(), searchCommand(),
			xrefsCommand(), traceCommand(), diffCommand(), callGraphCommand(), cfgCommand(), valuesCommand(), annotateCommand(), renameCommand(), commentCommand(),
			toolCommand("compare_functions"), layoutCommand(), dataCommand(), readBytesCommand(), searchBytesCommand(), fileOffsetCommand()),
		group("apple", appleCommands()...),
		group("managed", managedCommands()...),
		group("javascript", javascriptCommands()...),
		group("runtime", processCommands()...),
		group("reconstruction", reconstructionCommands()...),
		group("web", browserCommands()...),
		group("serve", withHTTP(mcpCommand()), setupCommand("setup"), bridgeCommand()),
		group("serve", hostCommand(), serversCommand(), secretsCommand(), auditCommand()),
		group("web", commandRoomCommand()),
		group("model", askCommand(), chatCommand(), conversationsCommand()),
		group("automate", podsCommand(), workflowsCommand()),
		group("packages", inspectArtifactCommand(), extractArtifactCommand(), compareArtifactsCommand()),
		group("", callCommand(), toolsCommand(), inspectBundleCommand(), toolCommand("inspect_analysis_view"), providersCommand(), doctorCommand(), versionCommand()),
	)
}

func group(id string, commands ...*cobra.Command) []*cobra.Command {
	for _, cmd := range commands {
		cmd.GroupID = id
	}
	return commands
}

// Root returns the tree of commands.
func Root() *cobra.Command {
	root := &cobra.Command{
		Use:           "rea",
		Short:         "Reverse engineer anything",
		Long:          "rea opens a program that comes without source, and explains how it works.\nStart with `rea analyze FILE`, or serve an agent with `rea mcp`.",
		Version:       version.Number,
		SilenceErrors: true, SilenceUsage: true,
	}
	root.SetVersionTemplate("rea {{.Version}}\n")
	root.PersistentFlags().Bool("json", false, "print the result as JSON")
	root.AddGroup(
		&cobra.Group{ID: "explore", Title: "Explore a binary:"},
		&cobra.Group{ID: "javascript", Title: "Explore a JavaScript application:"},
		&cobra.Group{ID: "apple", Title: "Explore Apple's files:"},
		&cobra.Group{ID: "managed", Title: "Explore a .NET program:"},
		&cobra.Group{ID: "packages", Title: "Open folders, archives and packages:"},
		&cobra.Group{ID: "runtime", Title: "Watch programs run:"},
		&cobra.Group{ID: "reconstruction", Title: "Check a reconstruction:"},
		&cobra.Group{ID: "web", Title: "Watch web pages and Electron:"},
		&cobra.Group{ID: "model", Title: "Ask a model:"},
		&cobra.Group{ID: "automate", Title: "Automate:"},
		&cobra.Group{ID: "serve", Title: "Serve agents:"},
	)
	root.AddCommand(commands()...)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil { // cobra's own takes any word for a request for help
		completion.RunE = func(*cobra.Command, []string) error { return usagef("name a shell: bash, zsh, fish or powershell") }
	}
	return root
}

// exitError ends the program with a status, once all has been said.
type exitError struct{ code int }

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", e.code) }

// usageError is a fault in the command line, found after it was parsed.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// interrupted is the cause of a context that a signal cancelled.
type interrupted struct{ signal syscall.Signal }

func (i interrupted) Error() string { return i.signal.String() }

// Main runs one command and returns the exit status: 0 when it is done, even
// in part, 1 when it failed, 2 for a usage error, and 128 plus a signal's number.
func Main(args []string) int {
	ctx, stop := cancelOnSignal()
	defer stop()
	if os.Getenv("REA_LOG_LEVEL") == "debug" {
		slog.SetLogLoggerLevel(slog.LevelDebug)
	}
	defer profile()()
	root := Root()
	root.SetArgs(respell(args))
	started := false // until a command's own code runs, every error is cobra's verdict on the usage
	markStart(root, &started)
	cmd, err := root.ExecuteContextC(ctx)
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	if cause, ok := errors.AsType[interrupted](context.Cause(ctx)); ok {
		if failure, ok := errors.AsType[*tool.Error](err); ok && failure.Details != nil {
			report(cmd, failure) // it holds a partial observation, or says what cleanup left
		}
		return 128 + int(cause.signal)
	}
	if err == nil {
		return 0
	}
	if _, usage := errors.AsType[usageError](err); usage || !started {
		fmt.Fprintf(os.Stderr, "rea: %s\nUsage: %s\nRun '%s --help' for more.\n", safeLines(err.Error()), cmd.UseLine(), cmd.CommandPath())
		return 2
	}
	failure := tool.AsError(err)
	report(cmd, failure)
	if failure.Code == tool.ConfigurationInvalid || blamesFlag(cmd, failure) {
		return 2
	}
	return 1
}

// blamesFlag reports whether a tool's schema refused the value of a flag, which is a fault of usage.
func blamesFlag(cmd *cobra.Command, failure *tool.Error) bool {
	details, ok := failure.Details.(*tool.ArgumentDetails)
	return ok && failure.Remediation.Action == define.MatchTheSchema && slices.ContainsFunc(details.Issues, func(issue tool.Issue) bool {
		return len(issue.Path) > 0 && cmd.Flags().Changed(strings.ReplaceAll(fmt.Sprint(issue.Path[len(issue.Path)-1]), "_", "-"))
	})
}

// notAFlag, which no real argument can hold, hides the dash of a name such as
// -[Greeter init] from the parser of flags. command takes it off again.
const notAFlag = "\x00"

// respell accepts the original REA's spellings of two commands, and Objective-C's names.
func respell(args []string) []string {
	args = append([]string{}, args...) // never nil, or cobra reads os.Args
	switch {
	case len(args) == 0:
	case args[0] == "--mcp":
		args[0] = "mcp"
	case args[0] == "completions":
		args[0] = "completion"
	}
	for i, arg := range args {
		if arg == "--" {
			break
		} else if strings.HasPrefix(arg, "-[") {
			args[i] = notAFlag + arg
		}
	}
	return args
}

func markStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		markStart(sub, started)
	}
}

// cancelOnSignal keeps catching signals until stop, so that a repeated one does not cut cleanup short.
func cancelOnSignal() (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		select {
		case received := <-signals:
			cancel(interrupted{received.(syscall.Signal)})
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		cancel(nil)
	}
}

// inFlags rewords a remedy that names the arguments of a tool, for a command that has flags in their place.
func inFlags(cmd *cobra.Command, remedy string) string {
	if cmd.Name() == "call" {
		return remedy
	}
	raw := "--raw and --arch"
	if cmd.Flags().Lookup("raw") == nil {
		raw = "`rea analyze --raw --arch ARCH`"
	}
	return strings.NewReplacer(
		"set format to raw-binary, with its architecture and entry_point", "use "+raw,
		"as raw-binary, with its architecture and entry_point", "with "+raw,
		"A raw-binary needs architecture and entry_point, and may have base_address", "--raw needs --arch, and may have --base and --entry",
		"search_procedures or list_names", "`rea functions` or `rea layout`",
		"Use xrefs to see what refers to it, or read_data or read_bytes", "Use `rea xrefs` to see what refers to it, or `rea data`",
		"list_segments gives", "`rea layout` gives",
		define.MatchTheSchema, "Run '"+cmd.CommandPath()+" --help' for more.",
	).Replace(remedy)
}

func report(cmd *cobra.Command, failure *tool.Error) {
	fmt.Fprintf(os.Stderr, "rea: %s\n%s\n", safe(failure.Message), safe(inFlags(cmd, failure.Remediation.Action)))
	if formatOf(cmd) != "json" {
		return
	}
	data, err := tool.Marshal(struct {
		Label      string `json:"error"`
		tool.Error `json:",embed"`
	}{cmd.Name() + " failed", *failure})
	if err == nil {
		out := newPrinter(os.Stdout)
		out.json(data)
		_ = out.Flush() // stderr has the message
	}
}
