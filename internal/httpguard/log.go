package httpguard

import (
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"strings"
	"sync"
)

const (
	redacted = "[REDACTED]"
	// minSecret keeps a toy token, such as "mcp", from mangling ordinary text.
	minSecret = 8
)

// ParseLevel reads the name of a log level.
func ParseLevel(name string) (slog.Level, error) {
	switch strings.ToLower(name) {
	case "trace", "debug":
		return slog.LevelDebug, nil
	case "info":
		return slog.LevelInfo, nil
	case "warn", "warning":
		return slog.LevelWarn, nil
	case "error", "fatal":
		return slog.LevelError, nil
	case "silent":
		return slog.LevelError + 1, nil
	}
	return 0, fmt.Errorf("%q is not one of debug, info, warn, error and silent", name)
}

// NewLog returns a log of JSON lines, each with the service's name, an uppercase
// level and an ISO time. The secrets given never appear in it, nor does a value
// that is labelled as a credential.
func NewLog(w io.Writer, service string, level slog.Level, secrets ...string) *slog.Logger {
	replace := func(_ []string, a slog.Attr) slog.Attr {
		switch {
		case a.Key == slog.TimeKey && a.Value.Kind() == slog.KindTime:
			return slog.String(a.Key, a.Value.Time().UTC().Format("2006-01-02T15:04:05.000Z"))
		case a.Key == slog.LevelKey:
			return a
		case a.Value.Kind() == slog.KindString, a.Value.Kind() == slog.KindAny:
			if credentialName().MatchString(a.Key) {
				return slog.String(a.Key, redacted)
			}
			return slog.String(a.Key, redact(a.Value.String(), secrets))
		}
		return a
	}
	return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level, ReplaceAttr: replace})).With("service", service)
}

const credentialWords = `authorization|cookie|token|secret|password|api[-_ ]?key`

var (
	credentialName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:` + credentialWords + `)$`)
	})
	// A header's value runs to the end of the line; any other to the next gap.
	credentialValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)((?:authorization|cookie): *).+|((?:` + credentialWords +
			`)["']? *[:=] *|bearer +)(?:"(?:[^"\\]|\\.)*"|'[^']*'|(?:(?:bearer|basic) +)?[^\s,;&]+)`)
	})
)

func redact(text string, secrets []string) string {
	for _, secret := range secrets {
		if len(secret) >= minSecret {
			text = strings.ReplaceAll(text, secret, redacted)
		}
	}
	return credentialValue().ReplaceAllString(text, "${1}${2}"+redacted)
}
