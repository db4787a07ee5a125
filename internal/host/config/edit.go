package config

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	clientconfig "rea/internal/clients/config"
	"rea/internal/files"
	"rea/internal/host/rpc"
)

// ErrTaken is a server's name that is in use.
var ErrTaken = errors.New("there is a server of that name already")

func containers() [][]string {
	return [][]string{{"mcpServers"}, {"servers"}, {"mcp_servers"}, {"context_servers"}, {"mcp", "servers"}, {"mcp"}}
}

// place returns the path of an entry, usable or not, or nil.
func (c *Config) place(name string) []string {
	for _, container := range containers() {
		if at := append(container, name); c.document.Get(at...) != nil {
			return at
		}
	}
	return nil
}

// Has reports whether a name is taken.
func (c *Config) Has(name string) bool { return name == BuiltIn || c.place(name) != nil }

// Add adds an entry beside the others, with the members of extra that the host reads.
func (c *Config) Add(s clientconfig.Server, extra []byte) error {
	if c.Has(s.Name) {
		return ErrTaken
	}
	if err := Check(s); err != nil {
		return err
	}
	entry := struct {
		Type     string            `json:"type,omitempty"`
		Command  string            `json:"command,omitempty"`
		Args     []string          `json:"args,omitempty"`
		Dir      string            `json:"cwd,omitempty"`
		Env      map[string]string `json:"env,omitempty"`
		EnvFile  string            `json:"envFile,omitempty"`
		URL      string            `json:"url,omitempty"`
		Headers  map[string]string `json:"headers,omitempty"`
		Disabled bool              `json:"disabled,omitzero"`
	}{"", s.Command, s.Args, s.Dir, s.Env, s.EnvFile, s.URL, s.Headers, s.Disabled}
	if s.Transport == clientconfig.HTTP {
		entry.Type = s.Transport
	}
	text, err := json.Marshal(entry, json.Deterministic(true))
	if err != nil {
		return err
	}
	for _, name := range [...]string{"ask", "deny", "disabledTools", "excludeTools", "disabled_tools", "includeTools", "enabled_tools", "stateful", "confine"} {
		text = rpc.Object(text).Add(name, rpc.Get(extra, name))
	}
	all := containers()
	container := all[max(0, slices.IndexFunc(all[:4], func(at []string) bool { return c.document.Get(at...) != nil }))]
	return c.apply(c.document.Set(append(container, s.Name), text))
}

// Remove takes an entry out, and reports whether it was there.
func (c *Config) Remove(name string) (bool, error) {
	at := c.place(name)
	if at == nil {
		return false, nil
	}
	return true, c.apply(c.document.Remove(at))
}

// Allow adds a pattern to policy.allow.
func (c *Config) Allow(pattern string) error {
	at := []string{"policy", "allow"}
	patterns, _ := texts(c.document.Get(at...)) // Load has checked them
	if slices.Contains(patterns, pattern) {
		return nil
	}
	return c.apply(c.document.Prepend(at, rpc.Quote(pattern)))
}

func (c *Config) apply(d *clientconfig.Document, err error) error {
	if err == nil {
		c.document = d
	}
	return err
}

// Lock keeps other editors from the file. It must be loaded again once the lock is held.
func (c *Config) Lock(ctx context.Context) (io.Closer, error) {
	if err := os.MkdirAll(filepath.Dir(c.Path), 0o700); err != nil {
		return nil, err
	}
	return files.Lock(ctx, c.Path)
}

// Save writes the edits, under the lock.
func (c *Config) Save(ctx context.Context) error {
	if !c.document.Exists {
		if err := c.apply(c.document.Set([]string{"host", "version"}, []byte(strconv.Itoa(version)))); err != nil {
			return err
		}
	}
	_, err := files.Publish(ctx, c.Path, c.document.Exists, func(w io.Writer) error {
		_, err := w.Write(c.document.Bytes())
		return err
	})
	return err
}

// Extract replaces the credentials written in an entry's variables and headers
// by references, and returns their values by the names that it chose.
func Extract(s *clientconfig.Server) map[string]string {
	found := map[string]string{}
	for _, table := range [...]map[string]string{s.Env, s.Headers} {
		for _, key := range slices.Sorted(maps.Keys(table)) {
			scheme, value := SplitScheme(table[key])
			if len(value) >= MinCredential && isCredential(key, value) {
				name := Prefix(s.Name) + "." + Plain(key, 64)
				found[name], table[key] = value, fmt.Sprintf("%s${secret:%s}", scheme, name)
			}
		}
	}
	return found
}
