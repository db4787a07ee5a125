// Package config reads and edits the host's configuration: the servers, in any
// client's spelling, and the host's own policy and settings.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"rea/internal/bridge/wire"
	clientconfig "rea/internal/clients/config"
	"rea/internal/files"
	"rea/internal/host/policy"
	"rea/internal/host/rpc"
	"rea/internal/store"
)

// BuiltIn is the name of the server that has rea's own tools.
const BuiltIn = "rea"

// version is that of the format, in host.version. A file that names none, as another client's does, has 1.
const version = 1

// Config is a configuration file as it was read.
type Config struct {
	Path    string
	Servers []Server
	Policy  policy.Policy
	// Faults are the entries that cannot be used.
	Faults []error
	// NoBuiltIn is set by an entry for it that is disabled.
	NoBuiltIn bool
	// BuiltInEnv is the env of that entry.
	BuiltInEnv map[string]string

	MaxConnections int
	CacheFor       time.Duration
	StartLimit     time.Duration

	document *clientconfig.Document
}

// Server is one entry.
type Server struct {
	clientconfig.Server
	// Stateful, if set, overrides the guess at whether a connection holds state.
	Stateful *bool
	// Confine hides the host's secrets from the server's process.
	Confine bool
	// Only, unless nil, names the tools to offer.
	Only []string
	// ClientID and ClientSecret are a registration made by hand, for OAuth.
	ClientID, ClientSecret string
}

// DefaultPath returns REA_HOST_CONFIG, or host.json in the data folder.
func DefaultPath() (string, error) {
	if path := os.Getenv("REA_HOST_CONFIG"); path != "" {
		return files.Abs(path)
	}
	home, err := store.Home()
	return filepath.Join(home, "host.json"), err
}

// Load reads the file at path, or at [DefaultPath] if that is "". A missing file reads as empty.
func Load(path string) (c *Config, err error) {
	if path == "" {
		path, err = DefaultPath()
	} else {
		path, err = files.Abs(path)
	}
	if err != nil {
		return nil, err
	}
	d, err := clientconfig.Read(path)
	if err != nil {
		return nil, err
	}
	c = &Config{Path: path, document: d, MaxConnections: 10, CacheFor: 300 * time.Second, StartLimit: time.Minute}
	if err := cmp.Or(c.checkVersion(), c.checkTop(), c.readPolicy(), c.readSettings()); err != nil {
		return nil, err
	}
	return c, c.readServers()
}

// Exists reports whether the file was there.
func (c *Config) Exists() bool { return c.document.Exists }

// Find returns the entry of that name, or nil.
func (c *Config) Find(name string) *Server {
	if i := slices.IndexFunc(c.Servers, func(s Server) bool { return s.Name == name }); i >= 0 {
		return &c.Servers[i]
	}
	return nil
}

// repeated returns one of these names that an object has twice, or "". Reading the last alone would drop a restriction.
func repeated(object []byte, names ...string) string {
	seen := map[string]bool{}
	for key := range wire.Members(object) {
		if seen[string(key)] && slices.Contains(names, string(key)) {
			return string(key)
		}
		seen[string(key)] = true
	}
	return ""
}

func (c *Config) checkVersion() error {
	at := []string{"host", "version"}
	value := c.document.Get(at...)
	if n, _ := strconv.Atoi(cmp.Or(wire.Text(value), string(value))); n > version { // readSettings refuses what is no number
		return c.document.Fault(at, "the file has version %d, and this rea reads up to %d; upgrade rea", n, version)
	}
	return nil
}

// checkTop refuses what was plainly meant for the host and would be passed over. Other members are some client's.
func (c *Config) checkTop() error {
	d := c.document
	if key := repeated(d.Get(), "policy"); key != "" {
		return d.Fault([]string{key}, "%s is there twice; join the two", key)
	}
	for member := range wire.Members(d.Get()) {
		switch key, lower := string(member), strings.ToLower(string(member)); {
		case lower == "deny", lower == "ask":
			return d.Fault([]string{key}, `%s belongs inside "policy"`, key)
		case lower == "policy" && key != "policy", lower == "policies":
			return d.Fault([]string{key}, `write %s as "policy"`, key)
		case lower == "mcpservers" && key != "mcpServers", lower == "mcpserver", lower == "mcp-servers":
			return d.Fault([]string{key}, `write %s as "mcpServers"`, key)
		}
	}
	return nil
}

// section refuses a member that the host does not know, since a misspelt "deny" must not pass for none.
func (c *Config) section(name string, known ...string) error {
	value := c.document.Get(name)
	if value != nil && value.Kind() != '{' {
		return c.document.Fault([]string{name}, "%s must be an object", name)
	}
	if key := repeated(value, known...); key != "" {
		return c.document.Fault([]string{name, key}, "%s.%s is there twice; join the two", name, key)
	}
	for key := range wire.Members(value) {
		if !slices.Contains(known, string(key)) {
			return c.document.Fault([]string{name, string(key)}, "%s has no member %q; it has %q", name, key, known)
		}
	}
	return nil
}

