package docs_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"rea/internal/catalog"
	"rea/internal/cli"
)

func TestCommandsExist(t *testing.T) {
	for _, p := range pages(t) {
		for _, b := range p.blocks {
			if err := checkScript(b.text); err != nil {
				t.Errorf("%s: %v", b.at, err)
			}
		}
		for _, span := range p.spans {
			if err := checkMention(span.text); err != nil {
				t.Errorf("%s: `%s`: %v", span.at, span.text, err)
			}
		}
	}
}

func TestExamplesInHelpExist(t *testing.T) {
	for queue := []*cobra.Command{cli.Root()}; len(queue) > 0; queue = append(queue[1:], queue[0].Commands()...) {
		if err := checkScript(queue[0].Example); err != nil {
			t.Errorf("%s --help: %v", queue[0].CommandPath(), err)
		}
	}
}

func TestWrongCommandsAreFound(t *testing.T) {
	for _, script := range []string{
		"rea anlyze x", "rea functions", "rea functions x --limt 1", "rea functions x --limit many", "rea servers frobnicate",
		`x=$(A=b rea xrefs "$f" | head)`, "go run ./cmd/rea analyze", "rea analyze 'x", "rea call nonsense", `rea call xrefs '{"place":"main"}'`,
	} {
		if checkScript(script) == nil {
			t.Errorf("%s passes", script)
		}
	}
	for _, mention := range []string{"rea anlyze FILE", "rea functions FILE [--limt N]", "rea servers add|frobnicate"} {
		if checkMention(mention) == nil {
			t.Errorf("%s passes", mention)
		}
	}
}

// fromCheckout is how rea is run before it is installed.
const fromCheckout = "go run ./cmd/rea"

func parseShell(script string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(strings.ReplaceAll(script, fromCheckout, "rea")), "")
}

// calls returns the words of every simple command, however deep.
func calls(root syntax.Node) (all [][]string) {
	syntax.Walk(root, func(n syntax.Node) bool {
		if call, ok := n.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			var argv []string
			for _, word := range call.Args {
				argv = append(argv, literal(word.Parts))
			}
			all = append(all, argv)
		}
		return true
	})
	return all
}

// literal joins the parts of a word. One that only the shell knows is 1, which any flag takes.
func literal(parts []syntax.WordPart) (word string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word += strings.ReplaceAll(part.Value, `\"`, `"`)
		case *syntax.SglQuoted:
			word += part.Value
		case *syntax.DblQuoted:
			word += literal(part.Parts)
		default:
			word += "1"
		}
	}
	return word
}

func checkScript(script string) error {
	file, err := parseShell(script)
	if err != nil {
		return err
	}
	var faults []error
	for _, argv := range calls(file) {
		if argv[0] != "rea" {
			continue
		}
		if err := checkCommand(argv[1:]); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", strings.Join(argv, " "), err))
		}
	}
	return errors.Join(faults...)
}

func find(args []string) (cmd *cobra.Command, rest []string, err error) {
	root := cli.Root()
	root.InitDefaultHelpCmd()
	root.InitDefaultVersionFlag()
	if len(args) > 0 && args[0] == "--mcp" {
		args = append([]string{"mcp"}, args[1:]...)
	}
	if cmd, rest, err = root.Find(args); err != nil {
		return nil, nil, err
	}
	cmd.InitDefaultHelpFlag()
	takesNoWord := cmd.Args == nil || cmd.ValidateArgs([]string{"word"}) != nil
	if len(rest) > 0 && cmd.HasSubCommands() && takesNoWord && regexp.MustCompile(`^[a-z]`).MatchString(rest[0]) {
		return nil, nil, fmt.Errorf("%s has no command %s", cmd.CommandPath(), rest[0])
	}
	return cmd, rest, nil
}

// checkCommand parses a whole command line as rea would, and runs nothing.
func checkCommand(args []string) error {
	for i, arg := range args {
		args[i] = strings.Replace(arg, "-[", "[", 1) // a method of Objective-C is no flag
	}
	cmd, rest, err := find(args)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil || cmd.Flags().Changed("help") {
		return err
	}
	rest = cmd.Flags().Args()
	if err := errors.Join(cmd.ValidateArgs(rest), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil || cmd.CommandPath() != "rea call" {
		return err
	}
	return checkRequest(rest[0], strings.Join(rest[1:], ""))
}

func checkRequest(name, request string) error {
	declared := catalog.All().Find(name)
	switch {
	case declared == nil:
		return fmt.Errorf("there is no tool %s", name)
	case !strings.HasPrefix(request, "{"):
		return nil
	case !jsontext.Value(request).IsValid():
		return errors.New("the request is not JSON")
	}
	if _, issues := declared.InputSchema().Check(jsontext.Value(request)); issues != nil {
		return errors.New(issues[0].Message)
	}
	return nil
}

// checkMention checks the command and the flags of a phrase such as `rea servers add|remove NAME [--env K=V]`.
func checkMention(mention string) error {
	args := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(mention))
	if len(args) < 2 || args[0] != "rea" || !regexp.MustCompile(`^[a-z-]`).MatchString(args[1]) {
		return nil
	}
	if end := slices.IndexFunc(args, func(arg string) bool { return arg == "--" || arg == "|" }); end >= 0 {
		args = args[:end]
	}
	for i, arg := range args {
		if first, others, ok := strings.Cut(arg, "|"); ok {
			with := func(word string) string {
				return strings.Join(slices.Concat(args[:i], []string{word}, args[i+1:]), " ")
			}
			return errors.Join(checkMention(with(first)), checkMention(with(others)))
		}
	}
	cmd, rest, err := find(args[1:])
	if err != nil {
		return err
	}
	for _, arg := range rest {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if strings.HasPrefix(arg, "--") && cmd.Flag(name) == nil || len(arg) == 2 && arg[0] == '-' && cmd.Flags().ShorthandLookup(name) == nil {
			return fmt.Errorf("%s has no flag %s", cmd.CommandPath(), arg)
		}
	}
	return nil
}
