package syntax

import (
	"github.com/ije/esbuild-internal/ast"
	"github.com/ije/esbuild-internal/js_ast"
	"github.com/ije/esbuild-internal/logger"
)

func (c *converter) block(loc logger.Loc, stmts []js_ast.Stmt) {
	n := c.open(Block, loc, 0)
	for _, s := range stmts {
		c.stmt(s)
	}
	c.close(n)
}

func (c *converter) collect(block *[]js_ast.Stmt) {
	if c.onFunction != nil {
		c.blocks = append(c.blocks, block)
	}
}

// single adds a statement as exactly one node.
func (c *converter) single(s js_ast.Stmt) {
	switch s.Data.(type) {
	case nil:
		c.none()
	case *js_ast.SBlock, *js_ast.SIf, *js_ast.SExpr, *js_ast.SReturn:
		c.stmt(s)
	default:
		c.block(s.Loc, []js_ast.Stmt{s})
	}
}

// stmt adds any number of nodes.
func (c *converter) stmt(s js_ast.Stmt) {
	switch d := s.Data.(type) {
	case *js_ast.SExpr:
		c.expr(d.Value)
	case *js_ast.SBlock:
		c.collect(&d.Stmts)
		c.block(s.Loc, d.Stmts)
	case *js_ast.SLocal:
		c.local(d)
	case *js_ast.SFunction:
		c.exportIf(d.IsExport, c.functionDeclaration(s.Loc, &d.Fn, *d.Fn.Name))
	case *js_ast.SClass:
		n := c.next()
		c.class(s.Loc, &d.Class)
		c.exportIf(d.IsExport, n+1)
	case *js_ast.SIf:
		n := c.open(If, s.Loc, 0)
		c.expr(d.Test)
		c.single(d.Yes)
		c.single(d.NoOrNil)
		c.close(n)
	case *js_ast.SReturn:
		c.wrap(Return, s.Loc, Plain, d.ValueOrNil)
	case *js_ast.SThrow:
		c.wrap(Throw, s.Loc, Plain, d.Value)
	case *js_ast.SBreak:
		c.wrap(Jump, s.Loc, Break)
	case *js_ast.SContinue:
		c.wrap(Jump, s.Loc, Continue)
	case *js_ast.SFor:
		c.loop(s.Loc, d.InitOrNil, d.TestOrNil, d.UpdateOrNil, d.Body)
	case *js_ast.SWhile:
		c.loop(s.Loc, js_ast.Stmt{}, d.Test, js_ast.Expr{}, d.Body)
	case *js_ast.SDoWhile:
		c.loop(s.Loc, js_ast.Stmt{}, js_ast.Expr{}, d.Test, d.Body)
	case *js_ast.SForIn:
		c.each(s.Loc, In, d.Init, d.Value, d.Body)
	case *js_ast.SForOf:
		c.each(s.Loc, Of, d.Init, d.Value, d.Body)
	case *js_ast.SSwitch:
		c.switchCases(s.Loc, d)
	case *js_ast.STry:
		c.try(s.Loc, d)
	case *js_ast.SLabel:
		n := c.open(Label, s.Loc, 0)
		c.single(d.Stmt)
		c.close(n)
	case *js_ast.SWith:
		c.expr(d.Value)
		c.single(d.Body)
	default:
		c.moduleStmt(s)
	}
}

func (c *converter) local(d *js_ast.SLocal) {
	for _, decl := range d.Decls {
		n := c.open(Declare, decl.Binding.Loc, 0)
		c.binding(decl.Binding, c.scopeOf(d))
		value := c.next()
		c.expr(decl.ValueOrNil)
		c.close(n)
		if decl.ValueOrNil.Data != nil {
			c.wrote(n+1, value)
			c.nameFunction(n+1, value)
		}
		c.exportIf(d.IsExport, n+1)
	}
}

func (c *converter) scopeOf(d *js_ast.SLocal) int32 {
	if d.Kind == js_ast.LocalVar {
		return c.tree.Funcs[c.fn].Scope
	}
	return c.scope
}

// functionDeclaration returns the node of the declared name.
func (c *converter) functionDeclaration(loc logger.Loc, fn *js_ast.Fn, name ast.LocRef) ID {
	n := c.openOp(Declare, loc, Method)
	c.declare(name.Ref, name.Loc, c.scope)
	e := js_ast.Expr{Loc: loc}
	if c.onFunction != nil {
		e.Data = &js_ast.EFunction{Fn: *fn}
		c.collect(&fn.Body.Block.Stmts)
	}
	c.function(e, fn, nil, false)
	c.close(n)
	c.wrote(n+1, n+2)
	c.nameFunction(n+1, n+2)
	c.tree.Scopes[c.scope].Hoisted = append(c.tree.Scopes[c.scope].Hoisted, n)
	return n + 1
}

func (c *converter) loop(loc logger.Loc, init js_ast.Stmt, test, update js_ast.Expr, body js_ast.Stmt) {
	outer := c.scope
	c.scope = c.newScope()
	n := c.open(Loop, loc, c.scope)
	c.single(init)
	c.expr(test)
	c.expr(update)
	c.single(body)
	c.close(n)
	c.scope = outer
}

