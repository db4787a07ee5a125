package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// compiles returns gcc's first error. It generates code, since some errors are found only then.
func compiles(source string) error {
	cmd := exec.Command("gcc", "-w", "-S", "-o", os.DevNull, "-x", "c", "-")
	cmd.Stdin, cmd.Env = strings.NewReader(source), append(os.Environ(), "LC_ALL=C")
	output, err := cmd.CombinedOutput()
	if _, rest, found := strings.Cut(string(output), "error: "); found && err != nil {
		lines := strings.SplitN(rest, "\n", 3)
		return errors.New(strings.Join(lines[:min(2, len(lines))], "\n"))
	}
	return err
}

// printErrors groups the errors that differ only in names and numbers.
func printErrors(outcomes []outcome, most int) {
	details := regexp.MustCompile(`'[^']*'|\b(0x)?[0-9][0-9a-f]*|\n.*`)
	byKind := map[string][]outcome{}
	for _, o := range outcomes {
		if o.err != nil {
			kind := details.ReplaceAllString(o.err.Error(), "_")
			byKind[kind] = append(byKind[kind], o)
		}
	}
	kinds := slices.SortedFunc(maps.Keys(byKind), func(a, b string) int { return cmp.Or(len(byKind[b])-len(byKind[a]), cmp.Compare(a, b)) })
	for _, kind := range kinds[:min(len(kinds), max(0, most))] {
		o := slices.MinFunc(byKind[kind], func(a, b outcome) int { return cmp.Compare(a.size, b.size) })
		fmt.Printf("\n%d like %s of %s: %.400s\n", len(byKind[kind]), o.name, o.file, o.err)
	}
}
