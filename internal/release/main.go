// Command release writes what a package holds beside the binary into a folder:
// manual pages, shell completions, and the licences of the libraries built in.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"rea/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./internal/release FOLDER")
	}
	out := os.Args[1]
	if err := errors.Join(writeManual(filepath.Join(out, "man")), writeCompletions(filepath.Join(out, "completions")), writeNotices(filepath.Join(out, "NOTICES"))); err != nil {
		log.Fatal(err)
	}
}

func emptyFolder(path string) error { return errors.Join(os.RemoveAll(path), os.MkdirAll(path, 0o755)) }

func writeCompletions(folder string) error {
	root := cli.Root()
	return errors.Join(
		emptyFolder(folder),
		root.GenBashCompletionFileV2(filepath.Join(folder, "rea.bash"), true),
		root.GenZshCompletionFile(filepath.Join(folder, "_rea")),
		root.GenFishCompletionFile(filepath.Join(folder, "rea.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(folder, "rea.ps1")),
	)
}
