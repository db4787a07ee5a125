//go:build linux

package host_test

import (
	"strings"
	"testing"
)

func TestAnUnreadableConfigurationIsNamedAndLeftAlone(t *testing.T) {
	u := newUser(t)
	other := u.write("other.json", `{"mcpServers":{"x":{"command":"x"}}}`)
	for content, want := range map[string]string{
		"{\n  \"mcpServers\": {\n    \"a\": {\"command\" \"x\"}\n  }\n}": "host.json:3",
		"{\n  \"policy\": {\n    \"denny\": [\"*\"]\n  }\n}":             `host.json:3: policy has no member "denny"`,
		"{\n  \"policy\": {\"deny\": [7]}\n}":                            "host.json:2: policy.deny must be a list",
		`{"policy": {"deny": ["a"], "deny": []}}`:                        "policy.deny is there twice",
		`{"policy": {"deny": ["a"]}, "policy": {}}`:                      "policy is there twice",
		`{"Policy": {"deny": ["a"]}}`:                                    `write Policy as "policy"`,
		`{"deny": ["a"]}`:                                                `deny belongs inside "policy"`,
		`{"mcpservers": {}}`:                                             `as "mcpServers"`,
		"{\"host\": {\"maxConnections\": 0}}":                            "host.json:1: host.maxConnections must be",
	} {
		u.write("data/host.json", content)
		for _, args := range [][]string{{"host"}, {"servers", "add", "b", "--", "x"}, {"servers", "remove", "a"}, {"servers", "import", other}, {"servers", "allow", "a"}} {
			u.contains(u.rea(2, "", args...), want)
		}
		if u.read("data/host.json") != content {
			t.Errorf("%q was overwritten", content)
		}
	}
	u.contains(u.rea(2, "", "host", "--config", "absent.json"), "absent.json does not exist")
}

func TestAddAndRemoveKeepTheRestOfTheFile(t *testing.T) {
	u := newUser(t)
	const original = "\ufeff{\r\n  // mine\r\n  \"servers\": {\r\n    \"old\": {\"command\": \"old\"}, // kept\r\n    \"bad\": {\"url\": \"http://host.example/mcp\"},\r\n  },\r\n}\r\n"
	u.write("data/host.json", original)
	u.contains(u.rea(0, "", "servers", "add", "new", "-e", "API_TOKEN="+otherSecret, "--", "run", "--flag"), "new.API_TOKEN")
	u.contains(u.read("data/host.json"), "// mine", "${secret:new.API_TOKEN}")
	u.contains(u.rea(0, "", "servers", "list"), "run --flag", "host.json:", `the server "bad"`, "must begin with https://")
	u.contains(u.rea(1, "", "servers", "add", "old", "--", "x"), "already")
	u.contains(u.rea(1, "", "servers", "add", "rea", "--", "x"), "already")
	u.contains(u.rea(1, "", "servers", "add", "s", "--", "x", "${secret:KEY}"), "env or headers")
	u.contains(u.rea(1, "", "servers", "remove", "new", "absent"), `no server called "absent"`)
	if u.rea(0, "", "servers", "remove", "new"); u.read("data/host.json") != original {
		t.Errorf("the file is now %q", u.read("data/host.json"))
	}
}

func TestImportReadsOtherClients(t *testing.T) {
	u := newUser(t)
	u.write(".cursor/mcp.json", `{"mcpServers":{"rea":{"command":"rea","args":["mcp"]},"git":{"command":"uvx","args":["git"],"env":{"GIT_TOKEN":"`+otherSecret+`"}},"bad":3}}`)
	u.write(".codex/config.toml", "[mcp_servers.docs]\nurl = \"https://docs.example/mcp\"\nbearer_token_env_var = \"DOCS\"\ndisabled_tools = [\"drop\"]\n")
	u.write(".config/opencode/opencode.json", `{"mcp":{"local":{"type":"local","command":["npx","thing"]}}}`)
	if u.contains(u.rea(0, "", "servers", "import", "--dry-run"), "Would add 3 of 4"); u.read("data/host.json")+u.read("data/secrets/git.GIT_TOKEN.secret") != "" {
		t.Error("a dry run wrote")
	}
	u.contains(u.rea(0, "", "servers", "import"), "Added 3 of 4", "it is rea itself", `the server "bad"`)
	imported := u.read("data/host.json")
	u.contains(imported, "Bearer ${DOCS}", "${secret:git.GIT_TOKEN}")
	u.contains(u.read("data/secrets/git.GIT_TOKEN.secret"), otherSecret)
	u.contains(strings.Join(strings.Fields(u.rea(0, "", "servers", "list")), " "), "git stdio uvx git", "docs http https://docs.example/mcp", "local stdio npx thing", "deny drop of docs")
	if u.contains(u.rea(0, "", "servers", "import", "cursor"), "Added 0 of 2"); u.read("data/host.json") != imported {
		t.Error("a second import changed the file")
	}
	u.contains(u.rea(1, "", "servers", "import", "absent.json"), "does not exist")
}
