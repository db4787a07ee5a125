package config

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"rea/internal/tool"
)

// maxDepth bounds nesting, which the parser follows by recursion.
const maxDepth = 200

type jsonSyntax struct{}

// scan returns the offsets of the first byte outside comments and space, and of
// the first bracket that is nested too deep. Each is -1 if there is none.
func scan(text []byte) (first, tooDeep int) {
	first, depth := -1, 0
	for i := 0; i < len(text); i++ {
		if n := commentLength(text[i:]); n > 0 {
			if first < 0 && text[i+1] == '*' && !bytes.HasSuffix(text[i+2:i+n], []byte("*/")) {
				first = i // a comment that is never closed is a fault, not an empty file
			}
			i += n - 1
			continue
		}
		if first < 0 && !strings.ContainsRune(" \t\r\n", rune(text[i])) {
			first = i
		}
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			if depth++; depth > maxDepth {
				return first, i
			}
		case '}', ']':
			depth--
		}
	}
	return first, -1
}

// commentLength measures the comment that text starts with, without the end of its line.
func commentLength(text []byte) int {
	if bytes.HasPrefix(text, []byte("//")) {
		if end := bytes.IndexAny(text, "\r\n"); end >= 0 {
			return end
		}
		return len(text)
	}
	if rest, ok := bytes.CutPrefix(text, []byte("/*")); ok {
		if end := bytes.Index(rest, []byte("*/")); end >= 0 {
			return end + 4
		}
		return len(text)
	}
	return 0
}

// tree parses a copy of text, ended by a newline so that a last comment is closed.
func tree(text []byte) (hujson.Value, error) { return hujson.Parse(append(withLineFeeds(text), '\n')) }

func (jsonSyntax) parse(text []byte) (jsontext.Value, *Error) {
	first, tooDeep := scan(text)
	switch {
	case !utf8.Valid(text):
		valid := bytes.IndexRune(text, utf8.RuneError)
		return nil, &Error{Line: lineAt(text, valid), Cause: "this is not UTF-8; save the file as UTF-8"}
	case first < 0:
		return jsontext.Value("{}"), nil
	case tooDeep >= 0:
		return nil, &Error{Line: lineAt(text, tooDeep), Cause: fmt.Sprintf("it is nested more than %d deep", maxDepth)}
	case text[first] != '{':
		return nil, &Error{Line: lineAt(text, first), Cause: "it must be one JSON object, starting with {"}
	}
	root, err := tree(text)
	if err != nil {
		fault := &Error{Cause: tool.Shorten(errors.Unwrap(err).Error(), 60)}
		if strings.HasPrefix(fault.Cause, "invalid literal") { // which would quote a value, perhaps a secret
			fault.Cause = `a value is not valid JSON; quote text with ", and write \ as \\`
		}
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &fault.Line) // else there is no line
		return nil, fault
	}
	root.Minimize()
	value := jsontext.Value(root.Pack())
	// Half a surrogate pair, which JavaScript writes when it cuts a string, becomes U+FFFD.
	if err := value.Format(lenient(), jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, &Error{Cause: err.Error()}
	}
	return value, nil
}

// descend follows path as far as objects lead. It returns the last object, the
// index in it of the next name or -1, and the path from that name on.
func descend(root *hujson.Value, path []string) (object *hujson.Value, index int, rest []string) {
	for object = root; ; path = path[1:] {
		members := object.Value.(*hujson.Object).Members
		index = -1
		for i, member := range members {
			if member.Name.Value.(hujson.Literal).String() == path[0] {
				index = i
			}
		}
		if index < 0 || len(path) == 1 || members[index].Value.Value.Kind() != '{' {
			return object, index, path
		}
		object = &members[index].Value
	}
}

func membersOf(object *hujson.Value) []hujson.ObjectMember {
	return object.Value.(*hujson.Object).Members
}

func (jsonSyntax) offset(text []byte, path []string) int {
	root, err := tree(text)
	if err != nil {
		return -1
	}
	object, index, _ := descend(&root, path)
	if index < 0 {
		return -1
	}
	return membersOf(object)[index].Name.StartOffset
}

func (jsonSyntax) opening(text []byte, path []string) int {
	root, err := tree(text)
	if err != nil {
		return -1
	}
	object, index, rest := descend(&root, path)
	if index < 0 || len(rest) > 1 || membersOf(object)[index].Value.Value.Kind() != '[' {
		return -1
	}
	return membersOf(object)[index].Value.StartOffset + 1
}