func (c *Config) readPolicy() error {
	if err := c.section("policy", "allow", "ask", "deny"); err != nil {
		return err
	}
	for _, verdict := range [...]policy.Verdict{policy.Allow, policy.Ask, policy.Deny} {
		at := []string{"policy", string(verdict)}
		patterns, err := texts(c.document.Get(at...))
		if err != nil {
			return c.document.Fault(at, "policy.%s %v", verdict, err)
		}
		for _, pattern := range patterns {
			c.Policy = append(c.Policy, policy.Rule{Verdict: verdict, Pattern: pattern})
		}
	}
	return nil
}

// texts reads a list of strings, or one string.
func texts(value []byte) ([]string, error) {
	if value == nil || string(value) == "null" {
		return nil, nil
	}
	if value[0] != '[' {
		value = rpc.Array(value)
	}
	list := []string{}
	for item := range wire.Elements(value) {
		if list = append(list, wire.Text(item)); wire.Text(item) == "" {
			return nil, fmt.Errorf("must be a list of patterns, and %.40s is not one", item)
		}
	}
	return list, nil
}

func (c *Config) readSettings() error {
	const most = 1 << 20
	if err := c.section("host", "maxConnections", "cacheSeconds", "startSeconds", "version"); err != nil {
		return err
	}
	for key, value := range wire.Members(c.document.Get("host")) {
		n, err := strconv.Atoi(cmp.Or(wire.Text(value), string(value)))
		if err != nil || n < 1 || n > most {
			return c.document.Fault([]string{"host", string(key)}, "host.%s must be a whole number from 1 to %d", key, most)
		}
		switch string(key) {
		case "maxConnections":
			c.MaxConnections = n
		case "cacheSeconds":
			c.CacheFor = time.Duration(n) * time.Second
		case "startSeconds":
			c.StartLimit = time.Duration(n) * time.Second
		}
	}
	return nil
}

func (c *Config) readServers() error {
	d := c.document
	// The built-in server's entry needs no command, so it is read apart.
	if at := c.place(BuiltIn); at != nil {
		raw := d.Get(at...)
		c.NoBuiltIn = rpc.True(raw, "disabled") || string(rpc.Get(raw, "enabled")) == "false"
		variables, envErr := clientconfig.ReadServer([]byte(rpc.Object(`{"command":"rea"}`).Add("env", rpc.Get(raw, "env"))))
		if _, err := c.readEntry(clientconfig.Server{Name: BuiltIn, At: at}); cmp.Or(err, envErr) != nil {
			return d.Fault(at, "the server %q: %v", BuiltIn, cmp.Or(err, envErr))
		}
		c.BuiltInEnv = variables.Env
	}
	entries, faults := d.Servers()
	for _, fault := range faults {
		if !strings.HasPrefix(fault.Cause, `the server "`+BuiltIn+`":`) {
			c.Faults = append(c.Faults, fault)
		}
	}
	for _, entry := range entries {
		if entry.Name == BuiltIn {
			continue
		}
		if server, err := c.readEntry(entry); err != nil {
			c.Faults = append(c.Faults, d.Fault(entry.At, "the server %q: %v", entry.Name, err))
		} else {
			c.Servers = append(c.Servers, server)
		}
	}
	return nil
}

// readEntry reads what an entry says besides how to reach the server. Another
// client's list of excluded tools is honoured; its list of approved ones is not.
func (c *Config) readEntry(entry clientconfig.Server) (s Server, err error) {
	raw := c.document.Get(entry.At...)
	s = Server{Server: entry, Confine: rpc.True(raw, "confine"), ClientID: rpc.Text(raw, "oauth", "clientId"), ClientSecret: rpc.Text(raw, "oauth", "clientSecret")}
	if c.Find(entry.Name) != nil {
		return s, errors.New("an earlier entry has that name")
	} else if err := Check(entry); err != nil {
		return s, err
	}
	for name, value := range wire.Members(raw) {
		var patterns []string
		verdict := policy.Deny
		switch key := string(name); key {
		case "stateful", "confine":
			if string(value) != "true" && string(value) != "false" {
				return s, fmt.Errorf("%s must be true or false", name)
			} else if key == "stateful" {
				s.Stateful = new(rpc.True(value))
			}
		case "includeTools", "enabled_tools":
			s.Only, err = texts(value)
		case "allow", "ask":
			verdict = policy.Verdict(key)
			fallthrough
		case "deny", "disabledTools", "excludeTools", "disabled_tools":
			patterns, err = texts(value)
		}
		if err != nil {
			return s, fmt.Errorf("%s %w", name, err)
		}
		for _, pattern := range patterns {
			c.Policy = append(c.Policy, policy.Rule{Verdict: verdict, Pattern: pattern, Server: entry.Name})
		}
	}
	return s, nil
}
