package config

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"strings"

	"rea/internal/files"
)

const maxEnvFile = 1 << 20

// addEnvFile gives env those of the file's variables that it lacks.
func (x *Expander) addEnvFile(env map[string]string, path, dir string) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	read, err := readEnvFile(path)
	if err != nil {
		x.err = cmp.Or(x.err, fmt.Errorf("its envFile: %w", err))
		return
	}
	maps.Copy(read, env)
	maps.Copy(env, read)
}

// readEnvFile reads lines of NAME=VALUE. A fault does not quote its line, which may hold a secret.
func readEnvFile(path string) (map[string]string, error) {
	file, _, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(files.JSONText(file), maxEnvFile+1))
	if err != nil {
		return nil, err
	} else if len(data) > maxEnvFile {
		return nil, fmt.Errorf("%s is over %d bytes", path, maxEnvFile)
	}
	env := map[string]string{}
	for i, line := range strings.Split(string(data), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, paired := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		value, closed := envValue(value)
		if name = strings.TrimSpace(name); !paired || !closed || name == "" {
			return nil, fmt.Errorf("%s:%d: write it as NAME=VALUE, on one line", path, i+1)
		}
		env[name] = value
	}
	return env, nil
}

// envValue takes off the quotes and a comment, and reports false if a quote is left open.
func envValue(text string) (string, bool) {
	value := strings.TrimSpace(text)
	if value == "" || value[0] != '"' && value[0] != '\'' {
		value, _, _ = strings.Cut(text, " #")
		return strings.TrimSpace(value), true
	}
	quote := value[:1]
	value, rest, closed := strings.Cut(value[1:], quote)
	if rest = strings.TrimSpace(rest); quote == `"` {
		value = strings.ReplaceAll(value, `\n`, "\n")
	}
	return value, closed && (rest == "" || rest[0] == '#')
}
