// Package clients registers rea with the programs that use MCP servers, and
// finds the servers that those already have.
package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rea/internal/tool"
)

// Client is a program that keeps a list of MCP servers.
type Client struct {
	ID    string
	Title string
	// Path is its configuration for the user, and Key the member that holds the servers.
	Path, Key string
	// ProjectPath is its configuration within a project's folder, or "".
	ProjectPath string
	// ToolLimit is the most tools that it accepts, or 0 when it states none.
	ToolLimit int
	// Skills is the folder that it reads skills from, or "".
	Skills string

	folder  string // exists if the client is installed
	dialect dialect
}

// dialect is how a client spells a server.
type dialect uint8

const (
	plain    dialect = iota // command, args and env
	typed                   // the same, with the type stdio
	oneArray                // the type local, one array for the command, and environment
)

// All returns the clients that rea knows, with their files on this system.
func All() ([]Client, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, tool.Errorf(tool.ConfigurationInvalid, "Set HOME.", "the clients' files cannot be found: %v", err)
	}
	in := filepath.Join
	dotConfig := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), in(home, ".config"))
	system, err := os.UserConfigDir()
	if err != nil {
		system = dotConfig
	}
	claude, codex := os.Getenv("CLAUDE_CONFIG_DIR"), cmp.Or(os.Getenv("CODEX_HOME"), in(home, ".codex"))
	claudeFolder, windsurf, opencode := cmp.Or(claude, in(home, ".claude")), in(home, ".codeium", "windsurf"), in(dotConfig, "opencode")
	all := []Client{
		{ID: "claude-code", Title: "Claude Code", Path: in(cmp.Or(claude, home), ".claude.json"), ProjectPath: ".mcp.json", Skills: in(claudeFolder, "skills"), folder: claudeFolder, dialect: typed},
		{ID: "claude-desktop", Title: "Claude Desktop", Path: in(firstExisting(in(system, "Claude"), windowsStoreClaude()...), "claude_desktop_config.json")},
		{ID: "codex", Title: "Codex", Path: in(codex, "config.toml"), Key: "mcp_servers", ToolLimit: 128, Skills: in(codex, "skills")},
		{ID: "cursor", Title: "Cursor", Path: in(home, ".cursor", "mcp.json"), ProjectPath: in(".cursor", "mcp.json"), ToolLimit: 40, Skills: in(home, ".cursor", "skills")},
		{ID: "gemini", Title: "Gemini CLI", Path: in(home, ".gemini", "settings.json"), Skills: in(home, ".gemini", "skills")},
		{ID: "opencode", Title: "opencode", Path: firstExisting(in(opencode, "opencode.json"), in(opencode, "opencode.json"), in(opencode, "opencode.jsonc")), Key: "mcp", Skills: in(opencode, "skills"), dialect: oneArray},
		{ID: "vscode", Title: "VS Code", Path: in(system, "Code", "User", "mcp.json"), ProjectPath: in(".vscode", "mcp.json"), Key: "servers", ToolLimit: 128, Skills: in(home, ".copilot", "skills"), dialect: typed},
		{ID: "windsurf", Title: "Windsurf", Path: in(windsurf, "mcp_config.json"), ToolLimit: 100, Skills: in(windsurf, "skills")},
		{ID: "zed", Title: "Zed", Path: in(firstExisting(in(dotConfig, "zed"), in(dotConfig, "zed"), in(system, "Zed")), "settings.json"), Key: "context_servers"},
	}
	for i := range all {
		all[i].Key, all[i].folder = cmp.Or(all[i].Key, "mcpServers"), cmp.Or(all[i].folder, filepath.Dir(all[i].Path))
	}
	return all, nil
}

// windowsStoreClaude returns the folder of the Store's build, which does not read the usual one.
func windowsStoreClaude() []string {
	local := os.Getenv("LocalAppData")
	if local == "" {
		return nil
	}
	found, _ := filepath.Glob(filepath.Join(local, "Packages", "Claude_*", "LocalCache", "Roaming", "Claude")) // a bad pattern finds nothing
	return found
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func firstExisting(otherwise string, paths ...string) string {
	if i := slices.IndexFunc(paths, exists); i >= 0 {
		return paths[i]
	}
	return otherwise
}

// Installed reports whether the client has left its folder or its file.
func (c Client) Installed() bool { return exists(c.folder) || exists(c.Path) }

// Select returns the clients with these ids or titles, or with none, those that are installed.
func Select(names ...string) (selected []Client, err error) {
	all, err := All()
	if len(names) == 0 || err != nil {
		return slices.DeleteFunc(all, func(c Client) bool { return !c.Installed() }), err
	}
	bare := func(name string) string {
		return strings.NewReplacer(" ", "", "-", "", "_", "").Replace(strings.ToLower(name))
	}
	for _, name := range names {
		i := slices.IndexFunc(all, func(c Client) bool { return bare(name) == bare(c.ID) || bare(name) == bare(c.Title) })
		if i < 0 {
			return nil, tool.Errorf(tool.ConfigurationInvalid, "Name one of: "+IDs(all)+".", "there is no client called %q", name)
		}
		if !slices.Contains(selected, all[i]) {
			selected = append(selected, all[i])
		}
	}
	return selected, nil
}

// IDs lists the clients' ids, for a message.
func IDs(clients []Client) string {
	ids := make([]string, len(clients))
	for i, c := range clients {
		ids[i] = c.ID
	}
	return strings.Join(ids, ", ")
}
