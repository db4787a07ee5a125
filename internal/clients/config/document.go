// Package config reads and edits MCP configuration files as people really save
// them: JSON with comments and trailing commas, or TOML, in UTF-8 or UTF-16. An
// edit changes the bytes of one member and leaves all others as they were.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding"

	"rea/internal/files"
	"rea/internal/tool"
)

// MaxBytes bounds a configuration file. Some clients keep their history in it.
const MaxBytes = 128 << 20

// Error is a fault in a file. Line is 0 when it concerns no one line.
type Error struct {
	Path  string
	Line  int
	Cause string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Path + ": " + e.Cause
	}
	return fmt.Sprintf("%s:%d: %s", e.Path, e.Line, e.Cause)
}

// syntax is what differs between JSON and TOML. A path is the names that lead to a member.
type syntax interface {
	// parse returns the text as standard JSON.
	parse(text []byte) (jsontext.Value, *Error)
	// offset returns where a member is named, or -1.
	offset(text []byte, path []string) int
	set(text []byte, path []string, value jsontext.Value) ([]byte, error)
	remove(text []byte, path []string) []byte
	// opening returns the offset after the bracket that opens a list, or -1.
	opening(text []byte, path []string) int
}

// Document is the content of one file. Its edits return a new Document.
type Document struct {
	Path string
	// Exists is false for a file that is not there, which reads as empty.
	Exists bool

	syntax   syntax
	mark     []byte            // the byte order mark, if any
	encoding encoding.Encoding // nil for UTF-8
	text     []byte
	value    jsontext.Value
}

// Read returns the document at path. A fault in its content is an *Error.
func Read(path string) (*Document, error) {
	file, _, err := files.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		d, err := Parse(path, nil)
		d.Exists = false
		return d, err
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxBytes {
		return nil, &Error{path, 0, fmt.Sprintf("it is over %d bytes", MaxBytes)}
	}
	return Parse(path, data)
}

// Parse reads data as the content of path, which is TOML if its name ends so.
func Parse(path string, data []byte) (*Document, error) {
	d := Document{Path: path, Exists: true, syntax: jsonSyntax{}}
	if strings.EqualFold(filepath.Ext(path), ".toml") {
		d.syntax = tomlSyntax{}
	}
	d.mark, d.encoding = files.Encoding(data)
	text := data[len(d.mark):]
	if d.encoding != nil {
		var err error
		if text, err = d.encoding.NewDecoder().Bytes(text); err != nil {
			return nil, &Error{path, 0, "it is not valid UTF-16"}
		}
	}
	return d.with(text)
}

func (d Document) with(text []byte) (*Document, error) {
	value, fault := d.syntax.parse(text)
	if fault != nil {
		fault.Path = d.Path
		return nil, fault
	}
	d.text, d.value = text, value
	return &d, nil
}

// Bytes returns the content, encoded as it was read.
func (d *Document) Bytes() []byte {
	text := d.text
	if d.encoding != nil {
		text, _ = d.encoding.NewEncoder().Bytes(text) // UTF-16 has every character
	}
	return append(bytes.Clone(d.mark), text...)
}

// Get returns a member as standard JSON, or nil. With no path it is the whole
// document. Of a name that is given twice the last counts, as it does in the clients.
func (d *Document) Get(path ...string) jsontext.Value {
	value := d.value
	for _, name := range path {
		value = Members(value).Get(name)
	}
	return value
}

// Members splits an object, keeping only the last of a repeated name.
func Members(value jsontext.Value) (members tool.Object) {
	seen := map[string]int{}
	for _, member := range tool.Members(value) {
		if i, again := seen[member.Name]; again {
			members[i] = member
		} else {
			seen[member.Name], members = len(members), append(members, member)
		}
	}
	return members
}

// Fault makes an error about a member, with the line that it is on.
func (d *Document) Fault(path []string, format string, args ...any) *Error {
	fault := &Error{Path: d.Path, Cause: fmt.Sprintf(format, args...)}
	for ; len(path) > 0 && fault.Line == 0; path = path[:len(path)-1] {
		if offset := d.syntax.offset(d.text, path); offset >= 0 {
			fault.Line = lineAt(d.text, offset)
		}
	}
	return fault
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(withLineFeeds(text)[:min(offset, len(text))], []byte("\n"))
}

