// Package markup reads from an HTML page its scripts and its controls.
package markup

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
)

const maxLabel = 120

// Page is what a page holds. Offsets are in bytes.
type Page struct {
	Scripts  []Script
	Controls []Control
	// Code is the page with all but its inline scripts blanked out, so that
	// offsets stay those of the page. It is empty if there are none.
	Code string
}

// Script is a script element that names a file.
type Script struct {
	Source string
	Module bool
	Offset int32
}

// Control is an element that code may attach a handler to.
type Control struct {
	ID, Label string
	Classes   []string
	// Event and Handler are the element's own: onclick="save()" gives click and save.
	Event, Handler string
	Offset         int32
}

// Parse reads a page. Like a browser, it takes anything.
func Parse(source string) *Page {
	p := &Page{}
	z := html.NewTokenizer(strings.NewReader(source))
	var code []byte
	inline, open, openTag := false, -1, ""
	for offset := 0; ; {
		kind := z.Next()
		start := offset
		offset += len(z.Raw())
		switch kind {
		case html.ErrorToken:
			p.Code = string(code)
			return p
		case html.TextToken:
			if inline {
				code = append(append(code, bytes.Repeat([]byte{' '}, max(0, start-len(code)))...), source[start:offset]...)
				code = append(code, "\n;"...) // over the end tag
			} else if open >= 0 && len(p.Controls[open].Label) < maxLabel {
				p.Controls[open].Label = strings.Join(strings.Fields(p.Controls[open].Label+" "+string(z.Text())), " ")
			}
		case html.EndTagToken:
			if name, _ := z.TagName(); string(name) == openTag {
				open = -1
			}
			inline = false
		case html.StartTagToken, html.SelfClosingTagToken:
			t := z.Token()
			if t.Data == "script" {
				inline = p.script(t, int32(start))
			} else if c, ok := control(t, int32(start)); ok {
				p.Controls, open = append(p.Controls, c), -1
				if c.Label == "" && t.Data != "input" && t.Data != "img" && t.Data != "style" && t.Data != "link" && t.Data != "iframe" && t.Data != "body" {
					open, openTag = len(p.Controls)-1, t.Data
				}
			}
		}
	}
}

func attribute(t html.Token, name string) string {
	for _, a := range t.Attr {
		if a.Key == name {
			return strings.TrimSpace(a.Val)
		}
	}
	return ""
}

// script reports whether the element's content is JavaScript.
func (p *Page) script(t html.Token, offset int32) bool {
	kind := strings.ToLower(attribute(t, "type"))
	if kind != "" && kind != "module" && !strings.Contains(kind, "javascript") && !strings.Contains(kind, "ecmascript") {
		return false
	}
	if source := attribute(t, "src"); source != "" {
		p.Scripts = append(p.Scripts, Script{source, kind == "module", offset})
		return false
	}
	return true
}

func control(t html.Token, offset int32) (Control, bool) {
	c := Control{ID: attribute(t, "id"), Offset: offset, Label: attribute(t, "aria-label")}
	for _, a := range t.Attr {
		if event, ok := strings.CutPrefix(a.Key, "on"); ok && c.Handler == "" {
			name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(a.Val), "return "), "(")
			c.Event, c.Handler = event, strings.TrimSpace(name)
		}
	}
	clickable := t.Data == "button" || t.Data == "a" || t.Data == "input"
	if clickable {
		c.Classes = strings.Fields(attribute(t, "class"))
	}
	for _, name := range [...]string{"value", "placeholder", "alt"} {
		if c.Label == "" && t.Data != "button" {
			c.Label = attribute(t, name)
		}
	}
	return c, c.ID != "" || c.Handler != "" || len(c.Classes) > 0
}
