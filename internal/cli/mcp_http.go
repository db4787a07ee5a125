package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"rea/internal/httpguard"
	"rea/internal/mcpserver"
	"rea/streamhttp"
)

// listenerCloseLimit bounds the wait for calls that ignore their cancellation.
const listenerCloseLimit = 10 * time.Second

// withHTTP gives `rea mcp` its --http form.
func withHTTP(cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	overHTTP := flags.Bool("http", false, "serve over Streamable HTTP, not stdio; REA_MCP_TOKEN sets a bearer token")
	flags.String("host", "127.0.0.1", "with --http, the address to listen on (or MCP_HOST)")
	flags.String("port", "", "with --http, the port to listen on (or MCP_PORT; default any free one)")
	flags.Bool("no-auth", false, "with --http, allow a bind beyond loopback without REA_MCP_TOKEN")
	overStdio := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *overHTTP {
			return serveHTTP(cmd)
		}
		for _, name := range []string{"host", "port", "no-auth"} {
			if flags.Changed(name) {
				return usagef("--%s needs --http", name)
			}
		}
		return overStdio(cmd, args)
	}
	return cmd
}

func listenerOptions(cmd *cobra.Command) (o streamhttp.Options, err error) {
	o.Token = strings.TrimSpace(os.Getenv("REA_MCP_TOKEN"))
	o.NoAuth, _ = cmd.Flags().GetBool("no-auth")
	o.Host = cmp.Or(flagOrVariable(cmd, "host", "MCP_HOST"), "127.0.0.1")
	if err := httpguard.CheckHost(o.Host); err != nil {
		return o, usagef("--host or MCP_HOST: %w", err)
	}
	text := cmp.Or(flagOrVariable(cmd, "port", "MCP_PORT"), "0")
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return o, usagef("--port or MCP_PORT: %q is not a whole number from 0 to 65535", text)
	}
	level, err := httpguard.ParseLevel(cmp.Or(os.Getenv("REA_LOG_LEVEL"), "info"))
	if err != nil {
		return o, usagef("REA_LOG_LEVEL: %w", err)
	}
	o.Port, o.Logger = int(port), httpguard.NewLog(os.Stderr, "rea", level, o.Token)
	return o, nil
}

// serveHTTP ends on a signal only. It reads no input and leaves stdout unused.
func serveHTTP(cmd *cobra.Command) error {
	o, err := listenerOptions(cmd)
	if err != nil {
		return err
	}
	config, err := mcpserver.ConfigFromEnvironment()
	if err != nil {
		return err
	}
	ctx := cmd.Context()
	exitOnSecondSignal(ctx)
	var server *mcpserver.Server
	failed := make(chan error, 1)
	o.NewServer = func(context.Context) (*mcp.Server, error) {
		server = mcpserver.New(config)
		return server.MCP(), nil
	}
	o.CloseServer = func() error { return server.Close() }
	o.OnError = func(err error) { failed <- err }

	listener, err := streamhttp.Serve(ctx, o)
	switch {
	case errors.Is(err, streamhttp.ErrNeedsAuth):
		return usagef("%s is beyond loopback, and these tools read files and run programs: set REA_MCP_TOKEN, or pass --no-auth", o.Host)
	case err != nil && ctx.Err() != nil:
		return nil
	case err != nil:
		return listenerFailed(o.Logger, err)
	}
	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	closing, cancel := context.WithTimeout(context.Background(), listenerCloseLimit)
	defer cancel()
	if err := listener.Close(closing); err != nil {
		o.Logger.Error("cleanup did not finish", "error", err)
	}
	if err != nil {
		return listenerFailed(o.Logger, err)
	}
	return nil
}

// listenerFailed keeps the cause to the log, behind a fixed message.
func listenerFailed(log *slog.Logger, err error) error {
	log.Error("the HTTP listener failed", "code", systemCode(err), "error", err)
	fmt.Fprintln(os.Stderr, "rea: the HTTP listener failed. Check --host and --port; the error-level log line has the cause.")
	return exitError{1}
}

// systemCode names the usual causes of a failure to bind.
func systemCode(err error) string {
	const windowsAccess, windowsInUse, windowsNotAvailable = 10013, 10048, 10049
	switch errno, _ := errors.AsType[syscall.Errno](err); errno {
	case syscall.EADDRINUSE, windowsInUse:
		return "EADDRINUSE"
	case syscall.EADDRNOTAVAIL, windowsNotAvailable:
		return "EADDRNOTAVAIL"
	case syscall.EACCES, windowsAccess:
		return "EACCES"
	}
	return "UNKNOWN"
}

// exitOnSecondSignal lets an impatient user cut cleanup short. The first signal
// cancels ctx, and may have done so already.
func exitOnSecondSignal(ctx context.Context) {
	hadFirst := ctx.Err() != nil
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		if !hadFirst {
			<-signals
		}
		os.Exit(128 + int((<-signals).(syscall.Signal)))
	}()
}
