package bridge

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"rea/internal/httpguard"
)

// EnvPrefix begins the environment variable of every setting.
const EnvPrefix = "REA_BRIDGE_"

// Setting describes one setting. The same text is valid as a variable and as a flag.
type Setting struct {
	Name    string // without [EnvPrefix]
	Default string
	Help    string
	Secret  bool // it has no flag, since other users can read a command line

	apply func(c *Config, value string) error
}

// Flag returns the name of the setting's flag.
func (s Setting) Flag() string { return strings.ToLower(strings.ReplaceAll(s.Name, "_", "-")) }

// Settings lists every setting, in the order in which they are applied.
func Settings() []Setting {
	return []Setting{
		{"TOKEN", "", "the bearer token, of 32 characters or more", true, func(c *Config, v string) error { return setSecret(&c.token, v) }},
		{"TOKEN_FILE", "", "a file that holds the bearer token", false, (*Config).setTokenFile},
		{"HOST", "0.0.0.0", "the address to listen on", false, (*Config).setHost},
		{"PORT", "8080", "the port to listen on; 0 picks a free one", false, func(c *Config, v string) error { return setNumber(&c.port, v, 0, 65535) }},
		{"PATH", "/mcp", "the path of the MCP endpoint", false, (*Config).setPath},
		{"ALLOWED_HOSTS", "localhost,127.0.0.1,[::1]", "names allowed in the Host header, or *", false, (*Config).setHosts},
		{"ALLOWED_ORIGINS", "", "origins allowed to call from a browser, or * (default those of the allowed hosts)", false, (*Config).setOrigins},
		{"MAX_SESSIONS", "4", "how many server processes may run at once", false, func(c *Config, v string) error { return setNumber(&c.maxSessions, v, 1, 1024) }},
		{"MAX_CONNECTIONS", "", "how many connections may be open (default 128, or 8 for each session if that is more)", false, func(c *Config, v string) error { return setNumber(&c.maxConnections, v, 1, 1<<20) }},
		{"IDLE_TIMEOUT_SECONDS", "1800", "how long a session may go without a message or a running call", false, func(c *Config, v string) error { return setSeconds(&c.idle, v, 86400) }},
		{"MAX_BODY_BYTES", "4194304", "the largest request body", false, func(c *Config, v string) error { return setNumber(&c.maxBody, v, 1024, 64<<20) }},
		{"LOG_LEVEL", "info", "debug, info, warn, error or silent", false, func(c *Config, v string) (err error) { c.logLevel, err = httpguard.ParseLevel(v); return err }},
		{"WORKDIR", "", "the folder in which servers run (default the current one)", false, (*Config).setWorkdir},
		{"REA_COMMAND", "", "the stdio server to run (default this binary)", false, (*Config).setProgram},
		{"REA_ARGS", `["mcp"]`, "its arguments, as a JSON array of strings", false, (*Config).setArgs},
		{"TLS_CERT_FILE", "", "a PEM certificate chain, which turns on TLS", false, func(c *Config, v string) (err error) { c.certificate, err = readSmallFile(v); return err }},
		{"TLS_KEY_FILE", "", "the PEM key of that certificate", false, (*Config).setKeyFile},
		{"REDIS_URL", "", "the redis:// or rediss:// URL that replicas share", false, (*Config).setRedis},
		{"ADVERTISE_URL", "", "where other replicas reach this one (default its own address and port)", false, (*Config).setAdvertise},
		{"LEASE_SECONDS", "10", "how long a silent replica keeps its sessions", false, func(c *Config, v string) error { return setSeconds(&c.cluster.Lease, v, 300) }},
		{"REPLICA_SECRET", "", "the secret with which replicas know each other (default the token)", true, func(c *Config, v string) error { return setSecret(&c.cluster.Secret, v) }},
		{"CA_FILE", "", "further PEM authorities to trust for replicas and Redis", false, (*Config).setAuthorities},
		{"REPLICA_SERVER_NAME", "", "the name in the replicas' certificates (default their address)", false, func(c *Config, v string) error { c.cluster.ServerName = v; return nil }},
	}
}

// Load checks the settings that lookup gives, where "" means unset. A command
// overrides REA_COMMAND and REA_ARGS. The error names every invalid setting.
func Load(lookup func(Setting) string, command []string) (*Config, error) {
	c := new(Config)
	var problems []error
	report := func(name string, err error) {
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", name, err))
		}
	}
	for _, s := range Settings() {
		value := lookup(s)
		if value == "" {
			value = s.Default
		}
		if value == "" || len(command) > 0 && strings.HasPrefix(s.Name, "REA_") {
			continue
		}
		name := EnvPrefix + s.Name
		if !s.Secret {
			name += " (--" + s.Flag() + ")"
		}
		report(name, s.apply(c, value))
	}
	if len(command) > 0 {
		c.program, c.args = command[0], command[1:]
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return c, c.complete()
}

// complete checks what depends on several settings, and fills in their defaults.
func (c *Config) complete() (err error) {
	if c.token == "" {
		return errors.New(EnvPrefix + "TOKEN is required: set it, or " + EnvPrefix + "TOKEN_FILE, to a secret of 32 characters or more, such as `openssl rand -hex 32` prints")
	}
	if c.certificate != nil && c.tls == nil {
		return errors.New(EnvPrefix + "TLS_KEY_FILE is required with " + EnvPrefix + "TLS_CERT_FILE")
	}
	if c.maxConnections == 0 {
		c.maxConnections = max(httpguard.DefaultMaxConnections, connectionsPerSession*c.maxSessions)
	}
	if c.cluster.Secret == "" {
		c.cluster.Secret = c.token
	}
	if c.program == "" {
		if c.program, err = os.Executable(); err != nil {
			return fmt.Errorf("%sREA_COMMAND is required, since this binary cannot be found: %w", EnvPrefix, err)
		}
	}
	// A relative path means what it did where it was typed, whatever WORKDIR is.
	if found, err := exec.LookPath(c.program); err == nil {
		c.program, err = filepath.Abs(found)
		return err
	}
	return nil
}

func setNumber(to *int, value string, least, most int) error {
	n, err := strconv.Atoi(strings.TrimSpace(value))
	if err != nil || n < least || n > most {
		return fmt.Errorf("%q is not a whole number from %d to %d", value, least, most)
	}
	*to = n
	return nil
}

func setSeconds(to *time.Duration, value string, most int) error {
	var seconds int
	err := setNumber(&seconds, value, 1, most)
	*to = time.Duration(seconds) * time.Second
	return err
}

func (c *Config) setProgram(value string) error {
	c.program = value
	return nil
}

func (c *Config) setArgs(value string) error {
	var args []*string
	invalid := errors.New(`must be a JSON array of strings, such as ["mcp"]`)
	if json.Unmarshal([]byte(value), &args) != nil || args == nil {
		return invalid
	}
	for _, arg := range args {
		if arg == nil {
			return invalid
		}
		c.args = append(c.args, *arg)
	}
	return nil
}
