package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"rea/internal/mcpserver"
)

func mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "mcp", Short: "Serve the tools over MCP", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := mcpserver.ConfigFromEnvironment()
			if err != nil {
				return err
			}
			server := mcpserver.New(config)
			return errors.Join(server.ServeStdio(cmd.Context(), os.Stdin, os.Stdout), server.Close())
		},
	}
	cmd.AddCommand(registrationCommands()...)
	return cmd
}
