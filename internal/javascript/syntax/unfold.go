package syntax

import (
	"slices"

	"github.com/ije/esbuild-internal/js_ast"
)

// unfold undoes what a minifier does to statements, without changing what they
// mean: sequences and lists of declarations become one statement each, and
// a && b() becomes an if.
func unfold(stmts []js_ast.Stmt) (out []js_ast.Stmt) {
	for _, s := range stmts {
		switch d := s.Data.(type) {
		case *js_ast.SExpr:
			out = appendEffects(out, sequence(d.Value))
			continue
		case *js_ast.SReturn:
			if parts := sequence(d.ValueOrNil); len(parts) > 1 {
				out, s.Data = appendEffects(out, parts[:len(parts)-1]), &js_ast.SReturn{ValueOrNil: parts[len(parts)-1]}
				s.Loc = parts[len(parts)-1].Loc
			}
		case *js_ast.SIf:
			parts := sequence(d.Test)
			out = appendEffects(out, parts[:len(parts)-1])
			s.Data = &js_ast.SIf{Test: parts[len(parts)-1], Yes: braced(d.Yes), NoOrNil: braced(d.NoOrNil)}
		case *js_ast.SLocal:
			for i, decl := range d.Decls {
				if i > 0 {
					s.Loc = decl.Binding.Loc
				}
				out = append(out, js_ast.Stmt{Loc: s.Loc, Data: &js_ast.SLocal{Kind: d.Kind, IsExport: d.IsExport, Decls: d.Decls[i : i+1]}})
			}
			continue
		}
		out = append(out, s)
	}
	return out
}

func sequence(e js_ast.Expr) (parts []js_ast.Expr) {
	for {
		comma, ok := e.Data.(*js_ast.EBinary)
		if !ok || comma.Op != js_ast.BinOpComma {
			break
		}
		parts, e = append(parts, comma.Right), comma.Left
	}
	parts = append(parts, e)
	slices.Reverse(parts)
	return parts
}

func appendEffects(out []js_ast.Stmt, effects []js_ast.Expr) []js_ast.Stmt {
	for _, e := range effects {
		s := js_ast.Stmt{Loc: e.Loc, Data: &js_ast.SExpr{Value: e}}
		if and, ok := e.Data.(*js_ast.EBinary); ok && and.Op == js_ast.BinOpLogicalAnd {
			s.Data = &js_ast.SIf{Test: and.Left, Yes: braced(js_ast.Stmt{Loc: and.Right.Loc, Data: &js_ast.SExpr{Value: and.Right}})}
		}
		out = append(out, s)
	}
	return out
}

func braced(s js_ast.Stmt) js_ast.Stmt {
	switch s.Data.(type) {
	case *js_ast.SExpr, *js_ast.SReturn:
		return js_ast.Stmt{Loc: s.Loc, Data: &js_ast.SBlock{Stmts: unfold([]js_ast.Stmt{s})}}
	}
	return s
}
