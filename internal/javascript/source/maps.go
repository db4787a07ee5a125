package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"strings"

	"rea/internal/javascript/graph"
	"rea/internal/javascript/sourcemap"
	"rea/internal/javascript/syntax"
)

// MapComment finds the sourceMappingURL at the end of a script that is not parsed.
func MapComment(text string) string {
	i := strings.LastIndex(text, "sourceMappingURL=")
	if i < 0 {
		return ""
	}
	before := strings.TrimRight(text[:i], " \t")
	if len(before) < 3 || !strings.Contains("//# //@ /*# /*@ ", before[len(before)-3:]+" ") {
		return ""
	}
	url := text[i+len("sourceMappingURL="):]
	if end := strings.IndexAny(url, " \t\r\n"); end >= 0 {
		url = url[:end]
	}
	if strings.ContainsAny(url, "\"'`") { // it stands in a string
		return ""
	}
	return strings.TrimSuffix(url, "*/")
}

// MapOf finds the source map of a script: the one that it refers to, or else
// the one beside it. It returns the map's path, which is "" if there is none,
// and the map itself if it is inline.
func (t *Tree) MapOf(script, reference string) (name string, inline []byte, problem *Problem) {
	if reference != "" {
		found, err := sourcemap.Locate(script, reference)
		switch _, there := t.Find(found.Path); {
		case err != nil:
			problem = &Problem{Path: script, Reason: "source-map", Detail: fmt.Sprintf("source map %s: %v", graph.Shorten(reference, 120), err)}
		case found.Path == "":
			return script + InlineSuffix, found.Inline, nil
		case there:
			return found.Path, nil, nil
		}
	}
	if _, there := t.Find(script + ".map"); there {
		return script + ".map", nil, problem
	}
	return "", nil, problem
}

// InlineSuffix, after a script's path, names the map inside it.
const InlineSuffix = "#inline.map"

// IsMap reports whether a file's name marks it as the source map of a script.
func IsMap(name string) bool {
	stem, ok := strings.CutSuffix(name, ".map")
	return ok && (syntax.IsScript(stem) || path.Ext(stem) == "")
}

// ReadMap reads a map by the name that MapOf gives.
func (t *Tree) ReadMap(name string) (*sourcemap.Map, error) {
	script, inline := strings.CutSuffix(name, InlineSuffix)
	text, _, err := t.Read(script)
	if err != nil {
		return nil, err
	}
	if !inline {
		return sourcemap.Parse([]byte(text))
	}
	reference, err := sourcemap.Locate(script, MapComment(text))
	if err != nil {
		return nil, err
	}
	return sourcemap.Parse(reference.Inline)
}

// EachMap calls visit for every source map, inline or in a file, and returns
// the problems with those that cannot be read.
func (t *Tree) EachMap(ctx context.Context, visit func(name string, m *sourcemap.Map) error) ([]Problem, error) {
	var problems []Problem
	seen := map[string]bool{"": true}
	for _, f := range t.Files {
		name := ""
		if strings.HasSuffix(f.Path, ".map") && (IsMap(f.Path) || strings.HasSuffix(f.Path, ".css.map")) {
			name = f.Path
		} else if t.IsScript(f.Path) {
			text, _, err := t.Read(f.Path)
			if err != nil {
				problems = append(problems, Unreadable(f.Path, err))
				continue
			}
			var problem *Problem
			if name, _, problem = t.MapOf(f.Path, MapComment(text)); problem != nil {
				problems = append(problems, *problem)
			}
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if seen[name] {
			continue
		}
		seen[name] = true
		if m, err := t.ReadMap(name); err != nil {
			problems = append(problems, BadMap(name, err))
		} else if err := visit(name, m); err != nil {
			return nil, err
		}
	}
	return problems, nil
}

// BadMap words the failure to read a source map.
func BadMap(name string, err error) Problem {
	return Problem{Path: name, Reason: "source-map", Detail: graph.Shorten(err.Error(), 240)}
}

// IsScript reports whether a file of the tree is code.
func (t *Tree) IsScript(name string) bool { return name == t.Script || syntax.IsScript(name) }

// TextDigest is the SHA-256 of a text, whatever its line ends.
func TextDigest(text string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")))
	return hex.EncodeToString(sum[:])
}
