package config

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const clean = `{
  "mcpServers": {
    "files": {"command": "npx", "args": ["-y", "bücher"], "env": {"KEY": "${HOME}"}, "deny": ["move_*"], "stateful": true},
    "docs": {"type": "http", "url": "https://docs.example/mcp"}
  },
  "policy": {"allow": ["files__read_*"]},
  "host": {"maxConnections": 3}
}
`

func load(t *testing.T, content string) *Config {
	t.Helper()
	return loadAs(t, filepath.Join(t.TempDir(), "host.json"), content)
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func loadAs(t *testing.T, path, content string) *Config {
	t.Helper()
	c, err := Load(write(t, path, content))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func wide(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestVariantsReadAsTheCleanFile(t *testing.T) {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	want := load(t, clean)
	if len(want.Servers) != 2 || len(want.Policy) != 2 || want.MaxConnections != 3 || !*want.Servers[0].Stateful {
		t.Fatalf("the clean file reads as %+v", want)
	}
	for name, content := range map[string]string{
		"CRLF": replace("\n", "\r\n"), "CR": replace("\n", "\r"), "one line": replace("\n", "", " ", ""), "tabs": replace(" ", "\t"),
		"spaced": replace(`":`, "\" \n :", "[", "[ ", "]", " ]"), "byte order mark": "\ufeff" + clean,
		"UTF-16LE": wide(binary.LittleEndian, "\ufeff"+clean), "UTF-16BE": wide(binary.BigEndian, "\ufeff"+clean), "UTF-16, no mark": wide(binary.LittleEndian, clean),
		"comments": "// mine\n" + replace("\n", " // note\n", "[", "[/* here */"), "trailing commas": replace("]", ",]", "3}", "3,},"),
		"comments and CR": "// mine\r" + replace("\n", " // note\r"), "Gemini": replace("${HOME}", "$HOME"),
		"VS Code": replace("mcpServers", "servers", "${HOME}", "${env:HOME}"), "Windsurf": replace(`"type": "http", "url"`, `"serverUrl"`, `"deny"`, `"disabledTools"`),
		"opencode": replace("mcpServers", "mcp", `"npx", "args": [`, `["npx", `, `"env"`, `"environment"`, `"http"`, `"remote"`),
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, load(t, content), cmpopts.IgnoreUnexported(Config{}), cmpopts.IgnoreFields(Config{}, "Path"), cmpopts.IgnoreFields(Server{}, "At")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestExpansionMakesOnePass(t *testing.T) {
	t.Setenv("TRICK", "${secret:OTHER}")
	t.Setenv("EMPTY", "")
	x := Expander{Secret: func(name string) (string, error) { return "<" + name + ">", nil }, Found: func(string) {}}
	const text, want = "${secret:A} ${TRICK} ${EMPTY:-d} [${EMPTY}] $${KEPT} $PLAIN ${open", "<A> ${secret:OTHER} d [] ${KEPT} $PLAIN ${open"
	if got := x.text(text); got != want || x.err != nil {
		t.Errorf("%q, %v", got, x.err)
	}
	if x.text("${REA_TEST_NOT_SET}"); x.err == nil || !strings.Contains(x.err.Error(), "REA_TEST_NOT_SET is not set") {
		t.Errorf("an unset variable gave %v", x.err)
	}
}

func TestPrefixesAreLegalAndDistinct(t *testing.T) {
	seen, legal := map[string]bool{}, regexp.MustCompile(`^[\w-]{1,32}$`)
	for _, name := range []string{"a_b", "a.b", "a b", "a__b", "a_", "a_.b", "a_.", "日本", "中国", strings.Repeat("x", 40), strings.Repeat("x", 41)} {
		prefix := Prefix(name)
		if seen[prefix] || !legal.MatchString(prefix) || strings.Contains(prefix+"_", "__") {
			t.Errorf("%q becomes %q", name, prefix)
		}
		seen[prefix] = true
	}
}

func TestAllowKeepsComments(t *testing.T) {
	for _, c := range [][3]string{
		{"a.json", "{\"policy\": {\"allow\": [\n  // why\n  \"a\" // mine\n]}}", "{\"policy\": {\"allow\": [\n  \"new\",\n  // why\n  \"a\" // mine\n]}}"},
		{"a.json", `{"policy": {"allow": [/* none */]}}`, `{"policy": {"allow": ["new"/* none */]}}`},
		{"a.json", `{"policy": {"allow": "a"}}`, "{\"policy\": {\"allow\": [\n  \"new\",\n  \"a\"\n]}}"},
		{"a.toml", "[policy] # mine\nallow = ['a'] # why\n", "[policy] # mine\nallow = [\"new\", 'a'] # why\n"},
		{"a.toml", "[policy]\ndeny = ['a'] # why\n\n[host]\n", "[policy]\ndeny = ['a'] # why\nallow = [\"new\"]\n\n[host]\n"},
		{"a.toml", "# mine\n", "# mine\n\n[policy]\nallow = [\"new\"]\n"},
	} {
		config := loadAs(t, filepath.Join(t.TempDir(), c[0]), c[1])
		if err := config.Allow("new"); err != nil || string(config.document.Bytes()) != c[2] {
			t.Errorf("%q became %q, %v", c[1], config.document.Bytes(), err)
		}
	}
}

func TestAProjectsFileFindsItsFolderAndItsEnvFile(t *testing.T) {
	project := t.TempDir()
	c := loadAs(t, filepath.Join(project, ".vscode", "mcp.json"),
		`{"servers": {"a": {"command": "a", "args": ["${workspaceFolder}"], "env": {"OWN": "entry"}, "envFile": "${workspaceFolder}/.env"}}}`)
	write(t, filepath.Join(project, ".env"), "\ufeff# mine\r\nOWN=file\r\nexport API_TOKEN = 'a #b' # why\r\nPLAIN=x=${y} # why\r\n")
	var found []string
	x := Expander{Found: func(value string) { found = append(found, value) }}
	s, err := x.Expand(c.Servers[0])
	if diff := cmp.Diff(map[string]string{"OWN": "entry", "API_TOKEN": "a #b", "PLAIN": "x=${y}"}, s.Env); diff != "" || err != nil || s.Args[0] != project || !slices.Contains(found, "a #b") {
		t.Errorf("args %q, credentials %q, error %v\n%s", s.Args, found, err, diff)
	}
	write(t, filepath.Join(project, ".env"), "A=1\nKEY=\"left open\n")
	if _, err := x.Expand(c.Servers[0]); err == nil || !strings.Contains(err.Error(), ".env:2") || strings.Contains(err.Error(), "left open") {
		t.Errorf("an open quote gave %v", err)
	}
}

func TestCredentialsAreFoundWherePeoplePutThem(t *testing.T) {
	s := load(t, `{"mcpServers": {"a": {"command": "npx", "args": ["mcp-remote", "--header", "Authorization: Bearer in-a-header"],
		"env": {"DATABASE_URL": "postgres://me:in-a-url@localhost/db", "DB_PASS": "in-a-variable", "OTHER_URL": "x://me:${secret:NAME}@localhost"}}}}`).Servers[0].Server
	if found := slices.Sorted(slices.Values(Credentials(s))); !slices.Equal(found, []string{"in-a-header", "in-a-url", "in-a-variable"}) || strings.Contains(Target(s), "in-a-header") {
		t.Errorf("found %q; listed as %s", found, Target(s))
	}
}

func TestANewFileGetsTheVersionAndANewerOneIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "host.json")
	c, err := Load(path)
	if err != nil || c.Allow("a") != nil || c.Save(t.Context()) != nil {
		t.Fatalf("the file was not written; %v", err)
	}
	if c, err = Load(path); err != nil || string(c.document.Get("host", "version")) != "1" || c.StartLimit.Seconds() != 60 {
		t.Fatalf("read back as %+v, %v", c, err)
	}
	if err := os.WriteFile(path, []byte(`{"policy": {"new": 1}, "host": {"version": 2}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), "upgrade rea") {
		t.Errorf("got %v", err)
	}
}
