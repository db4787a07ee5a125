package config

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
)

func parsed(t *testing.T, path, text string) *Document {
	t.Helper()
	d, err := Parse(path, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func describe(servers []Server, faults []*Error) string {
	var out strings.Builder
	for _, s := range servers {
		fmt.Fprintln(&out, s.Name, s.Transport, s.Command, s.Args, s.Env, s.URL, s.Headers, s.Disabled)
	}
	for _, fault := range faults {
		fmt.Fprintln(&out, fault)
	}
	return out.String()
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

const clean = `{
  "mcpServers": {
    "a": {"command": "run", "args": ["-p", "80"], "env": {"K": "${V}"}},
    "b": {"type": "http", "url": "https://example.com/é", "headers": {"Authorization": "Bearer ${T}"}, "disabled": true}
  }
}
`

func TestEverySpellingReadsTheSame(t *testing.T) {
	want := describe(parsed(t, "clean.json", clean).Servers())
	if !strings.Contains(want, "a stdio run [-p 80] map[K:${V}]") || strings.Count(want, "\n") != 2 {
		t.Fatal(want)
	}
	const remote = `"https://example.com/é", "headers": {"Authorization": "Bearer ${env:T}"}`
	for path, text := range map[string]string{
		"windows.json":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"wide.json":     utf16(clean),
		"comments.json": "/* head */" + strings.ReplaceAll(strings.ReplaceAll(clean, "true}", "true,}, // why"), `"80"`, "80") + "// tail",
		"vscode.json":   `{"mcp": {"servers": {"a": {"type": "stdio", "command": "run", "args": ["-p", "80"], "env": {"K": "${env:V}"}}, "b": {"disabled": true, "serverUrl": ` + remote + `}}}}`,
		"zed.json":      `{"context_servers": {"a": {"command": {"path": "run", "args": ["-p", "80"], "env": {"K": "${V}"}}}, "b": {"enabled": false, "httpUrl": ` + remote + `}}}`,
		"opencode.json": `{"mcp": {"a": {"type": "local", "command": ["run", "-p", "80"], "environment": {"K": "{env:V}"}}, "b": {"type": "remote", "enabled": false, "url": ` + remote + `}}}`,
		"codex.toml": "[mcp_servers.a]\ncommand = 'run'\nargs = ['-p', '80']\n[mcp_servers.a.env]\nK = '${V}'\n" +
			"[mcp_servers.b]\nurl = 'https://example.com/é'\nbearer_token_env_var = 'T'\nenabled = false\n",
	} {
		d := parsed(t, path, text)
		if got := describe(d.Servers()); got != want || string(d.Bytes()) != text {
			t.Errorf("%s:\n%s", path, got)
		}
	}
}

func TestFaultsHaveALine(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": 1\n\"b\": 2}":             "f.json:3:",
		"{\n\"token\": \"C:\\secret\"}":      `f.json:2: a value is not valid JSON`,
		"\n[]":                               "f.json:2: it must be one JSON object",
		"{\n\"a\": \"caf\xe9\"}":             "f.json:2: this is not UTF-8",
		"{\"a\":" + strings.Repeat("[", 1e6): "nested",
	} {
		if _, err := Parse("f.json", []byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.30q: got %v, want %s", text, err, want)
		}
	}
	if _, err := Parse("f.toml", []byte("a = 1\nb = \n")); err == nil || !strings.Contains(err.Error(), "f.toml:2:") {
		t.Errorf("got %v", err)
	}
	got := describe(parsed(t, "f.json", "{\"servers\": {\n\"bad\": {\"command\": \"x\", \"args\": \"-y z\"},\n\"good\": {\"command\": \"y\"}}}").Servers())
	if !strings.Contains(got, "good stdio y") || !strings.Contains(got, `f.json:2: the server "bad": args must be a list`) {
		t.Error(got)
	}
}

func TestRemovingUndoesSetting(t *testing.T) {
	path := []string{"mcpServers", "rea"}
	for i, text := range []string{
		clean, utf16(clean), strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "  ", "\t"),
		`{"mcpServers":{"a":{}}}`, "{\"mcpServers\": { // mine\n  // first\n  \"a\": {}, // it\n}}", "{\"mcpServers\": {\n  // none yet\n}}",
		"# top\n[mcpServers.a]\nx = '''\n[mcpServers.rea]\n''' # it\n",
	} {
		name := "f.json"
		if text[0] == '#' {
			name = "f.toml"
		}
		added, err := parsed(t, name, text).Set(path, jsontext.Value(`{"command":"C:\\rea","args":["mcp"],"env":{"A b":"c"}}`))
		if err != nil {
			t.Fatal(i, err)
		}
		if removed, err := added.Remove(path); err != nil || string(removed.Bytes()) != text {
			t.Errorf("%d: %v\n%s", i, err, added.Bytes())
		}
	}
}

func TestRemovingKeepsTheNeighbours(t *testing.T) {
	for _, c := range [][3]string{
		{"f.json", "{\n  \"a\": 1, // one\n  \"rea\": 2\n}", "{\n  \"a\": 1 // one\n}"},
		{"f.json", "{\"a\": 1, // one\n\"rea\": 2}", "{\"a\": 1 // one\n}"},
		{"f.json", `{"rea":1,"b":2,"rea":3}`, `{"b":2}`},
		{"f.toml", "[rea]\nx = [\n 1,\n]\n[rea.env]\ny = 2\n\n# about b\n[b]\n", "\n# about b\n[b]\n"},
	} {
		if got, err := parsed(t, c[0], c[1]).Remove([]string{"rea"}); err != nil || string(got.Bytes()) != c[2] {
			t.Errorf("%q: %v, %v", c[1], got, err)
		}
	}
	if _, err := parsed(t, "f.toml", "servers = { a = 1 }\n").Set([]string{"servers", "rea"}, jsontext.Value(`{"b":2}`)); err == nil {
		t.Error("an inline table was extended")
	}
}

func FuzzEdit(f *testing.F) {
	for _, seed := range []string{clean, "", "// only", `{"mcpServers":null}`, "{/**/}", `{"mcpServers":{"rea":1 /*c*/ ,}}`} {
		f.Add([]byte(seed), false)
	}
	f.Add([]byte("[mcpServers.rea]\na = 1"), true)
	f.Fuzz(func(t *testing.T, data []byte, isTOML bool) {
		d, err := Parse(map[bool]string{false: "f.json", true: "f.toml"}[isTOML], data)
		if err != nil {
			return
		}
		d.Servers()
		path := []string{"mcpServers", "rea"}
		added, err := d.Set(path, jsontext.Value(`{"command":"rea"}`))
		if err == nil {
			_, err = added.Remove(path)
		}
		if err != nil && !isTOML && !strings.Contains(err.Error(), "not an object") && bytes.Count(data, []byte("mcpServers")) < 2 {
			t.Fatal(err)
		}
	})
}