// indentAt returns the space that starts the line of offset.
func indentAt(text []byte, offset int) string {
	line := text[bytes.LastIndexByte(text[:offset], '\n')+1 : offset]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// layout is how a file is indented.
type layout struct{ unit, newline string }

// render writes value, inside objects named by names, to follow a name on a line with this indent.
func (l layout) render(value jsontext.Value, names []string, indent string) (string, error) {
	for _, name := range slices.Backward(names) {
		value = tool.Object{{Name: name, Value: value}}.Value()
	}
	value = value.Clone()
	err := value.Indent(jsontext.WithIndentPrefix(indent), jsontext.WithIndent(l.unit), lenient())
	return strings.ReplaceAll(string(value), "\n", l.newline), err
}

func (jsonSyntax) set(text []byte, path []string, value jsontext.Value) ([]byte, error) {
	l := layout{"  ", lineEnd(text)}
	if first, _ := scan(text); first < 0 {
		if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
			text = splice(text, len(text), len(text), l.newline)
		}
		text = splice(text, len(text), len(text), "{}"+l.newline)
	}
	root, err := tree(text)
	if err != nil {
		return nil, err
	}
	if top := membersOf(&root); len(top) > 0 && indentAt(text, top[0].Name.StartOffset) != "" {
		l.unit = indentAt(text, top[0].Name.StartOffset)
	}
	object, index, rest := descend(&root, path)
	members := membersOf(object)
	if index >= 0 {
		old := members[index]
		rendered, err := l.render(value, rest[1:], indentAt(text, old.Name.StartOffset))
		return splice(text, old.Value.StartOffset, old.Value.EndOffset, rendered), err
	}

	// The member goes first, so that no other gains a comma, but after a comment on the brace's line.
	outer := indentAt(text, object.StartOffset)
	indent, at, suffix := outer+l.unit, endOfLine(text, object.StartOffset+1), ""
	if len(members) > 0 {
		if suffix = ","; bytes.ContainsRune(members[0].Name.BeforeExtra, '\n') {
			indent = indentAt(text, members[0].Name.StartOffset)
		}
	} else if text[at] != '\r' && text[at] != '\n' {
		suffix = l.newline + outer
	}
	name, _ := jsontext.AppendQuote(nil, rest[0]) // invalid UTF-8 is replaced, and then refused as a different name
	rendered, err := l.render(value, rest[1:], indent)
	return splice(text, at, at, l.newline+indent+string(name)+": "+rendered+suffix), err
}

// endOfLine returns where the line of at ends, if only space and comments lie between. Otherwise it returns at.
func endOfLine(text []byte, at int) int {
	for i := at; i < len(text); {
		switch n := commentLength(text[i:]); {
		case n > 0:
			i += n
		case text[i] == ' ' || text[i] == '\t':
			i++
		case text[i] == '\n' || text[i] == '\r':
			return i
		default:
			return at
		}
	}
	return at
}

func (s jsonSyntax) remove(text []byte, path []string) []byte {
	root, err := tree(text)
	if err != nil {
		return text
	}
	object, index, rest := descend(&root, path)
	if index < 0 || len(rest) > 1 {
		return text
	}
	members := membersOf(object)
	member := members[index]
	start, end := member.Name.StartOffset, member.Value.EndOffset
	comma := end + len(member.Value.AfterExtra)
	hasComma := text[comma] == ','
	if hasComma {
		text = splice(text, comma, comma+1, "")
	}
	// Its line break goes with it, unless that also ends a comment in front of something else.
	before := bytes.TrimRight(text[:start], " \t")
	if bytes.HasSuffix(before, []byte("\n")) && (!bytes.Contains(member.Name.BeforeExtra, []byte("//")) || text[end] == '\n' || text[end] == '\r') {
		start = len(bytes.TrimSuffix(before[:len(before)-1], []byte("\r")))
	}
	text = splice(text, start, end, "")
	if !hasComma && index > 0 {
		previous := members[index-1].Value
		comma = previous.EndOffset + len(previous.AfterExtra)
		text = splice(text, comma, comma+1, "")
	}
	return s.remove(text, path) // the name may be there twice
}
