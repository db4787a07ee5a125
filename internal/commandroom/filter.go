package commandroom

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"rea/internal/tool"
)

const (
	maxQueryBytes = 1024
	maxQueryWords = 64
)

// Filter selects records. The zero value selects all.
type Filter struct {
	Query string `json:"query" doc:"Words that must all be in the title, label, URL or action. Each matches the start of a word, in any case. There are no operators. Blank matches everything." example:"invoice"`
	From  string `json:"dateFrom,omitzero" doc:"The first day, as YYYY-MM-DD in local time, or an RFC 3339 time."`
	To    string `json:"dateTo,omitzero" doc:"The last day, which is included, or an RFC 3339 time."`
	App   string `json:"app,omitzero" doc:"A site's host, such as github.com, or one word of it, such as github. Its subdomains and ports are included."`
}

// condition is a WHERE clause on the table of activities.
type condition struct {
	terms []string
	args  []any
}

func (c condition) and(term string, args ...any) condition {
	return condition{append(slices.Clip(c.terms), term), append(slices.Clip(c.args), args...)}
}

func (c condition) String() string { return strings.Join(append([]string{"1"}, c.terms...), " AND ") }

func (f Filter) condition() (c condition, err error) {
	from, _, err := parseDate("dateFrom", f.From)
	if err != nil {
		return c, err
	}
	_, to, err := parseDate("dateTo", f.To)
	if err != nil {
		return c, err
	}
	hasFrom, hasTo := strings.TrimSpace(f.From) != "", strings.TrimSpace(f.To) != ""
	if hasFrom && hasTo && from.After(to) {
		return c, tool.BadArgument("dateFrom", "Give the earlier date first.", "the period begins (%s) after it ends (%s)", f.From, f.To)
	}
	if hasFrom {
		c = c.and("time >= ?", from.UnixMilli())
	}
	if hasTo {
		c = c.and("time <= ?", to.UnixMilli())
	}
	if strings.TrimSpace(f.App) != "" {
		c = c.onApp(f.App)
	}
	return c.holding(f.Query)
}

// parseDate returns the first and last moments of a day, or one moment twice.
func parseDate(name, text string) (first, last time.Time, err error) {
	if text = strings.TrimSpace(text); text == "" {
		return first, last, nil
	}
	if first, err = time.ParseInLocation("2006-1-2", text, time.Local); err == nil {
		return first, first.AddDate(0, 0, 1).Add(-time.Millisecond), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if first, err = time.ParseInLocation(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1), time.Local); err == nil {
			return first, first, nil
		}
	}
	return first, last, tool.BadArgument(name, "Write a day as 2026-03-31, or a time as 2026-03-31T14:00:00Z.", "%.60q is not a date", text)
}

// onApp takes a host, one word of it, or a URL on it.
func (c condition) onApp(app string) condition {
	app = strings.ToLower(strings.TrimSpace(app))
	if _, rest, ok := strings.Cut(app, "://"); ok {
		app = rest
	}
	if app = cutAny(app, "/?#"); !strings.ContainsAny(app, ".:") { // people say Notion for www.notion.so
		return c.and("instr('.' || replace(app, ':', '.:') || '.', ?) > 0", "."+app+".")
	}
	// The host's end is marked with a colon, whether a port follows or not.
	return c.and("instr('.' || app || ':', ?) > 0", "."+app+":")
}

// holding quotes each word, so that the index sees no operator.
func (c condition) holding(query string) (condition, error) {
	words := strings.FieldsFunc(strings.ToValidUTF8(query, "\uFFFD"), func(r rune) bool { return unicode.IsSpace(r) || r == 0 })
	if len(query) > maxQueryBytes || len(words) > maxQueryWords {
		return c, tool.BadArgument("query", "Search for a few words.", "a query has at most %d words and %d bytes", maxQueryWords, maxQueryBytes)
	}
	var phrases []string
	for _, word := range words {
		if !strings.ContainsFunc(word, inWord) || strings.ContainsFunc(word, unspaced) {
			// The index holds no punctuation, and cannot tell where such words begin.
			c = c.and("instr(lower(label || ' ' || title || ' ' || url), lower(?)) > 0", word)
			continue
		}
		phrase := `"` + strings.ReplaceAll(word, `"`, `""`) + `"`
		if last, _ := utf8.DecodeLastRuneInString(word); inWord(last) {
			phrase += "*"
		}
		phrases = append(phrases, phrase)
	}
	if phrases != nil {
		c = c.and("id IN (SELECT rowid FROM activity_text WHERE activity_text MATCH ?)", strings.Join(phrases, " "))
	}
	return c, nil
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// unspaced reports whether r is of a script that puts no spaces between words.
func unspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}
