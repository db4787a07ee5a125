package model

import (
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"rea/internal/tool"
)

// MinContext is the smallest context, in tokens, that can be asked for.
const MinContext = 2048

// Settings say which model to use.
type Settings struct {
	// URL is the server's, with or without /v1. When it is empty, Defaults are tried.
	URL string
	// Model is its name. When it is empty, the server's list decides.
	Model string
	// Key is sent to URL as a bearer token, and nowhere else.
	Key string
	// Context is the model's limit in tokens. When it is 0, the server is asked.
	Context int
	// Defaults are the servers to look for, in order.
	Defaults []string
	// Silence is how long a server may send nothing. The default is five
	// minutes, since a local one may first have to load its model.
	Silence time.Duration
}

// FromEnvironment reads REA_MODEL_URL, REA_MODEL, REA_MODEL_KEY and
// REA_MODEL_CONTEXT. The defaults are a local Ollama and a local llama-server.
func FromEnvironment() (Settings, error) {
	get := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	s := Settings{URL: get("REA_MODEL_URL"), Model: get("REA_MODEL"), Key: get("REA_MODEL_KEY"),
		Defaults: []string{"http://127.0.0.1:11434", "http://127.0.0.1:8080"}}
	if text := get("REA_MODEL_CONTEXT"); text != "" {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n < MinContext {
			return s, tool.Errorf(tool.ConfigurationInvalid, "Set it to the model's context in tokens, such as 8192, or unset it.",
				"REA_MODEL_CONTEXT must be a number of at least %d, not %.40q", MinContext, text)
		}
		s.Context = int(n)
	}
	return s, nil
}

// roots returns the URLs that /chat/completions may be below, the likelier first.
func roots(address string) ([]*url.URL, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	given, err := url.Parse(address)
	if err != nil || given.Hostname() == "" || given.Scheme != "http" && given.Scheme != "https" {
		// The text is not shown, since it may hold a password.
		return nil, tool.Errorf(tool.ConfigurationInvalid, "Write it as in http://127.0.0.1:11434/v1.", "the model's address (REA_MODEL_URL) is not an http or https URL")
	}
	at := func(path string) *url.URL {
		u := *given
		u.Path, u.RawPath, u.Fragment = path, "", ""
		return &u
	}
	path, whole := strings.CutSuffix(strings.TrimRight(given.Path, "/"), "/chat/completions")
	switch above, versioned := strings.CutSuffix(path, "/v1"); {
	case whole:
		return []*url.URL{at(path)}, nil
	case versioned:
		return []*url.URL{at(path), at(above)}, nil
	case path == "":
		return []*url.URL{at("/v1"), at("")}, nil
	}
	return []*url.URL{at(path), at(path + "/v1")}, nil
}

// shown leaves out the parts of a URL that may be credentials.
func shown(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
