package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	clientconfig "rea/internal/clients/config"
	"rea/internal/files"
	"rea/internal/host/secrets"
	"rea/internal/host/upstream"
)

// Check reports what is wrong with an entry whatever its variables hold.
func Check(s clientconfig.Server) error {
	switch {
	case strings.TrimSpace(s.Name) == "":
		return errors.New("it needs a name")
	case s.Transport == clientconfig.SSE:
		return errors.New(`it uses the retired SSE transport; give its Streamable HTTP address (often ending in /mcp), with "type": "http"`)
	case strings.Contains(s.Command+strings.Join(s.Args, " "), "${secret:"):
		return errors.New("a command line is visible to every process, so ${secret:NAME} goes in env or headers")
	}
	for name := range s.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("%.60q cannot be the name of a header", name)
		}
	}
	if s.Transport == clientconfig.HTTP && !strings.Contains(s.URL, "${") {
		return upstream.CheckURL(s.URL)
	}
	return nil
}

// Expander fills in references.
type Expander struct {
	// Secret returns a stored secret.
	Secret func(name string) (string, error)
	// Found is told each other credential that is met.
	Found func(value string)

	err error
}

// Expand returns the entry with every ${…} filled in.
func (x Expander) Expand(s Server) (Server, error) {
	s.Command, s.Dir, s.URL = home(x.text(s.Command)), home(x.text(s.Dir)), x.text(s.URL)
	s.Args = slices.Clone(s.Args)
	for i, arg := range s.Args {
		s.Args[i] = home(x.text(arg))
	}
	s.Env, s.Headers = x.table(s.Env), x.table(s.Headers)
	if s.EnvFile != "" {
		x.addEnvFile(s.Env, home(x.text(s.EnvFile)), s.Dir)
	}
	s.ClientID, s.ClientSecret = x.text(s.ClientID), x.text(s.ClientSecret)
	for _, value := range append(Credentials(s.Server), s.ClientSecret) {
		x.Found(value)
	}
	return s, x.err
}

// MinCredential is the shortest value that its name alone makes a secret. A
// shorter one, such as the password "postgres", is also an ordinary word.
const MinCredential = 12

// isCredential passes over a reference, and the path of a file that holds a credential.
func isCredential(name, value string) bool {
	if filepath.IsAbs(value) {
		if _, err := os.Stat(value); err == nil {
			return false
		}
	}
	return secrets.Credential(name) && !strings.Contains(value, "${")
}

// Credentials returns the values that an entry's own names mark as credentials.
func Credentials(s clientconfig.Server) (values []string) {
	add := func(name, value string) {
		if isCredential(name, value) {
			_, token := SplitScheme(value)
			values = append(values, token)
		}
		if _, rest, ok := strings.Cut(value, "://"); ok {
			values = append(values, inURL(rest)...)
		}
	}
	for _, table := range [...]map[string]string{s.Env, s.Headers} {
		for name, value := range table {
			add(name, value)
		}
	}
	for i, arg := range s.Args {
		if name, value, ok := strings.Cut(arg, "="); ok {
			add(name, value)
		} else if strings.HasPrefix(arg, "-") && i+1 < len(s.Args) {
			add(arg, s.Args[i+1])
		}
		if name, value, ok := strings.Cut(arg, ":"); ok { // a header, as in --header "Authorization: Bearer …"
			add(name, strings.TrimSpace(value))
		}
		if _, rest, ok := strings.Cut(arg, "://"); ok {
			values = append(values, inURL(rest)...)
		}
	}
	return append(values, inURL(s.URL)...)
}

// inURL returns a URL's password, and the credentials in its query.
func inURL(address string) (values []string) {
	if user, _, ok := strings.Cut(address, "@"); ok {
		if password := user[strings.LastIndex(user, ":")+1:]; password != user && !strings.ContainsAny(password, "/}") {
			values = append(values, password)
		}
	}
	_, query, _ := strings.Cut(address, "?")
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); (name == "key" || secrets.Credential(name)) && !strings.Contains(value, "${") {
			values = append(values, value)
		}
	}
	return values
}

// SplitScheme splits "Bearer " or "Basic " from a header's value.
func SplitScheme(value string) (scheme, token string) {
	if word, rest, _ := strings.Cut(value, " "); strings.EqualFold(word, "bearer") || strings.EqualFold(word, "basic") {
		return word + " ", rest
	}
	return "", value
}

// home expands ~/, as the shell that people have in mind would.
func home(text string) string {
	if strings.HasPrefix(text, "~/") {
		if path, err := files.Abs(text); err == nil {
			return path
		}
	}
	return text
}

func (x *Expander) table(table map[string]string) map[string]string {
	filled := make(map[string]string, len(table))
	for _, name := range slices.Sorted(maps.Keys(table)) {
		filled[name] = x.text(table[name])
	}
	return filled
}

// text makes one pass, so a value is never read as a reference. $${ is a literal ${.
func (x *Expander) text(text string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "${")
		reference, after, closed := strings.Cut(rest, "}")
		switch {
		case !closed:
			return out.String() + text
		case strings.HasSuffix(before, "$"):
			out.WriteString(before + "{" + reference + "}")
		default:
			value, err := x.resolve(reference)
			x.err = cmp.Or(x.err, err)
			out.WriteString(before + value)
		}
		text = after
	}
}

func (x *Expander) resolve(reference string) (string, error) {
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	if kind, secret, _ := strings.Cut(name, ":"); kind == "secret" || kind == "input" {
		value, err := x.Secret(secret)
		if hasFallback && errors.Is(err, secrets.ErrNotSet) {
			return fallback, nil
		}
		return value, err
	}
	value, set := os.LookupEnv(name)
	switch {
	case value == "" && hasFallback:
		return fallback, nil
	case set:
		if isCredential(name, value) {
			x.Found(value)
		}
		return value, nil
	case name == "userHome":
		return os.UserHomeDir()
	case name == "workspaceFolder":
		return os.Getwd()
	case name == "pathSeparator", name == "/":
		return string(filepath.Separator), nil
	}
	return "", fmt.Errorf("the variable %.60s is not set; set it, or give a default, as in ${%.60[1]s:-value}", name)
}

// Target returns an entry's command line or URL, without the credentials written in it.
func Target(s clientconfig.Server) string {
	target := s.URL
	if s.Transport == clientconfig.Stdio {
		target = strings.Join(append([]string{s.Command}, s.Args...), " ")
	}
	for _, value := range Credentials(s) {
		if len(value) > 3 {
			target = strings.ReplaceAll(target, value, secrets.Redacted)
		}
	}
	return target
}
