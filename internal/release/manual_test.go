package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"rea/internal/cli"
	"rea/internal/testenv"
)

func TestEveryPageShowsItsHelpAsTyped(t *testing.T) {
	groff := testenv.Program(t, "groff")
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	root := cli.Root()
	root.AddCommand(&cobra.Command{Use: "odd", Short: "a__b* \\n é…", Long: ".TH x\n'y\n.z", Example: "rea odd -- '~/a^'", Run: func(*cobra.Command, []string) {}})
	for todo := []*cobra.Command{root}; len(todo) > 0; todo = append(todo[1:], todo[0].Commands()...) {
		cmd := todo[0]
		var warnings strings.Builder
		render := exec.Command(groff, "-man", "-Tutf8", "-P-cbou", "-rcR=1", "-rLL=400n", "-ww")
		render.Stdin, render.Stderr = strings.NewReader(page(cmd)), &warnings
		shown, err := render.Output()
		if err != nil || warnings.Len() > 0 {
			t.Errorf("%s: %v %s", cmd.CommandPath(), err, &warnings)
		}
		for _, want := range []string{cmd.Short, cmd.Long, cmd.Example, cmd.UseLine(), "--json"} {
			if !strings.Contains(squeeze(string(shown)), squeeze(want)) {
				t.Errorf("the page of %s lacks %q:\n%s", cmd.CommandPath(), want, shown)
			}
		}
	}
}
