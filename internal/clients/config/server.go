package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/tool"
)

// The transports of a Server.
const (
	Stdio = "stdio"
	HTTP  = "http"
	SSE   = "sse" // the transport that Streamable HTTP replaced
)

// Server is one entry, whichever client's spelling it was written in. Every
// client's way of naming an environment variable has become ${VAR}; none is expanded.
type Server struct {
	Name string
	// At is the path of the entry in its document.
	At        []string
	Transport string
	Command   string
	Args      []string
	Env       map[string]string
	EnvFile   string
	Dir       string
	URL       string
	Headers   map[string]string
	Disabled  bool
}

// containers returns the paths at which clients keep their servers.
func (d *Document) containers() [][]string {
	paths := [][]string{{"mcpServers"}, {"servers"}, {"mcp_servers"}, {"context_servers"}, {"mcp"}}
	if nested := Members(d.Get("mcp", "servers")); d.Get("mcp", "servers").Kind() == '{' && nested.Get("command").Kind() != '[' && nested.Text("url") == "" {
		paths[4] = []string{"mcp", "servers"} // VS Code's settings, not an opencode server called "servers"
	}
	return paths
}

// Servers returns the entries in the document's order, and a fault for each that cannot be used.
func (d *Document) Servers() (servers []Server, faults []*Error) {
	for _, container := range d.containers() {
		d.collect(container, d.Get(container...), &servers, &faults)
	}
	return servers, faults
}

// ProjectServers is Servers for those that Claude Code keeps for single projects.
func (d *Document) ProjectServers() (servers []Server, faults []*Error) {
	for _, project := range Members(d.Get("projects")) {
		d.collect([]string{"projects", project.Name, "mcpServers"}, Members(project.Value).Get("mcpServers"), &servers, &faults)
	}
	return servers, faults
}

// maxLocatedFaults bounds how often the document is parsed again to find a line.
const maxLocatedFaults = 50

func (d *Document) collect(container []string, entries jsontext.Value, servers *[]Server, faults *[]*Error) {
	if entries != nil && entries.Kind() != '{' && entries.Kind() != 'n' {
		*faults = append(*faults, d.Fault(container, "%s must be an object with a member for each server", container[len(container)-1]))
	}
	for _, entry := range Members(entries) {
		at := append(slices.Clone(container), entry.Name)
		server, err := ReadServer(entry.Value)
		if server.Name, server.At = entry.Name, at; err == nil {
			*servers = append(*servers, d.inWorkspace(server))
			continue
		}
		if len(*faults) >= maxLocatedFaults {
			at = nil
		}
		*faults = append(*faults, d.Fault(at, "the server %q: %v", entry.Name, err))
	}
}

// inWorkspace fills in ${workspaceFolder} for a project's own file, since the server may be started from anywhere.
func (d *Document) inWorkspace(s Server) Server {
	path, err := filepath.Abs(d.Path)
	project, editor := filepath.Split(filepath.Dir(path))
	home, _ := os.UserHomeDir() // with none, every folder may be a project
	if project = filepath.Clean(project); err != nil || editor != ".vscode" && editor != ".cursor" || project == filepath.Clean(home) {
		return s
	}
	fill := strings.NewReplacer("$${", "$${", "${workspaceFolder}", project, "${workspaceFolderBasename}", filepath.Base(project)).Replace
	s.Command, s.Dir, s.EnvFile = fill(s.Command), fill(s.Dir), fill(s.EnvFile)
	for i, arg := range s.Args {
		s.Args[i] = fill(arg)
	}
	for name, value := range s.Env {
		s.Env[name] = fill(value)
	}
	return s
}

// entry reads the members of one server, and keeps the first fault.
type entry struct {
	members tool.Object
	err     error
}

// find returns the first of the spellings that is there.
func (e *entry) find(names ...string) (string, jsontext.Value) {
	for _, name := range names {
		if value := e.members.Get(name); value != nil && value.Kind() != 'n' {
			return name, value
		}
	}
	return names[0], nil
}

