package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rea/internal/bridge/quiet"
	"rea/internal/host"
	"rea/internal/host/config"
	"rea/internal/host/confine"
	"rea/internal/host/policy"
	"rea/internal/host/serve"
	"rea/internal/httpguard"
	"rea/internal/tool"
)

const minHostToken = 32

// withHostConfig adds the flag that loadHostConfig reads.
func withHostConfig(cmd *cobra.Command) *cobra.Command {
	cmd.PersistentFlags().String("config", "", "the `FILE` of servers (default $REA_HOST_CONFIG, or host.json in rea's data folder)")
	return cmd
}

// withHostPolicy adds the flags that hostOptions reads.
func withHostPolicy(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringSlice("allow", nil, "allow the tools that match a `PATTERN`, such as 'files__read_*'")
	cmd.Flags().StringSlice("deny", nil, "deny the tools that match a `PATTERN`; deny wins")
	cmd.Flags().Bool("compact", false, "offer only the tools that search, describe and call the rest")
	return withHostConfig(cmd)
}

// loadHostConfig reads the configuration. With mustExist, a file that was named must be there.
func loadHostConfig(cmd *cobra.Command, mustExist bool) (*config.Config, error) {
	path, _ := cmd.Flags().GetString("config")
	c, err := config.Load(path)
	switch {
	case err != nil:
		return nil, tool.Errorf(tool.ConfigurationInvalid, "Mend the file. rea has left it as it is.", "%v", err)
	case mustExist && !c.Exists() && cmp.Or(path, os.Getenv("REA_HOST_CONFIG")) != "":
		return nil, tool.Errorf(tool.ConfigurationInvalid, "Check the path, or create the file with `rea servers add`.", "%s does not exist", c.Path)
	}
	return c, nil
}

// hostOptions reads the flags of withHostPolicy, of which cmd may lack some.
func hostOptions(cmd *cobra.Command) (o host.Options, err error) {
	for _, verdict := range [...]policy.Verdict{policy.Allow, policy.Deny} {
		patterns, _ := cmd.Flags().GetStringSlice(string(verdict))
		for _, pattern := range patterns {
			o.Rules = append(o.Rules, policy.Rule{Verdict: verdict, Pattern: strings.TrimSpace(pattern)})
		}
	}
	o.Compact, _ = cmd.Flags().GetBool("compact")
	if o.LogLevel, err = httpguard.ParseLevel(cmp.Or(os.Getenv("REA_LOG_LEVEL"), "info")); err != nil {
		return o, usagef("REA_LOG_LEVEL: %w", err)
	}
	if o.Config, err = loadHostConfig(cmd, true); err == nil && !o.Config.NoBuiltIn {
		o.Extensions = extensions()
	}
	return o, err
}

func hostCommand() *cobra.Command {
	cmd := withHostPolicy(&cobra.Command{
		Use: "host", Short: "Offer many MCP servers as one, with consent", Args: cobra.NoArgs,
		Long: "Connect to the configured MCP servers, and offer them as one, beside rea's own tools.\n" +
			"A tool is named server__tool. Those of rea that are not destructive are allowed; any other call asks first.\n" +
			"`rea servers` manages the configuration, `rea secrets` its credentials, and `rea audit` shows the calls.",
		Example: "  rea host --allow 'memory__*' --deny '*__delete_*'\n  REA_HOST_TOKEN=$(openssl rand -hex 32) rea host --http --port 8765",
		RunE:    runHost,
	})
	flags := cmd.Flags()
	flags.Bool("ask-terminal", false, "ask for consent on the terminal when a client cannot (the default with --http at a terminal)")
	flags.Bool("http", false, "serve over Streamable HTTP, not stdio; REA_HOST_TOKEN is the bearer token")
	flags.String("host", "127.0.0.1", "with --http, the address to listen on")
	flags.Uint16("port", 0, "with --http, the port to listen on (default any free one)")
	flags.Bool("no-auth", false, "with --http on loopback, ask for no token")
	flags.StringSlice("allowed-hosts", nil, "with --http, further `NAMES` that clients may reach it by")
	flags.StringSlice("allowed-origins", nil, "with --http, the exact `ORIGINS` of the web pages that may call it")
	flags.Int("max-sessions", 16, "with --http, the most clients at once")
	flags.Duration("idle-timeout", 30*time.Minute, "with --http, how long a silent client keeps its session")
	flags.Int64("max-body-bytes", httpguard.DefaultMaxBody, "with --http, the largest request")
	flags.String("workspace", "", "with --http, let stateless clients that name no workspace share the one of this `NAME`")
	cmd.AddCommand(&cobra.Command{Use: "confine PATH... -- PROGRAM [ARG...]", Hidden: true, DisableFlagParsing: true, RunE: runConfined})
	return cmd
}

