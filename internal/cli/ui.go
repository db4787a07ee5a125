package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"rea/internal/agent"
	"rea/internal/host"
	"rea/internal/mcpserver"
	"rea/internal/tool"
	"rea/internal/workbench"
	"rea/streamhttp"
)

// openWait is how long the URL is held back for a FILE that may yet prove unreadable. A later failure shows in the page.
const openWait = 300 * time.Millisecond

func uiCommand() *cobra.Command {
	cmd := withHostConfig(&cobra.Command{
		Use: "ui [FILE]", Short: "Open the workbench in a browser", Args: cobra.MaximumNArgs(1),
		Long: "Serve the workbench on 127.0.0.1, print its URL, and open it in a browser. It runs until it is interrupted.\n" +
			"The same port serves /mcp on the same session, so that an agent can work beside you.",
		Example: "  rea ui /usr/bin/git\n  rea ui app.asar --port 8765 --no-open",
		RunE:    runUI,
	})
	cmd.Flags().Uint16("port", 0, "the port to listen on (default any free one)")
	cmd.Flags().Bool("no-open", false, "only print the URL")
	cmd.Flags().StringSlice("allow", nil, "allow the host's tools that match a `PATTERN` without asking")
	cmd.Flags().StringSlice("deny", nil, "deny the host's tools that match a `PATTERN`; deny wins")
	return withOpening(cmd)
}

func runUI(cmd *cobra.Command, args []string) (err error) {
	ctx := cmd.Context()
	if _, err := agent.Named(args); err != nil {
		return err
	}
	port, _ := cmd.Flags().GetUint16("port")
	failed := make(chan error, 1)
	o := workbench.Options{Port: int(port), OnError: func(err error) { failed <- err }}
	if o.MCP, err = mcpserver.ConfigFromEnvironment(); err != nil {
		return err
	}
	hosting, err := hostOptions(cmd)
	if err != nil {
		return err
	}
	if o.Host, err = host.Open(hosting); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, o.Host.Close()) }()
	bench, err := workbench.Start(ctx, o)
	if _, ok := errors.AsType[*streamhttp.ListenError](err); ok {
		return tool.Errorf(tool.ExecutionFailure, "Choose another --port, or leave it out for a free one.", "%v", err)
	} else if err != nil {
		return err
	}
	defer func() {
		closing, cancel := context.WithTimeout(context.Background(), listenerCloseLimit)
		defer cancel()
		err = errors.Join(err, bench.Close(closing))
	}()
	exitOnSecondSignal(ctx)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // whoever wanted only the first line may close the pipe

	var opened <-chan error
	if len(args) == 1 {
		opened = bench.Open((&console{cmd: cmd}).opening(args[0]))
		select {
		case err := <-opened:
			if err != nil {
				return err
			}
		case <-time.After(openWait):
		}
	}
	fmt.Println(bench.URL())
	fmt.Fprintf(os.Stderr, "An agent can join at %s\nPress Ctrl+C to stop.\n", bench.MCPURL())
	if stay, _ := cmd.Flags().GetBool("no-open"); !stay {
		browse(bench.URL())
	}
	for {
		select {
		case err := <-opened:
			if err != nil && ctx.Err() == nil {
				report(cmd, tool.AsError(err))
			}
		case err := <-failed:
			return err
		case <-ctx.Done():
			return nil
		}
	}
}
