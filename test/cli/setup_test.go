package cli_test

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rea/internal/clients/config"
	"rea/internal/testenv"
	"rea/test/mcptest"
)

// home is a user's folder with clients' files in it.
type home struct {
	*testing.T
	dir, data string
}

func newHome(t *testing.T, files map[string]string) home {
	if runtime.GOOS != "linux" {
		t.Skip("the paths in this test are those of Linux")
	}
	h := home{t, t.TempDir(), t.TempDir()}
	for name, content := range files {
		h.write(name, content)
	}
	return h
}

func (h home) write(name, content string) {
	path := filepath.Join(h.dir, name)
	if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(content), 0o644) != nil {
		h.Fatal("cannot write", path)
	}
}

func (h home) tree() map[string]string {
	tree := map[string]string{}
	_ = fs.WalkDir(os.DirFS(h.dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(filepath.Join(h.dir, name))
		tree[name] = string(content)
		return nil
	})
	return tree
}

func (h home) rea(status int, args ...string) string {
	h.Helper()
	cmd := exec.Command(testenv.Rea(h), args...)
	cmd.Env = []string{"HOME=" + h.dir, "REA_HOME=" + h.data}
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		h.Fatalf("rea %v: status %d, want %d\n%s", args, cmd.ProcessState.ExitCode(), status, out)
	}
	return string(out)
}

func (h home) expect(want map[string]string, when string) {
	h.Helper()
	if diff := cmp.Diff(want, h.tree()); diff != "" {
		h.Fatalf("%s:\n%s", when, diff)
	}
}

func everyClient() map[string]string {
	const other = `"other": {"command": "other"}`
	return map[string]string{
		".claude.json": `{"numStartups":3,"userID":12345678901234567890,"projects":{"/a":{"mcpServers":{` + other + `}}}}`,
		".config/Claude/claude_desktop_config.json": "\ufeff{\r\n\t\"mcpServers\": {}\r\n}",
		".codex/config.toml":                        "# mine\nmodel = \"x\"\n\n[mcp_servers.other] # theirs\ncommand = 'other'",
		".cursor/mcp.json":                          "{\n  \"mcpServers\": {\n    \"rea\": {\"command\": \"npx\", \"args\": [\"rea\"], /* old */ \"env\": {\"A\": \"b\"}},\n    " + other + "\n  }\n}\n",
		".gemini/settings.json":                     "",
		".config/opencode/opencode.jsonc":           `{"mcp": {"other": {"type": "local", "command": ["other"]},},} // end`,
		".config/Code/User/mcp.json":                "{\n    // servers\n    \"servers\": { // mine\n        " + other + ", // theirs\n    },\n}\n",
		".codeium/windsurf/memories":                "",
		".config/zed/settings.json":                 "// Zed settings\n{\n  \"theme\": \"One Dark\" // dark\n}\n",
	}
}

func TestAddThenRemoveRestoresEveryByte(t *testing.T) {
	h := newHome(t, everyClient())
	before := h.tree()
	h.rea(0, "mcp", "add", "--dry-run")
	h.rea(1, "mcp", "add")
	h.expect(before, "without consent")

	h.rea(0, "setup", "--yes")
	added := h.tree()
	if out := h.rea(0, "mcp", "doctor"); strings.Count(out, "aligned") != 9 {
		t.Fatal(out)
	}
	if !strings.Contains(added[".claude/skills/rea/SKILL.md"], "open_binary") || added[".cursor/mcp.json.rea-backup"] != before[".cursor/mcp.json"] {
		t.Error("the skill or the backup is missing")
	}
	for path, limit := range map[string]int{".cursor/mcp.json": 40, ".codeium/windsurf/mcp_config.json": 100} {
		d, err := config.Parse(path, []byte(added[path]))
		if err != nil {
			t.Fatal(err)
		}
		server, _ := config.ReadServer(d.Get("mcpServers", "rea"))
		if tools := mcptest.Start(t, "REA_MCP_TOOL_FAMILIES="+server.Env["REA_MCP_TOOL_FAMILIES"]).Tools; len(tools) > limit || tools["open_binary"] == nil {
			t.Errorf("%s gets %d tools", path, len(tools))
		}
		if server.Env["REA_MCP_REPLY_PROFILE"] != "compact" {
			t.Errorf("%s has the environment %v", path, server.Env)
		}
	}
	h.rea(0, "mcp", "add")
	h.expect(added, "after a second add")
	h.rea(0, "mcp", "remove", "--yes")
	h.expect(before, "after remove")
}

func TestRemoveKeepsLaterEdits(t *testing.T) {
	h := newHome(t, everyClient())
	h.rea(0, "mcp", "add", "--yes")
	edit := strings.NewReplacer(`"other"`, `"edited"`)
	for name, content := range h.tree() {
		if strings.HasSuffix(name, "mcp.json") {
			h.write(name, edit.Replace(content))
		}
	}
	h.rea(0, "mcp", "remove", "--yes")
	after := h.tree()
	if name := ".config/Code/User/mcp.json"; after[name] != edit.Replace(everyClient()[name]) {
		t.Error(after[name])
	}
	if cursor := after[".cursor/mcp.json"]; !strings.Contains(cursor, `"npx"`) || !strings.Contains(cursor, `"edited"`) {
		t.Error(cursor)
	}
}

func TestAnEntryForTheHostIsTheUsersOwn(t *testing.T) {
	h := newHome(t, map[string]string{".cursor/mcp.json": `{"mcpServers": {"rea": {"command": "rea", "args": ["host", "--deny", "x"]}}}`})
	before := h.tree()
	h.rea(0, "mcp", "remove", "--yes")
	h.expect(before, "after remove alone")
	h.rea(0, "mcp", "add", "--yes")
	h.rea(0, "mcp", "remove", "--yes")
	h.expect(before, "after add and remove")
}

func TestALinkToNothingIsNotReplaced(t *testing.T) {
	h := newHome(t, map[string]string{".cursor/other": ""})
	link := filepath.Join(h.dir, ".cursor/mcp.json")
	if err := os.Symlink("../dotfiles/mcp.json", link); err != nil {
		t.Fatal(err)
	}
	out := h.rea(1, "mcp", "add", "--yes")
	if _, err := os.Readlink(link); err != nil || !strings.Contains(out, "is a link to ../dotfiles/mcp.json") {
		t.Error(err, out)
	}
}

func TestDoctorAndBrokenFiles(t *testing.T) {
	files := map[string]string{".cursor/mcp.json": "{\n\"mcpServers\": {,}}", ".gemini/settings.json": `{"mcpServers":{"rea":{"command":"/gone/rea","args":["mcp"],"trust":true}}}`, ".codex/log": ""}
	h := newHome(t, maps.Clone(files))
	out := strings.Join(strings.Fields(h.rea(1, "doctor")), " ")
	for _, want := range []string{"invalid cursor", "mcp.json:2:", "stale gemini", "missing codex", "rea mcp add codex"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in %s", want, out)
		}
	}
	h.rea(1, "mcp", "add", "--yes")
	h.rea(0, "mcp", "doctor", "gemini", "codex")
	if after := h.tree(); after[".cursor/mcp.json"] != files[".cursor/mcp.json"] || !strings.Contains(after[".gemini/settings.json"], `"trust": true`) {
		t.Error(after)
	}
	h.rea(2, "mcp", "add", "emacs")
}
