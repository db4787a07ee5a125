package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rea/internal/files"
	"rea/internal/host"
	"rea/internal/host/secrets"
	"rea/internal/tool"
)

func secretsCommand() *cobra.Command {
	cmd := commandGroup("secrets", "Keep the credentials that ${secret:NAME} gives to a server")
	cmd.AddCommand(
		secretCommand(&cobra.Command{
			Use: "set NAME", Short: "Store a secret, typed or read from standard input",
			Args: func(_ *cobra.Command, args []string) error {
				if len(args) != 1 || strings.Contains(args[0], "=") {
					return usagef("give the name alone: the value is typed or piped in, so that it stays out of the shell's history")
				}
				return secrets.CheckName(args[0])
			},
		}, (*console).setSecret),
		secretCommand(&cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "Name the secrets", Args: cobra.NoArgs}, (*console).listSecrets),
		secretCommand(&cobra.Command{Use: "remove NAME", Aliases: []string{"rm"}, Short: "Delete a secret", Args: cobra.ExactArgs(1)}, (*console).removeSecret),
	)
	return cmd
}

func secretCommand(cmd *cobra.Command, work func(*console, *secrets.Store, []string) error) *cobra.Command {
	return command(cmd, func(c *console, args []string) error {
		store, err := secrets.Open()
		if err != nil {
			return err
		}
		return work(c, store, args)
	})
}

// readSecret can be interrupted, and then gives the terminal its echo back.
func (c *console) readSecret(name string) (string, error) {
	read := func() ([]byte, error) {
		return io.ReadAll(io.LimitReader(files.JSONText(os.Stdin), secrets.MaxValue+1))
	}
	if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) {
		if state, err := term.GetState(fd); err == nil {
			defer func() { _ = term.Restore(fd, state) }() // nothing more can be done
		}
		fmt.Fprintf(os.Stderr, "Value of %s: ", name)
		defer fmt.Fprintln(os.Stderr)
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}
	var value []byte
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return strings.TrimRight(string(value), "\r\n"), err
	case <-c.ctx.Done():
		return "", c.ctx.Err()
	}
}

func (c *console) setSecret(store *secrets.Store, args []string) error {
	value, err := c.readSecret(args[0])
	if err != nil {
		return err
	} else if value == "" || len(value) > secrets.MaxValue || strings.Contains(value, "\x00") {
		return tool.Errorf(tool.InvalidRequest, "Type it, or pipe it in.", "a secret is text of 1 to %d bytes", secrets.MaxValue)
	}
	entry, err := store.Set(c.ctx, args[0], value)
	if err != nil {
		return err
	}
	if len(value) < host.MinStoredInResults {
		c.notes("it is too short to be told from ordinary text, so it will not be taken out of results")
	}
	place := "the system keyring"
	if entry.Place == "file" {
		place = store.Dir + ", for your user only"
	}
	return c.showValue(entry, func() { c.line(plain.of("Stored in %s. Use it as ${secret:%s}.", place, entry.Name)) })
}

func (c *console) listSecrets(store *secrets.Store, _ []string) error {
	entries, err := store.List()
	if err != nil {
		return err
	}
	return c.showValue(entries, func() {
		if c.table("", rowsOf(entries, func(e secrets.Entry) []span { return []span{plain.text(e.Name), dim.text(e.Place)} })); len(entries) == 0 {
			c.notes("there are no secrets; `rea secrets set NAME` stores one")
		}
	})
}

func (c *console) removeSecret(store *secrets.Store, args []string) error {
	if err := store.Remove(args[0]); err != nil {
		return tool.Errorf(tool.InvalidRequest, "`rea secrets list` shows the names.", "%v", err)
	}
	return c.done("Removed %s.", args[0])
}
