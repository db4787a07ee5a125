package syntax

import (
	"fmt"
	"path"
	"strings"

	"github.com/ije/esbuild-internal/config"
	"github.com/ije/esbuild-internal/js_ast"
	"github.com/ije/esbuild-internal/js_parser"
	"github.com/ije/esbuild-internal/logger"
)

// Error says why a file could not be parsed.
type Error struct {
	Message      string
	Line, Column int  // from 1; 0 when the fault has no one place
	TooDeep      bool // the file is past a limit on its syntax, such as MaxDepth
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Message)
}

func tooDeep() *Error {
	return &Error{Message: fmt.Sprintf("the syntax is nested more than %d levels deep", MaxDepth), TooDeep: true}
}

// IsScript reports whether a file's name marks it as code that Parse reads.
// Type declarations hold no code.
func IsScript(name string) bool {
	switch ext := strings.ToLower(path.Ext(name)); ext {
	case ".js", ".mjs", ".cjs", ".jsx", ".tsx", ".jsbundle":
		return true
	case ".ts", ".mts", ".cts":
		return !strings.HasSuffix(name[:len(name)-len(ext)], ".d")
	}
	return false
}

// Parse reads a file, in the dialect that its name gives. Errors are *Error.
func Parse(name, source string) (tree *Tree, err error) {
	defer catch(&err)
	parsed, err := parse(name, source, true)
	if err != nil {
		return nil, err
	}
	c := newConverter(parsed, len(source))
	return c.file(int32(len(source))), nil
}

// catch turns a panic in the parser or the converter into the file's error.
func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		*err = &Error{Message: fmt.Sprint("the parser failed: ", r)}
	}
}

type dialect struct{ typed, jsx bool }

func parse(name, source string, dropComments bool) (*js_ast.AST, error) {
	var d dialect
	switch strings.ToLower(path.Ext(name)) {
	case ".ts", ".mts", ".cts":
		d.typed = true
	case ".tsx":
		d = dialect{typed: true, jsx: true}
	case ".jsx":
		d.jsx = true
	}
	if opened, ok := openEvals(source); ok {
		if tree, err := parseAs(d, opened, dropComments); err == nil {
			return tree, nil
		}
	}
	tree, err := parseAs(d, source, dropComments)
	if err != nil && d == (dialect{}) && strings.Contains(err.Message, "JSX") {
		tree, err = parseAs(dialect{jsx: true}, source, dropComments)
	}
	if err != nil {
		return nil, err
	}
	return tree, nil
}

func parseAs(d dialect, source string, dropComments bool) (*js_ast.AST, *Error) {
	if err := checkDepth(d, source); err != nil {
		return nil, err
	}
	options := config.Options{MinifyWhitespace: dropComments, OmitRuntimeForTests: true, OmitJSXRuntimeForTests: true}
	options.TS.Parse = d.typed
	options.TS.Config.ExperimentalDecorators = config.True
	options.JSX.Parse = d.jsx

	// Errors that leave the tree whole, such as a name declared twice, are
	// passed over; the last one is the one that stopped the parser.
	var last logger.MsgData
	budget := newMessageBudget(source)
	log := logger.Log{Level: logger.LevelError, AddMsg: func(m logger.Msg) {
		if budget.spend(m); m.Kind == logger.Error {
			last = m.Data
		}
	}}
	// Under node_modules the parser does not spend time on advice about style.
	// Index 0 is reserved for esbuild's own runtime.
	file := logger.Source{Index: 1, Contents: source, KeyPath: logger.Path{Text: "/node_modules/file"}}
	tree, ok := js_parser.Parse(log, file, js_parser.OptionsFromConfig(&options))
	if ok {
		return &tree, nil
	}
	err := &Error{Message: last.Text}
	if len(err.Message) > 200 {
		err.Message = strings.ToValidUTF8(err.Message[:200], "") + "…"
	}
	if at := last.Location; at != nil {
		err.Line, err.Column = at.Line, units(at.LineText[:min(at.Column, len(at.LineText))])+1
	}
	return nil, err
}
