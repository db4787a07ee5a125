package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"rea/internal/host"
	"rea/internal/host/config"
	"rea/internal/host/oauth"
	"rea/internal/host/policy"
	"rea/internal/proc"
	"rea/internal/store"
	"rea/internal/tool"
)

// loginLimit is how long a person has to sign in.
const loginLimit = 10 * time.Minute

func serversCommand() *cobra.Command {
	cmd := withHostConfig(commandGroup("servers", "Manage the servers of `rea host`"))
	test := command(&cobra.Command{Use: "test [NAME...]", Short: "Connect to servers, and show what they offer"}, (*console).testServers)
	test.Flags().Bool("tools", false, "also name each tool")
	login := command(&cobra.Command{Use: "login NAME", Short: "Sign in to a remote server with OAuth", Args: cobra.ExactArgs(1)}, (*console).login)
	login.Flags().Bool("no-browser", false, "only print the address to visit")
	login.Flags().Uint16("port", 0, "the loopback port that the browser comes back to (default any free one)")
	cmd.AddCommand(
		addServerCommand(), importServersCommand(), test, login,
		command(&cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List the servers, the policy and the remembered answers", Args: cobra.NoArgs}, (*console).listServers),
		command(&cobra.Command{Use: "remove NAME...", Aliases: []string{"rm"}, Short: "Remove servers", Args: cobra.MinimumNArgs(1)}, (*console).removeServers),
		command(&cobra.Command{Use: "allow PATTERN...", Short: "Allow tools without asking, in running hosts too", Args: cobra.MinimumNArgs(1)}, (*console).allowTools),
		command(&cobra.Command{Use: "forget PATTERN", Short: "Forget remembered answers; '*' is all of them", Args: cobra.ExactArgs(1)}, (*console).forgetAnswers),
	)
	return cmd
}

// commandGroup is a command that only holds others, and refuses one that it does not have.
func commandGroup(use, short string) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
}

type listedServer struct {
	Name      string `json:"name"`
	Transport string `json:"transport"`
	Target    string `json:"target"`
	Disabled  bool   `json:"disabled"`
}

type serverList struct {
	Config     string          `json:"config"`
	Servers    []listedServer  `json:"servers"`
	Faults     []string        `json:"faults"`
	Policy     []string        `json:"policy"`
	Remembered []policy.Answer `json:"remembered"`
}

func (c *console) listServers([]string) error {
	cfg, err := loadHostConfig(c.cmd, true)
	if err != nil {
		return err
	}
	memory := policy.Memory{Store: new(store.Store)}
	defer memory.Store.Close()
	list := serverList{Config: cfg.Path, Servers: []listedServer{{config.BuiltIn, "stdio", "built in", cfg.NoBuiltIn}}, Faults: messages(cfg.Faults)}
	if list.Remembered, err = memory.All(c.ctx); err != nil {
		return err
	}
	for _, s := range cfg.Servers {
		list.Servers = append(list.Servers, listedServer{s.Name, s.Transport, config.Target(s.Server), s.Disabled})
	}
	for _, rule := range cfg.Policy {
		list.Policy = append(list.Policy, rule.String())
	}
	return c.showValue(list, func() {
		c.line(dim.text(list.Config))
		c.table("", rowsOf(list.Servers, func(s listedServer) []span {
			if s.Disabled {
				s.Transport = "disabled"
			}
			return []span{bold.text(s.Name), dim.text(s.Transport), plain.text(s.Target)}
		}))
		if list.Policy != nil {
			c.heading("Policy")
			c.table("  ", rowsOf(list.Policy, func(rule string) []span { return []span{plain.text(rule)} }))
		}
		if list.Remembered != nil {
			c.heading("Remembered, while the tool's definition stays the same")
			c.table("  ", rowsOf(list.Remembered, func(a policy.Answer) []span {
				return []span{plain.text(string(a.Verdict)), plain.text(a.Tool), dim.text(a.Time)}
			}))
		}
		c.notes(list.Faults...)
	})
}

func messages(faults []error) (texts []string) {
	for _, fault := range faults {
		texts = append(texts, fault.Error())
	}
	return texts
}

func noSuchServer(cfg *config.Config, name string) error {
	for _, fault := range cfg.Faults {
		if strings.Contains(fault.Error(), fmt.Sprintf("the server %q:", name)) {
			return tool.Errorf(tool.ConfigurationInvalid, "Mend that entry.", "%v", fault)
		}
	}
	return tool.Errorf(tool.InvalidRequest, "`rea servers list` shows the names.", "%s has no server called %q", cfg.Path, name)
}

type testedServer struct {
	host.Health `json:",embed"`
	ToolNames   []string `json:"tool_names"`
}

