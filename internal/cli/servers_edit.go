package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rea/internal/clients"
	clientconfig "rea/internal/clients/config"
	"rea/internal/files"
	"rea/internal/host/config"
	"rea/internal/host/policy"
	"rea/internal/host/secrets"
	"rea/internal/tool"
)

// editHostConfig reads the configuration under a lock, so that no other command's edit is lost.
func (c *console) editHostConfig(mustExist bool) (*config.Config, io.Closer, error) {
	cfg, err := loadHostConfig(c.cmd, mustExist)
	if err != nil || c.flag("dry-run") == "true" {
		return cfg, io.NopCloser(nil), err
	}
	lock, err := cfg.Lock(c.ctx)
	if err != nil {
		return nil, nil, err
	}
	if cfg, err = loadHostConfig(c.cmd, mustExist); err != nil {
		return nil, nil, errors.Join(err, lock.Close())
	}
	return cfg, lock, nil
}

func addServerCommand() *cobra.Command {
	cmd := command(&cobra.Command{
		Use: "add NAME (URL | -- COMMAND [ARG...])", Short: "Add a server", Args: cobra.MinimumNArgs(1),
		Example: "  rea servers add memory -- npx -y @modelcontextprotocol/server-memory\n" +
			"  rea servers add docs https://mcp.example.com/mcp --header 'Authorization: Bearer ${secret:DOCS}'",
	}, (*console).addServer)
	flags := cmd.Flags()
	flags.StringArrayP("env", "e", nil, "a variable for the server, as `NAME=VALUE`")
	flags.StringArrayP("header", "H", nil, "a header for a remote server, as '`Name: value`'")
	flags.String("cwd", "", "the `FOLDER` that the server runs in")
	flags.String("url", "", "a remote server's `URL`, which may also follow its name")
	return cmd
}

func (c *console) pairs(flag, separator string) (map[string]string, error) {
	given, _ := c.cmd.Flags().GetStringArray(flag)
	table := map[string]string{}
	for _, pair := range given {
		name, value, ok := strings.Cut(pair, separator)
		if name = strings.TrimSpace(name); !ok || name == "" {
			return nil, usagef("--%s needs a name and a value, with %q between them", flag, separator)
		}
		if table[name] = value; flag == "header" {
			table[name] = strings.TrimSpace(value)
		}
	}
	return table, nil
}

func (c *console) serverFromFlags(args []string) (s clientconfig.Server, err error) {
	s = clientconfig.Server{Name: args[0], Transport: clientconfig.HTTP, URL: c.flag("url"), Dir: c.flag("cwd")}
	if s.Env, err = c.pairs("env", "="); err != nil {
		return s, err
	} else if s.Headers, err = c.pairs("header", ":"); err != nil {
		return s, err
	}
	switch rest := args[1:]; {
	case c.cmd.ArgsLenAtDash() == 0 || (s.URL == "") == (len(rest) == 0):
		return s, usagef("give a name, and then either a URL, or -- and a command")
	case len(rest) == 1 && strings.Contains(rest[0], "://"):
		s.URL = rest[0]
	case len(rest) > 0:
		s.Transport, s.Command, s.Args = clientconfig.Stdio, rest[0], rest[1:]
		// The host will run in another folder.
		if strings.HasPrefix(s.Command, ".") && s.Dir == "" {
			s.Command, err = filepath.Abs(s.Command)
		}
	}
	if s.Dir != "" && !strings.Contains(s.Dir, "${") {
		s.Dir, err = files.Abs(s.Dir)
	}
	if s.URL != "" && len(s.Env)+len(s.Dir) > 0 || s.URL == "" && len(s.Headers) > 0 {
		return s, usagef("--env and --cwd are for a command, and --header for a URL")
	}
	return s, err
}

// enter adds an entry, with its credentials moved to the secret store, and names those.
func (c *console) enter(cfg *config.Config, s clientconfig.Server, raw []byte) (stored []string, _ error) {
	found := config.Extract(&s)
	if err := cfg.Add(s, raw); err != nil {
		return nil, tool.Errorf(tool.InvalidRequest, "Nothing was changed. `rea servers list` shows what is there.", "cannot add %s: %v", s.Name, err)
	}
	store, err := secrets.Open()
	stored = slices.Sorted(maps.Keys(found))
	for _, name := range stored {
		if err == nil && c.flag("dry-run") != "true" {
			_, err = store.Set(c.ctx, name, found[name])
		}
	}
	return stored, err
}

func (c *console) addServer(args []string) error {
	s, err := c.serverFromFlags(args)
	if err != nil {
		return err
	}
	cfg, lock, err := c.editHostConfig(false)
	if err != nil {
		return err
	}
	defer lock.Close()
	stored, err := c.enter(cfg, s, nil)
	if err != nil {
		return err
	} else if err := cfg.Save(c.ctx); err != nil {
		return err
	}
	if len(stored) > 0 {
		c.notes("kept as secrets, not in the file: " + strings.Join(stored, ", "))
	}
	return c.done("Added %s to %s. Check it with `rea servers test`.", s.Name, cfg.Path)
}

func (c *console) removeServers(names []string) error {
	cfg, lock, err := c.editHostConfig(true)
	if err != nil {
		return err
	}
	defer lock.Close()
	for _, name := range names {
		switch removed, err := cfg.Remove(name); {
		case err != nil:
			return err
		case !removed && name == config.BuiltIn:
			return tool.Errorf(tool.InvalidRequest, `To turn it off, give it the entry {"disabled": true}.`, "rea is built in")
		case !removed:
			return noSuchServer(cfg, name)
		}
	}
	if err := cfg.Save(c.ctx); err != nil {
		return err
	}
	return c.done("Removed %s from %s. Any secrets stay: see `rea secrets list`.", strings.Join(names, ", "), cfg.Path)
}

