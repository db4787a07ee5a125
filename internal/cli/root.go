// Package cli is the command line.
package cli

import "github.com/spf13/cobra"

// Main runs one command and returns the exit status.
func Main(args []string) int {
	root := &cobra.Command{Use: "rea", Short: "Reverse engineer anything"}
	root.SetArgs(args)
	if root.Execute() != nil {
		return 1
	}
	return 0
}
