package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"rea/internal/commandroom"
	"rea/internal/files"
	"rea/internal/httpguard"
	"rea/internal/store"
	"rea/internal/tool"
)

// roomConsole is one run of a Command Room command.
type roomConsole struct {
	*console
	room *commandroom.Room
}

func roomCommand(use, short string, args cobra.PositionalArgs, work func(roomConsole, []string) error) *cobra.Command {
	return command(&cobra.Command{Use: use, Short: short, Args: args}, func(c *console, args []string) error {
		database := new(store.Store)
		defer database.Close()
		return work(roomConsole{c, commandroom.New(database)}, args)
	})
}

func withActivityFilter(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("from", "", "only from this `DATE`: YYYY-MM-DD, or an RFC 3339 time")
	cmd.Flags().String("to", "", "only up to this `DATE`, which is included")
	cmd.Flags().String("app", "", "only the site of this `HOST`, with its subdomains")
	return cmd
}

func commandRoomCommand() *cobra.Command {
	install := roomCommand("install [FOLDER]", "Unpack the browser extension, and give a pairing code", cobra.MaximumNArgs(1), roomConsole.install)
	serve := roomCommand("serve", "Receive activity from the extension", cobra.NoArgs, roomConsole.serve)
	for _, cmd := range []*cobra.Command{install, serve} {
		cmd.Flags().Uint16("port", 0, fmt.Sprintf("the `PORT` on 127.0.0.1, which is remembered (at first %d)", commandroom.DefaultPort))
	}
	unpair := roomCommand("unpair [ID]", "Refuse a browser from now on", cobra.MaximumNArgs(1), roomConsole.unpair)
	unpair.Flags().Bool("all", false, "every browser")
	search := withActivityFilter(roomCommand("search WORDS...", "Find the records that hold all the words", cobra.MinimumNArgs(1), roomConsole.search))
	search.Flags().IntP("limit", "n", commandroom.DefaultLimit, "show the newest `N`")
	recent := withActivityFilter(roomCommand("recent", "Show the latest records", cobra.NoArgs, roomConsole.search))
	recent.Flags().IntP("limit", "n", commandroom.RecentLimit, "show the newest `N`")
	patterns := roomCommand("patterns", "Show the sequences of actions that you repeat", cobra.NoArgs, roomConsole.patterns)
	patterns.Flags().Int("days", 0, "look back `N` days (default all that are kept)")
	analyze := roomCommand("analyze", "Print the prompt that asks a model what to automate", cobra.NoArgs, roomConsole.analyze)
	analyze.Flags().Int("days", commandroom.DefaultDays, "look back `N` days")
	export := withActivityFilter(roomCommand("export [FILE]", "Write the records as JSON, to a file or standard output", cobra.MaximumNArgs(1), roomConsole.export))
	export.Flags().Bool("overwrite", false, "replace the file if it exists")
	remove := withActivityFilter(roomCommand("delete [WORDS...]", "Erase the records that the same search finds", cobra.ArbitraryArgs, roomConsole.delete))
	remove.Flags().Bool("all", false, "every record")
	remove.Flags().Bool("dry-run", false, "only count them")

	cmd := commandGroup("command-room", "Record and search your own activity on the sites that you allow")
	cmd.Example = "  rea command-room install\n  rea command-room serve\n  rea command-room search invoice --app github.com"
	cmd.AddCommand(install, serve, unpair, search, recent, patterns, analyze, export, remove,
		roomCommand("pair", "Give a new pairing code", cobra.NoArgs, roomConsole.pair),
		roomCommand("status", "Show what is stored, the paired browsers, and whether rea receives", cobra.NoArgs, roomConsole.status),
		roomCommand("retention [DAYS]", "Show or set how long records are kept", cobra.MaximumNArgs(1), roomConsole.retention))
	return cmd
}

func (c roomConsole) number(flag string) int {
	n, _ := strconv.Atoi(c.flag(flag)) // the flag's type has checked it
	return n
}

func (c roomConsole) filter(words []string) commandroom.Filter {
	return commandroom.Filter{Query: strings.Join(words, " "), From: c.flag("from"), To: c.flag("to"), App: c.flag("app")}
}

// port returns the flag's, or else the remembered one.
func (c roomConsole) port() (int, error) {
	if !c.cmd.Flags().Changed("port") {
		settings, err := c.room.Settings(c.ctx)
		return settings.Port, err
	}
	if c.number("port") == 0 {
		return 0, usagef("--port must be from 1 to 65535: the extension has to find it again")
	}
	return c.number("port"), nil
}

func (c roomConsole) install(args []string) error {
	port, err := c.port()
	if err != nil {
		return err
	}
	dir, err := store.Home()
	if dir = filepath.Join(dir, "command-room-extension"); len(args) > 0 {
		dir, err = files.Abs(args[0])
	}
	if err != nil {
		return err
	}
	if err := commandroom.Install(c.ctx, dir, port); err != nil {
		return err
	}
	if err := c.room.SetPort(c.ctx, uint16(port)); err != nil {
		return err
	}
	code, err := c.room.NewCode(c.ctx)
	if err != nil {
		return err
	}
	return c.showValue(struct {
		Folder           string `json:"folder"`
		Port             int    `json:"port"`
		commandroom.Code `json:",embed"`
	}{dir, port, code}, func() {
		c.line(plain.text("1. Open chrome://extensions, turn on Developer mode, choose Load unpacked, and pick"))
		c.line(plain.text("   "), bold.text(dir))
		c.line(plain.text("2. Run `rea command-room serve`, and leave it running."))
		c.line(plain.text("3. Click the extension's icon, and enter the pairing code "), bold.text(code.Code), dim.text(codeTerms(code)))
		c.line(plain.text("4. On a site that you want recorded, click the icon and allow it. Until then nothing is recorded."))
	})
}

