package view

import (
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/tool"
)

// Omission is a list or a text that a summary cut short.
type Omission struct {
	Path  string `json:"path"`
	Shown int    `json:"shown"`
	Total int    `json:"total"`
	Unit  string `json:"unit" enum:"items,bytes,members"`
}

const (
	maxOmissions = 40
	maxMembers   = 64
	maxDepth     = 8
)

// Summarize keeps the shape of a result, and cuts its lists and texts to their
// starts until it is small. Omitted says what was cut.
func Summarize(result jsontext.Value) *Payload {
	c := cutter{items: 10, bytes: 8000, depth: maxDepth}
	summary := c.cut(result, "", 0)
	for len(summary) > payloadBytes-4096 {
		c = cutter{items: c.items / 2, bytes: c.bytes / 2, depth: c.depth - 1}
		summary = c.cut(result, "", 0)
	}
	payload := &Payload{Summary: summary, Omitted: c.omitted, Coverage: Covering(0, 1, 1)}
	if c.omitted != nil {
		payload.Coverage.Status = "partial"
	}
	return payload
}

type cutter struct {
	items, bytes, depth int
	omitted             []Omission
}

func (c *cutter) omit(path string, shown, total int, unit string) {
	if shown < total && len(c.omitted) < maxOmissions {
		c.omitted = append(c.omitted, Omission{tool.Shorten(path, 60), shown, total, unit})
	}
}

func (c *cutter) cut(value jsontext.Value, path string, depth int) jsontext.Value {
	switch value.Kind() {
	case '"':
		whole, _ := jsontext.AppendUnquote(nil, value) // a sealed result is valid
		short := tool.Shorten(string(whole), c.bytes)
		c.omit(path, len(short), len(whole), "bytes")
		value, _ = jsontext.AppendQuote(nil, short)
	case '[':
		all := tool.Elements(value)
		shown := all[:min(len(all), c.room(c.items, depth))]
		c.omit(path, len(shown), len(all), "items")
		for i := range shown {
			shown[i] = c.cut(shown[i], path+"[]", depth+1)
		}
		value = tool.Array(shown)
	case '{':
		all := tool.Members(value)
		shown := all[:min(len(all), c.room(maxMembers, depth))]
		c.omit(path, len(shown), len(all), "members")
		if path != "" {
			path += "."
		}
		for i := range shown {
			shown[i].Value = c.cut(shown[i].Value, path+shown[i].Name, depth+1)
		}
		value = shown.Value()
	}
	return value
}

func (c *cutter) room(most, depth int) int {
	if depth >= c.depth {
		return 0
	}
	return most
}
