package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"rea/internal/bridge"
)

func bridgeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bridge [flags] [-- COMMAND ARGS...]",
		Short: "Serve any stdio MCP server over HTTP, a process for each session",
		Long: "Serve a stdio MCP server over HTTP, with a process for each session: `rea mcp`, or the command after --.\n\n" +
			"REA_BRIDGE_TOKEN, of 32 characters or more, is the bearer token that clients must send.\n" +
			"Every flag is also a variable: --max-sessions is REA_BRIDGE_MAX_SESSIONS.",
		Example: "  export REA_BRIDGE_TOKEN=$(openssl rand -hex 32)\n  rea bridge\n" +
			"  rea bridge --port 9000 -- npx -y @modelcontextprotocol/server-memory",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return fmt.Errorf("put -- before the server's command %q", args[0])
			}
			return nil
		},
		RunE: runBridge,
	}
	for _, s := range bridge.Settings() {
		if !s.Secret {
			cmd.Flags().String(s.Flag(), s.Default, s.Help)
		}
	}
	return cmd
}

func runBridge(cmd *cobra.Command, command []string) error {
	config, err := bridge.Load(func(s bridge.Setting) string { return flagOrVariable(cmd, s.Flag(), bridge.EnvPrefix+s.Name) }, command)
	if err != nil {
		return usageError{err}
	}
	if err := bridge.Run(cmd.Context(), config, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "rea:", safe(err.Error()))
		return exitError{1}
	}
	return exitError{0} // a signal is how a service is meant to be stopped
}

// flagOrVariable returns a flag's value if it was given, or else the variable's.
func flagOrVariable(cmd *cobra.Command, flag, variable string) string {
	if f := cmd.Flags().Lookup(flag); f != nil && f.Changed {
		return f.Value.String()
	}
	return os.Getenv(variable)
}
