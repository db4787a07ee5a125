// Command rea opens programs that come without source and explains how they work.
package main

import (
	"os"

	"rea/internal/cli"
	"rea/internal/proc"
)

func main() {
	proc.RunKeeper()
	os.Exit(cli.Main(os.Args[1:]))
}