func (c *console) testServers(names []string) error {
	o, err := hostOptions(c.cmd)
	if err != nil {
		return err
	}
	cfg := o.Config
	for _, name := range names {
		if name != config.BuiltIn && cfg.Find(name) == nil {
			return noSuchServer(cfg, name)
		}
	}
	if len(names) > 0 {
		cfg.Servers = slices.DeleteFunc(cfg.Servers, func(s config.Server) bool { return !slices.Contains(names, s.Name) })
		cfg.NoBuiltIn, cfg.Faults = !slices.Contains(names, config.BuiltIn), nil
	}
	if os.Getenv("REA_LOG_LEVEL") != "" {
		o.Log = os.Stderr
	}
	tested, err := c.probeServers(o)
	if err != nil {
		return err
	}
	err = c.showValue(struct {
		Servers []testedServer `json:"servers"`
		Faults  []string       `json:"faults"`
	}{tested, messages(cfg.Faults)}, func() {
		c.table("", rowsOf(tested, testedRow))
		for _, s := range tested {
			if c.flag("tools") == "true" && s.ToolNames != nil {
				c.heading(s.Name)
				c.table("  ", rowsOf(s.ToolNames, func(name string) []span { return []span{plain.text(name)} }))
			}
		}
		c.notes(messages(cfg.Faults)...)
	})
	if err == nil && (cfg.Faults != nil || slices.ContainsFunc(tested, func(s testedServer) bool { return s.State == host.Failed })) {
		return exitError{1}
	}
	return err
}

func (c *console) probeServers(o host.Options) (tested []testedServer, _ error) {
	o.Extensions = nil // they are no servers of the user's
	h, err := host.Open(o)
	if err != nil {
		return nil, err
	}
	session := h.NewSession(host.Client{Name: "rea servers test"})
	session.Settle(c.ctx)
	tools := session.Tools(c.ctx)
	for _, health := range h.Health() {
		s := testedServer{Health: health}
		if s.Error != "" {
			s.State = host.Failed
		} else if s.State == host.Idle {
			s.State = host.Ready // it answered, and then made room for another
		}
		for _, t := range tools {
			if t.Server == s.Name {
				s.ToolNames = append(s.ToolNames, t.Name)
			}
		}
		tested = append(tested, s)
	}
	return tested, errors.Join(c.ctx.Err(), h.Close())
}

func testedRow(s testedServer) []span {
	switch s.State {
	case host.Ready:
		return []span{bold.text(s.Name), green.text("ready"), plain.of("tools %d, prompts %d, resources %d, templates %d; protocol %s", s.Tools, s.Prompts, s.Resources, s.Templates, s.Protocol)}
	case host.Failed:
		return []span{bold.text(s.Name), red.text("failed"), plain.text(s.Error)}
	}
	return []span{bold.text(s.Name), dim.text(string(s.State))}
}

func (c *console) login(args []string) error {
	o, err := hostOptions(c.cmd)
	if err != nil {
		return err
	}
	if o.Config.Find(args[0]) == nil {
		return noSuchServer(o.Config, args[0])
	}
	h, err := host.Open(o)
	if err != nil {
		return err
	}
	defer h.Close()
	ctx, cancel := context.WithTimeoutCause(c.ctx, loginLimit, errors.New("no one signed in within ten minutes"))
	defer cancel()
	port, _ := c.cmd.Flags().GetUint16("port")
	err = h.SignIn(ctx, args[0], oauth.Login{Port: port, Show: func(url string) {
		fmt.Fprintf(os.Stderr, "Sign in at:\n%s\n", safe(url))
		if c.flag("no-browser") != "true" {
			browse(url)
		}
	}})
	if err != nil {
		return tool.Errorf(tool.AccessDenied, `If the server registers no clients, put yours in its entry: "oauth": {"clientId": "…"}.`, "could not sign in to %s: %v", args[0], err)
	}
	return c.done("Signed in to %s. `rea secrets remove %s` signs out.", args[0], oauth.SecretName(config.Prefix(args[0])))
}

// browse opens an http or https address in the person's browser, which must outlive this command.
func browse(url string) {
	cmd := exec.Command(cmp.Or(os.Getenv("BROWSER"), "xdg-open"), url)
	switch {
	case os.Getenv("BROWSER") != "":
	case runtime.GOOS == "darwin":
		cmd = exec.Command("open", url)
	case runtime.GOOS == "windows":
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", url)
	}
	cmd.Env = proc.Environ()
	_ = cmd.Start() // the address has been printed
}

// done reports a change.
func (c *console) done(format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	return c.showValue(struct {
		Message string `json:"message"`
	}{message}, func() { c.line(plain.text(message)) })
}

func (c *console) forgetAnswers(args []string) error {
	memory := policy.Memory{Store: new(store.Store)}
	defer memory.Store.Close()
	count, err := memory.Forget(c.ctx, args[0])
	if err != nil {
		return err
	}
	return c.done("Answers forgotten: %d.", count)
}
