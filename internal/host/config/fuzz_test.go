package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// FuzzLoad reads a configuration and an env file, fills in the references, and edits the policy.
func FuzzLoad(f *testing.F) {
	f.Add(`{"mcpServers":{"a":{"command":"~/x","args":["--token=${secret:A:-b}","$${c}","u://n:p@h?key=1"],"env":{"K":"${NO:-d}"},"deny":"x*","stateful":true},
"rea":{"disabled":true},"b":{"url":"https://example.test/mcp","headers":{"Authorization":"Bearer 0123456789abcdef"},"includeTools":["t"],"oauth":{"clientId":"i"}}},
"policy":{"allow":["a/*"],"deny":"b/t"},"host":{"cacheSeconds":"5"}} // end`, "export A=\"b\\n\" # c\r\nD='e'\n#f\nG=h i", false)
	f.Add("[mcp_servers.a]\ncommand = \"x\"\nenabled_tools = [\"t\"]\n[policy]\nask = [\"*\"]\n", "\xff\xfeA\x00=\x00b\x00", true)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content, envFile string, isTOML bool) {
		env := write(t, filepath.Join(dir, "env"), envFile)
		variables, _ := readEnvFile(env)
		for name := range variables {
			if name == "" || strings.ContainsAny(name, "=\n") {
				t.Errorf("a variable is named %q", name)
			}
		}
		c, err := Load(write(t, filepath.Join(dir, map[bool]string{false: "host.json", true: "host.toml"}[isTOML]), content))
		if err != nil {
			return
		}
		for _, s := range c.Servers {
			s.EnvFile = env
			x := Expander{Secret: func(string) (string, error) { return "${stored}", nil }, Found: func(string) {}}
			_, _ = x.Expand(s)
			Target(s.Server)
			Extract(&s.Server)
		}
		if c.Allow("fuzz/tool") != nil {
			return
		}
		edited, err := Load(write(t, c.Path, string(c.document.Bytes())))
		if err != nil {
			t.Fatalf("the edit broke the file: %v", err)
		}
		for _, rule := range c.Policy {
			if !slices.Contains(edited.Policy, rule) {
				t.Errorf("the edit lost the rule %s", rule)
			}
		}
	})
}
