package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rea/internal/capture/browser"
)

func viewOf[T any](items []T, line func(T) string) view {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(line(item))
	}
	return &lines
}

func textView(texts ...browser.Text) view {
	return viewOf(texts, func(text browser.Text) string { return string(text) })
}

func outlineView(o *browser.Outline) view {
	if o == nil {
		return nil
	}
	return new(strings.Split(strings.TrimSuffix(string(o.Outline), "\n"), "\n"))
}

func entryLine(e browser.Entry) string {
	if e.Value != nil {
		return fmt.Sprintf("%s = %s", e.Name, *e.Value)
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s", e.Name, e.SHA256))
}

func storageView(s *browser.Storage) view {
	if s == nil {
		return nil
	}
	return new(slices.Concat(
		*viewOf(s.Local, func(e browser.Entry) string { return "local " + entryLine(e) }),
		*viewOf(s.Session, func(e browser.Entry) string { return "session " + entryLine(e) }),
		*viewOf(s.Cookies, func(c browser.Cookie) string {
			return fmt.Sprintf("cookie %s path=%s http_only=%t secure=%t same_site=%s", c.Name, c.Path, c.HTTPOnly, c.Secure, c.SameSite)
		}),
		*viewOf(s.Databases, func(name browser.Text) string { return "indexeddb " + string(name) }),
		*viewOf(s.Caches, func(name browser.Text) string { return "cache " + string(name) }),
	))
}

// EventLine words an event, with all of it that a comparison counts.
func EventLine(e browser.Event) string {
	words := []string{e.Type, string(e.Method), string(e.URL), string(e.Text), string(e.RequestBody)}
	if e.Family == browser.Network {
		outcome := string(e.Error)
		if e.Status != 0 {
			outcome = strings.TrimSpace(fmt.Sprintf("%d %s %s", e.Status, e.MIMEType, e.Error))
		}
		words = append(words, "→", cmp.Or(outcome, "no response"), string(e.ResponseBody))
	}
	for _, header := range slices.Concat(e.RequestHeaders, e.ResponseHeaders) {
		if header.Name != "date" {
			words = append(words, "["+entryLine(header)+"]")
		}
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// eventView lists a step's events of one family. The two directions of a WebSocket race each other, so each is listed apart.
func eventView(events []browser.Event, step, family string) view {
	events = slices.DeleteFunc(slices.Clone(events), func(e browser.Event) bool { return e.StepID != step || e.Family != family })
	if family == browser.WebSockets {
		slices.SortStableFunc(events, func(a, b browser.Event) int { return cmp.Or(cmp.Compare(a.URL, b.URL), cmp.Compare(a.Type, b.Type)) })
	}
	return viewOf(events, EventLine)
}

// StorageLines words what is stored, an item to a line.
func StorageLines(s *browser.Storage) []string { return *storageView(s) }
