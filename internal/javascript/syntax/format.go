package syntax

import (
	"strings"
	"sync"

	"github.com/ije/esbuild-internal/ast"
	"github.com/ije/esbuild-internal/config"
	"github.com/ije/esbuild-internal/js_ast"
	"github.com/ije/esbuild-internal/js_printer"
	"github.com/ije/esbuild-internal/renamer"
	"github.com/ije/esbuild-internal/sourcemap"
)

// Document is a parsed file that can be printed again, laid out for reading.
type Document struct {
	Tree       *Tree
	lineTables func() []sourcemap.LineOffsetTable
	parsed     *js_ast.AST
	functions  []js_ast.Expr
}

// Open parses a file for Format.
func Open(name, source string) (doc *Document, err error) {
	defer catch(&err)
	parsed, err := parse(name, source, false)
	if err != nil {
		return nil, err
	}
	d := &Document{parsed: parsed, functions: make([]js_ast.Expr, 1)}
	d.lineTables = sync.OnceValue(func() []sourcemap.LineOffsetTable {
		return sourcemap.GenerateLineOffsetTables(source, parsed.ApproximateLineCount)
	})
	c := newConverter(parsed, len(source))
	c.onFunction = func(e js_ast.Expr) { d.functions = append(d.functions, e) }
	d.Tree = c.file(int32(len(source)))
	// Indentation grows with the square of the depth.
	const usualDepth, allowance = 150, 10_000_000
	if c.depths > usualDepth*int64(len(d.Tree.Nodes))+allowance {
		return nil, &Error{Message: "it is nested too deeply to be laid out", TooDeep: true}
	}
	for i := range parsed.Parts {
		c.collect(&parsed.Parts[i].Stmts)
	}
	for _, e := range d.functions {
		switch f := e.Data.(type) {
		case *js_ast.EFunction:
			c.collect(&f.Fn.Body.Block.Stmts)
		case *js_ast.EArrow:
			c.collect(&f.Body.Block.Stmts)
		}
	}
	for _, block := range c.blocks {
		*block = unfold(*block)
	}
	return d, nil
}

// Format prints a function of the tree; function 0 is the file. The mappings,
// in the encoding of a source map, lead from the text back to the file.
func (d *Document) Format(fn int32) (text, mappings string, err error) {
	defer catch(&err)
	tree := *d.parsed
	if fn > 0 {
		tree.Directives, tree.Hashbang = nil, ""
		tree.Parts = []js_ast.Part{{Stmts: []js_ast.Stmt{d.statement(fn)}}}
	}
	symbols := ast.NewSymbolMap(2)
	symbols.SymbolsForSource[1] = tree.Symbols
	out := js_printer.Print(tree, symbols, renamer.NewNoOpRenamer(symbols), js_printer.Options{
		SourceMap:         config.SourceMapExternalWithoutComment,
		AddSourceMappings: true,
		LineOffsetTables:  d.lineTables(),
		LegalComments:     config.LegalCommentsInline,
	})
	return strings.TrimSuffix(string(out.JS), "\n"), string(out.SourceMapChunk.Buffer.Data), nil
}

func (d *Document) statement(fn int32) js_ast.Stmt {
	e := d.functions[fn]
	if f, ok := e.Data.(*js_ast.EFunction); ok && f.Fn.Name != nil {
		return js_ast.Stmt{Loc: e.Loc, Data: &js_ast.SFunction{Fn: f.Fn}}
	}
	return js_ast.Stmt{Loc: e.Loc, Data: &js_ast.SExpr{Value: e}}
}
