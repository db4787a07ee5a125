package clients

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/catalog/define"
	"rea/internal/clients/config"
	"rea/internal/files"
	"rea/internal/tool"
)

const (
	serverName       = "rea"
	familiesVariable = "REA_MCP_TOOL_FAMILIES"
	repliesVariable  = "REA_MCP_REPLY_PROFILE"
)

// Registrar keeps clients' files pointing at one rea.
type Registrar struct {
	Executable string
	Catalog    *define.Catalog
	// Home is the data folder, where it is noted which files and folders were created.
	Home string
}

// Executable returns the path to register. That is the one on PATH if it is
// this program, since a package manager's link outlives an upgrade.
func Executable() (string, error) {
	self, err := os.Executable()
	if onPath, _ := exec.LookPath(serverName); err == nil && filepath.IsAbs(onPath) && files.Same(onPath, self) {
		return onPath, nil
	}
	return self, err
}

func (c Client) entryPath() []string { return []string{c.Key, serverName} }

func (r Registrar) fits(c Client, families string) bool {
	selected, err := r.Catalog.Select(families)
	return err == nil && (c.ToolLimit == 0 || len(selected.Tools) <= c.ToolLimit)
}

// families returns the setting that gives c as many tools as it accepts, or "" for all.
func (r Registrar) families(c Client) string {
	if r.fits(c, "") {
		return ""
	}
	list := "core"
	for _, family := range r.Catalog.Families {
		if more := list + "," + family.Name; family.Name != define.SessionFamily && r.fits(c, more) {
			list = more
		}
	}
	return list
}

// State is how a client's registration stands.
type State string

// The states.
const (
	Aligned State = "aligned" // it starts this rea, with a catalog that fits
	Stale   State = "stale"   // it starts something else, or with a catalog that does not fit
	Missing State = "missing"
	Invalid State = "invalid" // the file or the entry cannot be read
)

// Status is the verdict on one client.
type Status struct {
	Client      string `json:"client"`
	Path        string `json:"path"`
	State       State  `json:"state"`
	Detail      string `json:"detail"`
	Remediation string `json:"remediation,omitzero"`
}

// Check reads a client's file, and starts nothing.
func (r Registrar) Check(c Client) Status {
	status := Status{Client: c.ID, Path: c.Path, Remediation: "Run `rea mcp add " + c.ID + "`."}
	d, err := config.Read(c.Path)
	if err != nil {
		status.State, status.Detail, status.Remediation = Invalid, err.Error(), "Mend the file, then run `rea mcp add "+c.ID+"`."
		return status
	}
	if status.State, status.Detail = r.judge(c, d); status.State == Aligned {
		status.Remediation = ""
	}
	return status
}

func (r Registrar) judge(c Client, d *config.Document) (State, string) {
	entry := d.Get(c.entryPath()...)
	if entry == nil {
		return Missing, "rea is not in " + c.Path
	}
	server, err := config.ReadServer(entry)
	command, _ := exec.LookPath(server.Command) // "" if there is none
	switch {
	case err != nil:
		return Invalid, d.Fault(c.entryPath(), "%v", err).Error()
	case server.Transport != config.Stdio:
		return Stale, "it connects to a URL"
	case command == "":
		return Stale, fmt.Sprintf("it runs %s, which is not there", server.Command)
	case !files.Same(command, r.Executable):
		return Stale, fmt.Sprintf("it runs %s, not %s", server.Command, r.Executable)
	case !slices.Equal(server.Args, []string{"mcp"}) && !slices.Equal(server.Args, []string{"--mcp"}):
		return Stale, "its arguments are not just mcp"
	case server.Disabled:
		return Stale, "it is disabled"
	case !r.fits(c, server.Env[familiesVariable]):
		return Stale, fmt.Sprintf("its %s does not give a catalog that %s accepts", familiesVariable, c.Title)
	}
	return Aligned, c.Path
}

// entry is the registration for c. Of an old one, it keeps what is not about how to start rea.
func (r Registrar) entry(c Client, old jsontext.Value) (jsontext.Value, error) {
	var entry tool.Object
	var failed error
	put := func(object *tool.Object, name string, value any) {
		encoded, err := tool.Marshal(value)
		*object, failed = append(*object, tool.Member{Name: name, Value: encoded}), errors.Join(failed, err)
	}
	envKey := "env"
	switch c.dialect {
	case oneArray:
		envKey = "environment"
		put(&entry, "type", "local")
		put(&entry, "command", []string{r.Executable, "mcp"})
	case typed:
		put(&entry, "type", "stdio")
		fallthrough
	case plain:
		put(&entry, "command", r.Executable)
		put(&entry, "args", []string{"mcp"})
	}
	env := config.Members(config.Members(old).Get(envKey))
	if !r.fits(c, env.Text(familiesVariable)) {
		env = slices.DeleteFunc(env, func(m tool.Member) bool { return m.Name == familiesVariable })
		if families := r.families(c); families != "" {
			put(&env, familiesVariable, families)
		}
	}
	if env.Get(repliesVariable) == nil {
		put(&env, repliesVariable, "compact")
	}
	put(&entry, envKey, env.Value())
	replaced := strings.Fields("type transport command args env environment url serverUrl httpUrl headers http_headers bearer_token_env_var disabled enabled")
	for _, member := range config.Members(old) {
		if !slices.Contains(replaced, member.Name) {
			entry = append(entry, member)
		}
	}
	return entry.Value(), failed
}

// isOurs reports whether an entry starts the MCP server of some build of this
// program. One that runs another of its commands, such as host, is the user's own.
func (r Registrar) isOurs(entry jsontext.Value) bool {
	server, _ := config.ReadServer(entry) // a broken entry has no command
	name := strings.TrimSuffix(filepath.Base(server.Command), ".exe")
	serves := len(server.Args) == 0 || server.Args[0] == "mcp" || server.Args[0] == "--mcp"
	return serves && (name == serverName || files.Same(server.Command, r.Executable))
}
