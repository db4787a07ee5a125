package model

import (
	"strings"

	"rea/internal/tool"
)

const (
	redacted = "[REDACTED]"
	// A shorter key is a placeholder, such as "ollama", and to look for it would mangle honest text.
	minKey = 8
	// In a server's complaint, which may well quote the key, less care is needed.
	minKeyInErrors = 4
	maxQuoted      = 400
)

// Redact takes the key out of text.
func (c *Client) Redact(text string) string {
	if len(c.settings.Key) < minKey {
		return text
	}
	return c.withoutKey(text)
}

func (c *Client) withoutKey(text string) string {
	key := c.settings.Key
	inJSON := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(key)
	for _, form := range [...]string{key, inJSON, strings.ReplaceAll(inJSON, "/", `\/`)} {
		text = strings.ReplaceAll(text, form, redacted)
	}
	return text
}

// quote makes a server's words fit for a message of ours.
func (c *Client) quote(text string) string {
	if len(c.settings.Key) >= minKeyInErrors {
		text = c.withoutKey(text)
	}
	return tool.Shorten(strings.Join(strings.Fields(text), " "), maxQuoted)
}

// discreet passes fragments on, but holds back an end that may be the beginning of the key.
type discreet struct {
	client *Client
	to     func(string)
	held   string
}

func (c *Client) discreet(to func(string)) *discreet { return &discreet{client: c, to: to} }

func (d *discreet) write(fragment string) {
	if d.to == nil {
		return
	}
	text, key := d.client.Redact(d.held+fragment), d.client.settings.Key
	end := len(text)
	if len(key) >= minKey {
		for end = max(0, len(text)-len(key)); !strings.HasPrefix(key, text[end:]); {
			end++
		}
	}
	if d.held = text[end:]; end > 0 {
		d.to(text[:end])
	}
}

func (d *discreet) flush() {
	if d.held != "" {
		d.to(d.held)
	}
}
