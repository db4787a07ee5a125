package config

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"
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
	path := filepath.Join(t.TempDir(), "host.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Load(path)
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
