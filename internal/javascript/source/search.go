package source

import (
	"context"
	"path"
	"regexp"
	"strings"

	"rea/internal/javascript/sourcemap"
	"rea/internal/javascript/syntax"
)

const (
	// MaxHits is where a search stops counting.
	MaxHits = 100_000
	// around is how much of a long line is shown on each side of a hit, in bytes.
	around = 60
)

// Hit is one match of a search.
type Hit struct {
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	// SourceMap is set for a hit in an original source, and names the map that holds it.
	SourceMap string `json:"source_map,omitempty"`
	Text      string `json:"text"`
}

// Search is what to look for.
type Search struct {
	Pattern       string
	Regexp        bool
	CaseSensitive bool
	// Under keeps the files whose path holds this text.
	Under string
	// Originals looks in the sources inside source maps, not in the shipped files.
	Originals bool
}

// finder returns a function that lists up to n matches in a text.
func (s Search) finder() (func(text string, n int) [][]int, error) {
	isASCII := !strings.ContainsFunc(s.Pattern, func(r rune) bool { return r >= 0x80 })
	if !s.Regexp && (s.CaseSensitive || isASCII) {
		return s.findLiteral, nil
	}
	pattern := s.Pattern
	if !s.Regexp {
		pattern = regexp.QuoteMeta(pattern)
	}
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, err
	}
	if pattern = "(?m)" + pattern; !s.CaseSensitive {
		pattern = "(?i)" + pattern
	}
	re, err := regexp.Compile(pattern)
	return re.FindAllStringIndex, err
}

func (s Search) findLiteral(text string, n int) (found [][]int) {
	want := s.Pattern
	if !s.CaseSensitive {
		text, want = lowerASCII(text), lowerASCII(want)
	}
	for at := 0; len(found) < n && want != ""; at += len(want) {
		i := strings.Index(text[at:], want)
		if i < 0 {
			break
		}
		at += i
		found = append(found, []int{at, at + len(want)})
	}
	return found
}

// lowerASCII keeps every offset, which strings.ToLower does not.
func lowerASCII(text string) string {
	b := []byte(text)
	for i, c := range b {
		if c-'A' < 26 {
			b[i] = c | 0x20
		}
	}
	return string(b)
}

// Search looks through scripts, pages and JSON. An error in the pattern is a *syntax.Error of package regexp.
func (t *Tree) Search(ctx context.Context, s Search) (hits []Hit, problems []Problem, err error) {
	find, err := s.finder()
	if err != nil {
		return nil, nil, err
	}
	scan := func(name, inMap, text string) {
		var lines *syntax.Lines
		for _, m := range find(text, MaxHits-len(hits)) {
			if lines == nil {
				lines = syntax.NewLines(text)
			}
			line, column := lines.Position(int32(m[0]))
			hits = append(hits, Hit{name, line, column, inMap, excerpt(text, m[0], m[1])})
		}
	}
	if s.Originals {
		seen := map[[2]string]bool{}
		problems, err = t.EachMap(ctx, func(name string, m *sourcemap.Map) error {
			for _, original := range m.Sources {
				if key := [2]string{original.Path(), TextDigest(original.Content)}; strings.Contains(key[0], s.Under) && !seen[key] {
					seen[key] = true
					scan(key[0], name, original.Content)
				}
			}
			return nil
		})
		return hits, problems, err
	}
	for _, f := range t.Files {
		if !strings.Contains(f.Path, s.Under) || !t.IsScript(f.Path) && !IsPage(f.Path) && path.Ext(f.Path) != ".json" {
			continue
		}
		if ctx.Err() != nil || len(hits) >= MaxHits {
			break
		}
		if text, _, err := t.Read(f.Path); err != nil {
			problems = append(problems, Unreadable(f.Path, err))
		} else {
			scan(f.Path, "", text)
		}
	}
	return hits, problems, ctx.Err()
}

func excerpt(text string, start, end int) string {
	from, to := runeStart(text, max(0, start-around)), runeStart(text, min(len(text), min(end, start+2*around)+around))
	from += strings.LastIndexAny(text[from:start], "\r\n") + 1
	if i := strings.IndexAny(text[start:max(start, to)], "\r\n"); i >= 0 {
		to = start + i
	}
	return strings.Clone(strings.TrimSpace(text[from:max(from, to)]))
}
