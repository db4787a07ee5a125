// Command rea opens programs that come without source and explains how they work.
package main

import (
	"os"

	"rea/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