// withLineFeeds returns a copy of text, of the same length, in which no line ends in a carriage return alone.
func withLineFeeds(text []byte) []byte {
	text = bytes.Clone(text)
	for i, b := range text {
		if b == '\r' && (i+1 == len(text) || text[i+1] != '\n') {
			text[i] = '\n'
		}
	}
	return text
}

// Set gives a member a value, making the objects that lead to it if need be.
func (d *Document) Set(path []string, value jsontext.Value) (*Document, error) {
	for i := 1; i < len(path); i++ {
		if parent := d.Get(path[:i]...); parent != nil && parent.Kind() != '{' && parent.Kind() != 'n' {
			return nil, d.Fault(path[:i], "%s is not an object", path[i-1])
		}
	}
	text, err := d.syntax.set(d.text, path, value)
	if err != nil {
		return nil, d.Fault(path, "%v", err)
	}
	return d.edited(text, path, value)
}

// Prepend puts an item first in a list, whose comments stay. A member that is
// absent, or is a single item, becomes a list.
func (d *Document) Prepend(path []string, item jsontext.Value) (*Document, error) {
	old, rest := d.Get(path...), ""
	if old.Kind() == '[' {
		for _, element := range tool.Elements(old) {
			rest += "," + string(element)
		}
	} else if old != nil && old.Kind() != 'n' {
		rest = "," + string(old)
	}
	want, at := jsontext.Value("["+string(item)+rest+"]"), d.syntax.opening(d.text, path)
	if at < 0 {
		return d.Set(path, want)
	}
	insert := string(item)
	if rest != "" {
		insert += ", "
	}
	if end := len(d.text) - len(bytes.TrimLeft(d.text[at:], " \t\r\n")); rest != "" && bytes.Contains(d.text[at:end], []byte("\n")) {
		insert = lineEnd(d.text) + indentAt(d.text, end) + string(item) + ","
	}
	return d.edited(splice(d.text, at, at, insert), path, want)
}

// Remove takes a member out, if it is there.
func (d *Document) Remove(path []string) (*Document, error) {
	if d.Get(path...) == nil {
		return d, nil
	}
	return d.edited(d.syntax.remove(d.text, path), path, nil)
}

// edited reads the new text back, and refuses it unless exactly the one member changed.
func (d *Document) edited(text []byte, path []string, want jsontext.Value) (*Document, error) {
	next, err := d.with(text)
	if err != nil || !Equal(next.Get(path...), want) || !Equal(without(next.value, path), without(d.value, path)) {
		return nil, d.Fault(path, "%s is written in a form that cannot be edited safely; change it by hand", strings.Join(path, "."))
	}
	return next, nil
}

// without drops a member, and the objects on the way to it that it leaves empty.
func without(value jsontext.Value, path []string) jsontext.Value {
	var kept tool.Object
	for _, member := range Members(value) {
		if member.Name == path[0] {
			if len(path) == 1 {
				continue
			}
			if member.Value = without(member.Value, path[1:]); string(member.Value) == "{}" {
				continue
			}
		}
		kept = append(kept, member)
	}
	return kept.Value()
}

// Equal reports whether two JSON values, either of which may be nil, mean the same.
func Equal(a, b jsontext.Value) bool {
	a, b = a.Clone(), b.Clone()
	_, _ = a.Canonicalize(lenient()), b.Canonicalize(lenient()) // nil stays nil
	return bytes.Equal(a, b)
}

func lenient() jsontext.Options { return jsontext.AllowDuplicateNames(true) }

// lineEnd returns the line ending that text uses.
func lineEnd(text []byte) string {
	if bytes.Contains(text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

func splice(text []byte, start, end int, insert string) []byte {
	return append(append(bytes.Clone(text[:start]), insert...), text[end:]...)
}