func (c roomConsole) pair([]string) error {
	code, err := c.room.NewCode(c.ctx)
	if err != nil {
		return err
	}
	return c.showValue(code, func() { c.line(plain.text("Pairing code: "), bold.text(code.Code), dim.text(codeTerms(code))) })
}

func codeTerms(code commandroom.Code) string {
	return " (it works once, until " + code.Expires.Format("15:04") + ")"
}

func (c roomConsole) unpair(args []string) error {
	if all := c.flag("all") == "true"; all == (len(args) == 1) {
		return usagef("give either a browser's id, from `rea command-room status`, or --all")
	} else if all {
		count, err := c.room.UnpairAll(c.ctx)
		if err != nil {
			return err
		}
		return c.done("Browsers unpaired: %d.", count)
	}
	id, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil {
		return usagef("%q is not a browser's id; `rea command-room status` lists them", args[0])
	}
	if err := c.room.Unpair(c.ctx, id); err != nil {
		return err
	}
	return c.done("Unpaired browser %d.", id)
}

func (c roomConsole) serve([]string) error {
	port, err := c.port()
	if err != nil {
		return err
	}
	receiver, err := c.room.Listen(c.ctx, port, httpguard.NewLog(os.Stderr, "rea-command-room", slog.LevelInfo))
	if errors.Is(err, commandroom.ErrPortTaken) {
		return tool.Errorf(tool.InvalidRequest, "One is enough. Stop the other `rea command-room serve` or `rea ui` to use this one.", "%v", err)
	} else if _, inDatabase := errors.AsType[*store.Error](err); inDatabase {
		return err
	} else if err != nil {
		return tool.Errorf(tool.InvalidRequest, "Choose another with --port, and set the same in the extension.", "%v", err)
	}
	defer receiver.Close()
	if c.cmd.Flags().Changed("port") {
		if err := c.room.SetPort(c.ctx, receiver.Port); err != nil {
			return err
		}
	}
	err = c.showValue(struct {
		URL string `json:"url"`
	}{receiver.URL}, func() { c.line(plain.of("Receiving on %s. Ctrl-C stops; the extension then queues.", receiver.URL)) })
	if err := errors.Join(err, c.Flush()); err != nil {
		return err
	}
	<-c.ctx.Done()
	return exitError{0} // a signal is how a service is meant to be stopped
}

func (c roomConsole) analyze([]string) error {
	prompt, err := c.room.Analysis(c.ctx, c.number("days"))
	if err != nil {
		return err
	}
	return c.showValue(struct {
		Prompt string `json:"prompt"`
	}{prompt}, func() { c.put(safeLines(prompt) + "\n") })
}

func (c roomConsole) export(args []string) error {
	if len(args) == 0 || args[0] == "-" {
		var document strings.Builder
		if _, err := c.room.Export(c.ctx, &document, c.filter(nil)); err != nil {
			return err
		}
		c.json([]byte(strings.TrimSpace(document.String())))
		return nil
	}
	path, err := files.Abs(args[0])
	if err != nil {
		return err
	}
	if database, err := new(store.Store).Path(); err == nil && files.Same(path, database) {
		return usagef("%s is rea's database; name another file", path)
	}
	var count int
	_, err = files.Publish(c.ctx, path, c.flag("overwrite") == "true", func(w io.Writer) (err error) {
		count, err = c.room.Export(c.ctx, w, c.filter(nil))
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		return tool.Errorf(tool.InvalidRequest, "Choose another file, or pass --overwrite.", "%s exists", path)
	} else if err != nil {
		return err
	}
	return c.counted(count, "Exported %s to "+strings.ReplaceAll(path, "%", "%%")+".")
}

func (c roomConsole) delete(words []string) error {
	filter := c.filter(words)
	for _, flag := range []string{"from", "to", "app"} { // an unset shell variable must not widen a deletion
		if c.cmd.Flags().Changed(flag) && strings.TrimSpace(c.flag(flag)) == "" {
			return usagef("--%s is empty", flag)
		}
	}
	if narrowed := strings.TrimSpace(filter.Query+filter.From+filter.To+filter.App) != ""; narrowed == (c.flag("all") == "true") {
		return usagef("say what to delete: either words, --from, --to and --app, or --all")
	}
	if c.flag("dry-run") == "true" {
		found, err := c.room.Search(c.ctx, filter, 1)
		if err != nil {
			return err
		}
		return c.counted(found.Total, "Would delete %s.")
	}
	count, err := c.room.Delete(c.ctx, filter)
	if err != nil {
		return err
	}
	return c.counted(count, "Deleted %s.")
}

func (c roomConsole) retention(args []string) error {
	var deleted int
	if len(args) > 0 {
		days, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(args[0]), "d"))
		if err != nil || days < 1 || days > commandroom.MaxDays {
			return usagef("DAYS must be a whole number from 1 to %d, not %q", commandroom.MaxDays, args[0])
		}
		if deleted, err = c.room.SetRetention(c.ctx, days); err != nil {
			return err
		}
	}
	settings, err := c.room.Settings(c.ctx)
	if err != nil {
		return err
	}
	return c.showValue(struct {
		Days    int `json:"retention_days"`
		Deleted int `json:"deleted"`
	}{settings.RetentionDays, deleted}, func() {
		if c.line(plain.of("Records are kept for %s.", countOf(settings.RetentionDays, "day"))); deleted > 0 {
			c.line(plain.of("Deleted %s.", countOf(deleted, "older record")))
		}
	})
}
