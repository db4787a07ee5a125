//go:build linux

package docs_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"rea/internal/testenv"
)

// TestCommandsRun runs the blocks that have <!-- run --> above them: those of
// one page in order, in one shell, in an empty folder. A text block that
// follows one has lines that it must print, in order; … stands for anything.
func TestCommandsRun(t *testing.T) {
	for _, p := range pages(t) {
		for _, stray := range p.strays {
			t.Errorf("%s: no shell block follows %s", stray.at, stray.text)
		}
		if blocks := slices.DeleteFunc(p.blocks, func(b block) bool { return b.run == nil }); len(blocks) > 0 {
			t.Run(filepath.Base(p.name), func(t *testing.T) {
				t.Parallel()
				must(t, newDesk(t).run(blocks))
			})
		}
	}
}

func TestWrongOutputIsFound(t *testing.T) {
	const fence = "```"
	for _, c := range []struct{ mark, script, output, fault string }{
		{"run; skip: false", "x=1; false\necho one; echo \"two   $x\"", "o…\ntwo 1", ""},
		{"run", "echo one; echo two", "two\none", "does not print"},
		{"run", "echo stone", "one", "does not print"},
		{"run", "false\necho one", "one", "exit status 1"},
		{"run", "rea analyze absent | cat", "", "exit status 1"},
		{"run; skip: rea ui", "true", "", "nothing to skip"},
		{"run: unheard", "true", "", "no fixture"},
		{"run", "echo http://unstarted.invalid/", "", "did not start"},
	} {
		p := parse("page.md", fmt.Appendf(nil, "<!-- %s -->\n\n%ssh\n%s\n%[2]s\n\n%[2]stext\n%[4]s\n%[2]s\n", c.mark, fence, c.script, c.output))
		if err := newDesk(t).run(p.blocks); (err == nil) != (c.fault == "") || !strings.Contains(fmt.Sprint(err), c.fault) {
			t.Errorf("%q: %v", c.script, err)
		}
	}
}

// desk is where the commands of one page run.
type desk struct {
	*testing.T
	dir, home string
	env       []string
	// swaps has pairs: a text of the page's, such as an address, and what takes its place.
	swaps []string
}

func newDesk(t *testing.T) *desk {
	home := t.TempDir()
	return &desk{T: t, dir: t.TempDir(), home: home, env: []string{
		"HOME=" + home, "REA_HOME=" + t.TempDir(), "REA_SOURCE=" + testenv.Root(), "LANG=C.UTF-8",
		"PATH=" + filepath.Dir(testenv.Rea(t)) + ":" + os.Getenv("PATH"),
	}}
}

// next ends the output of a block.
const next = "\x1e"

func (d *desk) run(blocks []block) error {
	script, prepared := "", map[string]bool{}
	for _, b := range blocks {
		for _, name := range b.run.fixtures {
			if fixtures()[name] == nil {
				return fmt.Errorf("%s: there is no fixture %s", b.at, name)
			} else if !prepared[name] {
				fixtures()[name](d)
			}
			prepared[name] = true
		}
		commands, err := d.commands(b)
		if err != nil {
			return fmt.Errorf("%s: %w", b.at, err)
		}
		script += commands + "printf '" + next + "'\n"
	}
	printed, err := d.shell(script)
	outputs := strings.Split(printed, next)
	for i, output := range outputs[:min(len(outputs), len(blocks))] {
		if i == len(outputs)-1 {
			return fmt.Errorf("%s: %w\n%s", blocks[i].at, errors.Join(errors.New("it did not finish"), err), end(output))
		}
		if line := missing(output, d.swapped(blocks[i].output)); line != "" {
			return fmt.Errorf("%s does not print\n%s\nin its place among:\n%s", blocks[i].at, line, end(output))
		}
	}
	return err
}

func end(output string) string { return output[max(0, len(output)-8000):] }

func (d *desk) swapped(text string) string { return strings.NewReplacer(d.swaps...).Replace(text) }

// commands returns a block without what it skips, once it is sure that they stay on this desk.
func (d *desk) commands(b block) (script string, err error) {
	file, err := parseShell(d.swapped(b.text))
	if err != nil {
		return "", err
	}
	unused := slices.Clone(b.run.skip)
	for _, statement := range file.Stmts {
		var out strings.Builder
		if err := syntax.NewPrinter().Print(&out, statement); err != nil {
			return "", err
		}
		starts := func(prefix string) bool { return strings.HasPrefix(out.String(), d.swapped(prefix)) }
		if unused = slices.DeleteFunc(unused, starts); slices.ContainsFunc(b.run.skip, starts) {
			continue
		}
		for _, argv := range calls(statement) {
			if err := d.admit(argv); err != nil {
				return "", err
			}
		}
		script += out.String() + "\n"
	}
	if len(unused) > 0 {
		return "", fmt.Errorf("there is nothing to skip that starts with %q", unused[0])
	}
	return script, nil
}

// admit refuses a command that would fetch a package, or reach an address that is not a fixture's.
func (d *desk) admit(argv []string) error {
	address := regexp.MustCompile(`\b(?:https?|wss?)://([^/\s'"]+)|\b((?:localhost|\d+\.\d+\.\d+\.\d+):\d+)`)
	for _, arg := range argv {
		if slices.Contains([]string{"npx", "npm", "uvx", "apt", "apt-get"}, arg) {
			return fmt.Errorf("%s would reach a registry", arg)
		}
		for _, found := range address.FindAllStringSubmatch(arg, -1) {
			if host := found[1] + found[2]; !slices.Contains(d.swaps, host) {
				return fmt.Errorf("a fixture did not start %s", host)
			}
		}
	}
	if name := argv[0]; name != "rea" && !strings.Contains(name, "/") && exec.Command("bash", "-c", `type -t -- "$0"`, name).Run() != nil {
		testenv.Missing(d, name)
	}
	return nil
}

// shell runs a script, and then ends whatever that left running.
func (d *desk) shell(script string) (string, error) {
	ctx, cancel := context.WithTimeout(d.Context(), 10*time.Minute)
	defer cancel()
	log, err := os.Create(filepath.Join(d.TempDir(), "output"))
	must(d, err)
	defer log.Close()
	// A command that head cuts off has not failed.
	cmd := exec.CommandContext(ctx, testenv.Program(d, "bash"), "-e", "-o", "pipefail", "-c", `rea() { command rea "$@" || { set -- $?; [ $1 = 141 ] || return $1; }; }`+"\n"+script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = d.dir, d.env, log, log, &syscall.SysProcAttr{Setpgid: true}
	must(d, cmd.Start())
	failure := cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // usually there is none
	printed, err := os.ReadFile(log.Name())
	must(d, err)
	return string(printed), failure
}

// missing returns the first line of shown that is not in printed, after those before it.
func missing(printed, shown string) string {
	tidy := func(line string) string { return strings.Join(strings.Fields(line), " ") }
	rest := strings.Split(printed, "\n")
	for line := range strings.Lines(shown) {
		if line = tidy(line); line == "" || line == "…" {
			continue
		}
		pattern := regexp.MustCompile("^" + regexp.MustCompile(" ?… ?").ReplaceAllString(regexp.QuoteMeta(line), ".*") + "$")
		i := slices.IndexFunc(rest, func(got string) bool { return pattern.MatchString(tidy(got)) })
		if i < 0 {
			return line
		}
		rest = rest[i+1:]
	}
	return ""
}
