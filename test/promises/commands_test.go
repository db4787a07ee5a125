package promises_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"rea/internal/cli"
)

func (o offer) addCommand(cmd *cobra.Command) {
	path := cmd.CommandPath()
	o[path] = terms{}
	for count := range 6 {
		if cmd.Args != nil && cmd.Args(cmd, slices.Repeat([]string{"x"}, count)) == nil {
			o[path].widen("arguments", strconv.Itoa(count))
		}
	}
	for _, alias := range cmd.Aliases {
		o[cmd.Parent().CommandPath()+" "+alias] = terms{"means": cmd.Name()}
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		t := required(f.Annotations[cobra.BashCompOneRequiredFlag] != nil)
		t["type"] = f.Value.Type()
		if f.Shorthand != "" {
			t["short"] = f.Shorthand
		}
		if f.DefValue != "" {
			t["default"] = f.DefValue
		}
		o[path+" --"+f.Name] = t
	})
	for _, sub := range cmd.Commands() {
		o.addCommand(sub)
	}
}

func TestCommands(t *testing.T) {
	o := offer{}
	o.addCommand(cli.Root())
	hold(t, "commands", o)
}