func (e *entry) fail(format string, args ...any) { e.err = cmp.Or(e.err, fmt.Errorf(format, args...)) }

var foreignVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$?\{env:(\w+)\}`) })

// bareVariable is Gemini CLI's $NAME. Only a whole value counts, since a password may have a $ in it.
var bareVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(Bearer )?\$([A-Z_][A-Z0-9_]*)$`) })

// scalar reads text. People write a port or a switch without quotes, so those count too.
func (e *entry) scalar(name string, value jsontext.Value) string {
	switch value.Kind() {
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value) // the document is valid
		return foreignVariable().ReplaceAllString(string(text), "$${$1}")
	case '{', '[', 'n':
		e.fail("%s must be text", name)
		return ""
	}
	return string(value)
}

func (e *entry) text(names ...string) string { return strings.TrimSpace(e.scalar(e.find(names...))) }

func (e *entry) list(names ...string) (items []string) {
	name, value := e.find(names...)
	if value != nil && value.Kind() != '[' {
		e.fail(`%s must be a list, such as ["--flag", "value"]`, name)
	}
	for _, item := range tool.Elements(value) {
		items = append(items, e.scalar("each item of "+name, item))
	}
	return items
}

func (e *entry) table(names ...string) map[string]string {
	name, value := e.find(names...)
	if value != nil && value.Kind() != '{' {
		e.fail(`%s must be an object, such as {"NAME": "value"}`, name)
	}
	table := map[string]string{}
	for _, member := range Members(value) {
		if member.Value.Kind() != 'n' {
			table[member.Name] = bareVariable().ReplaceAllString(e.scalar(name+"."+member.Name, member.Value), "${1}$${${2}}")
		}
	}
	return table
}

func (e *entry) is(name string, want bool) bool {
	text := strings.ToLower(e.text(name))
	if text != "" && text != "true" && text != "false" {
		e.fail("%s must be true or false", name)
	}
	return text == fmt.Sprint(want)
}

// ReadServer reads one entry.
func ReadServer(value jsontext.Value) (s Server, err error) {
	if value.Kind() != '{' {
		return s, errors.New("it must be an object with a command or a url")
	}
	e := &entry{members: Members(value)}
	s.Disabled = e.is("disabled", true) || e.is("enabled", false)
	if _, command := e.find("command"); command.Kind() == '{' { // Zed's older form
		e.members = append(Members(command), e.members...)
		s.Command = e.text("path")
	} else if command.Kind() != '[' {
		s.Command = e.text("command")
	} else if words := e.list("command"); len(words) > 0 {
		s.Command, s.Args = words[0], words[1:]
	}
	s.Args, s.Dir, s.EnvFile = append(s.Args, e.list("args")...), e.text("cwd"), e.text("envFile")
	s.URL, s.Env, s.Headers = e.text("url", "serverUrl", "httpUrl"), e.table("env", "environment"), e.table("headers", "http_headers")
	for _, name := range e.list("env_vars") {
		s.Env[name] = cmp.Or(s.Env[name], "${"+name+"}")
	}
	for header, variable := range e.table("env_http_headers") {
		s.Headers[header] = "${" + variable + "}"
	}
	if variable := e.text("bearer_token_env_var"); variable != "" {
		s.Headers["Authorization"] = "Bearer ${" + variable + "}"
	}
	s.Transport = e.transport(s)
	return s, e.err
}

func (e *entry) transport(s Server) string {
	kind := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(e.text("type", "transport", "transportType")))
	switch {
	case kind == "" && s.Command != "" && s.URL != "":
		e.fail("it has both a command and a url; keep one, or set type")
	case kind == "" && s.URL == "", kind == "stdio", kind == "local":
		if s.Command == "" {
			e.fail("it needs a command or a url")
		}
		return Stdio
	case !slices.Contains([]string{"", "http", "streamablehttp", "remote", "sse"}, kind):
		e.fail("its type must be stdio or http, not %q", kind)
	case s.URL == "":
		e.fail("it needs a url")
	case kind == "sse":
		return SSE
	}
	return HTTP
}