func (c *console) allowTools(patterns []string) error {
	cfg, lock, err := c.editHostConfig(false)
	if err != nil {
		return err
	}
	defer lock.Close()
	for _, pattern := range patterns {
		if strings.TrimSpace(pattern) == "" {
			return usagef("a pattern cannot be empty")
		}
		server, name, _ := policy.Rule{Pattern: pattern}.Split()
		if rule, _ := cfg.Policy.Judge(policy.Name{Own: server, Offered: server}, policy.Name{Own: name, Offered: name}); rule.Verdict == policy.Deny {
			return tool.Errorf(tool.InvalidRequest, "Deny wins: take that rule out of "+cfg.Path+" first.", "the rule `%s` denies %s", rule, pattern)
		}
		if err := cfg.Allow(pattern); err != nil {
			return err
		}
	}
	if err := cfg.Save(c.ctx); err != nil {
		return err
	}
	return c.done("Allowed %s in %s.", strings.Join(patterns, ", "), cfg.Path)
}

func importServersCommand() *cobra.Command {
	cmd := command(&cobra.Command{
		Use: "import [CLIENT | FILE]...", Short: "Copy the servers that other clients have",
		Long: "Copy servers from other clients' configuration: by default, from every client that is installed.\n" +
			"A name that is here already is left alone. Credentials go to the secret store. The other files are only read.\n" +
			"A project's own file, such as .mcp.json, is read only when it is named.",
	}, (*console).importServers)
	cmd.Flags().Bool("dry-run", false, "show what would be added, and change nothing")
	return cmd
}

func importSources(args []string) (paths []string, _ error) {
	var named []string
	for _, arg := range args {
		if info, err := os.Stat(arg); err == nil && !info.IsDir() || strings.ContainsAny(arg, `./\`) {
			paths = append(paths, arg)
		} else {
			named = append(named, arg)
		}
	}
	if len(args) > 0 && named == nil {
		return paths, nil
	}
	selected, err := clients.Select(named...)
	for _, client := range selected {
		paths = append(paths, client.Path)
	}
	return paths, err
}

type importedServer struct {
	Name    string   `json:"name"`
	From    string   `json:"from"`
	Added   bool     `json:"added"`
	Reason  string   `json:"reason,omitzero"`
	Secrets []string `json:"secrets,omitempty"`
}

type importReport struct {
	Servers []importedServer `json:"servers"`
	Faults  []string         `json:"faults"`
	unread  bool
}

func (c *console) importServers(args []string) error {
	cfg, lock, err := c.editHostConfig(false)
	if err != nil {
		return err
	}
	defer lock.Close()
	paths, err := importSources(args)
	if err != nil {
		return err
	}
	var report importReport
	for _, path := range paths {
		d, err := clientconfig.Read(path)
		if err == nil && !d.Exists && len(args) > 0 {
			err = errors.New(path + " does not exist")
		}
		if err != nil {
			report.Faults, report.unread = append(report.Faults, err.Error()), true
		} else if err := c.importFrom(cfg, d, &report); err != nil {
			return err
		}
	}
	added := len(slices.DeleteFunc(slices.Clone(report.Servers), func(s importedServer) bool { return !s.Added }))
	verb := "Would add"
	if c.flag("dry-run") != "true" {
		if verb = "Added"; added > 0 {
			err = cfg.Save(c.ctx)
		}
	}
	if err != nil {
		return err
	}
	err = c.showValue(report, func() {
		c.table("", rowsOf(report.Servers, importedRow))
		c.line(plain.of("%s %d of %d to %s.", verb, added, len(report.Servers), cfg.Path))
		c.notes(report.Faults...)
	})
	if err == nil && report.unread {
		return exitError{1}
	}
	return err
}

func importedRow(s importedServer) []span {
	outcome := green.text("new")
	if !s.Added {
		outcome = yellow.text("skipped")
	} else if len(s.Secrets) > 0 {
		s.Reason = "secrets: " + strings.Join(s.Secrets, ", ")
	}
	return []span{bold.text(s.Name), outcome, dim.text(s.From), plain.text(s.Reason)}
}

func (c *console) importFrom(cfg *config.Config, d *clientconfig.Document, report *importReport) (err error) {
	servers, faults := d.Servers()
	ofProjects, more := d.ProjectServers()
	for _, fault := range slices.Concat(faults, more) {
		report.Faults = append(report.Faults, fault.Error())
	}
	for _, s := range slices.Concat(servers, ofProjects) {
		if s.At[0] == "projects" && s.Command != "" {
			s.Dir = cmp.Or(s.Dir, s.At[1])
		}
		row := importedServer{Name: s.Name, From: d.Path}
		program := strings.TrimSuffix(filepath.Base(s.Command), ".exe")
		switch fault := config.Check(s); {
		case program == "rea" && len(s.Args) > 0 && (s.Args[0] == "mcp" || s.Args[0] == "host"):
			row.Reason = "it is rea itself"
		case cfg.Has(s.Name):
			row.Reason = "the name is here already"
		case fault != nil:
			row.Reason = fault.Error()
		default:
			if row.Secrets, err = c.enter(cfg, s, d.Get(s.At...)); err != nil {
				return fmt.Errorf("importing %s: %w", s.Name, err)
			}
			row.Added = true
		}
		report.Servers = append(report.Servers, row)
	}
	return nil
}