func (c *converter) each(loc logger.Loc, op Op, init js_ast.Stmt, subject js_ast.Expr, body js_ast.Stmt) {
	outer := c.scope
	c.scope = c.newScope()
	n := c.open(Each, loc, c.scope)
	c.tree.Nodes[n].Op = op
	switch d := init.Data.(type) {
	case *js_ast.SLocal:
		c.binding(d.Decls[0].Binding, c.scopeOf(d))
	case *js_ast.SExpr:
		c.expr(d.Value)
	default:
		c.none()
	}
	c.wrote(n+1, 0)
	c.expr(subject)
	c.single(body)
	c.close(n)
	c.scope = outer
}

func (c *converter) switchCases(loc logger.Loc, d *js_ast.SSwitch) {
	n := c.open(Switch, loc, 0)
	c.expr(d.Test)
	for _, clause := range d.Cases {
		k := c.open(Case, clause.Loc, 0)
		c.expr(clause.ValueOrNil)
		c.block(clause.Loc, clause.Body)
		c.close(k)
	}
	c.close(n)
}

func (c *converter) try(loc logger.Loc, d *js_ast.STry) {
	n := c.open(Try, loc, 0)
	c.collect(&d.Block.Stmts)
	c.block(d.BlockLoc, d.Block.Stmts)
	if d.Catch != nil {
		c.binding(d.Catch.BindingOrNil, c.scope)
		c.block(d.Catch.BlockLoc, d.Catch.Block.Stmts)
	} else {
		c.none()
		c.none()
	}
	if d.Finally != nil {
		c.block(d.Finally.Loc, d.Finally.Block.Stmts)
	} else {
		c.none()
	}
	c.close(n)
}

func (c *converter) moduleStmt(s js_ast.Stmt) {
	switch d := s.Data.(type) {
	case *js_ast.SImport:
		c.importFrom(s.Loc, d)
	case *js_ast.SExportClause:
		c.tree.Module = true
		for _, item := range d.Items {
			n := c.open(Export, item.AliasLoc, c.intern(item.Alias))
			c.ident(item.Name.Ref, item.Name.Loc)
			c.close(n)
		}
	case *js_ast.SExportFrom:
		n := c.openFrom(ExportFrom, s.Loc, d.ImportRecordIndex)
		for _, item := range d.Items {
			c.reexport(item.AliasLoc, item.OriginalName, item.Alias)
		}
		c.close(n)
	case *js_ast.SExportStar:
		n := c.openFrom(ExportFrom, s.Loc, d.ImportRecordIndex)
		if d.Alias != nil {
			c.reexport(s.Loc, "*", d.Alias.OriginalName)
		} else {
			c.reexport(s.Loc, "*", "*")
		}
		c.close(n)
	case *js_ast.SExportDefault:
		c.exportDefault(s.Loc, d)
	}
}

func (c *converter) openFrom(kind Kind, loc logger.Loc, record uint32) ID {
	c.tree.Module = true
	return c.open(kind, loc, c.intern(c.from.ImportRecords[record].Path.Text))
}

func (c *converter) reexport(loc logger.Loc, imported, exported string) {
	n := c.open(Alias, loc, c.intern(imported))
	c.leaf(String, loc, c.intern(exported))
	c.close(n)
}

func (c *converter) importFrom(loc logger.Loc, d *js_ast.SImport) {
	n := c.openFrom(ImportFrom, loc, d.ImportRecordIndex)
	bind := func(name string, local ast.LocRef) {
		alias := c.open(Alias, local.Loc, c.intern(name))
		c.declare(local.Ref, local.Loc, 0)
		c.close(alias)
	}
	if d.DefaultName != nil {
		bind("default", *d.DefaultName)
	}
	if d.StarNameLoc != nil {
		bind("*", ast.LocRef{Loc: *d.StarNameLoc, Ref: d.NamespaceRef})
	}
	if d.Items != nil {
		for _, item := range *d.Items {
			bind(item.Alias, item.Name)
		}
	}
	c.close(n)
}

func (c *converter) exportDefault(loc logger.Loc, d *js_ast.SExportDefault) {
	name := c.next() + 1
	if f, ok := d.Value.Data.(*js_ast.SFunction); ok {
		c.functionDeclaration(d.Value.Loc, &f.Fn, d.DefaultName)
	} else {
		n := c.open(Declare, loc, 0)
		c.declare(d.DefaultName.Ref, loc, 0)
		if class, ok := d.Value.Data.(*js_ast.SClass); ok {
			c.class(d.Value.Loc, &class.Class)
		} else {
			c.single(d.Value)
		}
		c.close(n)
		c.wrote(name, name+1)
	}
	c.export(name, "default")
}

// exportIf exports every name that a declaration's target binds.
func (c *converter) exportIf(exported bool, target ID) {
	if !exported {
		return
	}
	t := c.tree
	switch t.Kind(target) {
	case Ident:
		c.export(target, t.Symbols[t.Nodes[target].Value].Name)
	case Array, Object, Spread:
		for child := range t.Children(target) {
			c.exportIf(true, child)
		}
	case Property:
		c.exportIf(true, t.Next(target+1))
	case Assign:
		c.exportIf(true, target+1)
	}
}

func (c *converter) export(ident ID, name string) {
	c.tree.Module = true
	from := c.tree.Nodes[ident]
	loc := logger.Loc{Start: from.Pos}
	n := c.open(Export, loc, c.intern(name))
	c.leaf(from.Kind, loc, from.Value)
	c.close(n)
}