// runConfined is the step between the host and a server that must not see its secrets.
func runConfined(_ *cobra.Command, args []string) error {
	dash := slices.Index(args, "--")
	if dash < 0 || dash == len(args)-1 {
		return usagef("this command is for the host's own use")
	}
	return confine.Enter(args[:dash], args[dash+1:])
}

func runHost(cmd *cobra.Command, _ []string) error {
	flags := cmd.Flags()
	overHTTP, _ := flags.GetBool("http")
	for _, name := range []string{"host", "port", "no-auth", "allowed-hosts", "allowed-origins", "max-sessions", "idle-timeout", "max-body-bytes", "workspace"} {
		if flags.Changed(name) && !overHTTP {
			return usagef("--%s needs --http", name)
		}
	}
	o, err := hostOptions(cmd)
	if err != nil {
		return err
	}
	consent, err := terminalConsent(cmd, overHTTP)
	if err != nil {
		return err
	}
	o.Log = os.Stderr
	h, err := host.Open(o)
	if err != nil {
		return err
	}
	// A client that has gone must not kill the host before it has stopped its servers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go quiet.Threads(cmd.Context())
	if overHTTP {
		err = hostOverHTTP(cmd, &serve.Handler{Host: h, Consent: consent})
	} else {
		err = serve.Stdio(cmd.Context(), h, os.Stdin, os.Stdout, consent)
	}
	if err = errors.Join(err, h.Close()); err == nil && overHTTP {
		return exitError{0} // a signal is how a service is meant to be stopped
	}
	return err
}

// terminalConsent returns nil unless the terminal is ours to use. Over stdio it is most often the client's.
func terminalConsent(cmd *cobra.Command, overHTTP bool) (serve.Consent, error) {
	switch asked, _ := cmd.Flags().GetBool("ask-terminal"); {
	case !asked && (cmd.Flags().Changed("ask-terminal") || !overHTTP || !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stderr.Fd()))):
		return nil, nil
	case !asked:
		return host.Terminal(os.Stdin, os.Stderr), nil
	}
	input, output := "/dev/tty", "/dev/tty"
	if runtime.GOOS == "windows" {
		input, output = "CONIN$", "CONOUT$"
	}
	in, inErr := os.Open(input)
	out, outErr := os.OpenFile(output, os.O_WRONLY, 0)
	if err := cmp.Or(inErr, outErr); err != nil {
		return nil, usagef("--ask-terminal: there is no terminal: %w", err)
	}
	return host.Terminal(in, out), nil
}

func hostOverHTTP(cmd *cobra.Command, handler *serve.Handler) error {
	flags := cmd.Flags()
	name, _ := flags.GetString("host")
	port, _ := flags.GetUint16("port")
	address, err := httpguard.Resolve(cmd.Context(), name, int(port))
	if err != nil {
		return usagef("--host: %w", err)
	}
	rules := httpguard.Policy{Token: strings.TrimSpace(os.Getenv("REA_HOST_TOKEN"))}
	rules.Origins, _ = flags.GetStringSlice("allowed-origins")
	rules.Hosts, _ = flags.GetStringSlice("allowed-hosts")
	if rules.Hosts = append(rules.Hosts, httpguard.LoopbackHosts()...); !address.Addr().IsUnspecified() {
		rules.Hosts = append(rules.Hosts, name)
	}
	for _, origin := range rules.Origins {
		if _, ok := httpguard.ParseOrigin(origin); !ok && origin != httpguard.Any {
			return usagef("--allowed-origins: %q is not an origin, such as https://example.com", origin)
		}
	}
	handler.Workspace, _ = flags.GetString("workspace")
	handler.MaxSessions, _ = flags.GetInt("max-sessions")
	handler.MaxBody, _ = flags.GetInt64("max-body-bytes")
	handler.Idle, _ = flags.GetDuration("idle-timeout")
	switch open, _ := flags.GetBool("no-auth"); {
	case handler.MaxSessions < 1 || handler.MaxSessions > 1024:
		return usagef("--max-sessions must be from 1 to 1024")
	case handler.MaxBody < 1<<10 || handler.MaxBody > 64<<20:
		return usagef("--max-body-bytes must be from 1024 to %d", 64<<20)
	case handler.Idle < time.Second:
		return usagef("--idle-timeout must be 1s or more")
	case open && !httpguard.IsLoopback(address.Addr()):
		return usagef("--no-auth is for loopback only: whoever reaches the host can use your servers and their credentials")
	case open:
		rules.Token = ""
	case len(rules.Token) < minHostToken:
		return usagef("set REA_HOST_TOKEN to %d characters or more, as from `openssl rand -hex 32`, or pass --no-auth on loopback", minHostToken)
	}
	handler.Guard = httpguard.New(rules)
	if err := handler.Listen(cmd.Context(), name, address); err != nil {
		return fmt.Errorf("%w; check --host and --port", err)
	}
	return nil
}
