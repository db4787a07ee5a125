// Package sourcemap reads source maps as leniently as browsers do.
package sourcemap

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxSectionDepth = 8

// Source is an original file.
type Source struct {
	// Name is as the map gives it, after its sourceRoot.
	Name       string
	Content    string
	HasContent bool
}

// Map is a source map. An index map is flattened.
type Map struct {
	Sources  []Source
	sections []section
}

type section struct {
	line, column int
	mappings     string
	first, count int // its sources
}

// text is a string that tolerates a value of any other type.
type text struct {
	value string
	ok    bool
}

func (t *text) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '"' {
		return dec.SkipValue()
	}
	token, err := dec.ReadToken()
	if err == nil {
		t.value, t.ok = token.String(), true
	}
	return err
}

// list tolerates a value that is not an array.
type list[T any] []T

func (l *list[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '[' {
		return dec.SkipValue()
	}
	return json.UnmarshalDecode(dec, (*[]T)(l))
}

type document struct {
	SourceRoot text       `json:"sourceRoot"`
	Sources    list[text] `json:"sources"`
	Contents   list[text] `json:"sourcesContent"`
	Mappings   text       `json:"mappings"`
	Sections   list[struct {
		Offset struct {
			Line   float64 `json:"line"`
			Column float64 `json:"column"`
		} `json:"offset"`
		Map *document `json:"map"`
	}] `json:"sections"`
}

// Parse reads a map. It takes a byte order mark, the )]}' guard, any version,
// and fields that are missing, null, repeated or of the wrong type.
func Parse(data []byte) (*Map, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if bytes.HasPrefix(data, []byte(")]}")) {
		if i := bytes.IndexAny(data, "\n{"); i >= 0 {
			data = data[i:]
		}
	}
	var doc document
	if err := json.Unmarshal(data, &doc, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, fmt.Errorf("it is not a source map: %w", err)
	}
	if doc.Sources == nil && doc.Sections == nil && !doc.Mappings.ok {
		return nil, errors.New("it is not a source map: it has no sources, mappings or sections")
	}
	m := &Map{}
	m.add(&doc, 0, 0, 0)
	return m, nil
}

func (m *Map) add(doc *document, line, column, depth int) {
	m.sections = append(m.sections, section{line, column, doc.Mappings.value, len(m.Sources), len(doc.Sources)})
	root := doc.SourceRoot.value
	if root != "" && !strings.HasSuffix(root, "/") {
		root += "/"
	}
	for i, name := range doc.Sources {
		s := Source{Name: name.value}
		if !strings.Contains(s.Name, "://") && len(root) < 1024 {
			s.Name = root + s.Name
		}
		if i < len(doc.Contents) {
			s.Content, s.HasContent = doc.Contents[i].value, doc.Contents[i].ok
		}
		m.Sources = append(m.Sources, s)
	}
	for _, s := range doc.Sections {
		if s.Map != nil && depth < maxSectionDepth {
			m.add(s.Map, line+int(s.Offset.Line), int(s.Offset.Column), depth+1)
		}
	}
}

// Path makes of a source's name a relative path that cannot leave a folder:
// no scheme, drive, query or dot segment remains.
func (s Source) Path() string {
	name := strings.ReplaceAll(strings.ToValidUTF8(s.Name, "_"), `\`, "/")
	if scheme, rest, ok := strings.Cut(name, "://"); ok {
		// webpack://namespace/./src/a.js names a file of the project.
		if _, inner, ok := strings.Cut(rest, "/"); ok && strings.HasPrefix(scheme, "webpack") && strings.HasPrefix(inner, ".") {
			rest = inner
		}
		name = rest
	}
	name, _, _ = strings.Cut(name, "?")
	name = strings.TrimPrefix(name, "/")
	if len(name) > 2 && name[1] == ':' && name[2] == '/' {
		name = name[2:]
	}
	if name = path.Clean("/" + name)[1:]; name == "" {
		return "unnamed"
	}
	return name
}

// Reference is where a script says that its map is.
type Reference struct {
	// Inline is the map itself, for a data: URL.
	Inline []byte
	// Path is a file of the application.
	Path string
}

// ErrOutside reports a reference that is never followed.
var ErrOutside = errors.New("it lies outside the application, and is not followed")

// Locate interprets the sourceMappingURL of a script at a slash-separated path.
func Locate(script, reference string) (Reference, error) {
	if len(reference) > 5 && strings.EqualFold(reference[:5], "data:") {
		data, err := decodeData(reference)
		return Reference{Inline: data}, err
	}
	name := strings.ReplaceAll(reference, `\`, "/")
	if i := strings.IndexAny(name, "?#"); i >= 0 {
		name = name[:i]
	}
	if first, _, _ := strings.Cut(name, "/"); strings.Contains(first, ":") || strings.HasPrefix(name, "//") {
		return Reference{}, ErrOutside
	}
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	if rooted, ok := strings.CutPrefix(name, "/"); ok {
		name = path.Clean(rooted)
	} else {
		name = path.Join(path.Dir(script), name)
	}
	if name == ".." || strings.HasPrefix(name, "../") {
		return Reference{}, ErrOutside
	}
	return Reference{Path: name}, nil
}

func decodeData(reference string) ([]byte, error) {
	header, body, _ := strings.Cut(reference, ",")
	if plain, err := url.PathUnescape(body); err == nil {
		body = plain
	}
	if !strings.HasSuffix(strings.ToLower(header), ";base64") {
		return []byte(body), nil
	}
	body = strings.NewReplacer("-", "+", "_", "/", "=", "", " ", "").Replace(body)
	data, err := base64.RawStdEncoding.DecodeString(body)
	if err != nil {
		return nil, fmt.Errorf("its data: URL is not base64: %w", err)
	}
	return data, nil
}
